"""Made-up histories of bandwidth and latency: a run each night, on every pair."""

import itertools
import json
import random
from datetime import timedelta

from written_runs import START, stamp


def names(hosts, each):
    return [f"node{host + 1}/mlx5_{index}" for host in range(hosts) for index in range(each)]


def night(day):
    return START + timedelta(days=day)


def inventory(devices, day, facts, boot):
    hosts = {}
    for number, name in enumerate(devices):
        host = name.split("/")[0]
        hosts.setdefault(host, {"name": host, "boot_id": boot(day, host), "devices": []})
        hosts[host]["devices"].append({
            "name": name, "guid": f"guid{number}", "board": "MT_838", "firmware": "28.39",
            **facts(day, number)})
    return {"hosts": list(hosts.values())}


def write_nights(path, nights, gbps, hosts=3, each=2, noise=0.02, facts=lambda *_: {},
                 boot=lambda *_: "boot1", cases=("bw.put",), extra=lambda *_: {}, seed=1,
                 **record):
    """gbps(day, initiator, target) is None for a pair that is not tested. A `lat.` case gets its
    inverse. facts(day, device) and extra(day, initiator, target) add to a device and an attempt."""
    devices, chance = names(hosts, each), random.Random(seed)
    for day in range(nights):
        pairs = [(a, b, figure) for a, b in itertools.permutations(range(len(devices)), 2)
                 if (figure := gbps(day, a, b))]
        if not pairs:
            continue
        attempts = []
        for number, (case, (a, b, figure)) in enumerate(itertools.product(cases, pairs)):
            figure *= chance.gauss(1, noise)
            us = 780 / figure
            attempts.append({
                "id": f"night{day}-{number}", "case": case, "outcome": "pass",
                "time": stamp(night(day) + timedelta(seconds=number)),
                "initiator": devices[a], "target": devices[b], **extra(day, a, b),
                **({"latency": {"p50_us": us, "p99_us": us, "max_us": us}}
                   if case.startswith("lat.") else {"gbps": figure})})
        targets = [",".join(str(b) for a, b, _ in pairs if a == own) for own in range(len(devices))]
        folder = path / f"night{day}"
        folder.mkdir(parents=True)
        (folder / "run.json").write_text(json.dumps({
            "format": 1, "id": folder.name, "command": ["pairqual", "run"], "state": "complete",
            "started": stamp(night(day)), "tested": "verbs, host memory",
            "plan": {"devices": devices, "pairs": targets, "cases": cases},
            "inventories": [inventory(devices, day, facts, boot)], **record}))
        (folder / "attempts.jsonl").write_text("".join(json.dumps(a) + "\n" for a in attempts))
    return path


def upgraded(days):
    """The `gbps` and `facts` of a firmware that halves the speed of each device from days[it]."""
    def has_it(day, device):
        return day >= days.get(device, 10**6)

    return {"gbps": lambda day, a, b: 190 if has_it(day, a) or has_it(day, b) else 390,
            "facts": lambda day, device: {"firmware": "28.40"} if has_it(day, device) else {}}


def slow_from(first, is_slow, gbps=300):
    return lambda day, a, b: gbps if day >= first and is_slow(a, b) else 390


def touching(*devices):
    return lambda a, b: a in devices or b in devices
