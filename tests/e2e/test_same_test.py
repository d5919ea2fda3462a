"""Only the same test clears a failure, and --resume runs the same test."""

import json
import os
import shutil
import subprocess
from datetime import datetime, timedelta

import pytest
from runs import DATA, PROGRAM, ROOT, Run
from written_runs import RunFolder, on_path, stamp

ONE_PAIR = ["--from", "0", "--to", "1", "--retests", "0"]
SIM = ["run", "--backend", "sim", "--error-wait", "0", *ONE_PAIR]
EXEC = ["exec", *ONE_PAIR]


@pytest.fixture
def runs(tmp_path):
    return RunFolder(tmp_path / "runs")


@pytest.fixture
def add(pairqual, tmp_path):
    """Adds a real run to runs/."""
    made = []

    def run(command, *words, exits=0, **environment):
        made.append(tmp_path / "runs" / str(len(made)))
        process = pairqual(*command, "--out", made[-1], *words, env=environment)
        return Run(made[-1], process).exited(exits)

    return run


@pytest.fixture
def health(pairqual):
    def run(*flags):
        process = pairqual("report", "runs", "--format", "json", "--clear-after", "1", *flags)
        return json.loads(process.stdout)

    return run


def story(summary):
    assert summary["verdict"] == "fail"
    return " ".join(summary["history"]["pairs"][0]["story"])


def as_released(run):
    """Takes out what release aae87a9 did not store."""
    record = run.json("run.json")
    del record["workloads"], record["folder"]
    record.pop("files", None)
    (run.path / "run.json").write_text(json.dumps(record))
    lines = [json.dumps({k: v for k, v in a.items() if k != "workload"}) for a in run.attempts()]
    (run.path / "attempts.jsonl").write_text("\n".join(lines) + "\n")


def cut_short(run):
    """Leaves the first attempt, as a kill would."""
    (run.path / "attempts.jsonl").write_text(json.dumps(run.attempts()[0]) + "\n")
    (run.path / "run.json").write_text(json.dumps({**run.json("run.json"), "state": "running"}))


def gaps(summary):
    assert summary["verdict"] == "incomplete"
    return " ".join(summary["history"]["gaps"])


def case_file(folder, **step):
    (folder / "site.json").write_text(json.dumps({"cases": [{"name": "site", "steps": [step]}]}))


def test_another_command_clears_nothing_until_it_is_named(add, health):
    add(EXEC, "--", "env", "false", exits=1)
    add(EXEC, "--", "env", "true")
    assert 'the command was "env false", and is now "env true"' in story(health())
    assert "add --name env to later runs" in story(health())
    assert health()["pairs"][0]["status"] == "fail"
    add(EXEC, "--name", "env", "--", "true")
    assert health()["verdict"] == "pass"


@pytest.mark.parametrize("released", [False, True])
def test_a_mended_script_clears_its_failure_in_any_job(add, health, tmp_path, released):
    def job(number, script, exits):
        (tmp_path / "t.sh").write_text(script)
        return add(EXEC, "--", "sh", "t.sh", "{out}", f"/scratch/j{number}/log", exits=exits,
                   SLURM_JOB_ID=number, TMPDIR=f"/scratch/j{number}")

    failed = job("7301", "exit 1", 1)
    if released:
        as_released(failed)
    job("7302", "exit 0", 0)
    assert health()["verdict"] == "pass"


@pytest.mark.parametrize("released", [False, True])
def test_a_test_filter_makes_another_workload(add, health, released):
    def recipe(test_filter, code):
        return add(EXEC, "--name", "t", "--pass-pattern", r"\[ +OK \]", "--", "sh", "-c",
                   'echo "Note: Google Test filter = $(printenv GTEST_FI""LTER)"; '
                   f"echo '[  OK ]'; exit {code}", exits=code, GTEST_FILTER=test_filter)

    failed = recipe("Put.*", 1)
    if released:
        as_released(failed)
    recipe("Get.*", 0)
    assert 'GTEST_FILTER was "Put.*", and is now "Get.*"' in story(health())
    assert "--name" not in story(health())
    recipe("Put.*", 0)
    assert health()["verdict"] == "pass"


@pytest.mark.parametrize("released", [False, True])
def test_link_settings_and_a_case_files_steps_are_compared(add, health, tmp_path, released):
    case_file(tmp_path, op="get", bytes="8K")
    failed = add(SIM, "--case-file", "site.json", "-m", "1K", "--inject", "connect:0:1", exits=1)
    if released:
        as_released(failed)
    add(SIM, "--case-file", "site.json")
    assert '--mtu was "1024", and is now not set' in story(health())
    case_file(tmp_path, op="get", bytes=8)
    add(SIM, "--case-file", "site.json", "-m", "1K")
    assert "steps differ" in story(health())
    case_file(tmp_path, bytes=8192, op="get", id="only")
    add(SIM, "--case-file", "site.json", "--mtu", "1024", "--qp-timeout", "14")
    assert health()["verdict"] == "pass"


@pytest.mark.parametrize("digest, passes", [("ef4ebbd91baf15b8", 1), ("0123456789abcdef", 0)])
def test_a_stored_run_of_the_release_has_todays_workload(health, tmp_path, digest, passes):
    """The first digest is that of put.1k in tests/matrix/workload_test.cpp."""
    old = Run(shutil.copytree(DATA / "format-1", tmp_path / "runs" / "old"))
    new, now = shutil.copytree(old.path, tmp_path / "runs" / "new"), stamp(datetime.utcnow())
    (new / "run.json").write_text(json.dumps({**old.json("run.json"), "id": "new", "started": now}))
    shutil.rmtree(new / "faults")
    (new / "attempts.jsonl").write_text(json.dumps(
        {**old.attempts(case="put.1k", outcome="pass")[0], "id": "new-1", "time": now,
         "initiator": "lab/rxe5", "target": "lab/rxe6", "workload": digest}) + "\n")
    assert health("--case", "put.1k")["history"]["pairs"][0]["passes_in_a_row"] == passes


def test_a_pass_must_meet_the_latency_limit(runs, health):
    def taking(us, **fields):
        return lambda *_: {"latency": {"p50_us": us}, **fields}

    runs.add(devices=2, extra=taking(9, outcome="fail", fault="slow"),
             settings={"max-latency-us": "5"})
    runs.add(devices=2, extra=taking(7), settings={"max-latency-us": "8"})
    runs.add(devices=2)
    assert "passed 2 times since without meeting --max-latency-us 5" in story(health())
    runs.add(devices=2, extra=taking(5))
    assert health()["verdict"] == "pass"


def test_a_pass_must_meet_a_commands_timeout_and_pattern(runs, health):
    def night(settings, **fields):
        runs.add(devices=2, command="exec", settings=settings, extra=lambda *_: fields)

    night({"timeout": "1m"}, outcome="fail", fault="hang")
    night({}, seconds=90)
    assert "without meeting --timeout 60s" in story(health())
    night({"fault-pattern": "ERR"}, outcome="fail", fault="command")
    night({}, seconds=50)
    assert "without meeting --fault-pattern ERR" in story(health())
    night({"fault-pattern": "ERR"})
    assert health()["verdict"] == "pass"


def test_another_workload_does_not_blur_a_cause_or_a_figure(runs, health):
    runs.add(lambda a, b, _: a == 2, repeat=2, extra=lambda *_: {"gbps": 10})
    runs.add(settings={"tclass": "32"}, extra=lambda *_: {"gbps": 90})
    runs.add(repeat=2, settings={"sl": "1"}, extra=lambda *_: {"gbps": 50})
    summary = health()
    assert [(f["kind"], f["devices"], f["passed"]) for f in summary["findings"]] == [
        ("initiator", ["h/mlx5_2"], 0)]
    assert {pair["cases"][0]["gbps"] for pair in summary["pairs"]} == {50}


def test_a_new_workload_with_a_new_version_is_no_regression(runs, health):
    runs.add()
    runs.add(lambda *_: True, versions={"ofed": "2"}, settings={"mtu": "4096"})
    assert health()["history"]["regressions"] == []


def test_a_regression_says_that_its_command_changed(runs, health):
    for version in "12":
        runs.add(lambda *_: version == "2", versions={"mpi": version},
                 command="exec", settings={"server": f"/opt/mpi{version}/server"})
    assert "The command changed too" in health()["history"]["regressions"][0]["summary"]


@pytest.mark.parametrize("outcome, verdict", [("skip", "incomplete"), ("error", "pass")])
def test_another_workload_fills_only_the_gap_of_an_error(runs, health, outcome, verdict):
    runs.add(settings={"mtu": "4096"}, extra=lambda a, *_: {"outcome": outcome} if a == 1 else {})
    runs.add(settings={"mtu": "1024"})
    assert health()["verdict"] == verdict


def test_imported_results_are_known_by_their_name(add, health, tmp_path):
    def imported(outcome):
        (tmp_path / "t.csv").write_text("time,host,initiator,target,case,outcome\n"
                                        f"{stamp(datetime.utcnow())},h,0,1,env,{outcome}\n")
        add(["import", "t.csv"])

    imported("fail")
    add(EXEC, "--host-name", "h", "--", "env", "true")
    assert health()["verdict"] == "pass"
    add(EXEC, "--host-name", "h", "--", "env", "false", exits=1)
    imported("pass")
    assert "an imported result does not say which command ran" in story(health())


def test_diff_does_not_take_another_test_for_a_repair(runs, add, pairqual):
    slow = runs.add(settings={"min-gbps": "90"},
                    extra=lambda *_: {"gbps": 50, "outcome": "fail", "fault": "slow"})
    for gbps, settings, code in (50, {}, 3), (95, {"mtu": "256"}, 3), (95, {}, 0):
        later = runs.add(settings=settings, extra=lambda *_: {"gbps": gbps})
        assert pairqual("diff", slow, later).returncode == code
    process = pairqual("diff", add(EXEC, "--", "true", "a").path, add(EXEC, "--", "true", "b").path)
    assert process.returncode == 3 and "add --name true" in process.stdout


def test_results_in_the_future_are_named_and_change_nothing(runs, health):
    runs.add(on_path(1, 2), guids="abcd")
    runs.add(guids="abed")
    summary = health("--now", "2026-01-02T23:00Z")
    assert summary["verdict"] == "fail"
    assert "in the future clear nothing: 12 attempts in runs/day2" in summary["notes"][-1]
    assert health("--now", "2026-01-02T23:57Z")["verdict"] == "pass"


def test_results_in_the_future_fill_no_gap_and_leave_pairs_stale(runs, health):
    runs.add(only=on_path(0, 1), state="running")
    runs.add(extra=lambda *_: {"time": stamp(datetime.utcnow() + timedelta(days=400))})
    summary = health()
    assert summary["verdict"] == "incomplete"
    assert summary["history"]["coverage"]["not_lately"] == 12


@pytest.fixture
def started_in_job(pairqual, tmp_path):
    """A run of job/check.sh that was cut short, and was started in job/ with a filter."""
    (tmp_path / "job").mkdir()
    (tmp_path / "job" / "check.sh").write_text('test "$GTEST_FILTER" = A.b')
    process = pairqual("exec", "--pair", "0,1", "--out", "../run", "--", "bash", "check.sh",
                       launcher=["env", "-C", "job", "GTEST_FILTER=A.b"])
    run = Run(tmp_path / "run", process).exited(0)
    cut_short(run)
    return run


def test_resume_goes_back_to_the_folder_and_the_filter(started_in_job, pairqual):
    resumed = Run(started_in_job.path,
                  pairqual("exec", "--resume", "run", env={"GTEST_FILTER": "C.*"})).exited(0)
    first, second = resumed.attempts()
    assert first["workload"] == second["workload"]


@pytest.mark.parametrize("lose", ["folder", "script", "record of the folder"])
def test_resume_refuses_a_script_that_it_cannot_find(started_in_job, pairqual, tmp_path, lose):
    {"folder": lambda: shutil.rmtree(tmp_path / "job"),
     "script": (tmp_path / "job" / "check.sh").unlink,
     "record of the folder": lambda: as_released(started_in_job)}[lose]()
    refused = Run(started_in_job.path, pairqual("exec", "--resume", "run")).exited(2)
    assert len(refused.attempts()) == 1
    assert ("job" if lose == "folder" else "check.sh") in refused.process.stderr


@pytest.mark.parametrize("released, changed", [(False, {"chunk": 512}), (True, {"bytes": "2K"})])
def test_resume_refuses_a_changed_case(add, pairqual, tmp_path, released, changed):
    case_file(tmp_path, op="send", bytes="4K")
    run = add(SIM, "--case-file", "site.json", "--repeat", "2")
    cut_short(run)
    if released:
        as_released(run)
    case_file(tmp_path, **{"op": "send", "bytes": "4K", **changed})
    refused = Run(run.path, pairqual("run", "--resume", run.path)).exited(2)
    assert "the case site has changed" in refused.process.stderr
    case_file(tmp_path, op="send", bytes=4096)
    assert len(Run(run.path, pairqual("run", "--resume", run.path)).exited(0).attempts()) == 2


@pytest.mark.parametrize("code, exits, told", [(1, 1, story), (77, 3, gaps)])
def test_a_name_does_not_stand_for_several_scripts(add, health, tmp_path, code, exits, told):
    for name in "put", "get":
        (tmp_path / name).write_text(f"test -e mended || exit {code}")
        add(EXEC, "--", "sh", name, exits=exits)
    (tmp_path / "mended").touch()
    add(EXEC, "--", "sh", "mended")
    assert "--name" not in told(health())
    add(EXEC, "--name", "sh", "--", "sh", "mended")
    add(EXEC, "--name", "sh", "--", "sh", "put")
    assert '"sh get", and is now "sh put". Several commands' in told(health())
    add(EXEC, "--", "sh", "get")
    assert health()["verdict"] == "pass"


def test_a_name_stands_for_one_script_in_the_folders_of_several_jobs(add, health):
    for job in "ab", "cd":
        add(EXEC, "--", "sh", "-c", "exit 77", f"/builds/{job}/t", exits=3)
    add(EXEC, "--", "sh", "-c", "true")
    assert 'is now "sh -c true". If the two commands are one test, add --name sh' in gaps(health())
    add(EXEC, "--name", "sh", "--", "sh", "-c", "true")
    assert health()["verdict"] == "pass"


BANDWIDTH = "--bandwidth-pattern=bw=([0-9]+)"


@pytest.mark.parametrize("script, first, later, exits, unmet", [
    ("true", ["--pass-pattern=^OK"], [], 3, "--pass-pattern"),
    ("true", ["--pass-pattern=^OK"], ["--pass-pattern=^OK|bw"], 3, "--pass-pattern"),
    ("true", ["--skip-pattern=bw"], [], 3, "--skip-pattern"),
    ("true", ["--bandwidth-pattern=Gb=(.*)"], [], 3, "--bandwidth-pattern"),
    ("true", [BANDWIDTH, "--min-gbps=30"], [BANDWIDTH, "--bandwidth-unit=GB/s"], 1, "--bandwidth"),
    ("true", ["--fault-pattern=bw"], ["--fault-pattern=never"], 1, "--fault-pattern"),
    ("sleep 30", ["--fault-pattern=bw", "--timeout=0.2s"], [], 1, "--fault-pattern"),
])
def test_a_changed_pattern_counts_only_on_the_users_word(add, health, script, first, later, exits,
                                                         unmet):
    add(EXEC, "--name", "t", *first, "--", "sh", "-c", f"echo bw=5; {script}", exits=exits)
    add(EXEC, "--name", "t", *later, "--", "echo", "bw=5")
    pattern = first[0].split("=", 1)[1]
    told = (story if exits == 1 else gaps)(health())
    assert unmet in told.split("without meeting")[1] and f"--replaces-pattern={pattern}" in told
    # After the hang, a pass would also have to be quick, which a busy machine cannot promise.
    if script == "true":
        add(EXEC, "--name", "t", *later, "--replaces-pattern", pattern, "--", "echo", "bw=5")
        assert health()["verdict"] == "pass"


def test_a_fault_pattern_with_more_alternatives_counts(add, health):
    add(EXEC, "--fault-pattern", "ERR", "--name", "t", "--", "echo", "ERR", exits=1)
    add(EXEC, "--fault-pattern", "FATAL|ERR", "--name", "t", "--", "true")
    assert health()["verdict"] == "pass"


@pytest.mark.parametrize("code, exits, told", [(1, 1, story), (77, 3, gaps)])
def test_a_limit_holds_for_a_run_that_measured_nothing(add, health, code, exits, told):
    named = [*EXEC, "--name", "t", BANDWIDTH]
    add(named, "--min-gbps", "90", "--", "sh", "-c", f"exit {code}", exits=exits)
    add(named, "--", "echo", "bw=5")
    assert "without meeting --min-gbps 90," in told(health())
    add(named, "--", "echo", "bw=95")
    assert health()["verdict"] == "pass"


def test_scripts_from_mktemp_are_told_apart_by_their_content(add, health, tmp_path):
    def job(name, script, exits=0):
        (tmp_path / name).write_text(script)
        add(EXEC, "--", "env", "sh", "-e", tmp_path / name, exits=exits)

    job("tmp.k3J4h5g6xy", "test -e mended", 1)
    job("tmp.p0Q9z7a1bc", "true")
    assert "another workload" in story(health())
    (tmp_path / "mended").touch()
    job("tmp.Zz81hTq0Lm", "test -e mended")
    assert health()["verdict"] == "pass"


def test_a_recipes_name_is_not_the_users_word(health, tmp_path):
    def recipe(folder, code, *flags):
        for name, text in ("launcher", 'exec "$3"'), (f"{folder}/t", f"echo '[ OK ]'; exit {code}"):
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(f"#!/bin/sh\n{text}")
            (tmp_path / name).chmod(0o755)
        assert code == subprocess.run(
            [ROOT / "recipes/mpi-googletest.sh", f"{folder}/t", *ONE_PAIR, "--history", "runs",
             *flags], cwd=tmp_path, timeout=60, capture_output=True,
            env={**os.environ, "LAUNCHER": "./launcher",
                 "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}).returncode

    recipe("put", 1)
    recipe("get", 0)
    assert "add --name t to later runs" in story(health())
    recipe("get", 0, "--name", "t")
    assert health()["verdict"] == "pass"


@pytest.mark.parametrize("prints, cure", [(True, "A.*"), (True, ""), (False, "")])
def test_a_releases_failure_under_a_filter_can_be_cleared(add, health, tmp_path, prints, cure):
    (tmp_path / "t.sh").write_text(
        'echo "Note: Google Test filter = $GTEST_FILTER"\n' * prints + "test -e mended")
    as_released(add(EXEC, "--", "sh", "t.sh", exits=1, GTEST_FILTER="A.*"))
    (tmp_path / "mended").touch()
    add(EXEC, "--", "sh", "t.sh", GTEST_FILTER="B.*")
    assert ('was "A.*"' if prints else "only a run without GTEST_FILTER") in story(health())
    add(EXEC, "--", "sh", "t.sh", GTEST_FILTER=cure)
    assert health()["verdict"] == "pass"


def test_an_imported_pass_at_another_size_clears_nothing(add, health, tmp_path):
    def imported(day, size, outcome):
        (tmp_path / "t.csv").write_text("time,host,initiator,target,case,size,outcome\n"
                                        f"2026-01-0{day}T00:00:00Z,h,0,1,bw,{size},{outcome}\n")
        add(["import", "t.csv"])

    imported(1, 65536, "fail")
    imported(2, 8, "fail")
    imported(3, 8, "pass")
    assert "the size was 65536 bytes, and is now 8" in story(health())
    imported(4, 65536, "pass")
    assert health()["verdict"] == "pass"


@pytest.mark.parametrize("absent", [{"host": "h", "expected": 4, "found": 3},
                                    {"expected": 1, "found": 0}], ids=["card", "host"])
def test_only_a_real_run_of_the_past_finds_what_was_missing(runs, health, absent):
    runs.add(devices=3, inventories=[{"hosts": [], "shortfalls": [absent]}])
    runs.add(command="exec")
    runs.add(command="import", plan={})
    runs.add()
    early = health("--now", "2026-01-04T12:00Z")
    assert [finding["kind"] for finding in early["findings"]] == ["host"]
    assert (early["verdict"], health()["verdict"]) == ("fail", "pass")


def test_a_degraded_pair_fails_only_by_a_strict_run_and_can_recover(runs, health):
    def night(gbps, **record):
        runs.add(cases=["bw.put"], repeat=3, **record, extra=lambda a, b, _: {
            "gbps": gbps if (a, b) == (0, 1) else 100, "alone": True, "retransmissions": 0})
        summary = health()
        return summary["verdict"], [finding.get("excuse") for finding in summary["findings"]]

    assert night(10) == ("pass", [None])
    runs.add(cases=["get.1k"], strict=True)
    assert health()["verdict"] == "pass"
    assert night(10, strict=True) == ("fail", [None])
    assert night(10, devices=2) == ("fail", [None])
    assert night(100, settings={"mtu": "256"}) == ("fail", [None])
    assert night(100) == ("pass", ["passing again"])


@pytest.mark.parametrize("command", [
    ["bash", "-e", "s"], ["env", "A=1", "sh", "s"], ["timeout", "60", "sh", "./s"],
    ["sh", "-c", "sh s >log"]], ids=lambda command: command[0])
def test_resume_refuses_any_command_whose_file_is_gone(add, pairqual, tmp_path, command):
    for name in "s", "log":
        (tmp_path / name).write_text("true")
    run = add(EXEC, "--repeat", "2", "--", *command)
    cut_short(run)
    (tmp_path / "log").unlink()
    (tmp_path / "s").unlink()
    refused = Run(run.path, pairqual("exec", "--resume", run.path)).exited(2)
    assert "s, which is not found" in refused.process.stderr
    (tmp_path / "s").write_text("true")
    assert len(Run(run.path, pairqual("exec", "--resume", run.path)).exited(0).attempts()) == 2


def test_resume_of_a_releases_run_takes_no_other_script(started_in_job, pairqual, tmp_path):
    as_released(started_in_job)
    (tmp_path / "check.sh").write_text("true")
    refused = Run(started_in_job.path, pairqual("exec", "--resume", "run")).exited(2)
    assert "add --same-folder" in refused.process.stderr
    assert pairqual("exec", "--resume", "../run", "--same-folder",
                    launcher=["env", "-C", "job", "GTEST_FILTER=A.b"]).returncode == 0


def test_the_path_of_a_releases_run_can_show_its_folder(pairqual, tmp_path):
    (tmp_path / "t.sh").write_text("true")
    run = Run(tmp_path / "r", pairqual("exec", "--pair", "0,1", "--out", "r", "--", "sh", "t.sh"))
    cut_short(run)
    as_released(run)
    assert len(Run(run.path, pairqual("exec", "--resume", "r")).exited(0).attempts()) == 2
