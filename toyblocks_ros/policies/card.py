"""The policy card: which high level runs with which low level."""

import hashlib
import inspect
import pkgutil
import sys
from contextlib import redirect_stdout
from pathlib import Path

from pydantic import Field, ValidationInfo, field_validator

from toyblocks_ros import files
from toyblocks_ros.errors import InputError, suggest

BUILT_IN = {
    "high_level": {
        "planner": "toyblocks_ros.policies.planner:Planner",
        "oracle": "toyblocks_ros.policies.oracle:Oracle",
    },
    "low_level": {"skills": "toyblocks_ros.policies.skills:Skills"},
}


class Card(files.Entry):
    """Each level is a built-in name or `module:Class`. A decision takes `latency` seconds."""

    version: files.Version
    high_level: str
    low_level: str
    latency: float = Field(0.2, ge=0, le=60)

    @field_validator("high_level", "low_level")
    @classmethod
    def _check_name(cls, name: str, info: ValidationInfo) -> str:
        known = BUILT_IN[str(info.field_name)]
        if ":" not in name and name.lower() not in known:
            raise ValueError(f"no level is called '{name}'. {suggest(name, known)}")
        return name if ":" in name else name.lower()

    @property
    def sees_truth(self) -> bool:
        return self.high_level == "oracle"

    def levels(self) -> tuple[type, type]:
        """The high level's class and the low level's. This imports their modules."""
        return _resolve("high_level", self.high_level), _resolve("low_level", self.low_level)

    def digest(self) -> str:
        """Changes when the source file of either level does."""
        sources = (Path(inspect.getfile(level)).read_bytes() for level in self.levels())
        return hashlib.sha256(b"".join(sources)).hexdigest()


def _resolve(level: str, name: str) -> type:
    try:
        with redirect_stdout(sys.stderr):
            found: type = pkgutil.resolve_name(BUILT_IN[level].get(name, name))
    except Exception as error:
        raise InputError(
            f"{level}: cannot load '{name}' ({type(error).__name__}: {error}). "
            "Its module has to be installed or on PYTHONPATH, and to import cleanly."
        ) from None
    method = {"high_level": "decide", "low_level": "perform"}[level]
    if not inspect.iscoroutinefunction(getattr(found, method, None)):
        raise InputError(f"{level}: '{name}' has no `async def {method}`. Add it.")
    return found
