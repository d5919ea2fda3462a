"""Hosts, columns and repeated results in users' tables, through the commands that read them."""

import json

import pytest
from runs import Run


@pytest.fixture
def imported(pairqual, tmp_path):
    """imported(FOLDER/NAME, TABLE..., flags=...) is the Run of those tables."""

    def run(out, *tables, flags=""):
        for number, table in enumerate(tables):
            (tmp_path / f"{number}.csv").write_text(table)
        files = [f"{number}.csv" for number in range(len(tables))]
        process = pairqual("import", *files, *flags.split(), "--out", out)
        return Run(tmp_path / out, process).exited(0)

    return run


@pytest.fixture
def report(pairqual):
    return lambda *words: json.loads(pairqual("report", *words, "--format", "json").stdout)


def results(*rows):
    return "time,host,from,to,case,outcome\n" + "".join(
        f"2026-11-{day:02}T08:00Z,{host},5,6,put,{outcome}\n" for day, host, outcome in rows)


def test_one_host_in_two_spellings_has_one_history(imported, report):
    imported("h/1", results((1, "GPU7", "fail")))
    imported("h/2", results((2, "gpu7.lab.example.org", "pass"), (3, "gpu7.lab", "pass")))
    summary = report("h", "--clear-after", 2)
    assert summary["devices"] == ["gpu7.lab.example.org/5", "gpu7.lab.example.org/6"]
    assert summary["verdict"] == "pass"


def test_two_domains_and_two_addresses_are_two_hosts(imported, report):
    run = imported("h", results((1, "a.site1", "fail"), (2, "a.site2", "pass"), (3, "a", "pass"),
                                (4, "10.0.0.1", "pass"), (5, "10.0.0.2", "pass")))
    assert "a may be a.site1 or a.site2" in run.process.stderr
    summary = report("h", "--clear-after", 1)
    assert (len(summary["devices"]), summary["verdict"]) == (10, "fail")


def test_report_takes_a_host_list(imported, report):
    imported("h", results(*((1, host, "pass") for host in "n1 n01 N02.lab n03 n20 b".split())))
    hosts = {device.split("/")[0] for device in report("h", "--host", "n[01-02,20],B")["devices"]}
    assert hosts == {"n01", "N02.lab", "n20", "b"}


def test_diff_knows_hosts_by_any_spelling(imported, pairqual):
    imported("before", "from,to,case,outcome\nA/x,B/x,put,pass\n")
    imported("after", "from,to,case,outcome\na.lab/x,b.lab/X,put,pass\n")
    assert pairqual("diff", "before", "after").returncode == 0


POOR = "host,devices,case,outcome\n" + "n1,5 6,put,fail\n" * 3
RICH = ("host,devices,case,outcome,boot,reason\n" + "N1.lab,5 6,put,fail,b1,stalled\n" * 2
        + "N1.lab,5 6,put,fail,b2,stalled\n")


@pytest.mark.parametrize("tables", [(POOR, RICH), (RICH, POOR)], ids=["poor", "rich"])
def test_a_result_imported_again_keeps_its_richer_record(imported, report, tables):
    run = imported("one", *tables)
    assert [attempt["reason"] for attempt in run.attempts()] == ["stalled"] * 3
    assert [one["hosts"][0]["boot_id"] for one in run.json("run.json")["inventories"]] == [
        "b1", "b2"]
    imported("h/1", tables[0])
    imported("h/2", tables[1])
    for path in "one", "h":
        [pair] = report(path)["history"]["pairs"]
        assert [epoch["failed"] for epoch in pair["epochs"]] == [2, 1]


def test_other_jobs_and_other_versions_are_other_results(imported, report):
    for number, flags in enumerate(["", "--version fw=1", "--version fw=2", "--run second"]):
        imported(f"h/{number}", POOR, flags=flags)
    assert report("h")["history"]["attempts"] == 9


def test_an_import_that_stored_no_digest_is_recognised(imported, report):
    journal = imported("h/1", POOR, flags="--boot b1").path / "attempts.jsonl"
    journal.write_text(journal.read_text().replace('"result_digest"', '"unknown_field"'))
    imported("h/2", POOR, flags="--boot b1 --version fw=1")
    assert report("h")["history"]["attempts"] == 3


@pytest.mark.parametrize("column, cell", [("seconds", 3), ("Duration (ms)", 3000), ("run", "j2")])
@pytest.mark.parametrize("digest", ["result_digest", "unknown_field"])
def test_a_column_that_is_added_makes_no_second_pass(imported, report, column, cell, digest):
    poor = results((1, "N1.lab", "fail"), (2, "N1.lab", "pass"))
    header, failed, passed = poor.splitlines()
    rich = f"{header},{column}\n{failed},\n{passed},{cell}\n"
    assert len(imported("one", poor, rich).attempts()) == 2
    journal = imported("h/1", poor).path / "attempts.jsonl"
    journal.write_text(journal.read_text().replace("result_digest", digest))
    imported("h/2", rich)
    summary = report("h", "--clear-after", 2)
    assert (summary["history"]["attempts"], summary["verdict"]) == (2, "fail")
    assert report("h", "--clear-after", 1)["verdict"] == "pass"


@pytest.mark.parametrize("order", ["12", "21"])
def test_a_job_that_is_named_later_cannot_clear_its_own_failure(imported, report, order):
    table = results((1, "n1", "fail"), (2, "n1", "pass"))
    imported(f"h/{order[0]}", table)
    imported(f"h/{order[1]}", table, flags="--run j1")
    summary = report("h", "--clear-after", 1)
    assert (summary["history"]["attempts"], summary["verdict"]) == (2, "fail")


def test_two_jobs_or_two_durations_at_one_time_are_two_results(imported, report):
    for number, cells in enumerate(["j1,3", "j2,3", "j1,4"]):
        imported(f"h/{number}",
                 f"date,from,to,case,outcome,run,seconds\n2026-11-01,5,6,put,fail,{cells}\n")
    assert report("h")["history"]["attempts"] == 3


def test_a_pass_that_moved_no_data_fails_the_check_and_blames_no_device(imported, pairqual):
    imported("h", "from,to,case,outcome,gbps\n5,6,put,pass,90\n5,6,get,pass,0\n")
    assert pairqual("report", "h", "--check").returncode == 3


def test_figures_are_converted_and_unread_columns_are_named(imported):
    run = imported("h", "from;to;test;result;Size (KiB);BW (GB/s);Latency;Elapsed [ms];Rack\n"
                        "5;6;bw;pass;1.024;12,5;3;1.500;r1\n")
    [attempt] = run.attempts()
    assert (attempt["bytes"], attempt["gbps"], attempt["seconds"]) == (1 << 20, 100, 1.5)
    assert "latency" not in attempt
    assert "ignored the column 'Rack'" in run.process.stderr
    assert "'Latency' in line 2: add a unit to the heading" in run.process.stderr


def test_known_issues_say_what_they_do_not_excuse(imported, pairqual, tmp_path):
    imported("h", results((1, "n07", "fail"), (1, "n20", "pass")))

    def check(table):
        (tmp_path / "k.csv").write_text(table)
        return pairqual("report", "h", "--check", "--known-issues", "k.csv", "--now", "2026-11-02")

    assert check("nodes,until,owner\nN[05-09].lab,2026-12-01,kim\n").returncode == 0
    other = check("nodes,until\nn[10-19],2026-12-01\n")
    assert other.returncode == 1 and "fits no host" in " ".join(other.stdout.split())
    limited = check("nodes,until,firmware\nn07,2026-12-01,28.1\n")
    assert limited.returncode == 1 and "nothing is excused by line 2" in limited.stderr


def test_an_ignored_column_never_widens_an_approval(pairqual, tmp_path):
    def doctor(column, cell):
        (tmp_path / "a.csv").write_text(f"Name,Approved,Hostname,{column}\nfw,2,,\n"
                                        f"fw,1,r[1-2]n[01,07],{cell}\nfw,3,other,\n")
        return pairqual("doctor", "--backend", "sim", "--host-name", "R2N07.lab", "--expect",
                        "a.csv", "--version-command", "fw=echo 1")

    remark = doctor("Comment", "old")
    assert remark.returncode == 0
    assert "ignored the column 'Comment'" in remark.stderr
    assert "no host of this job fits line 4" in remark.stderr
    limited = doctor("Pool", "staging")
    assert limited.returncode == 1 and "'Pool'" in limited.stdout


def test_a_run_takes_host_lists_and_names_the_hosts_that_it_lacks(sim, tmp_path):
    (tmp_path / "t.csv").write_text("nodes,nic,tor,U\nn[08-10],*,t1,4\nm[1-40],*,t2,5\n")
    run = sim("--cases put.1k --host-name n09 --devices N[09,11]/0-1 --topology t.csv").exited(0)
    assert [place["switch"] for place in run.json("summary.json")["topology"]] == ["t1", "t1"]
    assert run.json("run.json")["warnings"] == [
        "t.csv: ignored the column 'U'",
        "--devices lists hosts that are not in this job, and so are not tested: N11",
        "t.csv: no host of this job fits line 3"]


def test_a_host_list_in_the_topology_names_the_missing_host(sim, tmp_path):
    (tmp_path / "t.csv").write_text("host,device,switch\nn[09-10],*,t1\n")
    run = sim("--cases put.1k --sim-devices 2 --host-name n09 --topology t.csv --expect-hosts 2")
    assert run.exited(1).json("run.json")["inventories"][0]["shortfalls"][0]["missing"] == ["n10"]


def test_exec_labels_take_a_host_list(execute):
    run = execute("--host-name n09 --devices n[01,09]/4-5", "true").exited(0)
    assert run.json("summary.json")["devices"] == ["n09/4", "n09/5"]
