"""import of perftest's and nccl-tests' output. The perftest files are from perftest 4.5."""

import subprocess

import pytest

from runs import DATA, ROOT, Run

PAIR = ("--from", "h/rxe0", "--to", "h/rxe1")


def perftest(name):
    return (DATA / "import" / "perftest" / f"{name}.txt").read_text()


@pytest.fixture
def nccl(tmp_path):
    (tmp_path / "all_reduce_perf").symlink_to(ROOT / "tests/e2e/stand_in_tool.py")
    return lambda **env: subprocess.check_output([tmp_path / "all_reduce_perf"], env=env, text=True)


@pytest.fixture
def imported(pairqual, tmp_path):
    def run(text, *flags, name="out.log"):
        (tmp_path / name).write_text(text)
        return Run(tmp_path / "run", pairqual("import", name, "--out", "run", *flags))

    return run


def test_a_client_and_its_server_count_once(imported):
    run = imported(perftest("client"), DATA / "import/perftest/server.txt", *PAIR).exited(0)
    assert [(a["case"], a["directed"], a["bytes"], a["gbps"]) for a in run.attempts()] == [
        ("ib_write_bw", True, 65536, 0.22)]
    assert not run.process.stderr


def test_perftests_megabytes_are_binary(imported):
    text = perftest("client").replace("Gb/sec", "MB/sec").replace("0.22", "1000.00")
    [attempt] = imported(text, "--pattern", r"(rxe\d)-(rxe\d)", name="rxe0-rxe1").attempts()
    assert (attempt["target"], attempt["gbps"]) == ("rxe1", pytest.approx(8.389, rel=1e-3))


def test_latency_and_sizes(imported):
    run = imported(perftest("latency") + perftest("sizes"), *PAIR).exited(0)
    [latency] = run.attempts(case="ib_write_lat")
    assert latency["latency"]["p50_us"] == pytest.approx(282.88) and "gbps" not in latency
    assert {a["case"] for a in run.attempts() if "gbps" in a} == {
        f"ib_write_bw/{2**n}" for n in range(1, 24)}


@pytest.mark.parametrize("untimed, outcome, sizes", [
    ([4], "pass", {2, 8}), ([8], "pass", {2, 4}), ([2, 4, 8], "skip", set())])
def test_a_size_that_perftest_could_not_time_costs_only_its_own_figure(
        imported, untimed, outcome, sizes):
    text = perftest("latency")
    [row] = [line for line in text.splitlines() if "282.88" in line]
    rows = [f" {size} 5 " + ("inf inf inf inf -nan inf inf" if size in untimed
                             else " ".join(row.split()[2:])) for size in (2, 4, 8)]
    run = imported(text.replace(row, "\n".join(rows)), *PAIR).exited(0)
    assert [a["outcome"] for a in run.attempts(case="ib_write_lat")] == [outcome]
    assert {a["bytes"] for a in run.attempts() if "latency" in a} == sizes


@pytest.mark.parametrize("edit, outcome", [
    (lambda text: " Completion with error at client\n" + text[:text.rindex(" 65536 ")], "fail"),
    (lambda text: text + "VALIDATION: FAILED - 3 error(s), first at QP 0\n", "fail"),
    (lambda text: text + "VALIDATION: FAILED - 0 error(s), first at QP 0\n", "skip"),
    (lambda text: text[:text.rindex("\n---")], "skip"),
    (lambda text: text[:text.index(" #bytes")], "skip"),
    (lambda text: text.replace("0.22", "0.00"), "skip"),
    (lambda text: text[text.index(" #bytes"):], "pass")])
def test_perftests_outcomes(imported, edit, outcome):
    run = imported(edit(perftest("client")), *PAIR).exited(0)
    assert [attempt["outcome"] for attempt in run.attempts()] == [outcome]


def test_perftest_must_be_about_the_pair_that_is_given(imported):
    assert "--from" in imported(perftest("client")).exited(2).process.stderr
    both = perftest("client") + perftest("other-pair")
    assert "several pairs" in imported(both, *PAIR).exited(2).process.stderr
    assert "ran on rxe1" in imported(perftest("other-pair"), *PAIR).process.stderr


@pytest.mark.parametrize("mode, outcome", [
    ("", "pass"), ("wrong", "fail"), ("unchecked", "skip"), ("one-gpu", "skip"), ("cut", "skip")])
def test_nccl_tests_outcomes(imported, nccl, mode, outcome):
    run = imported("".join(f"[1,0]<stdout>:{line}\r\n" for line in nccl(MODE=mode).splitlines()))
    assert [(a["initiator"], a["target"], a["directed"], a["outcome"])
            for a in run.exited(0).attempts(case="all_reduce_perf")] == [
        ("node1/gpu-0000-1a-00", "node1/gpu-0000-40-00", False, outcome)]
    assert [a["gbps"] for a in run.attempts() if "gbps" in a] == [320, 320] * (outcome == "pass")


@pytest.mark.parametrize("ranks, code", [("1", 2), ("2", 0), ("3", 2)])
def test_only_two_gpus_are_a_pair(imported, nccl, ranks, code):
    run = imported(nccl(RANKS=ranks), "--from", "5", "--to", "6").exited(code)
    assert code or {(a["target"], a["directed"]) for a in run.attempts()} == {("node1/6", False)}
