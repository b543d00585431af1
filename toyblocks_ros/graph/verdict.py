"""How a trial came out: a message, a log's last word, and a line of `trials.jsonl`."""

from typing import Literal

from pydantic import BaseModel, computed_field

from toyblocks_ros.graph.messages import ActionCounts, BlockPose, Ending, Json

Outcome = Literal["success", "failure", "unsure", "rig_fault", "interrupted"]


class Stream(BaseModel):
    count: int
    longest_gap_s: float


class Verdict(Json):
    """`truth` and `truth_cause` are the twin's audit, and never shape the outcome."""

    scene: int
    repeat: int
    slot: int = 0
    policy: int = 0
    word: str
    skill: str | None = None
    log: str
    outcome: Outcome
    cause: str | None
    detail: str = ""
    ended: Ending | None = None
    duration_s: float = 0.0
    steps: int = 0
    turns: int = 0
    tool_calls: int = 0
    tokens: int = 0
    reset_s: float = 0.0
    calls: int = 0
    layout: list[BlockPose] = []
    interventions: dict[str, int] = {}
    commands: int = 0
    actions: ActionCounts | None = None
    rehearsal: bool = False
    control_hz: float | None = None
    largest_lag: float | None = None
    streams: dict[str, Stream] = {}
    incomplete: list[str] = []
    truth: bool | None = None
    truth_cause: str | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def success(self) -> bool | None:
        return {"success": True, "failure": False}.get(self.outcome)

    @property
    def finished(self) -> bool:
        """Whether the trial got a result, so that `--resume` does not run it again."""
        return self.outcome not in ("interrupted", "rig_fault")
