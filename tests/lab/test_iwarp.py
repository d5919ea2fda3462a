"""A second real provider: software iWARP, which connects through rdma_cm and runs over TCP."""

import json

import pytest

from guest import Guest
from test_catalogue import needs_a_fabric

# What siw cannot do, and the words that must say so.
NOT_APPLICABLE = {
    "atomic.compare-swap": "atomics",
    "atomic.fetch-add": "atomics",
    "domains.isolation": "report a refusal",
    "get.segments": "segments",
    "put.immediate": "immediate data",
}


@pytest.fixture(scope="module")
def old_guest(tmp_path_factory):
    """Before Linux 6.6, an iWARP port's GID names no interface."""
    guest = Guest(tmp_path_factory.mktemp("lab"), "6.1", "4G")
    yield guest
    guest.stop()


@pytest.fixture(params=[
    "usual", pytest.param("6.1", marks=[pytest.mark.long, pytest.mark.xdist_group("old_guest")])])
def iwarp(request):
    """The lab, and then the same with Linux 6.1."""
    if request.param == "usual":
        return request.getfixturevalue("lab")
    guest = request.getfixturevalue("old_guest")
    guest.shell("clear_fabric")
    return guest


def run_cases(lab, wanted):
    """Gives the reasons of the cases that were skipped. All others passed."""
    cases = json.loads(lab.shell("fabric 2 siw; pairqual cases --format json").stdout)
    names = [case["name"] for case in cases if wanted(case) and not needs_a_fabric(case)]
    run = lab.run(f"--from 0 --to 1 --cases {','.join(names)} --bw-time 100ms", timeout=3000)
    skipped = {a["case"]: a["reason"] for a in run.attempts(outcome="skip")}
    passed = [a["case"] for a in run.attempts(outcome="pass")]
    assert sorted([*passed, *skipped]) == sorted(names), run.process.stdout
    assert run.findings() == []
    return skipped


def is_small(case):
    return case["memory_bytes"] < 64 << 20


def test_the_small_cases(iwarp):
    skipped = run_cases(iwarp, is_small)
    assert set(skipped) == set(NOT_APPLICABLE)
    assert all(words in skipped[case] for case, words in NOT_APPLICABLE.items()), skipped


@pytest.mark.long
@pytest.mark.alone
def test_the_large_cases(lab):
    assert run_cases(lab, lambda case: case["level"] != "by-name" and not is_small(case)) == {}


@pytest.mark.long
@pytest.mark.alone
def test_a_healthy_fabric_passes_under_load(lab):
    lab.shell("fabric 4 siw")
    run = lab.run("--cases 'load.*' --bw-size 16K --bw-depth 4 --bw-time 400ms --strict")
    assert run.exited(0).findings() == []
    assert {one["case"] for one in run.json("summary.json")["load"]} == {
        "load.pairs", "load.incast"}


def test_more_messages_than_receives(iwarp):
    iwarp.shell("fabric 2 siw")
    for flags in "--op send --size 256K --chunk 1K --qps 3", "--cases soak --seed 1 --repeat 6":
        run = iwarp.run(f"--from 0 --to 1 {flags}").exited(0)
        assert {a["outcome"] for a in run.attempts()} == {"pass"}


def test_dropped_data_gives_the_finding_of_the_incident(iwarp):
    iwarp.shell("fabric 3 siw; drop_data 0 1")
    run = iwarp.run("--cases put.1k,get.1k --error-wait 0").exited(1)
    assert run.findings() == [("path", "siw0", "siw1")]
    assert all(a["directed"] for a in run.attempts())
    assert {pair for pair, status in run.statuses().items() if status != "pass"} == {
        ("siw0", "siw1")}
    assert len(run.attempts(initiator="lab/siw0", target="lab/siw1", outcome="pass")) == 0
    evidence = run.evidence(case="put.1k")
    assert (evidence["first_fault"]["kind"], evidence["data_landed"]) == ("stall", "none")


def test_a_handshake_that_gets_no_answer_blames_no_device(iwarp):
    iwarp.shell("fabric 2 siw; drop 0 1 'ip protocol tcp'")
    run = iwarp.run("--from 0 --to 1 --cases put.many-qps --retests 0").exited(1)
    (attempt,) = run.attempts()
    assert (attempt["fault"], attempt["directed"]) == ("connect", False)
    assert [finding[0] for finding in run.findings()] == ["ambiguous"]


def test_traffic_that_would_never_leave_the_host_does_not_pass(iwarp):
    iwarp.shell("stock_fabric 2 siw; allow_local_pairs")
    assert iwarp.run("--cases put.1k").exited(3).findings() == [("environment", "siw0", "siw1")]
    iwarp.run("--cases put.1k --pairs loopback").exited(0)


@pytest.mark.parametrize("fabric, interface, address", [
    ("fabric_vlan", "e1.7", "::ffff:192.0.2.2"), ("fabric_ipv6", "e1", "2001:db8::2")])
def test_addresses_are_found(iwarp, fabric, interface, address):
    iwarp.shell(f"{fabric} 2 siw")
    run = iwarp.run("--cases put.1k").exited(0)
    device = run.json("run.json")["inventories"][0]["hosts"][0]["devices"][1]
    assert (device["driver"], device["netdev"], device["gid"]) == ("siw", interface, address)
    assert device["mac"] == "02:00:00:00:00:02"
