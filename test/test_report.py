import csv
import json
import re
import shutil

import pytest
from conftest import Toyblocks

from toyblocks_ros.errors import InputError
from toyblocks_ros.graph import topics
from toyblocks_ros.nodes.in_process import run_in_process, work
from toyblocks_ros.replay.source import Source
from toyblocks_ros.report.report import write_report
from toyblocks_ros.shipped import ROOT
from toyblocks_ros.trials import regrades, spot_checks
from toyblocks_ros.trials.prepare import Options, prepare
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.summary import summarise

HOSTILE = "=1+1 </script><img src=x onerror=alert(1)> \\input{x} 50% & $_"


def upstream(folder, real, simulated):
    lines = [{"kind": "run", "policy_checkpoint": "ck/m.safetensors", "molmo_checkpoint": "molmo"}]
    lines += [{"kind": "verdict", "success": n < real, "command": "stack A B C"} for n in range(30)]
    text = "\r\n".join(map(json.dumps, lines)) + '\r\n\r\n{"kind": "verd'
    (folder / "eval_log.json").write_text(text, encoding="utf-8-sig")
    episodes = [{"success_at_end": float(n < simulated), "success_once": 1.0} for n in range(200)]
    (folder / "eval_episodes.json").write_text(json.dumps(episodes, indent=1))
    return "eval_episodes.json", "eval_log.json"


def test_upstreams_headline_is_undecided(toyblocks):
    said = toyblocks("report", *upstream(toyblocks.folder, 15, 111), "--out", "r").stdout
    assert "on upstream's Isaac Lab simulator" in said and "111 of 200" in said
    (found,) = json.loads((toyblocks.folder / "r/report.json").read_text())["comparisons"]
    assert (found["verdict"], found["difference"]) == ("undecided", pytest.approx(-0.055))
    assert 250 < found["more_trials"][found["first"]] < 450 and "real arm" in found["first"]
    assert toyblocks("report", "eval_log.json", "--out", "r").returncode == 2
    wrong = {"[{}]": "episode 1, success_at_end: missing", "{\n{}": "line 1", "": "neither"}
    wrong |= {'{"kind": "verdict."}': "its `kind`", '{"kind": "verdict",}': "not JSON"}
    for text, fix in wrong.items():
        with pytest.raises(InputError, match=fix):
            write_report(
                [str(toyblocks.folder / toyblocks.write("x", text))], toyblocks.folder / "o"
            )
    assert not (toyblocks.folder / "o").exists()


def test_a_report_counts_in_the_open_and_keeps_text_as_text(finished_run, tmp_path, page):
    run = Run(shutil.copytree(finished_run, tmp_path / "run"))
    first, second = run.verdicts()
    regrades.append(run, second.id, "failure", HOSTILE)
    spot_checks.append(run.folder, first, "success")
    run.append(first.model_copy(update={"log": "gone.mcap", "outcome": "unsure", "truth": None}))
    report = write_report([f"{HOSTILE}={run.folder}", str(finished_run)], out := tmp_path / "r")
    ours = report.groups[0]
    assert (report.trials, report.successes, report.judge_agreement) == (2, 1, 1)
    assert (ours.unsure, ours.regraded, ours.worst_case.trials) == (1, 1, 3)
    assert (ours.judge_against_person.successes, ours.causes) == (1, {"operator": 1})
    assert {(each.y, each.failures) for each in ours.table} == {(-0.15, 1), (0, 1), (0.1, 0)}
    assert 0.2 <= ours.latency["decision"].median_s < 0.6
    assert report.comparisons[0].pairing.only_second == 1

    for name in ("trials.csv", "rates.csv"):
        rows = list(csv.reader((out / name).read_text().splitlines()))
        assert rows[1][0] == f"'{HOSTILE}" and not any(c[:1] == "=" for row in rows for c in row)
    row = (out / "table.tex").read_text().splitlines()[5]
    assert "\\input" not in row and not re.search(r"(?<!\\)[%$_]", row) and row.count(" & ") == 9

    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto((out / "report.html").as_uri())
    assert page.locator(".headline a").first.inner_text() == HOSTILE
    page.select_option("#outcome", "regraded")
    assert f"regraded from success: {HOSTILE}" in page.locator("article").inner_text()
    assert page.locator("article summary").inner_text() == "pick → place → done"
    assert (
        page.locator("article img").evaluate("i => i.decode().then(() => i.naturalWidth)") == 1152
    )
    assert [url for url in fetched if not url.startswith("data:")] == [page.url]


def test_a_blind_comparison_stops_once_decided(tmp_path, capfd):
    command = Toyblocks(tmp_path)
    lacking = command.scenes("UX", "CX").replace("scenes", "lacking")
    text = (
        (tmp_path / "scenes.yaml")
        .read_text()
        .replace("time_limit", "impossible: true\n    time_limit")
    )
    command.write(lacking, text)
    cards = [
        str(
            tmp_path
            / command.write(
                f"{name}.yaml",
                json.dumps(
                    {"version": 1, "high_level": f"faulty_policies:{name}", "low_level": "skills"}
                ),
            )
        )
        for name in ("Broken", "Denying")
    ]
    rig = command.write("rig.yaml", "{version: 1, kind: twin, video_hz: 0, image_width: 640}")
    files = {"scenes": str(tmp_path / lacking), "rig": str(tmp_path / rig), "out": tmp_path / "run"}
    with pytest.raises(InputError, match="Give --policy twice"):
        prepare(Options(policy=cards[0], until_decided=True, **files))
    run = prepare(Options(policy=cards[0], rivals=cards[1:], until_decided=True, **files))
    orders = {
        run.setup.policy_of(trial._replace(repeat=n))
        for trial in run.setup.trials[:1]
        for n in range(1, 40)
    }
    assert (orders, len(run.setup.trials)) == ({0, 1}, 40)

    work(run.folder, run.setup.trials[:3])
    assert not summarise(run).policies
    with pytest.raises(InputError, match="other policy"):
        prepare(Options(policy=cards[0], rivals=["builtin"], resume=True, out=run.folder))
    run_in_process(run := prepare(Options(resume=True, out=run.folder)))
    said = capfd.readouterr().err
    assert "ZeroDivision" not in said and "Denying" not in said and "policy_error" not in said
    summary = summarise(run)
    assert (summary.better, summary.pending, summary.trials) == ("Denying", 0, 16)
    assert [each.successes for each in summary.policies.values()] == [0, 8]
    for verdict in run.verdicts()[:2]:
        (logged,) = Source(run.folder / verdict.log).setup.policies
        assert logged.name == ("Denying" if verdict.success else "Broken")
    (found,) = write_report([str(run.folder)], tmp_path / "r").comparisons
    assert (found.verdict, round(found.pairing.e_value), found.pairing.p_value) == (
        "different",
        28,
        None,
    )


def test_only_the_oracle_of_a_comparison_hears_the_truth(toyblocks):
    peeking, scenes = toyblocks.card("faulty_policies:Peeking"), toyblocks.scenes("UP")
    summary = toyblocks.spell("--policy", "oracle", "--policy", peeking, "--scenes", scenes)
    assert [each["successes"] for each in summary["policies"].values()] == [1, 0]
    assert any("KeyError" in trial["detail"] for trial in toyblocks.trials())


def test_the_foxglove_layout_shows_topics_that_logs_have():
    text = (ROOT / "config/foxglove/trial.json").read_text()
    layout = json.loads(text)
    assert set(re.findall(r'"(\w+!\w+)"', json.dumps(layout["layout"]))) == set(
        layout["configById"]
    )
    assert {topic.name for topic in topics.ALL} > set(re.findall(r'"/([\w/]+)', text)) != set()
