"""Only the same test clears a failure, and --resume runs the same test."""

import json
import shutil
from datetime import datetime, timedelta

import pytest
from runs import DATA, Run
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
    (run.path / "run.json").write_text(json.dumps(record))
    lines = [json.dumps({k: v for k, v in a.items() if k != "workload"}) for a in run.attempts()]
    (run.path / "attempts.jsonl").write_text("\n".join(lines) + "\n")


def cut_short(run):
    """Leaves the first attempt, as a kill would."""
    (run.path / "attempts.jsonl").write_text(json.dumps(run.attempts()[0]) + "\n")
    (run.path / "run.json").write_text(json.dumps({**run.json("run.json"), "state": "running"}))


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
