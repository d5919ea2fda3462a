"""--vary on real verbs: each value reaches the wire, and the finding names it."""

QUICK = "--retests 1 --error-wait 0 --stall-timeout 0.5"


def only_finding(run):
    (finding,) = run.json("summary.json")["findings"]
    return finding


def test_an_mtu_black_hole_is_one_finding_with_its_device_and_value(lab):
    lab.shell("fabric 4; small_mtu 2")
    run = lab.run(f"--cases put.1k,put.64k,get.64k --vary mtu=1024,4096 {QUICK}").exited(1)
    assert run.findings() == [("device", "rxe2")]
    assert "fails only with mtu=4096" in only_finding(run)["summary"]
    assert {a["variant"]["mtu"] for a in run.attempts(outcome="fail")} == {"4096"}


def test_the_next_step_of_a_failure_that_follows_size_shows_the_cause(lab):
    lab.shell("fabric 3; small_mtu 2")
    finding = only_finding(lab.run(f"--cases put.1k,put.64k {QUICK}").exited(1))
    assert "--vary size=1K..64K --vary mtu=1024,4096" in finding["next_step"]
    sweep = lab.run(finding["next_command"].removeprefix("pairqual run") + " --retests 1").exited(1)
    assert "only with mtu=4096 and size=2048 to 65536" in only_finding(sweep)["summary"]


def test_a_traffic_class_that_no_switch_passes_is_a_setting(lab):
    lab.shell("fabric 3; drop '*' '*' 'ip dscp != 26'")
    run = lab.run(f"--level quick --vary tclass=0,106 {QUICK}").exited(1)
    assert run.findings() == [("setting",)]
    assert only_finding(run)["summary"].startswith("setting tclass=0: ")
    assert all(a["outcome"] == "pass" for a in run.attempts(variant={"tclass": "106"}))


def test_each_gid_and_each_way_to_connect_is_really_used(lab):
    lab.shell("sysctl -qw net.ipv6.conf.{all,default}.accept_dad=0; fabric 2; sleep 1")
    run = lab.run(f"--from 0 --to 1 --cases put.1k --vary gid-index=0,1,9 {QUICK}").exited(3)
    assert [(a["outcome"], a.get("address_kind")) for a in run.attempts(purpose="planned")] == [
        ("pass", "RoCE v2 IPv6 link-local"), ("pass", "RoCE v2 IPv4"), ("error", None)]
    run = lab.run(f"--from 0 --to 1 --cases put.1k --vary rdma-cm=no,yes {QUICK}").exited(0)
    assert ["pkey" in attempt for attempt in run.attempts()] == [True, False]


def test_a_size_sweep_gives_a_curve(lab):
    lab.shell("fabric 2")
    run = lab.run("--from 0 --to 1 --cases bw.put,lat.put --bw-time 100ms --bw-depth 8 "
                  "--vary size=64..64K --retests 0").exited(0)
    speeds = [attempt["gbps"] for attempt in run.attempts(case="bw.put")]
    times = [attempt["latency"]["p50_us"] for attempt in run.attempts(case="lat.put")]
    assert len(speeds) == len(times) == 11
    assert speeds[-1] > 5 * speeds[0] and times[-1] > times[0]
