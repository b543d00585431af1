"""A local server for OpenAI's chat completions and Anthropic's messages, written from their docs.

It refuses a conversation that the real one would: a call with no result, or a result with no call.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Say(NamedTuple):
    """Calls are pairs of a tool and its arguments. Arguments that are text go as they are."""

    calls: tuple = ()
    text: str = ""
    refusal: bool = False
    tokens: int = 100


def call(tool, /, **arguments):
    return Say(((tool, arguments),))


def _openai(say, number):
    calls = [
        {
            "id": f"call_{number}_{index}",
            "type": "function",
            "function": {"name": tool, "arguments": a if isinstance(a, str) else json.dumps(a)},
        }
        for index, (tool, a) in enumerate(say.calls)
    ]
    message = {"role": "assistant", "content": None, "refusal": None, "tool_calls": calls or None}
    message["refusal" if say.refusal else "content"] = say.text or None
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": say.tokens - 1, "completion_tokens": 1, "total_tokens": say.tokens}
    usage = usage if say.tokens else None
    return {"id": "c", "object": "chat.completion", "choices": [choice], "usage": usage}


def _anthropic(say, number):
    content = [{"type": "text", "text": say.text}] * bool(say.text) + [
        {"type": "tool_use", "id": f"toolu_{number}_{index}", "name": tool, "input": arguments}
        for index, (tool, arguments) in enumerate(say.calls)
    ]
    stop = "refusal" if say.refusal else "tool_use" if say.calls else "end_turn"
    usage = {"input_tokens": say.tokens - 1, "output_tokens": 1}
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": stop,
        "usage": usage,
    }


def _ids(messages):
    """Of the calls, and of the results."""
    blocks = [b for m in messages if isinstance(m.get("content"), list) for b in m["content"]]
    calls = [each["id"] for m in messages for each in m.get("tool_calls", ())]
    results = [m["tool_call_id"] for m in messages if m["role"] == "tool"]
    return (
        calls + [each["id"] for each in blocks if each["type"] == "tool_use"],
        results + [each["tool_use_id"] for each in blocks if each["type"] == "tool_result"],
    )


@contextmanager
def api_server(script):
    """Yields the URL by API, and the requests. A number in the script is an error's status, and
    text the message of a 400."""
    script, requests, over = list(script), [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            key = self.headers["x-api-key"] or self.headers["Authorization"].removeprefix("Bearer ")
            requests.append(body | {"key": key})
            calls, results = _ids(body["messages"])
            say = script.pop(0) if calls == results and script else 400
            if say == "hang":
                over.wait()
                return
            say, words = (400, say) if isinstance(say, str) else (say, f"No, {key}.")
            reply = {"type": "error", "error": {"type": "error", "message": words}}
            if not isinstance(say, int):
                shape = {"/v1/chat/completions": _openai, "/v1/messages": _anthropic}[self.path]
                reply, say = shape(say, len(requests)), 200
            self.send_response(say)
            self.send_header("Content-Type", "application/json")
            self.send_header("retry-after-ms", "10")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield {"openai": f"{url}/v1", "anthropic": url}, requests
        finally:
            over.set()
            server.shutdown()
