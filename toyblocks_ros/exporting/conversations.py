"""A successful spelling trial as a conversation of images and tool calls, in OpenAI's chat form."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import simplejpeg

from toyblocks_ros.graph import topics
from toyblocks_ros.graph.messages import ToolCall
from toyblocks_ros.policies.agent import openai_dialect, picture, tools
from toyblocks_ros.policies.agent.chat import Said
from toyblocks_ros.policies.agent.mind import Answer
from toyblocks_ros.policies.agent.settings import AgentSettings
from toyblocks_ros.policies.view import PolicyView
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.replay.source import UnusableLog, messages

_TOOLS = {instruction: tool for tool, instruction in tools.SKILLS.items()}

Exchange = tuple[Answer, ToolCall]  # What was shown, and the call that followed.


def conversation(log: Logged, folder: Path, name: str) -> str:
    """One line of JSON. Its images are written to the folder's `images`."""
    if log.scene.task or any(step.instruction == "spell" for step in log.steps):
        raise UnusableLog(f"{log.path} has no high level's choices to learn from.")
    own = log.setup.policy.agent
    settings = (own or AgentSettings()).model_copy(update={"api": None, "practice": False})
    exchanges = list(_of_agent(log) if own else _of_steps(log))
    if not exchanges or exchanges[-1][1].tool != "finish":
        raise UnusableLog(f"{log.path} ended before its policy said that it had finished.")
    found: list[dict[str, Any]] = [{"role": "system", "content": tools.briefing(settings)}]
    task, ids = tools.task(log.scene.rules(log.blocks, log.area).word, log.blocks), list[str]()
    for number, (answer, call) in enumerate(exchanges):
        image = f"images/{name}_{number:03}.jpg" if answer.image else None
        if image and answer.image:
            (folder / image).write_bytes(answer.image)
        said = Said(ids, answer.text if ids else task, image, answer.error)
        ids, thinks = [f"call_{number}"], settings.thoughts and call.tool not in tools.LOOKS
        arguments = ({"thought": call.thought} if thinks else {}) | (call.arguments or {})
        function = {"name": call.tool, "arguments": json.dumps(arguments)}
        found += openai_dialect.messages(said, before_image="")
        found.append(
            {
                "role": "assistant",
                "content": "" if thinks else call.thought,
                "tool_calls": [{"id": ids[0], "type": "function", "function": function}],
            }
        )
    offered = openai_dialect.functions(tools.tools(settings, settings.texts(None)))
    return json.dumps({"version": 1, "id": name, "messages": found, "tools": offered})


def _of_agent(log: Logged) -> Iterator[Exchange]:
    """A call that was turned down moved nothing, and is left out with its error."""
    images, shown, pending = dict[int, bytes](), Answer(), None
    for _, image in messages(log.path, [topics.SHOWN]):
        images[image.stamp] = image.data
    said = messages(log.path, [topics.TOOL_ANSWER, topics.TOOL_CALL])
    for topic, message in sorted(
        said, key=lambda each: (each[1].number, each[0] is topics.TOOL_ANSWER)
    ):
        if topic is topics.TOOL_CALL:
            pending = message
        elif image := images.get(message.stamp) if message.with_image else None:
            if pending and pending.tool != "get_task":
                yield shown, pending
            shown, pending = Answer(message.text * message.error, image, message.error), None
        else:
            pending = None
    if pending:
        yield shown, pending


def _of_steps(log: Logged) -> Iterator[Exchange]:
    """Each with the last front frame before it."""
    view = PolicyView("front", log.area.front.intrinsics, log.setup.calibration, "camera")
    front = topics.CAMERA["front"].colour
    for topic, message in messages(log.path, [front, topics.STEP, topics.GOAL_STATUS]):
        arguments: dict[str, Any] = {}
        if topic is front:
            frame = message.data
            continue
        if topic is topics.GOAL_STATUS:
            if message.state != "impossible":
                continue
            tool, why, arguments = "finish", message.detail, {"result": "impossible"}
        elif message.instruction == "done":
            tool, why, arguments = "finish", message.reason, {"result": "done"}
        elif message.pixel is None:
            raise UnusableLog(f"{log.path} has a step with no point, which no tool takes.")
        else:
            (tool, direction), why = _TOOLS[message.instruction], message.reason
            u, v = view.to_frame(np.array(message.pixel)).round().astype(int).tolist()
            arguments = {"pixel": {"u": u, "v": v}} | (
                {"direction": direction} if direction else {}
            )
        shown = Answer(image=picture.jpeg(picture.whole(simplejpeg.decode_jpeg(frame))))
        yield (
            shown,
            ToolCall(id="", stamp=message.stamp, tool=tool, arguments=arguments, thought=why),
        )
