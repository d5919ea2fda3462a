"""Records what a release promises, for test_release_promises.py.

    PYTHONPATH=tests python3 tests/e2e/record_release.py CHECKOUT

CHECKOUT is the release's source, built with scripts/build. This writes tests/data/release-COMMIT:

    flags.txt       for each way to spell each flag: the exit code, its name in `settings`, the call
    record.json     the scenarios and what each wrote; the calls that read stored runs; the cases
    files.tar.xz    the release's schemas/, ci/ and recipes/, runs that it made, and its summaries

A record holds its own commands, so the tables here may change with the next release. Never edit
or record again a release that is already there.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from promises import described_in, settings_in, shell, written_in
from runs import DATA, ROOT

SIM = "pairqual run --backend sim --host-name h"
EXEC = "pairqual exec --host-name h"

# The flags' examples run in folders beside these files.
FLAG_FILES = f"""set -e
echo 1.0 >version.txt; echo sim0,sim1 >pairs.txt; echo 0,1 >labels.txt; mkdir root
printf 'device,rail,switch\\n*0,1,a\\n*1,1,a\\n' >topology.csv; echo 'repeat = 2' >site.conf
{SIM} --sim-devices 2 --cases put.1k --label rack=4 --out good
{SIM} --sim-devices 2 --cases put.1k --inject data-mismatch:0:1 --out bad || test $? = 1
{EXEC} --pair 0,1 --out executed -- true
"""

# For each command: what goes before the flag, the flags that it has unless the flag under test
# takes their place, and what goes after.
CALLS = {
    "run": ("", ["--backend sim", "--sim-devices 2", "--cases put.1k"], ""),
    "exec": ("", ["--devices 0,1"], "-- echo ok 1"),
    "doctor": ("", ["--backend sim"], ""),
    "cases": ("", [], ""),
    "report": ("../bad", ["--synthetic"], ""),
    "explain": ("../bad", [], ""),
    "diff": ("../good ../bad", [], ""),
    "import": ('"$DATA"/import/native-controls.csv', ["--out run"], ""),
    "bundle": ("../bad", [], ""),
}

# Valid values, by `COMMAND --FLAG` or else `--FLAG`. A value that starts with ! stands for all of
# the call but the flag's name, which is {}.
ONE_OFF = "!--backend sim --sim-devices 2 --op put {} "
AGAIN = "!--host-name h {} "
NO_TRAFFIC = "--pairs inter-host --dry-run"
IMPORT = '!--out run --host h "$DATA"/import/'
VALUES = {
    "--devices": ["0,1", "0-1"], "run --devices": ["0,1", "'sim*'", "^sim1"],
    "--host-name": ["h"], "--sim-devices": ["3"], "--gid-index": ["0"],
    "run --backend": ["sim", f"!{{}} verbs {NO_TRAFFIC}"], "doctor --backend": ["sim"],
    "--version-file": ["a=../version.txt"], "--version-command": ["'a=echo 1'"],
    "--root": ["../root"], "--pair": ["0,1"], "--from": ["0"], "--to": ["1"],
    "run --pairs": "all intra-host inter-host rail sample:1 loopback @../pairs.txt".split(),
    "exec --pairs": ["all,loopback", "@../labels.txt"], "--groups": ["0-1"],
    "--topology": ["../topology.csv"], "--expect-devices": ["2"], "--expect-hosts": ["1"],
    "--device-map": ["suffix", "0=sim0,1=sim1"], "--cases": ["'put.1*,get.1k'"],
    "run --level": [f"!--backend sim --dry-run {{}} {x}" for x in ("quick", "standard", "full")],
    "cases --level": ["quick", "standard", "full"],
    "run --case-file": ['!--backend sim --sim-devices 2 {} "$DATA"/cases/pipeline.json'],
    "cases --case-file": ['"$DATA"/cases/pipeline.json'],
    "--bw-size": ["16K"], "--bw-qps": ["1"], "--bw-depth": ["4"], "--bw-time": ["10ms"],
    "--op": [f"!--backend sim --sim-devices 2 {{}} {op}" for op in (
        "put", "get", "send", "put-immediate", "fetch-add", "compare-swap")],
    "--size": [ONE_OFF + "1M"], "--qps": [ONE_OFF + "2"], "--depth": [ONE_OFF + "2"],
    "--chunk": [ONE_OFF + "4K"], "--isolate": ["pair", "case"], "--repeat": ["2"],
    "--duration": ["10ms"], "--seed": ["7"], "--retests": ["0"], "--time-limit": ["10m"],
    "--history": ["runs"], "--lock-timeout": ["1m"], "--mtu": "256 512 1024 2048 4096".split(),
    "--qp-timeout": ["16"], "--retry-count": ["7"], "--sl": ["1"], "--tclass": ["32"],
    "--pkey-index": ["0"], "--rdma-cm": [f"!{{}} {NO_TRAFFIC}"], "--on-fault": ["true"],
    "--on-fault-timeout": ["10s"], "--rank-timeout": ["1m"], "--stall-timeout": ["10s"],
    "--error-wait": ["0"], "--hang-timeout": ["1m"],
    "--inject": ["'connect:*:1:1'", *(f"{kind}:0:1 --dry-run" for kind in (
        "stall completion-error data-mismatch missing-byte swapped-chunks overrun slow teardown "
        "device-error@open device-error@register device-error@create@target hang@post hang@poll "
        "crash@capture crash@connect crash@destroy@initiator").split())],
    "run --min-gbps": ["!--backend sim --sim-devices 2 --cases bw.put --bw-time 10ms {} 1e5"],
    "exec --min-gbps": ["2 --bandwidth-pattern 'ok (1)'"],
    "--max-latency-us": ["!--backend sim --from 0 --to 1 --retests 0 --cases lat.get {} 0.001"],
    "--degraded-of-median": ["0.5"], "--degraded-of-link": ["0.5"], "--out": ["run"],
    "run --resume": [AGAIN + "../good"], "exec --resume": [AGAIN + "../executed"],
    "run --baseline": [AGAIN + "../good"], "exec --baseline": [AGAIN + "../executed"],
    "--label": ["rack=4"], "--config": ["../site.conf"],
    "--name": ["mine"], "--timeout": ["1m"], "--server": ["true --server-ready delay:0 --dry-run"],
    "--server-ready": [f"{sign} --server 'true {{port}}' --dry-run"
                       for sign in ("port", "port:9", "output:up", "delay:1s")],
    "--server-timeout": ["1m --server 'true {port}' --dry-run"],
    "--skip-pattern": ["^ok"], "--pass-pattern": ["'^[[:alpha:]]+ 1$'"], "--fault-pattern": ["ok"],
    "--bandwidth-pattern": ["'ok ([0-9]+)'"], "--version-pattern": ["'a=ok (.*)'"],
    "--bandwidth-unit": [f"{unit} --bandwidth-pattern 'ok (1)'"
                         for unit in ("Gb/s", "Mb/s", "GB/s", "MB/s", "MiB/s")],
    "--expect": ['"$DATA"/approved-versions.csv --root ../root --host-name node1'],
    "--format": ["table", "json"],
    "report --format": "table json html junit markdown csv prometheus".split(),
    "--output": ["file"], "--list": ["bad", "stale"], "--now": ["2100-01-01"],
    "--since": ["2000-01-01", "30d"], "--host": ["h"], "--case": ["put.1k"],
    "report --label": ["!../good --synthetic {} rack=4"],
    "--clear-after": ["3"], "--stale-after": ["1d"],
    "--known-issues": ['"$DATA"/history/known-issues.csv'],
    "--attempt": ["\"$(jq -rs 'map(select(.evidence))[0].id' ../bad/attempts.jsonl)\""],
    "--tolerance": ["20%"],
    "import --format": ["csv", IMPORT + "ci.log {} ci-log", IMPORT + "pytest.xml -d 0,1 {} junit",
                        IMPORT + "googletest.json -d 0,1 {} gtest"],
    "--encoding": ["GB18030"], "--date-order": ["dmy", "mdy"], "--utc-offset": ["+08:00"],
    "--pattern": [IMPORT + r"pytest.xml {} '(\d+)_to_(\d+)'"],
    "import --from": [IMPORT + "pytest.xml --to 1 {} 0"],
    "import --to": [IMPORT + "pytest.xml --from 0 {} 1"],
    "import --devices": [IMPORT + "pytest.xml {} 0,1"],
    "--run": ["job1"], "--time": ["2026-11-03T08:30:00Z"], "--boot": ["b1"], "--version": ["a=1"],
}

REPORTS = ("; code=$?; pairqual report run --format csv -o out.csv;"
           " pairqual report run --format prometheus -o out.prom; exit $code")
HISTORY = ("for format in json:json csv:csv prometheus:prom; do pairqual report {} --check"
           " --format ${{format%:*}} -o out.${{format#*:}}; done")
FAULT = f"{SIM} --sim-devices 3 --cases put.1k --on-fault uname --out run"
SCENARIOS = {
    "pass": f"{SIM} --sim-devices 2 --cases put.many-qps,bw.put,lat.put --bw-time 10ms"
            f" --bw-depth 4 --label rack=4 --out run{REPORTS}",
    "load": f"{SIM} --cases load.pairs --bw-time 40ms --bw-depth 4 --degraded-of-median 0"
            f" --retests 0 --out run{REPORTS}",
    **{kind: f"{FAULT} --inject {kind}:0:1{REPORTS}" for kind in (
        "completion-error", "data-mismatch", "swapped-chunks", "connect", "teardown", "crash")},
    "stall": f"{FAULT} --inject stall:0:1 --inject teardown:0:1 --retests 0 --stall-timeout 500ms"
             " --error-wait 0",
    "stopped": f"{FAULT} --inject data-mismatch:0:1 --stop-on-fault",
    "no-memory": f"ulimit -v 900000; {SIM} --pair 0,1 --op put --size 1G --out run",
    "no-peer": f"{SIM} --cases put.1k --groups '0-1;2' --devices 0-2 --out run",
    "missing": "printf 'device,rail,switch\\nsim0,1,a\\nsim1,1,a\\nsim2,1,a\\n' >topology.txt;"
               f" {SIM} --sim-devices 2 --cases put.1k --topology topology.txt"
               " --expect-devices 3 --out run",
    "exec": f"{EXEC} --devices 0-2 --on-fault uname --bandwidth-pattern '^(1)' --out run"
            " -- sh -c 'echo 1; test {initiator}{target} != 01'" + REPORTS,
    "exec-skip": f"{EXEC} --pair 0,1 --out run -- sh -c 'exit 77'",
    "partition": f"{EXEC} --devices 0-3 --out run"
                 " -- sh -c 'test $(({initiator} / 2)) = $(({target} / 2))'",
    "import": 'pairqual import "$DATA"/import/{epochs.csv,native-controls.csv} --out run; '
              + HISTORY.format('run --now 2026-12-01 --known-issues "$DATA"/history/*.csv'),
    "history": f"for v in 1 2; do {EXEC} --devices 0-3 --repeat 2 --retests 0 --history runs"
               " --version-command \"a=echo $v\" -- test $v = 1; done; " + HISTORY.format("runs"),
    "stored": HISTORY.format('"$DATA"/format-1{,-load,-lost-host} --now 2027-01-01'),
    "diff": f"{EXEC} --devices 0-2 --version-command 'a=echo 1' --bandwidth-pattern '(.+)' --out a"
            " -- sh -c 'echo 5; case {initiator}{target} in 01|02) exit 1;; esac';"
            f" {EXEC} --devices 0-2 --version-command 'a=echo 2' --bandwidth-pattern '(.+)' --out b"
            " --retests 0 -- sh -c 'case {initiator}{target} in 01|10) exit 1;; 12) exit 77;;"
            " 20) echo 1;; *) echo 9;; esac';"
            " pairqual diff a b --format json >diff.json; code=$?; rm -r a b; exit $code",
    "doctor": "files=root/sys/class/infiniband/sim0/ports/1/counters; mkdir -p $files;"
              " echo 12 >$files/symbol_error; pairqual doctor --backend sim --root root"
              ' --host-name node1 --expect "$DATA"/approved-versions.csv --format json'
              " >doctor.json; code=$?; rm -r root; exit $code",
    "cases": "pairqual cases --format json >cases.json",
    "bundle": f"{FAULT} --inject data-mismatch:0:1; pairqual bundle run --anonymize -o b.tar.gz;"
              " code=$?; rm -r run; tar xf b.tar.gz --strip-components 1; exit $code",
}
# These depend on the machine, or on who runs the tests.
NOT_PROMISED = r"\.(packages\.|environment\.|kernel_log|memlock_bytes|interfaces\[)"

SAMPLES = f"""
{EXEC} --devices 0-9 --retests 0 --out screened -- test {{target}} != 3
{EXEC} --pair 0,1 --time-limit 2s --out cut-off \\
  -- sh -c '[ {{initiator}} = 0 ] || [ -e go ] || sleep 100'
"$BUILD"/tests/stub_cluster/stub_cluster 4 8 halves@50ms --cases put.1k --seed 1 --out split
PAIRQUAL=$BUILD/pairqual "$LAB" 'fabric 4; unplug 2; unplug 3; sleep 2
  printf "%s\\n" device,switch rxe0,west rxe1,west rxe2,east rxe3,east >/tmp/topology.csv
  pairqual run --cases put.1k --topology /tmp/topology.csv --out switch-down'
set -e
rm {{screened,cut-off,split,switch-down}}/{{report.html,junit.xml,summary.json}}
"""
SUMMARY = "pairqual report {} --format json --check"
STORED = {
    **{name: SUMMARY.format(f'"$DATA"/{name}')
       for name in ("format-1", "format-1-load", "format-1-lost-host")},
    "history": SUMMARY.format('"$DATA"/format-1{,-load,-lost-host} --now 2027-01-01'),
    **{name: SUMMARY.format(name) for name in ("screened", "cut-off", "split", "switch-down")},
    **{f"{name}-resumed": f"touch go; {EXEC} --resume {name} >&2; {SUMMARY.format(name)}"
       for name in ("screened", "cut-off")},
}


def flag_calls(program, work):
    """Each call, with the long name of its flag."""
    yield from (("", f"pairqual {word}") for word in ("-h", "--help", "help", "--version"))
    for command in re.findall(r"^  (\w+)  ", shell(program, "pairqual -h", work).stdout, re.M):
        before, usual, after = CALLS[command]
        listed = shell(program, f"pairqual {command} -h", work).stdout
        for spellings, takes_value in re.findall(r"^  (-\S+)( \S)?", listed, re.M):
            names = spellings.split(",")
            flag = next(name for name in names if name.startswith("--"))
            values = VALUES.get(f"{command} {flag}") or VALUES.get(flag)
            assert values or not takes_value, f"add an example of {command} {flag} to VALUES"
            others = [words for words in usual if words.split()[0] != flag]
            for name in names:
                for value in (values or [""])[:None if name == flag else 1]:
                    words = ([value[1:].replace("{}", name)] if value.startswith("!")
                             else [before, *others, name, value, after])
                    yield flag[2:], " ".join(filter(None, ["pairqual", command, *words]))


def record_flags(program, work):
    shell(program, FLAG_FILES, work).check_returncode()
    lines, refused = [], []
    for number, (name, call) in enumerate(flag_calls(program, work)):
        process = shell(program, call, work / str(number))
        if process.returncode not in (0, 1, 3):
            refused.append(f"{call}\n{process.stderr}")
        setting = name if name in settings_in(work / str(number)) else "-"
        lines.append(f"{process.returncode} {setting} {call}\n")
    assert not refused, "".join(refused)
    mistakes = ("pairqual", "pairqual nothing", "pairqual run --nothing", "pairqual report nothing")
    lines += [f"{shell(program, call, work).returncode} - {call}\n" for call in mistakes]
    return "".join(lines)


def record_scenarios(program, work, schemas):
    """The exit codes, and what all of five tries wrote, under the scenarios that wrote it."""
    whole = {re.split(r"[. ]", fact)[-3] for fact in described_in(schemas)
             if fact.endswith(" type integer")}
    codes, writers = {}, defaultdict(list)
    for name, commands in SCENARIOS.items():
        folders = [work / f"{name}{number}" for number in range(5)]
        (codes[name],) = {shell(program, commands, folder).returncode for folder in folders}
        assert codes[name] != 2, f"the scenario {name} is refused"
        for fact in set.intersection(*map(written_in, folders)):
            # A figure such as `seconds` may happen to be whole.
            by_chance = fact.endswith(" integer") and re.split(r"[. ]", fact)[-2] not in whole
            if not by_chance and not re.search(NOT_PROMISED, fact):
                writers[fact].append(name)
    groups = defaultdict(list)
    for fact, names in sorted(writers.items()):
        if fact.removesuffix("number") + "integer" not in writers:
            groups[" ".join(names)].append(fact)
    return {"scenarios": {name: [codes[name], SCENARIOS[name]] for name in codes},
            "written": groups}


def record_stored_runs(program, files):
    shell(program, SAMPLES, files / "runs").check_returncode()
    (files / "summaries").mkdir()
    calls = {}
    for name, call in STORED.items():
        process = shell(program, call, shutil.copytree(files / "runs", files.with_name(name)))
        (files / "summaries" / f"{name}.json").write_text(process.stdout)
        calls[name] = [process.returncode, call]
    return calls


def main(checkout, work):
    program, files = checkout / "build" / "pairqual", work / "stored" / "files"
    # The samples record some variables, and a queue's would choose the devices.
    kept = {name: os.environ[name] for name in ("PATH", "HOME")}
    os.environ.clear()
    os.environ.update(kept, BUILD=str(program.parent), LAB=str(ROOT / "scripts" / "lab"))
    commit = re.search(r"\((\w{7})", shell(program, "pairqual --version", work).stdout)[1]
    out = DATA / f"release-{commit}"
    assert not out.exists(), f"{out} is already recorded"

    for folder in "schemas", "ci", "recipes":
        shutil.copytree(checkout / folder, files / folder)
    flags = record_flags(program, work / "flags")
    cases = json.loads(shell(program, "pairqual cases --format json", work).stdout)
    record = {"flag_files": FLAG_FILES, "cases": {case["name"]: case["level"] for case in cases},
              **record_scenarios(program, work / "scenarios", files / "schemas"),
              "stored": record_stored_runs(program, files)}
    out.mkdir()
    (out / "flags.txt").write_text(flags)
    (out / "record.json").write_text(json.dumps(record, indent=1) + "\n")
    subprocess.run(["tar", "--create", "--xz", "--sort=name", "--numeric-owner",
                    "--file", out / "files.tar.xz", "--directory", files, "."], check=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
