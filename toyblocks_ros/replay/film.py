"""A log's pictures in order, and H.264 files made of pictures."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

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


def write_film(path: Path, frames: Iterable[Array], keyframes: int = RATE) -> bool:
    """A frame a tick, at the first one's size. With none, no file is made."""
    if (first := next(frames := iter(frames), None)) is None:
        return False
    width, height = first.shape[1] // 2 * 2, first.shape[0] // 2 * 2
    with av.open(path.resolve(), "w", options={"movflags": "faststart"}) as file:
        options = {"preset": "veryfast", "crf": "21", "g": str(keyframes), "bf": "0"}
        stream = file.add_stream("libx264", RATE, options, width=width, height=height)
        for image in chain([first], frames):
            sized: Array = cv2.resize(image, (width, height))
            file.mux(stream.encode(av.VideoFrame.from_ndarray(sized, "rgb24")))
        file.mux(stream.encode())
    return True
