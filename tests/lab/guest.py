"""A running lab guest. It takes its commands from files in a shared folder."""

import os
import subprocess
import time

from runs import PROGRAM, ROOT, Run

SERVE = """
for ((n = 1; ; n++)); do
  until [[ -e $n.sh ]]; do sleep 0.1; done
  (. ./$n.sh) >/tmp/stdout 2>/tmp/stderr </dev/null
  echo $? >$n.tmp
  cp /tmp/stdout $n.stdout; cp /tmp/stderr $n.stderr; mv $n.tmp $n.code
done
"""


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
        while not job.with_suffix(".code").exists():
            if time.monotonic() > deadline:
                self.stop()
            assert self.process.poll() is None, (
                f"the lab guest is gone, or was too slow for: {commands}\n{self.log.read_text()}")
            time.sleep(0.05)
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
