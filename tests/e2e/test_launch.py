"""Several hosts: who meets whom, who is missing, and what each rank needs to have."""

import gzip
import json
import re
import subprocess

import pytest

from runs import DATA, PROGRAM, Run
from watching import MPIRUN

# No name is on two hosts, and c has fewer devices.
DEVICES = "--sim-devices 6 --devices a/sim0,a/sim1,b/sim2,b/sim3,c/sim4"
TOPOLOGY = """host,device,rail,switch
a,sim0,1,west
a,sim1,2,east
b,sim2,2,east
b,sim3,1,west
c,sim4,1,north
"""
RAILS = [{"a/sim0", "b/sim3", "c/sim4"}, {"a/sim1", "b/sim2"}]
ALL = {(x, y) for x in set.union(*RAILS) for y in set.union(*RAILS) if x != y}
ALONG_RAILS = {(x, y) for rail in RAILS for x in rail for y in rail if x != y}


@pytest.fixture
def job(tmp_path):
    """job(FLAGS) is a Run on the hosts a, b and c. Only a's folder has the test's files."""
    (tmp_path / "topology.csv").write_text(TOPOLOGY)
    (tmp_path / "elsewhere").mkdir()

    def run(flags, hosts="abc", out="run"):
        words = flags.split()
        if "--resume" not in words:
            words += ["--backend", "sim", "--cases", "put.1k", "--out", out]
        command = [*MPIRUN]
        for host in hosts:
            folder = tmp_path if host == hosts[0] else tmp_path / "elsewhere"
            command += ["-n", "1", "--wdir", folder, PROGRAM, "run", *words]
            command += ["--host-name", host, ":"]
        process = subprocess.run(
            command[:-1], capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=120)
        assert not list((tmp_path / "elsewhere").iterdir())
        return Run(tmp_path / out, process)

    return run


def planned(run):
    return {(a["initiator"], a["target"]) for a in run.attempts(purpose="planned")}


@pytest.mark.parametrize("mode, pairs", [
    ("all", ALL),
    ("inter-host", {(x, y) for x, y in ALL if x[0] != y[0]}),
    ("intra-host,loopback", {(x, y) for x, y in ALL if x[0] == y[0]} | {(x, x) for x, _ in ALL}),
    ("rail", ALONG_RAILS),
])
def test_modes_over_unlike_hosts(job, mode, pairs):
    assert planned(job(f"{DEVICES} --topology topology.csv --pairs {mode}").exited(0)) == pairs


def test_a_sample_keeps_to_the_rails_and_leaves_no_device_out(job):
    pairs = planned(job(f"{DEVICES} --topology topology.csv --pairs rail,sample:1").exited(0))
    assert pairs <= ALONG_RAILS
    assert sorted(x for x, _ in pairs) == sorted(set.union(*RAILS))


def test_unlike_names_make_no_rail_and_no_pass(job):
    run = job(f"{DEVICES} --pairs rail").exited(3)
    assert "--topology" in run.process.stdout


def test_only_rank_0_needs_the_files(job, tmp_path):
    (tmp_path / "pairs.txt").write_text("a/sim0 <-> c/sim4\n")
    (tmp_path / "site.conf").write_text("pairs = @pairs.txt\ntopology = topology.csv\n")
    run = job(f"{DEVICES} --config site.conf").exited(0)
    assert planned(run) == {("a/sim0", "c/sim4"), ("c/sim4", "a/sim0")}


def test_a_dead_switch_is_one_finding_with_no_file_needed_later(job, pairqual, tmp_path):
    faults = " ".join(f"--inject completion-error:{device}:* --inject completion-error:*:{device}"
                      for device in RAILS[1])
    run = job(f"{DEVICES} --topology topology.csv {faults}").exited(1)
    (tmp_path / "topology.csv").unlink()
    summary = json.loads(pairqual("report", run.path, "--format", "json").stdout)
    [finding] = summary["findings"]
    assert (finding["kind"], set(finding["devices"])) == ("switch", RAILS[1])
    assert finding["summary"].startswith("switch east (2 devices): 0 of")
    assert "topology" not in finding["reproduce"]
    order = ["c/sim4", "a/sim0", "b/sim3", "a/sim1", "b/sim2"]
    assert [placed["device"] for placed in summary["topology"]] == order
    assert re.findall(r"^  (\w/sim\d) ", run.process.stdout, re.MULTILINE)[:5] == order


def test_a_resume_keeps_the_topology_without_its_file(job, tmp_path):
    journal = job(f"{DEVICES} --topology topology.csv --pairs rail").path / "attempts.jsonl"
    journal.write_text(journal.read_text().splitlines(keepends=True)[0])
    (tmp_path / "topology.csv").unlink()
    run = job("--resume run").exited(0)
    first, second = ([(d["name"], d["rail"], d["switch"]) for h in each["hosts"]
                      for d in h["devices"]] for each in run.json("run.json")["inventories"])
    assert first == second and len(first) == 5
    assert planned(run) == ALONG_RAILS


def test_where_the_file_and_the_hosts_differ(job, tmp_path):
    text = TOPOLOGY.replace("c,sim4", "c,sim9") + "far,sim0,1,west\n"
    (tmp_path / "topology.csv").write_text(text)
    warnings = job(f"{DEVICES} --topology topology.csv").exited(0).json("run.json")["warnings"]
    assert [warning.split(": ")[1] for warning in warnings] == [
        "no host of this job fits line 7", "c/sim9", "c/sim4", "c/sim4"]
    assert "not there" in warnings[1]


def test_slurms_file_names_a_dead_switch(job, tmp_path):
    (tmp_path / "topology.conf").write_text(
        "SwitchName=s1 Nodes=a,b\nSwitchName=s2 Nodes=c,d\nSwitchName=s3 Nodes=far[01-99]\n"
        "SwitchName=top Switches=s[1-3]\n")
    faults = " ".join(f"--inject completion-error:{host}/sim0:* "
                      f"--inject completion-error:*:{host}/sim0" for host in "cd")
    run = job(f"--sim-devices 1 --topology topology.conf {faults}", hosts="abcd").exited(1)
    [finding] = run.json("summary.json")["findings"]
    assert finding["summary"].startswith("switch s2 (2 devices): 0 of")
    assert not [w for w in run.json("run.json")["warnings"] if "topology" in w]


def test_labels_are_found_in_ibnetdiscovers_output_by_description(execute):
    fabric = DATA / "topology" / "ibnetdiscover-name-map.txt"
    run = execute(f"--devices mlx5_0,mlx5_1 --host-name node01 --topology {fabric}", "true")
    assert run.exited(0).json("summary.json")["topology"] == [
        {"device": "node01/mlx5_1", "switch": "leaf2"}, {"device": "node01/mlx5_0"}]


@pytest.mark.parametrize("text, complaint", [
    ("device,rail\nfar/sim0,1\n", "gives no device of this run a rail or a switch"),
    ("device,rail\nsim0,1\nsim0,2\n", "lines 2 and 3 give"),
    ("device,rack\nsim0,1\n", "bad.csv:1: no column 'rail' or 'switch'"),
])
def test_a_bad_topology_is_refused(sim, tmp_path, text, complaint):
    (tmp_path / "bad.csv").write_text(text)
    assert complaint in sim("--topology bad.csv").exited(2).process.stderr


def test_what_is_missing_fails_the_run_and_its_reports(job, pairqual, tmp_path):
    (tmp_path / "topology.csv").write_text("host,device,switch\na,*,s\nb,*,s\nd,*,s\n")
    flags = "--sim-devices 3 --topology topology.csv --expect-devices 3 --expect-hosts 3"
    run = job(f"{flags} --devices ^b/sim1", hosts="ab", out="runs/1").exited(1)
    assert {a["outcome"] for a in run.attempts()} == {"pass"}
    report = pairqual("report", run.path, "--check", "--format", "json")
    assert report.returncode == 1
    assert [(f["kind"], f["devices"], f["summary"])
            for f in json.loads(report.stdout)["findings"]] == [
        ("host", ["d/*"], "hosts: 2 of 3 expected hosts; missing d"),
        ("host", ["b/*"], "host b: 2 of 3 expected devices; missing sim1")]

    job("--sim-devices 2", hosts="ab", out="runs/2").exited(0)
    assert pairqual("report", "runs", "--check").returncode == 1
    job(flags, hosts="abd", out="runs/3").exited(0)
    assert pairqual("report", "runs", "--check").returncode == 0


def test_a_host_that_only_conducts_is_not_counted(job):
    flags = "--sim-devices 2 --devices b/*,c/* --expect-devices 2"
    job(f"{flags} --expect-hosts 2").exited(0)
    dry = job(f"{flags} --expect-hosts 3 --dry-run", out="dry").exited(1)
    assert "2 of 3 expected hosts" in dry.process.stderr


def test_one_pair_of_a_complete_host_lacks_nothing(sim):
    sim("--pair 0,1 --cases put.1k --expect-devices 4").exited(0)


def test_separate_one_rank_jobs_are_refused(sim):
    # As the mpirun of another MPI starts them.
    run = sim("--cases put.1k", env={"PMI_SIZE": "2", "PMI_RANK": "1"}).exited(3)
    assert "started 2 ranks, but this one is in a job of 1" in run.process.stderr
    assert not run.path.exists()


def test_every_host_with_another_version_is_named(pairqual, tmp_path):
    commit = re.search(r"\((.*)\)", pairqual("--version").stdout)[1]
    other = tmp_path / "other"
    other.write_bytes(PROGRAM.read_bytes().replace(commit.encode(), b"x" * len(commit)))
    other.chmod(0o755)
    (tmp_path / "lib").symlink_to(PROGRAM.parent / "lib")
    flags = ["run", "--backend", "sim", "--out", "run", "--host-name"]
    process = pairqual(*flags, "a", ":", "-n", "1", other, *flags, "b", ":", "-n", "2", other,
                       *flags, "c", launcher=(*MPIRUN, "-n", "1"))
    assert process.returncode == 3
    assert re.search(rf"\({commit}\) on a; \S+ \(x+\) on b, c\b", process.stderr), process.stderr
    assert not (tmp_path / "run").exists()


def test_an_anonymized_bundle_names_no_switch_and_no_missing_host(job, pairqual, tmp_path):
    (tmp_path / "topology.csv").write_text("host,device,switch\nalpha,*,tor-7\ngamma,*,tor-7\n")
    job("--topology topology.csv --expect-hosts 2", hosts=["alpha"]).exited(1)
    assert pairqual("bundle", "run", "--anonymize", "--output", "out.tar.gz").returncode == 0
    text = gzip.decompress((tmp_path / "out.tar.gz").read_bytes()).decode()
    assert "switch1" in text and not re.search("tor-7|gamma", text)
