"""The commands that pairqual prints, given to bash as a user would paste them."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
from xml.etree import ElementTree

import pytest

from runs import PROGRAM

FOLDER = "-it's a *; ^run"
SCRIPT = "# two  spaces, a 'quote' and *;\n[ $1 != 0 ]"
PROGRAM_WORDS = ["sh", "-c", SCRIPT, "sh", "{initiator}"]
RUN_FLAGS = ["--backend", "sim", "--sim-devices", "3", "--inject", "data-mismatch:0:1"]


def words_of(command):
    """The arguments that bash gives to pairqual."""
    done = subprocess.run(["bash", "-ec", "pairqual() { printf '%s\\0' \"$@\"; }\n" + command],
                          capture_output=True, text=True, timeout=30, check=True)
    return done.stdout.split("\0")[:-1]


def commands_in(text):
    """Each from its first word to the end of its last continued line."""
    return re.findall(r"(?:^|  )(pairqual (?:run|exec|explain) (?:.*\\\n)*.*)", text, re.MULTILINE)


def on_a_terminal(folder, columns, *arguments):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    output = b""
    with subprocess.Popen([PROGRAM, *arguments], cwd=folder, stdout=theirs,
                          env={**os.environ, "NO_COLOR": "1"}) as process:
        os.close(theirs)
        try:
            while select.select([ours], [], [], 60)[0] and (chunk := os.read(ours, 65536)):
                output += chunk
        except OSError:  # the other side has closed
            pass
        process.kill()
    os.close(ours)
    return output.decode().replace("\r\n", "\n")


def printed_commands(pairqual, folder):
    """What bash reads of the commands, which must be the same in every format and width."""
    texts = [on_a_terminal(folder, columns, "report", f"./{FOLDER}") for columns in (40, 61, 200)]
    markdown = pairqual("report", "--format", "markdown", "--", FOLDER).stdout
    texts.append(markdown.split("\n## ")[1])
    junit = ElementTree.fromstring(pairqual("report", "--format", "junit", "--", FOLDER).stdout)
    texts.append(junit.find(".//failure").text)
    assert " \\\n" in texts[0]
    read = [[words_of(command) for command in commands_in(text)] for text in texts]
    assert all(commands == read[0] for commands in read), read
    return read[0]


def test_the_commands_of_a_run_work(pairqual, tmp_path):
    done = pairqual("run", *RUN_FLAGS, "--cases", "put.1k", f"--out={FOLDER}")
    assert done.returncode == 1
    reproduce, evidence = printed_commands(pairqual, tmp_path)
    assert [words_of(command) for command in commands_in(done.stdout)] == [reproduce, evidence]
    assert reproduce[-len(RUN_FLAGS):] == RUN_FLAGS and pairqual(*reproduce).returncode == 1
    assert evidence[1] == f"./{FOLDER}" and "What was observed" in pairqual(*evidence).stdout


def test_a_script_of_several_lines_stays_one_word(pairqual, tmp_path):
    flags = ["--devices", "0,1,2", f"--out={FOLDER}"]
    plan = pairqual("exec", *flags, "--dry-run", "--", *PROGRAM_WORDS).stdout
    assert words_of("pairqual " + re.search("^Command: (.*)", plan, re.M)[1]) == PROGRAM_WORDS
    assert pairqual("exec", *flags, "--", *PROGRAM_WORDS).returncode == 1
    reproduce = printed_commands(pairqual, tmp_path)[0]
    assert reproduce[reproduce.index("--") + 1:] == PROGRAM_WORDS
    assert pairqual(*reproduce).returncode == 1


@pytest.mark.parametrize("columns", [40, 80])
def test_a_next_step_has_its_command_below_it(sim, pairqual, tmp_path, columns):
    run = sim("--sim-devices 2 --cases put.1k --retests 0 --inject data-mismatch:*:*").exited(1)
    [finding] = run.json("summary.json")["findings"]
    assert re.match(r"test (\S+) with a third card\. If that fails too, the fault is in device \1",
                    finding["next_step"])
    command = commands_in(on_a_terminal(tmp_path, columns, "report", run.path))[0]
    assert words_of(command) == words_of(finding["next_command"])
    assert "data-mismatch:*:*" in words_of(command) and pairqual(*words_of(command)).returncode == 1
