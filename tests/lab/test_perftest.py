"""The perftest recipes, with the real perftest."""

import csv
import re

import pytest

from runs import Run

pytestmark = pytest.mark.timed

# As between two hosts, the route to each device leaves through the other.
ROUTES = """
ip route add 192.0.2.2 dev e0 src 192.0.2.1 table 200
ip route add 192.0.2.1 dev e1 src 192.0.2.2 table 200
ip rule add pref 30 iif lo lookup 200
"""


def cook(lab, recipe, flags):
    """Under emulation perftest sometimes cannot time its clock, and then it prints no figure."""
    for _ in range(4):
        out = f"{recipe}-{lab.jobs}"
        run = Run(lab.folder / out, lab.shell(
            "PERFTEST_SERVER=127.0.0.1 "
            f"pairqual exec --recipe {recipe} --retests 0 --out {out} {flags}",
            check=False))
        logs = "".join(log.read_text() for log in run.path.glob("commands/*/*.log"))
        if run.process.returncode != 3 or "Correlation coefficient" not in logs:
            break
    return run


def test_bandwidth_and_latency(lab):
    lab.shell("fabric 2")
    run = cook(lab, "perftest", "--devices 0-1 -- ib_write_bw -n 50").exited(0)
    assert run.statuses() == {("rxe0", "rxe1"): "pass", ("rxe1", "rxe0"): "pass"}
    assert all(attempt["gbps"] > 0 for attempt in run.attempts())
    run = cook(lab, "perftest-latency", "--from 0 --to 1 -- ib_write_lat -n 50").exited(0)
    [attempt] = run.attempts()
    assert attempt["latency"]["p50_us"] > 0 and "gbps" not in attempt


def test_rdma_cm_passes_only_over_the_cable(lab):
    lab.shell("fabric 2")
    flags = "--devices 'rxe*' --from 0 --to 1 --timeout {} -- ib_write_bw -n 50"
    run = cook(lab, "perftest-cm", flags.format("60s")).exited(3)
    assert "another device would send" in run.attempts()[0]["reason"]
    lab.shell(ROUTES)
    run = cook(lab, "perftest-cm", flags.format("60s")).exited(0)
    [log] = run.path.glob("commands/*/output.log")
    assert "192:00:02:01" in log.read_text() and "192:00:02:02" in log.read_text()
    lab.shell("drop_requests 0 1")
    cook(lab, "perftest-cm", flags.format("5s")).exited(1)


@pytest.mark.long
def test_every_size(lab):
    lab.shell("fabric 2")
    run = cook(lab, "perftest-sizes", "--from 0 --to 1 -- ib_write_bw -n 5").exited(0)
    assert [a["request_bytes"] for a in run.attempts()[:-1]] == [2**n for n in range(1, 24)]


def test_sweeps_of_the_real_tool_give_curves(lab):
    def curve(run):
        text = lab.shell(f"pairqual report {run} --format curves").stdout
        return list(csv.DictReader(text.splitlines()))

    lab.shell("fabric 2")
    run = cook(lab, "perftest", "--from 0 --to 1 --vary size=1K..4K -- ib_write_bw -n 50 -s {size}")
    rows = curve(run.exited(0).path.name)
    assert [row["size"] for row in rows] == ["1024", "2048", "4096"]
    assert all(float(row["gbps"]) > 0 for row in rows)

    run = cook(lab, "perftest-latency", "--from 0 --to 1 -- ib_write_lat -a -n 5").exited(0)
    lab.shell(f"pairqual import {run.path.name}/commands/*/output.log --from rxe0 --to rxe1 "
              "--out imported-latency")
    rows = curve("imported-latency")
    [log] = run.path.glob("commands/*/output.log")
    printed = re.findall(r"(?m)^ (\d+) +5 +[\d.]+ +[\d.]+ +([\d.]+)", log.read_text())
    assert len(printed) > 5
    assert {row["size"]: float(row["latency_p50_us"]) for row in rows} == pytest.approx(
        {size: float(typical) for size, typical in printed}, rel=1e-4)
    assert all(0 < float(row["latency_p50_us"]) <= float(row["latency_max_us"]) for row in rows)
