"""Checking that an optional dependency is installed, without the time that loading it takes."""

from importlib.util import find_spec

from toyblocks_ros.errors import ToyblocksError


def require(extra: str, *modules: str, or_else: str = "") -> None:
    """`extra` is what `scripts/setup` takes to install the modules."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise ToyblocksError(
            f"this needs {' and '.join(missing)}. Run `scripts/setup {extra}` in the "
            f"checkout{or_else}."
        )
