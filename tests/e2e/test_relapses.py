"""When a failure counts as having come back, and how many passes then clear the pair."""

import itertools
import json
from datetime import timedelta

import pytest

from written_runs import START, RunFolder, on_path, stamp


@pytest.fixture
def history(pairqual, tmp_path):
    """history(JOBS) is the record of one pair. A job is its outcomes, such as {"put": "F"}."""
    numbers = itertools.count()

    def review(jobs, *flags):
        rows = [f"{stamp(START + timedelta(hours=n))},j{n},h,5,6,{case},"
                + {"P": "pass", "F": "fail"}[outcome]
                for n, job in enumerate(jobs) for case, outcome in job.items()]
        (tmp_path / "t.csv").write_text("\n".join(["time,run,host,initiator,target,case,outcome",
                                                   *rows]))
        out = f"import{next(numbers)}"
        assert pairqual("import", "t.csv", "--out", out).returncode == 0
        summary = json.loads(pairqual("report", out, "--format", "json", *flags).stdout)
        [pair] = summary["history"]["pairs"]
        assert (summary["verdict"] == "pass") == (pair["standing"] == "cleared")
        return pair

    return review


def in_turn(outcomes, cases="a"):
    return [{case: outcome} for outcome, case in zip(outcomes, itertools.cycle(cases))]


def together(outcomes, cases):
    return [dict.fromkeys(cases, outcome) for outcome in outcomes]


ONE_IN_TWENTY = ("P" * 19 + "F") * 8


@pytest.mark.parametrize("cases", ["a", "ab", "abcde", "abcdefghijklmnopqrstuvwxyz"], ids=len)
def test_a_relapse_is_told_across_cases(history, cases):
    pair = history(in_turn("P" * 7 + "F" * 19 + "P" * 19 + "F" * 33 + "P" * 22, cases))
    assert pair["relapses"] == 1
    assert pair["story"].pop(1).startswith("The jobs that failed")
    told = [" ".join(sentence.split()[:3]) for sentence in pair["story"][1:]]
    assert told == ["It began failing", "It passed again", "It failed again", "It has passed"]
    assert "passed 7 times" in pair["story"][1] and "passed 19 times" in pair["story"][3]
    assert (pair["standing"] == "cleared") == (len(cases) <= 2)


def test_cases_that_run_together_pass_once_in_each_job(history):
    story = " ".join(history(together("P" * 10 + "F", "abc"))["story"])
    assert "(it had passed 10 times)" in story


def test_passes_of_other_cases_are_no_recovery_of_one_that_always_fails(history):
    week = [{"light": "P"}] * 12 + [{"light": "P", "heavy": "F"}]
    assert history(week * 4)["relapses"] == 0


@pytest.mark.parametrize("outcomes, relapses, needed", [
    ("P" * 50 + "F", 0, 10),
    ("F" * 20 + "P" * 30 + "F" * 20, 1, 10),
    ("F" * 20 + "P" * 500 + "F" * 20, 1, 10),
    ("F" * 3 + "P" * 30 + "F" * 3, 1, 49),
    (ONE_IN_TWENTY, 7, 90),
    ("F" * 50 + ONE_IN_TWENTY, 8, 90),
    ("F" + "P" * 150 + "F", 0, 10),
], ids=["once", "dead twice", "dead long ago", "briefly dead twice", "1 in 20",
        "dead, then 1 in 20", "once long ago"])
def test_the_passes_that_a_pair_needs(history, outcomes, relapses, needed):
    pair = history(in_turn(outcomes + "P" * (needed - 1)))
    assert (pair["standing"], pair["relapses"]) == ("suspect", relapses)
    assert f"with {needed - 1} of the {needed} passes in a row" in pair["headline"]
    assert ("less than 1% likely" in pair["headline"]) == (needed > 10)
    assert history(in_turn(outcomes + "P" * needed))["standing"] == "cleared"


def test_every_relapse_is_in_the_story(history, pairqual):
    story = history(in_turn(ONE_IN_TWENTY * 3))["story"]
    assert sum(sentence.startswith("It failed again") for sentence in story) == 23
    assert f"{len(story) - 24} changes are left out" in pairqual("report", "import0").stdout


def test_a_number_that_was_given_is_obeyed(history):
    jobs = in_turn(ONE_IN_TWENTY + "P" * 10)
    assert "it failed 7 times in 140" in history(jobs)["headline"]
    assert history(jobs, "--clear-after", 10)["standing"] == "cleared"


@pytest.mark.parametrize("spread", [in_turn, together])
def test_more_cases_make_the_streak_neither_shorter_nor_longer(history, spread):
    outcomes = ONE_IN_TWENTY + "P" * 89
    assert history(spread(outcomes, "abc"))["standing"] == "suspect"
    assert history(spread(outcomes + "P", "abc"))["standing"] == "cleared"


def test_one_long_run_can_show_the_rate(pairqual, tmp_path):
    runs, outcomes = RunFolder(tmp_path / "runs"), iter(ONE_IN_TWENTY)
    runs.add(lambda *pair: on_path(0, 1)(*pair) and next(outcomes) == "F", devices=2, repeat=160)
    runs.add(devices=2, repeat=89)
    assert pairqual("report", "runs", "--list", "bad").stdout == "h/mlx5_0 -> h/mlx5_1\n"
    runs.add(devices=2)
    assert pairqual("report", "runs", "--check").returncode == 0


def test_a_failure_with_no_direction_is_cleared_by_passes_in_both(pairqual, tmp_path):
    """As an iWARP handshake that failed is, once the pair connects."""
    folder = RunFolder(tmp_path / "iwarp")
    folder.add(lambda *_: True, devices=2, extra=lambda *_: {"directed": False})
    folder.add(devices=2, repeat=10, only=lambda a, *_: a == 0)
    assert pairqual("report", folder.path, "--check").returncode == 1
    folder.add(devices=2, repeat=10)
    assert pairqual("report", folder.path, "--check").returncode == 0
