"""Rank 0's processor time for an attempt, with 64 real ranks and real messages."""
import sys
from pathlib import Path
from typing import Iterator, Sequence

from measuring import PAIRQUAL, ROOT, Line, Samples, program, run

TARGETS = ["pairqual", "bench_answering_rank"]
RANKS = 64
ADDED_SWEEPS = 3
MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader",
          "--mca", "oob_tcp_if_include", "lo")


def time_job(out: Path, flags: Sequence[str], others: Sequence[str]) -> tuple[int, float, float]:
    """Its attempts, rank 0's processor time and the real time. With no `others`, every rank
    runs pairqual."""
    command = [str(PAIRQUAL), "run", "--backend", "sim", "--cases", "put.1k", "--out", str(out),
               *flags]
    figure = out.with_suffix(".seconds")
    job = run("sh", "-c", 'exec "$@" 2>&1', "sh", *MPIRUN,
              "-n", 1, sys.executable, ROOT / "bench" / "own_time.py", figure, *command, ":",
              "-n", RANKS - 1, *(others or command))
    attempts = (out / "attempts.jsonl").read_bytes().count(b"\n")
    return attempts, float(figure.read_text()), job.seconds


def added_costs(repeats: int, scratch: Path, flags: Sequence[str],
                others: Sequence[str] = ()) -> tuple[Samples, Samples]:
    """Of one attempt, from two runs that differ only in their number of sweeps."""
    scratch.mkdir()
    own, real = [], []
    for number in range(repeats):
        short = time_job(scratch / f"short{number}", flags, others)
        long = time_job(scratch / f"long{number}", [*flags, f"--repeat={1 + ADDED_SWEEPS}"], others)
        own.append(1e6 * (long[1] - short[1]) / (long[0] - short[0]))
        real.append(1e6 * (long[2] - short[2]) / (long[0] - short[0]))
    return Samples(own, "us"), Samples(real, "us")


def measure(repeats: int, scratch: Path) -> Iterator[Line]:
    work = f"Rank 0's processor time for an attempt of `put.1k`, with {RANKS} ranks"
    flags = ["--host-name=login", "--sim-devices=8", f"--devices=h[1-{RANKS - 1}]/*",
             "--pairs=sample:64"]
    own, real = added_costs(repeats, scratch / "busy", flags, [str(program("answering_rank"))])
    yield Line(f"{work}, of which the others answer at once", own, at_most=20)
    yield Line("The real time for such an attempt", real)
    own, real = added_costs(repeats, scratch / "idle", [f"--sim-devices={RANKS}"])
    yield Line(f"{work} that each have a worker", own)
    yield Line("The real time for such an attempt", real)
