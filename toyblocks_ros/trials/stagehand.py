"""Getting a scene onto the table: by the twin's stage, by a person, or by the robot."""

import sys
from contextlib import suppress
from dataclasses import replace

from toyblocks_ros.graph import topics
from toyblocks_ros.graph.cell import Cell
from toyblocks_ros.graph.messages import BlockPose, LayOut
from toyblocks_ros.graph.ticking import alongside
from toyblocks_ros.motion.eyes import Eyes
from toyblocks_ros.motion.mover import Mover
from toyblocks_ros.robot.faults import RigFault
from toyblocks_ros.trials.itinerary import inventory, labels_of
from toyblocks_ros.trials.layout_check import KEY, corrections, in_words
from toyblocks_ros.trials.lease import Leaseholder
from toyblocks_ros.trials.operator import ENTER, Operator, Paused
from toyblocks_ros.trials.reset import Resetter, Stuck
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import Trial
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.orientations import showing
from toyblocks_ros.world.table import DEPOT

_BETWEEN_LOOKS = 0.3
GO = "Stand clear, then press Enter. Any key stops the arm."


class Stagehand:
    """`calls` counts the times that the robot has needed a person."""

    def __init__(
        self, run: Run, cell: Cell, mover: Mover, lease: Leaseholder, operator: Operator | None
    ) -> None:
        self._run, self._cell, self._mover = run, cell, mover
        self._lease, self._operator = lease, operator
        self._eyes = Eyes(cell, mover, run.blocks, run.area)
        self.resetter = Resetter(cell, mover, run.blocks, run.area)
        self.calls = 0

    async def by_stage(self, trial: Trial, name: str) -> None:
        """A new world. One that resets itself has its spare blocks in the depot."""
        cell, run, scene = self._cell, self._run, self._run.setup.scenes[trial.scene]
        real = replace(run.area, table=run.rig.true_table)
        cubes = scene.lay_out(run.blocks, real)
        if real.depot:
            spare = inventory(run.setup.scenes.values(), run.blocks) - labels_of(scene, run.blocks)
            cubes += [
                Cube(real.centre(x, y), showing("front")[None], label)
                for label, (x, y) in zip(spare.elements(), DEPOT, strict=False)
            ]
        poses, seed = [BlockPose.of(cube) for cube in cubes], [run.setup.seed, *trial[:2]]
        cell.outbox.put(topics.LAY_OUT, LayOut(id=name, stamp=cell.now, seed=seed, blocks=poses))
        await cell.reply(topics.TRUTH, lambda truth: truth.id == name)

    async def by_operator(self, trial: Trial, operator: Operator) -> None:
        """The camera names each block that is out of place, unless it is not to judge either."""
        run, scene = self._run, self._run.setup.scenes[trial.scene]
        heading = f"Lay out {scene.title}. {KEY}"
        staged = run.rig.simulated and run.setup.reset is None
        if staged or run.setup.judge == "operator" or run.dry_run:
            await operator.ask("\n".join([heading, *map(in_words, scene.blocks), GO]))
            return
        goals = scene.lay_out(run.blocks, run.area)

        async def left() -> list[str]:
            self._eyes.reset(goals)
            return list(corrections(scene, goals, await self._lease.watched(self._eyes.look())))

        async def ask(text: list[str], keys: str = ENTER) -> str:
            asking = operator.ask("\n".join(text), keys)
            return await (alongside(asking, keep_looking()) if run.console else asking)

        async def keep_looking() -> None:
            """For the console's ghost."""
            with suppress(RigFault):  # The next look that counts will meet it too.
                while not operator.paused:
                    await left()
                    await self._cell.sleep(_BETWEEN_LOOKS)
                raise Paused

        await ask([heading, *(await left() or ["  It stands already."]), GO])
        while lines := await left():
            text = ["The camera finds these still to move.", *lines, f"{GO} G: go on as it is."]
            if await ask(text, keys=f"{ENTER}g") == "g":
                return

    async def by_robot(self, trial: Trial, trouble: str = "") -> None:
        """With `trouble`, the robot has failed at this already, and a person comes first."""
        run, lease = self._run, self._lease
        goals = run.setup.scenes[trial.scene].lay_out(run.blocks, run.area)
        if run.rig.simulated and not (await self._cell.reply(topics.TRUTH, lambda _: True)).blocks:
            await self.by_stage(trial, "stock")
        while True:
            if trouble:
                await self._call(trial, trouble)
            if trouble and self._operator is None:
                return
            await lease.request("take", speed=run.setup.speed_of(trial))
            try:
                await lease.watched(self.resetter.lay_out(goals))
                trouble = ""
            except Stuck as need:
                trouble = str(need)
                await lease.watched(self._mover.go_home([]))
            await lease.request("stop")
            if not trouble:
                return

    async def _call(self, trial: Trial, need: str) -> None:
        """A simulated rig has no person. Its stage stands in, and lays out the whole scene."""
        self.calls += 1
        if self._operator:
            await self._operator.ask(f"\aThe robot needs a person. {need}.\n{GO}")
        else:
            print(f"The robot needs a person. {need}. The stage stands in.", file=sys.stderr)
            await self.by_stage(trial, f"call{self.calls}")
