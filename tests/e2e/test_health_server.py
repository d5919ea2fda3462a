"""The health server of a real watcher: its answers, bad clients, and its life."""

import contextlib
import json
import os
import select
import shlex
import signal
import socket
import subprocess
import time

import pytest

from runs import PROGRAM, ROOT
from served_watcher import ServedWatcher
from test_report_formats import promtool
from test_schemas import check
from watching import processes_of, wait_until


@pytest.fixture
def watcher(tmp_path):
    with ServedWatcher(tmp_path) as started:
        started.wait_for("/readyz", 200)
        yield started


def test_before_the_first_round_and_after_it(tmp_path):
    (tmp_path / "HELD").touch()
    with ServedWatcher(tmp_path, interval="1h") as watcher:
        assert [watcher.ask(path).status for path in ("/healthz", "/readyz", "/summary.json")] \
            == [200, 503, 503]
        assert "no report yet" in watcher.ask("/").text
        promtool("check", "metrics", text=watcher.ask("/metrics").text)

        (tmp_path / "HELD").unlink()
        watcher.wait_for("/readyz", 200)
        assert check("summary", watcher.ask("/summary.json").text)["verdict"] == "pass"
        metrics = watcher.ask("/metrics").text
        promtool("check", "metrics", text=metrics)
        labels = {name: {line.split("{")[1].split(",synthetic")[0] for line in metrics.splitlines()
                         if line.startswith(f"pairqual_device_{name}{{")}
                  for name in ("failing", "result_age_seconds")}
        assert len(labels["failing"]) == 3 and labels["failing"] == labels["result_age_seconds"]
        assert "Inf\n" not in metrics
        assert watcher.ask(f"/readyz?host={socket.gethostname()}").status == 200
        assert watcher.ask("/readyz?host=no-such-host").status == 503

        for path in "/", "/summary.json":
            whole, head = watcher.ask(path), watcher.ask(path, "HEAD")
            assert int(head.headers["Content-Length"]) == len(whole.text.encode())
            assert watcher.ask(path, **{"If-None-Match": whole.headers["ETag"]}).status == 304
            assert watcher.ask(path, **{"If-None-Match": '"0"'}).text == whole.text
        both = watcher.exchange(b"HEAD / HTTP/1.1\r\n\r\nGET /healthz HTTP/1.0\r\n\r\n")
        assert [part[:12] for part in both.split(b"\r\n\r\n")] == [b"HTTP/1.1 200"] * 2 + [b"ok\n"]
        stored = list((tmp_path / "history").rglob("report.html"))
        assert stored and not any("connect-src" in page.read_text() for page in stored)


def test_a_bad_fabric_is_not_a_dead_watcher(watcher, tmp_path):
    (tmp_path / "BROKEN-1-2").touch()
    reason = watcher.wait_for("/readyz", 503)
    assert reason.headers["Content-Type"].startswith("text/plain")
    assert reason.text.count("\n") == 1 and "1 -> " in reason.text
    assert watcher.ask("/healthz").status == 200
    assert json.loads(watcher.ask("/summary.json").text)["verdict"] == "fail"


def test_odd_requests_are_refused_and_reach_no_file(watcher, tmp_path):
    (tmp_path / "history" / "secret").write_text("secret")
    server = watcher.server()

    def get(path, headers=""):
        return f"GET {path} HTTP/1.1\r\n{headers}\r\n".encode()

    odd_paths = ["/secret", "/../secret", "/%2e%2e/secret", "/history/secret", "//", "//healthz",
                 "/healthz%00", "/healthz/..", "/metrics.prom", f"{tmp_path}/history/secret",
                 "/<script>", "*", "/" + "a" * 8000]
    for status, requests in {
        404: map(get, odd_paths),
        400: [b"\x16\x03\x01\x00\r\n\r\n", b"\r\n\r\n", get("/\0"), get("/", "no colon\r\n"),
              get("/", "Content-Length: -1\r\n")],
        405: [f"{method} / HTTP/1.1\r\nContent-Length: 6\r\n\r\nsecret".encode()
              for method in ("POST", "PUT", "DELETE", "TRACE", "CONNECT", "MADEUP")],
        413: [get("/", f"Content-Length: {size}\r\n") for size in (1, 10**12)]
        + [get("/", "Transfer-Encoding: chunked\r\n")],
        431: [get("/" + "a" * 100_000), get("/", "a: b\r\n" * 10_000)],
        200: [get("/healthz", "Range: bytes=" + "0-1," * 2000 + "0-1\r\n")],
    }.items():
        for request in requests:
            answer = watcher.exchange(request)
            assert answer.startswith(b"HTTP/1.1 %d " % status), request[:80]
            assert len(answer) < 400 and b"secret" not in answer and b"<" not in answer

    with watcher.connect() as client, pytest.raises(ConnectionError):
        for _ in range(1024):
            client.sendall(b"a" * 2**20)
    assert watcher.ask("/healthz").status == 200 and watcher.server() == server


@pytest.mark.unsanitized
def test_slow_clients_shut_nobody_out_and_meet_a_deadline(watcher):
    at_rest = watcher.servers_open_files()
    with contextlib.ExitStack() as clients:
        for number in range(600):
            client = clients.enter_context(watcher.connect())
            client.sendall(b"GET / HTTP/1.1\r\n" * (number % 2))
        assert watcher.ask("/healthz").status == 200
        assert 200 < watcher.servers_open_files() <= at_rest + 257
        rounds = watcher.rounds_ended()

        def drips_in_vain():
            time.sleep(0.2)
            with contextlib.suppress(ConnectionError):
                client.sendall(b"a: b\r\n")
            closed = select.poll()
            closed.register(client, select.POLLIN)
            return closed.poll(0)

        wait_until(drips_in_vain)
        wait_until(lambda: watcher.servers_open_files() <= at_rest)
    assert watcher.rounds_ended() > rounds and watcher.ask("/readyz").status == 200


@pytest.mark.unsanitized
def test_clients_that_never_read_keep_only_a_few_pages_in_memory(tmp_path):
    with ServedWatcher(tmp_path, interval="0.1s") as watcher, contextlib.ExitStack() as clients:
        watcher.wait_for("/summary.json", 200)
        at_rest = watcher.servers_open_files()
        for _ in range(14):
            tag = watcher.ask("/", "HEAD").headers["ETag"]
            client = clients.enter_context(watcher.connect())
            client.sendall(b"GET / HTTP/1.1\r\n\r\n" * 200)
            wait_until(lambda: watcher.ask("/", "HEAD").headers["ETag"] != tag)
        wait_until(lambda: watcher.servers_open_files() <= at_rest + 8, timeout=20)
        assert watcher.ask("/").text.endswith("</html>\n")


def test_a_stopped_watcher_is_neither_alive_nor_ready(tmp_path):
    with ServedWatcher(tmp_path, "--alive-timeout", "1s") as watcher:
        watcher.wait_for("/readyz", 200)
        watcher.process.send_signal(signal.SIGSTOP)
        assert "no progress" in watcher.wait_for("/healthz", 503).text
        assert "no progress" in watcher.ask("/readyz").text
        assert 'pairqual_watch_alive{synthetic="false"} 0\n' in watcher.ask("/metrics").text
        watcher.process.send_signal(signal.SIGCONT)
        watcher.wait_for("/readyz", 200)


def test_a_killed_server_comes_back_between_rounds_with_all_it_knew(tmp_path):
    with ServedWatcher(tmp_path, interval="1h") as watcher:
        watcher.wait_for("/readyz", 200)
        summary, first = watcher.ask("/summary.json").text, watcher.server()
        for meant_for_the_watcher in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            os.kill(first, meant_for_the_watcher)
        assert watcher.ask("/healthz").status == 200 and watcher.server() == first
        os.kill(first, signal.SIGKILL)
        wait_until(lambda: first not in processes_of(tmp_path))
        watcher.wait_for("/readyz", 200)
        assert watcher.ask("/summary.json").text == summary
        assert "health server ended with signal 9" in watcher.log()


def test_a_port_is_one_watchers_until_it_ends(watcher, pairqual, tmp_path):
    second = pairqual("watch", "--devices", "3-4", "--history", "second", "--listen", watcher.port,
                      "--", "touch", "PROBED-{initiator}-{target}")
    assert second.returncode == 3 and f"cannot listen on 127.0.0.1:{watcher.port}" in second.stderr
    assert not list(tmp_path.glob("PROBED*"))

    with watcher.connect():
        watcher.process.kill()
        watcher.process.wait(timeout=30)
        with ServedWatcher(tmp_path, listen=str(watcher.port)) as successor:
            successor.wait_for("/summary.json", 200)
            successor.process.terminate()
            assert successor.process.wait(timeout=60) == 0
    with pytest.raises(ConnectionRefusedError):
        watcher.connect()
    wait_until(lambda: not processes_of(tmp_path, "health-server"))


def test_a_bad_address_is_a_bad_flag(pairqual):
    done = pairqual("watch", "--backend", "sim", "--history", "history", "--listen", "9464:")
    assert done.returncode == 2 and "--listen" in done.stderr and "0.0.0.0:9464" in done.stderr


def test_the_systemd_unit_is_valid_and_its_command_serves(start, tmp_path):
    text = (ROOT / "ci" / "pairqual-watch.service").read_text()
    unit = tmp_path / "pairqual-watch.service"
    unit.write_text(text.replace("ExecStart=pairqual", f"ExecStart={PROGRAM}"))
    done = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], text=True, timeout=60,
                          capture_output=True)
    # It only warns of a setting that it does not know.
    assert done.returncode == 0 and unit.name not in done.stdout + done.stderr, done.stderr

    command = text.split("ExecStart=pairqual")[1].splitlines()[0].replace("%S", str(tmp_path))
    process = start(*shlex.split(
        command.replace("$PAIRQUAL_WATCH_FLAGS", "--backend sim --listen 0")))
    wait_until(lambda: list((tmp_path / "pairqual").rglob("metrics.prom")))
    process.terminate()
    assert "listening on http://127.0.0.1:" in process.communicate(timeout=60)[1]
    assert process.returncode == 0
