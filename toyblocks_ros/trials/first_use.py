"""What this user has established about a real rig: that it was checked by hand, and rehearsed."""

import hashlib
from pathlib import Path

from pydantic import BaseModel

from toyblocks_ros import files, outputs
from toyblocks_ros.errors import InputError
from toyblocks_ros.robot.rig import Rig


class FirstUse(BaseModel):
    """It is kept apart from the rig file, so that a copied file does not bring it along."""

    version: files.Version = 1
    touched_height: float
    rehearsed: bool = False

    @staticmethod
    def load(rig: Rig) -> "FirstUse | None":
        path, fix = _path(rig), "Run `toyblocks doctor --first-use` on the rig again."
        return files.parse_record(files.read(path), FirstUse, path, fix) if path.exists() else None

    def save(self, rig: Rig) -> None:
        path = _path(rig)
        path.parent.mkdir(parents=True, exist_ok=True)
        outputs.put(path, self.model_dump_json().encode())


def require_first_use(rig: Rig, name: str | None) -> None:
    if rig.kind == "real" and FirstUse.load(rig) is None:
        raise InputError(
            "this rig is new, and its table and gripper have not been checked by hand. "
            f"Run: toyblocks doctor --first-use --rig {name or 'RIG'}"
        )


def _path(rig: Rig) -> Path:
    """Another arm, gripper or table is a new rig."""
    assert rig.devices is not None
    identity = f"{rig.devices.arm.address} {rig.devices.gripper.port} {rig.table.model_dump_json()}"
    return outputs.state_folder() / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.json"
