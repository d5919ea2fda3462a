"""A watcher on simulated devices: idle, and over a million attempts. Takes some minutes."""
import contextlib
import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, Sequence

from measuring import PAIRQUAL, Line, Samples

TARGETS = ["pairqual"]

MPIRUN = ["mpirun", "-q", "--oversubscribe", "--allow-run-as-root", "-n", "2",
          "--mca", "oob_tcp_if_include", "lo", "--mca", "btl", "self,vader"]
IDLE_SECONDS = 15
KEEP_SECONDS = 5
DEVICES = 32
ATTEMPTS_IN_A_ROUND = 2 * DEVICES * (DEVICES - 1)


@contextlib.contextmanager
def watcher(history: Path, flags: str, launcher: Sequence[str] = ()) -> Iterator[int]:
    with subprocess.Popen([*launcher, str(PAIRQUAL), "watch", "--backend", "sim", "--listen", "0",
                           "--history", str(history), *flags.split()],
                          stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.terminate()


def wait_for(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError(f"the watcher did not get there in {seconds} s")
        time.sleep(0.2)


def family_of(pid: int) -> list[int]:
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return []
    return [pid, *(member for child in children for member in family_of(int(child)))]


def processor_seconds(pid: int) -> float:
    return sum(int(thread.read_text().split()[0]) for member in family_of(pid)
               for thread in Path(f"/proc/{member}/task").glob("*/schedstat")) / 1e9


def newest_round(history: Path) -> int:
    return max((int(path.suffix[1:]) for path in history.glob("watch-*.[0-9]*[0-9]")), default=0)


def idle_percent(history: Path, launcher: Sequence[str]) -> float:
    with watcher(history, "--sim-devices 8", launcher) as pid:
        wait_for(lambda: any(history.glob(".watch-*/metrics.prom")), 60)
        time.sleep(1)
        before = processor_seconds(pid)
        time.sleep(IDLE_SECONDS)
        return 100 * (processor_seconds(pid) - before) / IDLE_SECONDS


@dataclass
class Use:
    rank_mib: float = 0
    server_mib: float = 0
    review_mib: float = 0
    open_files: int = 0


def use_over_rounds(pid: int, history: Path) -> Use:
    """The peaks of a few rounds."""
    use = Use()
    last, deadline = newest_round(history) + 5, time.monotonic() + 120
    while newest_round(history) < last and time.monotonic() < deadline:
        for member in family_of(pid):
            with contextlib.suppress(OSError, IndexError):  # it has just ended
                words = Path(f"/proc/{member}/cmdline").read_text().split("\0")
                status = Path(f"/proc/{member}/status").read_text()
                mib = int(status.split("VmHWM:")[1].split()[0]) / 1024
                if member == pid:
                    use.rank_mib = max(use.rank_mib, mib)
                    use.open_files = max(use.open_files, len(os.listdir(f"/proc/{pid}/fd")))
                elif words[1] == "review":
                    use.review_mib = max(use.review_mib, mib)
                elif "server" in words[1]:
                    use.server_mib = max(use.server_mib, mib)
    return use


def oldest_age(history: Path) -> float:
    """From the end of the oldest round on disk to that of the newest."""
    ends = [path.stat().st_mtime for path in history.glob("watch-*/run.json")]
    return max(ends) - min(ends)


def measure(_repeats: int, scratch: Path) -> Iterator[Line]:
    for ranks, name in enumerate(("alone", "for each rank under `mpirun -n 2`"), 1):
        percent = idle_percent(scratch / f"idle{ranks}", MPIRUN if ranks > 1 else ()) / ranks
        yield Line(f"A watcher between rounds, {name}", Samples([percent], "% of a core"),
                   at_most=1)
    history = scratch / "long"
    flags = f"--sim-devices {DEVICES} --round-pairs {DEVICES} --interval 0s --keep {KEEP_SECONDS}s"
    uses = []
    with watcher(history, flags) as pid:
        for attempts in (10_000, 1_000_000):
            wait_for(lambda: newest_round(history) * ATTEMPTS_IN_A_ROUND > attempts, 3000)
            uses.append(use_over_rounds(pid, history))
    for work, field, unit in (("Rank 0's peak memory", "rank_mib", "MiB"),
                              ("The review's peak memory", "review_mib", "MiB"),
                              ("The server's peak memory", "server_mib", "MiB"),
                              ("Rank 0's open files", "open_files", "files")):
        early, late = (Samples([getattr(use, field)], unit) for use in uses)
        yield Line(f"{work} after 1,000,000 attempts", late, "after 10,000", early, at_most=1.1)
    yield Line("The time that the rounds on disk cover", Samples([oldest_age(history)], "s"),
               "`--keep`", Samples([KEEP_SECONDS], "s"), at_most=1.2)
    [counts] = history.glob("*.removed.json")
    yield Line("The attempts that are only counts",
               Samples([json.loads(counts.read_text())["counts"][0]["attempts"]], "attempts"),
               at_least=900_000)
