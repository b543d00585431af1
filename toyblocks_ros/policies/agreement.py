"""Refusing, before any motion, a model that is not what its card declares."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from toyblocks_ros.errors import InputError
from toyblocks_ros.policies.chunks import conventions
from toyblocks_ros.policies.pictures import FRAME
from toyblocks_ros.policies.settings import TOYBLOCKS_KEYS, ActionSettings, MolmoSettings
from toyblocks_ros.policies.wire.endpoint import Endpoint, Message, quoted
from toyblocks_ros.robot import fr3

_FIRST_ANSWER = 180.0  # Seconds. A server may compile its model on the first request.
_KINDS = {"abs": "absolute", "relative": "delta"}

Claim = tuple[str, Any, Any]  # A key of the card, its value there, and the model's or None.


def check_molmo(settings: MolmoSettings, metadata: Message) -> None:
    if "hl_policy_class" not in metadata:
        raise InputError(
            f"molmo, url: {settings.url} has no high level. Serve a card with Molmo, "
            "or start upstream's server with --hl model."
        )
    if not metadata.get("hl_front_view_only", True):
        raise InputError(
            f"molmo, url: {settings.url} has a Molmo that reads both cameras, which is unsupported."
        )
    if metadata.get("hl_html_v2_variant", "unsaid") is None:
        raise InputError(f"molmo, url: {settings.url} has a Molmo from before the html-v2 grammar.")
    given = settings.model_fields_set
    for key in sorted(given & {"crop", "point_offset"}) if "hl_crop" not in metadata else ():
        if getattr(settings, key) is not None:
            raise InputError(
                f"molmo, {key}: {settings.url} applies its own. Remove it from the card."
            )
    claims = [
        ("variant", settings.variant, metadata.get("hl_html_v2_variant")),
        (
            "crop",
            list(settings.crop or ()),
            list(metadata["hl_crop"] or ()) if "hl_crop" in metadata else None,
        ),
        ("point_offset", settings.point_offset, metadata.get("hl_point_offset")),
    ]
    _refuse_differences("molmo", (claim for claim in claims if claim[0] in given))


def check_actions(settings: ActionSettings, metadata: Message) -> None:
    if metadata.get("has_action_stats") is False:
        raise InputError("actions: the server has no statistics, and would send normalised values.")
    _refuse_differences("actions", _action_claims(settings, metadata))


def _action_claims(settings: ActionSettings, metadata: Message) -> Iterator[Claim]:
    kind = _KINDS.get(str(mode := metadata.get("action_mode")), mode)
    if "has_action_stats" in metadata:
        # Upstream's server names what its model learned, but sends absolute targets at 25 Hz.
        kind, usual = "absolute" if kind == "delta" else kind, ActionSettings()
        metadata = {
            "action_rate": usual.rate,
            "gripper_open": usual.gripper.open,
            "gripper_closed": usual.gripper.closed,
            "images": usual.images,
        } | metadata
        yield "keys, prompt", settings.keys.prompt, TOYBLOCKS_KEYS.prompt
        yield "keys, heatmap", settings.keys.heatmap, TOYBLOCKS_KEYS.heatmap
    yield "kind", settings.kind, kind
    yield "rate", settings.rate, metadata.get("action_rate")
    yield "gripper, open", settings.gripper.open, metadata.get("gripper_open")
    yield "gripper, closed", settings.gripper.closed, metadata.get("gripper_closed")
    yield "gripper, gradual", settings.gripper.gradual, metadata.get("gripper_gradual")
    yield "may_be_shorter", settings.may_be_shorter, metadata.get("may_be_shorter")
    yield "images", settings.images, metadata.get("images")
    yield "play_mode, and so the state's size", 8 + settings.play_mode, metadata.get("state_dim")
    if "action_dim8" in metadata:
        yield "play_mode", settings.play_mode, metadata["action_dim8"] == "play_mode"
    prompts = {"action_only": "$instruction", "action_goal": "$instruction $u,$v"}
    yield "prompt", settings.prompt, prompts.get(str(metadata.get("language_mode")))
    if set(wanted := metadata.get("obs_keys") or ()) - set(settings.keys.names):
        yield "keys", settings.keys.names, wanted
    if settings.steps > metadata.get("horizon", settings.steps):
        yield "steps", settings.steps, metadata["horizon"]


def _refuse_differences(section: str, claims: Iterator[Claim]) -> None:
    lines = [
        f"{section}, {key}: the card has {ours}, but the model has {quoted(theirs)}."
        for key, ours, theirs in claims
        if theirs is not None and ours != theirs
    ]
    if lines:
        raise InputError("\n".join(lines) + " Correct the card, or use the model that it is for.")


def try_actions(settings: ActionSettings, model: Endpoint) -> None:
    """Ask a server once, about a grey picture. Many say nothing of themselves but by answering."""
    grey, home = np.full((FRAME[1], FRAME[0], 3), 128, np.uint8), np.append(fr3.HOME, fr3.OPEN)
    middle = np.array([320, 260])  # Of the table.
    seen = conventions.Observation(grey, grey, home, conventions.PLAY, "pick", middle, ["A", "B"])
    reply = model.infer(conventions.request_for(seen, settings, model.metadata), _FIRST_ANSWER)
    try:
        conventions.targets_from(reply, home, settings)
        if conventions.gripper_is_undecided(reply, settings):
            raise conventions.BadActions("the gripper's actions are neither `open` nor `closed`")
    except conventions.BadActions as error:
        raise InputError(
            f"actions: from {settings.url}, {error}. Correct the card, or the server."
        ) from None
