"""docs/guide-ci.md from start to end: the shipped GitHub job, real MPICH, and stand-ins for the
queue and the test program."""

import json
import os
import random
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
import yaml

from runs import PROGRAM, Run

ROOT = Path(__file__).parents[2]
JOB = yaml.safe_load((ROOT / "ci" / "github-task-submit.yml").read_text())["jobs"]["cards"]
STAND_INS = {
    "task-submit": 'cd /; TASK_DEVICE=$GRANT TASKQUEUE_INSIDE=1 TASKQUEUE_TASK_ID=t$GITHUB_RUN_ID '
                   'bash -c "${*: -1} --device $GRANT"',
    "npu-smi": 'echo "seen=$(date +%s.%N) alive=$(pgrep -f -d, \'^./link_test\')"',
}
# The host has only loopback, and the boot ID of the file `boot`.
HOST = ["unshare", "--map-root-user", "--net", "--uts", "--mount", "sh", "-ec",
        "ip link set lo up; hostname 127.0.0.1; mount --bind boot /proc/sys/kernel/random/boot_id; "
        'exec "$@"', "sh"]


class Week:
    def __init__(self, folder):
        self.folder, self.jobs = folder, 0
        self.history = folder / "history"
        (folder / "bin").mkdir()
        for name, script in STAND_INS.items():
            (folder / "bin" / name).write_text(f"#!/bin/bash\n{script}\n")
            (folder / "bin" / name).chmod(0o755)
        (folder / "ci").mkdir()
        shutil.copy(ROOT / "ci" / "task-submit.sh", folder / "ci")
        subprocess.run(["mpicc.mpich", "-o", folder / "link_test",
                        ROOT / "tests" / "data" / "link_test.c"], check=True)
        (folder / "boot").write_text("monday\n")

    def job(self, cards, flags="", pull_request=False):
        """Gives the run. The runner's own folder is gone before the next job."""
        self.jobs += 1
        temporary = self.folder / "runner"
        shutil.rmtree(temporary, ignore_errors=True)
        variables = {
            **os.environ, "GRANT": ",".join(map(str, cards)), "GITHUB_RUN_ID": str(800 + self.jobs),
            "PATH": f"{self.folder / 'bin'}:{Path(PROGRAM).parent}:{os.environ['PATH']}",
            "RUNNER_TEMP": str(temporary), "GITHUB_STEP_SUMMARY": str(self.folder / "summary.md"),
            "PAIRQUAL_HISTORY": str(self.history), "PAIRQUAL_CARDS": JOB["env"]["PAIRQUAL_CARDS"],
            "PAIRQUAL_PICK": "2" if pull_request else "", "PAIRQUAL_FLAGS": flags}
        test, summary = (
            subprocess.run([*HOST, "bash", "-e", "-c", step["run"]], cwd=self.folder, env=variables,
                           text=True, capture_output=True, timeout=200)
            for step in JOB["steps"] if "run" in step)
        assert summary.returncode == 0, summary.stderr
        return Run(next(temporary.glob("pairqual/*")), test)


@pytest.mark.timed
@pytest.mark.unsanitized
def test_their_week(pairqual, tmp_path):
    week, draw = Week(tmp_path), random.Random(31)
    (tmp_path / "broken").touch()

    def report():
        return json.loads(pairqual("report", week.history, "--format", "json").stdout)

    # Hourly jobs on random grants, until one holds both cards.
    while not {5, 6} <= set(cards := draw.sample(range(8), 4)):
        week.job(cards).exited(0)
    assert week.jobs > 0
    failed = week.job(cards, "--retests 1").exited(1)
    failed_job = 800 + week.jobs
    assert [(f["kind"], [d.split("/")[1] for d in f["devices"]])
            for f in report()["findings"]] == [("pair", ["5", "6"])]

    attempt = next(a for a in failed.attempts(outcome="fail") if "evidence" in a)
    assert attempt["seconds"] < 10
    explained = " ".join(pairqual("explain", week.history, "--pair", "5,6").stdout.split())
    process, at = re.search(r"sub_class=SQ_TIMEOUT pid=(\d+) at=(\d+\.\d+)", explained).groups()
    seen, alive = re.search(r"seen=([\d.]+) alive=([\d,]*)", explained).groups()
    assert process in alive.split(",") and float(seen) - float(at) < 0.5
    assert f"github {failed_job} (task-submit t{failed_job})" in explained
    assert "the command env" not in explained

    # The next pull request is steered off the pair, and cannot pass on that pair alone.
    steered = week.job([5, 6, 4, 7], pull_request=True).exited(0)
    assert len(steered.statuses()) == 1 and ("5", "6") not in steered.statuses()
    week.job([5, 6], pull_request=True).exited(3)

    (tmp_path / "boot").write_text("thursday\n")
    (tmp_path / "broken").unlink()
    (tmp_path / "bad.txt").write_text(pairqual("report", week.history, "--list", "bad").stdout)
    week.job([3, 4, 5, 6], "--pairs @bad.txt --repeat 10").exited(0)
    assert report()["verdict"] == "pass"

    (tmp_path / "broken").touch()
    week.job([5, 6], "--fault-grace 0s").exited(1)
    (pair,) = [pair for pair in report()["history"]["pairs"] if pair["failed"]]
    assert (pair["standing"], pair["relapses"]) == ("failing", 1)
    assert [f["kind"] for f in report()["findings"] if "excuse" not in f] == ["pair"]
    story = " ".join(pair["story"])
    assert "after a reboot" in story and "in the same boot" in story
    assert "has come back 1 time" in (tmp_path / "summary.md").read_text()

    assert pairqual("bundle", week.history, "--pair", "5,6", "--anonymize",
                    "-o", "vendor.tar.gz").returncode == 0
    with tarfile.open(tmp_path / "vendor.tar.gz") as archive:
        archive.extractall(tmp_path / "vendor")
    assert "sub_class=SQ_TIMEOUT" in pairqual("explain", "vendor", "--pair", "5,6").stdout
    assert "has come back" in " ".join(pairqual("report", "vendor").stdout.split())
