"""A replay's errors against time, as one picture."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from toyblocks_ros.replay import divergence as limits
from toyblocks_ros.replay.comparison import Comparison
from toyblocks_ros.replay.result import TrialReplay
from toyblocks_ros.robot import fr3


def plot_errors(path: Path, whole: Comparison, result: TrialReplay) -> None:
    figure = Figure((9.6, 6.4))
    figure.subplots_adjust(0.08, 0.08, 0.85, 0.9, hspace=0.2)
    joints, gripper, width, blocks = rows = figure.subplots(4, sharex=True)
    time = np.arange(len(whole.joints)) * fr3.DT
    joints.plot(time, 1000 * whole.joints[:, :7], lw=0.8, label=[*"1234567"])
    gripper.plot(time, 1000 * whole.gripper, lw=1)
    width.plot(time, 1000 * whole.log.motion.measured[:, 7], lw=2.5, c="0.7", label="log")
    width.plot(time, 1000 * whole.track.joints[:, 7], lw=1, label="replay")
    moved = sorted(each.block for each in whole.last_sightings)
    for block in [None, *moved]:
        ours = [s for s in whole.sightings if (s.block if s.block in moved else None) == block]
        name = "others" if block is None else whole.label(block).replace("$", r"\$")
        points = [each.tick * fr3.DT for each in ours], [1000 * each.error for each in ours]
        blocks.plot(*points, "o", ms=4, c="0.75" if block is None else None, label=name)
    for row, limit in ((gripper, limits.GRIPPER), (blocks, limits.BLOCK)):
        row.axhline(1000 * limit, c="0.5", ls=":", lw=1)
        row.set_ylim(bottom=0)
    names = ("Joints (mrad)", "Gripper (mm)", "Opening (mm)", "Blocks (mm)")
    for row, name in zip(rows, names, strict=True):
        row.set_ylabel(name)
        row.spines[["top", "right"]].set_visible(False)
        if row is not gripper:
            columns = 1 + (len(row.get_legend_handles_labels()[0]) > 4)
            style = {"frameon": False, "fontsize": 8, "handlelength": 1, "columnspacing": 0.8}
            row.legend(loc="upper left", bbox_to_anchor=(1, 1), ncols=columns, **style)
        for skill in result.skills:
            row.axvline(skill.time, c="0.88", lw=1, zorder=0)
        if result.divergence:
            row.axvline(result.divergence.time, c="#c33", lw=1.2)
    for skill in result.skills:
        place = (skill.time, 1.02, skill.instruction)
        joints.text(*place, transform=joints.get_xaxis_transform(), size=8, rotation=30)
    blocks.set_xlabel("Seconds")
    blocks.set_xlim(0, time[-1])
    figure.savefig(path)
