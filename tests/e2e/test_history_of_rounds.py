"""How `report` reads what a watcher leaves: open rounds, and the counts of removed ones."""

import csv
import io
import json
import os
import shutil
import threading
from xml.etree import ElementTree

import pytest
from runs import DATA
from test_schemas import check
from written_runs import on_path

SAMPLE = DATA / "watch-h.removed.json"
OPEN_ROUND = {"state": "running", "labels": {"watch": "h"}}


def pair_of(pairs, initiator, target):
    return next(pair for pair in pairs
                if (pair["initiator"][-1], pair["target"][-1]) == (str(initiator), str(target)))


@pytest.mark.parametrize("left", [1, 2])
def test_removed_rounds_are_counted_and_their_failures_are_cleared(runs, report, pairqual, left):
    check("removed", SAMPLE.read_text())
    for _ in range(left):
        runs.add()
    shutil.copy(SAMPLE, runs.path)
    runs.add(on_path(0, 1)).rename(runs.path / "watch-h-leaving")
    summary = check("summary", json.dumps(report()))
    history = summary["history"]
    assert (summary["verdict"], summary["findings"]) == ("pass", [])
    assert (history["runs"], history["attempts"]) == (100 + left, 330 + 12 * left)
    assert len(summary["pairs"]) == len(history["pairs"]) == 12
    assert pair_of(history["pairs"], 0, 1)["passed"] == 100 + left
    pair, past = pair_of(summary["pairs"], 1, 2), history["pairs"][0]
    assert (pair["status"], pair["passed"], pair["failed"]) == ("flaky", 95 + left, 3)
    assert (past["standing"], past["passed"], past["failed"]) == ("cleared", 95 + left, 3)
    assert past["last_failure"].startswith("2025-12-04T09:00")
    assert any("100 rounds with 330 attempts from 2025-12-01 00:00 UTC to 2025-12-20" in note
               for note in summary["notes"])

    def shown(*flags):
        process = pairqual("report", "runs", "--check", *flags)
        assert process.returncode == 0, process.stderr
        return process.stdout

    for form in "table", "markdown", "html":
        assert "it failed only in earlier rounds" in " ".join(shown("--format", form).split())
    assert "is failing" not in shown()
    assert not ElementTree.fromstring(shown("--format", "junit")).findall(".//failure")
    rows = csv.DictReader(io.StringIO(shown("--format", "csv")))
    assert pair_of(rows, 1, 2)["standing"] == "cleared"
    assert {line[-1] for line in shown("--format", "prometheus").splitlines()
            if line.startswith("pairqual_pair_failing")} == {"0"}
    assert shown("--list", "bad") == ""


@pytest.mark.parametrize("left", [1, 2])
def test_removed_passes_test_nothing_and_clear_nothing(runs, report, left):
    for _ in range(left):
        runs.add(on_path(0, 1), only=lambda a, b, _: (a, b) != (2, 3))
    before = report()
    shutil.copy(SAMPLE, runs.path)
    after = report()
    for field in "verdict", "findings", "coverage", "devices", "incomplete_reasons":
        assert after[field] == before[field]
    assert pair_of(after["pairs"], 2, 3) == pair_of(before["pairs"], 2, 3)
    assert [pair["standing"] for pair in after["history"]["pairs"][:2]] == ["failing", "cleared"]


def test_copies_of_the_counts_count_once_and_large_ones_do_not_wrap(runs, report):
    runs.add()
    older = json.loads(SAMPLE.read_text())
    newer = json.loads(SAMPLE.read_text())
    counts = newer["counts"][0]
    counts["cases"][0]["passed"] += 2**32
    counts.update(runs=150, attempts=330 + 2**32, last="2025-12-30T00:00:00Z")
    newer["counts"].append({**counts, "synthetic": True})
    for folder, content in ("a", older), ("b/deep", newer), ("c", older):
        (runs.path / folder).mkdir(parents=True)
        (runs.path / folder / SAMPLE.name).write_text(json.dumps(content))
    (runs.path / SAMPLE.name).symlink_to(f"b/deep/{SAMPLE.name}")
    summary = report()
    assert (summary["history"]["runs"], summary["history"]["attempts"]) == (151, 342 + 2**32)
    assert pair_of(summary["pairs"], 0, 1)["passed"] == 10**9


def test_a_filter_leaves_out_the_counts_that_cannot_follow_it(runs, report):
    runs.add(labels={"watch": "h"})
    runs.add(labels={"watch": "h"})
    shutil.copy(SAMPLE, runs.path)
    assert report("--since", "2025-11-01")["history"]["runs"] == 102
    assert report("--since", "2025-12-21")["notes"] == []
    for flag, value in (("--since", "2025-12-10"), ("--host", "h"), ("--case", "put.1k"),
                        ("--devices", "1,2"), ("--label", "watch=h")):
        summary = report(flag, value)
        assert summary["history"]["runs"] == 2
        assert any(f"left out, because {flag}" in note for note in summary["notes"])


def test_a_damaged_file_gives_a_note_and_other_commands_pass_over_it(runs, report, pairqual):
    runs.add()
    runs.add()
    file, text = runs.path / SAMPLE.name, SAMPLE.read_text()
    for damaged in ("", text[:200], text.replace('"format": 1', '"format": 99'),
                    text.replace('"failed": 3', '"failed": 4'), None):
        file.unlink(missing_ok=True)
        if damaged is None:
            os.mkfifo(file)
        else:
            file.write_text(damaged)
        summary = report()
        assert (summary["verdict"], summary["history"]["runs"]) == ("pass", 2)
        assert any(SAMPLE.name in note for note in summary["notes"])
    file.unlink()
    file.write_text(text)
    for command in ("diff runs runs/day2", "report runs --pick 2", "explain runs",
                    "bundle runs --from 1 --to 2",
                    "run --backend sim --sim-devices 2 --cases put.1k --history runs"):
        process = pairqual(*command.split())
        assert process.returncode == 0, command + process.stderr
        assert SAMPLE.name not in process.stdout + process.stderr


def test_the_file_hides_no_run_but_a_round(runs, report):
    runs.add()
    runs.add(on_path(0, 1))
    (runs.path / SAMPLE.name).write_text(SAMPLE.read_text().replace("watch-h-leaving", "day2"))
    assert report()["verdict"] == "fail"


def test_an_open_round_is_no_gap_where_earlier_results_stand(runs, report):
    def verdict_with(*fails, **record):
        folder = runs.add(*fails, only=lambda a, *_: a == 0, **{**OPEN_ROUND, **record})
        with open(folder / "attempts.jsonl", "a") as journal:
            journal.write('{"id": "torn')
        verdict = report()["verdict"]
        shutil.rmtree(folder)
        return verdict

    assert verdict_with() == "incomplete"
    runs.add(**OPEN_ROUND)
    assert verdict_with() == "incomplete"
    runs.add()
    assert verdict_with() == "pass"
    assert verdict_with(on_path(0, 1)) == "fail"
    assert verdict_with(labels={}) == "incomplete"
    assert verdict_with(state="incomplete") == "incomplete"
    assert verdict_with(devices=5) == "incomplete"
    assert verdict_with(cases=["get.1k"]) == "incomplete"
    assert verdict_with(extra=lambda *_: {"outcome": "error"}) == "incomplete"
    runs.add(only=lambda *_: False, **OPEN_ROUND)
    assert {pair["status"] for pair in report()["pairs"]} == {"pass"}
    runs.add(state="incomplete", state_reason="a host was lost")
    assert verdict_with() == "incomplete"


def test_rounds_that_come_and_go_are_not_unreadable(runs, report):
    runs.add()
    runs.add()
    model = runs.add(on_path(0, 1), labels={"watch": "h"}).rename(runs.path / ".model")
    record, journal = (model / "run.json").read_text(), (model / "attempts.jsonl").read_text()
    done = threading.Event()

    def put(path, text):
        draft = path.with_name(path.name + ".1.tmp")
        draft.write_text(text)
        draft.rename(path)

    def watch():
        number = 0
        while not done.is_set():
            number += 1
            folder = runs.path / f"watch-h-{number}"
            folder.mkdir()
            (folder / "attempts.jsonl").touch()
            put(folder / "run.json", record.replace('"complete"', '"running"'))
            with open(folder / "attempts.jsonl", "a") as file:
                file.write(journal)
            put(folder / "run.json", record)
            put(folder / "summary.json", '{"verdict": "fail"}')
            if number > 3:
                shutil.rmtree((runs.path / f"watch-h-{number - 3}").rename(runs.path / ".gone"))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        for _ in range(40):
            assert "unreadable_runs" not in report()
    finally:
        done.set()
        watcher.join()
