"""Files of one record a line, which are only appended to and which outlive a crash."""

import fcntl
import os
from codecs import BOM_UTF8
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel
from pydantic_core import from_json

from toyblocks_ros import files
from toyblocks_ros.errors import InputError

RecordT = TypeVar("RecordT", bound=BaseModel)


def append(path: Path, record: BaseModel) -> None:
    with path.open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        torn = file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
        file.write((b"\n" if torn else b"") + record.model_dump_json().encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


def read(path: Path, model: type[RecordT]) -> list[RecordT]:
    """Every line, but for those that a crash tore."""
    records, fix = [], "Correct that line, or remove it."
    lines = files.read(path, files.MAX_RECORD_BYTES).splitlines() if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            records.append(files.parse_record(line, model, f"{path}, line {number}", fix))
        except InputError:
            if not _is_torn(line):
                raise
    return records


def _is_torn(line: bytes) -> bool:
    """Whether it is JSON that ends early. A power cut may leave zeros in place of the rest."""
    try:
        from_json(line.removeprefix(BOM_UTF8).partition(b"\0")[0])
    except ValueError as error:
        return str(error).startswith("EOF")
    return b"\0" in line
