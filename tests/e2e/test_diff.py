"""pairqual diff."""

import itertools
import json
import random

import pytest
from written_runs import RunFolder, on_path


@pytest.fixture
def runs(tmp_path):
    return RunFolder(tmp_path)


@pytest.fixture
def diff(pairqual):
    def run(before, after, *flags, exits):
        process = pairqual("diff", before, after, "--format", "json", *flags)
        assert process.returncode == exits, process.stdout + process.stderr
        return json.loads(process.stdout)

    return run


def pairs(changes):
    return [change["initiator"][-1] + change["target"][-1] for change in changes]


def gbps(*values):
    """0 -> 1 takes the values in turn."""
    turns = itertools.cycle(values)
    return lambda a, b, _: {"gbps": next(turns) if (a, b) == (0, 1) else 100}


def test_like_runs_say_that_nothing_differs(runs, pairqual):
    process = pairqual("diff", runs.add(), runs.add())
    assert process.returncode == 0
    assert "Versions: no differences" in process.stdout
    assert "Settings: no differences" in process.stdout


def test_outcomes_versions_and_settings(runs, diff, pairqual):
    before = runs.add(lambda a, b, _: (a, b) in [(0, 1), (0, 2)], settings={"mtu": "4096"})
    after = runs.add(lambda a, b, _: (a, b) in [(0, 2), (2, 3)], settings={"mtu": "1024"},
                     versions={"ofed": "2"})
    changes = diff(before, after, exits=1)
    assert [pairs(changes[kind]) for kind in ("newly_failing", "still_failing", "newly_passing")
            ] == [["23"], ["02"], ["01"]]
    text = pairqual("diff", before, after).stdout
    assert "ofed: was 1, now 2 (h)" in text and "--mtu: was 4096, now 1024" in text
    assert diff(after, after, exits=0)["verdict"] == "no-regression"


def test_lost_coverage_gives_3_unless_something_regressed(runs, diff):
    before = runs.add()
    skipped = runs.add(extra=lambda a, b, _: {"outcome": "skip"} if (a, b) == (1, 0) else {})
    assert pairs(diff(before, skipped, exits=3)["lost"]) == ["10"]
    diff(before, runs.add(devices=3), exits=3)
    diff(before, runs.add(state="running"), exits=3)
    diff(runs.add(only=lambda *_: False), before, exits=3)
    diff(before, runs.add(on_path(0, 1), devices=3), exits=1)
    controlled = runs.add(extra=lambda a, b, _: {"purpose": "control"} if 3 in (a, b) else {})
    diff(controlled, runs.add(devices=3), exits=0)


def test_speed_must_fall_by_more_than_the_tolerance_and_the_spread(runs, diff):
    steady = runs.add(extra=gbps(99, 100, 101), repeat=3)
    noisy = runs.add(extra=gbps(75, 100, 110), repeat=3)
    slow = runs.add(extra=gbps(80), repeat=3)
    assert pairs(diff(steady, slow, exits=1)["slower"]) == ["01"]
    assert pairs(diff(slow, steady, exits=0)["faster"]) == ["01"]
    diff(steady, slow, "--tolerance", "20%", exits=0)
    diff(noisy, slow, exits=0)


def test_noise_on_many_pairs_is_no_regression_and_hides_none(runs, diff, pairqual):
    noise = random.Random(1)

    def measured(slow=None):
        return runs.add(devices=8, extra=lambda a, b, _: {
            "gbps": noise.gauss(55 if (a, b) == slow else 100, 5)})

    codes = [pairqual("diff", measured(), measured()).returncode for _ in range(30)]
    assert codes.count(0) >= 27
    assert pairs(diff(measured(), measured(slow=(5, 6)), exits=1)["slower"]) == ["56"]


def test_pairs_that_really_differ_or_really_moved_are_not_noise(runs, diff):
    def graded(*slow):
        return runs.add(extra=lambda a, b, _: {
            "gbps": (100 if a < 2 else 75) * (0.85 if (a, b) in slow else 1)})

    assert pairs(diff(graded(), graded((0, 1)), exits=1)["slower"]) == ["01"]
    half_slow = runs.add(extra=lambda a, b, _: {"gbps": 100 if a < 2 else 85})
    assert len(diff(runs.add(extra=gbps(100)), half_slow, exits=1)["slower"]) == 6


def test_latency_is_worse_when_it_rises(runs, diff):
    quick, slow = (runs.add(extra=lambda *_, us=us: {"latency": {"p50_us": us}}) for us in (2, 3))
    assert len(diff(quick, slow, exits=1)["slower"]) == 12
    diff(slow, quick, exits=0)


def test_runs_on_one_host_each_are_matched_by_device(runs, diff):
    changes = diff(runs.add(), runs.add(host="container"), exits=0)
    assert changes["compared"] == 12
    assert changes["settings"] == [{"subject": "", "what": "host", "before": "h",
                                    "after": "container"}]


def test_bad_input(runs, pairqual, tmp_path):
    run = runs.add()
    (tmp_path / "empty").mkdir()
    for words, message in (
            ((run, "empty"), "holds no run"), ((run, "nowhere"), "nowhere"),
            ((run, run, "--tolerance", "ten"), "not a percentage"),
            ((run, run, "--tolerance=-5"), "not a percentage"),
            ((run, run, "--format", "csv"), "format"), ((run,), "BEFORE AFTER"),
            ((run, run, run), "--before"), (("--before", run), "--after")):
        process = pairqual("diff", *words)
        assert process.returncode == 2 and message in process.stderr, words
