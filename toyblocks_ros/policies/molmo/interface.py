"""How a Molmo checkpoint was trained to be asked, from the `config.yaml` of its training run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toyblocks_ros import files
from toyblocks_ros.errors import InputError
from toyblocks_ros.policies.pictures import FRAME
from toyblocks_ros.policies.settings import MolmoSettings
from toyblocks_ros.policies.weights import read_settings

_SUPPORTED = {"front_view_only": True, "target_format": "html-v2", "image_size": list(FRAME)}


def as_trained(settings: MolmoSettings, path: Path) -> MolmoSettings:
    """The settings with the checkpoint's own values. A card that says otherwise is refused."""
    config = read_settings(path)
    data = next(_robot_data(config.get("data") if isinstance(config, dict) else None), None)
    if data is None:
        raise InputError(f"{path} describes no robot data set. Copy the published config.yaml.")
    for key, wanted in _SUPPORTED.items():
        found = data.get(key) or (wanted if key == "image_size" else None)
        if found != wanted:
            raise InputError(f"{path}, {key}: {found!r} is not supported, only {wanted!r}.")
    words = ["plan"] * bool(data.get("plan_prob"))
    if data.get("stack_point_prob"):
        words.append("all" if data.get("point_blocks") == "all" else "stack")
    trained = {
        "variant": "_".join(words) or "target",
        "crop": data.get("front_crop") or None,
        "point_offset": data.get("point_y_offset_px") or 0,
    }
    settled = files.validate(settings.model_dump() | trained, MolmoSettings, path)
    for key in settings.model_fields_set & set(trained):
        if getattr(settings, key) != getattr(settled, key):
            raise InputError(
                f"molmo, {key}: {path} has {trained[key]}. Remove `{key}` from the card."
            )
    return settled


def _robot_data(node: Any) -> Iterator[dict[str, Any]]:
    """The robot data set's arguments lie at a depth that depends on the kind of mixture."""
    if isinstance(node, dict) and node.keys() & {"target_format", "front_view_only"}:
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _robot_data(child)
