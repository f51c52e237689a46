"""Builds and runs C and C++ programs with the C library of the gcnback that is installed."""

import ctypes
import shlex
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

IS_LINUX = sys.platform == "linux"
# The library has clang's sanitizers in it, so a program must bring their runtime.
IS_SANITIZED = IS_LINUX and hasattr(ctypes.CDLL(None), "__asan_init")
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]


def program(name):
    """Skips the test if it is missing. pip puts cmake and ninja beside Python."""
    found = shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)
    return found or pytest.skip(f"{name} is not installed")


def compiler(language):
    if sys.platform == "win32":
        pytest.skip("the flags are those of GCC and clang")
    plain, sanitized = {"c": ("cc", "clang-22"), "cpp": ("c++", "clang++-22")}[language]
    return program(sanitized if IS_SANITIZED else plain)


def run(*command, **how):
    """Gives standard output as text. The command must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@cache
def ask(*flags):
    return run(sys.executable, "-m", "gcnback", *flags).strip()


def build(source, folder, flags=None, sanitize=IS_SANITIZED):
    language, built = source.suffix[1:], folder / source.stem
    standard = "-std=c99" if language == "c" else "-std=c++17"
    options = [standard, "-pthread", *STRICT, *SANITIZERS * sanitize]
    flags = shlex.split(flags or ask("-cflags", "-libs"))
    run(compiler(language), *options, source, *flags, "-o", built)
    return built
