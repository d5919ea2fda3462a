"""The libfabric backend on one host, with the real providers tcp and shm."""

import contextlib
import itertools
import os
import signal
from pathlib import Path

import pytest

from fabric_hosts import (BACKEND, FIND_STALLS, NEVER, NO_FENCE, NO_READ_AFTER_WRITE, alone,
                          catalogue, check_catalogue)
from runs import Run
from test_schemas import check_run
from watching import MPIRUN, processes_of, wait_until

STUCK = "--provider shm --cases put.1k --retests 0 --inject stall:*:* --stall-timeout 10m --out run"
TWO_INTERFACES = """
ip link add name one up type veth peer name two
ip link set dev two up
ip address add 10.1.0.1/24 dev one
ip address add 10.1.0.2/24 dev two
"""


@pytest.fixture
def fabric(pairqual, tmp_path):
    """fabric(FLAGS, COMMANDS) is a finished Run, on a host that the commands have prepared."""
    numbers = itertools.count()

    def run(flags, commands="", **options):
        out = tmp_path / f"run{next(numbers)}"
        return Run(out, pairqual(*BACKEND, "--out", out, *flags.split(),
                                 launcher=alone(tmp_path, commands), **options))

    return run


@pytest.fixture
def stuck(start, tmp_path):
    """stuck(LAUNCHER...) is a run on shm whose two endpoints stay open."""

    def begin(*launcher):
        process = start(*BACKEND, *STUCK.split(), launcher=(*alone(tmp_path), *launcher))
        wait_until(lambda: len([name for name in shm_files(tmp_path) if "pairqual" in name]) == 2)
        return process

    return begin


def shm_files(folder):
    return [path.name for path in (folder / "shm").iterdir()]


def with_libfabric(folder):
    """The test's processes that have loaded it."""
    found = []
    for pid in processes_of(folder):
        try:
            if "/libfabric.so" in Path(f"/proc/{pid}/maps").read_text():
                found.append(pid)
        except OSError:
            continue
    return found


def said(run):
    return " ".join(run.process.stderr.split())


@pytest.mark.unsanitized
@pytest.mark.parametrize("provider, skipped", [
    ("tcp", NEVER | NO_FENCE | NO_READ_AFTER_WRITE),
    ("shm", NEVER | NO_FENCE),
])
def test_the_catalogue(fabric, pairqual, tmp_path, provider, skipped):
    cases = catalogue(pairqual)
    run = fabric(f"--provider {provider} --cases {','.join(cases)} --bw-time 50ms --retests 0")
    check_catalogue(run, cases, skipped)
    assert "(no NIC)" in " ".join(run.process.stdout.split())
    assert shm_files(tmp_path) == []
    check_run(run.path)


@pytest.mark.long
@pytest.mark.unsanitized
@pytest.mark.parametrize("provider, skipped", [("tcp", {}), ("shm", {})])
def test_the_large_cases(fabric, pairqual, provider, skipped):
    cases = catalogue(pairqual, fit_ci=False)
    run = fabric(f"--provider {provider} --cases {','.join(cases)} --retests 0", timeout=900)
    check_catalogue(run, cases, skipped)


@pytest.mark.parametrize("provider, planted, kind", [
    ("tcp", "data-mismatch", "data-mismatch"),
    ("tcp", "crash@post", "crash"),
    ("shm", "stall", "stall"),
    ("shm", "crash@poll@target", "crash"),
    ("shm", "hang@poll@target", "hang"),
])
def test_a_planted_fault_is_found_and_leaves_no_file(fabric, tmp_path, provider, planted, kind):
    run = fabric(f"--provider {provider} --cases put.64k --retests 0 --inject {planted}:*:* "
                 f"{FIND_STALLS} --hang-timeout 1500ms").exited(1)
    assert [a.get("fault") for a in run.attempts()] == [kind]
    check_run(run.path)
    wait_until(lambda: not shm_files(tmp_path))
    # Debian's libfabric brings a library that would catch the crash, and write such a file.
    assert list(tmp_path.rglob("*.btr")) == []


def test_a_wrong_key_is_refused_where_the_provider_can_tell(fabric):
    fabric("--provider sockets --cases domains.isolation").exited(0)


@pytest.mark.parametrize("flags", ["", "--pairs loopback --devices one"])
def test_interfaces_of_one_host_never_pass(fabric, flags):
    run = fabric(f"--provider tcp --cases put.1k,get.1k {flags}", TWO_INTERFACES).exited(3)
    assert {a["outcome"] for a in run.attempts()} == {"error"}
    assert all("stay inside the host" in a["reason"] and a["remedy"] for a in run.attempts())
    assert {finding[0] for finding in run.findings()} == {"environment"}


def test_the_interface_that_is_meant_for_mpi_hides_no_other(fabric):
    run = fabric("--provider tcp --cases put.1k", TWO_INTERFACES, env={"FI_TCP_IFACE": "lo"})
    assert set(run.exited(3).statuses()) == {("one", "two"), ("two", "one")}
    assert "FI_TCP_IFACE=lo" in (run.path / "run.json").read_text()


def test_a_killed_worker_blames_nothing_and_leaves_no_file(stuck, tmp_path):
    process = stuck()
    os.kill(with_libfabric(tmp_path)[0], signal.SIGKILL)
    process.communicate(timeout=60)
    assert process.returncode == 3
    assert [a["outcome"] for a in Run(tmp_path / "run").attempts()] == ["error"]
    wait_until(lambda: not processes_of(tmp_path) and not shm_files(tmp_path))


def test_rdma_cm_is_no_pass(fabric):
    run = fabric("--provider shm --cases put.1k --vary rdma-cm=yes,no").exited(3)
    assert {a["variant"]["rdma-cm"]: a["outcome"] for a in run.attempts()} == {
        "yes": "skip", "no": "pass"}


def test_a_killed_job_leaves_no_file(stuck, tmp_path):
    os.killpg(stuck("setsid").pid, signal.SIGKILL)
    wait_until(lambda: not processes_of(tmp_path) and not shm_files(tmp_path))


def test_if_a_queue_kills_every_process_the_next_run_removes_the_files(stuck, fabric, tmp_path):
    process = stuck()
    # The shells that would remove the files go first. Stopping them is not enough: the kernel wakes
    # a process group whose parent has died.
    for pid in processes_of(tmp_path, "sh") + processes_of(tmp_path):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    process.wait(timeout=60)
    wait_until(lambda: not processes_of(tmp_path))
    assert len(shm_files(tmp_path)) == 2
    (tmp_path / "shm/of-another-program").touch()
    fabric("--provider shm --cases put.1k").exited(0)
    assert shm_files(tmp_path) == ["of-another-program"]


def test_no_rank_loads_the_library(stuck, tmp_path):
    # Some of Open MPI's own parts would load it.
    launcher = stuck(*MPIRUN, "-n", "2", "--mca", "pml", "ob1", "--mca", "btl", "self,tcp")
    ranks = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
    loaded = with_libfabric(tmp_path)
    assert len(ranks) == 2 and len(loaded) == 2 and not set(map(int, ranks)) & set(loaded)


def test_a_host_without_the_library_is_told_what_to_install(fabric, tmp_path):
    (tmp_path / "libfabric.so.1").touch()
    run = fabric("--provider tcp", env={"LD_LIBRARY_PATH": str(tmp_path)}).exited(3)
    assert "cannot load libfabric" in said(run) and "libfabric1" in said(run)


@pytest.mark.parametrize("provider", ["cxi", "^shm", "ofi_rxm"])
def test_no_other_provider_stands_in_for_one_that_is_missing(fabric, provider):
    run = fabric(f"--provider {provider}").exited(3)
    assert f"no domain of the provider '{provider}'" in said(run)
    assert "tcp" in said(run).partition("These have one")[2]


def test_the_provider_must_be_named(fabric):
    assert "--provider" in said(fabric("").exited(2))
