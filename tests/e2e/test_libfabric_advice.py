"""What findings, explain, doctor and a history say about devices that have no queue pairs."""

import re

import pytest

from fabric_hosts import BACKEND, FIND_STALLS, alone, run_on_hosts
from runs import Run

OF_VERBS = re.compile(r"GID|PSN|P_Key|RoCE|--tclass|--gid-index|--mtu|--pairs loopback|rdma res")
DROP_ALL = """nft 'add table ip planted
add chain ip planted arriving { type filter hook input priority 0; policy drop; }'"""


@pytest.mark.unsanitized
def test_a_dead_pair_gets_no_advice_for_verbs(tmp_path, pairqual):
    run = run_on_hosts(tmp_path, "a b", f"--devices data --cases put.1k --retests 0 {FIND_STALLS}",
                       "drop b 'meta l4proto tcp'").exited(1)
    for text in run.process.stdout, pairqual("explain", run.path).stdout:
        assert "stalled" in text
        assert OF_VERBS.findall(text) == []
    (finding,) = run.json("summary.json")["findings"]
    assert "--backend libfabric --provider tcp" in finding["reproduce"]


def test_a_printed_doctor_command_names_the_provider(tmp_path, pairqual):
    down = "ip link add name one type veth peer name two; ip address add 10.1.0.1/24 dev one"
    launcher = alone(tmp_path, down)
    run = Run(tmp_path / "run", pairqual(*BACKEND, "--provider", "tcp", "-d", "one", "--out",
                                         tmp_path / "run", launcher=launcher)).exited(1)
    (finding,) = run.json("summary.json")["findings"]
    assert finding["next_command"] == "pairqual doctor --backend libfabric --provider tcp"
    doctor = pairqual(*finding["next_command"].split()[1:], launcher=launcher)
    assert "one: the port is DOWN" in doctor.stdout
    assert OF_VERBS.findall(doctor.stdout) == []


def test_doctor_asks_sockets_for_no_locked_memory(tmp_path, pairqual):
    doctor = pairqual("doctor", "--backend", "libfabric", "--provider", "tcp", "--strict",
                      launcher=alone(tmp_path, "ulimit -l 64"))
    assert doctor.returncode == 0, doctor.stdout
    assert "memlock 64 KiB" in doctor.stdout and "address 127.0.0.1" in doctor.stdout


@pytest.mark.timed
def test_only_the_same_provider_clears_a_failure(tmp_path, pairqual):
    def check_after(provider, flags, commands=""):
        pairqual(*BACKEND, "--provider", provider, "--cases", "put.1k", "--retests", "0",
                 "--history", tmp_path / "history", *flags.split(),
                 launcher=alone(tmp_path, commands))
        report = pairqual("report", tmp_path / "history", "--check", "--format", "json")
        return report.returncode, report.stdout

    assert check_after("tcp", FIND_STALLS, DROP_ALL)[0] == 1
    code, history = check_after("sockets", "--repeat 10")
    assert code == 1 and "--provider was" in history
    assert check_after("tcp", "--repeat 10")[0] == 0
