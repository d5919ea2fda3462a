"""Real verbs: one Soft-RoCE guest serves all scenarios, and its network is cleared between them.
A guest that is lost fails only the test that it was running."""

import os
import tempfile
import warnings
from pathlib import Path

import pytest

from guest import Guest, GuestLost


class Guests:
    def __init__(self, folder):
        self.folder = folder
        self.current = None
        self.cannot_boot = None

    def cleared(self):
        if self.current and self.current.process.returncode is None:  # else a test saw it go
            try:
                self.current.shell("clear_fabric", timeout=120)
                return self.current
            except GuestLost as loss:
                warnings.warn(f"booting a new guest, because between two tests {loss}")
        # scripts/lab has tried several times, and each further test would wait as long.
        if self.cannot_boot:
            raise self.cannot_boot
        try:
            self.current = Guest(Path(tempfile.mkdtemp(dir=self.folder)),
                                 os.environ.get("PAIRQUAL_LAB_KERNEL", "6.12"), "4G")
        except GuestLost as loss:
            self.cannot_boot = loss
            raise
        return self.current


@pytest.fixture(scope="session")
def guests():
    with tempfile.TemporaryDirectory(prefix="pairqual-lab-") as folder:
        os.chmod(folder, 0o755)
        made = Guests(folder)
        yield made
        if made.current:
            made.current.stop()


@pytest.fixture
def lab(guests):
    """A guest with no devices. lab.shell(COMMANDS) runs bash in it; lab.run(FLAGS) is a Run."""
    return guests.cleared()
