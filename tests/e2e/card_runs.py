"""Runs on the doubles of the cards' runtimes."""

import itertools

from card_doubles import CardHost
from runs import Run

VENDORS = ["cuda", "ascend"]
# Each vendor's name for one call.
CALLS = {
    "start": {"cuda": "cuInit", "ascend": "aclInit"},
    "open": {"cuda": "cuDevicePrimaryCtxRetain", "ascend": "aclrtSetDevice"},
    "allocate": {"cuda": "cuMemAlloc_v2", "ascend": "aclrtMalloc"},
    "import": {"cuda": "cuIpcOpenMemHandle_v2", "ascend": "aclrtIpcMemImportByKey"},
    "copy": {"cuda": "cuMemcpyDtoDAsync_v2", "ascend": "aclrtMemcpyAsync"},
    "poll": {"cuda": "cuEventQuery", "ascend": "aclrtQueryEventStatus"},
    "free": {"cuda": "cuMemFree_v2", "ascend": "aclrtFree"},
    "close": {"cuda": "cuDevicePrimaryCtxRelease_v2", "ascend": "aclrtResetDevice"},
}
VISIBLE = {"cuda": "CUDA_VISIBLE_DEVICES", "ascend": "ASCEND_RT_VISIBLE_DEVICES"}


class Cards:
    """One vendor's backend. Calling it gives a finished Run that broke no rule of the runtime."""

    def __init__(self, vendor, pairqual, folder):
        self.vendor = vendor
        self.pairqual = pairqual
        self.folder = folder
        self.numbers = itertools.count()

    def call(self, role):
        return CALLS[role][self.vendor]

    def __call__(self, flags, env=None, launcher=(), **settings):
        number = next(self.numbers)
        out = self.folder / f"run{number}"
        host = CardHost(self.folder / f"calls{number}.jsonl", **settings)
        # Card locks belong to a network namespace, and one test makes many runs at once.
        launcher = launcher or ("unshare", "--map-current-user", "--net")
        process = self.pairqual("run", "--backend", self.vendor, "--out", out, *flags.split(),
                                env={**host.environment, **(env or {})}, launcher=launcher)
        assert host.broken_rules() == [], (settings, process.stdout)
        run = Run(out, process)
        run.host = host
        return run


def words(process):
    return " ".join((process.stdout + process.stderr).split())
