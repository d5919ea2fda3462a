"""Addressing and limits: they work with no flag, or are the environment's fault, never a pair's."""

SMALL = "--cases put.1k,get.1k"
AS_A_USER = (
    "chmod a+rw /dev/infiniband/*; ulimit -l {limit}; "
    "setpriv --reuid 65534 --regid 65534 --clear-groups"
)


def device_of(run, index):
    return run.json("run.json")["inventories"][0]["hosts"][0]["devices"][index]


def test_no_device(lab):
    process = lab.run("").exited(3).process
    assert "no RDMA device on lab" in process.stderr and "--backend sim" in process.stderr


def test_containers_gids_are_passed_over(lab):
    lab.shell("fabric 2; for n in 1 2 3; do container 0 c$n 192.0.2.10$n; done")
    device = device_of(lab.run(SMALL).exited(0), 0)
    assert device["gid"] == "::ffff:192.0.2.1"
    foreign = {gid["gid"]: gid["index"] for gid in device["rejected_gids"]}
    assert {f"::ffff:192.0.2.10{n}" for n in (1, 2, 3)} <= set(foreign)

    forced = lab.run(f"{SMALL} --gid-index rxe0={foreign['::ffff:192.0.2.101']}").exited(3)
    assert forced.findings() == [("environment", "rxe0")]


def test_an_address_that_moves_to_another_index_is_followed(lab):
    lab.shell("fabric 2")
    # The collector of the first, planted, fault moves the address between two attempts.
    move = (
        "[ $PAIRQUAL_END = target ] || { ip address del 192.0.2.1/24 dev e0; sleep 1; "
        'bash -c ". /lab/fabric.sh; container 0 c1 192.0.2.101"; sleep 1; '
        "ip address add 192.0.2.1/24 dev e0; ip route add 192.0.2.0/24 dev e0 table 100; sleep 1; }"
    )
    run = lab.run(f"--cases put.1k --retests 0 --inject completion-error:0:1 --on-fault '{move}'")
    assert run.statuses() == {("rxe0", "rxe1"): "fail", ("rxe1", "rxe0"): "pass"}
    later = lab.run(SMALL).exited(0)
    assert device_of(later, 0)["gid"] == device_of(run, 0)["gid"]
    assert device_of(later, 0)["gid_index"] != device_of(run, 0)["gid_index"]


def test_ipv6_only(lab):
    lab.shell("fabric_ipv6 2")
    assert device_of(lab.run("--level quick").exited(0), 1)["gid"] == "2001:db8::2"


def test_stock_arp_settings_are_the_environments_fault(lab):
    lab.shell("stock_fabric 3")
    run = lab.run(SMALL).exited(3)
    assert run.findings() == [("environment", "rxe0", "rxe1", "rxe2")]
    command = run.json("summary.json")["findings"][0]["next_command"]
    lab.shell(command + "; ip neighbour flush all")
    lab.run(SMALL).exited(0)


def test_memlock_limits_of_an_ordinary_user(lab):
    lab.shell("fabric 2")
    lab.run("--level quick", AS_A_USER.format(limit=8192)).exited(0)
    lab.run("--level quick", AS_A_USER.format(limit="8192; ulimit -S -l 64")).exited(0)
    run = lab.run("--level quick", AS_A_USER.format(limit=64)).exited(3)
    assert run.findings() == [("environment", "rxe0", "rxe1")]
    reason = run.attempts(case="put.64k", outcome="error")[0]["reason"]
    assert "72 KiB is needed" in reason and "allows 64 KiB" in reason


def test_kept_memory_takes_no_room_that_a_later_case_needs(lab):
    lab.shell("fabric 2")
    flags = "--from 0 --to 1 --cases put.many-qps,bw.put --bw-time 1ms --repeat 2"
    # Enough for bw.put's 16 MiB, but not for put.many-qps' 2 MiB beside it.
    lab.run(flags, AS_A_USER.format(limit=17 << 10)).exited(0)


def test_a_device_that_only_sysfs_shows(lab):
    lab.shell("fabric 3")
    hide = (
        "node=/dev/infiniband/$(ls /sys/class/infiniband_verbs | tail -1); mv $node /dev/hidden; "
        "trap 'mv /dev/hidden $node' EXIT;"
    )
    run = lab.run(SMALL, hide).exited(3)
    assert run.findings() == [("environment", "rxe2")]
    assert run.statuses()[("rxe0", "rxe1")] == "pass"


def test_a_port_that_is_down_never_passes(lab):
    lab.shell("fabric 3; unplug 2; sleep 1.5")
    by_default = lab.run(SMALL).exited(3)
    assert by_default.statuses()[("rxe0", "rxe2")] == "untested"
    assert "--devices '^rxe2'" in " ".join(by_default.process.stdout.split())
    lab.run(f"{SMALL} --devices '^rxe2'").exited(0)

    by_name = lab.run(f"{SMALL} --devices 0-2").exited(1)
    assert by_name.findings() == [("device", "rxe2")]
    assert [a["reason"] for a in by_name.attempts(outcome="fail")] == ["the port is DOWN"]


def test_rdma_cm_and_loopback(lab):
    lab.shell("fabric 2")
    through_cm = lab.run("--rdma-cm --tclass 32 --cases 'put.1k,get.64k,domains.*,send.recv'")
    assert all(a["directed"] for a in through_cm.exited(0).attempts(case="put.1k"))
    lone = lab.run("--devices 0 --level quick --sl 1 --mtu 1024").exited(0)
    assert lone.statuses() == {("rxe0", "rxe0"): "pass"}
    assert "cable and switch untested" in lone.process.stdout


def test_a_full_disk_is_a_clear_error(lab):
    lab.shell("fabric 2; mkdir -p /small; mount -t tmpfs -o size=64k tmpfs /small")
    process = lab.shell(f"pairqual run {SMALL} --repeat 1000 --out /small/run", check=False)
    assert process.returncode == 3 and "No space left on device" in process.stderr
    assert lab.shell("pairqual report --check /small/run", check=False).returncode == 3
