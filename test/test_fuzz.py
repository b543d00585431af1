"""Every parser reads its input or refuses it, within its limits, and never misreads it."""

import io
import json
import zipfile

import fuzzing
import msgpack
import numpy as np
import pytest
import yaml
from mutations import claiming, png, zipped
from PIL import Image

from toyblocks_ros import outputs
from toyblocks_ros.blocksets.photos import read_photos
from toyblocks_ros.blocksets.saving import save_set
from toyblocks_ros.calibration.timing import Track
from toyblocks_ros.errors import InputError, ToyblocksError
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.messages import Detour
from toyblocks_ros.policies.choice import read_card
from toyblocks_ros.policies.wire import http, packing
from toyblocks_ros.scoring import world_models
from toyblocks_ros.trials import jsonl
from toyblocks_ros.trials.log import LogWriter, close_cut_log, read_attachments, read_log
from toyblocks_ros.trials.regrades import Regrade
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.orientations import FACES

HUGE = claiming(png("RGB", (4, 4)), 9000, 9000)
GRADE = Regrade(log="a.mcap", outcome="success", reason='"É" is upright')
POSE = {"position": [0.5, 0, 0.03], "quaternion": [1, 0, 0, 0]}


@pytest.fixture(scope="module")
def parsers(tmp_path_factory):
    return fuzzing.parsers(tmp_path_factory.mktemp("my files"))


def test_every_parser_reads_its_sample_and_reads_or_refuses_spoiled_ones(parsers):
    for name, parser in parsers.items():
        parser.read(parser.path)
        _, errors = fuzzing.fuzz(parser, seed=0, count=40)
        assert [said for said, _ in errors] == [], name


def test_the_fuzzer_notices_a_stray_error_a_hang_and_a_refusal_with_no_fix(parsers, monkeypatch):
    def hang(_):
        while True:
            pass

    def curt(_):
        raise InputError("bad")

    monkeypatch.setattr(fuzzing, "SECONDS", 0.02)
    for read, says in [(len, "TypeError"), (hang, "over 0.02 s"), (curt, "no sentence")]:
        _, ((said, _),) = fuzzing.fuzz(parsers["word"]._replace(read=read), seed=0, count=1)
        assert says in said


def npz(wrist):
    np.savez(file := io.BytesIO(), T_base_cam_side=np.eye(4), T_ee_cam_wrist=wrist)
    return file.getvalue()


REFUSED = [
    ("block face", HUGE, "80 megapixels"),
    ("photo", HUGE, "80 megapixels"),
    ("view image", HUGE, "80 megapixels"),
    ("predicted frame", HUGE, "80 megapixels"),
    ("photo", png("L", (1, 2000)), "too narrow"),
    ("blocks.zip", zipped({"blocks.json": bytes(2_000_001)}), "limit of 2 MB"),
    ("blocks.zip", zipped({"blocks.json": b"{}"}, zipfile.ZIP_BZIP2), "deflate"),
    (".npz", zipped({"T_base_cam_side.npy": bytes(2_000_001)}), "limit of 2 MB"),
    (".npz", npz(np.eye(4) + 0.1 * np.eye(4, k=-3)), "no pose"),  # It is transposed.
    ("camera.yaml", (b"data:\n  - 0.0", b"data:\n  - 0\n  - 0\n  - 0\n  - 0.0"), "8 values, not 1"),
    ("rig", (b"[0.2, 0.8]", b"[0,2, 0,8]"), "decimal point"),
    ("track", b"\n" * 500_001, "500000 lines"),
    ("track", b"," * 1001, "1000 columns"),
    ("track", (b"\n1,", b"\n" + b"9" * 400 + b","), "line 3, t"),
    ("track", b"0,n/a,0,0,0,0,0,1", "line 1, x"),
    ("track", b"time,x,y,z,qw,qx,qy,qz\n0,0,0,0,1,0,0,0", "no header"),
    ("upstream's scenes", json.dumps([{}] * 2001).encode(), "2000 scenes"),
    (
        "upstream's scenes",
        json.dumps({"objects": {f"block_n_{n}": POSE for n in range(25)}}).encode(),
        "24 blocks",
    ),
    ("upstream's scenes", (b"block_o", b"block_n"), "'block_n' is given twice"),
    ("predicted poses", json.dumps({"blocks": {"N": POSE, "n": POSE}}).encode(), "given twice"),
    ("card agent", (b"descriptions: default", b"descriptions: ''"), "neither a file"),
    ("eval episodes", b"[" * 100_000, "not JSON"),
    ("regrades.jsonl", (b"success", b"sucess"), "line 1, outcome"),
    ("trials.jsonl", (b'"version":1', b'"version":2'), "line 1, version"),
]


@pytest.mark.parametrize(("name", "data", "says"), REFUSED, ids=lambda each: ascii(each)[1:20])
def test_what_is_over_a_limit_or_would_be_misread_is_refused(parsers, name, data, says):
    parser = parsers[name]
    parser.path.write_bytes(data if isinstance(data, bytes) else parser.sample.replace(*data))
    try:
        with pytest.raises(InputError, match=says):
            parser.read(parser.path)
    finally:
        parser.path.write_bytes(parser.sample)


def test_a_video_over_a_limit_is_refused(parsers, monkeypatch):
    video = parsers["predicted video"]
    for limit, value in [("_MAX_FRAMES", 0), ("_MAX_FRAME_PIXELS", 1000)]:
        with monkeypatch.context() as patch, pytest.raises(InputError, match="last frame as a PNG"):
            patch.setattr(world_models, limit, value)
            video.read(video.path)


def test_a_message_of_countless_values_is_refused(monkeypatch):
    message = {"a": [[[]] * 9] * 9, "image": "x" * 1000}
    for module, pack in [(packing, msgpack.packb), (http, lambda m: json.dumps(m).encode())]:
        assert module.unpack(pack(message)) == message
        monkeypatch.setattr(module, "MAX_VALUES", 100)
        with pytest.raises(ValueError, match="limit of 100 values"):
            module.unpack(pack(message))


def test_null_is_no_value_and_an_alias_is_its_anchors(tmp_path):
    (path := tmp_path / "card.yaml").write_text(
        "{version: 1.0, high_level: molmo, low_level: skills, relay: null, trained_on: 'null',"
        " latency: &wait 3, molmo: {point_offset: ~, deadline: *wait}}"
    )
    card = read_card(str(path))
    assert (card.relay, card.trained_on) == (None, "null")
    assert (card.molmo.point_offset, card.molmo.deadline) == (None, 3)


def test_labels_that_yaml_would_type_are_text_to_any_reader(tmp_path):
    labels = ["no", "on", "off", "null", "7", "N"]
    faces = {label: dict.fromkeys(FACES, Image.new("RGB", (8, 8))) for label in labels}
    path = save_set(tmp_path / "my set", faces)
    assert [each["label"] for each in yaml.safe_load(path.read_text())["blocks"]] == labels
    assert list(BlockSet.load(path).by_label) == labels


def test_images_as_other_systems_save_them_read_the_same(tmp_path):
    (folder := tmp_path / "my faces").mkdir()
    for face in FACES:
        grey = Image.fromarray(np.full((32, 32), 100 * 257, np.uint16))
        grey.save(folder / f"E\u0301-{face}.png")
    assert read_photos(folder, cropped=True)["É"]["top"].getpixel((9, 9)) == (100, 100, 100)
    block = {"label": "A", "colour": [0, 0, 0], "faces": {"top": "my faces\\E\u0301-top.png"}}
    (path := tmp_path / "set.yaml").write_text(json.dumps({"version": 1, "blocks": [block]}))
    assert (BlockSet.load(path).images[0, FACES.index("top")] == 100).all()


def test_a_track_as_a_spreadsheet_saves_it_reads_the_same(tmp_path):
    text = "1,5;0,25;1e-005;0;0;0;0;1;\r\n"
    (path := tmp_path / "my track.csv").write_bytes(text.encode("utf-8-sig"))
    track = Track.read(path)
    assert [*track.times, *track.poses[0, :3, 3]] == [1.5, 0.25, 1e-5, 0]


def test_a_torn_line_is_skipped_and_one_from_an_editor_is_read(tmp_path):
    line, path = GRADE.model_dump_json().encode(), tmp_path / "regrades.jsonl"
    for size in range(len(line)):
        path.write_bytes(b"\n".join([line[:size], line, line[:size] + bytes(9)]))
        assert jsonl.read(path, Regrade) == [GRADE]
    path.write_bytes(b"\xef\xbb\xbf" + line.replace(b"success", b"Success") + b"\r\n\r\n")
    assert jsonl.read(path, Regrade) == [GRADE]


@pytest.fixture
def log(tmp_path):
    writer = LogWriter(path := tmp_path / "a.mcap", {"run.json": b'{"seed": 1}'})
    writer.write(0, topics.DETOUR, Detour(id="a" * 300, stamp=0, began=0))
    writer.close()
    return path


def test_no_flipped_bit_changes_what_a_log_says(log):
    whole, attached, messages = log.read_bytes(), read_attachments(log), list(read_log(log))
    for at in range(len(whole)):
        log.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            assert (read_attachments(log), list(read_log(log))) == (attached, messages), at
        except ToyblocksError as error:
            assert "restore it from a copy" in str(error).lower()
    log.write_bytes(whole.replace(b'"seed": 1', b'"seed": 3'))
    with pytest.raises(ToyblocksError, match="fails its checksum"):
        read_attachments(log)


def test_a_chunk_that_unpacks_to_too_much_is_refused(log, monkeypatch):
    monkeypatch.setattr("toyblocks_ros.trials.log.MAX_RECORD_BYTES", 400)
    with pytest.raises(ToyblocksError, match="over the limit"):
        list(read_log(log))


def test_mending_leaves_alone_what_is_no_log(tmp_path):
    (path := tmp_path / "notes.txt").write_text("precious")
    close_cut_log(path)
    assert path.read_text() == "precious"


def test_replacing_a_file_keeps_the_old_one_and_no_draft(tmp_path):
    path = tmp_path / "new folder/a.yaml"
    assert outputs.replace(path, "old") is None
    kept = outputs.replace(path, "new")
    assert {each: each.read_text() for each in path.parent.iterdir()} == {path: "new", kept: "old"}
