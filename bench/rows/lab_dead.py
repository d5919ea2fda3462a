"""Soft-RoCE: the quick level on 8 devices of which one is silently dead, with default deadlines."""
import json
from pathlib import Path
from typing import Iterator

from lab import LabResults
from measuring import Line

TARGETS = ["pairqual"]

# Only its RoCE packets are lost, and it retries for ever, so every attempt waits out both deadlines.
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
    for folder in lab.runs("dead"):
        summary = json.loads((folder / "summary.json").read_text())
        found = [(finding["kind"], finding["devices"]) for finding in summary["findings"]]
        statuses = sorted(pair["status"] for pair in summary["pairs"])
        if found != [("device", ["lab/rxe5"])] or statuses != 14 * ["fail"] + 42 * ["pass"]:
            raise RuntimeError(f"the run with a dead device found {found}, and gave {statuses}")
    work = "Lab, quick on 8 devices with one dead"
    yield Line(work, lab.samples("dead"), at_most=20)
    yield Line(work, lab.samples("dead"), "healthy", lab.samples("healthy"), difference=True)
