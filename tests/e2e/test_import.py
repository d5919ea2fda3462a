"""pairqual import: each format with its traps, and the readings of the reference incident."""

import json

import pytest
from runs import DATA, Run

SAMPLES = DATA / "import"
HEADER = "time,host,initiator,target,case,outcome,seconds\n"
CLEAN = HEADER + ("2026-11-25T08:30:00Z,host1,5,6,put.1k,fail,1.5\n"
                  "2026-11-03T20:05:00Z,host1,6,5,put.1k,pass,0.25\n")


@pytest.fixture
def imported(pairqual, tmp_path):
    """Imports a sample, or the given text or bytes, into a new directory."""

    def run(source, *flags):
        out = tmp_path / "runs" / str(len(list(tmp_path.glob("runs/*"))))
        if isinstance(source, (str, bytes)):
            content = source.encode() if isinstance(source, str) else source
            (tmp_path / "input").write_bytes(content)
            source = "input"
        return Run(out, pairqual("import", source, *flags, "--out", out))

    return run


def results(run):
    return [(a["case"], a["initiator"], a["target"], a["directed"], a["outcome"])
            for a in run.exited(0).attempts()]


def report(pairqual, *arguments):
    process = pairqual("report", *arguments, "--format", "json")
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def test_native_controls_are_ambiguous_until_7_sends_to_6(imported, pairqual):
    run = imported(SAMPLES / "native-controls.csv").exited(0)
    [finding] = report(pairqual, run.path)["findings"]
    assert finding["kind"] == "ambiguous"
    assert {(c["kind"], *c["devices"]) for c in finding["candidates"]} == {
        ("path", "host1/5", "host1/6"), ("target", "host1/6")}
    assert "7 -> 6" in finding["next_step"].replace("host1/", "")
    assert pairqual("report", run.path, "--check").returncode == 1


def test_ci_window_names_one_pair_and_neither_card(imported, pairqual):
    run = imported(SAMPLES / "ci-window.csv").exited(0)
    summary = report(pairqual, run.path)
    [finding] = summary["findings"]
    assert (finding["kind"], finding["devices"]) == ("pair", ["host1/5", "host1/6"])
    assert finding["p_value"] == pytest.approx(3.04e-22, rel=0.005, abs=0)
    assert not any(pair["directed"] for pair in summary["pairs"])
    assert sum(pair["passed"] for pair in summary["pairs"]) == 322
    assert pairqual("report", run.path, "--list", "bad").stdout == "host1/5 <-> host1/6\n"
    assert run.json("summary.json") == summary


def test_epochs_show_a_relapse_and_blame_no_version(imported, pairqual):
    run = imported(SAMPLES / "epochs.csv").exited(0)
    assert len(run.json("run.json")["inventories"]) == 4
    history = report(pairqual, run.path)["history"]
    pair = history["pairs"][0]
    assert pair["headline"] == (
        "host1/5 <-> host1/6 is passing again (12 in a row), cause not confirmed, and the failure "
        "had come back 1 time: 24 of 45 attempts failed.")
    assert [(e["passed"], e["failed"], e["rebooted"]) for e in pair["epochs"]] == [
        (0, 16, False), (9, 6, True), (0, 2, False), (12, 0, True)]
    old, rebuilt, new = ("9.2.0/20261015_201912253", "9.2.0/20261009_000323778",
                         "9.3.0/20261104_000324968")
    assert pair["story"][2:] == [
        "It passed again from 2026-11-05 03:55 UTC, after a reboot of host1 and a change of hcomm "
        f"from {old} to {rebuilt} on host1, which happened together.",
        "It failed again on 2026-11-09 06:01 UTC (it had passed 9 times), in the same boot and on "
        "the same versions.",
        f"It still failed on 2026-11-10 07:46 UTC, after a change of hcomm from {rebuilt} to {new} "
        "on host1.",
        "It has passed since 2026-11-11 09:03 UTC, after a reboot of host1.",
        "No version alone explains it: other pairs passed on each version on which it failed "
        f"(hcomm {rebuilt}, {old} and {new})."]
    assert history["regressions"] == []
    assert pairqual("report", run.path, "--check").returncode == 0
    assert pairqual("report", run.path, "--check", "--clear-after", 13).returncode == 1


@pytest.mark.parametrize("saved", [
    CLEAN.encode("utf-8-sig"), CLEAN.encode("utf-16"), CLEAN.encode("utf-16-be"),
    CLEAN.encode("utf-32"), CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "\r"),
    CLEAN.replace(",", ";").replace("1.5", "1,5"), CLEAN.replace(",", "\t"),
    CLEAN.replace(",", " , "), CLEAN.replace(HEADER, HEADER.upper()),
    'Nightly "RDMA" results, host1\n\n' + CLEAN + "\n,,,,\nTotal,,,,,,1.75\n",
    "sep=;\n" + CLEAN.replace(",", ";"), "```csv\n" + CLEAN + "```\n",
    CLEAN.replace("fail", "FAILED").replace("pass", "ok"), CLEAN.replace(",5,6,", ",5.0,6E+00,"),
    CLEAN.replace(",5,", ",\u00a0５,").replace("pass", "ＰＡＳＳ"),
    CLEAN.replace("2026-11-25T08:30:00Z", "11/25/2026 8:30").replace(
        "2026-11-03T20:05:00Z", "11/3/2026 8:05 PM"),
    CLEAN.replace("time", "date,time").replace("T", ",").replace("Z", ""),
], ids=lambda saved: ascii(saved[:12]))
def test_a_table_reads_the_same_however_it_was_saved(imported, saved):
    assert imported(saved).exited(0).attempts() == imported(CLEAN).exited(0).attempts()


@pytest.mark.parametrize("content, message", [
    (CLEAN + "2026-11-03,host1,5,6,put.1k,maybe,1\n", "input:4: unknown outcome 'maybe'"),
    (CLEAN + "2026-11-03,host1,5,,put.1k,pass,1\n", "input:4: no target"),
    (CLEAN + "2026-11-03,host1,#REF!,6,put.1k,pass,1\n", "input:4: '#REF!' is not a device"),
    (CLEAN + "2026-11-03,host1,5,6,put.1k,,1\n", "input:4: no outcome"),
    (CLEAN + "2026-02-30,host1,5,6,put.1k,pass,1\n", "input:4: '2026-02-30' is not a time"),
    (CLEAN + '2026-11-03,host1,5,6,"put.1k,pass,1\n', "input:4: a quote is opened"),
    (CLEAN + "2026-11-03,host1,5,6,put.1k,pass,1,5\n", "input:4: 8 cells under 7"),
    (HEADER + "03/11/2026,host1,5,6,put.1k,pass,1\n", "input:2: '03/11/2026' may start with"),
    ("devices,case,outcome\n5.6,put,fail\n", "input:2: '5.6' is not two devices"),
    ("initiator,target,case\n5,6,put\n", "input:1: no column 'outcome'"),
    ("case,outcome\nput,pass\n", "input:1: no columns 'initiator' and 'target'"),
    ("devices,case,outcome,Outcome\n5 6,a,pass,fail\n", "input:1: two columns are named"),
    (HEADER, "input: it holds no results"),
    ("", "input: the file is empty"),
    (b"PK\x03\x04", "the ZIP file cannot be read"),
    ("<testsuite>\n<testcase name='a'>\n</testsuite>", "input:3: bad XML"),
    ("<html/>", "input:1: <html> is not JUnit's"),
    ("<testsuite>" * 100_000 + "</testsuite>" * 100_000, "nested more than 64 deep"),
    (f"<testsuite note='{'x' * 10**7}'>" + "<testsuite/>" * 10**5 + "</testsuite>", "512 MiB"),
    ('{"testsuites":' + "[" * 100_000, "nested more than 64"),
    ('{"testsuites":[{"testsuite":[{"name":"a"}]}]}', "this lists tests, and holds no results"),
], ids=lambda value: ascii(value[-30:]))
def test_what_is_broken_is_named_and_nothing_is_imported(imported, content, message):
    run = imported(content, SAMPLES / "native-controls.csv").exited(2)
    assert message in run.process.stderr
    assert not run.path.exists()


def test_tests_that_name_no_devices_are_refused_with_the_remedy(imported):
    run = imported("<testsuite><testcase name='a'/></testsuite>").exited(2)
    assert "--pattern" in run.process.stderr


def test_an_oversized_file_is_refused_unread(imported, tmp_path):
    with open(tmp_path / "huge.csv", "wb") as huge:
        huge.truncate(1 << 40)
    assert "larger than 256 MiB" in imported(tmp_path / "huge.csv").exited(2).process.stderr


def test_flags_settle_what_a_file_leaves_open(imported):
    table = "time,case,outcome\n03/11/2026 16:30,传输,通过\n".encode("gb18030")
    run = imported(table, "--date-order", "dmy", "--utc-offset", "+08:00", "--encoding", "GB18030",
                   "--from", 5, "--to", 6, "--host", "h", "--version", "hcomm=9.2", "--boot", "b1")
    assert results(run) == [("传输", "h/5", "h/6", True, "pass")]
    assert run.attempts()[0]["time"].startswith("2026-11-03T08:30:00")
    [host] = run.json("run.json")["inventories"][0]["hosts"]
    assert (host["boot_id"], host["versions"]) == ("b1", {"hcomm": "9.2"})


def test_identical_rows_all_count_but_a_file_counts_once(imported, pairqual, tmp_path):
    rows = 'devices,case,outcome\n"[6,5]",put,fail\n[5, 6],put,fail\n'
    assert len(imported(rows, "input").exited(0).attempts()) == 2
    imported(rows + "5 6,put,fail\n").exited(0)
    [pair] = report(pairqual, tmp_path / "runs")["pairs"]
    assert (pair["initiator"], pair["target"], pair["failed"]) == ("5", "6", 3)


def test_ids_are_the_same_in_every_release(imported):
    assert imported(CLEAN).attempts()[0]["id"] == "57b050e35a970679-1"


@pytest.mark.parametrize("sample", ["googletest.json", "googletest.xml"])
def test_googletest(imported, sample):
    run = imported(SAMPLES / sample, "--devices", "1,0", "--host", "h")
    assert results(run) == [("Urma.Put1K", "h/5", "h/6", True, "fail"),
                            ("Urma.Get1K", "h/6", "h/5", True, "pass"),
                            ("Urma.PutChunked", "h/5", "h/7", True, "skip"),
                            ("Urma.DISABLED_Soak", "h/0", "h/1", False, "skip")]
    assert "completed" in run.attempts()[0]["reason"]
    assert not any(attempt["time"].startswith("1970") for attempt in run.attempts())


def test_pytest_with_devices_in_names_and_properties(imported):
    run = imported(SAMPLES / "pytest.xml", "--pattern", r"(\d+)_to_(\d+)", "--host", "h")
    assert results(run) == [("test_transfer.test_put[A_to_B]", "h/5", "h/6", True, "fail"),
                            ("test_transfer.test_put[A_to_B]", "h/6", "h/5", True, "pass"),
                            ("test_transfer.test_put[A_to_B]", "h/5", "h/7", True, "pass"),
                            ("test_transfer.test_get[A_to_B]", "h/6", "h/7", True, "skip"),
                            ("test_transfer.test_consume[A_to_B]", "h/7", "h/6", True, "error"),
                            ("test_transfer.test_domains", "h/4", "h/7", False, "pass")]


def test_junit_hides_neither_a_rerun_nor_a_printed_skip(imported, tmp_path):
    (tmp_path / "5-6.xml").write_text(
        "<testsuite><testcase name='retried'><flakyFailure message='stalled'/></testcase>"
        "<testcase name='idle'><system-out>[SKIP] Need 2 NPU(s), have 1</system-out></testcase>"
        "<testcase name='broke'><error message='SIGSEGV'/></testcase></testsuite>")
    run = imported(tmp_path / "5-6.xml", "--pattern", r"(\d)-(\d)\.xml", "--undirected")
    assert results(run) == [("retried", "5", "6", False, "fail"),
                            ("retried", "5", "6", False, "pass"),
                            ("idle", "5", "6", False, "skip"), ("broke", "5", "6", False, "fail")]


def downloaded(log, day):
    lines = log.replace("::group::", "##[group]").replace("::endgroup::", "##[endgroup]")
    return "".join(f"2026-11-{day:02}T08:00:{second:02}.1234567Z \x1b[36m{line}\x1b[0m\r\n"
                   for second, line in enumerate(lines.splitlines()))


@pytest.mark.parametrize("form", [str, lambda log: downloaded(log, 3)], ids=["raw", "downloaded"])
def test_ci_log(imported, form):
    run = imported(form((SAMPLES / "ci.log").read_text()))
    assert results(run) == [("test_get", "3", "4", False, "pass"),
                            ("TestRdma", "0", "1", False, "skip"),
                            ("TestPut", "5", "6", False, "fail"),
                            ("TestChunked", "5", "6", False, "fail"),
                            ("TestDomains", "2", "7", False, "skip")]
    failure, hang = run.attempts(outcome="fail")
    assert "sub_class=running-stalled" in failure["reason"]
    assert (failure["seconds"], hang["fault"], hang["seconds"]) == (191, "hang", 600.2)
    assert "left out 2 results" in run.process.stderr


def test_a_repeated_log_counts_once_and_a_new_job_again(imported, pairqual, tmp_path):
    log = (SAMPLES / "ci.log").read_text()
    assert len(imported(downloaded(log, 3) * 2, "--run", "first").exited(0).attempts()) == 5
    imported(downloaded(log, 3) + downloaded(log, 4), "--run", "rerun").exited(0)
    assert report(pairqual, tmp_path / "runs")["history"]["attempts"] == 10


def test_a_failure_on_no_one_pair_keeps_the_import_from_passing(imported, pairqual):
    run = imported("::group::l3 A (rt=r, dev=2) [PASS 1.0s, devices=[0, 1]]\n1 passed in 1s\n"
                   "::group::l3 B (rt=r, dev=3) [FAIL rc=1 1.0s, devices=[0, 1, 2]]\n").exited(0)
    assert "1 failed: B" in run.process.stderr
    assert pairqual("report", run.path, "--check").returncode == 3
