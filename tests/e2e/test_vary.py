"""--vary: each variant really runs as itself, is never pooled, and is named by the diagnosis."""

import json
import shlex

import pytest

from runs import Run
from test_schemas import check_run

FOUR = "--devices a,b,c,d"


def variants_of(run, **wanted):
    return [a.get("variant") for a in run.attempts(purpose="planned", **wanted)]


def only_finding(run):
    (finding,) = run.json("summary.json")["findings"]
    return finding


def test_size_shapes_the_timed_cases_and_the_users_own_alike(sim):
    run = sim("--from 0 --to 1 --cases bw.put,lat.get,put.1k,custom.put.q1.d1 --op put "
              "--bw-time 10ms --vary size=2..8,1K --retests 0").exited(0)
    for case in ("bw.put", "lat.get", "custom.put.q1.d1"):
        attempts = run.attempts(case=case)
        assert [a["variant"] for a in attempts] == [{"size": str(n)} for n in (2, 4, 8, 1024)]
        assert [a["request_bytes"] for a in attempts] == [2, 4, 8, 1024]
        assert len({a["workload"] for a in attempts}) == 4
        assert all(a["bytes_verified"] == a["bytes"] for a in attempts)
    assert variants_of(run, case="put.1k") == [None]
    (pair,) = run.json("summary.json")["pairs"]
    assert len(pair["cases"]) == 13
    assert {"case": "lat.get[size=1024]", "variant": {"size": "1024"}}.items() <= next(
        case for case in pair["cases"] if case["case"] == "lat.get[size=1024]").items()
    check_run(run.path)


def test_a_product_reaches_the_queues(sim):
    run = sim("--from 0 --to 1 --op put --vary qps=1,4 --vary mtu=1K,4096 --inject stall:0:1 "
              "--stall-timeout 0.1 --error-wait 0 --retests 0").exited(1)
    assert variants_of(run) == [{"qps": q, "mtu": m} for q in "14" for m in ("1024", "4096")]
    for attempt in run.attempts():
        end = run.json(attempt["evidence"])["initiator"]
        assert len(end["queues"]) == int(attempt["variant"]["qps"])
        assert f'"mtu_bytes": {attempt["variant"]["mtu"]}' in json.dumps(end)


def test_a_variant_is_the_workload_of_the_same_flag(sim):
    flags = "--from 0 --to 1 --cases put.1k,bw.put --bw-time 10ms --retests 0"
    varied = sim(f"{flags} --vary mtu=1024,2048 --vary size=4K").exited(0)
    plain = sim(f"{flags} --mtu 1024 --bw-size 4K").exited(0)
    assert [a["workload"] for a in varied.attempts() if a["variant"]["mtu"] == "1024"] == [
        a["workload"] for a in plain.attempts()]


def test_a_whole_size_sweep_needs_little_memory(sim):
    text = sim("--cases bw.put,lat.put --vary size=2..8M --dry-run").exited(0).process.stdout
    assert text.count("[size=") == 46 and "GiB" not in text


def test_the_small_cases_speak_only_for_their_own_link_settings(sim):
    run = sim("--from 0 --to 1 --level quick --vary mtu=1024,2048 --inject stall:0:1 "
              "--stall-timeout 0.1 --error-wait 0 --retests 0").exited(1)
    assert [(a["case"], a["variant"]["mtu"]) for a in run.attempts(outcome="fail")] == [
        ("put.1k", "1024"), ("put.1k", "2048"), ("get.1k", "1024"), ("get.1k", "2048")]
    assert run.attempts(outcome="skip")


@pytest.mark.parametrize("flags, message", [
    ("--vary mtu", "NAME=A,B,C"),
    ("--vary mtu=", "empty value"),
    ("--vary mtu=1024,,4096", "empty value"),
    ("--vary mut=1024", "mtu"),
    ("--vary mtu=1024,1500", "mtu=1500"),
    ("--vary tclass=0..128", "cannot start at 0"),
    ("--vary tclass=256", "tclass=256"),
    ("--vary size=8M..2", "smaller value first"),
    ("--vary size=big", "big"),
    ("--vary size=0", "size=0"),
    ("--vary mtu=1024 --vary MTU=2048", "more than once"),
    ("--vary mtu=1024 --mtu 2048", "--mtu sets the same thing"),
    ("--vary size=8 --bw-size 1K", "--bw-size sets the same thing"),
    ("--vary size=8 --level quick", "it shapes only"),
    ("--vary rdma-cm=no,yes --sl 1", "rdma_cm"),
    ("--vary size=1..1G --vary depth=1..16384 --vary qps=1..8", "more than 1024 variants"),
    ("--cases bw.put[size=8]", "--cases bw.put --vary size=4096"),
])
def test_a_mistake_is_named(sim, flags, message):
    assert message in " ".join(sim(flags).exited(2).process.stderr.split())


def test_values_that_are_left_out_or_change_nothing_are_said(sim):
    text = sim("--vary size=3..100 --vary tclass=0,106 --dry-run").exited(0).process.stdout
    assert "3..100 ends at 96" in text and "--vary tclass has no effect" in text


@pytest.mark.parametrize("condition, finding, headline", [
    ("true", ("setting",), "setting mtu=4096: "),
    ("[ $2 = c ]", ("target", "c"), "; fails only with mtu=4096, into "),
    ("[ $1$2 = bd ]", ("path", "b", "d"), "; fails only with mtu=4096"),
])
def test_the_finding_names_the_value_and_repeats_only_it(execute, pairqual, tmp_path, condition,
                                                         finding, headline):
    run = execute(f"{FOUR} --vary mtu=1024..4096",
                  f"if [ {{mtu}} = 4096 ] && {condition}; then exit 1; fi").exited(1)
    assert run.findings() == [finding]
    assert headline in only_finding(run)["summary"]
    words = shlex.split(only_finding(run)["reproduce"])
    again = Run(tmp_path / "again", pairqual("exec", "--out", tmp_path / "again", *words[2:]))
    assert variants_of(again.exited(1)) == [{"mtu": "4096"}]
    check_run(run.path)


def test_a_fault_of_the_last_value_has_no_beginning(execute):
    script = "[ {mtu}$2 != 4096c ]"
    for flags, in_doubt in (("--retests 0", True), ("", False)):
        finding = only_finding(execute(f"{FOUR} --vary mtu=1024,4096 {flags}", script).exited(1))
        assert "only with mtu=4096" in finding["summary"] and "began" not in finding
        assert any("between one value" in doubt for doubt in finding["not_ruled_out"]) == in_doubt


def test_a_slow_value_warns_and_fails_only_a_strict_run(execute):
    flags = "--devices a,b,c --vary mode=new,old --bandwidth-pattern BW.([0-9]+)"
    script = "[ {mode} = new ] && echo BW 100 || echo BW 20"
    finding = only_finding(execute(flags, script).exited(0))
    assert (finding["kind"], finding["severity"]) == ("setting", "degraded")
    assert "mode=old" in finding["summary"]
    execute(f"{flags} --strict", script).exited(1)


def test_values_stay_text_in_programs_tests_and_hooks(execute, tmp_path):
    values = ["/opt/a b", "$(false);'x'", "../[1]"]
    run = execute("--from a --to b --devices a,b",
                  'echo "$PAIRQUAL_MY_LIB" >> seen; echo "[ RUN      ] A.B"; '
                  'echo "[       OK ] A.B"',
                  "--vary", "my-lib=" + ",".join(values),
                  "--before", 'echo "$PAIRQUAL_MY_LIB" >> before').exited(0)
    assert (tmp_path / "seen").read_text().splitlines() == values
    assert set((tmp_path / "before").read_text().splitlines()) == set(values)
    for case in ("sh", "sh/A.B"):
        assert variants_of(run, case=case) == [{"my-lib": value} for value in values]


@pytest.mark.parametrize("name, message", [("size", "has no {size}"), ("port", "sets this itself")])
def test_a_name_that_the_command_cannot_see_is_refused(execute, name, message):
    run = execute(f"{FOUR} --vary {name}=1,2", "true").exited(2)
    assert message in " ".join(run.process.stderr.split())


@pytest.mark.parametrize("script, hook, message", [
    ("echo ${n}", [], "Write {n} or $PAIRQUAL_N"),
    ("echo $PAIRQUAL_NAME", [], "has no {n}"),
    ("echo {n}", ["--before", "echo {n} > mtu"], "Write $PAIRQUAL_N there"),
    ("echo {n}", ["--after", "echo ${n} > mtu"], "Write $PAIRQUAL_N there"),
])
def test_a_value_that_would_not_arrive_is_refused(execute, script, hook, message):
    run = execute(f"{FOUR} --vary n=1,2", script, *hook).exited(2)
    assert message in " ".join(run.process.stderr.split())


def test_a_hook_of_run_is_checked_too(sim):
    assert "$PAIRQUAL_MTU" in sim("--vary mtu=1024,2048 --before {mtu}").exited(2).process.stderr


def test_sizes_with_units_are_named_in_their_order(execute):
    run = execute("--devices a,b,c --vary size=1K,64K,512K,1M,2M,4M",
                  "case {size} in 1K|64K) ;; *) exit 1;; esac").exited(1)
    assert only_finding(run)["summary"].startswith("setting size=512K to 4M: ")


def test_two_values_that_each_fail_are_both_named(execute):
    run = execute("--devices a,b,c --vary mtu=1024,4096 --vary tclass=0,106",
                  "[ {mtu} = 1024 -a {tclass} = 0 ]").exited(1)
    assert only_finding(run)["summary"].startswith("setting mtu=4096 or tclass=106: ")


def test_a_second_fault_that_needs_a_value_is_no_change_in_time(execute):
    run = execute(f"{FOUR} --vary mtu=1024..4096", "[ {mtu}$2 != 4096c -a $1 != c ]").exited(1)
    findings = run.json("summary.json")["findings"]
    assert findings and all(one["devices"][0].endswith("/c") for one in findings)
    assert not any("began" in one for one in findings)


@pytest.mark.parametrize("devices, slow, findings", [
    ("a,b", "true", []),
    ("a,b,c,d", "true", []),
    ("a,b,c,d", "[ $2 = c ]", [("target", "c")]),
])
def test_pairs_that_slow_down_between_two_values_name_no_value(execute, devices, slow, findings):
    run = execute(f"--devices {devices} --vary tclass=0,106 --bandwidth-pattern BW.([0-9]+)",
                  f"[ {{tclass}} = 0 ] || touch late; [ -e late ] && {slow} && echo BW 30 "
                  "|| echo BW 100").exited(0)
    assert run.findings() == findings
    assert not any("tclass=" in one["summary"] for one in run.json("summary.json")["findings"])


@pytest.mark.parametrize("values, script, headlines", [
    ("1..32", "case {size} in 4|8) echo BW 30;; *) echo BW 100;; esac", ["setting size=4,8"]),
    ("1,50,max", "echo BW {size} | sed s/max/100/", []),
])
def test_a_wide_dip_is_slow_and_a_slope_is_not(execute, values, script, headlines):
    run = execute(f"--devices a,b,c --vary size={values} --bandwidth-pattern BW.([0-9]+)", script)
    findings = run.exited(0).json("summary.json")["findings"]
    assert [one["summary"].split(":")[0] for one in findings] == headlines


def test_diff_compares_each_variant_with_itself(execute, pairqual, tmp_path):
    def sweep(values, top):
        (tmp_path / "top").write_text(str(top))
        return execute(f"--devices a,b,c --vary size={values} --bandwidth-pattern BW.([0-9]+)",
                       "top=$(cat top); echo BW $(({size} < top ? {size} : top))").exited(0).path

    before = sweep("16..64", 64)
    slower = pairqual("diff", before, sweep("16..64", 32))
    assert slower.returncode == 1 and "50% less bandwidth in sh[size=64]\n" in slower.stdout
    assert pairqual("diff", before, sweep("16..32", 64)).returncode == 3
    assert pairqual("diff", before, sweep("8..128", 64)).returncode == 0


def test_only_the_same_variant_clears_a_failure(execute, pairqual, tmp_path):
    def job(values):
        return execute(f"--devices a,b,c --history history --repeat 30 --vary mtu={values}",
                       "! [ {mtu}$1$2 = 4096ab -a -e broken ]", "--from", "a", "--to", "b")

    def check(*flags):
        return pairqual("report", "history", "--check", *flags).returncode

    (tmp_path / "broken").touch()
    job("1024,4096").exited(1)
    (tmp_path / "broken").unlink()
    job("1024").exited(0)
    assert (check(), check("--case", "sh"), check("--case", "sh[mtu=1024]")) == (1, 1, 0)
    job("4096").exited(0)
    assert check() == 0


def test_a_resumed_sweep_runs_only_what_is_missing(execute, pairqual, tmp_path):
    run = execute("--from a --to b --devices a,b --vary n=1..8 --stop-on-fault",
                  "echo {n} >> seen; [ {n} != 2 ]", "--retests", "0").exited(1)
    assert pairqual("exec", "--resume", run.path).returncode == 1
    assert (tmp_path / "seen").read_text().split() == ["1", "2", "4", "8"]


def test_csv_keeps_its_row_for_each_pair_where_a_script_knows_nothing_of_variants(
        execute, pairqual, tmp_path):
    def rows(path):
        return len(pairqual("report", path, "--format", "csv").stdout.splitlines()) - 1

    execute("--devices a,b --history history --vary n=1,2,3", "true {n}").exited(0)
    assert rows("history") == 6
    execute("--devices a,b --history history", "true").exited(0)
    assert rows("history") == 2
    (tmp_path / "t.csv").write_text(
        "initiator,target,case,outcome,bytes\na,b,put,pass,1024\na,b,put,fail,4096\n")
    pairqual("import", "t.csv", "--out", "imported")
    assert rows("imported") == 1
