"""The program as it is installed, from `cmake --install` and from the Debian package."""

import json
import os
import re
import subprocess

import pytest

from runs import PROGRAM, ROOT, Run

pytestmark = pytest.mark.unsanitized

BUILD = PROGRAM.parent


def output_of(*command, **options):
    process = subprocess.run(list(map(str, command)), text=True, capture_output=True, timeout=180,
                             stdin=subprocess.DEVNULL, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "a prefix"
    output_of("cmake", "--install", BUILD, "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    [file] = folder.glob("pairqual_*.deb")
    return file


@pytest.fixture(scope="module")
def unpacked(package):
    output_of("dpkg-deb", "--extract", package, package.parent / "root")
    return package.parent / "root" / "usr"


def commands_with_flags():
    """What the help lists, read independently of the man page's and the completion's scripts."""
    commands = re.findall(r"^  (\w+)  ", output_of(PROGRAM, "--help"), re.MULTILINE)
    assert {"run", "report"} <= set(commands)
    return {command: ",".join(re.findall(r"^  (-\S+)", output_of(PROGRAM, command, "--help"),
                                         re.MULTILINE)).split(",")
            for command in commands}


@pytest.mark.parametrize("installation", ["prefix", "unpacked"])
def test_the_main_job_needs_nothing_of_the_checkout(installation, request, tmp_path):
    root = request.getfixturevalue(installation)
    program = root / "bin" / "pairqual"
    for wanted in ("man/man1/pairqual.1.gz", "bash-completion/completions/pairqual",
                   "doc/pairqual/copyright", "doc/pairqual/docs/install.md",
                   "pairqual/schemas/run.schema.json", "pairqual/ci/slurm-batch.sh",
                   "pairqual/ci/pairqual-watch.service", "pairqual/recipes"):
        assert (root / "share" / wanted).exists()

    # With no path of the checkout in it, its environment or its folder, it cannot find the way.
    bare = {"cwd": tmp_path, "env": {"PATH": "/usr/bin:/bin"}}
    output_of("strip", "--strip-debug", "-o", tmp_path / "code", program)
    checkout = os.fsencode(ROOT) + b"/"
    texts = [path for path in (root / "share").rglob("*") if path.is_file()]
    assert [path for path in [tmp_path / "code", *texts] if checkout in path.read_bytes()] == []
    assert str(ROOT) not in output_of("ldd", program, **bare)

    process = subprocess.run(
        [program, *"run --backend sim --sim-devices 8 --cases put.1k,get.1k --inject stall:5:6"
         " --error-wait 10ms --retests 1 --out run".split()],
        text=True, capture_output=True, timeout=120, **bare)
    run = Run(tmp_path / "run", process).exited(1)
    assert run.findings() == [("path", "sim5", "sim6")]
    assert "<script" in (run.path / "report.html").read_text()
    assert "stall" in output_of(program, "explain", "run", **bare)
    assert json.loads(output_of(program, "report", "run", "--format", "json", **bare))["findings"]


def test_no_library_is_looked_for_in_the_current_folder(prefix):
    for program in (PROGRAM, prefix / "bin" / "pairqual", *prefix.glob("lib/pairqual/*.so")):
        for folders in re.findall(r"path: \[(.*)\]", output_of("readelf", "--dynamic", program)):
            assert all(folder.startswith("/") for folder in folders.split(":"))


def test_the_package_names_what_it_needs(package):
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    for wanted in ("libibverbs1", "librdmacm1", "libopenmpi", "libarchive", "ibverbs-providers"):
        assert wanted in depends
    assert "-dev" not in depends
    assert output_of("dpkg-deb", "--field", package, "Recommends") == "openmpi-bin | mpich\n"
    version = output_of("dpkg-deb", "--field", package, "Version").strip()
    assert output_of(PROGRAM, "--version").startswith(f"pairqual {version} ")


def test_the_man_page_has_every_flag_under_its_command(prefix):
    page = subprocess.run(
        ["man", "--warnings", "--local-file", prefix / "share/man/man1/pairqual.1.gz"], text=True,
        capture_output=True, timeout=60, env={**os.environ, "MANWIDTH": "100", "LC_ALL": "C.UTF-8"})
    assert (page.returncode, page.stderr) == (0, "")
    sections = dict(re.findall(r"^PAIRQUAL (\w+)\n(.*?)(?=^\S)", page.stdout, re.M | re.DOTALL))
    for command, flags in commands_with_flags().items():
        assert set(flags) <= set(re.split(r"[\s,]+", sections[command.upper()]))
    assert "'mlx5_*'; ^ excludes" in " ".join(sections["RUN"].split())


@pytest.fixture
def complete(prefix):
    """complete(LINE) is what bash offers at the end of that line."""
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                read -ra spec < <(complete -p pairqual)
                "${spec[-2]}" "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """

    def offered(line):
        # As in a shell inside a Slurm step, where the program would wait for other ranks.
        return set(output_of(
            "bash", "-c", script, "bash", prefix / "share/bash-completion/completions/pairqual",
            prefix / "bin/pairqual", *line.split(" "),
            env={**os.environ, "SLURM_STEP_NUM_TASKS": "4"}).split())

    return offered


def test_completion_offers_every_command_and_flag(complete):
    listed = commands_with_flags()
    assert complete("") == {*listed, "--help", "--version"}
    for command, flags in listed.items():
        assert complete(f"{command} -") == set(flags)


@pytest.mark.parametrize("line, offered", [
    ("rep", "report"),
    ("run --level ", "quick standard full"),
    ("run --backend ", "verbs libfabric cuda ascend sim"),
    ("run --isolate ", "pair case"),
    ("run -m 2", "256 2048"),
    ("run --op fe", "fetch-add"),
    ("run --pairs rail,in", "rail,intra-host rail,inter-host"),
    ("run --cases put.1k,bw.p", "put.1k,bw.put"),
    ("run --strict --dry", "--dry-run"),
    ("report --format j", "json junit"),
    ("report --output ", ""),
    ("report ", ""),
    ("run -- --dry", ""),
    ("no-such-command -", ""),
])
def test_completion_offers_values(complete, line, offered):
    assert complete(line) == set(offered.split())
