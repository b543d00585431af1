"""The `hand_eye` node: has the board put in view, tours the poses, and saves what it sees."""

import sys
from collections import deque

import cv2
import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration.boards import Corners
from toyblocks_ros.calibration.diagnosis import MIN_VIEWS
from toyblocks_ros.calibration.lens import Lens
from toyblocks_ros.calibration.views import Mounting, Views, sighted
from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.cell import Sight
from toyblocks_ros.graph.messages import LayOut
from toyblocks_ros.graph.node import Mail
from toyblocks_ros.graph.ticking import next_tick
from toyblocks_ros.motion.paths import targets_for
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import Joints
from toyblocks_ros.robot.rig import CameraName
from toyblocks_ros.sweep.album import Album
from toyblocks_ros.sweep.job import Sweep
from toyblocks_ros.sweep.planner import Planner
from toyblocks_ros.sweep.staging import staged
from toyblocks_ros.trials.errand import Errand
from toyblocks_ros.trials.operator import Terminal
from toyblocks_ros.trials.setup import SLOW

_SPEED = 0.7
_ROUNDS = (5, 11)  # Poses, after each of which the estimate is made anew.
_FILMED = 3  # The first moves of the last round.
_FIRST_VIEWS = 4
_STILL, _STILL_TICKS, _PATIENCE = 1e-3, 5, 3.0  # Radians in so many ticks, within seconds.
_GUIDE = {
    "table": "Clear the table, and lay the board flat in its middle. Hand-guide the arm until the\n"
    "gripper points down at the board, with the fingertips about 25 cm above it, where\n"
    "they hide none of it from the wrist camera.",
    "gripper": "Clear the table. Hand-guide the arm to where a board in its fingers will face\n"
    "the front camera, with the board's lower edge 15 cm or more above the table.",
}


class HandEye(Errand):
    def __init__(self, job: Sweep, terminal: Terminal | None) -> None:
        super().__init__(job.calibration, terminal)
        self._job, self._planner = job, Planner(job)
        self._albums: dict[CameraName, Album] = {}
        self._lenses: dict[CameraName, Lens] = {}
        self._seen: list[tuple[Array, Corners]] = []
        self._restless = 0
        self._track = deque[Joints](maxlen=fr3.ticks(20))

    def tick(self, now: int, inbox: Mail) -> Mail:
        self._track.extend(inbox.get(topics.JOINT_STATES))
        return super().tick(now, inbox)

    async def _work(self) -> None:
        cell, lease = self._cell, self._lease
        await self._set_up()
        began = cell.now
        await lease.watched(self._tour())
        self._job.finish((cell.now - began) / fr3.SECOND)
        if self._job.held and self._terminal:
            await self._terminal.ask(
                "Take hold of the board, then press Enter to open the fingers."
            )
            await lease.watched(cell.fingers(fr3.OPEN))

    async def _set_up(self) -> None:
        """A simulated rig has no hands to guide it, so it goes by itself to where they would."""
        job, cell, lease, operator = self._job, self._cell, self._lease, self._terminal
        start = None
        if job.rig.simulated:
            placard, start = staged(job)
            layout = LayOut(
                id="board", stamp=cell.now, seed=[job.plan.seed, 0, 0], blocks=[], board=placard
            )
            cell.outbox.put(topics.LAY_OUT, layout)
            await cell.reply(topics.TRUTH, lambda truth: truth.id == layout.id)
        problem = ""
        while operator:
            await operator.ask(
                f"{problem}{_GUIDE[job.plan.board_in]}\n"
                "Then return to Execution mode, activate FCI, and press Enter."
            )
            if job.held or job.rig.simulated or not (problem := await self._unseen()):
                break
        await lease.armed("and then the arm moves by itself for a minute or so")
        await lease.request("take", speed=SLOW if operator else 1)
        await lease.watched(cell.fingers(fr3.OPEN))
        if start is not None:
            await lease.watched(self._move(self._planner.way(cell.commanded, start)))
        if job.held and operator:
            await operator.ask(
                "Hold the board's edge between the fingers, and press Enter to close them."
            )
            await lease.watched(cell.fingers(0))
            await operator.ask("Stand clear, then press Enter. Any key stops the arm.")
        elif job.held:
            await lease.watched(cell.fingers(0))
        if problem := await lease.watched(self._unseen()):
            raise ToyblocksError(problem.strip())

    async def _unseen(self) -> str:
        """What to change, if a camera does not find the board."""
        for camera in self._job.cameras:
            frame = await self._cell.sight(camera, self._cell.ask(camera))
            if self._corners(frame.colour) is None:
                (picture := self._job.folder / f"{camera}.jpg").write_bytes(self._jpeg(camera))
                return (
                    f"The {camera} camera does not find the board: see {picture}. Bring all of it "
                    "into view, and check --board.\n"
                )
        return ""

    async def _tour(self) -> None:
        cell, planner = self._cell, self._planner
        await self._move(planner.rise(cell.commanded))
        await self._capture()
        await self._lease.request("take", speed=_SPEED)
        start = cell.commanded
        for joints in list(planner.nods(start)):
            if len(self._seen) <= _FIRST_VIEWS + 1:
                await self._visit(joints)
        for count in _ROUNDS:
            self._require(_FIRST_VIEWS)
            tour = planner.next_poses(self._views(), start, cell.commanded, count)
            for index, joints in enumerate(tour):
                await self._visit(joints, film=count == _ROUNDS[-1] and index < _FILMED)
        await self._move(planner.way(cell.commanded, start))
        self._require(MIN_VIEWS)

    def _require(self, views: int) -> None:
        if len(self._seen) < views <= len(self._seen) + self._restless:
            raise ToyblocksError(
                f"the arm did not come to rest at {self._restless} poses. Check the payload in "
                "Desk, and that no cable pulls at the wrist"
            )
        if len(self._seen) < views:
            raise ToyblocksError(
                f"the {self._job.cameras[0]} camera found the board from only {len(self._seen)} "
                "poses. Start with it in the middle of the image, in even light, over the table"
            )

    async def _visit(self, joints: Array, film: bool = False) -> None:
        if (path := self._planner.way(self._cell.commanded, joints)) is not None:
            await self._move(path, film)
            await self._capture()

    async def _move(self, path: Array | None, film: bool = False) -> None:
        if path is None:
            return
        cell, camera, frames = self._cell, self._job.cameras[0], []
        arm, began = targets_for(path), cell.now
        end = await cell.begin(np.column_stack([arm, np.full(len(arm), cell.commanded[7])]))
        while cell.now < end:
            if film:
                frames.append(
                    ((await cell.sight(camera, cell.ask(camera))).stamp, self._jpeg(camera))
                )
            else:
                await next_tick()
        if frames:
            await cell.sleep(0.3)
            track = [each for each in self._track if each.stamp > began - fr3.SECOND // 2]
            self._albums[camera].add_film(frames, track)

    def _still_since(self, stamp: int) -> bool:
        recent = [each.position[:7] for each in self._track if each.stamp >= stamp]
        return bool(np.ptp(recent, axis=0).max() < _STILL)

    async def _sights_at_rest(self) -> dict[CameraName, Sight] | None:
        """An arm may creep on after it seems still. Frames that it spoils are taken again."""
        cell, cameras = self._cell, self._job.cameras
        deadline = cell.now + _PATIENCE * fr3.SECOND
        while cell.now < deadline:
            await next_tick()
            if self._still_since(since := self._track[-1].stamp - _STILL_TICKS * fr3.TICK):
                asked = cell.ask(*cameras)
                sights = {camera: await cell.sight(camera, asked) for camera in cameras}
                if self._still_since(since + _STILL_TICKS // 2 * fr3.TICK):
                    return sights
        return None

    async def _capture(self) -> None:
        cell, job = self._cell, self._job
        if not (sights := await self._sights_at_rest()):
            self._restless += 1
            print("No view here: the arm did not come to rest", file=sys.stderr)
            return
        for camera, sight in sights.items():
            if camera not in self._albums:
                lens = self._lenses[camera] = Lens.of(sight.view.intrinsics)
                self._albums[camera] = Album(job.folder / camera, job.board, lens)
            hand = cell.kinematics.forward(sight.joints)
            self._albums[camera].add_view(self._jpeg(camera), hand, sight.joints)
        sight = sights[job.cameras[0]]
        if corners := self._corners(sight.colour):
            self._seen.append((sight.joints[:7], corners))
        found = len(corners.ids) if corners else 0
        print(
            f"View {len(self._seen)}: {found} of {len(job.board.points)} corners", file=sys.stderr
        )

    def _jpeg(self, camera: CameraName) -> bytes:
        return self._cell.latest(topics.CAMERA[camera].colour).data

    def _corners(self, colour: Array) -> Corners | None:
        return self._job.board.find(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY))

    def _views(self) -> Views:
        job, arm = self._job, self._cell.kinematics
        joints, lens = np.array([each for each, _ in self._seen]), self._lenses[job.cameras[0]]
        boards, seen = sighted(job.board, lens, [corners for _, corners in self._seen])
        hands, axes = (
            np.array([find(each) for each in joints]) for find in (arm.forward, arm.axes)
        )
        mount: Mounting = "fixed" if job.held else "wrist"
        return Views(
            mount, np.arange(len(joints)), hands, boards, joints, axes, seen, job.board, lens
        )
