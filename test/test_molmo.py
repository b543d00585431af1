"""Molmo 2's grammar and history, over each way of reaching it, and on a tiny model."""

import json
from base64 import b64decode
from io import BytesIO

import numpy as np
import pytest
import yaml
from PIL import Image
from stand_ins import UPSTREAM, PickAndPlace, chat, holding_still, openpi, tag

from toyblocks_ros.errors import InputError
from toyblocks_ros.graph import topics
from toyblocks_ros.policies.molmo import grammar
from toyblocks_ros.policies.molmo.interface import as_trained
from toyblocks_ros.policies.settings import MolmoSettings

PICK_U = tag("block U", (0.48, 0, 0.03), "pick")
ONTO_P = tag("block P", (0.52, 0.12, 0.03), "place")
FIRST = "stack U P. plan. point to target. predict action."
SCRIPT = {
    FIRST: f"now: U not on P. next: move U to P. Do: {PICK_U}",
    f"previous action: {PICK_U}. {FIRST}": f"now: U not on P. Do: {ONTO_P}",
    f"previous action: {ONTO_P}. {FIRST}": "now: U on P. Do: done",
}
OFF_TABLE = 'table <points coords="1 1 20 60">table</points> pick'


def scripted(question, image):
    assert Image.open(BytesIO(b64decode(image.partition(",")[2]))).size == (640, 360)
    return SCRIPT[question]


@pytest.mark.parametrize(
    ("reply", "settings", "command"),
    [
        ('Do: block K <points coords="1 1 412 655">block K</points> pick\n', {}, "pick <264, 231>"),
        (
            '<points coords="1 1 9 9 2 5 5">A</points> '
            'table <points coords="1 1 500 500">table</points> place on table',
            {},
            "place on table <320, 175>",
        ),
        (
            '<points coords="1 1 500 1000">A</points> flip left',
            {"crop": (100, 60, 900, 500), "point_offset": 0},
            "flip left <370, 360>",
        ),
        ("now: all stacked. done ", {}, "done"),
        ('<points coords="1 1 412 655">K</points> throw', {}, "None"),
        ('<points coords="1 1 412">K</points> pick', {}, "None"),
        ('<points coords="1 1 -4 655">K</points> pick', {}, "None"),
        ("pick", {}, "None"),
    ],
)
def test_replies_are_read_in_upstreams_pixels(reply, settings, command):
    found = grammar.read_reply(reply, MolmoSettings(**settings))
    assert str(found) == command
    assert found is None or grammar.read_command(command)[:2] == found[:2]


def test_a_damaged_reply_is_unreadable_or_a_known_skill():
    rng, whole = np.random.default_rng(0), SCRIPT[FIRST]
    for _ in range(2000):
        start, length = rng.integers(len(whole)), rng.integers(6)
        reply = (
            whole[:start]
            + "".join(rng.choice(list('<>" 9\n/e'), rng.integers(4)))
            + whole[start + length :]
        )
        found = grammar.read_reply(reply, MolmoSettings())
        assert found is None or (
            found.instruction == "pick" and reply.strip().endswith(found.words)
        )


def test_the_goal_is_worded_as_in_training():
    assert grammar.question(grammar.goal(["k", "3", "Red"]), "", "plan_all") == (
        "stack K 3 red. point to all blocks. plan. point to target. predict action."
    )


def test_molmo_spells_with_the_skills_and_a_refused_reply_leaves_no_history(toyblocks):
    wrong = ["I cannot see it", OFF_TABLE]
    with chat(lambda *asked: wrong.pop(0) if wrong else scripted(*asked)) as url:
        verdict = toyblocks.trial(toyblocks.variant("molmo-vllm", molmo={"url": url}))
    steps = toyblocks.logged(verdict, topics.STEP)
    assert verdict.truth and [step.instruction for step in steps] == ["pick", "place", "done"]
    assert "I cannot see it" in steps[0].reason and steps[0].reason.endswith(SCRIPT[FIRST])


@pytest.mark.thorough
def test_a_whole_trial_runs_through_ros_and_toyblocks_serve(toyblocks):
    pytest.importorskip("rclpy")
    with chat(scripted) as molmo, openpi(PickAndPlace()) as actions:
        card = toyblocks.variant(
            "remote",
            molmo={"url": molmo, "asked": "after_skill"},
            actions={"url": actions, "schedule": "overlapped", "crop": 1},
        )
        with toyblocks.serving("--policy", card) as url:
            summary = toyblocks.spell("--policy", url, "--scenes", toyblocks.scenes("UP"))
    assert (summary["successes"], summary["truth_successes"]) == (1, 1)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("pick it up", "unreadable_reply"),
        (OFF_TABLE, "off_table"),
        (PICK_U.replace("1 1 ", "1 1 9"), "off_table"),
    ],
)
def test_an_unusable_reply_is_retried_fails_the_trial_and_moves_nothing(toyblocks, reply, cause):
    asked = []
    with chat(lambda *question: asked.append(question) or reply) as url:
        verdict = toyblocks.trial(toyblocks.variant("molmo-vllm", molmo={"url": url}))
    assert (verdict.outcome, verdict.cause) == ("failure", cause) and reply in verdict.detail
    assert [question for question, _ in asked] == [FIRST] * 3 and len(set(asked)) == 3
    assert not toyblocks.logged(verdict, topics.FROM_POLICY.trajectory)


def test_upstreams_server_is_asked_for_a_step_before_every_chunk(toyblocks):
    unreadable = (
        "Traceback\nValueError: Molmo2 HL answer has no html-v2 target and action: " + "hm " * 200
    )
    texts, heard = [unreadable, "pick <320, 150>", "pick <322, 151>", "done"], []

    def answer(request):
        heard.append(request)
        if "target_heatmap" in request:
            return holding_still(request, mode=0)
        assert (request["hl_goal"], request["hl_only"]) == (["stack U P"], True)
        text = texts.pop(0)
        return text if text == unreadable else {"hl_model_text": np.array([text])}

    both = UPSTREAM | {"hl_policy_class": "Molmo2HLPolicy", "hl_html_v2_variant": "plan_stack"}
    with openpi(answer, both) as url:
        verdict = toyblocks.trial(
            toyblocks.variant("remote", molmo={"url": url}, actions={"url": url})
        )
    assert "".join("LH"["hl_goal" in request] for request in heard) == "LHHLHLH"
    assert [heard[index]["agent_pos"][0, 0, 8] for index in (3, 5)] == [1, 0]
    heat = heard[3]["target_heatmap"][0, 0, 0]
    zoomed = (np.array([150 * 224 / 360, 320 * 224 / 640]) - 6) * 224 / 212
    assert np.abs(np.unravel_index(heat.argmax(), heat.shape) - zoomed).max() < 1.5
    recorded = json.loads((toyblocks.folder / "run/run.json").read_text())["policies"][0]["card"]
    assert (verdict.ended, recorded["molmo"]["variant"], recorded["molmo"]["asked"]) == (
        "done",
        "plan_stack",
        "every_chunk",
    )


@pytest.mark.parametrize(
    ("said", "molmo", "says"),
    [({"hl_html_v2_variant": None}, {}, "html-v2"), ({}, {"point_offset": 20}, "applies its own")],
)
def test_what_upstreams_server_would_not_heed_is_refused(toyblocks, said, molmo, says):
    both = UPSTREAM | {"hl_policy_class": "Molmo2HLPolicy"} | said
    with openpi(holding_still, both) as url, pytest.raises(InputError, match=says):
        toyblocks.prepare(
            toyblocks.variant("remote", molmo={"url": url} | molmo, actions={"url": url})
        )


def training_config(**arguments):
    data = {"front_view_only": True, "target_format": "html-v2", "plan_prob": 0.5} | arguments
    return yaml.safe_dump({"data": {"kwargs_mixture": [{"datasets": [{"kwargs": data}]}]}})


def test_the_interface_is_the_checkpoints_own(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text(training_config(stack_point_prob=1, front_crop=[80, 40, 560, 360]))
    found = as_trained(MolmoSettings(), path)
    assert (found.variant, found.crop, found.point_offset) == ("plan_stack", (80, 40, 560, 360), 0)
    with pytest.raises(InputError, match="point_offset"):
        as_trained(MolmoSettings(point_offset=5), path)
    path.write_text(training_config(front_view_only=False))
    with pytest.raises(InputError, match="front_view_only"):
        as_trained(MolmoSettings(), path)


def test_an_unconverted_checkpoint_is_refused_with_the_way_to_convert_it(toyblocks):
    (toyblocks.folder / "model.pt").touch()
    with pytest.raises(InputError, match=r"model.pt is a pickle.*docs/learned.md"):
        toyblocks.prepare(toyblocks.variant("molmo-skills", molmo={"weights": "."}))


def test_both_levels_run_in_process_on_tiny_models(toyblocks, tiny_maniflow):
    pytest.importorskip("torchvision")
    from safetensors.torch import load_file, save_file
    from tiny_molmo import build

    from toyblocks_ros.policies.molmo.local import LocalMolmo

    folder = build(toyblocks.folder / "molmo", FIRST, PICK_U)
    (folder / "config.yaml").write_text(training_config(point_y_offset_px=5))
    card = toyblocks.variant(
        "molmo-maniflow", molmo={"weights": "molmo"}, actions={"weights": str(tiny_maniflow)}
    )
    verdict = toyblocks.trial(card, limit=2)
    step = toyblocks.logged(verdict, topics.STEP)[0]
    assert (step.instruction, step.reason) == ("pick", PICK_U) and verdict.actions.received >= 25
    recorded = json.loads((toyblocks.folder / "run/run.json").read_text())
    assert set(recorded["policies"][0]["weights"]) == {"molmo", "maniflow", "maniflow_settings"}

    tensors = {name: each.clone() for name, each in load_file(folder / "model.safetensors").items()}
    del tensors["lm_head.weight"]
    save_file(tensors, folder / "model.safetensors")
    with pytest.raises(InputError, match="missing or misshapen"):
        LocalMolmo(MolmoSettings(weights=str(folder)), load=False)
    (folder / "processor_config.json").unlink()
    with pytest.raises(InputError, match="not a whole Molmo 2"):
        LocalMolmo(MolmoSettings(weights=str(folder)), load=False)
