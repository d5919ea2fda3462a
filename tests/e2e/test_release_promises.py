"""Scripts that were written for a release keep working, and its stored runs still open.

record_release.py made each tests/data/release-*/ from the release itself. If a test here fails, fix
the program: never the record.
"""

import json
import re
import shutil
import tarfile

import pytest

import test_ci_jobs as jobs
from promises import counts_of, described_in, settings_in, shell, written_in
from runs import DATA, PROGRAM, ROOT, Run

RECORDS = {path.parent.name: json.loads(path.read_text())
           for path in sorted(DATA.glob("release-*/record.json"))}
FIRST = "release-aae87a9"
assert FIRST in RECORDS

# The first release could not tell these causes apart, or named a path whose ends had not passed
# since it failed. So the findings are of another kind now, and lack what only the old kind has.
CORRECTED_SCENARIOS = {"history": "candidates|kind=ambiguous", "stall": r"not_ruled_out\[\]",
                       "import": "candidates|kind=ambiguous|p_value"}
CORRECTED_FINDINGS = {"split": ("ambiguous", "partition")}

every_release = pytest.mark.parametrize("release", RECORDS)


def each(names_in):
    return pytest.mark.parametrize(
        "release, name", [(release, name) for release in RECORDS for name in names_in(release)])


def flag_calls(release):
    """By command: the exit code, the flag's name in `settings` or -, and the call."""
    calls = {}
    for line in (DATA / release / "flags.txt").read_text().splitlines():
        code, setting, call = line.split(" ", 2)
        command = call.split()[1] if len(call.split()) > 2 else "alone"
        calls.setdefault(command, []).append((int(code), setting, call))
    return calls


@pytest.fixture
def files(release, tmp_path):
    """The release's schemas/, ci/, recipes/, runs/ and summaries/."""
    with tarfile.open(DATA / release / "files.tar.xz") as archive:
        archive.extractall(tmp_path / "release")
    return tmp_path / "release"


@pytest.mark.unsanitized
@each(flag_calls)
def test_every_flag_is_accepted_and_gives_the_same_exit_code(release, name, tmp_path):
    made = shell(PROGRAM, RECORDS[release]["flag_files"], tmp_path)
    assert made.returncode == 0, made.stderr
    broken = []
    for number, (code, setting, call) in enumerate(flag_calls(release)[name]):
        process = shell(PROGRAM, call, tmp_path / str(number))
        if process.returncode != code:
            broken.append(f"{call}: exit {process.returncode}, not {code}\n{process.stderr}")
        elif setting != "-" and setting not in settings_in(tmp_path / str(number)):
            broken.append(f"{call}: run.json's settings have no {setting}")
    assert not broken, "\n".join(broken)


@pytest.mark.unsanitized
@each(lambda release: RECORDS[release]["scenarios"])
def test_every_file_field_column_and_metric_is_still_written(release, name, tmp_path):
    code, commands = RECORDS[release]["scenarios"][name]
    promised = {fact for names, facts in RECORDS[release]["written"].items()
                if name in names.split() for fact in facts}
    process = shell(PROGRAM, commands, tmp_path)
    assert process.returncode == code, process.stdout + process.stderr
    missing = promised - written_in(tmp_path)
    if release == FIRST and name in CORRECTED_SCENARIOS:
        missing = {fact for fact in missing if not re.search(CORRECTED_SCENARIOS[name], fact)}
    assert promised and sorted(missing) == []


@pytest.mark.unsanitized
@every_release
def test_the_schemas_keep_every_field_and_value(files):
    """This reaches the fields that only real hardware fills."""
    promised = described_in(files / "schemas")
    assert promised and sorted(promised - described_in(ROOT / "schemas")) == []


@every_release
def test_every_case_keeps_its_name_and_level(release, pairqual):
    cases = json.loads(pairqual("cases", "--format", "json").stdout)
    assert RECORDS[release]["cases"].items() <= {(case["name"], case["level"]) for case in cases}


def stored_counts(release, name, files):
    """The exit code and the counts of a stored run: today's, and the release's."""
    code, call = RECORDS[release]["stored"][name]
    process = shell(PROGRAM, call, files / "runs")
    assert process.stdout, process.stderr
    released = json.loads((files / "summaries" / f"{name}.json").read_text())
    return ({"exit": process.returncode, **counts_of(json.loads(process.stdout))},
            {"exit": code, **counts_of(released)})


@each(lambda release: RECORDS[release]["stored"])
def test_a_stored_run_gives_the_same_counts_and_findings(release, name, files):
    today, released = stored_counts(release, name, files)
    if release == FIRST and name in CORRECTED_FINDINGS:
        (before,), (now,) = released["findings"], today["findings"]
        assert (before["kind"], now["kind"]) == CORRECTED_FINDINGS[name]
        before.update(kind=now["kind"], devices=now["devices"], passed=now["passed"])
    assert today == released


@pytest.mark.parametrize("release", [FIRST])
@pytest.mark.parametrize("name, differs", [
    ("split", "findings"), ("switch-down", "findings"), ("cut-off-resumed", "verdict")])
def test_these_samples_need_their_sentences_translated(release, name, differs, files):
    """A run that says it has reason codes is not translated, and then the test above would fail."""
    record = files / "runs" / name.removesuffix("-resumed") / "run.json"
    record.write_text(json.dumps({**json.loads(record.read_text()), "reason_codes": True}))
    today, released = stored_counts(release, name, files)
    assert today[differs] != released[differs]


@pytest.mark.parametrize(
    "line", ["cause known: put.1k keeps failing", "still running when the time limit came"])
def test_what_a_program_prints_never_becomes_a_reason_code(execute, pairqual, line):
    run = execute("--from 0 --to 1", f"echo {line}", "--skip-pattern", line).exited(3)
    (skipped,) = run.attempts(outcome="skip")
    assert line in skipped["reason"] and "reason_code" not in skipped
    # An attempt that the time limit had cut off would run again.
    assert Run(run.path, pairqual("exec", "--resume", run.path)).exited(3).attempts() == [skipped]


@pytest.mark.timed
def test_a_new_run_has_reason_codes(execute):
    screened = execute("--devices 0-9 --retests 0", "test $2 != 3").exited(1)
    assert screened.json("run.json")["reason_codes"] is True
    assert {a["reason_code"] for a in screened.attempts(outcome="skip")} == {"known-cause"}
    cut_off = execute("--from 0 --to 1 --time-limit 6s", "sleep 100").exited(3)
    assert [a["reason_code"] for a in cut_off.attempts()] == ["time-limit"]


@pytest.mark.unsanitized
@every_release
def test_no_job_or_recipe_is_gone(files):
    scripts = [path.relative_to(files) for folder in ("ci", "recipes")
               for path in (files / folder).iterdir()]
    assert scripts and [path for path in scripts if not (ROOT / path).exists()] == []


@pytest.mark.unsanitized
@every_release
@jobs.every_job
@pytest.mark.parametrize("flags, code", [(jobs.HEALTHY, 0), (jobs.BROKEN, 1)], ids=["pass", "fail"])
def test_a_copy_of_the_releases_ci_job_still_works(files, job, flags, code, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "CI", files / "ci")
    site = jobs.Site(tmp_path / "site")
    assert job(site, PAIRQUAL_FLAGS=flags) == code
    assert bool(jobs.failures_in_junit(site)) == bool(code)


# Each stands in for a vendor's program, and fails when device 0 sends.
GOOGLETEST = """echo '[ RUN      ] A.b'
[[ ${ASCEND_RT_VISIBLE_DEVICES:-$PAIRQUAL_INITIATOR} != 0* ]] || { echo sub_class=7; exit 1; }
echo '[       OK ] A.b (0 ms)'"""
PERFTEST = """[[ ${*: -1} == 127.0.0.1 ]] || exec /usr/bin/python3 -Sc "import socket
socket.create_server(('127.0.0.1', $6)).accept()"
: </dev/tcp/127.0.0.1/$6
[[ $2 != 0 ]] || exec echo Completion with error
echo ' 65536  1000  9.5  7.5  0.1'"""


@pytest.mark.unsanitized
@every_release
@pytest.mark.parametrize("whose", ["the release's", "today's"])
@pytest.mark.parametrize("recipe, words, gbps", [
    ("mpi-googletest.sh", ["googletest"], None), ("ascend.sh", ["googletest"], None),
    ("perftest.sh", [], 7.5), ("perftest-gpu.sh", [], 7.5)])
def test_a_recipe_still_works(files, whose, recipe, words, gbps, tmp_path):
    site = jobs.Site(tmp_path / "site")
    site.add_program("launcher", 'exec "$3"')
    site.add_program("googletest", GOOGLETEST)
    site.add_program("ib_write_bw", PERFTEST)
    shutil.copytree((ROOT if whose == "today's" else files) / "recipes", site.folder / "recipes")
    assert site.run(f"recipes/{recipe}", *words, "--pair", "0,1", "--retests", "0",
                    LAUNCHER="launcher", PERFTEST_SERVER="127.0.0.1", GPU="0") == 1
    run = Run(site.kept())
    if (whose, recipe) == ("today's", "ascend.sh"):
        # CANN refuses the falling card list with which the release ran the other direction.
        assert {(a["directed"], a["outcome"]) for a in run.attempts()} == {(False, "fail")}
        return
    assert run.statuses() == {("0", "1"): "fail", ("1", "0"): "pass"}
    assert {attempt.get("gbps") for attempt in run.attempts(outcome="pass")} == {gbps}


@pytest.mark.unsanitized
@pytest.mark.parametrize("release", [FIRST])
@pytest.mark.parametrize("cards, code", [("0,1", 0), ("1,0", 1)])
def test_todays_ascend_script_clears_what_it_repeats(pairqual, files, cards, code, tmp_path):
    site = jobs.Site(tmp_path / "site")
    site.add_program("launcher", 'exec "$3"')
    site.add_program("googletest", '[[ $ASCEND_RT_VISIBLE_DEVICES != "$BROKEN" ]] && echo [ OK ]')
    flags = ["googletest", "--pair", "0,1", "--retests", "0", "--history", tmp_path / "h"]
    assert site.run("bash", files / "recipes" / "ascend.sh", *flags,
                    LAUNCHER="launcher", BROKEN=cards) == 1
    assert site.run(ROOT / "recipes" / "ascend.sh", *flags, "--repeat", "10",
                    LAUNCHER="launcher") == 0
    report = pairqual("report", "h", "--check")
    assert report.returncode == code
    assert ("falling card list" in " ".join(report.stdout.split())) == bool(code)
