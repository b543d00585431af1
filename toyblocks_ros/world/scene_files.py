"""Reading scenes: from a scene file, or from upstream's layout and episode JSON."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from toyblocks_ros import files
from toyblocks_ros.errors import InputError
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.generate import TIME_LIMITS
from toyblocks_ros.world.layout import Cube, above
from toyblocks_ros.world.orientations import FACES, ORIENTATIONS, angles_between
from toyblocks_ros.world.scenes import MAX_SCENE_BLOCKS, MAX_SCENES, Scene, SceneFile
from toyblocks_ros.world.table import WorkArea

_ON = re.compile(r"\(\s*on\s+(block_\w+)\s+(block_\w+)\s*\)", re.IGNORECASE)
_NAME = re.compile(r"block_(.+?)(?:(?<=[a-z]{3})\d{1,9})?(?:_\d{1,9})?$", re.IGNORECASE)
_LEVEL = np.radians(5)

Position = Annotated[
    list[Annotated[float, Field(ge=-1e6, le=1e6)]], Field(min_length=3, max_length=3)
]
Quaternion = Annotated[list[float], Field(min_length=4, max_length=4)]


class _Pose(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    position: Position
    quaternion: Quaternion


class _Upstream(BaseModel):
    """A layout or an episode's setup. A layout has no goal, and so needs a `word`."""

    block_positions: dict[str, Any] = {}
    block_quaternions: dict[str, Any] = {}
    objects: dict[str, Any] = {}
    pddl_goal: str = ""
    word: str = ""


def read_scenes(path: Path, blocks: BlockSet) -> list[Scene]:
    if path.suffix.lower() != ".json":
        return files.load(path, SceneFile).scenes
    data = files.parse_json(files.read(path), path)
    if isinstance(data, dict) and "version" in data:
        return files.load(path, SceneFile).scenes
    if len(entries := data if isinstance(data, list) else [data]) > MAX_SCENES:
        raise InputError(f"{path}: over the limit of {MAX_SCENES} scenes. Split it.")
    scenes = []
    for number, entry in enumerate(entries, 1):
        try:
            scenes.append(_converted(files.validate(entry, _Upstream, "the entry"), blocks))
        except InputError as error:
            raise InputError(f"{path}, scene {number}: {error}") from None
    return files.validate({"version": 1, "scenes": scenes}, SceneFile, path).scenes


def _converted(entry: _Upstream, blocks: BlockSet) -> dict[str, Any]:
    """Heights give the stacks alone, since upstream varies the table's and the blocks'."""
    poses = entry.objects or {
        name: {"position": position, "quaternion": entry.block_quaternions.get(name)}
        for name, position in entry.block_positions.items()
    }
    poses = {name: pose for name, pose in poses.items() if _NAME.fullmatch(name)}
    if len(poses) > MAX_SCENE_BLOCKS:
        raise InputError(f"over the limit of {MAX_SCENE_BLOCKS} blocks. Remove some.")
    cubes = [
        _cube(_label(name, blocks), files.validate(pose, _Pose, name))
        for name, pose in poses.items()
    ]
    stacks = _placements(cubes, blocks.edge)
    word = entry.word or _word(entry.pddl_goal, blocks)
    ours = [
        each
        for each in stacks
        if each["block"] in blocks.word(word) and blocks.by_label[each["block"]].faces
    ]
    hidden, turned = (
        any(each[key] != usual for each in ours)
        for key, usual in (("shows", "front"), ("turns", 0))
    )
    limit = TIME_LIMITS["hard" if hidden else "medium" if turned else "easy"]
    return {"word": word, "time_limit": limit, "blocks": stacks}


def as_measured(goal: dict[str, Any], cubes: list[Cube], blocks: BlockSet, area: WorkArea) -> Scene:
    """A scene with that goal. Blocks that were found to overlap are eased apart."""
    if not cubes:
        raise InputError("the camera reads no block. Put some on the table.")
    middle = np.mean([cube.position for cube in cubes], axis=0)

    def eased(share: float) -> Scene:
        moved = [
            replace(c, position=c.position + (c.position - middle) * (share, share, 0))
            for c in cubes
        ]
        scene = files.validate(
            goal | {"blocks": _placements(moved, blocks.edge)}, Scene, "the scene"
        )
        scene.lay_out(blocks, area)
        return scene

    for share in (0, 0.01, 0.02):
        with suppress(InputError):
            return eased(share)
    return eased(0.04)


def _placements(cubes: list[Cube], edge: float) -> list[dict[str, Any]]:
    """A scene's `blocks` for these cubes. Each stack stands straight over its lowest."""
    stacks: list[dict[str, Any]] = []
    for base in cubes:
        if not any(base in above(other, cubes, edge) for other in cubes):
            place: dict[str, Any] = dict(zip("xy", base.position.tolist(), strict=False))
            for cube in (base, *above(base, cubes, edge)):
                stacks.append({"block": cube.label, **place, **_orientation(cube)})
                place = {"on": cube.label}
    return stacks


def _label(name: str, blocks: BlockSet) -> str:
    """`block_k` is K, and `block_red1` and `block_red_2` are red."""
    return blocks.label(_NAME.sub(r"\1", name))


def _cube(label: str, pose: _Pose) -> Cube:
    if abs(np.linalg.norm(pose.quaternion) - 1) > 0.01:
        raise InputError(f"block {label}'s quaternion is not of unit length. Write w, x, y, z.")
    from scipy.spatial.transform import Rotation

    rotation = Rotation.from_quat(pose.quaternion, scalar_first=True).as_matrix()
    return Cube(np.array(pose.position), rotation[None], label)


def _orientation(cube: Cube) -> dict[str, Any]:
    angles = angles_between(cube.squared().rotations, ORIENTATIONS)[0]
    if angles.min() > _LEVEL:
        raise InputError(f"block {cube.label} does not lie flat. Write quaternions as w, x, y, z.")
    face, turns = divmod(int(angles.argmin()), 4)
    return {"shows": FACES[face], "turns": turns, "yaw_deg": round(float(np.degrees(cube.yaw)), 2)}


def _word(goal: str, blocks: BlockSet) -> str:
    under = dict(_ON.findall(goal.lower()))
    tower = sorted(under.keys() - set(under.values()))
    while tower and tower[-1] in under and len(tower) <= len(under):
        tower.append(under[tower[-1]])
    if len(tower) != len(under) + 1 or len(set(tower)) != len(tower):
        raise InputError('its goal is not one tower. Add one to the JSON, as in "word": "CAT".')
    return " ".join(_label(name, blocks) for name in tower)
