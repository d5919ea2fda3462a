"""A failure exits 1 whatever else goes wrong, and what cannot be read or stored never passes."""

import contextlib
import csv
import json
import os
import shutil
import signal
import subprocess
import time
from xml.etree import ElementTree

import pytest

from runs import PROGRAM, Run
from test_schemas import check
from watching import MPIRUN, journal_lines, wait_until
from written_runs import RunFolder, on_path

SIM = ("run", "--backend", "sim", "--sim-devices", "3", "--error-wait", "0", "--out", "run")
FAILING = (*SIM, "--cases", "get.1k", "--inject", "completion-error:2:0")


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def shell(script):
    """A launcher, in which "$@" is the command."""
    return ("bash", "-c", script, "bash")


@pytest.fixture
def runs(tmp_path):
    return RunFolder(tmp_path / "runs")


LOSSES = {
    "newer": lambda run: edit(run / "run.json", '"format": 1', '"format": 2'),
    "no record": lambda run: (run / "run.json").unlink(),
    "no journal": lambda run: (run / "attempts.jsonl").unlink(),
    "emptied": lambda run: (run / "attempts.jsonl").write_text(""),
    "pipe": lambda run: ((run / "run.json").unlink(), os.mkfifo(run / "run.json")),
    "unknown outcome": lambda run: edit(run / "attempts.jsonl", '"fail"', '"doubtful"'),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_an_old_run_that_cannot_be_read_keeps_a_history_from_passing(runs, pairqual, loss):
    LOSSES[loss](runs.add(on_path(0, 3)))
    runs.add()
    assert pairqual("report", "runs", "--check").returncode == 3
    assert pairqual("report", "runs", "--check", "--list", "bad").returncode == 3
    assert pairqual("report", "runs/day1", "--check").returncode == 3
    assert pairqual("report", "runs/day1", "--check", "--allow-unreadable").returncode == 3
    allowed = pairqual("report", "runs", "--check", "--allow-unreadable")
    assert allowed.returncode == 0 and "runs/day1" in allowed.stdout
    runs.add(on_path(2, 1))
    assert pairqual("report", "runs", "--check").returncode == 1


def test_a_damaged_run_outside_the_filters_does_not_count(runs, pairqual):
    LOSSES["no journal"](runs.add(labels={"rack": "1"}))
    runs.add(labels={"rack": "2"})
    for flags, code in ((("--since", "2026-01-03"), 0), (("--label", "rack=2"), 0),
                        (("--since", "2026-01-02"), 3), (("--case", "put.1k"), 3)):
        assert pairqual("report", "runs", "--check", *flags).returncode == code, flags


def test_every_format_tells_of_a_run_that_cannot_be_read(runs, pairqual):
    LOSSES["newer"](runs.add())
    runs.add()

    def report(name, *flags):
        return pairqual("report", "runs", "--format", name, *flags).stdout

    for name in ("table", "markdown", "html"):
        assert "INCOMPLETE" in report(name) and "runs/day1" in report(name)
    summary = check("summary", report("json"))
    assert summary["verdict"] == "incomplete"
    assert [(run["path"], run["allowed"]) for run in summary["unreadable_runs"]] == [
        ("runs/day1", False)]
    assert 'pairqual_unreadable_runs{synthetic="false"} 1' in report("prometheus")
    assert {row["unreadable_runs"] for row in csv.DictReader(report("csv").splitlines())} == {"1"}
    for flags, result in ((), "error"), (("--allow-unreadable",), "skipped"):
        tests = ElementTree.fromstring(report("junit", *flags))
        assert tests.find(".//testcase[@classname='runs/day1']")[0].tag == result
        assert (tests.get("errors") == "0") == bool(flags)
    alone = pairqual("report", "runs/day1", "--format", "junit")
    assert alone.returncode == 2 and "needs a newer pairqual" in alone.stderr
    assert ElementTree.fromstring(alone.stdout).get("errors") == "2"


@pytest.mark.parametrize("unknown", [
    {"fault": "meltdown"}, {"reason_code": "new"}, {"purpose": "bisect"}, {"failed_end": "switch"},
    {"time": "yesterday"}, {"gbps": "fast"}], ids=lambda unknown: next(iter(unknown)))
def test_a_failure_that_is_not_fully_understood_is_a_failure(runs, pairqual, unknown):
    run = runs.add(on_path(3, 1), extra=lambda a, b, _: unknown if (a, b) == (3, 1) else {})
    report = pairqual("report", run, "--check", "--format", "json")
    assert report.returncode == 1
    assert sum(pair["failed"] for pair in json.loads(report.stdout)["pairs"]) == 1
    assert "mlx5_3 -> h/mlx5_1" in pairqual("explain", run).stdout


def test_evidence_of_an_unknown_kind_is_still_explained(pairqual, tmp_path):
    run = Run(tmp_path / "run", pairqual(*FAILING, "--retests", 0)).exited(1)
    for path in run.path.glob("faults/*.json"):
        edit(path, '"completion-error"', '"meltdown"')
    story = pairqual("explain", "run").stdout
    assert ": unknown" in story and "cannot be read" not in story


@pytest.mark.parametrize("unfinished", [
    {"state": "incomplete", "plan": {"devices": ["h/mlx5_0", "h/mlx5_1"], "pairs": ["1", "0"],
                                     "cases": ["put.1k"], "repeat": 5}},
    {"state": "incomplete", "command": "import", "plan": {}},
], ids=["repetitions", "import"])
def test_a_run_of_another_case_does_not_finish_an_old_run(runs, pairqual, unfinished):
    runs.add(devices=2, **unfinished)
    runs.add(devices=2, cases=["get.1k"])
    assert pairqual("report", "runs", "--check").returncode == 3


def test_a_history_does_not_pass_while_its_newest_run_leaves_a_device_out(runs, pairqual):
    runs.add()
    runs.add(untested_devices=[{"device": "far/*", "reason": "no RDMA device"}])
    assert pairqual("report", "runs", "--check").returncode == 3


@pytest.mark.parametrize("harm", [
    "gzip -r h/1",
    "mv h/1/junit.xml . && rm -r h/1/* && mv junit.xml h/1",
    "rm -r h/1 && ln -s ../gone h/1",
    "rm -r h/1/* && ln -s gone h/1/run.json && ln -s gone h/1/attempts.jsonl",
])
def test_what_is_left_of_a_failed_run_keeps_a_history_from_passing(pairqual, tmp_path, harm):
    for number, program in (1, "false"), (2, "true"):
        pairqual("exec", "--pair", "0,1", "--retests", 0, "--out", f"h/{number}", "--", program)
    (tmp_path / "h" / "reports").mkdir()
    pairqual("report", "h", "--format", "junit", "-o", "h/reports/junit.xml")
    subprocess.run(harm, shell=True, cwd=tmp_path, check=True, timeout=30)
    report = pairqual("report", "h", "--check", "--format", "json")
    assert report.returncode == 3
    assert [run["path"] for run in json.loads(report.stdout)["unreadable_runs"]] == ["h/1"]
    assert pairqual("report", "h", "--check", "--allow-unreadable").returncode == 0


def test_a_resume_does_not_make_up_for_a_lost_failure(pairqual, tmp_path):
    command = ("--", "sh", "-c", "test -e mended || test {target} != b")
    assert pairqual("exec", "--pair", "a,b", "--out", "run", *command).returncode == 1
    (tmp_path / "mended").touch()
    (tmp_path / "run/attempts.jsonl").write_text("")
    shutil.rmtree(tmp_path / "run/faults")
    for _ in range(2):
        resumed = pairqual("exec", "--resume", "run")
        assert resumed.returncode == 3
        assert "but the journal has 0" in " ".join(resumed.stdout.split())
    assert pairqual("report", "run", "--check").returncode == 3


def test_a_damaged_baseline_shows_no_lack_of_change(runs, pairqual):
    before, after = runs.add(), runs.add()
    edit(before / "attempts.jsonl", '"id": "day1-3"', "")
    assert pairqual("diff", before, after).returncode == 3


def test_a_history_that_cannot_be_read_does_not_stop_a_run(runs, pairqual):
    LOSSES["newer"](runs.add())
    process = pairqual(*SIM, "--cases", "put.1k", "--history", "runs")
    assert process.returncode == 0 and "cannot be read: runs/day1" in process.stderr


def on_a_small_disk(options):
    """A launcher that runs in a file system of its own, which any user may mount."""
    mount = f'mkdir -p disk && mount -t tmpfs -o {options} small disk && cd disk && exec "$@"'
    return ("unshare", "--map-root-user", "--mount", *shell(mount))


@pytest.mark.parametrize("options", ["size=12k", "size=24k", "size=64k", "nr_inodes=5"])
@pytest.mark.parametrize("command", [
    (*SIM, "--cases", "get.1k", "--from", 2, "--to", 0, "--inject", "completion-error:2:0"),
    ("exec", "--from", 2, "--to", 0, "--out", "run", "--", "sh", "-c", "seq 20000; exit 1"),
], ids=["run", "exec"])
def test_a_failure_on_a_full_disk_exits_1(pairqual, options, command):
    if command[0] == "exec" and options == "nr_inodes=5":
        options = "nr_inodes=6"  # the command has a folder of its own
    process = pairqual(*command, launcher=on_a_small_disk(options))
    assert "pairqual" in process.stderr, f"this test needs user namespaces: {process.stderr}"
    assert process.returncode == 1, process.stderr
    assert process.stderr.index("failed: ") < process.stderr.index("No space left")
    assert "Verdict: FAIL" in process.stdout


def test_a_pass_that_cannot_be_stored_is_none(pairqual):
    process = pairqual(*SIM, "--cases", "get.1k", launcher=on_a_small_disk("size=64k"))
    assert process.returncode == 3 and "No space left" in process.stderr, process.stderr
    assert "Verdict: INCOMPLETE" in process.stdout


def test_a_missing_device_exits_1_even_with_nowhere_to_write(pairqual, tmp_path):
    (tmp_path / "file").touch()
    assert pairqual(*SIM[:-1], "file/run", "--expect-devices", 4).returncode == 1


@pytest.mark.parametrize("harm", [
    "rm -r run", "mv run moved", "rm run/attempts.jsonl", ": >run/attempts.jsonl",
    "cp run/attempts.jsonl copy; mv copy run/attempts.jsonl"])
@pytest.mark.parametrize("result, code", [(0, 3), (1, 1)])
def test_a_journal_that_is_taken_away_ends_the_run(pairqual, harm, result, code):
    script = f"test -s run/attempts.jsonl || exit 0; {harm}; exit {result}"
    process = pairqual("exec", "--pair", "a,b", "--repeat", 500, "--out", "run",
                       "--", "sh", "-c", script)
    assert process.returncode == code and "removed or changed" in process.stderr
    assert "Verdict: " in process.stdout
    assert pairqual("report", "run", "--check").returncode != 0


@pytest.mark.parametrize("streams", [">/dev/full", ">&- 2>&-", "2>&-", "<&- >&-", "2>&1 | true"])
def test_a_failure_exits_1_whatever_becomes_of_the_output(pairqual, runs, tmp_path, streams):
    launcher = shell(f'"$@" {streams}; exit $PIPESTATUS')
    run = Run(tmp_path / "run", pairqual(*FAILING, launcher=launcher)).exited(1)
    assert len(run.attempts(purpose="planned")) == 6  # and nothing else was printed into the file
    for command in (("report", "run", "--check"), ("report", "run", "--check", "-o", "no/file"),
                    ("diff", runs.add(), runs.add(on_path(0, 1))),
                    (*SIM[:-2], "--dry-run", "--expect-devices", 4)):
        assert pairqual(*command, launcher=launcher).returncode == 1, command


@pytest.fixture
def full_pipe():
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writing, b"x" * 4096)
    os.set_blocking(writing, True)
    yield reading, writing
    os.close(reading)
    os.close(writing)


@contextlib.contextmanager
def started(tmp_path, *words, **streams):
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **streams}
    process = subprocess.Popen(list(map(str, words)), cwd=tmp_path, stdin=subprocess.DEVNULL,
                               **streams)
    try:
        yield process
    finally:
        process.kill()
        process.wait(timeout=30)


# The loader then prints on each process's standard output, before any code of pairqual runs.
NOISY = ("env", "LD_SHOW_AUXV=1")


def test_children_that_print_into_a_blocked_stream_blame_no_device(tmp_path, full_pipe):
    with started(tmp_path, *NOISY, PROGRAM, *SIM, "--cases", "get.1k", "--isolate", "case",
                 "--version-command", "a=seq 500000 >&2; echo 1.0",
                 stderr=full_pipe[1]) as process:
        assert process.wait(timeout=30) == 0
    host = Run(tmp_path / "run").json("run.json")["inventories"][0]["hosts"][0]
    assert "a" in host["versions"]


def test_what_the_loader_prints_disturbs_no_answer(pairqual, tmp_path):
    counters = tmp_path / "root/sys/class/infiniband/sim0/ports/1/counters"
    counters.mkdir(parents=True)
    (counters / "symbol_error").write_text("12\n")
    process = pairqual("doctor", "--backend", "sim", "--root", "root", "--format", "json",
                       launcher=NOISY)
    examination = json.loads(process.stdout[process.stdout.index("{"):])
    assert examination["hosts"][0]["counters"]["sim0"]["values"] == {"symbol_error": 12}
    assert pairqual("exec", "--pair", "a,b", "--", "true", launcher=NOISY).returncode == 0


@pytest.mark.timed
@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_blocked_stream_does_not_hold_up_the_time_limit(tmp_path, full_pipe, stream):
    # The first attempt fails, and the limit leaves a slow machine the time to start its workers.
    with started(tmp_path, PROGRAM, *FAILING, "--from", 2, "--to", 0, "--repeat", 99999,
                 "--time-limit", "8s", **{stream: full_pipe[1]}) as process:
        assert process.wait(timeout=20) == 1
    assert Run(tmp_path / "run").json("summary.json")["verdict"] == "fail"


@pytest.mark.timed
def test_a_blocked_stream_does_not_hold_up_the_time_limit_of_a_dry_run(tmp_path, full_pipe):
    with started(tmp_path, PROGRAM, *SIM, "--dry-run", "--time-limit", "1s",
                 stdout=full_pipe[1], stderr=full_pipe[1]) as process:
        assert process.wait(timeout=8) == 3


@pytest.mark.timed
@pytest.mark.parametrize("launcher", [(), (*MPIRUN, "-n", "2")], ids=["alone", "mpirun"])
def test_a_blocked_stream_does_not_hold_up_a_signal(tmp_path, full_pipe, launcher):
    # Each rank writes straight into the pipe, so that mpirun's own buffers do not hide it.
    into_pipe = shell(f'echo $$ >>pids; exec "$@" &>/proc/{os.getpid()}/fd/{full_pipe[1]}')
    with started(tmp_path, *launcher, *into_pipe, PROGRAM, *FAILING, "--duration", "1h") as process:
        wait_until(lambda: any('"fail"' in line for line in journal_lines(tmp_path / "run")))
        for rank in (tmp_path / "pids").read_text().split():
            os.kill(int(rank), signal.SIGTERM)
        process.wait(timeout=8)
    assert Run(tmp_path / "run").json("run.json")["state"] == "incomplete"
    assert launcher or process.returncode == 1


def test_a_slow_reader_gets_all_the_results(tmp_path, full_pipe):
    reading, writing = full_pipe
    os.set_blocking(writing, False)  # as some CI runners leave it
    with started(tmp_path, PROGRAM, *SIM, "--cases", "get.1k", stdout=writing) as process:
        wait_until((tmp_path / "run/report.html").exists)
        time.sleep(0.5)
        text = os.read(reading, 1 << 20)
        assert process.wait(timeout=60) == 0
    os.write(writing, b"\n")
    assert b"Verdict: PASS" in text + os.read(reading, 1 << 20)


@pytest.mark.unsanitized
def test_a_plan_too_large_for_the_memory_limit_is_refused_or_ends_in_good_order(pairqual, tmp_path):
    capped = ("prlimit", f"--as={2 << 30}")
    flags = (*SIM, "--level", "quick", "--repeat", 1000000)
    refused = pairqual(*flags, launcher=capped)
    assert refused.returncode == 3 and "Lower --repeat" in refused.stderr
    assert not (tmp_path / "run").exists()
    limited = pairqual(*flags, "--time-limit", "1s", launcher=capped)
    assert limited.returncode == 3 and "the run will end there" in limited.stderr
    assert "--time-limit" in Run(tmp_path / "run").json("run.json")["state_reason"]
