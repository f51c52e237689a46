"""`python -m tools.translate FOLDER BUILD` turns the stale modules of a folder into C++."""

import gc
import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension

from tools.generators import generate

DIRECTIVES = {
    "language_level": 3,
    "cdivision": True,
    "infer_types": True,
    "freethreading_compatible": True,
    "autotestdict": False,
    "auto_pickle": False,
    "emit_code_comments": False,
}

# Cython makes many objects and little garbage. With fewer collections it takes a third less time.
gc.set_threshold(300_000)


def main(folder: Path, build: Path) -> None:
    generate(build / "generated")
    cythonize(  # type: ignore[no-untyped-call]
        [Extension("*", [str(path)], language="c++") for path in sorted(folder.rglob("*.pyx"))],
        build_dir=str(build),
        include_path=["src", os.path.relpath(build / "generated")],
        compiler_directives=DIRECTIVES,
        emit_linenums=True,
        cache=os.environ.get("CYTHON_CACHE_DIR"),
        nthreads=os.cpu_count(),
        quiet=True,
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
