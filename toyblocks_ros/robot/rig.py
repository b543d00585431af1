"""The rig file: which devices there are and how they are set."""

import math
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

import numpy as np
from pydantic import Field, model_validator

from toyblocks_ros import files
from toyblocks_ros.arrays import Array
from toyblocks_ros.robot.devices import VIDEO_WIDTH
from toyblocks_ros.robot.dynamics import Dynamics
from toyblocks_ros.shipped import locate
from toyblocks_ros.world.optics import Intrinsics
from toyblocks_ros.world.table import Table

CameraName = Literal["front", "wrist"]
CAMERAS: tuple[CameraName, ...] = get_args(CameraName)

# Upstream's focal lengths, as shares of the image's width.
_FOCAL = {"front": 393.07184 / 640, "wrist": 333.32 / 640}


def upstream_intrinsics(camera: CameraName, width: int, wider_deg: float = 0) -> Intrinsics:
    """`wider_deg` is added to the field of view from left to right."""
    height, focal = width * 9 // 16, _FOCAL[camera] * width
    if wider_deg:
        focal = width / 2 / math.tan(math.atan(width / 2 / focal) + math.radians(wider_deg) / 2)
    return Intrinsics(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)


class Bump(files.Entry):
    """From a scene on, a camera is moved along and turned about its own axes."""

    camera: Annotated[CameraName, files.AnyCase]
    shift: tuple[float, float, float] = (0, 0, 0)
    turn_deg: tuple[float, float, float] = (0, 0, 0)
    scene: int = 1


class Hidden(files.Entry):
    """A twin that has to be calibrated: its cameras stay where `seed` puts them, whatever the
    calibration file says."""

    seed: int = Field(ge=0)
    joint_offset_deg: float = Field(0, ge=0, le=1)
    late_stamps: float = Field(0, ge=0, le=0.04)
    table_height: float | None = Field(None, ge=-0.2, le=0.2)
    bump: Bump | None = None


class TwinSettings(files.Entry):
    """How far the twin is from ideal. A scale of 1 is a typical rig, and 0 is perfect."""

    depth_noise: float = Field(1, ge=0, le=5)
    colour_noise: float = Field(1, ge=0, le=5)
    appearance: float = Field(1, ge=0, le=1)
    calibration_error: float = Field(1, ge=0, le=20)
    camera_latency: float = Field(0.08, ge=0.04, le=1)
    video_width: int = Field(VIDEO_WIDTH, ge=160, le=640, multiple_of=32)
    wider_deg: dict[CameraName, Annotated[float, Field(ge=-20, le=20)]] = {}
    missed_grasps: int = Field(0, ge=0)
    dropped_blocks: int = Field(0, ge=0)
    dynamics: Dynamics = Dynamics()
    hidden: Hidden | None = None


class Region(files.Entry):
    """A box along the base axes."""

    x: tuple[float, float]
    y: tuple[float, float]
    z: tuple[float, float]

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if not all(-5 <= low < high <= 5 for low, high in (self.x, self.y, self.z)):
            raise ValueError("x, y and z are each [lowest, highest], in metres.")
        return self

    @property
    def corners(self) -> Array:
        """The lowest and the highest."""
        return np.transpose([self.x, self.y, self.z])


class Force(files.Entry):
    """Newtons."""

    sideways: float = Field(gt=0, le=200)
    vertical: float = Field(gt=0, le=200)


class GuardSettings(files.Entry):
    """Commands keep `margin` clear of the workspace's sides and of each keep-out box, since the arm
    trails them and cuts corners. `pressing_force` is what upstream's press-and-drag flip needs."""

    workspace: Region = Region(x=(-0.58, 0.96), y=(-0.68, 0.68), z=(-0.1, 1.28))
    keep_out: list[Region] = Field([], max_length=32)
    margin: float = Field(0.08, ge=0, le=0.3)
    force: Force = Force(sideways=40, vertical=60)
    pressing_force: Force = Force(sideways=75, vertical=120)

    @model_validator(mode="after")
    def _check_forces(self) -> Self:
        if any(limit > getattr(self.pressing_force, way) for way, limit in self.force):
            raise ValueError("`force` is over `pressing_force`. Make it no higher.")
        return self

    def most_force(self, presses: bool) -> Force:
        return self.pressing_force if presses else self.force


class ArmSettings(files.Entry):
    address: Annotated[IPv4Address, files.NotEmpty]
    payload: float = Field(1.1, gt=0, le=3)


class GripperSettings(files.Entry):
    port: Annotated[Path, files.NotEmpty]
    force: float = Field(45, ge=20, le=235)
    speed: float = Field(0.15, ge=0.02, le=0.15)


class CameraTopics(files.Entry):
    colour: str = Field(pattern=r"^(/[A-Za-z_]\w*)+$")
    depth: str = Field(pattern=r"^(/[A-Za-z_]\w*)+$")
    info: str = Field(pattern=r"^(/[A-Za-z_]\w*)+$")


class CameraSettings(files.Entry):
    serial: Annotated[str | None, files.NotEmpty] = None
    topics: CameraTopics | None = None
    fps: int = Field(30, ge=10, le=90)

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        if (self.serial is None) == (self.topics is None):
            raise ValueError("give either a RealSense's `serial`, or the `topics` of your driver.")
        return self


class Devices(files.Entry):
    """`emulator` is the folder of a running `toyblocks emulate`, when that stands in for them."""

    arm: ArmSettings
    gripper: GripperSettings
    front: CameraSettings
    wrist: CameraSettings
    emulator: Path | None = None

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.emulator and not self.arm.address.is_loopback:
            raise ValueError("emulated cameras must not guide a real arm. Remove `emulator`.")
        if self.front == self.wrist or (
            self.front.serial and self.front.serial == self.wrist.serial
        ):
            raise ValueError("`front` and `wrist` name the same camera. Correct one of them.")
        return self

    def camera(self, name: CameraName) -> CameraSettings:
        return self.front if name == "front" else self.wrist


class Rig(files.Entry):
    version: files.Version
    kind: Annotated[Literal["twin", "emulated", "real"], files.AnyCase]
    devices: Devices | None = None
    calibration: Annotated[str, files.PathName] = "twin"
    check_drift: bool = True
    table: Table = Table()
    guard: GuardSettings = GuardSettings()
    image_width: int = Field(1280, ge=640, le=1920, multiple_of=32)
    video_hz: float = Field(5, ge=0, le=25)
    twin: TwinSettings = TwinSettings()

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.kind == "real" and self.devices is None:
            raise ValueError("a real rig needs `devices`, with the arm's `address`. Add them.")
        if self.kind != "real" and self.devices is not None:
            raise ValueError("only a real rig has `devices`. Remove them, or set `kind: real`.")
        if self.kind == "emulated" and self.twin.dynamics.has_own_control:
            raise ValueError(
                "on an emulated rig the driver sets the `delay`, `kp` and `kd`. "
                "Remove them, or set `kind: twin`."
            )
        if not self.simulated and self.calibration.lower() == "twin":
            raise ValueError("a real rig needs its own `calibration`. Name that file.")
        return self

    @property
    def simulated(self) -> bool:
        """Whether a stage lays out the blocks and knows the truth."""
        return self.devices is None or self.devices.emulator is not None

    @property
    def hidden(self) -> Hidden | None:
        return self.twin.hidden if self.simulated else None

    @property
    def true_table(self) -> Table:
        """The table that a simulated rig is built with."""
        return self.table.at(self.hidden.table_height if self.hidden else None)

    @property
    def description(self) -> str:
        """What a result from this rig was measured on."""
        return "twin" if self.kind == "twin" else "emulator" if self.simulated else "real arm"

    def intrinsics(self, camera: CameraName, width: int | None = None) -> Intrinsics:
        """A simulated camera's intrinsics, for full frames or for images of another width."""
        wider = self.twin.wider_deg.get(camera, 0)
        return upstream_intrinsics(camera, width or self.image_width, wider)


def read_dynamics(rig: str) -> Dynamics:
    return files.load(locate("rig", rig), Rig).twin.dynamics
