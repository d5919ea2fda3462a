"""--memory, with the double of CUDA's library. Its addresses here are host memory, which simulated
and made-up devices can reach."""

import os
import shlex
import shutil

import pytest

from card_doubles import CardHost
from made_up_hosts import models
from made_up_hosts.host import Host
from runs import Run, short
from test_schemas import check, check_run

GPUS = [f"0000:{0xa0 + card:02x}:00.0" for card in range(4)]
CUDA = {"memory": "cuda"}
BAD_GPU = "corrupt-upload:card=2"


def cards(faults="", addresses=GPUS, log=os.devnull, **more):
    host = CardHost(log, len(addresses), faults, "peermem")
    return {**host.environment, "CARD_DOUBLE_PCI": ",".join(addresses), **more}


def the_finding(run):
    (finding,) = run.json("summary.json")["findings"]
    return finding


def gpus_of(run, choice="cuda"):
    (host,) = run.json("run.json")["inventories"][-1]["hosts"]
    return {short(device["name"]): device["gpus"][choice] for device in host["devices"]}


def test_every_byte_is_verified_on_the_cards_and_no_rank_loads_the_runtime(sim, tmp_path):
    flags = "--pair 1,2 --cases put.1k,get.64k,send.*,atomic.*,lat.put,domains.isolation"
    double = CardHost(tmp_path / "calls")
    run = sim(f"{flags} --memory cuda", env=cards(log=double.log)).exited(0)
    check_run(run.path)
    assert "simulated devices, cuda memory" in run.process.stdout
    assert "sweeps" not in run.json("summary.json")
    host = sim(flags).exited(0)
    assert (sorted((a["case"], a["bytes_verified"]) for a in run.attempts(variant=CUDA))
            == sorted((a["case"], a["bytes_verified"]) for a in host.attempts()))
    assert not {a["workload"] for a in run.attempts()} & {a["workload"] for a in host.attempts()}
    for attempt in run.attempts():
        for end, gpu in attempt["gpus"].items():
            assert gpu["pci_address"] == GPUS[int(attempt[end][-1])]
    assert double.broken_rules() == []
    assert "memory" not in double.still_held(), double.still_held()
    loaders = [call["command"] for call in double.calls(call="load")]
    assert loaders and all("worker" in command for command in loaders)


def test_a_stream_is_filled_and_verified_on_the_cards(sim):
    flags = "--cases stream.verified --bw-size 4K --bw-depth 2 --bw-time 20ms --memory cuda"
    run = sim(f"--pair 0,1 {flags}", env=cards()).exited(0)
    assert all(a["bytes_verified"] > a["bytes"] for a in run.attempts())
    run = sim(f"--from 2 --to 1 --retests 0 {flags}", env=cards(BAD_GPU)).exited(1)
    # This card also spoils the mark that tells the target how far it may check.
    assert "the stream's marks do not arrive" in run.attempts()[0]["reason"]


def test_host_memory_is_the_workload_that_it_always_was(sim):
    flags = "--from 0 --to 1 --cases put.1k"
    (plain,) = sim(flags).exited(0).attempts()
    (named,) = sim(f"{flags} --memory host").exited(0).attempts()
    both = sim(f"{flags} --vary memory=host,cuda:0,cuda:3", env=cards()).exited(0)
    assert plain["workload"] == named["workload"] == both.attempts()[0]["workload"]
    assert [a.get("gpus", {}).get("target", {}).get("pci_address") for a in both.attempts()] == [
        None, GPUS[0], GPUS[3]]
    assert both.json("run.json")["tested"] == "simulated devices, host, cuda:0 and cuda:3 memory"


@pytest.mark.parametrize("fault", [BAD_GPU, "crash:call=cuMemcpyDtoH_v2:card=2"])
def test_a_fault_that_host_memory_lacks_names_the_gpu(sim, pairqual, fault):
    run = sim("--cases put.1k,get.1k --memory cuda", env=cards(fault)).exited(1)
    check_run(run.path)
    assert run.findings() == [("gpu", "sim2")]
    finding = the_finding(run)
    (gpu,) = finding["gpus"]
    assert short(gpu) == GPUS[2] and gpu in finding["summary"]
    assert all(word in finding["next_step"] for word in ("ACS", "IOMMU", "peer-memory"))
    controls = run.attempts(variant=None)
    assert {(a["purpose"], a["outcome"], "gpus" in a) for a in controls} == {
        ("control", "pass", False)}
    assert pairqual("report", run.path, "--list", "devices").stdout == ""
    assert pairqual("report", run.path, "--list", "hosts").stdout == gpu.split("/")[0] + "\n"
    words = shlex.split(finding["reproduce"])
    assert words[words.index("--memory") + 1] == "cuda"
    assert pairqual(*words[1:], env=cards(fault)).returncode == 1
    assert pairqual(*words[1:], env=cards()).returncode == 0


def test_a_fault_that_host_memory_shares_is_the_ordinary_finding(sim):
    run = sim("--cases put.1k --memory cuda --inject completion-error:1:2", env=cards()).exited(1)
    assert run.findings() == [("path", "sim1", "sim2")]
    assert run.attempts(variant=None, outcome="fail")


def test_planned_host_variants_serve_as_the_controls(sim):
    run = sim("--cases put.1k --vary memory=host,cuda", env=cards(BAD_GPU)).exited(1)
    assert run.findings() == [("gpu", "sim2")]
    assert not run.attempts(variant=None)


def test_with_no_controls_the_finding_is_open_and_its_command_decides(sim, pairqual, tmp_path):
    run = sim("--cases put.1k --memory cuda --retests 0", env=cards(BAD_GPU)).exited(1)
    finding = the_finding(run)
    assert finding["kind"] == "ambiguous" and finding["candidates"][-1]["kind"] == "gpu"
    (command,) = [line["command"] for line in finding["observations"] if "command" in line]
    pairqual(*shlex.split(command)[1:], "--out", "again", env=cards(BAD_GPU))
    assert the_finding(Run(tmp_path / "again"))["kind"] == "gpu"


def test_only_a_pass_on_the_same_gpu_clears_its_failure(sim, pairqual):
    flags = "--from 2 --to 1 --cases put.1k"
    failed = sim(f"{flags} --memory cuda", env=cards(BAD_GPU)).exited(1)
    runs = [failed.path]
    for more, env, code in [("", {}, 1),
                            ("--memory cuda:0", cards(), 1),
                            ("--memory cuda", cards(CUDA_VISIBLE_DEVICES="0,1"), 1),
                            ("--memory cuda", cards(), 0)]:
        runs.append(sim(f"{flags} --repeat 10 {more}", env=env).exited(0).path)
        report = pairqual("report", *runs, "--check", "--synthetic")
        assert report.returncode == code, more + report.stdout + report.stderr
        diff = check("diff", pairqual("diff", failed.path, runs[-1], "--format", "json").stdout)
        assert bool(diff["lost"]) == (code == 1), more


def test_a_pass_on_a_gpu_clears_no_failure_in_host_memory(sim, pairqual):
    flags = "--from 2 --to 1 --cases put.1k"
    failed = sim(f"{flags} --inject completion-error:2:1").exited(1)
    passed = sim(f"{flags} --repeat 10 --memory cuda", env=cards()).exited(0)
    report = pairqual("report", failed.path, passed.path, "--check", "--synthetic")
    assert report.returncode == 1, report.stdout + report.stderr


def test_a_resumed_run_stays_on_the_cards(sim, pairqual):
    run = sim("--cases put.1k --memory cuda --stop-on-fault", env=cards(BAD_GPU)).exited(1)
    assert pairqual("run", "--resume", run.path, env=cards()).returncode == 1
    assert ["gpus" in attempt for attempt in run.attempts(purpose="planned")] == [True] * 12
    assert run.attempts(variant=None, purpose="control")


@pytest.mark.parametrize("visible, warns", [("0,1,2,3", False), ("0,1", True)])
def test_a_resumed_run_tells_of_other_cards(sim, pairqual, visible, warns):
    run = sim("--cases put.1k --memory cuda --stop-on-fault", env=cards(BAD_GPU)).exited(1)
    resumed = pairqual("run", "--resume", run.path, env=cards(CUDA_VISIBLE_DEVICES=visible))
    assert ("is another one than when this run began" in resumed.stderr) == warns


@pytest.mark.parametrize("choice, env, words", [
    ("cuda", {"CUDA_VISIBLE_DEVICES": ""}, "cuInit"),
    ("cuda:3", {"CUDA_VISIBLE_DEVICES": "0,1"}, f"only the cards 0 ({GPUS[0]}), 1 ({GPUS[1]})"),
    ("cuda:ff:00.0", {}, "--memory cuda:0000:ff:00.0: this job may use only"),
    ("cuda", {"CARD_DOUBLE_MEMORY": "device"}, "cannot reach a card's memory"),
    ("cuda", {"CARD_DOUBLE_FAULTS": "fail:call=cuMemAlloc_v2:code=2"}, "cuMemAlloc"),
])
def test_no_card_is_an_error_of_the_environment_and_never_host_memory(sim, choice, env, words):
    run = sim(f"--pair 0,1 --cases put.1k --memory {choice}", env=cards(**env)).exited(3)
    assert {attempt["outcome"] for attempt in run.attempts()} == {"error"}
    finding = the_finding(run)
    assert finding["kind"] == "environment" and words in finding["summary"]


def test_only_granted_cards_are_used(sim):
    queue = cards(TASK_DEVICE="3,2")
    flags = "--cases put.1k --device-map 2=sim0,3=sim1 --memory"
    chosen = gpus_of(sim(f"{flags} cuda", env=queue).exited(0))
    assert {name: gpu["number"] for name, gpu in chosen.items()} == {"sim0": 2, "sim1": 3}
    assert "only the cards 2" in sim(f"{flags} cuda:0", env=queue).exited(3).process.stdout


@pytest.mark.unsanitized  # its hang timeout is short
def test_a_runtime_that_is_slow_to_start_is_no_hang(sim):
    sim("--from 0 --to 1 --cases put.1k --memory cuda --hang-timeout 1",
        env=cards("slow:call=cuInit:ms=1500:nth=1,slow:call=cuDevicePrimaryCtxRetain:ms=1500")
        ).exited(0)


@pytest.mark.parametrize("flags, words", [
    ("--memory gpu", "is not host, cuda"),
    ("--vary memory=host,ascend", "is not host, cuda"),
    ("--memory cuda --vary memory=host", "sets the same thing"),
    ("--backend cuda --memory cuda", "--memory needs --backend"),
    ("--backend ascend --vary memory=host,cuda", "--memory needs --backend"),
])
def test_what_is_refused(pairqual, flags, words):
    done = pairqual("run", *flags.split())
    assert done.returncode == 2 and words in done.stderr, done.stderr


@pytest.fixture
def h100(tmp_path, pairqual):
    """h100(FLAGS) is a Run on verbs, on a host with a GPU beside each of its eight NICs."""
    host = Host(tmp_path / "host")
    models.h100(host)
    host.pci.module("nvidia_peermem")
    launcher = host.launcher()
    addresses = sorted(path.name for path in (host.sys / "bus/pci/devices").iterdir()
                       if (path / "driver").resolve().name == "nvidia")

    def run(flags, faults="", **more):
        out = tmp_path / "run"
        shutil.rmtree(out, ignore_errors=True)
        return Run(out, pairqual("run", "--out", out, "--cases", "put.1k", *flags.split(),
                                 launcher=launcher, env=cards(faults, addresses, **more)))

    yield run
    shutil.rmtree(host.folder)


@pytest.mark.unsanitized  # ASan will not start behind a preloaded library
def test_each_nic_gets_the_gpu_of_its_pcie_switch(h100):
    run = h100("--link-layer infiniband --pairs sample:1 --memory cuda").exited(0)
    check_run(run.path)
    assert run.json("run.json")["tested"] == "verbs, cuda memory"
    chosen = gpus_of(run)
    assert [chosen[name]["number"] for name in models.H100_INFINIBAND] == list(range(8))
    assert {(gpu["via"], len(gpu["bridges"])) for gpu in chosen.values()} == {("pcie-switch", 2)}
    assert {a["gpus"][end]["route"] for a in run.attempts() for end in a["gpus"]} == {"peer-memory"}

    run = h100("--pair mlx5_0,mlx5_11 --memory cuda", CUDA_VISIBLE_DEVICES="3").exited(0)
    assert {name: (gpu["number"], gpu["via"]) for name, gpu in gpus_of(run).items()} == {
        "mlx5_0": (3, "processor"), "mlx5_11": (3, "two-processors")}
    assert "mlx5_11 is on another processor" in run.process.stderr


@pytest.mark.unsanitized
def test_the_finding_gives_the_path_from_the_nic_to_its_gpu(h100):
    run = h100("--devices mlx5_0,mlx5_3,mlx5_4,mlx5_5 --memory cuda", BAD_GPU).exited(1)
    assert run.findings() == [("gpu", "mlx5_4")]
    gpu = gpus_of(run)["mlx5_4"]
    (path,) = [line["text"] for line in the_finding(run)["observations"] if line["label"] == "path"]
    assert f"mlx5_4 reaches card 2 at {gpu['pci_address']}" in path
    assert f"through a PCIe switch ({', '.join(gpu['bridges'])})" in path
    assert "peer memory: nvidia_peermem" in path
