"""The conductor over stub workers, at 128 hosts of 8 devices: healthy, and with each fault."""
from pathlib import Path
from typing import Iterator

from measuring import Line, Samples
from stubs import run_stubs, samples

TARGETS = ["stub_cluster"]
HOSTS = 128
FLAGS = "--cases put.1k"
# Each fault of tests/stub_cluster, with its name here and the kind of its one finding.
FAULTS = {"card": ("a dead card", "device"), "host": ("a dead host", "host"),
          "leaf": ("a dead leaf", "switch"), "rails": ("isolated rails", "partition"),
          "path": ("one bad path", "path")}


def measure(repeats: int, scratch: Path) -> Iterator[Line]:
    healthy = [run_stubs(scratch, HOSTS, "none", FLAGS) for _ in range(repeats)]
    work = "Conductor, 1,047,552 pairs"
    yield Line(f"{work}, with reports", samples(healthy, lambda r: r.seconds, "s"), at_most=60)
    yield Line(f"{work}, peak memory", samples(healthy, lambda r: r.peak_mib, "MiB"), at_most=1024)
    yield Line(f"{work}, devices idle", samples(healthy, lambda r: r.idle_percent, "%"), at_most=10)
    # Simulated time is seeded, so one run gives its figures.
    slow = run_stubs(scratch, HOSTS, "slow", FLAGS)
    yield Line("The same with one pair 100 times slower", Samples([slow.idle_percent], "%"),
               at_most=10)
    for fault, (name, finding) in FAULTS.items():
        faulty = run_stubs(scratch, HOSTS, fault, FLAGS, [f"FAIL  {finding}"])
        yield Line(f"Simulated time with {name}", Samples([faulty.simulated_seconds], "s"),
                   "healthy", samples(healthy, lambda r: r.simulated_seconds, "s"), at_most=1.5)
        yield Line(f"Evidence with {name}", Samples([faulty.evidence_mb], "MB"), at_most=100)
        if fault == "card":
            yield Line("Simulated time to establish a dead card",
                       Samples([faulty.failing_seconds], "s"), at_most=15)
    nothing = run_stubs(scratch, HOSTS, "all", FLAGS, ["FAIL  fabric"])
    yield Line("Simulated time if nothing passes", Samples([nothing.simulated_seconds], "s"),
               at_most=30)
