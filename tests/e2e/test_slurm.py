"""Launching under a real Slurm."""

import re
import tempfile
from pathlib import Path

import pytest

from private_slurm import PrivateSlurm
from runs import ROOT, Run

pytestmark = pytest.mark.unsanitized

FLAGS = "--backend sim --sim-devices 3 --cases put.1k --inject completion-error:1:2"
# Each rank is a host of its own, so a job whose ranks did not meet would lack one.
RANK = f"pairqual run --out run {FLAGS} --pairs intra-host --expect-hosts 2 --host-name h$PMIX_RANK"


@pytest.fixture(scope="module")
def slurm():
    # pytest's own folders have names too long for a socket.
    with tempfile.TemporaryDirectory(prefix="pairqual-slurm-") as folder:
        started = PrivateSlurm(Path(folder))
        try:
            started.wait_until_idle()
            yield started
        finally:
            started.stop()


@pytest.mark.parametrize("launcher", ["srun -n 2 --mpi=pmix", "salloc -n 2 mpirun -q"])
def test_the_ranks_make_one_run_and_share_its_code(slurm, tmp_path, launcher):
    process = slurm.run(f"{launcher} bash -c '{RANK}; echo $? >code$PMIX_RANK'", tmp_path)
    run = Run(tmp_path / "run", process).exited(0)
    assert [(tmp_path / f"code{rank}").read_text() for rank in (0, 1)] == ["1\n", "1\n"]
    assert run.findings() == [("path", "sim1", "sim2")] * 2
    assert run.json("run.json")["labels"]["job.slurm"].isdigit()


def test_pmi2_gets_mpich(slurm, tmp_path):
    rank = RANK.replace("PMIX_RANK", "PMI_RANK")
    process = slurm.run(f"srun -n 2 --mpi=pmi2 bash -c '{rank}'", tmp_path)
    run = Run(tmp_path / "run", process).exited(1)
    assert run.findings() == [("path", "sim1", "sim2")] * 2
    assert run.json("run.json")["inventories"][0]["hosts"][0]["versions"]["mpi"].startswith("MPICH")


def test_tasks_that_cannot_meet_are_no_run_and_no_failure(slurm, tmp_path):
    process = slurm.run(f"srun -n 2 --mpi=none pairqual run {FLAGS}", tmp_path)
    assert process.returncode == 3, process.stderr
    assert "srun --mpi=pmix" in process.stderr
    assert not list(tmp_path.iterdir())


def test_one_task_needs_no_mpi(slurm, tmp_path):
    process = slurm.run(f"srun -n 1 --mpi=none pairqual run --out run {FLAGS}", tmp_path)
    assert Run(tmp_path / "run", process).exited(1).findings() == [("path", "sim1", "sim2")]


def test_a_finding_is_reproduced_with_srun(slurm, tmp_path):
    process = slurm.run(f"srun -n 2 --mpi=pmix pairqual run --out run {FLAGS}", tmp_path)
    [finding] = Run(tmp_path / "run", process).exited(1).json("summary.json")["findings"]
    assert finding["reproduce"].startswith("srun --mpi=pmix ")
    again = slurm.run(finding["reproduce"], tmp_path)
    assert again.returncode == 1 and "sim1 -> " in again.stdout, again.stdout + again.stderr


# task/cgroup makes a step's CPUs its cpuset. This Slurm has no cgroups, so the step is asked.
STEP_CPUS = """bash -c 'scontrol show step $SLURM_JOB_ID.$SLURM_STEP_ID | grep -o " CPUs=[0-9]*"'"""


@pytest.mark.parametrize("allocation", ["", "salloc --quiet --exclusive"])
def test_the_documented_and_the_printed_line_get_cores(slurm, tmp_path, allocation):
    def cpus_of(line):
        launcher = line.partition(" pairqual ")[0]
        return slurm.run(f"{allocation} {launcher} {STEP_CPUS}", tmp_path).stdout.strip()

    [line] = re.findall("^srun .* pairqual run", (ROOT / "docs/launch.md").read_text(), re.M)
    line = re.sub(r"--nodes \d+", "--nodes 1", line)
    assert cpus_of(line) == "CPUs=16"
    process = slurm.run(f"{allocation} {line} --out run {FLAGS}", tmp_path)
    [finding] = Run(tmp_path / "run", process).exited(1).json("summary.json")["findings"]
    assert cpus_of(finding["reproduce"]) == "CPUs=32"


def test_the_batch_job_ends_with_the_verdict(slurm, tmp_path):
    # sbatch --wait looks only every few seconds.
    process = slurm.run(f"""
        job=$(sbatch --parsable --nodes 1 {ROOT / "ci" / "slurm-batch.sh"} {FLAGS})
        while [[ $(squeue -h -j $job) ]]; do sleep 0.1; done
        scontrol show job $job""", tmp_path)
    assert "ExitCode=1:0" in process.stdout, process.stdout + process.stderr
    assert "NumCPUs=32 " in process.stdout
    [folder] = (tmp_path / "pairqual-runs").iterdir()
    assert Run(folder).findings() == [("path", "sim1", "sim2")]
    assert "<failure" in (folder / "junit.xml").read_text()
