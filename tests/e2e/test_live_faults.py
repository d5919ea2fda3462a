"""`exec`: a fault is caught while the program lives, and stands whatever ends the attempt."""

import json
import os
import shlex
import signal
from datetime import datetime

import pytest

from runs import PROGRAM, Run
from test_schemas import check, check_run
from watching import MPIRUN, processes_of, wait_until

ONE_WAY = "--from 0 --to 1 --retests 0"
LIVE = f"{ONE_WAY} --fault-pattern sub_class="
FAULTY = "echo '[ RUN      ] Link.Put'; echo 'E sub_class=S3'; sleep 1000"


def seconds(stamp):
    return datetime.fromisoformat(stamp.replace("Z", "+00:00")).timestamp()


def story(pairqual, run):
    return " ".join(pairqual("explain", run.path).stdout.split())


def saved_evidence(folder):
    return [json.loads(path.read_text()) for path in folder.glob("faults/[!.]*.json")]


def test_both_collectors_meet_the_live_program_at_once(execute, tmp_path):
    # Each waits for the other, so they cannot have run in turn.
    collector = ("touch $PAIRQUAL_END; until [ -e initiator -a -e target ]; do sleep 0.01; done; "
                 "echo $PAIRQUAL_DEVICE $PAIRQUAL_FAULT; ps -o stat= -p $PAIRQUAL_COMMAND_PID")
    run = execute(f"{LIVE} --fault-grace 200ms", FAULTY, "--on-fault", collector).exited(1)
    evidence = run.evidence(case="sh")
    for end, card in (("initiator", "0"), ("target", "1")):
        assert evidence[end]["collector"]["output"].startswith(f"{card} command\nS")
    assert "journal_line" not in evidence and processes_of(tmp_path) == []
    assert [(a["case"], a["reason"]) for a in run.attempts(fault="command")] == [
        ("sh/Link.Put", "it began and did not finish: E sub_class=S3"),
        ("sh", "it reported a fault: E sub_class=S3")]
    check_run(run.path)


@pytest.mark.timed
@pytest.mark.unsanitized
def test_the_fault_is_stamped_and_collected_within_half_a_second(execute, tmp_path):
    run = execute(f"{LIVE} --fault-grace 1s", "date +%s.%N >line; echo sub_class=S3; sleep 1000",
                  "--on-fault", "date +%s.%N").exited(1)
    line, evidence = float((tmp_path / "line").read_text()), run.evidence()
    assert 0 <= seconds(evidence["first_fault"]["time"]) - line < 0.5
    for end in ("initiator", "target"):
        assert float(evidence[end]["collector"]["output"]) - line < 0.5
    assert 1 <= run.attempts()[0]["seconds"] < 2.5


def test_the_grace_begins_after_the_collector_and_lets_the_program_speak(execute, pairqual):
    script = "echo sub_class=S3; until [ -e seen ]; do sleep 0.01; done; echo dumped; exit 4"
    run = execute(f"{LIVE} --fault-grace 1s", script, "--on-fault", "sleep 1.2; touch seen")
    assert run.exited(1).attempts()[0]["reason"] == "exit 4: sub_class=S3"
    assert "| dumped" in story(pairqual, run) and "ended with exit 4" in story(pairqual, run)


def test_a_fault_needs_no_line_end_but_a_cut_line_is_no_fault(execute):
    execute(f"{LIVE} --fault-grace 0", "printf sub_class=S3; sleep 1000").exited(1)
    for pattern in ("status=1$", r"status=1\b", "status=1[^0]", "status=1(?!0)"):
        execute(f"{ONE_WAY} --fault-pattern {pattern}",
                "printf status=1; sleep 0.3; echo 0").exited(0)


def test_a_servers_fault_comes_before_its_clients(execute):
    server = "sh -c 'echo up; until [ -e go ]; do sleep 0.01; done; echo sub_class=S9; sleep 1000'"
    run = execute(
        f"{LIVE} --fault-grace 500ms --server-ready output:up",
        "touch go; until [ -e seen ]; do sleep 0.01; done; echo peer lost; exit 1",
        "--server", server, "--on-fault", "kill -0 $PAIRQUAL_COMMAND_PID; touch seen").exited(1)
    assert run.attempts()[0]["reason"].startswith("the server: sub_class=S9; then the client: exit")
    assert run.evidence()["first_fault"]["end"] == "target"


@pytest.mark.parametrize("script", [FAULTY, "echo '[  FAILED  ] Link.Put (1 ms)'; sleep 1000"])
@pytest.mark.timed
def test_a_printed_fault_outlives_the_time_limit(execute, script):
    run = execute(f"{LIVE} --time-limit 8s", script).exited(1)
    assert [a["outcome"] for a in run.attempts()] == ["fail", "fail"]
    assert run.evidence()["initiator"]["program"]["lines"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_printed_fault_outlives_a_signal(start, pairqual, tmp_path, number):
    process = start("exec", *LIVE.split(), "--fault-grace", "5m", "--out", "run",
                    "--", "sh", "-c", FAULTY)
    wait_until(lambda: saved_evidence(tmp_path / "run"))
    check("attempt", json.dumps(saved_evidence(tmp_path / "run")[0]["journal_line"]))
    process.send_signal(number)
    assert process.wait(timeout=30) == (1 if number == signal.SIGTERM else -number)
    wait_until(lambda: not processes_of(tmp_path))
    report = pairqual("report", "run", "--check")
    assert report.returncode == 1 and "sub_class=S3" in report.stdout
    assert "journal lacks" not in report.stdout
    # The pair is done, and the journal now says so itself.
    assert pairqual("exec", "--resume", "run").returncode == 1
    assert len(Run(tmp_path / "run").attempts(case="sh")) == 1


@pytest.mark.parametrize("fault_first", [True, False])
def test_a_fault_counts_only_if_the_servers_rank_was_still_there(start, tmp_path, fault_first):
    flags = ["exec", "--from", "a/0", "--to", "b/1", "--devices", "0,1", "--retests", "0",
             "--fault-pattern", "sub_class=", "--fault-grace", "5m", "--rank-timeout", "2s",
             "--server", "sh -c 'echo up; sleep 1000'", "--server-ready", "output:up", "--out", "r"]
    script = "touch began; until [ -e go ]; do sleep 0.01; done; echo sub_class=S3; sleep 1000"
    rank = [*flags, "--host-name", "a", "--", "sh", "-c", script]
    second = ["sh", "-c", 'echo $$ >rank1; exec "$@"', "-", PROGRAM, *flags, "--host-name", "b",
              "--", "true"]
    process = start(*rank, ":", "-n", "1", *second, launcher=[*MPIRUN, "-n", "1"])
    wait_until((tmp_path / "began").exists)
    if fault_first:
        (tmp_path / "go").touch()
        wait_until(lambda: saved_evidence(tmp_path / "r"))
    os.kill(int((tmp_path / "rank1").read_text()), signal.SIGSTOP)
    (tmp_path / "go").touch()
    process.wait(timeout=60)
    run = Run(tmp_path / "r")
    assert run.json("run.json")["lost_ranks"]
    assert run.json("summary.json")["verdict"] == ("fail" if fault_first else "incomplete")


@pytest.mark.timed
@pytest.mark.unsanitized
def test_a_hang_is_called_early_where_the_timeout_cannot_fit(execute):
    run = execute("--devices 0-3 --retests 0 --time-limit 10s", '[ $1$2 != 01 ] || sleep 1000')
    (hang,) = run.exited(1).attempts(outcome="fail")
    assert hang["fault"] == "hang" and "its longest pass took" in hang["reason"]
    assert "does not fit in --time-limit" in run.process.stderr
    assert len(run.attempts(outcome="pass")) == 11


@pytest.mark.timed
@pytest.mark.unsanitized
def test_a_history_tells_how_long_a_pass_takes(pairqual, tmp_path):
    def job(script, *flags):
        return pairqual("exec", *ONE_WAY.split(), "--name", "t", "--history", "h", *flags,
                        "--", "sh", "-c", script)

    script = "[ ! -e broken ] || sleep 1000"
    assert job(script).returncode == 0
    (tmp_path / "broken").touch()
    assert job("sleep 1000", "--time-limit", "3s").returncode == 3  # another command of that name
    assert job(script, "--time-limit", "4s").returncode == 1


@pytest.mark.timed
@pytest.mark.unsanitized
def test_a_slow_pair_is_no_hang_while_the_timeout_fits(execute):
    run = execute("--devices 0-2 --time-limit 10s --timeout 5s", '[ $1$2 != 21 ] || sleep 2.3')
    assert "does not fit" not in run.exited(0).process.stderr


@pytest.mark.parametrize("script, reason", [
    ("echo starting; echo WARN got status=12 >&2; echo bye; exit 3", "exit 3: WARN got status=12"),
    ("echo 'warning: old'; echo '0 errors'; echo 'Error: no route'; echo 'error: so'; exit 1",
     "exit 1: Error: no route"),
    ("seq 99999; echo 'cannot map it'; seq 99999; exit 1", "exit 1: cannot map it"),
    ("echo 'errors: 0'; echo at step 7; exit 2", "exit 2; its last line: at step 7"),
    ("exit 2", "exit 2"),
])
def test_a_failure_quotes_the_program(execute, pairqual, script, reason):
    run = execute(ONE_WAY, script).exited(1)
    assert run.attempts()[0]["reason"] == reason
    assert reason in " ".join(run.process.stdout.split()) and reason in story(pairqual, run)


def test_words_of_trouble_do_not_fail_a_program(execute):
    execute(ONE_WAY, "echo 'error: cannot find a cache, so it is built'").exited(0)


def test_reports_name_the_case_and_count_launches_apart_from_tests(execute, pairqual):
    script = """
        echo '[ RUN      ] L.Get'; echo '[       OK ] L.Get (1 ms)'; echo '[ RUN      ] L.Put'
        [ $1$2 != 01 ] && echo '[       OK ] L.Put (1 ms)' && exit
        printf 'l.cpp:9: Failure\\nValue of: wait()\\n[  FAILED  ] L.Put (1 ms)\\n'; exit 1"""
    run = execute("--devices 0-3 --name link", script).exited(1)
    text, n = " ".join(run.process.stdout.split()), len(run.attempts(case="link", outcome="fail"))
    assert f"0 of {n} launches passed (0 of {n} tests)" in text
    assert "link/L.Put failed: l.cpp:9: Failure: Value of: wait()" in text
    assert f"X 0 of {n} " in text and "counts are launches" in text
    assert "the case link:" in text and f"launches passed, {n} failed; " in text
    assert f"{n - 1} other faults" in pairqual("explain", run.path).stdout
    again = execute(f"{ONE_WAY} --name link", script)
    history = " ".join(pairqual("report", run.path, again.path).stdout.split())
    assert f"{n + 1} of {n + 1} launches failed ({n + 1} of {2 * n + 2} tests)" in history


def googletest(**tests):
    lines = [f"[==========] Running {len(tests)} tests from 1 test suite."]
    for name, result in tests.items():
        lines.append(f"[ RUN      ] L.{name}")
        lines += {"ok": [], "skip": ["l.cpp:9: Skipped"], "own": ["[SKIP] too large"]}[result]
        lines.append(f"[{'  SKIPPED ' if result == 'skip' else '       OK '}] L.{name} (0 ms)")
    skipped = list(tests.values()).count("skip")
    lines.append(f"[  PASSED  ] {len(tests) - skipped} tests.")
    lines += [f"[  SKIPPED ] {skipped} test, listed below:"] if skipped else []
    return "cat <<'END'\n" + "\n".join(lines) + "\nEND\n"


JUNIT = ("echo '<testsuite><testcase classname=\"L\" name=\"Put\"/><testcase classname=\"L\" "
         "name=\"Big\"><skipped/></testcase></testsuite>' >$PAIRQUAL_OUT/r.xml; ")


@pytest.mark.parametrize("glob, script, code", [
    ("L.Big*", googletest(Put="ok", BigGet="skip"), 0),
    ("sh/L.BigGet", googletest(Put="ok", BigGet="own"), 0),
    ("*.Big", JUNIT + "echo '1 passed, 1 skipped in 0.1s'", 0),
    ("L.Big*", googletest(Put="ok", Get="skip", BigGet="skip"), 3),
    ("L.Big*", googletest(Put="own", BigGet="skip"), 3),
    ("*", googletest(Put="own", BigGet="own"), 3),
    ("*", googletest(Put="ok", BigGet="skip") + "echo '[SKIP] Need 2 NPU(s)'", 3),
    ("*", googletest(Put="ok", BigGet="skip") + "echo '1 passed, 1 skipped in 0.1s'", 3),
    ("*", googletest(Put="ok") + "echo '[ RUN      ] L.Big'", 3),
    ("*.Big", JUNIT + "echo '1 passed, 2 skipped in 0.1s'", 3),
], ids=range(10))
def test_only_an_allowed_skip_beside_a_pass_is_no_gap(execute, glob, script, code):
    run = execute(ONE_WAY, script, "--allow-skip", glob).exited(code)
    assert not [a for a in run.attempts(outcome="pass") if "Big" in a["case"]]


STEPS = ("--step", "native=sh native.sh {initiator}{target}",
         "--step", "framework=sh framework.sh {initiator}{target}",
         "--step", "native=sh native.sh {initiator}{target}")


def test_steps_show_what_a_program_leaves_behind(pairqual, tmp_path):
    (tmp_path / "native.sh").write_text(
        "echo native >>log$1; if rm spoilt$1 2>/dev/null; then echo error 7; exit 1; fi")
    (tmp_path / "framework.sh").write_text("echo framework >>log$1; [ $1 != 01 ] || touch spoilt01")
    run = Run(tmp_path / "r", pairqual("exec", "--devices", "0-2", "--out", "r", *STEPS)).exited(1)
    assert (tmp_path / "log10").read_text().split()[:3] == ["native", "framework", "native"]
    assert run.findings() == [("path", "0", "1")]
    finding = run.json("summary.json")["findings"][0]
    told = "native passed before framework, failed after: exit 1: error 7"
    assert told in finding["first_fault"] and told in story(pairqual, run)
    assert {a["case"] for a in run.attempts(outcome="fail")} == {
        "native+framework+native", "native+framework+native/native#2"}
    assert pairqual(*shlex.split(finding["reproduce"])[1:]).returncode == 1
    check_run(run.path)


def test_each_step_counts_and_other_steps_are_another_test(pairqual):
    def job(*steps):
        flags = [word for step in steps for word in ("--step", step)]
        return pairqual("exec", *ONE_WAY.split(), "--history", "h", *flags).returncode

    assert job("a=sh -c 'exit 77'", "b=true") == 3
    assert job("a=false", "b=true") == 1
    assert job("a=true", "b=true") == 0
    assert pairqual("report", "h", "--check").returncode == 1
    assert [job(step) for step in ("true", "a=", "../a=true")] == [2, 2, 2]
    assert pairqual("exec", "--pair", "0,1", "--step", "a=true", "--", "true").returncode == 2
