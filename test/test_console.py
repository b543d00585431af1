"""The console, in Chromium."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pexpect
import pytest
import urllib3
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from toyblocks_ros import files
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.messages import BlockPose, LayOut
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.trials import regrades, spot_checks
from toyblocks_ros.trials.first_use import FirstUse
from toyblocks_ros.trials.log import read_log
from toyblocks_ros.trials.run import Run
from toyblocks_ros.world.scene_files import read_scenes

MARKUP = "<img src=x onerror=alert(1)> it leans"


def address(child):
    child.expect(r"console at (\S+)\s")
    return child.match[1]


def answer(page, question, key):
    page.locator("#prompt:has(button:enabled)", has_text=question).wait_for()
    page.keyboard.press(key)


def picture(page, name):
    if folder := os.environ.get("TOYBLOCKS_SCREENSHOTS"):
        for width, height in ((820, 1180), (1366, 768)):
            page.set_viewport_size({"width": width, "height": height})
            page.screenshot(path=f"{folder}/{name}-{width}.png")


def test_only_the_page_with_the_token_is_let_in(terminal, finished_run):
    url = address(terminal("review", finished_run, "--console"))
    root, socket = url.partition("?")[0], url.replace("http", "ws").replace("/?", "/socket?")
    assert root.startswith("http://127.0.0.1:")
    tries = [(url, {}), (root, {}), (f"{url}é", {}), (url, {"Host": "example.test:80"})]
    statuses = [urllib3.request("GET", each, headers=headers).status for each, headers in tries]
    assert statuses == [200, 401, 401, 403]
    for where, origin in ((socket, "http://127.0.0.1:1"), (socket[:-1], root[:-1])):
        with pytest.raises(InvalidStatus):
            connect(where, origin=origin, proxy=None)
    with connect(socket, origin=root[:-1], proxy=None) as ours:
        ours.recv(), ours.send("nonsense"), ours.send('{"do": "taken"}')
        assert "Invalid JSON" in ours.recv()


def test_a_word_and_a_skill_are_tried_on_the_twin(toyblocks, terminal, page, area):
    scenes = toyblocks.scenes("CUP")
    run = terminal("spell", "--scenes", scenes, "--console", "--in-process", "--out", "run")
    page.goto(address(run))
    page.fill("#word", "UX")
    page.keyboard.press("Enter")
    page.locator("#notice", has_text="needs block 'X'").wait_for()
    box = page.locator("#overlay").bounding_box()
    x, y = area.front.project(area.centre(0.52, 0.12)) / (1280, 720) * (box["width"], box["height"])
    page.locator("#wishes:enabled").wait_for()
    page.click("#overlay", position={"x": x, "y": y})
    page.get_by_role("button", name="pick", exact=True).click()
    answer(page, "pick P, as the blocks stand", "Enter")
    page.locator("#overlay .point").wait_for()
    picture(page, "moving")
    page.locator("#rows", has_text="success (not counted)").wait_for()
    page.evaluate("() => { socket.close(); stop() }")  # It is sent once the page is back.
    page.locator("#state", has_text="Not armed").wait_for()
    run.sendintr()
    run.expect(pexpect.EOF)
    assert [(t["word"], t["truth"], t["rehearsal"]) for t in toyblocks.trials()] == [
        ("pick P", True, True)
    ]
    assert len(Run(toyblocks.folder / "run").pending()) == 1


def test_a_rig_is_laid_out_run_stopped_and_regraded(
    toyblocks, emulator, terminal, page, blocks, area, monkeypatch
):
    monkeypatch.setenv("XDG_STATE_HOME", toyblocks.environment["XDG_STATE_HOME"])
    rig = files.load(toyblocks.folder / "emulator.yaml", Rig)
    FirstUse(touched_height=0.01, rehearsed=True).save(rig)
    scenes = toyblocks.scenes("UP", "UP")
    goals = read_scenes(toyblocks.folder / scenes, blocks)[0].lay_out(blocks, area)

    def put(name, cubes):
        poses = [BlockPose.of(cube) for cube in cubes]
        emulator.lay_out(LayOut(id=name, stamp=emulator.now(), seed=[0], blocks=poses))

    def in_mid_motion():
        page.locator("#step", has_text="pick").wait_for()
        while np.abs(np.array(emulator.advance(0).robot[:7]) - fr3.HOME).max() < 0.1:
            page.wait_for_timeout(10)

    put("askew", [replace(goals[0], position=goals[0].position + (0.06, 0, 0)), *goals[1:]])
    options = ["--rig", "emulator.yaml", "--scenes", scenes, "--reset", "operator", "--out", "run"]
    run = terminal("spell", *options, "--console")
    page.goto(url := address(run))
    with connect(
        url.replace("http", "ws").replace("/?", "/socket?"), proxy=None
    ):  # It never reads.
        answer(page, "paused", "Enter")
        answer(page, "press A to arm", "a")
        page.locator("#question", has_text="Lay out UP").wait_for()
        page.locator("#overlay .placed").nth(2).wait_for()
        assert page.locator("#overlay .missing").all_text_contents() == ["C"]
        picture(page, "ghost")
        put("right", goals)
        page.locator("#overlay .placed").nth(3).wait_for()
        answer(page, "Lay out UP", "Enter")
        in_mid_motion()
        pressed = emulator.now()
        page.keyboard.press("Space")
        answer(page, "Stopped (operator_stop)", "a")
        answer(page, "Take hold of any block", "Enter")
        answer(page, "send the arm home", "Enter")

        answer(page, "Lay out UP", "p")
        page.fill("#word", "UP")
        page.keyboard.press("Enter")
        answer(page, "The arm will go home", "n")
        answer(page, "paused", "Enter")
        answer(page, "Lay out UP", "Enter")
        in_mid_motion()
        page.goto("about:blank")
        run.expect("the console's page was lost")
    page.goto(url)
    page.locator("#rows tr", has_text="scene01").click()
    page.locator("#grading").wait_for()
    assert page.locator("#evidence").evaluate("i => i.decode().then(() => i.naturalWidth)") == 1920
    page.fill("#reason", MARKUP)
    picture(page, "regrade")
    page.get_by_role("button", name="Success").click()
    page.locator("#rows", has_text=f"judged failure; regraded: {MARKUP}").wait_for()
    page.locator("#rate", has_text="100%").wait_for()
    run.sendintr()
    run.expect(pexpect.EOF)

    stopped, lost = (folder := Run(toyblocks.folder / "run")).verdicts()
    assert (stopped.outcome, stopped.cause) == ("failure", "operator_stop")
    assert (lost.outcome, lost.cause) == ("rig_fault", "console")
    assert [each.reason for each in regrades.read(folder)] == [MARKUP]
    statuses = read_log(folder.folder / stopped.log, [topics.CONTROL_STATUS])
    delay = next(status.stamp for _, status in statuses if status.fault) - pressed
    print(f"Stop to controller: {delay / 1e6:.0f} ms. Control: {stopped.control_hz} Hz")
    assert delay < 0.1 * fr3.SECOND and stopped.control_hz > 24


def test_a_sample_is_graded_blind(toyblocks, terminal, page, finished_run):
    run = Run(shutil.copytree(finished_run, toyblocks.folder / "run"))
    page.goto(address(terminal("review", "run", "--console")))
    page.click("#sample")
    for grade in ("Success", "Failure"):
        page.locator("#grading").wait_for()
        assert "scene0" not in page.locator("#grading").inner_text()
        assert not page.locator("#rows tr").first.is_visible()
        page.get_by_role("button", name=grade).click()
    page.locator("#agreement", has_text="agrees with 1 of your 2").wait_for()
    assert spot_checks.agreement(run.folder, run.verdicts()) == (1, 2)
    assert all(each.success for each in regrades.graded(run))
