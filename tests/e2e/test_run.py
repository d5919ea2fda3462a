"""What `run` does when nothing is wrong with a device."""

import json
import os
import pty
import subprocess

import pytest

from runs import PROGRAM, Run
from watching import MPIRUN

SMALL = "--cases put.1k,get.1k"


def test_every_directed_pair_is_verified_and_marked_synthetic(sim, pairqual):
    run = sim("--sim-devices 8 --level quick").exited(0)
    assert list(run.statuses().values()) == ["pass"] * 56
    attempts = run.attempts()
    assert len({a["id"] for a in attempts}) == len(attempts) == 56 * 6
    assert all(a["synthetic"] and a["bytes_verified"] >= a["bytes"] > 0 for a in attempts)
    assert run.json("run.json")["state"] == "complete"
    assert "SYNTHETIC" in run.process.stdout and "[synthetic]" in run.process.stderr
    assert json.loads(pairqual("report", run.path, "--format", "json").stdout) == run.json(
        "summary.json"
    )
    junit = pairqual("report", run.path, "--format", "junit").stdout
    assert junit == (run.path / "junit.xml").read_text()


@pytest.mark.parametrize("most", [32 << 20, pytest.param(1 << 30, marks=pytest.mark.unsanitized)])
def test_every_case_passes(sim, pairqual, most):
    cases = json.loads(pairqual("cases", "--format", "json").stdout)
    names = [case["name"] for case in cases if case["memory_bytes"] < most]
    names = [name for name in names if not name.startswith("load.")]  # one pair makes no load
    run = sim(f"--from 0 --to 1 --bw-time 50ms --cases {','.join(names)}", timeout=900).exited(0)
    assert [a["case"] for a in run.attempts(outcome="pass")] == names
    assert all(a["request_bytes"] == 256 << 20 for a in run.attempts(case="put.chunked"))
    assert run.attempts(case="bw.get")[0]["gbps"] > 0
    latency = run.attempts(case="lat.put")[0]["latency"]
    assert 0 < latency["p50_us"] <= latency["p99_us"] <= latency["max_us"]


@pytest.mark.long
def test_offsets_past_32_bits(sim):
    assert len(sim("--from 0 --to 1 --cases offset.2g,offset.4g").exited(0).attempts()) == 2


@pytest.mark.parametrize("ranks", [2, 5])
def test_any_number_of_ranks_gives_one_run_and_one_code(sim, ranks):
    report_code = ("sh", "-c", '"$0" "$@"; echo "rank exit $?"')
    run = sim(
        f"{SMALL} --inject completion-error:1:2", launcher=(*MPIRUN, "-n", str(ranks), *report_code)
    )
    assert run.process.stdout.count("rank exit 1") == ranks
    assert run.process.stdout.count("Verdict") == 1
    assert "\x1b" not in run.process.stdout + run.process.stderr
    assert run.findings() == [("path", "sim1", "sim2")]


def test_two_hosts(tmp_path):
    flags = [
        PROGRAM,
        "run",
        "--backend",
        "sim",
        "--sim-devices",
        "2",
        "--cases",
        "put.1k",
        "--pairs",
        "rail",
        "--out",
        tmp_path / "run",
        "--host-name",
    ]
    process = subprocess.run(
        [*MPIRUN, "-n", "1", *flags, "a", ":", "-n", "2", *flags, "b"],
        capture_output=True,
        text=True,
        timeout=120,
    )
    pairs = {
        (a["initiator"], a["target"]) for a in Run(tmp_path / "run", process).exited(0).attempts()
    }
    assert pairs == {(f"{x}/sim{n}", f"{y}/sim{n}") for n in (0, 1) for x, y in ("ab", "ba")}


@pytest.mark.parametrize(
    "flags, pairs",
    [
        ("--pair 1,3", {("sim1", "sim3"), ("sim3", "sim1")}),
        ("--from sim1 --to 3", {("sim1", "sim3")}),
        ("--devices ^0,1", {("sim2", "sim3"), ("sim3", "sim2")}),
        ("--devices 2", {("sim2", "sim2")}),
        ("--devices 0-1 --pairs loopback", {("sim0", "sim0"), ("sim1", "sim1")}),
        ("--groups 0,3;1-2 --to 3", {("sim0", "sim3")}),
    ],
)
def test_flags_choose_the_pairs(sim, flags, pairs):
    assert set(sim(f"--cases put.1k {flags}").exited(0).statuses()) == pairs


def test_a_file_of_pairs_as_a_spreadsheet_saves_it(sim, tmp_path):
    (tmp_path / "pairs.csv").write_text("Initiator,Target\r\nsim0,sim2\r\n", encoding="utf-16")
    assert set(sim("--cases put.1k --pairs @pairs.csv").exited(0).statuses()) == {("sim0", "sim2")}


@pytest.mark.parametrize(
    "flags, told",
    [
        ("--devices 9", "sim3"),
        ("--devices sim", "sim3"),
        ("--cases put.2k", "put.64k"),
        ("--level fast", "quick, standard, full"),
        ("--pairs some", "intra-host"),
        ("--inject smoke:0:1", "completion-error"),
        ("--inject stall:0:9", "sim3"),
        ("--mtu 1500", "1024"),
        ("--repeat 0", "from 1"),
        ("--stall-timeout soon", "500ms"),
        ("--devies 1", "--devices"),
        ("--pair 1", "two devices"),
        ("--op write", "put, get"),
        ("--level quick --min-gbps 1", "bw.put"),
        ("--devices 0,1 --pair 1,2", "leaves it out"),
    ],
)
def test_a_bad_flag_lists_what_is_valid_and_writes_nothing(sim, flags, told):
    run = sim(flags).exited(2)
    assert told in run.process.stderr
    assert not run.path.exists()


def test_a_bad_flag_is_told_once_under_mpirun(sim):
    run = sim("--level fast", launcher=(*MPIRUN, "-n", "3")).exited(2)
    assert run.process.stderr.count("unknown level") == 1


def test_an_empty_plan_is_incomplete(sim):
    assert sim("--pairs inter-host").exited(3).json("summary.json")["verdict"] == "incomplete"
    sim("--pairs inter-host --dry-run").exited(3)


def test_a_used_directory_is_refused(sim, pairqual):
    run = sim(SMALL).exited(0)
    again = pairqual("run", "--backend", "sim", "--out", run.path)
    assert again.returncode == 2 and "not an empty directory" in again.stderr


def test_a_dry_run_prints_the_plan_and_writes_nothing(sim):
    run = sim("--dry-run").exited(0)
    for part in (", 12 pairs:", "put.chunked", "257 MiB", "estimated time"):
        assert part in run.process.stdout
    assert not run.path.exists()


def test_repeat_and_duration(sim):
    assert [a["round"] for a in sim("--from 0 --to 1 --cases put.1k --repeat 3").attempts()] == [
        0,
        1,
        2,
    ]
    run = sim("--pair 0,1 --cases put.1k --duration 1s").exited(0)
    rounds = run.json("run.json")["plan"]["repeat"]
    assert 2 * rounds <= len(run.attempts()) <= 2 * rounds + 2


def test_a_seed_replays_a_soak(sim):
    def sizes(flags):
        run = sim(f"--cases soak --repeat 8 {flags}").exited(0)
        return [a["bytes"] for a in run.attempts() if a["initiator"].endswith("sim1")]

    first = sizes("--pair 0,1 --seed 7")
    assert len(set(first)) == 8
    assert sizes("--from 1 --to 0 --seed 7") == first
    assert sizes("--pair 0,1 --seed 8") != first


def test_a_one_off_and_a_case_file(sim, tmp_path):
    (attempt,) = sim("--from 0 --to 1 --op put --size 30M --qps 2 --depth 64").exited(0).attempts()
    assert (attempt["bytes_verified"], attempt["request_bytes"]) == (30 << 20, (30 << 20) // 128)
    (tmp_path / "own.json").write_text(
        json.dumps(
            {
                "cases": [
                    {
                        "name": "own",
                        "steps": [
                            {"id": "sent", "op": "put", "bytes": "1M", "chunk": "100K"},
                            {"op": "read-back", "of": "sent"},
                        ],
                    }
                ]
            }
        )
    )
    (attempt,) = sim("--from 0 --to 1 --case-file own.json").exited(0).attempts()
    assert (attempt["case"], attempt["bytes_verified"]) == ("own", 2 << 20)


def test_too_little_memory_is_the_environments_fault(sim):
    run = sim("--pair 0,1 --op put --size 1000G").exited(3)
    assert run.findings() == [("environment", "sim0", "sim1")]


def test_hard_limits_fail_as_slow(sim):
    for flags in (
        "--cases bw.put --bw-time 10ms --min-gbps 100000",
        "--cases lat.get --max-latency-us 0.001",
    ):
        assert {a["fault"] for a in sim(f"--from 0 --to 1 {flags}").exited(1).attempts()} == {
            "slow"
        }


def test_a_baseline_is_repeated_and_compared(sim, pairqual, tmp_path):
    first = sim(f"{SMALL} --pairs sample:1").exited(0)
    second = Run(
        tmp_path / "again", pairqual("run", "--baseline", first.path, "--out", "again")
    ).exited(0)
    for field in ("plan", "seed"):
        assert second.json("run.json")[field] == first.json("run.json")[field]
    assert (
        first.json("run.json")["id"] in second.process.stdout
        or str(first.path) in second.process.stdout
    )


def test_progress_is_redrawn_only_on_a_terminal(sim, tmp_path):
    flags = "--pair 0,1 --cases bw.put"
    assert "\r" not in sim(flags).exited(0).process.stderr
    ours, theirs = pty.openpty()
    subprocess.run(
        [PROGRAM, "run", "--backend", "sim", *flags.split()],
        cwd=tmp_path,
        stderr=theirs,
        stdout=subprocess.DEVNULL,
        env={**os.environ, "TERM": "xterm"},
        timeout=120,
        check=True,
    )
    shown = os.read(ours, 65536)
    assert b"\r\x1b[K[synthetic] 0 of 2 attempts, 0 failed; now sim0 -> sim1" in shown
    os.close(ours)
    os.close(theirs)
