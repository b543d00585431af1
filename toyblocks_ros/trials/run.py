"""The run folder: `run.json`, the block set, one log a trial, and the verdicts drawn from them."""

import json
import os
import re
import shutil
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from toyblocks_ros import files, outputs
from toyblocks_ros.calibration.format import Calibration
from toyblocks_ros.errors import InputError
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.trials import jsonl, regrades
from toyblocks_ros.trials.duel import duel
from toyblocks_ros.trials.log import LogWriter, close_cut_log, read_log
from toyblocks_ros.trials.setup import Setup, Trial
from toyblocks_ros.workers import SCRATCH
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.table import WorkArea

if TYPE_CHECKING:
    from toyblocks_ros.robot.envelope import Envelope

LANDMARKS = "landmarks.json"
_LOG_NAME = re.compile(r"scene(\d+)_repeat(\d+)(?:_slot(\d+))?_try\d+\.mcap")


class Run:
    nodes: tuple[str, ...] = topics.NODES
    board = None

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.setup = files.load_json(folder / "run.json", Setup, of="a run")
        self.rig, self.calibration = self.setup.rig, self.setup.calibration
        self.sees_truth = any(each.card.sees_truth for each in self.setup.policies)
        self.dry_run = self.setup.dry_run

    @classmethod
    def create(cls, folder: Path, setup: Setup, packed_blocks: bytes) -> "Run":
        outputs.new_folder(folder)
        (folder / "blocks.zip").write_bytes(packed_blocks)
        (folder / "trials.jsonl").touch()
        (folder / "regrades.jsonl").touch()
        outputs.put(folder / "run.json", setup.model_dump_json(indent=1).encode())
        return cls(folder)

    @cached_property
    def blocks(self) -> BlockSet:
        if not (self.folder / "blocks.zip").is_file():
            raise InputError(f"{self.folder} lacks blocks.zip. Copy the run's whole folder.")
        return BlockSet.read_packed(self.folder / "blocks.zip")

    @cached_property
    def area(self) -> WorkArea:
        return self.setup.area(self.blocks.edge)

    @property
    def other_blocks(self) -> str:
        """Says so if the policy learned from another block set than this run's."""
        used = self.blocks.file.name
        for each in self.setup.policies:
            if (trained := each.card.trained_on) and trained.casefold() != used.casefold():
                who = f"'{each.name}'" if self.setup.blind else "The policy"
                return f"{who} was trained on the block set '{trained}', and this is '{used}'."
        return ""

    @property
    def console(self) -> bool:
        """Whether this start of the run has one. The nodes learn it from the folder."""
        return (self.folder / ".console").exists()

    @console.setter
    def console(self, wanted: bool) -> None:
        (self.folder / ".console").unlink(missing_ok=True)
        if wanted:
            (self.folder / ".console").touch()

    def envelope(self) -> "Envelope":
        from toyblocks_ros.robot.envelope import Envelope

        return Envelope(self.area.table, self.setup.rig.guard, self.blocks.edge)

    def recalibrated(self, rig: Rig, calibration: Calibration) -> "Run":
        """Go on with another calibration. Each log holds the one that its trial ran with."""
        earlier = [
            *self.setup.earlier_calibrations,
            *[self.calibration] * (calibration != self.calibration),
        ]
        setup = self.setup.model_copy(
            update={"rig": rig, "calibration": calibration, "earlier_calibrations": earlier}
        )
        outputs.put(self.folder / "run.json", setup.model_dump_json(indent=1).encode())
        (self.folder / LANDMARKS).unlink(missing_ok=True)
        return Run(self.folder)

    def reserve_space(self) -> None:
        """Hold back enough of the disk to say, once it is full, that it is."""
        (self.folder / ".reserve").write_bytes(os.urandom(256_000))

    def release_space(self) -> None:
        (self.folder / ".reserve").unlink(missing_ok=True)

    def claimed(self) -> AbstractContextManager[None]:
        """Be the only one to run trials here."""
        return outputs.claimed(self.folder / "run.json")

    def begin(self, trial: Trial) -> tuple[str, LogWriter]:
        """A new log for a trial, and its name. The log of an earlier try is kept."""
        names = (f"{trial.name}_try{number}.mcap" for number in count(1))
        name = next(name for name in names if not (self.folder / name).exists())
        alone = self.setup.only(self.setup.policy_of(trial)).model_copy(
            update={"scenes": {trial.scene: self.setup.scenes[trial.scene]}}
        )
        attachments = {
            "trial.json": json.dumps({"version": 1, **trial._asdict()}).encode(),
            "run.json": alone.model_dump_json().encode(),
            "blocks.zip": (self.folder / "blocks.zip").read_bytes(),
        }
        return name, LogWriter(self.folder / name, attachments)

    def append(self, verdict: Verdict) -> None:
        jsonl.append(self.folder / "trials.jsonl", verdict)

    def verdicts(self) -> list[Verdict]:
        """One for every log. A log that `trials.jsonl` lacks speaks for itself."""
        listed = self.listed()
        return listed + self._unlisted(listed, "the run was stopped")

    def mend(self, cause: str) -> None:
        """Give each log that a crash left without a line in `trials.jsonl` its line and its end."""
        self.release_space()
        for scratch in self.folder.glob(f"{SCRATCH}*"):
            shutil.rmtree(scratch, ignore_errors=True)
        for draft in self.folder.glob(".*.draft"):
            draft.unlink()
        with suppress(OSError):  # On a full disk, `--resume` will.
            for verdict in self._unlisted(self.listed(), cause):
                self.append(verdict)
            for verdict in self.listed():
                if not verdict.finished:
                    close_cut_log(self.folder / verdict.log)

    def pending(self) -> list[Trial]:
        return [] if self.decided else self.unfinished(self.verdicts())

    def unfinished(self, verdicts: list[Verdict]) -> list[Trial]:
        finished = {(each.scene, each.repeat, each.slot) for each in verdicts if each.finished}
        return [trial for trial in self.setup.trials if trial not in finished]

    @property
    def decided(self) -> bool:
        """Whether a run that is to stop then has shown which of its policies is the better."""
        if not self.setup.until_decided:
            return False
        return duel(self.setup, regrades.applied(self.folder, self.listed())).leader is not None

    def listed(self) -> list[Verdict]:
        """The lines of `trials.jsonl`. For a torn one, its log stands in. A log counts once."""
        lines = jsonl.read(self.folder / "trials.jsonl", Verdict)
        return list({verdict.log: verdict for verdict in lines}.values())

    def _unlisted(self, listed: list[Verdict], cause: str) -> list[Verdict]:
        known, verdicts = {verdict.log for verdict in listed}, []
        for path in sorted(self.folder.glob("*.mcap")):
            if path.name not in known and (match := _LOG_NAME.fullmatch(path.name)):
                logged = [verdict for _, verdict in read_log(path, [topics.VERDICT])]
                verdicts += logged or [
                    Verdict(
                        id=path.stem,
                        stamp=0,
                        **self.setup.names(Trial(*map(int, match.groups("0")))),
                        log=path.name,
                        outcome="interrupted",
                        cause="interrupted",
                        detail=cause,
                    )
                ]
        return verdicts
