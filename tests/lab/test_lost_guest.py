"""A guest that dies or hangs: before its commands begin, and while they run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from runs import PROGRAM, ROOT

CRASH = "echo c >/proc/sysrq-trigger"
HANG = "exec sleep 1000"


@pytest.fixture
def with_emulator(tmp_path):
    """with_emulator(SCRIPT, ARGUMENTS) runs scripts/lab, with the script run in front of QEMU.
    It gives the finished process and the number of boots, and sees that no boot is left running."""
    subprocess.run([ROOT / "scripts" / "setup", "lab"], check=True, timeout=900)
    name, boots = "qemu-system-x86_64", tmp_path / "boots"

    def run(script, *arguments):
        (tmp_path / name).write_text(
            f'#!/bin/bash\necho $$ >>boots\n{script}\nexec {shutil.which(name)} "$@"\n')
        (tmp_path / name).chmod(0o755)
        process = subprocess.run(
            [ROOT / "scripts" / "lab", *arguments], cwd=tmp_path, capture_output=True, text=True,
            timeout=900,
            env={**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "PAIRQUAL": PROGRAM})
        pids = boots.read_text().split()
        assert [pid for pid in pids if Path("/proc", pid).exists()] == []
        return process, len(pids)

    return run


def test_a_guest_that_is_killed_in_its_boot_boots_again(with_emulator, tmp_path):
    kill_the_first = '[[ -e killed ]] || { touch killed; (sleep 0.5; kill -KILL $$) & }'
    process, boots = with_emulator(kill_the_first, "echo once >>ran; echo printed; exit 7")
    assert (process.returncode, process.stdout) == (7, "printed\n"), process.stderr
    assert boots - 1 == process.stderr.count("booting again") >= 1
    assert (tmp_path / "ran").read_text() == "once\n"


def test_boots_that_hang_are_given_up(with_emulator):
    process, boots = with_emulator(f"trap '' TERM; {HANG}", "--boot-timeout", "1", "true")
    assert (process.returncode, boots) == (124, 3)
    assert process.stderr.count("did not boot in 1 s") == 3


def test_the_timeout_covers_the_boots(with_emulator):
    process, boots = with_emulator(HANG, "--timeout", "1", "true")
    assert (process.returncode, boots) == (124, 1)
    assert "--timeout" in process.stderr


def test_a_crash_fails_only_its_own_test_whose_commands_run_once(tmp_path):
    for helper in "conftest.py", "guest.py":
        shutil.copy(Path(__file__).with_name(helper), tmp_path)
    (tmp_path / "test_two.py").write_text(f"""
def test_first(lab):
    lab.shell("{CRASH}")

def test_second(lab):
    assert lab.shell("fabric 1; ls /sys/class/infiniband").stdout == "rxe0\\n"
""")
    process = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "-rN", "--tb=short"], cwd=tmp_path,
        capture_output=True, text=True, timeout=900,
        env={**os.environ, "PYTHONPATH": ROOT / "tests", "PAIRQUAL": PROGRAM})
    for told in "test_first FAILED", "test_second PASSED", "stopped while its commands ran":
        assert told in process.stdout, process.stdout
    # A second boot would have found the same job, and crashed again.
    assert process.stdout.count("not syncing: sysrq triggered crash") == 1, process.stdout
