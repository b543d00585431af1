"""Reading users' images, within limits."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, ImageOps

from toyblocks_ros.errors import InputError
from toyblocks_ros.files import check_size

MAX_BYTES, MAX_PIXELS = 200_000_000, 80_000_000

_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "PPM", "TGA")


@contextmanager
def opened_image(path: Path) -> Iterator[Image.Image]:
    """Only its header has been read. Any error while it is open is put down to the file."""
    check_size(path, MAX_BYTES)
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise InputError(
            f"{path}: over the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down."
        ) from None
    except Exception as error:
        raise InputError(f"cannot read {path}: {error}. Save it as PNG or JPEG.") from None


def read_image(path: Path, mode: str, within: int | None = None) -> Image.Image:
    """Upright, in one of Pillow's modes, and scaled down to lie `within` so many pixels a side."""
    with opened_image(path) as file:
        # Pillow would clip 16-bit grey to 255.
        image = file.convert("I").point(lambda v: v / 257) if file.mode == "I;16" else file
        if within:
            image.thumbnail((within, within))
        return ImageOps.exif_transpose(image).convert(mode)
