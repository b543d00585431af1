"""One picture of a trial for a person to grade: its end, its start and the last closer look."""

import io
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from toyblocks_ros.graph import topics
from toyblocks_ros.graph.messages import Jpeg
from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.robot import fr3
from toyblocks_ros.trials.log import read_log

_FRONT, _WRIST = (topics.CAMERA[name].colour for name in ("front", "wrist"))
_VIDEO = topics.CAMERA["front"].video
_WIDTH, _HEIGHT = 960, 540
_STALE = fr3.SECOND


def draw_evidence(folder: Path, verdict: Verdict) -> Path:
    """Write it beside the trial's log."""
    (picture := (folder / verdict.log).with_suffix(".jpg")).write_bytes(evidence(folder, verdict))
    return picture


def evidence(folder: Path, verdict: Verdict) -> bytes:
    """A JPEG, which tells nothing of the verdict."""
    logged: dict[object, list[Jpeg]] = {_FRONT: [], _VIDEO: [], _WRIST: []}
    for topic, message in read_log(folder / verdict.log, [_FRONT, _VIDEO, _WRIST]):
        logged[topic] = [*logged[topic][:1], message]
    front = logged[_FRONT] or logged[_VIDEO]
    # A trial that was stopped has no look at its end.
    later = [each for each in logged[_VIDEO][-1:] if each.stamp > front[-1].stamp + _STALE]
    frames = {
        "At the end": later or front[-1:],
        "At the start": front[:1],
        "The wrist camera's last view": logged[_WRIST][-1:],
    }
    shown = [(name, Image.open(io.BytesIO(each[0].data))) for name, each in frames.items() if each]
    sheet = Image.new("RGB", (2 * _WIDTH, _HEIGHT * (1 + (len(shown) > 2))))
    for index, (name, image) in enumerate(shown):
        left, top = index % 2 * _WIDTH, index // 2 * _HEIGHT
        sheet.paste(ImageOps.pad(image, (_WIDTH, _HEIGHT)), (left, top))
        ImageDraw.Draw(sheet).text(
            (left + 10, top + 10),
            f"{verdict.word}. {name}",
            "white",
            ImageFont.load_default(28),
            stroke_width=2,
            stroke_fill="black",
        )
    sheet.save(picture := io.BytesIO(), "JPEG", quality=90)
    return picture.getvalue()
