"""Cython builds modules that cimport each other without a word, so the layers are checked here."""

import re
from pathlib import Path

import pytest

CORE = Path(__file__).parents[1] / "src" / "gcnback" / "_core"
ORDER = [
    *("library", "support", "isa", "dag", "reader", "opt", "divergence", "combine", "legalize"),
    *("mir", "select", "machine", "regalloc", "emit", "pipeline"),
    *("views", "reports", "driver", "rule_probe"),
]
ALLOWED = {layer: set(ORDER[: i + 1]) for i, layer in enumerate(ORDER)}
ALLOWED["sim"] = {"support", "isa", "sim"}
SOURCES = sorted(path for kind in ("pxd", "pxi", "pyx") for path in CORE.rglob(f"*.{kind}"))


def layers_used(text):
    return set(
        re.findall(r"^\s*(?:from|c?import) gcnback\._core(?:\.| c?import )(\w+)", text, re.M)
    )


def test_each_folder_uses_only_those_before_it():
    assert len(SOURCES) > len(ORDER)
    misplaced = {
        str(path.relative_to(CORE)): sorted(later)
        for path in SOURCES
        for layer in [path.relative_to(CORE).parts[0].partition(".")[0]]
        if (later := layers_used(path.read_text(encoding="utf-8")) - ALLOWED[layer])
    }
    assert not misplaced


def test_no_relative_cimport_escapes_the_check():
    pattern = re.compile(r"^\s*from \.", re.M)
    assert not [path for path in SOURCES if pattern.search(path.read_text(encoding="utf-8"))]


@pytest.mark.parametrize(
    "line",
    [
        "from gcnback._core.mir.ir cimport Instr",
        "from gcnback._core cimport mir",
        "cimport gcnback._core.mir.ir as ir",
    ],
)
def test_every_spelling_is_seen(line):
    assert layers_used(line) == {"mir"}
