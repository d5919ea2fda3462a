"""What the rows in bench/rows/ measure with, and the lines that they hand to scripts/bench."""
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Optional, Sequence, Union

ROOT = Path(__file__).resolve().parent.parent
PAIRQUAL = ROOT / "build" / "pairqual"


def program(name: str) -> Path:
    """The program made of bench/NAME.cpp."""
    return ROOT / "build" / "bench" / f"bench_{name}"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Samples:
    """Repeated measurements of one thing. They print as "median unit (lowest to highest)"."""
    values: Sequence[float]
    unit: str

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def __str__(self) -> str:
        low, high = _figure(min(self.values)), _figure(max(self.values))
        spread = "" if low == high else f" ({low} to {high})"
        return f"{_figure(self.median)} {self.unit}{spread}"


@dataclass(frozen=True)
class Line:
    """One line of the table. With no bound it only informs.

    The bounds apply to the ratio of the medians, measured over baseline. With `difference` they
    apply to measured less baseline, and with no baseline to the measured median itself.
    """
    work: str
    measured: Samples
    baseline_name: str = ""
    baseline: Optional[Samples] = None
    at_most: Optional[float] = None
    at_least: Optional[float] = None
    difference: bool = False

    @property
    def result(self) -> float:
        if self.baseline is None:
            return self.measured.median
        if self.difference:
            return self.measured.median - self.baseline.median
        return self.measured.median / self.baseline.median

    @property
    def holds(self) -> bool:
        return ((self.at_most is None or self.result <= self.at_most)
                and (self.at_least is None or self.result >= self.at_least))

    def cells(self) -> list[str]:
        unit = self.measured.unit
        if self.baseline is not None:
            unit = f"{unit} more" if self.difference else "times"
        target = " and ".join(f"{words} {_figure(bound)} {unit}" for words, bound in
                              (("at least", self.at_least), ("at most", self.at_most))
                              if bound is not None)
        compared = ["", ""] if self.baseline is None else [
            f"{self.baseline_name}: {self.baseline}", f"{_figure(self.result)} {unit}"]
        verdict = "yes" if self.holds else "NO"
        return [self.work, str(self.measured), *compared, target, verdict if target else ""]


@dataclass(frozen=True)
class Finished:
    seconds: float  # on the clock
    peak_mib: float  # resident, of the largest process among it and those that it waited for
    output: str


def run(*command: Union[str, int, Path], exit_code: int = 0, deadline: float = 900,
        stdout: Union[int, IO[bytes]] = subprocess.PIPE) -> Finished:
    """Runs and times a command. Any other exit code is an error, so no failure is ever timed."""
    words = [str(word) for word in command]
    # A child's peak starts at the size of its parent, so that parent must be smaller than Python.
    with tempfile.NamedTemporaryFile("r") as peak_kib:
        began = time.monotonic()
        process = subprocess.run(
            ["/usr/bin/time", "--quiet", "--format=%M", f"--output={peak_kib.name}",
             "timeout", "--foreground", "--signal=KILL", str(deadline), *words],
            cwd=ROOT, stdout=stdout, text=True, check=False)
        seconds = time.monotonic() - began
        output = process.stdout or ""
        if process.returncode != exit_code:
            raise RuntimeError(f"{' '.join(words)} ended with {process.returncode}, not "
                               f"{exit_code}, after {seconds:.0f} s\n{output[-2000:]}")
        return Finished(seconds, int(peak_kib.read()) / 1024, output)
