"""Runs commands where the checkout cannot be seen, with no network but loopback."""

import shlex
import subprocess

from runs import ROOT, Run

MAIN_JOB = ("run --backend sim --sim-devices 8 --cases put.1k,get.1k --inject stall:5:6"
            " --stall-timeout 1s --error-wait 10ms --retests 1 --out run")
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/tmp",
               "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def output_of(*command, **options):
    process = subprocess.run(list(map(str, command)), text=True, capture_output=True, timeout=3600,
                             stdin=subprocess.DEVNULL, **options)
    assert process.returncode == 0, (process.stdout + process.stderr)[-20000:]
    return process.stdout.strip()


def conda(*packages):
    return output_of(ROOT / "scripts/package.d/conda", *packages)


def debian(release, *packages):
    return output_of(ROOT / "tests/portable/bootstrap", release, *packages)


def isolated(folder, script, network=False, timeout=300):
    own_network = "" if network else "ip link set lo up"
    return Run(folder / "run", subprocess.run(
        ["unshare", *([] if network else ["--net"]), "--uts", "--pid", "--mount-proc",
         "--kill-child", "bash", "-ec", f"{own_network}\nhostname localhost\n{script}"],
        cwd=folder, env=ENVIRONMENT, text=True, capture_output=True, stdin=subprocess.DEVNULL,
        timeout=timeout))


def on_this_system(folder, script):
    return isolated(folder, f"mount -t tmpfs none {shlex.quote(str(ROOT))}\n{script}")


def in_system(root, folder, script, before="", **options):
    """In a throw-away copy of the system at `root`, where `folder` is /job. `before` runs outside,
    with that copy in $new."""
    return isolated(folder, f"""
        mkdir -p .system; mount -t tmpfs none .system; mkdir .system/{{upper,work,new}}
        new=$PWD/.system/new
        mount -t overlay -o lowerdir={shlex.quote(str(root))},upperdir=.system/upper,\\
workdir=.system/work none "$new"
        mkdir -p "$new"/{{job,proc,sys,dev,tmp,etc}}
        mount --bind . "$new/job"
        for shown in proc sys dev; do mount --rbind /$shown "$new/$shown"; done
        cp --remove-destination /etc/hosts /etc/resolv.conf "$new/etc"
        {before}
        chroot "$new" /bin/sh -ec {shlex.quote("cd /job; " + script)}""", **options)


def check_main_job(run):
    """Gives the host's versions."""
    assert run.path.exists(), run.process.stdout + run.process.stderr
    assert run.exited(1).findings() == [("path", "sim5", "sim6")]
    assert list(run.statuses().values()).count("pass") == 55
    assert "<script" in (run.path / "report.html").read_text()
    return run.json("run.json")["inventories"][0]["hosts"][0]["versions"]
