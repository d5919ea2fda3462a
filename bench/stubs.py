"""Runs of tests/stub_cluster: rank 0 over stub hosts of 8 devices, four hosts to a leaf."""
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

from measuring import ROOT, Samples, run


@dataclass(frozen=True)
class StubRun:
    seconds: float
    peak_mib: float
    simulated_seconds: float
    idle_percent: float
    evidence_mb: float
    failing_seconds: float  # simulated, from the start of the first stall to the end of the last


def run_stubs(scratch: Path, hosts: int, faults: str, flags: str,
              findings: Sequence[str] = (),
              use: Callable[[Path], None] = lambda folder: None) -> StubRun:
    """The run must give exactly the `findings`, each as its first line begins.

    `use` gets the run's folder before that is removed.
    """
    topology, out = scratch / "topology.csv", scratch / "run"
    topology.write_text("device,switch\n" + "".join(
        f"node{host}/mlx5_{number},leaf{host // 4}\n"
        for host in range(hosts) for number in range(8)))
    finished = run("sh", "-c", 'exec "$@" 2>/dev/null', "sh",
                   ROOT / "build" / "tests" / "stub_cluster" / "stub_cluster", hosts, 8, faults,
                   *flags.split(), "--topology", topology, "--out", out,
                   exit_code=int(any(one.startswith("FAIL") for one in findings)))
    lines = finished.output.splitlines()
    found = [line for line in lines if line.startswith(("FAIL  ", "DEGRADED  ", "ERROR  "))]
    if len(found) != len(findings) or not all(map(str.startswith, found, findings)):
        raise RuntimeError(f"{faults} gave the findings {found}, not {findings}")
    figures = json.loads(lines[-1])
    evidence = sum(path.stat().st_size for path in out.glob("faults/*"))
    use(out)
    shutil.rmtree(out)
    return StubRun(finished.seconds, finished.peak_mib, figures["simulated_seconds"],
                   100 * figures["idle_fraction"], evidence / 1e6, figures["failing_seconds"])


def samples(runs: Sequence[StubRun], figure: Callable[[StubRun], float], unit: str) -> Samples:
    return Samples([figure(each) for each in runs], unit)
