"""pairqual diff on sets of runs, its formats, and the tolerance of --baseline."""

import json
import random
import shutil
from xml.etree import ElementTree

import pytest
from selenium.webdriver.common.by import By

from browser import requested_addresses, start_browser
from made_up_runs import AWKWARD, cluster, write_awkward_run, write_run
from test_report_formats import markdown_as_tree
from test_schemas import check
from written_runs import RunFolder, on_path


class Sides:
    """Writes the runs of old/ and new/, on days that follow each other."""

    def __init__(self, path):
        self.path = path
        self.folder = RunFolder(path)
        self.noise = random.Random(1)

    def add(self, side, count=1, fails=lambda *_: False, speed=lambda a, b: 100, **options):
        self.folder.path = self.path / side
        options.setdefault("extra", lambda a, b, _: {
            "gbps": speed(a, b) * self.noise.gauss(1, 0.02)})
        return [self.folder.add(fails, **{"cases": ["bw.put"], **options}) for _ in range(count)]


@pytest.fixture
def sides(tmp_path):
    return Sides(tmp_path)


@pytest.fixture
def diff(pairqual):
    def run(*words, exits):
        process = pairqual("diff", "--format", "json", *(words or ("old", "new")))
        assert process.returncode == exits, process.stdout + process.stderr
        return check("diff", process.stdout)

    return run


def groups(changes):
    return [(group["kind"], group["subject"]) for group in changes["groups"]]


def slow_device(a, b):
    return 80 if 2 in (a, b) else 100


def test_one_slow_device_is_one_line_with_its_versions_and_counts(sides, diff, pairqual):
    old = sides.add("old", 5, devices=8)
    new = sides.add("new", 4, speed=slow_device, devices=8, repeat=2, versions={"ofed": "2"})
    changes = diff(exits=1)
    (group,) = changes["groups"]
    assert (group["devices"], group["pairs"], len(changes["slower"])) == (["h/mlx5_2"], 14, 14)
    assert group["versions"] == ["ofed 1 -> 2"]
    assert group["speeds"][0]["change"] == pytest.approx(-0.2, abs=0.01)
    text = pairqual("diff", "old", "new").stdout
    assert "70 samples in 5 runs before, 112 samples in 4 runs after" in text
    assert text.count("bw.put: was") == 1
    for words in (("--before", *old, "--after", *new), (*old, "--after", *new)):
        assert diff(*words, exits=1)["groups"] == changes["groups"]
    assert groups(diff("new", "old", exits=0)) == [("faster", "h/mlx5_2")]


@pytest.mark.parametrize("tolerance, code", [("5%", 1), ("5", 1), ("0.05", 1), ("12", 0)])
def test_the_tolerance_is_a_percentage(sides, diff, tolerance, code):
    sides.add("old", 3)
    sides.add("new", 3, speed=lambda *_: 92)
    changes = diff("old", "new", "--tolerance", tolerance, exits=code)
    assert groups(changes) == [("slower", "all pairs")] * code


def test_one_disturbed_run_neither_makes_a_regression_nor_hides_one(sides, diff):
    sides.add("old", 5)
    for side, speed, code in ("same", 100, 0), ("slow", 85, 1):
        sides.add(side, 4, speed=lambda *_: speed)
        sides.add(side, speed=lambda *_: 40)
        diff("old", side, exits=code)


def test_a_drop_that_the_noise_could_hide_is_named(sides, diff):
    for side, speeds in ("old", (80, 100, 120)), ("new", (65, 85, 105)):
        for speed in speeds:
            sides.add(side, speed=lambda *_: speed)
    assert "may be noise" in " ".join(diff(exits=0)["notes"])


def test_absurd_figures_stay_numbers(sides, diff):
    for side, gbps in ("old", 1e-11), ("new", 1e300), ("dead", 0):
        sides.add(side, 2, speed=lambda *_: gbps)
    assert groups(diff(exits=0)) == [("faster", "all pairs")]
    assert groups(diff("new", "dead", exits=1)) == [("slower", "all pairs")]


def test_what_only_one_side_tested_is_no_pass_and_no_repair(sides, diff):
    sides.add("old", 2, on_path(3, 0))
    sides.add("new", 2, devices=3, cases=["bw.put", "bw.get"])
    changes = diff(exits=3)
    assert groups(changes) == [("lost", "h/mlx5_3"), ("added", "all pairs")]
    assert (changes["compared"], changes["newly_passing"]) == (6, [])


def test_workloads_and_variants_are_never_pooled(sides, diff):
    for side, small in ("old", 50), ("new", 40):
        sides.add(side, 3, settings={"mtu": "4096"})
        sides.add(side, 2, settings={"mtu": "1024"}, speed=lambda *_: small)
    (group,) = diff(exits=1)["groups"]
    assert [speed["workload"] for speed in group["speeds"]] == ["mtu=1024"]
    sides.add("large", 2, settings={"mtu": "4096"})
    assert {change["workload"] for change in diff("old", "large", exits=3)["lost"]} == {"mtu=1024"}
    # One workload on each side is an experiment.
    sides.add("small", 2, settings={"mtu": "1024"}, speed=lambda *_: 50)
    assert "another workload" in " ".join(diff("large", "small", exits=1)["notes"])
    for side, size in ("a", "64"), ("b", "4096"):
        sides.add(side, 2, extra=lambda *_: {"gbps": int(size), "variant": {"size": size}})
    assert diff("a", "b", exits=3)["compared"] == 0


def test_flaky_failures(sides, diff):
    for side, failing in ("never", 0), ("once", 1), ("twice", 2), ("always", 5):
        sides.add(side, failing, on_path(0, 1))
        sides.add(side, 5 - failing)
    assert diff("never", "once", exits=1)["newly_failing"][0]["after"] == "1 of 5 runs failed"
    assert groups(diff("once", "twice", exits=0)) == [("still-failing", "h/mlx5_0 -> h/mlx5_1")]
    assert "more often" in diff("once", "always", exits=1)["newly_failing"][0]["detail"]
    assert "may be chance" in diff("once", "never", exits=0)["newly_passing"][0]["detail"]
    assert "detail" not in diff("always", "never", exits=0)["newly_passing"][0]


def test_a_dead_device_is_one_group(sides, diff):
    sides.add("old", 2, cases=["put.1k", "get.1k"])
    sides.add("new", 2, lambda a, b, _: b == 1, cases=["put.1k", "get.1k"])
    assert groups(diff(exits=1)) == [("newly-failing", "h/mlx5_1 as target")]


def test_a_run_that_cannot_be_read_or_did_not_finish_is_no_pass(sides, diff, pairqual):
    broken, *_ = sides.add("old", 3)
    sides.add("new", 3)
    (broken / "run.json").write_text("{")
    assert broken.name in diff(exits=3)["incomplete_reasons"][0]
    assert len(diff("old", "new", "--allow-unreadable", exits=0)["before_runs"]) == 2
    assert pairqual("diff", broken, "new").returncode == 2
    sides.add("new", state="running")
    diff("old", "new", "--allow-unreadable", exits=3)


def test_a_run_counts_once_and_on_one_side(sides, diff, pairqual, tmp_path):
    first, second = sides.add("old", 2)
    (last,) = sides.add("old", speed=lambda *_: 70)
    shutil.copytree(first, tmp_path / "old" / "copy")
    assert len(diff("old", last, exits=1)["before_runs"]) == 2
    assert len(diff(first, "old", exits=0)["after_runs"]) == 2
    assert "the same run" in diff(last, last, exits=0)["notes"][0]
    for words in ("old", "old"), (first, second, "--after", second, last):
        process = pairqual("diff", *words)
        assert process.returncode == 2 and "on both sides" in process.stderr


def test_older_runs_do_not_outvote_a_new_version(sides, diff):
    sides.add("old", 3)
    for side, speed, code in ("same", 100, 0), ("slow", 80, 3):
        sides.add(side, 5)
        sides.add(side, 2, speed=lambda *_: speed, versions={"ofed": "2"})
        assert "ofed 1 and 2" in " ".join(diff("old", side, exits=code)["notes"])


def test_synthetic_runs_are_marked_and_never_pooled_with_real_ones(sides, diff, pairqual):
    sides.add("old", 2)
    sides.add("new", 2)
    sides.add("new", 1, on_path(0, 1), synthetic=True)
    assert not diff(exits=0)["synthetic"]
    sides.add("sim", 2, synthetic=True)
    for name in "table", "markdown", "html", "junit":
        assert "synthetic" in pairqual("diff", "old", "sim", "--format", name).stdout.lower()


@pytest.mark.parametrize("options, code", [
    ({}, 0), ({"fails": on_path(0, 1)}, 0), ({"devices": 5}, 0), ({"fails": on_path(1, 0)}, 1),
    ({"speed": slow_device}, 1), ({"devices": 3}, 3), ({"state": "running"}, 3)])
def test_junit_is_red_when_the_exit_code_is(sides, pairqual, tmp_path, options, code):
    sides.add("old", 2, on_path(0, 1))
    sides.add("new", 2, **options)
    process = pairqual("diff", "old", "new", "--format", "junit", "-o", "diff.xml")
    assert (process.returncode, process.stdout) == (code, "")
    suite = ElementTree.parse(tmp_path / "diff.xml").find("testsuite")
    failures, errors = (len(suite.findall(f"testcase/{tag}")) for tag in ("failure", "error"))
    assert (bool(failures), bool(failures + errors)) == (code == 1, code != 0)
    assert (int(suite.get("failures")), int(suite.get("errors"))) == (failures, errors)


@pytest.fixture
def awkward(tmp_path):
    after = write_awkward_run(tmp_path / "<b>after")
    devices = json.loads((after / "run.json").read_text())["plan"]["devices"]
    return write_run(tmp_path / "before", devices, lambda *_: {}, cases=[AWKWARD]), after


def test_users_text_stays_text(pairqual, awkward):
    def output(name):
        return pairqual("diff", *awkward, "--format", name).stdout

    tree = markdown_as_tree(output("markdown"))
    assert {node.tag for node in tree.iter()} <= set("body h1 h2 h3 p ul li strong code".split())
    assert "<img src=x>" in "".join(tree.find("h3").itertext())
    assert "<img src=x>" in ElementTree.fromstring(output("junit")).find(".//failure").text
    assert "\x1b" not in output("table")


@pytest.mark.unsanitized
def test_formats_are_bounded(pairqual, tmp_path):
    noise = random.Random(1)
    for side in "old", "new":
        write_run(tmp_path / side, cluster(8, 8), lambda *_: {
            "outcome": noise.choice(["pass", "fail"]), "reason": "lost"}, cases=["put.1k"])
    for name, most in ("table", 20_000), ("markdown", 20_000), ("html", 90_000), ("junit", 400_000):
        text = pairqual("diff", "old", "new", "--format", name).stdout
        assert "--format json lists" in text and len(text) < most


@pytest.mark.unsanitized
def test_the_page(sides, pairqual, awkward, tmp_path):
    sides.add("old", 5)
    sides.add("new", 5, speed=slow_device)
    pairqual("diff", "old", "new", "--format", "html", "-o", "slow.html")
    pairqual("diff", *awkward, "--format", "html", "-o", "awkward.html")
    browser = start_browser(tmp_path / "profile")
    try:
        browser.get((tmp_path / "slow.html").as_uri())
        assert "h/mlx5_2: 20% less bandwidth" in browser.find_element(By.TAG_NAME, "header").text
        was, now = ([dot.rect["x"] for dot in browser.find_elements(By.CSS_SELECTOR, selector)]
                    for selector in ("article .was", "article .is"))
        assert len(was) == len(now) == 5 and max(now) < min(was)
        browser.get((tmp_path / "awkward.html").as_uri())
        assert "<img src=x>" in browser.find_element(By.TAG_NAME, "h3").text
        assert not browser.find_elements(By.CSS_SELECTOR, "img, script, b")
        assert all(address.startswith(("file:", "data:"))
                   for address in requested_addresses(browser))
    finally:
        browser.quit()


def test_a_baseline_takes_a_tolerance_and_a_folder(pairqual, tmp_path):
    def execute(gbps, *flags):
        return pairqual("exec", *flags, env={"GBPS": str(gbps)})

    command = ["--bandwidth-pattern", "(.+)", "--", "sh", "-c", "echo $GBPS"]
    execute(100, "--devices", "0-2", "--out", "old/other-plan", *command)
    for number in range(2):
        assert execute(100, "--pair", "0,1", "--out", f"old/{number}", *command).returncode == 0
    for baseline in "old/0", "old":
        assert execute(93, "--baseline", baseline).returncode == 0
        strict = execute(93, "--baseline", baseline, "--tolerance", "5")
        assert strict.returncode == 1 and "Slower by more than 5%" in strict.stdout
    assert "old (2 runs)" in strict.stdout and "old/other-plan" in strict.stdout
    assert execute(80, "--baseline", "old", "--tolerance", "25%").returncode == 0
    alone = execute(100, "--pair", "0,1", "--tolerance", "5", *command)
    assert alone.returncode == 2 and "needs --baseline" in alone.stderr
    assert "not made by pairqual run" in pairqual("run", "--baseline", "old").stderr
