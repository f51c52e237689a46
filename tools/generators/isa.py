"""Turns the instruction tables into the Opcode enum and the constant tables behind opcode.pyx."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from .isa_tables import INSTRUCTION_SETS, Row, read_rows

NOTICE = "Generated from isa/*.table and target/isa/tables/pseudos.table."
ABSENT = 0xFFFF
FORMAT_NAMES = {
    "flat": "flat_memory",
    "global": "global_memory",
    "scratch": "scratch_memory",
    "buffer": "mubuf",
    "tbuffer": "mtbuf",
    "image": "mimg",
}
PLACES = {
    "s": ["in_sgpr"],
    "v": ["in_vgpr"],
    "a": ["in_agpr"],
    "m": ["in_vgpr", "in_agpr"],
    "n": ["in_vgpr", "in_agpr", "in_constant"],
    "u": ["in_vgpr", "in_constant"],
    "c": ["in_sgpr", "in_constant"],
    "k": ["in_constant"],
    "": ["in_sgpr", "in_vgpr", "in_constant"],
}
# Operands that are not a place and a type: their bits, and their place.
SPECIAL = {
    "mask": (0, "in_sgpr"),
    "vcc": (0, "in_sgpr"),
    "m0": (32, "in_sgpr"),
    "scc": (1, "in_scc"),
}
# The words in the name of an image instruction, and the bits of OpInfo.image that they stand for.
IMAGE_WORDS = {
    "sample": ["sampler"],
    "gather4": ["sampler", "gather"],
    "lod": ["sampler"],
    "msaa": ["gather"],
    "resinfo": ["lod", "no_coordinates"],
    "mip": ["lod"],
    "o": ["offset"],
    "b": ["bias"],
    "c": ["compare"],
    "d": ["gradients"],
    "cd": ["gradients"],
    "l": ["lod"],
    "lz": ["zero_lod"],
    "cl": ["clamp"],
    "g16": ["g16"],
    "ray": ["ray"],
    "dual": ["moves_ray"],
    "bvh8": ["moves_ray"],
}


class Slot(NamedTuple):
    """As in target/isa/opcode.pxd."""

    bits: int
    places: int
    is_float: int
    is_packed: int
    fixed: int
    is_shared_out: int

    def dwords(self, wave_size: int) -> int:
        bits_a_dword = wave_size if self.is_shared_out else 32
        return -(-(self.bits or wave_size) // bits_a_dword)


def read_constants(paths: Iterable[Path]) -> dict[str, int]:
    """The members of the enums in some .pxd files, by their names in lower case."""
    constants = {}
    for path in paths:
        text = re.sub(r"#.*", "", path.read_text(encoding="utf-8"))
        for body in re.findall(r"^cdef enum.*:\n((?: .*\n)+)", text, re.MULTILINE):
            value = -1
            for name, stated in re.findall(r"(\w+)(?: = (\w+))?", body):
                value = int(stated, 0) if stated else value + 1
                constants[name.lower()] = value
    return constants


def braces(*items: object) -> str:
    return "{" + ",".join(map(str, items)) + "}"


def table(name: str, items: Iterable[object], bounds: str = "[]") -> str:
    """A function that returns a constant array. Its caller names the type, which Cython defines."""
    body = ",\n".join(map(str, items))
    return (
        f"template <class T> const T *{name}(int row = 0) {{\n"
        f"static const T items{bounds} = {{\n{body}}};\n"
        f"return {'items' if bounds == '[]' else 'items[row]'};\n}}\n"
    )


def header(text: str) -> str:
    return f"// {NOTICE}\n#pragma once\nnamespace gcn {{\n{text}}}\n"


def writes_one_half(row: Row) -> bool:
    is_plain = not row.traits & {"tied", "short_only", "dot"}
    return is_plain and row.defs in (["v16"], ["vf16"]) and "1200" in row.encodings


def tied_form(row: Row) -> Row:
    """See `tied_form` in target/isa/opcode.pxd."""
    uses, traits = [*row.uses, "v32"], row.traits | {"tied"}
    return Row(f"{row.name}_tied", ["v32"], uses, traits, row.encodings, is_alias=True)


class Tables:
    def __init__(self, core: Path) -> None:
        self.rows = [Row("no_opcode"), *read_rows(core)]
        self.untied = [number for number, row in enumerate(self.rows) if writes_one_half(row)]
        self.first_tied = len(self.rows)
        self.rows += [tied_form(self.rows[number]) for number in self.untied]
        self.numbers = {row.name: number for number, row in enumerate(self.rows)}
        self.constants = read_constants(core / f"target/{name}.pxd" for name in _DECLARING)
        respelled = {
            e.mnemonic
            for row in self.rows
            for e in row.encodings.values()
            if e.mnemonic != row.name
        }
        self.spellings = {name: index for index, name in enumerate(["", *sorted(respelled)])}

    def slot(self, operand: str) -> Slot:
        known = self.constants
        if operand in SPECIAL:
            bits, place = SPECIAL[operand]
            return Slot(bits, known[place], 0, 0, known.get(operand, 0), 0)
        match = re.fullmatch(r"([svamnuck]?)(2(?=[ifb]))?([ifbw]?)(\d+)", operand)
        assert match, f"bad operand {operand}"
        place, pair, kind, width = match.groups()
        places = sum(known[name] for name in PLACES[place])
        fixed = known["literal"] if place == "k" else 0
        is_float = {"f": 1, "b": known["brain_float"]}.get(kind, 0)
        bits = int(width) * int(pair or 1)
        return Slot(bits, places, is_float, int(bool(pair)), fixed, int(kind == "w"))

    def image(self, row: Row) -> int:
        unit, *words = row.name.split("_")
        parts = [part for word in words for part in IMAGE_WORDS.get(word, [])]
        return sum(self.constants[f"image_{part}"] for part in parts) if unit == "image" else 0

    def info(self, row: Row) -> str:
        traits = sum(self.constants[trait] for trait in row.traits)
        swapped = self.numbers[row.swapped] if row.swapped else 0
        defs, uses = (
            braces(*(braces(*self.slot(operand)) for operand in operands))
            for operands in (row.defs, row.uses)
        )
        counts = len(row.defs), len(row.uses)
        extras = self.image(row), braces(*row.passes)
        related = swapped, self.for_wave64(row)
        return braces(traits, *related, *counts, *extras, defs, uses, f'"{row.name}"')

    def for_wave64(self, row: Row) -> int:
        name, count = re.subn(r"^(s_\w+_[bu])32$", r"\g<1>64", row.name)
        return self.numbers.get(name, 0) if count else 0

    def shape(self, row: Row, wave_size: int) -> str:
        defs, uses = (
            [self.slot(operand).dwords(wave_size) for operand in operands]
            for operands in (row.defs, row.uses)
        )
        unsaid = {index for index, use in enumerate(row.uses) if self.slot(use).fixed}
        if "tied" in row.traits and uses and not ("matrix" in row.traits and len(uses) == 3):
            unsaid.add(len(uses) - 1)
        dwords = [*defs, 0, 0][:2] + uses
        return braces(braces(*dwords), max(dwords), sum(1 << index for index in unsaid))

    def format_number(self, name: str) -> int:
        return self.constants[FORMAT_NAMES.get(name, name)]

    def encoding(self, row: Row, column: str) -> str:
        if encoding := row.encodings.get(column):
            dual = 0 if row.dual is None else row.dual + 1
            return braces(self.format_number(encoding.format), dual, encoding.code)
        return braces(0, 0, ABSENT if row.encodings or row is self.rows[0] else 0)

    def mnemonic(self, row: Row, column: str) -> int:
        encoding = row.encodings.get(column)
        is_respelled = encoding and encoding.mnemonic != row.name
        return self.spellings[encoding.mnemonic] if encoding and is_respelled else 0

    def by_encoding(self, column: str) -> list[int]:
        """All opcodes, sorted by their format and code in a column, for a binary search."""

        def key(number: int) -> tuple[int, int]:
            encoding = self.rows[number].encodings.get(column)
            return (self.format_number(encoding.format), encoding.code) if encoding else (0, 0)

        return sorted((0 if row.is_alias else n for n, row in enumerate(self.rows)), key=key)

    def header(self) -> str:
        rows, columns = self.rows, INSTRUCTION_SETS
        per_column: dict[str, list[Iterable[object]]] = {
            "encodings": [[self.encoding(row, column) for row in rows] for column in columns],
            "mnemonics": [[self.mnemonic(row, column) for row in rows] for column in columns],
            "by_encoding": [self.by_encoding(column) for column in columns],
        }
        text = table("infos", map(self.info, rows))
        text += table("by_name", (number for _, number in sorted(self.numbers.items())))
        text += table("untied", self.untied)
        text += table("spellings", (f'"{name}"' for name in self.spellings))
        for name, lists in per_column.items():
            text += table(name, (braces(*items) for items in lists), f"[][{len(rows)}]")
        return header(text)

    def shapes(self) -> str:
        sizes = (braces(*(self.shape(row, wave) for row in self.rows)) for wave in (32, 64))
        return header(table("shapes", sizes, f"[][{len(self.rows)}]"))

    def enum(self) -> str:
        names = [row.name.upper() for row in self.rows] + ["OPCODE_COUNT"]
        opcodes = "".join(f"    {name}\n" for name in names)
        bound = f"cdef enum:\n    FIRST_TIED_FORM = {self.first_tied}\n"
        return f"# {NOTICE}\ncdef enum Opcode:\n{opcodes}{bound}"


_DECLARING = ("isa/inst", "isa/opcode", "processor")  # The tables use their constants.


def generate(core: Path) -> dict[str, str]:
    tables = Tables(core)
    return {
        "opcodes.pxi": tables.enum(),
        "isa_tables.hpp": tables.header(),
        "isa_shapes.hpp": tables.shapes(),
    }
