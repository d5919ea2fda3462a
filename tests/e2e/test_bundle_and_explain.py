"""`bundle` and `explain`: what a user hands to a vendor, and reads before that."""

import json
import tarfile

import pytest

from made_up_runs import cluster, five_to_six, write_run


@pytest.fixture
def run(tmp_path):
    path = write_run(tmp_path / "r1", cluster(2, 8), five_to_six, labels={"rack": "NODE2-top"},
                     log="node1.corp.example: no route to 192.168.0.7 via 0c:42:a1:12:34:56")
    (path / "output").mkdir()
    (path / "output" / "node1.log").write_text("connected to node2 at 192.168.0.9\n")
    (path / "output" / "core").write_bytes(b"\0node1")
    (path / "report.html").write_text("a stale report of node1")
    return path


def unpack(pairqual, tmp_path, *arguments):
    """The bundle's files by name, after unpacking it into the test's folder."""
    done = pairqual("bundle", *arguments)
    assert done.returncode == 0, done.stderr
    with tarfile.open(tmp_path / done.stdout.strip(), "r:gz") as archive:
        assert all(m.isfile() and m.name.startswith("pairqual-r1/") for m in archive)
        archive.extractall(tmp_path)
        return done, {m.name.split("/", 1)[1]: archive.extractfile(m).read() for m in archive}


def test_a_bundle_holds_the_run_as_it_is_with_fresh_reports(pairqual, tmp_path, run):
    _, files = unpack(pairqual, tmp_path, run)
    for name in ("run.json", "attempts.jsonl", "output/core", "faults/r1-160.json"):
        assert files[name] == (run / name).read_bytes()
    assert files["report.html"].startswith(b"<!DOCTYPE html>")
    assert b"pairqual explain pairqual-r1 " in files["report.md"]
    assert b"QP number" in files["report.md"]
    assert pairqual("report", "pairqual-r1", "--check").returncode == 1


@pytest.mark.parametrize("then, now, aliases, code", [
    ("node1.example.com", "node1", {"host1"}, 0),
    ("node1", "NODE1", {"host1"}, 0),
    ("node1.a.example", "node1.b.example", {"host1", "host2"}, 1),
])
def test_an_anonymized_history_has_as_many_hosts_as_the_real_one(
        pairqual, tmp_path, then, now, aliases, code):
    job = ("exec", "--pair", "0,1", "--name", "t", "--retests", 0, "--host-name")
    assert pairqual(*job, then, "--out", "h/a", "--", "test", "{initiator}", "=", 1).returncode == 1
    assert pairqual(*job, now, "--out", "h/b", "--repeat", 12, "--", "true").returncode == 0
    assert pairqual("report", "h", "--check").returncode == code
    made = pairqual("bundle", "h", "--anonymize", "-o", "b.tgz")
    assert {line.split()[1] for line in made.stderr.splitlines() if "replaces" in line} == aliases
    with tarfile.open(tmp_path / "b.tgz") as archive:
        archive.extractall(tmp_path / "unpacked")
    report = pairqual("report", "unpacked", "--check")
    assert report.returncode == code and "node1" not in report.stdout.lower()


def test_an_anonymized_bundle_tells_the_same_story_with_no_name_left(pairqual, tmp_path, run):
    done, files = unpack(pairqual, tmp_path, run, "--anonymize")
    everything = b"\n".join([*files.values(), *map(str.encode, files)]).lower()
    for secret in (b"node1", b"node2", b"corp.example", b"192.168.", b"c0a8:", b"0c42:", b"0c:42:",
                   str(tmp_path).lower().encode(), b"pairqual-bundle-"):
        assert secret not in everything
    assert "host2 replaces node2" in done.stderr and "left out output/core" in done.stderr
    assert files["output/host1.log"] == b"connected to host2 at 240.0.1.9\n"
    [finding] = json.loads(files["summary.json"])["findings"]
    assert (finding["kind"], finding["devices"]) == ("path", ["host1/mlx5_5", "host1/mlx5_6"])
    story = pairqual("explain", "pairqual-r1").stdout
    assert "::ffff:240.0.1.7" in story and "host1: no route to 240.0.1.7" in story
    assert b"28.36.1010" in files["report.md"]


def test_a_damaged_run_does_not_pass_for_being_bundled(pairqual, tmp_path):
    run = write_run(tmp_path / "r1", cluster(1, 2), lambda *_: {})
    with open(run / "attempts.jsonl", "a") as journal:
        journal.write('{"id": "r1-9", "initiator": "node1/ml')
    _, files = unpack(pairqual, tmp_path, run, "--anonymize")
    assert json.loads(files["summary.json"])["verdict"] == "incomplete"
    assert not any(b"node1" in text or b"pairqual-bundle-" in text for text in files.values())


def test_a_bundle_follows_no_link_and_overwrites_nothing(pairqual, tmp_path, run):
    (tmp_path / "private").write_text("not for the vendor")
    (run / "link").symlink_to(tmp_path / "private")
    done, files = unpack(pairqual, tmp_path, run)
    assert "link" not in files and "left out link" in done.stderr
    again = pairqual("bundle", run, "--output", "private")
    assert again.returncode == 2 and "exists" in again.stderr
    assert (tmp_path / "private").read_text() == "not for the vendor"


@pytest.mark.parametrize("command", ["bundle", "explain"])
def test_a_folder_that_is_no_run_is_refused(pairqual, tmp_path, command):
    done = pairqual(command, tmp_path)
    assert done.returncode == 2 and "not a run directory" in done.stderr


def test_the_command_that_a_finding_gives_explains_its_fault(pairqual, run):
    [finding] = json.loads(pairqual("report", run.name, "--format", "json").stdout)["findings"]
    done = pairqual(*finding["evidence"].split()[1:])
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("put.1k node1/mlx5_5 -> node1/mlx5_6: stall")
    assert "What that rules out" in done.stdout and "pairqual run " in done.stdout
    assert pairqual("explain", run, "--from", "9").returncode == 2
