"""Molmo 2 behind an OpenAI-compatible endpoint, such as vLLM's."""

from base64 import b64encode

import cv2

from toyblocks_ros.arrays import Array
from toyblocks_ros.errors import InputError, suggest
from toyblocks_ros.policies.molmo.grammar import MOST_TOKENS
from toyblocks_ros.policies.settings import MolmoSettings
from toyblocks_ros.policies.wire.endpoint import CONNECTING, LinkFault, quoted
from toyblocks_ros.policies.wire.http import fetch_json


class ChatMolmo:
    """Such a server tells its model's name, but nothing of the weights."""

    def __init__(self, url: str, settings: MolmoSettings) -> None:
        self._url, self.settings = url.rstrip("/"), settings
        listed = fetch_json(f"{self._url}/models", None, CONNECTING)
        try:
            names = [quoted(model["id"]) for model in listed["data"]]
        except (KeyError, TypeError):
            raise LinkFault(url, "lists no models. Give the URL that ends in /v1") from None
        self._model = settings.model or (names[0] if len(names) == 1 else "")
        if self._model not in names:
            raise InputError(
                f"molmo, model: name one that {url} has. {suggest(self._model, names)}"
            )
        self.digests = {"molmo_name": self._model}

    def answer(self, image: Array, question: str) -> str:
        png = b64encode(cv2.imencode(".png", image[..., ::-1])[1].tobytes()).decode()
        content = [
            {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{png}"}},
            {"type": "text", "text": question},
        ]
        request = {
            "model": self._model,
            "messages": [{"role": "user", "content": content}],
            "temperature": 0,
            "max_tokens": MOST_TOKENS,
        }
        reply = fetch_json(f"{self._url}/chat/completions", request, self.settings.deadline)
        try:
            return str(reply["choices"][0]["message"]["content"] or "")
        except (LookupError, TypeError):
            raise LinkFault(self._url, f"sent no chat completion: {quoted(reply, 80)}") from None
