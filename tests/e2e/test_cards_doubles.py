"""The doubles refuse what they claim to. Otherwise a log with no broken rule would mean nothing."""

import os
import signal
import subprocess
import sys

import pytest

from card_doubles import CardHost

pytestmark = pytest.mark.unsanitized

# Each prelude leaves `own`, 4096 bytes on card 0, `stream` and `event`. peer(CODE) runs CODE in
# another process, on card 1, with the `key` that share() made.
COMMON = """
import os, subprocess, sys
from ctypes import *
CARD = int(os.environ.get("CARD", 0))
own, seen, stream, event, context = (c_void_p() for _ in range(5))
size, state = c_size_t(4096), c_int()
def peer(code):
    other = subprocess.Popen(
        [sys.executable, "-c", os.environ["PRELUDE"] + code + "; print(flush=True); input()"],
        env={**os.environ, "CARD": "1", "KEY": bytes(key).hex()},
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert other.stdout.readline()
    return other
class Key(Structure):
    _fields_ = [("bytes", c_ubyte * KEY_BYTES)]
key = Key.from_buffer_copy(bytes.fromhex(os.environ.get("KEY", "00" * KEY_BYTES)))
"""
PRELUDES = {
    "cuda": "KEY_BYTES = 64" + COMMON + """
r = CDLL("libcuda.so.1")
r.cuInit(0); r.cuDevicePrimaryCtxRetain(byref(context), CARD); r.cuCtxSetCurrent(context)
r.cuMemAlloc_v2(byref(own), size); r.cuStreamCreate(byref(stream), 1)
r.cuEventCreate(byref(event), 2)
share = lambda: r.cuIpcGetMemHandle(byref(key), own)
take = lambda: r.cuIpcOpenMemHandle_v2(byref(seen), key, 1)
copy = lambda to, source, n: r.cuMemcpyDtoDAsync_v2(to, source, c_size_t(n), stream)
record = lambda: r.cuEventRecord(event, stream)
ended = lambda: r.cuEventQuery(event) == 0
write = lambda data: (r.cuMemcpyHtoD_v2(own, data, c_size_t(1)), r.cuStreamSynchronize(None))
read = lambda to: r.cuMemcpyDtoH_v2(to, own, c_size_t(2))
free = lambda: r.cuMemFree_v2(own)
""",
    "ascend": "KEY_BYTES = 65" + COMMON + """
r = CDLL("libascendcl.so")
r.aclInit(None); r.aclrtSetDevice(CARD); r.aclrtMalloc(byref(own), size, 0)
r.aclrtCreateStream(byref(stream)); r.aclrtCreateEventExWithFlag(byref(event), 2)
share = lambda anyone=1: r.aclrtIpcMemGetExportKey(
    own, size, byref(key), c_size_t(65), c_uint64(anyone))
take = lambda: r.aclrtIpcMemImportByKey(byref(seen), byref(key), c_uint64(0))
copy = lambda to, source, n: r.aclrtMemcpyAsync(to, c_size_t(n), source, c_size_t(n), 3, stream)
record = lambda: r.aclrtRecordEvent(event, stream)
ended = lambda: r.aclrtQueryEventStatus(event, byref(state)) == 0 and state.value == 1
write = lambda data: r.aclrtMemcpy(own, size, data, c_size_t(1), 1)
read = lambda to: r.aclrtMemcpy(to, size, own, c_size_t(2), 2)
free = lambda: r.aclrtFree(own)
""",
}


def drive(tmp_path, vendor, code, **settings):
    host = CardHost(tmp_path / "log", **settings)
    process = subprocess.run(
        [sys.executable, "-c", PRELUDES[vendor] + code], text=True, capture_output=True, timeout=60,
        env={**os.environ, **host.environment, "PRELUDE": PRELUDES[vendor]})
    return host, process


@pytest.mark.parametrize("vendor, code, rule", [
    *((vendor, code, rule) for vendor in PRELUDES for code, rule in [
        ("free(); assert free()", "not the start of a live allocation"),
        ("assert copy(own, own, 4097)", "not inside one allocation"),
        ("share(); assert take()", "opened its own handle"),
        ("copy(own, own, 1); assert free()", "while a copy used it"),
    ]),
    ("cuda", "r.cuCtxSetCurrent(None); assert free()", "no current context"),
    ("cuda", "share(); other = peer('assert not take()'); assert free();"
     "other.kill(); other.wait(); assert not free()", "freed while it was imported"),
    ("ascend", "share(); other = peer('assert not take()'); assert r.aclrtIpcMemClose(byref(key))",
     "closed a key while it was imported"),
    ("ascend", "share(); assert free()", "before its key was closed"),
    ("ascend", "share(0); peer('assert take()')", "has not allowed this process"),
    ("ascend", "share(); peer('take(); assert copy(seen, own, 1)')", "peer access is not enabled"),
])
def test_a_broken_rule_is_refused_and_logged(tmp_path, vendor, code, rule):
    host, process = drive(tmp_path, vendor, code)
    assert process.returncode == 0, process.stderr
    assert [rule in broken for broken in host.broken_rules()] == [True]


@pytest.mark.parametrize("vendor", PRELUDES)
def test_a_copy_moves_nothing_until_its_event_says_so(tmp_path, vendor):
    host, process = drive(tmp_path, vendor, """
got = create_string_buffer(2)
write(b"x"); copy(c_void_p(own.value + 1), own, 1); record()
assert not ended(); read(got); assert got.raw != b"xx"
assert ended(); read(got); assert got.raw == b"xx"
""")
    assert (process.returncode, host.broken_rules()) == (0, []), process.stderr


@pytest.mark.parametrize("vendor, memory, status", [
    ("cuda", "device", -signal.SIGSEGV), ("ascend", "device", -signal.SIGSEGV),
    ("cuda", "dmabuf", -signal.SIGSEGV), ("cuda", "peermem", 0),
])
def test_the_host_can_touch_only_peer_memory(tmp_path, vendor, memory, status):
    code = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); string_at(own, 1)"
    assert drive(tmp_path, vendor, code, memory=memory)[1].returncode == status
