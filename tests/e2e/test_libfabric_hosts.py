"""Real libfabric over tcp, between "hosts" that are network namespaces. Nothing is emulated."""

import pytest

from fabric_hosts import FIND_STALLS, bytes_sent, run_on_hosts
from test_schemas import check_run

pytestmark = pytest.mark.unsanitized

MIB = 1 << 20
SYN_FROM_A = "ip saddr 10.1.0.1 tcp flags & (syn | ack) == syn"
# By default, Linux answers ARP on any interface for all its addresses, and either answer may win.
OTHER_INTERFACE_ANSWERS = """
ip link add name b-spare up master data type veth peer name spare address 02:00:00:00:00:09 netns b
ip -n a neighbour add 10.1.0.2 lladdr 02:00:00:00:00:09 dev data
ip -n b address add 10.1.0.9/24 dev spare
ip -n b link set dev spare up
ip netns exec b sysctl -q net.ipv4.conf.{all,spare}.rp_filter=0
"""


def named(run):
    return [(f["kind"], *f["devices"]) for f in run.json("summary.json")["findings"]]


@pytest.mark.timed
def test_one_direction_that_is_dropped_is_one_path(tmp_path, pairqual):
    run = run_on_hosts(tmp_path, "a b c", "--devices data --cases put.1k,get.1k --retests 0 "
                       "--error-wait 0", f"drop b '{SYN_FROM_A}'").exited(1)
    assert named(run) == [("path", "a/data", "b/data")]
    assert {(a["initiator"], a["target"], a["fault"]) for a in run.attempts(outcome="fail")} == {
        ("a/data", "b/data", "stall")}
    assert len(run.attempts(outcome="pass", purpose="planned")) == 10
    (queue,) = run.evidence(case="put.1k")["initiator"]["queues"]
    request = queue["unaccepted_request"]
    assert (queue["posted"], request["opcode"], request["length_bytes"]) == (0, "write", 1024)
    assert queue["unaccepted_tries"] > 1
    assert "did not accept" in pairqual("explain", run.path).stdout
    check_run(run.path)


def test_large_requests_on_queues_that_connect_in_turn_never_beat_the_link(tmp_path):
    shape = "for host in a b; do tc -n $host qdisc add dev data root {}; done".format(
        "tbf rate 200mbit burst 32kb latency 20ms")
    run = run_on_hosts(tmp_path, "a b", "--from a/data --to b/data --cases bw.put,bw.get "
                       "--bw-size 2M --bw-depth 1 --bw-qps 8 --stall-timeout 20s", shape)
    assert [0 < attempt["gbps"] < 0.2 for attempt in run.exited(0).attempts()] == [True, True]


def test_257_mib_cross_the_cable_as_256_and_1(tmp_path):
    run = run_on_hosts(tmp_path, "a b", "--from a/data --to b/data --cases put.chunked,get.chunked")
    assert [(a["outcome"], a["bytes_verified"], a["request_bytes"]) for a in run.attempts()] == [
        ("pass", 257 * MIB, 256 * MIB)] * 2
    run.exited(0)
    for host in "ab":  # a sends the PUT, and b answers the GET
        sent = bytes_sent(tmp_path, host)
        assert 257 * MIB < sent["data"] < 2 * 257 * MIB
        assert sent["lo"] + sent["manage"] < 2 * MIB


@pytest.mark.timed
def test_a_path_that_stops_in_the_middle_is_a_stall(tmp_path):
    run = run_on_hosts(tmp_path, "a b", f"--from a/data --to b/data --cases put.64k --retests 0 "
                       f"{FIND_STALLS}", "drop b 'meta length gt 1000'").exited(1)
    evidence = run.evidence()
    assert evidence["first_fault"]["kind"] == "stall"
    (queue,) = evidence["initiator"]["queues"]
    assert (queue["posted"], queue["completed"], queue["unaccepted_tries"]) == (1, 0, 0)


@pytest.mark.parametrize("commands, reason", [
    pytest.param("ip -n b route add 10.1.0.1 via 10.0.0.1", "leaves by manage", id="way-back"),
    pytest.param("ip -n a rule add from 10.1.0.1 table 7; "
                 "ip -n a route add default via 10.0.0.2 table 7", "leaves by manage", id="rule"),
    pytest.param(OTHER_INTERFACE_ANSWERS, "another interface", id="arp"),
    pytest.param("ip -n a address add 10.1.0.2/32 dev lo", "both hosts", id="same-address"),
])
def test_traffic_that_avoids_the_interface_is_no_pass(tmp_path, commands, reason):
    run = run_on_hosts(tmp_path, "a b", "--from a/data --to b/data --cases put.1k,get.1k", commands)
    assert [a["outcome"] for a in run.exited(3).attempts()] == ["error"] * 2
    assert all(reason in a["reason"] and a["remedy"] for a in run.attempts())


def test_a_get_whose_data_avoids_the_interface_is_no_pass(tmp_path):
    run = run_on_hosts(tmp_path, "a b", "--from b/data --to a/data --cases get.64k",
                       OTHER_INTERFACE_ANSWERS)
    (attempt,) = run.exited(3).attempts()
    assert attempt["outcome"] == "error" and "another interface" in attempt["reason"]


def test_a_target_that_cannot_accept_every_connection_is_no_dead_path(tmp_path):
    # Enough files for its 32 endpoints, but not for their sockets too.
    run = run_on_hosts(tmp_path, "a b", "--from a/data --to b/data --cases put.many-qps",
                       "sed -i '2i [[ $1 != b ]] || ulimit -n 280' shell")
    (attempt,) = run.exited(3).attempts()
    assert attempt["outcome"] == "error" and "ulimit" in attempt["remedy"]


def test_with_no_devices_named_only_pairs_on_one_network_pass(tmp_path):
    run = run_on_hosts(tmp_path, "a b", "--cases put.1k").exited(0)
    assert {(a["initiator"], a["target"]) for a in run.attempts(outcome="pass")} == {
        (f"{one}/{name}", f"{other}/{name}") for one, other in ("ab", "ba")
        for name in ("data", "manage")}
    assert run.attempts(outcome="fail") == []


def test_a_route_for_a_source_counts_only_for_a_provider_that_binds_to_it(tmp_path):
    routes = ("ip -n a route add 10.1.0.2 via 10.0.0.2; ip -n a rule add from 10.1.0.1 table 7; "
              "ip -n a route add 10.1.0.0/24 dev data table 7")
    runs = {}
    for provider in "tcp", "sockets":
        (tmp_path / provider).mkdir()
        runs[provider] = run_on_hosts(tmp_path / provider, "a b", "--from a/data --to b/data "
                                      "--cases put.64k", routes, provider)
    runs["tcp"].exited(0)
    assert bytes_sent(tmp_path / "tcp", "a")["data"] > 64 << 10
    (attempt,) = runs["sockets"].exited(3).attempts()
    assert "leaves by manage" in attempt["reason"]
