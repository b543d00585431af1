"""What only a trial's log tells: a filmstrip, its steps, and how long its policy took to answer."""

import io
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import simplejpeg
from PIL import Image

from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph import topics
from toyblocks_ros.robot import fr3
from toyblocks_ros.trials.log import read_log

FRAMES, _SIZE = 6, (192, 108)
_FRONT, _OWN = topics.CAMERA["front"], topics.FROM_POLICY
_WANTED = (_FRONT.video, _FRONT.colour, topics.STEP, topics.CHUNK, _OWN.capture, _OWN.trajectory)


class Story(NamedTuple):
    """`film` is a WebP in base 64. The latencies are in seconds."""

    film: str = ""
    steps: tuple[tuple[float, str, str], ...] = ()
    decisions: tuple[float, ...] = ()
    chunks: tuple[float, ...] = ()


def read_story(log: Path | None) -> Story:
    """As much as there is of it. A log that is gone or damaged changes no count."""
    frames: dict[object, list[bytes]] = {_FRONT.video: [], _FRONT.colour: []}
    steps, decisions, chunks = [], list[float](), []
    first = asked = None
    with suppress(OSError, ToyblocksError, ValueError):
        for topic, message in read_log(log, _WANTED) if log else ():
            first = first or message.stamp
            if topic in frames:
                frames[topic].append(message.data)
            elif topic is topics.STEP:
                time = round((message.stamp - first) / fr3.SECOND, 1)
                steps.append((time, message.instruction, message.reason[:300]))
                decisions += [(message.stamp - asked) / fr3.SECOND] if asked else []
                asked = None
            elif topic is topics.CHUNK:
                chunks += [(message.stamp - message.observed) / fr3.SECOND]
            else:
                asked = message.stamp if topic is _OWN.capture and message.depth else None
    film = _strip(frames[_FRONT.video] or frames[_FRONT.colour])
    return Story(film, tuple(steps), tuple(decisions), tuple(filter(None, chunks)))


def _strip(frames: list[bytes]) -> str:
    if not frames:
        return ""
    chosen = np.unique(np.linspace(0, len(frames) - 1, FRAMES).round().astype(int))
    small = (simplejpeg.decode_jpeg(frames[index], min_width=_SIZE[0]) for index in chosen)
    strip = np.hstack([np.asarray(Image.fromarray(image).resize(_SIZE)) for image in small])
    Image.fromarray(strip).save(file := io.BytesIO(), "WEBP", quality=50, method=2)
    return b64encode(file.getvalue()).decode()
