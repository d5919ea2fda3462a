"""A watcher's rounds while 50 clients ask its health server as fast as they can."""
import http.client
import re
import signal
import subprocess
import time
from contextlib import closing
from pathlib import Path
from typing import Iterator

from measuring import PAIRQUAL, ROOT, Line, Samples

TARGETS = ["pairqual"]
CLIENTS = 50
ROUNDS_IN_A_TURN = 4
TURNS_IN_A_REPEAT = 3
DEADLINE = 120
EACH_PATH_IN_TURN = """
local paths, count = {"/healthz", "/readyz", "/metrics", "/summary.json", "/"}, 0
function request()
  count = count + 1
  return wrk.format("GET", paths[count % #paths + 1])
end
"""


def last_round(port: int) -> tuple[int, float]:
    """Its number and its milliseconds."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=DEADLINE)) as connection:
        connection.request("GET", "/metrics")
        text = connection.getresponse().read().decode()
    values = dict(re.findall(r"^pairqual_watch_(\w+)\S* (\S+)$", text, re.MULTILINE))
    return int(values["rounds_total"]), 1000 * float(values.get("last_round_seconds", 0))


def time_rounds(port: int) -> list[float]:
    """Of rounds that begin after this call."""
    begun = last_round(port)[0] + 1
    lengths: dict[int, float] = {}
    deadline = time.monotonic() + DEADLINE
    while len(lengths) < ROUNDS_IN_A_TURN:
        if time.monotonic() > deadline:
            raise RuntimeError("the watcher's rounds have stopped")
        time.sleep(0.1)
        number, length = last_round(port)
        if number > begun:
            lengths[number] = length
    return list(lengths.values())


def time_rounds_with_clients(port: int, script: Path) -> tuple[list[float], float]:
    """Also the answers in a second."""
    with subprocess.Popen(["wrk", "--threads=1", f"--connections={CLIENTS}", "--duration=1h",
                           f"--script={script}", f"http://127.0.0.1:{port}"],
                          stdout=subprocess.PIPE, text=True) as clients:
        try:
            lengths = time_rounds(port)
        finally:
            clients.send_signal(signal.SIGINT)
        output = clients.communicate(timeout=DEADLINE)[0]
    if "Socket errors" in output or "Non-2xx" in output:
        raise RuntimeError(f"some clients got no good answer\n{output}")
    return lengths, float(output.split("Requests/sec:")[1].split()[0])


def port_in(log: Path) -> int:
    """Once the watcher is ready."""
    deadline = time.monotonic() + DEADLINE
    while not (found := re.search(r"listening on \S+:(\d+).* pass", log.read_text(), re.DOTALL)):
        if time.monotonic() > deadline:
            raise RuntimeError(f"the watcher did not get ready\n{log.read_text()}")
        time.sleep(0.1)
    return int(found[1])


def measure(repeats: int, scratch: Path) -> Iterator[Line]:
    subprocess.run([ROOT / "scripts" / "setup", "bench"], check=True)
    script, log = scratch / "paths.lua", scratch / "log"
    script.write_text(EACH_PATH_IN_TURN)
    alone: list[float] = []
    crowded: list[float] = []
    rates: list[float] = []
    with log.open("w") as output, subprocess.Popen(
            [PAIRQUAL, "watch", "--backend", "sim", "--sim-devices", "8", "--interval", "0.4s",
             "--stale-after", "1m", "--listen", "0", "--history", scratch / "history"],
            stdout=output, stderr=output) as watcher:
        try:
            port = port_in(log)
            # In turns, because the machine's speed drifts.
            for _ in range(repeats * TURNS_IN_A_REPEAT):
                alone += time_rounds(port)
                lengths, rate = time_rounds_with_clients(port, script)
                crowded += lengths
                rates.append(rate)
        finally:
            watcher.kill()
    yield Line(f"`sim`, 8 devices, a round of `watch` with {CLIENTS} clients",
               Samples(crowded, "ms"), "no clients", Samples(alone, "ms"), at_most=1.1)
    yield Line("The answers that those clients get", Samples(rates, "a second"))
