"""`toyblocks mcp`, through the SDK's own client."""

import asyncio
import base64
import json
import sys
import time
from contextlib import asynccontextmanager

import numpy as np
import pytest
import simplejpeg
from scripted_agent import ScriptedAgent

from toyblocks_ros.graph import topics
from toyblocks_ros.shipped import locate
from toyblocks_ros.trials.run import Run

mcp = pytest.importorskip("mcp")

QUIET = "{version: 1, kind: twin, video_hz: 0}"
SCENES = """
version: 1
scenes:
  - word: UP
    blocks: [{block: U, x: 0.48, y: -0.1, yaw_deg: -15}, {block: P, x: 0.52, y: 0.1}]
  - word: KE
    time_limit: 240
    blocks: [{block: K, x: 0.5, y: -0.1, shows: left}, {block: E, x: 0.52, y: 0.12, yaw_deg: 12}]
  - word: JU
    impossible: true
    blocks: [{block: U, x: 0.48, y: -0.1}, {block: P, x: 0.52, y: 0.1}]
"""


class ToolError(Exception):
    pass


@asynccontextmanager
async def connected(toyblocks, *arguments):
    """Yields a function that calls a tool, and gives its text and its image."""
    server = mcp.StdioServerParameters(
        command=sys.executable,
        args=["-m", "toyblocks_ros", "mcp", *map(str, arguments)],
        env=toyblocks.environment,
        cwd=toyblocks.folder,
    )
    with (toyblocks.folder / "stderr").open("w") as errors:
        async with (
            mcp.stdio_client(server, errors) as streams,
            mcp.ClientSession(*streams) as session,
        ):
            await session.initialize()

            async def call(name, **given):
                result = await session.call_tool(name, given)
                text = "".join(each.text for each in result.content if each.type == "text")
                if result.is_error:
                    raise ToolError(text)
                images = [base64.b64decode(e.data) for e in result.content if e.type == "image"]
                return text, images[0] if images else None

            call.session = session
            yield call
    assert "Traceback" not in (toyblocks.folder / "stderr").read_text()


def own_run(toyblocks, scenes, *more):
    rig = toyblocks.write("quiet.yaml", QUIET)
    return connected(toyblocks, "--rig", rig, "--scenes", scenes, "--out", "run", *more)


def pixel_of(area, x, y, z=0.03):
    u, v = (area.front.project(np.array([x, y, z])) / 2).round().astype(int).tolist()
    return {"u": u, "v": v}


async def refusal(calling):
    with pytest.raises(ToolError) as error:
        await calling
    return str(error.value)


def test_an_agent_with_only_the_tools_spells_and_refuses(toyblocks, blocks, area):
    async def work():
        async with own_run(toyblocks, toyblocks.write("three.yaml", SCENES)) as call:
            agent = ScriptedAgent(call, blocks, area)
            said = [(await agent.do_task())[0]]
            assert "has been ended" in await refusal(call("get_image_observation"))
            said += [(await agent.do_task())[0] for _ in range(2)]
            assert "is over" in await refusal(call("get_task"))
        return said

    said = asyncio.run(work())
    trials = toyblocks.trials()
    assert [(each["outcome"], each["truth"]) for each in trials] == [("success", True)] * 3
    assert [each["turns"] for each in trials] == [0, 1, 0] and trials[2]["ended"] == "impossible"
    assert not any("success" in text.lower() for text in said)

    assert toyblocks("report", "run", "--out", "report").returncode == 0
    effort = json.loads((toyblocks.folder / "report/report.json").read_text())["groups"][0][
        "effort"
    ]
    assert effort["spelled"]["turns"] == 0.5
    assert effort["rightly given up"]["tool_calls"] == trials[2]["tool_calls"] == 7

    assert toyblocks("export", "run", "--format", "conversations", "--out", "talk").returncode == 0
    *_, last = map(json.loads, (toyblocks.folder / "talk/conversations.jsonl").open())
    calls = [m["tool_calls"][0]["function"] for m in last["messages"] if m["role"] == "assistant"]
    assert [each["name"] for each in calls] == ["return_home", *["get_zoomed_image"] * 4, "finish"]
    assert json.loads(calls[-1]["arguments"]) == {"result": "impossible"}


def test_each_bad_call_gets_an_error_and_the_arm_ends_at_rest(toyblocks, area):
    block, other = pixel_of(area, 0.48, 0), pixel_of(area, 0.52, 0.12)

    async def work():
        async with own_run(toyblocks, toyblocks.scenes("UP")) as call:
            names = {tool.name for tool in (await call.session.list_tools()).tools}
            assert "update_tool_docstring" not in names and {"pick", "flip", "finish"} < names
            assert "get_task first" in await refusal(call("pick", pixel=block))
            text, image = await call("get_image_observation")
            assert not text and simplejpeg.decode_jpeg(image).shape == (360, 640, 3)
            bad = {
                "less than 640": call("pick", pixel={"u": 640, "v": 9}),
                "No block is there": call("pick", pixel=pixel_of(area, 0.6, -0.25)),
                "'front', 'back', 'left' or 'right'": call("flip", pixel=block, direction="up"),
                "Pick a block first": call("stack", pixel=block),
                "Did you mean 'pick'": call("pik"),
                "pixel.u": call("pick", pixel={"u": 10**30, "v": 9}),
                "No tool is called": call("update_tool_docstring", tool="pick", description="x"),
            }
            for words, calling in bad.items():
                assert words in await refusal(calling)
            both = call("pick", pixel=block), call("pick", pixel=block)
            results = await asyncio.gather(*both, return_exceptions=True)
            assert ["under way" in str(each)[:99] for each in results].count(True) == 1
            assert "gripper is full" in await refusal(call("pick", pixel=other))
            assert "would drop" in await refusal(call("return_home"))
            assert "in the way" in await refusal(call("place_on_table", pixel=other))
            assert "cannot set" in await refusal(call("place_on_table", pixel={"u": 5, "v": 5}))
            moving = asyncio.ensure_future(call("stack", pixel=other))
            await asyncio.sleep(0.2)
            moving.cancel()

    asyncio.run(work())
    (verdict,) = Run(toyblocks.folder / "run").verdicts()
    assert verdict.success is None and len(Run(toyblocks.folder / "run").pending()) == 1
    steps = toyblocks.logged(verdict, topics.STEP)
    assert [step.instruction for step in steps] in (["pick"], ["pick", "place"])
    commands = toyblocks.logged(verdict, topics.JOINT_COMMANDS)
    before = np.array([each.position for each in commands if each.stamp < steps[0].stamp])
    assert not np.ptp(before, axis=0).any()


def test_a_client_joins_an_operators_run_and_no_call_reaches_the_next_scene(toyblocks, area):
    card = toyblocks.variant("mcp", agent={"calls": 3, "marks": "labels", "thoughts": True})
    rig, scenes = toyblocks.write("quiet.yaml", QUIET), toyblocks.scenes("UP", "CU")
    run = toyblocks.start(
        "spell", "--policy", card, "--rig", rig, "--scenes", scenes, "--in-process", "--out", "run"
    )
    while not (toyblocks.folder / "run/run.json").exists():
        assert run.poll() is None, run.communicate()
        time.sleep(0.05)

    async def work():
        async with connected(toyblocks, "--join", "run") as call:
            assert "U P" in (await call("get_task"))[0]
            assert "thought" in await refusal(call("pick", block=2))
            assert "has been ended" in await refusal(call("pick", block=9, thought="?"))
            assert "has been ended" in await refusal(call("pick", block=2, thought="U is next"))
            assert "C U" in (await call("get_task"))[0]
            await call("pick", block=1, thought="C is next")

    asyncio.run(work())
    while len(toyblocks.trials()) < 2:
        time.sleep(0.05)
    run.terminate()
    toyblocks.finish(run)
    first, second, *_ = Run(toyblocks.folder / "run").verdicts()
    assert (first.outcome, first.cause, first.steps) == ("failure", "out_of_calls", 0)
    assert (second.outcome, second.cause) == ("rig_fault", "policy_link")
    (step,) = toyblocks.logged(second, topics.STEP)
    assert step.reason == "C is next"
    assert np.abs(np.divide(step.pixel, 2) - [*pixel_of(area, 0.5, -0.12).values()]).max() < 4
    assert np.abs(toyblocks.logged(second, topics.JOINT_STATES)[-1].velocity).max() < 0.02


def test_only_a_run_for_a_client_can_be_joined(toyblocks):
    result = toyblocks("mcp", "--join", toyblocks.prepare("builtin").folder)
    assert result.returncode == 2 and "--policy mcp" in result.stderr


def test_no_client_can_start_a_real_rig(toyblocks):
    devices = (
        "{arm: {address: 127.0.0.1}, gripper: {port: none}, front: {serial: a}, wrist: {serial: b}}"
    )
    toyblocks.write("mine.yaml", locate("calibration", "twin").read_text())
    rig = toyblocks.write(
        "lab.yaml", f"{{version: 1, kind: real, calibration: mine.yaml, devices: {devices}}}"
    )
    result = toyblocks("mcp", "--rig", rig)
    assert (result.returncode, result.stdout) == (2, "") and "--join" in result.stderr


@pytest.mark.alone
@pytest.mark.thorough
def test_the_same_agent_spells_through_the_real_drivers(toyblocks, blocks, area):
    pytest.importorskip("franky")

    async def work():
        scenes = toyblocks.write("three.yaml", SCENES)
        options = "--rig", "emulated", "--scenes", scenes, "--only", 1, "--out", "run"
        async with connected(toyblocks, *options) as call:
            await ScriptedAgent(call, blocks, area).do_task()

    asyncio.run(work())
    assert [(each["outcome"], each["truth"]) for each in toyblocks.trials()] == [("success", True)]
