"""On stub workers: load rounds, a sample of thousands of devices, and a cluster tested in parts."""

import json
import shutil

import pytest

from stub_runs import devices_of, findings, start_stubs

pytestmark = pytest.mark.unsanitized


@pytest.mark.parametrize("faults, expected", [
    ("none", []),
    ("thin-uplinks,thin-host,crowded-port", [
        ("congestion", devices_of(12, 13, 14, 15)), ("congestion", devices_of(9)),
        ("congestion", {"node4/mlx5_1"})]),
])
def test_load_rounds_name_each_bottleneck(stubs, faults, expected):
    run = stubs(128, faults, "--cases load.*").exited(0)
    assert findings(run) == expected
    assert max(each["pairs"] for each in run.json("summary.json")["load"]) >= 512


def test_a_sample_finds_a_dead_card_and_a_bad_path(stubs):
    run = stubs(256, "card,any-path", "--cases put.1k --pairs sample:4 --seed 1").exited(1)
    card, (kind, ends) = findings(run)
    assert card == ("device", {"node5/mlx5_3"})
    assert kind == "path" and "node2/mlx5_5" in ends


def run_in_parts(stubs, faults):
    """As docs/cluster.md does it, with two blocks of four hosts."""
    blocks = ["node[0-3]/*", "node[4-7]/*"]
    for a, initiators in enumerate(blocks):
        for b, targets in enumerate(blocks):
            stubs(8, faults, f"--cases put.1k --from {initiators} --to {targets}", f"parts/{a}-{b}")


def test_parts_join_into_one_finding(pairqual, stubs):
    run_in_parts(stubs, "card")
    summary = json.loads(pairqual("report", "parts", "--format", "json").stdout)
    assert [(f["kind"], f["devices"]) for f in summary["findings"]] == [
        ("device", ["node5/mlx5_3"])]


def test_parts_pass_together_only_while_none_is_missing(pairqual, stubs, tmp_path):
    run_in_parts(stubs, "none")
    check = ("report", "parts", "--devices", "*", "--check")
    assert pairqual(*check).returncode == 0
    shutil.rmtree(tmp_path / "parts" / "0-1")
    assert pairqual(*check).returncode == 3
    assert len(pairqual("report", "parts", "--list", "stale").stdout.splitlines()) == 32 * 32


@pytest.mark.parametrize("faults, code", [("none", 0), ("card@1,path", 1)])
def test_a_run_that_folds_its_passes_reports_as_if_it_had_not(pairqual, stubs, faults, code):
    run = stubs(12, faults, "--cases put.1k,get.1k").exited(code)
    assert run.json("run.json")["journal"]["attempts"] > 2 * 8192

    def report(form, *flags):
        process = pairqual("report", run.path, "--format", form, "--check", *flags)
        assert process.returncode == code, process.stderr
        return process.stdout

    # With a filter, `report` holds every attempt whole. The texts are too long to print.
    assert len({(run.path / "summary.json").read_text(), report("json"),
                report("json", "--cases", "*")}) == 1
    assert len({report("junit"), report("junit", "--cases", "*")}) == 1


def test_a_folded_run_resumes_without_one_of_its_hosts_and_repeats_nothing(stubs):
    run = stubs(12, "none", "--cases put.1k,get.1k --time-limit 6s").exited(3)
    assert 8192 < len(run.attempts(outcome="pass")) < 2 * 96 * 95
    run = start_stubs(11, "none", run.path, "--resume", run.path, "--time-limit", "5m").exited(3)
    passed = [(a["initiator"], a["target"], a["case"]) for a in run.attempts(outcome="pass")]
    assert len(passed) == len(set(passed))
    assert sum("node11/" not in one + other for one, other, _ in passed) == 2 * 88 * 87
