"""The rig file: which devices there are and how they are set."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from toyblocks_ros import files
from toyblocks_ros.world.optics import Intrinsics
from toyblocks_ros.world.table import Table

CameraName = Literal["front", "wrist"]
CAMERAS: tuple[CameraName, ...] = get_args(CameraName)

# Upstream's focal lengths, as shares of the image's width.
_FOCAL = {"front": 393.07184 / 640, "wrist": 333.32 / 640}


class TwinSettings(files.Entry):
    """How far the twin is from ideal. A scale of 1 is a typical rig, and 0 is perfect."""

    depth_noise: float = Field(1, ge=0, le=5)
    colour_noise: float = Field(1, ge=0, le=5)
    appearance: float = Field(1, ge=0, le=1)
    joint_friction: float = Field(1, ge=0, le=3)
    calibration_error: float = Field(1, ge=0, le=20)
    camera_latency: float = Field(0.08, ge=0.04, le=1)
    missed_grasps: int = Field(0, ge=0)
    dropped_blocks: int = Field(0, ge=0)


class Rig(files.Entry):
    version: files.Version
    kind: Annotated[Literal["twin"], files.AnyCase]
    calibration: str = "twin"
    table: Table = Table()
    image_width: int = Field(1280, ge=640, le=1920, multiple_of=32)
    video_hz: float = Field(5, ge=0, le=25)
    twin: TwinSettings = TwinSettings()

    def intrinsics(self, camera: CameraName, width: int | None = None) -> Intrinsics:
        """A camera's intrinsics, for full frames or for images of another width."""
        width = width or self.image_width
        height = width * 9 // 16
        focal = _FOCAL[camera] * width
        return Intrinsics(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)
