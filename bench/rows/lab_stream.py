"""Soft-RoCE: stream.verified, beside bw.put."""
from pathlib import Path
from typing import Iterator

from lab import LabResults
from measuring import Line, Samples

TARGETS = ["pairqual"]

COMMANDS = """
devices=2
warm_fabric
run_expecting 0 pairqual run --from 0 --to 1 --cases bw.put,stream.verified --bw-time 6s \\
  --retests 0 --repeat "$(wc -w <<<"$rounds")"
keep_run both
"""


def measure(repeats: int, scratch: Path) -> Iterator[Line]:
    attempts = LabResults(COMMANDS, repeats, scratch).attempts("both")
    # A stream gives no speed. This one includes setting up and tearing down, unlike that of bw.put.
    streamed = [one["bytes_verified"] * 8e-9 / one["seconds"]
                for one in attempts if one["case"] == "stream.verified"]
    plain = [one["gbps"] for one in attempts if one["case"] == "bw.put"]
    yield Line("Lab, `stream.verified`", Samples(streamed, "Gb/s"), "`bw.put`",
               Samples(plain, "Gb/s"), at_least=0.9)
