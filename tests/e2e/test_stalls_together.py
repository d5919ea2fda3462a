"""Stalls are waited out side by side, and what must have a device to itself still has."""

import itertools
import json
from datetime import datetime, timedelta

import pytest

from stub_runs import findings, start_stubs

DEAD = "--inject stall:*:1 --inject stall:1:* --stall-timeout 100ms --error-wait 400ms"


def overlaps(run):
    """Each two attempts that were on one device at the same time."""
    spans = []
    for attempt in run.attempts():
        if attempt["outcome"] in ("pass", "fail"):
            began = datetime.fromisoformat(attempt["time"].replace("Z", "+00:00"))
            # The stamps of stub attempts run a little ahead of their clock.
            spans.append((began, began + timedelta(seconds=attempt["seconds"] - 0.01), attempt))
    return [(one, other) for (b1, e1, one), (b2, e2, other) in itertools.combinations(spans, 2)
            if b1 < e2 and b2 < e1
            and {one["initiator"], one["target"]} & {other["initiator"], other["target"]}]


def figures(run):
    return json.loads(run.process.stdout.splitlines()[-1])


@pytest.mark.unsanitized
@pytest.mark.parametrize("fault, kind, figure, seconds", [
    ("card", "device", "failing_seconds", 15), ("all", "fabric", "simulated_seconds", 30)])
def test_a_cause_takes_a_few_timeouts_of_simulated_time(stubs, fault, kind, figure, seconds):
    run = stubs(16, fault).exited(1)
    assert [found for found, _ in findings(run)] == [kind]
    assert figures(run)[figure] <= seconds


def test_a_dead_device_is_tried_with_every_peer_and_the_others_finish(sim):
    run = sim(f"--sim-devices 7 --level quick {DEAD}").exited(1)
    assert run.findings() == [("device", "sim1")]
    assert all((status == "pass") == ("sim1" not in pair)
               for pair, status in run.statuses().items())
    planned = [(a["initiator"], a["target"], a["case"]) for a in run.attempts(purpose="planned")]
    assert len(planned) == len(set(planned)) == 42 * 6
    assert len(run.attempts(purpose="planned", outcome="fail")) == 12 * 2
    assert len(run.attempts(purpose="retest")) < 12 * 2
    assert overlaps(run)


def test_evidence_says_whose_counters_it_has(sim, pairqual):
    run = sim(f"--cases put.1k --retests 0 {DEAD}").exited(1)
    failures = sorted(run.attempts(outcome="fail"), key=lambda attempt: attempt["time"])
    shared = ["own_counters" in (run.path / one["evidence"]).read_text() for one in failures]
    assert not shared[0] and shared[-1]
    last = failures[-1]
    told = pairqual("explain", run.path, "--from", last["initiator"], "--to", last["target"]).stdout
    assert "used the port at the same time" in " ".join(told.split())


@pytest.mark.unsanitized
def test_a_low_limit_on_open_files_means_fewer_workers_and_no_error(sim):
    run = sim("--sim-devices 6 --cases put.1k --retests 0 --inject stall:*:* --stall-timeout 100ms "
              "--error-wait 200ms", launcher=("prlimit", "--nofile=64")).exited(1)
    assert [attempt["outcome"] for attempt in run.attempts()] == ["fail"] * 30
    assert all(attempt["evidence"] for attempt in run.attempts())


def test_a_finished_run_has_no_retests_left_for_a_resume(stubs):
    run = stubs(6, "card", "--devices node5/* --level quick").exited(1)
    before = run.attempts()
    assert start_stubs(6, "card", run.path, "--resume", run.path).exited(1).attempts() == before


def test_exhaustive_retests_every_pair(stubs):
    run = stubs(1, "all", "--cases put.1k --exhaustive").exited(1)
    assert len(run.attempts(purpose="retest")) == 2 * 56


@pytest.mark.parametrize("history", [False, True])
def test_what_is_measured_or_large_has_its_devices_to_itself(stubs, tmp_path, history):
    order = f"--history {tmp_path / 'none-yet'}" if history else ""
    flags = f"--devices node[3-6]/mlx5_[13] --cases put.1k,get.1k,bw.put,put.chunked {order}"
    run = stubs(7, "card,flaky-card", flags).exited(1)
    assert {attempt["case"] for both in overlaps(run) for attempt in both} == {"put.1k", "get.1k"}
    planned = [(a["initiator"], a["target"], a["case"]) for a in run.attempts(purpose="planned")]
    assert len(planned) == len(set(planned)) == 56 * 4


@pytest.mark.parametrize("flags", ["--isolate pair", "--before true", "--on-fault true"])
def test_a_users_commands_and_isolation_keep_one_attempt_on_a_device(sim, flags):
    run = sim(f"--sim-devices 3 --cases put.1k --retests 0 {DEAD} {flags}").exited(1)
    assert len(run.attempts(outcome="fail")) == 4
    assert overlaps(run) == []


@pytest.mark.parametrize("limit", ["4s", "7s", "11s"])
def test_a_run_that_ends_among_stalls_resumes_with_each_attempt_once(stubs, limit):
    run = stubs(6, "card", f"--devices node5/* --cases put.1k,get.1k --time-limit {limit}")
    assert run.process.returncode in (1, 3)
    run = start_stubs(6, "card", run.path, "--resume", run.path, "--time-limit", "5m").exited(1)
    planned = [(a["initiator"], a["target"], a["case"]) for a in run.attempts(purpose="planned")
               if a["outcome"] != "skip"]
    assert len(planned) == len(set(planned)) == 56 * 2
    assert findings(run) == [("device", {"node5/mlx5_3"})]
