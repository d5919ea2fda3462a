"""scripts/lint-includes refuses each kind of include that would break the layout."""

import shutil
import subprocess

import pytest

from runs import ROOT

pytestmark = pytest.mark.unsanitized


def lint(tmp_path, file, text):
    for folder in ("base", "cases", "matrix", "reports", "harness", "docs"):
        (tmp_path / folder).mkdir()
    shutil.copy(ROOT / "docs" / "architecture.md", tmp_path / "docs")
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(text + "\n")
    return subprocess.run([ROOT / "scripts" / "lint-includes", tmp_path], text=True,
                          capture_output=True, timeout=60)


@pytest.mark.parametrize("file, header, allowed", [
    ("matrix/causes/a.cpp", '"matrix/outcomes/b.hpp"', True),
    ("matrix/outcomes/a.cpp", '"matrix/causes/b.hpp"', False),
    ("matrix/outcomes/a.cpp", "<matrix/causes/b.hpp>", False),
    ("matrix/outcomes/a.cpp", '"../causes/b.hpp"', False),
    ("matrix/records/a.hpp", '"cases/case.hpp"', False),
    ("harness/transport/a.hpp", '"harness/transport/sim/b.hpp"', False),
    ("harness/setup/a.cpp", '"harness/transport/verbs/b.hpp"', False),
    ("harness/transport/verbs/a.cpp", "<infiniband/verbs.h>", True),
    ("harness/inventory/a.cpp", "<infiniband/verbs.h>", False),
    ("harness/unlisted/a.cpp", "<vector>", False),
])
def test_includes_run_one_way(tmp_path, file, header, allowed):
    process = lint(tmp_path, file, f"#include {header}")
    assert (process.returncode == 0, f"{file}:1" not in process.stderr) == (allowed, allowed)
