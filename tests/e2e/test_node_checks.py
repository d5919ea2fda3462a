"""What makes the Slurm health check and prolog drain a node. The devices are simulated, and the
cards and GPUs are folders in a made-up sysfs."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest

from private_slurm import PrivateSlurm
from runs import PROGRAM, Run
from test_ci_jobs import CI, Site, health_check
from written_runs import RunFolder

pytestmark = pytest.mark.unsanitized

FLAGS = "--backend sim --sim-devices 4 --cases put.1k"
TWO_GROUPS = "".join(f" --inject completion-error:{a}:{b} --inject completion-error:{b}:{a}"
                     for a in (0, 1) for b in (2, 3))


class Node(Site):
    """GPU N and the card simN are behind PCIe switch N."""

    def __init__(self, folder):
        super().__init__(folder)
        for number in range(4):
            self.add_gpu(number, switch=number)
            self.add_card(f"sim{number}", number, f"0000:{number}4:00.0")

    def add_function(self, switch, address, kind, vendor):
        function = self.folder / (f"sys/devices/pci0000:{switch}0/0000:{switch}0:01.0/"
                                  f"0000:{switch}1:00.0/0000:{switch}2:0{address[6]}.0/{address}")
        function.mkdir(parents=True)
        (function / "class").write_text(kind + "\n")
        (function / "vendor").write_text(vendor + "\n")
        self.function(address).parent.mkdir(parents=True, exist_ok=True)
        self.function(address).symlink_to(function)
        return function

    def add_gpu(self, number, switch):
        self.add_function(switch, f"0000:{number}3:00.0", "0x030200", "0x10de")

    def add_card(self, name, switch, address):
        self.device(name).mkdir(parents=True)
        (self.device(name) / "device").symlink_to(
            self.add_function(switch, address, "0x020700", "0x15b3"))

    def function(self, address):
        return self.folder / "sys/bus/pci/devices" / address

    def device(self, name):
        return self.folder / "sys/class/infiniband" / name

    def check(self, more="", **variables):
        return health_check(self, PAIRQUAL_FLAGS=FLAGS + more, **variables)

    def prolog(self, gpus, more="", **variables):
        return self.run(CI / "slurm-prolog.sh", SLURMD_NODENAME="node7", SLURM_JOB_ID="41",
                        SLURM_JOB_GPUS=gpus, CUDA_VISIBLE_DEVICES=gpus,
                        PAIRQUAL_PROLOG_FLAGS=FLAGS + more, **variables)

    def reason(self):
        """That of the last drain, which is then forgotten. None if there was no drain."""
        if not (self.folder / "scontrol.txt").exists():
            return None
        reason = self.lines("scontrol.txt")[-1]
        (self.folder / "scontrol.txt").unlink()
        return reason.removeprefix("Reason=")

    def tested(self):
        return {device for pair in Run(self.kept()).statuses() for device in pair}


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path / "it's a node")


def test_a_lost_card_is_named_by_its_address_until_the_list_is_deleted(node):
    assert (node.check(), node.reason()) == (0, None)
    # The cards after it take its name.
    shutil.rmtree(node.device("sim2"))
    node.device("sim3").rename(node.device("sim2"))
    for _ in range(2):
        assert node.check() == 1
        assert node.reason().startswith("pairqual exit 1: lost card 0000:24:00.0 (was sim2); see ")
    (node.folder / "pairqual-runs/node7.cards").unlink()
    assert (node.check(), node.reason()) == (0, None)


def test_a_node_that_lost_all_its_cards_is_drained_though_no_run_can_start(node):
    assert node.check() == 0
    shutil.rmtree(node.device("sim0").parent)
    assert node.check(" --devices sim9") == 1
    assert "lost card 0000:04:00.0 (was sim0) (and 3 more)" in node.reason()


def test_a_virtual_function_or_a_port_that_joins_a_bond_is_no_lost_card(node):
    node.add_card("virtual", 0, "0000:04:00.2")
    (node.function("0000:04:00.2") / "physfn").symlink_to("../0000:04:00.0")
    node.add_card("second", 0, "0000:04:00.1")
    assert node.check() == 0
    shutil.rmtree(node.device("virtual"))
    shutil.rmtree(node.device("second"))
    (node.function("0000:04:00.1") / "net/eth1/bonding_slave").mkdir(parents=True)
    assert (node.check(), node.reason()) == (0, None)


def test_too_few_devices_drain_the_node_at_its_first_check(node):
    assert node.check(" --expect-devices 5") == 1
    assert "4 of 5 expected devices" in node.reason()


def test_two_groups_that_cannot_meet_do_not_drain_and_do_not_hide_a_fault(node):
    assert (node.check(TWO_GROUPS, PAIRQUAL_DRAIN_ON="1 2 3"), node.reason()) == (1, None)
    assert [finding[0] for finding in Run(node.kept()).findings()] == ["partition"]
    assert node.check(TWO_GROUPS + " --inject data-mismatch:2:3") == 1
    assert "sim2 -> sim3" in node.reason()


@pytest.mark.parametrize("boards, cut_off, fault, drains", [
    ("AAAB", {0, 1, 2}, "stall", False),
    ("AB", {0}, "completion-error", False),
    ("AAAA", {0, 1, 2}, "stall", True),
    ("AAAB", {0}, "stall", True),
    ("AAAB", {0, 1, 2}, "data-mismatch", True),
])
def test_a_lone_port_of_another_model_may_be_on_a_storage_fabric(
        node, tmp_path, boards, cut_off, fault, drains):
    def fails(a, b, _):
        return max(a, b) == len(boards) - 1 and min(a, b) in cut_off

    run = RunFolder(tmp_path).add(fails, devices=len(boards), repeat=4,
                                  extra=lambda *pair: {"fault": fault} if fails(*pair) else {})
    record = json.loads((run / "run.json").read_text())
    for device, board in zip(record["inventories"][0]["hosts"][0]["devices"], boards):
        device["board"] = board
    (run / "run.json").write_text(json.dumps(record))
    node.add_program("pairqual", f'[[ $1 == run ]] || exec "{PROGRAM}" "$@"\ncp "{run}"/* "$3"')
    assert node.check() == 1
    assert (node.reason() is not None) == drains


def test_a_drain_for_a_run_that_never_started_gives_the_cause(node):
    assert node.check(" --no-such-flag", PAIRQUAL_DRAIN_ON="2") == 2
    assert "--no-such-flag" in node.reason()


@pytest.mark.parametrize("gpus, ports, tested", [
    ("1,3", "", {"sim1", "sim3"}),
    ("2", "", {"sim2"}),
    ("0,1,2,3", "", {"sim0", "sim1", "sim2", "sim3"}),
    ("0,1", "0=sim3, 0=sim2,\n1=sim1,2=sim1:1", {"sim2", "sim3"}),
])
def test_the_prolog_tests_only_the_ports_of_the_job(node, gpus, ports, tested):
    assert (node.prolog(gpus, PAIRQUAL_GPU_PORTS=ports), node.reason()) == (0, None)
    assert node.tested() == tested


def test_the_prolog_fails_only_for_a_fault_of_the_jobs_ports(node):
    fault = " --inject data-mismatch:0:1"
    assert (node.prolog("1,2", fault), node.reason()) == (0, None)
    assert node.prolog("0,1", fault) == 1
    assert "path sim0 -> sim1" in node.reason()
    assert (node.prolog("0,1,2,3", TWO_GROUPS), node.reason()) == (0, None)


def test_a_site_with_separate_rails_can_test_each_port_only_against_itself(node):
    assert node.prolog("0,1", " --pairs loopback") == 0
    assert set(Run(node.kept()).statuses()) == {("sim0", "sim0"), ("sim1", "sim1")}


def test_the_prolog_leaves_a_port_that_another_gpu_uses(node):
    node.add_gpu(4, switch=3)
    assert node.prolog("3") == 0
    assert "none was tested" in node.lines("pairqual-runs/node7.prolog.log")[0]
    assert node.prolog("3,4") == 0
    assert node.tested() == {"sim3"}


def test_the_prolog_stops_a_job_whose_card_has_gone(node):
    assert node.prolog("2") == 0
    shutil.rmtree(node.device("sim2"))
    assert node.prolog("2") == 1
    assert "lost card 0000:24:00.0" in node.reason()


@pytest.mark.parametrize("gpus, more, variables", [
    ("", "", {}),
    ("0", " --no-such-flag", {}),
    ("0", "", {"PAIRQUAL_GPU_PORTS": "0:sim0"}),
    ("0", "", {"PAIRQUAL_RUNS": "put.1x/runs"}),
])
def test_a_prolog_that_cannot_test_lets_the_job_start(node, gpus, more, variables):
    assert (node.prolog(gpus, more, **variables), node.reason()) == (0, None)
    assert not list(node.folder.rglob("run.json"))


@pytest.fixture
def slurm_with_gpus():
    """Its GPUs are any four device files. Its prolog finds a fault between the last two."""
    with tempfile.TemporaryDirectory(prefix="pairqual-slurm-") as name:
        node = Node(Path(name))
        (node.folder / "gres.conf").write_text("".join(
            f"Name=gpu File=/dev/{file}\n" for file in ("null", "zero", "full", "random")))
        node.add_program("prolog", f"""
            export PATH={PROGRAM.parent} PAIRQUAL_RUNS={name}/runs PAIRQUAL_ROOT={name}
            export PAIRQUAL_PROLOG_FLAGS='{FLAGS} --inject data-mismatch:2:3'
            PATH=$PATH:/usr/bin:/bin exec {CI}/slurm-prolog.sh""")
        slurm = PrivateSlurm(node.folder, (
            "SelectType=select/cons_tres\nGresTypes=gpu\nNodeName=DEFAULT Gres=gpu:4\n"
            f"Prolog={name}/bin/prolog\n"))
        try:
            slurm.wait_until_idle()
            yield slurm, node
        finally:
            slurm.stop()


def test_a_real_slurm_starts_a_job_or_drains_and_keeps_the_reason(slurm_with_gpus):
    slurm, node = slurm_with_gpus

    def run(commands):
        return slurm.run(commands, node.folder)

    job = "srun -n 1 --mpi=none --gres=gpu:{} echo started"
    state = "while [[ $(squeue -h) ]]; do sleep 0.1; done; sinfo -h -o '%t %E'"
    healthy = run(job.format(2))
    assert healthy.stdout == "started\n", healthy.stderr
    assert node.tested() == {"sim0", "sim1"}
    assert run(job.format(4)).stdout == ""
    assert run(state).stdout.startswith("drain pairqual exit 1: path sim2 -> sim3: ")

    shutil.rmtree(node.device("sim3"))
    checked = run(f"""scontrol update NodeName=node1 State=RESUME
        PAIRQUAL_RUNS=runs PAIRQUAL_ROOT=. PAIRQUAL_FLAGS='{FLAGS}' {CI}/slurm-health-check.sh
        {state}""")
    assert "pairqual exit 1: lost card 0000:34:00.0 (was sim3); see runs/" in checked.stdout
