"""Each fault of the network gives its own finding, and no other."""

import pytest

SMALL = "--cases put.1k --retests 1"
SPEED = "--cases put.1k,bw.put,bw.get --bw-depth 8 --bw-time 300ms"
SIDES = "for a in 0 1; do for b in 2 3; do cut_pair $a $b; done; done"


@pytest.mark.parametrize("fault, findings", [
    ("drop_requests '*' 2", [("target", "rxe2")]),
    ("drop_requests 1 '*'", [("initiator", "rxe1")]),
    ("cut_pair 0 3", [("pair", "rxe0", "rxe3")]),
    (SIDES, [("partition", "rxe0", "rxe1", "rxe2", "rxe3")]),
    ("drop_requests '*' 3; drop_requests 0 1", [("path", "rxe0", "rxe1"), ("target", "rxe3")]),
], ids=["target", "initiator", "cut pair", "isolated rails", "two at once"])
def test_fault(lab, fault, findings):
    lab.shell(f"fabric 4; {fault}")
    assert sorted(lab.run(SMALL).exited(1).findings()) == findings


def test_an_mtu_black_hole_follows_size(lab):
    lab.shell("fabric 4; small_mtu 2")
    run = lab.run("--cases put.1k,put.64k,get.64k --retests 1 --error-wait 0").exited(1)
    assert run.findings() == [("device", "rxe2")]
    assert "MTU" in run.process.stdout


def test_two_way_cases_leave_a_path_a_path(lab):
    lab.shell("fabric 8; drop_requests 5 6")
    run = lab.run("--devices 5,6,7 --cases 'put.1k,*.bidirectional' --retests 1").exited(1)
    assert run.findings() == [("path", "rxe5", "rxe6")]


@pytest.mark.parametrize("fault", ["slow 2 20mbit", "lossy 2 1%"])
@pytest.mark.alone
def test_a_degraded_device_is_alone_in_that(lab, fault):
    lab.shell(f"fabric 4; {fault}")
    run = lab.run(f"{SPEED} --qp-timeout 16").exited(0)
    assert run.findings() == [("device", "rxe2")]
    degraded = {pair for pair, status in run.statuses().items() if status == "degraded"}
    assert degraded and all("rxe2" in pair for pair in degraded)


def healthy_runs(lab, count):
    lab.shell("fabric 4")
    flags = "--cases 'put.1k,get.1k,bw.*,lat.*,put.many-qps' --bw-depth 16 --bw-time 300ms"
    return [lab.run(flags).exited(0).findings() for _ in range(count)]


@pytest.mark.alone
def test_a_healthy_fabric_has_no_finding(lab):
    assert healthy_runs(lab, 1) == [[]]


@pytest.mark.long
@pytest.mark.alone
def test_twenty_healthy_runs_have_no_finding(lab):
    assert healthy_runs(lab, 20) == [[]] * 20
