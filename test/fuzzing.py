"""Every parser with a sound sample, and the loop that feeds it spoiled copies of that."""

import io
import json
import random
import re
import signal
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import av
import json_numpy
import mutations
import numpy as np
import yaml
from mutations import as_image, as_json, as_lines, as_msgpack, as_yaml, as_zip, raw, text
from PIL import Image

from toyblocks_ros.blocksets.photos import read_photos
from toyblocks_ros.calibration import importing, reading
from toyblocks_ros.calibration.format import CalibrationFile
from toyblocks_ros.calibration.lens import Lens
from toyblocks_ros.calibration.tables import JOINTS, POSE, TARGETS
from toyblocks_ros.calibration.timing import Track
from toyblocks_ros.errors import ToyblocksError, describe
from toyblocks_ros.graph import codec, topics
from toyblocks_ros.graph.messages import Blocks, CameraInfo, Depth
from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.identification.joint_logs import read_joint_log
from toyblocks_ros.learning.recipe import Recipe
from toyblocks_ros.policies.agent.settings import Descriptions
from toyblocks_ros.policies.choice import read_card
from toyblocks_ros.policies.molmo import grammar
from toyblocks_ros.policies.settings import MolmoSettings
from toyblocks_ros.policies.weights import read_settings
from toyblocks_ros.policies.wire import http, packing
from toyblocks_ros.replay.motion import read_motion
from toyblocks_ros.replay.source import Source
from toyblocks_ros.report.groups import run_groups
from toyblocks_ros.report.upstream import upstream_groups
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import Joints, Trajectory
from toyblocks_ros.robot.rig import upstream_intrinsics
from toyblocks_ros.scoring import cases, world_models
from toyblocks_ros.scoring.world_model import score_world_model
from toyblocks_ros.shipped import ROOT, locate
from toyblocks_ros.trials.drift_check import Landmarks
from toyblocks_ros.trials.log import LogWriter, read_attachments, read_log
from toyblocks_ros.trials.prepare import Options, load_rig, prepare
from toyblocks_ros.trials.regrades import Regrade
from toyblocks_ros.trials.scene_choice import only_these
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.orientations import FACES
from toyblocks_ros.world.scene_files import read_scenes
from toyblocks_ros.world.scenes import check_scenes

SECONDS = 5  # Of processor time, for one input.

_SENTENCE = re.compile(r"[.?]$|\. [A-Z]")
_RIG = """{version: 1, kind: real, calibration: calibration.yaml, image_width: 1280,
table: {height: 0.01, x: [0.2, 0.8]}, guard: {keep_out: [{x: [0, 1], y: [0.5, 1], z: [0, 1]}]},
twin: {wider_deg: {front: 2}, dynamics: {kp: [1, 1, 1, 1, 1, 1, 1]}, hidden: {seed: 1}},
devices: {arm: {address: 127.0.0.1}, gripper: {port: gripper}, front: {serial: '012'},
  wrist: {topics: {colour: /a, depth: /b, info: /c}}}}"""
_BLOCKS = """{version: 1, name: few, edge: 0.04, blocks: [{label: O, colour: [1, 0, 0], copies: 2},
{label: N, colour: [1, 1, 1], faces: {front: face.png}, upside_down: true, split: held_out}]}"""
_PLACED = (
    "blocks: [{block: N, x: 0.5, y: 0.1, yaw_deg: 5, shows: top, turns: 1}, {block: O, 'on': N}]"
)
_SCENES = f"""{{version: 1, scenes: [{{word: 'NO', time_limit: 60, {_PLACED}}},
{{task: {{skill: unstack, block: O, x: 0.5, y: -0.1}}, {_PLACED}}}]}}"""
_PLACE = {"x": 0, "y": 0, "z": 0}
_TRANSFORM = {"translation": _PLACE, "rotation": _PLACE | {"w": 1}}
_FRAMES = {
    "calibration_type": "eye_in_hand",
    "robot_base_frame": "fr3_link0",
    "robot_effector_frame": "fr3_hand",
    "tracking_base_frame": "camera_optical_frame",
}
_POSE = {"position": [0.5, 0.1, 0.03], "quaternion": [1, 0, 0, 0]}
_ROW = [0.5, 0.1, 0.3, 0, 0, 0, 1]


class Parser(NamedTuple):
    """`read` takes the path that the input is written to, and may raise `refusal` alone."""

    path: Path
    sample: bytes
    mutate: Callable
    read: Callable
    refusal: type[Exception] = ToyblocksError


def fuzz(parser, seed, count):
    """How many inputs were `read` and `refused`, and each unforeseen error with its input."""
    tally, errors = Counter(), []
    try:
        for number in range(count):
            data = parser.mutate(
                random.Random(f"{seed} {parser.path.name} {number}"), parser.sample
            )
            parser.path.write_bytes(data)
            try:
                with _in_time(), warnings.catch_warnings(action="ignore"):
                    parser.read(parser.path)
                tally["read"] += 1
            except parser.refusal as error:
                tally["refused"] += 1
                if isinstance(error, ToyblocksError) and not _SENTENCE.search(str(error)):
                    errors.append((f"no sentence says what to do: {error}", data))
            except (Exception, _Late) as error:
                errors.append((describe(error), data))
    finally:
        parser.path.write_bytes(parser.sample)
    return tally, errors


class _Late(BaseException):
    """No `except Exception` in a parser can take it for bad input."""


@contextmanager
def _in_time():
    def stop(*_):
        raise _Late(f"over {SECONDS} s")

    before = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def parsers(folder):
    """By name. Their samples are written to the folder, where some need one another."""
    found = {}

    def add(name, file, sample, mutate, read, refusal=ToyblocksError):
        if isinstance(sample, Path):
            sample = sample.read_bytes()
        elif not isinstance(sample, bytes):
            sample = (sample if isinstance(sample, str) else json.dumps(sample)).encode()
        (path := folder / file).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(sample)
        found[name] = Parser(path, sample, mutate, read, refusal)

    run = _trials(add, folder)
    _calibration(add, folder, run)
    _results(add, folder, run)
    _predictions(add, folder, run)
    _replies(add)
    if find_spec("pyarrow"):
        _data_set(add, folder / "data")
    return found


def _picture(size, kind):
    image = Image.new("RGB", size, "white")
    image.paste("red", [side * share // 4 for share in (1, 3) for side in size])
    image.save(file := io.BytesIO(), kind)
    return file.getvalue()


def _video():
    with av.open(file := io.BytesIO(), "w", "mp4") as video:
        stream = video.add_stream("mpeg4", 25, width=64, height=36)
        for image in (av.VideoFrame.from_image(Image.new("RGB", (64, 36))), None):
            video.mux(stream.encode(image))
    return file.getvalue()


def _table(header, rows):
    return "\n".join(",".join(map(str, row)) for row in (header, *rows))


def _typed(read):
    return lambda path: read(path.read_text("utf-8", "surrogateescape"))


def _trials(add, folder):
    def scenes(path):
        check_scenes(dict(enumerate(read_scenes(path, run.blocks))), path, run.blocks, run.area)

    def rig(_):
        return load_rig(str(folder / "rig.yaml"))

    def blocks(_):
        return BlockSet.load(folder / "blocks.yaml")

    def photos(_):
        return read_photos(folder / "photos", cropped=False)

    def renamed(name):
        safe = name.replace("/", "").replace("\0", "")[:50]
        moved = (first := folder / "photos/A-front.jpg").rename(first.with_name(f"{safe}.jpg"))
        try:
            photos(moved)
        finally:
            moved.rename(first)

    add("rig", "rig.yaml", _RIG, as_yaml, rig)
    add("calibration", "calibration.yaml", locate("calibration", "twin"), as_yaml, rig)
    add("block set", "blocks.yaml", _BLOCKS, as_yaml, blocks)
    add("block face", "face.png", _picture((32, 32), "PNG"), as_image, blocks)
    add("scenes", "scenes.yaml", _SCENES, as_yaml, scenes)
    objects = {"block_n": _POSE, "block_o": _POSE | {"position": [0.5, 0, 0.03]}}
    setup = {"objects": objects, "pddl_goal": "(and (on block_n block_o))"}
    add("upstream's scenes", "scenes.json", [setup], as_json, scenes)
    add("word", "word", "n o", text, _typed(lambda word: run.blocks.word(word)))
    add(
        "--only",
        "only",
        "1-3, 5",
        text,
        _typed(lambda only: only_these(dict.fromkeys(range(1, 9)), only)),
    )
    for card in ("pi05", "molmo-maniflow", "agent"):
        sample = locate("policy", card)
        add(f"card {card}", sample.name, sample, as_yaml, lambda path: read_card(str(path)))
    tools = {"version": 1, "tools": {"pick": "Pick it up."}}
    add("tool descriptions", "tools.yaml", tools, as_yaml, Descriptions.read)
    config = ROOT / "policies/maniflow-mini/config.yaml"
    add("checkpoint settings", "mini/config.yaml", config, as_yaml, read_settings)
    recipe = Recipe(data=["a"], shares=[1]).model_dump_json()
    add("recipe", "recipe.json", recipe, as_json, lambda path: Recipe.of(path.parent))
    add("photo", "photos/A-front.jpg", photo := _picture((64, 64), "JPEG"), as_image, photos)
    for face in set(FACES) - {"front"}:
        (folder / f"photos/A-{face}.jpg").write_bytes(photo)
    add("photo name", "name", "a_Front", text, _typed(renamed))
    named = {name: str(folder / f"{name}.yaml") for name in ("blocks", "scenes")}
    run = prepare(Options(only="1", out=folder / "run", **named))
    return run


def _calibration(add, folder, run):
    def views(path):
        opened = reading.Folder.open(path.parent)
        images = list(map(opened.image, range(len(opened.images))))
        return opened.table.poses(), images, opened.board.points, opened.lens.pinhole

    def imported(path):
        return importing.imported(path, CalibrationFile(version=1), None)

    lens = Lens.of(run.setup.front_camera.scaled(64, 36)).model_dump(exclude_none=True)
    add("camera.yaml", "views/camera.yaml", yaml.safe_dump(lens), as_yaml, views)
    add("board", "views/board.yaml", locate("board", "default"), as_yaml, views)
    add("view image", "views/0.png", _picture((64, 36), "PNG"), as_image, views)
    add("views", "views/views.csv", _table(("image", *POSE), [["0.png", *_ROW]] * 2), text, views)
    pairs = _table((*POSE, *(f"b{name}" for name in POSE)), [_ROW * 2] * 3)
    add("pairs", "pairs.csv", pairs, text, lambda path: reading.read_pairs(path, "wrist"))
    add(
        "track", "track.csv", _table(("t", *POSE), [[t, *_ROW] for t in range(3)]), text, Track.read
    )
    joints = _table(("t", *TARGETS, *JOINTS), [[t * 0.4, *_ROW * 2] for t in range(7)])
    add("joint log", "joints.csv", joints, text, read_joint_log)
    add(".calib", "a.calib", {"parameters": _FRAMES, "transform": _TRANSFORM}, as_yaml, imported)
    samples = {"parameters": _FRAMES, "samples": [dict.fromkeys(("robot", "tracking"), _TRANSFORM)]}
    add(".samples", "a.samples", samples, as_yaml, lambda p: importing.read_samples(p, "wrist"))
    np.savez(file := io.BytesIO(), T_base_cam_side=run.area.front.pose, T_ee_cam_wrist=np.eye(4))
    add(".npz", "a.npz", file.getvalue(), as_zip, imported)


def _results(add, folder, run):
    def report(_):
        return run_groups(run.folder)

    def opened(path):
        source = Source(path)
        return source.area, read_motion(path), list(read_log(path))

    def written(attached, encoded):
        (path := folder / "draft.mcap").unlink(missing_ok=True)
        log = LogWriter(path, attached)
        for topic, data in encoded:
            log.write_encoded(topic, 0, 0, data)
        log.close()
        return path.read_bytes()

    def rewritten(rng, _):
        """One attachment or message is spoiled, under checksums that are right."""
        if rng.random() < 0.3:
            name = rng.choice(list(attached))
            return written(attached | {name: mutations.as_part(rng, name, attached[name])}, encoded)
        topic, data = encoded[at := rng.randrange(len(encoded))]
        return written(attached, [*encoded[:at], (topic, raw(rng, data)), *encoded[at + 1 :]])

    name, log = run.begin(trial := run.setup.trials[0])
    log.close()
    attached, front = read_attachments(run.folder / name), topics.CAMERA["front"]
    verdict = Verdict(
        id="a", stamp=0, **run.setup.names(trial), log=name, outcome="unsure", cause=""
    )
    messages = [
        *(
            (topic, Joints(tick * fr3.TICK, np.zeros(8), np.zeros(8)))
            for tick in range(3)
            for topic in (topics.JOINT_STATES, topics.JOINT_COMMANDS)
        ),
        (topics.FROM_POLICY.trajectory, Trajectory(0, "a", np.arange(2), np.zeros((2, 8)))),
        (
            topics.FROM_POLICY.blocks,
            Blocks(0, 0.04, run.setup.scenes[1].lay_out(run.blocks, run.area)),
        ),
        (front.info, CameraInfo(0, run.setup.front_camera)),
        (front.depth, Depth(0, np.zeros((2, 2), np.uint16))),
        (topics.VERDICT, verdict),
    ]
    encoded = [(topic, codec.encode(topic, message)) for topic, message in messages]
    add("log's bytes", "bytes.mcap", whole := written(attached, encoded), raw, opened)
    add("log's contents", "contents.mcap", whole, rewritten, opened)
    add("run.json", "run/run.json", run.folder / "run.json", as_json, report)
    add("blocks.zip", "run/blocks.zip", run.folder / "blocks.zip", as_zip, report)
    add("trials.jsonl", "run/trials.jsonl", verdict.model_dump_json(), as_lines, report)
    regrade = Regrade(time="2027-01-01T00:00:00Z", log=name, outcome="success", reason="seen")
    add("regrades.jsonl", "run/regrades.jsonl", regrade.model_dump_json(), as_lines, report)
    edges = {"version": 1, "cameras": {"front": [[0, 0, 1, 0.5]]}}
    add("landmarks.json", "landmarks.json", edges, as_json, Landmarks.load)
    lines = [
        {"kind": "run", "policy_checkpoint": "a/b", "molmo_checkpoint": None},
        {"kind": "verdict", "success": True, "command": "pick", "duration_s": 2},
    ]
    add("eval log", "eval_log.json", "\n".join(map(json.dumps, lines)), as_lines, upstream_groups)
    episode = {"success_at_end": False, "collision": 1, "episode_len": 9, "step_dt_s": 0.04}
    add("eval episodes", "eval_episodes.json", [episode], as_json, upstream_groups)


def _predictions(add, folder, run):
    def scored(_):
        return score_world_model(folder / "set", str(folder / "poses"))

    def frame(path):
        return world_models.Folder(path.parent, given)._last_frame(path)

    state = {"blocks": {"N": _POSE}, "gripper": [0.5, 0, 0.2]}
    about = cases.CaseSet(
        seed=0,
        table=run.area.table,
        intrinsics=run.setup.front_camera.scaled(64, 36),
        camera_pose=run.area.front.pose.ravel().tolist(),
        cases=[cases.Case(id="a", task="flip", scope="whole", goal="")],
    )
    add("set.json", "set/set.json", about.model_dump_json(), as_json, scored)
    (folder / "set/blocks.zip").write_bytes(run.blocks.pack())
    add("case's start", "set/inputs/a/start.json", state | {"joints": [0] * 8}, as_json, scored)
    answer = {"end": state, "goal": state, "success": True, "change": ""}
    add("case's answer", "set/answers/a.json", answer, as_json, scored)
    add("predicted poses", "poses/a.json", state | {"success": True}, as_json, scored)
    add("predicted frame", "frames/a.png", _picture((64, 36), "PNG"), as_image, frame)
    add("predicted video", "videos/a.mp4", _video(), raw, frame)
    given = world_models.OpenSet(folder / "set")


def _data_set(add, folder):
    import pyarrow as pa
    import pyarrow.parquet as pq

    from toyblocks_ros.exporting.lerobot import VIDEOS
    from toyblocks_ros.learning.dataset import DataSet

    def packed(rows):
        pq.write_table(pa.Table.from_pylist(rows), file := io.BytesIO())
        return file.getvalue()

    def as_parquet(rng, data):
        """Spoil the bytes, or a column in some rows."""
        rows = pq.read_table(io.BytesIO(data)).to_pylist()
        try:
            row = json.loads(as_json(rng, json.dumps(rows[0]).encode()))
            changed = {key: value for key, value in row.items() if rows[0].get(key) != value}
            return packed([row, *(each | rng.choice([changed, {}]) for each in rows[1:])])
        except Exception:  # No table can hold that.
            return raw(rng, data)

    def read(_):
        for episode in (opened := DataSet(folder)).episodes:
            list(opened.skills(episode)), episode.views(np.eye(4)), list(episode.frames([0]))

    rows = [
        dict.fromkeys(("observation.state.joint_position", "action.joint_target"), _ROW)
        | {"observation.state.gripper_position": 0.1, "action.gripper_position": float(tick > 0)}
        | {"action.is_valid": True, "goal.action": "pick", "goal.position": [320.0, 180.0]}
        | {"episode_index": 0}
        for tick in range(3)
    ]
    info = {"codebase_version": "v3.0", "fps": 25, "video_path": "a{file_index}.mp4"}
    info |= {"data_path": "{chunk_index:03d}.parquet"}
    info |= {"features": dict.fromkeys([*rows[0], *VIDEOS.values()])}
    lens = asdict(upstream_intrinsics("front", 640)) | {"pose": np.eye(4).tolist()}
    episode = {"episode_index": 0, "cameras": json.dumps({"front": lens})} | {
        f"{part}/{name}": 0
        for part in ("data", *(f"videos/{key}" for key in VIDEOS.values()))
        for name in ("chunk_index", "file_index", "from_timestamp")
    }
    add("data set's info", folder / "meta/info.json", info, as_json, read)
    episodes = folder / "meta/episodes/0/0.parquet"
    add("data set's episodes", episodes, packed([episode]), as_parquet, read)
    add("data set's rows", folder / "000.parquet", packed(rows), as_parquet, read)
    add("data set's video", folder / "a0.mp4", _video(), raw, read)


def _replies(add):
    reply = 'plan. block A <points coords="1 1 500 400">block A</points> flip left'
    add(
        "Molmo's reply",
        "reply",
        reply,
        text,
        _typed(lambda r: grammar.read_reply(r, MolmoSettings())),
    )
    add("served command", "command", "pick <320, 180>", text, _typed(grammar.read_command))
    message = {"actions": np.zeros((2, 8), np.float32), "step": np.int64(1), "said": ["a", 1]}
    for name, sample, mutate, unpack in [
        ("msgpack", packing.pack(message), as_msgpack, packing.unpack),
        ("json_numpy", json_numpy.dumps(message), as_json, http.unpack),
    ]:
        add(name, name, sample, mutate, lambda path, f=unpack: f(path.read_bytes()), ValueError)
