"""Turns target/accesses.table into the enum AccessKind, the array ACCESS_ROWS, and the functions
that find a row."""

import re
from pathlib import Path

from .isa_tables import read_rows
from .matching import function

_SPACES = ("flat", "global", "scratch", "buffer")
_COLUMNS = ("flat", "global_", "scratch", "buffer", "lds", "lds_silent", "scalar", "scalar_buffer")


def generate(core: Path) -> dict[str, str]:
    numbers = {row.name: number for number, row in enumerate(read_rows(core), start=1)}
    kinds, rows = ["NO_ACCESS"], [""]
    for line in (core / "target/accesses.table").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            for width in ("32", "64") if "*" in line else ("",):
                kind, vector, *others = line.replace("*", width).split()
                names = [f"{space}_{vector}" for space in _SPACES] + others
                kinds.append(kind.upper())
                rows.append(", ".join(str(numbers.get(name, 0)) for name in names))
    declarations = [
        "cdef enum AccessKind:",
        *(f"    {kind}" for kind in kinds),
        'cdef extern from "accesses.hpp" nogil:',
        "    struct AccessRow:",
        *(f"        unsigned short {column}" for column in _COLUMNS),
        "    const AccessRow ACCESS_ROWS[]",
        _by_size("LOAD", kinds),
        _by_size("STORE", kinds),
    ]
    definitions = [
        "#pragma once",
        f"struct AccessRow {{ unsigned short {', '.join(_COLUMNS)}; }};",
        "inline const AccessRow ACCESS_ROWS[] = {",
        *(f"  {{{row}}}," for row in rows),
        "};",
    ]
    return {
        "accesses.pxi": "\n".join(declarations),
        "atomic_accesses.pxi": _by_atomic(kinds),
        "accesses.hpp": "\n".join(definitions) + "\n",
    }


def _by_size(access: str, kinds: list[str]) -> str:
    sizes = {"LOAD_U8": "1", "LOAD_U16": "2"} if access == "LOAD" else {}
    sizes |= {kind: found[1] for kind in kinds if (found := re.fullmatch(rf"{access}_(\d+)", kind))}
    cases = {f"size == {size}": kind for kind, size in sizes.items()}
    return _lookup(f"inline uint32_t {access.lower()}_kind(uint32_t size)", cases)


def _by_atomic(kinds: list[str]) -> str:
    names = [k[:-3] for k in kinds if k.endswith("_32") and not k.startswith(("LOAD", "CMP"))]
    rows = {x: f"{x}_64 if size == 8 else " * (f"{x}_64" in kinds) + f"{x}_32" for x in names}
    cases = {f"atomic == Atomic.ATOMIC_{x}": row for x, row in rows.items()}
    imports = "from gcnback._core.target.accesses cimport *\n"
    return imports + _lookup("uint32_t atomic_kind(Atomic atomic, uint32_t size)", cases)


def _lookup(signature: str, cases: dict[str, str]) -> str:
    lines = [f"if {test}: return {kind}" for test, kind in cases.items()]
    return function(signature, [lines[0], *(f"el{line}" for line in lines[1:]), "return NO_ACCESS"])
