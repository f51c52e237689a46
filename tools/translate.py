"""`python -m tools.translate FOLDER BUILD` turns the stale modules of a folder into C++.

It does not call `cythonize`, whose search for dependencies takes nine seconds in the core. The core
has one way to write a cimport (tests/project/test_layers.py checks that), so a pattern finds them.
"""

import gc
import hashlib
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

from Cython.Compiler.Main import compile_single
from Cython.Compiler.Options import CompilationOptions
from Cython.Shadow import __version__ as cython_version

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

_USE = re.compile(r'^\s*(?:from (gcnback[\w.]*) cimport|include "(.+)")', re.MULTILINE)

# Cython makes many objects and little garbage. With fewer collections it takes a third less time.
gc.set_threshold(300_000)


@cache
def _scan(path: Path, generated: Path) -> tuple[bytes, list[Path]]:
    """Gives a digest of the file, and the files that it cimports or includes."""
    if not path.exists():  # Cython will say who asks for it, unless it is a module's own .pxd.
        return b"", []
    text = path.read_text(encoding="utf-8")
    used = [
        generated / included if included else Path("src", *module.split(".")).with_suffix(".pxd")
        for module, included in _USE.findall(text)
    ]
    return hashlib.sha256(text.encode()).digest(), used


def _fingerprint(module: Path, generated: Path) -> str:
    """It covers all that the module's C++ depends on."""
    digests: dict[Path, bytes] = {}
    pending = [Path(__file__), module, module.with_suffix(".pxd")]
    while pending:
        if (path := pending.pop()) not in digests:
            digests[path], used = _scan(path, generated)
            pending += used
    return hashlib.sha256(b"".join([cython_version.encode(), *digests.values()])).hexdigest()


def _translate(module: Path, unit: Path, generated: Path, fingerprint: str) -> bool:
    unit.parent.mkdir(parents=True, exist_ok=True)
    unit.with_suffix(".fingerprint").unlink(missing_ok=True)
    options = CompilationOptions(  # type: ignore[no-untyped-call]
        cplus=True,
        include_path=["src", str(generated)],
        compiler_directives=DIRECTIVES,
        emit_linenums=True,
        output_file=str(unit),
    )
    name = ".".join(module.with_suffix("").parts).removeprefix("src.")
    if compile_single(str(module), options, name).num_errors:  # type: ignore[no-untyped-call]
        return False
    unit.with_suffix(".fingerprint").write_text(fingerprint)
    return True


def main(folder: Path, build: Path) -> int:
    generated = build / "generated"
    generate(generated)
    translations = []
    with ProcessPoolExecutor() as pool:
        for module in sorted(folder.rglob("*.pyx")):
            unit, fingerprint = build / module.with_suffix(".cpp"), _fingerprint(module, generated)
            record = unit.with_suffix(".fingerprint")
            if not (unit.exists() and record.exists() and record.read_text() == fingerprint):
                translations.append(pool.submit(_translate, module, unit, generated, fingerprint))
        succeeded = all(translation.result() for translation in translations)
        pool.shutdown(cancel_futures=True)
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
