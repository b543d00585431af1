"""Turn a trial's log into the README's animation: `make_animation.py LOG.mcap OUT.gif`."""

import io
import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from toyblocks_ros.graph import topics
from toyblocks_ros.trials.log import read_log

FRONT, WRIST = topics.CAMERA["front"].video, topics.CAMERA["wrist"].video
SPEED_UP = 2


def main(log, out):
    frames, stamps, caption, wrist = [], [], "", None
    font = ImageFont.load_default(15)

    def captioned(image, text):
        image = image.copy()
        pen = ImageDraw.Draw(image)
        pen.rectangle((0, image.height - 22, image.width, image.height), "black")
        pen.text((8, image.height - 11), text, "white", font, "lm")
        return image

    for topic, message in read_log(log, [FRONT, WRIST, topics.STEP, topics.VERDICT]):
        if topic is topics.STEP:
            caption = f"{message.instruction}: {message.reason}"
        elif topic is topics.VERDICT:
            frames.append(captioned(frames[-1], f"{message.word}: {message.outcome}"))
        elif topic is WRIST:
            wrist = Image.open(io.BytesIO(message.data)).reduce(4)
        elif wrist is not None:
            front = Image.open(io.BytesIO(message.data))
            front.paste(wrist, (4, 4))
            frames.append(captioned(front, caption))
            stamps.append(message.stamp)
    palette = frames[-1].quantize(128, Image.Quantize.FASTOCTREE)
    first, *rest = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    durations = [(stamps[1] - stamps[0]) / 1e6 / SPEED_UP] * len(rest) + [2000]
    first.save(out, save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
