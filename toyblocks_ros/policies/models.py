"""A card's learned models, here or on a server. Either way they take upstream's requests."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from toyblocks_ros.policies.agent.settings import AgentSettings
from toyblocks_ros.policies.card import Card
from toyblocks_ros.policies.settings import ActionSettings, MolmoSettings
from toyblocks_ros.policies.wire.endpoint import Endpoint

if TYPE_CHECKING:
    from toyblocks_ros.policies.agent.mind import Mind


class Models(ExitStack):
    """`high` and `low` answer requests. `worker` is the one thread to ask them from in a trial."""

    def __init__(self, card: Card, load: bool = True, folder: Path | None = None) -> None:
        """Without `load`, models on this machine are checked and described, but cannot answer.

        `mind` chooses an agent's calls. `folder` is the run's.
        """
        super().__init__()
        self._load, self.folder = load, folder
        self._sockets: dict[str, Endpoint] = {}
        self.worker = ThreadPoolExecutor(1)
        self.callback(self.worker.shutdown, cancel_futures=True)
        self.high: Endpoint | None = None
        self.low: Endpoint | None = None
        self.mind: Mind | None = None
        try:
            self.mind = self._mind(card.agent.completed()) if card.agent else None
            self.high = self._molmo(card.molmo) if card.molmo else None
            self.low = self._actions(card.actions) if card.actions else None
        except BaseException:
            self.close()
            raise

    @property
    def digests(self) -> dict[str, str]:
        """Of the weights, as far as they are known."""
        found: dict[str, object] = {}
        for endpoint, key in ((self.high, "hl_weights_digest"), (self.low, "weights_digest")):
            given = endpoint.metadata.get(key) or {} if endpoint else {}
            found |= given if isinstance(given, dict) else {key: given}
        return {str(name): str(digest) for name, digest in found.items()}

    def _mind(self, settings: AgentSettings) -> "Mind | None":
        from toyblocks_ros.policies.agent.chat import Chat
        from toyblocks_ros.policies.agent.hatch import Hatch

        if not settings.over_mcp:
            return self.enter_context(closing(Chat(settings, self._load)))
        return self.enter_context(closing(Hatch(self.folder))) if self.folder else None

    def _molmo(self, settings: MolmoSettings) -> Endpoint:
        from toyblocks_ros.policies.molmo.dialogue import Dialogue

        if settings.url is None:
            from toyblocks_ros.policies.molmo.local import LocalMolmo

            return Dialogue(LocalMolmo(settings, self._load))
        if settings.url.startswith("http"):
            from toyblocks_ros.policies.molmo.chat import ChatMolmo

            return Dialogue(ChatMolmo(settings.url, settings))
        return self._socket(settings.url)

    def _actions(self, settings: ActionSettings) -> Endpoint:
        if settings.url is None:
            from toyblocks_ros.policies.maniflow.folder import find

            if (folder := find(settings.weights or "")).is_mini:
                from toyblocks_ros.policies.maniflow.mini.endpoint import LocalMini

                return LocalMini(folder)
            from toyblocks_ros.policies.maniflow.endpoint import LocalManiFlow

            return LocalManiFlow(folder, settings, self._load)
        if settings.url.startswith("http"):
            from toyblocks_ros.policies.wire.http import JsonNumpy

            return JsonNumpy(settings.url)
        return self._socket(settings.url)

    def _socket(self, url: str) -> Endpoint:
        """Both levels share a connection, since upstream's server takes only one."""
        from toyblocks_ros.policies.wire.client import Socket

        if url not in self._sockets:
            self._sockets[url] = self.enter_context(closing(Socket(url)))
        return self._sockets[url]
