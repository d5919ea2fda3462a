"""Soft-RoCE: the same sweep with one silent stall, through its retests to the finding."""
from pathlib import Path
from typing import Iterator

from lab import LabResults
from measuring import Line

TARGETS = ["pairqual"]

COMMANDS = """
warm_fabric
for _ in $rounds; do
  timed healthy sweep
  drop_requests 5 6
  timed stalled run_into_stall --cases put.1k,get.1k
  keep_run stalled
  heal
done
"""


def measure(repeats: int, scratch: Path) -> Iterator[Line]:
    lab = LabResults(COMMANDS, repeats, scratch)
    lab.expect("stalled", "path", ["lab/rxe5", "lab/rxe6"], failing_pairs=1)
    yield Line("Lab, 56 pairs with 5 -> 6 stalled, to the finding", lab.samples("stalled"),
               "healthy", lab.samples("healthy"), at_most=8, difference=True)
