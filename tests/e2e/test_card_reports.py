"""What reports, doctor and histories say of copies between cards. The runtimes are doubles."""

import re
import tarfile

import pytest

from card_doubles import CardHost
from runs import Run

WORDS_OF_NETWORKS = re.compile(
    r"\b(cables?|switch ports?|VLANs?|MTU|GIDs?|P_Keys?|routes?|routing|PSN|RoCE|RDMA|packets?)\b")


@pytest.fixture
def copy(pairqual, tmp_path):
    def run(flags, backend="ascend", out="run", **settings):
        host = CardHost(tmp_path / "calls.jsonl", **settings)
        process = pairqual("run", "--backend", backend, "--host-name", "node1", *flags.split(),
                           "--out", tmp_path / out, env=host.environment)
        return Run(tmp_path / out, process)
    return run


@pytest.mark.parametrize("fault, kind", [
    ("corrupt:card=0:peer=1:min=2000", "path"),
    ("lose:card=1", "initiator"),
    ("fail:call=aclrtIpcMemImportByKey", None)])
def test_advice_does_not_speak_of_a_network(copy, pairqual, fault, kind):
    run = copy("--cases put.1k,put.64k --retests 1", cards=3, faults=fault).exited(1)
    assert kind is None or [finding[0] for finding in run.findings()] == [kind]
    for text in run.process.stdout, pairqual("explain", run.path).stdout:
        assert "next step" in text
        assert WORDS_OF_NETWORKS.findall(text) == [], text


def test_a_pass_clears_no_imported_failure_of_the_same_name(copy, pairqual, tmp_path):
    table = tmp_path / "native.csv"
    table.write_text("time,host,initiator,target,case,outcome\n"
                     "2024-01-05T10:00:00Z,node1,0,1,put.1k,fail\n")
    assert pairqual("import", table, "--out", tmp_path / "history/native").returncode == 0
    copy("--cases put.1k --repeat 10", out="history/copies").exited(0)
    assert pairqual("report", tmp_path / "history", "--check").returncode == 1
    diff = pairqual("diff", tmp_path / "history/native", tmp_path / "history/copies")
    assert "node1/0 -> node1/1: no longer tested" in diff.stdout


def test_a_level_holds_only_what_copies_can_do_and_a_named_case_says_why_not(copy):
    planned = copy("--level full --dry-run").exited(0).process.stdout
    assert "put.chunked" in planned and "send.recv" not in planned
    named = copy("--from 0 --to 1 --cases send.recv,put.inline", out="named").exited(3)
    assert {(a["outcome"], a["reason"].split(",")[0]) for a in named.attempts()} == {
        ("skip", "needs SEND"), ("skip", "needs inline data")}


def test_doctor_shows_cards_and_their_peer_access(pairqual, tmp_path):
    host = CardHost(tmp_path / "calls.jsonl", cards=3, faults="no-peer:card=0:peer=1")
    doctor = pairqual("doctor", "--backend", "cuda", env=host.environment)
    assert doctor.returncode == 0, doctor.stdout
    assert re.findall(r"^  (\d) .* (\S+)$", doctor.stdout, re.M) == [
        ("0", "2"), ("1", "0,2"), ("2", "0,1")]
    assert "3 cards" in doctor.stdout


def test_an_anonymous_bundle_has_no_uuid_of_a_card(copy, pairqual, tmp_path):
    run = copy("--cases put.1k", backend="cuda").exited(0)
    uuid = run.json("run.json")["inventories"][0]["hosts"][0]["devices"][0]["guid"]
    assert uuid.startswith("GPU-")
    assert pairqual("bundle", run.path, "--anonymize", "-o", tmp_path / "a.tar.gz").returncode == 0
    with tarfile.open(tmp_path / "a.tar.gz") as archive:
        files = [archive.extractfile(member).read() for member in archive if member.isfile()]
    assert files and not any(uuid[4:].encode() in content for content in files)
