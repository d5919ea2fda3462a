"""A mistyped name gets a guess, if one is close."""

import pytest

RUN = ("run", "--backend", "sim")


@pytest.mark.parametrize("words, meant", [
    (("reprot",), "report"),
    (("--verison",), "--version"),
    ((*RUN, "--devies", "1"), "--devices"),
    ((*RUN, "--stall_timeout=1s"), "--stall-timeout"),
    ((*RUN, "--Level", "quick"), "--level"),
    ((*RUN, "--stall", "1s"), "--stall-timeout"),
    ((*RUN, "-level", "quick"), "--level"),
    ((*RUN, "--cases", "put.1k,get.chunkd"), "get.chunked"),
    ((*RUN, "--cases", "PUT.1K"), "put.1k"),
    ((*RUN, "--cases", "bw_put"), "bw.put"),
    ((*RUN, "--level", "qiuck"), "quick"),
    (("exec", "--timout", "1s", "--", "true"), "--timeout"),
    (("report", "--chekc", "."), "--check"),
    (("report", "--chekc"), "--check"),
    (("diff", "--formt", "json", "a", "b"), "--format"),
])
def test_a_close_name_is_offered_and_nothing_runs(pairqual, tmp_path, words, meant):
    process = pairqual(*words)
    assert process.returncode == 2
    assert f"did you mean '{meant}'?" in process.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["report", "explain"])
def test_a_stored_runs_case_is_offered(pairqual, sim, command):
    run = sim("--pair 0,1 --cases put.1k,get.1k").exited(0)
    process = pairqual(command, run.path, "--case", "get.1kk")
    assert "did you mean 'get.1k'?" in " ".join((process.stdout + process.stderr).split())


def test_a_configuration_file_gets_the_name_as_it_is_written_there(pairqual, tmp_path):
    (tmp_path / "site.conf").write_text("retest = 1\n")
    process = pairqual(*RUN, "--config", "site.conf")
    assert process.returncode == 2
    assert "site.conf:1: unknown flag 'retest' (did you mean 'retests'?)" in process.stderr


@pytest.mark.parametrize("words", [("--colour",), ("--cases", "x" * 100_000), ("-z",)])
def test_nothing_is_guessed_from_afar(pairqual, words):
    process = pairqual(*RUN, *words)
    assert process.returncode == 2
    assert "valid: " in process.stderr and "did you mean" not in process.stderr
