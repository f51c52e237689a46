"""Turns isa/layouts.table into the functions that pack and unpack machine words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .generate_isa import read_constants

NOTICE = "# Generated from isa/layouts.table.\n"


@dataclass(frozen=True)
class Field:
    member: str
    first: int
    mask: int
    position: int


@dataclass
class Layout:
    name: str
    families: str
    fixed_mask: int = 0
    fixed_bits: int = 0
    fields: list[Field] = field(default_factory=list)


def read_layouts(core: Path) -> Iterator[Layout]:
    own_members = re.findall(r"uint32_t (\w+)", (core / "isa/layout.pxd").read_text("utf-8"))
    text = re.sub(r"#.*", "", (core / "isa/layouts.table").read_text("utf-8"))
    for line in filter(None, text.replace("\n ", " ").splitlines()):
        name, families, *parts = line.split()
        layout = Layout(name, families)
        position = 0
        for part in parts:
            if match := re.fullmatch(r"(.+?)(?:>>(\d))?:(\d+)", part):
                width = int(match[3])
                member = f"f.{match[1]}" if match[1] in own_members else f"f.mods.{match[1]}"
                if match[1] != "_":
                    layout.fields.append(Field(member, int(match[2] or 0), 2**width - 1, position))
            else:
                width = len(part)
                layout.fixed_mask |= (2**width - 1) << position
                layout.fixed_bits |= int(part, 2) << position
            position += width
        assert position in (32, 64), f"{name} has {position} bits on {families}"
        yield layout


def packing(layout: Layout) -> Iterator[str]:
    terms = (
        f"(<uint64_t>{f.member} >> {f.first} & {f.mask}) << {f.position}" for f in layout.fields
    )
    yield f"return {layout.fixed_bits:#x}ULL | {' | '.join(terms)}"


def unpacking(layout: Layout) -> Iterator[str]:
    yield f"if bits & {layout.fixed_mask:#x}ULL != {layout.fixed_bits:#x}ULL: return False"
    cleared = set()
    for f in layout.fields:
        operator = "|=" if f.member in cleared else "="
        cleared.add(f.member)
        yield f"{f.member} {operator} (bits >> {f.position} & {f.mask}) << {f.first}"
    yield "return True"


def function(
    signature: str, numbers: dict[str, int], cases: list[tuple[Layout, Iterator[str]]]
) -> str:
    lines = [f"{NOTICE}cdef inline {signature} noexcept nogil:"]
    names = list(dict.fromkeys(layout.name for layout, _ in cases))
    for name in names:
        lines.append(
            f"    {'if' if name == names[0] else 'elif'} layout == {numbers[name]}:  # {name}"
        )
        for layout, body in cases:
            if layout.name == name:
                tests = [f"family == Family.{f.upper()}" for f in layout.families.split(",")]
                test = "True" if layout.families == "all" else " or ".join(tests)
                lines += [f"        if {test}:", *(f"            {line}" for line in body)]
    return "\n".join([*lines, "    return 0\n"])


def generate(core: Path) -> dict[str, str]:
    layouts = list(read_layouts(core))
    numbers = read_constants([core / "isa/opcode.pxd", core / "isa/layout.pxd"])
    return {
        "pack.pxi": function(
            "uint64_t pack(Family family, uint32_t layout, const Fields* f)",
            numbers,
            [(layout, packing(layout)) for layout in layouts],
        ),
        "unpack.pxi": function(
            "bint unpack(Family family, uint32_t layout, uint64_t bits, Fields* f)",
            numbers,
            [(layout, unpacking(layout)) for layout in layouts],
        ),
    }
