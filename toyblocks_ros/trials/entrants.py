"""From what was typed after each `--policy` to the policies of a run."""

from pathlib import Path

from toyblocks_ros.calibration.format import SAME_TABLE
from toyblocks_ros.errors import InputError
from toyblocks_ros.policies.agent.settings import BLOCK_SETS
from toyblocks_ros.policies.card import Card
from toyblocks_ros.policies.choice import read_card, settle
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.trials.setup import Entrant
from toyblocks_ros.world.blocks import BlockSet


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
    if card.table_height is not None and abs(card.table_height - rig.table.height) > SAME_TABLE:
        raise InputError(
            f"{source} works on a table at {card.table_height} m, and the rig's is at "
            f"{rig.table.height} m. Train one for this rig, with `toyblocks collect` and `train`."
        )
    try:
        return Entrant(name=name, **settle(card)._asdict())
    except InputError as error:
        raise InputError(f"{source}, {error}") from None


def as_asked(card: Card, over_mcp: bool, practice: bool) -> Card:
    if over_mcp and (card.relay or card.low_level == "demonstrator"):
        raise InputError("an agent cannot call this card's low level. Name another --policy.")
    card = card.with_agent(api="mcp") if over_mcp else card
    if practice and not card.agent:
        raise InputError("--practice is for an agent. Add --policy agent.")
    return card.with_agent(practice=True) if practice else card


def usual_blocks(cards: dict[str, tuple[str, Card]]) -> str:
    kinds = [card.agent.blocks for _, card in cards.values() if card.agent and card.agent.blocks]
    return BLOCK_SETS[kinds[0] if kinds else "patterned"]


def check_agents(cards: list[Card], rig: Rig, blocks: BlockSet) -> None:
    for agent in (card.agent for card in cards if card.agent):
        if agent.blocks and (agent.blocks == "patterned") != blocks.file.patterned:
            raise InputError(
                f"a card asks for {agent.blocks} blocks, which '{blocks.file.name}' are not. "
                "Change --blocks, or give each kind a run of its own."
            )
        if agent.practice and rig.kind != "twin":
            raise InputError("an agent experiments on the twin alone. Leave out --rig.")
        if agent.alone and cards[1:]:
            raise InputError("an MCP client or a practice cannot be compared blind. Name one card.")
