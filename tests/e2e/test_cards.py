"""Copies between healthy cards, on the doubles of both runtimes."""

import itertools
import json

import pytest

from card_runs import VENDORS, VISIBLE, words
from test_schemas import check_run
from watching import MPIRUN

MIB = 1 << 20
# The cases that copies cannot run, and a part of the reason.
SKIPS = {
    "send.recv": "needs SEND",
    "soak": "needs SEND",
    "put.immediate": "immediate data",
    "atomic.fetch-add": "atomic",
    "atomic.compare-swap": "atomic",
    "put.inline": "inline data",
    "put.segments": "needs 4 segments",
    "get.segments": "needs 4 segments",
    "put.deep": "needs queues 1024 deep",
    "get.deep": "needs queues 1024 deep",
    "domains.mixed": "needs a verbs domain",
    "domains.isolation": "report a refusal",
    "lifecycle.idle": "leaks cannot be counted",
    "lifecycle.reuse": "leaks cannot be counted",
    "lifecycle.churn": "leaks cannot be counted",
}
# The runtimes have no call that gives these back.
NEVER_RELEASED = {"cuda": {"runtime", "handle"}, "ascend": {"peer access", "permission"}}


def pairs_of(*cards):
    return set(itertools.permutations(map(str, cards), 2))


def test_a_healthy_matrix_passes_and_gives_everything_back(cards):
    run = cards("--level quick", cards=4).exited(0)
    assert run.statuses() == dict.fromkeys(pairs_of(0, 1, 2, 3), "pass")
    assert [a["bytes_verified"] > 0 for a in run.attempts(outcome="pass")] == [True] * 72
    assert set(run.host.still_held()) == NEVER_RELEASED[cards.vendor]
    assert check_run(run.path) == {"run", "attempt", "summary"}


@pytest.mark.parametrize("case, source, target", [("put.1k", 2, 0), ("get.1k", 0, 2)])
def test_the_initiator_makes_the_copy(cards, case, source, target):
    run = cards(f"--from 2 --to 0 --cases {case}", cards=3).exited(0)
    (copy,) = run.host.calls(call=cards.call("copy"))
    assert (copy["card"], copy["from"], copy["to"], copy["bytes"]) == (2, source, target, 1024)


@pytest.mark.unsanitized
@pytest.mark.parametrize("pair, count", [("--from 0 --to 1", 2), ("", 1)])
def test_the_catalogue_on_two_cards_and_on_two_workers_of_one(cards, pairqual, pair, count):
    catalogue = json.loads(pairqual("cases", "--format", "json").stdout)
    names = {c["name"] for c in catalogue
             if c["memory_bytes"] < 64 * MIB and not c["name"].startswith("load.")}
    run = cards(f"{pair} --seed 1 --bw-time 20ms --cases {','.join(names)}", cards=count,
                env={"CARD_DOUBLE_QUIET": "1"}).exited(3)
    skipped = {a["case"]: a["reason"] for a in run.attempts(outcome="skip")}
    assert set(skipped) == set(SKIPS)
    assert all(SKIPS[case] in reason for case, reason in skipped.items()), skipped
    assert {a["case"] for a in run.attempts(outcome="pass")} == names - set(SKIPS)
    assert run.findings() == []
    assert ("no link between two cards is tested" in words(run.process)) == (count == 1)


@pytest.mark.unsanitized
def test_257_mib_go_as_256_and_1_and_every_byte_is_read_back(cards):
    run = cards("--from 0 --to 1 --cases put.chunked").exited(0)
    assert [c["bytes"] for c in run.host.calls(call=cards.call("copy"))] == [256 * MIB, MIB]
    assert run.attempts()[0]["bytes_verified"] == 257 * MIB
    assert sum(c["bytes"] for c in run.host.calls(card=1, to=-1)) >= 257 * MIB


def test_pairs_with_no_peer_access_are_not_applicable(cards):
    run = cards("--cases put.1k", cards=3, faults="no-peer:card=1:peer=2").exited(0)
    assert set(run.statuses()) == pairs_of(0, 1) | pairs_of(0, 2)
    assert "2 pairs not applicable" in words(run.process) and run.findings() == []
    for flags in ("--pair 1,2", ""):
        alone = cards(f"--cases put.1k {flags}", cards=3, faults="no-peer:card=2").exited(3)
        assert alone.findings() == [] and not any("2" in pair for pair in alone.statuses())


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("cards, grant, visible", [
    *((vendor, *both) for vendor in VENDORS for both in [("5,6", None), (None, "5,6")]),
    ("ascend", "0,1", "5,6"),
], indirect=["cards"])
def test_a_grant_is_the_device_list_and_names_are_physical(cards, grant, visible, old):
    env = {"TASK_DEVICE": grant, VISIBLE[cards.vendor]: visible}
    run = cards("--cases put.1k --retests 0", cards=8, old=old, faults="corrupt:card=5",
                env={name: value for name, value in env.items() if value}).exited(1)
    assert run.statuses() == {("5", "6"): "fail", ("6", "5"): "pass"}
    assert {c["card"] for c in run.host.calls(takes="context")} == {5, 6}


def test_a_card_outside_the_grant_is_not_opened(cards):
    run = cards("--pair 4,5", cards=8, env={"TASK_DEVICE": "5,6"}).exited(2)
    assert run.host.calls(takes="context") == []


@pytest.mark.parametrize("cards", ["cuda"], indirect=True)
def test_a_grant_of_gpus_is_never_taken_for_positions(cards):
    run = cards("", cards=8, env={"TASK_DEVICE": "0,1", "CUDA_VISIBLE_DEVICES": "5,6"}).exited(2)
    assert run.host.calls(takes="context") == []


@pytest.mark.parametrize("cards, settings", [
    ("cuda", {"cards": 8, "env": {"CUDA_VISIBLE_DEVICES": "6,5"}}),
    ("ascend", {"cards": "5,6"}),  # as in a container, where no variable tells
], indirect=["cards"])
def test_names_do_not_follow_the_runtimes_own_numbers(cards, settings):
    run = cards("--cases put.1k --retests 0", faults="corrupt:card=5", **settings).exited(1)
    assert run.statuses() == {("5", "6"): "fail", ("6", "5"): "pass"}


@pytest.mark.timed
def test_a_slow_start_or_end_of_the_runtime_is_not_a_hang(cards):
    slow = ",".join(f"slow:call={cards.call(role)}:ms=2000:card=1" for role in ("open", "close"))
    run = cards("--cases put.1k --hang-timeout 1500ms --stall-timeout 300ms",
                faults=f"{slow},slow:call={cards.call('start')}:ms=2000:once=2").exited(0)
    assert len(run.attempts(outcome="pass")) == 2


def test_a_library_that_cannot_be_loaded_is_named(cards, tmp_path):
    library = {"cuda": "libcuda.so.1", "ascend": "libascendcl.so"}[cards.vendor]
    (tmp_path / library).write_text("It hides the library that this host may have.")
    run = cards("--level quick", env={"LD_LIBRARY_PATH": str(tmp_path)}).exited(3)
    assert library in run.process.stderr and "install" in run.process.stderr


def test_a_host_with_no_card_says_what_to_check(cards):
    assert VISIBLE[cards.vendor] in cards("--level quick", cards=0).exited(3).process.stderr


@pytest.mark.parametrize("launcher", [(), (*MPIRUN, "-n", "2")], ids=["alone", "mpi"])
def test_ranks_never_load_the_runtime(cards, launcher):
    run = cards("--cases put.1k", launcher=launcher).exited(0)
    assert {c["command"].split()[1] for c in run.host.calls(call="load")} == {"survey", "worker"}
    assert set(run.statuses()) == pairs_of(0, 1)


def test_one_card_for_each_rank_is_refused_and_not_passed_on_the_first_card(cards):
    own_card = f'export {VISIBLE[cards.vendor]}=$OMPI_COMM_WORLD_RANK; exec "$@"'
    run = cards("--cases put.1k", launcher=(*MPIRUN, "-n", "2", "sh", "-c", own_card, "sh"))
    assert run.process.returncode == 3
    assert "rank 0 sees 0, and rank 1 sees 1" in words(run.process)


def test_identity_and_versions_are_recorded(cards):
    run = cards("--cases put.1k --pair 2,3", cards=4).exited(0)
    (host,) = run.json("run.json")["inventories"][0]["hosts"]
    card = host["devices"][1]
    board, prefix, version, library = {
        "cuda": ("Double of a GPU", "GPU-", "12.4", "libcuda"),
        "ascend": ("Double of an NPU", "", "1.17.3", "libascendcl")}[cards.vendor]
    assert card["name"].endswith("/3")
    assert (card["board"], card["pci_address"]) == (board, "00ca:1d:00.0")
    assert card["guid"] == prefix + "d00b1e00-aabb-4cdd-8eff-000000000003"
    assert card["facts"]["runtime_version"] == version
    assert host["versions"][library] != "unknown"


@pytest.mark.parametrize("cards", ["ascend"], indirect=True)
def test_a_pass_of_the_copy_engine_clears_no_failure_of_a_program(cards, execute, pairqual):
    execute("--pair 5,6 --name put.1k --history history", "[ $1 != 5 ]").exited(1)
    run = cards("--pair 5,6 --cases put.1k --repeat 12 --history history", cards=8).exited(0)
    assert "PASS the cards' copy engine, and no URMA queue" in words(run.process)
    assert pairqual("report", "history", "--devices", "5,6", "--check").returncode == 1
    assert pairqual("report", "history", "--list", "bad").stdout.count(" -> ") == 1
    for devices in ((), ("--devices", "5,6")):
        picked = pairqual("report", "history", "--pick", 2, *devices)
        assert (picked.returncode, picked.stdout) == (1, "")
