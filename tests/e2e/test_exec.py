"""`exec`: a user's own program as the case."""

import contextlib
import os
import shlex
import signal
import subprocess
import time

import pytest

from runs import PROGRAM, ROOT, Run
from watching import MPIRUN, processes_of, wait_until

ONE_WAY = "--from 0 --to 1 --retests 0"
ESCAPING = "setsid sleep 1000 & (trap '' TERM; sleep 1000) & "


def test_a_program_that_fails_on_one_path_gives_that_finding(execute, pairqual):
    run = execute("--devices 0-7", 'echo "on $1 $2"; [ "$1,$2" != 5,6 ]').exited(1)
    assert run.findings() == [("path", "5", "6")]
    assert len(run.attempts(outcome="pass", purpose="planned")) == 55
    assert len(run.attempts(purpose="retest")) == 2
    failed = run.attempts(outcome="fail")[0]
    assert (run.path / "commands" / failed["id"] / "output.log").read_text() == "on 5 6\n"
    assert "output.log" in pairqual("explain", run.path).stdout
    reproduce = shlex.split(run.json("summary.json")["findings"][0]["reproduce"])
    assert pairqual(*reproduce[1:]).returncode == 1


def test_a_hang_leaves_no_process_behind(execute, pairqual, tmp_path):
    run = execute(
        "--devices 4-7 --timeout 500ms --retests 1",
        f'[ "$1,$2" != 5,6 ] || {{ {ESCAPING} wait; }}',
        "--on-fault",
        'kill -0 "$PAIRQUAL_COMMAND_PID" && echo still there',
    ).exited(1)
    assert run.findings() == [("path", "5", "6")]
    assert run.attempts(outcome="fail")[0]["fault"] == "hang"
    assert run.evidence()["initiator"]["collector"]["output"] == "still there\n"
    assert processes_of(tmp_path) == []
    story = " ".join(pairqual("explain", run.path).stdout.split())
    assert (
        "An outside program" in story
        and "completions" not in story
        and "retry counter" not in story
    )


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_leaves_no_process_behind(start, tmp_path, number):
    process = start("exec", "--pair", "0,1", "--", "sh", "-c", ESCAPING + "wait")
    wait_until(lambda: len(processes_of(tmp_path, "sleep")) == 2)
    process.send_signal(number)
    wait_until(lambda: not processes_of(tmp_path))


@pytest.mark.parametrize(
    "script, flags",
    [
        ("echo '1 skipped in 0.4s'", ""),
        ("echo '==== 3 passed, 1 skipped in 2.10s ===='", ""),
        ("echo 'no tests ran in 0.01s'; exit 5", ""),
        (
            "echo '[ RUN      ] A.b'; echo '[SKIP] Need 2 NPU(s), have 1'; "
            "echo '[       OK ] A.b (0 ms)'",
            "",
        ),
        ("printf '\\033[0;32m[  SKIPPED ] \\033[mA.b (0 ms)'", ""),
        ("echo '[  PASSED  ] 0 tests.'", ""),
        ("echo '[ RUN      ] A.b'", ""),
        ("exit 77", ""),
        ("echo 'Ran 0 tests in 0.000s'; echo OK", ""),
        ("echo 'OK (skipped=2)'", ""),
        ("echo 'No tests were found!!!'", ""),
        ("for mark in 'RUN     ' 'RUN     ' '      OK'; do echo \"[ $mark ] A.b\"; done", ""),
        ("echo nothing-to-do", "--skip-pattern ^nothing"),
        ("true", "--pass-pattern verified"),
        ("true", "--bandwidth-pattern ([0-9]+)"),
        ("echo '<testsuites/>' >$PAIRQUAL_OUT/r.xml", ""),
        ("echo '<testsuite><testcase name=\"a\"' >$PAIRQUAL_OUT/r.xml", ""),
        ("seq 200000; echo '[SKIP] in the part that is not kept'; seq 200000", ""),
    ],
)
def test_a_skip_or_no_test_at_all_is_never_a_pass(execute, script, flags):
    assert execute(f"{ONE_WAY} {flags}", script).exited(3).attempts(outcome="pass") == []


def test_sub_cases_count_one_by_one(execute):
    results = (
        '<testsuite name="S"><testcase classname="S" name="good"/>'
        '<testcase classname="S" name="bad"><failure message="wrong sum"/></testcase></testsuite>'
    )
    run = execute(
        f"{ONE_WAY} --name suite", f"cd $PAIRQUAL_OUT; mkdir d; echo '{results}' >d/r.xml"
    ).exited(1)
    assert {a["case"]: a["outcome"] for a in run.attempts()} == {
        "suite/S.good": "pass",
        "suite/S.bad": "fail",
        "suite": "fail",
    }


def test_labels_stay_text(execute, tmp_path):
    labels = ["$(touch x);`touch y` *[a]", "{target}'\"|&"]
    run = execute(
        "--retests 0",
        'printf "%s\\n" "$1" "$2" "$PAIRQUAL_INITIATOR"',
        "--devices",
        ",".join(labels),
    ).exited(0)
    outputs = {path.read_text() for path in run.path.glob("commands/*/output.log")}
    assert outputs == {f"{a}\n{b}\n{a}\n" for a, b in (labels, labels[::-1])}
    assert not (tmp_path / "x").exists() and not (tmp_path / "y").exists()


def test_patterns_give_the_fault_the_bandwidth_and_versions(execute):
    patterns = (
        "--fault-pattern",
        "sub_class=",
        "--bandwidth-pattern",
        "rate ([0-9.]+)",
        "--bandwidth-unit",
        "GB/s",
        "--version-pattern",
        "hcomm=build ([0-9_]+)",
    )
    run = execute(
        "--pair 0,1 --retests 0",
        'echo "build 2026_$1"; echo rate 2.5; '
        '[ $1 = 0 ] || { echo "error sub_class=7"; echo 507018; exit 1; }',
        *patterns,
    ).exited(1)
    passed, failed = run.attempts()
    assert passed["gbps"] == 20 and failed["reason"] == "exit 1: error sub_class=7"
    inventories = run.json("run.json")["inventories"]
    assert [
        inventories[a["inventory"]]["hosts"][0]["versions"]["hcomm"] for a in (passed, failed)
    ] == ["2026_0", "2026_1"]


def test_output_is_bounded(execute):
    (log,) = execute(ONE_WAY, "seq 1000000").exited(0).path.glob("commands/*/output.log")
    text = log.read_text()
    assert len(text) < 132000 and text.startswith("1\n") and text.endswith("\n1000000\n")
    assert "bytes left out" in text


def test_a_server_is_ready_before_its_client_starts(execute, tmp_path):
    listen = (
        "import socket, sys, time; time.sleep(0.3); "
        "s = socket.create_server(('127.0.0.1', int(sys.argv[1]))); "
        "s.accept()[0].send(sys.argv[2].encode())"
    )
    connect = (
        "import os, socket; port = int(os.environ['PAIRQUAL_PORT']); "
        "print(socket.create_connection(('127.0.0.1', port)).recv(9).decode())"
    )
    execute(
        "--pair 0,1",
        f'[ "$(/usr/bin/python3 -c "{connect}")" = "$2" ]',
        "--server",
        f'/usr/bin/python3 -c "{listen}" {{port}} {{target}}',
    ).exited(0)
    dead = execute(ONE_WAY, "true", "--server", "false", "--server-ready", "output:up").exited(1)
    assert dead.attempts()[0]["failed_end"] == "target"
    execute(f"{ONE_WAY} --server-timeout 200ms", "true", "--server", "sleep 1000 {port}").exited(3)
    assert processes_of(tmp_path) == []


def test_servers_that_are_not_told_a_port_take_turns(execute):
    server = "sh -c 'mkdir busy && echo up && until rm done; do sleep 0.01; done && rmdir busy'"
    execute(
        "--devices 0-3", "touch done", "--server", server, "--server-ready", "output:up"
    ).exited(0)


def test_a_servers_own_ending_is_told(execute):
    ready = ("--server-ready", "output:up")
    execute(ONE_WAY, "true", "--server", "sh -c 'exit 77'", *ready).exited(3)
    run = execute(
        f"{ONE_WAY} --timeout 2s",
        "sleep 1000",
        "--server",
        "sh -c 'echo up; sleep 0.3; exit 9'",
        *ready,
    )
    assert run.exited(1).attempts()[0]["reason"].startswith("the server ended with exit 9")


def test_a_program_is_never_asked_for_loopback_unbidden(execute):
    run = execute("--devices 0,1", "[ $1 != $2 ] && [ $1 != 0 ]").exited(1)
    assert set(run.statuses()) == {("0", "1"), ("1", "0")}


def test_wildcards_and_mistyped_placeholders_invent_nothing(execute):
    run = execute("--devices r0,r1,r*", "echo {initator}").exited(0)
    assert set(run.statuses()) == {("r0", "r1"), ("r1", "r0")}
    assert "{initator} is no placeholder" in run.process.stderr


def test_a_suspended_job_is_not_a_hang(start, tmp_path):
    process = start(
        "exec",
        *ONE_WAY.split(),
        "--timeout",
        "2s",
        "--",
        "sh",
        "-c",
        "touch began; until [ -e go ]; do :; done; sleep 0.2",
    )
    wait_until((tmp_path / "began").exists)
    job = processes_of(tmp_path)
    for number in (signal.SIGSTOP, signal.SIGCONT):
        for member in job:
            with contextlib.suppress(ProcessLookupError):
                os.kill(member, number)
        time.sleep(2.5 if number == signal.SIGSTOP else 0)
    (tmp_path / "go").touch()
    assert process.wait(timeout=60) == 0


def test_a_missing_program_is_the_environments_fault(pairqual):
    process = pairqual("exec", "--pair", "0,1", "--", "./no-such-program")
    assert process.returncode == 3 and "cannot start ./no-such-program" in process.stdout


def test_undirected_pairs_run_once(execute):
    run = execute("--devices 0-3 --undirected", '[ "$1$2" != 12 ]').exited(1)
    assert len(run.attempts(directed=False, purpose="planned")) == 6
    assert run.findings() == [("pair", "1", "2")]


@pytest.mark.unsanitized
def test_the_googletest_recipe_nests_its_mpirun_inside_another(tmp_path):
    sample = PROGRAM.parent / "tests" / "exec_sample" / "sample_pair_test"
    process = subprocess.run(
        [
            *MPIRUN,
            "-n",
            "2",
            ROOT / "recipes" / "mpi-googletest.sh",
            sample,
            "--devices",
            "5-7",
            "--retests",
            "1",
            "--out",
            tmp_path / "run",
        ],
        capture_output=True,
        text=True,
        timeout=300,
        env={
            **os.environ,
            "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}",
            "LAUNCHER": " ".join(MPIRUN),
            "SAMPLE_BROKEN_PAIR": "5,6",
        },
    )
    run = Run(tmp_path / "run", process).exited(1)
    assert run.findings() == [("path", "5", "6")]
    for case, outcome, counts in (("Job.HasTwoRanks", "pass", [6, 1]),
                                  ("Pair.DeliversAWord", "fail", [1, 1])):
        assert [len(run.attempts(case=f"sample_pair_test/{case}", outcome=outcome, purpose=purpose))
                for purpose in ("planned", "retest")] == counts


def test_resume(execute, pairqual):
    run = execute("--devices 0-2 --stop-on-fault --retests 0", '[ "$1$2" != 01 ]').exited(1)
    assert pairqual("exec", "--resume", run.path).returncode == 1
    assert len(run.attempts()) == 6
