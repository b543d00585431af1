"""From what was typed after each `--policy` to the policies of a run."""

from pathlib import Path

from toyblocks_ros.errors import InputError
from toyblocks_ros.policies.card import Card
from toyblocks_ros.policies.choice import read_card, settle
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.trials.setup import Entrant


def named_cards(typed: list[str]) -> dict[str, tuple[str, Card]]:
    """Each policy's name, with where it came from and its card."""
    names = [each if "://" in each else Path(each).name.removesuffix(".yaml") for each in typed]
    names = names if len(set(names)) == len(names) else typed
    if len(set(names)) < len(names):
        names = [f"{name} ({number})" for number, name in enumerate(names, 1)]
    return {name: (each, read_card(each)) for name, each in zip(names, typed, strict=True)}


def entrant(name: str, source: str, card: Card, rig: Rig) -> Entrant:
    if card.sees_truth and not rig.simulated:
        raise InputError(f"{source}: a real rig has no truth for the oracle. Use another policy.")
    try:
        return Entrant(name=name, **settle(card)._asdict())
    except InputError as error:
        raise InputError(f"{source}, {error}") from None
