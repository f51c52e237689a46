"""Finds the functions that the core's modules declare for each other."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_DECLARATION = re.compile(r"^cdef extern [^(:\n]*?(\w+)\(\s*(?:const )?(\w*)", re.MULTILINE)


@dataclass(frozen=True)
class Export:
    module: str
    name: str
    first_parameter_type: str

    @property
    def cimport(self) -> str:
        return f"from {self.module} cimport {self.name}"


def find_export(core: Path, reference: str) -> Export:
    """A table names a function as `module.function`, with as many folders as it takes."""
    found = [e for e in _exports(core) if f"{e.module}.{e.name}".endswith(f".{reference}")]
    if len(found) != 1:
        raise SystemExit(f"error: {len(found)} functions are declared as {reference}")
    return found[0]


@cache
def _exports(core: Path) -> list[Export]:
    return [
        Export(".".join(("gcnback._core", *path.relative_to(core).with_suffix("").parts)), *found)
        for path in core.rglob("*.pxd")
        for found in _DECLARATION.findall(path.read_text(encoding="utf-8"))
    ]
