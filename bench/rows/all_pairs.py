"""All pairs of 1,024 stub devices at the quick level, and `report` on that run. Needs 4 GB of disk.

Each run takes minutes, so it is measured once.
"""
import subprocess
from pathlib import Path
from typing import Iterator

from measuring import ROOT, Line, Samples, run
from stubs import run_stubs, samples

TARGETS = ["stub_cluster", "pairqual"]
HOSTS = 128
FLAGS = "--level quick --seed 1"
FAULTS = {"card": ("a dead card", "FAIL  device node5/mlx5_3:"),
          "path": ("one bad path", "FAIL  path node2/mlx5_5 -> node11/mlx5_6:")}


def measure(repeats: int, scratch: Path) -> Iterator[Line]:
    reports = []

    def report(folder: Path) -> None:
        reports.append(run(ROOT / "build" / "pairqual", "report", folder, "--check", exit_code=1,
                           stdout=subprocess.DEVNULL))

    small = [run_stubs(scratch, HOSTS // 4, "none", FLAGS) for _ in range(repeats)]
    healthy = run_stubs(scratch, HOSTS, "none", FLAGS)
    work = "1,024 devices, all pairs at quick"
    yield Line(work, Samples([healthy.seconds], "s"),
               "16 runs of 256", samples(small, lambda r: 16 * r.seconds, "s"))
    yield Line(f"{work}, peak memory", Samples([healthy.peak_mib], "MiB"), at_most=512)
    for fault, (name, finding) in FAULTS.items():
        faulty = run_stubs(scratch, HOSTS, fault, FLAGS, [finding], report)
        yield Line(f"The same with {name}", Samples([faulty.seconds], "s"),
                   "healthy", Samples([healthy.seconds], "s"))
        yield Line(f"Peak memory with {name}", Samples([faulty.peak_mib], "MiB"), at_most=512)
        yield Line("Peak memory of its report", Samples([reports[-1].peak_mib], "MiB"), at_most=512)
