"""Faces from upstream's assets: one USD file a block, whose meshes point into a texture atlas."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from toyblocks_ros.arrays import Array
from toyblocks_ros.blocksets.saving import Faces
from toyblocks_ros.errors import InputError
from toyblocks_ros.images import read_image
from toyblocks_ros.world.blocks import FACE_PIXELS
from toyblocks_ros.world.orientations import FACE_AXES, FACES

_NAME = re.compile(r"(?:.*[-_ ])?([a-z]|\d{1,2})", re.IGNORECASE)
_COLOUR = re.compile(r"albedo|diffuse|base_?colou?r", re.IGNORECASE)
_WOOD = (226, 196, 148)
_SIDE = 3 * FACE_PIXELS

Triangle = tuple[Array, Array, Array]  # Corners, their texture coordinates, and the RGBA texture.


def read_assets(folder: Path, atlas: Path | None) -> Faces:
    """A file's name ends in its label, as `block_a.usda` does. `atlas` stands in for materials."""
    paths: dict[str, Path] = {}
    for path in sorted(folder.rglob("*.usd*")):
        match = _NAME.fullmatch(path.stem)
        if match and (other := paths.setdefault(match[1].upper(), path)) != path:
            raise InputError(f"{other} and {path} are the same block. Name a folder of one set.")
    if not paths:
        raise InputError(f"{folder} holds no file like block_a.usda. Name the assets' folder.")
    textures: dict[Path, Array] = {}
    return {
        label: _faces(path, list(_triangles(path, atlas, textures)))
        for label, path in paths.items()
    }


def _triangles(path: Path, atlas: Path | None, textures: dict[Path, Array]) -> Iterator[Triangle]:
    try:
        from pxr import Tf, Usd, UsdGeom
    except ImportError:
        raise InputError("reading USD needs usd-core. Run `scripts/setup usd`.") from None
    try:
        stage = Usd.Stage.Open(str(path))
    except Tf.ErrorException:
        raise InputError(f"{path} is not readable as USD. Download it again.") from None
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        variables = UsdGeom.PrimvarsAPI(prim).GetPrimvars() if prim.IsA(UsdGeom.Mesh) else []
        uv = next((each for each in variables if each.GetPrimvarName().startswith("st")), None)
        if not uv:
            continue
        mesh = UsdGeom.Mesh(prim)
        pose = np.array(mesh.ComputeLocalToWorldTransform(Usd.TimeCode.Default()))
        indices = np.array(mesh.GetFaceVertexIndicesAttr().Get())
        corners = (np.array(mesh.GetPointsAttr().Get()) @ pose[:3, :3] + pose[3, :3])[indices]
        places = np.array(uv.ComputeFlattened())
        places = places if uv.GetInterpolation() == "faceVarying" else places[indices]
        counts = np.array(mesh.GetFaceVertexCountsAttr().Get())
        sources = [_texture_of(prim) or atlas] * len(counts)
        for subset in UsdGeom.Subset.GetAllGeomSubsets(mesh):
            for index in subset.GetIndicesAttr().Get():
                sources[index] = _texture_of(subset.GetPrim()) or atlas
        for first, count, source in zip(counts.cumsum() - counts, counts, sources, strict=True):
            if source and source not in textures:
                textures[source] = np.asarray(read_image(source, "RGBA"))
            for second in range(first + 1, first + count - 1) if source else ():
                fan = [first, second, second + 1]
                yield corners[fan], places[fan], textures[source or Path()]


def _texture_of(prim: Any) -> Path | None:
    """The colour texture of the material that is bound to a prim."""
    from pxr import Sdf, Usd, UsdShade

    material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()[0]
    for part in Usd.PrimRange(material.GetPrim()) if material else ():
        for attribute in part.GetAttributes():
            value = attribute.Get()
            asset = isinstance(value, Sdf.AssetPath) and value.resolvedPath
            if asset and _COLOUR.search(f"{attribute.GetName()} {Path(asset).name}"):
                return Path(asset)
    return None


def _faces(path: Path, triangles: list[Triangle]) -> dict[Any, Image.Image]:
    """Each face head-on, with nearer triangles, such as decals, painted over the rest."""
    if not triangles:
        raise InputError(f"{path} has no textured mesh. Name its texture with --atlas.")
    points = np.vstack([corners for corners, _, _ in triangles])
    middle, extent = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
    if extent.min() < 0.9 * extent.max():
        raise InputError(
            f"{path} is not one cube, square with its axes. Move it out of the folder."
        )
    faces = {}
    for face, axes in zip(FACES, FACE_AXES, strict=True):
        image = np.full((_SIDE, _SIDE, 3), _WOOD, np.float32)
        seen = [((corners - middle) @ axes.T / extent.max(), *rest) for corners, *rest in triangles]
        for corners, places, texture in sorted(seen, key=lambda each: each[0][:, 0].mean()):
            pixels = (corners[:, 1:] * (1, -1) + 0.5) * _SIDE - 0.5
            if corners[:, 0].min() > 0.4 and abs(np.linalg.det(pixels[1:] - pixels[0])) > 1:
                texels = (places * (1, -1) + (0, 1)) * texture.shape[1::-1] - 0.5
                warp = cv2.getAffineTransform(pixels.astype(np.float32), texels.astype(np.float32))
                flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
                layer = cv2.warpAffine(texture, warp, (_SIDE, _SIDE), None, flags, cv2.BORDER_WRAP)
                inside = np.zeros((_SIDE, _SIDE), np.uint8)
                cv2.fillConvexPoly(inside, pixels.round().astype(np.int32), 1)
                image += (inside * (layer[..., 3] / 255))[..., None] * (layer[..., :3] - image)
        faces[face] = Image.fromarray(image.round().astype(np.uint8)).reduce(3)
    return faces
