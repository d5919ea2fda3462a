"""Grants, locks, time limits, histories and configuration files."""

import os

import pytest

from runs import Run
from watching import wait_until

EIGHT = "--sim-devices 8 --cases put.1k"


def devices_of(run):
    return [name.split("/")[1] for name in run.json("run.json")["plan"]["devices"]]


def test_the_grant_chooses_the_devices(sim):
    job = {"TASK_DEVICE": "5,6", "TASKQUEUE_TASK_ID": "task-7", "SLURM_JOB_ID": "41"}
    run = sim(f"{EIGHT} --device-map suffix", env=job).exited(0)
    assert devices_of(run) == ["sim5", "sim6"]
    labels = run.json("run.json")["labels"]
    assert (labels["job.task-submit"], labels["job.slurm"]) == ("task-7", "41")
    mapped = sim(f"{EIGHT} --device-map 5=sim0,6=sim3 --device 5,6", env=job).exited(0)
    assert devices_of(mapped) == ["sim0", "sim3"]
    assert devices_of(sim(f"{EIGHT} --device-map suffix --devices sim*", env=job)) == [
        "sim5",
        "sim6",
    ]


def test_the_other_dialect_is_recorded_by_physical_card(execute):
    job = {"TASK_DEVICE": "0,1", "ASCEND_RT_VISIBLE_DEVICES": "6,4"}
    run = execute(
        "", "case $1$PAIRQUAL_INITIATOR_LOGICAL in 60|41) ;; *) exit 1;; esac", env=job
    ).exited(0)
    assert devices_of(run) == ["4", "6"]
    labels = run.json("run.json")["labels"]
    assert (labels["grant.task-device"], labels["grant.visible-devices"]) == ("0,1", "6,4")


@pytest.mark.parametrize(
    "flags, job, told",
    [
        ("", {"TASK_DEVICE": "5,6"}, "--device-map"),
        (
            "--device-map suffix --devices 5,7",
            {"TASK_DEVICE": "5,6"},
            "sim7 is outside the queue's grant",
        ),
        (
            "--device-map suffix --from 5 --to 0",
            {"TASK_DEVICE": "5,6"},
            "outside the queue's grant",
        ),
        ("--device-map 5=sim0", {"TASK_DEVICE": "5,6"}, "no card 6"),
        ("--device-map suffix", {"TASK_DEVICE": "auto"}, "cannot be read"),
        ("--device-map suffix", {"TASK_DEVICE": ""}, "cannot be read"),
        ("--device-map suffix", {"TASKQUEUE_INSIDE": "1"}, "cannot be read"),
        (
            "--device-map suffix",
            {"TASK_DEVICE": "0,3", "ASCEND_RT_VISIBLE_DEVICES": "5,6"},
            "does not match",
        ),
    ],
)
def test_what_a_grant_does_not_allow_is_refused(sim, flags, job, told):
    assert told in sim(f"{EIGHT} {flags}", env=job).exited(2).process.stderr


def test_groups_are_never_crossed(execute):
    job = {"TASK_DEVICE": "0,1,2,3", "DEVICE_GROUPS": "0,1;2,3;4,5"}
    run = execute("", '[ "$1$2" != 01 ]', env=job).exited(1)
    assert all(
        {a["initiator"][-1], a["target"][-1]} <= set("01")
        or {a["initiator"][-1], a["target"][-1]} <= set("23")
        for a in run.attempts()
    )
    assert "outside" in execute("--devices 0,4", "true", env=job).exited(2).process.stderr


def test_the_queues_appended_flag_does_not_reach_the_command(pairqual):
    process = pairqual(
        "exec", "--", "sh", "-c", "exit $#", "sh", "--device", "5,6", env={"TASK_DEVICE": "5,6"}
    )
    assert process.returncode == 0 and "is not passed to the command" in process.stderr


def test_runs_on_overlapping_devices_take_turns(start, pairqual, tmp_path):
    # Device 1 is in both runs, and mkdir fails if the other is using it.
    script = "mkdir busy && touch began && until [ -e go ]; do sleep 0.01; done && rmdir busy"
    first = start("exec", "--pair", "0,1", "--", "sh", "-c", script)
    wait_until((tmp_path / "began").exists)
    impatient = pairqual("exec", "--pair", "1,2", "--lock-timeout", "300ms", "--", "true")
    assert impatient.returncode == 3
    assert "/1 is held by" in impatient.stderr and f"process {first.pid} " in impatient.stderr
    assert pairqual("exec", "--pair", "2,3", "--", "true").returncode == 0
    second = start("exec", "--pair", "1,2", "--", "sh", "-c", script)
    assert "waiting" in second.stderr.readline()
    (tmp_path / "go").touch()
    assert (first.wait(timeout=60), second.wait(timeout=60)) == (0, 0)


def test_a_lock_goes_with_its_process(start, pairqual, tmp_path):
    holder = start("exec", "--pair", "0,1", "--", "sh", "-c", "touch began; sleep 1000")
    wait_until((tmp_path / "began").exists)
    holder.kill()
    holder.wait(timeout=60)
    assert pairqual("exec", "--pair", "0,1", "--lock-timeout", "0", "--", "true").returncode == 0


def test_a_time_limit_covers_every_pair_with_the_cheap_cases_first(sim):
    run = sim("--cases put.1k,get.1k,bw.put --bw-time 1m --time-limit 30s").exited(3)
    assert [a["case"] for a in run.attempts()] == ["put.1k"] * 12 + ["get.1k"] * 12
    assert "--time-limit" in run.json("run.json")["state_reason"]
    assert sim("--level quick --time-limit 10m").exited(0).json("run.json")["state"] == "complete"


def test_no_retest_is_started_that_cannot_fit(execute):
    run = execute("--from 0 --to 1 --time-limit 10s", "sleep 5; false").exited(1)
    assert len(run.attempts()) == 1 and run.json("run.json")["state"] == "complete"


@pytest.mark.parametrize("flags", ["", "--history history"])
def test_what_outlasts_the_time_limit_is_named_and_neither_blamed_nor_passed(execute, flags):
    # A hang would be called after three times the pass, and less than that is left.
    script = "[ $1 = 0 ] && sleep 4 || { echo stuck; sleep 1000; }"
    run = execute(f"--pair 0,1 --time-limit 16s {flags}", script).exited(3)
    assert run.statuses() == {("0", "1"): "pass", ("1", "0"): "incomplete"}
    assert "still running" in run.attempts(outcome="skip")[0]["reason"]
    wait_until(
        lambda: [log.read_text() for log in run.path.glob("commands/*/output.log")] == ["stuck\n"]
    )


def test_a_failure_is_kept_if_time_runs_out_during_its_collector(execute):
    run = execute(
        "--from 0 --to 1 --time-limit 6s", "echo broken; false", "--on-fault", "sleep 1000"
    ).exited(1)
    assert (
        run.path / "commands" / run.attempts()[0]["id"] / "output.log"
    ).read_text() == "broken\n"


def test_the_queues_appended_flag_does_not_widen_a_choice(sim, pairqual):
    job = {"TASK_DEVICE": "1,2,3"}
    run = sim(f"{EIGHT} --device-map suffix --devices 1,2 --device 1,2,3", env=job).exited(0)
    assert devices_of(run) == ["sim1", "sim2"]
    assert pairqual("run", "--resume", run.path, "--device", "1,2,3", env=job).returncode == 0


def test_short_jobs_with_a_history_cover_the_matrix(pairqual, tmp_path):
    # A second pair never fits: 3 s have gone, and it would need one and a half times that.
    tested = []
    for _ in range(6):
        known = set(tmp_path.glob("history/*"))
        process = pairqual("exec", "--devices", "0-2", "--history", "history", "--time-limit", "8s",
                           "--", "sleep", "3")
        (newest,) = set(tmp_path.glob("history/*")) - known
        tested += [(a["initiator"], a["target"]) for a in Run(newest, process).exited(0).attempts()]
    assert len(tested) == len(set(tested)) == 6
    assert pairqual("report", "history", "--check").returncode == 0


def test_a_configuration_file_holds_any_flag(pairqual, tmp_path):
    (tmp_path / "site.conf").write_bytes(
        b"\xef\xbb\xbf# A comment\r\nbackend = sim\r\ndevices = 0,1\r\ncases=put.1k\r\n"
        b"repeat = 5\r\n"
        b'label = a=b # c\r\nlabel = d=e\r\nstrict\r\ndry-run = false\r\nstall_timeout = "3s"\r\n'
    )
    run = Run(
        tmp_path / "run", pairqual("run", "--config", "site.conf", "--repeat", 2, "--out", "run")
    ).exited(0)
    record = run.json("run.json")
    assert len(run.attempts()) == 4 and record["strict"]
    assert (record["labels"]["a"], record["settings"]["stall-timeout"]) == ("b # c", "3.0 s")
    os.remove(tmp_path / "site.conf")
    assert pairqual("run", "--resume", "run").returncode == 0

    for line, told in [
        ("levl = quick", "bad.conf:1: unknown flag 'levl'"),
        ("level: quick", "bad.conf:1"),
        ("level = fast", "--level (from --config)"),
        ("strict = maybe", "true or false"),
    ]:
        (tmp_path / "bad.conf").write_text(line)
        process = pairqual("run", "--config", "bad.conf")
        assert process.returncode == 2 and told in process.stderr
