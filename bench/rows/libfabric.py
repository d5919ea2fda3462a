"""bw.put and bw.get over libfabric's shm and tcp, beside a bare loop of the same calls."""
import json
from pathlib import Path
from typing import Iterator

from measuring import PAIRQUAL, Line, Samples, program, run

TARGETS = ["pairqual", "bench_libfabric_loop"]

QUEUES, DEPTH, SECONDS = 2, 128, 0.5
SIZES = {"64 B": 64, "64 KiB": 64 << 10}


def measure(repeats: int, scratch: Path) -> Iterator[Line]:
    for provider, device in (("shm", "shm"), ("tcp", "lo")):
        for name, size in SIZES.items():
            ours: dict[str, list[float]] = {"put": [], "get": []}
            bare: dict[str, list[float]] = {"put": [], "get": []}
            for repeat in range(7 * repeats):
                out = scratch / f"{provider}-{size}-{repeat}"
                run(PAIRQUAL, "run", "--backend", "libfabric", "--provider", provider, "--devices",
                    device, "--cases", "bw.*", "--bw-size", size, "--bw-qps", QUEUES, "--bw-depth",
                    DEPTH, "--bw-time", f"{SECONDS}s", "--out", out)
                for attempt in map(json.loads, (out / "attempts.jsonl").read_text().splitlines()):
                    ours[attempt["op"]].append(attempt["gbps"])
                for op, figures in bare.items():
                    figures.append(float(run(program("libfabric_loop"), provider, device, op, size,
                                             QUEUES, DEPTH, str(SECONDS), deadline=60).output))
            for op in ours:
                yield Line(f"`{provider}`, `bw.{op}` of {name}", Samples(ours[op], "Gb/s"),
                           "a bare loop", Samples(bare[op], "Gb/s"))
                # Both change threefold when a virtual machine's two cores stop sharing a cache.
                ratios = [one / other for one, other in zip(ours[op], bare[op])]
                yield Line("Each of those over the loop that ran right after it",
                           Samples(ratios, "times"), at_least=0.95)
