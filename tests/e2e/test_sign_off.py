"""The page's devices, and the page on paper."""

import base64
import re
import subprocess

import pytest
from selenium.webdriver.common.by import By

from browser import program
from made_up_runs import fleet_run, write_awkward_run

pytestmark = pytest.mark.unsanitized

ACCEPTANCE = {"strict": True, "settings": {
    "min-gbps": "250", "expect-hosts": "64", "expect-devices": "8", "stall-timeout": "2.0 s"}}


def printed(page):
    """The text of each sheet of A4."""
    pdf = page.browser.execute_cdp_cmd("Page.printToPDF", {"paperWidth": 8.27, "paperHeight": 11.7})
    text = subprocess.run([program("pdftotext"), "-layout", "-", "-"], timeout=60, check=True,
                          input=base64.b64decode(pdf["data"]), capture_output=True).stdout.decode()
    return [" ".join(sheet.split()) for sheet in text.split("\f")[:-1]]


def test_a_healthy_cluster_is_signed_on_the_first_of_a_few_sheets(show, tmp_path):
    sheets = printed(show(fleet_run(tmp_path / "run", 64, 8, cases=["bw.put"], **ACCEPTANCE)))
    assert len(sheets) <= 5
    for words in ("PASS", "512 pass", "100% of the plan", "32,256 planned pairs (--pairs rail)",
                  "at least 250 Gb/s", "latency not measured", "under 70% of the median",
                  "that fails the run", "hosts: 64; devices on each: 8"):
        assert words in sheets[0]
    text = " ".join(sheets)
    assert "261,632" not in text
    assert "511 MT_0000000838 28.39.1002" in text and "1 MT_0000000838 28.36.1010" in text
    assert len(set(re.findall(r"0c42:a103:0012:\w{4}", text))) == 512


def test_each_finding_is_printed_with_its_queues(show, tmp_path):
    run = fleet_run(tmp_path / "run", 8, 4, dead=30, bad_path=(1, 5), cases=["bw.put"])
    text = " ".join(printed(show(run)))
    queues = text.split("The queues of each finding")[1].split("Inventory")[0]
    assert "path node1/mlx5_1 → node2/mlx5_1" in queues and "device node8/mlx5_2" in queues
    assert queues.count("17 RTS 1 0 1") == queues.count("18 RTS 0 0 0") == 2
    assert "bandwidth no fixed limit" in text and "hosts: not checked" in text


def test_a_slow_card_is_on_the_first_screen_though_all_passes(show, tmp_path):
    page = show(fleet_run(tmp_path / "run", 12, 4, slow_in=21, noise=0))
    assert page.on_first_screen("#overview") and "1 slow node6/mlx5_1 at 75%" in page.text(
        "#overview")
    row = page.text("#devices tbody tr")
    assert re.match(r"node6/mlx5_1 ▼ slow 29\d 75% 390 100% 28.39.1002 400 Gb/s", row)
    assert len(page.browser.find_elements(By.CSS_SELECTOR, "#every-device .tile.pass")) == 47
    page.find("#devices summary").click()
    page.find("#devices details tbody tr:nth-child(48)")
    page.find("#every-device .tile.degraded").click()
    assert "bw.get in 29" in page.text("#device-facts")
    assert not page.find("#sign-off").is_displayed() and page.find("#limits").is_displayed()


def test_users_text_stays_text_on_paper(show, tmp_path):
    page = show(write_awkward_run(tmp_path / "run"))
    assert "<img src=x>" in page.text("#devices") and "<img" in " ".join(printed(page))
    assert page.browser.find_elements(By.TAG_NAME, "img") == []
