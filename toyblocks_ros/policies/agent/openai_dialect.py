"""OpenAI's chat completions, which most other servers speak too."""

import json
from functools import partial
from typing import Any

from toyblocks_ros.policies.agent.chat import Reply, Said
from toyblocks_ros.policies.agent.mind import Call, Turn
from toyblocks_ros.policies.agent.tools import Tool
from toyblocks_ros.policies.wire.endpoint import Message


def connect(**options: Any) -> Any:
    import openai

    return openai.OpenAI(**options)


def messages(said: Said, before_image: str = "data:image/jpeg;base64,") -> list[Message]:
    """A tool's message takes no image, so that follows in one of the user's."""
    text = "Error: " * said.error + said.text
    found: list[Message] = [
        {"role": "tool", "tool_call_id": each, "content": text or "The image follows."}
        for each in said.ids
    ]
    parts: list[Message] = [] if said.ids else [{"type": "text", "text": text}]
    if said.image:
        parts.append({"type": "image_url", "image_url": {"url": before_image + said.image}})
    return found + [{"role": "user", "content": parts}] * bool(parts)


def functions(tools: list[Tool]) -> list[Message]:
    keys = ("name", "description", "parameters")
    return [{"type": "function", "function": dict(zip(keys, t, strict=True))} for t in tools]


def request(
    client: Any, model: str, system: str, messages: list[Message], tools: list[Tool]
) -> Reply:
    from openai import BadRequestError

    create = partial(
        client.chat.completions.create,
        model=model,
        messages=[{"role": "system", "content": system}, *messages],
        tools=functions(tools),
    )
    try:
        completion = create(parallel_tool_calls=False)
    except BadRequestError as error:  # Some reasoning models refuse the option itself.
        if "parallel_tool_calls" not in str(error):
            raise
        completion = create()
    choice = completion.choices[0]
    message = choice.message.model_dump(exclude_none=True, exclude={"annotations"}, warnings=False)
    made, calls = message.pop("tool_calls", None) or [], []
    for each in made:
        function = each["function"]
        try:
            calls.append(
                Call(
                    str(function["name"]),
                    json.loads(function.setdefault("arguments", "{}") or "{}"),
                )
            )
        except (ValueError, TypeError, KeyError):
            calls.append(Call(str(function.get("name")), None))
            function["arguments"] = "{}"  # Some servers cannot read back what their model wrote.
    message |= {"tool_calls": made} if made else {"content": message.get("content") or "(Nothing.)"}
    turn = Turn(
        calls,
        choice.message.refusal or choice.message.content or "",
        (completion.usage and completion.usage.total_tokens) or 0,
        bool(choice.message.refusal) or choice.finish_reason == "content_filter",
    )
    return Reply(turn, [each["id"] for each in made], message)
