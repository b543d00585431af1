"""A log's pictures in order, and H.264 files made of pictures."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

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


def pictures(log: Source, camera: CameraName, motion: Motion) -> Iterator[tuple[int, Array]]:
    """The camera's video, or else the frames that decisions used, each with its tick."""
    last = -1
    for topic in (topics.CAMERA[camera].video, topics.CAMERA[camera].colour):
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


def write_film(
    path: Path, frames: Iterable[Array], keyframes: int = RATE
) -> tuple[int, int] | None:
    """A frame a tick, at the first one's size. That is returned, unless there was none."""
    size = None
    with av.open(path, "w", options={"movflags": "faststart"}) as file:
        options = {"preset": "veryfast", "crf": "21", "g": str(keyframes), "bf": "0"}
        stream = cast(av.VideoStream, file.add_stream("libx264", RATE, options))
        for image in frames:
            if size is None:
                stream.width, stream.height = size = (
                    image.shape[1] // 2 * 2,
                    image.shape[0] // 2 * 2,
                )
            file.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.resize(image, size), "rgb24")))
        if size:
            file.mux(stream.encode())
    return size
