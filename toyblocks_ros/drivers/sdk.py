"""Loading a vendor's SDK, with the fix when it is not there."""

from importlib import import_module
from typing import Any

from toyblocks_ros.errors import ToyblocksError


def load_sdk(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        fix = (
            "sudo apt-get install libusb-1.0-0"
            if "libusb" in str(error)
            else "scripts/setup hardware"
        )
        raise ToyblocksError(f"{module} cannot be loaded ({error}). Run: {fix}") from None
