"""The figures by which one rig moves otherwise than another. `toyblocks identify` fits them."""

from typing import Annotated

from pydantic import Field

from toyblocks_ros import files
from toyblocks_ros.robot import fr3

MAX_DELAY, MAX_PAYLOAD = 0.3, 3.0

PerJoint = Annotated[
    tuple[Annotated[float, Field(ge=0, le=20_000)], ...], Field(min_length=7, max_length=7)
]


class Dynamics(files.Entry):
    """Seconds, and SI units at the joints. The joints' defaults are upstream's for its own arm.

    `extra_payload` is weight at the gripper that the arm does not know of, in kilograms.
    From trial to trial, `friction` and `damping` vary by the share `spread`, and `table_friction`
    by half that amount.
    """

    delay: float = Field(0, ge=0, le=MAX_DELAY)
    extra_payload: float = Field(0, ge=-MAX_PAYLOAD, le=MAX_PAYLOAD)
    friction: PerJoint = (1.94, 1.44, 1.24, 1.74, 0.80, 0.57, 0.45)
    damping: PerJoint = (3.60, 3.13, 3.91, 3.85, 2.62, 1.97, 1.17)
    armature: PerJoint = (0.485, 0.495, 0.499, 0.474, 0.313, 0.314, 0.173)
    kp: PerJoint = tuple(fr3.STIFFNESS.tolist())
    kd: PerJoint = tuple(fr3.DAMPING.tolist())
    pad_friction: float = Field(0.7, gt=0, le=3)
    table_friction: float = Field(0.9, gt=0, le=3)
    spread: float = Field(0.2, ge=0, le=0.5)

    @property
    def has_own_control(self) -> bool:
        """Whether commands reach the joints otherwise than through this package's driver."""
        usual = Dynamics()
        return (self.delay, self.kp, self.kd) != (usual.delay, usual.kp, usual.kd)
