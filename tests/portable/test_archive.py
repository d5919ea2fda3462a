"""The portable archive, on systems that it was not built on."""

import gzip
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from other_systems import MAIN_JOB, check_main_job, conda, debian, in_system, on_this_system
from runs import DATA, ROOT, Run

pytestmark = pytest.mark.long

PAIRQUAL = "'a place/bin/pairqual'"
OPEN_MPI = "mpirun --oversubscribe -n 2"
INCIDENT = "fabric 4; drop_requests 1 2; pairqual run --cases put.1k,get.1k --retests 1 --out run"


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_the_archive_is_complete(arch, unpack, packed):
    place = unpack(arch).parent.parent
    for wanted in ("man/man1/pairqual.1.gz", "doc/pairqual/copyright",
                   "doc/pairqual/docs/install.md", "pairqual/schemas/run.schema.json",
                   "pairqual/ci/task-submit.sh", "pairqual/recipes/ascend.sh"):
        assert (place / "share" / wanted).is_file()
    page = gzip.decompress((place / "share/man/man1/pairqual.1.gz").read_bytes())
    assert rb"\-\-devices" in page
    licences = place / "share/doc/pairqual/third-party"
    named = [line.split()[0] for line in (licences / "VERSIONS").read_text().splitlines()]
    assert {"re2", "libarchive", "uchardet", "libmnl", "numactl", "gcc", "boost1.74"} <= set(named)
    assert all((licences / f"{name}.txt").stat().st_size > 500 for name in named)
    checkout = os.fsencode(ROOT) + b"/"
    assert [path for path in place.rglob("*") if path.is_file() and checkout in path.read_bytes()] \
        == []
    assert packed(arch)[0].name.endswith(f"-linux-{arch}.tar.gz")


@pytest.mark.parametrize("package, launcher, library", [
    (None, OPEN_MPI, "Open MPI v4."),
    (None, "mpirun.mpich -n 2", "MPICH Version: 4.0"),
    ("openmpi=5.0", OPEN_MPI, "Open MPI v5."),
    ("mpich=4.3", "mpirun -n 2", "MPICH Version: 4.3"),
], ids=["openmpi4", "debians-mpich", "openmpi5", "mpich"])
def test_under_each_mpi(package, launcher, library, unpack, tmp_path):
    unpack()
    # With no LD_LIBRARY_PATH, and with this system's Open MPI 4 in the way.
    folder = f"{conda(package)}/bin/" if package else ""
    run = on_this_system(tmp_path, f"{folder}{launcher} {PAIRQUAL} {MAIN_JOB}")
    assert check_main_job(run)["mpi"].startswith(library)


def test_on_glibc_2_28_and_nothing_else(unpack, tmp_path):
    unpack()
    tools = Path(conda("gxx_impl_linux-64=14.3", "sysroot_linux-64=2.28"))
    root = tmp_path / "root"
    shutil.copytree(tools / "x86_64-conda-linux-gnu/sysroot/lib64", root / "lib64", symlinks=True,
                    ignore=shutil.ignore_patterns("*.a", "locale"))
    (root / "bin").mkdir()
    shutil.copy("/bin/busybox", root / "bin/sh")
    shutil.copy(DATA / "import/native-controls.csv", tmp_path)
    run = in_system(root, tmp_path, f"""
        /lib64/libc.so.6
        {PAIRQUAL} import native-controls.csv --out imported
        {PAIRQUAL} exec --devices 0,1 --out executed -- /bin/sh -c 'test {{initiator}} = 0' || :
        {PAIRQUAL} bundle executed --output bundle.tar.gz
        {PAIRQUAL} run --out verbs || echo "verbs: $?"
        {PAIRQUAL} {MAIN_JOB}""")
    assert check_main_job(run)["rdma_core"] == "unknown"
    assert "version 2.28" in run.process.stdout and "verbs: 3" in run.process.stdout
    assert "libibverbs.so.1: cannot open" in " ".join(run.process.stderr.split())
    assert Run(tmp_path / "imported").attempts(outcome="fail")
    assert Run(tmp_path / "executed").statuses() == {("0", "1"): "pass", ("1", "0"): "fail"}
    with tarfile.open(tmp_path / "bundle.tar.gz") as bundle:
        assert any(name.endswith("/attempts.jsonl") for name in bundle.getnames())


@pytest.mark.parametrize("release, mpi, rdma_core", [("bullseye", "v4.1.0", "33."),
                                                     ("trixie", "v5.0.", "56.")])
@pytest.mark.parametrize("form", ["archive", "deb"])
def test_on_other_debians(release, mpi, rdma_core, form, unpack, packed, tmp_path):
    root = debian(release, "openmpi-bin", "ibverbs-providers", "librdmacm1", "iproute2")
    if form == "archive":
        unpack()
        script = f"{OPEN_MPI} {PAIRQUAL} {MAIN_JOB}"
    else:
        shutil.copy(packed("x86_64")[1], tmp_path / "ours.deb")
        script = f"dpkg --install ours.deb; {OPEN_MPI} pairqual {MAIN_JOB}"
    versions = check_main_job(in_system(root, tmp_path, script))
    assert versions["mpi"].startswith(f"Open MPI {mpi}")
    assert versions["rdma_core"].startswith(rdma_core)


def check_incident(run):
    """Gives the host."""
    assert run.exited(1).findings() == [("path", "rxe1", "rxe2")]
    assert list(run.statuses().values()).count("pass") == 11
    return run.json("run.json")["inventories"][0]["hosts"][0]


def in_guest(folder, *command, **variables):
    return Run(folder / "run", subprocess.run(
        command, cwd=folder, env={**os.environ, **variables}, text=True, capture_output=True,
        stdin=subprocess.DEVNULL, timeout=1800))


def test_in_the_lab(unpack, tmp_path):
    """The guest does not see the checkout."""
    unpack()
    run = in_guest(tmp_path, ROOT / "scripts/lab", f"""
        [[ ! -e {ROOT}/scripts ]] || exit 9
        PATH="$PWD/a place/bin:$PATH"
        {INCIDENT.replace("pairqual", OPEN_MPI + " pairqual")}""",
                   PAIRQUAL=str(tmp_path / "a place/bin/pairqual"))
    assert check_incident(run)["versions"]["mpi"].startswith("Open MPI")


def test_on_rdma_core_28(unpack, tmp_path):
    """It has no ibv_query_gid_table."""
    program, old = unpack(), conda("rdma-core=28.9")
    run = in_guest(tmp_path, ROOT / "scripts/lab", "--share", old, f"""
        export LD_LIBRARY_PATH={old}/lib
        fabric_vlan 2; pairqual run --cases put.1k --rdma-cm --out vlan || exit 9
        clear_fabric; {INCIDENT}""", PAIRQUAL=str(program))
    assert check_incident(run)["versions"]["rdma_core"] == "28.9"
    assert len(Run(tmp_path / "vlan").attempts(outcome="pass")) == 2


def test_on_aarch64_with_soft_roce(unpack, tmp_path):
    unpack("aarch64")
    run = in_guest(tmp_path, ROOT / "tests/portable/arm-guest", f"""
        PATH="$PWD/a place/bin:$PATH"
        pairqual run --backend sim --sim-devices 2 --level quick --out sim || exit 9
        {INCIDENT.replace("get.1k", "get.1k,put.64k")}""")
    assert check_incident(run)["kernel"].endswith("arm64")
    assert set(Run(tmp_path / "sim").statuses().values()) == {"pass"}
