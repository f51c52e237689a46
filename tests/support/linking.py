"""Objects from gcnback and from llc, and what ld.lld makes of them."""

import io
import tempfile
from pathlib import Path

import numpy as np
from elftools.elf.elffile import ELFFile

import gcnback
from tests.support.llvm import run_tool

_VERIFIED = gcnback.PassConfig(verify=True)


def ours(gpu, source, opt_level=2, **options):
    """The Result, whose object is relocatable unless the options say otherwise."""
    options = {"relocatable": True, "config": _VERIFIED} | options
    return gcnback.compile(source, gpu.processor, gpu.features, opt_level, **options)


def theirs(gpu, source, triple="amdgcn-amd-amdhsa"):
    target = f"-mtriple={triple}", f"-mcpu={gpu.processor}", f"-mattr={gpu.features}"
    return run_tool("llc", *target, "-filetype=obj", "-amdhsa-code-object-version=5", stdin=source)


def linked(*objects, flags=("-shared", "--no-undefined")):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{i}.o") for i in range(len(objects))]
        for path, contents in zip(paths, objects, strict=True):
            path.write_bytes(contents)
        return run_tool("ld.lld", "--threads=1", "--fatal-warnings", *flags, *paths, "-o", "-")


def lanes_of(binary, name="k", n=5):
    """What a kernel of tests.support.calls stores."""
    out = np.zeros(64, np.uint32)
    gcnback.sim.launch(binary, name, (1,), (64,), [out, np.uint32(n)])
    return out.tolist()


def symbols(binary):
    """The binding, the visibility and the section of each, by its name."""
    elf = ELFFile(io.BytesIO(binary))
    return {
        symbol.name: (
            symbol["st_info"]["bind"].removeprefix("STB_").lower(),
            symbol["st_other"]["visibility"].removeprefix("STV_").lower(),
            elf.get_section(at).name if isinstance(at := symbol["st_shndx"], int) else None,
        )
        for symbol in elf.get_section_by_name(".symtab").iter_symbols()
        if symbol.name
    }


def bitcode(source):
    return run_tool("llvm-as", "-o", "-", stdin=source)
