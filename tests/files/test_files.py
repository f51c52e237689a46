"""Runs each file of IR or MIR here through the command, and checks the lines that it expects.

`; RUN: FLAGS` gives the command's flags, and the rest is FileCheck's language. With `=> PREFIX` at
its end, a run checks the lines of that prefix beside those of CHECK.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from gcnback._command import main

HERE = Path(__file__).parent
FILES = sorted(path for kind in ("ll", "mir") for path in HERE.rglob(f"*.{kind}"))


def runs_of(path):
    return re.findall(r"^; RUN: (.*?)(?: => (\S+))?$", path.read_text("utf-8"), re.MULTILINE)


def mismatches(path, flags, prefix, folder):
    output = folder / "output"
    assert main([str(path), *shlex.split(flags), "-verify-each", "-o", str(output)]) == 0
    prefixes = f"--check-prefixes=CHECK,{prefix}".rstrip(",")
    command = [sys.executable, "-m", "filecheck", path, prefixes, f"--input-file={output}"]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode and done.stdout + done.stderr


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.relative_to(HERE).as_posix())
def test_expected_lines(path, tmp_path):
    assert runs_of(path)
    for flags, prefix in runs_of(path):
        assert not mismatches(path, flags, prefix, tmp_path)


def test_a_line_that_is_not_there_fails(tmp_path):
    path = HERE / "combine" / "rotate.ll"
    assert "fshr" in mismatches(path, "-mcpu=gfx1100 -stop-after=read", "", tmp_path)
