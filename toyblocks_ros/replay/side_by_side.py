"""A video of the front camera beside the twin, as the calibrated camera would see it."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.replay.comparison import Comparison
from toyblocks_ros.replay.divergence import Divergence
from toyblocks_ros.replay.film import each_tick, pictures, write_film
from toyblocks_ros.replay.playback import steady_twin
from toyblocks_ros.robot import fr3
from toyblocks_ros.twin.render import Renderer
from toyblocks_ros.world.optics import Intrinsics, View

_WIDTH, _BAR = 480, 28
_PARTED = (255, 120, 90)


def side_by_side(path: Path, whole: Comparison, divergence: Divergence | None) -> bool:
    """False if the log has no pictures."""
    log, lens = whole.log, whole.log.area.front.intrinsics
    scale = _WIDTH / lens.width
    height = round(scale * lens.height)
    focal = scale * lens.fy
    centred = Intrinsics(_WIDTH, height, focal, focal, (_WIDTH - 1) / 2, (height - 1) / 2)
    to_logged = np.diag([scale, scale, 1]) @ lens.matrix @ np.linalg.inv(centred.matrix)
    rig = steady_twin(log.setup.rig, log.area.table).model_copy(update={"image_width": 960})

    def frames(renderer: Renderer) -> Iterator[tuple[int, Array]]:
        for tick, real in pictures(log, "front", log.motion):
            renderer.pose(whole.track.truth(tick))
            twin, _ = renderer.render(View(centred, log.area.front.pose), with_depth=False)
            pair = (
                cv2.resize(real, (_WIDTH, height), interpolation=cv2.INTER_AREA),
                cv2.warpAffine(twin.copy(), to_logged[:2], (_WIDTH, height)),
            )
            image = np.pad(np.hstack(pair), ((_BAR, 0), (0, 0), (0, 0)))
            _write(image, f"Log ({log.setup.rig.description}), {tick * fr3.DT:.1f} s", 8)
            _write(image, "Replay", _WIDTH + 8)
            if divergence and tick * fr3.DT >= divergence.time:
                _write(image, f"Parted at {divergence.time} s: {divergence.kind}", 650, _PARTED)
            yield tick, image

    with closing(Renderer(rig, log.blocks)) as renderer:
        return write_film(path, each_tick(frames(renderer), len(log.motion)))


def _write(image: Array, text: str, left: int, colour: tuple[int, ...] = (255,) * 3) -> None:
    cv2.putText(
        image, text, (left, _BAR - 9), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA
    )
