"""From what was typed after `--policy` to a card, and from a card to one that is ready to run."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple, TypeVar

from toyblocks_ros import files
from toyblocks_ros.errors import InputError
from toyblocks_ros.policies.card import BUILT_IN, Card
from toyblocks_ros.policies.models import Models
from toyblocks_ros.policies.settings import ActionSettings, Model, MolmoSettings, check_url
from toyblocks_ros.policies.weights import PICKLES
from toyblocks_ros.policies.wire.endpoint import Message
from toyblocks_ros.shipped import USUAL, locate, shipped_names

ModelT = TypeVar("ModelT", bound=Model)


class Policy(NamedTuple):
    """A card with nothing left to `auto` or a checkpoint, and digests of its code and weights."""

    card: Card
    digest: str
    weights: dict[str, str]


def read_card(typed: str | None) -> Card:
    """A shipped card, a card's file, a ManiFlow training folder, or what a server offers."""
    if "://" in (typed := typed or USUAL["policy"]):
        return _offered(typed)
    path = Path(typed).expanduser()
    if typed.lower() not in shipped_names("policy") and path.exists() and _is_checkpoint(path):
        return _trained((path.parent if path.suffix == ".yaml" else path).resolve())
    try:
        path = locate("policy", typed)
    except InputError as error:
        raise InputError(
            f"{error} It may also be a training folder. A hub name goes in a card's `weights`."
        ) from None
    card = files.load(path, Card)
    sections = {"molmo": card.molmo, "agent": card.agent, "actions": card.actions}
    return card.model_copy(
        update={name: each.beside(path.parent) for name, each in sections.items() if each}
    )


def settle(card: Card) -> Policy:
    """Check everything that can be checked without the rig. This reaches any server."""
    if card.relay:
        metadata = _metadata(card.relay)
        if _served(metadata, card.relay) != card:
            raise InputError(f"{card.relay} now offers another card. Start it as it was.")
        return Policy(card, str(metadata["policy_digest"]), metadata["digests"])
    digest = card.digest()
    with Models(card, load=False) as models:
        return Policy(checked(card, models), digest, models.digests)


def checked(card: Card, models: Models) -> Card:
    """The card with what its models say of themselves, if the two agree."""
    from toyblocks_ros.policies import agreement

    molmo, actions = card.molmo, card.actions
    agent = card.agent and card.agent.completed()
    if molmo and models.high:
        said = models.high.metadata
        agreement.check_molmo(molmo, said)
        names = {
            "variant": "hl_html_v2_variant",
            "crop": "hl_crop",
            "point_offset": "hl_point_offset",
        }
        trained = {key: said[name] for key, name in names.items() if said.get(name) is not None}
        if "hl_crop" not in said:  # Upstream's server applies both, and tells neither.
            trained |= {"crop": None, "point_offset": None}
        molmo = files.validate(molmo.model_dump() | trained, MolmoSettings, "molmo")
        molmo = _placed(molmo, said.get("hl_placement"))
    if actions and models.low:
        agreement.check_actions(actions, models.low.metadata)
        if actions.url:
            agreement.try_actions(actions, models.low)
        if "crop" not in actions.model_fields_set:
            actions = actions.model_copy(update={"crop": models.low.metadata.get("crop", 1)})
        actions = _placed(actions, models.low.metadata.get("placement"))
    return card.model_copy(update={"molmo": molmo, "actions": actions, "agent": agent})


def _placed(settings: ModelT, placement: tuple[str, str] | None) -> ModelT:
    device, precision = placement or (settings.device, settings.precision)
    placed = settings.model_dump() | {"device": device, "precision": precision}
    return files.validate(placed, type(settings), "the model")


def runs_whole_on_a_server(card: Card) -> bool:
    """Only learned levels can be asked by observation. A card with none, or with a level of the
    user's own, has to be sent the rig's messages instead."""
    own = (
        card.high_level not in BUILT_IN["high_level"] or card.low_level not in BUILT_IN["low_level"]
    )
    return own or not (card.molmo or card.actions)


def _is_checkpoint(path: Path) -> bool:
    its_config = path.name == "config.yaml" and any(
        path.with_name(name).exists() for name in ("stats.json", "checkpoints")
    )
    return path.is_dir() or its_config or path.suffix in (".safetensors", *PICKLES)


def _trained(path: Path) -> Card:
    """The planner, with ManiFlow run as the shipped small one is, or else as upstream's is."""
    from toyblocks_ros.policies.maniflow.folder import find

    if (folder := find(path)).is_mini:
        card = read_card("maniflow-mini")
        own = card.actions and card.actions.model_copy(update={"weights": str(path)})
        table = {"trained_on": None, "table_height": folder.config.get("table_height")}
        return files.validate(dict(card) | table | {"actions": own}, Card, folder.config_file)
    from toyblocks_ros.policies.maniflow.checkpoint import Checkpoint

    config = Checkpoint(folder).config
    actions = ActionSettings(
        weights=str(path),
        schedule="blocking",
        steps=config.n_action_steps,
        crop=config.random_crop_ratio or 1,
    )
    return Card(
        version=1, high_level="planner", low_level="maniflow", presses=True, actions=actions
    )


def _metadata(url: str) -> Message:
    from toyblocks_ros.policies.wire.client import Socket

    with closing(Socket(url)) as server:
        return server.metadata


def _offered(url: str) -> Card:
    try:
        check_url(url)
    except ValueError as error:
        raise InputError(f"--policy: {error}") from None
    if not url.startswith("ws"):
        raise InputError(f"--policy: {url} cannot describe itself. Name it as `url` in a card.")
    return _served(_metadata(url), url)


def _served(metadata: Message, url: str) -> Card:
    """The card of a `toyblocks serve`, with its models at `url`. None of its code runs here."""
    if "card" not in metadata:
        raise InputError(
            f"--policy: {url} is not `toyblocks serve`, and so tells no card. "
            "Copy the shipped card `remote`, `planner-remote` or `pi05`, and set its `url`."
        )
    card = files.validate(metadata["card"], Card, url)
    if runs_whole_on_a_server(card):
        return card.model_copy(update={"relay": url})
    there = {"weights": None, "url": url}
    return card.model_copy(
        update={
            "low_level": "remote" if card.actions else card.low_level,
            "molmo": card.molmo and card.molmo.model_copy(update=there),
            "actions": card.actions and card.actions.model_copy(update=there),
            "relay": None,
        }
    )
