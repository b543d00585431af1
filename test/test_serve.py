"""`toyblocks serve`: who may connect, what it answers, and cards that it runs whole."""

import json
import urllib.request
from contextlib import closing

import msgpack
import numpy as np
import psutil
import pytest
from stand_ins import chat, holding_still, openpi, tag
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from toyblocks_ros.errors import InputError
from toyblocks_ros.policies.settings import check_url
from toyblocks_ros.policies.wire.client import Socket
from toyblocks_ros.policies.wire.endpoint import MAX_BYTES, LinkFault
from toyblocks_ros.policies.wire.http import fetch_json
from toyblocks_ros.policies.wire.packing import pack, unpack
from toyblocks_ros.policies.wire.server import bind


def test_off_loopback_takes_a_token(monkeypatch):
    monkeypatch.setenv("TOYBLOCKS_TOKEN", "short")
    with pytest.raises(InputError, match="TOYBLOCKS_TOKEN"):
        bind("0.0.0.0", 0)


def test_strangers_and_bad_messages_are_refused_and_the_server_lives(toyblocks, monkeypatch):
    secret = toyblocks.environment["TOYBLOCKS_TOKEN"] = "a-secret-of-some-length"
    headers = {"Authorization": f"Api-Key {secret}"}
    with toyblocks.serving() as url:
        port = int(url.rpartition(":")[2])
        assert {each.laddr.ip for each in psutil.net_connections() if each.laddr.port == port} == {
            "127.0.0.1"
        }
        with pytest.raises(LinkFault, match="TOYBLOCKS_TOKEN"):
            Socket(url)
        with (
            pytest.raises(InvalidStatus),
            connect(url, additional_headers=headers, origin="http://a.test", proxy=None),
        ):
            pass
        for message in (b"\xc1", "text", pack({"front_rgb": 1}), bytes(MAX_BYTES + 1)):
            with (
                connect(url, additional_headers=headers, proxy=None) as line,
                pytest.raises(ConnectionClosed),
            ):
                line.recv()
                line.send(message)
                assert isinstance(line.recv(), str)
                line.recv()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert direct.open(f"http://127.0.0.1:{port}/healthz").read() == b"OK\n"
        monkeypatch.setenv("TOYBLOCKS_TOKEN", secret)
        with closing(Socket(url)) as server:
            assert server.metadata["card"]["high_level"] == "planner"
        elsewhere = url.replace("127.0.0.1", "127.1")  # The same server, under a stranger's name.
        for ask in (Socket, lambda url: fetch_json(url.replace("ws", "http"), None, 5)):
            with pytest.raises(LinkFault, match=r"127\.1 in TOYBLOCKS_TOKEN_HOSTS"):
                ask(elsewhere)
        monkeypatch.setenv("TOYBLOCKS_TOKEN_HOSTS", "Gpu-Machine, 127.1")
        Socket(elsewhere).close()


@pytest.mark.parametrize(
    "url", [r"http://a.test:80\[::1]/../v1", "ws://a.test[::1]", "ws://@a.test"]
)
def test_a_url_whose_host_is_in_doubt_is_refused(url):
    assert check_url("ws://[::1]:8000/v1") and check_url("https://gpu_1.lab-a.test")
    with pytest.raises(ValueError, match="write it like"):
        check_url(url)


def test_sigterm_ends_the_server_cleanly(toyblocks):
    server = toyblocks.start("serve", "--port", 0, "--json")
    assert server.stdout.readline()
    server.terminate()
    assert toyblocks.finish(server).returncode == 0


def test_arrays_survive_and_objects_are_never_made():
    rng = np.random.default_rng(0)
    for kind in ("<f4", "u1", "<i8", "?", "<U3"):
        array = rng.integers(9, size=rng.integers(4, size=3)).astype(kind).T
        found = unpack(pack({"a": array, "b": np.float32(1.5)}))
        assert (
            np.array_equal(found["a"], array)
            and found["a"].dtype == array.dtype
            and found["b"] == 1.5
        )
    for kind, shape in (("O", [1]), ("V8", [1]), ("<f8", [10**12])):
        array = {b"__ndarray__": True, b"data": bytes(8), b"dtype": kind, b"shape": shape}
        with pytest.raises(ValueError, match="no msgpack message"):
            unpack(msgpack.packb({"a": array}))


def test_a_card_with_no_learned_level_runs_on_the_server_as_it_would_here(toyblocks, finished_run):
    with toyblocks.serving("--policy", toyblocks.card("faulty_policies:Renamed")) as url:
        del toyblocks.environment["PYTHONPATH"]
        scenes = toyblocks.scenes("UP")
        toyblocks.spell("--policy", url, "--scenes", scenes, "--seed", 5, "--in-process")
    assert toyblocks.trials() == toyblocks.trials(finished_run)[:1]
    assert (
        json.loads((toyblocks.folder / "run/run.json").read_text())["policies"][0]["card"]["relay"]
        == url
    )


def test_both_levels_answer_a_batch_as_upstreams_server_does():
    from toyblocks_ros.nodes.serving import offer
    from toyblocks_ros.policies.choice import read_card
    from toyblocks_ros.policies.models import Models

    pick, asked = tag("block A", (0.5, 0, 0.03), "pick"), []

    def low(request):
        asked.append(request)
        return {"actions": holding_still(request)["actions"].repeat(len(request["task_name"]), 1)}

    with (
        chat(lambda question, _: "done" if "previous" in question else pick) as molmo,
        openpi(low) as actions,
    ):
        card = read_card("remote")
        places = {"molmo": molmo, "actions": actions}
        card = card.model_copy(
            update={
                key: getattr(card, key).model_copy(update={"url": url})
                for key, url in places.items()
            }
        )
        with Models(card) as models:
            metadata, begin = offer(card, models)
            request = {
                "agent_pos": np.ones((2, 1, 9), np.float32),
                "hl_front_rgb": np.zeros((2, 360, 640, 3), np.uint8),
                "hl_goal": ["stack A B"] * 2,
            }
            session = begin()
            first, second = (
                session(request),
                session(request | {"hl_refresh": np.array([False, True])}),
            )
            alone = begin()({key: value[:1] for key, value in request.items()})
    assert metadata["hl_native_frames"] and metadata["action_dim8"] == "play_mode"
    assert (first["actions"].shape, first["hl_model_text"].shape, alone["actions"].shape) == (
        (25, 2, 9),
        (25, 2),
        (25, 9),
    )
    assert second["hl_done"][0].tolist() == [False, True] and second["hl_prev_action"][0, 1] == pick
    assert second["actions"][0, :, 8].tolist() == [1, -1] and not alone["hl_done"].any()
    assert first["hl_model_text"][0, 0] == "pick <{:.0f}, {:.0f}>".format(*asked[0]["point"][0])
