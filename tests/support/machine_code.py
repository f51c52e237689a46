"""Assembly text in and out of the late passes, with llvm-mc as the assembler."""

import io
import re
import subprocess

from elftools.elf.elffile import ELFFile

from tests.probes.code_probe import Code
from tests.support.llvm import llvm_tool, run_tool


def _target(gpu):
    return "-triple=amdgcn-amd-amdhsa", f"-mcpu={gpu.processor}", f"-mattr={gpu.features}"


def encodings(gpu, lines):
    """The bytes of each line, or None where llvm-mc rejects it."""
    command = [llvm_tool("llvm-mc"), *_target(gpu), "-show-encoding"]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    rejected = {int(n) - 1 for n in re.findall(r"^<stdin>:(\d+):\d+: error", done.stderr, re.M)}
    listed = iter(re.findall(r"; encoding: \[(.*)\]", done.stdout))
    return [
        None if index in rejected else bytes(int(byte, 16) for byte in next(listed).split(","))
        for index in range(len(lines))
    ]


def assemble(gpu, text):
    """A relocatable object."""
    return run_tool("llvm-mc", *_target(gpu), "-filetype=obj", stdin=text)


def section(elf, name):
    found = ELFFile(io.BytesIO(elf)).get_section_by_name(name)
    return found.data() if found else b""


def load(gpu, text):
    """Instructions may be separated by semicolons."""
    code = Code(gpu.processor, gpu.features)
    code.load(section(assemble(gpu, text.replace(";", "\n")), ".text"))
    return code


def after(gpu, text, *passes):
    """The lines of the code after some late passes."""
    code = load(gpu, text)
    for name in passes:
        code.run(name)
    return [line.strip() for line in code.text().splitlines()]
