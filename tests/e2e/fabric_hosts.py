"""Places to run the libfabric backend, whose traffic can reach nothing outside them."""

import json
import os
import shlex
import subprocess

from runs import PROGRAM, Run

BACKEND = ("run", "--backend", "libfabric")
FIND_STALLS = "--stall-timeout 1s --error-wait 0"

# What providers cannot do: a case, and words of the reason that it gives.
NEVER = {"domains.isolation": "report a refusal",
         **dict.fromkeys(["lifecycle.idle", "lifecycle.reuse", "lifecycle.churn"], "leaks")}
NO_FENCE = {"order.fence": "fence"}
NO_READ_AFTER_WRITE = {"chain.readback": "READ to stay behind a WRITE"}


def alone(folder, commands=""):
    """A launcher. Its host has only loopback, and its /dev/shm is the folder's `shm`."""
    (folder / "shm").mkdir(exist_ok=True)
    return ("unshare", "--map-root-user", "--net", "--mount", "sh", "-ec", f"""
        PATH=$PATH:/usr/sbin:/sbin
        ip link set lo up
        mount --bind {shlex.quote(str(folder / "shm"))} /dev/shm
        {commands}
        {UNTIL_LINKS_ARE_UP.format(ip="ip")}
        exec "$@" """, "sh")


# The kernel takes up to a second to show that a link is up.
UNTIL_LINKS_ARE_UP = """
while {ip} -br link show | grep -qE 'DOWN +[0-9a-f:]+ <.*LOWER_UP'; do sleep 0.05; done
"""

# Host number N has 10.0.0.N on `manage`, for MPI, and 10.1.0.N on `data`. Each is a bridge.
CLUSTER = """
mount -t tmpfs none /run
echo 'hosts: files' >/run/nsswitch.conf
mount --bind /run/nsswitch.conf /etc/nsswitch.conf  # no name server is there to answer
plug() {  # HOST NETWORK ADDRESS
  [[ -n $(ip link show $2 2>/dev/null) ]] || ip link add name $2 up type bridge
  ip link add name $1-$2 up master $2 type veth peer name $2 netns $1
  ip -n $1 link set dev $2 addrgenmode none
  ip -n $1 address add $3/24 dev $2
  ip -n $1 link set dev $2 up
}
drop() {  # HOST MATCH: what arrives there
  ip netns exec $1 nft "add table ip planted
    add chain ip planted arriving { type filter hook input priority 0; }
    add rule ip planted arriving iifname data $2 drop"
}
number=0
for host in $HOSTS; do
  ip netns add $host
  ip -n $host link set lo up
  plug $host manage 10.0.0.$((++number))
  plug $host data 10.1.0.$number
done
"""
LAUNCH = f"""
for host in $HOSTS; do {UNTIL_LINKS_ARE_UP.format(ip="ip -n $host")} done
code=0
./shell a "mpirun -q --allow-run-as-root --bind-to none --host ${{HOSTS// /,}} \
  --mca plm_rsh_agent $PWD/shell --mca plm_rsh_no_tree_spawn 1 --mca pml ob1 --mca btl self,tcp \
  --mca oob_tcp_if_include manage --mca btl_tcp_if_include manage \
  --mca odls_base_sigkill_timeout 0 $COMMAND" || code=$?
for host in $HOSTS; do ip -n $host -json -statistics link show >links-$host.json; done
exit $code
"""
SHELL = """#!/bin/bash
mkdir -p /run/$1
TMPDIR=/run/$1 exec ip netns exec $1 unshare --uts bash -ec "hostname $1; ${*:2}"
"""


def run_on_hosts(folder, hosts, flags, commands="", provider="tcp"):
    """One rank on each of the hosts, such as "a b", runs. `commands` change them first."""
    (folder / "shell").write_text(SHELL)
    (folder / "shell").chmod(0o755)
    command = [str(PROGRAM), *BACKEND, "--provider", provider, "--out", "run", *flags.split()]
    environment = {name: value for name, value in os.environ.items() if "OMPI_" not in name}
    environment.update(HOSTS=hosts, COMMAND=" ".join(command), HOME=str(folder),
                       PATH=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    process = subprocess.run(
        ["unshare", *as_root, "--net", "--pid", "--mount-proc", "--kill-child",
         "bash", "-ec", CLUSTER + commands + LAUNCH],
        cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True,
        timeout=180)
    return Run(folder / "run", process)


def bytes_sent(folder, host):
    """By interface, as the kernel counted them during run_on_hosts."""
    links = json.loads((folder / f"links-{host}.json").read_text())
    return {link["ifname"]: link["stats64"]["tx"]["bytes"] for link in links}


def catalogue(pairqual, fit_ci=True):
    """The names of the cases for one pair that are in a level: those that fit CI, or the rest."""

    def is_small(case):
        return case["memory_bytes"] < 64 << 20 and not case["name"].endswith(".wrap")

    return [case["name"] for case in json.loads(pairqual("cases", "--format", "json").stdout)
            if case["level"] != "by-name" and not case["name"].startswith("load.")
            and is_small(case) == fit_ci]


def check_catalogue(run, cases, skipped):
    """All passed, except that those in `skipped` give a reason that holds those words."""
    attempts = run.attempts()
    reasons = {a["case"]: a["reason"] for a in attempts if a["outcome"] != "pass"}
    assert sorted(reasons) == sorted(skipped), reasons
    assert sorted(a["case"] for a in attempts) == sorted(cases)
    assert len(run.attempts(outcome="skip")) == len(skipped), reasons
    assert all(words in reasons[case] for case, words in skipped.items()), reasons
    run.exited(3 if skipped else 0)
