"""Reads the instruction tables in isa/, one for each of UNITS.

A row is `name definitions uses traits encoding...`, with `-` for an empty column.

An operand is a place and a type, as in `vf32`. The place is s (an SGPR), v (a VGPR), a (an AGPR),
c (an SGPR or a constant), k (the literal), or none for any source. The type is a width, after f
for a float, and after 2i or 2f for a packed pair. `mask` is a lane mask; `scc`, `vcc` and `m0` are
those registers.

A trait is a member of opcode.pxd's Trait in lower case, one of SHORTHANDS, `commutes`, `swap=NAME`
(what gives the same result with the first two uses exchanged) or `dual=N` (the VOPD opcode).

There is an encoding for each name on the `families` line: `format:opcode` in hexadecimal, then
`=NAME` if the family spells it otherwise. A NAME is written without its first word, such as `v_`.

`let list a b c` names a list. A row that mentions `{list}` stands for a row for each item, several
lists advance together, and an opcode that ends in `+` counts up.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

UNITS = ("compare", "memory", "scalar", "vector")
SHORTHANDS = {
    "load": ["reads_memory"],
    "store": ["writes_memory"],
    "atomic": ["reads_memory", "writes_memory"],
    "short_dot": ["dot", "tied", "short_only"],
    "sets_exec": ["reads_exec", "writes_exec"],
}


@dataclass(frozen=True)
class Encoding:
    format: str
    code: int
    mnemonic: str


@dataclass
class Row:
    name: str
    defs: list[str] = field(default_factory=list)
    uses: list[str] = field(default_factory=list)
    traits: set[str] = field(default_factory=set)
    encodings: dict[str, Encoding] = field(default_factory=dict)
    swapped: str | None = None
    dual: int | None = None


def read_rows(core: Path) -> list[Row]:
    """Every opcode in the order of its number, from 1: instructions, then pseudo-instructions."""
    rows = [row for unit in UNITS for row in _read_table(core / f"isa/{unit}.table")]
    for path in core.glob("mir/pseudos.table"):
        rows += [Row(name, traits=set(traits)) for name, *traits in _lines(path)]
    return rows


def _lines(path: Path) -> Iterator[list[str]]:
    for line in path.read_text(encoding="utf-8").splitlines():
        if words := line.partition("#")[0].split():
            yield words


def _read_table(path: Path) -> Iterator[Row]:
    families: list[str] = []
    lists: dict[str, list[str]] = {}
    for words in _lines(path):
        if words[0] == "families":
            families = words[1:]
        elif words[0] == "let":
            lists[words[1]] = words[2:]
        else:
            named = re.findall(r"\{(\w+)\}", " ".join(words))
            for index in range(len(lists[named[0]]) if named else 1):
                items = {name: lists[name][index] for name in named}
                yield _read_row([word.format_map(items) for word in words], families, index)


def _items(column: str) -> list[str]:
    return [] if column == "-" else column.split(",")


def _read_row(columns: list[str], families: list[str], index: int) -> Row:
    name, defs, uses, traits, *encodings = columns
    row = Row(name, _items(defs), _items(uses))
    unit = name[: name.index("_") + 1]
    for trait in _items(traits):
        key, _, value = trait.partition("=")
        if key == "commutes":
            row.swapped = name
        elif key == "swap":
            row.swapped = unit + value
        elif key == "dual":
            row.dual = int(value)
        else:
            row.traits.update(SHORTHANDS.get(key, [key]))
    if "ignores_exec" in row.traits:
        row.traits.remove("ignores_exec")
    elif unit != "s_":
        row.traits.add("reads_exec")
    for family, column in zip(families, encodings, strict=True):
        if column != "-":
            encoding, _, spelling = column.partition("=")
            layout, code = encoding.split(":")
            number = int(code.rstrip("+"), 16) + (index if code.endswith("+") else 0)
            row.encodings[family] = Encoding(layout, number, unit + spelling if spelling else name)
    return row
