"""exec --recipe, on stand-ins that print the real tools' shapes."""

import itertools
import os
import shutil
import subprocess

import pytest

from runs import PROGRAM, ROOT, Run
from watching import MPIRUN

TOOLS = ("ib_write_bw ib_read_bw ib_write_lat all_reduce_perf all_reduce_test hixl_example_d2rd "
         "hixl_comm_bench urma_perftest link_test mpirun mpirun.mpich").split()
SHIPPED = sorted(path.stem for path in (ROOT / "recipes").glob("*.conf"))


@pytest.fixture
def tools(tmp_path):
    """The environment of a host that has the tools."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "root").mkdir()
    for name in TOOLS:
        (tmp_path / "bin" / name).symlink_to(ROOT / "tests/e2e/stand_in_tool.py")
    return {"PATH": f"{tmp_path}/bin:{PROGRAM.parent}:{os.environ['PATH']}",
            "CALLS": str(tmp_path / "calls"), "PERFTEST_SERVER": "127.0.0.1",
            "URMA_SERVER": "127.0.0.1"}


@pytest.fixture
def cook(pairqual, tools, tmp_path):
    """cook(FLAGS, WORD..., VARIABLE=...) is a finished Run. Its `calls` are the tools' starts."""
    numbers = itertools.count()

    def run(flags, *words, **variables):
        (tmp_path / "calls").write_text("")
        out = tmp_path / f"run{next(numbers)}"
        made = Run(out, pairqual("exec", "--root", "root", "--out", out, *flags.split(), *words,
                                 env={**tools, **variables}))
        made.calls = (tmp_path / "calls").read_text().splitlines()
        return made

    return run


def whole(run):
    return [attempt for attempt in run.attempts() if "/" not in attempt["case"]]


HEALTHY = [("googletest -- link_test", None), ("mpi-googletest -- link_test", None),
           ("ascend -- link_test", None), ("perftest", 64), ("perftest-sizes", 64),
           ("perftest-latency", None), ("perftest-validate", 64), ("perftest-validate-read", 64),
           ("nccl-tests", 320), ("rccl-tests", 320), ("hccl-test", 10), ("hixl-d2rd", None),
           ("hixl-bench", 400), ("urma-perftest", 8.388608)]


@pytest.mark.parametrize("recipe, gbps", HEALTHY)
def test_healthy_devices_pass(cook, recipe, gbps):
    run = cook(f"--pair 9,10 --recipe {recipe}").exited(0)
    assert "warning" not in run.process.stderr
    assert [attempt.get("gbps") for attempt in whole(run)] in ([pytest.approx(gbps)] * n
                                                               for n in (1, 2))


def test_each_recipe_is_tested_and_says_whether_its_tool_has_run():
    tested_apart = ["ascend-steps", "perftest-cm"]
    assert sorted([name.split()[0] for name, _ in HEALTHY] + tested_apart) == SHIPPED
    for name in SHIPPED:
        assert "\n# Has run: " in (ROOT / "recipes" / f"{name}.conf").read_text()
        assert f"| `{name}` |" in (ROOT / "docs/recipes.md").read_text()


@pytest.mark.parametrize("recipe, mode, outcome, reason", [
    ("googletest -- link_test", "no-tests", "skip", ""),
    ("ascend -- link_test", "few-cards", "skip", "Need 2 NPU"),
    ("ascend -- link_test", "fault", "fail", "sub_class=7"),
    ("perftest", "completion", "fail", "Completion with error"),
    ("perftest", "zero", "skip", "bandwidth of 0"),
    ("perftest -- ib_write_lat", "", "skip", "no usable number"),
    ("perftest-latency -- ib_write_bw", "", "skip", "no number"),
    ("perftest-latency --max-latency-us 1.5", "", "fail", "1.8 us"),
    *[(recipe, *rest) for recipe in ("perftest-validate", "perftest-validate-read") for rest in (
        ("wrong", "fail", "3 error(s)"), ("none", "error", "0 error(s)"),
        ("silent", "skip", "pass-pattern"), ("old", "error", "unrecognized option"))],
    ("nccl-tests", "wrong", "fail", "42.78      12"),
    ("nccl-tests", "unchecked", "skip", "no usable number"),
    ("nccl-tests", "one-gpu", "skip", "bandwidth of 0"),
    ("nccl-tests", "cut", "skip", ""),
    ("rccl-tests", "no-gpu", "error", "invalid device ordinal"),
    ("nccl-tests -- ./not-built", "", "error", "not-built"),
    ("hccl-test", "other-rank", "fail", "total err"),
    ("hccl-test", "wrong", "fail", "failed"),
    ("hccl-test", "died", "fail", "retcode: 9"),
    ("hccl-test", "unchecked", "skip", "NULL"),
    ("hixl-d2rd", "wrong", "fail", "expected 0xAA"),
    ("hixl-d2rd", "disconnect", "fail", "103901"),
    ("hixl-d2rd", "no-card", "error", "aclError"),
    ("hixl-bench", "wrong", "fail", "read verify mismatch"),
    ("urma-perftest", "completion", "fail", "status:9"),
])
def test_a_tools_false_passes_and_false_failures(cook, recipe, mode, outcome, reason):
    run = cook(f"--from 5 --to 6 --retests 0 --recipe {recipe}", MODE=mode)
    [attempt] = whole(run.exited(1 if outcome == "fail" else 3))
    assert attempt["outcome"] == outcome and reason in attempt["reason"]


@pytest.mark.timed
def test_a_real_googletest_program(pairqual, tmp_path):
    sample = PROGRAM.parent / "tests" / "exec_sample" / "sample_pair_test"
    run = Run(tmp_path / "run", pairqual(
        "exec", "--recipe", "mpi-googletest", "--pair", "5,6", "--retests", "0", "--out", "run",
        "--", sample, env={"LAUNCHER": " ".join(MPIRUN), "SAMPLE_BROKEN_PAIR": "5,6"})).exited(1)
    assert run.statuses() == {("5", "6"): "fail", ("6", "5"): "pass"}


def test_ascend_gets_a_rising_list_and_no_direction(cook):
    run = cook("--recipe ascend --devices 8-10 --retests 0 -- link_test", MODE="fault",
               BAD_PAIR="9,10").exited(1)
    assert sorted(call for call in run.calls if "mpirun" in call) == [
        f"ASCEND_RT_VISIBLE_DEVICES={cards} mpirun.mpich -n 2 link_test"
        for cards in ("8,10", "8,9", "9,10")]
    assert {(a["case"], a["directed"]) for a in whole(run)} == {("link_test", False)}


def test_ascend_has_a_direction_where_the_program_is_told_one(cook):
    run = cook("--recipe ascend --retests 0 -- link_test --from={initiator_position}", MODE="fault",
               BAD_PAIR="6,5", TASK_DEVICE="0,1", ASCEND_RT_VISIBLE_DEVICES="6,5").exited(1)
    assert run.statuses() == {("5", "6"): "pass", ("6", "5"): "fail"}
    assert {call for call in run.calls if "mpirun" not in call} == {
        f"ASCEND_RT_VISIBLE_DEVICES=5,6 link_test --from={position}" for position in (0, 1)}


def test_each_step_gets_the_recipes_command(cook, pairqual, tools):
    run = cook("--recipe ascend --pair 5,6 --step a=link_test --step", "b=link_test 'x y'")
    assert [call for call in run.exited(0).calls if "mpirun" in call] == [
        f"ASCEND_RT_VISIBLE_DEVICES=5,6 mpirun.mpich -n 2 link_test{end}" for end in ("", " x y")]
    assert pairqual("exec", "--baseline", run.path, "--out", "again", env=tools).returncode == 0
    run = cook("--recipe ascend-steps --pair 5,6 --step", "a=mpirun -n 2 link_test", "--step",
               "b=echo 1 passed in 0.1s").exited(0)
    assert [call.split()[1] for call in run.calls] == ["mpirun", "link_test"]
    assert "--step" in cook("--recipe perftest --pair a,b --step a=true").exited(2).process.stderr


def test_a_launcher_that_is_typed_or_set_replaces_the_recipes(cook):
    for run in (cook("--recipe ascend --pair 5,6 -- mpirun -n 2 bin/link_test"),
                cook("--recipe ascend --pair 5,6 -- bin/link_test", LAUNCHER="mpirun")):
        assert [call.split()[1] for call in run.exited(0).calls] == ["mpirun", "link_test"]
        assert whole(run)[0]["case"] == "link_test"
    cook("--recipe ascend --pair 5,6 -- link_test", LAUNCHER="no-such-launcher").exited(3)


def test_a_tool_of_one_host_is_given_no_pair_between_hosts(tools, tmp_path):
    rank = ["-n", "1", PROGRAM, "exec", "--recipe", "nccl-tests", "--devices", "0,1", "--pairs",
            "all", "--out", "run", "--host-name"]
    subprocess.run([shutil.which(MPIRUN[0]), *MPIRUN[1:], *rank, "a", ":", *rank, "b"], timeout=60,
                   cwd=tmp_path, env={**os.environ, **tools}, check=True, capture_output=True)
    assert {(a["initiator"], a["target"]) for a in Run(tmp_path / "run").attempts()} == {
        ("a/0", "a/1"), ("b/0", "b/1")}


def test_fixed_ports_are_used_by_one_pair_at_a_time(cook):
    assert len(cook("--recipe hixl-d2rd --devices 0-3").exited(0).calls) == 12


def test_each_size_is_a_result_and_one_slow_size_is_found(cook):
    run = cook("--recipe perftest-sizes --devices a,b,c,d --strict", MODE="slow-4096",
               BAD_PAIR="a,b").exited(1)
    rows = [a for a in run.attempts(purpose="planned") if a["initiator"].endswith("/b")
            and a["target"].endswith("/a") and "request_bytes" in a]
    assert [(a["case"], a["gbps"]) for a in rows] == [
        (f"ib_write_bw.sizes/{size}", pytest.approx(size / 1024, rel=1e-3))
        for size in (2, 4096, 65536)]
    assert {pair for pair, status in run.statuses().items() if status != "pass"} == {("a", "b")}


def test_latency_is_the_median_and_no_bandwidth(cook, tools, tmp_path):
    subprocess.run([ROOT / "recipes/perftest.sh", "--pair", "a,b", "--root", "root", "--out", "sh"],
                   cwd=tmp_path, env={**os.environ, **tools, "PERFTEST": "ib_write_lat"},
                   timeout=60, check=True, capture_output=True)
    for run in cook("--recipe perftest-latency --pair a,b"), Run(tmp_path / "sh"):
        assert {(a["latency"]["p50_us"], a.get("gbps")) for a in run.attempts()} == {(1.8, None)}


def test_a_run_does_not_need_its_recipe_again(cook, pairqual, tools, tmp_path):
    (tmp_path / "mine.conf").write_bytes(
        b"\xef\xbb\xbfrecipe = perftest\r\nprogram = ib_read_bw -q 2\r\nfault-pattern = mine\r\n")
    run = cook("--recipe mine.conf --devices a,b,c --stop-on-fault --retests 0 "
               "--fault-pattern (?i)typed", MODE="completion", BAD_PAIR="a,b").exited(1)
    assert run.json("run.json")["settings"]["fault-pattern"] == (
        "Completion with error|Failed to modify QP|mine|(?i)typed")
    (tmp_path / "mine.conf").unlink()
    assert pairqual("exec", "--resume", run.path, env=tools).returncode == 1
    assert [a["case"] for a in run.attempts()] == ["ib_read_bw"] * 6
    assert pairqual("exec", "--baseline", run.path, "--out", "again", env=tools).returncode == 0


def test_the_users_flags_and_words_are_kept(cook, tmp_path):
    (tmp_path / "site.conf").write_text("recipe = perftest\nbandwidth-unit = GB/s\n")
    run = cook("--config site.conf --from a --to b:2 --name mine -- ib_write_bw", "it's a $x")
    assert [(a["case"], a["gbps"]) for a in run.exited(0).attempts()] == [("mine", 512)]
    assert [call.split(" -p ")[0] for call in run.calls] == [
        "ib_write_bw it's a $x -d b -i 2", "ib_write_bw it's a $x -d a -i 1"]
    run = cook("--recipe perftest --from a --to b --server", "ib_read_bw -p {port}", "--",
               "ib_read_bw", "-p", "{port}", "127.0.0.1").exited(0)
    assert len(run.calls) == 2 and "-d" not in " ".join(run.calls)


def test_a_moved_program_has_its_recipes(tools, tmp_path):
    shutil.copy(PROGRAM, tmp_path / "moved")
    subprocess.run(["./moved", "exec", "--recipe", "nccl-tests", "--pair", "0,1"], cwd=tmp_path,
                   env={**os.environ, **tools}, timeout=60, check=True, capture_output=True)
    assert "CUDA_VISIBLE_DEVICES=0,1 all_reduce_perf" in (tmp_path / "calls").read_text()


@pytest.mark.parametrize("text, flags, message", [
    ("", "--recipe perftset", "perftest"),
    ("", "--recipe ./gone.conf", "gone.conf"),
    ("", "--recipe ascend", "needs your program"),
    ("colour = red", "--recipe r -- true", "r:1: unknown flag"),
    ("\ntimeout = soon", "--recipe r -- true", "r:2: timeout"),
    ("timeout = 1s\ntimeout = 2s", "--recipe r -- true", "more than once"),
    ("recipe = r", "--recipe r -- true", "not a shipped recipe"),
    ("command = echo 'a", "--recipe r", "not closed"),
    ("command = true", "--recipe r -- false", "has no {program}"),
])
def test_a_mistake_is_named(cook, tmp_path, text, flags, message):
    (tmp_path / "r").write_text(text)
    assert message in cook(f"--pair 0,1 {flags}").exited(2).process.stderr


# ---- Labels that are verbs devices


@pytest.fixture
def nics(tools, tmp_path):
    """mlx5_0 to mlx5_5 but for 3 and 4. 2 is down, and 5 is InfiniBand and has no address."""
    for number in 0, 1, 2, 5:
        files = {"fw_ver": f"28.{number}", "ports/1/gids/0": "fe80::1",
                 "ports/1/state": "1: DOWN" if number == 2 else "4: ACTIVE",
                 "ports/1/link_layer": "InfiniBand" if number == 5 else "Ethernet"}
        if number != 5:
            files["ports/1/gid_attrs/ndevs/0"] = "lo"
        for name, text in files.items():
            path = tmp_path / f"root/sys/class/infiniband/mlx5_{number}" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text + "\n")


def firmware(run):
    [host] = run.json("run.json")["inventories"][0]["hosts"]
    return {device["name"].split("/")[1]: device["firmware"] for device in host["devices"]}


@pytest.mark.parametrize("flags, variables", [
    ("--recipe perftest --devices 0-1", {}), ("--recipe perftest --pair 0,1", {}),
    ("--recipe perftest --devices ^2,5", {}), ("--devices mlx5_*,^2,5 -- true", {}),
    ("--pair mlx5_0,mlx5_1 -- true", {}),
    ("--recipe perftest --device-map 5=mlx5_0,6=mlx5_1", {"TASK_DEVICE": "5,6"})])
def test_verbs_devices_are_spelt_as_in_run(cook, nics, pairqual, tools, flags, variables):
    run = cook(flags, **variables).exited(0)
    assert firmware(run) == {"mlx5_0": "28.0", "mlx5_1": "28.1"}
    assert pairqual("exec", "--baseline", run.path, "--out", "again",
                    env={**tools, **variables}).returncode == 0


def test_a_cards_number_is_never_taken_for_a_nic(cook, nics):
    for run in cook("--pair 0,1 -- true"), cook("-- true", TASK_DEVICE="0,1"):
        assert firmware(run.exited(0)) == {"0": "unknown", "1": "unknown"}
    for flags in "--recipe perftest", "--devices mlx5_* -- true":
        assert "--device-map" in cook(flags, TASK_DEVICE="0,1").exited(2).process.stderr
    assert "valid: " in cook("--recipe perftest --pair 0,3").exited(2).process.stderr


def test_ports_that_are_down_or_cannot_meet_are_not_started(cook, nics):
    run = cook("--recipe perftest").exited(3)
    assert {call.split()[2] for call in run.calls} == {"mlx5_0", "mlx5_1"}
    assert "the port is DOWN" in run.process.stdout and "no peer" in run.process.stdout


def test_rdma_cm_is_not_started_on_a_route_from_another_device(cook, nics, tmp_path):
    (tmp_path / "bin/ip").write_text('#!/bin/sh\necho "$3 dev e1 src $SOURCE uid 0"\n')
    (tmp_path / "bin/ip").chmod(0o755)
    flags = "--recipe perftest-cm --from 0 --to 1"
    assert cook(flags, SOURCE="127.0.0.1").exited(0).calls[-1].endswith(" -R 127.0.0.1")
    run = cook(flags, SOURCE="127.0.0.11").exited(3)
    assert "another device would send" in run.attempts()[0]["reason"] and len(run.calls) == 1


def test_the_addresses_of_devices(cook, nics):
    check = "-- test {initiator_ip},{target_ip} = 127.0.0.1,127.0.0.1"
    cook(f"--pair mlx5_0,lo {check}").exited(0)
    for device in "mlx5_5", "7":
        assert "no IP address" in cook(f"--pair mlx5_0,{device} {check}").exited(3).process.stdout
