"""What scripts can see of a pairqual. record_release.py and test_release_promises.py both look
through these functions, one at a release and the other at today's program. No sentence is seen."""

import csv
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urljoin

from runs import DATA

COUNTS = ("passed", "failed", "skipped", "errors")
# The labels of metrics whose values are fixed words, so that an alert can match them.
FIXED_LABELS = {"verdict", "status", "standing", "outcome", "kind", "severity", "excuse",
                "directed", "synthetic"}


def shell(program, commands, folder):
    """Runs bash in the folder, which it makes, with the program on PATH as pairqual."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as programs:
        (Path(programs) / "pairqual").symlink_to(program)
        return subprocess.run(
            ["bash", "-c", commands], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True,
            text=True, timeout=300,
            env={**os.environ, "PATH": f"{programs}:{os.environ['PATH']}", "DATA": str(DATA)})


def settings_in(folder):
    """The names under which the runs in a folder recorded their flags."""
    return {name for record in folder.rglob("run.json")
            for name in json.loads(record.read_text())["settings"]}


def fields_of(value, path):
    if isinstance(value, dict):
        yield f"{path} object"
        for key, member in value.items():
            yield from fields_of(member, f"{path}.{key}")
    elif isinstance(value, list):
        yield f"{path} array"
        for item in value:
            yield from fields_of(item, f"{path}[]")
    else:
        kinds = {str: ["string"], bool: ["boolean"], int: ["number", "integer"], float: ["number"]}
        yield from (f"{path} {kind}" for kind in kinds.get(type(value), ["null"]))


def metrics_of(text):
    for name, labels in re.findall(r"^(\w+)\{(.*)\} ", text, re.MULTILINE):
        values = dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels))
        # One more label makes another series, so the whole set counts.
        yield f"{name}{{{','.join(sorted(values))}}}"
        yield from (f"{name} {label}={values[label]}" for label in FIXED_LABELS & set(values))


def written_in(folder):
    """The files under a folder, with their JSON fields and types, CSV columns and metrics."""
    seen = set()
    for path in filter(Path.is_file, folder.rglob("*")):
        name = re.sub(r"\d{8}-\d{6}-[-0-9a-f]+", "ID", str(path.relative_to(folder)))
        seen.add(name)
        if path.suffix in (".json", ".jsonl"):
            text = path.read_text()
            for document in text.splitlines() if path.suffix == ".jsonl" else [text]:
                seen.update(fields_of(json.loads(document), f"{name} "))
        elif path.suffix == ".csv":
            columns = next(csv.reader(path.read_text().splitlines()))
            seen.update(f"{name} column {place} {column}" for place, column in enumerate(columns))
        elif path.suffix == ".prom":
            seen.update(f"{name} {metric}" for metric in metrics_of(path.read_text()))
    return seen


def described_in(folder):
    """The fields, types and values of a folder of schemas, whatever their $defs are called."""
    schemas = {path.name: json.loads(path.read_text()) for path in folder.iterdir()}

    def walk(schema, file, path):
        if "$ref" in schema:
            other, _, pointer = urljoin(file, schema["$ref"]).partition("#/")
            target = schemas[other]
            for key in pointer.split("/"):
                target = target[key]
            yield from walk(target, other, path)
        yield from (f"{path} {key} {schema[key]}" for key in ("type", "format", "const")
                    if key in schema)
        yield from (f"{path} = {value}" for value in schema.get("enum", schema.get("examples", [])))
        yield from (f"{path}.{key} required" for key in schema.get("required", []))
        for key, member in schema.get("properties", {}).items():
            yield from walk(member, file, f"{path}.{key}")
        for key, step in ("items", "[]"), ("additionalProperties", ".*"):
            if key in schema:
                yield from walk(schema[key], file, path + step)

    return {fact for file, schema in schemas.items() for fact in walk(schema, file, f"{file} ")}


def counts_of(summary):
    """What a summary.json counts and concludes."""
    def pick(record, *names):
        return {name: record.get(name) for name in names}

    counts = pick(summary, "verdict", "synthetic", "devices", "cases")
    counts["coverage"] = pick(
        summary["coverage"], "possible_pairs", "tested_pairs", "untested_pairs")
    counts["findings"] = [pick(finding, "kind", "severity", "devices", "passed", "failed", "errors")
                          for finding in summary["findings"]]
    counts["untested devices"] = [each["device"] for each in summary["untested_devices"]]
    counts["load"] = [pick(each, "case", "load_round", "pairs") for each in summary.get("load", [])]
    for pair in summary["pairs"]:
        name = "{initiator} {target} directed={directed}".format(**pair)
        counts[name] = pick(pair, "status", *COUNTS)
        for case in pair["cases"]:
            counts[f"{name} {case['case']}"] = pick(case, "status", *COUNTS, "not_applicable")
    if history := summary.get("history"):
        counts["history"] = pick(history, "runs", "attempts")
        for pair in history["pairs"]:
            name = "history {initiator} {target} directed={directed}".format(**pair)
            counts[name] = pick(pair, "standing", "passed", "failed")
    return counts
