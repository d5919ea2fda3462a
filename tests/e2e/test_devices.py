"""An answer for each device: the lists to drain, the table in every format, and the coverage."""

import csv
import io
import itertools
import json
import random
from xml.etree import ElementTree

import pytest

from made_up_runs import STALL, cluster, fleet_run, write_awkward_run, write_run
from test_report_formats import ALERTS, markdown_as_tree, promtool
from test_schemas import check
from written_runs import RunFolder, on_path


@pytest.fixture
def report(pairqual):
    def run(path, *flags, exits=0):
        done = pairqual("report", path, *flags)
        assert done.returncode == exits, done.stderr
        return done

    return run


@pytest.fixture
def listed(report):
    return lambda path, *flags: tuple(
        report(path, "--list", what, *flags).stdout.splitlines() for what in ("devices", "hosts"))


@pytest.fixture
def health(report):
    def rows(path, *flags):
        summary = json.loads(report(path, "--format", "json", *flags).stdout)
        return {row["device"]: row for row in summary["device_health"]}

    return rows


def not_passing(rows):
    return {name: row["standing"] for name, row in rows.items() if row["standing"] != "pass"}


def failing_where(holds):
    return lambda a, b, _: STALL if holds(a, b) else {}


@pytest.mark.parametrize("seed", range(6))
def test_dead_cards_and_hosts_are_listed_and_their_peers_pass(listed, health, tmp_path, seed):
    draw = random.Random(seed)
    hosts, each = draw.randint(6, 9), draw.randint(2, 4)
    devices = cluster(hosts, each)
    first, second = draw.sample(range(hosts), 2)
    dead = {first * each + draw.randrange(each)}
    if seed % 2:
        dead |= set(range(second * each, (second + 1) * each))
    rail = seed % 3 == 0
    run = write_run(tmp_path / "run", devices, failing_where(lambda a, b: bool({a, b} & dead)),
                    planned=lambda a, b: not rail or a % each == b % each)
    names = [devices[index] for index in sorted(dead)]
    assert listed(run) == (names, sorted({name.split("/")[0] for name in names}))
    assert not_passing(health(run)) == dict.fromkeys(names, "failing")


def test_both_ends_of_a_path_are_only_suspect(report, listed, health, tmp_path):
    run = write_run(tmp_path / "run", cluster(4, 2), failing_where(lambda a, b: (a, b) == (1, 4)))
    assert listed(run) == (["node1/mlx5_1", "node3/mlx5_0"], ["node1", "node3"])
    assert set(not_passing(health(run)).values()) == {"suspect"}
    assert "only as suspect: path node1/mlx5_1" in report(run, "--list", "hosts").stderr


def test_a_job_of_two_cards_names_both(listed, tmp_path):
    run = write_run(tmp_path / "run", cluster(1, 2), failing_where(lambda a, b: a == 0))
    assert listed(run) == (["node1/mlx5_0", "node1/mlx5_1"], ["node1"])


def on_switches(run):
    record = json.loads((run / "run.json").read_text())
    for number, host in enumerate(record["inventories"][0]["hosts"]):
        for device in host["devices"]:
            device["switch"] = f"leaf{number // 3}"
    (run / "run.json").write_text(json.dumps(record))
    return run


NO_MEMORY = {"outcome": "error", "reason": "cannot lock memory", "remedy": "raise ulimit -l"}


@pytest.mark.parametrize("kind, result, code, standing, count", [
    ("switch", failing_where(lambda a, b: min(a, b) < 6), 1, "affected", 6),
    ("partition", failing_where(lambda a, b: (a % 6 < 2) != (b % 6 < 2)), 1, "affected", 6),
    ("fabric", lambda *_: STALL, 1, "affected", 18),
    ("case", lambda a, b, case: STALL if case == "get.1k" else {}, 1, "affected", 18),
    ("environment", lambda a, b, _: NO_MEMORY if 0 in (a, b) else {}, 3, "untested", 1),
    ("not everything", lambda a, b, _: None if (a, b) == (2, 3) else {}, 3, "incomplete", 2),
])
def test_a_fault_elsewhere_names_no_host_and_is_no_pass(report, health, tmp_path, kind, result,
                                                        code, standing, count):
    run = on_switches(write_run(tmp_path / "run", cluster(9, 2), result))
    for what in "devices", "hosts":
        done = report(run, "--list", what, "--check", exits=code)
        assert done.stdout == "" and kind in done.stderr and "not a pass" in done.stderr
    assert list(not_passing(health(run)).values()).count(standing) == count


def test_a_pass_prints_nothing_at_all(report, tmp_path):
    run = write_run(tmp_path / "run", cluster(3, 2), lambda *_: {})
    done = report(run, "--list", "hosts", "--check")
    assert done.stdout + done.stderr == ""


def test_a_missing_card_names_its_host_and_none_of_its_other_cards(listed, tmp_path):
    run = write_run(tmp_path / "run", cluster(3, 2), lambda *_: {})
    record = json.loads((run / "run.json").read_text())
    record["inventories"][0]["shortfalls"] = [{"host": "node2", "expected": 3, "found": 2}]
    (run / "run.json").write_text(json.dumps(record))
    assert listed(run) == (["node2/*"], ["node2"])


def test_devices_with_no_host_are_not_dropped_in_silence(pairqual, report, tmp_path):
    (tmp_path / "t.csv").write_text("initiator,target,case,outcome\n" + "".join(
        f"{a},{b},put,{'fail' if 2 in (a, b) else 'pass'}\n"
        for a, b in itertools.permutations(range(6), 2)))
    pairqual("import", "t.csv", "--out", "run")
    done = report("run", "--list", "hosts")
    assert done.stdout == "" and "name no host: 2" in done.stderr


def test_a_history_lists_only_what_still_stands(report, listed, health, tmp_path):
    runs = RunFolder(tmp_path / "runs")
    runs.add(lambda a, b, _: 2 in (a, b), devices=6, repeat=3)
    runs.add(lambda a, b, _: 2 in (a, b), devices=6, repeat=3)
    assert listed(runs.path) == (["h/mlx5_2"], ["h"])
    runs.add(devices=6, repeat=10)
    assert listed(runs.path) == ([], [])
    assert not_passing(health(runs.path)) == {"h/mlx5_2": "cleared"}


def test_a_replaced_card_is_not_held_against_its_successor(listed, health, tmp_path):
    runs = RunFolder(tmp_path / "runs")
    runs.add(lambda a, b, _: 2 in (a, b), devices=6, repeat=3)
    runs.add(devices=6, guids=["h:0", "h:1", "new", "h:3", "h:4", "h:5"])
    assert listed(runs.path) == ([], [])
    assert list(not_passing(health(runs.path)).values()) == ["replaced"]


def test_a_known_issue_is_told_and_not_listed(report, health, tmp_path):
    runs = RunFolder(tmp_path / "runs")
    runs.add(on_path(0, 1), repeat=6)
    issues = tmp_path / "issues.csv"
    issues.write_text("initiator,target,expires,note\nh/mlx5_0,h/mlx5_1,2099-01-01,T-1\n")
    done = report(runs.path, "--list", "devices", "--known-issues", issues)
    assert done.stdout == "" and "known issue" in done.stderr
    assert set(not_passing(health(runs.path, "--known-issues", issues)).values()) == {"known-issue"}


@pytest.mark.parametrize("slowed, devices, standings", [
    (lambda a, b: 2 in (a, b), ["h/mlx5_2"], {"degraded"}),
    (lambda a, b: True, [], {"affected"}),
], ids=["one device", "all"])
def test_a_slowdown_is_listed_only_if_it_is_a_devices(listed, health, tmp_path, slowed, devices,
                                                      standings):
    runs = RunFolder(tmp_path / "runs")
    for day in range(16):
        runs.add(devices=6, cases=["bw.put"],
                 extra=lambda a, b, _: {"gbps": 300 if day >= 10 and slowed(a, b) else 390})
    assert listed(runs.path)[0] == devices
    assert set(not_passing(health(runs.path)).values()) == standings


@pytest.mark.parametrize("seed", range(8))
def test_a_slow_card_shows_in_the_datas_direction_and_its_peers_do_not(health, tmp_path, seed):
    """Two rates, any size of fleet, and 2% of noise."""
    draw = random.Random(seed)
    hosts = draw.choice([3, 4, 7, 12])
    slow, way = draw.randrange(2 * hosts), draw.choice(["in", "out"])
    run = fleet_run(tmp_path / "run", hosts, 2, seed=seed, rates=(400, 200), rail=seed % 2,
                    **{f"slow_{way}": slow})
    rows = health(run)
    name = cluster(hosts, 2)[slow]
    assert not_passing(rows) == {name: "slow"}
    for row in rows.values():
        assert len(row["bandwidth"]) == 4
        for figure in row["bandwidth"]:
            share = 0.75 if (row["device"], figure["direction"]) == (name, way) else 1
            assert figure["of_like"] == pytest.approx(share, abs=0.07), row
            assert figure["gbps"] == pytest.approx(share * 0.975 * row["rate_gbps"], rel=0.07)


def test_cases_are_never_pooled(health, tmp_path):
    def result(a, b, case):
        return {"gbps": 10 if case == "small" else 300 if b == 1 else 400, "op": "put"}

    row = health(write_run(tmp_path / "run", cluster(5, 1), result, cases=["small", "large"]))[
        "node2/mlx5_0"]
    assert [(one["case"], one["direction"], one["of_like"]) for one in row["bandwidth"]] == [
        ("small", "in", 1), ("small", "out", 1), ("large", "in", 0.75), ("large", "out", 1)]
    assert row["in"]["case"] == row["out"]["case"] == "large"


def test_an_imported_read_counts_the_other_way(pairqual, health, tmp_path):
    (tmp_path / "t.csv").write_text("initiator,target,case,outcome,gbps\n" + "".join(
        f"n{a}/x,n{b}/x,ib_read_bw,pass,{75 if a == 2 else 100}\n"
        for a, b in itertools.permutations(range(5), 2)))
    pairqual("import", "t.csv", "--out", "run")
    row = health("run")["n2/x"]
    assert (row["in"]["of_like"], row["out"]["of_like"]) == (0.75, 1)


def test_every_format_has_the_table(report, tmp_path):
    run = fleet_run(tmp_path / "run", 8, 8, slow_in=42, slow_out=42, noise=0)
    facts = ["node6/mlx5_2", "slow", "292.5 (75%)", "292.5 (75%)", "28.39.1002", "400"]

    def has_the_row(text):
        return " ".join(facts) in " ".join(text.split())

    table = report(run).stdout
    assert has_the_row(table) and "And 60 more (60 pass), at 100% to 100%" in table
    assert report(run, "--by", "device").stdout.count("28.3") == 64
    suite = ElementTree.fromstring(report(run, "--format", "junit").stdout).find("testsuite")
    assert has_the_row(suite.find("system-out").text)
    assert has_the_row(suite.find("testcase/system-out").text)
    for flags, count in ([], 4), (["--by", "device"], 64):
        body = markdown_as_tree(report(run, "--format", "markdown", *flags).stdout).find(
            "table/tbody")
        assert len(body) == count and ["".join(cell.itertext()) for cell in body[0]][:6] == facts
    rows = list(csv.DictReader(io.StringIO(
        report(run, "--format", "csv", "--by", "device").stdout)))
    assert len(rows) == 64
    assert [rows[0][name] for name in ("host", "standing", "in_gbps", "out_of_like", "rate_gbps")
            ] == ["node6", "slow", "292.5", "0.75", "400"]
    summary = check("summary", report(run, "--format", "json").stdout)
    assert summary["devices"] == cluster(8, 8) and summary["verdict"] == "pass"
    assert "node6/mlx5_2 is slow" in report(run, "--list", "devices").stderr


@pytest.mark.parametrize("flags", ["--format json", "--list bad", "--pick 2"])
def test_by_device_is_refused_where_it_would_do_nothing(report, tmp_path, flags):
    assert "--by device" in report(tmp_path, "--by", "device", *flags.split(), exits=2).stderr


def test_users_text_stays_text(report, tmp_path):
    run = write_awkward_run(tmp_path / "run")
    rows = list(csv.reader(io.StringIO(report(run, "--format", "csv", "--by", "device").stdout)))
    assert len(rows) == 4 and {len(row) for row in rows} == {len(rows[0])}
    assert not any(cell[:1] == "=" for row in rows for cell in row)
    done = report(run, "--list", "devices")
    assert done.stdout.count("\n") in (1, 2) and "\x1b" not in done.stdout + done.stderr


@pytest.mark.unsanitized
def test_512_devices_have_their_series_and_alerts(report, tmp_path):
    run = fleet_run(tmp_path / "run", 64, 8, slow_in=42, dead=100, cases=["bw.put"], peers=8)
    text = report(run, "--format", "prometheus").stdout
    promtool("check", "metrics", text=text)
    samples = [line.rsplit(" ", 1) for line in text.splitlines()
               if line.startswith("pairqual_device_")]
    assert len({name for name, _ in samples}) == len(samples) == 4 * 512 + 4 * 511
    assert all('{host="node' in name for name, _ in samples)
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [{
        "interval": "1m",
        "input_series": [{"series": name, "values": f"{value}+0x3"} for name, value in samples],
        "promql_expr_test": [{
            "expr": 'count by (alertname, host) (ALERTS{alertstate="firing"})', "eval_time": "2m",
            "exp_samples": [
                {"labels": '{alertname="PairqualDeviceFailing",host="node13"}', "value": 1},
                {"labels": '{alertname="PairqualDeviceSlow",host="node6"}', "value": 1}]}]}]}))
    promtool("test", "rules", str(tmp_path / "test.yml"))


SCREENED = {"outcome": "skip", "reason": "known cause"}


@pytest.mark.parametrize("result, record, sentence", [
    (lambda *_: {}, {}, "100% of the plan: tested 264 planned pairs (--pairs rail)"),
    (lambda a, b, _: STALL if (a, b) == (0, 2) else {}, {}, "100% of the plan"),
    (lambda a, b, case: None if (a, b, case) == (0, 2, "get.1k") else {}, {},
     "99.62% of the plan: finished 263 of 264 planned pairs"),
    (lambda a, b, _: SCREENED if a % 2 else {}, {}, "50% of the plan: finished 132 of 264"),
    (lambda *_: {}, {"state": "running"}, "but the results are incomplete"),
    (lambda a, b, _: {"directed": False} if a < b else None, {},
     "100% of the plan: tested 132 planned undirected pairs"),
], ids=["whole", "failing", "one attempt short", "screened", "killed", "undirected"])
def test_coverage_is_that_of_the_plan(report, tmp_path, result, record, sentence):
    run = write_run(tmp_path / "run", cluster(12, 2), result, planned=lambda a, b: a % 2 == b % 2,
                    settings={"pairs": "rail"}, **record)
    for name in "table", "markdown", "junit", "html":
        text = " ".join(report(run, "--format", name).stdout.replace("\\", "").split())
        assert sentence in text and "552" not in text.split("coverage")[1][:150]
        assert ("100% of the plan" in text) == sentence.startswith("100%")


def test_a_history_of_rail_tests_is_whole_once_its_gaps_are_filled(report, tmp_path):
    def add(name, result):
        write_run(tmp_path / "runs" / name, cluster(4, 2), result,
                  planned=lambda a, b: a % 2 == b % 2, settings={"pairs": "rail"})
        return " ".join(report(tmp_path / "runs", "--now", "2026-11-10").stdout.split())

    add("a", lambda a, b, _: None if a == 0 else {})
    assert "87% of the plan" in add("b", lambda a, b, _: None if a == 0 else {})
    text = add("c", lambda *_: {})
    assert "100% of the plan" in text
    # The other pairs are in no plan, but nothing says that they work.
    flags = (tmp_path / "runs", "--now", "2026-11-10")
    assert len(report(*flags, "--list", "stale").stdout.splitlines()) == 8 * 7 - 24
    grant = ",".join(cluster(4, 2)[:4])
    assert "Verdict: INCOMPLETE" in report(*flags, "--devices", grant).stdout
