"""Real verbs: one Soft-RoCE guest serves all scenarios, and its network is cleared between them."""

import os
import tempfile
from pathlib import Path

import pytest

from guest import Guest


@pytest.fixture(scope="session")
def guest():
    with tempfile.TemporaryDirectory(prefix="pairqual-lab-") as folder:
        started = Guest(Path(folder), os.environ.get("PAIRQUAL_LAB_KERNEL", "6.12"), "4G")
        yield started
        started.stop()


@pytest.fixture
def lab(guest):
    """The guest with no devices. lab.shell(COMMANDS) runs bash in it; lab.run(FLAGS) is a Run."""
    guest.shell("clear_fabric")
    return guest
