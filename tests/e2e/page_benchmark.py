"""Measures the HTML report of 1,024 devices with every pair tested.

    PYTHONPATH=tests /usr/bin/python3 tests/e2e/page_benchmark.py FOLDER

FOLDER keeps the run and its page; a later call only measures the page again.
"""

import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from browser import start_browser
from runs import PROGRAM
from made_up_runs import STALL, cluster, write_run

AFTER_PAINT = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))"


def make_page(folder):
    noise = random.Random(1)

    def result(initiator, target, case):
        if 333 in (initiator, target) or (initiator, target) == (805, 621):
            return STALL
        figures = {"gbps": round(noise.gauss(380, 6), 1)}
        if case == "bw.put":
            figures["latency"] = {"p50_us": round(noise.gauss(2.1, 0.05), 2)}
        return figures

    if not (folder / "run").exists():
        write_run(folder / "run", cluster(128, 8), result, cases=["bw.put", "bw.get"])
    started = time.monotonic()
    subprocess.run([PROGRAM, "report", folder / "run", "--format", "html", "--output",
                    folder / "report.html"], check=True)
    print(f"pairqual report: {time.monotonic() - started:.1f} s")


def main(folder):
    page = folder / "report.html"
    if not page.exists():
        make_page(folder)
    print(f"size: {page.stat().st_size / 1e6:.1f} MB")
    browser = start_browser(folder / "profile")
    loads, switches = [], []
    try:
        for _ in range(5):
            browser.get("about:blank")
            browser.get(page.as_uri())
            loads.append(browser.execute_async_script(AFTER_PAINT))
            before = browser.execute_script(
                "location.hash = 'metric=bandwidth'; return performance.now()")
            switches.append(browser.execute_async_script(AFTER_PAINT) - before)
    finally:
        browser.quit()
    for name, times in (("until drawn", loads), ("switch to bandwidth", switches)):
        print(f"{name}: median {statistics.median(times):.0f} ms, longest {max(times):.0f} ms")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
