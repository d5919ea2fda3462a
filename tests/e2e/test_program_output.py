"""`exec` on real test runners that exit with 0, and `bundle --anonymize` on what programs leave."""

import shlex
import tarfile
import time

import pytest

from runs import PROGRAM
from watching import MPIRUN

ONE_WAY = "--from 0 --to 1 --retests 0"
TESTS = """import os
def test_put(): pass
def test_quit(): os._exit(0)
"""


@pytest.mark.parametrize("chosen, code", [("put", 0), ("put or quit", 3)])
def test_pytest_must_reach_its_end(execute, tmp_path, chosen, code):
    (tmp_path / "test_link.py").write_text(TESTS)
    script = f"/usr/bin/python3 -m pytest -k '{chosen}' test_link.py --junitxml=$PAIRQUAL_OUT/r.xml"
    execute(ONE_WAY, script, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}).exited(code)


@pytest.mark.parametrize("chosen, code", [("put", 0), ("put or quit", 3)])
def test_pytest_is_read_inside_mpiruns_xml(execute, tmp_path, chosen, code):
    (tmp_path / "test_link.py").write_text(TESTS)
    command = [*MPIRUN, "-n", "1", "--xml", "/usr/bin/python3", "-m", "pytest", "--color=yes", "-k",
               chosen, "test_link.py"]
    execute(ONE_WAY, shlex.join(command), env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}).exited(code)


@pytest.mark.parametrize("delay, timeout, code", [(0.3, "1m", 1), (3, "1m", 1), (1000, "3s", 3)])
def test_output_that_a_filter_passes_on_late_counts(execute, delay, timeout, code):
    script = f"exec > >(sleep {delay}; cat); echo '1 failed in 0.10s'"
    execute(f"{ONE_WAY} --timeout {timeout}", shlex.join(["bash", "-c", script])).exited(code)


@pytest.mark.parametrize("daemon", ["sleep 1000", "while sleep 0.1; do echo up; done | cat"])
def test_a_daemon_that_holds_the_output_open_does_no_harm(execute, daemon):
    script = f"(trap 'echo BAD' TERM; {daemon}) & echo '1 passed in 0.10s'"
    execute(f"{ONE_WAY} --timeout 1h --fault-pattern BAD", script).exited(0)


def test_a_test_that_ctest_had_to_repeat_has_failed(execute, tmp_path):
    (tmp_path / "CTestTestfile.cmake").write_text('add_test(put sh -c "rm f || ! touch f")')
    run = execute(ONE_WAY, "ctest --repeat until-pass:2").exited(1)
    assert "***Failed" in run.attempts()[0]["reason"]


def test_patterns_and_tests_are_found_behind_mpiruns_tags(execute):
    sample = PROGRAM.parent / "tests" / "exec_sample" / "sample_pair_test"
    command = shlex.join([*MPIRUN, "-n", "2", "--tag-output", "--timestamp-output", str(sample)])
    run = execute(ONE_WAY, command, "--pass-pattern", r"^\[  PASSED  \] 2 tests\.$").exited(0)
    assert len(run.attempts(outcome="pass")) == 3


@pytest.mark.timed
def test_slow_patterns_do_not_outlast_the_deadline(execute):
    slow = [word for flag in ("fault", "skip", "pass")
            for word in (f"--{flag}-pattern", r"^(a|aa)+\1$")]
    began = time.monotonic()
    run = execute(f"{ONE_WAY} --timeout 1s", f"echo {'a' * 200}b; sleep 60", *slow).exited(3)
    assert time.monotonic() - began < 10  # each could take 5 s without the deadline
    assert "is too slow" in run.attempts()[0]["reason"]


def test_a_zero_bandwidth_fails_only_against_a_limit(execute):
    flags = f"{ONE_WAY} --bandwidth-pattern ([0-9.]+)Gb"
    assert "bandwidth of 0" in execute(flags, "echo 0.000Gb").exited(3).attempts()[0]["reason"]
    execute(f"{flags} --min-gbps 1", "echo 0.000Gb").exited(1)


def test_an_anonymized_bundle_keeps_every_file_and_no_name(execute, pairqual, tmp_path):
    run = execute(
        f"{ONE_WAY} --host-name temp", "cd $PAIRQUAL_OUT; echo one b8cef6a1c2d3 >TEMPib0.log; "
        "echo two b8:ce:f6:a1:c2:d3 >tempib0.log; touch enxb8cef6a1c2d3.pcap").exited(0)
    assert pairqual("bundle", run.path, "--anonymize", "-o", "b.tgz").returncode == 0
    with tarfile.open(tmp_path / "b.tgz") as archive:
        files = {m.name.split("/")[-1]: archive.extractfile(m).read() for m in archive}
    assert files["host1ib0.log"] == b"one 020000000001\n"
    assert files["host1ib0.log.2"] == b"two 02:00:00:00:00:01\n"
    assert {"enx020000000001.pcap", "attempts.jsonl"} <= set(files)
