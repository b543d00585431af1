import json
import shutil

import numpy as np
import pytest
from PIL import Image

from toyblocks_ros.errors import InputError
from toyblocks_ros.policies.card import Card
from toyblocks_ros.policies.choice import read_card
from toyblocks_ros.replay.film import write_film
from toyblocks_ros.scoring import cases
from toyblocks_ros.scoring.metrics import Continuous, Discrete, Spread, brier_mae, cosine
from toyblocks_ros.scoring.policy import score_policy
from toyblocks_ros.scoring.trajectories import make_set
from toyblocks_ros.scoring.world_model import score_world_model
from toyblocks_ros.scoring.world_models import OpenSet


def near(value):
    return pytest.approx(value, abs=5e-4)


def test_continuous_metrics_match_the_worked_examples():
    errors = np.array([(0.1, 0.1), (0.1, -0.3), (0.2, 0.4), (0.5, 0.5), (1, 3)])
    found = Continuous.of(errors, np.ones(2))
    assert (found.mae.mean, found.mse.mean) == near((0.62, 1.082))
    assert (found.mae.normalised, found.mse.normalised) == near((0.2737, 0.2148))
    assert found.mae.max_relative == near(6.667)
    assert Spread.of(np.arange(1, 101) ** 2).quantile_filtered == near(0.3548)
    assert Spread.of(np.zeros(3)) == Spread(
        mean=0, normalised=None, quantile_filtered=None, max_relative=None
    )
    broken = Continuous.of(np.array([[0, 0], [np.nan, 0]]), np.array([2, 4]))
    assert (broken.mae.mean, broken.invalid_percent) == (1.5, 50)
    assert cosine(np.array([1, 2, 2]), np.array([2, 1, 2])) == near(0.8889)


def test_discrete_metrics_match_the_worked_examples():
    found = Discrete.of([*"001122"], [*"00010", None])
    by_class = [list(dict(each).values()) for each in found.classes.values()]
    assert np.ravel(by_class) == near([0.5, 1, 2 / 3, 1, 0.5, 2 / 3, 0, 0, 0])
    assert list(dict(found.macro).values()) == near([0.5, 0.5, 0.4444])
    assert set(dict(found.micro).values()) == {0.5}
    assert (found.invalid_percent, found.collapse, found.truth_collapse) == near(
        (16.667, 0.6667, 0.3333)
    )
    assert brier_mae(np.array([[0.7, 0.2, 0.1], [np.nan] * 3]), [0, 1]) == near((0.6 + 2) / 2)


def test_a_policy_agrees_with_its_own_logs(toyblocks, finished_run):
    found = json.loads(toyblocks("score", "policy", finished_run, "--json").stdout)
    assert (found["high_level"]["macro"]["f1"], found["high_level"]["steps"]) == (1, 6)
    assert found["point_error_px"] < 1 and found["cosine_similarity"] > 0.95
    assert found["low_level"]["mae"]["mean"] < 0.02 and not found["invalid"]


def test_a_collapsed_or_broken_policy_shows(finished_run):
    def score(high):
        card = Card(
            version=1, high_level=f"faulty_policies:{high}", low_level="faulty_policies:Limp"
        )
        return score_policy([finished_run / "scene01_repeat1_try1.mcap"], card)

    idle, broken = score("Idle"), score("Broken")
    assert (idle.high_level.collapse, idle.high_level.truth_collapse) == near((1, 1 / 3))
    assert idle.low_level.invalid_percent == broken.high_level.invalid_percent == 100
    assert "ZeroDivisionError" in broken.invalid[0]


def test_a_learned_policy_is_asked_for_chunks(finished_run, tiny_maniflow):
    found = score_policy(
        [finished_run / "scene01_repeat1_try1.mcap"], read_card(str(tiny_maniflow))
    )
    assert found.low_level.steps > 20 and found.low_level.mae.mean > 0.02


@pytest.fixture(scope="module")
def trajectories(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cases, "TASKS", ("pick-and-place", "rotate"))
        make_set(out := tmp_path_factory.mktemp("world") / "set", 1, 3)
    return OpenSet(out)


def test_world_models_are_scored(toyblocks, trajectories):
    folder, all_cases = trajectories.folder, trajectories.about.cases
    still = json.loads(
        toyblocks("score", "world-model", folder, "--model", "still", "--json").stdout
    )
    twin = score_world_model(folder, "twin").scores
    for scope in cases.SCOPES:
        floor = still["scores"][scope]["all"]
        assert (floor["outcome_accuracy"], floor["cases"]) == (0.5, 4)
        assert twin[scope]["all"].outcome_accuracy == 1
        assert twin[scope]["all"].gripper_error < 0.003 and floor["gripper_error"] > 0.03

    (poses := toyblocks.folder / "poses").mkdir()
    for case in all_cases[1:]:
        end = trajectories.answer(case).end.model_dump()
        end["blocks"] = {label.lower(): pose for label, pose in end["blocks"].items()}
        (poses / f"{case.id}.json").write_text(json.dumps(end), encoding="utf-8-sig")
    lacking = score_world_model(folder, str(poses)).scores[all_cases[0].scope]["all"]
    assert (lacking.missing, lacking.outcome_accuracy, lacking.block_error) == (1, 0.75, 0)
    wrong = {"position": [500, 0, 30], "quaternion": [0, 0, 0, 1]}
    (poses / f"{all_cases[0].id}.json").write_text(json.dumps({"blocks": {"C": wrong}}))
    with pytest.raises(InputError, match="position"):
        score_world_model(folder, str(poses))

    (frames := toyblocks.folder / "frames").mkdir()
    first, second = (
        case for case in all_cases if case.scope == "whole" and trajectories.answer(case).success
    )
    shutil.copy(folder / f"answers/{first.id}.jpg", frames)
    images = trajectories.given(second, "front.jpg"), folder / f"answers/{second.id}.jpg"
    write_film(
        frames / f"{second.id}.mp4",
        (np.array(Image.open(each).resize((960, 540))) for each in images),
    )
    read = score_world_model(folder, str(frames)).scores["whole"]["all"]
    assert (read.missing, read.outcome_accuracy) == (2, 0.5)
