"""Turns target/isa/tables/layouts.table into the functions that pack and unpack machine words."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .isa import read_constants

NOTICE = "# Generated from target/isa/tables/layouts.table.\n"
GROUPS = {
    "gfx6": ["gfx6"],
    "gfx7": ["gfx7"],
    "gfx8": ["gfx8"],
    "gfx900": ["gfx9"],
    "gfx90a": ["gfx90a"],
    "cdna3": ["gfx942", "gfx950"],
    "gfx9": ["gfx9", "gfx90a", "gfx942", "gfx950"],
    "gfx10": ["gfx10_1", "gfx10_3"],
    "gfx11": ["gfx11"],
    "gfx12": ["gfx12"],
    "rdna": ["gfx10_1", "gfx10_3", "gfx11", "gfx12"],
}
GROUPS["all"] = ["gfx6", "gfx7", "gfx8"] + GROUPS["gfx9"] + GROUPS["rdna"]


@dataclass(frozen=True)
class Field:
    member: str
    first: int
    mask: int
    position: int


@dataclass
class Word:
    fixed_mask: int = 0
    fixed_bits: int = 0
    fields: list[Field] = field(default_factory=list)


@dataclass
class Layout:
    name: str
    families: int  # a bit for each
    words: list[Word]


def read_words(parts: list[str], own_members: list[str], constants: dict[str, int]) -> list[Word]:
    words: list[Word] = []
    position = 0
    for written in parts:
        if position == 0:
            words.append(Word())
        is_flag = written in constants
        part = f"flags>>{constants[written].bit_length() - 1}:1" if is_flag else written
        if match := re.fullmatch(r"(.+?)(?:>>(\d+))?:(\d+)", part):
            width = int(match[3])
            member = f"f.{match[1]}" if match[1] in own_members else f"f.mods.{match[1]}"
            if match[1] != "_":
                words[-1].fields.append(Field(member, int(match[2] or 0), 2**width - 1, position))
        else:
            width = len(part)
            words[-1].fixed_mask |= (2**width - 1) << position
            words[-1].fixed_bits |= int(part, 2) << position
        assert position + width <= 32, f"{part} leaves its word in {parts}"
        position = (position + width) % 32
    assert position == 0, f"{parts} ends inside a word"
    return words


def read_layouts(core: Path, constants: dict[str, int]) -> Iterator[Layout]:
    own_members = re.findall(
        r"  uint32_t (\w+)", (core / "target/isa/layout.pxd").read_text("utf-8")
    )
    text = re.sub(r"#.*", "", (core / "target/isa/tables/layouts.table").read_text("utf-8"))
    for line in filter(None, text.replace("\n ", " ").splitlines()):
        name, groups, *parts = line.split()
        families = sum(1 << constants[f] for group in groups.split(",") for f in GROUPS[group])
        yield Layout(name, families, read_words(parts, own_members, constants))


def packing(layout: Layout) -> Iterator[str]:
    for index, word in enumerate(layout.words):
        terms = (
            f"(<uint32_t>{f.member} >> {f.first} & {f.mask}U) << {f.position}" for f in word.fields
        )
        yield f"words[{index}] = {' | '.join([f'{word.fixed_bits:#x}U', *terms])}"


def unpacking(layout: Layout) -> Iterator[str]:
    for index, word in enumerate(layout.words):
        yield f"if words[{index}] & {word.fixed_mask:#x}U != {word.fixed_bits:#x}U: return 0"
    cleared = set()
    for index, word in enumerate(layout.words):
        for f in word.fields:
            operator = "|=" if f.member in cleared else "="
            cleared.add(f.member)
            yield f"{f.member} {operator} (words[{index}] >> {f.position} & {f.mask}U) << {f.first}"


def function(
    signature: str,
    numbers: dict[str, int],
    layouts: list[Layout],
    body: Callable[[Layout], Iterator[str]],
) -> str:
    """It returns the count of words, or 0 if the family lacks the layout or the words differ."""
    lines = [f"{NOTICE}cdef uint32_t {signature} noexcept nogil:"]
    names = list(dict.fromkeys(layout.name for layout in layouts))
    for name in names:
        keyword = "if" if name == names[0] else "elif"
        lines.append(f"    {keyword} layout == {numbers[name]}:  # {name}")
        for layout in layouts:
            if layout.name == name:
                lines.append(f"        if {layout.families} >> <int>family & 1:")
                lines += [f"            {line}" for line in body(layout)]
                lines.append(f"            return {len(layout.words)}")
    return "\n".join([*lines, "    return 0\n"])


def generate(core: Path) -> dict[str, str]:
    declaring = ("processor", "isa/inst", "isa/opcode", "isa/layout")
    numbers = read_constants(core / f"target/{name}.pxd" for name in declaring)
    layouts = list(read_layouts(core, numbers))
    pack = "pack(Family family, uint32_t layout, const Fields* f, uint32_t* words)"
    unpack = "unpack(Family family, uint32_t layout, const uint32_t* words, Fields* f)"
    return {
        "pack.pxi": function(pack, numbers, layouts, packing),
        "unpack.pxi": function(unpack, numbers, layouts, unpacking),
    }
