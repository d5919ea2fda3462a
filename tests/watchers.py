"""A running `pairqual watch`, and its history."""

import http.client
import json
import os
import re
import signal
import subprocess
import time

from runs import PROGRAM

# A pair of labels fails while its file exists.
UNLESS_BROKEN = ("--", "sh", "-c", 'test ! -e "broken-$0-$1"', "{initiator}", "{target}")


def rounds_in(history):
    """The rounds' folders, oldest first."""
    return sorted(path for path in history.glob("watch-*") if path.is_dir())


def attempts_of(folder):
    try:
        text = (folder / "attempts.jsonl").read_text()
    except FileNotFoundError:  # it has just been removed
        return []
    return [json.loads(line) for line in text.splitlines(keepends=True) if line.endswith("\n")]


class Watcher:
    def __init__(self, folder, flags, *words, launcher=(), env=None, listen="0"):
        self.history = folder / "history"
        self.log_file = folder / f"watch{len(list(folder.glob('watch*.log')))}.log"
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                [*launcher, PROGRAM, "watch", "--history", self.history, "--listen", listen,
                 *flags.split(), *words],
                cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                env={**os.environ, "PAIRQUAL_TEST_MARK": str(folder), **(env or {})})

    def log(self):
        return self.log_file.read_text()

    def until(self, condition, timeout=120):
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            assert self.process.poll() is None, self.log()
            assert time.monotonic() < deadline, f"waited in vain\n{self.log()[-3000:]}"
            time.sleep(0.02)
        return value

    def get(self, path):
        port = self.until(lambda: re.search(r"listening on http://127.0.0.1:(\d+)\s", self.log()))
        connection = http.client.HTTPConnection("127.0.0.1", int(port[1]), timeout=30)
        try:
            connection.request("GET", path)
            answer = connection.getresponse()
            return answer.status, answer.read().decode()
        finally:
            connection.close()

    def until_answer(self, status, text="", path="/readyz"):
        def answer():
            code, body = self.get(path)
            return body if code == status and text in body else None
        return self.until(answer)

    def rounds_ended(self):
        return int(re.search(r"^pairqual_watch_rounds\S* (\d+)", self.get("/metrics")[1], re.M)[1])

    def wait_rounds(self, count):
        wanted = self.rounds_ended() + count
        self.until(lambda: self.rounds_ended() >= wanted)

    def summary(self):
        return json.loads(self.until_answer(200, path="/summary.json"))

    def attempts(self):
        return [attempt for folder in rounds_in(self.history) for attempt in attempts_of(folder)]

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(timeout=60) == 0, self.log()

    def kill(self):
        self.process.kill()
        self.process.wait(timeout=60)
