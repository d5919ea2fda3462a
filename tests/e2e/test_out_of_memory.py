"""A command that the kernel kills for memory. The kernel's count is a file of the test's own."""

import pytest

OWN_COUNT = ("unshare", "--map-root-user", "--mount", "sh", "-ec",
             'echo oom_kill 4 >vmstat; mount --bind vmstat /proc/vmstat; exec "$@"', "sh")
RISE = "echo oom_kill 5 >vmstat; "
ONE_WAY = "--from 0 --to 1 --retests 0 --fault-pattern sub_class="


@pytest.mark.parametrize("script, outcome", [
    (RISE + "kill -KILL $$", "error"),
    (RISE + "exit 137", "error"),
    ("kill -KILL $$", "fail"),
    (RISE + "exit 1", "fail"),
    (RISE + "echo sub_class=S3; kill -KILL $$", "fail"),
    (RISE + "true", "pass"),
])
def test_only_a_kill_that_the_kernel_counted_is_the_environments(execute, script, outcome):
    run = execute(ONE_WAY, script, launcher=OWN_COUNT)
    assert [attempt["outcome"] for attempt in run.attempts()] == [outcome]
    run.exited({"pass": 0, "fail": 1, "error": 3}[outcome])


def test_a_client_is_not_blamed_for_its_killed_server(execute):
    server = f"sh -c 'echo ready; until [ -e begun ]; do sleep 0.05; done; {RISE} kill -KILL $$'"
    client = "touch begun; until grep -q 5 vmstat; do sleep 0.05; done; echo sub_class=S3; exit 1"
    run = execute(f"{ONE_WAY} --timeout 60s --server-ready output:ready", client,
                  "--server", server, launcher=OWN_COUNT).exited(3)
    assert run.findings() == [("environment", "1")]
    assert "killed the server because memory ran out" in run.attempts()[0]["reason"]
