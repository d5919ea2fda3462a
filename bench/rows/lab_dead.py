"""Soft-RoCE: the quick level on 8 devices of which one is silently dead, with default deadlines."""
from pathlib import Path
from typing import Iterator

from lab import LabResults
from measuring import Line

TARGETS = ["pairqual"]

# Only its RoCE packets are lost, and it retries for ever. So each pair waits out both deadlines.
COMMANDS = """
warm_fabric
for _ in $rounds; do
  timed healthy run_expecting 0 pairqual run --level quick
  drop 5 '*' 'udp dport 4791'
  drop '*' 5 'udp dport 4791'
  timed dead run_expecting 1 pairqual run --level quick --retry-count 7
  keep_run dead
  heal
done
"""


def measure(repeats: int, scratch: Path) -> Iterator[Line]:
    lab = LabResults(COMMANDS, repeats, scratch)
    lab.expect("dead", "device", ["lab/rxe5"], failing_pairs=14)
    work = "Lab, quick on 8 devices with one dead"
    yield Line(work, lab.samples("dead"), at_most=20)
    yield Line(work, lab.samples("dead"), "healthy", lab.samples("healthy"), difference=True)
