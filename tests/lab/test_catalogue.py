"""Every case passes on Soft-RoCE."""

import json

import pytest

from guest import Guest


def needs_a_fabric(case):
    """test_load.py runs these."""
    return case["name"].startswith("load.")


def run_cases(lab, wanted):
    cases = json.loads(lab.shell("fabric 2; pairqual cases --format json").stdout)
    names = [case["name"] for case in cases if wanted(case) and not needs_a_fabric(case)]
    run = lab.run(f"--from 0 --to 1 --cases {','.join(names)}", timeout=3000).exited(0)
    assert sorted(a["case"] for a in run.attempts(outcome="pass")) == sorted(names)
    return run


def fits_ci(case):
    return case["level"] == "standard" or case["memory_bytes"] < 64 << 20


def test_the_cases_that_fit_ci(lab):
    run = run_cases(lab, fits_ci)
    assert run.attempts(case="lifecycle.churn")[0]["leaked"] == {"qp": 0, "cq": 0, "mr": 0}
    assert len(run.attempts(case="put.many-qps")[0]["queues"]) == 32
    (stream,) = run.attempts(case="stream.verified")
    assert stream["bytes_verified"] > stream["bytes"]


@pytest.mark.long
@pytest.mark.alone
def test_the_large_cases(lab):
    run_cases(lab, lambda case: case["level"] == "full" and not fits_ci(case))


@pytest.mark.long
@pytest.mark.alone
def test_offsets_past_32_bits(tmp_path):
    # Linux 6.12's rxe refuses to register a region of 2 GiB.
    guest = Guest(tmp_path, "6.1", "8G")
    try:
        run = run_cases(guest, lambda case: case["name"].startswith(("offset.", "put.chunked")))
    finally:
        guest.stop()
    assert run.attempts(case="put.chunked")[0]["request_bytes"] == 8 << 20  # this rxe's limit
