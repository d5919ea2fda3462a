"""A watcher of a shell command, with its health server on loopback."""

import contextlib
import http.client
import re
import socket
from pathlib import Path

from watchers import Watcher
from watching import processes_of, wait_until

# A file in the watcher's folder breaks a pair, or holds up every probe.
PROBE = "while test -e HELD; do sleep 0.05; done; test ! -e BROKEN-{initiator}-{target}"


class ServedWatcher(Watcher):
    def __init__(self, folder, *flags, listen="0", interval="0.3s"):
        super().__init__(folder, f"--devices 0-2 --interval {interval} --stale-after 2h", *flags,
                         "--", "sh", "-c", PROBE, listen=listen)
        self.folder = folder

    def __enter__(self):
        try:
            found = self.until(lambda: re.search(r"listening on \S+:(\d+)\s", self.log()))
        except BaseException:
            self.kill()
            raise
        self.port = int(found[1])
        return self

    def __exit__(self, *_):
        self.kill()

    def ask(self, path, method="GET", **headers):
        """The answer, with its body in `text`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        with contextlib.closing(connection):
            connection.request(method, path, headers=headers)
            answer = connection.getresponse()
            answer.text = answer.read().decode()
        return answer

    def wait_for(self, path, status):
        def answer_with_status():
            answer = self.ask(path)
            return answer.status == status and answer

        return self.until(answer_with_status)

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=30)

    def exchange(self, request):
        """All that comes back for these bytes."""
        with self.connect() as client:
            client.sendall(request)
            client.shutdown(socket.SHUT_WR)
            return client.makefile("rb").read()

    def server(self):
        return wait_until(lambda: processes_of(self.folder, "health-server"))[0]

    def servers_open_files(self):
        return len(list(Path(f"/proc/{self.server()}/fd").iterdir()))
