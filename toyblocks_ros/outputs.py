"""Making folders and writing files, so that nothing is overwritten or left half done."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from toyblocks_ros.errors import InputError

OR_RESUME = ", or add --resume to go on with it"


def replace(path: Path, text: str) -> Path | None:
    """Write a file. One that is there already is kept, under the name that this returns."""
    path, kept = path.resolve(), None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            kept = path.with_stem(f"{path.stem}.until-{datetime.now():%Y-%m-%d_%H-%M-%S.%f}")
            put(kept, path.read_bytes())
        put(path, text.encode())
    except OSError as error:
        raise InputError(f"cannot write {path} ({error.strerror}). Name another file.") from None
    return kept


def put(path: Path, data: bytes) -> None:
    """Write a file, whole or not at all."""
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


def require_new(path: Path | None, or_else: str = "") -> None:
    if path and path.exists():
        raise InputError(f"--out: {path} already exists. Name a new one{or_else}.")


def new_folder(folder: Path) -> None:
    """Make the folder that `--out` names."""
    require_new(folder)
    try:
        folder.mkdir(parents=True)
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
