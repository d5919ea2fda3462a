"""--before and --after, around native cases and around a user's program."""

import shutil
import subprocess

import pytest

from runs import PROGRAM, ROOT, Run
from watching import processes_of, wait_until

ONE_WAY = "--from 0 --to 1 --retests 0"
NOTE = ("echo {} $PAIRQUAL_DEVICE $PAIRQUAL_OUTCOME $PAIRQUAL_FAULT "
        ">>$PAIRQUAL_ATTEMPT.$PAIRQUAL_END")
NOTES = ("--before", NOTE.format("before"), "--on-fault", NOTE.format("fault"),
         "--after", NOTE.format("after"))


def notes_of(folder, attempt, end):
    return (folder / f"{attempt['id']}.{end}").read_text().splitlines()


@pytest.mark.parametrize("native", [True, False])
def test_hooks_run_in_order_at_both_ends_of_each_attempt(sim, execute, tmp_path, native):
    if native:
        run = sim("--pair 0,1 --retests 0 --cases put.1k --inject data-mismatch:0:1", *NOTES)
    else:
        run = execute("--pair 0,1 --retests 0", "[ $1 = 1 ]", *NOTES)
    (passed,), (failed,) = run.exited(1).attempts(outcome="pass"), run.attempts(outcome="fail")
    for end in ("initiator", "target"):
        card, fault = passed[end].split("/")[1], failed["fault"]
        assert notes_of(tmp_path, passed, end) == [f"before {card}", f"after {card} pass"]
        card = failed[end].split("/")[1]
        assert notes_of(tmp_path, failed, end) == [
            f"before {card}", f"fault {card} {fault}", f"after {card} fail {fault}"]


def test_a_load_round_still_starts_together(sim):
    run = sim("--cases load.pairs --bw-time 100ms --retests 0",
              "--before", "case $PAIRQUAL_DEVICE in *0) sleep 0.3;; esac").exited(0)
    starts = sorted(a["time"] for a in run.attempts(load_round=run.attempts()[0]["load_round"]))
    assert len(starts) > 1 and all("gbps" in a for a in run.attempts())
    assert (float(starts[-1][17:-1]) - float(starts[0][17:-1])) % 60 < 0.2


def test_what_before_starts_lives_until_after_and_no_longer(execute, tmp_path):
    run = execute(ONE_WAY, "kill -0 $(cat initiator) $(cat target)",
                  "--before", "sleep 1000 & echo $! >$PAIRQUAL_END",
                  "--after", "kill -0 $(cat $PAIRQUAL_END) && echo alive").exited(0)
    assert [log.read_text() for log in run.path.glob("commands/*/after-*.log")] == ["alive\n"] * 2
    assert processes_of(tmp_path) == []


@pytest.mark.parametrize("before, told", [("echo no way; exit 4", "(exit 4): no way"),
                                          ("sleep 1000", "ended at its deadline")])
def test_a_failed_before_blames_no_pair_and_passes_nothing(execute, tmp_path, before, told):
    run = execute(f"{ONE_WAY} --on-fault-timeout 1s", "touch ran",
                  "--before", before, "--after", "touch undone").exited(3)
    (attempt,) = run.attempts()
    assert attempt["outcome"] == "error" and told in attempt["reason"]
    assert not (tmp_path / "ran").exists() and (tmp_path / "undone").exists()


def test_a_failed_after_only_warns(sim):
    run = sim(f"{ONE_WAY} --cases put.1k --on-fault-timeout 200ms", "--after", "sleep 1000")
    assert "--after failed" in run.exited(0).process.stdout


@pytest.mark.timed
def test_after_also_runs_when_the_time_limit_ends_the_attempt(execute, tmp_path):
    execute(f"{ONE_WAY} --time-limit 6s", "sleep 1000", "--before", "sleep 1000 &",
            "--after", "touch $PAIRQUAL_END.$PAIRQUAL_OUTCOME").exited(3)
    wait_until(lambda: not processes_of(tmp_path))
    assert (tmp_path / "initiator.none").exists() and (tmp_path / "target.none").exists()


def test_the_packet_ring_is_kept_only_for_a_fault(tmp_path):
    private_network = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    if not shutil.which("tcpdump") or subprocess.run([*private_network, "true"]).returncode != 0:
        pytest.skip("NOT TESTED: it needs tcpdump, and the right to make a network namespace")
    ring = f"RING_INTERFACE=lo RING_MB=1 RING_FILTER='udp port 4791' {ROOT}/recipes/packet-ring.sh"
    send = """
import socket, sys, time
out = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for number in range(15000 * (sys.argv[1] == "0")):
    out.sendto(b"." * 200, ("127.0.0.1", 4791))
    time.sleep(0.002) if number % 200 == 0 else None
time.sleep(0.2)
out.sendto(b"last words", ("127.0.0.1", 4791))
time.sleep(0.2)
sys.exit(sys.argv[1] == "0")"""
    process = subprocess.run(
        [*private_network, PROGRAM, "exec", "--pair", "0,1", "--retests", "0", "--out", "r",
         "--before", f"{ring} start", "--after", f"{ring} stop",
         "--", "/usr/bin/python3", "-c", send, "{initiator}"],
        cwd=tmp_path, capture_output=True, text=True, timeout=120)
    (failed,) = Run(tmp_path / "r", process).exited(1).attempts(outcome="fail")
    (folder,) = (tmp_path / "r" / "packets").iterdir()
    assert folder.name == failed["id"]
    for end in ("initiator", "target"):
        files = list(folder.glob(f"{end}.pcap*"))
        assert len(files) == 2 and sum(path.stat().st_size for path in files) < 2_100_000
        assert any("last words" in subprocess.run(
            ["tcpdump", "-n", "-A", "-r", "-"], input=path.read_bytes(), capture_output=True,
            check=True).stdout.decode(errors="replace") for path in files)
