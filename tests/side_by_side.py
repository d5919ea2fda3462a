"""Makes `pytest -n N --dist loadgroup tests/e2e` safe. N should be twice the number of processors.

Device locks and TCP ports belong to a network namespace, and mpirun's session folders to TMPDIR, so
each worker has its own of both. Tests that judge time take more of the machine than one worker.
"""

import contextlib
import fcntl
import os
import shlex
import sys
import tempfile
import time
from pathlib import Path

import pytest

# The marks of whole files and of single tests; pytest.ini says what they mean.
MARKS = {
    "test_load": "alone",
    "test_faults_in_time": "unsanitized",
    "test_vary": "unsanitized",
    "test_exec.test_a_hang_leaves_no_process_behind": "timed",
    "test_exec.test_a_servers_own_ending_is_told": "timed",
    "test_exec.test_a_suspended_job_is_not_a_hang": "timed",
    "test_faults.test_a_slow_request_is_not_a_stall": "timed",
    "test_faults.test_a_collector_that_never_ends_meets_its_deadline": "timed",
    "test_queues.test_no_retest_is_started_that_cannot_fit": "timed",
    "test_queues.test_what_outlasts_the_time_limit_is_named_and_neither_blamed_nor_passed": "timed",
    "test_queues.test_a_failure_is_kept_if_time_runs_out_during_its_collector": "timed",
    "test_queues.test_short_jobs_with_a_history_cover_the_matrix": "timed",
    "test_run.test_repeat_and_duration": "timed",
    "test_run.test_progress_is_redrawn_only_on_a_terminal": "timed",
    "test_survival.test_a_signal_to_mpirun": "timed",
    "test_survival.test_a_worker_that_is_stopped_or_killed_costs_one_attempt": "timed",
    "test_survival.test_a_rank_that_stops_answering_is_named_and_the_rest_goes_on": "timed",
    "test_survival.test_a_killed_rank_leaves_a_run_that_blames_no_device": "timed",
}
# One worker runs all of such a file, so that its package or Slurm is made once.
KEPT_TOGETHER = ("test_delivery", "test_slurm")

# With 127.0.0.1 alone, getaddrinfo takes the host to have no IPv4.
WORKER = """
PATH=$PATH:/usr/sbin:/sbin sh -ec 'ip link set lo up; ip address add 127.0.0.2/8 dev lo'
export TMPDIR=$0 OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo
exec "$@"
"""


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config, specs):
    scratch = tempfile.TemporaryDirectory(prefix="pq-")  # short, since sockets are made in it
    config.add_cleanup(scratch.cleanup)
    as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    for spec in specs:
        spec.python = shlex.join(["unshare", *as_user, "--net", "sh", "-ec", WORKER,
                                  tempfile.mkdtemp(prefix="", dir=scratch.name), sys.executable])


def places_needed(item):
    """The machine has one place for each worker."""
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    if item.get_closest_marker("alone"):
        return workers
    return min(2, workers) if item.get_closest_marker("timed") else 1


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name != "e2e":
            continue
        for name, mark in MARKS.items():
            file, _, test = name.partition(".")
            if file == item.path.stem:
                if test and not hasattr(item.module, test):
                    raise pytest.UsageError(f"{__file__} names {name}, which does not exist")
                if test in ("", item.originalname):
                    item.add_marker(mark)
        if item.path.stem in KEPT_TOGETHER:
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
        elif "browser" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("browser"))
    # Long groups start first. Tests that need room come last, where they seldom wait for others.
    items.sort(key=lambda item: (places_needed(item), not item.get_closest_marker("xdist_group")))


@contextlib.contextmanager
def places_taken(folder, count, workers):
    """Holds that many locks in the folder. One test collects at a time, so two never deadlock."""
    with contextlib.ExitStack() as held:
        free = [held.enter_context((folder / f"place{n}").open("w")) for n in range(workers)]
        with (folder / "turn").open("w") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)  # its holder has the deadline below
            deadline = time.monotonic() + 3600
            while count:
                assert time.monotonic() < deadline, "another test has run for an hour"
                for place in list(free):
                    with contextlib.suppress(BlockingIOError):
                        if count:
                            fcntl.flock(place, fcntl.LOCK_EX | fcntl.LOCK_NB)
                            free.remove(place)
                            count -= 1
                time.sleep(0.01 if count else 0)
        yield


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    if not hasattr(item.config, "workerinput"):
        yield
        return
    shared = Path(os.environ["TMPDIR"]).parent
    with places_taken(shared, places_needed(item), item.config.workerinput["workercount"]):
        yield
