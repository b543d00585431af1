"""The `agent` high level, through each vendor's SDK, against a local server."""

import json

import numpy as np
import pytest
from stand_in_apis import Say, api_server, call

from toyblocks_ros.errors import InputError
from toyblocks_ros.exporting.export import export
from toyblocks_ros.graph import topics
from toyblocks_ros.nodes.in_process import run_in_process
from toyblocks_ros.nodes.stopping import Stop
from toyblocks_ros.policies.agent.picture import Marks
from toyblocks_ros.policies.agent.settings import Descriptions
from toyblocks_ros.policies.choice import read_card
from toyblocks_ros.trials.log import read_attachments, read_log
from toyblocks_ros.trials.practice import write_cards
from toyblocks_ros.trials.prepare import Options, prepare
from toyblocks_ros.trials.summary import summarise
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.orientations import ORIENTATIONS

pytest.importorskip("openai")
pytest.importorskip("anthropic")

KEY = "sk-not-for-any-log"
U, P = {"u": 320, "v": 243}, {"u": 395, "v": 255}
APIS = pytest.mark.parametrize("api", ["openai", "anthropic"])


@pytest.fixture
def campaign(toyblocks, monkeypatch):
    """Runs scenes against a server with that script. Gives the run, and the server's requests."""

    def run(api, script, words=("UP",), practice=False, **settings):
        card = toyblocks.variant("agent", agent={"api": api, "retries": 2} | settings)
        rig = toyblocks.write("quiet.yaml", "{version: 1, kind: twin, video_hz: 0}")
        files = {"rig": rig, "scenes": toyblocks.scenes(*words), "out": "run"}
        options = {name: toyblocks.folder / file for name, file in files.items()}
        with api_server(script) as (urls, requests):
            monkeypatch.setenv(f"{api.upper()}_BASE_URL", urls[api])
            monkeypatch.setenv(f"{api.upper()}_API_KEY", KEY)
            monkeypatch.setenv("TOYBLOCKS_AGENT_MODEL", "some-model")
            typed = {name: str(options[name]) for name in ("rig", "scenes")}
            made = prepare(Options(policy=card, practice=practice, **options | typed))
            run_in_process(made)
        return made, requests

    return run


@APIS
def test_each_mishap_ends_in_a_retry_or_a_named_failure(campaign, toyblocks, api):
    look, pick = call("get_image_observation"), ("pick", {"pixel": U})
    recovers = [429, 529, Say((("pick", '{"pixel": '),)), Say((pick, pick)), Say((pick,), KEY)]
    recovers += [call("stack", pixel=P), call("finish", result="done")]
    scripts = {
        None: recovers,
        "malformed_call": [Say(text="I would pick U."), call("fly"), call("pick", pixel=[1, 2])],
        "refused": [Say((pick,), "I will not.", refusal=True)],
        "out_of_calls": [look] * 8,
        "rejected": [look, 400],
        "policy_link": [429] * 3,
        "out_of_tokens": [look._replace(tokens=10_000)],  # The same scene, tried again.
    }
    script = [each for part in scripts.values() for each in part]
    run, requests = campaign(api, script, ["UP"] * 6, calls=8, tokens=5000)
    verdicts = run.verdicts()
    assert [each.cause for each in verdicts] == list(scripts) and len(requests) == len(script)
    assert (verdicts[0].truth, verdicts[0].tool_calls, verdicts[0].tokens) == (True, 5, 500)
    assert verdicts[5].outcome == "rig_fault" and "RateLimitError" in verdicts[5].detail
    for verdict in verdicts[1:]:
        assert not toyblocks.logged(verdict, topics.FROM_POLICY.trajectory)
    assert "exactly one tool call" in json.dumps(requests[4]["messages"][-3:])
    assert max(json.dumps(each).count("image/jpeg") for each in requests) == 6

    assert {each["key"] for each in requests} == {KEY}
    logs = [run.folder / each.log for each in verdicts]
    kept = [(run.folder / name).read_text() for name in ("run.json", "trials.jsonl")]
    told = [topics.TOOL_CALL, topics.TOOL_ANSWER, topics.STEP, topics.GOAL_STATUS, topics.VERDICT]
    assert KEY not in str([kept, [(read_attachments(log), [*read_log(log, told)]) for log in logs]])

    out = toyblocks.folder / "talk"
    assert export([run.folder], "conversations", out).episodes == 1
    talk = json.loads((out / "conversations.jsonl").read_text())["messages"]
    made = [each["tool_calls"][0]["function"]["name"] for each in talk if "tool_calls" in each]
    assert made == ["pick", "stack", "finish"] and len([*out.glob("images/*.jpg")]) == 3


def test_a_model_that_never_answers_runs_out_of_time(campaign):
    (verdict,) = campaign("openai", ["hang"], seconds=1)[0].verdicts()
    assert (verdict.outcome, verdict.cause) == ("failure", "out_of_seconds")


@APIS
@pytest.mark.parametrize("status", [401, 404])
def test_a_wrong_key_or_model_ends_the_run_at_once_with_the_fix(campaign, api, status):
    run, requests = campaign(api, [status] * 3, ["UP", "CU"])
    cause = Stop(run.folder).cause
    fix = f"{api.upper()}_API_KEY" if status == 401 else "TOYBLOCKS_AGENT_MODEL"
    assert f"Set {fix}" in cause and KEY not in cause
    assert len(requests) == 1 and len(run.pending()) == 2


def test_parallel_calls_are_switched_off_unless_the_model_refuses_that(campaign):
    unsupported = "Unsupported parameter: 'parallel_tool_calls' is not supported with this model."
    run, requests = campaign("openai", [unsupported, call("finish", result="impossible")])
    assert [each.get("parallel_tool_calls") for each in requests] == [False, None]
    assert [each.ended for each in run.verdicts()] == ["impossible"]


def test_the_token_budget_holds_on_a_server_that_counts_none(campaign):
    look = call("get_image_observation")._replace(tokens=0)
    (verdict,) = campaign("openai", [look] * 9, tokens=4000)[0].verdicts()
    assert (verdict.cause, verdict.tokens) == ("out_of_tokens", 0) and 1 < verdict.tool_calls < 5


@pytest.mark.parametrize(("host", "sent"), [("127.0.0.1", "for-this-server"), ("127.1", "none")])
def test_no_key_follows_a_cards_url_to_a_stranger(toyblocks, monkeypatch, host, sent):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"x-api-key: {KEY}")
    monkeypatch.setenv("TOYBLOCKS_TOKEN", "for-this-server")
    with api_server([call("finish", result="impossible")]) as (urls, requests):
        url = urls["openai"].replace("127.0.0.1", host)
        card = toyblocks.variant("agent", agent={"model": "m", "url": url})
        assert toyblocks.trial(card).cause == "wrongly_refused"
    assert [each["key"] for each in requests] == [sent]


def test_practice_leaves_two_cards_for_a_blind_comparison(campaign, toyblocks):
    rewrite = call("update_tool_docstring", tool="flip", description="no: rolls it")
    done = call("finish", result="done")
    run, requests = campaign("anthropic", [rewrite, done, done], ["UP", "CU"], practice=True)
    told = [{tool["name"]: tool["description"] for tool in each["tools"]} for each in requests]
    assert told[0]["flip"] != told[2]["flip"] == "no: rolls it"
    assert (summarise(run).trials, summarise(run).rehearsals) == (0, 2)

    assert "learned.yaml" in write_cards(run)
    cards = [str(run.folder / f"{name}.yaml") for name in ("shipped", "learned")]
    both = prepare(Options(policy=cards[0], rivals=cards[1:], out=toyblocks.folder / "blind"))
    shipped, learned = (each.card.agent for each in both.setup.policies)
    assert both.setup.blind and not learned.practice
    assert learned.descriptions == shipped.descriptions | {"flip": "no: rolls it"}


@pytest.mark.parametrize(
    ("agent", "options", "words"),
    [
        ({}, {}, "TOYBLOCKS_AGENT_MODEL"),
        ({"model": "claude-x"}, {}, "ANTHROPIC_API_KEY holds no key"),
        ({"api": "mcp"}, {"practice": True, "rig": "emulated"}, "twin alone"),
        ({"api": "mcp"}, {"rivals": ["builtin"]}, "cannot be compared"),
        ({"api": "mcp", "blocks": "unpatterned"}, {"blocks": "toyblocks"}, "unpatterned blocks"),
        ({"descriptions": "typo.yaml"}, {}, "Did you mean 'pick'"),
    ],
)
def test_a_bad_card_is_refused_before_any_run(toyblocks, monkeypatch, agent, options, words):
    for name in ("TOYBLOCKS_AGENT_MODEL", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    Descriptions(version=1, tools={"pik": "Lift it."}).save(toyblocks.folder / "typo.yaml")
    card, out = toyblocks.variant("agent", agent=agent), toyblocks.folder / "run"
    with pytest.raises(InputError, match=words):
        prepare(Options(policy=card, out=out, **options))
    assert not out.exists()


def test_an_agent_takes_over_any_cards_low_level():
    assert read_card("planner-maniflow").with_agent(api="mcp").low_level == "maniflow"


def test_a_block_keeps_its_number_when_it_moves_or_is_read(area):
    def shown(*blocks):
        marks.update([Cube(area.centre(0.5, y), ORIENTATIONS, label) for label, y in blocks])
        return {number: (c.label, round(c.position[1], 2)) for number, c in marks.shown.items()}

    marks = Marks(area, labelled=True)
    assert shown(("B", 0.1), ("A", -0.1), (None, 0.2)) == {
        1: ("A", -0.1),
        2: ("B", 0.1),
        3: (None, 0.2),
    }
    assert shown(("B", 0.1), ("C", 0.2)) == {2: ("B", 0.1), 3: ("C", 0.2)}
    assert shown(("B", -0.1), ("A", 0.1))[1] == ("A", 0.1)
    assert marks.draw(np.zeros((360, 640, 3), np.uint8)).any()


def test_the_planners_successes_become_the_same_conversations(finished_run, tmp_path):
    out = tmp_path / "talk"
    assert export([finished_run], "conversations", out).episodes == 2
    talk = json.loads((out / "conversations.jsonl").read_text().splitlines()[0])
    made = [each["tool_calls"][0]["function"] for each in talk["messages"] if "tool_calls" in each]
    assert [each["name"] for each in made] == ["pick", "stack", "finish"]
    pixel = json.loads(made[0]["arguments"])["pixel"]
    assert abs(pixel["u"] - U["u"]) + abs(pixel["v"] - U["v"]) < 8
    task, image = talk["messages"][1]["content"]
    assert "U P" in task["text"] and (out / image["image_url"]["url"]).exists()
