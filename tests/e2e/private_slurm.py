"""A one-node Slurm in namespaces of its own: its only network is loopback, and all of it ends with
its first process."""

import getpass
import os
import shutil
import subprocess
import time
from pathlib import Path

from runs import PROGRAM

CONFIGURATION = """
ClusterName=test
SlurmctldHost=node1(127.0.0.1)
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
PlugStackConfig={folder}/no-plugins.conf
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
NodeName=node1 NodeAddr=127.0.0.1 CPUs=32
PartitionName=all Nodes=node1 Default=YES
"""

# With 127.0.0.1 alone, getaddrinfo takes the host to have no IPv4.
DAEMONS = """
ip link set lo up
ip address add 127.0.0.2/8 dev lo
hostname node1
mkdir state spool
mungekey --create --keyfile munge.key
munged --force --key-file "$PWD/munge.key" --socket "$PWD/munge.socket" \
  --pid-file "$PWD/munge.pid" --seed-file "$PWD/munge.seed" --log-file "$PWD/munge.log"
slurmctld -D &
slurmd -D -N node1 &
touch started
wait -n
"""


class PrivateSlurm:
    def __init__(self, folder, settings=""):
        self.folder = folder
        self.log = folder / "daemons.log"
        (folder / "slurm.conf").write_text(
            settings + CONFIGURATION.format(folder=folder, user=getpass.getuser()))
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("SLURM")},
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}:/usr/sbin:/sbin",
            "OMPI_MCA_oob_tcp_if_include": "lo",
            "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
        for program in "slurmd", "slurmctld", "srun", "munged", "ip":
            assert shutil.which(program, path=self.environment["PATH"]), (
                f"THE SLURM TESTS CANNOT RUN: {program} is missing; run scripts/setup slurm")
        as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["unshare", *as_user, "--net", "--uts", "--pid", "--mount-proc", "--kill-child",
                 "bash", "-ec", DAEMONS],
                cwd=folder, env=self.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def wait_until_idle(self):
        deadline = time.monotonic() + 30
        state = ""
        while state != "idle":
            assert self.process.poll() is None and time.monotonic() < deadline, (
                f"THE SLURM TESTS CANNOT RUN: no node came up: {state}\n{self.log.read_text()}")
            if (self.folder / "started").exists():
                asked = self.run("sinfo -h -o %t", self.folder)
                state = (asked.stdout or asked.stderr).strip()
            time.sleep(0.2)

    def stop(self):
        self.process.kill()
        self.process.wait(timeout=30)

    def run(self, commands, folder):
        """Runs shell commands on the node."""
        pid = self.process.pid
        first = Path(f"/proc/{pid}/task/{pid}/children").read_text().strip()
        as_user = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        return subprocess.run(
            ["nsenter", "--target", first, *as_user, "--net", "--uts", "--pid", "--mount",
             "env", "--chdir", folder, "bash", "-c", commands],
            env=self.environment, stdin=subprocess.DEVNULL, capture_output=True, text=True,
            timeout=120)
