"""Printing, enrolling and importing block sets, and reading upstream's scenes."""

import json
import re

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from toyblocks_ros.blocksets.labels import labels_pdf
from toyblocks_ros.blocksets.photos import read_photos
from toyblocks_ros.errors import InputError
from toyblocks_ros.trials.prepare import Options, prepare
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.generate import generate_many
from toyblocks_ros.world.orientations import FACE_AXES, FACES
from toyblocks_ros.world.scene_files import read_scenes


def faces_of(blocks, label):
    return blocks.images[list(blocks.by_label).index(label)]


def unlike(first, second):
    return np.abs(first.astype(int) - second).mean()


def photograph(folder, blocks, labels):
    """Each face askew on a grey cloth, in uneven light, with grain."""
    rng, square = np.random.default_rng(0), np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
    folder.mkdir()
    for label in labels:
        for face, image in zip(FACES, faces_of(blocks, label), strict=True):
            corners = (
                square * 300 + rng.uniform((100, 60), (240, 120)) + rng.uniform(-18, 18, (4, 2))
            )
            warp = cv2.getPerspectiveTransform(square * 128 - 0.5, corners.astype(np.float32))
            photo = cv2.warpPerspective(image, warp, (640, 480), borderValue=(90, 95, 105))
            photo = photo * np.linspace(0.93, 1.03, 640)[:, None] + rng.normal(0, 3, photo.shape)
            name = f"{label.lower()}_{face.title()}.JPG"
            Image.fromarray(photo.clip(0, 255).astype(np.uint8)).save(folder / name)


def test_a_set_enrolled_from_photos_has_the_blocks_faces_and_spells(toyblocks, blocks):
    photograph(toyblocks.folder / "photos", blocks, "UP")
    assert toyblocks("blocks", "enroll", "photos", "--out", "mine").returncode == 0
    mine = BlockSet.load(toyblocks.folder / "mine/blocks.yaml")
    assert max(unlike(faces_of(mine, label), faces_of(blocks, label)) for label in "UP") < 10
    card = toyblocks.variant("builtin", trained_on="toyblocks")
    summary = toyblocks.spell(
        "UP", "--blocks", "mine/blocks.yaml", "--policy", card, "--in-process"
    )
    assert summary["successes"] == summary["truth_successes"] == 1
    assert "'toyblocks', and this is 'mine'" in summary["other_blocks"]


def test_the_robot_enrolls_a_block_by_turning_it_over(toyblocks, blocks):
    rig = toyblocks.write("quiet.yaml", "{version: 1, kind: twin, video_hz: 0}")
    result = toyblocks(
        "blocks", "enroll", "--robot", "g", "--rig", rig, "--in-process", "--out", "mine"
    )
    assert result.returncode == 0, result.stderr
    taken = faces_of(BlockSet.load(toyblocks.folder / "mine/blocks.yaml"), "G")
    every = [np.rot90(face, turns).ravel() for face in faces_of(blocks, "G") for turns in range(4)]
    likest = [np.corrcoef(face.ravel(), every)[0, 1:].argmax() for face in taken]
    assert likest == list(range(0, 24, 4))


def test_photos_that_will_not_do_are_named(tmp_path, blocks):
    photograph(folder := tmp_path / "photos", blocks, "U")
    with pytest.raises(InputError, match="is not square"):
        read_photos(folder, cropped=True)
    Image.fromarray(faces_of(blocks, "U")[0]).save(folder / "u_Front.JPG")
    with pytest.raises(InputError, match=r"u_Front\.JPG: no square face"):
        read_photos(folder, cropped=False)
    (folder / "u_Top.JPG").unlink()
    with pytest.raises(InputError, match="lacks U-top"):
        read_photos(folder, cropped=False)


def test_labels_are_true_to_scale(blocks):
    pdf = labels_pdf(blocks, blocks.choose("C U P red"), "a4")
    pages = re.findall(rb"MediaBox \[ 0 0 ([\d.]+) ([\d.]+)", pdf)
    assert np.allclose(np.array(pages, float) * 25.4 / 72, [[210, 297]] * 2, atol=0.1)
    jpeg = pdf[pdf.index(b"\xff\xd8") :]
    page = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    widest = (page < 235).sum(axis=1).max() / page.shape[1] * 210
    assert widest == pytest.approx(160, abs=0.3)


def test_usd_meshes_with_an_atlas_become_faces(toyblocks, blocks):
    """A stand-in for upstream's assets: a quad a face, in centimetres, away from the origin."""
    pytest.importorskip("pxr")
    (folder := toyblocks.folder / "assets").mkdir()
    Image.fromarray(np.hstack(faces_of(blocks, "S"))).save(folder / "decals_albedo.png")
    signs = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    points = [
        tuple((2 * (n + a * r + b * u) + 7).tolist()) for n, r, u in FACE_AXES for a, b in signs
    ]
    places = [((i + (a + 1) / 2) / 6, (b + 1) / 2) for i in range(6) for a, b in signs]
    (folder / "alphabet_block_s.usda").write_text(
        f"""#usda 1.0
def Mesh "block" (prepend apiSchemas = ["MaterialBindingAPI"]) {{
    point3f[] points = {points}
    int[] faceVertexCounts = {[4] * 6}
    int[] faceVertexIndices = {list(range(24))}
    texCoord2f[] primvars:st = {places} (interpolation = "faceVarying")
    rel material:binding = </wood>
}}
def Material "wood" {{
    def Shader "shader" {{
        asset inputs:diffuse_texture = @./decals_albedo.png@
    }}
}}
"""
    )
    result = toyblocks("blocks", "import", "assets", "--out", "theirs")
    assert result.returncode == 0, result.stderr
    theirs = BlockSet.load(toyblocks.folder / "theirs/blocks.yaml")
    assert unlike(faces_of(theirs, "S"), faces_of(blocks, "S")) < 4
    assert (theirs.file.name, theirs.by_label["S"].lower_case, "red" in theirs.by_label) == (
        "upstream",
        True,
        True,
    )


def test_upstreams_episodes_give_the_same_scenes(tmp_path, blocks, area):
    scenes, episodes = generate_many(8, 2, blocks, blocks.choose("all"), area, "hard"), []
    for scene in scenes:
        objects = {
            f"block_{cube.label.lower()}{'1' * (len(cube.label) > 1)}": {
                "position": (cube.position + (0, 0, 0.03)).tolist(),
                "quaternion": Rotation.from_matrix(cube.rotations[0])
                .as_quat(scalar_first=True)
                .tolist(),
            }
            for cube in scene.lay_out(blocks, area)
        }
        top, middle, bottom = (f"block_{letter}" for letter in scene.word.lower())
        episodes.append(
            {"pddl_goal": f"(and (on {middle} {bottom}) (on {top} {middle}))", "objects": objects}
        )
    (path := tmp_path / "episodes.json").write_text(json.dumps(episodes))
    for ours, theirs in zip(scenes, read_scenes(path, blocks), strict=True):
        assert blocks.word(theirs.word) == list(ours.word)
        assert theirs.time_limit == ours.time_limit
        cubes = {cube.label: cube for cube in theirs.lay_out(blocks, area)}
        for cube in ours.lay_out(blocks, area):
            assert cubes[cube.label].distance(cube.position) < 1e-9
            assert np.allclose(cubes[cube.label].rotations, cube.rotations, atol=1e-3)


def test_a_layout_needs_a_word(tmp_path):
    layout = {
        "block_positions": {"block_k": [0.5, 0.1, 0.03], "block_3": [0.5, 0, 0.03]},
        "block_quaternions": dict.fromkeys(["block_k", "block_3"], (0.7071, 0, 0, -0.7071)),
    }
    (path := tmp_path / "layout.json").write_text(json.dumps(layout))
    with pytest.raises(InputError, match=r'scene 1: .*"word": "CAT"'):
        prepare(Options(scenes=str(path), out=tmp_path / "run"))
    path.write_text(json.dumps(layout | {"word": "k3"}))
    scene = prepare(Options(scenes=str(path), out=tmp_path / "run")).setup.scenes[1]
    assert [(each.block, each.shows, each.turns) for each in scene.blocks] == [
        ("K", "front", 0),
        ("3", "front", 0),
    ]
