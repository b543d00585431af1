"""Random and hostile commands into the controller, with every limit checked at the driver."""

import argparse
from collections import Counter

import mujoco
import numpy as np

from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.controller import Controller
from toyblocks_ros.robot.devices import Trajectory
from toyblocks_ros.robot.envelope import Envelope
from toyblocks_ros.robot.guard import MAX_STEP
from toyblocks_ros.robot.model import COLLIDING, finger_joints, robot_spec
from toyblocks_ros.robot.rig import GuardSettings, Rig
from toyblocks_ros.shipped import locate
from toyblocks_ros.twin.physics import Physics
from toyblocks_ros.world.blocks import BlockSet

KEEP_OUT = {"x": (0.3, 0.6), "y": (0.25, 0.4), "z": (0.0, 0.5)}
EXACT = 1e-9


class Surface:
    """The moving robot's mesh vertices, to check the guard's collision queries by other means."""

    def __init__(self):
        self.model = model = robot_spec().compile()
        self.data, self.local = mujoco.MjData(model), {}
        for geom in range(model.ngeom):
            moving = model.geom_bodyid[geom] >= model.body("fr3_link3").id
            if moving and model.geom_group[geom] == COLLIDING and model.geom_dataid[geom] >= 0:
                mesh = model.geom_dataid[geom]
                self.local[geom] = model.mesh_vert[model.mesh_vertadr[mesh] :][
                    : model.mesh_vertnum[mesh]
                ]

    def at(self, arm, width):
        self.data.qpos[:] = np.append(arm, finger_joints(width))
        mujoco.mj_kinematics(self.model, self.data)
        turns, places = self.data.geom_xmat.reshape(-1, 3, 3), self.data.geom_xpos
        return np.vstack(
            [points @ turns[geom].T + places[geom] for geom, points in self.local.items()]
        )


def hostile(rng, now, commanded):
    """Jumps, drifts, the range's ends and nonsense, at any time and under any lease."""
    count, kind = rng.integers(1, 6), rng.random()
    if kind < 0.35:
        rows = commanded + rng.normal(0, rng.choice([0.02, 0.3, 3]), (count, 8))
    elif kind < 0.75:
        rows = np.append(fr3.HOME, 0.04) + rng.normal(0, 1, 8) + rng.normal(0, 0.05, (count, 8))
    elif kind < 0.9:
        rows = rng.choice([-1e9, -4, 0, 4, 1e308], (count, 8))
    elif kind < 0.95:
        rows = np.where(rng.random((count, 8)) < 0.2, rng.choice([np.nan, np.inf]), commanded)
    else:
        rows = np.zeros((rng.integers(3), rng.integers(10)))
    times = np.cumsum(
        rng.choice([1, fr3.TICK, 5 * fr3.TICK, -fr3.TICK], count, p=[0.1, 0.6, 0.28, 0.02])
    )
    stamp = now - rng.choice([0, fr3.TICK, 100 * fr3.TICK], p=[0.8, 0.18, 0.02])
    return Trajectory(int(stamp), rng.choice(["mine", "old"], p=[0.97, 0.03]), times, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, default=100_000)
    options = parser.parse_args()
    rng, rig = (
        np.random.default_rng(options.seed),
        Rig(version=1, kind="twin", guard=GuardSettings(keep_out=[KEEP_OUT])),
    )
    physics, surface = Physics(rig, BlockSet.load(locate("blocks", "toyblocks"))), Surface()
    controller = Controller(
        physics.arm, physics.gripper, Envelope(rig.table, rig.guard, 0.04), rig.guard
    )
    space, box = rig.guard.workspace.corners, rig.guard.keep_out[0].corners
    now, last, last_speed = 0, np.append(fr3.HOME, fr3.OPEN), np.zeros(7)
    broken, seen, deepest = Counter(), Counter(), -np.inf
    for _ in range(options.count):
        if controller.lease is None:
            seen += controller.interventions
            controller.recover()
            controller.grant("mine")
        controller.submit(hostile(rng, now, last), now)
        for _ in range(rng.choice([1, 2, 12], p=[0.75, 0.2, 0.05])):
            now += fr3.TICK
            physics.advance(now)
            measured = controller.measure(now)
            controller.command(measured)
            arm, width = physics.target.copy(), physics.width_goal
            speed, points = (arm - last[:7]) / fr3.DT, surface.at(arm, measured.position[7])
            room = np.where(speed > 0, fr3.UPPER - arm, arm - fr3.LOWER).clip(0)
            allowed = np.minimum(
                fr3.MAX_SPEED, (np.sqrt(fr3.END_SLOPE * room) - fr3.END_OFFSET).clip(0)
            )
            breaks = {
                "finite": not np.isfinite([*arm, width]).all(),
                "range": (arm < fr3.LOWER - EXACT).any() or (arm > fr3.UPPER + EXACT).any(),
                "speed": (np.abs(speed) > allowed + 1e-6).any(),
                "acceleration": np.abs(speed - last_speed).max()
                > fr3.MAX_ACCELERATION * fr3.DT + EXACT,
                "step": (np.abs(arm - measured.position[:7]) > MAX_STEP + EXACT).any(),
                "gripper": not 0 <= width <= fr3.OPEN,
                "table": points[:, 2].min() < rig.table.height - 0.005 - 1e-6,
                "workspace": ((points < space[0] - 1e-6) | (points > space[1] + 1e-6)).any(),
                "keep-out": ((points > box[0] + 1e-6) & (points < box[1] - 1e-6)).all(axis=1).any(),
            }
            broken.update(name for name, broke in breaks.items() if broke)
            real = surface.at(measured.position[:7], measured.position[7])
            inside = np.minimum(real - box[0], box[1] - real).min(axis=1).max()
            deepest = max(deepest, inside, np.maximum(space[0] - real, real - space[1]).max())
            last, last_speed = np.append(arm, width), speed
    print(f"{options.count} commands, {now // fr3.TICK} ticks; interventions: {dict(seen)}")
    print(f"limits broken at the driver: {dict(broken) or 'none'}")
    print(f"the arm itself came within {-1000 * deepest:.1f} mm of the box or the workspace's edge")
    raise SystemExit(bool(broken) or bool(deepest > 0))


if __name__ == "__main__":
    main()
