"""--min-gbps and --max-latency-us on a host whose ports have two rates."""

import itertools
import shutil

import pytest

from made_up_hosts import models
from made_up_hosts.host import Host
from runs import Run, short
from written_runs import RunFolder

SPEED = "--cases bw.put --bw-time 10ms --bw-depth 32 --retests 0"
on_a_made_up_host = pytest.mark.unsanitized  # ASan will not start behind a preloaded library


@pytest.fixture
def host(tmp_path):
    yield Host(tmp_path / "host")
    shutil.rmtree(tmp_path / "host")


@pytest.fixture
def there(host, pairqual, tmp_path):
    numbers = itertools.count()

    def run(command, flags, *words):
        out = tmp_path / f"run{next(numbers)}"
        return Run(out, pairqual(command, "--out", out, *flags.split(), *words,
                                 launcher=host.launcher()))

    return run


def two_models(host):
    """Two ports of 200 Gb/s, and two of 100 Gb/s."""
    for at, (card, rate) in enumerate([(models.CX7, 200)] * 2 + [(models.CX6_ETHERNET, 100)] * 2):
        [function] = models.on_the_root(host, card)
        host.ethernet(function, card, f"mlx5_{at}", models.LAN, f"eth{at}",
                      f"192.0.2.{10 + at}/24", rate)


def by_pair(run, value):
    return {short(one["initiator"])[-1] + short(one["target"])[-1]: value(one)
            for one in run.attempts(purpose="planned")}


@on_a_made_up_host
@pytest.mark.parametrize("limit", ["50%", "100=50,200=100", "100=50,100"])
def test_each_pair_is_held_to_its_slower_port(host, there, limit):
    two_models(host)
    run = there("run", f"{SPEED} --min-gbps {limit}").exited(0)
    limits = by_pair(run, lambda one: one["limits"]["min_gbps"])
    assert len(limits) == 12
    assert limits == {pair: 100 if pair in ("01", "10") else 50 for pair in limits}
    assert "at least 100 Gb/s on ports of 200 Gb/s, at least 50 Gb/s on ports of 100" in " ".join(
        run.process.stdout.split())


@on_a_made_up_host
def test_a_rate_with_no_limit_is_no_pass(host, there):
    two_models(host)
    run = there("run", f"{SPEED} --min-gbps 200=100").exited(3)
    outcomes = by_pair(run, lambda one: one["outcome"])
    assert outcomes == {pair: "pass" if pair in ("01", "10") else "skip" for pair in outcomes}
    assert "no limit for ports of 100 Gb/s" in run.process.stderr
    assert "Add a limit for that rate" in there("run", f"{SPEED} --min-gbps 400=1").exited(
        2).process.stderr


@on_a_made_up_host
@pytest.mark.parametrize("limit", ["60%", "100=60,200=120"])
def test_a_link_at_half_its_rate_keeps_its_limit(host, there, limit):
    models.bnxt_re(host, gbps=(200, 100, 200, 200))
    run = there("run", f"{SPEED} --min-gbps {limit}").exited(1)
    assert run.findings() == [("device", "bnxt_re1")]
    [finding] = run.json("summary.json")["findings"]
    assert "under --min-gbps 120, the limit for ports of 200 Gb/s" in finding["first_fault"]
    assert f"--min-gbps {limit}" in finding["reproduce"].replace("'", "")
    row = run.json("summary.json")["device_health"][0]
    assert (row["standing"], row["rate_gbps"], row["usual_rate_gbps"]) == ("failing", 100, 200)


@on_a_made_up_host
def test_a_users_program_is_held_to_the_rate_too(host, there):
    two_models(host)
    flags = ("--devices mlx5_* --retests 0 --bandwidth-pattern BW.([0-9]+) --min-gbps 90% "
             "--latency-pattern US.([0-9]+) --max-latency-us 100=6,200=4")
    for output, words in ("BW 95 US 1", "--min-gbps 180"), ("BW 190 US 5", "--max-latency-us 4"):
        run = there("exec", flags, "--", "echo", output).exited(1)
        failed = {pair: why for pair, why in by_pair(run, lambda one: one.get("reason")).items()
                  if why}
        assert set(failed) == {"01", "10"} and words in failed["01"]


def test_devices_with_no_rate_are_refused(sim, execute):
    assert "rate, which is not known" in sim("--cases bw.put --min-gbps 90%").exited(
        2).process.stderr
    assert "--verbs-devices" in execute("--devices a,b --bandwidth-pattern (1) --min-gbps 200=1",
                                        "echo 1").exited(2).process.stderr


@pytest.mark.parametrize("flag", [
    "--min-gbps=", "--min-gbps=101%", "--min-gbps=-1", "--min-gbps=nan", "--min-gbps=1,2",
    "--min-gbps=200=", "--min-gbps==5", "--min-gbps=0=5", "--min-gbps=200=1,200=2",
    "--min-gbps=200=1,", "--min-gbps=%", "--max-latency-us=50%"])
def test_a_bad_limit_is_refused(sim, flag):
    assert flag.split("=")[0] in sim(f"--cases bw.put,lat.put {flag}").exited(2).process.stderr


def held_to(gbps, rate=None, limit=None):
    """Every attempt has that figure."""
    limits = {"limits": {"rate_gbps": rate, "min_gbps": limit}} if rate else {}
    slow = {"outcome": "fail", "fault": "slow"} if limit and gbps < limit else {}
    return lambda *_: {"gbps": gbps, **limits, **slow}


def test_only_a_figure_that_meets_the_failures_own_limit_clears_it(pairqual, tmp_path):
    runs = RunFolder(tmp_path / "runs")
    by_rate = {"devices": 2, "settings": {"min-gbps": "90%"}}
    runs.add(extra=held_to(195, 400, 360), **by_rate)
    # Tested alone, two links at half their rate look usual.
    runs.add(extra=held_to(195, 200, 180), repeat=10, **by_rate)
    done = pairqual("report", runs.path, "--check")
    assert done.returncode == 1 and "without meeting --min-gbps 360" in " ".join(
        done.stdout.split())
    runs.add(extra=held_to(390), repeat=10, devices=2)
    assert pairqual("report", runs.path, "--check").returncode == 0


def test_what_did_not_run_is_made_up_for_only_under_its_limit(pairqual, tmp_path):
    runs = RunFolder(tmp_path / "runs")
    runs.add(only=lambda a, *_: a == 0, extra=held_to(390, 400, 360), devices=2,
             settings={"min-gbps": "90%"})
    for extra, limit, code in (held_to(300), "1", 3), (held_to(300, 400, 200), "50%", 3), (
            held_to(390, 400, 200), "50%", 0):
        runs.add(extra=extra, devices=2, settings={"min-gbps": limit})
        assert pairqual("report", runs.path, "--check").returncode == code
