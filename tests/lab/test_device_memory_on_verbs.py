"""--memory cuda on Soft-RoCE, with the double of CUDA's library."""

from card_doubles import CardHost
from runs import short


def with_cards(memory, faults=""):
    variables = CardHost("/dev/null", 3, faults, memory).environment
    return "env " + " ".join(f"{name}={value}" for name, value in variables.items())


def test_every_byte_is_verified_in_memory_that_was_registered_by_its_address(lab):
    lab.shell("fabric 2")
    run = lab.run("--from 0 --to 1 --cases put.1k,get.1k,put.64k,get.64k,send.*,atomic.* "
                  "--vary memory=host,cuda", with_cards("peermem")).exited(0)
    host, cuda = (run.attempts(variant={"memory": kind}) for kind in ("host", "cuda"))
    assert [a["bytes_verified"] for a in cuda] == [a["bytes_verified"] for a in host]
    assert all(a["bytes_verified"] >= a["bytes"] > 0 for a in cuda)
    assert {gpu["route"] for a in cuda for gpu in a["gpus"].values()} == {"peer-memory"}


def test_the_kernel_refuses_a_dma_buf_and_that_is_no_fault_of_a_device(lab):
    lab.shell("fabric 2")
    run = lab.run("--cases put.1k --memory cuda", with_cards("dmabuf")).exited(3)
    assert {(a["outcome"], a["bytes_verified"]) for a in run.attempts()} == {("error", 0)}
    (finding,) = run.json("summary.json")["findings"]
    assert finding["kind"] == "environment" and "nvidia_peermem" in finding["next_step"]
    assert "ibv_reg_mr: Bad address" in finding["summary"]
    assert "ibv_reg_dmabuf_mr: Operation not supported" in finding["summary"]


def test_host_memory_tells_a_bad_gpu_from_a_bad_path(lab):
    flags = "--cases put.1k --memory cuda --retests 1 --error-wait 0 --stall-timeout 0.5"
    lab.shell("fabric 3")
    run = lab.run(flags, with_cards("peermem", "corrupt-upload:card=2")).exited(1)
    assert run.findings() == [("gpu", "rxe2")]
    assert list(map(short, run.json("summary.json")["findings"][0]["gpus"])) == ["00ca:1c:00.0"]
    lab.shell("drop_requests 0 1")
    run = lab.run(flags, with_cards("peermem")).exited(1)
    assert run.findings() == [("path", "rxe0", "rxe1")]
