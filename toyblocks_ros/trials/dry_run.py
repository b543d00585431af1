"""A dry run's picture: the first step's point, and the path that the fingertips would take."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from toyblocks_ros.graph import topics
from toyblocks_ros.graph.messages import StepReport
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.trials.log import read_log
from toyblocks_ros.world.optics import View

_FRONT = topics.CAMERA["front"].colour


def draw_dry_run(log: Path, front: View) -> str:
    """Write a PNG beside the log, and say in a line what it shows."""
    kinematics, tips = Kinematics(), []
    image: Image.Image | None = None
    step: StepReport | None = None
    for topic, message in read_log(log, [_FRONT, topics.STEP, topics.JOINT_COMMANDS]):
        if topic is _FRONT:
            image = image or Image.open(io.BytesIO(message.data))
        elif topic is topics.STEP:
            step = step or message
        elif image is not None:
            tips.append(kinematics.along(message.position, fr3.FINGERTIPS))
    if image is None or step is None or not tips:
        return f"{log.name}: the policy named no step"
    path, pen, size = np.array(tips), ImageDraw.Draw(image), image.width // 100
    pen.line([tuple(pixel) for pixel in front.project(path).clip(-9999, 9999)], "yellow", size // 4)
    text: str = step.instruction
    if step.pixel:
        pen.circle(step.pixel, size, outline="magenta", width=size // 3)
        text += f" at pixel ({step.pixel[0]:.0f}, {step.pixel[1]:.0f})"
    x, y, z = path[path[:, 2].argmin()]
    text += f"; the fingertips would come down to x {x:.3f}, y {y:.3f}, z {z:.3f}"
    pen.text(
        (size, size),
        text,
        "white",
        ImageFont.load_default(2 * size),
        stroke_width=2,
        stroke_fill="black",
    )
    image.save(picture := log.with_suffix(".png"))
    return f"{picture}: {text}"
