"""Sharing a host, on real verbs."""

import pytest

from runs import ROOT, Run

SENT = "cat /sys/class/infiniband/rxe?/ports/1/hw_counters/sent_pkts"


def test_a_grant_sends_no_packet_from_any_other_device(lab):
    lab.shell("fabric 8; drop_requests 5 6")
    # The fault calls for controls, which must keep to the grant too.
    lab.run("--cases put.1k --retests 1 --device-map suffix", "TASK_DEVICE=5,6").exited(1)
    sent = [int(count) for count in lab.shell(SENT).stdout.split()]
    assert [device for device, count in enumerate(sent) if count > 0] == [5, 6]


def test_two_users_runs_on_overlapping_devices_both_end_correctly(lab):
    lab.shell(
        """
        fabric 3; chmod a+rw /dev/infiniband/*
        pairqual run --level quick --pair 0,1 --repeat 3 --out /tmp/first & first=$!
        until [[ -e /tmp/first/run.json ]]; do sleep 0.1; done
        kill -STOP $first
        setpriv --reuid 65534 --regid 65534 --clear-groups \\
          pairqual run --level quick --pair 1,2 --out /tmp/second 2>/tmp/second.log & second=$!
        timeout 60 sh -c 'until grep -q "$0" /tmp/second.log; do sleep 0.1; done' \\
          "rxe1 is held by root's process $first"
        kill -CONT $first
        wait $first; wait $second; cp -r /tmp/first /tmp/second ."""
    )
    first, second = Run(lab.folder / "first"), Run(lab.folder / "second")
    assert first.attempts()[-1]["time"] < second.attempts()[0]["time"]


@pytest.mark.timed
def test_the_perftest_recipe(lab):
    recipe = lab.folder / "perftest.sh"
    recipe.write_text((ROOT / "recipes" / "perftest.sh").read_text())
    lab.shell("fabric 2; drop_requests 0 1")
    process = lab.shell(
        "PERFTEST_SERVER=127.0.0.1 PERFTEST_FLAGS='-x 1 -n 100' bash perftest.sh "
        "--pair rxe0,rxe1 --retests 0 --timeout 10s --out perftest",
        check=False,
    )
    run = Run(lab.folder / "perftest", process).exited(1)
    assert run.statuses() == {("rxe0", "rxe1"): "fail", ("rxe1", "rxe0"): "pass"}
    assert run.attempts(outcome="pass")[0]["gbps"] > 0
