"""sample:4 at the quick level on 16,384 stub devices, with planning and reports."""
from pathlib import Path
from typing import Iterator

from measuring import Line, Samples
from stubs import run_stubs, samples

TARGETS = ["stub_cluster"]
HOSTS = 2048
FLAGS = "--pairs sample:4 --level quick --seed 1"
FAULTS = {"card": ("a dead card", "FAIL  device node5/mlx5_3:"),
          "any-path": ("one bad path", "FAIL  path node2/mlx5_5 -> ")}


def measure(repeats: int, scratch: Path) -> Iterator[Line]:
    healthy = [run_stubs(scratch, HOSTS, "none", FLAGS) for _ in range(repeats)]
    small = [run_stubs(scratch, HOSTS // 8, "none", FLAGS) for _ in range(repeats)]
    work = "16,384 devices, sample:4 at quick"
    seconds = samples(healthy, lambda r: r.seconds, "s")
    yield Line(work, seconds, at_most=30)
    yield Line(f"{work}, peak memory", samples(healthy, lambda r: r.peak_mib, "MiB"), at_most=256)
    yield Line(work, seconds, "8 runs of 2,048", samples(small, lambda r: 8 * r.seconds, "s"))
    for fault, (name, finding) in FAULTS.items():
        faulty = run_stubs(scratch, HOSTS, fault, FLAGS, [finding])
        yield Line(f"The same with {name}", Samples([faulty.seconds], "s"), at_most=30)
        yield Line(f"Peak memory with {name}", Samples([faulty.peak_mib], "MiB"), at_most=256)
