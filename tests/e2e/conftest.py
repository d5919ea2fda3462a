"""Runs on simulated devices."""

import functools
import itertools
import json
import subprocess

import pytest

import page_samples
from card_runs import VENDORS, Cards
from runs import PROGRAM, Run
from stub_runs import run_stubs
from watching import marked_environment
from written_runs import RunFolder


@pytest.fixture
def sim(pairqual, tmp_path):
    """sim(FLAG...) is a finished Run. Flags may be given several to a string."""
    numbers = itertools.count()

    def run(flags="", *words, **options):
        out = tmp_path / f"run{next(numbers)}"
        process = pairqual(
            "run", "--backend", "sim", "--out", out, *flags.split(), *words, **options
        )
        return Run(out, process)

    return run


@pytest.fixture
def stubs(tmp_path):
    """stubs(HOSTS, FAULTS, FLAGS) is a finished Run on stub workers."""
    return functools.partial(run_stubs, tmp_path)


@pytest.fixture
def runs(tmp_path):
    return RunFolder(tmp_path / "runs")


@pytest.fixture
def report(pairqual):
    """The summary of the folder. Its verdict is held against --check's exit code."""

    def run(*flags, path="runs"):
        process = pairqual("report", path, "--format", "json", "--check", *flags)
        assert process.returncode != 2, process.stderr
        summary = json.loads(process.stdout)
        assert process.returncode == {"pass": 0, "fail": 1, "incomplete": 3}[summary["verdict"]]
        return summary

    return run


@pytest.fixture(params=VENDORS)
def cards(request, pairqual, tmp_path):
    """cards(FLAGS, SETTING=...) is a finished Run on the doubles, for each vendor in turn."""
    return Cards(request.param, pairqual, tmp_path)


@pytest.fixture
def start(tmp_path):
    """start(ARGUMENTS) is a running pairqual whose descendants watching.py can find."""
    started = []

    def begin(*arguments, launcher=()):
        started.append(
            subprocess.Popen(
                [*launcher, PROGRAM, *map(str, arguments)],
                cwd=tmp_path,
                text=True,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=marked_environment(tmp_path),
            )
        )
        return started[-1]

    yield begin
    for process in started:
        process.kill()
        process.wait(timeout=30)


@pytest.fixture
def execute(pairqual, tmp_path):
    """execute(FLAGS, SCRIPT) runs a shell script for each pair, with the labels as $1 and $2."""
    numbers = itertools.count()

    def run(flags, script, *words, env=None, **options):
        out = tmp_path / f"exec{next(numbers)}"
        process = pairqual(
            "exec",
            "--out",
            out,
            *flags.split(),
            *words,
            "--",
            "sh",
            "-c",
            script,
            "sh",
            "{initiator}",
            "{target}",
            env={"PAIRQUAL_TEST_MARK": str(tmp_path), **(env or {})},
            **options,
        )
        return Run(out, process)

    return run


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    from browser import start_browser  # Selenium is needed only by the tests that ask for this

    started = start_browser(tmp_path_factory.mktemp("profile"))
    yield started
    started.quit()


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """sample(NAME) is the folder of that function of page_samples.py, written once."""
    folders = {}

    def folder_of(name):
        if name not in folders:
            folders[name] = page_samples.write(name, tmp_path_factory.mktemp(name))
        return folders[name]

    return folder_of


@pytest.fixture
def show_sample(show, sample):
    return lambda name, **screen: show(sample(name), as_left=True, **screen)


@pytest.fixture
def show(browser, pairqual, tmp_path):
    """Opens a run's page. Afterwards, no page may have logged or fetched anything."""
    from browser import Page, requested_addresses, set_screen

    file = tmp_path / "page.html"

    def open_page(run, as_left=False, **screen):
        set_screen(browser, **screen)
        if as_left:
            file.write_bytes((run / "report.html").read_bytes())
        else:
            done = pairqual("report", run, "--format", "html", "--output", file)
            assert done.returncode == 0, done.stderr
        browser.get("about:blank")
        browser.get(file.as_uri())
        return Page(browser, file)

    requested_addresses(browser)
    browser.get_log("browser")
    yield open_page
    set_screen(browser)
    assert browser.get_log("browser") == []
    assert {url for url in requested_addresses(browser) if url != "data:,"} == {file.as_uri()}
