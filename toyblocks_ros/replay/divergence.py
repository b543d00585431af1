"""The first moment at which a trial and its replay part, and the likely kind of cause."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import BaseModel

from toyblocks_ros.arrays import Array
from toyblocks_ros.replay.comparison import MOVED, Comparison, Sighting
from toyblocks_ros.robot import fr3

Kind = Literal["tracking", "calibration", "contact", "perception"]

GRIPPER, WIDTH, BLOCK, CAMERA = 0.008, 0.012, 0.012, 0.007  # Apart by more, the two have parted.
_LASTING = {"gripper": 3, "width": 12}  # Ticks.
_TOUCH, _REACH = 1.25, 3.0  # Edges from the pinch point to a block's centre.


class Divergence(BaseModel):
    """`time` is in seconds from the log's start."""

    time: float
    kind: Kind
    detail: str


def first_divergence(whole: Comparison, same_outcome: bool) -> Divergence | None:
    shifted = next(_camera(whole), None)
    found = [*_arm(whole), *_fingers(whole), *_blocks(whole), *filter(None, [shifted])]
    if not found and not same_outcome:
        detail = "only the outcome differs: a face was misread, or a rule was all but met"
        return _at(whole.log.judged, "perception", detail)
    first = min(found, key=lambda each: each.time, default=None)
    if first and shifted and first is not shifted and first.kind != "tracking":
        detail = f"{first.detail}, and {shifted.detail}"
        return Divergence(time=first.time, kind="calibration", detail=detail)
    return first


def _at(tick: int, kind: Kind, detail: str) -> Divergence:
    return Divergence(time=round(tick * fr3.DT, 2), kind=kind, detail=detail)


def _onset(over: Array, lasting: int) -> int | None:
    starts = np.flatnonzero(np.convolve(over, np.ones(lasting))[lasting - 1 :] == lasting)
    return int(starts[0]) if len(starts) else None


def _arm(whole: Comparison) -> Iterator[Divergence]:
    if (tick := _onset(whole.gripper > GRIPPER, _LASTING["gripper"])) is None:
        return
    area, pinch = whole.log.area, whole.log.motion.pinch[tick]
    gaps = np.linalg.norm(whole.track.centres[tick] - pinch, axis=1) / area.edge
    in_hand = whole.log.motion.commanded[tick, 7] < area.edge / 2
    near = gaps[gaps > 0.6] < _TOUCH + 0.25 if in_hand else gaps < _TOUCH
    touching = near.any() or pinch[2] < area.table.height + 0.75 * area.edge
    most = 1000 * whole.gripper[tick : tick + fr3.ticks(1)].max()
    where = "at a block or the table" if touching else "in free space"
    detail = f"the grippers are {most:.0f} mm apart, {where}"
    yield _at(tick, "contact" if touching else "tracking", detail)


def _fingers(whole: Comparison) -> Iterator[Divergence]:
    if (tick := _onset(np.abs(whole.joints[:, 7]) > WIDTH, _LASTING["width"])) is None:
        return
    settled = tick + _LASTING["width"] - 1
    real, twin = whole.log.motion.measured[settled], whole.track.joints[settled]
    detail = f"the fingers are {1000 * real[7]:.0f} mm apart, and the twin's {1000 * twin[7]:.0f}"
    lagging = abs(whole.log.motion.velocity[settled, 7]) > 0.01 and real[7] > whole.log.area.edge
    yield _at(tick, "tracking" if lagging else "contact", detail)


def _blocks(whole: Comparison) -> Iterator[Divergence]:
    for each in whole.sightings:
        if each.error > BLOCK or each.turned:
            label, doubt = whole.label(each.block), _doubt(whole, each)
            how = f"{1000 * each.error:.0f} mm from" if each.error > BLOCK else "turned unlike"
            detail = f"block {label} is seen {how} the twin's"
            yield _at(each.tick, "perception" if doubt else "contact", detail + doubt)
            return


def _doubt(whole: Comparison, odd: Sighting) -> str:
    """Why the block cannot really have been there, if it cannot."""
    ours = [each for each in whole.sightings if each.block == odd.block]
    since = max((each.tick for each in ours if each.tick < odd.tick), default=0)
    centres, pinch = whole.track.centres[:, odd.block], whole.log.motion.pinch

    def untouched(first: int, last: int) -> bool:
        places = np.array([odd.position, centres[first]])
        gaps = np.linalg.norm((pinch[first : last + 1, None] - places), axis=2)
        still = np.ptp(centres[first : last + 1], axis=0).max() < MOVED
        return still and gaps.min() > _REACH * whole.log.area.edge

    later = next((each for each in ours if each.tick > odd.tick), None)
    if later and later.error < BLOCK and not later.turned and untouched(odd.tick, later.tick):
        return ", and is back at the next look"
    return ", though the gripper has not been near" if untouched(since, odd.tick) else ""


def _camera(whole: Comparison) -> Iterator[Divergence]:
    """One frame may be a bad fit, so the offset has to hold for most that follow."""
    offsets = whole.log.offsets
    sizes = [float(np.linalg.norm(offset)) for _, offset in offsets]
    for index, (stamp, _) in enumerate(offsets):
        alone = index == len(sizes) - 1 and index > 0
        if min(sizes[index], size := np.median(sizes[index:])) > CAMERA and not alone:
            detail = f"the front camera finds the gripper {1000 * size:.0f} mm from where it is"
            yield _at(whole.log.motion.tick(stamp), "calibration", detail)
            return
