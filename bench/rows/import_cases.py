"""`import` of a table in which every row has a case name of its own."""
import shutil
from pathlib import Path
from typing import Callable, Iterator

from measuring import PAIRQUAL, Line, Samples, run

TARGETS = ["pairqual"]

COUNTS = (12_500, 25_000, 50_000, 100_000)
# The rest of the row for the case with each number.
SHAPES: dict[str, Callable[[int], str]] = {
    "passing on one pair": lambda number: "5,6,pass,",
    "failing on one pair": lambda number: "5,6,fail,",
    "measured on 4 pairs": lambda number:
        f"{number % 4},7,{'fail' if number % 97 == 0 else 'pass'},{100 + number % 7}",
}


def measure(repeats: int, scratch: Path) -> Iterator[Line]:
    table, out = scratch / "results.csv", scratch / "run"
    for shape, row in SHAPES.items():
        seconds: dict[int, list[float]] = {}
        for count in COUNTS:
            table.write_text("case,initiator,target,outcome,gbps\n" + "".join(
                f"suite.test_{number},{row(number)}\n" for number in range(count)))
            seconds[count] = []
            for _ in range(repeats):
                finished = run(PAIRQUAL, "import", table, "--host", "node1", "--out", out)
                if f"Imported {count} attempts" not in finished.output:
                    raise RuntimeError(f"not {count} attempts:\n{finished.output}")
                seconds[count].append(finished.seconds)
                shutil.rmtree(out)
            yield Line(f"`import` of {count:,} case names, {shape}", Samples(seconds[count], "s"))
        few, many = (Samples([1e6 * one / count for one in seconds[count]], "us")
                     for count in (COUNTS[0], COUNTS[-1]))
        # A step that grew with the square would cost eight times as much for each name.
        yield Line("Its time for each name", many, f"with {COUNTS[0]:,} names", few, at_most=1.5)
