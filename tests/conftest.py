"""The program under test, as a fixture."""

import os
import subprocess

import pytest

from runs import PROGRAM

pytest_plugins = ["side_by_side"]


@pytest.fixture
def pairqual(tmp_path):
    """Runs the program in the test's own folder, and returns the finished process."""

    def run(*arguments, launcher=(), env=None, timeout=120):
        return subprocess.run(
            [*launcher, PROGRAM, *map(str, arguments)], cwd=tmp_path, text=True, timeout=timeout,
            capture_output=True, stdin=subprocess.DEVNULL, env={**os.environ, **(env or {})})

    return run
