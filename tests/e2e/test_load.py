"""The load cases on simulated devices, which share this machine's CPUs."""

import json
import signal
from collections import Counter, defaultdict

import pytest

from runs import Run, short
from watching import MPIRUN, journal_lines, processes_of, wait_until

SHORT = "--bw-time 40ms --bw-depth 8"
LOAD = f"--cases load.* {SHORT}"


def rounds_of(run, **wanted):
    rounds = defaultdict(list)
    for attempt in run.attempts(purpose="planned", **wanted):
        if "load_round" in attempt:
            rounds[attempt["load_round"]].append(attempt)
    return rounds


def test_healthy_rounds_are_verified_summed_and_reported(sim, pairqual):
    run = sim(f"--sim-devices 5 {LOAD} --strict").exited(0)
    assert run.findings() == []
    rounds, figures = rounds_of(run), run.json("summary.json")["load"]
    assert len(rounds) == len(figures) == len(run.json("run.json")["plan"]["load"])
    for one in figures:
        attempts = rounds[one["load_round"]]
        assert one["aggregate_gbps"] == pytest.approx(sum(a["gbps"] for a in attempts))
        assert one["aggregate_gbps"] > 0
        assert all(a["bytes_verified"] == a["bytes"] > 0 for a in attempts)
    senders = Counter(a["target"] for a in run.attempts(case="load.incast", purpose="planned"))
    assert list(senders.values()) == [4] * 5
    for name in ("table", "markdown", "html", "junit"):
        assert "Gb/s in total" in pairqual("report", run.path, "--format", name).stdout, name
    metrics = pairqual("report", run.path, "--format", "prometheus").stdout
    assert 'pairqual_load_bandwidth_bytes_per_second{case="load.incast"' in metrics


def test_only_full_or_a_name_brings_them_in(sim):
    assert "load." not in sim("--dry-run").exited(0).process.stdout
    plan = sim("--level full --dry-run").exited(0).process.stdout
    assert "load.incast runs in 4 load rounds of up to 3 pairs at once" in plan
    planned = len(sim(f"--cases put.1k,load.* {SHORT} --retests 0").attempts())
    assert f"{planned} attempts" in sim("--cases put.1k,load.* --dry-run").process.stdout


def test_rounds_stay_within_groups(sim):
    run = sim(f"--sim-devices 6 --groups 0-2;3-5 {LOAD}").exited(0)
    sides = {(short(a["initiator"]) < "sim3", short(a["target"]) < "sim3") for a in run.attempts()}
    assert sides == {(True, True), (False, False)}


def test_a_group_too_small_for_a_round_is_no_pass(sim):
    run = sim(f"--sim-devices 5 --groups 0-2;3,4 --cases load.incast {SHORT}").exited(3)
    assert run.statuses()["sim3", "sim4"] == "incomplete"


def test_a_targets_senders_may_be_on_other_ranks(start, tmp_path):
    process = start("run", "--backend", "sim", "--sim-devices", "8", "--out", "run", "--cases",
                    "load.incast", *SHORT.split(), "--retests", "0", launcher=(*MPIRUN, "-np", "4"))
    process.communicate(timeout=120)
    assert process.returncode == 0
    assert len(Run(tmp_path / "run").attempts(outcome="pass")) == 56


def test_two_devices_make_no_load_and_that_is_no_pass(sim):
    run = sim(f"--pair 0,1 {LOAD} --duration 10m").exited(3)
    assert [a["outcome"] for a in run.attempts()] == ["skip", "skip"]


@pytest.mark.parametrize("fault", ["completion-error", "data-mismatch", "connect"])
def test_a_bad_path_spoils_no_round_and_is_no_congestion(sim, fault):
    run = sim(f"{LOAD} --inject {fault}:0:2").exited(1)
    assert run.findings() == [("path", "sim0", "sim2")]
    others = [a for a in run.attempts() if (a["initiator"][-1], a["target"][-1]) != ("0", "2")]
    assert all(a["outcome"] == "pass" and "gbps" in a for a in others)


def test_a_crash_under_load_is_its_devices(sim):
    run = sim(f"--cases load.pairs {SHORT} --inject crash:0:2").exited(1)
    assert run.findings() == [("device", "sim0")]


def test_a_path_known_to_be_dead_is_left_out(sim):
    run = sim(f"--cases put.1k,load.pairs {SHORT} --inject completion-error:0:2").exited(1)
    assert run.findings() == [("path", "sim0", "sim2")]
    assert run.attempts(case="load.pairs", outcome="fail") == []
    assert any("with no load" in a["reason"] for a in run.attempts(outcome="skip"))


def test_a_time_limit_leaves_rounds_owed_and_a_resume_runs_them(sim, pairqual):
    run = sim("--cases load.pairs --bw-time 300ms --retests 0 --time-limit 1.5s").exited(3)
    assert len(rounds_of(run, outcome="pass")) < 6
    resumed = Run(run.path, pairqual("run", "--resume", run.path)).exited(0)
    assert [len(one) for one in rounds_of(resumed, outcome="pass").values()].count(2) == 6


def test_half_a_round_is_no_pass_and_is_run_again_in_whole(sim, pairqual):
    run = sim(f"--cases load.pairs {SHORT} --retests 0").exited(0)
    (run.path / "attempts.jsonl").write_text("".join(journal_lines(run.path)[:-1]))
    for paths in ([run.path], [sim("--cases put.1k").path, run.path]):
        report = pairqual("report", *paths, "--format", "json")
        assert json.loads(report.stdout)["verdict"] == "incomplete"
    resumed = Run(run.path, pairqual("run", "--resume", run.path)).exited(0)
    assert [a["load_round"] for a in resumed.attempts(inventory=1)] == [6, 6]


def test_a_signal_ends_a_round(start, tmp_path):
    process = start("run", "--backend", "sim", "--out", "run", "--cases", "put.1k,load.incast",
                    "--bw-time", "10m")
    wait_until(lambda: len(journal_lines(tmp_path / "run")) == 12)
    process.send_signal(signal.SIGTERM)
    process.communicate(timeout=60)
    assert process.returncode == 3
    wait_until(lambda: not processes_of(tmp_path))
