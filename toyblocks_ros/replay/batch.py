"""Replaying the logs that a user named, and writing what was asked for."""

import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from toyblocks_ros import files, pages
from toyblocks_ros.errors import InputError
from toyblocks_ros.policies.card import Card
from toyblocks_ros.replay import wording
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.replay.result import Replays, TrialReplay, replay
from toyblocks_ros.replay.source import Skipped, each_usable, find_logs, names_of
from toyblocks_ros.robot.dynamics import Dynamics

PAGE = "index.html"


@dataclass(frozen=True)
class Options:
    """`dynamics` replace each log's own. With `out`, a page is written there."""

    dynamics: Dynamics | None = None
    exact: bool = False
    closed_loop: bool = False
    card: Card | None = None
    samples: int = 1
    seed: int = 0
    out: Path | None = None
    video: bool = True


def replay_logs(paths: list[Path], options: Options) -> Replays:
    logs, skipped, out = find_logs(paths), list[Skipped](), options.out
    _check(options)
    names = names_of(logs)

    def one(path: Path) -> tuple[TrialReplay, str, bool]:
        print(f"[{logs.index(path) + 1}/{len(logs)}] {path}", file=sys.stderr)
        return _replay(Logged(path, options.exact), names[path], options)

    with files.filling(out) if out else nullcontext(), threadpool_limits(1, "blas"):
        shown = list(each_usable(logs, one, skipped))
    replays = Replays.of([trial for trial, _, _ in shown], skipped)
    if out:
        pages.write(out / PAGE, "replay.html", replays=replays, shown=shown, words=wording)
        (out / "replay.json").write_text(replays.model_dump_json(indent=1), encoding="utf-8")
    return replays


def _check(options: Options) -> None:
    if options.exact and (options.dynamics or options.closed_loop or options.samples > 1):
        raise InputError(
            "--exact repeats a twin's own trial. Leave out --rig, --closed-loop and --samples."
        )
    if options.card and not options.closed_loop:
        raise InputError("--policy acts only in a closed loop. Add --closed-loop.")


def _replay(log: Logged, name: str, options: Options) -> tuple[TrialReplay, str, bool]:
    if options.closed_loop and not options.card:
        from toyblocks_ros.replay.samples import own_card

        own_card(log)
    result, whole = replay(log, options.dynamics)
    out, drawn = options.out, (options.samples, options.seed)
    if options.closed_loop:
        from toyblocks_ros.replay.samples import closed_loop

        with TemporaryDirectory() as scratch:
            folder = (out or Path(scratch)).resolve() / f"{name}_closed_loop"
            result.closed_loop = closed_loop(log, options.dynamics, options.card, *drawn, folder)
    elif options.samples > 1:
        from toyblocks_ros.replay.samples import open_loop

        result.open_loop = open_loop(log, options.dynamics, *drawn)
    if out is None:
        return result, name, False
    from toyblocks_ros.replay.plots import plot_errors
    from toyblocks_ros.replay.side_by_side import side_by_side

    plot_errors(out / f"{name}.png", whole, result)
    filmed = options.video and side_by_side(out / f"{name}.mp4", whole, result.divergence)
    return result, name, filmed
