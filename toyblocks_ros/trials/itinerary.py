"""What a run that resets itself needs on the table, and the order that saves it moves."""

from collections import Counter
from collections.abc import Iterable

from toyblocks_ros.errors import InputError
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.scenes import Scene
from toyblocks_ros.world.table import DEPOT


def labels_of(scene: Scene, blocks: BlockSet) -> Counter[str]:
    return Counter(blocks.label(entry.block) for entry in scene.blocks)


def inventory(scenes: Iterable[Scene], blocks: BlockSet) -> Counter[str]:
    """Every block that the scenes use. Refuses more than the depot could take."""
    each, stock = [labels_of(scene, blocks) for scene in scenes], Counter[str]()
    for labels in each:
        stock |= labels
    if (spare := stock.total() - min(labels.total() for labels in each)) > len(DEPOT):
        raise InputError(
            f"--reset robot: these scenes use {stock.total()} blocks, and one leaves {spare} "
            f"spare. The depot takes {len(DEPOT)}. Generate them from 16 blocks, with --use."
        )
    return stock


def tour(scenes: dict[int, Scene]) -> list[int]:
    """Each next scene is the one that takes fewest moves. Those of one layout stay together."""
    layouts: dict[tuple[object, ...], list[int]] = {}
    for number, scene in scenes.items():
        layouts.setdefault(tuple(scene.blocks), []).append(number)
    left = [
        (numbers, {e.block.casefold() for e in scenes[numbers[0]].blocks})
        for numbers in layouts.values()
    ]
    order: list[int] = []
    here = left[0][1] if left else set()
    while left:
        parked = [len(here - labels) if order else 0 for _, labels in left]
        numbers, here = left.pop(parked.index(min(parked)))
        order += numbers
    return order
