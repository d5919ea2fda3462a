"""The schemas in schemas/ accept what the program writes, and describe all of it."""

import json
import re
import tarfile
from urllib.parse import urljoin

import jsonschema
import pytest

from runs import DATA, ROOT
from written_runs import RunFolder, on_path

SCHEMAS = {path.name: json.loads(path.read_text()) for path in (ROOT / "schemas").iterdir()}

# Where the structs that each schema describes are declared.
SOURCES = {
    "run": ["matrix/records/run_record.hpp", "matrix/records/inventory.hpp",
            "matrix/records/workload.hpp"],
    "attempt": ["matrix/records/attempt.hpp", "matrix/records/variant.hpp"],
    "evidence": ["matrix/records/evidence.hpp", "matrix/records/queue_evidence.hpp"],
    "summary": ["matrix/records/summary.hpp", "matrix/records/finding.hpp",
                "matrix/records/varied_case.hpp", "matrix/records/trend.hpp",
                "matrix/records/history.hpp", "matrix/records/device_health.hpp"],
    "removed": ["matrix/records/round_counts.hpp"],
    "diff": ["matrix/diff/diff.hpp"],
    "cases": ["harness/cli/cases_command.cpp"],
    "doctor": ["harness/doctor/examination.hpp", "harness/inventory/host_health.hpp",
               "harness/inventory/flow_control.hpp", "harness/inventory/gpu_access.hpp"],
}
# These are made from an inventory, but only a summary stores them.
ONLY_IN_SUMMARY = r"(?ms)^struct (?:FactChange|Placement) \{.*?^\};"


def source_of(schema):
    source = "".join((ROOT / path).read_text() for path in SOURCES[schema])
    if schema == "summary":
        inventory = (ROOT / "matrix/records/inventory.hpp").read_text()
        return source + "".join(re.findall(ONLY_IN_SUMMARY, inventory))
    return re.sub(ONLY_IN_SUMMARY, "", source)


def follow(reference, file):
    """The file that a $ref leads to, and the schema there."""
    file, _, pointer = urljoin(file, reference).partition("#/")
    schema = SCHEMAS[file]
    for key in pointer.split("/"):
        schema = schema[key]
    return file, schema


def undescribed(value, schema, file, path=""):
    """The fields and listed values that a schema allows only because it allows new ones."""
    chain = [(file, schema)]
    while "$ref" in chain[-1][1]:
        chain.append(follow(chain[-1][1]["$ref"], chain[-1][0]))
    if isinstance(value, list):
        for item in value:
            yield from undescribed(item, schema["items"], file, path + "[]")
    elif isinstance(value, dict):
        for key, member in value.items():
            for owner, link in chain:
                if part := link.get("properties", {}).get(key, link.get("additionalProperties")):
                    yield from undescribed(member, part, owner, f"{path}.{key}")
                    break
            else:
                yield f"{path}.{key}"
    elif value not in schema.get("examples", [value]):
        yield f"{path}={value}"


def validate(name, document):
    file = f"{name}.schema.json"
    store = {f"file:///{other}": schema for other, schema in SCHEMAS.items()}
    resolver = jsonschema.RefResolver(f"file:///{file}", SCHEMAS[file], store=store)
    times = jsonschema.FormatChecker(formats=())
    times.checks("date-time")(
        lambda text: re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", str(text)))
    jsonschema.Draft202012Validator(
        SCHEMAS[file], resolver=resolver, format_checker=times).validate(document)


def check(name, text):
    document = json.loads(text)
    validate(name, document)
    file = f"{name}.schema.json"
    assert not set(undescribed(document, SCHEMAS[file], file)), f"schemas/{file} lacks these"
    return document


def check_run(folder):
    """Checks every JSON file in a run directory, and gives the names of the schemas used."""
    used = set()
    for path in folder.rglob("*.json*"):
        if path.name == "attempts.jsonl":
            name, texts = "attempt", path.read_text().splitlines()
        else:
            name = "evidence" if path.parent.name == "faults" else path.stem
            texts = [path.read_text()]
        for text in texts:
            check(name, text)
            used.add(name)
    return used


def parts_of(schema):
    yield schema
    inner = [schema[key] for key in ("items", "additionalProperties") if key in schema]
    for part in [*inner, *schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]:
        yield from parts_of(part)


@pytest.mark.parametrize("file", SCHEMAS)
def test_a_schema_names_the_fields_and_values_in_the_source(file):
    """This reaches the fields that only real hardware fills."""
    jsonschema.Draft202012Validator.check_schema(SCHEMAS[file])
    parts = list(parts_of(SCHEMAS[file]))
    source = source_of(file.split(".")[0])
    written = set(re.findall(r'\bfield(?:\.\w+)?\("(\w+)"', source))
    for members in re.findall(r"BY_NAME\(field,(.*?)\);", source, re.DOTALL):
        written.update(re.findall(r"\w+", members))
    described = {key for part in parts for key in part.get("properties", {})}
    assert written - described == set()
    assert described - written <= {"initiator", "target"}  # PerEnd, in base/end.hpp

    lists = [part.get("enum", part.get("examples")) for part in parts]
    for spellings in re.findall(r"return names\((.*?)\);", source, re.DOTALL):
        assert re.findall(r'"(.*?)"', spellings) in lists
    for part in parts:
        assert all("description" in field for field in part.get("properties", {}).values())
        assert set(part.get("required", [])) <= set(part.get("properties", []))
        assert part.get("additionalProperties") is not False


def test_a_new_field_is_valid_but_noticed_and_a_wrong_one_is_not_valid(sim):
    run = sim("--sim-devices 2 --cases put.1k").exited(0)
    record = run.json("run.json")
    record["inventories"][0]["hosts"][0]["devices"][0]["colour"] = "green"
    validate("run", record)
    with pytest.raises(AssertionError, match=r"hosts\[\]\.devices\[\]\.colour"):
        check("run", json.dumps(record))
    for wrong in ({"state": "done"}, {"started": "yesterday"}, {"plan": {}}, {"format": 2}):
        with pytest.raises(jsonschema.ValidationError):
            validate("run", {**record, **wrong})


def test_a_passing_run_with_measurements(sim):
    run = sim("--sim-devices 2 --cases put.concurrent,domains.lifecycle,bw.put,lat.put"
              " --bw-time 20ms --label rack=4").exited(0)
    assert check_run(run.path) == {"run", "attempt", "summary"}


@pytest.mark.parametrize("kind", ["stall", "completion-error", "data-mismatch", "swapped-chunks",
                                  "connect", "teardown", "crash"])
def test_a_failing_run(sim, kind):
    run = sim(f"--sim-devices 3 --cases put.concurrent --inject {kind}:0:1 --retests 1"
              " --stall-timeout 300ms --error-wait 10ms --on-fault uname").exited(1)
    assert check_run(run.path) == {"run", "attempt", "evidence", "summary"}


def test_a_users_program(pairqual, tmp_path):
    process = pairqual("exec", "--devices", "0-2", "--out", "run", "--on-fault", "uname", "--",
                       "test", "{initiator}{target}", "!=", "01")
    assert process.returncode == 1, process.stderr
    assert check_run(tmp_path / "run") == {"run", "attempt", "evidence", "summary"}


def test_doctor(pairqual, tmp_path):
    (tmp_path / "approved.csv").write_text("component,version\nkernel,0.0\n")
    process = pairqual("doctor", "--backend", "sim", "--expect", "approved.csv", "--format", "json")
    examination = check("doctor", process.stdout)
    assert examination["findings"] and examination["hosts"][0]["devices"]


def test_a_bundle(sim, pairqual, tmp_path):
    run = sim("--sim-devices 2 --cases put.1k --inject data-mismatch:0:1").exited(1)
    assert pairqual("bundle", run.path, "--anonymize", "-o", "b.tar.gz").returncode == 0
    with tarfile.open(tmp_path / "b.tar.gz") as archive:
        archive.extractall(tmp_path / "bundle")
    assert check_run(tmp_path / "bundle") == {"run", "attempt", "evidence", "summary"}


@pytest.mark.parametrize("source", ["epochs.csv", "ci.log", "native-controls.csv"])
def test_an_import_and_its_report(pairqual, tmp_path, source):
    assert pairqual("import", DATA / "import" / source, "--out", "run").returncode == 0
    assert check_run(tmp_path / "run") >= {"run", "attempt"}
    assert check("summary", pairqual("report", "run", "--format", "json").stdout)["findings"]


def test_a_history_and_a_diff(pairqual, tmp_path):
    runs = RunFolder(tmp_path / "runs")
    before = runs.add(on_path(0, 1), repeat=3)
    after = runs.add(lambda *_: True, repeat=3, boot="boot2", versions={"ofed": "2"})
    history = check("summary", pairqual("report", "runs", "--format", "json").stdout)["history"]
    assert history["regressions"] and history["coverage"]["stalest"]
    diff = check("diff", pairqual("diff", before, after, "--format", "json").stdout)
    assert diff["newly_failing"] and diff["versions"]


def test_the_catalogue(pairqual):
    assert check("cases", pairqual("cases", "--format", "json").stdout)
