"""Runs a command, and writes the processor seconds of that one process to a file.

    own_time.py FILE COMMAND...

They are user and system time, of all its threads. Unlike time(1), this leaves its children out.
"""
import os
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    with subprocess.Popen(sys.argv[2:], close_fds=False) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # it stays in /proc
        fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    ticks = int(fields[11]) + int(fields[12])  # utime and stime
    Path(sys.argv[1]).write_text(str(ticks / os.sysconf("SC_CLK_TCK")))
    sys.exit(process.returncode)
