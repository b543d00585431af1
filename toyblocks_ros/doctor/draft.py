"""A first rig file, from the devices that are plugged in. Nothing is opened or probed."""

from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

from toyblocks_ros.drivers.realsense import attached
from toyblocks_ros.drivers.sdk import load_sdk


def draft_rig(address: IPv4Address | None, context: Any, ports: list[Path]) -> str:
    """What is not found is left empty, so that the file is refused until it has been filled in."""
    name = load_sdk("pyrealsense2").camera_info.name
    models = {serial: device.get_info(name) for serial, device in attached(context).items()}
    serials = sorted(models, key=lambda serial: "D405" in models[serial])  # It suits the wrist.

    def camera(index: int) -> str:
        if index >= len(serials):
            return '""  # No further RealSense was found.'
        return f'"{serials[index]}"  # {models[serials[index]]}. Check that it is this one.'

    return f"""\
version: 1
kind: real
calibration: calibration.yaml  # Beside this file.
table:
  height: 0.01  # `toyblocks doctor --first-use` measures it.
devices:
  arm:
    address: {address or ""}  # The control box's FCI address.
    payload: 1.1  # Kilograms, as entered in Desk.
  gripper:
    port: {ports[0] if len(ports) == 1 else ""}  # Found: {", ".join(map(str, ports)) or "none"}
  front:
    serial: {camera(0)}
  wrist:
    serial: {camera(1)}
"""
