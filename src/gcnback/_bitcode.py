"""Turns LLVM bitcode into text, with llvmlite."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from gcnback._errors import CompileError

# LLVM's reader can crash on a damaged file, so it runs in a process of its own.
_DISASSEMBLER = """
import sys
sys.path.append(sys.argv[1])
from llvmlite.binding import parse_bitcode
try:
    sys.stdout.buffer.write(str(parse_bitcode(sys.stdin.buffer.read())).encode())
except RuntimeError as error:
    sys.exit(" ".join(str(error).split()))
"""


def disassemble(bitcode: bytes, filename: str | None) -> bytes:
    spec = find_spec("llvmlite")
    if spec is None or spec.origin is None:
        remedy = "install gcnback[bitcode], or turn it into text with llvm-dis"
        raise CompileError(f"the input is LLVM bitcode: {remedy}", filename=filename)
    command = [sys.executable, "-P", "-c", _DISASSEMBLER, str(Path(spec.origin).parents[1])]
    done = subprocess.run(command, input=bitcode, capture_output=True)
    if done.returncode:
        *_, cause = ["it crashed", *done.stderr.decode(errors="replace").strip().splitlines()]
        message = f"the input is LLVM bitcode that llvmlite cannot read: {cause}"
        raise CompileError(message, filename=filename)
    return done.stdout
