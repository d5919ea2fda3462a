"""Soft-RoCE: 1 KiB PUT and GET on 56 pairs, beside perftest loops. Takes some minutes."""
from pathlib import Path
from typing import Iterator

from lab import LabResults
from measuring import Line

TARGETS = ["pairqual"]

# Each loop is the sum of 112 runs of perftest, and takes minutes, so it is timed once.
COMMANDS = """
warm_fabric
sweep_under_mpirun
perftest_pair 0 1
for _ in $rounds; do
  timed alone sweep
  timed mpirun sweep_under_mpirun
done
timed serial perftest_in_turn
timed parallel perftest_in_parallel
"""


def measure(repeats: int, scratch: Path) -> Iterator[Line]:
    lab = LabResults(COMMANDS, repeats, scratch)
    serial, parallel = "Lab, perftest on 56 pairs in turn", "Lab, perftest on 4 pairs at a time"
    alone, launched = lab.samples("alone"), lab.samples("mpirun")
    yield Line(serial, lab.samples("serial"), "pairqual", alone, at_least=40)
    yield Line(serial, lab.samples("serial"), "pairqual under `mpirun -n 2`", launched,
               at_least=20)
    yield Line(parallel, lab.samples("parallel"), "pairqual", alone)
