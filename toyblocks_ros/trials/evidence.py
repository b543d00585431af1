"""One picture of a trial for a person to grade: its start, its end and the last closer look."""

import io
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from toyblocks_ros.graph import topics
from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.trials.log import read_log

_FRONT, _WRIST = (topics.CAMERA[name].colour for name in ("front", "wrist"))
_WIDTH = 960


def draw_evidence(folder: Path, verdict: Verdict) -> Path:
    """Write it beside the trial's log."""
    (picture := (folder / verdict.log).with_suffix(".jpg")).write_bytes(evidence(folder, verdict))
    return picture


def evidence(folder: Path, verdict: Verdict) -> bytes:
    """A JPEG, which tells nothing of the verdict."""
    frames: dict[str, bytes] = {}
    for topic, message in read_log(folder / verdict.log, [_FRONT, _WRIST]):
        later = "At the end" if "At the start" in frames else "At the start"
        frames[later if topic is _FRONT else "The wrist camera's last view"] = message.data
    images = {name: Image.open(io.BytesIO(frames[name])) for name in sorted(frames, key=_order)}
    heights = [_WIDTH * image.height // image.width for image in images.values()]
    sheet, top = Image.new("RGB", (_WIDTH, max(sum(heights), 1))), 0
    for (name, image), height in zip(images.items(), heights, strict=True):
        sheet.paste(image.resize((_WIDTH, height)), (0, top))
        ImageDraw.Draw(sheet).text(
            (10, top + 10),
            f"{verdict.word}. {name}",
            "white",
            ImageFont.load_default(22),
            stroke_width=2,
            stroke_fill="black",
        )
        top += height
    sheet.save(picture := io.BytesIO(), "JPEG", quality=90)
    return picture.getvalue()


def _order(name: str) -> tuple[bool, bool]:
    return "wrist" in name, "end" in name
