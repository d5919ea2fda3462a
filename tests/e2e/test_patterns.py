"""Regular expressions in `exec` and `import`."""

import pytest

from runs import Run

ONE_WAY = "--from 0 --to 1 --retests 0"
EXPLOSIVE = r"^(a|aa)+\1$"
HARD_LINE = "a" * 200 + "b"


@pytest.fixture
def import_test(pairqual, tmp_path):
    """import_test(NAME, PATTERN) imports a JUnit file with one test of that name."""

    def run(name, pattern):
        (tmp_path / "r.xml").write_text(f'<testsuite><testcase name="{name}"/></testsuite>')
        out = tmp_path / "imported"
        flags = ("--pattern", pattern, "--host", "h", "--out", out)
        return Run(out, pairqual("import", tmp_path / "r.xml", *flags))

    return run


def test_exec_keeps_the_meaning_of_posix_patterns(execute):
    run = execute(
        ONE_WAY,
        r"printf 'no errors\n\377 版本 1.10 1.10\r\nrate 12.5 Gb\n'",
        *("--fault-pattern", r"\<error\>"),
        *("--pass-pattern", r"^. 版本 ([0-9.]+) \1$"),
        *("--bandwidth-pattern", r"rate ([0-9]+|[0-9]+\.[0-9]+)"),
        *("--version-pattern", r"tool=版本 ([\d.]+)"),
    ).exited(0)
    assert run.attempts()[0]["gbps"] == 12.5
    assert run.json("run.json")["inventories"][0]["hosts"][0]["versions"]["tool"] == "1.10"
    execute(ONE_WAY, "echo an error", "--fault-pattern", r"\<error\>").exited(1)


def test_an_escape_that_was_plain_text_is_announced(execute):
    run = execute(ONE_WAY, r"printf 'a\tb\n'", "--pass-pattern", r"a\tb").exited(0)
    assert r"\t is an escape" in run.process.stderr


@pytest.mark.parametrize("flag, prefix", [("--pass-pattern", ""), ("--server-ready", "output:")])
def test_a_bad_pattern_is_bad_input(execute, flag, prefix):
    run = execute(ONE_WAY, "true", "--server", "sleep 9 {port}", flag, prefix + "(a").exited(2)
    assert "a ( is not closed" in run.process.stderr and "re2" not in run.process.stderr


@pytest.mark.parametrize("script", [f"echo {HARD_LINE}", f"yes {'a' * 20}b | head -n 300000"])
def test_a_slow_pattern_is_an_error_and_blames_no_device(execute, script):
    run = execute(f"{ONE_WAY} --timeout 2s", script, "--fault-pattern", EXPLOSIVE).exited(3)
    [attempt] = run.attempts()
    assert attempt["outcome"] == "error" and "fault" not in attempt
    assert f"--fault-pattern '{EXPLOSIVE}' is too slow" in attempt["reason"]
    assert "simplify the pattern" in attempt["remedy"]


def test_a_slow_pattern_hides_no_failure(execute):
    execute(ONE_WAY, f"echo {HARD_LINE}; exit 1", "--skip-pattern", EXPLOSIVE).exited(1)


def test_a_client_is_not_blamed_for_waiting_on_its_servers_pattern(execute):
    script = f"echo up; sleep 0.3; echo {HARD_LINE}; seq 100000; touch served"
    run = execute(
        f"{ONE_WAY} --timeout 1s --server-ready output:up",
        "until [ -e served ]; do sleep 0.05; done",
        *("--server", f"sh -c '{script}'", "--fault-pattern", EXPLOSIVE),
    ).exited(3)
    assert "is too slow" in run.attempts()[0]["reason"]


def test_a_program_that_prints_for_ever_is_still_a_hang(execute):
    run = execute(f"{ONE_WAY} --timeout 500ms", "yes polling", "--fault-pattern", r"\<error\>")
    assert run.exited(1).attempts()[0]["fault"] == "hang"


def test_import_keeps_the_meaning_of_ecmascript_patterns(import_test):
    run = import_test("put&lt;5_6_7>x", r"\<(.+?)_([[:digit:]_]+)\>(?!y)").exited(0)
    [attempt] = run.attempts()
    assert (attempt["case"], attempt["initiator"], attempt["target"]) == (
        "put<A_B>x", "h/5", "h/6_7")


def test_a_slow_pattern_stops_an_import(import_test):
    run = import_test(HARD_LINE, r"^(a|aa)+(\1)$").exited(2)
    assert "is too slow; simplify the pattern" in run.process.stderr
    assert not run.path.exists()
