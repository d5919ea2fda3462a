"""`report` and `run --history` on 5,000 hourly runs, against 500; `--since 7d` against all."""
import shutil
from pathlib import Path
from typing import Iterator

from measuring import PAIRQUAL, Finished, Line, Samples, program, run

TARGETS = ["pairqual", "bench_report"]

ATTEMPTS = 336
FINDING = "path node0/mlx5_5 -> node0/mlx5_6"


def report(folder: Path, *flags: str) -> Finished:
    finished = run(PAIRQUAL, "report", folder, "--check", "--now", "2026-11-01T00:30Z", *flags,
                   exit_code=1)
    if FINDING not in finished.output:
        raise RuntimeError(f"the report does not name {FINDING}:\n{finished.output}")
    return finished


def run_after(folder: Path) -> Finished:
    finished = run(PAIRQUAL, "run", "--backend", "sim", "--cases", "put.1k", "--history", folder,
                   "--out", folder / "new")
    shutil.rmtree(folder / "new")
    return finished


def memory(all_finished: list[Finished]) -> Samples:
    return Samples([one.peak_mib for one in all_finished], "MiB")


def seconds(all_finished: list[Finished]) -> Samples:
    return Samples([one.seconds for one in all_finished], "s")


def measure(repeats: int, scratch: Path) -> Iterator[Line]:
    short, long = scratch / "short", scratch / "long"
    run(program("report"), "write", "hourly", 500 * ATTEMPTS, short)
    run(program("report"), "write", "hourly", 5000 * ATTEMPTS, long)
    whole, week, few, runs, runs_after_few = [], [], [], [], []
    for _ in range(repeats):
        whole.append(report(long))
        week.append(report(long, "--since", "7d"))
        few.append(report(short))
        runs.append(run_after(long))
        runs_after_few.append(run_after(short))
    shutil.rmtree(short)
    shutil.rmtree(long)

    yield Line("Peak memory of `report` on 5,000 runs of 336 attempts", memory(whole),
               "500 runs", memory(few), at_most=2)
    yield Line("Peak memory of `run --history` on them", memory(runs),
               "500 runs", memory(runs_after_few), at_most=2)
    yield Line("`report --since 7d` on them", seconds(week), "all of them", seconds(whole),
               at_most=0.2)
    yield Line("Its peak memory", memory(week))
