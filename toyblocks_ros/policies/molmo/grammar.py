"""What Molmo 2 is asked and how it answers, and the shorter form of an answer on the wire."""

import re
from typing import NamedTuple, cast, get_args

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph.messages import Instruction
from toyblocks_ros.policies.pictures import FRAME
from toyblocks_ros.policies.settings import MolmoSettings, Variant

MOST_TOKENS = 256

_PREAMBLES: dict[Variant, str] = {
    "plan": "plan. ",
    "plan_stack": "point to stack blocks. plan. ",
    "plan_all": "point to all blocks. plan. ",
    "stack": "point to stack blocks. ",
    "all": "point to all blocks. ",
    "target": "",
}
_SKILLS = set(get_args(Instruction)) - {"spell", "done"}
_LONGEST = 10_000
_ACTION = re.compile(
    r"(?P<label>(?:block )?\S{1,40} )?"
    r'<points coords="\d+ \d+ (?P<x>\d{1,6}) (?P<y>\d{1,6})\b[^"]*">'
    r"[^<]*</points>(?P<skill>[^<]+)\Z"
)
_COMMAND = re.compile(r"(?P<skill>[a-z ]+?)(?: <(?P<u>-?\d{1,6}), ?(?P<v>-?\d{1,6})>)?")


class Command(NamedTuple):
    """`point` is in the 640x360 frame. `words` is what the next question repeats."""

    instruction: Instruction
    point: tuple[int, int] | None = None
    words: str = ""

    def __str__(self) -> str:
        return self.instruction + (" <{}, {}>".format(*self.point) if self.point else "")


def goal(word: list[str]) -> str:
    return " ".join(["stack", *(each.upper() if len(each) == 1 else each.lower() for each in word)])


def question(goal: str, previous: str, variant: Variant) -> str:
    history = f"previous action: {previous}. " if previous else ""
    return f"{history}{goal}. {_PREAMBLES[variant]}point to target. predict action."


def window(settings: MolmoSettings) -> tuple[int, int, int, int]:
    """The part of the frame that the model sees."""
    left, top, right, bottom = settings.crop or (0, 0, *FRAME)
    return left, top, min(right, FRAME[0]), min(bottom, FRAME[1])


def words(instruction: str, target: str, point: Array, settings: MolmoSettings) -> str:
    """The step that `read_reply` reads. `target` is a block's label, or `table`."""
    left, top, right, bottom = window(settings)
    x = (point[0] - left) / (right - left)
    y = (point[1] + (settings.point_offset or 0) - top) / (bottom - top)
    label = target if target == "table" else f"block {target}".strip()
    x, y = (min(max(round(1000 * share), 0), 999) for share in (x, y))
    return f'{label} <points coords="1 1 {x:03} {y:03}">{label}</points> {instruction}'


def read_reply(reply: str, settings: MolmoSettings) -> Command | None:
    """Only the last tag and the words after it count. Its numbers are thousandths of the window."""
    reply = reply.strip()[-_LONGEST:]
    if reply.endswith("done"):
        return Command("done", None, "done")
    match = _ACTION.search(reply)
    if match is None or (skill := match["skill"].strip()) not in _SKILLS:
        return None
    left, top, right, bottom = window(settings)
    u = left + int(match["x"]) / 1000 * (right - left)
    v = top + int(match["y"]) / 1000 * (bottom - top) - (settings.point_offset or 0)
    return Command(cast(Instruction, skill), (round(u), round(v)), match[0])


def read_command(text: str) -> Command | None:
    """The inverse of `str`. Only `place on table` and `done` may come without a point."""
    match = _COMMAND.fullmatch(text.strip()[:_LONGEST])
    if match is None or match["skill"] not in _SKILLS | {"done"}:
        return None
    point = (int(match["u"]), int(match["v"])) if match["u"] else None
    if point is None and match["skill"] not in ("place on table", "done"):
        return None
    return Command(cast(Instruction, match["skill"]), point)
