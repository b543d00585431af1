"""A logged start as one of upstream's episode setups, and a goal in upstream's words."""

from collections import Counter
from itertools import pairwise
from typing import Any

from scipy.spatial.transform import Rotation

from toyblocks_ros.policies.molmo import grammar
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.replay.start import start_of
from toyblocks_ros.robot import fr3
from toyblocks_ros.world.table import Table

_EDGE = 0.04


def _names(labels: list[str]) -> list[str]:
    counts, names = Counter[str](), []
    for label in labels:
        counts[label] += 1
        names.append(f"block_{label.lower()}" + f"_{counts[label]}" * (counts[label] > 1))
    return names


def pddl_goal(log: Logged) -> str:
    """Empty for a skill that builds no tower."""
    tower = _names(list(log.scene.rules(log.blocks, log.area).word))
    facts = [f"(on {upper} {lower})" for upper, lower in pairwise(tower)]
    return f"(and {' '.join(facts)})" if facts else ""


def prompt(log: Logged) -> str:
    return log.scene.title if log.scene.task else grammar.goal(log.blocks.word(log.scene.word))


def setup_of(log: Logged, name: str) -> dict[str, Any]:
    cubes, joints = start_of(log)[: len(log.scene.blocks)], log.motion.measured[0]
    return {
        "episode_id": name,
        "pddl_goal": pddl_goal(log),
        "hl_prompt": prompt(log),
        "robot_joint_positions": joints[:7].round(6).tolist(),
        "robot_gripper_position": round(max(fr3.finger_angle(joints[7]), 0), 4),
        "objects": {
            block: {
                "position": cube.position.round(5).tolist(),
                "quaternion": turn.as_quat(scalar_first=True).round(6).tolist(),
            }
            for block, cube in zip(_names([c.label or "" for c in cubes]), cubes, strict=True)
            for turn in [Rotation.from_matrix(cube.rotations[0])]
        },
        "table_height_delta": round(log.area.table.height - Table().height, 5),
        "cube_scale": log.area.edge / _EDGE,
        "expert_episode_length": len(log.driven),
    }
