"""Anthropic's messages."""

from typing import Any

from toyblocks_ros.policies.agent.chat import Reply, Said
from toyblocks_ros.policies.agent.mind import Call, Turn
from toyblocks_ros.policies.agent.tools import Tool
from toyblocks_ros.policies.wire.endpoint import Message

_MOST_TOKENS = 4096  # Of one reply. The API has no default.
_COUNTED = ("input", "output", "cache_creation_input", "cache_read_input")


def connect(**options: Any) -> Any:
    import anthropic

    return anthropic.Anthropic(**options)


def messages(said: Said) -> list[Message]:
    parts: list[Message] = [{"type": "text", "text": said.text}] * bool(said.text)
    if said.image:
        source = {"type": "base64", "media_type": "image/jpeg", "data": said.image}
        parts.append({"type": "image", "source": source})
    inside = [part for part in parts if not said.error or part["type"] == "text"]
    results = [
        {"type": "tool_result", "tool_use_id": each, "content": inside, "is_error": said.error}
        for each in said.ids
    ]
    after = [part for part in parts if not results or part not in inside]  # An error is text alone.
    return [{"role": "user", "content": results + after}]


def request(
    client: Any, model: str, system: str, messages: list[Message], tools: list[Tool]
) -> Reply:
    keys = ("name", "description", "input_schema")
    reply = client.messages.create(
        model=model,
        max_tokens=_MOST_TOKENS,
        system=system,
        messages=messages,
        tools=[dict(zip(keys, tool, strict=True)) for tool in tools],
        tool_choice={"type": "auto", "disable_parallel_tool_use": True},
    )
    uses = [block for block in reply.content if block.type == "tool_use"]
    cut = reply.stop_reason == "max_tokens"  # Its last call may be half written.
    turn = Turn(
        [Call(str(use.name), None if cut else use.input) for use in uses],
        " ".join(block.text for block in reply.content if block.type == "text"),
        sum(getattr(reply.usage, f"{kind}_tokens", None) or 0 for kind in _COUNTED),
        reply.stop_reason == "refusal",
    )
    content = [block.model_dump(exclude_none=True, warnings=False) for block in reply.content]
    message = {"role": "assistant", "content": content or "(Nothing.)"}
    return Reply(turn, [use.id for use in uses], message)
