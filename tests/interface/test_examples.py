"""The examples in C and C++ build in each way that the manual gives, and need no Python."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import gcnback
from tests.support.c_programs import (
    IS_LINUX,
    IS_SANITIZED,
    SANITIZERS,
    ask,
    build,
    compiler,
    program,
    run,
)
from tests.support.manual import ROOT, blocks
from tests.support.sources import SAXPY_PATH, UNDEFINED_VALUE, UNSUPPORTED

EXAMPLES = ROOT / "examples"
needs_elf = pytest.mark.skipif(not IS_LINUX, reason="it reads an ELF file")


def check_compile(built, folder):
    said = run(built, SAXPY_PATH, "gfx942", "out", cwd=folder, env={})
    wanted = gcnback.compile(SAXPY_PATH, "gfx942")
    assert (folder / "out").read_bytes() == wanted.binary
    assert f"saxpy: {wanted.kernels[0].vgprs} VGPRs" in said and "  n: 4 bytes at 20\n" in said


def check_jit(built, folder):
    run(built, "gfx1100", cwd=folder, env={})
    for factor in range(8):
        array = np.arange(32, dtype=np.int32)
        binary = (folder / f"scale_{factor}.hsaco").read_bytes()
        gcnback.sim.launch(binary, "scale", block=(32, 1, 1), args=[array])
        assert np.array_equal(array, factor * np.arange(32))


@pytest.fixture(scope="module")
def sanitized_compile(tmp_path_factory):
    return build(EXAMPLES / "compile.c", tmp_path_factory.mktemp("c"), sanitize=True)


def test_the_c_example(sanitized_compile, tmp_path):
    check_compile(sanitized_compile, tmp_path)


@pytest.mark.parametrize("text", [UNDEFINED_VALUE, UNSUPPORTED])
def test_the_c_example_fails_in_the_words_of_python(sanitized_compile, tmp_path, text):
    (path := tmp_path / "bad.ll").write_text(text)
    with pytest.raises(gcnback.CompileError) as caught:
        gcnback.compile(path, "gfx942")
    command = [sanitized_compile, path, "gfx942", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    advice = "A driver would give this module to LLVM.\n" * (text == UNSUPPORTED)
    assert (done.returncode, done.stderr) == (1, f"{caught.value}\n{advice}")


def test_the_manuals_program(tmp_path):
    [text] = blocks("docs/using/embedding.md", "c")
    (tmp_path / "app.c").write_text(text)
    made = subprocess.run([build(tmp_path / "app.c", tmp_path)], capture_output=True, check=True)
    assert made.stdout == gcnback.compile(re.search('ir = "(.*)"', text)[1], "gfx942").binary


def test_the_cpp_example(tmp_path):
    check_jit(build(EXAMPLES / "jit.cpp", tmp_path, sanitize=True), tmp_path)


def test_pkg_config(tmp_path):
    environment = os.environ | {"PKG_CONFIG_PATH": f"{ask('-prefix')}/lib/pkgconfig"}
    version, flags = (
        run(program("pkg-config"), *question, "gcnback", env=environment)
        for question in (["--modversion"], ["--cflags", "--libs"])
    )
    assert version.strip() == gcnback.__version__
    check_compile(build(EXAMPLES / "compile.c", tmp_path, flags), tmp_path)


def test_the_cmake_package(tmp_path):
    flags = " ".join(SANITIZERS * IS_SANITIZED)
    settings = {
        "PREFIX_PATH": ask("-prefix"),
        "MAKE_PROGRAM": program("ninja"),
        "C_COMPILER": compiler("c"),
        "CXX_COMPILER": compiler("cpp"),
        "C_FLAGS": flags,
        "CXX_FLAGS": flags,
    }
    defined = [f"-DCMAKE_{name}={value}" for name, value in settings.items()]
    run(program("cmake"), "-S", EXAMPLES, "-B", tmp_path, "-G", "Ninja", *defined)
    run(program("cmake"), "--build", tmp_path)
    check_compile(tmp_path / "compile", tmp_path)
    check_jit(tmp_path / "jit", tmp_path)


def dynamic_symbols(path):
    """Gives the names that a shared object defines, and those that it needs."""
    with open(path, "rb") as file:
        symbols = [s for s in ELFFile(file).get_section_by_name(".dynsym").iter_symbols() if s.name]
    needed = {symbol.name for symbol in symbols if symbol["st_shndx"] == "SHN_UNDEF"}
    return {symbol.name for symbol in symbols} - needed, needed


@needs_elf
def test_the_library_exports_its_header_and_needs_no_python():
    header = Path(ask("-prefix"), "include/gcnback.h").read_text()
    defined, needed = dynamic_symbols(Path(ask("-prefix"), "lib/libgcnback.so"))
    assert defined == set(re.findall(r"^GCNBACK_API [^(]*?(\w+)\(", header, re.M))
    assert "malloc" in needed and not [name for name in needed if re.match("_?Py", name)]


@needs_elf
def test_another_libgcnback_cannot_replace_the_one_in_the_extension():
    defined, needed = dynamic_symbols(gcnback._core.library.__file__)
    assert defined and all(name.startswith("PyInit_") for name in defined)
    assert not [name for name in needed if name.startswith("gcnback_")]
