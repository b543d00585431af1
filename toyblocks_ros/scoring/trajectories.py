"""Making a set of trajectories in pairs: the same start, with a harmless and a fatal change."""

import io
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing, redirect_stderr
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image

from toyblocks_ros import outputs
from toyblocks_ros.arrays import Array
from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.exporting.setups import prompt
from toyblocks_ros.exporting.sheets import write_joints
from toyblocks_ros.nodes.in_process import run_in_process
from toyblocks_ros.nodes.stopping import Stop
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.replay.motion import pinch_points
from toyblocks_ros.replay.playback import Track
from toyblocks_ros.replay.simulate import from_truth
from toyblocks_ros.robot import fr3
from toyblocks_ros.scoring import cases
from toyblocks_ros.scoring.cases import Answer, Case, CaseSet, Scope, Start, State, Task
from toyblocks_ros.scoring.changes import changed, interactions
from toyblocks_ros.shipped import locate
from toyblocks_ros.trials.prepare import Options, load_rig, prepare
from toyblocks_ros.trials.setup import work_area
from toyblocks_ros.twin.camera import TwinCamera
from toyblocks_ros.twin.render import Renderer
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.generate import generate
from toyblocks_ros.world.scenes import dump_scenes

_RIG = "{version: 1, kind: twin, video_hz: 0, twin: {calibration_error: 0}}"
_SKILLS: dict[Task, list[str | None]] = {
    "pick-and-place": ["stack"],
    "flip": ["flip-left", "flip-right", "flip-forward", "flip-backward"],
    "rotate": ["rotate-cw", "rotate-ccw"],
    "mixed": [None],
}
_DRAWS, _SCENES = 20, 10  # Of a change to one trajectory, and of a scene for one pair.


class _Variant(NamedTuple):
    commands: Array
    track: Track
    change: str
    success: bool
    spans: dict[Scope, tuple[int, int]]


class SetMaker:
    def __init__(self, out: Path, seed: int, scratch: Path) -> None:
        self._out, self._seed, self._scratch = out, seed, scratch
        self._rng, self._cases = np.random.default_rng(seed), list[Case]()
        (scratch / "rig.yaml").write_text(_RIG)
        self._rig, self._calibration = load_rig(str(scratch / "rig.yaml"))
        self._blocks = BlockSet.load(locate("blocks"))
        self._area = work_area(self._rig, self._calibration, self._blocks.edge)

    def make(self, pairs: int) -> CaseSet:
        names = iter(self._rng.permutation(4 * pairs * len(cases.TASKS)))
        with closing(Renderer(self._rig, self._blocks)) as renderer:
            camera = TwinCamera("front", self._rig, self._calibration, renderer)
            for task in cases.TASKS:
                for number in range(pairs):
                    print(f"{task}: pair {number + 1} of {pairs}", file=sys.stderr)
                    title, goal, *pair = self._pair(task, number)
                    for variant in pair:
                        for scope in cases.SCOPES:
                            case = Case(id=f"{next(names):05}", task=task, scope=scope, goal=title)
                            self._write(case, variant, goal, camera)
        view = self._area.front
        found = CaseSet(
            seed=self._seed,
            table=self._area.table,
            intrinsics=view.intrinsics,
            camera_pose=view.pose.ravel().tolist(),
            cases=sorted(self._cases, key=lambda case: case.id),
        )
        (self._out / "blocks.zip").write_bytes(self._blocks.pack())
        (self._out / "set.json").write_text(found.model_dump_json(indent=1))
        return found

    def _pair(self, task: Task, number: int) -> tuple[str, Track, _Variant, _Variant]:
        for _ in range(_SCENES):
            if (log := self._success(task, number)) is None:
                continue
            goal = _played(log, log.motion.commanded[: log.driven.stop + fr3.ticks(0.5)])
            drawn = [next(self._variants(log, goal, success), None) for success in (True, False)]
            if drawn[0] and drawn[1]:
                return prompt(log), goal, drawn[0], drawn[1]
        raise ToyblocksError(f"no pair of {task} trajectories was found. Try another --seed")

    def _success(self, task: Task, number: int) -> Logged | None:
        """A trial of the built-in policy among lettered blocks, which need no depth to be found."""
        rng, blocks, folder = self._rng, self._blocks, self._scratch / "run"
        pool = [block for block in blocks.choose("seen") if block.is_letter]
        word = " ".join(rng.choice([block.label for block in pool], 2, replace=False))
        scene = generate(
            rng, word, blocks, pool, self._area, "medium" if task == "mixed" else "easy"
        )
        (scenes := self._scratch / "scene.yaml").write_text(dump_scenes([scene]))
        shutil.rmtree(folder, ignore_errors=True)
        options = Options(
            skill=_SKILLS[task][number % len(_SKILLS[task])],
            rig=str(self._scratch / "rig.yaml"),
            scenes=str(scenes),
            seed=int(rng.integers(2**31)),
            out=folder,
        )
        with redirect_stderr(io.StringIO()):
            run_in_process(run := prepare(options))
        if run.pending():
            raise ToyblocksError(Stop(folder).cause)
        verdict = run.verdicts()[-1]
        return Logged(folder / verdict.log, exact=True) if verdict.truth else None

    def _variants(self, log: Logged, goal: Track, success: bool) -> Iterator[_Variant]:
        """Those that succeed, or fail, by the task's rules and by both scopes' goals alike."""
        rng, ticks, rules = self._rng, len(goal.joints), log.scene.rules(log.blocks, log.area)
        commands = log.motion.commanded[:ticks]
        for _ in range(_DRAWS):
            at = (found := interactions(commands))[rng.integers(len(found))]
            size = rng.uniform(0.05, 0.5) if success else rng.uniform(0.4, 1)
            if (drawn := changed(rng, commands, at, size)) is None:
                continue
            track = _played(log, drawn[0])
            spans: dict[Scope, tuple[int, int]] = {"whole": (0, ticks - 1)}
            spans["interaction"] = at.span(ticks)
            outcomes = {rules.miss(track.cubes(0), track.cubes(-1), fr3.OPEN) is None} | {
                cases.reaches(_state(track, last).cubes(), _state(goal, last).cubes())
                for _, last in spans.values()
            }
            on_table = track.centres[..., 2].min() > log.area.table.height
            if outcomes == {success} and on_table:
                yield _Variant(drawn[0], track, drawn[1], success, spans)

    def _write(self, case: Case, variant: _Variant, goal: Track, camera: TwinCamera) -> None:
        (first, last), track = variant.spans[case.scope], variant.track
        given, answers = self._out / "inputs" / case.id, self._out / "answers"
        for folder in (given, answers):
            folder.mkdir(parents=True, exist_ok=True)
        start, end = (camera.photograph(track.truth(tick)) for tick in (first, last))
        Image.fromarray(start.colour).save(given / "front.jpg", quality=95)
        Image.fromarray(start.depth).save(given / "depth.png", compress_level=1)
        Image.fromarray(end.colour).save(answers / f"{case.id}.jpg", quality=95)
        write_joints(given / "actions.csv", variant.commands[first : last + 1])
        known = Start(**dict(_state(track, first)), joints=track.joints[first].round(6).tolist())
        (given / "start.json").write_text(known.model_dump_json())
        answer = Answer(
            end=_state(track, last),
            goal=_state(goal, last),
            success=variant.success,
            change=variant.change,
        )
        (answers / f"{case.id}.json").write_text(answer.model_dump_json())
        self._cases.append(case)


def _played(log: Logged, commands: Array) -> Track:
    (playback := from_truth(log, commands)).play_to(len(commands) - 1)
    return playback.track


def _state(track: Track, tick: int) -> State:
    return State.of(track.cubes(tick), pinch_points(track.joints[[tick]])[0].round(6))


def make_set(out: Path, pairs: int, seed: int) -> CaseSet:
    with outputs.filling(out), TemporaryDirectory() as scratch:
        return SetMaker(out, seed, Path(scratch)).make(pairs)
