"""Networks that are not flat and steady: what a pass leaves untested, and what a failure names."""

SMALL = "--cases put.1k,get.1k"


def warnings_of(run):
    return " | ".join(run.json("run.json")["warnings"])


def text_of(run):
    return " ".join(run.process.stdout.split())


def test_a_link_that_goes_down_for_a_moment_is_its_devices_fault(lab):
    lab.shell("fabric 4")
    flap = ("(until rdma resource show qp link rxe2/1 | grep -q 'RC state RTS'; do :; done; "
            "sleep 1; ip link set p2 down; sleep 0.3; ip link set p2 up) &")
    run = lab.run("--cases bw.put --bw-time 3s --from 2 --to 0", launcher=flap)
    assert run.findings() == [("device", "rxe2")]
    assert "link went down" in text_of(run) and "chance" not in text_of(run)


def test_a_neighbour_entry_with_another_ports_mac_is_named(lab):
    lab.shell("fabric 4; ip neighbour replace 192.0.2.3 lladdr 02:00:00:00:00:04 dev e0")
    run = lab.run(SMALL).exited(1)
    route = run.evidence(initiator="lab/rxe0", target="lab/rxe2")["initiator"]["route"]
    assert (route["neighbour_mac"], route["peer_mac"]) == ("02:00:00:00:00:04", "02:00:00:00:00:03")
    assert route["neighbour_is_not_the_peer"]
    assert run.findings() == [("pair", "rxe0", "rxe2")]
    assert "neighbour" in text_of(run) and "02:00:00:00:00:04" in text_of(run)
    explained = lab.shell(f"pairqual explain {run.path.name}", check=False).stdout
    assert "which is not the peer's" in " ".join(explained.split())


def test_a_switch_that_passes_one_traffic_class_gives_the_settings_to_try(lab):
    lab.shell("fabric 4; drop '*' '*' 'ip dscp != 26'")
    run = lab.run(SMALL).exited(1)
    assert [finding[0] for finding in run.findings()] == ["fabric"]
    for flag in ("--tclass", "--gid-index", "--mtu"):
        assert flag in text_of(run)
    lab.run(f"{SMALL} --tclass 106").exited(0)


def test_a_port_with_no_ipv4_address_is_not_passed_in_silence(lab):
    lab.shell("sysctl -qw net.ipv6.conf.{all,default}.accept_dad=0; fabric 3; "
              "ip address del 192.0.2.2/24 dev e1; sleep 1")
    run = lab.run(SMALL).exited(0)
    assert "link-local" in warnings_of(run) and "lab/rxe1" in warnings_of(run)
    for attempt in run.attempts():
        with_it = "lab/rxe1" in (attempt["initiator"], attempt["target"])
        assert attempt["address_kind"] == ("RoCE v2 IPv6 link-local" if with_it else "RoCE v2 IPv4")
        assert attempt["pkey"] == "0xffff"
    # With a subnet named, the port that lost its address does not just drop out.
    assert lab.run(f"{SMALL} --subnet 192.0.2.0/24").exited(3).findings() == [
        ("environment", "rxe1")]


def test_an_address_that_is_lost_in_mid_run_is_said(lab):
    lab.shell("sysctl -qw net.ipv6.conf.{all,default}.accept_dad=0; fabric 2")
    lose = ("(until grep -qs . /tmp/run*/attempts.jsonl; do sleep 0.05; done; "
            "ip address del 192.0.2.2/24 dev e1) &")
    lab.shell("rm -rf /tmp/run*")
    run = lab.run("--cases put.1k --duration 5s", launcher=lose)
    assert run.attempts()[-1]["address_kind"] == "RoCE v2 IPv6 link-local"
    assert "link-local" in text_of(run)


def test_a_second_subnet_is_said_to_be_untested_and_can_be_chosen(lab):
    lab.shell("""fabric 3
        for n in 0 1; do
          ip link add link e$n name e$n.7 up type vlan id 7
          ip address add 203.0.113.$((n + 1))/24 dev e$n.7
          ip route add 203.0.113.0/24 dev e$n.7 table $((100 + n))
          ip rule add pref 20 iif lo from 203.0.113.$((n + 1)) lookup $((100 + n))
        done
        sleep 1""")
    for choice in ("--subnet 203.0.113.0/24", "--interface 'e*.7'"):
        assert set(lab.run(f"{SMALL} {choice}").exited(0).statuses()) == {
            ("rxe0", "rxe1"), ("rxe1", "rxe0")}
    lab.shell("drop '*' '*' 'vlan id 7'")
    assert "--subnet 203.0.113.0/24" in warnings_of(lab.run(SMALL).exited(0))
    broken = lab.run(f"{SMALL} --subnet 203.0.113.0/24").exited(1)
    assert "--subnet 203.0.113.0/24" in text_of(broken), "the command that reproduces it"
    assert "no port fits --subnet" in lab.run("--subnet 10.0.0.0/8").exited(3).process.stderr


def test_unlike_mtus_are_said(lab):
    lab.shell("fabric 3; ip link set e1 mtu 1500")
    assert "1024 (on lab/rxe1)" in warnings_of(lab.run(SMALL).exited(0))


def test_a_healthy_fabric_gets_no_warning(lab):
    lab.shell("fabric 2")
    run = lab.run("--cases put.1k,order.fence,bw.put --bw-time 100ms").exited(0)
    assert warnings_of(run) == ""
    assert {a["case"]: a.get("relaxed_ordering") for a in run.attempts()} == {
        "put.1k": None, "order.fence": None, "bw.put": True}
    strict = lab.run("--cases bw.put --bw-time 100ms --no-relaxed-ordering").exited(0)
    assert strict.attempts()[0]["relaxed_ordering"] is False
