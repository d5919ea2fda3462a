"""Made-up runs of `--vary`, with the figures of a fast card."""

import itertools
import json
import random

from made_up_runs import write_run

SIZES = [2**power for power in range(1, 24)]


def fast_card(case, variant, noise):
    size, qps = int(variant.get("size", 65536)), int(variant.get("qps", 1))
    if case.startswith("lat"):
        median = (1.6 + size * 8e-3 / 390) * noise
        return {"request_bytes": size,
                "latency": {"p50_us": median, "p99_us": median + 0.9, "max_us": median + 14}}
    return {"request_bytes": size, "gbps": min(size * 8e-3 * 7 * qps, 390) * noise}


def write_sweep(path, devices, vary, change=lambda *_: {}, cases=("bw.put",), noise=0.02, **record):
    """`vary` has the values of each name. `change(initiator, target, variant, fields)` gives the
    fields that differ from a healthy attempt's, or None if it never ran."""
    variants = {}
    for case, values in itertools.product(cases, itertools.product(*vary.values())):
        variant = dict(sorted(zip(vary, map(str, values))))
        text = ",".join(name.replace("\\", "\\\\").replace("=", "\\=") + "="
                        + value.replace("\\", "\\\\").replace(",", "\\,")
                        for name, value in variant.items())
        variants[f"{case}[{text}]"] = (case, variant)
    draws = random.Random(1)

    def result(a, b, name):
        case, variant = variants[name]
        fields = {"case": case, "variant": variant, "workload": name,
                  **fast_card(case, variant, draws.gauss(1, noise))}
        changed = change(a, b, variant, fields)
        if changed and changed.get("outcome", "pass") != "pass":
            fields = {key: fields[key] for key in fields if key not in ("gbps", "latency")}
        return None if changed is None else {**fields, **changed}

    workloads = [{"case": name, "variant": variant, "digest": name}
                 for name, (_, variant) in variants.items()]
    return write_run(path, devices, result, cases=variants, workloads=workloads, **record)


def half_speed(initiator, target, from_size=0):
    return lambda a, b, variant, fields: {"gbps": fields["gbps"] / 2} if (
        (a, b) == (initiator, target) and "gbps" in fields
        and int(variant["size"]) >= from_size) else {}


def summary_of(pairqual, run):
    return json.loads(pairqual("report", run, "--format", "json").stdout)
