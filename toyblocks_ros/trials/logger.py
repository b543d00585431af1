"""The trial logger: lays out each scene, hands the arm to the policy, judges and records."""

from collections.abc import Callable, Iterable
from typing import Any

from toyblocks_ros.graph import topics
from toyblocks_ros.graph.cell import Cell, RigFault, next_tick, resume
from toyblocks_ros.graph.messages import BlockPose, Ending, Goal, LayOut, LeaseRequest, Truth
from toyblocks_ros.graph.node import Finished, Mail
from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.motion.eyes import Eyes
from toyblocks_ros.motion.mover import Mover
from toyblocks_ros.robot import fr3
from toyblocks_ros.trials.judge import Judge
from toyblocks_ros.trials.log import LogWriter
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import Trial
from toyblocks_ros.world.rules import Rules

_SETTLE = 0.5  # Seconds from the arm's stop to the state that counts.


class TrialLogger:
    def __init__(
        self, run: Run, trials: Iterable[Trial], on_verdict: Callable[[Verdict], None]
    ) -> None:
        self._run, self._on_verdict = run, on_verdict
        self._cell = Cell(topics.FROM_LOGGER, run.setup.calibration)
        self._eyes = Eyes(self._cell, Mover(self._cell, run.area), run.blocks, run.area)
        self._task = self._run_all(trials)
        self._log: LogWriter | None = None
        self._so_far: dict[str, Any] = {}  # The fields of the open trial's verdict.
        self._opened = 0

    def tick(self, now: int, inbox: Mail) -> Mail:
        cell = self._cell
        cell.receive(now, inbox)
        self._record(inbox)
        try:
            going = resume(self._task)
        except RigFault as fault:
            self._conclude(outcome="rig_fault", cause="no_answer", detail=str(fault))
            raise
        if not going:
            raise Finished
        self._record(cell.outbox)
        return cell.outbox

    def close(self, cause: str) -> None:
        self._task.close()
        self._conclude(outcome="interrupted", cause="interrupted", detail=cause)

    def _record(self, mail: Mail) -> None:
        for topic, message in mail:
            if self._log is not None and message.stamp >= self._opened:
                self._log.write(self._cell.now, topic, message)
                self._so_far["steps"] += topic is topics.STEP

    def _conclude(self, **fields: Any) -> None:
        """Write the verdict to the open log, if there is one, and then to the run."""
        cell, log, self._log = self._cell, self._log, None
        if log is not None:
            verdict = Verdict(stamp=cell.now, **self._so_far | fields)
            cell.outbox.put(topics.VERDICT, verdict)
            log.write(cell.now, topics.VERDICT, verdict)
            log.close()
            self._run.append(verdict)
            self._on_verdict(verdict)

    async def _run_all(self, trials: Iterable[Trial]) -> None:
        for trial in trials:
            await self._run_one(trial)
            await next_tick()

    async def _run_one(self, trial: Trial) -> None:
        run, cell = self._run, self._cell
        scene = run.setup.scenes[trial.scene]
        word, cubes = run.blocks.word(scene.word), scene.lay_out(run.blocks, run.area)
        rules = Rules(word, run.blocks, run.area.table.height)
        log, self._log = run.begin(trial)
        name = log.removesuffix(".mcap")
        self._so_far = {"id": name, "log": log, "word": scene.word, "steps": 0, **trial._asdict()}

        poses = [BlockPose.of(cube) for cube in cubes]
        request = LayOut(id=name, stamp=cell.now, seed=[run.setup.seed, *trial], blocks=poses)
        cell.outbox.put(topics.LAY_OUT, request)
        self._log.write(cell.now, topics.LAY_OUT, request)
        self._opened = cell.now + fr3.TICK  # Anything stamped earlier is of the last trial.
        first = await cell.reply(topics.TRUTH, lambda truth: truth.id == name)
        judge = Judge(self._eyes, rules)
        await judge.note_start(cubes)

        ended, detail = await self._let_policy_drive(name, word, scene.time_limit)
        await cell.settle()
        await cell.sleep(_SETTLE)
        truth_cause = _audit(rules, first, cell.latest(topics.TRUTH))
        interventions = cell.latest(topics.CONTROL_STATUS).interventions
        cause: str | None
        if ended in ("guard", "policy_error"):
            outcome, cause, truth_cause = "failure", ended, ended
        else:
            await self._lease(f"{name}/judge")
            outcome, cause = await judge.decide(cell.measured[7], may_move=not cell.holding)
            await self._lease(f"{name}/end", stop=True)
        self._conclude(
            outcome=outcome,
            cause=cause,
            detail=detail,
            ended=ended,
            interventions=interventions,
            truth=truth_cause is None,
            truth_cause=truth_cause,
        )

    async def _let_policy_drive(
        self, name: str, word: list[str], limit: float
    ) -> tuple[Ending, str]:
        cell, lease = self._cell, f"{name}/policy"
        await self._lease(lease)
        began = cell.now
        cell.outbox.put(topics.GOAL, Goal(id=lease, stamp=began, word=word))
        await cell.reply(topics.GOAL_STATUS, lambda status: status.id == lease)
        while not (ending := self._ending(timed_out=cell.now - began >= limit * fr3.SECOND)):
            self._so_far["duration_s"] = (cell.now - began) / fr3.SECOND
            await next_tick()
        cell.outbox.put(topics.GOAL, Goal(id=f"{name}/stop", stamp=cell.now, word=None))
        await self._lease(f"{name}/stop", stop=True)
        return ending

    def _ending(self, timed_out: bool) -> tuple[Ending, str] | None:
        status = self._cell.latest(topics.GOAL_STATUS)
        if fault := self._cell.latest(topics.CONTROL_STATUS).fault:
            return "guard", fault
        if status.state != "accepted" and status.state != "cancelled":
            return status.state, status.detail
        return ("time_limit", "") if timed_out else None

    async def _lease(self, name: str, stop: bool = False) -> None:
        cell = self._cell
        cell.lease = name
        cell.outbox.put(topics.LEASE, LeaseRequest(id=name, stamp=cell.now, stop=stop))
        await cell.reply(topics.CONTROL_STATUS, lambda status: status.id == name)


def _audit(rules: Rules, first: Truth, last: Truth) -> str | None:
    """The rule that the trial broke, by the twin's truth."""
    start, end = ([block.cube() for block in truth.blocks] for truth in (first, last))
    moving = any(
        fast and cube.label in rules.word for cube, fast in zip(end, last.moving, strict=True)
    )
    return rules.miss(start, end, last.gripper_width, moving)
