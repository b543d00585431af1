"""The world models that can be scored: two that ship, and any that has left a folder of files."""

from collections import deque
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from toyblocks_ros import files, images
from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration.tables import TARGETS, Table
from toyblocks_ros.errors import InputError, suggest
from toyblocks_ros.images import opened_image, read_image
from toyblocks_ros.perception.belief import Belief
from toyblocks_ros.perception.colour_only import ColourReader
from toyblocks_ros.replay.motion import pinch_points
from toyblocks_ros.replay.playback import Playback, layout_of, steady_twin
from toyblocks_ros.replay.start import resting
from toyblocks_ros.robot.devices import Frame
from toyblocks_ros.robot.dynamics import Dynamics
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.scoring import cases
from toyblocks_ros.scoring.cases import Answer, Case, CaseSet, Prediction, Start
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.table import WorkArea

_SUFFIXES = (".json", ".png", ".jpg", ".jpeg", ".mp4")
_MATCH = 0.4
_MAX_FRAMES, _MAX_FRAME_PIXELS = 20_000, 4096 * 4096
_GRIPPER = 0.05  # Half the side of the patch by which the gripper is found in a frame.


class OpenSet:
    """A set's folder."""

    def __init__(self, folder: Path) -> None:
        made = "a set, as `toyblocks score trajectories` makes"
        self.folder, self.about = folder, files.load_json(folder / "set.json", CaseSet, of=made)
        if not self.about.cases:
            raise InputError(f"{folder} has no cases. Make the set again.")
        self.blocks = BlockSet.read_packed(folder / "blocks.zip")
        self.area = WorkArea(self.about.table, self.about.view, self.blocks.edge)

    def given(self, case: Case, name: str) -> Path:
        return self.folder / "inputs" / case.id / name

    def start(self, case: Case) -> Start:
        return cases.read(self.given(case, "start.json"), Start)

    def answer(self, case: Case) -> Answer:
        answer = cases.read(path := self.folder / f"answers/{case.id}.json", Answer)
        labels = self.start(case).blocks.keys()
        if not (
            answer.end.gripper and labels == answer.end.blocks.keys() == answer.goal.blocks.keys()
        ):
            raise InputError(f"{path} lacks the gripper or its case's blocks. Make the set again.")
        return answer

    def image(self, path: Path) -> Array:
        """One of its own, in colour or of depth."""
        lens = self.about.intrinsics
        with opened_image(path) as file:
            image = np.asarray(file)
        if image.shape != (lens.height, lens.width, *[3] * (path.suffix == ".jpg")):
            raise InputError(f"{path} is not as the set's camera took it. Make the set again.")
        return image


def still(given: OpenSet, case: Case) -> Prediction:
    """Nothing moves."""
    start = given.start(case)
    return Prediction(blocks=start.blocks, gripper=start.gripper)


class Twin:
    """It is given the first frame, the joints then, and the actions."""

    def __init__(self, given: OpenSet, dynamics: Dynamics | None) -> None:
        self._rig = steady_twin(Rig(version=1, kind="twin"), given.area.table, dynamics)
        self._belief = Belief(given.blocks, given.area.table)

    def __call__(self, given: OpenSet, case: Case) -> Prediction:
        start = given.start(case)
        view, joints = given.area.front, np.array(start.joints)
        images = (given.image(given.given(case, n)) for n in ("front.jpg", "depth.png"))
        self._belief.assume([])
        self._belief.update(Frame(0, view.intrinsics, *images), view, Kinematics().boxes(joints))
        layout = layout_of([resting(cube, given.area) for cube in self._belief.cubes])
        columns = [*TARGETS, "target_width"]
        commands = Table(given.given(case, "actions.csv"), columns).numbers(columns)
        playback = Playback(self._rig, given.blocks, layout, commands)
        playback.set_arm(joints, np.zeros(8))
        playback.set_fingers(joints[7])
        playback.play_to(len(commands) - 1)
        named = [cube for cube in playback.track.cubes(-1) if cube.label in start.blocks]
        return Prediction.of(named, pinch_points(playback.track.joints[-1:])[0])


class Folder:
    """A file for each case, named by its id: poses as JSON, or the last frame, or a video."""

    def __init__(self, folder: Path, given: OpenSet) -> None:
        self._given, ids = given, {case.id for case in given.about.cases}
        self._files: dict[str, Path] = {}
        for path in folder.iterdir() if folder.is_dir() else ():
            ours = path.stem in ids and path.suffix.lower() in _SUFFIXES
            if ours and (other := self._files.setdefault(path.stem, path)) != path:
                raise InputError(f"{path} and {other.name} answer the same case. Keep one.")
        if not self._files:
            raise InputError(
                f"--model: {folder} is not still, twin, or a folder with files such as "
                f"{min(ids)}.json, {min(ids)}.png or {min(ids)}.mp4."
            )

    def __call__(self, given: OpenSet, case: Case) -> Prediction | None:
        if (path := self._files.get(case.id)) is None:
            return None
        start = given.start(case)
        if path.suffix.lower() != ".json":
            image = self._last_frame(path)
            cubes = self._reader.read(image, list(start.cubes().values()))
            readable = 2 * len(cubes) >= len(start.blocks)
            return Prediction.of(cubes, self._gripper(image, case)) if readable else None
        read, labels = cases.read(path, Prediction), {key.casefold(): key for key in start.blocks}
        for name in (name for name in read.blocks if name.casefold() not in labels):
            raise InputError(
                f"{path}: this case has no block '{name}'. {suggest(name, start.blocks)}"
            )
        blocks = {labels[name.casefold()]: pose for name, pose in read.blocks.items()}
        if len(blocks) < len(read.blocks):
            raise InputError(f"{path}: a block is given twice, in two letter cases. Remove one.")
        return read.model_copy(update={"blocks": blocks})

    @cached_property
    def _reader(self) -> ColourReader:
        return ColourReader(self._given.blocks, self._given.area)

    def _last_frame(self, path: Path) -> Array:
        """At any size, but of the whole view."""
        filmed = path.suffix.lower() == ".mp4"
        image = _end_of(path) if filmed else np.asarray(read_image(path, "RGB"))
        lens = self._given.area.front.intrinsics
        return cv2.resize(image, (lens.width, lens.height), interpolation=cv2.INTER_CUBIC)

    def _gripper(self, image: Array, case: Case) -> Array | None:
        """Where the true frame's fingers are found. Their depth has to be taken as true."""
        given, view = self._given, self._given.area.front
        pinch = np.array(given.answer(case).end.gripper)
        pixel, depth = view.project(pinch), (pinch - view.origin) @ view.pose[:3, 2]
        half = _GRIPPER * view.intrinsics.fx / depth
        (left, top), (right, bottom) = (pixel + half * np.array([[-1, -1.6], [1, 0.2]])).astype(int)
        left, top = max(left, 0), max(top, 0)
        true = given.image(given.folder / f"answers/{case.id}.jpg")
        if min((patch := true[top : max(bottom, 0), left : max(right, 0)]).shape[:2]) < half / 2:
            return None
        _, match, _, found = cv2.minMaxLoc(cv2.matchTemplate(image, patch, cv2.TM_CCOEFF_NORMED))
        place = view.origin + depth * view.rays(pixel + np.subtract(found, (left, top)))
        return place if match > _MATCH else None


def _end_of(video: Path) -> Array:
    files.check_size(video, images.MAX_BYTES)
    limit: dict[str, Any] = {"max_pixels": str(_MAX_FRAME_PIXELS)}
    try:
        with av.open(video.resolve(), format="mp4", options=limit) as file:
            stream = file.streams.video[0]
            if stream.frames <= _MAX_FRAMES and stream.codec_context:
                stream.codec_context.options = limit
                frames = enumerate(islice(file.decode(stream), _MAX_FRAMES + 1))
                number, last = deque(frames, 1).pop()
                if number < _MAX_FRAMES:
                    return last.to_ndarray(format="rgb24")
    except (av.FFmpegError, IndexError, ValueError):
        pass
    raise InputError(
        f"{video} is no MP4 video of up to {_MAX_FRAMES} frames and 4096x4096 pixels. "
        "Write it again, or give its last frame as a PNG."
    )
