"""Turns target/accesses.table into the enum AccessKind and the array ACCESS_ROWS."""

from pathlib import Path

from .isa_tables import read_rows

_SPACES = ("flat", "global", "scratch", "buffer")
_COLUMNS = ("flat", "global_", "scratch", "buffer", "lds", "lds_silent", "scalar")


def generate(core: Path) -> dict[str, str]:
    numbers = {row.name: number for number, row in enumerate(read_rows(core), start=1)}
    kinds, rows = [], []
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
        'cdef extern from "select_accesses.hpp" nogil:',
        "    struct AccessRow:",
        *(f"        unsigned short {column}" for column in _COLUMNS),
        "    const AccessRow ACCESS_ROWS[]",
    ]
    definitions = [
        f"struct AccessRow {{ unsigned short {', '.join(_COLUMNS)}; }};",
        "static const AccessRow ACCESS_ROWS[] = {",
        *(f"  {{{row}}}," for row in rows),
        "};",
    ]
    return {
        "select_accesses.pxi": "\n".join(declarations) + "\n",
        "select_accesses.hpp": "\n".join(definitions) + "\n",
    }
