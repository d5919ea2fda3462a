"""Planted faults: the right first fault, its evidence, and the rest of the matrix finished."""

from concurrent.futures import ThreadPoolExecutor

import pytest

QUICKLY = "--stall-timeout 300ms --error-wait 0 --hang-timeout 1500ms"
CALLS = ["open", "register", "create", "connect", "post", "poll", "destroy"]
REFUSALS = {
    "open": "device-error@open",
    "register": "device-error@register",
    "create": "device-error@create",
    "connect": "connect",
    "post": "device-error@post",
    "poll": "device-error@poll",
    "destroy": "teardown",
}
PLANTED = [
    *[(f"{kind}@{phase}", kind, phase) for kind in ("hang", "crash") for phase in CALLS],
    *[(planted, planted.split("@")[0], phase) for phase, planted in REFUSALS.items()],
    ("stall", "stall", "poll"),
    ("completion-error", "completion-error", "poll"),
    ("data-mismatch", "data-mismatch", "verify"),
]


@pytest.mark.parametrize("end", ["initiator", "target"])
def test_every_fault_at_every_phase(sim, end):
    # In this case both ends post, so every phase happens at both.
    def plant(planted):
        return sim(
            f"--sim-devices 3 --cases get.bidirectional --retests 0 {QUICKLY} "
            f"--inject {planted[0]}@{end}:0:1"
        )

    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(plant, PLANTED))
    for (planted, kind, phase), run in zip(PLANTED, runs):
        (failed,) = run.exited(1).attempts(outcome="fail")
        assert len(run.attempts(outcome="pass")) == 5, planted
        first = run.evidence()["first_fault"]
        assert (failed["fault"], first["kind"], first["phase"], first["end"]) == (
            kind,
            kind,
            phase,
            end,
        ), planted
        local = kind in ("hang", "crash", "teardown", "device-error")
        assert failed.get("failed_end") == (end if local else None), planted
        if local:
            assert run.findings() == [("device", "sim0" if end == "initiator" else "sim1")], planted


@pytest.mark.unsanitized
@pytest.mark.parametrize("case", ["put.chunked", "get.chunked"])
@pytest.mark.parametrize(
    "planted, kind, offset, count",
    [
        ("data-mismatch", "flipped", (256 << 20) + (512 << 10), 1),
        ("missing-byte", "untouched", (257 << 20) - 1, 1),
        ("overrun", "overrun", 257 << 20, 1),
        ("swapped-chunks", "misplaced", 256 << 20, None),
    ],
)
def test_wrong_data_is_caught_with_its_offset(sim, case, planted, kind, offset, count):
    run = sim(f"--from 0 --to 1 --retests 0 --cases {case} --inject {planted}:0:1").exited(1)
    mismatch = run.evidence()["first_fault"]["mismatch"]
    assert mismatch["kind"] == kind
    assert str(mismatch["first_offset_bytes"]) in run.attempts()[0]["reason"]
    assert mismatch["first_offset_bytes"] == offset
    if count:
        assert mismatch["wrong_bytes"] == count
    else:
        assert mismatch["belongs_at_offset_bytes"] - mismatch["first_offset_bytes"] == 512 << 10


def test_bandwidth_cases_verify_their_buffers(sim):
    run = sim("--from 0 --to 1 --retests 0 --cases bw.* --bw-time 50ms --inject data-mismatch:0:1")
    assert [a.get("fault") for a in run.exited(1).attempts()] == ["data-mismatch"] * 2


def test_a_stall_is_retested_and_the_levels_heavier_cases_are_left_out(sim, pairqual):
    run = sim(f"--level quick {QUICKLY} --inject stall:1:2").exited(1)
    assert run.findings() == [("path", "sim1", "sim2")]
    on_path = [
        a for a in run.attempts() if a["initiator"].endswith("1") and a["target"].endswith("2")
    ]
    assert sorted((a["purpose"], a["outcome"]) for a in on_path) == (
        [("planned", "fail")] * 2 + [("planned", "skip")] * 4 + [("retest", "fail")] * 2
    )
    evidence = run.evidence()
    (queue,) = evidence["initiator"]["queues"]
    (request,) = queue["outstanding"]
    assert (queue["state"], queue["posted"], queue["completed"]) == ("RTS", 1, 0)
    assert (request["opcode"], request["length_bytes"]) == ("write", 1024)
    assert set(queue) <= set(evidence["queue_field_sources"])
    assert [step["state"] for step in evidence["steps"]] == [
        "completed",
        "failed",
        "waiting",
        "waiting",
    ]
    assert evidence["cleanup"]["target"]["released"] == dict.fromkeys(
        ["qp", "cq", "mr", "pd", "memory"], 1
    )
    assert (
        "1 request posted, 0 completed"
        in pairqual("explain", run.path, "--from", 1, "--to", 2).stdout
    )


def test_long_lists_are_bounded_and_say_so(sim):
    run = sim(
        f"--from 0 --to 1 --retests 0 --cases put.deep,put.many-qps {QUICKLY} --inject stall:0:1"
    )
    (queue,) = run.evidence(case="put.deep")["initiator"]["queues"]
    assert (len(queue["outstanding"]), queue["outstanding_omitted"]) == (32, 992)
    assert run.evidence(case="put.many-qps")["initiator"]["queues_omitted"] == 16


@pytest.mark.parametrize(
    "op, size", [("put", "8M"), ("get", "8M"), pytest.param("put", "256M", marks=pytest.mark.long)]
)
def test_a_slow_request_is_not_a_stall(sim, op, size):
    timeout = "" if size == "256M" else "--stall-timeout 500ms"
    (attempt,) = (
        sim(f"--from 0 --to 1 --op {op} --size {size} {timeout} --inject slow:0:1")
        .exited(0)
        .attempts()
    )
    assert attempt["gbps"] < 0.042


def test_a_lost_workers_ledger_is_saved(sim):
    evidence = sim(
        f"--from 0 --to 1 --retests 0 --cases put.1k {QUICKLY} --inject hang@poll:0:1"
    ).evidence()
    assert evidence["first_fault"]["call"] == "poll"
    assert evidence["initiator"]["queues"][0]["outstanding"][0]["length_bytes"] == 1024
    assert evidence["cleanup"]["initiator"]["leaked"]["qp"] == 1
    assert evidence["cleanup"]["target"]["finished"]


@pytest.mark.parametrize(
    "later, kind",
    [
        ("hang@capture", "hang"),
        ("crash@capture", "crash"),
        ("hang@destroy", "hang"),
        ("teardown", "teardown"),
    ],
)
def test_what_follows_a_fault_is_a_consequence(sim, later, kind):
    run = sim(
        f"--from 0 --to 1 --retests 0 --cases put.1k {QUICKLY} "
        f"--inject stall:0:1 --inject {later}:0:1"
    )
    evidence = run.exited(1).evidence()
    assert evidence["first_fault"]["kind"] == "stall"
    assert [fault["kind"] for fault in evidence["consequences"]] == [kind]
    assert evidence["data_landed"] == "none" and evidence["initiator"]["queues"][0]["posted"] == 1


def test_a_device_that_keeps_crashing_is_retired_once(sim):
    run = sim(
        "--sim-devices 6 --level quick "
        "--inject crash@register:2:* --inject crash@register@target:*:2"
    )
    assert run.exited(1).findings() == [("device", "sim2")]
    assert len(run.attempts(case="device.check")) == 1
    statuses = run.statuses()
    assert all(status == "pass" for pair, status in statuses.items() if "sim2" not in pair)
    assert "untested" in statuses.values()


def test_a_role_in_which_a_device_crashed_is_not_called_untested(sim):
    run = sim("--sim-devices 7 --level quick --stall-timeout 200ms --error-wait 0 "
              "--inject stall:6:* --inject crash@open@target:*:6")
    told = " ".join(run.exited(1).process.stdout.split())
    assert "sim6 fails as target in another way" in told and "untested as target" not in told


def test_the_collector_runs_at_both_ends_while_the_workers_live(sim):
    collector = (
        'kill -0 "$PAIRQUAL_WORKER_PID" && echo "$PAIRQUAL_END $PAIRQUAL_DEVICE $PAIRQUAL_FAULT"'
    )
    run = sim(
        "--from 0 --to 1 --retests 0 --cases put.1k --inject completion-error:0:1 --on-fault",
        collector,
    )
    assert run.evidence()["initiator"]["collector"]["output"] == "initiator sim0 completion-error\n"
    assert run.evidence()["target"]["collector"]["output"] == "target sim1 completion-error\n"


def test_a_collector_that_never_ends_meets_its_deadline(sim):
    run = sim(
        "--from 0 --to 1 --retests 0 --cases put.1k --inject connect:0:1 "
        "--on-fault-timeout 300ms --on-fault yes"
    )
    collector = run.exited(1).evidence()["target"]["collector"]
    assert "deadline" in collector["result"]
    assert len(collector["output"]) == 65536 and collector["output_omitted_bytes"] > 0


def test_stop_on_fault(sim):
    run = sim("--pair 0,1 --level quick --inject completion-error:0:1 --stop-on-fault").exited(1)
    assert len(run.attempts()) == 1 and run.json("run.json")["state"] == "incomplete"


def test_a_retest_never_erases_a_failure(sim):
    run = sim(
        "--cases put.1k --repeat 30 --seed 1 --host-name h --inject completion-error:0:1:0.3"
    ).exited(1)
    assert run.statuses()[("sim0", "sim1")] == "flaky"


def test_a_sample_finds_a_bad_device_through_controls(sim):
    run = sim(
        "--sim-devices 16 --cases put.1k --pairs sample:1 --inject completion-error:*:5"
    ).exited(1)
    assert run.findings() == [("target", "sim5")]
    assert run.attempts(purpose="control")


def test_two_devices_are_ambiguous_and_a_named_pair_keeps_to_itself(sim):
    run = sim("--pair 0,1 --cases put.1k --inject completion-error:0:1").exited(1)
    assert run.findings() == [("ambiguous", "sim0", "sim1")]
    assert set(run.statuses()) == {("sim0", "sim1"), ("sim1", "sim0")}
