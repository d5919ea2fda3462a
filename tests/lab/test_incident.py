"""The reference fault, and its evidence, on real verbs."""

from runs import PROGRAM

MPIRUN = "mpirun -q --oversubscribe -n 2"
INCIDENT = "--devices 5,6,7 --cases put.1k,get.1k,put.chunked"
TWO_HOSTS = "mpirun_hosts -q --host alpha,beta"


def test_the_transport_contract_holds_on_verbs(lab):
    suite = PROGRAM.parent / "tests" / "transport_contract_tests"
    output = lab.shell(f"fabric 2; PAIRQUAL_CONTRACT_DEVICES=rxe0,rxe1 {suite}").stdout
    assert "PASSED" in output and "SKIPPED" not in output


def test_dropped_requests_give_the_table_of_the_incident(lab):
    lab.shell("fabric 8; drop_requests 5 6")
    run = lab.run(INCIDENT, MPIRUN).exited(1)
    assert run.findings() == [("path", "rxe5", "rxe6")]
    for initiator, target, outcome in [(5, 6, "fail"), (6, 5, "pass"), (5, 7, "pass")]:
        attempts = run.attempts(
            initiator=f"lab/rxe{initiator}", target=f"lab/rxe{target}", purpose="planned"
        )
        assert {a["case"]: a["outcome"] for a in attempts} == dict.fromkeys(
            ["put.1k", "get.1k", "put.chunked"], outcome
        )
    chunked = run.attempts(case="put.chunked", outcome="pass")[0]
    assert chunked["bytes_verified"] == 257 << 20
    assert chunked["request_bytes"] in (256 << 20, 8 << 20)  # Linux 6.1's rxe allows only 8 MiB
    assert not run.json("summary.json")["synthetic"]

    evidence = run.evidence(case="put.1k")
    assert evidence["data_landed"] == "none"
    assert evidence["first_fault"]["completion"]["status"] == 12
    queue = evidence["initiator"]["queues"][0]
    assert (queue["state"], queue["posted"], queue["completed"]) == ("ERR", 1, 0)
    assert evidence["target"]["queues"][0]["state"] == "RTS"
    assert "retry_exceeded_err" in [c["name"] for c in evidence["initiator"]["counters"]]
    assert run.evidence(case="put.chunked")["initiator"]["queues"][0]["flushed"] >= 1

    lab.shell("heal")
    assert lab.run("--devices 5,6,7 --cases put.1k,get.1k", MPIRUN).exited(0).findings() == []


def test_eight_devices_pass_on_one_host(lab):
    lab.shell("fabric 8")
    run = lab.run("--level quick").exited(0)
    assert list(run.statuses().values()) == ["pass"] * 56
    host = run.json("run.json")["inventories"][0]["hosts"][0]
    device = host["devices"][3]
    assert (device["driver"], device["gid"]) == ("rdma_rxe", "::ffff:192.0.2.4")
    assert device["provider"].startswith("librxe") and device["firmware"] == "unknown"
    assert host["versions"]["rdma_core"] in host["packages"]["libibverbs1"]


def test_eight_devices_pass_on_two_hosts(lab):
    lab.shell("fabric 8")
    run = lab.run("--level quick --devices alpha/0-3,beta/4-7", TWO_HOSTS).exited(0)
    assert list(run.statuses().values()) == ["pass"] * 56
    assert run.attempts(initiator="alpha/rxe0", target="beta/rxe7", outcome="pass")
    assert run.json("run.json")["warnings"] == []


def test_mpi_over_a_device_under_test_is_a_warning(lab):
    lab.shell("fabric 2")
    run = lab.run("--cases put.1k --devices alpha/0,beta/1", f"MPI_INTERFACES=e0 {TWO_HOSTS}")
    assert "MPI's TCP traffic may share 1 device under test (alpha/rxe0)" in run.process.stderr


def test_dropped_replies_show_that_all_data_landed(lab):
    lab.shell("fabric 2; drop_replies 0 1")
    run = lab.run("--from 0 --to 1 --cases put.1k --retests 0").exited(1)
    assert run.evidence()["data_landed"] == "all"


def test_endless_retries_are_a_stall_with_the_queues_intact(lab):
    lab.shell("fabric 2; drop_requests 0 1")
    run = lab.run(
        "--from 0 --to 1 --cases put.1k,put.chunked --retests 0 --retry-count 7 "
        "--error-wait 0 --on-fault 'rdma res show qp link $PAIRQUAL_DEVICE'"
    ).exited(1)
    for case in ("put.1k", "put.chunked"):
        evidence = run.evidence(case=case)
        assert evidence["first_fault"]["kind"] == "stall"
        assert evidence["first_fault"]["seconds_without_progress"] >= 2
        assert evidence["data_landed"] == "none"
        queue = evidence["initiator"]["queues"][0]
        assert (queue["state"], queue["completed"]) == ("RTS", 0)
        assert queue["posted"] == len(queue["outstanding"]) >= 1
        assert f"lqpn {queue['qpn']} " in evidence["initiator"]["collector"]["output"]
        assert evidence["cleanup"]["initiator"]["flushed"] == queue["posted"]


def test_the_devices_own_error_joins_a_stalls_timeline(lab):
    lab.shell("fabric 2; drop_requests 0 1")
    # Seven waits of 0.54 s end after the stall is called.
    run = lab.run("--from 0 --to 1 --cases put.1k --retests 0 --qp-timeout 17 --error-wait 20s")
    evidence = run.exited(1).evidence()
    assert evidence["first_fault"]["kind"] == "stall"
    assert [fault["completion"]["status"] for fault in evidence["consequences"]] == [12]


def test_a_slow_link_is_not_a_stall(lab):
    lab.shell("fabric 2; slow 1 8mbit")
    (attempt,) = lab.run("--from 0 --to 1 --op put --size 5M --qp-timeout 18").exited(0).attempts()
    assert attempt["request_bytes"] == 5 << 20 and attempt["gbps"] < 0.009


def test_planted_wrong_data_is_caught_around_verbs(lab):
    lab.shell("fabric 4")
    run = lab.run(
        "--from 0 --cases put.64k,get.64k --retests 0 --inject data-mismatch:0:1 "
        "--inject missing-byte:0:2 --inject swapped-chunks:0:3"
    ).exited(1)
    assert run.json("summary.json")["synthetic"]
    for target, kind, offset in [
        (1, "flipped", 32768),
        (2, "untouched", 65535),
        (3, "misplaced", 0),
    ]:
        for case in ("put.64k", "get.64k"):
            mismatch = run.evidence(target=f"lab/rxe{target}", case=case)["first_fault"]["mismatch"]
            assert (mismatch["kind"], mismatch["first_offset_bytes"]) == (kind, offset)
