"""The page's addresses, and where its links lead."""

import pytest

from page_samples import SIZES, long_name

pytestmark = pytest.mark.unsanitized


def chosen(page):
    return [page.find(f"select[name={name}]").get_attribute("value") for name in ("metric", "case")]


def test_an_address_may_name_devices_as_the_command_line_does(show_sample):
    page = show_sample("standings")
    for address in ("initiator=mlx5_0&target=mlx5_1", "initiator=0&target=node1/1",
                    "initiator=0&target=1&pairs=undirected"):
        page.go(address)
        assert page.text("#pair-title") == "✕ failing node1/mlx5_0 → node1/mlx5_1"
    page.go("initiator=mlx5_0&target=mlx5_9")
    assert "no device mlx5_9" in page.text("#pair") and "untested" not in page.text("#pair")


def test_names_that_fit_several_pairs_list_them_worst_first(show_sample):
    page = show_sample("three_hosts")
    page.go("initiator=mlx5_7&target=mlx5_6")
    assert page.texts("#pair .badge") == ["✕ fail"] + ["✓ pass"] * 8
    page.go("initiator=node003/7&target=gpu-training-cluster-node003/mlx5_6")
    assert page.text("#pair-title").startswith(f"✕ fail {long_name(3)}/mlx5_7")


def test_every_link_keeps_the_chosen_view_and_case(show_sample):
    page = show_sample("standings")
    page.choose("metric", "Bandwidth")
    page.choose("case", "bw.put")
    page.follow("#attention", "mlx5_0 → mlx5_1")
    page.follow("#pair", "Reverse")
    page.follow("#pair", "Device mlx5_1")
    page.follow("#device", "Close")
    assert chosen(page) == ["bandwidth", "bw.put"]
    links = page.browser.execute_script(
        "return [...document.querySelectorAll('a:not(#tested a)')]"
        ".map((link) => link.getAttribute('href'))")
    assert [link for link in links if "metric=bandwidth&case=bw.put" not in link] == []


def test_a_devices_finding_leads_to_the_device_and_to_evidence(show_sample):
    page = show_sample("dead_device")
    page.follow(".finding", "Device node2/mlx5_1")
    assert page.text("#device-title") == "node2/mlx5_1" and page.in_view(page.find("#device-title"))
    assert page.texts("#peers .tally") == ["As initiator: ✕ 63 failing", "As target: ✕ 63 failing"]
    page.follow(".finding", "Example")
    assert "node2/mlx5_1" in page.text("#pair-title") and "posted 1 0" in page.text(".queues")
    assert not page.find("#device").is_displayed()


def test_among_many_variants_the_failing_one_is_at_hand(show_sample):
    page = show_sample("many_cases")
    assert page.find("select[name=case] optgroup option").text == SIZES[-1]
    page.choose("metric", "Bandwidth")
    assert page.cell("node1/mlx5_0", "node1/mlx5_1").text == "390"
    page.follow("#tested", SIZES[-1])
    page.cell("node2/mlx5_0", "node2/mlx5_1").click()
    assert chosen(page) == ["bandwidth", SIZES[-1]]
    shown = page.texts("#cases tbody th")
    assert SIZES[-1] in shown and len(shown) == 10
    page.find("#cases button").click()
    assert page.texts("#cases tbody th") == SIZES
