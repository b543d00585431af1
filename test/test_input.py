"""Bad input is refused before any motion; input that is merely untidy reads as the tidy form."""

import json
import subprocess
import sys

import pytest
from scipy.spatial.transform import Rotation

from toyblocks_ros import files
from toyblocks_ros.calibration.format import Mount, nominal
from toyblocks_ros.errors import InputError
from toyblocks_ros.trials.prepare import Options, prepare
from toyblocks_ros.trials.run import Run
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.optics import transform
from toyblocks_ros.world.scenes import SceneFile

SCENES = """\
version: 1
scenes:
  - word: NO
    blocks:
      - {block: N, x: 0.5, y: 0.1}
      - {block: O, x: 0.5, y: -0.1, yaw_deg: 10}
      - {block: 3, on: O}
"""


@pytest.mark.parametrize(
    ("before", "after", "says"),
    [
        ("word: NO", "word: N?", ["scene 1 (N?)", "no block '?'", "Choose from: A, B"]),
        ("word: NO", "word: NOT", ["scene 1", "needs block 'T'", "Add it"]),
        ("y: -0.1", "y: 0.07", ["block 2 (O) overlaps block 1 (N)", "Move them apart"]),
        ("x: 0.5, y: 0.1", "x: 0.75, y: 0.3", ["block 1 (N) is out of reach", "0.31 to 0.7 m"]),
        ("x: 0.5, y: 0.1", "x: 500, y: 100", ["block 1 (N) is out of reach", "in metres"]),
        ("x: 0.5, y: 0.1", "x: 0.69, y: 0", ["block 1 (N) is outside the front camera's image"]),
        ("x: 0.5, y: 0.1", "x: 0.4, y: 0.42", ["block 1 (N) is off the table"]),
        (
            "yaw_deg",
            "yawdeg",
            ["scene 1, block 2", "unknown key 'yawdeg'", "Did you mean 'yaw_deg'"],
        ),
        ("x: 0.5, y: 0.1", "x: 0,5, y: 0.1", ["block 1", "decimal point"]),
        ("x: 0.5, y: 0.1", "x: nan, y: 0.1", ["block 1, x", "finite"]),
        ("x: 0.5, y: 0.1", "x: 0.5, x: 0.1", ["line 5", "'x' is given twice"]),
        ("x: 0.5, y: 0.1", "x: 0.5", ["block 1", "both `x` and `y`"]),
        ("on: O", "on: K", ["block 3 (3) is on 'K'", "Add it"]),
        ("x: 0.5, y: -0.1", "on: 3", ["block 2 (O) does not reach the table"]),
        ("block: 3", "block: N", ["'N' is used 2 times", "copies"]),
        ("version: 1", "version: 2", ["version", "reads format 1", "Upgrade"]),
        ("version: 1\n", "", ["version", "missing"]),
        ("version: 1", "My scenes\nversion: 1", ["line 2", "#"]),
        (SCENES, "", ["key: value"]),
        (SCENES, "#" * 3_000_000, ["limit of 2 MB"]),
        ("NO", "[" * 400 + "]" * 400, ["nested over 32 deep"]),
        ("NO", f"[&a {'N' * 1000}{', *a' * 2000}]", ["aliases", "limit of 2 MB"]),
        ("NO", "&a [*a]", ["aliases"]),
        ("on: O", "on: null", ["block 3", "both `x` and `y`"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_scene_names_the_file_the_entry_and_the_fix(tmp_path, before, after, says):
    path = tmp_path / "mine.yaml"
    path.write_text(SCENES.replace(before, after))
    with pytest.raises(InputError) as refusal:
        prepare(Options(scenes=str(path), out=tmp_path / "run"))
    assert all(part in str(refusal.value) for part in [str(path), *says]), refusal.value
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "saved",
    [
        SCENES.replace("\n", "\r\n").encode("utf-8-sig"),
        SCENES.encode("utf-16"),
        SCENES.upper().encode(),
        SCENES.lower().encode(),
        ("# My scenes\n\n" + SCENES.replace("\n", "  \n\n")).encode(),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, blocks, area, saved):
    (path := tmp_path / "my scenes.yaml").write_bytes(saved)
    (scene,) = files.load(path, SceneFile).scenes
    assert blocks.word(scene.word) == ["N", "O"]
    laid = [(cube.label, *cube.position.round(3)) for cube in scene.lay_out(blocks, area)]
    assert laid == [("N", 0.5, 0.1, 0.03), ("O", 0.5, -0.1, 0.03), ("3", 0.5, -0.1, 0.07)]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["CAÉ"], "no block 'É'"),
        (["DAD"], "'D' is used 2 times"),
        (["--only", "7-31"], "scenes 1 to 30"),
        (["--policy", "bultin"], "Did you mean 'builtin'"),
        (["--policy", ""], "follows --policy is empty"),
        (["--rig="], "follows --rig= is empty"),
        (["--resume"], "holds no run.json"),
        (["--repeats", "0"], "--repeats"),
    ],
)
def test_the_command_refuses_with_status_two(toyblocks, arguments, says):
    result = toyblocks("spell", *arguments, "--out", "run", "--in-process")
    assert (result.returncode, result.stdout) == (2, "")
    assert says in result.stderr
    assert not list(toyblocks.folder.iterdir())


@pytest.mark.parametrize("command", [["spell", "--in-process"], ["scenes", "generate"]])
def test_an_existing_out_is_left_alone(toyblocks, command):
    result = toyblocks(*command, "--out", toyblocks.write("mine", "precious"))
    assert result.returncode == 2
    assert "mine already exists" in result.stderr
    assert (toyblocks.folder / "mine").read_text() == "precious"


def test_a_refusal_loads_no_heavy_library(toyblocks):
    typo = toyblocks.write("typo.yaml", "{version: 1, knid: twin}")
    lines = ["spell C?T", "spell --only 31", "skill jump", "replay .", "report . --out new"]
    lines += [f"spell --{option} {typo}" for option in ("rig", "scenes", "blocks", "policy", "out")]
    script = f"""if True:
        import sys, pytest
        from toyblocks_ros.cli.main import app
        from toyblocks_ros.errors import InputError
        for line in {lines}:
            with pytest.raises(InputError):
                app(line.split())
        print(*{{"scipy", "cv2", "mujoco", "rosbags", "torch"}} & set(sys.modules))
    """
    place = {"cwd": toyblocks.folder, "env": toyblocks.environment}
    assert subprocess.check_output([sys.executable, "-c", script], **place).split() == []


def test_a_camera_that_misses_a_scene_is_told_how_to_turn(tmp_path):
    def run_with(tilt):
        turn = transform((0, 0, 0), Rotation.from_euler("x", tilt, degrees=True))
        front = Mount.at("front", nominal().front.pose @ turn)
        nominal().model_copy(update={"front": front}).save(tmp_path / "cameras.yaml")
        rig = {"version": 1, "kind": "twin", "calibration": "cameras.yaml"}
        (path := tmp_path / "rig.yaml").write_text(json.dumps(rig))
        return prepare(Options(rig=str(path), out=tmp_path / "run"))

    with pytest.raises(InputError, match="turn it 4° down"):
        run_with(tilt=4)
    assert len(run_with(tilt=0).setup.scenes) == 30


@pytest.mark.parametrize(
    ("guard", "says"),
    [
        ("workspace: {x: [-1, 1], y: [-0.05, 0.05], z: [0, 2]}", "no room at home"),
        ("workspace: {x: [-1, 1], y: [-0.3, 0.3], z: [0, 2]}", "y -0.19, for scene 1"),
        ("keep_out: [{x: [0.7, 0.8], y: [0, 0.2], z: [0, 0.1]}]", "x 0.61, y 0.11, for scene 1"),
    ],
)
def test_a_guard_that_leaves_no_room_is_refused(tmp_path, guard, says):
    (rig := tmp_path / "rig.yaml").write_text(f"{{version: 1, kind: twin, guard: {{{guard}}}}}")
    with pytest.raises(InputError, match=says):
        prepare(Options(rig=str(rig), out=tmp_path / "run"))


def test_resuming_takes_the_same_options_and_refuses_others(tmp_path):
    first = prepare(Options(only="2 - 3, 9", seed=4, out=tmp_path / "run"))
    assert list(first.setup.scenes) == [2, 3, 9]
    again = Options(
        only="2,3,9",
        seed=4,
        rig="twin",
        blocks="toyblocks",
        scenes="thirty",
        out=first.folder,
        resume=True,
    )
    assert prepare(again).setup == first.setup
    with pytest.raises(InputError, match="other seed, policy, policy code"):
        prepare(Options(policy="oracle", seed=5, out=first.folder, resume=True))
    with Run(first.folder).claimed(), pytest.raises(InputError, match="in use"):
        prepare(again)


def test_a_level_that_is_unusable_or_has_changed_is_refused(toyblocks):
    toyblocks.environment["PYTHONPATH"] += f":{toyblocks.folder}"
    spell = [
        "spell",
        "UP",
        "--policy",
        toyblocks.card("mine:Level"),
        "--out",
        "run",
        "--in-process",
    ]
    for source, says in [
        ("class Level(", "SyntaxError"),
        ("class Level: pass", "async def decide"),
    ]:
        toyblocks.write("mine.py", source)
        result = toyblocks(*spell)
        assert (result.returncode, says in result.stderr, "card.yaml" in result.stderr) == (
            2,
            True,
            True,
        )
    toyblocks.write("mine.py", "class Level:\n    async def decide(self, problem): pass")
    assert toyblocks(*spell).returncode == 0
    toyblocks.write("mine.py", "class Level:\n    async def decide(self, problem): return")
    assert "other policy code" in toyblocks(*spell, "--resume").stderr


@pytest.mark.parametrize(
    ("entries", "says"),
    [
        ("{label: A, faces: {front: a.png}}", r"block 1 \(A\): .*a.png: no such file"),
        ("{label: A}", "nothing describes its front face"),
        ("{label: A, colour: [255, 0, 0]}", "less than or equal to 1"),
        ("{label: A, colour: [1, 0, 0]}, {label: a, colour: [0, 1, 0]}", "copies: 2"),
        ("{label: A, colour: [1, 0, 0], faces: {frnt: a.png}}", "'front'"),
    ],
)
def test_a_bad_block_set_is_refused(tmp_path, entries, says):
    (path := tmp_path / "set.yaml").write_text(f"{{version: 1, blocks: [{entries}]}}")
    with pytest.raises(InputError, match=says):
        BlockSet.load(path)
