"""Why the arm was stopped, and whose failure that is."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from toyblocks_ros.errors import ToyblocksError

Cause = Literal[
    "guard", "reflex", "operator_stop", "policy_hung",
    "disarmed", "arm", "arm_link", "gripper", "camera", "node", "disk",
    "policy_link", "camera_moved", "staging", "console",
]  # fmt: skip
# The interventions that alter one command, rather than drop a trajectory or stop the arm.
LIMITS = ("joint_range", "acceleration", "step", "speed", "gripper_range", "envelope")


class Fault(BaseModel):
    model_config = ConfigDict(frozen=True)

    cause: Cause
    detail: str

    @property
    def of_the_driver(self) -> bool:
        """Whether it is down to whoever was moving the arm, rather than to a device."""
        return self.cause in ("guard", "reflex", "operator_stop", "policy_hung")


class RigFault(ToyblocksError):
    """A fault, raised."""

    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(detail)
        self.fault = Fault(cause=cause, detail=detail)


DISARMED = Fault(cause="disarmed", detail="the rig has not been armed")
