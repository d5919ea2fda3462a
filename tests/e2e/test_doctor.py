"""`pairqual doctor` and the versions that it shares with `run`, on simulated devices."""

import hashlib
import json
import os
import subprocess
from pathlib import Path

import pytest

from runs import DATA, PROGRAM, Run

SIM = ("--backend", "sim", "--sim-devices", 2)
ASCEND = ("--root", DATA / "ascend-root")
CANN = {"ASCEND_HOME_PATH": "/usr/local/Ascend/cann-9.3.0"}
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


@pytest.fixture
def doctor(pairqual):
    def run(*arguments, code=0, **options):
        process = pairqual("doctor", *SIM, "--format", "json", *arguments, **options)
        assert process.returncode == code, process.stdout + process.stderr
        return json.loads(process.stdout)

    return run


def outline(report):
    return [(f["severity"], f["check"], *f["subjects"]) for f in report["findings"]]


def counters_folder(root, device):
    folder = root / "sys/class/infiniband" / device / "ports/1/counters"
    folder.mkdir(parents=True)
    return folder


def test_healthy_devices_are_listed_and_said_to_be_simulated(pairqual):
    process = pairqual("doctor", *SIM, *ASCEND, "--devices", "1")
    assert process.returncode == 0, process.stderr
    assert "sim1  ACTIVE" in process.stdout and " sim0" not in process.stdout
    assert "0 problems and 0 warnings on 1 simulated port of 1 host" in process.stdout


def test_run_and_doctor_record_the_same_versions_and_no_secret(pairqual, doctor, tmp_path):
    (tmp_path / "switch.txt").write_text("EOS 4.30\n")
    flags = (*ASCEND, "--version-file", "switch=switch.txt", "--version-command", "bios=echo a=1")
    env = {**CANN, "SLURM_JOB_ID": "56", "GITHUB_TOKEN": "not-for-records"}
    host = doctor(*flags, env=env)["hosts"][0]
    process = pairqual("run", *SIM, *flags, "--cases", "put.1k", "--out", "out", env=env)
    record = Run(tmp_path / "out", process).exited(0).json("run.json")
    recorded = record["inventories"][0]["hosts"][0]
    assert recorded["versions"] == host["versions"]
    assert host["versions"]["cann_hcomm"] == "9.2.0 (build 20261009_000323778)"
    assert (host["versions"]["switch"], host["versions"]["bios"]) == ("EOS 4.30", "a=1")
    assert recorded["environment"]["SLURM_JOB_ID"] == "56"
    assert "not-for-records" not in json.dumps([record, host])


def test_the_digest_is_that_of_the_library_really_loaded(doctor, tmp_path):
    linked = subprocess.run(["ldd", PROGRAM.parent / "lib/pairqual/verbs.so"],
                            capture_output=True, text=True, check=True).stdout
    installed = next(line.split()[2] for line in linked.splitlines() if "libibverbs" in line)
    other_build = Path(installed).read_bytes() + b"another build"
    (tmp_path / "libibverbs.so.1").write_bytes(other_build)
    versions = doctor(env={"LD_LIBRARY_PATH": str(tmp_path)})["hosts"][0]["versions"]
    assert versions["libibverbs"] == "sha256:" + hashlib.sha256(other_build).hexdigest()[:16]


def test_only_granted_devices_are_examined(doctor):
    report = doctor("--device-map", "5=sim1", "--host-name", "a", env={"TASK_DEVICE": "5"})
    assert [device["name"] for device in report["hosts"][0]["devices"]] == ["a/sim1"]


def test_a_warning_fails_only_under_strict(doctor):
    flags = (*ASCEND, "--host-name", "a", "--version-command", "bios=exit 7")
    assert outline(doctor(*flags)) == [("warning", "versions", "a")]
    assert doctor(*flags, "--strict", code=1)["hosts"][0]["versions"]["bios"] == "unknown"


def test_another_build_of_an_approved_version_is_a_problem(doctor):
    report = doctor(*ASCEND, "--host-name", "node1", "--expect", DATA / "approved-versions.csv",
                    env=CANN, code=1)
    assert outline(report) == [
        ("problem", "expect", "node1"), ("warning", "expect", "node1/sim0", "node1/sim1")]
    assert report["findings"][0]["summary"].startswith("cann_hcomm is 9.2.0 (build 20261009_")
    assert report["versions_checked"] == 2


def test_a_hung_counter_file_costs_only_its_own_port(doctor, tmp_path):
    os.mkfifo(counters_folder(tmp_path, "sim0") / "symbol_error")
    (counters_folder(tmp_path, "sim1") / "symbol_error").write_text("12\n")
    flags = ("--root", tmp_path, "--host-name", "a")
    assert outline(doctor(*flags, code=1)) == [
        ("problem", "counters", "a/sim0"), ("warning", "counters", "a/sim1")]
    assert doctor(*flags, "--devices", "sim1")["hosts"][0]["counters"] == {
        "sim1": {"values": {"symbol_error": 12}}}


def test_skew_across_hosts_is_reported_once_under_mpirun(doctor):
    launcher = ["mpirun", "--oversubscribe", "--mca", "btl", "self,vader"]
    for name, build in (("a", "1"), ("b", "2")):
        launcher += ["-n", "1", "env", f"BUILD={build}", PROGRAM, "doctor", "--host-name", name]
        if name == "a":  # rank 0's flags count on every host
            launcher += [*map(str, SIM), "--format", "json", "--strict"]
            launcher += ["--version-command", "site=echo $BUILD"]
        launcher.append(":")
    report = doctor("--host-name", "c", launcher=[*launcher, "-n", "1", "env", "BUILD=1"],
                    env=AS_ROOT, code=1)
    assert [len(host["devices"]) for host in report["hosts"]] == [2, 2, 2]
    assert outline(report) == [("warning", "skew", "b")]
    assert report["findings"][0]["summary"] == "site is 2, but 1 on 2 other hosts"


@pytest.mark.parametrize("arguments, cause", [
    (("--version-file", "bios"), "not of the form NAME=PATH"),
    (("--version-command", "bios= "), "not of the form NAME=COMMAND"),
    (("--version-file", "kernel=x"), "records 'kernel' itself"),
    (("--version-file", "a=x", "--version-command", "a=y"), "more than once"),
    (("--root", "gone"), "'gone' is not a folder"),
    (("--expect", "gone.csv"), "gone.csv: No such file"),
    (("--expect", ""), "No such file"),
    (("--format", "html"), "valid: table, json"),
    (("--devices", "sim7"), "sim7"),
])
def test_bad_input_gives_exit_2_and_its_cause(pairqual, arguments, cause):
    process = pairqual("doctor", *SIM, *arguments)
    assert (process.returncode, process.stdout) == (2, "")
    assert cause in process.stderr
