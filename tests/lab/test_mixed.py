"""A verbs domain beside one of libfabric, in the same workers."""


def test_verbs_and_libfabric_work_side_by_side(lab):
    lab.shell("fabric 2")
    run = lab.run("--pair 0,1 --cases domains.mixed,lifecycle.churn --repeat 2").exited(0)
    mixed = run.attempts(case="domains.mixed", outcome="pass")
    assert len(mixed) == 4
    assert all(attempt["bytes_verified"] >= attempt["bytes"] > 5 << 20 for attempt in mixed)
    assert "pairqual-" not in lab.shell("ls -A /dev/shm").stdout


def test_libfabric_does_not_carry_it_over_a_dead_path(lab):
    lab.shell("fabric 2; drop_requests 0 1")
    run = lab.run("--from 0 --to 1 --cases domains.mixed --retests 0").exited(1)
    (attempt,) = run.attempts(case="domains.mixed")
    assert attempt["outcome"] == "fail" and "libfabric" not in attempt["reason"]


def test_it_is_no_pass_and_no_fault_if_libfabric_cannot_run(lab):
    lab.shell("fabric 2; mkdir -p /tmp/broken; echo no library > /tmp/broken/libfabric.so.1")
    run = lab.run("--from 0 --to 1 --cases domains.mixed",
                  launcher="LD_LIBRARY_PATH=/tmp/broken").exited(3)
    assert {attempt["outcome"] for attempt in run.attempts(case="domains.mixed")} == {"error"}
