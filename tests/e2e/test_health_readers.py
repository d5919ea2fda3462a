"""Those who read the health server: a real Prometheus, and a real browser behind a proxy."""

import contextlib
import http.client
import http.server
import json
import re
import signal
import subprocess
import threading

import pytest

from served_watcher import ServedWatcher
from test_report_formats import ALERTS, prometheus_program, promtool
from watching import wait_until

pytestmark = pytest.mark.unsanitized


@contextlib.contextmanager
def prometheus_of(watcher):
    """Gives a function that answers a query with the labels of its results."""
    folder = watcher.folder
    (folder / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "1s", "evaluation_interval": "200ms"},
        "rule_files": [str(ALERTS)],
        "scrape_configs": [{"job_name": "pairqual",
                            "static_configs": [{"targets": [f"127.0.0.1:{watcher.port}"]}]}]}))
    log = folder / "prometheus.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [prometheus_program("prometheus"), "--config.file=prometheus.yml",
             "--storage.tsdb.path=tsdb", "--web.listen-address=127.0.0.1:0"],
            cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output)

    def own_port():
        assert process.poll() is None, log.read_text()
        sockets = subprocess.check_output(["ss", "-Hltnp"], text=True, timeout=30)
        found = re.search(rf"127\.0\.0\.1:(\d+) .*pid={process.pid},", sockets)
        return "ready to receive" in log.read_text() and found and found[1]

    def query(expression):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as api:
            api.request("GET", f"/api/v1/query?query={expression}")
            return [one["metric"] for one in json.load(api.getresponse())["data"]["result"]]

    try:
        port = int(wait_until(own_port))
        yield query
    finally:
        process.kill()
        process.wait(timeout=30)


def test_prometheus_scrapes_a_watcher_and_its_alerts_fire(tmp_path):
    with ServedWatcher(tmp_path) as watcher, prometheus_of(watcher) as query:
        def alerts(state):
            return {one["alertname"]: one for one in query(f'ALERTS{{alertstate="{state}"}}')}

        wait_until(lambda: query("pairqual_watch_ready==1"))
        assert len(query("pairqual_device_result_age_seconds<60")) == 3
        assert alerts("firing") == {}
        (tmp_path / "BROKEN-1-2").touch()
        finding = wait_until(lambda: alerts("firing").get("PairqualFinding"))
        assert [name[-1] for name in finding["devices"].split(",")] == ["1", "2"]
        watcher.process.kill()
        wait_until(lambda: "PairqualWatcherDown" in alerts("pending"))


def test_each_alert_of_a_watcher_fires_for_its_own_cause(tmp_path):
    def case(alert, up=1, alive=1, ready=1, age=60, synthetic="false"):
        labels = f'{{job="pairqual",synthetic="{synthetic}"}}'
        series = {'up{job="pairqual"}': up, f"pairqual_watch_alive{labels}": alive,
                  f"pairqual_watch_ready{labels}": ready,
                  f"pairqual_device_result_age_seconds{labels}": age}
        return {"interval": "1m",
                "input_series": [{"series": name, "values": f"{value} " * 20}
                                 for name, value in series.items()],
                "promql_expr_test": [{
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "18m",
                    "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}]
                    if alert else []}]}

    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [
        case(None),
        case(None, alive=0, ready=0, age="Inf", synthetic="true"),
        case("PairqualWatcherDown", up=0),
        case("PairqualWatcherStuck", alive=0, ready=0),
        case("PairqualWatcherNotReady", ready=0),
        case("PairqualDeviceUntested", age=7 * 3600),
        case("PairqualDeviceUntested", age="Inf")]}))
    promtool("test", "rules", str(tmp_path / "test.yml"))


@contextlib.contextmanager
def behind_a_proxy(watcher):
    """Gives the page's address, in a folder."""
    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            try:
                answer = watcher.ask(self.path.removeprefix("/rdma") if "/rdma/" in self.path
                                     else "/outside")
            except (OSError, http.client.HTTPException):
                return self.send_error(502)
            self.send_response(answer.status)
            self.send_header("Content-Type", answer.headers["Content-Type"])
            self.end_headers()
            self.wfile.write(answer.text.encode())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}/rdma/"
        finally:
            proxy.shutdown()


@pytest.fixture
def page(browser):
    from browser import Page

    browser.get_log("browser")
    yield Page(browser, None)
    browser.get("about:blank")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


def test_the_page_shows_each_change_with_no_reload(page, tmp_path):
    def wait_for(selector, words):
        wait_until(lambda: any(words in text for text in page.texts(selector)))

    def value(expression):
        return page.browser.execute_script(f"return {expression}")

    (tmp_path / "HELD").touch()
    with ServedWatcher(tmp_path, "--alive-timeout", "2s") as watcher, \
            behind_a_proxy(watcher) as address:
        page.browser.get(address)
        value("window.isSameLoad = true")
        wait_for("main", "no report yet")
        (tmp_path / "HELD").unlink()
        wait_for("#verdict h1", "PASS")
        wait_for("#live p", "Ready")

        page.go("#initiator=1&target=2&metric=failures")
        wait_for("#pair-title", "2")
        value("scrollTo(0, 40)")
        (tmp_path / "BROKEN-1-2").touch()
        wait_for("#verdict h1", "FAIL")
        wait_for("#live p", "Not ready")
        assert "FAIL" in page.browser.title and len(page.texts("#pair-title")) == 1
        assert value("[scrollY, document.querySelector('select').value]") == [40, "failures"]
        # Only the newest report's script still listens.
        assert page.browser.execute_cdp_cmd("Runtime.evaluate", {
            "expression": "getEventListeners(window).hashchange.length",
            "includeCommandLineAPI": True})["result"]["value"] == 1

        watcher.process.send_signal(signal.SIGSTOP)
        wait_for("#live p", "not current: the watcher has made no progress")
        watcher.process.kill()
        wait_for("#live p", "not current: the watcher cannot be reached")
        assert page.browser.title.startswith("NOT CURRENT")
        assert page.in_view(page.find("#live p"))
        assert value("window.isSameLoad")
