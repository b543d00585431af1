"""Logs, run folders and the statistics drawn from them."""

import json
import re
import shutil

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rosbags.highlevel import AnyReader

from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph import codec, topics
from toyblocks_ros.nodes.progress import progress
from toyblocks_ros.robot import fr3
from toyblocks_ros.trials.health import Health
from toyblocks_ros.trials.log import read_attachments, read_log
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import Setup
from toyblocks_ros.trials.statistics import rate_interval
from toyblocks_ros.world.blocks import BlockSet

LOG = "scene01_repeat1_try1.mcap"
EXPECTED = {
    "/front/color/image_raw/compressed", "/front/aligned_depth_to_color/image_raw",
    "/front/color/camera_info", "/front/video/compressed", "/wrist/video/compressed",
    "/joint_states", "/joint_commands", "/policy/trajectory", "/policy/step", "/policy/blocks",
    "/trial/blocks", "/trial/verdict",
}  # fmt: skip


def test_two_other_readers_decode_every_message(finished_run):
    with (finished_run / LOG).open("rb") as file:
        decoded = list(
            make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages()
        )
    with AnyReader([finished_run / LOG]) as bag:
        again = [bag.deserialize(data, each.msgtype) for each, _, data in bag.messages()]
    assert {each.channel.topic for each in decoded} >= EXPECTED
    assert len(decoded) == len(again) == len(list(read_log(finished_run / LOG)))
    assert json.loads(decoded[-1].decoded_message.data)["outcome"] == "success"


def test_rclpy_reads_what_the_codec_writes(finished_run):
    serialization = pytest.importorskip("rclpy.serialization")
    from toyblocks_ros.nodes.link import ros_class

    for topic, message in dict(read_log(finished_run / LOG)).items():
        ours = codec.encode(topic, message)
        native = serialization.deserialize_message(ours, ros_class(topic))
        theirs = serialization.serialize_message(native)[: len(ours)]  # It leaves spare bytes.
        assert codec.decode(topic, theirs).stamp == message.stamp


def test_a_log_stands_alone_and_has_no_gap(finished_run, blocks):
    attached = read_attachments(finished_run / LOG)
    assert list(Setup.model_validate_json(attached["run.json"]).scenes) == [1]
    assert np.array_equal(BlockSet.unpack(attached["blocks.zip"]).images, blocks.images)

    def stamps(*wanted):
        return [message.stamp for _, message in read_log(finished_run / LOG, wanted)]

    for topic in (topics.JOINT_STATES, topics.JOINT_COMMANDS):
        assert set(np.diff(stamps(topic))) == {fr3.TICK}
    asked = stamps(topics.FROM_POLICY.capture, topics.FROM_LOGGER.capture)
    assert stamps(*(camera.depth for camera in topics.CAMERA.values())) == asked


def test_l1_a_log_cut_anywhere_reads_as_interrupted_and_yields_what_is_whole(
    finished_run, tmp_path
):
    folder = shutil.copytree(finished_run, tmp_path / "run")
    whole = (folder / LOG).read_bytes()
    (folder / "trials.jsonl").write_bytes((folder / "trials.jsonl").read_bytes()[:50])
    counts = []
    for size in [0, 5, *sorted(np.random.default_rng(0).integers(len(whole) * 0.9, size=20))]:
        (folder / LOG).write_bytes(whole[:size])
        assert [each.outcome for each in Run(folder).verdicts()] == ["interrupted", "success"]
        counts.append(len(list(read_log(folder / LOG, [topics.JOINT_STATES]))))
    assert counts == sorted(counts)
    assert counts[-1] > 50

    Run(folder).mend("cut")
    with AnyReader([folder / LOG]) as bag:
        assert bag.topics["/joint_states"].msgcount == counts[-1]


def test_a_damaged_log_is_not_taken_for_a_short_one(finished_run, tmp_path):
    data = bytearray((finished_run / LOG).read_bytes())
    data[len(data) // 2] ^= 0xFF
    (tmp_path / LOG).write_bytes(data)
    with pytest.raises(ToyblocksError, match="damaged"):
        list(read_log(tmp_path / LOG))


def test_a_line_that_is_there_twice_counts_once(finished_run, tmp_path):
    lines = shutil.copytree(finished_run, tmp_path / "run") / "trials.jsonl"
    lines.write_text(2 * lines.read_text())
    assert Run(lines.parent).verdicts() == Run(finished_run).verdicts()


def test_trials_jsonl_is_rebuilt_from_the_logs(finished_run, tmp_path):
    folder = shutil.copytree(finished_run, tmp_path / "run")
    (folder / "trials.jsonl").unlink()
    Run(folder).mend("")
    assert (folder / "trials.jsonl").read_text() == (finished_run / "trials.jsonl").read_text()


@pytest.mark.parametrize(
    ("scenes", "interval"),
    [
        ([[True]] * 15 + [[False]] * 15, (0.3315, 0.6685)),
        ([[False]] * 10, (0, 0.2775)),
        ([[False] * 5] * 10, (0, 0.2775)),
        ([[True] * wins + [False] * (5 - wins) for wins in (5, 5, 4, 1, 0, 0)], (0.1931, 0.8069)),
        ([[True] * 15 + [False] * 15], (0.3315, 0.6685)),
        ([], (0, 1)),
    ],
)
def test_the_interval_respects_repeated_scenes(scenes, interval):
    assert rate_interval(scenes) == pytest.approx(interval, abs=1e-4)


def test_l2_r2_a_quiet_stream_and_a_slow_control_loop_are_reported(finished_run, capsys):
    health, run = Health(opened=0, video_hz=5), Run(finished_run)
    logged = list(read_log(finished_run / LOG))
    for topic, message in logged:
        quiet = topic is topics.CAMERA["wrist"].video and message.stamp > 2 * fr3.SECOND
        skipped = topic is topics.JOINT_COMMANDS and message.stamp // fr3.TICK % 5 == 0
        if not quiet and not skipped:
            health.note(topic, message)
    whole = run.verdicts()[0]
    assert (whole.incomplete, whole.control_hz, whole.streams["joint_states"].longest_gap_s) == (
        [],
        25,
        0.04,
    )
    progress(run)(whole.model_copy(update=health.fields(whole.stamp)))
    said = capsys.readouterr().err
    assert "incomplete: wrist/video/compressed went quiet" in said
    assert re.search(r"reached only (19\.\d|20\.\d) of 25 Hz", said)
