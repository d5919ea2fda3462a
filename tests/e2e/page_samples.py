"""Made-up runs and histories whose pages several tests look at."""

import subprocess

from made_up_runs import STALL, cluster, write_run
from runs import PROGRAM

ONE = ["put.1k"]
SIZES = [f"bw.put[size={2 ** power}]" for power in range(1, 24)] + [
    f"lat.put[mtu={mtu},size={2 ** power}]" for mtu in (1024, 4096) for power in range(1, 16)]


def write(name, folder):
    """The runs go into folder/runs, and their page into folder/report.html."""
    globals()[name](folder / "runs")
    (folder / "report.html").write_text(report(folder, "html"))
    return folder


def report(folder, form):
    flags = ["--known-issues", "issues.csv"] if (folder / "issues.csv").exists() else []
    return subprocess.run(
        [PROGRAM, "report", "runs", "--clear-after", "3", *flags, "--format", form], cwd=folder,
        stdout=subprocess.PIPE, text=True, check=True, timeout=120).stdout


def failing(*pairs):
    return lambda a, b, _: STALL if (a, b) in pairs else {}


def long_name(host):
    return f"gpu-training-cluster-node{host:03}.datacenter-east.example.com"


def outage(path):
    """All 4,032 pairs failed one night. Now only node8/mlx5_5 -> node7/mlx5_2 does."""
    down = {**STALL, "reason": "the night of the outage"}
    nights = [failing(), lambda *_: down, failing(), failing(), failing(), failing((61, 50))]
    for day, result in enumerate(nights):
        write_run(path / f"day{day}", cluster(8, 8), result, ONE, day=day)


def standings(path):
    """From device 0: to 1 is failing in one of two cases, 2 is suspect, 3 is cleared, and 4 is a
    known issue. 1 -> 0 was slow once, and 2 -> 0 is slow now."""
    def result(day):
        def on(a, b, case):
            if a == 0 and ((day == 0 and b in (1, 3)) or (day, b) == (4, 2) or b == 4
                           or (day, b, case) == (5, 1, "bw.put")):
                return STALL
            slow = b == 0 and (day, a) in ((0, 1), (5, 2))
            return {"gbps": 100 if slow else 390} if case == "bw.put" else {}
        return on

    for day in range(6):
        write_run(path / f"day{day}", cluster(1, 8), result(day), ["put.1k", "bw.put"], day=day,
                  retests=6 if day in (0, 5) else 0)
    (path.parent / "issues.csv").write_text("initiator,target,expires\n0,4,2100-01-01\n")


def dead_device(path):
    """Two nights on which node2/mlx5_1 is dead, and node2/mlx5_4 -> node5/mlx5_0 fails too."""
    for day in range(2):
        write_run(path / f"day{day}", cluster(8, 8),
                  lambda a, b, _: STALL if 9 in (a, b) or (a, b) == (12, 32) else {"gbps": 390},
                  ["bw.put"], day=day)


def many_hosts(path):
    """32 long host names. The 10th has a dead device, and a bad path from its other one."""
    devices = [f"{long_name(host + 1)}/mlx5_{index}" for host in range(32) for index in range(2)]
    write_run(path, devices, lambda a, b, _: STALL if 18 in (a, b) or (a, b) == (19, 51) else {})


def three_hosts(path):
    """24 devices, of which one of the last pairs fails, and the 4th is at half speed."""
    devices = [f"{long_name(host + 1)}/mlx5_{index}" for host in range(3) for index in range(8)]

    def result(a, b, case):
        if case == "put.1k":
            return STALL if (a, b) == (23, 22) else {}
        return {"gbps": 190 if 3 in (a, b) else 390}

    write_run(path, devices, result, ["put.1k", "bw.put"], retests=6)


def eight_hosts(path):
    devices = [f"{long_name(host + 1)}/mlx5_{index}" for host in range(8) for index in range(8)]
    write_run(path, devices, lambda a, b, _: STALL if (a, b) == (50, 63) else {"gbps": 390},
              ["bw.put"])


def every_shade(path):
    """A figure for each step of the scale, and each status."""
    special = {(0, 1): STALL, (1, 0): None, (2, 0): {"outcome": "skip", "reason": "no GPU"}}
    write_run(path, cluster(1, 12), lambda a, b, _: special.get(
        (a, b), {"gbps": 3 * (a * 12 + b), "latency": {"p50_us": 1 + (a * 12 + b) / 20}}),
        ["bw.put"], retests=6)


def gaps(path):
    """0 -> 1 lacks three cases, for three reasons."""
    lacks = {"get.1k": None, "bw.put": {"outcome": "skip", "reason": "time limit"},
             "lat.put": {"outcome": "error", "reason": "cannot lock memory"}}
    write_run(path, cluster(1, 3),
              lambda a, b, case: lacks.get(case, {}) if (a, b) == (0, 1) else {},
              ["put.1k", *lacks])


def many_cases(path):
    """53 cases, of which the last fails on 2 -> 3."""
    def result(a, b, case):
        if (a, b, case) == (2, 3, SIZES[-1]):
            return STALL
        return {"gbps": min(390, 0.04 * 2 ** SIZES.index(case))} if case.startswith("bw") else {}

    write_run(path, cluster(2, 2), result, SIZES)
