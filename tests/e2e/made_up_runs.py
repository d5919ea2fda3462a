"""Made-up run directories, for reports on clusters and names that no test machine has."""

import json
import random
from datetime import datetime, timedelta, timezone

START = datetime(2026, 11, 9, 3, 28, tzinfo=timezone.utc)
STALL = {"outcome": "fail", "fault": "stall", "reason": "1 request posted, 0 completed in 2.0 s"}


def cluster(hosts, each):
    return [f"node{host + 1}/mlx5_{index}" for host in range(hosts) for index in range(each)]


def stamp(seconds):
    return (START + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def inventory(devices):
    hosts = {}
    for number, name in enumerate(devices):
        host = hosts.setdefault(name.split("/")[0], {
            "name": name.split("/")[0], "kernel": "6.1.0-28-amd64", "boot_id": "boot1",
            "versions": {"rdma_core": "44.0"}, "devices": []})
        host["devices"].append({
            "name": name, "driver": "mlx5_core", "board": "MT_0000000838",
            "firmware": "28.39.1002" if number != 6 else "28.36.1010",
            "guid": f"0c42:a103:0012:{number:04x}",
            "gid": f"::ffff:192.168.{number // 200}.{number % 200 + 1}"})
    return {"time": stamp(0), "hosts": list(hosts.values())}


def stall_evidence(attempt, log):
    request = {"id": "0x2a", "opcode": "write", "length_bytes": 1024, "age_seconds": 2.0}
    ends = {}
    for end, qpn, gid in (("initiator", 17, "c0a8:0006"), ("target", 18, "c0a8:0007")):
        outstanding = [request] if end == "initiator" else []
        queue = {"qpn": qpn, "state": "RTS", "posted": len(outstanding), "outstanding": outstanding,
                 "connection": {"local_gid": f"0000:0000:0000:0000:0000:ffff:{gid}"}}
        ends[end] = {"device": attempt[end], "time": stamp(2.1), "queues": [queue],
                     "kernel_log": [log], "collector": {"result": "exit 0", "output": log}}
    return {"format": 1, "attempt": attempt["id"], "case": attempt["case"], "started": stamp(0),
            "first_fault": {"kind": "stall", "phase": "poll", "time": stamp(2.1),
                            "summary": attempt["reason"]},
            "data_landed": "none", "expected_bytes": 1024, **ends}


def write_run(path, devices, result, cases=("put.1k", "get.1k"), planned=lambda a, b: True,
              log="link is up", day=0, retests=0, **record):
    """`result(initiator, target, case)`, with the devices as indexes, gives the fields in which an
    attempt differs from a pass, or None if it never ran. Each bandwidth is measured `retests` more
    times, alone, without which no pair is called degraded."""
    (path / "faults").mkdir(parents=True)
    started = stamp(day * 86400)
    targets = [[b for b in range(len(devices)) if a != b and planned(a, b)]
               for a in range(len(devices))]
    (path / "run.json").write_text(json.dumps({
        "format": 1, "id": path.name, "state": "complete", "tested": "verbs, host memory",
        "command": ["pairqual", "run"], "started": started,
        "ended": stamp(day * 86400 + 30),
        "plan": {"devices": devices, "cases": list(cases),
                 "pairs": [",".join(map(str, row)) for row in targets]},
        "inventories": [inventory(devices)], **record}))
    with_evidence = 0
    with open(path / "attempts.jsonl", "w") as journal:
        slots = ((a, b, case) for a, row in enumerate(targets) for b in row for case in cases)
        for number, (a, b, case) in enumerate(slots):
            fields = result(a, b, case)
            if fields is None:
                continue
            attempt = {"id": f"{path.name}-{number}", "time": started, "case": case,
                       "initiator": devices[a], "target": devices[b], "outcome": "pass", **fields}
            if attempt["outcome"] == "fail" and with_evidence < 20:
                with_evidence += 1
                attempt["evidence"] = f"faults/{attempt['id']}.json"
                (path / attempt["evidence"]).write_text(json.dumps(stall_evidence(attempt, log)))
            journal.write(json.dumps(attempt) + "\n")
            for turn in range(retests if "gbps" in attempt else 0):
                journal.write(json.dumps({**attempt, "id": f"{attempt['id']}r{turn}",
                                          "purpose": "retest", "alone": True}) + "\n")
    return path


def fleet_run(path, hosts, each, *, rates=(400,), rail=True, peers=None, slow_in=None,
              slow_out=None, dead=None, bad_path=None, noise=0.02, seed=0,
              cases=("bw.put", "bw.get"), **record):
    """A test of speed. `rates` go round the rails, and a slow card reaches 75% of its own. With
    `peers`, each device posts to only so many hosts."""
    devices, draw = cluster(hosts, each), random.Random(seed)
    rate = [rates[index % each % len(rates)] for index in range(len(devices))]
    listing = inventory(devices)
    for index, facts in enumerate(one for host in listing["hosts"] for one in host["devices"]):
        facts.update(rate_gbps=rate[index], board=f"MT_0000000{rate[index] + 438}",
                     link_layer="InfiniBand", port_state="ACTIVE", driver_version="24.10-1.1.4",
                     pcie={"speed_gts": 32, "width": 16, "max_speed_gts": 32, "max_width": 16})

    def result(a, b, case):
        if dead in (a, b) or (a, b) == bad_path:
            return STALL
        source, sink = (b, a) if case == "bw.get" else (a, b)
        most = min(rate[source] * (0.75 if source == slow_out else 1),
                   rate[sink] * (0.75 if sink == slow_in else 1))
        return {"op": case[3:], "gbps": round(0.975 * most * draw.gauss(1, noise), 2)}

    def planned(a, b):
        near = peers is None or (b // each - a // each) % hosts <= peers
        return near and (not rail or a % each == b % each)

    record["settings"] = {"pairs": "rail" if rail else "all", **record.get("settings", {})}
    return write_run(path, devices, result, cases, planned, inventories=[listing], **record)


def five_to_six(initiator, target, _case):
    return STALL if (initiator, target) == (5, 6) else {}


# Markup, formulas and escapes of every format at once.
AWKWARD = ("=1+1 </script><img src=x> <!-- ]]> & \"q\" 'q' \\ | `t` ``` **b** [l](u) "
           "www.example.org @ops {{script}} \x1b[2J \ufffe \r\n# h")


def write_awkward_run(path):
    """Has AWKWARD wherever a user or a program can put text. Device 0 fails towards device 1."""
    name = AWKWARD.replace("/", "")
    devices = [f"{name}/{name}{index}" for index in range(3)]
    return write_run(
        path, devices, lambda a, b, _: {**STALL, "reason": AWKWARD} if (a, b) == (0, 1) else {},
        cases=[AWKWARD], log=AWKWARD, tested=AWKWARD, id=AWKWARD, labels={AWKWARD: AWKWARD},
        warnings=[AWKWARD], command=["pairqual", "run", AWKWARD])
