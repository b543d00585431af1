"""A log's pictures in order, and H.264 files made of pictures."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import av
import cv2
import simplejpeg

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph import topics
from toyblocks_ros.replay.motion import Motion
from toyblocks_ros.replay.source import Source, messages
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.rig import CameraName

RATE = fr3.SECOND // fr3.TICK
_SMALL = {"preset": "veryfast", "crf": "21", "g": "25", "bf": "0"}
# At a constant quantiser, a frame that repeats the last costs nothing.
_QUICK = {"preset": "ultrafast", "qp": "25", "g": "50", "threads": "1"}


def pictures(log: Source, camera: CameraName, motion: Motion) -> Iterator[tuple[int, Array]]:
    """The camera's video, or else the frames that decisions used, each with its tick."""
    last, heard = -1, topics.CAMERA[camera]
    for topic in (heard.video, heard.colour) if log.setup.rig.video_hz else (heard.colour,):
        for _, image in messages(log.path, [topic]) if last < 0 else ():
            if (tick := motion.tick(image.stamp)) > last:
                last = tick
                yield tick, simplejpeg.decode_jpeg(image.data)


def each_tick(frames: Iterable[tuple[int, Array]], ticks: int) -> Iterator[Array]:
    """The newest picture at each tick. The first also stands for the ticks before it."""
    done, shown = 0, None
    for tick, image in frames:
        if shown is not None:
            yield from [shown] * (tick - done)
            done = tick
        shown = image
    if shown is not None:
        yield from [shown] * (ticks - done)


def write_film(out: Path | BinaryIO, frames: Iterable[Array], quick: bool = False) -> bool:
    """A frame a tick, at the first one's size. With none, no file is made.

    A `quick` film is for training: faster to write and to read, and the same on any machine.
    """
    if (first := next(frames := iter(frames), None)) is None:
        return False
    width, height = first.shape[1] // 2 * 2, first.shape[0] // 2 * 2
    on_disk, shown = isinstance(out, Path), None
    target = out.resolve() if isinstance(out, Path) else out
    with av.open(target, "w", "mp4", options={"movflags": "faststart"} if on_disk else {}) as file:
        options = _QUICK if quick else _SMALL
        stream = file.add_stream("libx264", RATE, dict(options), width=width, height=height)
        for tick, image in enumerate(chain([first], frames)):
            if image is not shown:
                sized: Array = cv2.resize(shown := image, (width, height))
                frame = av.VideoFrame.from_ndarray(sized, "rgb24").reformat(format="yuv420p")
            frame.pts = tick
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return True
