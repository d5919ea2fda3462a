"""The jobs in ci/, run for real on simulated devices, with stand-ins for their schedulers."""

import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
import yaml

from runs import PROGRAM, ROOT, Run
from watching import MPIRUN

pytestmark = pytest.mark.unsanitized

CI = ROOT / "ci"
HEALTHY = "--backend sim --sim-devices 3\n--cases put.1*"
BROKEN = HEALTHY + " --inject data-mismatch:0:1"

STAND_INS = {
    "scontrol": '[[ $1 != show ]] || exec echo "NodeName=$3 State=${NODE_STATE:-IDLE} Weight=1"\n'
                'printf "%s\\n" "$@" >scontrol.txt',
    # Outside a real allocation, the job's id would have Open MPI look for one.
    "mpirun": f'unset SLURM_JOB_ID; exec {shutil.which("mpirun")} {" ".join(MPIRUN[1:])} "$@"',
    # It runs the job elsewhere, appends the grant, and keeps the job's exit code to itself.
    "task-submit": 'printf "%s\\n" "$@" >task-submit.txt; cd /; export TASK_DEVICE=0,1\n'
                   'TASKQUEUE_INSIDE=1 bash -c "${*: -1} --device 0,1"; exit 0',
}


class Site:
    """A folder to run jobs in, whose PATH has pairqual and the stand-ins."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "bin").mkdir(parents=True)
        (folder / "put.1x").touch()  # a shell must not expand `put.1*` to this
        self.add_program("pairqual", f'exec "{PROGRAM}" "$@"')
        for name, script in STAND_INS.items():
            self.add_program(name, script)

    def add_program(self, name, script):
        (self.folder / "bin" / name).write_text(f"#!/bin/bash\n{script}\n")
        (self.folder / "bin" / name).chmod(0o755)

    def run(self, *command, **variables):
        variables = {**os.environ, "PATH": f"{self.folder}/bin:{os.environ['PATH']}",
                     "PAIRQUAL_RUNS": "pairqual-runs", "PAIRQUAL_ROOT": str(self.folder),
                     **variables}
        return subprocess.run(command, cwd=self.folder, env=variables, timeout=120,
                              stdin=subprocess.DEVNULL).returncode

    def kept(self):
        [record] = self.folder.rglob("run.json")
        return record.parent

    def lines(self, name):
        return (self.folder / name).read_text().splitlines()


def github(site, **variables):
    job = yaml.safe_load((CI / "github-actions.yml").read_text())["jobs"]["pairqual"]
    code, uploaded = 0, []
    for step in job["steps"]:
        if code and step.get("if") != "always()":
            continue
        if "uses" in step:
            uploaded.append(step["with"]["path"].replace("${{ runner.temp }}", str(site.folder)))
            continue
        result = site.run("bash", "-eo", "pipefail", "-c", step["run"], **variables,
                          RUNNER_TEMP=str(site.folder), GITHUB_STEP_SUMMARY="summary.md")
        code = code or (0 if step.get("continue-on-error") else result)
    if code != 2:
        assert uploaded == [str(site.kept()), str(site.kept() / "junit.xml")]
        assert site.lines("summary.md")
    return code


def gitlab(site, **variables):
    job = yaml.safe_load((CI / "gitlab-ci.yml").read_text())["pairqual"]
    code = site.run("sh", "-ec", "\n".join(job["script"]), CI_JOB_ID="41", **variables)
    if code != 2:
        artifacts = job["artifacts"]
        paths = [*artifacts["paths"], artifacts["reports"]["junit"]]
        assert [site.folder / path.replace("$CI_JOB_ID", "41") for path in paths] == [
            site.kept(), site.kept() / "junit.xml"]
        assert artifacts["when"] == "always"
    return code


def slurm_batch(site, **variables):
    return site.run(CI / "slurm-batch.sh", SLURM_JOB_ID="41", SLURM_JOB_NUM_NODES="2", **variables)


def health_check(site, **variables):
    return site.run(CI / "slurm-health-check.sh", SLURMD_NODENAME="node7", **variables)


def task_submit(site, **variables):
    return site.run(CI / "task-submit.sh", "run", "--device-map", "suffix", **variables)


every_job = pytest.mark.parametrize("job", [github, gitlab, slurm_batch, health_check, task_submit])


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "it's a site")


def failures_in_junit(site):
    tests = ElementTree.parse(site.kept() / "junit.xml")
    assert tests.findall(".//testcase")
    return len(tests.findall(".//failure"))


@every_job
def test_healthy_devices_pass(site, job):
    assert job(site, PAIRQUAL_FLAGS=HEALTHY) == 0
    assert failures_in_junit(site) == 0
    assert not (site.folder / "scontrol.txt").exists()


@every_job
def test_the_record_decides_when_a_failed_run_exits_0_and_leaves_no_reports(site, job):
    site.add_program("pairqual", f'[[ $1 == run ]] || exec "{PROGRAM}" "$@"\n'
                                 f'"{PROGRAM}" "$@"; rm -f "$3/junit.xml"')
    assert job(site, PAIRQUAL_FLAGS=BROKEN) == 1
    assert failures_in_junit(site) > 0


@every_job
def test_a_run_that_never_starts_is_no_pass(site, job):
    assert job(site, PAIRQUAL_FLAGS=HEALTHY + " --no-such-flag") == 2
    assert not (site.folder / "scontrol.txt").exists()


def test_the_health_check_drains_a_node_that_fails(site):
    assert health_check(site, PAIRQUAL_FLAGS=BROKEN) == 1
    *command, reason = site.lines("scontrol.txt")
    assert command == ["update", "NodeName=node7", "State=DRAIN"]
    assert reason.startswith("Reason=pairqual exit 1: path sim0 -> sim1: ")
    assert "wrong byte" in reason
    assert reason.endswith(f"; see {site.kept().relative_to(site.folder)}")


@pytest.mark.parametrize("state", ["ALLOCATED", "MIXED", "IDLE+DRAIN"])
def test_the_health_check_leaves_a_busy_or_drained_node_alone(site, state):
    assert health_check(site, PAIRQUAL_FLAGS=BROKEN, NODE_STATE=state) == 3
    assert not (site.folder / "pairqual-runs").exists()
    assert not (site.folder / "scontrol.txt").exists()


def test_an_incomplete_check_drains_only_on_request(site):
    no_pair = HEALTHY + " --pairs inter-host"
    assert health_check(site, PAIRQUAL_FLAGS=no_pair) == 3
    assert not (site.folder / "scontrol.txt").exists()
    assert health_check(site, PAIRQUAL_FLAGS=no_pair, PAIRQUAL_DRAIN_ON="1 3") == 3
    assert "State=DRAIN" in site.lines("scontrol.txt")


def test_task_submit_hands_a_command_over_word_for_word(site):
    text = "it's $(touch hit); *"
    script = '[ $# = 1 ] && printf %s "$1" >argument.txt'
    assert site.run(CI / "task-submit.sh", "exec", "--", "sh", "-c", script, "sh", text,
                    PAIRQUAL_SECONDS="90") == 0
    assert site.lines("argument.txt") == [text]
    assert set(Run(site.kept()).statuses()) == {("0", "1"), ("1", "0")}
    assert " ".join(site.lines("task-submit.txt")).startswith(
        "--device auto --device-num 2 --max-time 90 ")


def test_task_submit_does_not_nest(site):
    assert task_submit(site, PAIRQUAL_FLAGS=HEALTHY, TASKQUEUE_INSIDE="1", TASK_DEVICE="1,2") == 0
    assert set(Run(site.kept()).statuses()) == {("sim1", "sim2"), ("sim2", "sim1")}
    assert not (site.folder / "task-submit.txt").exists()


def test_task_submit_picks_under_the_hosts_given_name(site):
    def job(script, **variables):
        return site.run(CI / "task-submit.sh", "exec", "--", "sh", "-c", script, **variables,
                        PAIRQUAL_HISTORY="history", PAIRQUAL_FLAGS="--host-name box --retests 0")

    assert job("true", PAIRQUAL_PICK="2") == 0
    assert job("false") == 1
    assert job("true", PAIRQUAL_PICK="2") == 3
