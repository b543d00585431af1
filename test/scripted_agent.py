"""An agent that has only the tools and their images. It reads blocks by their colours alone.

As a model would, it knows what the blocks look like and roughly where the camera is.
"""

import re

import numpy as np
import simplejpeg

from toyblocks_ros.perception.colour_only import ColourReader
from toyblocks_ros.policies.agent.tools import SKILLS
from toyblocks_ros.policies.spots import free_spot, turning_spot
from toyblocks_ros.world.layout import Cube, above
from toyblocks_ros.world.orientations import ORIENTATIONS, first_turn
from toyblocks_ros.world.rules import Rules

TOOLS = {instruction: tool for tool, instruction in SKILLS.items()}
TURNS = ["rotate cw", "rotate ccw", "flip left", "flip right"]


class ScriptedAgent:
    """`call(tool, **arguments)` gives a text and a JPEG."""

    def __init__(self, call, blocks, area):
        self._call, self._blocks, self._area = call, blocks, area
        self._reader = ColourReader(blocks, area)

    async def do_task(self):
        text, _ = await self._call("get_task")
        word = re.search(r"top to bottom: (.+?)\.", text)[1].split()
        lettered = [label for label, block in self._blocks.by_label.items() if block.faces]
        cubes = [Cube(self._area.centre(0.5, 0), ORIENTATIONS, label) for label in lettered]
        for _ in range(25):
            cubes = await self._look(cubes)
            if not set(word) <= {cube.label for cube in cubes}:
                return await self._call("finish", result="impossible")
            if not await self._advance(word, cubes):
                return await self._call("finish", result="done")
        raise AssertionError(f"{word} takes too many steps")

    async def _look(self, before):
        """The four quarters, enlarged, make up the camera's own 1280x720."""
        await self._call("return_home")
        quarters = [
            [await self._call("get_zoomed_image", pixel={"u": u, "v": v}, zoom=2) for u in (0, 639)]
            for v in (0, 359)
        ]
        rows = [np.hstack([simplejpeg.decode_jpeg(image) for _, image in row]) for row in quarters]
        return self._reader.read(np.vstack(rows), before)

    async def _advance(self, word, cubes):
        area, by_label = self._area, {cube.label: cube for cube in cubes}
        rules, under = Rules(word, self._blocks, area.table.height), None
        for label in reversed(word):
            cube = by_label[label]
            placed = rules.is_on(cube, under) if under else not area.level(cube.position)
            upright = rules.upright(cube.squared(), label)
            if placed and upright:
                under = cube
                continue
            if extra := above(cube, cubes, area.edge) or (under and above(under, cubes, area.edge)):
                await self._carry(extra[-1], free_spot(cubes, extra[-1].position, area, 1))
            elif upright and under:
                await self._do("pick", cube.position)
                await self._do("place", under.position)
            elif area.level(cube.position):
                await self._carry(cube, turning_spot(cubes, area))
            else:
                goals = self._blocks.by_label[label].spelling_orientations
                await self._do(first_turn(cube.squared().rotations[0], goals, TURNS), cube.position)
            return True
        return False

    async def _carry(self, cube, spot):
        await self._do("pick", cube.position)
        await self._do("place on table", spot - (0, 0, self._area.edge / 2))

    async def _do(self, instruction, point):
        tool, direction = TOOLS[instruction]
        u, v = (self._area.front.project(point) / 2).round().astype(int).tolist()
        more = {"direction": direction} if direction else {}
        await self._call(tool, pixel={"u": u, "v": v}, **more)
