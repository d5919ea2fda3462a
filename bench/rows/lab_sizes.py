"""Soft-RoCE: PUT and GET from 64 B to 8 MiB, and their latency, beside perftest."""
import statistics
from pathlib import Path
from typing import Iterator

from lab import LabResults
from measuring import Line, Samples

TARGETS = ["pairqual"]

SIZES = {"64 B": 64, "1 KiB": 1 << 10, "16 KiB": 16 << 10, "256 KiB": 256 << 10, "8 MiB": 8 << 20}

COMMANDS = f"""
devices=2
warm_fabric
for _ in $rounds; do
  for size in {" ".join(map(str, SIZES.values()))}; do bandwidths_at "$size"; done
  for _ in 1 2 3 4 5; do latencies; done
done
"""


def measure(repeats: int, scratch: Path) -> Iterator[Line]:
    lab = LabResults(COMMANDS, repeats, scratch)
    ratios = []
    for op, verb in (("put", "write"), ("get", "read")):
        for name, size in SIZES.items():
            ours = [one["gbps"] * 1000 for one in lab.attempts(f"bw.{size}")
                    if one["case"] == f"bw.{op}"]
            line = Line(f"Lab, `bw.{op}` of {name}", Samples(ours, "Mb/s"), f"`ib_{verb}_bw`",
                        lab.samples(f"ib_{verb}_bw.{size}", "Mb/s"), at_least=0.8)
            ratios.append(line.result)
            yield line
        ours = [one["latency"]["p50_us"] for one in lab.attempts("lat")
                if one["case"] == f"lat.{op}"]
        yield Line(f"Lab, `lat.{op}`", Samples(ours, "us"), f"a round trip of `ib_{verb}_lat`",
                   lab.samples(f"ib_{verb}_lat", "us"), at_most=1 / 0.95)
    yield Line("Lab, the geometric mean of those bandwidths over perftest's",
               Samples([statistics.geometric_mean(ratios)], "times"), at_least=0.95)
