"""Runs of tests/stub_cluster, over hosts of 8 devices, four hosts to a leaf."""

import subprocess

from runs import PROGRAM, Run

STUB_CLUSTER = PROGRAM.parent / "tests" / "stub_cluster" / "stub_cluster"


def devices_of(*hosts):
    return {f"node{host}/mlx5_{number}" for host in hosts for number in range(8)}


def run_stubs(folder, hosts, faults, flags="--cases put.1k", out=None):
    topology = folder / "topology.csv"
    topology.write_text("device,switch\n" + "".join(
        f"{device},leaf{host // 4}\n" for host in range(hosts) for device in devices_of(host)))
    out = folder / (out or faults)
    return start_stubs(hosts, faults, out, "--topology", topology, "--out", out, *flags.split())


def start_stubs(hosts, faults, out, *flags):
    return Run(out, subprocess.run([STUB_CLUSTER, str(hosts), "8", faults, *flags],
                                   capture_output=True, text=True, timeout=600))


def findings(run):
    return [(f["kind"], set(f["devices"])) for f in run.json("summary.json")["findings"]]
