"""What the two ends of stream.verified do to each lap, beside a link of 400 Gb/s."""
from pathlib import Path
from typing import Iterator, Sequence

from measuring import Line, Samples, program, run

TARGETS = ["bench_laps"]


def speeds(*arguments: int) -> list[Sequence[float]]:
    """In Gb/s: filling and verifying on one thread, and then on two."""
    lines = run(program("laps"), *arguments).output.splitlines()
    return list(zip(*([float(word) * 8e-9 for word in line.split()] for line in lines)))


def cores(fill: Sequence[float], check: Sequence[float]) -> Samples:
    return Samples([400 / one + 400 / other for one, other in zip(fill, check)], "cores")


def measure(repeats: int, scratch: Path) -> Iterator[Line]:
    fill, check, fill_on_two, check_on_two = speeds(5 * repeats)
    yield Line("Filling laps on one core", Samples(fill, "Gb/s"))
    yield Line("Verifying laps on one core", Samples(check, "Gb/s"))
    yield Line("Both at 400 Gb/s, from those two", cores(fill, check), at_most=4)
    yield Line("Filling on the sender's two threads", Samples(fill_on_two, "Gb/s"), at_least=400)
    yield Line("Verifying on the target's two threads", Samples(check_on_two, "Gb/s"), at_least=400)
    yield Line("Both at 400 Gb/s, with laps of 256 MiB that no cache holds",
               cores(*speeds(repeats, 256 << 20)[:2]))
