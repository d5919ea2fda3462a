"""A flag that has no effect gets a warning, and no other does."""

import json

import pytest

RUN = "run --backend sim --dry-run "
EXEC = "exec --pair 0,1 --dry-run "


@pytest.fixture
def warnings(pairqual, tmp_path):
    (tmp_path / "c.json").write_text(
        json.dumps({"cases": [{"name": "bw.mine", "steps": [{"op": "put", "bytes": 8}]}]}))

    def run(line):
        process = pairqual(*line.split(), *(["--", "true"] if line.startswith("exec") else []))
        assert process.returncode == 0, process.stderr
        return [line.split(":")[1].strip() for line in process.stdout.splitlines()
                if "no effect" in line]

    return run


@pytest.mark.parametrize("line, idle", [
    (RUN + "--cases bw.get --qps 4 --depth 8", "--qps and --depth have"),
    (RUN + "--cases get.1k --op send", "--op has"),
    (RUN + "--cases get.1k --case-file c.json", "--case-file has"),
    (RUN + "--level quick --bw-time 1s", "--bw-time has"),
    (RUN + "--op get --bw-size 1M", "--bw-size has"),
    (RUN + "--case-file c.json --bw-qps 1", "--bw-qps has"),
    (RUN + "--cases get.1k --degraded-of-median 0.5", "--degraded-of-median has"),
    (RUN + "--cases lat.get --degraded-of-link 0.5", "--degraded-of-link has"),
    (RUN + "--tclass 8", "--tclass has"),
    (RUN + "--lock-timeout 1s", "--lock-timeout has"),
    (RUN + "--on-fault-timeout 1s", "--on-fault-timeout has"),
    (EXEC + "--rank-timeout 5s", "--rank-timeout has"),
    (EXEC + "--server-timeout 5s", "--server-timeout has"),
    (EXEC + "--bandwidth-unit MB/s --strict", "--bandwidth-unit and --strict have"),
    (EXEC + "--bandwidth-pattern (1) --retests 0 --strict", "--strict has"),
    (RUN + "--retests 0 --strict", "--strict has"),
    (EXEC + "--fault-grace 1s", "--fault-grace has"),
    (EXEC + "--same-folder", "--same-folder has"),
    (EXEC + "--seed 4", "--seed has"),
])
def test_an_idle_flag_is_named(warnings, line, idle):
    assert warnings(line) == [idle + " no effect"]


@pytest.mark.parametrize("line", [
    RUN + "--bw-size 4K --degraded-of-link 0.5 --degraded-of-median 0.5 --strict --seed 1",
    RUN + "--size 4K --chunk 1K --on-fault true --on-fault-timeout 1s",
    RUN + "--after true --on-fault-timeout 1s",
    RUN + "--op get --case-file c.json --cases custom.get.64kib.q1.d1,bw.mine",
    "exec --devices 0-3 --dry-run --pairs sample:1 --seed 4 --bandwidth-pattern (1) --strict",
])
def test_a_flag_that_works_is_not(warnings, line):
    assert warnings(line) == []


def test_a_shared_config_file_makes_no_noise(warnings, pairqual, tmp_path):
    (tmp_path / "site.conf").write_text("bw-size = 1M\ntclass = 8\non-fault-timeout = 1m\n")
    assert warnings(RUN + "--config site.conf --level quick") == []
    for line in "--backend sim --cases get.1k --pair 0,1 --config site.conf --out r", "--resume r":
        process = pairqual("run", *line.split())
        assert process.returncode == 0 and "no effect" not in process.stdout + process.stderr
    (tmp_path / "site.conf").write_text("size = 1M\n")
    assert warnings(RUN + "--config site.conf --cases lat.get") == ["--size has no effect"]
