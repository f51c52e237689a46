"""LLVM 22's command-line tools, for the tests that compare with them."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


def llvm_tool(name):
    """The path of llc, llvm-mc, ld.lld and so on. Skips the test if it is missing."""
    return shutil.which(f"{name}-22") or pytest.skip(f"{name}-22 is not installed")


def run_tool(name, *arguments, stdin=b""):
    """What the tool writes to standard output, as bytes."""
    stdin = stdin.encode() if isinstance(stdin, str) else stdin
    done = subprocess.run([llvm_tool(name), *arguments], input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def link(relocatable):
    with tempfile.TemporaryDirectory() as folder:
        source, linked = Path(folder, "code.o"), Path(folder, "code.hsaco")
        source.write_bytes(relocatable)
        run_tool("ld.lld", "-shared", source, "-o", linked)
        return linked.read_bytes()
