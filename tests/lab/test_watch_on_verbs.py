"""`pairqual watch` on real verbs."""

import json

import pytest

from watchers import attempts_of, rounds_in

# The guest's own loopback. `ask` prints the status line and the body.
HELPERS = r"""
ask() {
  exec 3<>/dev/tcp/127.0.0.1/9464 || return
  printf 'GET %s HTTP/1.0\r\n\r\n' "$1" >&3
  local line
  while read -r line <&3 || [[ -n $line ]]; do
    [[ $line != HTTP/* && $line == [A-Z]*:\ * ]] || echo -n "${line%$'\r'} "
  done
}
await() {
  local answer deadline=$((SECONDS + 200))
  until answer=$(ask /readyz 2>/dev/null) && [[ $answer == *$1* ]]; do
    ((SECONDS < deadline)) || { echo "waited for $1: $answer"; cat /tmp/watch.log; return 1; }
    sleep 0.2
  done
  echo "$answer"
}
"""


@pytest.fixture
def watching(lab):
    """watching(FLAGS) starts a watcher, and gives a shell that has the helpers above."""

    def shell(commands):
        return lab.shell(HELPERS + commands).stdout

    def begin(flags):
        shell(f"""rm -rf /tmp/watched /tmp/changes
            pairqual watch --history /tmp/watched --listen 9464 {flags} &>/tmp/watch.log &
            echo $! >/tmp/watch.pid
            await '200 OK'""")
        return shell

    yield begin
    lab.shell("kill -KILL $(</tmp/watch.pid)", check=False)


def stopped(lab):
    """Stops the watcher, and gives its rounds and their report."""
    done = lab.shell("""pid=$(</tmp/watch.pid); kill $pid
        timeout 60 sh -c 'until grep -q "stopped by" /tmp/watch.log; do sleep 0.1; done'
        rm -rf watched; cp -r /tmp/watched .
        pairqual report /tmp/watched --check --format json""")
    return rounds_in(lab.folder / "watched"), json.loads(done.stdout)


def test_a_path_that_breaks_is_named_within_two_rounds_and_clears_by_itself(lab, watching):
    lab.shell("fabric 4")
    shell = watching("--interval 4s --on-finding 'echo $PAIRQUAL_CHANGE >>/tmp/changes'")
    count = "rounds=(/tmp/watched/watch-lab.0*); echo ${#rounds[@]}"
    before, reason, after, healed = shell(
        f"""drop_requests 1 2; {count}; await 'lab/rxe1 -> lab/rxe2'; {count}
            heal; date -u +%FT%T; await '200 OK' >/dev/null""").splitlines()
    assert " 503 " in reason and "path lab/rxe1 -> lab/rxe2" in reason
    assert int(after) - int(before) <= 2
    rounds, summary = stopped(lab)
    assert lab.shell("cat /tmp/changes").stdout.split() == ["appeared", "cleared"]
    [finding] = summary["findings"]
    assert (finding["kind"], finding["excuse"]) == ("path", "passing again")
    [pair] = [pair for pair in summary["history"]["pairs"] if pair["failed"]]
    assert pair["standing"] == "cleared" and not summary["synthetic"]
    assert finding["began"] < finding["ended"] and finding["began"] < healed < pair["last_pass"]
    assert any(list(folder.glob("faults/*.json")) for folder in rounds)


def test_it_follows_devices_that_change_vanish_and_come_back(lab, watching):
    lab.shell("fabric 3")
    shell = watching("--interval 2s --cases put.1k")
    shell("""rdma link delete rxe2
        await 'no longer there'
        rdma link add rxe2 type rxe netdev e2
        await '200 OK'
        sysctl -qw net.ipv4.conf.e1.promote_secondaries=1
        ip rule add pref 10 iif lo from 192.0.2.77 to 192.0.2.77 lookup local
        ip rule add pref 20 iif lo from 192.0.2.77 lookup 101
        ip address add 192.0.2.77/24 dev e1; ip address del 192.0.2.2/24 dev e1
        timeout 100 sh -c 'until grep -q "$0" /tmp/watch.log; do sleep 0.2; done' \\
          'changed: lab/rxe1 address: .* -> ::ffff:192.0.2.77'
        sleep 3; await '200 OK'""")
    rounds, summary = stopped(lab)
    assert {one["initiator"] for folder in rounds for one in attempts_of(folder)
            if one["case"] == "device.check"} == {"lab/rxe2"}
    assert summary["verdict"] == "pass"
