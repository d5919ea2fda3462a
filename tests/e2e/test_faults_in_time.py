"""Faults that begin, end or waver, through `exec`, whose script counts its own attempts."""

import subprocess

import pytest

from runs import PROGRAM

EIGHT = "--devices d0,d1,d2,d3,d4,d5,d6,d7"


@pytest.fixture
def failing(execute, tmp_path):
    """failing(TEST) runs attempts that fail if TEST holds. It sees $1, $2 and the count $n."""

    def run(test, flags=EIGHT):
        count = tmp_path / "count"
        count.write_text("")
        return execute(flags, f"echo >>{count}; n=$(wc -l <{count}); ! {{ {test}; }}").exited(1)

    return run


def finding_of(run):
    (finding,) = run.json("summary.json")["findings"]
    return finding


@pytest.mark.parametrize("first", [15, 30, 45])
def test_a_card_that_dies_in_the_only_sweep(failing, first):
    run = failing(f"[ $n -ge {first} ] && echo $1$2 | grep -q d5")
    assert run.findings() == [("device", "d5")]
    assert "began" in finding_of(run) and "ended" not in finding_of(run)


def test_a_fabric_that_dies_names_no_device(failing):
    finding = finding_of(failing("[ $n -ge 33 ]"))
    assert (finding["kind"], finding["devices"], "ended" in finding) == ("fabric", [], False)


def test_an_outage_has_a_beginning_and_an_end(failing):
    run = failing("[ $n -ge 25 ] && [ $n -le 38 ]")
    finding = finding_of(run)
    assert (finding["kind"], finding["failed"]) == ("fabric", len(run.attempts(outcome="fail")))
    assert finding["began"] < finding["ended"]


def test_a_split_in_mid_run_is_a_partition(failing):
    finding = finding_of(failing("[ $n -ge 22 ] && [ $(echo $1$2 | tr -cd 0256 | wc -c) = 1 ]"))
    assert finding["kind"] == "partition"
    assert [[name[-1] for name in group] for group in finding["groups"]] == [
        list("0256"), list("1347")]


def test_a_path_is_named_only_once_both_ends_have_passed_since(execute, failing):
    last = execute(f"{EIGHT} --retests 0", "true").exited(0).attempts()[-1]
    ends = [last[end].split("/")[1] for end in ("initiator", "target")]
    fails = f"[ $1$2 = {''.join(ends)} ]"
    assert failing(fails).findings() == [("path", *ends)]
    run = failing(fails, f"{EIGHT} --retests 0")
    (failure,) = run.attempts(outcome="fail")
    vouched = all(any(a[end] == failure[end] and a["time"] > failure["time"]
                      for a in run.attempts(outcome="pass")) for end in ("initiator", "target"))
    assert vouched or run.findings() == [("ambiguous", *ends)]


def with_five_tests(fails):
    """A GoogleTest program whose test $t fails if the shell test holds."""
    return f"""echo '[==========] Running 5 tests from 1 test suite.'; code=0
        for t in 0 1 2 3 4; do echo "[ RUN      ] S.t$t"
          if {fails}; then code=1; echo "[  FAILED  ] S.t$t (1 ms)"
          else echo "[       OK ] S.t$t (1 ms)"; fi
        done; echo '[==========] 5 tests from 1 test suite ran.'; exit $code"""


def test_even_loss_in_a_programs_tests_is_not_the_program(execute, tmp_path):
    count = tmp_path / "count$1$2"
    script = with_five_tests(f"echo >>{count}; [ $((($(wc -l <{count}) + $1 + $2) % 7)) = 0 ]")
    assert execute("--devices 0-5 --repeat 3", script).exited(1).findings() == [("fabric",)]


def test_one_test_that_fails_on_one_card_is_named(execute):
    run = execute("--devices 0-5", with_five_tests("[ $t = 2 ] && echo $1$2 | grep -q 1")).exited(1)
    finding = finding_of(run)
    assert run.findings() == [("device", "1")]
    assert (finding["failed"], finding["cases"]) == (len(run.attempts(outcome="fail")),
                                                     ["sh", "sh/S.t2"])
    assert {"label": "tests", "text": "only sh/S.t2 failed; 4 other tests passed there"} in (
        finding["observations"])


def test_a_crash_on_every_device_blames_none(sim):
    run = sim("--level quick --error-wait 0 --inject crash:*:*").exited(1)
    assert run.findings() == [("fabric",)]


def test_the_campaign_ends_with_every_failure_in_a_finding():
    """A few fabrics, which are too few for its figures. scripts/test --long runs it whole."""
    campaign = PROGRAM.parent / "tests" / "campaign" / "campaign"
    done = subprocess.run([campaign, "--count", "40", "--histories", "0"], capture_output=True,
                          text=True, timeout=600)
    (total,) = [line.split("|") for line in done.stdout.splitlines() if "**all**" in line]
    judged, exact, wrong = (int(total[column].split()[0]) for column in (5, 6, 9))
    assert "PROBLEM" not in done.stdout
    assert exact >= 0.8 * judged > 0 and wrong <= 2, done.stdout
