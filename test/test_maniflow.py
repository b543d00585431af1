"""ManiFlow against the golden vectors, and checkpoints that must be refused."""

import hashlib
import json
import os
import shutil
import subprocess

import numpy as np
import pytest
import yaml

from toyblocks_ros.errors import InputError
from toyblocks_ros.graph import topics
from toyblocks_ros.policies import pictures
from toyblocks_ros.policies.choice import read_card, settle

pytest.importorskip("transformers")

import golden
import torch
from safetensors.torch import load_file, save_file

from toyblocks_ros.policies.maniflow import ManiFlow


@pytest.fixture
def samples(test_data):
    return list(golden.samples(test_data / "maniflow-golden/tiny"))


@pytest.fixture
def copy(tiny_maniflow, tmp_path):
    return shutil.copytree(tiny_maniflow, tmp_path / "copy")


def trajectory(policy, front, wrist, point, **rest):
    views = np.stack([pictures.planes(pictures.squash(frame)) for frame in (front, wrist)])
    return policy.sample(views, pictures.heatmap(point), **rest)


def configure(folder, section="framework", **changes):
    config = yaml.safe_load((folder / "config.yaml").read_text())
    (config["datasets"] if section == "vla_data" else config)[section].update(changes)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))


def rewrite(folder, change):
    tensors = {name: each.clone() for name, each in load_file(folder / golden.WEIGHTS).items()}
    save_file(change(tensors), folder / golden.WEIGHTS)


@pytest.mark.parametrize("name", ["tiny", pytest.param("published", marks=pytest.mark.thorough)])
def test_the_golden_vectors_are_matched_from_raw_inputs(test_data, tmp_path, name, monkeypatch):
    case = test_data / "maniflow-golden" / name
    policy = ManiFlow.load(golden.build(case, tmp_path / name))
    shutil.rmtree(tmp_path / name)
    sampled, convert = [], policy.actions
    monkeypatch.setattr(policy, "actions", lambda raw: sampled.append(raw) or convert(raw))
    for arguments, actions, raw in golden.samples(case):
        found = policy.predict(**arguments)
        assert np.abs(sampled[-1] - raw).max() < 5e-5
        assert np.abs(found - actions).max() < 5e-5
        assert np.array_equal(found[:, 7:], actions[:, 7:])


def test_what_is_kept_within_a_skill_never_leaks_into_another(tiny_maniflow, samples):
    kept, rng = ManiFlow.load(tiny_maniflow), np.random.default_rng(0)
    first = samples[0][0]
    changes = [{}, {"point": first["point"] + 1}, {"instruction": "place"}, {"point": None}]
    changes.append({key: samples[1][0][key] for key in ("front", "wrist", "state")})
    expected = [ManiFlow.load(tiny_maniflow).predict(**first | change) for change in changes]
    assert len({each.tobytes() for each in expected}) == len(changes)
    for index in rng.integers(len(changes), size=12):
        assert np.array_equal(kept.predict(**first | changes[index]), expected[index])


def test_bfloat16_is_within_its_tolerance(tiny_maniflow, samples):
    arguments, _, raw = samples[0]
    found = trajectory(ManiFlow.load(tiny_maniflow, precision="bfloat16"), **arguments)
    assert 1e-4 < np.abs(found - raw).max() < 5e-2


def test_a_point_is_in_the_pixels_of_the_frame_given(tiny_maniflow, samples):
    policy, small = ManiFlow.load(tiny_maniflow), samples[0][0]
    small = small | {"front": np.full_like(small["front"], 90)}
    large = small | {"front": np.full((720, 1280, 3), 90, np.uint8), "point": small["point"] * 2}
    assert np.array_equal(policy.predict(**small), policy.predict(**large))


def test_the_crop_is_torchs(samples):
    planes = pictures.planes(pictures.squash(samples[0][0]["front"]))
    middle = torch.from_numpy(planes[None, :, 6:218, 6:218])
    for smooth, method in ((True, {"mode": "bilinear", "antialias": True}), (False, {})):
        expected = torch.nn.functional.interpolate(middle, (224, 224), **method)[0].numpy()
        assert np.abs(pictures.zoom(planes, 0.95, smooth) - expected).max() < 1e-4


def test_a_training_folder_loads_in_each_of_its_forms(copy, samples):
    arguments, actions, _ = samples[0]
    rewrite(
        copy, lambda tensors: {name.removeprefix("policy."): each for name, each in tensors.items()}
    )
    (copy / "checkpoints/steps_90000_model.safetensors").write_bytes(b"an earlier step")
    stats = json.loads((copy / "stats.json").read_text())
    bands = {}
    for ours, theirs in (
        ("state", "observation.state.joint_position"),
        ("actions", "action.joint_target"),
    ):
        low, high = stats[theirs]["q01"], stats[theirs]["q99"]
        bands |= {f"{ours}_min": low, f"{ours}_denominator": np.subtract(high, low).tolist()}
    configure(copy, train_data_stats=bands)
    (copy / "stats.json").unlink()
    for source in (copy, copy / "checkpoints", copy / golden.WEIGHTS):
        assert np.abs(ManiFlow.load(source).predict(**arguments) - actions).max() < 5e-5


@pytest.mark.parametrize(
    ("mode", "joined"), [({"state": "token"}, 128), ({"lang": "timestep_concat"}, 256)]
)
def test_the_other_injection_modes_use_the_state_and_the_phrase(copy, samples, mode, joined):
    configure(copy, **{f"{name}_injection_mode": value for name, value in mode.items()})
    name = "policy.model.timestep_target_t_adaptor.weight"
    rewrite(copy, lambda tensors: tensors | {name: golden.tensor(name, (64, joined), 1)})
    policy, first = ManiFlow.load(copy), samples[0][0]
    for change in ({"state": first["state"] + 0.1}, {"instruction": "flip left"}):
        assert (
            np.abs(trajectory(policy, **first) - trajectory(policy, **first | change)).max() > 1e-4
        )


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("framework", "language_mode", "action_goal"),
        ("framework", "use_previous_front_frame", True),
        ("framework", "use_target_front_crop", 30),
        ("framework", "target_injection_mode", "channel"),
        ("framework", "rgb_backbone", "vit_base_patch16_224.dino"),
        ("framework", "n_obs_steps", 2),
        ("vla_data", "action_mode", "rel"),
        ("vla_data", "pause_on_attempt", False),
    ],
)
def test_an_unsupported_setting_is_refused_by_name(copy, section, key, value):
    configure(copy, section, **{key: value})
    with pytest.raises(InputError, match=f"{section}.{key}: .* is not supported"):
        read_card(str(copy))


def test_every_missing_misshapen_and_extra_tensor_is_named(copy):
    qkv = "obs_encoder.rgb_encoder.model.blocks.1.attn.qkv.weight"

    def spoil(tensors):
        del tensors["policy.model.blocks.1.mlp.fc2.bias"]
        return tensors | {
            f"policy.{qkv}": torch.zeros(128, 384),
            "policy.model.depth": torch.zeros(1),
        }

    rewrite(copy, spoil)
    with pytest.raises(InputError) as error:
        ManiFlow.load(copy)
    assert sorted(str(error.value).split("\n  ")[1:]) == [
        "model.blocks.1.mlp.fc2.bias is missing",
        "model.depth is extra",
        f"{qkv} has shape [128, 384], not [384, 128]",
    ]


class Bomb:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("damage", ["cut", "pickle", "renamed pickle", "nan", "no stats"])
def test_a_damaged_checkpoint_is_refused_and_nothing_is_unpickled(copy, damage):
    weights, says = copy / golden.WEIGHTS, "cut short, or is no safetensors"
    if damage == "cut":
        os.truncate(weights, weights.stat().st_size - 1)
    elif damage == "nan":
        says = "pos_emb holds values that are not finite"
        rewrite(
            copy,
            lambda tensors: tensors | {"policy.model.pos_emb": torch.full((1, 50, 64), np.nan)},
        )
    elif damage == "no stats":
        says = "stats.json is missing"
        (copy / "stats.json").unlink()
    else:
        torch.save(Bomb(copy / "ran"), weights)
    if damage == "pickle":
        says = "is a pickle"
        weights.rename(weights.with_suffix(".pt"))
    with pytest.raises(InputError, match=says):
        ManiFlow.load(copy)
    assert not (copy / "ran").exists()


def test_a_card_that_misstates_maniflow_is_refused(toyblocks, tiny_maniflow):
    wrong = {"weights": str(tiny_maniflow), "kind": "delta", "rate": 15, "steps": 60}
    with pytest.raises(InputError, match=r"(?s)kind: the card has delta.*rate.*steps"):
        settle(read_card(toyblocks.variant("planner-maniflow", actions=wrong)))


def test_a_training_folder_drives_the_arm_and_is_recorded(toyblocks, tiny_maniflow):
    verdict = toyblocks.trial(tiny_maniflow, limit=2)
    assert verdict.success is False and verdict.actions.received >= 25
    assert toyblocks.logged(verdict, topics.FROM_POLICY.trajectory)
    recorded = json.loads((toyblocks.folder / "run/run.json").read_text())
    digest = hashlib.sha256((tiny_maniflow / golden.WEIGHTS).read_bytes()).hexdigest()
    actions = recorded["policies"][0]["card"]["actions"]
    assert recorded["policies"][0]["weights"]["maniflow"] == digest
    assert (actions["schedule"], actions["crop"], actions["gripper"]["state"]) == (
        "blocking",
        0.95,
        "angle",
    )
    assert "auto" not in (actions["device"], actions["precision"])


CLIENT = """
import json, sys
import numpy as np
from openpi_client.websocket_client_policy import WebsocketClientPolicy

policy = WebsocketClientPolicy(sys.argv[1], api_key=sys.argv[2])
inputs = np.load(sys.argv[3])
request = {key: inputs[key][0] for key in ("front_rgb", "gripper_rgb", "point")}
request.update(agent_pos=inputs["state"][0], task_name=str(inputs["instruction"][0]))
request["__episode_seed__"] = np.int64(7)
print(json.dumps([policy.get_server_metadata(), policy.infer(request)["actions"].tolist()]))
"""


def test_openpis_own_client_and_ours_get_actions_from_serve(
    toyblocks, tiny_maniflow, test_data, samples, monkeypatch
):
    if not (python := os.environ.get("TOYBLOCKS_OPENPI_PYTHON")):
        pytest.skip("TOYBLOCKS_OPENPI_PYTHON names no Python that has openpi-client")
    secret = toyblocks.environment["TOYBLOCKS_TOKEN"] = "a-secret-of-some-length"
    monkeypatch.setenv("TOYBLOCKS_TOKEN", secret)
    card = toyblocks.variant(
        "planner-maniflow", actions={"weights": str(tiny_maniflow), "precision": "float32"}
    )
    with toyblocks.serving("--policy", card) as url:
        inputs = test_data / "maniflow-golden/tiny/inputs.npz"
        output = subprocess.check_output(
            [python, "-I", "-c", CLIENT, url, secret, inputs], timeout=60
        )
        (toyblocks.folder / "torch.py").write_text(
            "raise ImportError('the control PC has no torch')"
        )
        toyblocks.environment["PYTHONPATH"] += os.pathsep + str(toyblocks.folder)
        toyblocks.spell(
            "--policy", url, "--scenes", toyblocks.scenes("UP", limit=2), "--in-process"
        )
    metadata, actions = json.loads(output)
    noise = np.random.default_rng(7).standard_normal((50, 9))
    expected = ManiFlow.load(tiny_maniflow).predict(**samples[0][0] | {"noise": noise})
    assert np.abs(np.array(actions)[:, 0] - expected).max() < 5e-5
    recorded = (toyblocks.folder / "run/run.json").read_text()
    assert json.loads(recorded)["policies"][0]["weights"] == metadata["weights_digest"]
    assert secret not in recorded and toyblocks.trials()[0]["actions"]["received"] >= 50
