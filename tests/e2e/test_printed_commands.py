"""A finding's commands are run exactly as printed, and must meet the same failure."""

import json
import shlex

import pytest

from promises import shell
from runs import PROGRAM, ROOT, Run
from watching import MPIRUN

LAUNCH = " ".join(MPIRUN)
SIM = "pairqual run --backend sim --sim-devices 3 --error-wait 0 --out run"
# Names such as beta are looked up, so these jobs get a network that has only a loopback.
NO_NETWORK = "unshare --map-root-user --net sh -ec 'ip link set lo up; exec bash -c \"$0\"' "
REMOTE_SHELL = """#!/bin/bash
mkdir -p {folder}/$1
TMPDIR={folder}/$1 exec unshare --uts bash -c "hostname $1; ${{*:2}}"
"""


@pytest.fixture
def bash(tmp_path):
    return lambda commands: shell(PROGRAM, commands, tmp_path)


@pytest.fixture
def follow(bash, tmp_path):
    """follow(COMMAND) runs it, then its finding's command. Gives that command and its Run."""

    def run(command, field="reproduce", within=lambda words: words):
        first = Run(tmp_path / "run", bash(within(command))).exited(1)
        finding = first.json("summary.json")["findings"][0]
        process = bash(within(finding[field]))
        assert process.returncode == 1, finding[field] + "\n" + process.stdout + process.stderr
        [folder] = (tmp_path / "pairqual-runs").iterdir()
        second = Run(folder, process)
        if field == "reproduce":
            assert failures(second) and failures(second) <= failures(first)
        return finding[field], second

    return run


def failures(run):
    return {(a["initiator"], a["target"], a["case"], a["workload"], a["fault"])
            for a in run.attempts(outcome="fail")}


def as_hosts(command, hosts="abc"):
    head, divider, program = command.partition(" -- ")
    return f"{LAUNCH} " + " : ".join(
        f"-n 1 {head} --host-name {host}{divider}{program}" for host in hosts)


@pytest.mark.parametrize("fault", ["b/sim0:c/sim1", "c/sim0:c/sim1"])
def test_hosts_keep_their_own_names(follow, fault):
    command, _ = follow(as_hosts(f"{SIM} --cases put.1k --inject data-mismatch:{fault}"))
    assert "--mca btl_tcp_if_include lo" in command


def test_a_pair_on_another_host_than_rank_0s_runs_under_that_name(follow):
    script = "'[ {initiator_host}{initiator}{target_host}{target} != c0c1 ]'"
    command, _ = follow(as_hosts(f"pairqual exec --devices 0-1 --out run -- sh -c {script}", "ac"))
    assert command.startswith("pairqual exec --from c/0 --to c/1 --host-name c -- ")


def test_a_pair_across_machines_gets_its_launcher_and_its_variables(follow, tmp_path):
    agent = tmp_path / "remote-shell"
    agent.write_text(REMOTE_SHELL.format(folder=tmp_path))
    agent.chmod(0o755)
    script = "'[ {initiator_host}{target_host}$GTEST_FILTER != gammabetaLink.* ]'"
    command, _ = follow(
        f"{LAUNCH} --allow-run-as-root --mca plm_rsh_agent {agent} --mca plm_rsh_no_tree_spawn 1 "
        "--mca btl self,tcp --host alpha,beta,gamma env 'GTEST_FILTER=Link.*' "
        f"pairqual exec --devices 0 --out run -- sh -c {script}",
        within=lambda words: NO_NETWORK + shlex.quote(words))
    assert " --host beta,gamma env 'GTEST_FILTER=Link.*' pairqual exec " in command


def test_the_next_step_across_hosts(follow):
    script = "'[ {target_host}{target} != b0 ]'"
    _, run = follow(as_hosts("pairqual exec --devices 0-1 --pairs @pairs --retests 0 --out run "
                             f"-- sh -c {script}", "ab").replace(
        LAUNCH, f"echo 'a/0 b/0\na/0 b/1\na/1 b/1' >pairs; {LAUNCH}"), "next_command")
    assert {attempt["target"] for attempt in run.attempts()} == {"b/0"}


def test_a_soak_is_replayed_up_to_its_round(follow, tmp_path):
    _, again = follow(f"{SIM} --host-name h --from 0 --to 1 --cases soak --repeat 40 --seed 3 "
                      "--retests 0 --inject completion-error:0:1:0.1")
    first = Run(tmp_path / "run").attempts(outcome="fail")[0]
    assert first["round"] > 0
    assert [(a["round"], a["bytes"]) for a in again.attempts(outcome="fail")] == [
        (first["round"], first["bytes"])]


def test_a_limit_for_another_case_is_left_out(follow):
    follow(f"{SIM} --from 0 --to 1 --cases put.1k,bw.put --bw-time 50ms --min-gbps 0.000001 "
           "--retests 0 --inject completion-error:0:1")


def test_a_load_case_runs_with_all_its_pairs(follow):
    follow(as_hosts(f"{SIM} --cases load.pairs --bw-time 50ms --retests 0 "
                    "--inject 'crash:a/sim0:*'", "ab"))


def test_a_recipe_keeps_its_variables(follow):
    sample = PROGRAM.parent / "tests" / "exec_sample" / "sample_pair_test"
    _, again = follow(
        f"LAUNCHER='env SAMPLE_BROKEN_PAIR=5,6 {LAUNCH}' GTEST_FILTER='Pair.*' "
        f"{ROOT}/recipes/mpi-googletest.sh {sample} --from 5 --to 6 --retests 0 --out run")
    assert {attempt["case"] for attempt in again.attempts()} == {
        "sample_pair_test", "sample_pair_test/Pair.DeliversAWord"}


def test_a_run_of_an_older_release(bash, tmp_path):
    bash(as_hosts(f"{SIM} --cases put.1k --inject data-mismatch:b/sim0:a/sim1", "ab"))
    record = Run(tmp_path / "run").json("run.json")
    del record["launcher"]
    (tmp_path / "run" / "run.json").write_text(json.dumps(record))
    [finding] = json.loads(bash("pairqual report run --format json").stdout)["findings"]
    again = bash("export OMPI_MCA_{oob,btl}_tcp_if_include=lo OMPI_ALLOW_RUN_AS_ROOT{,_CONFIRM}=1\n"
                 + finding["reproduce"])
    assert again.returncode == 1 and "b/sim0 -> a/sim1" in again.stdout, again.stderr


@pytest.mark.parametrize("case, offered", [("put.1k", True), ("test_put", False)])
def test_an_import_offers_only_a_case_that_exists(bash, tmp_path, case, offered):
    (tmp_path / "t.csv").write_text(
        f"host,initiator,target,case,outcome\nh,0,1,{case},fail\nh,0,2,{case},pass\n")
    report = bash("pairqual import t.csv --out run >&2; pairqual report run --format json")
    [finding] = json.loads(report.stdout)["findings"]
    assert ("reproduce" in finding, "next_command" in finding) == (offered, offered)


def test_exec_does_not_advise_loopback_for_a_card_with_no_peer(execute):
    run = execute("--devices 0-2 --groups 0-1;2", "true").exited(3)
    assert "no peer" in run.process.stdout and "loopback" not in run.process.stdout


def test_a_partitions_command_tests_each_group_by_itself(bash, tmp_path):
    cuts = " ".join(f"--inject data-mismatch:{a}:{b}"
                    for a in range(4) for b in range(4) if a % 2 != b % 2)
    four = SIM.replace("--sim-devices 3", "--sim-devices 4")
    first = Run(tmp_path / "run", bash(f"{four} --cases put.1k {cuts}")).exited(1)
    [finding] = first.json("summary.json")["findings"]
    [command] = [line["command"] for line in finding["observations"] if "command" in line]
    process = bash(command)
    [folder] = (tmp_path / "pairqual-runs").iterdir()
    assert len(Run(folder, process).exited(0).attempts()) == 4
