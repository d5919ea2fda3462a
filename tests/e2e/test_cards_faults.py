"""Faults in the doubles of both runtimes: never a pass, and only the faulty card is blamed."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from card_runs import Cards, words
from test_schemas import check_run

QUICKLY = "--stall-timeout 300ms --error-wait 0 --hang-timeout 1500ms"
ONE_PAIR = "--from 0 --to 1 --retests 0 --error-wait 0"
NO_MEMORY = {"cuda": 2, "ascend": 207001}


def side_by_side(function, items):
    with ThreadPoolExecutor(4) as pool:
        return list(zip(items, pool.map(function, items)))


def calls_of_a_healthy_run(cards, flags, *kinds):
    """Each call that takes or gives something, as the keys of a fault that strikes only it."""
    counts = Counter()
    found = []
    host = cards(flags).exited(0).host
    (survey,) = (c["pid"] for c in host.calls(call="load") if " survey " in c["command"])
    for call in host.calls():
        counts[call["call"], call["card"]] += 1
        # The survey only lists the cards. Its list is good however its runtime ends.
        if any(kind in call for kind in kinds) and not (call["pid"] == survey and "gives" in call):
            once = counts[call["call"], call["card"]]
            found.append((call["card"], f"call={call['call']}:card={call['card']}:once={once}"))
    assert len(found) >= 10
    return found


def blamed(run):
    """The cards that some finding names alone."""
    findings = run.findings() if (run.path / "summary.json").exists() else []
    return {f[1] for f in findings if len(f) == 2 and f[0] != "environment"}


def test_each_acquire_and_each_release_fails_in_turn(cards, tmp_path):
    steps = [{"op": "put", "bytes": 64}, {"op": "get", "bytes": 64, "by": "target"}]
    (tmp_path / "both.json").write_text(json.dumps({"cases": [{"name": "both", "steps": steps}]}))
    flags = f"{ONE_PAIR} --case-file both.json"
    calls = calls_of_a_healthy_run(cards, flags, "takes", "gives")
    for (card, fault), run in side_by_side(lambda c: cards(flags, faults=f"fail:{c[1]}"), calls):
        (struck,) = run.host.calls(result="planted")
        told = (fault, words(run.process))
        assert run.process.returncode in ((1, 3) if card < 0 else (1,)), told
        assert struck["call"] in words(run.process), told
        if card >= 0:
            assert blamed(run) <= {str(card)}, told
            assert {a["fault"] for a in run.attempts(outcome="fail")}.isdisjoint(
                {"hang", "crash", "stall"}), told


def test_a_lack_of_memory_at_any_acquire_is_the_environments(cards):
    flags = f"{ONE_PAIR} --cases put.1k"
    code = NO_MEMORY[cards.vendor]
    calls = [fault for card, fault in calls_of_a_healthy_run(cards, flags, "takes") if card >= 0]
    for fault, run in side_by_side(lambda f: cards(flags, faults=f"fail:{f}:code={code}"), calls):
        assert {finding[0] for finding in run.exited(3).findings()} == {"environment"}, fault
        assert "end the other jobs" in words(run.process), fault
        assert not {"memory", "import", "export", "stream", "event"} & set(run.host.still_held())


@pytest.mark.parametrize("vendor, fault, env, advice", [
    ("cuda", "cuDevicePrimaryCtxRetain:code=999", {"CARD_DOUBLE_COMPUTE_MODES": "0,2"},
     "compute mode is Prohibited"),
    ("cuda", "cuDevicePrimaryCtxRetain:code=101", {"CARD_DOUBLE_COMPUTE_MODES": "0,3"},
     "compute mode is exclusive"),
    ("cuda", "cuEventQuery:code=810", {}, "MPS server"),
    ("ascend", "aclrtSetDevice:code=507033", {}, "CANN fits the driver"),
])
def test_a_refusal_that_a_healthy_card_can_give_blames_none(pairqual, tmp_path, vendor, fault, env,
                                                            advice):
    run = Cards(vendor, pairqual, tmp_path)("--cases put.1k", env, cards=3,
                                            faults=f"fail:call={fault}:card=1").exited(3)
    assert run.findings() == [("environment", "1")]
    assert advice in words(run.process)
    assert pairqual("report", run.path, "--list", "devices").stdout == ""


@pytest.mark.parametrize("kind", ["hang", "crash"])
def test_a_call_that_hangs_or_crashes_names_its_card(cards, kind):
    def plant(role):
        return cards(f"--from 1 --to 0 --retests 0 --cases put.1k {QUICKLY}",
                     faults=f"{kind}:call={cards.call(role)}:card=1")

    for role, run in side_by_side(plant, ["allocate", "import", "poll", "free"]):
        assert run.exited(1).findings() == [("device", "1")], role
        assert [a["fault"] for a in run.attempts(outcome="fail")] == [kind], role


def test_a_stall_from_5_to_6_is_that_one_path(cards, pairqual):
    run = cards(f"--cases put.1k,get.1k {QUICKLY}", cards=8, faults="stall:card=5:peer=6").exited(1)
    assert run.findings() == [("path", "5", "6")]
    assert Counter(run.statuses().values()) == {"pass": 55, "fail": 1}
    assert {a["fault"] for a in run.attempts(outcome="fail")} == {"stall"}
    evidence = run.evidence(case="put.1k")
    (queue,) = evidence["initiator"]["queues"]
    (request,) = queue["outstanding"]
    assert (queue["state"], queue["posted"], queue["completed"]) == ("busy", 1, 0)
    assert (request["opcode"], request["length_bytes"]) == ("write", 1024)
    # The copy may still arrive, so neither end may free what it uses.
    assert all("memory" not in evidence["cleanup"][end]["released"]
               for end in ("initiator", "target"))
    told = words(pairqual("explain", run.path, "--from", 5, "--to", 6))
    assert "none of the 1 KiB reached its destination" in told
    assert "evidence" in check_run(run.path)


def test_a_release_that_waits_behind_a_stalled_copy_blames_no_card(cards):
    # CUDA frees one domain's memory only when the other domain's copies have ended.
    run = cards(f"--from 0 --to 1 --retests 0 --cases domains.lifecycle {QUICKLY}",
                faults="stall:nth=3").exited(1)
    assert run.findings() == [("ambiguous", "0", "1")]
    assert any(queue["outstanding"] for queue in run.evidence()["initiator"]["queues"])


def test_a_copy_to_the_host_that_waits_behind_a_stalled_copy_blames_no_card(pairqual, tmp_path):
    cards = Cards("cuda", pairqual, tmp_path)
    run = cards(f"--from 0 --to 1 --retests 0 --cases get.64k {QUICKLY}",
                faults="stall,hang:call=cuMemcpyDtoH_v2:card=0").exited(1)
    assert run.findings() == [("ambiguous", "0", "1")]
    assert "may wait for copies that have not finished" in words(run.process)


@pytest.mark.parametrize("fault, kind, mismatch", [
    ("corrupt", "data-mismatch", {"kind": "flipped", "first_offset_bytes": 512, "wrong_bytes": 1}),
    ("lose", "data-mismatch", {"kind": "untouched", "first_offset_bytes": 0, "wrong_bytes": 1024}),
    ("abort", "completion-error", {}),
])
def test_a_bad_copy_is_found_on_its_path(cards, fault, kind, mismatch):
    run = cards("--cases put.1k,get.1k", cards=3, faults=f"{fault}:card=1:peer=2").exited(1)
    assert run.findings() == [("path", "1", "2")]
    for case in ("put.1k", "get.1k"):
        first = run.evidence(case=case)["first_fault"]
        assert first["kind"] == kind and mismatch.items() <= first.get("mismatch", {}).items()


def test_a_copy_that_is_lost_among_good_ones_is_found(cards):
    def plant(case):
        return cards(f"{ONE_PAIR} --cases {case}", faults="lose:nth=2")

    cases = ["put.concurrent", "domains.concurrent", "put.sizes", "get.unaligned", "chain.readback",
             "order.fence", "put.many-qps", "get.small"]
    for case, run in side_by_side(plant, cases):
        assert [a.get("fault") for a in run.attempts()] == ["data-mismatch"], case


@pytest.mark.parametrize("fault", ["corrupt-upload", "corrupt-download"])
def test_wrong_data_between_a_card_and_its_host_names_that_card(cards, fault):
    run = cards("--cases put.1k,get.1k", cards=4, faults=f"{fault}:card=1").exited(1)
    assert run.findings() == [("device", "1")]
