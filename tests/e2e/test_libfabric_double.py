"""EFA's and Slingshot's rules, on the double in tests/doubles/libfabric/. No real card has run."""

import itertools

import pytest

from card_doubles import CardHost
from fabric_hosts import (BACKEND, FIND_STALLS, NEVER, NO_FENCE, NO_READ_AFTER_WRITE, catalogue,
                          check_catalogue)
from runs import PROGRAM, Run
from test_schemas import check_run

DOUBLE = PROGRAM.parent / "tests/doubles/libfabric"
CARDS = {"efa": [f"efa_{n}-rdm" for n in range(3)], "cxi": [f"cxi{n}" for n in range(3)]}
SLINGSHOT = {"SLINGSHOT_VNIS": "4576", "SLINGSHOT_DEVICES": "cxi0,cxi1,cxi2",
             "SLINGSHOT_SVC_IDS": "5,5,5"}
ONE_PAIR = "--from {0} --to {1} --retests 0"


@pytest.fixture
def double(pairqual, tmp_path):
    """double(PROVIDER, FLAGS, VARIABLE=VALUE...) is a Run that broke no rule.

    Its `routes` are the ways that the double saw its data go.
    """
    assert (DOUBLE / "libfabric.so.1").exists(), "run scripts/build libfabric_double"
    numbers = itertools.count()

    def run(provider, flags, **variables):
        out = tmp_path / f"run{next(numbers)}"
        log = out.with_suffix(".log")
        log.touch()
        env = {"LD_LIBRARY_PATH": str(DOUBLE), "FABRIC_DOUBLE": provider,
               "FABRIC_DOUBLE_LOG": str(log), **SLINGSHOT, **variables}
        words = flags.format(*CARDS[provider]).split()
        done = Run(out, pairqual(*BACKEND, "--provider", provider, "--out", out, *words, env=env))
        done.routes = set(log.read_text().splitlines())
        assert [line for line in done.routes if line.startswith("broken")] == []
        return done

    return run


def blames_only_the_environment(run):
    run.exited(3)
    assert run.attempts(outcome="fail") == []
    assert {finding[0] for finding in run.findings()} == {"environment"}
    assert all(attempt["remedy"] for attempt in run.attempts(outcome="error"))
    return " ".join(f"{a['reason']} {a['remedy']}" for a in run.attempts(outcome="error"))


@pytest.mark.parametrize("provider, skipped", [
    ("efa", NEVER | NO_READ_AFTER_WRITE | NO_FENCE
     | dict.fromkeys(["atomic.fetch-add", "atomic.compare-swap"], "atomics")),
    ("cxi", NEVER | NO_READ_AFTER_WRITE
     | {"put.segments": "segments", "get.segments": "segments", "put.immediate": "immediate"}),
])
def test_the_catalogue(double, pairqual, provider, skipped):
    cases = catalogue(pairqual)
    run = double(provider, f"{ONE_PAIR} --cases {','.join(cases)} --bw-time 50ms")
    check_catalogue(run, cases, skipped)
    assert {route.partition(" by ")[2] for route in run.routes} == {"card"}
    check_run(run.path)


def test_the_modes_of_efa_direct(double):
    """pairqual prefers the fabric `efa`, which keeps messages in order, and real hosts have it."""
    run = double("efa", f"{ONE_PAIR} --level quick", FABRIC_DOUBLE="efa-direct").exited(0)
    assert run.routes == {"write by card (direct)", "read by card (direct)"}


@pytest.mark.parametrize("provider, fault, kind, variables", [
    # Either of these variables would hide this fault.
    ("efa", "rdma", "stall", {"FI_EFA_ENABLE_SHM_TRANSFER": "1", "FI_EFA_USE_DEVICE_RDMA": "0"}),
    ("efa", "unreachable", "completion-error", {}),
    ("cxi", "unreachable", "completion-error", {}),
])
def test_a_dead_path_between_two_cards_of_one_host(double, provider, fault, kind, variables):
    run = double(provider, f"--cases put.1k,get.1k --retests 0 {FIND_STALLS}",
                 FABRIC_DOUBLE_FAULT=f"{fault}:1:2", **variables).exited(1)
    assert run.findings() == [("path", *CARDS[provider][1:])]
    assert {a["fault"] for a in run.attempts(outcome="fail")} == {kind}
    assert list(run.statuses().values()).count("pass") == 5
    check_run(run.path)


@pytest.mark.parametrize("provider", CARDS)
@pytest.mark.parametrize("fault, meaning", [("wrong-key", "error"), ("unreachable", "unanswered")])
def test_an_error_keeps_its_meaning(double, provider, fault, meaning):
    """Neither provider has a code that only a wrong key gives."""
    run = double(provider, f"{ONE_PAIR} --cases put.1k", FABRIC_DOUBLE_FAULT=f"{fault}:0:1")
    (queue,) = run.exited(1).evidence()["initiator"]["queues"]
    assert queue["first_error"]["class"] == meaning
    assert queue["failed_request"]["length_bytes"] == 1024


def test_success_without_data_is_no_pass(double):
    cases = "put.1k,get.1k,bw.put,bw.get,lat.put,lat.get,atomic.fetch-add,atomic.compare-swap"
    run = double("cxi", f"{ONE_PAIR} --cases {cases} --bw-time 20ms",
                 FABRIC_DOUBLE_FAULT="swallowed:0:1").exited(1)
    assert [a.get("fault") for a in run.attempts()] == ["data-mismatch"] * 8


@pytest.mark.parametrize("variables", [
    {"FABRIC_DOUBLE_RDMA": ""},
    {"FABRIC_DOUBLE_RDMA": "", "FI_EFA_USE_DEVICE_RDMA": "1"},  # this would abort
    {"FABRIC_DOUBLE_RDMA": "read"},
    {"FABRIC_DOUBLE_OLD": "1"},
    {"FABRIC_DOUBLE_OLD": "1", "FABRIC_DOUBLE_RDMA": "", "FI_EFA_USE_DEVICE_RDMA": "1"},
], ids=["no-rdma", "no-rdma-but-asked", "only-read", "old-library", "old-library-and-asked"])
def test_an_emulated_write_is_no_pass(double, variables):
    run = double("efa", f"{ONE_PAIR} --cases put.1k", **variables)
    assert "emulat" in blames_only_the_environment(run)
    assert run.attempts(outcome="pass") == []


def test_a_card_that_can_only_read_passes_its_reads(double):
    run = double("efa", f"{ONE_PAIR} --cases get.1k", FABRIC_DOUBLE_RDMA="read").exited(0)
    assert run.routes == {"read by card"}


def test_slingshot_without_a_service_names_the_variables(double):
    run = double("cxi", "--cases put.1k", SLINGSHOT_DEVICES="cxi0,cxi1")
    assert "SLINGSHOT_" in blames_only_the_environment(run)
    assert len(run.attempts(outcome="pass")) == 2


@pytest.mark.parametrize("call", ["fi_domain", "fi_mr_reg", "fi_mr_bind", "fi_mr_enable",
                                  "fi_av_open", "fi_cq_open", "fi_endpoint", "fi_enable",
                                  "fi_av_insert"])
def test_a_lack_of_memory_blames_no_card(double, call):
    run = double("cxi", f"{ONE_PAIR} --cases put.1k", FABRIC_DOUBLE_REFUSES=call)
    assert call in blames_only_the_environment(run)


def with_gpus(tmp_path, **more):
    gpus = CardHost(tmp_path / "calls", 2, "", "peermem").environment
    return {**gpus, "LD_LIBRARY_PATH": f"{DOUBLE}:{gpus['LD_LIBRARY_PATH']}", **more}


@pytest.mark.parametrize("provider", ["efa", "cxi"])
def test_a_gpus_memory_is_registered_as_such(double, tmp_path, provider):
    run = double(provider, f"{ONE_PAIR} --cases put.64k,get.64k,send.recv --memory cuda:1",
                 **with_gpus(tmp_path, FABRIC_DOUBLE_HMEM="cuda")).exited(0)
    assert "region on GPU 1" in run.routes
    assert {a["gpus"]["target"]["route"] for a in run.attempts()} == {"libfabric"}
    assert run.json("run.json")["tested"] == f"libfabric {provider}, cuda:1 memory"
    check_run(run.path)


@pytest.mark.parametrize("variables", [{}, {"FABRIC_DOUBLE_HMEM": "claimed"}])
def test_host_memory_never_stands_in_for_a_gpus(double, tmp_path, variables):
    run = double("efa", f"{ONE_PAIR} --cases put.1k --memory cuda:1",
                 **with_gpus(tmp_path, **variables))
    assert "cannot reach the GPU's memory" in blames_only_the_environment(run)
    assert run.attempts(outcome="pass") == []
