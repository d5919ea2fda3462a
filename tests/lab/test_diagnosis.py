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


def meanwhile(lab, attempts, commands):
    """Runs the commands once the next run has made so many attempts."""
    journal = f"/tmp/run{lab.jobs + 1}/attempts.jsonl"
    lab.shell(f"""(for _ in {{1..2400}}; do
                     [[ -e {journal} ]] && (($(wc -l <{journal}) >= {attempts})) && break
                     sleep 0.05
                   done; {commands}) >/dev/null 2>&1 &""")


def only_finding(run):
    (finding,) = run.exited(1).json("summary.json")["findings"]
    return finding


def test_a_card_that_is_cut_off_late_is_that_device(lab):
    lab.shell("fabric 6")
    meanwhile(lab, 70, "drop 3 '*'; drop '*' 3")
    run = lab.run("--cases put.1k --repeat 4 --retests 1 --error-wait 0")
    assert run.findings() == [("device", "rxe3")]
    assert "began" in only_finding(run) and "ended" not in only_finding(run)


def test_a_switch_that_drops_everything_for_five_seconds_is_an_outage(lab):
    lab.shell("fabric 6")
    meanwhile(lab, 70, "drop '*' '*'; sleep 5; heal")
    finding = only_finding(lab.run("--cases put.1k,get.1k,put.64k,get.64k --repeat 2"))
    assert (finding["kind"], finding["devices"]) == ("fabric", [])
    assert finding["began"] < finding["ended"]


def test_a_link_that_flaps_is_its_device(lab):
    lab.shell("fabric 4")
    meanwhile(lab, 12, "for _ in 1 2 3; do unplug 2; sleep 2.5; heal; sleep 1.5; done")
    run = lab.run("--cases put.64k,get.64k --duration 14s")
    assert run.exited(1).findings() == [("device", "rxe2")]


@pytest.mark.long
@pytest.mark.alone
def test_a_throttled_port_is_one_finding_whether_it_crawls_or_fails(lab):
    lab.shell("fabric 4; slow 2 10mbit")
    # The replies to it are throttled too, so it may be slow as an initiator as well.
    findings = lab.run("--cases bw.put --bw-time 300ms").findings()
    assert findings in ([("target", "rxe2")], [("device", "rxe2")])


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


def test_a_silently_dead_device_waits_for_its_peers_side_by_side(lab):
    lab.shell("fabric 7; drop 5 '*' 'udp dport 4791'; drop '*' 5 'udp dport 4791'")
    run = lab.run("--cases put.1k,get.1k --retry-count 7").exited(1)
    assert run.findings() == [("device", "rxe5")]
    assert all((status == "pass") == ("rxe5" not in pair)
               for pair, status in run.statuses().items())
    shared = ["own_counters" in (run.path / attempt["evidence"]).read_text()
              for attempt in run.attempts(outcome="fail")]
    assert not shared[0] and sum(shared) >= 12
