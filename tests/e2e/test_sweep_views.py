"""The table, the curves and the CSV of a sweep, whether it was run or imported."""

import csv
import io
import json
import random
import re

import pytest
from selenium.webdriver.common.by import By

from made_up_runs import AWKWARD, STALL, cluster, five_to_six, write_run
from made_up_sweeps import SIZES, half_speed, summary_of, write_sweep
from runs import DATA, Run
from written_runs import RunFolder

PAIR = ("--from", "h/rxe0", "--to", "h/rxe1")
FIGURES = ("gbps", "mpps", "latency_p50_us", "latency_p99_us", "latency_max_us")


def into_3_at_4096(_a, b, variant, _fields):
    return STALL if b == 3 and variant["mtu"] == "4096" else {}


def perftest(name):
    return (DATA / "import" / "perftest" / f"{name}.txt").read_text()


@pytest.fixture
def text(pairqual):
    def report(run, format="table"):
        done = pairqual("report", run, "--format", format)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return report


@pytest.fixture
def rows(text):
    return lambda run, format="curves": list(csv.DictReader(io.StringIO(text(run, format))))


@pytest.fixture
def imported(pairqual, tmp_path):
    def run(*texts, flags=PAIR, out="imported"):
        for number, content in enumerate(texts):
            (tmp_path / f"{number}.csv").write_text(content)
        files = [f"{number}.csv" for number in range(len(texts))]
        return Run(tmp_path / out, pairqual("import", *files, "--out", out, *flags))

    return run


def test_pairs_that_are_alike_take_one_sentence(text, tmp_path):
    table = " ".join(text(write_sweep(tmp_path / "run", cluster(1, 4), {"size": SIZES})).split())
    assert "bw.put by size. All 12 pairs are alike." in table
    assert "90% of its peak with size=8 KiB" in table
    assert "bw.put[size=2]" not in table and "-> mlx5" not in table


@pytest.mark.parametrize("seed", range(3))
def test_one_slow_pair_comes_first_and_noise_picks_no_other(text, tmp_path, seed):
    a, b = random.Random(seed).sample(range(12), 2)
    run = write_sweep(tmp_path / "run", cluster(1, 12), {"size": SIZES[8:14]},
                      half_speed(a, b, 4096), noise=0.05)
    page = text(run, "markdown").replace("\\", "")
    assert "1 of 132 pairs stands out" in page and "3 variants, starting at size=4 KiB" in page
    assert re.search(rf"\| Mmsg/s \| mlx5_{a} -(>|&gt;) mlx5_{b} \|", page)


@pytest.mark.parametrize("devices, dip, sentence", [
    (3, 1, "The 6 pairs differ, but none stands out"), (2, 0.75, "The 2 pairs differ, but none"),
    (2, 0.5, "is slow with size=1 KiB: 50% of the other pair's bandwidth")])
def test_among_few_pairs_only_a_deep_dip_stands_out(text, tmp_path, devices, dip, sentence):
    run = write_sweep(
        tmp_path / "run", cluster(1, devices), {"size": SIZES}, noise=0.08 if dip == 1 else 0,
        change=lambda a, b, variant, fields: {
            "gbps": fields["gbps"] * (dip if a == 0 and variant["size"] == "1024" else 1)})
    assert sentence in " ".join(text(run).split())


def test_of_two_pairs_only_one_that_stays_behind_stands_out(text, tmp_path):
    def words(name, *change, noise):
        run = write_sweep(tmp_path / name, cluster(1, 2), {"size": SIZES}, *change, noise=noise)
        return " ".join(text(run).split())

    assert "The 2 pairs differ, but none stands out." in words("noisy", noise=0.25)
    slow = words("slow", half_speed(1, 0, 4096), noise=0.02)
    assert "1 of 2 pairs stands out" in slow and "of the other pair's bandwidth" in slow


def test_diff_tells_the_noise_of_a_sweep_from_a_drop(pairqual, tmp_path):
    def regressions(name, factor):
        def sweep(side, seed, factor):
            draws = random.Random(f"{side}{seed}")
            return write_sweep(
                tmp_path / f"{name}{side}{seed}", cluster(1, 2), {"size": SIZES},
                lambda a, b, variant, fields: {"gbps": fields["gbps"] * draws.gauss(1, 0.05)
                                               * factor(a, int(variant["size"]))}, noise=0)

        return sum(pairqual("diff", sweep("a", seed, lambda *_: 1), sweep("b", seed, factor))
                   .returncode == 1 for seed in range(6))

    assert regressions("same", lambda *_: 1) <= 1
    assert regressions("large", lambda a, size: 0.8 if a == 0 and size >= 2**19 else 1) == 6
    assert regressions("one", lambda a, size: 0.5 if size == 4096 else 1) == 6


def test_a_sweep_that_ended_early_claims_no_peak(text, tmp_path):
    run = write_sweep(tmp_path / "run", cluster(1, 2), {"size": SIZES},
                      lambda a, b, variant, _: {} if int(variant["size"]) < 100 else None)
    assert "peak" not in text(run)


def test_a_failure_shows_with_its_value_and_pairs(text, tmp_path):
    run = write_sweep(tmp_path / "run", cluster(2, 2), {"mtu": [4096, 256, 1024]}, into_3_at_4096)
    lines = [line.split() for line in text(run).splitlines()]
    assert [line[0] for line in lines if line[1:2] == ["pass"]][:2] == ["256", "1024"]
    assert ["4096", "3", "of", "12", "fail"] in [line[:5] for line in lines]
    assert "3 of 12 pairs stand out. There are failures with mtu=4096." in text(run)


def test_a_short_table_shows_each_cause_and_a_pair_that_passes(text, tmp_path):
    run = write_sweep(tmp_path / "run", cluster(1, 12), {"mtu": [1024, 4096]},
                      lambda a, b, *rest: into_3_at_4096(a, 3 if (a, b) == (11, 9) else b, *rest))
    page = text(run, "markdown").replace("\\", "")
    assert "| mlx5_11 -> mlx5_9 |" in page[page.index("| mtu |"):].splitlines()[0]
    assert re.search(r"\| 4096 .*(\| \*\*fail\*\* ){5}\| [34]\d\d\.\d \|\n", page)
    assert "Left out: 7 of the pairs that stand out" in page


def test_a_cleared_variant_no_longer_stands_out(text, rows, tmp_path):
    history = RunFolder(tmp_path / "history")
    for night in range(3):
        history.add(lambda a, b, case: (night, a, b, case) == (0, 0, 1, "put[mtu=4096]"),
                    cases=["put[mtu=1024]", "put[mtu=4096]"], repeat=6,
                    extra=lambda a, b, case: {"case": "put", "variant": {"mtu": case[8:12]}})
    assert "All 12 pairs are alike" in text(history.path)
    assert "1 of 12 cleared" in text(history.path)
    assert [(row["mtu"], row["standing"]) for row in rows(history.path, "csv")
            if row["first_fault"]] == [("4096", "cleared")]


def test_a_simulated_run_has_every_figure(sim, rows):
    run = sim("--from 0 --to 1 --cases bw.put,lat.put --bw-time 20ms --vary size=64..256").exited(0)
    assert "bw.put by size" in run.process.stdout
    curves = rows(run.path)
    assert [(row["case"], row["size"], row["synthetic"]) for row in curves] == [
        (case, size, "true") for case in ("bw.put", "lat.put") for size in ("64", "128", "256")]
    for row in curves[:3]:
        assert float(row["mpps"]) * int(row["size"]) * 8e-3 == pytest.approx(
            float(row["gbps"]), rel=1e-4)
    for row in curves[3:]:
        median, p99, longest = (float(row[figure]) for figure in FIGURES[2:])
        assert 0 < median <= p99 <= longest


def test_csv_has_a_row_for_each_pair_and_variant_after_the_usual_columns(rows, tmp_path):
    run = write_sweep(
        tmp_path / "run", cluster(1, 4), {"mtu": [1024, 4096], "size": [64, 4096]},
        lambda a, b, *rest: None if (a, b) == (1, 0) else into_3_at_4096(a, b, *rest),
        cases=["bw.put", "lat.put"], noise=0)
    usual = list(rows(write_run(tmp_path / "plain", cluster(1, 8), five_to_six), "csv")[0])
    wide, narrow = rows(run, "csv"), rows(run)
    assert list(wide[0]) == [*usual, "case", "variant", "mtu", "size", *FIGURES]
    assert sorted(tuple(row[key] for key in narrow[0]) for row in wide) == sorted(
        tuple(row.values()) for row in narrow)
    assert len(wide) == 12 * 8
    for row in wide:
        ends = row["initiator"][-1] + row["target"][-1]
        fails = ends[1] == "3" and row["mtu"] == "4096"
        assert row["status"] == ("untested" if ends == "10" else "fail" if fails else "pass")
        assert bool(row["first_fault"]) == fails and row["lowest_gbps"] == row["gbps"]
        if row["status"] != "pass":
            assert not any(row[figure] for figure in FIGURES)
        elif row["case"] == "bw.put":
            assert float(row["mpps"]) == pytest.approx(7)
        else:
            assert float(row["latency_max_us"]) - float(row["latency_p99_us"]) == pytest.approx(
                13.1, abs=1e-3)


def test_size_is_the_axis_and_words_keep_their_order(pairqual, tmp_path):
    run = write_sweep(tmp_path / "run", cluster(1, 2), {"size": [16, 8], "way": ["z", "a", "m"]})
    summary = summary_of(pairqual, run)
    [sweep] = summary["sweeps"]
    assert sweep["names"] == ["way", "size"]
    assert [v["variant"]["way"] + v["variant"]["size"] for v in sweep["variants"]] == [
        "z8", "z16", "a8", "a16", "m8", "m16"]
    assert all(case["mpps"] > 6 for case in summary["pairs"][0]["cases"])


def test_our_own_csv_imports_back(rows, text, imported, tmp_path):
    run = write_sweep(
        tmp_path / "run", cluster(2, 2),
        {"mtu": [1024, 4096], "size": [2, 4096], "status": ["a,b", "-1"]},
        lambda a, b, *rest: None if (a, b) == (1, 0) else into_3_at_4096(a, b, *rest),
        cases=["bw.put", "lat.put"], synthetic=True)
    expected = [{**row, "status": row["status"].replace("untested", "incomplete")}
                for row in rows(run)]
    assert expected[0]["synthetic"] == "true"
    for format in ("curves", "csv"):
        back = imported(text(run, format), flags=(), out=format).exited(0)
        assert sorted(map(str, rows(back.path))) == sorted(map(str, expected))


def test_perftests_table_of_sizes_keeps_its_names_and_its_message_rate(imported, rows):
    run = imported(perftest("sizes")).exited(0)
    printed = {line[0]: (float(line[3]), float(line[4]))
               for line in map(str.split, perftest("sizes").splitlines())
               if len(line) == 5 and line[0].isdigit()}
    assert len(printed) == 23
    assert {row["size"]: (float(row["gbps"]), float(row["mpps"]))
            for row in rows(run.path)} == printed
    assert run.attempts(case="ib_write_bw/64")[0]["variant"] == {"size": "64"}

    # As an earlier version stored it, and as `exec` does. The rate then comes from the bandwidth.
    (run.path / "attempts.jsonl").write_text("".join(
        json.dumps({key: a[key] for key in a if key not in ("variant", "mpps")}) + "\n"
        for a in run.attempts()))
    assert {row["size"]: float(row["mpps"]) for row in rows(run.path)} == pytest.approx(
        {size: rate for size, (_, rate) in printed.items()}, rel=0.04)


def test_a_start_that_failed_is_a_gap_in_every_size(pairqual, rows, imported, tmp_path):
    imported(perftest("sizes"), out="all/good").exited(0)
    imported(" Completion with error at client\n" + perftest("other-pair"), out="all/bad",
             flags=("--from", "h/rxe1", "--to", "h/rxe0")).exited(0)
    assert [(row["status"], row["gbps"]) for row in rows(tmp_path / "all")
            if row["initiator"] == "h/rxe1"] == [("fail", "")] * 23


def test_starts_of_perftest_with_other_settings_are_not_pooled(imported, rows):
    def start(name, depth):
        text = perftest(name).replace("QPN 0x0011", f"QPN 0x{depth:04x}")
        return re.sub(r"(TX depth +: )50", rf"\g<1>{depth}", text)

    run = imported(*(start(end, depth) for end in ("server", "client") for depth in (64, 8)))
    assert [a["variant"] for a in run.exited(0).attempts()] == [{"depth": "64"}, {"depth": "8"}]
    assert [row["depth"] for row in rows(run.path)] == ["8", "64"]


def test_perftests_latency_has_its_own_tail(imported):
    line = "2 50 1.1 9.5 1.5 1.6 0.1 2.5 8.0"
    [attempt] = imported(re.sub(r"(?m)^ 2 .*$", line, perftest("latency"))).exited(0).attempts()
    assert attempt["latency"] == pytest.approx({"p50_us": 1.5, "p99_us": 2.5, "max_us": 9.5})


def test_nccl_tests_has_a_time_where_its_bandwidth_is_0(imported, rows):
    table = "".join(
        f"{size} {size // 4} {kind} sum -1 {us} {speed} {speed} 0 {us} {speed} {speed} 0\n"
        for kind in ("float", "int32") for size, us, speed in ((8, 20, 0.0), (2**20, 40, 26.21)))
    run = imported(f"# nThread 1 nGpus 2 minBytes 8\n{table}# Out of bounds values : 0 OK\n")
    assert [(row["type"], row["size"], *(row[key] for key in FIGURES))
            for row in rows(run.exited(0).path)] == [
        (kind, *row, "", "") for kind in ("float", "int32")
        for row in (("8", "", "0.05", "20"), ("1048576", "209.68", "0.025", "40"))]


def test_a_spreadsheet_needs_no_case_and_no_outcome(imported, rows):
    run = imported("MTU;4096\n\nMessage size;Queue pairs;BW (GB/s);Latency (us);p99 (us)\n"
                   "4K;1;1,5;2,5;3,5\n1M;1,0;FAIL;;\n4 KiB;2;;;\n1048576;2;3;90;99\n").exited(0)
    assert "counts as a pass" in run.process.stderr
    assert [(row["variant"], row["status"], row["gbps"], row["latency_p99_us"],
             row["latency_max_us"]) for row in rows(run.path)] == [
        ("qps=1,size=4096", "pass", "12", "3.5", ""), ("qps=1,size=1048576", "fail", "", "", ""),
        ("qps=2,size=4096", "incomplete", "", "", ""),
        ("qps=2,size=1048576", "pass", "24", "99", "")]


@pytest.mark.parametrize("table, message", [
    ("size,gbps,passed\n8,1,no\n", "If 'passed' holds the outcomes"),
    ("size,gbps\n8,1\naverage,1\n", "no size"), ("size,watts\n8,1\n", "'outcome'")])
def test_a_spreadsheet_that_may_hide_a_failure_is_refused(imported, table, message):
    assert message in imported(table).exited(2).process.stderr


def test_only_what_varies_on_one_pair_is_a_variant(imported):
    head = "initiator,target,case,outcome,mtu,qps,variant\n"
    run = imported(head + "0,1,put,pass,1024,1,debug\n1,0,put,pass,4096,1,debug\n",
                   head + "0,1,put,pass,1024,2,debug\n", flags=()).exited(0)
    assert [a["variant"] for a in run.attempts()] == [{"qps": "1"}, {"qps": "1"}, {"qps": "2"}]


def test_a_column_of_measured_bytes_is_no_sweep(imported):
    run = imported("case,outcome,bytes\n" + "".join(f"put,pass,{n + 1}\n" for n in range(300)))
    assert "not read as a sweep" in run.exited(0).process.stderr
    assert not any("variant" in attempt for attempt in run.attempts())


def lines_of(page, series):
    """The points of each line of a series in the first chart."""
    group = page.find(f'#curves .chart g[data-series^="{series}"]')
    return [[tuple(map(float, place.split(",")))
             for place in line.get_dom_attribute("points").split()]
            for line in group.find_elements(By.TAG_NAME, "polyline")]


@pytest.mark.unsanitized
def test_the_page_shows_the_knee_and_the_slow_pair_at_once(show, tmp_path):
    page = show(write_sweep(tmp_path / "run", cluster(1, 8), {"size": SIZES},
                            half_speed(5, 6, 2**16), cases=["bw.put", "lat.put"]))
    assert page.on_first_screen("#curves .chart-legend")
    assert "90% of peak" in page.text("#curves .chart") and "4 KiB" in page.text("#curves .chart")
    assert [title.text.split(" (")[0] for title in page.browser.find_elements(
        By.CSS_SELECTOR, "#curves figcaption")] == [
        "Bandwidth", "Message rate", "Median latency", "p99 latency", "Maximum latency"]
    [usual], [slow] = lines_of(page, "median"), lines_of(page, "mlx5_5 → mlx5_6")
    zero = usual[0][1]
    assert (zero - slow[-1][1]) / (zero - usual[-1][1]) == pytest.approx(0.5, abs=0.05)
    assert "8 MiB: 3" in page.find("#curves svg[role=img]").get_attribute("aria-label")
    page.find("#curves .chart-legend a").click()
    page.settle()
    assert "mlx5_6" in page.text("#pair h2") and "Bandwidth" in page.text("#pair .chart")


@pytest.mark.unsanitized
def test_a_curve_has_gaps_and_a_product_has_several(show, tmp_path):
    holes = {("1", "16"): STALL, ("2", "64"): None}
    page = show(write_sweep(tmp_path / "run", cluster(1, 2), {"qps": [1, 2, 4], "size": SIZES[:8]},
                            lambda a, b, variant, _: holes.get(tuple(variant.values()), {})))
    assert [[len(line) for line in lines_of(page, f"qps={qps}")] for qps in (1, 2, 4)] == [
        [3, 4], [5, 2], [8]]
    assert page.find('g[data-series="qps=1"] .flag-fail')
    assert page.find('g[data-series="qps=2"] .flag-untested')
    assert "1, 16 B fail" in page.text("#variants").replace("✕ ", "")


@pytest.mark.unsanitized
def test_values_stay_text_and_charts_fit_a_phone(show, browser, text, rows, tmp_path):
    value = AWKWARD.replace("/", "")
    run = write_sweep(tmp_path / "run", cluster(1, 2), {"size": SIZES[:8], "way": [value, "b"]})
    assert "\x1b" not in text(run) and "<img" not in text(run, "markdown").replace("\\<", "")
    assert rows(run)[0]["way"].startswith("'=1+1")
    page = show(run, width=360)
    page.settle()
    page.settle()
    assert "<img src=x>" in page.text("#curves .chart-legend")
    assert not browser.find_elements(By.TAG_NAME, "img")
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    assert page.find("#curves .x-tick").size["height"] >= 11
