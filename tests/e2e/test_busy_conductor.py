"""Two real ranks, of which rank 0 makes no call for twice as long as rank 1 allows."""

import subprocess

import pytest

from runs import PROGRAM
from test_host_libraries import MPICH
from watching import MPIRUN

pytestmark = pytest.mark.unsanitized


def launch(launcher, conductor):
    return subprocess.run(
        [*launcher, "-n", "2", PROGRAM.parent / "tests" / "supervisor_tests", "rank", conductor],
        stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("launcher", [MPIRUN, MPICH], ids=["openmpi", "mpich"])
def test_the_others_wait_for_a_rank_0_that_computes(launcher):
    job = launch(launcher, "computes")
    assert job.returncode == 0, job.stderr


def test_they_give_up_on_one_that_is_stuck():
    job = launch(MPIRUN, "sleeps")
    assert job.returncode != 0
    assert "rank 1 no longer gets messages from rank 0" in job.stderr
