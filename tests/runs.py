"""What the end-to-end tests share: the program under test, and a reader of its runs."""

import json
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("PAIRQUAL", ROOT / "build" / "pairqual")).resolve()
DATA = ROOT / "tests" / "data"


class Run:
    """A run directory, with the exit code and output of the command that made it."""

    def __init__(self, path, process=None):
        self.path = Path(path)
        self.process = process

    def json(self, name):
        return json.loads((self.path / name).read_text())

    def attempts(self, **wanted):
        lines = (self.path / "attempts.jsonl").read_text().splitlines()
        attempts = [json.loads(line) for line in lines]
        return [a for a in attempts if all(a.get(key) == wanted[key] for key in wanted)]

    def evidence(self, **wanted):
        """The evidence of the first failed attempt that matches."""
        return self.json(self.attempts(outcome="fail", **wanted)[0]["evidence"])

    def findings(self):
        """Each finding as its kind followed by its devices, without their hosts."""
        findings = self.json("summary.json")["findings"]
        return [(f["kind"], *(short(device) for device in f["devices"])) for f in findings]

    def statuses(self):
        pairs = self.json("summary.json")["pairs"]
        return {(short(p["initiator"]), short(p["target"])): p["status"] for p in pairs}

    def exited(self, code):
        assert self.process.returncode == code, self.process.stdout + self.process.stderr
        return self


def short(device):
    return device.split("/")[-1]
