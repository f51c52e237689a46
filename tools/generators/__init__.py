"""Turns the core's tables and rule files into Cython and C++."""

from pathlib import Path

from . import (
    accesses,
    hazards,
    intrinsics,
    isa,
    layouts,
    legality,
    node_ops,
    passes,
    patterns,
    processors,
    reader,
    rewrites,
    semantics,
    version,
)

CORE = Path("src/gcnback/_core")
_GENERATORS = (
    accesses, hazards, intrinsics, isa, layouts, legality, node_ops, passes, patterns, processors,
    reader, rewrites, semantics, version,
)  # fmt: skip


def generate(folder: Path) -> None:
    """An unchanged output is left untouched, so that nothing which includes it is built again."""
    folder.mkdir(parents=True, exist_ok=True)
    for generator in _GENERATORS:
        for name, text in generator.generate(CORE).items():
            path = folder / name
            if not path.exists() or path.read_text(encoding="utf-8") != text:
                path.write_text(text, encoding="utf-8")
