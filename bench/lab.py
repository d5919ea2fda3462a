"""Runs the functions of in_guest.sh in the lab, and reads what they measured."""
import json
import shlex
from pathlib import Path
from typing import Any

from measuring import ROOT, Samples, run


class LabResults:
    def __init__(self, commands: str, repeats: int, folder: Path) -> None:
        """Boots one guest. In `commands`, `rounds` is a word list with a word for each repeat."""
        self.folder = folder
        seconds = 600 + 300 * repeats
        run(ROOT / "scripts" / "lab", "--timeout", seconds, "--share", folder,
            f"results={shlex.quote(str(folder))} rounds=$(seq {repeats})\n"
            f". bench/in_guest.sh\n{commands}", deadline=seconds + 600)

    def samples(self, name: str, unit: str = "s") -> Samples:
        return Samples([float(word) for word in (self.folder / name).read_text().split()], unit)

    def runs(self, name: str) -> list[Path]:
        return sorted(self.folder.glob(f"{name}.*"))

    def attempts(self, name: str) -> list[dict[str, Any]]:
        return [json.loads(line) for folder in self.runs(name)
                for line in (folder / "attempts.jsonl").read_text().splitlines()]

    def expect(self, name: str, kind: str, devices: list[str], failing_pairs: int) -> None:
        """Each kept run of that name has only this finding, and all its other pairs pass."""
        for folder in self.runs(name):
            summary = json.loads((folder / "summary.json").read_text())
            found = [(finding["kind"], finding["devices"]) for finding in summary["findings"]]
            others = [pair["status"] for pair in summary["pairs"] if pair["status"] != "pass"]
            if found != [(kind, devices)] or others != failing_pairs * ["fail"]:
                raise RuntimeError(f"{folder.name} found {found}, and has the statuses {others}")
