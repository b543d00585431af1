"""What an emulator can be made to do."""

from typing import Literal, get_args

Injection = Literal[
    "reflex", "user_stop", "arm_link_lost", "wrong_version", "push",
    "gripper_silent", "gripper_corrupt", "gripper_slow", "gripper_stuck",
    "front_frozen", "wrist_frozen", "guide_to_table",
]  # fmt: skip
INJECTIONS: tuple[Injection, ...] = get_args(Injection)
