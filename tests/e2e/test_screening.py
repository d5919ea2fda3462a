"""One fault must not take a run hostage: on stub workers at scale, and on simulated devices."""

import json

import pytest

from runs import Run
from stub_runs import devices_of, findings

SIZES = [pytest.param(16, marks=pytest.mark.unsanitized), pytest.param(128, marks=pytest.mark.long)]


def outcomes(run):
    """How many planned attempts had each outcome, and the reasons of the skips."""
    counts, reasons = {"pass": 0, "fail": 0, "skip": 0}, set()
    with (run.path / "attempts.jsonl").open() as journal:
        for attempt in map(json.loads, journal):
            counts[attempt["outcome"]] += attempt["purpose"] == "planned"
            if attempt["outcome"] == "skip":
                reasons.add(attempt["reason"].removeprefix("cause known: put.1k keeps failing "))
    return counts, reasons


@pytest.mark.parametrize("hosts", SIZES)
@pytest.mark.parametrize("fault, kind, dead, reason", [
    ("card", "device", {"node5/mlx5_3"}, "on node5/mlx5_3"),
    ("host", "host", devices_of(9), "on every device of node9"),
    ("leaf", "switch", devices_of(12, 13, 14, 15), "on every device behind leaf3"),
])
def test_what_is_dead_is_one_finding_and_the_rest_runs(stubs, hosts, fault, kind, dead, reason):
    run = stubs(hosts, fault).exited(1)
    assert findings(run) == [(kind, dead)]
    counts, reasons = outcomes(run)
    devices, alive = 8 * hosts, 8 * hosts - len(dead)
    assert counts["pass"] == alive * (alive - 1)
    assert sum(counts.values()) == devices * (devices - 1)
    assert counts["fail"] <= 32 * len(dead)
    assert reasons == {reason}


@pytest.mark.parametrize("hosts", SIZES)
def test_isolated_rails_are_one_partition(stubs, hosts):
    run = stubs(hosts, "rails").exited(1)
    (finding,) = run.json("summary.json")["findings"]
    assert finding["kind"] == "partition"
    assert sorted(map(len, finding["groups"])) == [hosts] * 8
    counts, reasons = outcomes(run)
    assert counts["pass"] == 8 * hosts * (hosts - 1)
    assert counts["fail"] < 32 * hosts
    assert reasons == {"between the groups that these two are in"}
    assert len(list(run.path.glob("faults/*.json"))) < counts["fail"]


@pytest.mark.parametrize("hosts", SIZES)
def test_one_bad_path_is_retested_and_nothing_is_skipped(stubs, hosts):
    run = stubs(hosts, "path").exited(1)
    assert findings(run) == [("path", {"node2/mlx5_5", "node11/mlx5_6"})]
    assert outcomes(run)[0] == {"pass": 8 * hosts * (8 * hosts - 1) - 1, "fail": 1, "skip": 0}
    assert len(list(run.path.glob("faults/*.json"))) == 3


@pytest.mark.unsanitized
@pytest.mark.parametrize("faults, expected", [
    ("uplinks", [("switch", devices_of(12, 13, 14, 15))]),
    ("card@1s", [("device", {"node5/mlx5_3"})]),
    ("flaky-card", [("device", {"node6/mlx5_1"})]),
    ("card,host,path", [("host", devices_of(9)), ("device", {"node5/mlx5_3"}),
                        ("path", {"node2/mlx5_5", "node11/mlx5_6"})]),
    ("rails,card", [("partition", devices_of(*range(16))), ("device", {"node5/mlx5_3"})]),
])
def test_late_partial_and_combined_faults(stubs, faults, expected):
    run = stubs(16, faults).exited(1)
    assert findings(run) == expected
    for finding in run.json("summary.json")["findings"]:
        assert finding["evidence"], finding["summary"]


@pytest.mark.unsanitized
@pytest.mark.parametrize("fault, kind, sizes", [
    ("halves@300ms", "partition", [64, 64]), ("halves@800ms", "partition", [64, 64]),
    ("rails@500ms", "partition", [16] * 8), ("all@500ms", "fabric", [])])
def test_a_fabric_that_splits_in_mid_sweep_blames_no_device(stubs, fault, kind, sizes):
    (finding,) = stubs(16, fault).exited(1).json("summary.json")["findings"]
    assert (finding["kind"], [len(group) for group in finding.get("groups", [])]) == (kind, sizes)
    assert "began" in finding and "ended" not in finding


@pytest.mark.unsanitized
@pytest.mark.parametrize("hosts", [2, 16])
def test_a_history_keeps_devices_busy_and_finds_the_rails(stubs, tmp_path, hosts):
    flags = f"--cases put.1k --history {tmp_path / 'none-yet'}"
    run = stubs(hosts, "rails", flags).exited(1)
    assert [kind for kind, _ in findings(run)] == ["partition"]
    assert outcomes(run)[0]["pass"] == 8 * hosts * (hosts - 1)
    healthy = stubs(hosts, "none", flags).exited(0)
    assert json.loads(healthy.process.stdout.splitlines()[-1])["idle_fraction"] < 0.3


@pytest.mark.parametrize("flags", ["", "--undirected"])
def test_small_groups_that_names_do_not_show_are_found(execute, flags):
    run = execute(f"--devices 0-11 {flags}", "test $(($1 % 4)) = $(($2 % 4))").exited(1)
    (finding,) = run.json("summary.json")["findings"]
    assert [len(group) for group in finding["groups"]] == [3] * 4


def test_three_bad_targets_do_not_condemn_their_one_initiator(execute):
    run = execute("--devices 0-11 --from 0", "test $2 -gt 3").exited(1)
    assert len(run.attempts(outcome="pass", purpose="planned")) == 8


def test_the_other_hosts_finish_when_one_is_lost(stubs):
    run = stubs(12, "lost-host@100ms", "--cases put.1k --pairs rail").exited(3)
    assert findings(run) == [("host", devices_of(9))]
    assert run.attempts(outcome="fail") == []
    passed = [a["initiator"] + a["target"] for a in run.attempts(outcome="pass")]
    assert sum("node9/" not in ends for ends in passed) == 8 * 11 * 10


DEAD_TARGET = "--sim-devices 12 --inject stall:*:3 --stall-timeout 100ms --error-wait 0"


def test_a_level_leaves_out_every_case_of_a_skipped_pair(sim, pairqual):
    # With a collector, stalls come one after another, so the cause is known before all are tried.
    run = sim(f"{DEAD_TARGET} --level quick --on-fault true").exited(1)
    assert run.findings() == [("target", "sim3")]
    assert [a["case"] for a in run.attempts()[:100]] == ["put.1k"] * 100
    skips = [a for a in run.attempts(outcome="skip") if a["reason"].startswith("cause known")]
    assert {a["target"].split("/")[1] for a in skips} == {"sim3"}
    assert len(skips) == 6 * len({a["initiator"] for a in skips}) >= 6 * 5
    assert run.attempts(purpose="retest") == []
    before = run.attempts(purpose="planned")
    Run(run.path, pairqual("run", "--resume", run.path)).exited(1)
    assert run.attempts(purpose="planned") == before


def test_exhaustive_tries_every_pair(sim):
    run = sim(f"{DEAD_TARGET} --cases put.1k --retests 0 --exhaustive").exited(1)
    assert (len(run.attempts(outcome="fail")), run.attempts(outcome="skip")) == (11, [])


@pytest.mark.unsanitized
def test_a_long_run_tells_its_time_and_what_is_quicker(stubs):
    told = stubs(16, "none", "--time-limit 1s").exited(3).process.stderr
    assert "estimated time if all pass: " in told
    for quicker in ("s with --pairs rail", "s with --pairs sample:4", " with --level quick"):
        assert quicker in told
    assert "estimated" not in stubs(2, "path", "--cases put.1k").exited(0).process.stderr
