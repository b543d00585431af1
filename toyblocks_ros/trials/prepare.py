"""From what the user typed to a run folder. Every refusal comes from here, before any motion."""

import hashlib
import secrets
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from toyblocks_ros import files, outputs
from toyblocks_ros.calibration.format import SAME_TABLE, Calibration
from toyblocks_ros.errors import InputError
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.shipped import USUAL, locate, place_of
from toyblocks_ros.trials.entrants import as_asked, check_agents, entrant, named_cards, usual_blocks
from toyblocks_ros.trials.first_use import require_first_use
from toyblocks_ros.trials.itinerary import inventory
from toyblocks_ros.trials.operator import check_terminal
from toyblocks_ros.trials.room import check_room
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.scene_choice import SceneChoice
from toyblocks_ros.trials.setup import Reset, Setup, work_area
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.optics import Intrinsics
from toyblocks_ros.world.table import WorkArea

_MAY_CHANGE = ("calibration", "earlier_calibrations", "policies")
_DUEL_REPEATS = 10


@dataclass(frozen=True)
class Options:
    """None stands for the default or, on resuming, for what the run had."""

    word: str | None = None
    rig: str | None = None
    policy: str | None = None
    scenes: str | None = None
    blocks: str | None = None
    only: str | None = None
    repeats: int | None = None
    seed: int | None = None
    out: Path | None = None
    resume: bool = False
    speed: float | None = None
    judge: Literal["camera", "operator"] | None = None
    dry_run: bool = False
    reset: Reset | None = None
    skill: str | None = None
    rivals: Sequence[str] = ()
    until_decided: bool = False
    console: bool = False
    practice: bool = False
    over_mcp: bool = False


Probe = Callable[[Rig], Intrinsics]


def _nominal(rig: Rig) -> Intrinsics:
    return rig.intrinsics("front")


def load_rig(name: str | None) -> tuple[Rig, Calibration]:
    path = locate("rig", name)
    rig = files.load(path, Rig)
    return rig, load_calibration(rig, path)


def load_calibration(rig: Rig, path: Path) -> Calibration:
    """The calibration that the rig file at `path` names."""
    if not (source := place_of("calibration", rig.calibration, path.parent)).is_file():
        raise InputError(
            f"{path} names the calibration {source}, which does not exist yet. "
            f"Make it with: toyblocks calibrate run --rig {shlex.quote(str(path))}"
        )
    calibration = files.load(source, Calibration)
    measured = rig.table.at(calibration.table_height).height
    if abs(measured - rig.table.height) > SAME_TABLE:
        raise InputError(
            f"{path} has the table at height {rig.table.height}, but {source} found it at "
            f"{measured:.3f}. Correct `table`, or calibrate again with the right --thickness."
        )
    return calibration


def prepare(options: Options, probe: Probe = _nominal) -> Run:
    """A new run, or with `resume` the old one, checked against whatever was given again.

    `probe` checks that a rig's devices are there, and gives its front camera's intrinsics.
    """
    if options.resume and options.out is None:
        raise InputError("--resume needs the run's folder. Add --out DIR.")
    if not options.resume:
        outputs.require_new(options.out, outputs.OR_RESUME)
    earlier = Run(options.out.resolve()) if options.resume and options.out else None
    setup, packed = _setup(options, earlier, probe)
    if earlier is None:
        return Run.create((options.out or outputs.dated("runs")).resolve(), setup, packed)
    rig, setup = (
        setup.rig,
        setup.model_copy(
            update={"rig": setup.rig.model_copy(update={"check_drift": earlier.rig.check_drift})}
        ),
    )
    if changed := _changes(setup, earlier.setup):
        fix = "Resume with what it began with, or start a new run."
        if "code_version" in changed:
            fix = f"Resume it with the code that it began with, {earlier.setup.code_version}."
        names = ", ".join(key.removesuffix("_digest") for key in changed)
        raise InputError(f"{earlier.folder / 'run.json'}: the run began with other {names}. {fix}")
    with earlier.claimed():
        earlier.mend("the run was killed")
        if (rig, setup.calibration) != (earlier.rig, earlier.calibration):
            return earlier.recalibrated(rig, setup.calibration)
    return earlier


def _setup(options: Options, earlier: Run | None, probe: Probe) -> tuple[Setup, bytes]:
    old = earlier.setup if earlier else None
    rig, calibration = (
        (old.rig, old.calibration) if old and not options.rig else load_rig(options.rig)
    )
    if options.over_mcp and rig.kind == "real":
        raise InputError(
            "only its operator can arm a real rig. Have them start `toyblocks spell --rig RIG "
            "--policy mcp --out RUN` in a terminal, and give the client `toyblocks mcp --join RUN`."
        )
    cards = (
        {each.name: ("run.json", each.card) for each in old.policies}
        if old and not options.policy
        else named_cards([options.policy or USUAL["policy"], *options.rivals])
    )
    cards = {
        name: (source, as_asked(card, options.over_mcp, options.practice))
        for name, (source, card) in cards.items()
    }
    until_decided = options.until_decided or bool(old and old.until_decided)
    if until_decided and len(cards) != 2:
        raise InputError("--until-decided compares two policies. Give --policy twice.")
    reset = options.reset or (old.reset if old else None)
    blocks = (
        earlier.blocks
        if earlier and not options.blocks
        else BlockSet.load(locate("blocks", options.blocks or usual_blocks(cards)))
    )
    seed = options.seed if options.seed is not None else old.seed if old else 0
    front = cache(lambda: probe(rig))

    def area() -> WorkArea:
        return work_area(rig, calibration, blocks.edge, front(), reset)

    choice = SceneChoice(
        options.word, options.skill, options.scenes, options.only, seed, blocks, area
    )
    scenes = choice.scenes(old.scenes if old else None)
    if len(kinds := {scene.task is None for scene in scenes.values()}) > 1:
        raise InputError("these scenes mix words and skills. Choose one kind, with --only.")
    digest = hashlib.sha256(blocks.file.model_dump_json().encode() + blocks.images.tobytes())
    policies = [
        entrant(name, source, card.for_skills() if kinds == {False} else card, rig)
        for name, (source, card) in cards.items()
    ]
    setup = Setup(
        rig=rig,
        calibration=calibration,
        front_camera=front(),
        speed=options.speed or (old.speed if old else 1.0),
        judge=options.judge or (old.judge if old else "camera"),
        reset=reset,
        dry_run=options.dry_run or bool(old and old.dry_run),
        policies=policies,
        order_seed=old.order_seed if old else secrets.randbits(48) * (len(policies) > 1),
        until_decided=until_decided,
        blocks_digest=digest.hexdigest(),
        seed=seed,
        repeats=options.repeats or (old.repeats if old else _DUEL_REPEATS if until_decided else 1),
        scenes=scenes,
    )
    if options.console and not rig.video_hz:
        raise InputError("--console shows the rig's video. Set `video_hz` above 0 in its file.")
    _check_reset(setup, blocks)
    check_room(rig.guard, scenes, blocks, area())
    check_agents([each.card for each in policies], rig, blocks)
    if setup.needs_operator:
        check_terminal()
    if not setup.dry_run:
        require_first_use(rig, options.rig)
    return setup, blocks.pack()


def _changes(new: Setup, old: Setup) -> list[str]:
    """What a run may not be resumed with."""
    changed = [key for key, value in new if value != getattr(old, key) and key not in _MAY_CHANGE]
    names = {"card": "policy", "digest": "policy code", "weights": "weights"}
    for key, name in names.items():
        ours, theirs = ([getattr(each, key) for each in one.policies] for one in (new, old))
        changed += [name] * (ours != theirs)
    return changed


def _check_reset(setup: Setup, blocks: BlockSet) -> None:
    if setup.reset == "operator" and setup.rig.kind != "real":
        raise InputError("--reset operator: nobody can move simulated blocks. Leave it out.")
    if setup.reset == "robot":
        if setup.dry_run or setup.judge == "operator":
            raise InputError(
                "--reset robot moves the arm unasked, by what the cameras read. "
                "Leave out --dry-run and --judge operator."
            )
        inventory(setup.scenes.values(), blocks)
