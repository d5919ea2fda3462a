"""Several "hosts", each of which sees only its own devices."""

import re

import pytest

RUN = "--cases put.1k --retests 1 --error-wait 0"


def hosts(lab, **devices):
    """A launcher for hosts that have these devices.  Each hides the others in /sys and /dev."""
    cases = "".join(f"{host}) own='{names}' ;;\n" for host, names in devices.items())
    lab.shell(f"""cat >/tmp/own-devices <<'SHELL'
#!/bin/bash
case $HOSTNAME in
{cases}esac
own=$own exec unshare --mount bash -ec '
  mount -t tmpfs none /dev/infiniband
  mount -t tmpfs none /sys/class/infiniband
  for node in /sys/class/infiniband_verbs/uverbs*; do
    name=$(<$node/ibdev)
    [[ " $own " == *" $name "* ]] || continue
    mknod /dev/infiniband/${{node##*/}} c $(tr : " " <$node/dev)
    ln -s /sys/devices/virtual/infiniband/$name /sys/class/infiniband/
  done
  exec "$@"' - "$@"
SHELL
chmod +x /tmp/own-devices""")
    return f"mpirun_hosts -q --host {','.join(devices)} /tmp/own-devices"


def findings(run):
    return [finding["summary"] for finding in run.json("summary.json")["findings"]]


@pytest.fixture
def two_rails(lab):
    """Isolated rails, whose devices have other names, in another order, on each host."""
    lab.shell("""fabric 4
        for a in 0 3; do for b in 1 2; do cut_pair $a $b; done; done
        printf '%s\n' device,rail,switch alpha/rxe0,1,west alpha/rxe1,2,east \
          beta/rxe2,2,east beta/rxe3,1,west >/tmp/topology.csv""")
    return hosts(lab, alpha="rxe0 rxe1", beta="rxe2 rxe3")


def test_a_topology_gives_rails_and_names_a_dead_switch(lab, two_rails):
    flags = f"{RUN} --pairs rail --topology /tmp/topology.csv --expect-devices 2 --expect-hosts 2"
    run = lab.run(flags, two_rails).exited(0)
    assert run.statuses() == {
        (f"rxe{a}", f"rxe{b}"): "pass" for a, b in [(0, 3), (3, 0), (1, 2), (2, 1)]}
    assert run.json("run.json")["warnings"] == []

    lab.shell("unplug 1; unplug 2; until rdma link show rxe2/1 | grep -q DOWN; do sleep 0.2; done",
              timeout=30)
    assert findings(lab.run(flags, two_rails).exited(1)) == [
        "switch east (2 devices): every port is down"]


def test_a_missing_device(lab):
    lab.shell("fabric 3")
    launcher = hosts(lab, alpha="rxe0 rxe1", beta="rxe2")
    warned = lab.run(RUN, launcher).exited(0)
    assert re.search("warning: beta has 1 device, compared with 2 on 1 similar host",
                     warned.process.stderr)
    launcher = hosts(lab, alpha="rxe0 rxe1", beta="rxe2", gamma="")
    run = lab.run(f"{RUN} --expect-devices 2", launcher).exited(1)
    assert findings(run) == ["host beta: 1 of 2 expected devices",
                             "host gamma: 0 of 2 expected devices; missing rxe0, rxe1"]
    assert set(run.statuses().values()) == {"pass"}


def test_a_host_that_has_lost_every_card_fails(lab):
    assert re.fullmatch(r"host \S+: 0 of 2 expected devices",
                        *findings(lab.run("--expect-devices 2").exited(1)))
