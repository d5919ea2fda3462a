"""A running lab guest. It takes its commands from files in a shared folder."""

import os
import subprocess
import time
import warnings

from runs import PROGRAM, ROOT, Run

# Starting a program is slow under emulation, so this loop starts only one for each job. `read` is
# its way to sleep.
SERVE = """
exec {never}<> <(:)
for ((n = 1; ; n++)); do
  until [[ -e $n.sh ]]; do read -rt 0.03 -u $never; done
  (. ./$n.sh) >/tmp/$n.stdout 2>/tmp/$n.stderr </dev/null {never}<&-
  code=$?
  cp /tmp/$n.std{out,err} .
  echo $code >$n.code
done
"""


class GuestLost(Exception):
    """The guest stopped, or was stopped because a command took too long."""


class Guest:
    def __init__(self, folder, kernel, memory):
        self.folder = folder
        self.jobs = 0
        self.log = folder / "guest.log"
        folder.chmod(0o777)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [ROOT / "scripts" / "lab", "--timeout", "7200", "--share", PROGRAM.parent,
                 "--kernel", kernel,
                 "--memory", memory, SERVE],
                cwd=folder, stdout=log, stderr=log, env={**os.environ, "PAIRQUAL": str(PROGRAM)})
        self.shell("true", timeout=900)  # the first boot downloads a kernel
        if "booting again" in self.log.read_text(errors="replace"):
            warnings.warn(self.log.read_text(errors="replace"))

    def stop(self):
        self.process.terminate()
        self.process.wait(timeout=30)

    def shell(self, commands, check=True, timeout=600):
        """Runs bash commands. With `check`, the first that fails fails the test."""
        self.jobs += 1
        job = self.folder / str(self.jobs)
        job.with_suffix(".new").write_text(("set -e\n" if check else "") + commands)
        job.with_suffix(".new").rename(job.with_suffix(".sh"))
        deadline = time.monotonic() + timeout
        done = job.with_suffix(".code")
        while not (done.exists() and done.read_text().endswith("\n")):
            late = time.monotonic() > deadline
            if late or self.process.poll() is not None:
                self.stop()
                raise GuestLost(f"the guest {f'took over {timeout} s' if late else 'stopped'} in: "
                                f"{commands}\n{self.log.read_text(errors='replace')}")
            time.sleep(0.02)
        code, stdout, stderr = (job.with_suffix(suffix).read_text(errors="replace")
                                for suffix in (".code", ".stdout", ".stderr"))
        assert not check or int(code) == 0, f"{commands}\n{stdout}{stderr}"
        return subprocess.CompletedProcess(commands, int(code), stdout, stderr)

    def run(self, flags, launcher="", command="run", timeout=600):
        """Runs pairqual, writing to the guest's own memory, and copies the run directory out."""
        name = f"run{self.jobs}"
        process = self.shell(
            f"{launcher} pairqual {command} --out /tmp/{name} {flags}\ncode=$?\n"
            f"[[ ! -d /tmp/{name} ]] || cp -r /tmp/{name} .\nexit $code",
            check=False, timeout=timeout)
        return Run(self.folder / name, process)
