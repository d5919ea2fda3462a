"""The Slurm health check and prolog on Soft-RoCE devices, with a stand-in for scontrol."""

import shutil

import pytest

from runs import ROOT

SITE = """
rm -rf /tmp/site; mkdir /tmp/site
echo '[ "$1" = show ] || echo "$4" >/tmp/site/reason' >/tmp/site/scontrol
chmod +x /tmp/site/scontrol
"""


@pytest.fixture
def slurmd(lab):
    """slurmd(COMMAND) gives the script's exit code and its drain reason, or ""."""
    for script in "slurm-health-check.sh", "slurm-prolog.sh":
        shutil.copy(ROOT / "ci" / script, lab.folder)
    lab.shell(SITE)

    def run(command):
        process = lab.shell(
            "export PATH=/tmp/site:$PATH PAIRQUAL_RUNS=/tmp/site SLURMD_NODENAME=node7\n"
            "export PAIRQUAL_FLAGS='--cases put.1k' PAIRQUAL_PROLOG_FLAGS='--cases put.1k'\n"
            f": >/tmp/site/reason; {command}; code=$?\n"
            "cat /tmp/site/reason; cat /tmp/site/*.log >&2; exit $code", check=False)
        print(process.stderr)
        return process.returncode, process.stdout

    return run


def test_the_health_check_drains_for_a_port_that_is_down_and_for_a_lost_card(lab, slurmd):
    lab.shell("fabric 3; unplug 2")
    code, reason = slurmd("./slurm-health-check.sh")
    assert code == 1 and "rxe2" in reason and "DOWN" in reason, reason
    lab.shell("rdma link delete rxe2")
    code, reason = slurmd("./slurm-health-check.sh")
    assert code == 1 and "lost card e2 (was rxe2); see " in reason, reason


def test_the_prolog_passes_beside_a_port_of_another_job_that_is_down(lab, slurmd):
    lab.shell("fabric 3; unplug 2")
    prolog = "PAIRQUAL_GPU_PORTS=0=rxe0,1=rxe1,2=rxe2 SLURM_JOB_GPUS={} ./slurm-prolog.sh"
    assert slurmd(prolog.format("0,1")) == (0, "")
    assert '"outcome":"pass"' in lab.shell("cat /tmp/site/*/attempts.jsonl").stdout
    code, reason = slurmd(prolog.format("2"))
    assert code == 1 and "rxe2" in reason and "DOWN" in reason, reason
