"""The whole program on made-up GPU hosts: sysfs trees, and a stand-in for libibverbs."""

import itertools
import shutil
import subprocess
from dataclasses import replace
from datetime import datetime
from xml.etree import ElementTree

import pytest

from made_up_hosts import models
from made_up_hosts.host import Fabric, Host
from made_up_hosts.models import COMPUTE, H100_ETHERNET, H100_INFINIBAND
from runs import Run, short

pytestmark = pytest.mark.unsanitized  # ASan will not start behind a preloaded library

SMALL = "--cases put.1k"
SPEED = "--cases put.1k,bw.put --bw-time 10ms --bw-depth 32"


def numbered(name, *numbers):
    return [f"{name}{number}" for number in numbers]


# For each host, the groups of ports that can meet.
HEALTHY = {
    models.h100: [H100_INFINIBAND, H100_ETHERNET],
    models.b200: [numbered("mlx5_", 0, 1, 2, 3), numbered("mlx5_", 4, 5)],
    models.gb300: [numbered("mlx5_", 0, 1, 2, 3)],
    models.bonded: [numbered("mlx5_bond_", 0, 1, 2, 3)],
    models.tenant: [numbered("mlx5_", 0, 1, 2)],
    models.switchdev: [numbered("mlx5_", 2, 3)],
    models.hns: [numbered("hns_", 0, 1, 2, 3)],
    models.bnxt_re: [numbered("bnxt_re", 0, 1, 2, 3)],
}
each_host = pytest.mark.parametrize("model", HEALTHY, ids=lambda model: model.__name__)


@pytest.fixture
def host(tmp_path):
    yield Host(tmp_path / "host")
    shutil.rmtree(tmp_path / "host")  # thousands of files, which take longer to remove later


@pytest.fixture
def run_there(host, pairqual, tmp_path):
    """run_there(FLAGS) is a finished Run on the test's host."""
    numbers = itertools.count()

    def run(flags="", **options):
        out = tmp_path / f"run{next(numbers)}"
        return Run(out, pairqual("run", "--out", out, *flags.split(), launcher=host.launcher(),
                                 **options))

    return run


def all_pass(*groups):
    return {pair: "pass" for group in groups for pair in itertools.permutations(group, 2)}


def inventory(run):
    return run.json("run.json")["inventories"][0]["hosts"][0]


def devices(run):
    return {short(device["name"]): device for device in inventory(run)["devices"]}


def left_out(run):
    return {short(port["name"]): port["reason"] for port in inventory(run)["left_out"]}


def only_finding(run):
    findings = run.json("summary.json")["findings"]
    assert len(findings) == 1, run.process.stdout
    return findings[0]


def assert_healthy(run, groups):
    assert run.exited(0).findings() == [], run.process.stdout
    assert run.statuses() == all_pass(*groups)


@each_host
def test_a_healthy_host_gives_no_finding(host, run_there, model):
    model(host)
    assert_healthy(run_there(SPEED), HEALTHY[model])


def test_a_stream_that_is_far_slower_than_its_links_gives_no_finding(host, run_there):
    models.infiniband_cards(host, [COMPUTE, COMPUTE])
    run = run_there("--cases stream.verified --bw-time 50ms --strict").exited(0)
    assert run.findings() == []
    assert [a["relaxed_ordering"] for a in run.attempts()] == [True, True]


@pytest.mark.long
@each_host
def test_a_healthy_host_gives_no_finding_with_no_flags(host, run_there, model):
    model(host)
    assert_healthy(run_there(timeout=900), HEALTHY[model])


@each_host
def test_doctor_finds_no_problem_on_a_healthy_host(host, pairqual, model):
    model(host)
    doctor = pairqual("doctor", launcher=host.launcher())
    assert doctor.returncode == 0, doctor.stdout + doctor.stderr
    assert all(name in doctor.stdout for group in HEALTHY[model] for name in group)


@pytest.mark.parametrize("model, fault, device, words", [
    (models.h100, {"half_width": "mlx5_4"}, "mlx5_4", ["200", "400"]),
    (models.h100, {"narrow_uplink": "mlx5_4"}, "mlx5_4", ["PCIe", "x8", "x16"]),
    (models.bonded, {"down": ["eth5"]}, "mlx5_bond_2", ["eth5", "down"]),
    (models.bnxt_re, {"gbps": (200, 100, 200, 200)}, "bnxt_re1", ["100", "200"]),
], ids=["half width", "PCIe switch", "bond member", "no board id"])
def test_one_weak_link_gives_that_one_finding(host, run_there, model, fault, device, words):
    model(host, **fault)
    run = run_there(SPEED).exited(0)
    assert run.findings() == [("device", device)], run.process.stdout
    finding = only_finding(run)
    assert finding["severity"] == "degraded"
    assert all(word in finding["summary"] for word in words), finding["summary"]
    assert all(status == "pass" for pair, status in run.statuses().items() if device not in pair)
    assert run_there(f"{SMALL} --strict").exited(1).findings() == [("device", device)]


def test_a_pcie_link_that_is_not_there_excuses_no_slow_port(host, run_there):
    models.hns(host, chip_gbps=5)
    run = run_there(f"{SPEED} --pair 0,1").exited(0)
    assert set(run.statuses().values()) == {"degraded"}
    assert "20% of the 25" in " ".join(run.process.stdout.split())


def test_a_lost_card_shows_though_the_host_has_other_ports(host, run_there):
    models.h100(host, gone="mlx5_4")
    run = run_there(f"{SMALL} --expect-devices infiniband=8").exited(1)
    assert "7 of 8 expected infiniband" in only_finding(run)["summary"].lower()
    assert run.statuses() == all_pass(set(H100_INFINIBAND) - {"mlx5_4"}, H100_ETHERNET)
    assert "infiniband=" in run_there(f"{SMALL} --expect-devices 8").exited(0).process.stderr


def test_a_bridge_does_not_stand_in_for_a_lost_card(host, run_there):
    models.b200(host)
    run_there(f"{SMALL} --expect-devices infiniband=6").exited(0)
    run_there(f"{SMALL} --expect-devices infiniband=7").exited(1)


@pytest.mark.parametrize("model, ports, word", [
    (models.b200, numbered("mlx5_", 6, 7, 8, 9), "NVSwitch"),
    (models.gb300, [f"smi{n}{port}" for n in range(4) for port in ("", ":2", ":3", ":4")], "smi"),
    (models.switchdev, [f"mlx5_{n}{port}" for n in range(2)
                        for port in ("", *numbered(":", *range(2, 10)))], "representor"),
], ids=["bridges", "smi", "representors"])
def test_it_says_why_ports_were_left_out(host, run_there, model, ports, word):
    model(host)
    run = run_there(SMALL).exited(0)
    assert set(left_out(run)) == set(ports)
    assert all(word in reason for reason in left_out(run).values())
    assert word in run.process.stderr


def test_one_lid_on_two_ports_proves_two_fabrics(host, run_there):
    models.b200(host, storage=Fabric(2, sm_lid=COMPUTE.sm_lid), storage_lids=(101, 22))
    assert_healthy(run_there(SMALL), HEALTHY[models.b200])


def test_groups_that_nothing_proves_separate_never_pass(host, run_there):
    split_off = Fabric(2, sm_lid=COMPUTE.sm_lid)
    impatient = replace(models.CX7, driver=replace(models.MLX5, timeouts_to_give_up=1))
    models.infiniband_cards(host, [COMPUTE, COMPUTE, split_off, split_off], card=impatient)
    run = run_there(SMALL).exited(1)
    assert only_finding(run)["kind"] == "partition", run.process.stdout
    assert_healthy(run_there(f"{SMALL} --groups 0,1;2,3"),
                   [numbered("mlx5_", 0, 1), numbered("mlx5_", 2, 3)])


@pytest.mark.timed
@pytest.mark.parametrize("flag, seconds", [("", 3.1),
                                           pytest.param("-u 17", 6.2, marks=pytest.mark.long)])
def test_the_evidence_holds_the_error_that_mlx5_gives_late(host, run_there, flag, seconds):
    models.infiniband_cards(host, [COMPUTE, Fabric(2, sm_lid=COMPUTE.sm_lid)])
    evidence = run_there(f"{SMALL} --from 0 --to 1 --retests 0 {flag}").exited(1).evidence()
    assert evidence["first_fault"]["kind"] == "stall"
    [completion] = [later["completion"] for later in evidence["consequences"]]
    assert (completion["status"], completion["vendor_code"]) == (12, 0x81)
    began, ended = map(datetime.fromisoformat, (evidence["started"], completion["time"]))
    assert seconds < (ended - began).total_seconds() < seconds + 2


def test_a_tenants_key_is_chosen_and_recorded(host, run_there):
    models.tenant(host)
    attempts = run_there(SMALL).exited(0).attempts()
    assert {(a["pkey"], a["address_kind"]) for a in attempts} == {("0x8012", "InfiniBand")}


def test_two_limited_members_are_the_environments_problem(host, run_there):
    models.infiniband_cards(host, [COMPUTE] * 2, pkeys=[0x7FFF])
    run = run_there(SMALL).exited(3)
    assert only_finding(run)["kind"] == "environment"
    assert "0x7fff" in run.process.stdout
    assert {attempt["outcome"] for attempt in run.attempts()} == {"error"}


def test_ethernet_ports_that_linux_keeps_apart_are_not_blamed(host, run_there):
    models.h100(host)
    host.sysctls["accept_local"] = 0
    run = run_there(SMALL).exited(3)
    assert {kind for kind, *_ in run.findings()} == {"environment"}
    assert "accept_local" in run.process.stdout
    assert all_pass(H100_INFINIBAND).items() <= run.statuses().items()


def test_ports_with_no_cable_are_not_blamed(host, run_there):
    models.h100(host, uncabled=("mlx5_2", "mlx5_8"))
    assert run_there(SMALL).exited(3).findings() == []
    assert_healthy(run_there(f"{SMALL} --expect-up"), [H100_INFINIBAND, ["mlx5_1", "mlx5_7"]])


def test_compute_cards_that_lost_each_other_are_not_left_out(host, run_there):
    models.infiniband_cards(host, [COMPUTE, Fabric(2, sm_lid=9)])
    models.management_ports(host, 4)
    run = run_there(SMALL).exited(3)
    assert "left_out" not in inventory(run)
    assert "alone on its fabric (InfiniBand fe80::/64 SM LID 9)" in " ".join(
        run.process.stdout.split())


def test_compute_cards_with_no_route_between_them_are_not_left_out(host, run_there):
    for at in range(2):
        [function] = models.on_the_root(host, models.CX7_ETHERNET)
        host.ethernet(function, models.CX7_ETHERNET, f"mlx5_{at}", models.LAN, f"rail{at}",
                      f"10.0.{at}.1/24", 400)
    models.management_ports(host, 4)
    # The stand-in needs no route, so only the plan shows something here.
    assert {("mlx5_0", "mlx5_1"), ("mlx5_1", "mlx5_0")} <= set(run_there(SMALL).statuses())


def test_a_compute_card_that_never_came_up_is_not_spare(host, run_there):
    models.infiniband_cards(host, [COMPUTE])
    (host.sys / "class/infiniband/mlx5_0/ports/1/state").write_text("1: DOWN\n")
    models.management_ports(host, 2)
    assert run_there(f"{SMALL} --expect-up").exited(1).findings() == [("device", "mlx5_0")]


def test_spare_ports_may_outnumber_the_compute_cards(host, run_there):
    models.infiniband_cards(host, [COMPUTE] * 2)
    models.management_ports(host, 4, cabled=False)
    assert_healthy(run_there(f"{SMALL} --expect-up"), [["mlx5_0", "mlx5_1"]])


@pytest.mark.parametrize("flags", [
    "--link-layer ib --expect-devices infiniband=5",
    "--link-layer ib --pair 0,1 --expect-devices 9",
    "--rate 400 --pair 0,1 --expect-devices 9",
    "--subnet 192.0.2.0/24 --expect-devices 6"])
def test_a_repeated_run_counts_the_ports_that_the_first_did(host, run_there, pairqual, flags):
    models.b200(host, storage_lids=(21,))
    models.management_ports(host, 2)
    run = run_there(f"{SMALL} {flags}").exited(0)
    assert run_there(f"--baseline {run.path}").exited(0).findings() == []
    attempts = run.path / "attempts.jsonl"
    attempts.write_text(attempts.read_text().splitlines(keepends=True)[0])
    resumed = Run(run.path, pairqual("run", "--resume", run.path, launcher=host.launcher()))
    assert resumed.exited(0).findings() == []


def test_a_bridge_whose_vpd_cannot_be_read_gets_a_hint(host, run_there, pairqual):
    models.b200(host)
    for vpd in host.sys.glob("bus/pci/devices/*/vpd"):
        vpd.unlink()
    plan = pairqual("run", "--dry-run", launcher=host.launcher())
    said = " ".join((plan.stdout + plan.stderr).split())
    others = "^mlx5_6,mlx5_7,mlx5_8,mlx5_9"
    assert "may be functions that only manage the NVSwitches" in said and others in said
    run = run_there(f"{SMALL} --devices {others}")
    assert_healthy(run, HEALTHY[models.b200])
    assert "NVSwitch" not in run.process.stderr


@pytest.mark.parametrize("flag", ["", "--no-relaxed-ordering"])
def test_only_bandwidth_has_relaxed_ordering(host, run_there, flag):
    """The second repetition meets the memory that the first one kept."""
    models.infiniband_cards(host, [COMPUTE] * 2)
    run = run_there("--from 0 --to 1 --cases put.1k,order.fence,bw.put,put.chunked --repeat 2 "
                    f"--bw-time 50ms --bw-qps 1 --bw-depth 256 {flag}").exited(0)
    relaxed = not flag
    timed = run.attempts(case="bw.put")  # with its retests, if it is slow
    assert len(timed) >= 2
    assert [attempt["relaxed_ordering"] for attempt in timed] == [relaxed] * len(timed)
    assert max(a["gbps"] for a in timed) == pytest.approx(392 if relaxed else 128, rel=0.02)
    assert (run.findings() == []) == relaxed
    assert not any(a.get("relaxed_ordering") for a in run.attempts() if a not in timed)
    # Each of these attempts has one queue pair.
    assert [to_relaxed > 0 for _, to_relaxed in host.traffic()] == [
        relaxed and attempt in timed for attempt in run.attempts()]


@pytest.mark.parametrize("flags, groups", [
    ("--link-layer infiniband", [H100_INFINIBAND]),
    ("--link-layer ethernet", [H100_ETHERNET]),
    ("--rate 400", [H100_INFINIBAND]),
    ("--rate 100", [H100_ETHERNET]),
    ("--subnet 192.0.2.0/24", [H100_ETHERNET]),
    ("--devices =mlx5_1,mlx5_2:1", [["mlx5_1", "mlx5_2"]]),
    ("--devices ^=mlx5_1,mlx5_2,mlx5_7,mlx5_8", [H100_INFINIBAND]),
])
def test_ports_are_chosen_by_kind_and_by_nccls_lists(host, run_there, flags, groups):
    models.h100(host)
    assert_healthy(run_there(f"{SMALL} {flags}"), groups)


def test_choosing_by_rate_does_not_hide_the_port_that_trained_low(host, run_there):
    models.h100(host, half_width="mlx5_4")
    assert run_there(f"{SMALL} --rate 400").exited(0).findings() == [("device", "mlx5_4")]


@pytest.mark.parametrize("model, driver, parent, counts_retries", [
    (models.tenant, "mlx5_ib", "mlx5_core", True),
    (models.hns, "hns_roce_hw_v2", "hns3", False),
    (models.bnxt_re, "bnxt_re", "bnxt_en", True),
], ids=["mlx5", "hns", "bnxt_re"])
def test_the_rdma_driver_and_its_counters_are_known(host, run_there, model, driver, parent,
                                                    counts_retries):
    model(host)
    run = run_there(f"{SPEED} --pair 0,1").exited(0)
    assert {(d["driver"], d["parent_driver"]) for d in devices(run).values()} == {(driver, parent)}
    assert {a.get("retransmissions") for a in run.attempts(case="bw.put")} == {
        0 if counts_retries else None}
    assert ("no counter" in run.process.stderr) != counts_retries


def according_to_hwloc(host):
    """For each RDMA device, its slowest PCIe link in Gb/s, and the GPU that is nearest."""
    lstopo = subprocess.run([*host.launcher(), "lstopo-no-graphics", "--whole-io", "--of", "xml"],
                            capture_output=True, timeout=60, check=True)
    machine = ElementTree.fromstring(lstopo.stdout)
    parents = {child: parent for parent in machine.iter() for child in parent}
    found = {}
    for device in machine.iterfind(".//object[@type='OSDev'][@osdev_type='3']"):
        way = [parents[device]]
        while parents[way[-1]].get("pci_busid"):
            way.append(parents[way[-1]])
        gpus = [part.get("pci_busid") for above in way for part in above.iter()
                if part.get("pci_type", "").startswith("0302")]
        found[device.get("name")] = (min(8 * float(part.get("pci_link_speed")) for part in way),
                                     gpus[0] if gpus else None)
    return found


@pytest.mark.parametrize("model, fault", [(models.h100, {"narrow_uplink": "mlx5_4"}),
                                          (models.gb300, {})], ids=["h100", "gb300"])
def test_hwloc_agrees_on_the_pcie_limit_and_the_near_gpu(host, run_there, model, fault):
    model(host, **fault)
    ours = devices(run_there(f"{SMALL} --link-layer infiniband").exited(0))
    theirs = according_to_hwloc(host)
    assert set(ours) == set(HEALTHY[model][0])
    for name, device in ours.items():
        link = (device.get("pcie_upstream") or {}).get("link", device["pcie"])
        gbps = link["speed_gts"] * link["width"] * 128 / 130
        assert (pytest.approx(gbps, rel=0.001), device["nearest_gpu"]) == theirs[name], name


def switches(run):
    assert not [warning for warning in run.json("run.json")["warnings"] if "site" in warning]
    return {name: facts["switch"] for name, facts in devices(run).items() if "switch" in facts}


def test_slurms_switch_is_that_of_the_compute_ports(host, run_there, tmp_path):
    models.h100(host)
    (tmp_path / "site").write_text("SwitchName=leaf1 Nodes=gpu[01-16]\n")
    run = run_there(f"{SMALL} --host-name gpu07 --topology {tmp_path}/site").exited(0)
    assert switches(run) == dict.fromkeys(H100_INFINIBAND, "leaf1")


def test_ibnetdiscovers_ports_are_found_by_guid(host, run_there, tmp_path):
    models.h100(host)
    lines = []
    for leaf, name in enumerate(H100_INFINIBAND):
        guid = (host.sys / "class/infiniband" / name / "node_guid").read_text()
        guid = guid.strip().replace(":", "")
        lines += [f'Switch\t64 "S-{leaf + 1:016x}"\t\t# "MF0;leaf{leaf}:MQM9700/U1" lid 1 lmc 0',
                  f'[1]\t"H-{guid}"[1]({guid}) \t\t# "gpu07 old_name{leaf}" lid 9 4xNDR']
    (tmp_path / "site").write_text("\n".join(lines))
    run = run_there(f"{SMALL} --host-name gpu07 --topology {tmp_path}/site").exited(0)
    assert switches(run) == {name: f"leaf{leaf}" for leaf, name in enumerate(H100_INFINIBAND)}
