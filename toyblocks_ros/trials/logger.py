"""The trial logger: lays out each scene, hands the arm to the policy, judges and records."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import takewhile
from typing import Any

from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.cell import Cell
from toyblocks_ros.graph.messages import BlockPose, Ending, Goal
from toyblocks_ros.graph.node import Finished, Mail
from toyblocks_ros.graph.ticking import next_tick, resume
from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.motion.eyes import Eyes
from toyblocks_ros.motion.hands import Hands, StepFailed
from toyblocks_ros.motion.mover import Mover
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.faults import Fault, RigFault
from toyblocks_ros.trials.attendant import Attendant
from toyblocks_ros.trials.audit import audit
from toyblocks_ros.trials.desk import Desk
from toyblocks_ros.trials.drift_check import DriftCheck
from toyblocks_ros.trials.first_use import FirstUse
from toyblocks_ros.trials.judge import Judge
from toyblocks_ros.trials.operator import Operator
from toyblocks_ros.trials.recording import Recording
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.script import script
from toyblocks_ros.trials.setup import IMPROVISED, REHEARSAL, Trial
from toyblocks_ros.trials.steward import Steward
from toyblocks_ros.world.layout import Cube

_SETTLE = 0.5  # Seconds from the arm's stop to the state that counts.
_TRIES = 3  # Of one trial, before rig faults end the run.
_DRY_RUN = 15.0


class TrialLogger:
    def __init__(
        self,
        run: Run,
        operator: Operator | None,
        on_verdict: Callable[[Verdict], None],
    ) -> None:
        self._run, self._operator, self._on_verdict = run, operator, on_verdict
        self._desk = operator if isinstance(operator, Desk) else None
        self._cell = Cell(topics.FROM_LOGGER, run.setup.calibration)
        self._mover = mover = Mover(self._cell, run.area, run.envelope())
        self._eyes = Eyes(self._cell, mover, run.blocks, run.area)
        self._steward = Steward(self._cell, mover, run, operator)
        self._attendant = self._desk and Attendant(
            run, self._desk, self._steward, self._eyes, self._record
        )
        self._drift = DriftCheck(run, self._cell)
        self._task = self._run_all([])
        self._open: Recording | None = None
        self._fatal: RigFault | None = None
        run.reserve_space()

    def take(self, trials: Iterable[Trial]) -> None:
        """Run these next. The last ones have to be over, or not begun."""
        self._task.close()
        self._task = self._run_all(list(trials))

    def tick(self, now: int, inbox: Mail) -> Mail:
        cell = self._cell
        cell.receive(now, inbox)
        if self._fatal:
            raise self._fatal
        try:
            if self._open:
                self._open.write(now, inbox)
            if not resume(self._task):
                raise Finished
            if self._desk and (fault := self._desk.tick(now, inbox, cell.outbox)):
                self._steward.latch(fault)
            if self._open:
                self._open.write(now, cell.outbox)
        except OSError as error:  # The stop goes out on this tick, and the run ends on the next.
            self._fatal = RigFault("disk", f"the run cannot be recorded ({error}). Free some space")
            self._steward.send("stop", "disk", fault=self._fatal.fault)
            self._run.release_space()
            if recording := self._open:
                self._open = None
                self._on_verdict(
                    recording.abandon(now, outcome="rig_fault", **self._fatal.fault.model_dump())
                )
        return cell.outbox

    def close(self, cause: str) -> None:
        self._task.close()
        self._run.release_space()
        if self._open:
            self._conclude(self._open, outcome="interrupted", cause="interrupted", detail=cause)

    def _conclude(self, recording: Recording, **fields: Any) -> Verdict:
        verdict = recording.conclude(self._cell.now, **fields)
        self._open = None
        self._cell.outbox.put(topics.VERDICT, verdict)
        self._on_verdict(verdict)
        return verdict

    async def _run_all(self, trials: list[Trial]) -> None:
        setup = self._run.setup
        await self._steward.connected()
        record = (
            FirstUse.load(setup.rig) if setup.rig.kind == "real" and not setup.dry_run else None
        )
        if record and not record.rehearsed:
            for slot in range(len(setup.policies)):
                await self._rehearse(Trial(trials[0].scene, REHEARSAL, slot))
            record.model_copy(update={"rehearsed": True}).save(setup.rig)
        for trial in takewhile(lambda _: not self._run.decided, trials):
            await self._run_one(trial)
        if self._attendant:
            await self._attendant.finish()

    async def _rehearse(self, trial: Trial) -> None:
        """Until the policy has moved the arm through a slow trial with nothing stopping it."""
        while (verdict := await self._run_one(trial)).ended == "stopped":
            pass
        if (
            verdict.ended == "policy_error"
            or topics.FROM_POLICY.trajectory.name not in verdict.streams
        ):
            raise ToyblocksError(
                "the policy did not get through the new rig's slow rehearsal. "
                "Mend the policy or the scene"
            )

    async def _run_one(self, trial: Trial) -> Verdict:
        """Run a trial, and again if it was stopped through no doing of the policy's."""
        faults = 0
        while True:
            cell, stagehand = self._cell, self._steward.stagehand
            began, calls = cell.now, stagehand.calls
            await (self._attendant or self._steward).ready(trial)
            spent = {"reset_s": (cell.now - began) / fr3.SECOND, "calls": stagehand.calls - calls}
            verdict = await self._record(trial, **spent)
            if verdict.finished:
                return verdict
            if verdict.cause == "camera_moved" and self._run.rig.kind != "real":
                raise ToyblocksError(verdict.detail)  # Nobody is there to put it back.
            if (
                faults := faults + (verdict.outcome == "rig_fault" and verdict.cause != "console")
            ) == _TRIES:
                if verdict.cause == "staging":  # It stays pending, and the others go on.
                    return verdict
                raise ToyblocksError(
                    f"scene {trial.scene} met {_TRIES} rig faults, the last: {verdict.detail}"
                )

    async def _record(self, trial: Trial, **fields: Any) -> Verdict:
        self._open = recording = Recording(self._run, trial, self._cell.now)
        recording.fields |= fields
        if self._desk:
            self._desk.trial = trial
        try:
            result = await self._try(trial, recording)
        except RigFault as error:
            await self._steward.request("stop", fault=error.fault)
            outcome = "interrupted" if error.fault.cause == "operator_stop" else "rig_fault"
            result = {"outcome": outcome, **error.fault.model_dump()}
        verdict = self._conclude(recording, **result)
        await next_tick()
        return verdict

    async def _try(self, trial: Trial, recording: Recording) -> dict[str, Any]:
        run, setup, cell, steward = self._run, self._run.setup, self._cell, self._steward
        scene, speed = setup.scenes[trial.scene], setup.speed_of(trial)
        rules, cubes = scene.rules(run.blocks, run.area), scene.lay_out(run.blocks, run.area)
        if setup.rig.simulated and setup.reset is None and trial.scene < IMPROVISED:
            await steward.stagehand.by_stage(trial, recording.name)
        else:
            await next_tick()  # The log begins then, and has to hold the first look.
        first = cell.latest(topics.TRUTH) if setup.rig.simulated else None
        await steward.watched(self._drift.check())
        judge = Judge(self._eyes, rules, run.area)
        by_camera = setup.judge == "camera" and not setup.dry_run
        if setup.judge != "truth":
            await steward.watched(judge.note_start(cubes) if by_camera else cell.observe("front"))
        recording.fields["layout"] = [BlockPose.of(cube) for cube in judge.start]
        cubes = judge.start or cubes
        if scene.task and scene.task.skill == "place" and not setup.dry_run:
            await self._hand_over(rules.word[0], cubes, speed)

        steps = script(scene.task, rules.word, cubes, run.area)
        goal = {"word": rules.word, "script": steps, "policy": setup.policy_of(trial)}
        limit = _DRY_RUN if setup.dry_run else scene.time_limit / speed
        ended, cause, detail = await self._let_policy_drive(recording, goal, limit, speed)
        result: dict[str, Any] = {"ended": ended, "detail": detail}
        if setup.dry_run:
            return result | {"outcome": "unsure", "cause": "dry_run"}
        if scene.impossible != (ended == "impossible"):
            cause = cause or ("not_refused" if scene.impossible else "wrongly_refused")
        if first is not None:
            last = cell.latest(topics.TRUTH)
            missed = cause or (None if scene.impossible else audit(rules, run.area, first, last))
            result |= {"truth": missed is None, "truth_cause": missed}
            cause = missed if setup.judge == "truth" else cause
        if cause or scene.impossible or setup.judge == "truth":
            return result | {"outcome": "failure" if cause else "success", "cause": cause}
        if self._operator and not by_camera:
            done = f"Was it done: {scene.title}" if scene.task else f"Does {scene.word} stand"
            question = f"{done}, with no other block disturbed? S: success, F: failure"
            passed = await self._operator.ask(question, keys="sf") == "s"
            return result | {
                "outcome": "success" if passed else "failure",
                "cause": None if passed else "operator",
            }
        await steward.request("take", f"{recording.name}/judge", speed=speed)
        held = cell.kinematics.along(cell.measured, fr3.FINGERTIPS) if cell.holding else None
        outcome, cause = await steward.watched(judge.decide(cell.measured[7], held))
        await steward.request("stop", f"{recording.name}/end")
        return result | {"outcome": outcome, "cause": cause}

    async def _hand_over(self, label: str, cubes: list[Cube], speed: float) -> None:
        """A trial of `place` begins with the block in the gripper."""
        cell, steward = self._cell, self._steward
        self._eyes.reset(cubes)
        block = next(cube for cube in self._eyes.belief.cubes if cube.label == label)
        await steward.request("take", speed=speed)
        with suppress(StepFailed):
            await steward.watched(Hands(cell, self._mover, self._eyes, self._run.area).pick(block))
        self._mover.grip = None
        if not cell.holding:
            raise RigFault("staging", f"the rig could not pick {label} for the policy to place")

    async def _let_policy_drive(
        self, recording: Recording, goal: dict[str, Any], limit: float, speed: float
    ) -> tuple[Ending, str | None, str]:
        """How it ended, the cause if that alone fails the trial, and any detail."""
        cell, steward, name = self._cell, self._steward, recording.name
        card = self._run.setup.policies[goal["policy"]].card
        await steward.request("take", f"{name}/policy", speed=speed, presses=card.presses)
        if fault := steward.fault:  # It came before the policy had the arm.
            raise RigFault(fault.cause, fault.detail)
        cell.outbox.put(topics.GOAL, Goal(id=cell.lease, stamp=cell.now, speed=speed, **goal))
        stopped: Fault | None = None
        try:
            ended, cause, detail = await steward.watched(self._wait_for_policy(recording, limit))
        except RigFault as error:
            stopped = error.fault
        cell.outbox.put(topics.GOAL, Goal(id=f"{name}/stop", stamp=cell.now, word=None))
        await steward.request("stop", f"{name}/stop")
        control = cell.latest(topics.CONTROL_STATUS)
        recording.fields |= {"interventions": control.interventions, "commands": control.commands}
        await cell.settle()
        await cell.sleep(_SETTLE)
        if fault := stopped or steward.fault:
            if not fault.of_the_driver:
                raise RigFault(fault.cause, fault.detail)
            return "stopped", fault.cause, fault.detail
        return ended, cause, detail

    async def _wait_for_policy(
        self, recording: Recording, limit: float
    ) -> tuple[Ending, str | None, str]:
        cell, began, lease = self._cell, self._cell.now, self._cell.lease
        has_agent = self._run.setup.policies[recording.fields["policy"]].card.agent
        # A policy may well begin with a long computation, and answer only after it.
        while cell.now - began < limit * fr3.SECOND:
            recording.fields["duration_s"] = (cell.now - began) / fr3.SECOND
            status = cell.newest(topics.GOAL_STATUS)
            match status.state if status and status.id == lease else None:
                case "waiting" if has_agent:  # Its own budgets bound that.
                    before = cell.now
                    await next_tick()
                    began += cell.now - before
                    continue
                case "link_lost" if status:
                    hidden = "a policy's server gave no answer. The trial's log says which"
                    raise RigFault(
                        "policy_link", hidden if self._run.setup.blind else status.detail
                    )
                case "policy_error" as ended if status:
                    return ended, status.cause or ended, status.detail
                case "done" | "impossible" | "gave_up" as ended if status:
                    return ended, None, status.detail
            if self._run.setup.dry_run and recording.health.counts[topics.STEP] > 1:
                break  # Nothing has moved, so later steps would only repeat the first.
            await next_tick()
        return "time_limit", None, ""
