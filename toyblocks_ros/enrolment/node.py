"""The `enroller` node: has a block put down, turns it four times, and cuts out its faces."""

import sys
from dataclasses import replace

import numpy as np
from PIL import Image

from toyblocks_ros.arrays import Array
from toyblocks_ros.enrolment.job import Enrolment
from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.messages import BlockPose, LayOut
from toyblocks_ros.motion.eyes import Eyes
from toyblocks_ros.motion.hands import Hands
from toyblocks_ros.motion.mover import Mover
from toyblocks_ros.perception.detect import detect
from toyblocks_ros.perception.faces import rectified
from toyblocks_ros.perception.scan import Scan
from toyblocks_ros.robot import fr3
from toyblocks_ros.trials.errand import Errand, go_home
from toyblocks_ros.trials.operator import Terminal
from toyblocks_ros.trials.setup import SLOW
from toyblocks_ros.world.blocks import FACE_PIXELS, BlockSet
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.orientations import (
    FACE_AXES,
    FACES,
    ORIENTATIONS,
    QUARTER_TURNS,
    about_z,
    showing,
)

_SPOT = (0.48, 0.0)
_TURNS = [QUARTER_TURNS["rotate cw"]] * 3 + [QUARTER_TURNS["flip forward"]]
_BRIGHT = 220
_SAME_FACE = 0.15  # The most that two pictures of it differ, as a share of their brightness.


class Enroller(Errand):
    def __init__(self, job: Enrolment, terminal: Terminal | None) -> None:
        super().__init__(job.calibration, terminal)
        self._job, cell, area = job, self._cell, job.area
        self._mover = Mover(cell, area, job.envelope())
        blank = np.zeros((len(job.plan.wanted.blocks), 6, FACE_PIXELS, FACE_PIXELS, 3), np.uint8)
        self._eyes = Eyes(cell, self._mover, BlockSet(job.plan.wanted, blank), area)
        self._hands = Hands(cell, self._mover, self._eyes, area)
        self._exposure = 0.0

    async def _work(self) -> None:
        lease = self._lease
        await self._begin_at_home(self._mover)
        began = self._cell.now
        for index, block in enumerate(self._job.plan.wanted.blocks):
            await lease.request("stop")
            await self._have_put_down(block.label)
            await lease.request("take", speed=SLOW if self._terminal and not index else 1)
            for face, image in zip(FACES, await lease.watched(self._faces()), strict=True):
                Image.fromarray(image).save(self._job.folder / f"{block.label}-{face}.png")
            print(f"Took the faces of block {block.label}", file=sys.stderr)
        self._job.finish((self._cell.now - began) / fr3.SECOND)

    async def _have_put_down(self, label: str) -> None:
        job, cell = self._job, self._cell
        if self._terminal:
            await self._terminal.ask(
                f"Put block {label} alone on the table, about {100 * _SPOT[0]:.0f} cm in front of "
                "the robot's base, with its glyph upright and towards the camera.\n"
                "Stand clear, then press Enter. Any key stops the arm."
            )
            return
        centre = replace(job.area, table=job.rig.true_table).centre(*_SPOT)
        pose = BlockPose.of(Cube(centre, showing("front")[None], job.blocks.label(label)))
        cell.outbox.put(topics.LAY_OUT, LayOut(id=label, stamp=cell.now, seed=[0], blocks=[pose]))
        await cell.reply(topics.TRUTH, lambda truth: truth.id == label)

    async def _faces(self) -> list[Array]:
        """All but the top are taken from the front. Each turn is checked by the face on top."""
        square, faces = showing("front"), dict[int, Array]()
        cube, (front, top) = await self._look(square)
        faces |= dict([front, top])
        for turn in _TURNS:
            if not await self._hands.move(cube, self._job.area.centre(*_SPOT), turn):
                raise ToyblocksError("the gripper missed or lost the block. Check the calibration")
            await go_home(self._mover, self._eyes.belief.cubes)
            cube, (front, (face, again)) = await self._look(square := turn @ square)
            gain = faces[face].mean(axis=(0, 1)) / again.mean(axis=(0, 1)).clip(1)
            if np.abs(again * gain - faces[face]).mean() > _SAME_FACE * faces[face].mean():
                raise ToyblocksError("the block did not turn as it should have. Check --edge")
            faces[front[0]] = front[1]
        faces[top[0]] *= gain  # The last turn showed one face in both lights.
        # One exposure for the whole set, since perception compares the brightness of blocks.
        self._exposure = self._exposure or _BRIGHT / max(np.percentile(faces[0], 98), 1)
        return [
            (faces[index] * self._exposure).clip(0, 255).round().astype(np.uint8)
            for index in range(6)
        ]

    async def _look(self, square: Array) -> tuple[Cube, list[tuple[int, Array]]]:
        """The cube, and the number and picture of its face in front and of that on top."""
        area = self._job.area
        frame, view, joints = await self._cell.observe("front")
        scan = Scan(frame, view, area.table, self._cell.kinematics.boxes(joints))
        if len(boxes := detect(scan, area.edge)) != 1:
            raise ToyblocksError(
                f"the camera finds {len(boxes)} blocks. Leave one on the table, and check --edge"
            )
        box, pictures = boxes[0], []
        for side in np.eye(3)[[0, 2]]:
            face = int(np.argmax(FACE_AXES[:, 0] @ square.T @ side))
            axes = FACE_AXES[face] @ (about_z(box.yaw) @ square).T
            image = rectified(
                frame.colour, scan.colour_view, box.position, axes, area.edge, FACE_PIXELS
            )
            pictures.append((face, image.astype(float)))
        self._eyes.reset([Cube(box.position, about_z(box.yaw) @ ORIENTATIONS, None)])
        return self._eyes.belief.cubes[0], pictures
