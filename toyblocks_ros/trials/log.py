"""A trial's MCAP file: ROS 2 messages, with all that is needed to understand them attached."""

import io
import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcap.data_stream import RecordBuilder
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Attachment, Channel, Chunk, McapRecord, Message
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import MCAP0_MAGIC, Writer
from zstandard import ZstdError, frame_content_size

from toyblocks_ros import files
from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph import codec, topics
from toyblocks_ros.graph.topics import Topic

# The writer holds a chunk back until it is full. Joint states and commands alone fill this one in
# under a second, so a crash loses no more than that.
_CHUNK_BYTES = 12_000
MAX_RECORD_BYTES = 100_000_000
_INDEXES = (int(Opcode.MESSAGE_INDEX), int(Opcode.CHUNK_INDEX))


class LogWriter:
    def __init__(self, path: Path, attachments: dict[str, bytes]) -> None:
        self._file = path.open("xb")
        self._writer = Writer(self._file, chunk_size=_CHUNK_BYTES, enable_data_crcs=True)
        self._writer.start(profile="ros2")
        for name, data in attachments.items():
            kind = f"application/{name.rpartition('.')[2]}"
            self._writer.add_attachment(0, 0, name, kind, data)
        self._file.flush()
        self._schemas: dict[str, int] = {}
        self._channels: dict[Topic[Any], int] = {}

    def write(self, now: int, topic: Topic[Any], message: Any) -> None:
        self.write_encoded(topic, now, message.stamp, codec.encode(topic, message))

    def write_encoded(self, topic: Topic[Any], now: int, stamp: int, data: bytes) -> None:
        if topic not in self._channels:
            self._channels[topic] = self._register(topic)
        self._writer.add_message(self._channels[topic], now, data, stamp)
        self._file.flush()

    def close(self) -> None:
        self._writer.finish()  # type: ignore[no-untyped-call]
        self._file.flush()
        os.fsync(self._file.fileno())
        self._file.close()

    def abandon(self) -> None:
        with suppress(OSError):
            self._file.close()

    def _register(self, topic: Topic[Any]) -> int:
        kind = codec.ros_type(topic)
        if kind not in self._schemas:
            definition, _ = codec.ros_types().generate_msgdef(kind, ros_version=2)
            self._schemas[kind] = self._writer.register_schema(kind, "ros2msg", definition.encode())
        return self._writer.register_channel(
            f"/{topic.name}", "cdr", self._schemas[kind], {"offered_qos_profiles": ""}
        )


class _Bounded(io.BufferedReader):
    """A damaged length is refused before that much memory is asked for."""

    def read(self, size: int | None = -1, /) -> bytes:
        _check_length(size or 0)
        return super().read(size)


class _Reader(StreamReader):
    """The indexes, which a stream has no use for, would take most of the time to parse."""

    def _read_record(self, opcode: int, length: int) -> McapRecord | None:
        return None if opcode in _INDEXES else super()._read_record(opcode, length)


def _check_length(size: int) -> None:
    if size > MAX_RECORD_BYTES:
        raise ValueError(f"a record is over the limit of {MAX_RECORD_BYTES // 10**6} MB")


def _records(path: Path) -> Iterator[object]:
    """A log's records in order, up to wherever the file was cut."""
    with _Bounded(io.FileIO(path)) as file:
        channels = set()
        try:
            for outer in _Reader(file, emit_chunks=True, validate_crcs=True).records:
                if isinstance(outer, Attachment):
                    _check_attachment(outer, os.pread(file.fileno(), 4, file.tell() - 4))
                for record in _unpacked(outer) if isinstance(outer, Chunk) else [outer]:
                    if isinstance(record, Channel):
                        channels.add(record.id)
                    elif isinstance(record, Message) and record.channel_id not in channels:
                        raise ValueError("a message has no topic")
                    yield record
        except (McapError, struct.error, ValueError, ZstdError, RuntimeError) as error:
            if _is_closed(path):
                raise ToyblocksError(
                    f"{path} is damaged ({error}). Restore it from a copy."
                ) from None


def _check_attachment(attachment: Attachment, checksum: bytes) -> None:
    """The library writes this checksum, and does not read it. Zero stands for none."""
    attachment.write(again := RecordBuilder())
    if checksum not in (bytes(4), bytes(again.end()[-4:])):
        raise ValueError(f"{attachment.name[:40]!r} fails its checksum")


def _unpacked(chunk: Chunk) -> Sequence[object]:
    _check_length(chunk.uncompressed_size)
    if chunk.compression == "zstd":
        _check_length(frame_content_size(chunk.data))
    return breakup_chunk(chunk, validate_crc=True)


def _is_closed(path: Path) -> bool:
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - len(MCAP0_MAGIC), len(MCAP0_MAGIC)))
        return file.read() == MCAP0_MAGIC


def close_cut_log(path: Path) -> None:
    """Give a log that a crash cut short the index and the footer that ROS tools need."""
    with path.open("rb") as file:
        is_log = MCAP0_MAGIC.startswith(file.read(len(MCAP0_MAGIC)))
    if not is_log or _is_closed(path):
        return
    mended = path.with_suffix(".mending")
    mended.unlink(missing_ok=True)
    try:
        log = LogWriter(mended, read_attachments(path))
        for topic, record in _messages(path, topics.ALL):
            log.write_encoded(topic, record.log_time, record.publish_time, record.data)
        log.close()
        mended.replace(path)
    finally:
        mended.unlink(missing_ok=True)


def read_log(
    path: Path, wanted: Sequence[Topic[Any]] = topics.ALL
) -> Iterator[tuple[Topic[Any], Any]]:
    """The messages on the wanted topics, in the order logged. A cut file yields what is whole."""
    for topic, record in _messages(path, wanted):
        try:
            message = codec.decode(topic, record.data)
        except Exception:
            raise ToyblocksError(
                f"{path}: a message on /{topic.name} is in no format that this release knows. "
                f"{files.RESTORE}"
            ) from None
        yield topic, message


def _messages(path: Path, wanted: Sequence[Topic[Any]]) -> Iterator[tuple[Topic[Any], Message]]:
    by_name = {f"/{topic.name}": topic for topic in wanted}
    channels: dict[int, Topic[Any] | None] = {}
    for record in _records(path):
        if isinstance(record, Channel):
            channels[record.id] = by_name.get(record.topic)
        elif isinstance(record, Message) and (topic := channels[record.channel_id]):
            yield topic, record


def read_attachments(path: Path) -> dict[str, bytes]:
    """`trial.json`, `run.json` and `blocks.zip`."""
    found = {}
    for record in _records(path):
        if isinstance(record, Message):
            break
        if isinstance(record, Attachment):
            found[record.name] = record.data
    return found
