"""The tutorial's own commands, up to those of full size."""

import json
import re
import shlex

import pytest

from toyblocks_ros.shipped import ROOT

for module in ("rclpy", "franky", "pymodbus", "pyrealsense2"):
    pytest.importorskip(module)


def test_a_lab_goes_from_no_calibration_to_a_report(toyblocks):
    page = (ROOT / "docs/tutorial.md").read_text().partition("## At full size")[0]
    rig, *scripts = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    toyblocks.write("lab.yaml", rig)
    said = {}
    for line in "".join(scripts).splitlines():
        result = toyblocks(*shlex.split(line)[1:], "--json")
        assert result.returncode == 0, f"{line}\n{result.stderr}"
        said[line.split()[1]] = json.loads(result.stdout)

    assert max(each["error_mm"] for each in said["calibrate"]["truth"].values()) < 1
    assert {name: rate["successes"] for name, rate in said["skill"]["policies"].items()} == {
        "builtin": 1,
        "oracle": 1,
    }
    spelled, trial = said["spell"], toyblocks.trials("spelled")[-1]
    assert (spelled["rig"], spelled["successes"], spelled["truth_successes"]) == ("emulator", 1, 1)
    assert (trial["interventions"], trial["incomplete"]) == ({}, [])
    assert trial["largest_lag"] > 0.05
    assert said["identify"]["held_out_rms"] < said["identify"]["nominal_rms"]
    assert (said["replay"]["outcome_agreement"], said["replay"]["block_error"] < 0.005) == (1, True)
    assert not any("differ" in note for each in said["report"]["groups"] for note in each["notes"])
    assert [each["verdict"] for each in said["report"]["comparisons"]] == ["undecided"]
