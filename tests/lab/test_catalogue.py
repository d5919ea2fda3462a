"""Every case passes on Soft-RoCE."""

import json

import pytest


def run_cases(lab, wanted):
    cases = json.loads(lab.shell("fabric 2; pairqual cases --format json").stdout)
    names = [case["name"] for case in cases if wanted(case)]
    run = lab.run(f"--from 0 --to 1 --cases {','.join(names)}", timeout=3000).exited(0)
    assert sorted(a["case"] for a in run.attempts(outcome="pass")) == sorted(names)
    return run


def fits_ci(case):
    return case["level"] == "standard" or case["memory_bytes"] < 64 << 20


def test_the_cases_that_fit_ci(lab):
    run = run_cases(lab, fits_ci)
    assert run.attempts(case="lifecycle.churn")[0]["leaked"] == {"qp": 0, "cq": 0, "mr": 0}
    assert len(run.attempts(case="put.many-qps")[0]["queues"]) == 32


@pytest.mark.long
def test_the_large_cases(lab):
    run_cases(lab, lambda case: not fits_ci(case))
