"""domains.mixed, with sim in the place of verbs, beside libfabric's real shm provider."""

MIXED = "--from 0 --to 1 --cases domains.mixed"


def test_both_domains_carry_verified_data(sim):
    (attempt,) = sim(MIXED).exited(0).attempts(case="domains.mixed")
    assert attempt["bytes_verified"] >= attempt["bytes"] > 5 << 20


def test_a_dead_path_is_not_hidden_by_the_second_backend(sim):
    run = sim(f"{MIXED} --inject stall:0:1 --retests 0 --stall-timeout 500ms --error-wait 1ms")
    assert run.exited(1).attempts(case="domains.mixed")[0]["fault"] == "stall"


def test_the_second_backend_has_sent_the_later_sizes_before_the_pair_can_be_blamed(sim):
    (attempt,) = sim(f"{MIXED} --inject connect:0:1 --retests 0").exited(1).attempts()
    assert (attempt["fault"], attempt["bytes_verified"]) == ("connect", (1 << 20) + (64 << 10))


def test_without_libfabric_it_is_no_pass_and_blames_no_device(sim, tmp_path):
    (tmp_path / "libfabric.so.1").write_text("not a library")
    run = sim("--sim-devices 3 --cases put.1k,domains.mixed",
              env={"LD_LIBRARY_PATH": str(tmp_path)}).exited(3)
    assert {attempt["outcome"] for attempt in run.attempts(case="domains.mixed")} == {"error"}
    assert len(run.attempts(case="put.1k", outcome="pass")) == 6
    assert "libfabric" in run.attempts(case="domains.mixed")[0]["reason"]


def test_without_verbs_it_is_no_pass(pairqual):
    done = pairqual("run", "--backend", "libfabric", "--provider", "shm", "--out", "run",
                    "--cases", "domains.mixed")
    assert done.returncode == 3
    assert "--backend verbs" in done.stdout + done.stderr


def test_no_wildcard_or_level_brings_it_in(pairqual):
    for chosen in ("--level", "full"), ("--cases", "domains.*"):
        listed = pairqual("cases", *chosen).stdout
        assert "domains.lifecycle" in listed and "domains.mixed" not in listed
