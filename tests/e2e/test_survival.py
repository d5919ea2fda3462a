"""Signals, kills, lost ranks and full disks: nothing finished is lost, and nothing passes."""

import json
import os
import random
import signal
import time

import pytest

from runs import Run
from watching import MPIRUN, journal_lines, processes_of, wait_until

SIM = ("run", "--backend", "sim", "--out", "run")
LONG = (*SIM, "--level", "quick", "--repeat", "10000")


def report_of(pairqual):
    process = pairqual("report", "run", "--format", "json", "--check")
    return process.returncode, json.loads(process.stdout)


def start_long_run(start, tmp_path, *flags, launcher=()):
    process = start(*LONG, *flags, launcher=launcher)
    wait_until(lambda: len(journal_lines(tmp_path / "run")) > 20)
    return process


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_a_valid_incomplete_run(start, tmp_path, number):
    process = start_long_run(start, tmp_path)
    process.send_signal(number)
    process.communicate(timeout=60)
    run = Run(tmp_path / "run")
    assert process.returncode == 3
    assert run.json("run.json")["state_reason"] == f"interrupted by {number.name}"
    assert run.json("summary.json")["verdict"] == "incomplete"
    assert run.attempts(outcome="fail") == []
    wait_until(lambda: not processes_of(tmp_path))


def test_a_signal_to_mpirun(start, tmp_path):
    process = start_long_run(start, tmp_path, launcher=(*MPIRUN, "-n", "3"))
    process.terminate()
    process.communicate(timeout=60)
    assert Run(tmp_path / "run").json("run.json")["state"] == "incomplete"
    assert "lost_ranks" not in Run(tmp_path / "run").json("run.json")
    wait_until(lambda: not processes_of(tmp_path))


def test_a_signal_during_a_fault_keeps_its_evidence(start, tmp_path):
    process = start(
        *SIM,
        "--pair",
        "0,1",
        "--inject",
        "stall:0:1",
        "--stall-timeout",
        "200ms",
        "--error-wait",
        "10m",
    )
    wait_until(lambda: list(tmp_path.glob("run/faults/*.json")))
    process.terminate()
    process.communicate(timeout=60)
    assert process.returncode == 1
    assert Run(tmp_path / "run").evidence()["initiator"]["queues"][0]["posted"] == 1


def test_a_kill_while_a_stall_waits_for_its_error_keeps_the_failure(start, pairqual, tmp_path):
    process = start(*SIM, "--cases", "put.1k", "--inject", "stall:0:1", "--stall-timeout", "200ms",
                    "--error-wait", "10m")
    wait_until(lambda: any("journal_line" in path.read_text()
                           for path in tmp_path.glob("run/faults/[!.]*.json")))
    process.kill()
    process.communicate(timeout=60)
    wait_until(lambda: not processes_of(tmp_path))
    code, summary = report_of(pairqual)
    assert code == 1 and sum(pair["failed"] for pair in summary["pairs"]) >= 1


@pytest.mark.parametrize("kills", [5, pytest.param(200, marks=pytest.mark.long)])
def test_kills_at_random_moments_lose_no_finished_attempt(start, pairqual, tmp_path, kills):
    chance = random.Random(kills)
    path = tmp_path / "run"
    planned = 12 * 6 * 4 * kills
    arguments = (*SIM, "--level", "quick", "--repeat", 4 * kills, "--retests", 0)
    kept = []
    for _ in range(kills):
        process = start(*arguments)
        arguments = ("run", "--resume", "run")
        more = len(kept) + chance.randrange(1, 40)
        wait_until(lambda: len(journal_lines(path)) >= min(more, planned))
        time.sleep(chance.uniform(0, 0.005))
        process.kill()
        process.communicate(timeout=60)
        wait_until(lambda: not processes_of(tmp_path))
        whole = [line for line in journal_lines(path) if line.endswith("\n")]
        assert whole[: len(kept)] == kept
        kept = whole
        code, summary = report_of(pairqual)
        assert sum(pair["passed"] for pair in summary["pairs"]) >= len(kept)
        assert code == 3 or len(kept) == planned

    run = Run(path, pairqual("run", "--resume", "run", timeout=900)).exited(0)
    attempts = run.attempts()
    assert len({a["id"] for a in attempts}) == len(attempts) == planned
    assert len({(a["initiator"], a["target"], a["case"], a["round"]) for a in attempts}) == planned
    assert len(run.json("run.json")["inventories"]) == kills + 1


def test_resume_mends_a_torn_line_and_tells_what_changed(pairqual, tmp_path):
    run = Run(tmp_path / "run", pairqual(*SIM, "--cases", "put.1k")).exited(0)
    (run.path / "attempts.jsonl").write_text("".join(journal_lines(run.path)[:5])[:-20])
    record = run.json("run.json")
    record["inventories"][0]["hosts"][0]["boot_id"] = "an earlier boot"
    (run.path / "run.json").write_text(json.dumps(record))
    code, summary = report_of(pairqual)
    assert code == 3 and "torn last line" in " ".join(summary["notes"])

    resumed = Run(run.path, pairqual("run", "--resume", "run")).exited(0)
    assert "boot_id: an earlier boot ->" in resumed.process.stderr
    assert [a["inventory"] for a in resumed.attempts()] == [0] * 4 + [1] * 8


@pytest.mark.parametrize("number, kind", [
    (signal.SIGSTOP, "hang"), (signal.SIGABRT, "crash"), (signal.SIGKILL, None),
    (signal.SIGHUP, None)])
def test_a_worker_that_is_stopped_or_killed_costs_one_attempt(start, tmp_path, number, kind):
    process = start(
        *SIM,
        "--pair",
        "0,1",
        "--op",
        "put",
        "--size",
        "10M",
        "--retests",
        "0",
        "--inject",
        "slow:0:1",
        "--hang-timeout",
        "1s",
    )
    wait_until((tmp_path / "run" / "run.json").exists)
    time.sleep(0.3)
    (worker,) = processes_of(tmp_path, "worker", "sim1")
    os.kill(worker, number)
    process.communicate(timeout=60)
    attempts = Run(tmp_path / "run").attempts()
    assert [(a.get("fault"), a.get("failed_end")) for a in attempts] == [
        (kind, "target"),
        (None, None),
    ]
    assert process.returncode == (1 if kind else 3)
    if not kind:
        assert Run(tmp_path / "run").findings() == [("environment", "sim1")]
        assert f"ended from outside, by signal {int(number)}" in attempts[0]["reason"]
    wait_until(lambda: not processes_of(tmp_path))


def test_a_rank_that_stops_answering_is_named_and_the_rest_goes_on(start, pairqual, tmp_path):
    flags = ("--cases", "put.1k", "--repeat", 100, "--rank-timeout", "2s")
    process = start(*SIM, *flags, launcher=(*MPIRUN, "-n", "2"))
    wait_until(lambda: journal_lines(tmp_path / "run"))
    (rank,) = processes_of(tmp_path, "run", "OMPI_COMM_WORLD_RANK=1")
    os.kill(rank, signal.SIGSTOP)
    process.communicate(timeout=120)
    run = Run(tmp_path / "run")
    assert "rank 1 on" in run.json("run.json")["state_reason"]
    assert report_of(pairqual)[0] == 3
    assert run.findings() == [("host", "sim1", "sim3")]
    assert len(run.attempts(round=99, outcome="pass")) == 2
    wait_until(lambda: not processes_of(tmp_path))
    assert Run(run.path, pairqual("run", "--resume", "run")).exited(0).findings() == []


@pytest.mark.parametrize("lost, number, network", [
    (0, "SIGKILL", "vader"), (1, "SIGKILL", "vader"), (1, "SIGTERM", "vader"),
    (1, "SIGKILL", "tcp")])
def test_a_killed_rank_leaves_a_run_that_blames_no_device(start, pairqual, tmp_path, lost, number,
                                                          network):
    # Without -q, Open MPI has a help text for a connection that fails.
    mpirun = [word for word in MPIRUN if word != "-q"]
    process = start_long_run(start, tmp_path,
                             launcher=(*mpirun, "--mca", "btl", f"self,{network}", "-n", "3"))
    (rank,) = processes_of(tmp_path, "run", f"OMPI_COMM_WORLD_RANK={lost}")
    os.kill(rank, getattr(signal, number))
    process.communicate(timeout=60)
    code, summary = report_of(pairqual)
    told = [(f["severity"], f["summary"].split(": ")[1]) for f in summary["findings"]]
    assert code == 3
    assert told == ([("error", "stopped answering during the run (rank 1)")] if lost else [])
    wait_until(lambda: not processes_of(tmp_path))


def test_a_journal_that_cannot_grow_is_a_clear_error(pairqual):
    # The limit is also on a worker's shared ledger, which is why it is so high.
    limited = ("prlimit", f"--fsize={8 << 20}")
    process = pairqual(
        *SIM,
        "--pair",
        "0,1",
        "--cases",
        "put.1k",
        "--repeat",
        "1000000",
        "--host-name",
        "h" * 20000,
        launcher=limited,
    )
    assert process.returncode == 3
    assert "cannot write run/attempts.jsonl: File too large" in process.stderr
    assert report_of(pairqual)[0] == 3
