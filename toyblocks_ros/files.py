"""Reading the YAML files that users write, with errors that name the entry and the fix."""

import fcntl
import os
import shutil
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from toyblocks_ros.errors import InputError, suggest

MAX_BYTES = 2_000_000
MAX_ERRORS_SHOWN = 5


def _first_version(value: object) -> int:
    if str(value) != "1":
        raise ValueError(f"this release reads format 1, not {value}. Upgrade toyblocks_ros.")
    return 1


def _not_empty(value: object) -> object:
    if value == "":
        raise ValueError("empty. Fill it in.")
    return value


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
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                fix = (
                    "Write numbers with a decimal point, not a comma."
                    if key.isdigit()
                    else suggest(key, cls.model_fields)
                )
                raise ValueError(f"unknown key '{key}'. {fix}")
        return data


class _TextLoader(yaml.CBaseLoader):
    """Leaves scalars as text for the model to type, so the word NO and the key `on` survive."""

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
    if not path.is_file():
        problem = "a folder. Name a file" if path.is_dir() else "no such file. Correct the name"
        raise InputError(f"{path}: {problem}.")
    if path.stat().st_size > most:
        raise InputError(f"{path}: larger than the limit of {most // 10**6} MB. Split it.")


def replace(path: Path, text: str) -> Path | None:
    """Write a file. One that is there already is kept, under the name that this returns."""
    path, kept = path.resolve(), None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.draft")
        draft.write_text(text, encoding="utf-8")
        if path.exists():
            kept = path.with_stem(f"{path.stem}.until-{datetime.now():%Y-%m-%d_%H-%M-%S.%f}")
            kept.write_bytes(path.read_bytes())
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path} ({error.strerror}). Name another file.") from None
    return kept


def put(path: Path, data: bytes) -> None:
    """Write one of the product's own files, whole or not at all."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def claimed(record: Path) -> Iterator[None]:
    """Be the only one to work in the folder of this file."""
    with record.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"{record.parent} is in use by a run. Let it end, or stop it."
            ) from None
        yield


def new_folder(folder: Path, or_else: str = "") -> None:
    """Make the folder that `--out` names."""
    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        raise InputError(f"--out: {folder} already exists. Name a new folder{or_else}.") from None
    except OSError as error:
        raise InputError(
            f"--out: cannot create {folder} ({error.strerror}). Name another folder."
        ) from None


@contextmanager
def filling(folder: Path) -> Iterator[None]:
    """Make the folder that `--out` names. If the work fails before it writes there, remove it."""
    new_folder(folder)
    try:
        yield
    except BaseException:
        with suppress(OSError):
            if not any(each.is_file() and each.stat().st_size for each in folder.rglob("*")):
                shutil.rmtree(folder)
        raise


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "toyblocks_ros"


def dated(parent: str) -> Path:
    """A name for a new folder."""
    stem = f"{parent}/{datetime.now():%Y-%m-%d_%H-%M-%S}"
    names = (Path(stem if number == 1 else f"{stem}_{number}") for number in count(1))
    return next(name for name in names if not name.exists())


def load(path: Path, model: type[EntryT]) -> EntryT:
    """Read and validate one file."""
    check_size(path)
    try:
        return validate(yaml.load(path.read_bytes(), _TextLoader), model, path)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{path}{line}: {error.problem}. Correct the YAML there: indent with spaces, "
            "close each bracket, and start a line of notes with #."
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{path}: not readable as text. Save it as UTF-8.") from None


def load_json(path: Path, model: type[EntryT]) -> EntryT:
    """Read a record that the product wrote."""
    try:
        return model.model_validate_json(path.read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}, {'.'.join(map(str, first['loc']))}: {first['msg']}") from None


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
        "model_type": "empty, or not `key: value` pairs. Compare it with the manual's example.",
    }.get(error["type"], f"{typed} is not valid. {error['msg']}.")
    return "".join(f", {place}" for place in places) + f": {problem}"
