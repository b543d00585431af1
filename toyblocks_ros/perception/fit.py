"""Fitting one cube to depth, and weighing the depth for and against it."""

from itertools import product
from typing import NamedTuple

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.perception.raycast import Box, entry, first_hit
from toyblocks_ros.perception.scan import Scan
from toyblocks_ros.world.orientations import wrap_quarter

TOLERANCE = 0.012  # A depth further off than this belongs to something else.
# No change comes first, so that a cube stays put where the depth has nothing to say.
_SHIFTS = np.array([(x, y, 0) for x, y in product((0, -1, 1), repeat=2)])
_INTRUSION = 4 * TOLERANCE**2 / 0.001
_TURNS = np.array([0, -1, 1])


def refine(scan: Scan, box: Box, others: list[Box], edge: float, reach: float) -> None:
    """Move a box to where its ray-cast depth best matches the scan, from about `reach` away."""
    rays, depth = scan.around(box.position, 1.3 * edge + 2 * reach, at_most=900)
    rays, depth = rays[known := ~np.isnan(depth)], depth[known]
    origin = scan.view.origin
    table = ((scan.table.height - origin[2]) / rays[:, 2]).astype(np.float32)
    behind = np.minimum(first_hit(origin, rays, others, edge / 2), np.abs(table))

    beside = [
        other.position for other in others if abs(other.position[2] - box.position[2]) < edge / 2
    ]

    def improve(shifts: Array, turns: Array) -> bool:
        hits = entry(origin, rays, box.position + shifts, box.yaw + turns, edge / 2)
        cost = np.square(np.minimum(hits, behind) - depth).clip(max=TOLERANCE**2).sum(axis=2)
        if beside:  # A millimetre inside a neighbour costs as much as several wrong pixels.
            apart = np.linalg.norm((box.position + shifts)[:, None] - beside, axis=2)
            cost += _INTRUSION * (0.95 * edge - apart).clip(min=0).sum(axis=1)
        turn, shift = np.unravel_index(cost.argmin(), cost.shape)
        box.position, box.yaw = (
            box.position + shifts[shift],
            wrap_quarter(box.yaw + turns.item(turn)),
        )
        return bool(turn or shift)

    step = reach / 2
    if step > 0.004:
        improve(_SHIFTS * step, np.radians([0, 15, -15, 30, -30, 45]))
    while step > 0.0003:
        for _ in range(3):
            if not improve(_SHIFTS * step, _TURNS * min(step / edge * 2, 0.15)):
                break
        step /= 2


class Evidence(NamedTuple):
    """Shares of a cube's outline where the depth lies on the cube, and where it goes through."""

    agrees: float
    denies: float

    @property
    def absent(self) -> bool:
        return self.denies > max(0.06, 0.35 * self.agrees)


def weigh(scan: Scan, box: Box, edge: float, core: float = 0.8) -> Evidence:
    """What the scan says of the middle `core` of a cube. At the rim, pixels mix."""
    rays, depth = scan.around(box.position, 1.3 * edge, at_most=500)
    origin, centre, yaw = scan.view.origin, box.position[None], np.array([box.yaw])
    inner = np.isfinite(entry(origin, rays, centre, yaw, core * edge / 2)[0, 0])
    if not inner.any():
        return Evidence(0.0, 0.0)
    beyond = depth[inner] - entry(origin, rays[inner], centre, yaw, edge / 2)[0, 0]
    return Evidence(float(np.mean(np.abs(beyond) < TOLERANCE)), float(np.mean(beyond > TOLERANCE)))
