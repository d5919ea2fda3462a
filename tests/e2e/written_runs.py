"""Writes run directories directly, so that a test can lay out months of history in no time."""

import itertools
import json
from datetime import datetime, timedelta

START = datetime(2026, 1, 1)


def stamp(time):
    return time.isoformat() + "Z"


class RunFolder:
    """Each add() is the next day's run: every case on every pair of the host `h`."""

    def __init__(self, path):
        self.path = path
        self.days = 0

    def add(self, fails=lambda *_: False, *, devices=4, cases=("put.1k",), repeat=1, boot="boot1",
            versions=None, guids=None, extra=lambda *_: {}, only=lambda *_: True, command="run",
            host="h", **record):
        """`fails`, `extra` and `only` take the initiator, the target and the case."""
        self.days += 1
        run, time = f"day{self.days}", START + timedelta(days=self.days)
        names = [f"{host}/mlx5_{number}" for number in range(devices)]
        slots = itertools.product(range(repeat), cases, itertools.permutations(range(devices), 2))
        attempts = []
        for number, (round_, case, (a, b)) in enumerate(slots):
            attempt = {"id": f"{run}-{number}", "time": stamp(time + timedelta(seconds=number)),
                       "case": case, "initiator": names[a], "target": names[b], "round": round_,
                       "outcome": "pass"}
            if fails(a, b, case):
                attempt.update(outcome="fail", fault="stall", reason="0 completed")
            if only(a, b, case):
                attempts.append({**attempt, **extra(a, b, case)})
        guids = guids or [f"{host}:{number}" for number in range(devices)]
        inventory = {"name": host, "boot_id": boot, "versions": versions or {"ofed": "1"},
                     "devices": [{"name": n, "guid": g} for n, g in zip(names, guids)]}
        targets = [",".join(str(b) for b in range(devices) if b != a) for a in range(devices)]
        record = {"format": 1, "id": run, "command": ["pairqual", command], "state": "complete",
                  "started": stamp(time), "tested": "verbs, host memory",
                  "plan": {"devices": names, "pairs": targets, "cases": cases, "repeat": repeat},
                  "inventories": [{"hosts": [inventory]}], **record}
        folder = self.path / run
        folder.mkdir(parents=True)
        (folder / "run.json").write_text(json.dumps(record))
        (folder / "attempts.jsonl").write_text("".join(json.dumps(a) + "\n" for a in attempts))
        return folder


def on_path(initiator, target, case=None):
    return lambda a, b, own: (a, b) == (initiator, target) and case in (None, own)
