"""Counts that agree with each other, and words that say what is missing."""

import json

import pytest

from made_up_runs import STALL, cluster, write_run
from page_samples import report
from runs import DATA

pytestmark = pytest.mark.unsanitized

MISSING = ("get.1k (not run); bw.put (skipped: time limit); "
           "lat.put (environment error: cannot lock memory)")


def test_a_device_has_as_many_peers_in_a_finding_as_in_the_map(show, tmp_path):
    def result(a, b, case):
        if b == 0:
            return STALL
        return None if a == 0 and b > 3 else {}

    page = show(write_run(tmp_path / "run", cluster(1, 6), result))
    assert "reaches 3 of its 5 peers (2 not tested with these cases)" in page.text(".finding")


def test_a_small_share_is_not_called_none(show, tmp_path):
    page = show(write_run(tmp_path / "run", cluster(1, 4), cases=["bw.put"], retests=6,
                          result=lambda a, b, _: {"gbps": 0.5 if (a, b) == (0, 1) else 390}))
    assert "0.13% of the 390 Gb/s" in page.text(".finding")


def test_an_import_does_not_say_that_it_took_as_long_as_its_results_span(show, pairqual, tmp_path):
    assert pairqual("import", DATA / "import" / "epochs.csv", "--out", "run").returncode == 0
    page = show(tmp_path / "run")
    assert "took" not in page.text("#about") and "imported" in page.text("#verdict")


def test_cells_count_launches_as_the_verdict_does(show, tmp_path):
    page = show(write_run(tmp_path / "run", cluster(1, 2), lambda *_: {},
                          cases=["suite", "suite/a", "suite/b"]))
    assert "2 launches passed" in page.text("#verdict")
    assert page.texts("#heat a") == ["✓ 1 of 1"] * 2 and "launches" in page.text("#legend")


def test_an_incomplete_pair_says_what_is_missing(show_sample, sample):
    page = show_sample("gaps")
    assert MISSING in page.text("#attention")
    page.cell("node1/mlx5_0", "node1/mlx5_1").click()
    assert page.text("#missing") == f"Missing: {MISSING}"
    for form in ("table", "markdown", "json"):
        text = report(sample("gaps"), form)
        assert MISSING in " ".join(text.replace("\\", "").split())


def test_what_a_later_run_has_tested_is_no_longer_missing(pairqual, tmp_path):
    def missing():
        summary = json.loads(pairqual("report", "runs", "--format", "json").stdout)
        return [pair.get("missing") for pair in summary["pairs"]]

    for day, only in enumerate(["put.1k", "get.1k", "bw.put"]):
        write_run(tmp_path / "runs" / f"day{day}", cluster(1, 2), day=day,
                  cases=[only] if day else ["put.1k", "get.1k", "bw.put"],
                  result=lambda a, b, case: {} if case == only else None)
        assert missing() == [["get.1k and bw.put (not run)", "bw.put (not run)", None][day]] * 2


def test_on_a_phone_outcome_and_reason_are_on_the_screen(show_sample):
    page = show_sample("three_hosts", width=390)
    page.find("#heat a.fail").click()
    assert "0 completed in 2.0 s" in page.text("#attempts")
    cut_off = page.browser.execute_script(
        "return [...document.querySelectorAll('#pair td, #pair th, #attention td')]"
        ".filter((cell) => cell.getBoundingClientRect().right > 390).map((cell) => cell.innerText)")
    assert cut_off == []
