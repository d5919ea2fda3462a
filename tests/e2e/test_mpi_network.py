"""Real Open MPI between two "hosts": network namespaces that reach nothing but each other."""

import os
import subprocess

import pytest

from runs import PROGRAM, Run

pytestmark = pytest.mark.unsanitized

# Each host has the management interface eth10, and eth1 for its "RDMA" device. Only eth10 carries
# anything, so a run ends only if MPI keeps to it.
HOSTS = """
mount -t tmpfs none /run
echo 'hosts: files' >/run/nsswitch.conf
mount --bind /run/nsswitch.conf /etc/nsswitch.conf  # no name server is there to answer
for host in a b; do ip netns add $host; ip -n $host link set lo up; done
up() { ip -n $1 address add $3 dev $2; ip -n $1 link set $2 up; }
dead_end() {
  ip -n $1 link add $2 type veth peer name end-$2; ip -n $1 link set end-$2 up; up "$@"
}
bridge() {
  ip -n $1 link add $2 type bridge
  ip -n $1 link add in-$2 up master $2 type veth peer name end-$2
  ip -n $1 link set end-$2 up; up "$@"
}
routes() { for host in a b; do ip -n $host route add default dev ${1:-eth10}; done; }
ip -n a link add eth10 type veth peer name eth10 netns b
up a eth10 10.0.0.1/24; up b eth10 10.0.0.2/24
dead_end a eth1 10.1.0.1/24; dead_end b eth1 10.1.0.2/24
"""
# The kernel takes up to a second to show that a link is up.
LAUNCH = """
for host in a b; do
  while ip -n $host -br link show | grep -qE 'DOWN +[0-9a-f:]+ <.*LOWER_UP'; do sleep 0.05; done
done
exec ./shell a "mpirun -q --allow-run-as-root --bind-to none --host a,b \
  --mca plm_rsh_agent $PWD/shell --mca oob_tcp_if_include eth10 $MPIRUN_FLAGS \
  $PROGRAM run --backend sim --sim-devices 2 --cases put.1k --pairs intra-host --expect-hosts 2 \
  --out run"
"""
SHELL = """#!/bin/bash
mkdir -p /run/$1
TMPDIR=/run/$1 exec ip netns exec $1 unshare --uts --mount bash -ec "
  hostname $1
  cp -a /sys/class/net /run/$1/
  mount -t tmpfs none /sys/class
  cp -a /run/$1/net /sys/class/
  mkdir -p /sys/class/infiniband/sim0/device/net/eth1
  ${*:2}"
"""
BRIDGES = """
bridge a docker0 172.17.0.1/16; bridge b docker0 172.17.0.1/16
bridge a br-5e1f 172.18.0.1/16; bridge b br-5e1f 172.18.0.2/16
"""
SHARED = "MPI's TCP traffic may share 2 devices under test (a/sim0, b/sim0)"


@pytest.fixture
def launch(tmp_path):
    """launch(COMMANDS) changes the hosts, runs pairqual on them, and gives its warnings."""
    (tmp_path / "shell").write_text(SHELL)
    (tmp_path / "shell").chmod(0o755)

    def run(commands):
        environment = {name: value for name, value in os.environ.items() if "OMPI_" not in name}
        environment.update(PROGRAM=str(PROGRAM), HOME=str(tmp_path),
                           PATH=f"{os.environ['PATH']}:/usr/sbin:/sbin")
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        process = subprocess.run(
            ["unshare", *as_root, "--net", "--pid", "--mount-proc", "--kill-child",
             "bash", "-ec", HOSTS + commands + LAUNCH],
            cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, capture_output=True,
            text=True, timeout=40)
        run = Run(tmp_path / "run", process).exited(0)
        assert len(run.attempts(outcome="pass")) == 4
        assert "btl_tcp_if_exclude" not in process.stderr
        return "\n".join(w for w in run.json("run.json")["warnings"] if "MPI" in w)

    return run


@pytest.mark.parametrize("commands", [
    pytest.param("routes", id="eth10-is-not-lost-with-eth1"),
    pytest.param(BRIDGES + "routes; dead_end a net2 10.2.0.1/24; dead_end b net2 10.2.0.2/24",
                 id="only-the-default-route"),
    pytest.param(BRIDGES, id="no-default-route"),
    pytest.param("dead_end a wan 192.0.2.1/24; ip -n a route add default dev wan\n"
                 "ip -n b route add default dev eth10", id="login-node"),
])
def test_mpi_keeps_to_the_management_network(launch, commands):
    assert launch(commands) == ""


@pytest.mark.parametrize("place", [
    "echo $LIST >site.conf; export OMPI_MCA_mca_base_param_files=$PWD/site.conf",
    "mkdir etc; echo $LIST >etc/openmpi-mca-params.conf; export OPAL_SYSCONFDIR=$PWD/etc",
    "echo --mca ${LIST/=/} >tuned; MPIRUN_FLAGS=\"--tune $PWD/tuned\"",
], ids=["param-files", "sysconfdir", "tune"])
def test_a_sites_include_list_wins(launch, place):
    assert launch(f"""
        dead_end a nat 10.2.0.1/24; dead_end b nat 10.2.0.2/24; routes nat
        LIST='btl_tcp_if_include = 10.0.0.0/24'
        {place}""") == ""


# eth1 cannot be added to the list without eth10, so it is made to work, and gets a warning.
@pytest.mark.parametrize("file, excluded", [
    ("openmpi-mca-params.conf", "lo,virbr0"),
    ("openmpi-mca-params.conf", "127.0.0.1/8,sppp"),  # as Open MPI's default
    ("openmpi-mca-params-override.conf", "lo,docker0,br-"),
])
def test_a_sites_exclude_list_is_kept(launch, file, excluded):
    assert SHARED in launch(f"""{BRIDGES}
        routes
        ip -n a link delete eth1; ip -n b link delete eth1
        ip -n a link add eth1 type veth peer name eth1 netns b
        up a eth1 10.1.0.1/24; up b eth1 10.1.0.2/24
        mkdir etc; export OPAL_SYSCONFDIR=$PWD/etc
        echo 'btl_tcp_if_exclude = {excluded}' >etc/{file}""")


def test_an_excluded_default_route_is_not_used(launch):
    assert launch(f"""{BRIDGES}
        dead_end a nat 10.2.0.1/24; dead_end b nat 10.2.0.2/24; routes nat
        ip -n a link delete eth1; ip -n b link delete eth1
        MPIRUN_FLAGS='--mca btl_tcp_if_exclude lo,nat'""") == ""
