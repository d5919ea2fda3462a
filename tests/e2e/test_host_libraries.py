"""Verbs and MPI come from the host: what works without them, and which MPI is taken."""

import os
import shutil
import subprocess

import pytest

from made_up_hosts import models
from made_up_hosts.host import Host
from runs import DATA, PROGRAM, Run
from watching import MPIRUN

pytestmark = pytest.mark.unsanitized

SIM = "run --backend sim --sim-devices 2 --cases put.1k --out run".split()
# MPICH picks its own network, so it gets a namespace that has only loopback.
MPICH = ["unshare", "--map-root-user", "--net", "--uts", "sh", "-ec",
         'PATH=$PATH:/usr/sbin:/sbin; ip link set lo up; hostname localhost; exec "$@"', "sh",
         "mpirun.mpich"]


@pytest.fixture
def modules(tmp_path):
    """The modules of a copy of the program, which `copied` runs."""
    (tmp_path / "bin").mkdir()
    shutil.copy(PROGRAM, tmp_path / "bin")
    return shutil.copytree(PROGRAM.parent / "lib/pairqual", tmp_path / "lib/pairqual")


@pytest.fixture
def bare_host(modules):
    """The modules ask for libraries that no host has."""
    for module in modules.iterdir():
        code = module.read_bytes()
        for name in (b"libibverbs", b"librdmacm", b"libmlx5", b"libmpi", b"libmpich"):
            code = code.replace(name + b".so.", name + b".no.")
        module.write_bytes(code)


@pytest.fixture
def copied(modules, tmp_path):
    def run(*arguments, launcher=(), program="bin/pairqual", env=None):
        process = subprocess.run(
            [*launcher, tmp_path / program, *arguments], cwd=tmp_path, text=True, timeout=60,
            capture_output=True, stdin=subprocess.DEVNULL, env={**os.environ, **(env or {})})
        return Run(tmp_path / "run", process)

    return run


def versions_in(run):
    return run.json("run.json")["inventories"][0]["hosts"][0]["versions"]


def test_the_program_links_neither_verbs_nor_mpi():
    linked = subprocess.run(["ldd", PROGRAM], capture_output=True, text=True, check=True).stdout
    assert "libc.so" in linked
    assert [name for name in ("ibverbs", "rdmacm", "mlx5", "libmpi") if name in linked] == []


def test_exec_import_and_report_need_neither(bare_host, copied):
    run = copied("exec", "--devices", "0,1", "--out", "run", "--", "test", "{initiator}", "=", "0")
    assert run.exited(1).statuses() == {("0", "1"): "pass", ("1", "0"): "fail"}
    assert versions_in(run)["rdma_core"] == "unknown" and "mpi" not in versions_in(run)
    copied("import", DATA / "import/native-controls.csv", "--out", "imported").exited(0)
    copied("report", "imported", "--check").exited(1)


def test_exec_records_the_libraries_that_its_program_may_use(copied):
    run = copied("exec", "--devices", "0,1", "--out", "run", "--", "echo", "{initiator}{target}")
    assert versions_in(run.exited(0))["rdma_core"] != "unknown"
    assert versions_in(run)["mpi"].startswith("Open MPI v")


def test_a_host_without_verbs_is_told_what_to_install(bare_host, copied):
    said = " ".join(copied("run", "--out", "run").exited(3).process.stderr.split())
    assert "libibverbs.no.1: cannot open shared object file" in said
    assert "ibverbs-providers" in said


@pytest.mark.unsanitized
@pytest.mark.parametrize("command", ["run", "doctor"])
@pytest.mark.parametrize("files", [12, 16, 17])
def test_too_few_open_files_are_not_put_down_to_a_driver(pairqual, command, files):
    process = pairqual(command, "--backend", "sim", launcher=("prlimit", f"--nofile={files}"))
    told = " ".join((process.stdout + process.stderr).split())
    assert process.returncode != 0 and "raise ulimit -n" in told and "driver" not in told, told


def test_a_program_that_was_copied_alone_says_so(modules, copied):
    shutil.rmtree(modules)
    said = " ".join(copied("run", "--out", "run").exited(3).process.stderr.split())
    assert f"has no {modules}/verbs.so" in said
    copied(*SIM).exited(0)


def test_a_link_to_the_program_finds_its_modules(copied, tmp_path):
    (tmp_path / "far/away").mkdir(parents=True)
    (tmp_path / "far/away/pq").symlink_to(tmp_path / "bin/pairqual")
    assert versions_in(copied(*SIM, program="far/away/pq").exited(0))["rdma_core"] != "unknown"


def test_devices_that_cannot_be_opened_without_verbs_are_not_blamed(bare_host, copied, tmp_path):
    host = Host(tmp_path / "host")
    models.bnxt_re(host)
    run = copied("run", "--cases", "put.1k", "--out", "run", launcher=host.launcher()).exited(3)
    assert "libibverbs.no.1" in run.process.stdout + run.process.stderr


def test_it_runs_under_a_loader_that_is_named(copied):
    # As on a host whose own glibc is too old.
    linked = subprocess.run(["ldd", PROGRAM], capture_output=True, text=True, check=True).stdout
    [loader] = [word for word in linked.split() if word.startswith("/") and "/ld-linux" in word]
    run = copied(*SIM, launcher=[loader, "--library-path", "/nowhere"]).exited(0)
    assert len(run.attempts(outcome="pass")) == 2 and versions_in(run)["rdma_core"] != "unknown"


def test_a_launcher_whose_library_is_missing_is_told(bare_host, copied):
    run = copied(*SIM, launcher=[*MPIRUN, "-n", "2"]).exited(3)
    assert "needs the library of Open MPI" in run.process.stderr
    assert "libmpi.no.40" in run.process.stderr and not run.path.exists()


def test_another_mpi_is_not_tried_in_place_of_the_launchers(modules, copied):
    (modules / "openmpi.so").unlink()
    run = copied(*SIM, launcher=[*MPIRUN, "-n", "2"]).exited(3)
    assert "this launcher needs Open MPI" in run.process.stderr


@pytest.mark.parametrize("launcher, library", [(MPIRUN, "Open MPI"), (MPICH, "MPICH")],
                         ids=["openmpi", "mpich"])
def test_one_build_finds_a_fault_under_each_mpi(copied, launcher, library):
    flags = "run --backend sim --sim-devices 4 --cases put.1k --inject data-mismatch:1:2"
    run = copied(*flags.split(), "--retests", "1", "--out", "run", launcher=[*launcher, "-n", "2"])
    assert run.exited(1).findings() == [("path", "sim1", "sim2")]
    assert versions_in(run)["mpi"].startswith(library)
