"""The trials of one policy in one world, from a run's folder."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from toyblocks_ros.graph.verdict import Outcome, Verdict
from toyblocks_ros.trials import regrades, spot_checks
from toyblocks_ros.trials.duel import duel
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.statistics import Duel, Estimate
from toyblocks_ros.world.scenes import Side

REAL = "a real arm"
_WORLDS = {"twin": "the MuJoCo twin", "emulator": "the emulator (MuJoCo)", "real arm": REAL}


@dataclass
class Entry:
    """One trial. `key` is the same wherever its scene is, and `places` are its goal's blocks'."""

    id: str
    key: str
    goal: str
    outcome: Outcome
    scene: int | None = None
    skill: str | None = None
    side: Side | None = None
    blocks: int | None = None
    cause: str | None = None
    detail: str = ""
    duration_s: float | None = None
    judged: Outcome | None = None
    reason: str | None = None
    truth: bool | None = None
    counted: bool = True
    control_hz: float | None = None
    turns: int | None = None
    tool_calls: int | None = None
    tokens: int | None = None
    impossible: bool = False
    places: list[tuple[float, float]] = field(default_factory=list)
    log: Path | None = None

    @property
    def graded(self) -> bool:
        return self.counted and self.outcome in ("success", "failure")


@dataclass(eq=False)
class Group:
    """`duel` is that of a run which was to stop once decided, and `checks` its spot checks.

    `of_skills` is None where the source does not say. `identity` changes with the policy.
    """

    policy: str
    world: str
    source: str
    entries: list[Entry]
    notes: list[str] = field(default_factory=list)
    duel: Duel | None = None
    checks: tuple[int, int] = (0, 0)
    of_skills: bool | None = None
    identity: str = ""
    name: str = ""

    @property
    def real(self) -> bool:
        return self.world == REAL

    @cached_property
    def scenes(self) -> dict[str, list[bool]]:
        return by_scene([each for each in self.entries if each.graded])

    @property
    def estimate(self) -> Estimate:
        return Estimate.of(list(self.scenes.values()))


def by_scene(entries: list[Entry]) -> dict[str, list[bool]]:
    scenes = defaultdict(list)
    for each in entries:
        scenes[each.key].append(each.outcome == "success")
    return dict(scenes)


def run_groups(folder: Path) -> list[Group]:
    run = Run(folder)
    setup, judged = run.setup, run.verdicts()
    graded, reasons = regrades.applied(folder, judged), regrades.read(run)
    reason = {each.log: each.reason for each in reasons}
    known = {number: _about(run, number) for number in setup.scenes}

    def entry(first: Verdict, now: Verdict) -> Entry:
        key, blocks, places = known.get(now.scene, ("", None, []))
        return Entry(
            **{name: getattr(now, name) for name in ("id", "outcome", "scene", "skill", "cause")},
            **{
                name: getattr(now, name) for name in ("detail", "duration_s", "truth", "control_hz")
            },
            turns=now.turns,
            tool_calls=now.tool_calls or None,
            tokens=now.tokens or None,
            impossible=bool(key) and setup.scenes[now.scene].impossible,
            key=key,
            goal=now.word,
            side=setup.scenes[now.scene].side if key else None,
            blocks=blocks,
            judged=first.outcome if setup.judge == "camera" else None,
            reason=reason.get(now.log),
            counted=not now.rehearsal,
            places=places,
            log=folder / now.log,
        )

    pending = len(run.pending())
    notes = {
        f"{pending} planned trials have not been run.": pending,
        "A person graded its trials, and not the cameras.": setup.judge == "operator",
        "It stopped once decided, so its rates may overstate the gap.": run.decided,
        run.other_blocks: run.other_blocks,
    }
    pairs = duel(setup, graded) if setup.until_decided else None
    return [
        Group(
            policy.name,
            _WORLDS[setup.rig.description],
            folder.resolve().name,
            [entry(*pair) for pair in zip(judged, graded, strict=True) if pair[0].policy == index],
            [note for note, holds in notes.items() if holds],
            pairs,
            spot_checks.agreement(folder, [each for each in judged if each.policy == index]),
            any(scene.task for scene in setup.scenes.values()),
            policy.model_dump_json(include={"digest", "weights"}),
        )
        for index, policy in enumerate(setup.policies)
    ]


def _about(run: Run, number: int) -> tuple[str, int, list[tuple[float, float]]]:
    scene, blocks = run.setup.scenes[number], run.blocks
    text = run.setup.blocks_digest + scene.model_dump_json(exclude={"time_limit"})
    wanted = scene.rules(blocks, run.area).word
    places = [
        (float(x), float(y))
        for entry, (x, y, _) in zip(scene.blocks, scene.centres(blocks, run.area), strict=True)
        if blocks.label(entry.block) in wanted
    ]
    return hashlib.sha256(text.encode()).hexdigest()[:16], len(scene.blocks), places
