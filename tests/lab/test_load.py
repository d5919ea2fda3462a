"""A link that two switches share is found as congestion, and shared CPUs are not."""

import pytest

pytestmark = pytest.mark.alone

# Little is in flight, so that it drains soon through slow ports.
SHAPE = "--bw-size 16K --bw-depth 4 --bw-time 400ms --qp-timeout 18"
TOPOLOGY = r"""
echo device,switch >/tmp/topology.csv
printf 'rxe%s,left\n' 0 1 >>/tmp/topology.csv
printf 'rxe%s,right\n' 2 3 >>/tmp/topology.csv
"""


def test_a_link_between_two_switches_with_room_for_one_pair(lab):
    lab.shell("fabric 4; for n in 0 1 2 3; do slow $n 10mbit; done; second_switch 2 10mbit"
              + TOPOLOGY)
    run = lab.run(f"--cases load.pairs {SHAPE} --topology /tmp/topology.csv").exited(0)
    assert run.findings() == [("congestion", "rxe0", "rxe1", "rxe2", "rxe3")]
    summary = run.json("summary.json")
    assert "switches left, right" in summary["findings"][0]["summary"]
    # The figures cover the time in which both send, so together they cannot exceed the link.
    across, _, within, *_ = (one["aggregate_gbps"] for one in summary["load"])
    assert across < 0.0115 < within
    assert run.statuses()["rxe0", "rxe2"] == "degraded"
    assert run.statuses()["rxe0", "rxe1"] == "pass"


def test_a_healthy_fabric_has_no_congestion(lab):
    lab.shell("fabric 4")
    run = lab.run(f"--cases 'load.*' {SHAPE} --strict").exited(0)
    assert run.findings() == []
    rounds = run.json("summary.json")["load"]
    assert {one["case"] for one in rounds} == {"load.pairs", "load.incast"}
    assert all(a["bytes_verified"] == a["bytes"] for a in run.attempts())


def test_streams_verify_every_lap_under_load(lab):
    lab.shell("fabric 4")
    run = lab.run("--cases load.stream --bw-size 16K --bw-depth 2 --bw-time 100ms --qp-timeout 18 "
                  "--strict").exited(0)
    assert run.findings() == []
    assert all(a["bytes_verified"] > a["bytes"] for a in run.attempts())
