"""What a C program needs in order to build with the library of this installation."""

import shlex
import sys
from argparse import Namespace
from pathlib import Path

from gcnback._core import library

# CMake installs both libraries. In an editable install, that is not where Python's files are.
_PREFIX = Path(library.__file__).parents[1]


def build_flags(flags: Namespace) -> str:
    if flags.prefix:
        return str(_PREFIX)
    words = [f"-I{_PREFIX / 'include'}"] if flags.cflags else []
    if flags.libs:
        search = [] if sys.platform == "win32" else [f"-Wl,-rpath,{_PREFIX / 'lib'}"]
        words += [f"-L{_PREFIX / 'lib'}", *search, "-lgcnback"]
    return shlex.join(words)
