"""Turns target/processors.table into the functions that name and describe each processor."""

import re
from pathlib import Path

from .isa import read_constants
from .isa_tables import INSTRUCTION_SETS

FEATURE_WORDS = 3
Description = dict[str, str | bool]  # a field's value, or whether a feature is there


def read_processors(core: Path) -> dict[str, Description]:
    text = re.sub(r"#.*", "", (core / "target/processors.table").read_text("utf-8"))
    entries: dict[str, Description] = {}
    for line in filter(None, text.replace("\n ", " ").splitlines()):
        name, *words = line.split()
        entry: Description = {}
        for word in words:
            key, _, value = word.partition("=")
            entry |= entries.get(word) or {key.lstrip("-"): value or not key.startswith("-")}
        entries[name] = entry
    return {name: entry for name, entry in entries.items() if name.startswith("gfx")}


def read_timings(core: Path) -> dict[str, dict[str, str]]:
    """The fields of each column."""
    text = re.sub(r"#.*", "", (core / "target/timing.table").read_text("utf-8"))
    (_, *columns), *rows = filter(None, map(str.split, text.splitlines()))
    return {name: {row[0]: row[i] for row in rows} for i, name in enumerate(columns, start=1)}


def assignments(field: str, value: str, timings: dict[str, dict[str, str]]) -> list[str]:
    if field == "timing":
        return [f"target.timing.{key} = {cycles}" for key, cycles in timings[value].items()]
    if field == "instruction_set":
        value = str(INSTRUCTION_SETS.index(value.removeprefix("gfx")))
    elif field == "architecture":
        value = f'"{value.replace("_", " ")}"'
    elif not value[0].isdigit():
        value = f"{'Family' if field == 'family' else 'Setting'}.{value.upper()}"
    return [f"target.{field} = {value}"]


def feature_words(entry: Description, constants: dict[str, int]) -> list[str]:
    features = sum(1 << constants[key] for key, value in entry.items() if value is True)
    assert features < 1 << 64 * FEATURE_WORDS, "Target.features needs another word"
    words = (features >> 64 * i & 2**64 - 1 for i in range(FEATURE_WORDS))
    return [f"target.features[{i}] = {word:#x}ULL" for i, word in enumerate(words)]


def generate(core: Path) -> dict[str, str]:
    constants = read_constants([core / "target/processor.pxd"])
    processors, timings = read_processors(core), read_timings(core)
    lines = [
        "# Generated from target/processors.table.",
        "cdef const char* processor_name(uint32_t index) noexcept nogil:",
        *(f'    if index == {index}: return "{name}"' for index, name in enumerate(processors)),
        "    return NULL",
        "cdef const char* processor_names() noexcept nogil:",
        f'    return "{", ".join(processors)}"',
        "cdef void describe(Target* target, uint32_t index) noexcept nogil:",
        "    target.name = processor_name(index)",
    ]
    for index, entry in enumerate(processors.values()):
        body = feature_words(entry, constants)
        for field, value in entry.items():
            body += assignments(field, value, timings) if isinstance(value, str) else []
        lines.append(f"    {'elif' if index else 'if'} index == {index}:")
        lines += [f"        {line}" for line in body]
    return {"processors.pxi": "\n".join(lines) + "\n"}
