"""The ordinary build: its Debian package on a new system, and other compilers and libraries."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from other_systems import MAIN_JOB, check_main_job, conda, debian, in_system, isolated, output_of
from runs import PROGRAM, ROOT

pytestmark = pytest.mark.long

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pairqual"
# Unoptimised, it takes half as long.
CONFIGURE = ("cmake -G Ninja -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=OFF"
             " -DCMAKE_CXX_COMPILER_LAUNCHER=ccache")
JOBS = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", os.cpu_count())


def test_apt_installs_the_package_on_a_new_debian_12(tmp_path):
    output_of("cpack", "--config", PROGRAM.parent / "CPackConfig.cmake", "-B", tmp_path)
    # Only apt has the network.
    run = in_system(debian("bookworm"), tmp_path, f"""
        export DEBIAN_FRONTEND=noninteractive
        apt-get -qq update
        apt-get -qq install -y --no-install-recommends ./pairqual_*.deb openmpi-bin iproute2 >log
        unshare --net sh -ec 'ip link set lo up; mpirun --oversubscribe -n 2 pairqual {MAIN_JOB}'
        """, network=True, timeout=1200)
    versions = check_main_job(run)
    assert versions["mpi"].startswith("Open MPI") and versions["rdma_core"] != "unknown"
    assert "pairqual" in run.json("run.json")["inventories"][0]["hosts"][0]["packages"]


def test_it_builds_on_debian_13(tmp_path):
    packages = re.search(r'\[build\]="(.*?)"', (ROOT / "scripts/setup").read_text(), re.S)[1]
    compiled = CACHE / "ccache-debian-13"
    compiled.mkdir(parents=True, exist_ok=True)
    run = in_system(debian("trixie", *packages.split()), tmp_path, f"""
        export CCACHE_DIR=/compiled
        {CONFIGURE} -S /source -B /build
        ninja -C /build -j {JOBS} -k 0 pairqual
        mpirun --oversubscribe -n 2 /build/pairqual {MAIN_JOB}""", before=f"""
        mkdir "$new/source" "$new/compiled"
        mount --bind -o ro {shlex.quote(str(ROOT))} "$new/source"
        mount --bind {shlex.quote(str(compiled))} "$new/compiled" """, timeout=3600)
    assert check_main_job(run)["mpi"].startswith("Open MPI v5")


def test_it_builds_with_fmt_12_and_json_3_10_and_no_mpi(tmp_path):
    # Only these two are taken from conda-forge.
    others, prefix = Path(conda("fmt=12", "nlohmann_json=3.10.2")), tmp_path / "others"
    for part in ("include/fmt", "include/nlohmann", "lib/cmake"):
        shutil.copytree(others / part, prefix / part)
    for library in others.glob("lib/libfmt*"):
        shutil.copy(library, prefix / "lib")
    output_of(*CONFIGURE.split(), "-S", ROOT, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}",
              "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON", "-DPAIRQUAL_MPI_PACKAGES=")
    output_of("ninja", "-C", tmp_path, "-j", JOBS, "-k", "0", "pairqual",
              env={**os.environ, "CCACHE_BASEDIR": str(tmp_path)})
    assert f"nlohmann_json_DIR:PATH={prefix}" in (tmp_path / "CMakeCache.txt").read_text()
    assert "libfmt.so.12" in output_of("ldd", tmp_path / "pairqual")
    job = f"env LD_LIBRARY_PATH={prefix}/lib ./pairqual {MAIN_JOB}"
    refused = isolated(tmp_path, f"mpirun --oversubscribe -n 2 {job}").exited(3)
    assert "build it with that MPI" in refused.process.stderr
    assert "mpi" not in check_main_job(isolated(tmp_path, job))
