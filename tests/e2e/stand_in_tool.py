#!/usr/bin/python3 -S
"""Stands in for the tool whose name it is given. It prints that tool's shapes, and moves no data.

Each start is logged in the file $CALLS. $MODE chooses how it goes wrong, on the pair of $BAD_PAIR
or else on all."""

import os
import socket
import sys
import time

NAME, WORDS, ENV = os.path.basename(sys.argv[0]), sys.argv[1:], os.environ
PAIR = f"{ENV.get('PAIRQUAL_INITIATOR')},{ENV.get('PAIRQUAL_TARGET')}"
MODE = ENV.get("MODE", "") if ENV.get("BAD_PAIR", PAIR) == PAIR else ""
RULE = "-" * 87


def after(flag):
    return WORDS[WORDS.index(flag) + 1]


def leave(text, code):
    print(text)
    sys.exit(code)


def meet(is_server, port):
    if is_server:
        with socket.create_server(("127.0.0.1", int(port))) as listener:
            print("* Waiting for client to connect... *" * NAME.startswith("ib_"), flush=True)
            listener.accept()
    else:
        socket.create_connection(("127.0.0.1", int(port)), timeout=10)


def two_rising_cards():
    first, second = map(int, ENV["ASCEND_RT_VISIBLE_DEVICES"].split(","))
    if first >= second:
        leave("acl interface return err main.cc:1, retcode: 107001", 1)


def perftest():
    is_server = WORDS[-1] != "127.0.0.1"
    if MODE == "old":
        print(f"{NAME}: unrecognized option '--data_validation'")
        leave(" Parser function exited with Error", 1)
    meet(is_server, after("-p"))
    if MODE == "completion" and not is_server:
        leave(" Completion with error at client\n Failed status 12: wr_id 0 syndrom 0x81", 17)
    sizes = [2, 4096, 65536] if "-a" in WORDS else [65536]
    if NAME.endswith("_lat"):
        print(" #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]"
              "    t_stdev[usec]   99% percentile[usec]   99.9% percentile[usec] ")
        for size in sizes:
            print(f" {size}       1000          1.70           4.10         1.80     \t       1.81"
                  "        \t0.02   \t\t1.90    \t\t4.10   ")
    else:
        print(" #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]")
        for size in sizes:
            gbps = 0 if MODE == "zero" else size / 1024
            gbps /= 4 if MODE == "slow-4096" and size == 4096 else 1
            print(f" {size:<7}    5000             99.00              {gbps:.6f}  \t\t   0.176")
    print(RULE)
    if "--data_validation" in WORDS and is_server == ("write" in NAME) and MODE != "silent":
        place = "error(s), first at QP 0, Chunk 0, Offset 0 (expected 0x01, got 0x00)"
        print("VALIDATION:", {"wrong": f"FAILED - 3 {place}", "none": f"FAILED - 0 {place}"}.get(
            MODE, "PASSED - 39 chunks, 327155712 bytes [races=3, skips=42]"))


def nccl():
    if MODE == "no-gpu":
        leave("node1: Test CUDA failure common.cu:941 'invalid device ordinal'", 2)
    print("# nccl-tests version 2.17.9 nccl-headers=22803 nccl-library=22707")
    print(f"# Collective test starting: {NAME}")
    print("# nThread 1 nGpus 2 minBytes 1048576 maxBytes 268435456 step: 4(factor) warmup iters: 1 "
          "iters: 20 agg iters: 1 validation: 1 graph: 0\n#\n# Using devices")
    buses = ["1a", "40", "53"][:int(ENV.get("RANKS", 2))]
    for rank, bus in enumerate(buses):
        print(f"#  Rank  {rank} Group  0 Pid   2002 on      node1 device  {rank} [0000:{bus}:00] "
              "NVIDIA H100 80GB HBM3")
    print("#       size         count      type   redop    root     time   algbw   busbw #wrong"
          "     time   algbw   busbw #wrong")
    wrong, again = {"unchecked": ("N/A", "N/A"), "wrong": (0, 12)}.get(MODE, (0, 0))
    bus = "0.00" if MODE == "one-gpu" else "40.00"
    for size, us in (1048576, "43.15"), (268435456, "108861"):
        print(f"{size:12}  {size // 4:12}     float     sum      -1  {us}   22.93   {bus}"
              f"      {wrong}  {us}   22.81   42.78      {again}")
    if MODE != "cut":
        print(f"# Out of bounds values : {'1 FAILED' if again == 12 else '0 OK'}")
        print(f"# Avg bus bandwidth    : {bus} \n#\n# Collective test concluded: {NAME}")


def hccl():
    two_rising_cards()
    print("the minbytes is 1048576, maxbytes is 2097152, iters is 20, warmup_iters is 5")
    print("data_size(Bytes): | aveg_time(us): | alg_bandwidth(GB/s): | check_result:")
    print("1048576           | 1778.30        | 0.54916              | success")
    if MODE == "died":
        leave("hccl interface return err ./src/x.cc:140, retcode: 9 ", 0)
    if MODE == "other-rank":
        print("total err is 512\nrank id 1, check result failed")
    result = {"unchecked": "NULL", "wrong": "failed"}.get(MODE, "success")
    print(f"2097152           | 1763.30        | 1.25000              | {result}")


def hixl_example():
    with socket.create_server(("127.0.0.1", 16000)):
        time.sleep(0.05)
    if MODE == "no-card":
        print("hixl_example_d2rd.cpp:155 aclError:107001")
    print("[INFO] Connect success\n[INFO] Transfer completed")
    if MODE == "wrong":
        leave("[ERROR] Verify 127.0.0.1:16001 dev_buf failed, expected 0xAA", 255)
    print("[INFO] Verify success")
    if MODE == "disconnect":
        print("[ERROR] Disconnect 127.0.0.1:16000->127.0.0.1:16001 failed, ret=103901, errmsg:")


def hixl_bench():
    meet("--role=target" in WORDS, 26001)
    if "--role=target" in WORDS:
        leave("[INFO] target done", 0)
    if MODE == "wrong" and {"--read_verify=true", "--op=read"} <= set(WORDS):
        print("[WARN] read verify mismatch at loop 1/3 step 0 block_size 134217728 offset 0: "
              "expected 'S'(0x53) got 0x43")
    print("[INFO] Transfer success, loop 3/3, step 0, block size: 128 MiB, transfer num: 1, "
          "time cost: 2684 us, throughput: 50.000 GB/s")


def urma():
    meet("-S" not in WORDS, after("-P"))
    if MODE == "completion":
        print("Failed CR status, id:0, status:9.")
    print(" bytes   iterations  BW peak[MB/sec]  BW average[MB/sec]  MsgRate[Mpps]")
    print(" 65536   5000        38907.20         1000.00             0.038902")


def googletest():
    if "ASCEND_RT_VISIBLE_DEVICES" in ENV:
        two_rising_cards()
    if MODE == "no-tests":
        leave("[==========] Running 0 tests from 0 test suites.\n[  PASSED  ] 0 tests.", 0)
    print("[ RUN      ] Link.Put")
    print({"few-cards": "[SKIP] Need 2 NPU(s), have 1", "fault": "sub_class=7"}.get(MODE, ""))
    print("[       OK ] Link.Put (1 ms)\n[  PASSED  ] 1 test.")


with open(ENV.get("CALLS", os.devnull), "a") as log:
    cards = [f"{key}={ENV[key]}" for key in ENV if key.endswith("_VISIBLE_DEVICES")]
    print(*cards, NAME, *WORDS, file=log)
if NAME.startswith("mpirun"):
    os.execvp(WORDS[2], WORDS[2:])
{"all_reduce_perf": nccl, "all_reduce_test": hccl, "hixl_example_d2rd": hixl_example,
 "hixl_comm_bench": hixl_bench, "urma_perftest": urma, "link_test": googletest,
 }.get(NAME, perftest)()
