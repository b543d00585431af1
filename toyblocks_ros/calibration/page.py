"""One HTML page, needing nothing else, by which a person can judge a calibration."""

from base64 import b64encode
from html import escape

import cv2
import numpy as np
import simplejpeg

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses
from toyblocks_ros.calibration.outlines import outlines
from toyblocks_ros.calibration.result import Camera, Result

_MOST_PICTURES = 36
_TILE = (400, 300)
_GREEN, _MAGENTA, _CYAN = (0, 230, 0), (255, 0, 220), (0, 220, 255)
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; margin: 2em auto; max-width: 1240px; padding: 0 1em }
th { font-weight: normal; color: #555; padding-right: 2em; text-align: left }
.tiles { display: grid; gap: 10px; grid-template-columns: repeat(auto-fill, minmax(290px, 1fr)) }
figure { margin: 0 } img, svg { max-width: 100% } figcaption, p { color: #555 }
.rejected { color: #c22; fill: #c22; font-weight: bold }
rect { fill: #37a } text { font-size: 12px }
"""


def page(result: Result) -> str:
    table = ""
    if result.table:
        table = f"<p>{result.table_in_words()}.</p>"
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Calibration</title>'
        f"<style>{_STYLE}</style><h1>Calibration</h1>{table}"
        + "".join(_section(camera) for camera in result.cameras)
    )


def _section(camera: Camera) -> str:
    solved = camera.solved
    views, unit = solved.views, "px" if solved.views.seen else "mm"
    errors = 1000 * poses.apart(solved.held_out, views.boards)[0]
    if views.seen:
        errors = np.sqrt(2 * np.nanmean(views.pixel_errors(solved.held_out) ** 2, axis=(1, 2)))
    rows = "".join(f"<tr><th>{name}<td>{escape(value)}" for name, value in camera.figures().items())
    text = (
        f"<h2>The {camera.name} camera</h2><table>{rows}</table><h3>Residuals</h3>"
        f"<p>Each view's error in {unit}, by a fit that lacked it.</p>"
        + _bars(views.rows, errors, solved.kept)
    )
    if camera.folder is None:
        return text
    worst_first = np.lexsort((-errors, solved.kept))[:_MOST_PICTURES]
    marks = np.where(solved.kept, "", "rejected")
    tiles = "".join(
        f'<figure>{_tile(camera, index)}<figcaption class="{marks[index]}">'
        f"{marks[index].title()} View {views.rows[index]}, {errors[index]:.2f} px"
        f": {escape(camera.folder.images[views.rows[index]].name)}</figcaption></figure>"
        for index in worst_first
    )
    return (
        f"{text}<h3>The robot, drawn over the image</h3>"
        f"{_overlay(camera, int(solved.kept.argmax()))}"
        "<h3>Reprojections</h3><p>Worst first. Green rings are the corners found, and magenta dots "
        f'are where a fit that lacked the view puts them.</p><div class="tiles">{tiles}</div>'
    )


def _bars(rows: Array, errors: Array, kept: Array) -> str:
    """A rejected view's bar is cut off, so that the others can be read."""
    top, step = 1.2 * max(errors[kept].max(), 0.01), 1140 / max(len(rows), 24)
    labelled = rows[:: -(-len(rows) // 40)]
    shapes = [
        f'<text x="44" y="{160 - 150 * share + 4}" text-anchor="end">{top * share:.2f}</text>'
        f'<path d="M50 {160 - 150 * share}H{50 + step * len(rows):.0f}" stroke="#ddd"/>'
        for share in (0, 0.5, 1)
    ]
    for index, (row, error, good) in enumerate(zip(rows, errors, kept, strict=True)):
        x, height = 50 + step * (index + 0.5), 150 * min(error / top, 1)
        shapes.append(
            f'<rect class="{"" if good else "rejected"}" x="{x - 0.35 * step:.1f}" '
            f'y="{160 - height:.1f}" width="{0.7 * step:.1f}" height="{height:.1f}">'
            f"<title>View {row}: {error:.2f}</title></rect>"
            + f'<text x="{x:.1f}" y="176" text-anchor="middle">{row}</text>'
            * int(row in labelled)
        )
    return (
        f'<svg viewBox="0 0 1200 182" role="img" aria-label="Error by view">{"".join(shapes)}</svg>'
    )


def _tile(camera: Camera, index: int) -> str:
    views = camera.solved.views
    assert camera.folder and views.seen
    found = views.seen.pixels[index, views.seen.found[index]]
    missed = views[[index]].pixel_errors(camera.solved.held_out[[index]])[
        0, views.seen.found[index]
    ]
    zoom = min(np.divide(_TILE, 1.3 * np.ptp(found, axis=0)))
    shift = np.divide(_TILE, 2) - zoom * (found.min(axis=0) + found.max(axis=0)) / 2
    image = camera.folder.image(views.rows[index], colour=True)
    tile = cv2.warpAffine(image, np.column_stack([zoom * np.eye(2), shift]), _TILE)
    for pixels, radius, colour, width in ((found, 5, _GREEN, 1), (found + missed, 2, _MAGENTA, -1)):
        for point in (16 * (zoom * pixels + shift).clip(-1e4, 1e4)).round().astype(int).tolist():
            cv2.circle(tile, point, 16 * radius, colour, width, cv2.LINE_AA, 4)
    return _picture(tile, f"View {views.rows[index]}")


def _overlay(camera: Camera, index: int) -> str:
    assert camera.folder is not None
    views, view, lens = camera.solved.views, camera.view(index), camera.folder.lens
    image = camera.folder.image(views.rows[index], colour=True)
    image = cv2.undistort(image, lens.matrix, lens.distortion)
    caption = "Any axes are the end effector's, 5 cm long: x red, y green and z blue."
    if (joints := camera.joints(index)) is not None:
        shapes = [each.polygon.round().astype(np.int32) for each in outlines(view, joints)]
        cv2.polylines(image, shapes, True, _CYAN, 1, cv2.LINE_AA)
        caption += " The outlines are the model's, with an open 2F-85."
    axes = poses.applied(camera.solved.fit.hands(views)[index], np.eye(4, 3, -1) * 0.05)
    origin, *ends = view.project(axes).round().astype(int).tolist()
    for end, colour in zip(ends, (255 * np.eye(3)).tolist(), strict=True):
        if min(*origin, *end) > -5000:
            cv2.line(image, origin, end, colour, 2, cv2.LINE_AA)
    return f"<figure>{_picture(image, 'The robot')}<figcaption>{caption}</figcaption></figure>"


def _picture(image: Array, name: str) -> str:
    data = b64encode(simplejpeg.encode_jpeg(image, quality=82)).decode()
    return f'<img alt="{name}" src="data:image/jpeg;base64,{data}">'
