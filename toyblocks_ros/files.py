"""Reading files within limits, with errors that name the entry and the fix."""

import io
import json
import os
from codecs import BOM_UTF8
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from toyblocks_ros.errors import InputError, suggest

MAX_BYTES = 2_000_000
MAX_RECORD_BYTES = 500_000_000
MAX_DEPTH = 32
MAX_ERRORS_SHOWN = 5

RESTORE = "Upgrade toyblocks_ros if a newer release wrote it, or else restore it from a copy."


def _first_version(value: object) -> int:
    if str(value) not in ("1", "1.0"):
        raise ValueError(f"this release reads format 1, not {value}. Upgrade toyblocks_ros.")
    return 1


def _not_empty(value: object) -> object:
    if value == "":
        raise ValueError("empty. Fill it in.")
    return value


def _may_be_a_path(value: object) -> object:
    if isinstance(value, str):
        try:
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                Path(value).expanduser().stat()
        except (OSError, ValueError, RuntimeError):
            raise ValueError(f"{value[:40]!r} is no path that can be used. Correct it.") from None
    return value


PathName = AfterValidator(_may_be_a_path)
NotEmpty = BeforeValidator(_not_empty)
Version = Annotated[Literal[1], BeforeValidator(_first_version)]
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class Entry(BaseModel):
    """A mapping in a user's file. It is immutable and refuses keys that it does not know."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, str_strip_whitespace=True, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in map(str, data) if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                fix = (
                    "Write numbers with a decimal point, not a comma."
                    if key.isdigit()
                    else suggest(key, cls.model_fields)
                )
                raise ValueError(f"unknown key {key[:40]!r}. {fix}")
        return data


class _TextLoader(yaml.CBaseLoader):
    """Leaves scalars as text for the model to type, so the word NO and the key `on` survive."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return None if node.value in ("null", "~") and not node.style else node.value
        return super().construct_object(node, deep)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping: dict[Hashable, Any] = {}
        for key_node, value_node in node.value:
            key = str(self.construct_scalar(key_node)).strip().lower()
            if key in mapping:
                problem = f"the key '{key}' is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key_node.start_mark)
            mapping[key] = self.construct_object(value_node, deep=deep)
        return mapping


EntryT = TypeVar("EntryT", bound=BaseModel)


def check_size(path: Path, most: int = MAX_BYTES) -> None:
    try:
        if not path.is_file():
            problem = "a folder. Name a file" if path.is_dir() else "no such file. Correct the name"
            raise InputError(f"{path}: {problem}.")
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
    except OSError as error:
        raise InputError(f"cannot read {path} ({error.strerror}). Name another file.") from None
    if size > most:
        raise InputError(
            f"{path}: larger than the limit of {most // 10**6} MB. Name a smaller file."
        )


def read(path: Path, most: int = MAX_BYTES) -> bytes:
    check_size(path, most)
    return path.read_bytes()


def load(path: Path, model: type[EntryT]) -> EntryT:
    """Read and validate one YAML file."""
    return validate(read_yaml(path), model, path)


def read_yaml(path: Path, typed: bool = False) -> Any:
    """Scalars stay text, unless they are to be `typed` by YAML's own rules."""
    data = read(path)
    try:
        _check_extent(data, path)
        return yaml.load(data, yaml.CSafeLoader if typed else _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{path}{line}: {error.problem}. Correct the YAML there: indent with spaces, "
            "close each bracket, and start a line of notes with #."
        ) from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError(f"{path}: not readable as text. Save it as UTF-8.") from None
    except (ValueError, LookupError, AttributeError) as error:
        raise InputError(f"{path}: a value is not of its type ({error}). Quote it.") from None


def _check_extent(data: bytes, path: Path) -> None:
    """Building a document recurses for each level, and validating it follows each alias."""
    size, sizes, opened = 0, dict[str | None, int](), list[tuple[str | None, int]]()
    for event in yaml.parse(data, yaml.CBaseLoader):
        if isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 1
            size += sizes[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            size += sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            sizes[event.anchor] = MAX_BYTES  # An alias inside its own anchor has no end.
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = size - before
        if len(opened) > MAX_DEPTH:
            raise InputError(f"{path}: nested over {MAX_DEPTH} deep. Close each bracket.")
        if size > MAX_BYTES:
            raise InputError(
                f"{path}: with its aliases written out, it is over the limit of "
                f"{MAX_BYTES // 10**6} MB. Use fewer."
            )


def parse_json(data: bytes | str, source: Path | str) -> Any:
    """JSON that a person or another program wrote."""

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = {}
        for key, value in pairs:
            if key in found:
                raise InputError(f"{source}: the key {key[:40]!r} is given twice. Remove one.")
            found[key] = value
        return found

    try:
        return json.loads(data, object_pairs_hook=mapping)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}: not JSON ({error}). Correct it there.") from None


def load_json(path: Path, model: type[EntryT], of: str = "") -> EntryT:
    """Read a record that the product wrote. It may mark its folder as that `of` a run, say."""
    if of and not path.is_file():
        raise InputError(f"{path.parent} holds no {path.name}. Name the folder of {of}.")
    return parse_record(read(path, MAX_RECORD_BYTES), model, path)


def parse_record(
    data: bytes, model: type[EntryT], source: Path | str, fix: str = RESTORE
) -> EntryT:
    try:
        return model.model_validate_json(data.removeprefix(BOM_UTF8))
    except ValidationError as error:
        first = error.errors()[0]
        place = ", ".join(map(str, (source, *first["loc"])))
        problem = first["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError(f"{place}: {problem}. {fix}") from None


def unzip(packed: bytes, name: str, most: int = MAX_BYTES) -> bytes:
    """One part of an archive. A damaged one raises errors of many kinds."""
    with ZipFile(io.BytesIO(packed)) as archive:
        part = archive.getinfo(name)
        if part.file_size > most:
            raise ValueError(f"{name} unpacks to over the limit of {most // 10**6} MB")
        if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # The rest unpack without bound.
            raise ValueError(f"{name} is compressed otherwise than by deflate")
        with archive.open(part) as file:
            return file.read(most)


def validate(data: object, model: type[EntryT], source: Path | str) -> EntryT:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = error.errors()[:MAX_ERRORS_SHOWN]
        raise InputError("\n".join(f"{source}{_describe(each)}" for each in problems)) from None


def _describe(error: ErrorDetails) -> str:
    """`('scenes', 2, 'x')` reads as `, scene 3, x`, followed by what is wrong there."""
    places: list[str] = []
    for part in error["loc"]:
        if isinstance(part, int):
            places[-1] = f"{places[-1].removesuffix('s')} {part + 1}"
        else:
            places.append(part)
    typed = repr(error["input"][:40]) if isinstance(error["input"], str) else "this"
    problem = {
        "value_error": error["msg"].removeprefix("Value error, "),
        "missing": "missing. Add it.",
        "float_parsing": f"{typed} is not a number. Write it like 0.45, with a point and no unit.",
        "int_parsing": f"{typed} is not a whole number. Write it like 12, with no unit.",
        "model_type": "empty, or not `key: value` pairs. Compare it with the manual's example.",
    }.get(error["type"], f"{typed} is not valid. {error['msg']}.")
    if error["type"] == "too_long" and error["ctx"]["field_type"] == "Tuple":
        problem += " Write numbers with a decimal point, not a comma."
    return "".join(f", {place}" for place in places) + f": {problem}"
