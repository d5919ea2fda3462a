"""Finds the processes that one test started, by a mark in their environment."""

import os
import time
from pathlib import Path

MPIRUN = (
    "mpirun",
    "-q",
    "--oversubscribe",
    *("--mca", "oob_tcp_if_include", "lo", "--mca", "btl_tcp_if_include", "lo"),
    *(["--allow-run-as-root"] if os.geteuid() == 0 else []),
)


def marked_environment(folder):
    return {**os.environ, "PAIRQUAL_TEST_MARK": str(folder)}


def processes_of(folder, *words):
    """The ids of the test's live processes whose arguments or variables hold all the words."""
    wanted = {word.encode() for word in (f"PAIRQUAL_TEST_MARK={folder}", *words)}
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            held = (entry / "environ").read_bytes() + (entry / "cmdline").read_bytes()
        except OSError:
            continue
        if wanted <= set(held.split(b"\0")):
            found.append(int(entry.name))
    return found


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return value


def journal_lines(run_path):
    journal = run_path / "attempts.jsonl"
    return journal.read_text().splitlines(keepends=True) if journal.exists() else []
