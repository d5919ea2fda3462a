"""A "host" that dies in mid-run."""

import pytest

from runs import Run

DEVICES = "--devices alpha/rxe0,beta/rxe1,gamma/rxe2"


def run_and_signal_beta(lab, signal, flags):
    """Sends the signal to beta's rank once attempts are passing, and gives the printed report."""
    lab.shell(f"""fabric 3; rm -rf /tmp/lost /tmp/beta.pid
        mpirun_hosts -q --host alpha,beta,gamma \\
          bash -c 'echo $$ >/tmp/$HOSTNAME.pid; exec "$@"' - \\
          pairqual run {DEVICES} --cases put.1k --out /tmp/lost {flags} >/tmp/lost.log 2>&1 & job=$!
        timeout 120 sh -c 'until [ -s /tmp/lost/attempts.jsonl ]; do sleep 0.05; done'
        kill -{signal} $(</tmp/beta.pid)
        wait $job || true
        rm -rf lost; cp -r /tmp/lost .""", timeout=300)
    report = lab.shell("pairqual report /tmp/lost --check", check=False)
    return Run(lab.folder / "lost", report).exited(3)


def test_a_killed_host_is_named_and_no_device_is_blamed(lab):
    run = run_and_signal_beta(lab, "KILL", "--repeat 100000")
    assert "host beta: stopped answering during the run (rank 1)" in run.process.stdout
    assert [lost["host"] for lost in run.json("run.json")["lost_ranks"]] == ["beta"]
    assert run.attempts(outcome="fail") == []


@pytest.mark.timed
def test_the_others_finish_without_a_host_that_has_frozen(lab):
    run = run_and_signal_beta(lab, "STOP", "--repeat 20 --rank-timeout 4s")
    assert run.findings() == [("host", "rxe1")]
    assert run.attempts(outcome="fail") == []
    assert len(run.attempts(initiator="alpha/rxe0", target="gamma/rxe2", outcome="pass")) == 20
