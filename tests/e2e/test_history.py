"""pairqual report over a folder of runs."""

import json
import shutil

import pytest
from runs import DATA
from written_runs import on_path


def worst(summary):
    return summary["history"]["pairs"][0]


def findings(summary):
    return [(f["kind"], *(d[-1] for d in f["devices"]), f.get("excuse", ""))
            for f in summary["findings"]]


def test_a_pair_is_suspect_until_that_case_has_passed_ten_times(runs, report, pairqual):
    runs.add(on_path(1, 2))
    runs.add(cases=["get.1k"], repeat=10, boot="boot2")
    assert worst(report())["standing"] == "failing"
    runs.add(repeat=9, boot="boot2")
    summary = report()
    assert (summary["verdict"], worst(summary)["standing"]) == ("fail", "suspect")
    assert pairqual("report", "runs", "--list", "bad").stdout == "h/mlx5_1 -> h/mlx5_2\n"
    runs.add(boot="boot2")
    summary = report()
    assert (summary["verdict"], worst(summary)["standing"]) == ("pass", "cleared")
    assert sum(pair["failed"] for pair in summary["pairs"]) == 1
    assert "cause not confirmed" in worst(summary)["headline"]
    assert pairqual("report", "runs", "--list", "bad").stdout == ""
    runs.add(on_path(1, 2), boot="boot2")
    summary = report()
    assert (summary["verdict"], worst(summary)["relapses"]) == ("fail", 1)


def test_a_run_never_clears_its_own_failure(runs, report):
    first_only = iter([True])
    run = runs.add(lambda *_: next(first_only, False), repeat=20)
    summary = report(path=run)
    assert summary["verdict"] == "fail" and "history" not in summary
    runs.add()
    assert worst(report())["passes_in_a_row"] == 1


def test_an_old_dead_device_does_not_mask_a_new_bad_path(runs, report):
    runs.add(lambda a, b, _: 3 in (a, b), devices=6, repeat=3)
    runs.add(devices=6, repeat=10)
    assert findings(report()) == [("device", "3", "passing again")]
    runs.add(on_path(3, 4, "get.1k"), devices=6, cases=["get.1k"], repeat=3)
    current = [finding for finding in findings(report()) if not finding[-1]]
    assert current == [("path", "3", "4", "")]


def test_a_regression_is_told_from_a_bad_pair(runs, report, pairqual):
    cases = ["put.1k", "get.1k"]
    bad = on_path(0, 1)
    runs.add(bad, cases=cases, versions={"ofed": "1", "mpi": "4"})
    for versions in ({"ofed": "2", "mpi": "4"}, {"ofed": "2", "mpi": "5"}):
        runs.add(lambda a, b, case: case == "get.1k" or bad(a, b, case), cases=cases,
                 versions=versions, boot="boot2")
    [regression] = report()["history"]["regressions"]
    assert regression["cases"] == ["get.1k"]
    assert [(c["what"], c["after"]) for c in regression["changes"]] == [
        ("boot_id", "boot2"), ("ofed", "2")]
    assert "happened together" in regression["summary"]
    assert pairqual("report", "runs", "--list", "bad").stdout == "h/mlx5_0 -> h/mlx5_1\n"


def test_a_device_that_died_with_an_upgrade_is_no_regression(runs, report):
    runs.add()
    runs.add(lambda a, b, _: 3 in (a, b), versions={"ofed": "2"})
    summary = report()
    assert summary["history"]["regressions"] == []
    assert "after a change of ofed from 1 to 2" in worst(summary)["story"][1]
    assert worst(summary)["story"][-1].startswith("No version alone explains it")


def test_a_version_that_no_other_pair_ran_is_not_ruled_out(runs, report):
    runs.add()
    runs.add(on_path(1, 2), only=on_path(1, 2), versions={"ofed": "2"})
    assert worst(report())["story"][-1].endswith("no other pair has passed on them: ofed 2.")


def test_a_card_is_followed_by_its_guid(runs, report, pairqual):
    runs.add(on_path(1, 2), guids="abcd")
    runs.add(guids="bacd")
    assert pairqual("report", "runs", "--list", "bad").stdout == "h/mlx5_0 -> h/mlx5_2\n"
    runs.add(guids=["b", "a", "unknown", "d"])
    assert report()["verdict"] == "fail"
    runs.add(guids="baed")
    summary = report()
    assert summary["verdict"] == "pass"
    assert (worst(summary)["standing"], worst(summary)["target"]) == ("replaced", "h/mlx5_2@c")


@pytest.mark.parametrize("guid", ["0000:0000:0000:0000", "shared"])
def test_a_guid_that_identifies_nothing_is_not_followed(runs, report, guid):
    runs.add(on_path(1, 2), guids=[guid] * 4)
    runs.add(guids="abcd")
    summary = report()
    assert (summary["verdict"], len(summary["devices"])) == ("fail", 4)


def test_labels_and_synthetic_runs_clear_no_real_device(runs, report):
    runs.add(on_path(1, 2))
    runs.add(repeat=10, command="exec")
    runs.add(repeat=10, synthetic=True)
    summary = report()
    assert (summary["verdict"], summary["synthetic"]) == ("fail", False)
    assert (worst(summary)["passed"], len(summary["devices"])) == (0, 8)
    summary = report("--synthetic")
    assert (summary["verdict"], summary["synthetic"]) == ("pass", True)


def test_copies_count_once_and_unreadable_runs_are_named(runs, report):
    run = runs.add()
    runs.add()
    early = shutil.copytree(run, runs.path / "backup" / "early")
    (early / "attempts.jsonl").write_text((run / "attempts.jsonl").read_text()[:200])
    (runs.path / "backup" / "loop").symlink_to(runs.path)
    (runs.add() / "run.json").write_text("{")
    (runs.add() / "run.json").unlink()
    assert report()["verdict"] == "incomplete"
    summary = report("--allow-unreadable")
    assert (summary["verdict"], summary["history"]["attempts"]) == ("pass", 24)
    assert [note.split(":")[0] for note in summary["notes"][-2:]] == [
        "passed over runs/day3", "passed over runs/day4"]


@pytest.mark.parametrize("unfinished", [
    {"only": on_path(0, 1), "state": "running"},
    {"extra": lambda a, b, _: {"outcome": "skip"} if a == 1 else {}},
    {"extra": lambda a, b, _: {"outcome": "error"} if a == 1 else {}},
], ids=["killed", "skipped", "error"])
def test_what_did_not_run_counts_until_it_has(runs, report, unfinished):
    runs.add()
    runs.add(**unfinished)
    runs.add(cases=["get.1k"])
    summary = report()
    assert summary["verdict"] == "incomplete"
    assert summary["history"]["gaps"][0].startswith("runs/day2 ")
    runs.add()
    summary = report()
    assert (summary["verdict"], summary["findings"]) == ("pass", [])
    assert {pair["status"] for pair in summary["pairs"]} == {"pass"}


@pytest.mark.parametrize("outcome, verdict", [("fail", "fail"), ("error", "incomplete")])
def test_a_port_that_was_down_counts_until_its_device_passes(runs, report, outcome, verdict):
    runs.add()
    check = {"case": "device.check", "initiator": "h/mlx5_3", "target": "h/mlx5_3",
             "outcome": outcome, "reason": "the port is down"}
    runs.add(devices=2, repeat=2, extra=lambda *_, once=iter([check]): next(once, {}))
    runs.add(devices=3)
    assert report()["verdict"] == verdict
    runs.add()
    summary = report()
    assert (summary["verdict"], summary["findings"]) == ("pass", [])


def test_scattered_failures_are_excused_once_all_are_cleared(runs, report):
    runs.add(repeat=10)
    runs.add(on_path(0, 1))
    runs.add(on_path(2, 3))
    runs.add(repeat=9)
    assert {finding[-1] for finding in findings(report())} == {""}
    runs.add()
    assert {finding[-1] for finding in findings(report())} == {"passing again"}


def test_filters(runs, report):
    runs.add(on_path(1, 2, "get.1k"), cases=["put.1k", "get.1k"], labels={"branch": "dev"})
    runs.add(labels={"branch": "main"})
    runs.add(host="other")
    for passing in (["--since", "2026-01-03"], ["--since", "2d", "--now", "2026-01-05"],
                    ["--case", "put.*"], ["--host", "o*"], ["--label", "branch=main"]):
        assert report(*passing)["verdict"] == "pass", passing
    for failing in (["--since", "2026-01-02"], ["--case", "x,get.1k"], ["--host", "h"]):
        assert report(*failing)["verdict"] == "fail", failing
    for nothing in (["--since", "2027-01-01"], ["--case", "typo"], ["--label", "branch=x"]):
        assert report(*nothing)["verdict"] == "incomplete", nothing


def test_a_host_filter_leaves_only_that_host_and_its_peers(runs, report):
    plan = {"devices": ["far/a", "far/b", "h/mlx5_0", "h/mlx5_1"], "pairs": ["1", "0", "3", "2"],
            "cases": ["put.1k"]}
    runs.add(devices=2, plan=plan)
    assert report()["verdict"] == "incomplete"
    summary = report("--host", "h")
    assert (summary["verdict"], summary["devices"]) == ("pass", ["h/mlx5_0", "h/mlx5_1"])


def test_stale_pairs_come_never_tested_first_then_oldest(runs, report, pairqual):
    for a, b in [(2, 1), (0, 2), (0, 1), (1, 0)]:
        runs.add(devices=3, only=on_path(a, b))
    flags = ["--now", "2026-01-06", "--stale-after", "2d"]
    listed = pairqual("report", "runs", "--list", "stale", *flags).stdout
    assert listed.replace("h/mlx5_", "") == "1 -> 2\n2 -> 0\n2 -> 1\n0 -> 2\n"
    coverage = report(*flags)["history"]["coverage"]
    assert (coverage["pairs"], coverage["never_tested"], coverage["not_lately"]) == (6, 2, 2)


def test_no_pair_across_groups_is_proposed(runs, pairqual):
    plan = {"devices": [f"h/mlx5_{n}" for n in range(4)], "pairs": ["1", "0", "3", "2"],
            "cases": ["put.1k"]}
    runs.add(only=on_path(0, 1), plan=plan, settings={"groups": "0-1;2-3"})
    listed = pairqual("report", "runs", "--list", "stale", "--now", "2026-01-03").stdout
    assert listed.replace("h/mlx5_", "") == "1 -> 0\n2 -> 3\n3 -> 2\n"


def test_a_known_issue_holds_through_its_last_day_and_for_its_own_fault(runs, report, tmp_path):
    runs.add(on_path(5, 6), devices=7, cases=["put.1k", "get.1k"], host="host1")
    known = ["--known-issues", DATA / "history" / "known-issues.csv"]
    summary = report(*known, "--now", "2026-11-30 23:59")
    assert (summary["verdict"], findings(summary)) == ("pass", [("path", "5", "6", "known issue")])
    summary = report(*known, "--now", "2026-12-01")
    assert summary["verdict"] == "fail"
    assert "expired" in summary["history"]["known_issues"][1]
    runs.add(on_path(6, 5), devices=7, host="host1")
    assert report(*known, "--now", "2026-11-01")["verdict"] == "fail"
    (tmp_path / "card.csv").write_text("Devices;Expires\n6;31.12.2026\n")
    assert report("--known-issues", "card.csv", "--now", "2026-11-01")["verdict"] == "pass"


def test_output_and_exit_codes(runs, pairqual, tmp_path):
    run = runs.add(on_path(1, 2))
    plain = pairqual("report", run)
    written = pairqual("report", run, "--output", "report.txt", "--check")
    assert (plain.returncode, written.returncode, written.stdout) == (0, 1, "")
    assert (tmp_path / "report.txt").read_text() == plain.stdout
    assert pairqual("report", run, "--output", "/dev/stdout").stdout == plain.stdout
    assert pairqual("report", run, "--output", "missing/report.txt").returncode == 3


@pytest.mark.parametrize("arguments, message", [
    (["missing"], "cannot read missing"),
    (["empty"], "no run directory in empty"),
    (["issues.csv"], "is a file"),
    (["runs", "--since", "soon"], "neither a time"),
    (["runs", "--list", "good"], "valid: bad, stale"),
    (["runs", "--known-issues", "issues.csv"], "issues.csv:2: no expiry date"),
])
def test_bad_input(runs, pairqual, tmp_path, arguments, message):
    runs.add()
    (tmp_path / "empty").mkdir()
    (tmp_path / "issues.csv").write_text("devices,expires\n5 6,\n")
    process = pairqual("report", *arguments)
    assert (process.returncode, process.stdout) == (2, "")
    assert message in process.stderr


def test_real_runs_from_a_fault_to_its_clearing(pairqual, report, tmp_path):
    def run(name, *flags):
        return pairqual("run", "--backend", "sim", "--sim-devices", 4, "--cases", "put.1k",
                        "--out", f"runs/{name}", *flags).returncode

    assert run("good") == 0
    assert run("bad", "--inject", "stall:1:2", "--stall-timeout", "200ms", "--error-wait", 0) == 1
    assert report(path="runs/bad") == json.loads((tmp_path / "runs/bad/summary.json").read_text())
    assert pairqual("diff", "runs/good", "runs/bad").returncode == 1
    assert findings(report()) == [("path", "1", "2", "")]
    pairqual("report", "runs", "--list", "bad", "--output", "bad.txt")
    assert run("again", "--pairs", "@bad.txt", "--repeat", 10) == 0
    summary = report()
    assert (summary["verdict"], findings(summary)) == (
        "pass", [("path", "1", "2", "passing again")])
