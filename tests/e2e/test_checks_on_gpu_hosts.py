"""`doctor`, the health check and the prolog on made-up GPU hosts."""

import shutil

import pytest

from made_up_hosts import models
from made_up_hosts.host import Fabric, Host
from runs import Run, short
from test_ci_jobs import CI, Site
from test_schemas import check

pytestmark = pytest.mark.unsanitized  # ASan will not start behind a preloaded library

FLAGS = "--cases put.1k"
# Nothing tells it from the compute fabric: it has the same prefix and the same manager's LID.
LIKE_COMPUTE = Fabric(2, sm_lid=models.COMPUTE.sm_lid)


@pytest.fixture
def boot(tmp_path):
    """boot(MODEL) makes the node anew, and gives the words that run a command there."""
    folder = tmp_path / "host"

    def make(model, **faults):
        shutil.rmtree(folder, ignore_errors=True)
        host = Host(folder)
        model(host, **faults)
        return host.launcher()

    yield make
    shutil.rmtree(folder)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "site")


def slurmd(site, launcher, script, more="", **variables):
    """The script's exit code, and its drain reason if it has one."""
    code = site.run(*launcher, CI / script, SLURMD_NODENAME="node7", PAIRQUAL_ROOT="",
                    PAIRQUAL_FLAGS=FLAGS + more, PAIRQUAL_PROLOG_FLAGS=FLAGS, **variables)
    drained = (site.folder / "scontrol.txt").exists()
    return code, site.lines("scontrol.txt")[-1] if drained else None


@pytest.mark.parametrize("model, faults, findings", [
    *[(model, {}, []) for model in (models.h100, models.b200, models.gb300, models.bonded,
                                    models.tenant, models.switchdev, models.hns, models.bnxt_re)],
    (models.h100, {"half_width": "mlx5_4"}, [("rate", "mlx5_4")]),
    (models.h100, {"narrow_uplink": "mlx5_4"}, [("pcie", "mlx5_4")]),
    (models.bonded, {"down": ["eth5"]}, [("bond", "mlx5_bond_2")]),
    (models.bnxt_re, {"gbps": (200, 100, 200, 200)}, [("rate", "bnxt_re1")]),
], ids=lambda value: getattr(value, "__name__", None))
def test_doctor_names_the_weak_port_and_no_other(pairqual, boot, model, faults, findings):
    report = check("doctor", pairqual("doctor", "--format", "json",
                                      launcher=boot(model, **faults)).stdout)
    # The limit on locked memory is the real machine's.
    assert [(finding["check"], *map(short, finding["subjects"])) for finding in report["findings"]
            if finding["check"] != "memlock"] == findings


def test_doctor_shows_fabrics_what_is_left_out_and_the_way_to_the_processor(pairqual, boot):
    text = " ".join(pairqual("doctor", launcher=boot(models.b200)).stdout.split())
    assert "left out mlx5_6, mlx5_7, mlx5_8, mlx5_9: a function that only manages" in text
    assert "mlx5_4, mlx5_5: InfiniBand fe80::/64 SM LID 7" in text
    text = " ".join(pairqual("doctor", launcher=boot(models.gb300)).stdout.split())
    assert "(x16 and 32 GT/s) allows 504 Gb/s to and from host memory, less than" in text
    assert "P_Keys all ports: 0xffff (full) at index 0" in text
    assert "nearest mlx5_0: GPU 0000:" in text


@pytest.mark.parametrize("model, faults, code", [
    (models.h100, {"uncabled": ("mlx5_2", "mlx5_8")}, 0),
    (models.b200, {}, 0),
    (models.b200, {"storage_lids": (21,)}, 0),
    pytest.param(models.b200, {"storage": LIKE_COMPUTE}, 1, marks=pytest.mark.long),
    pytest.param(models.b200, {"storage": LIKE_COMPUTE, "storage_lids": (21,)}, 1,
                 marks=pytest.mark.long),
], ids=["spare ports", "storage", "one storage port", "unproved", "one port, unproved"])
def test_a_healthy_node_is_not_drained(site, boot, model, faults, code):
    assert slurmd(site, boot(model, **faults), "slurm-health-check.sh") == (code, None)


def test_a_card_that_does_not_come_back_after_a_boot_drains_the_node(site, boot):
    assert slurmd(site, boot(models.h100), "slurm-health-check.sh") == (0, None)
    code, reason = slurmd(site, boot(models.h100, gone="mlx5_4"), "slurm-health-check.sh")
    assert code == 1 and "exit 1: lost card 0000:" in reason and "(was mlx5_4); see" in reason


def test_a_card_that_was_never_seen_shows_by_the_count_of_its_link_layer(site, boot):
    code, reason = slurmd(site, boot(models.h100, gone="mlx5_4"), "slurm-health-check.sh",
                          " --expect-devices infiniband=8")
    assert code == 1 and "7 of 8 expected infiniband" in reason.lower()


@pytest.mark.parametrize("model, ports", [
    (models.h100, {"mlx5_3", "mlx5_4"}), (models.gb300, {"mlx5_1", "mlx5_2"})])
def test_the_prolog_finds_the_cards_beside_the_jobs_gpus(site, boot, model, ports):
    assert slurmd(site, boot(model), "slurm-prolog.sh", SLURM_JOB_GPUS="1,2") == (0, None)
    statuses = Run(site.kept()).statuses()
    assert statuses == {(a, b): "pass" for a in ports for b in ports}
