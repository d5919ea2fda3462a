"""The archives, and other systems to run them on. All is cached after the first time."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from other_systems import output_of
from runs import ROOT


def pytest_runtest_setup():
    if shutil.which("micromamba") is None or os.geteuid() != 0:
        pytest.skip("THE PORTABLE ARCHIVE WAS NOT TESTED: that needs root, and micromamba on PATH")


@pytest.fixture(scope="session")
def packed():
    """packed(ARCH) is the archive and the .deb. PAIRQUAL_DIST names a folder of ready ones."""
    made = {}

    def files(arch):
        if arch not in made:
            folder = os.environ.get("PAIRQUAL_DIST")
            if folder:
                debian = {"x86_64": "amd64", "aarch64": "arm64"}[arch]
                made[arch] = [*Path(folder).resolve().glob(f"*-{arch}.tar.gz"),
                              *Path(folder).resolve().glob(f"*_{debian}.deb")]
            else:
                names = output_of(ROOT / "scripts/package", arch).split()
                made[arch] = [ROOT / name for name in names]
        archive, package = sorted(made[arch], key=lambda file: file.suffix == ".deb")
        return archive, package

    return files


@pytest.fixture
def unpack(packed, tmp_path):
    """unpack(ARCH) puts the archive's files into the test's folder, as `a place`/."""
    def program(arch="x86_64"):
        place = tmp_path / "a place"
        place.mkdir()
        subprocess.run(["tar", "--extract", "--strip-components=1", "--file", packed(arch)[0]],
                       cwd=place, check=True)
        return place / "bin/pairqual"

    return program
