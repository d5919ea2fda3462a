"""The HTML report, driven in a browser."""

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from runs import DATA
from made_up_runs import STALL, cluster, five_to_six, write_awkward_run, write_run
from test_pasting import words_of

pytestmark = pytest.mark.unsanitized

EPOCHS = DATA / "import" / "epochs.csv"


@pytest.fixture
def incident(tmp_path):
    return write_run(tmp_path / "incident", cluster(1, 8), five_to_six)


def test_the_first_screen_has_the_verdict_the_finding_and_the_map(show, incident):
    page = show(incident)
    assert "FAIL verbs, host memory" in page.text("#verdict")
    assert "path node1/mlx5_5 → node1/mlx5_6" in page.text(".finding")
    assert page.on_first_screen(".finding") and page.on_first_screen("#heat")
    assert page.cell("node1/mlx5_5", "node1/mlx5_6").text == "✕\n0 of 2"
    assert page.cell("node1/mlx5_6", "node1/mlx5_5").text == "✓\n2 of 2"
    assert "differs from others 28.36.1010 node1/mlx5_6" in page.text("#versions")


def test_a_command_is_copied_as_bash_must_read_it(show, tmp_path):
    flags = ["--label", "a=two  spaces -> 'q'\n*"]
    page = show(write_run(tmp_path / "run", cluster(1, 8), five_to_six, reproduce_flags=flags))
    page.find(".finding .command").click()
    assert words_of(page.browser.execute_script("return getSelection().toString()"))[-2:] == flags


def test_a_cell_of_hosts_says_that_it_counts_undirected_pairs(show, tmp_path):
    page = show(write_run(tmp_path / "run", cluster(9, 8), lambda *_: {"directed": False}))
    assert "2,556 undirected pairs (2,556 pass)" in page.text("#verdict")
    label = page.cell("node1", "node2", "↔").get_attribute("aria-label")
    assert "64 of 64 undirected pairs pass" in label


def test_a_cell_opens_both_ends_queues_under_a_link_of_its_own(show, incident, browser):
    page = show(incident)
    page.cell("node1/mlx5_5", "node1/mlx5_6").click()
    assert "QP number 17 18 state RTS RTS posted 1 0 completed 0 0" in page.text(".queues")
    assert page.text("#attempts").count("0 completed in 2.0 s") == 2
    link = browser.current_url
    browser.get("about:blank")
    browser.get(link)
    assert "node1/mlx5_5 → node1/mlx5_6" in page.text("#pair-title")
    browser.get(link.replace("mlx5_6", "gone"))
    page.settle()
    assert "has nothing about that pair" in page.text("#pair")


def test_the_page_that_a_run_leaves_has_its_queue_state(show, pairqual, tmp_path):
    done = pairqual("run", "--backend", "sim", "--sim-devices", 8, "--host-name", "node1",
                    "--inject", "stall:5:6", "--cases", "put.1k", "--stall-timeout", "500ms",
                    "--error-wait", 0, "--retests", 0, "--out", "run")
    assert done.returncode == 1, done.stderr
    page = show(tmp_path / "run", as_left=True)
    page.cell("node1/sim5", "node1/sim6").click()
    assert "state RTS RTS query posted 1 0 record completed 0 0" in page.text(".queues")
    assert "none of the 1 KiB" in page.text("#fault") and "SYNTHETIC" in page.text("#verdict")


def test_the_keyboard_reaches_opens_and_closes_a_pair(show, incident):
    page = show(incident)
    for _ in range(10):
        if not page.focused():
            page.press(Keys.TAB)
    assert page.focused().startswith("node1/mlx5_5 → node1/mlx5_6: fail")
    page.press(Keys.DOWN, Keys.ENTER)
    assert "node1/mlx5_7 → node1/mlx5_6" in page.text("#pair-title")
    page.press(Keys.ESCAPE)
    assert not page.find("#pair").is_displayed()
    assert page.focused().startswith("node1/mlx5_7 → node1/mlx5_6: pass")


def test_metrics_and_filters_change_the_map(show, tmp_path):
    figures = [0.0123, 9.996, 92.14, 391.6, 1000, 7]

    def result(a, b, case):
        if case == "bw.put":
            return {"gbps": figures[b]} if a == 0 else {}
        return STALL if (a, b) == (1, 0) else {"latency": {"p50_us": 1.5 + b}}

    page = show(write_run(tmp_path / "run", cluster(2, 3), result, cases=["lat.put", "bw.put"]))
    page.choose("metric", "Bandwidth")
    shown = [page.cell("node1/mlx5_0", name).text.split()[-1] for name in cluster(2, 3)[1:]]
    assert shown == ["10.0", "92.1", "392", "1000", "7.00"]
    assert "not measured" in page.cell("node2/mlx5_0", "node2/mlx5_1").get_attribute("title")
    page.choose("metric", "Latency")
    assert page.cell("node2/mlx5_0", "node2/mlx5_1").text == "5.50"
    page.choose("metric", "Failure rate")
    assert page.cell("node1/mlx5_1", "node1/mlx5_0").text.split() == ["✕", "50"]
    page.choose("case", "bw.put")
    assert page.cell("node1/mlx5_1", "node1/mlx5_0").text == "0"
    page.choose("from", "node2")
    assert len(page.browser.find_elements(By.CSS_SELECTOR, "#heat a")) == 15


def test_a_two_way_case_is_shown_among_the_pairs_without_a_direction(show, tmp_path):
    page = show(write_run(
        tmp_path / "run", cluster(1, 3), cases=["put.1k", "both"],
        result=lambda a, b, case: {"directed": False} if case == "both" else {}))
    assert "put.1k 6 0 0 both 6 0 0" in page.text("#tested")
    page.choose("case", "both")
    assert page.cell("node1/mlx5_0", "node1/mlx5_2", "↔").text == "✓\n2 of 2"


def test_untested_skipped_and_synthetic_look_like_no_pass(show, tmp_path):
    results = {(0, 1): None, (1, 0): {"outcome": "skip", "reason": "no GPU"}}
    page = show(write_run(tmp_path / "run", cluster(1, 3),
                          lambda a, b, _: results.get((a, b), {}), synthetic=True))
    assert "INCOMPLETE" in page.text("h1") and "SYNTHETIC" in page.text("p.synthetic")
    assert page.cell("node1/mlx5_0", "node1/mlx5_1").text == "?"
    assert page.cell("node1/mlx5_1", "node1/mlx5_0").text == "!"
    page.cell("node1/mlx5_1", "node1/mlx5_0").click()
    assert "skip: no GPU" in page.text("#attempts") and "SYNTHETIC" in page.text("#pair")


def test_a_large_cluster_opens_from_hosts_into_devices(show, tmp_path):
    page = show(write_run(
        tmp_path / "run", cluster(128, 8), lambda a, b, _: STALL if (a, b) == (805, 821) else {},
        cases=["put.1k"], planned=lambda a, b: (b - a) % 1024 in (8, 16, 24, 1000, 1008, 1016)))
    assert "node101 → node103: 7 of 8 pairs pass" in page.text(".readout")
    page.find("#heat canvas").send_keys(Keys.RIGHT)
    assert "node101 → node104: 8 of 8 pairs pass" in page.text(".readout")
    page.cell("node101", "node103").click()
    page.cell("node101/mlx5_5", "node103/mlx5_5").click()
    assert "posted 1 0" in page.text(".queues")


def test_a_topology_orders_the_map(show, sim, tmp_path):
    (tmp_path / "cabling.csv").write_text("device,switch\nsim[02],east\nsim[13],west\n")
    run = sim("--cases put.1k --topology cabling.csv --inject completion-error:2:1").exited(1)
    page = show(run.path)
    assert page.text("#heat thead") == "sim0 sim2 sim1 sim3"
    failed = page.find("#heat tbody tr:nth-child(2) td:nth-of-type(3) a.fail")
    assert "/sim2 → " in failed.get_attribute("aria-label")


def test_a_history_shows_boots_and_versions_and_invents_no_direction(show, pairqual, tmp_path):
    assert pairqual("import", EPOCHS, "--out", "runs/epochs").returncode == 0
    page = show(tmp_path / "runs")
    assert "Undirected pairs" in page.text("#map-direction")
    assert page.on_first_screen("#history .periods")
    page.cell("host1/5", "host1/6", "↔").click()
    periods = [" ".join(period.text.split())
               for period in page.find("#pair .periods").find_elements(By.TAG_NAME, "li")]
    assert "16 failed" in periods[0]
    assert "reboot" in periods[1] and "hcomm 9.2.0/20261015_201912253" in periods[1]
    assert "reboot" in periods[-1] and "passed" in periods[-1] and "failed" not in periods[-1]


def test_users_text_stays_text(show, tmp_path):
    page = show(write_awkward_run(tmp_path / "run"))
    page.find("#heat a.fail").click()
    assert "</script><img src=x> <!-- ]]> &" in page.text("#fault")
    assert "{{script}}" in page.text("#verdict")
    assert page.browser.find_elements(By.TAG_NAME, "img") == []


def test_dark_mode_is_dark_but_not_on_paper(show, incident, browser):
    page = show(incident)

    def ink(media):
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "media": media, "features": [{"name": "prefers-color-scheme", "value": "dark"}]})
        return int(page.find("body").value_of_css_property("color").split(",")[1])

    try:
        assert ink("screen") > 200 and ink("print") < 60
    finally:
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "", "features": []})


def test_without_scripts_it_shows_the_terminals_report(show, incident, browser):
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        assert "FAIL path node1/mlx5_5 -> node1/mlx5_6" in show(incident).text("body")
    finally:
        browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
