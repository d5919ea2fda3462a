"""Speed over time: the latest figures, trends, and slowdowns."""

import csv
import itertools
import json
import random
from datetime import timedelta

import pytest

from speed_histories import names, night, slow_from, touching, upgraded, write_nights
from test_schemas import check
from written_runs import stamp

DEVICES = names(3, 2)
HALVED = upgraded(dict.fromkeys(range(6), 4))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "history"


@pytest.fixture
def review(pairqual, folder):
    def summary(*flags):
        done = pairqual("report", folder, "--format", "json", *flags)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return summary


def only_finding(summary):
    assert [one["kind"] for one in summary["findings"]] == ["slowdown"], summary["findings"]
    return summary["findings"][0]


def test_every_format_has_the_latest_figures_and_the_trend(pairqual, folder, review):
    write_nights(folder, 7, noise=0, boot=lambda day, _: f"boot{day // 6}", **HALVED)
    summary = review()
    check("summary", json.dumps(summary))
    finding = only_finding(summary)
    assert finding["summary"] == ("all devices: slower since firmware 28.40; "
                                  "bw.put fell from 390 to 190 Gb/s (-51%)")
    assert (finding["devices"], finding["scope"], summary["verdict"]) == ([], "all", "pass")
    assert finding["began"].startswith("2026-01-05")
    assert {(pair["status"], pair["cases"][0]["gbps"]) for pair in summary["pairs"]} == {
        ("degraded", 190)}
    [trend] = summary["history"]["trends"]
    assert [point["median"] for point in trend["points"]] == [390] * 4 + [190] * 3
    assert [(mark["label"], mark["time"][:10]) for mark in trend["marks"]] == [
        ("firmware 28.40", "2026-01-05"), ("reboot", "2026-01-07")]
    text = {name: pairqual("report", folder, "--format", name).stdout
            for name in ("table", "markdown", "csv", "prometheus")}
    assert {row["lowest_gbps"] for row in csv.DictReader(text["csv"].splitlines())} == {"190"}
    assert "2.375e+10" in text["prometheus"] and "4.875e+10" not in text["prometheus"]
    for name in ("table", "markdown"):
        assert "390 390 190 190 190" in text[name] and "reboot of node1" in text[name]


def test_it_fails_only_under_strict(pairqual, folder, tmp_path):
    write_nights(folder, 7, **HALVED)
    assert pairqual("report", folder, "--check").returncode == 0
    assert pairqual("report", folder, "--check", "--strict").returncode == 1
    assert pairqual("report", folder, "--check", "--strict", "--since=2026-01-05").returncode == 0
    strict = write_nights(tmp_path / "strict", 7, strict=True, **HALVED)
    assert pairqual("report", strict, "--check").returncode == 1


@pytest.mark.parametrize("expires, code", [("2026-03-01", 0), ("2026-01-10", 1)])
def test_a_known_issue_excuses_it_until_it_expires(pairqual, folder, tmp_path, expires, code):
    write_nights(folder, 10, slow_from(6, touching(3)))
    (tmp_path / "known.csv").write_text(f"devices,expires\nnode2/mlx5_1,{expires}\n")
    assert pairqual("report", folder, "--check", "--strict", "--now", "2026-02-01",
                    "--known-issues", tmp_path / "known.csv").returncode == code


def of_two_models(day, device):
    return {"board": "MT_970"} if device % 2 else {}


@pytest.mark.parametrize("is_slow, scope, devices, subject", [
    (lambda a, b: (a, b) == (1, 4), "path", [1, 4], "path node1/mlx5_1 -> node3/mlx5_0:"),
    (lambda a, b: {a, b} == {1, 4}, "pair", [1, 4], "pair node1/mlx5_1 <-> node3/mlx5_0:"),
    (touching(3), "device", [3], "device node2/mlx5_1:"),
    (lambda a, b: b == 3, "device", [3], "device node2/mlx5_1 as target:"),
    (touching(2, 3), "host", [2, 3], "host node2:"),
    (touching(1, 3, 5), "model", [1, 3, 5], "model MT_970 (3 devices):"),
    (touching(0, 2, 5), "devices", [0, 2, 5], "devices node1/mlx5_0, node2/mlx5_0 and"),
    (lambda a, b: True, "all", [], "all devices:"),
])
def test_it_names_what_fell_once_for_all_cases(folder, review, is_slow, scope, devices, subject):
    write_nights(folder, 16, slow_from(10, is_slow), facts=of_two_models,
                 cases=("bw.put", "lat.put"))
    finding = only_finding(review())
    assert (finding["scope"], finding["devices"]) == (scope, [DEVICES[one] for one in devices])
    assert finding["summary"].startswith(subject) and "since 2026-01-11" in finding["summary"]
    assert sorted(finding["cases"]) == ["bw.put", "lat.put"]


@pytest.mark.parametrize("days, scope, devices", [
    ({3: 10}, "device", [3]),
    ({0: 8, 3: 12, 4: 15}, "devices", [0, 3, 4]),
    ({device: 6 + 2 * device for device in range(6)}, "all", []),
])
def test_a_rolling_upgrade_is_one_finding(folder, review, days, scope, devices):
    write_nights(folder, 19, **upgraded(days))
    finding = only_finding(review())
    assert (finding["scope"], finding["devices"]) == (scope, [DEVICES[one] for one in devices])
    assert "since firmware 28.40" in finding["summary"]


def test_a_drop_that_is_deeper_on_some_pairs_is_one_finding(folder, review):
    write_nights(folder, 16,
                 lambda day, a, b: 190 if day >= 10 else 390 if a // 2 == b // 2 else 240)
    assert only_finding(review())["summary"].startswith("all devices:")


def test_a_version_that_harms_one_model_names_both(folder, review):
    write_nights(folder, 18, upgraded({1: 7, 3: 9, 5: 11})["gbps"],
                 facts=lambda day, one: {**of_two_models(day, one),
                                         **({"firmware": "28.40"} if day >= 6 + one else {})})
    assert only_finding(review())["summary"].startswith(
        "model MT_970 (3 devices): slower since firmware 28.40")


@pytest.mark.parametrize("has_it, is_slow", [
    (lambda day, device: day >= 7, lambda a, b: True),
    (lambda day, device: day >= 12, lambda a, b: True),
    (lambda day, device: 10 <= day < 13, lambda a, b: True),
    (lambda day, device: day >= 10, touching(3)),
    (lambda day, device: day >= 10 and device == 0, touching(3)),
], ids=["earlier", "later", "taken back", "the others took it well", "on a peer"])
def test_a_version_that_the_drop_does_not_follow_is_not_named(folder, review, has_it, is_slow):
    write_nights(folder, 17, slow_from(10, is_slow),
                 facts=lambda *when: {"firmware": "28.40"} if has_it(*when) else {})
    assert "slower since 2026-01-11" in only_finding(review())["summary"]


def by_day(*stretches):
    figures = [gbps for gbps, days in stretches for _ in range(days)]
    return len(figures), lambda day, *_: figures[day]


@pytest.mark.parametrize("noise", [0, 0.03])
@pytest.mark.parametrize("nights, gbps", [
    by_day((390, 8), (190, 6), (390, 3)),
    by_day((390, 8), (190, 6), (390, 1)),
    by_day((190, 8), (390, 6)),
    by_day((390, 12), (100, 1)),
    by_day((390, 12), (100, 2)),
    by_day((390, 6), (100, 1), (390, 1), (100, 1)),
    by_day((390, 8), (600, 1), (390, 6)),
    by_day((600, 2), (390, 12)),
    by_day((390, 10), (375, 10)),
    (16, lambda day, a, b: 390 if day >= 10 and 3 not in (a, b) else 300),
    (16, lambda day, a, b: (390 if day < 10 else None) if a // 2 == b // 2
     else (190 if day >= 10 else None)),
], ids=["recovered", "just recovered", "faster", "one bad night", "two", "two apart",
        "one good night", "two at first", "4% lower", "the others got faster", "other pairs"])
def test_these_are_no_slowdown(folder, review, nights, gbps, noise):
    write_nights(folder, nights, gbps, noise=noise)
    assert review()["findings"] == []


def test_a_replaced_card_starts_anew(folder, review):
    write_nights(folder, 16, slow_from(10, touching(3)),
                 facts=lambda day, device: {"guid": "new"} if device == 3 and day >= 10 else {})
    assert review()["findings"] == []


def test_workloads_are_never_pooled(pairqual, folder, review):
    def changed(day, a, b):
        return day >= 10 and a < 3

    write_nights(folder, 16, lambda *when: 190 if changed(*when) else 390, noise=0,
                 extra=lambda *when: {"workload": "small" if changed(*when) else "large"})
    summary = review()
    assert summary["findings"] == []
    assert {(one["workload"], one["first"], one["latest"])
            for one in summary["history"]["trends"]} == {("large", 390, 390), ("small", 190, 190)}
    rows = [line for line in pairqual("report", folder).stdout.splitlines() if "Gb/s" in line]
    assert len(rows) >= 4 and not any("390" in row and "190" in row for row in rows)


def test_a_slow_drift_is_gradual_and_follows_no_version(folder, review):
    write_nights(folder, 40, lambda day, *_: 390 - 3 * day,
                 facts=lambda day, _: {"firmware": f"28.{day // 10}"})
    summary = only_finding(review())["summary"]
    assert summary.startswith("all devices: gradually slower since 2026-01")


def test_runs_of_a_few_pairs_with_gaps(folder, review):
    chance = random.Random(4)
    write_nights(folder, 70, lambda day, a, b: None if chance.random() < 0.75 or 20 < day < 40
                 else slow_from(58, touching(3))(day, a, b))
    assert only_finding(review())["devices"] == ["node2/mlx5_1"]


@pytest.mark.parametrize("gbps, expected", [
    (lambda day, a, b: 250 if day >= 8 and 0 in (a, b) or day >= 14 and 3 in (a, b) else 390,
     [["node1/mlx5_0"], ["node2/mlx5_1"]]),
    (lambda day, a, b: (320 if day >= 8 else 390) / (2 if day >= 14 and 3 in (a, b) else 1),
     [[], ["node2/mlx5_1"]]),
], ids=["two devices", "all, and then one"])
def test_two_causes_are_two_findings(folder, review, gbps, expected):
    write_nights(folder, 20, gbps)
    assert sorted(one["devices"] for one in review()["findings"]) == expected


@pytest.mark.parametrize("second, last", [(15, 200), (15, 265), (12, 200)])
def test_two_steps_each_name_their_version(folder, review, second, last):
    write_nights(folder, 22, lambda day, *_: 390 if day < 8 else 300 if day < second else last,
                 facts=lambda day, _: {"firmware": f"28.{39 + (day >= 8) + (day >= second)}"})
    assert sorted(one["summary"].split(";")[0] for one in review()["findings"]) == [
        f"all devices: slower since firmware {version}" for version in ("28.40", "28.41")]


@pytest.mark.parametrize("of_all, of_one, expected", [
    (range(8, 22), range(15, 22), ["node2/mlx5_1"]),
    (range(15, 22), range(8, 22), ["node2/mlx5_1"]),
    (range(15, 22), range(8, 15), []),
], ids=["later", "earlier", "earlier and repaired"])
def test_a_drop_of_all_hides_no_card(pairqual, folder, of_all, of_one, expected):
    write_nights(folder, 22, lambda day, a, b: (230 if day in of_all else 390)
                 * (0.8 if day in of_one and 3 in (a, b) else 1), hosts=4)
    assert pairqual("report", folder, "--list", "devices").stdout.split() == expected


def test_devices_that_fell_together_are_drained_unless_a_version_did_it(pairqual, folder, tmp_path):
    write_nights(folder, 16, slow_from(10, touching(0, 2, 5)))
    assert pairqual("report", folder, "--list", "devices").stdout.split() == [
        DEVICES[one] for one in (0, 2, 5)]
    other = write_nights(tmp_path / "other", 19, **upgraded({0: 8, 3: 12, 4: 15}))
    assert pairqual("report", other, "--list", "devices").stdout == ""


def test_a_slow_model_does_not_hide_its_bad_card(pairqual, folder):
    write_nights(folder, 16, lambda day, a, b: (120 if 3 in (a, b) else 390)
                 * (0.88 if day >= 10 and (a % 2 or b % 2) else 1), hosts=4, noise=0.005,
                 facts=of_two_models)
    journal = folder / "night15" / "attempts.jsonl"
    attempts = [json.loads(line) for line in journal.read_text().splitlines()]
    attempts += [{**one, "id": f"{one['id']}r{turn}", "purpose": "retest", "alone": True}
                 for one in attempts for turn in range(6)]
    journal.write_text("".join(json.dumps(one) + "\n" for one in attempts))
    assert pairqual("report", folder, "--list", "devices").stdout.split() == ["node2/mlx5_1"]


def test_a_dead_card_does_not_show_its_old_speed(folder, review):
    write_nights(folder, 4, lambda *_: 390)
    journal = folder / "night3" / "attempts.jsonl"
    attempts = [json.loads(line) for line in journal.read_text().splitlines()]
    for one in attempts:
        if DEVICES[3] in (one["initiator"], one["target"]):
            one["outcome"] = "fail"
            del one["gbps"]
    journal.write_text("".join(json.dumps(one) + "\n" for one in attempts))
    rows = review()["device_health"]
    assert [row["device"] for row in rows if not row.get("bandwidth")] == [DEVICES[3]]


def test_the_pairs_of_one_host_say_nothing_of_all_devices(folder, review):
    write_nights(folder, 16, slow_from(10, touching(2, 3)))
    finding = only_finding(review("--host", "node2"))
    assert finding["summary"].startswith("all pairs with host node2:")
    assert finding["not_ruled_out"][0].startswith("that host alone")


@pytest.mark.parametrize("flags, failures, words", [
    ((), 0, "that only warns"), (("--strict",), 1 + 10, "that fails the run")])
def test_every_format_follows_strict(pairqual, folder, flags, failures, words):
    write_nights(folder, 10, slow_from(6, touching(3)))
    assert pairqual("report", folder, "--format=junit", *flags).stdout.count("<failure") == failures
    assert words in pairqual("report", folder, "--format=html", *flags).stdout


@pytest.mark.parametrize("first_time, run", [("2026-01-01", "nightly"), ("", "")])
def test_an_imports_old_figures_are_not_the_latest(pairqual, folder, review, first_time, run):
    rows = [f"{stamp(night(day)) if day else first_time},{run},n1/x,n2/x,bw,pass,"
            f"{190 if day >= 9 else 390}" for day in range(14)]
    table = folder.parent / "t.csv"
    table.write_text("\n".join(["time,run,initiator,target,case,outcome,gbps", *rows]) + "\n")
    assert pairqual("import", table, "--out", folder).returncode == 0
    summary = review()
    assert summary["pairs"][0]["cases"][0]["gbps"] == 190
    assert "slower since 2026-01-10" in only_finding(summary)["summary"]


def test_a_device_that_is_also_degraded_has_one_finding(folder, review):
    write_nights(folder, 10, slow_from(6, touching(3), 190), facts=lambda day, device: {
        "rate_gbps": 200 if day >= 6 and device == 3 else 400, "port_state": "ACTIVE"})
    finding = only_finding(review())
    assert finding["devices"] == ["node2/mlx5_1"]
    assert any("degraded" in line["text"] and "200" in line["text"]
               for line in finding["observations"])


def import_rows(pairqual, folder, nights, row, repeats=1):
    """Each row has a time of its own, and names no job."""
    lines = ["time,initiator,target,case,outcome,gbps,version.fw"]
    pairs = list(itertools.permutations(range(6), 2)) * repeats
    for day, (number, (a, b)) in itertools.product(range(nights), enumerate(pairs)):
        time = stamp(night(day) + timedelta(minutes=number))
        lines.append(f"{time},n{a}/x,n{b}/x,bw,pass,{row(day, a, b)}")
    folder.parent.joinpath("t.csv").write_text("\n".join(lines) + "\n")
    assert pairqual("import", folder.parent / "t.csv", "--out", folder).returncode == 0


def test_an_imported_rows_version_does_not_blame_the_peer(pairqual, folder, review):
    import_rows(pairqual, folder, 14, lambda day, a, b: "190,2.0"
                if day >= 6 and 1 in (a, b) or day >= 10 and 4 in (a, b) else "390,1.0")
    summary = review()
    finding = only_finding(summary)
    assert finding["devices"] == ["n1/x", "n4/x"] and "since fw 2.0" in finding["summary"]
    assert sorted(pair["cases"][0]["gbps"] for pair in summary["pairs"]) == [190] * 18 + [390] * 12


def test_an_imported_rows_version_may_be_the_initiators(pairqual, folder, review):
    import_rows(pairqual, folder, 14,
                lambda day, a, _: "190,2.0" if a < 2 and day >= 6 + 3 * a else "390,1.0")
    assert only_finding(review())["summary"].startswith(
        "devices n0/x and n1/x as initiator: slower since fw 2.0")


def test_one_imported_night_is_one_run(pairqual, folder, review):
    import_rows(pairqual, folder, 12, lambda day, *_: "190,1" if day == 11 else "390,1", repeats=4)
    summary = review()
    assert summary["findings"] == [] and summary["history"]["trends"][0]["runs"] == 12


def test_an_event_is_marked_and_named(folder, review, tmp_path):
    write_nights(folder, 14, slow_from(10, touching(2, 3)))
    events = tmp_path / "events.csv"
    events.write_text("time,host,event\n2026-01-04 12:00,*,reboot\n"
                      "2026-01-10 12:00,node2,moved to rack 7\n")
    summary = review("--events", events)
    assert only_finding(summary)["summary"].startswith('host node2: slower since "moved to rack 7"')
    assert [mark["kind"] for mark in summary["history"]["trends"][0]["marks"]] == ["boot", "event"]


def test_a_programs_figures(pairqual, folder, review):
    for number, (gbps, version) in enumerate([(390, 1)] * 3 + [(190, 2)] * 3):
        assert pairqual("exec", "--pair", "a,b", "--name", "bw", "--bandwidth-pattern", r"BW (\d+)",
                        "--version-command", f"fw=echo {version}", "--out", folder / str(number),
                        "--", "echo", "BW", gbps).returncode == 0
    assert "since fw 2; bw fell from 390 to 190 Gb/s" in only_finding(review())["summary"]


def test_a_long_history_has_a_bounded_trend(folder, review):
    write_nights(folder, 300, slow_from(200, lambda *_: True), hosts=1,
                 boot=lambda day, _: f"boot{day}",
                 facts=lambda day, _: {"firmware": "28.40"} if day >= 200 else {})
    [trend] = review()["history"]["trends"]
    assert (len(trend["points"]), sum(point["runs"] for point in trend["points"])) == (120, 300)
    assert len(trend["marks"]) == 40 and trend["marks"][0]["label"] == "firmware 28.40"
