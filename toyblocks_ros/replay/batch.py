"""Replaying the logs that a user named, and writing what was asked for."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from toyblocks_ros import outputs, pages
from toyblocks_ros.errors import InputError
from toyblocks_ros.policies.card import Card
from toyblocks_ros.replay import wording
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.replay.result import Replays, TrialReplay, replay
from toyblocks_ros.replay.source import Skipped, attempt, find_logs, names_of, usable
from toyblocks_ros.robot.dynamics import Dynamics
from toyblocks_ros.workers import ALONE, Workers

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


class _Order(NamedTuple):
    """A worker on another machine is sent `copies` of the log and of its run's regrades."""

    path: Path
    name: str
    options: Options
    copies: dict[str, bytes] | None


# A result, the name of its files, and whether it has a video.
Shown = tuple[TrialReplay, str, bool]


def replay_logs(paths: list[Path], options: Options, workers: Workers = ALONE) -> Replays:
    logs, skipped, out = find_logs(paths), list[Skipped](), options.out
    _check(options)
    names = names_of(logs)
    orders = (_Order(p, names[p], options, _copies(p) if workers.cluster else None) for p in logs)

    def results() -> Iterator[tuple[Path, Shown | Skipped]]:
        for path, result, made in workers.each(_carry_out, orders):
            for name, content in made.items() if out else ():
                (file := Path(out or "") / name).parent.mkdir(exist_ok=True)
                file.write_bytes(content)
            yield path, result

    with outputs.filling(out) if out else nullcontext():
        shown = list(usable(results(), len(logs), skipped))
    places = {str(path): place for place, path in enumerate(logs)}
    shown.sort(key=lambda each: places[each[0].log])
    skipped.sort(key=lambda each: places[each.log])
    replays = Replays.of([trial for trial, _, _ in shown], skipped)
    if out:
        pages.write(out / PAGE, "replay.html", replays=replays, shown=shown, words=wording)
        (out / "replay.json").write_text(replays.model_dump_json(indent=1), encoding="utf-8")
    return replays


def _copies(path: Path) -> dict[str, bytes]:
    both = path, path.with_name("regrades.jsonl")
    return {each.name: each.read_bytes() for each in both if each.exists()}


def _carry_out(order: _Order) -> tuple[Path, Shown | Skipped, dict[str, bytes]]:
    """With the files that were made, where they could not be written in place."""
    path, name, options, copies = order
    with TemporaryDirectory() as scratch, threadpool_limits(1, "blas"):
        here, made = Path(scratch) / path.name if copies else path, Path(scratch) / "made"
        for file, content in (copies or {}).items():
            here.with_name(file).write_bytes(content)
        if copies and options.out:
            made.mkdir()
            options = replace(options, out=made)
        result = attempt(lambda log: _replay(Logged(log, options.exact), name, options), here)
        if isinstance(result, Skipped):
            result = Skipped(log=str(path), reason=result.reason.replace(str(here), str(path)))
        else:
            result[0].log = str(path)
        kept = filter(Path.is_file, made.rglob("*"))
        return path, result, {str(each.relative_to(made)): each.read_bytes() for each in kept}


def _check(options: Options) -> None:
    if options.exact and (options.dynamics or options.closed_loop or options.samples > 1):
        raise InputError(
            "--exact repeats a twin's own trial. Leave out --rig, --closed-loop and --samples."
        )
    if options.card and not options.closed_loop:
        raise InputError("--policy acts only in a closed loop. Add --closed-loop.")


def _replay(log: Logged, name: str, options: Options) -> Shown:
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
