"""Each report format, read back by the kind of program that it is for."""

import csv
import io
import json
import os
import pty
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from runs import DATA, PROGRAM, ROOT
from made_up_runs import cluster, five_to_six, write_awkward_run, write_run

ALERTS = ROOT / "ci" / "prometheus-alerts.yml"
EPOCHS = DATA / "import" / "epochs.csv"


def prometheus_program(name):
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pairqual" / "bin"
    program = shutil.which(name) or shutil.which(name, path=cache)
    assert program, f"{name} is missing; scripts/test fetches it"
    return program


def promtool(*arguments, text=None):
    done = subprocess.run([prometheus_program("promtool"), *arguments], input=text, text=True,
                          capture_output=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr


def markdown_as_tree(text):
    html = subprocess.run(
        ["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough"],
        input=text, text=True, capture_output=True, check=True, timeout=60).stdout
    return ElementTree.fromstring(f"<body>{html}</body>")


@pytest.fixture
def report(pairqual):
    def render(run, name):
        done = pairqual("report", run, "--format", name)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return render


@pytest.fixture
def incident(tmp_path):
    return write_run(tmp_path / "incident", cluster(1, 8),
                     lambda a, b, case: five_to_six(a, b, case) or {"gbps": 80})


@pytest.fixture
def awkward(tmp_path):
    return write_awkward_run(tmp_path / "awkward")


def test_junit_has_a_test_for_each_pair_and_case(report, incident):
    suite = ElementTree.fromstring(report(incident, "junit")).find("testsuite")
    assert len(suite.findall("testcase")) == int(suite.get("tests")) == 56 * 2 + 1
    failed = suite.findall("testcase[failure]")
    assert len(failed) == int(suite.get("failures"))
    assert [(test.get("classname"), test.get("name")) for test in failed] == [
        ("pairqual", "verdict"), ("node1/mlx5_5 -> node1/mlx5_6", "put.1k"),
        ("node1/mlx5_5 -> node1/mlx5_6", "get.1k")]
    assert "stall: 1 request posted, 0 completed" in failed[1].find("failure").get("message")
    assert "QP number" in failed[1].find("failure").text


def test_markdown_is_a_whole_bug_report(report, incident):
    tree = markdown_as_tree(report(incident, "markdown"))
    assert [heading.text for heading in tree.iter("h2")] == [
        "Findings", "First fault", "Devices", "Pairs", "Versions", "Command"]
    assert "pairqual run " in tree.find("pre/code").text
    _, pairs, versions = (
        [["".join(cell.itertext()) for cell in row] for row in table.find("tbody")]
        for table in tree.iter("table"))
    assert len(pairs) == 56 and pairs[0][:4] == ["node1/mlx5_5 -> node1/mlx5_6", "fail", "0", "2"]
    assert versions[0][1:] == ["28.36.1010", "node1/mlx5_6", "differs from others"]


def test_csv_has_a_row_for_each_pair_and_no_zero_for_unmeasured(report, incident):
    rows = list(csv.DictReader(io.StringIO(report(incident, "csv"))))
    columns = ("initiator", "status", "failure_rate", "lowest_gbps", "failed_cases")
    assert len(rows) == 56
    assert [rows[0][name] for name in columns] == ["node1/mlx5_5", "fail", "1", "", "put.1k get.1k"]
    assert [rows[1][name] for name in columns] == ["node1/mlx5_0", "pass", "0", "80", ""]


def test_prometheus_text_is_valid_and_in_base_units(report, incident):
    text = report(incident, "prometheus")
    promtool("check", "metrics", text=text)
    samples = dict(line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")
    assert samples['pairqual_last_run_timestamp_seconds{synthetic="false"}'] == "1794194880"
    assert {float(value) for name, value in samples.items() if "bandwidth_bytes" in name} == {10e9}
    assert [name for name, value in samples.items() if "failing" in name and value == "1"] == [
        'pairqual_pair_failing{initiator="node1/mlx5_5",target="node1/mlx5_6",directed="true",'
        'synthetic="false"}']


@pytest.mark.parametrize("result, synthetic, firing", [
    (five_to_six, False, {"PairqualFinding", "PairqualNotPassing"}),
    (lambda *_: None, False, {"PairqualNotPassing"}),
    (lambda *_: {}, False, set()),
    (five_to_six, True, {"PairqualAbsent"}),
])
def test_the_example_alerts_fire_on_real_output(report, tmp_path, result, synthetic, firing):
    run = write_run(tmp_path / "run", cluster(1, 8), result, synthetic=synthetic)
    samples = [line.rsplit(" ", 1) for line in report(run, "prometheus").splitlines()
               if not line.startswith(("#", "pairqual_pair_"))]
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [{
        "interval": "1m",
        "input_series": [{"series": name, "values": f"{value}+0x90"} for name, value in samples],
        "promql_expr_test": [{
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "80m",
            "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing],
        }]}]}))
    promtool("test", "rules", str(tmp_path / "test.yml"))


def test_a_cleared_pair_stays_visible_and_fails_nothing(report, pairqual, tmp_path):
    assert pairqual("import", EPOCHS, "--out", "runs/epochs").returncode == 0
    runs = tmp_path / "runs"
    assert json.loads(report(runs, "json"))["verdict"] == "pass"
    for name in ("table", "markdown"):
        text = " ".join(report(runs, name).split())
        assert "now 1 undirected pair cleared" in text and "reboot" in text and "FAIL" not in text
    assert ElementTree.fromstring(report(runs, "junit")).findall(".//failure") == []
    row = next(csv.DictReader(io.StringIO(report(runs, "csv"))))
    assert (row["status"], row["standing"], row["directed"]) == ("flaky", "cleared", "false")
    metrics = report(runs, "prometheus")
    promtool("check", "metrics", text=metrics)
    assert 'standing="cleared"' in metrics and 'excuse=""' not in metrics


def test_users_text_stays_text_in_every_format(report, pairqual, awkward):
    texts = {name: report(awkward, name)
             for name in ("table", "junit", "markdown", "csv", "prometheus")}
    for text in [*texts.values(), pairqual("explain", awkward).stdout]:
        assert "\x1b" not in text and "\\x1b[2J" in text.replace("\\\\", "\\").replace("\\[", "[")

    failure = ElementTree.fromstring(texts["junit"]).findall(".//failure")[1]
    assert "</script><img src=x> <!-- ]]> & \"q\"" in failure.get("message")

    tree = markdown_as_tree(texts["markdown"])
    assert not {"a", "img", "script", "em"} & {element.tag for element in tree.iter()}
    assert len(tree.findall("h1")) == 1 and "b" not in [bold.text for bold in tree.iter("strong")]
    row = ["".join(cell.itertext()) for cell in tree.find("table[2]/tbody/tr")]
    assert row[1] == "fail" and "\\ | `t` ``` **b** [l](u) www.example.org @ops" in row[0]

    rows = list(csv.reader(io.StringIO(texts["csv"])))
    assert len(rows) == 7 and {len(row) for row in rows} == {len(rows[0])}
    assert rows[1][0].startswith("'=1+1") and not any(c[:1] == "=" for r in rows for c in r)

    promtool("check", "metrics", text=texts["prometheus"])


@pytest.mark.parametrize("variables, coloured", [
    ({}, True), ({"NO_COLOR": "1"}, False), ({"NO_COLOR": ""}, True), ({"TERM": "dumb"}, False)])
def test_colour_only_on_a_terminal_that_wants_it(report, tmp_path, variables, coloured):
    run = write_run(tmp_path / "run", cluster(1, 2), lambda *_: {})
    assert "\x1b" not in report(run, "table")
    ours, theirs = pty.openpty()
    subprocess.run([PROGRAM, "report", run], stdout=theirs, check=True, timeout=60,
                   env={"TERM": "xterm", **variables})
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        assert (b"\x1b[32m" in terminal.read(65536)) == coloured
