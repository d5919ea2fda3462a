"""Load rounds on 1,024 stub devices: healthy, and with each part that must be named."""
from pathlib import Path
from typing import Iterator

from measuring import Line, Samples
from stubs import run_stubs, samples

TARGETS = ["stub_cluster"]
HOSTS = 128
FLAGS = "--cases load.* --seed 1"
# A card that is slow alone too is no congestion, and needs a case that measures it alone.
FAULTS = {
    "thin-uplinks": ("thin uplinks", FLAGS, "congestion at switch leaf3:"),
    "thin-host": ("a thin host", FLAGS, "congestion at host node9:"),
    "crowded-port": ("a crowded port", FLAGS, "congestion at the port of node4/mlx5_1:"),
    "slow-card": ("a slow card", "--cases bw.put,load.* --pairs sample:8 --seed 1",
                  "device node5/mlx5_3:")}


def measure(repeats: int, scratch: Path) -> Iterator[Line]:
    healthy = [run_stubs(scratch, HOSTS, "none", FLAGS) for _ in range(repeats)]
    work = "Load rounds, 1,024 devices"
    yield Line(f"{work}, with reports", samples(healthy, lambda r: r.seconds, "s"), at_most=5)
    yield Line(f"{work}, peak memory", samples(healthy, lambda r: r.peak_mib, "MiB"), at_most=128)
    yield Line(f"{work}, simulated time", samples(healthy, lambda r: r.simulated_seconds, "s"))
    for fault, (name, flags, finding) in FAULTS.items():
        faulty = run_stubs(scratch, HOSTS, fault, flags, [f"DEGRADED  {finding}"])
        yield Line(f"Real time with {name}", Samples([faulty.seconds], "s"), at_most=5)
        yield Line(f"Simulated time with {name}", Samples([faulty.simulated_seconds], "s"),
                   at_most=60)
