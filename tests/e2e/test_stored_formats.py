"""A run directory of each released format still opens, whole. Never edit the samples."""

import json

from runs import DATA


def test_format_1(pairqual):
    sample = DATA / "format-1"
    process = pairqual("report", sample, "--format", "json", "--check")
    summary = json.loads(process.stdout)
    assert process.returncode == 1 and summary["notes"] == []
    assert [(f["kind"], f["devices"]) for f in summary["findings"]] == [
        ("path", ["lab/rxe5", "lab/rxe6"])
    ]
    assert [sum(pair[count] for pair in summary["pairs"]) for count in ("passed", "failed")] == [
        10,
        4,
    ]
    story = " ".join(pairqual("explain", sample).stdout.split())
    for part in ("transport retry counter exceeded", "retry_exceeded_err +1", "::ffff:192.0.2.6"):
        assert part in story


def test_format_1_with_load_rounds_and_a_topology(pairqual):
    process = pairqual("report", DATA / "format-1-load", "--format", "json", "--check")
    summary = json.loads(process.stdout)
    assert process.returncode == 0
    assert [f["summary"] for f in summary["findings"]] == [
        "congestion at switches left, right: 8 pairs slow only under load"
    ]
    assert (len(summary["load"]), sum(pair["passed"] for pair in summary["pairs"])) == (6, 43)


def test_format_1_with_a_missing_and_a_lost_host(pairqual):
    process = pairqual("report", DATA / "format-1-lost-host", "--format", "json", "--check")
    assert process.returncode == 1
    assert [f["summary"] for f in json.loads(process.stdout)["findings"]] == [
        "hosts: 3 of 4 expected hosts",
        "host beta: stopped answering during the run (rank 1)",
    ]
