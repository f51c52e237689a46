"""Turns target/processors.table into the functions that name and describe each processor."""

import re
from pathlib import Path

from .isa import read_constants
from .isa_tables import INSTRUCTION_SETS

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


def statements(name: str, entry: Description, constants: dict[str, int]) -> list[str]:
    lines = [f'target.name = "{name}"']
    features = sum(1 << constants[key] for key, value in entry.items() if value is True)
    lines += [f"target.features[{i}] = {features >> 64 * i & 2**64 - 1:#x}ULL" for i in range(2)]
    for key, value in entry.items():
        if isinstance(value, str):
            if key == "instruction_set":
                lines.append(f"target.{key} = {INSTRUCTION_SETS.index(value.removeprefix('gfx'))}")
            else:
                lines.append(f"target.{key} = {value if value[0].isdigit() else enum(key, value)}")
    return lines


def enum(field: str, member: str) -> str:
    return f"{'Family' if field == 'family' else 'Setting'}.{member.upper()}"


def generate(core: Path) -> dict[str, str]:
    constants = read_constants([core / "target/processor.pxd"])
    processors = read_processors(core)
    lines = [
        "# Generated from target/processors.table.",
        "cdef const char* processor_name(uint32_t index) noexcept nogil:",
        *(f'    if index == {index}: return "{name}"' for index, name in enumerate(processors)),
        "    return NULL",
        "cdef bint describe(Target* target, uint64_t packed_name) noexcept nogil:",
    ]
    for index, (name, entry) in enumerate(processors.items()):
        assert len(name) <= 8, f"{name} does not fit in a word"
        packed = int.from_bytes(name.encode(), "big")
        lines.append(f"    {'elif' if index else 'if'} packed_name == {packed:#x}ULL:")
        lines += [f"        {line}" for line in statements(name, entry, constants)]
    lines += ["    else:", "        return False", "    return True", ""]
    return {"processors.pxi": "\n".join(lines)}
