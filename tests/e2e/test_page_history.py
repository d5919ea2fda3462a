"""A history is shown by what its pairs are today, in the page and in the other formats."""

import csv
import io
import json
import random
import xml.etree.ElementTree as ET

import pytest

from made_up_runs import STALL, cluster, write_run
from page_samples import report

pytestmark = pytest.mark.unsanitized

NOW = ("node8/mlx5_5", "node7/mlx5_2")


def colour(element):
    return element.value_of_css_property("background-color")


def test_after_an_outage_only_the_pair_that_fails_now_stands_out(show_sample):
    page = show_sample("outage")
    assert "now 1 pair failing, 4,031 pairs cleared" in page.text("#verdict")
    assert page.texts("#heat a.failing") == ["✕ 63 of 64"]
    assert len(page.all("#heat a.cleared")) == 63
    assert page.in_view(page.cell("node8", "node7"))
    assert page.texts("#attention tbody th") == [" → ".join(NOW)]
    page.follow("#attention", NOW[0])
    assert "posted 1 0" in page.text(".queues")
    assert "attempt day5-" in page.text("#fault") and "outage" not in page.text("#fault")


def test_each_standing_has_its_own_look_and_a_case_its_own_standing(show_sample):
    page = show_sample("standings")
    cells = [page.cell("node1/mlx5_0", f"node1/mlx5_{target}") for target in range(1, 6)]
    assert [cell.get_attribute("class") for cell in cells] == [
        "failing", "suspect", "cleared", "known-issue", "pass"]
    assert len({colour(cell) for cell in cells}) == len({cell.text[0] for cell in cells}) == 5
    assert page.cell("node1/mlx5_1", "node1/mlx5_0").get_attribute("class") == "pass"
    assert page.texts("#attention .badge") == [
        "✕ failing", "◐ suspect", "▼ degraded", "≈ known-issue"]
    page.choose("case", "put.1k")
    assert page.cell("node1/mlx5_0", "node1/mlx5_1").get_attribute("class") == "cleared"


def test_one_dead_device_is_one_card_and_hides_no_other_pair(show_sample):
    page = show_sample("dead_device")
    cards = page.texts("#history .card summary")
    assert len(cards) == 2
    assert any('125 more pairs like it, under the finding "device node2/mlx5_1"' in card
               for card in cards)
    assert page.find(".finding").get_attribute("open")
    shown = page.texts("#attention tbody th")
    assert len(shown) <= 5 and "node2/mlx5_4 → node5/mlx5_0" in shown
    assert page.all("#heat a.named") == [page.cell("node2", "node5")]


def test_the_other_formats_put_the_pair_that_fails_now_first(sample):
    first = next(csv.DictReader(io.StringIO(report(sample("outage"), "csv"))))
    assert (first["initiator"], first["target"], first["standing"]) == (*NOW, "failing")
    assert "0 completed" in first["first_fault"]
    table = report(sample("outage"), "table")
    assert "X failing; c cleared" in table and "flaky" not in table
    assert table.count("is passing again") == 1
    rows = report(sample("outage"), "markdown").split("## Pairs")[1].split("\n|")
    assert "**failing**" in rows[3] and "| cleared |" in rows[4]


def test_junit_fails_only_the_case_that_fails_now(sample):
    tests = ET.fromstring(report(sample("standings"), "junit")).iter("testcase")
    assert [test.get("name") for test in tests if test.find("failure") is not None
            and "mlx5_0 -> node1/mlx5_1" in test.get("classname")] == ["bw.put"]


@pytest.mark.parametrize("seed", range(8))
def test_in_random_histories_no_pair_of_the_past_comes_before_one_of_today(tmp_path, seed):
    chance = random.Random(seed)
    results = [STALL, None, {"outcome": "skip"}, {"outcome": "error", "reason": "no memory"}, {}]
    for day in range(7):
        weights = [1, 1, 1, 1, chance.choice([8, 40, 400])]
        write_run(tmp_path / "runs" / f"day{day}", cluster(2, 3),
                  lambda *_: chance.choices(results, weights)[0], day=day)
    summary = json.loads(report(tmp_path, "json"))
    pairs = {(pair["initiator"], pair["target"]): pair for pair in summary["pairs"]}
    for pair in pairs.values():
        if pair["status"] not in ("fail", "flaky"):
            assert ("missing" in pair) == (pair["status"] == "incomplete"), pair
    today = [row["standing"] in ("failing", "suspect")
             or "missing" in pairs[row["initiator"], row["target"]]
             for row in csv.DictReader(io.StringIO(report(tmp_path, "csv")))]
    assert today == sorted(today, reverse=True)
    assert any(today) == (summary["verdict"] != "pass")
