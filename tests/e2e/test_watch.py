"""`pairqual watch`: its rounds, its history, its locks and its stops."""

import json
import os
import random
import re
import shutil
import signal
import time
from collections import Counter
from datetime import datetime, timedelta, timezone

import pytest

from watchers import UNLESS_BROKEN, Watcher, attempts_of, rounds_in
from watching import MPIRUN, processes_of, wait_until

# These wait for many rounds. test_health_server.py runs watchers under the sanitizers.
pytestmark = pytest.mark.unsanitized

SIM = "--backend sim --host-name n --interval 50ms"
LABELS = "--devices 0-3 --host-name n --interval 50ms"
HOOK = ("--on-finding", '{ echo "$PAIRQUAL_CHANGE"; cat; } >>changes')


@pytest.fixture
def watch(tmp_path):
    started = []

    def begin(*arguments, **options):
        started.append(Watcher(tmp_path, *arguments, **options))
        return started[-1]

    yield begin
    for watcher in started:
        watcher.process.terminate()  # mpirun would leave its ranks after a kill
        watcher.process.wait(timeout=60)


@pytest.fixture
def report(pairqual):
    def judged(code):
        done = pairqual("report", "history", "--check", "--format", "json")
        assert done.returncode == code, done.stdout[-3000:] + done.stderr
        return json.loads(done.stdout)

    return judged


def changes_in(folder):
    lines = (folder / "changes").read_text().splitlines() if (folder / "changes").exists() else []
    return [(change, json.loads(finding)) for change, finding in zip(lines[::2], lines[1::2])]


def pairs_of(attempts):
    return Counter((one["initiator"], one["target"]) for one in attempts)


def test_a_default_round_is_a_small_verified_run_of_all_pairs(watch, report, pairqual):
    watcher = watch("--backend sim --sim-devices 8")
    watcher.until_answer(200)
    watcher.stop()
    [only] = rounds_in(watcher.history)
    attempts = attempts_of(only)
    assert list(pairs_of(attempts).values()) == [2] * 56
    assert {(one["case"], one["outcome"], one["bytes_verified"]) for one in attempts} == {
        ("put.1k", "pass", 1024), ("get.1k", "pass", 1024)}
    assert report(0)["synthetic"]
    assert pairqual("run", "--baseline", only, "--out", "again").returncode == 0


def test_larger_hosts_take_turns_and_are_ready_only_when_all_pairs_have_passed(watch):
    watcher = watch(f"{SIM} --sim-devices 7 --round-pairs 2 --cases put.1k")
    watcher.until_answer(200)
    assert len(pairs_of(watcher.attempts())) == 42
    watcher.stop()
    first = [attempts_of(folder) for folder in rounds_in(watcher.history)[:3]]
    assert [len(attempts) for attempts in first] == [14] * 3
    assert len(pairs_of(sum(first, []))) == 42


def test_a_round_starts_no_pair_after_its_time_and_the_next_goes_on(watch, report):
    watcher = watch("--devices 0-2 --interval 50ms --round-time 0.1s", "--", "sleep", "0.15")
    watcher.until_answer(200)
    watcher.stop()
    first = list(filter(None, map(attempts_of, rounds_in(watcher.history))))[:6]
    assert [len(attempts) for attempts in first] == [1] * 6
    assert len(pairs_of(sum(first, []))) == 6
    report(0)


def test_a_fault_is_named_told_once_and_cleared_by_itself(watch, report, tmp_path):
    watcher = watch(LABELS, *HOOK, *UNLESS_BROKEN)
    watcher.until_answer(200)
    (tmp_path / "broken-1-2").touch()
    reason = watcher.until_answer(503, "path")
    assert reason.startswith("path n/1 -> n/2") and reason.count("\n") == 1
    watcher.until_answer(503, "path n/1 -> n/2", path="/readyz?host=n")
    assert watcher.get("/healthz")[0] == 200
    watcher.until(lambda: changes_in(tmp_path))
    watcher.wait_rounds(3)
    watcher.kill()

    (tmp_path / "broken-1-2").unlink()
    watcher = watch(LABELS, *HOOK, *UNLESS_BROKEN)
    watcher.until_answer(200)
    watcher.until(lambda: len(changes_in(tmp_path)) == 2)
    watcher.stop()
    (first, appeared), (second, cleared) = changes_in(tmp_path)
    assert (first, appeared["kind"], appeared["devices"]) == ("appeared", "path", ["n/1", "n/2"])
    assert (second, cleared["excuse"]) == ("cleared", "passing again")
    summary = report(0)
    [finding] = summary["findings"]
    assert finding["began"] < finding["ended"]
    assert summary["history"]["pairs"][0]["passes_in_a_row"] >= 10
    tried = pairs_of(one for one in watcher.attempts() if one["purpose"] == "planned")
    assert tried["n/1", "n/2"] > tried["n/0", "n/3"]


def test_a_suspect_pair_does_not_wait_for_the_regular_rounds(watch, tmp_path):
    (tmp_path / "broken-1-2").touch()
    flags = "--devices 0-3 --host-name n --interval 3s --clear-after 4"
    watcher = watch(flags, *UNLESS_BROKEN)
    watcher.until_answer(503, "path")
    (tmp_path / "broken-1-2").unlink()
    watcher.until_answer(200)
    alone = [folder for folder in rounds_in(watcher.history)
             if set(pairs_of(attempts_of(folder))) == {("n/1", "n/2")}]
    assert len(alone) >= 2


def test_keep_removes_only_its_own_rounds_and_no_cited_evidence(watch, report, sim, tmp_path):
    other = sim("--host-name n --cases put.1k").exited(0).path
    shutil.copytree(other, tmp_path / "history" / "watch-n+sim.0000002")
    (tmp_path / "history" / "notes.txt").write_text("mine")
    watcher = watch(f"{SIM} --keep 0s --clear-after 2 --inject completion-error:1:2")
    watcher.until_answer(503, "path n/sim1 -> n/sim2")
    watcher.wait_rounds(12)
    watcher.stop()
    summary = report(1)
    [finding] = summary["findings"]
    first = tmp_path / "history" / "watch-n+sim.0000003"
    assert (first / "faults" / f"{finding['first_attempt']}.json").exists()
    assert len(rounds_in(watcher.history)) <= 6
    assert attempts_of(watcher.history / "watch-n+sim.0000002") == attempts_of(other)
    assert (tmp_path / "history" / "notes.txt").read_text() == "mine"
    failed = sum(pair["failed"] for pair in summary["pairs"])
    assert failed >= 12 * 4 > sum(one["outcome"] == "fail" for one in watcher.attempts())

    watcher = watch(f"{SIM} --keep 0s --clear-after 2")
    watcher.until_answer(200)
    watcher.until(lambda: all(one["outcome"] == "pass" for one in watcher.attempts()))
    watcher.wait_rounds(2)
    served = watcher.summary()
    watcher.stop()
    for summary in (served, report(0)):
        assert sum(pair["failed"] for pair in summary["pairs"]) == failed
        assert summary["history"]["pairs"][0]["standing"] == "cleared"


def test_a_lost_state_is_made_again_from_the_rounds(watch, tmp_path):
    watcher = watch(f"{SIM} --inject completion-error:1:2")
    watcher.until_answer(503, "path")
    watcher.stop()
    (watcher.history / ".watch-n+sim" / "state.json").write_text("{")
    watcher = watch("--backend sim --host-name n")
    watcher.until(lambda: watcher.rounds_ended() == 1)
    assert "path n/sim1 -> n/sim2" in watcher.until_answer(503)
    watcher.stop()
    watch("--backend sim --host-name n --since 0s").until_answer(200)


def test_passes_from_before_a_clock_was_set_back_clear_nothing(watch):
    watcher = watch(SIM)
    watcher.wait_rounds(12)
    watcher.stop()
    ahead = datetime.now(timezone.utc) + timedelta(minutes=5)
    for file in watcher.history.glob("watch-*/*"):
        file.write_text(re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d", f"{ahead:%Y-%m-%dT%H:%M}",
                               file.read_text()))
    watcher = watch("--backend sim --host-name n --inject completion-error:1:2")
    watcher.until(lambda: watcher.rounds_ended() == 1)
    assert "n/sim1 -> n/sim2" in watcher.until_answer(503)


def kill_at_random(watch, kills):
    moments = random.Random(20)
    finished = set()
    for _ in range(kills):
        watcher = watch(f"{SIM} --keep 2s --clear-after 2 --inject completion-error:1:2:0.3")
        watcher.until(lambda: {one["id"] for one in watcher.attempts()} - finished)
        end = time.monotonic() + moments.uniform(0, 0.3)
        while time.monotonic() < end:
            finished |= {one["id"] for one in watcher.attempts()}
        watcher.kill()
        finished |= {one["id"] for one in watcher.attempts()}
        finished |= {file.stem for file in watcher.history.glob("watch-*/faults/[!.]*.json")
                     if "journal_line" in json.loads(file.read_text())}
    watcher = watch(f"{SIM} --clear-after 2")
    watcher.until_answer(200)
    served = watcher.summary()
    watcher.stop()
    assert "unreadable_runs" not in served
    counted = sum(pair["failed"] for pair in served["pairs"])
    finished |= {one["id"] for one in watcher.attempts()}
    return finished, counted


@pytest.mark.parametrize("kills", [6, pytest.param(50, marks=pytest.mark.long)])
def test_kills_lose_no_finished_attempt(watch, pairqual, tmp_path, kills):
    finished, failures_served = kill_at_random(watch, kills)
    summary = json.loads(pairqual("report", "history", "--format", "json").stdout)
    assert "unreadable_runs" not in summary
    assert summary["history"]["attempts"] == len(finished)
    assert sum(pair["failed"] for pair in summary["pairs"]) == failures_served
    wait_until(lambda: not processes_of(tmp_path))


def test_a_kill_during_a_fault_keeps_that_failure(watch, report, tmp_path):
    watcher = watch(f"{SIM} --inject completion-error:1:2", "--on-fault", "touch live; sleep 20")
    watcher.until((tmp_path / "live").exists)
    watcher.kill()
    assert sum(pair["failed"] for pair in report(1)["pairs"]) == 1
    watcher = watch("--backend sim --host-name n")
    watcher.until(lambda: watcher.rounds_ended() == 1)
    assert "n/sim1 -> n/sim2" in watcher.until_answer(503)


@pytest.mark.timed
def test_a_run_waits_for_at_most_one_attempt(watch, start, tmp_path):
    script = 'echo "$0-$1" >>started; until [ -e go ]; do sleep 0.02; done; sleep 0.05'
    watcher = watch("--devices 0-3 --interval 0s --stale-after 1s", "--", "sh", "-c", script,
                    "{initiator}", "{target}")
    started = tmp_path / "started"
    watcher.until(lambda: started.exists() and len(started.read_text().split()) == 2)
    run = start("exec", "--devices", "0-3", "--out", "run", "--", "sh", "-c",
                "touch running; until [ -e done ]; do sleep 0.02; done")
    assert "is held by" in run.stderr.readline()
    (tmp_path / "go").touch()
    watcher.until((tmp_path / "running").exists)
    watcher.until_answer(503, "another run is using")
    assert len(started.read_text().split()) == 2
    assert watcher.get("/healthz")[0] == 200
    (tmp_path / "done").touch()
    assert run.wait(timeout=60) == 0
    watcher.until(lambda: len(pairs_of(watcher.attempts())) == 12)


def test_the_devices_that_no_run_holds_are_still_tested(watch, start, tmp_path):
    start("exec", "--devices", "0-1", "--out", "run", "--", "sh", "-c", "touch running; sleep 100")
    wait_until((tmp_path / "running").exists)
    watcher = watch(f"{LABELS} --round-pairs 1", "--", "true")
    watcher.until(lambda: len(pairs_of(watcher.attempts())) == 2)
    watcher.until_answer(503, "has not been tested yet")
    assert set(pairs_of(watcher.attempts())) == {("n/2", "n/3"), ("n/3", "n/2")}


def test_no_lock_and_no_worker_is_held_between_rounds(watch, execute, tmp_path):
    watcher = watch("--devices 0-3", "--", "true")
    watcher.until_answer(200)
    execute("--devices 0-3 --lock-timeout 0s", "true").exited(0)
    watcher.until(lambda: len(processes_of(tmp_path)) == 2)


def test_a_device_that_is_gone_after_a_restart_is_named(watch, report):
    watcher = watch(SIM)
    watcher.until_answer(200)
    watcher.stop()
    watcher = watch(f"{SIM} --sim-devices 3 --devices sim0,sim1,sim2,sim3")
    watcher.until_answer(503, "is no longer there")
    assert "n/sim3" in watcher.get("/readyz")[1]
    watcher.wait_rounds(15)
    assert watcher.get("/readyz")[0] == watcher.get("/readyz?host=n")[0] == 503
    watcher.stop()
    report(3)
    watcher = watch(f"{SIM} --sim-devices 5")
    watcher.until_answer(200)
    assert "changed: n/sim4 device: absent -> there" in watcher.log()
    assert len(pairs_of(one for one in watcher.attempts() if one["outcome"] == "pass")) == 20


def test_a_new_version_is_noticed(watch, tmp_path):
    (tmp_path / "version").write_text("1.0\n")
    watcher = watch(SIM, "--version-command", "stack=cat version")
    watcher.until_answer(200)
    (tmp_path / "next").write_text("2.0\n")
    (tmp_path / "next").rename(tmp_path / "version")
    watcher.until(lambda: "changed: n stack: 1.0 -> 2.0" in watcher.log())


@pytest.mark.parametrize("before, after", [
    ("--version-command stack=true", "--version-command stack=id"), ("--cases get.1k", "")])
def test_no_restart_makes_results_of_other_versions_or_cases_fresh(watch, before, after):
    watcher = watch(f"{SIM} {before}")
    watcher.until_answer(200)
    for _ in range(2):
        watcher.stop()
        watcher = watch(f"--backend sim --host-name n --round-pairs 1 {after}")
        watcher.until(lambda: watcher.rounds_ended() == 1)
        assert "has not been tested yet" in watcher.until_answer(503)


def test_a_damaged_round_clears_no_failure(watch, tmp_path):
    (tmp_path / "broken-1-2").touch()
    watcher = watch("--devices 0-3 --host-name n", *HOOK, *UNLESS_BROKEN)
    watcher.until(lambda: changes_in(tmp_path))
    watcher.stop()
    (rounds_in(watcher.history)[0] / "run.json").write_text("{")
    watcher = watch("--pair 0,3 --host-name n --interval 0s", *HOOK, *UNLESS_BROKEN)
    watcher.wait_rounds(15)
    assert "cannot be read" in watcher.until_answer(503)
    assert len(changes_in(tmp_path)) == 1


def test_a_short_keep_forgets_no_relapse(watch, report, tmp_path):
    broken = tmp_path / "broken-0-1"
    watcher = watch("--devices 0-1 --host-name n --interval 0s --keep 0s", *UNLESS_BROKEN)
    for _ in range(2):
        watcher.until_answer(200)
        watcher.wait_rounds(10)
        broken.touch()
        watcher.until_answer(503, "n/0 -> n/1")
        broken.unlink()
    watcher.until_answer(200)
    watcher.stop()
    [pair] = [pair for pair in report(0)["history"]["pairs"] if pair["failed"]]
    assert pair["relapses"] == 1 and pair["passes_in_a_row"] > 13


def test_pairs_on_which_only_controls_failed_are_cleared_too(watch, tmp_path):
    (tmp_path / "dead").touch()
    watcher = watch(f"{LABELS} --pairs sample:1 --clear-after 2", "--", "sh", "-c",
                    'case "$0$1" in *1*) test ! -e dead;; esac', "{initiator}", "{target}")
    watcher.until_answer(503, "n/1")
    assert len(pairs_of(one for one in watcher.attempts() if one["outcome"] == "fail")) > 2
    (tmp_path / "dead").unlink()
    watcher.until_answer(200)


def test_a_dead_card_that_is_a_known_issue_leaves_it_ready(watch, tmp_path):
    (tmp_path / "known.csv").write_text("devices,expires\n2,2999-01-01\n")
    watch("--devices 0-11 --round-pairs 11 --known-issues known.csv", "--", "sh", "-c",
          'test "$0" != 2 -a "$1" != 2', "{initiator}", "{target}").until_answer(200)


def test_the_reason_says_how_to_leave_an_old_test_behind(watch):
    watcher = watch(LABELS, "--", "./nope")
    watcher.wait_rounds(1)
    watcher.stop()
    watch(LABELS, "--", "true").until_answer(503, "--since leaves them out")


def test_tests_with_new_names_each_time_do_not_defeat_keep(watch):
    script = 'echo "[ RUN      ] S.A/$$"; echo "[       OK ] S.A/$$ (0 ms)"'
    watcher = watch("--devices 0-1 --interval 0s --keep 0s", "--", "sh", "-c", script)
    watcher.wait_rounds(8)
    watcher.stop()
    assert any("/S.A/" in one["case"] for one in watcher.attempts())
    assert len(rounds_in(watcher.history)) <= 3


def test_a_report_does_not_pass_before_every_pair_has_had_its_turn(watch, report):
    watcher = watch("--backend sim --round-pairs 1")
    watcher.until_answer(503, "has not been tested yet")
    assert watcher.summary()["verdict"] == "incomplete"
    watcher.stop()
    report(3)


def test_a_failure_shows_before_a_long_round_has_ended(watch, tmp_path):
    script = 'test ! -e "broken-$0-$1" || { mkdir failed || sleep 100; false; }'
    watcher = watch("--devices 0-2 --host-name n --interval 0.3s --round-time 0.2s", "--",
                    "sh", "-c", script, "{initiator}", "{target}")
    watcher.until_answer(200)
    (tmp_path / "broken-0-1").touch()
    assert "n/0 -> n/1" in watcher.until_answer(503, "the cause is not known yet")


def test_a_fault_is_still_told_when_the_known_issues_are_gone(watch, tmp_path):
    (tmp_path / "known.csv").write_text("devices,expires\n9,2999-01-01\n")
    watcher = watch(f"{LABELS} --known-issues known.csv", *HOOK, *UNLESS_BROKEN)
    watcher.until_answer(200)
    (tmp_path / "known.csv").unlink()
    (tmp_path / "broken-0-1").touch()
    watcher.until(lambda: changes_in(tmp_path))
    assert "no known issue is excused" in watcher.log()


def test_a_pass_from_before_a_restart_is_not_served(watch, tmp_path):
    command = ("--", "sh", "-c", "test ! -e slow || { touch stuck; sleep 100; }")
    watcher = watch(LABELS, *command)
    watcher.until_answer(200)
    watcher.stop()
    (tmp_path / "slow").touch()
    watcher = watch(LABELS, *command)
    watcher.until((tmp_path / "stuck").exists)
    assert watcher.get("/summary.json")[0] == watcher.get("/readyz")[0] == 503
    assert "pairqual_verdict" not in watcher.get("/metrics")[1]


def test_a_disk_that_it_has_filled_gets_room_again(watch, tmp_path):
    (tmp_path / "history").mkdir()
    as_user = () if os.geteuid() == 0 else ("--map-root-user",)
    small_disk = ("unshare", *as_user, "--mount", "sh", "-ec",
                  'mount -t tmpfs -o size=400k none history; exec "$@"', "sh")
    watcher = watch("--backend sim --sim-devices 8 --interval 0.1s --keep 5s", launcher=small_disk)
    watcher.until(lambda: re.search(r"No space left.*\] ready: ", watcher.log(), re.S))


def test_a_file_of_flags_can_name_the_command(watch, tmp_path):
    (tmp_path / "site.conf").write_text("devices = 0-1\nstep = a=true\n")
    watch("--config site.conf").until_answer(200)


def test_a_history_that_cannot_be_written_is_not_ready_and_mends(watch, tmp_path):
    watcher = watch(SIM)
    watcher.until_answer(200)
    shutil.move(watcher.history, tmp_path / "moved")
    while True:  # the watcher makes the folder again at once
        try:
            shutil.rmtree(watcher.history, ignore_errors=True)
            watcher.history.write_text("")
            break
        except IsADirectoryError:
            continue
    watcher.until_answer(503, "history")
    assert watcher.get("/healthz")[0] == 200
    watcher.history.unlink()
    watcher.until_answer(200)


def test_a_command_that_hangs_is_no_progress(watch):
    watcher = watch("--devices 0-1 --alive-timeout 0.5s", "--", "sleep", "100")
    watcher.until_answer(503, path="/healthz")


def test_stopping_twice_in_mid_round_is_clean(watch, report, tmp_path):
    watcher = watch(LABELS, "--", "sh", "-c", "test ! -e slow || { touch stuck; sleep 100; }")
    watcher.until_answer(200)
    (tmp_path / "slow").touch()
    watcher.until((tmp_path / "stuck").exists)
    watcher.process.send_signal(signal.SIGINT)
    watcher.stop()
    report(0)
    wait_until(lambda: not processes_of(tmp_path))


def test_a_hook_that_hangs_or_fails_holds_up_no_round(watch, tmp_path):
    (tmp_path / "broken-1-2").touch()
    watcher = watch(f"{LABELS} --on-fault-timeout 1s", "--on-finding", "sleep 100", *UNLESS_BROKEN)
    watcher.until(lambda: "--on-finding failed (ended at its deadline" in watcher.log())
    assert "no effect" not in watcher.log()
    watcher.wait_rounds(2)


def test_a_second_watcher_of_the_same_rounds_is_refused(watch, pairqual):
    watch(SIM).until_answer(200)
    second = pairqual("watch", *SIM.split(), "--history", "history")
    assert second.returncode == 3 and "another watcher" in second.stderr


@pytest.mark.parametrize("flags, message", [
    ("--devices mlx5_9", "mlx5_9"), ("--cases load.*", "use run"), ("--out x", "--out"),
    ("--interval soon", "--interval"), ("--inject stall:7:8", "--inject"),
    ("--label watch=me", "itself"), ("--known-issues none.csv", "none.csv")])
def test_bad_flags_end_it_before_any_round(pairqual, tmp_path, flags, message):
    done = pairqual("watch", "--backend", "sim", *flags.split())
    assert done.returncode == 2 and message in done.stderr
    assert rounds_in(tmp_path / "pairqual-runs") == []


def three_hosts(watch, tmp_path):
    name_it = 'echo $$ >"pid$OMPI_COMM_WORLD_RANK"; exec "$@" --host-name "h$OMPI_COMM_WORLD_RANK"'
    watcher = watch("--backend sim --sim-devices 2 --interval 0.2s --rank-timeout 2s",
                    launcher=(*MPIRUN, "-n", "3", "sh", "-c", name_it, "sh"))
    watcher.until_answer(200)
    return watcher, int((tmp_path / "pid1").read_text())


@pytest.mark.timed
def test_a_frozen_host_is_named_and_the_others_go_on(watch, tmp_path):
    watcher, rank = three_hosts(watch, tmp_path)
    os.kill(rank, signal.SIGSTOP)
    try:
        assert "h1" in watcher.until_answer(503, "stopped answering")
        watcher.wait_rounds(15)
        assert [watcher.get(f"/readyz?host=h{n}")[0] for n in range(3)] == [200, 503, 200]
        assert "h1" in watcher.until_answer(503, "stopped answering")
        assert [(one["kind"], one["severity"]) for one in watcher.summary()["findings"]] == [
            ("host", "error")]
        assert all(one["outcome"] == "pass" for one in attempts_of(rounds_in(watcher.history)[-2]))
    finally:
        os.kill(rank, signal.SIGKILL)


@pytest.mark.timed
def test_a_killed_host_is_named_in_the_history(watch, report, tmp_path):
    watcher, rank = three_hosts(watch, tmp_path)
    os.kill(rank, signal.SIGKILL)
    assert watcher.process.wait(timeout=60) != 0
    assert "rank 1 on h1 stopped answering" in watcher.log()
    assert "rank 1 on h1 stopped answering" in json.dumps(report(3))
