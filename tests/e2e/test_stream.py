"""The cases that verify every lap. tests/harness/engine_test.cpp plants faults in middle laps."""

import json

import pytest

from card_runs import Cards

SMALL = "--bw-time 40ms --bw-size 4K --bw-depth 4"
STREAM = f"--from 0 --to 1 --cases stream.verified {SMALL}"


def test_no_limit_of_speed_judges_a_stream(sim):
    run = sim(f"--from 0 --to 1 --cases bw.put,stream.verified {SMALL} --min-gbps 1000000 "
              "--retests 0").exited(1)
    (stream,) = run.attempts(case="stream.verified")
    assert stream["outcome"] == "pass" and "gbps" not in stream
    assert stream["bytes_verified"] > stream["bytes"] == 256 << 10
    assert "needs a bandwidth case" in sim(f"{STREAM} --min-gbps 1").exited(2).process.stderr


@pytest.mark.parametrize("fault, kind", [("data-mismatch", "flipped"),
                                         ("missing-byte", "untouched")])
def test_wrong_data_is_reported_with_its_lap(sim, fault, kind):
    run = sim(f"{STREAM} --retests 0 --inject {fault}:0:1").exited(1)
    assert run.evidence()["first_fault"]["mismatch"]["kind"] == kind
    (attempt,) = run.attempts()
    assert "in lap 1: 1 wrong byte" in attempt["reason"]
    assert attempt["bytes_verified"] < attempt["bytes"]


def test_its_shape_is_part_of_its_workload_and_can_be_varied(sim):
    run = sim("--from 0 --to 1 --cases stream.verified --bw-time 1ms --bw-depth 2 "
              "--vary size=1K,4K").exited(0)
    assert [a["request_bytes"] for a in run.attempts()] == [1024, 4096]
    assert [one["parts"]["bw-size"] for one in run.json("run.json")["workloads"]] == [
        "1024", "4096"]


def test_only_a_level_or_their_own_names_bring_them_in(sim):
    def planned(flags):
        plan = sim(f"{flags} --dry-run").exited(0).process.stdout
        return [name for name in ("stream.verified", "load.stream") if name in plan]

    assert planned("--cases bw.*,load.*,put.*,*.put") == []
    assert planned("--level standard") == planned("--level full") == ["stream.verified"]


def test_under_load_every_lap_is_verified_and_no_speed_is_judged(sim):
    run = sim(f"--cases load.stream {SMALL} --strict").exited(0)
    assert run.findings() == [] and len(run.attempts()) == 12
    for attempt in run.attempts():
        assert attempt["outcome"] == "pass" and "load_round" in attempt and "gbps" not in attempt
        assert attempt["bytes_verified"] > attempt["bytes"]


def test_wrong_data_under_load_is_never_congestion(sim, pairqual):
    run = sim(f"--cases load.stream {SMALL} --inject data-mismatch:0:2").exited(1)
    assert run.findings() == [("path", "sim0", "sim2")]

    attempts = run.attempts()
    for alone in (a for a in attempts if "load_round" not in a):
        alone["outcome"] = "pass"
        for field in ("fault", "reason", "evidence"):
            alone.pop(field, None)
    (run.path / "attempts.jsonl").write_text("".join(json.dumps(a) + "\n" for a in attempts))
    (finding,) = json.loads(pairqual("report", run.path, "--format", "json").stdout)["findings"]
    assert finding["kind"] == "ambiguous" and "wrong data under load" in finding["summary"]
    assert [device.split("/")[1] for device in finding["devices"]] == ["sim0", "sim2"]
    assert "passed alone" in json.dumps(finding)


def test_a_cards_copy_of_a_mark_that_hangs_behind_a_stall_blames_neither_end(pairqual, tmp_path):
    run = Cards("cuda", pairqual, tmp_path)(
        "--from 0 --to 1 --cases stream.verified --bw-size 4K --bw-depth 4 --retests 0 "
        "--hang-timeout 1s --stall-timeout 60s",
        faults="stall:min=4096:nth=2,hang:call=cuMemcpyDtoH_v2:card=0").exited(1)
    (attempt,) = run.attempts(outcome="fail", case="stream.verified")
    assert attempt["fault"] == "hang" and "failed_end" not in attempt
