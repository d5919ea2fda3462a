"""What a job asks of a shared history, and what it adds to it."""

import json
import shutil
import tarfile
import time
import zipfile

import pytest

from runs import Run
from written_runs import RunFolder, on_path


@pytest.fixture
def history(tmp_path):
    return RunFolder(tmp_path / "history")


def words(process):
    return " ".join((process.stdout + process.stderr).split())


def test_a_grant_is_judged_by_its_own_pairs_and_needs_all_of_them(pairqual, history):
    history.add(on_path(1, 2), devices=5, only=lambda a, b, _: {a, b} != {0, 4})
    history.add(host="other", devices=8)
    for cards, code in [("1,2", 1), ("0-2", 1), ("0,1,3", 0), ("0,3,4", 3), ("0,1,7", 3)]:
        process = pairqual("report", history.path, "--host", "h", "--devices", cards, "--check")
        assert process.returncode == code, (cards, process.stdout)
    assert pairqual("report", history.path, "-d", "other/1,other/2", "--check").returncode == 0
    # This host has no results, and those of another host's cards say nothing about its own.
    in_a_job = pairqual("report", history.path, "-d", "0,3", "--check", env={"TASK_DEVICE": "0,3"})
    assert in_a_job.returncode == 3


def test_pick_avoids_bad_pairs_bad_cards_and_other_groups(pairqual, history):
    history.add(lambda a, b, _: (a, b) == (1, 2) or 5 in (a, b), devices=6)

    def pick(*flags, **env):
        process = pairqual("report", history.path, "--host", "h", "--pick", *flags, env=env)
        return process.returncode, process.stdout

    assert pick(2, "--devices", "0-3") == (0, "0,3\n")
    assert pick(3, "--devices", "2,1,0,3") == (0, "2,0,3\n")
    assert pick(2, "--devices", "1,2") == (1, "")
    assert pick(2, "--devices", "5,7") == (1, ""), "card 5 is dead, with any peer"
    assert pick(2, "--devices", "7,1,2") == (0, "7,1\n")
    assert pick(2, "--devices", "0-3", DEVICE_GROUPS="0;1,2;3") == (1, "")
    assert pick(2, TASK_DEVICE="0,1,2", ASCEND_RT_VISIBLE_DEVICES="1,2,4") == (0, "1,4\n")
    assert pick(2) == (0, "h/mlx5_0,h/mlx5_3\n")
    assert pick(3, "--devices", "0,1")[0] == 2


def test_the_first_job_picks_from_an_empty_history(pairqual, tmp_path):
    (tmp_path / "empty").mkdir()
    process = pairqual("report", "empty", "--devices", "4-7", "--pick", "2")
    assert (process.returncode, process.stdout) == (0, "4,5\n") and "tested" in process.stderr
    assert pairqual("report", "mistyped", "--devices", "4-7", "--pick", "2").returncode == 2


def test_a_history_keeps_a_run_whose_own_folder_is_removed(pairqual, execute, tmp_path):
    run = execute("--pair a,b --history h --retests 0", "echo broken; [ $1 = b ]",
                  env={"GITHUB_RUN_ID": "812"}).exited(1)
    both = json.loads(pairqual("report", "h", run.path, "--format", "json").stdout)
    assert sum(pair["failed"] for pair in both["pairs"]) == 1
    shutil.rmtree(run.path)
    assert pairqual("report", "h", "--check").returncode == 1
    explained = words(pairqual("explain", "h", "--pair", "a,b"))
    assert "broken" in explained and "github 812" in explained
    execute("--pair a,c --history h", "true").exited(0)
    assert "The job that failed: github 812." in words(pairqual("report", "h"))


def test_a_history_has_the_failure_of_a_job_that_is_killed(pairqual, start, tmp_path):
    job = start("exec", "--pair", "a,b", "--history", "h", "--out", "o", "--retests", "0", "--",
                "sh", "-c", "echo $0 sends; [ $0 = b ] && touch second && exec sleep 60",
                "{initiator}")
    deadline = time.monotonic() + 30
    while not (tmp_path / "second").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    job.kill()
    assert pairqual("report", "h", "--check").returncode == 1
    assert [log.read_text() for log in tmp_path.glob("h/*/commands/*/output.log")] == ["a sends\n"]


def test_a_run_inside_the_history_is_not_copied(pairqual, tmp_path):
    assert pairqual("exec", "--pair", "a,b", "--history", "h", "--out", "h/x/1", "--",
                    "true").returncode == 0
    assert len(list(tmp_path.glob("h/**/run.json"))) == 1


def test_a_pair_file_may_name_cards_outside_the_grant(execute, tmp_path):
    (tmp_path / "bad.txt").write_text("5 -> 6\n1 <-> 2\nelsewhere/5 -> elsewhere/7\n")
    run = execute("--pairs @bad.txt", "true", env={"TASK_DEVICE": "5,6,7"}).exited(0)
    assert set(run.statuses()) == {("5", "6")}
    assert "lines 2 and 3 of bad.txt" in run.process.stderr
    execute("--pairs @bad.txt", "true", env={"TASK_DEVICE": "3,4"}).exited(3)
    execute("--pairs @bad.txt --devices 5-7", "true").exited(2)


def job_log(day, cards, outcome, version, machine="npu7"):
    lines = ["Current runner version: '2.328.0'", f"Machine name: '{machine}'",
             "##[group]Run pytest", "##[endgroup]", f"hcomm version {version}",
             f"[scheduler] START l3 TestPut (rt=ring, dev=2) pid={day} devices=[{cards}]",
             f"##[group]l3 TestPut (rt=ring, dev=2) [{outcome} 7.9s, devices=[{cards}]]",
             "1 passed in 7s" if outcome == "PASS" else "sub_class=stall", "##[endgroup]"]
    return [f"2026-11-{day:02}T08:00:0{n}.0000000Z {line}\r\n" for n, line in enumerate(lines)]


def test_github_downloads_with_events_tell_the_story(pairqual, tmp_path):
    logs = tmp_path / "logs"
    logs.mkdir()
    for day, outcome in enumerate(["FAIL rc=1", "PASS", "PASS", "PASS", "FAIL rc=1"], 1):
        log = job_log(day, "5, 6", outcome, "9.2.0" if day == 1 else "9.3.0")
        with zipfile.ZipFile(logs / f"logs_{day}.zip", "w", zipfile.ZIP_DEFLATED) as download:
            if day != 2:  # GitHub has also given only the steps
                download.writestr("0_测试 (a5).txt", "\ufeff" + "".join(log))
            download.writestr("测试 (a5)/system.txt", "2026-11-01T07:59:00.0Z Waiting\n")
            download.writestr("测试 (a5)/1_Set up job.txt", "".join(log[:2]))
            download.writestr("测试 (a5)/10_Test.txt", "".join(log[2:]))
    (logs / "plot.png").write_bytes(b"\x89PNG")
    imported = pairqual("import", logs, "--version-pattern", r"hcomm=hcomm version (\S+)",
                        "--out", "h/old")
    assert imported.returncode == 0 and "plot.png" in imported.stderr, imported.stderr
    run = Run(tmp_path / "h" / "old")
    assert [a["initiator"] for a in run.attempts()] == ["npu7/5"] * 5
    assert run.json("run.json")["state"] == "complete"

    (tmp_path / "events.csv").write_text(
        "Date;Time;Node;What happened\n2026-11-01;20:00;npu[6-7];Reboot\n"
        "2026-11-01;21:00;npu7;firmware 1.2 -> 1.3\n2026-11-04;12:00;npu7;reseated cable 5\n"
        "2026-11-03;12:00;npu9;reboot\n")
    report = pairqual("report", "h", "--events", "events.csv", "--check")
    story = words(report)
    assert report.returncode == 1
    assert ("after a reboot of npu7, a change of firmware from 1.2 to 1.3 on npu7 and a change of "
            "hcomm from 9.2.0 to 9.3.0 on npu7") in story
    assert 'after "reseated cable 5" on npu7' in story
    assert "no result has: npu9" in story and "logs_5.zip" in story

    whole = (logs / "logs_1.zip").read_bytes()
    (tmp_path / "cut.zip").write_bytes(whole[:whole.index(b"PK\1\2")])
    cut = pairqual("import", "cut.zip", "--out", "cut")
    assert cut.returncode == 2 and "download it again" in cut.stderr
    with zipfile.ZipFile(tmp_path / "results.xlsx", "w") as workbook:
        workbook.writestr("[Content_Types].xml", "<Types/>")
    assert "save it as CSV" in pairqual("import", "results.xlsx", "--out", "book").stderr


def test_a_bundle_of_a_pair_is_a_history_again(pairqual, history, tmp_path):
    history.add(on_path(1, 2), host="secret7")
    history.add(host="unrelated3")
    history.add(host="secret7", boot="boot2")
    made = pairqual("bundle", history.path, "--pair", "secret7/1,secret7/2", "--anonymize",
                    "-o", "b.tar.gz")
    assert made.returncode == 0, made.stderr
    with tarfile.open(tmp_path / "b.tar.gz") as archive:
        archive.extractall(tmp_path / "unpacked")
    files = [path for path in (tmp_path / "unpacked").rglob("*") if path.is_file()]
    assert sum(path.name == "run.json" for path in files) == 2
    for path in files:
        for private in ("secret7", "unrelated3", "pairqual-bundle-"):
            assert private not in f"{path.relative_to(tmp_path)} {path.read_text()}", path
    assert "after a reboot of host1" in words(pairqual("report", "unpacked"))
    assert pairqual("bundle", history.path, "--pair", "secret7/1,unrelated3/2").returncode == 2


def test_a_dead_card_fails_a_grant_whose_own_pair_passed_earlier(pairqual, execute):
    script = '[ "$1" != "$DEAD" ] && [ "$2" != "$DEAD" ]'
    execute("--devices 0-3 --history h", script).exited(0)
    execute("--devices 1-3 --history h", script, env={"DEAD": "1"}).exited(1)
    dead = pairqual("report", "h", "--devices", "0,1", "--check")
    assert dead.returncode == 1 and "because a finding names" in words(dead)
    assert pairqual("report", "h", "--devices", "0,2", "--check").returncode == 0


def test_a_dead_card_does_not_hide_the_pairs_that_were_never_tested(pairqual, history):
    history.add(lambda a, b, _: 5 in (a, b), devices=6, only=lambda a, b, _: {a, b} != {0, 1})
    everything = pairqual("report", history.path, "--devices", "*", "--check")
    assert everything.returncode == 1 and "of --devices never tested" in words(everything)
    assert "outside --devices" not in words(everything)
    # The dead card brings its peers in, but their pairs with each other were not asked about.
    some = pairqual("report", history.path, "--devices", "h/4,h/5", "--check")
    assert some.returncode == 1 and "never tested" not in words(some)
    assert "because a finding names h/mlx5_5" in words(some)


def test_pick_says_what_it_does_not_know(pairqual, history):
    history.add(devices=3, only=lambda a, b, _: (a, b) == (0, 1) or 0 not in (a, b))
    both_ways = pairqual("report", history.path, "--host", "h", "-d", "0-2", "--pick", "2")
    assert (both_ways.stdout, both_ways.stderr) == ("1,2\n", "")
    one_way = pairqual("report", history.path, "--host", "h", "-d", "0,1", "--pick", "2")
    assert "not all of their pairs" in one_way.stderr
    elsewhere = pairqual("report", history.path, "--pick", "2", env={"TASK_DEVICE": "0,1"})
    assert "no result of this host" in elsewhere.stderr


def test_a_history_inside_the_run_is_refused(pairqual, tmp_path):
    process = pairqual("exec", "--pair", "a,b", "--history", "./o/h", "--out", "o/", "--", "true")
    assert process.returncode == 2 and not (tmp_path / "o").exists()


def test_a_log_counts_once_with_and_without_its_machine_name(pairqual, tmp_path):
    log = job_log(1, "5, 6", "FAIL rc=1", "9")
    (tmp_path / "job.log").write_text("".join(log))
    (tmp_path / "step.log").write_text("".join(log[2:]))
    for out, *files in [("h/1", "step.log"), ("h/2", "job.log"), ("one", "step.log", "job.log")]:
        assert pairqual("import", *files, "--out", out).returncode == 0
    for history in ("h", "one"):
        pairs = json.loads(pairqual("report", history, "--format", "json").stdout)["pairs"]
        assert [(pair["initiator"], pair["failed"]) for pair in pairs] == [("npu7/5", 1)]


@pytest.mark.parametrize("notes, state", [("Result: false", "complete"),
                                          ("Result: true\nWaiting for a runner", "incomplete")])
def test_a_skipped_job_is_no_gap_and_a_hidden_log_is_named(pairqual, tmp_path, notes, state):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as download:
        download.writestr("0_cards.txt", "".join(job_log(1, "5, 6", "PASS", "9")))
        download.writestr(".old/cards.txt", "".join(job_log(2, "5, 6", "FAIL rc=1", "9")))
        download.writestr("deploy/system.txt", f"2026-11-01T07:59:00.0Z {notes}\r\n")
    assert ".old/cards.txt" in pairqual("import", "logs.zip", "--out", "h").stderr
    assert Run(tmp_path / "h").json("run.json")["state"] == state


def test_a_bundle_hides_the_other_hosts_of_the_history(pairqual, tmp_path):
    for host in ("secret7", "unrelated3"):
        pairqual("exec", "--pair", "a,b", "--host-name", host, "--history", "h", "--",
                 "echo", "mounted from unrelated3")
    pairqual("bundle", "h", "--pair", "secret7/a,secret7/b", "--anonymize", "-o", "b.tar.gz")
    with tarfile.open(tmp_path / "b.tar.gz") as archive:
        text = b"".join(archive.extractfile(entry).read() for entry in archive if entry.isfile())
    assert b"mounted from host2" in text and b"unrelated3" not in text


@pytest.mark.parametrize("program, line", [
    ("ascend", "./t: symbol lookup error: ./t: undefined symbol: aclInit"),
    ("googletest", "./t: /lib64/libc.so.6: version GLIBC_2.34 not found (required by ./t)"),
    ("ascend", "mpirun has detected an attempt to run as root.")])
def test_a_program_that_cannot_start_blames_no_card(pairqual, program, line):
    process = pairqual("exec", "--recipe", program, "--pair", "a,b", "--", "sh", "-c",
                       'echo "$0"; exit 1', line, env={"LAUNCHER": "nice"})
    assert process.returncode == 3 and line.split()[-1] in words(process)
