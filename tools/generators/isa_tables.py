"""Reads the instruction tables in target/isa/tables/, one for each of UNITS.

A row is `name definitions uses traits encoding...`, with `-` for an empty column.

An operand is a place and a type, as in `vf32`. The place is s (an SGPR), v (a VGPR), a (an AGPR),
m (a VGPR or an AGPR), n (those or a constant), u (a VGPR or a constant), c (an SGPR or a constant),
k (the literal), or none for any source. The type is a width, after f for a float, b for a bf16, w
if it is half as much in wave64, and 2i, 2f or 2b for a packed pair. `mask` is a lane mask; `scc`,
`vcc` and `m0` are those registers.

A trait is a member of opcode.pxd's Trait in lower case, one of SHORTHANDS, `commutes`, `swap=NAME`
(what gives the same result with the first two uses exchanged), `dual=N` (the VOPD opcode),
`passes=A/B/C` (of an MFMA up to gfx90a, on gfx942 and on gfx950) or `alias` (decodes as another
row). A scalar row named `_b32` or `_u32` has the one named `_b64` or `_u64` as its form for wave64
masks.

An encoding is `sets:opcode`, in hexadecimal. The sets are a list of INSTRUCTION_SETS, of GROUPS and
of ranges of generations, as in `cdna,1030,11-12`. No list is open, so a new set has only the rows
that name it or a group that it has joined. A later encoding replaces an earlier one, and `sets:-`
takes the row away from those sets. An encoding has the format last named before it, and the
spelling of the last `=NAME`, if any. A NAME is written without its first word, such as `v_`, or
else after `==`. An indented line goes on from the one before.

`let list a b c` names a list. A row that mentions `{list}` stands for a row for each item, several
lists advance together, and an opcode that ends in `+` counts up.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

UNITS = ("compare", "memory", "scalar", "vector", "graphics", "matrix", "scaled")
# Each instruction set is named after a processor that has it, with _ for -.
GENERATIONS = {
    "6": ("600",),
    "7": ("700",),
    "8": ("803",),
    "9": ("900", "904", "906", "908", "9_generic", "90a", "942", "950", "9_4_generic"),
    "10": ("1010", "1011", "1013", "1030"),
    "11": ("1100", "1150"),
    "12": ("1200",),
}
INSTRUCTION_SETS = tuple(name for members in GENERATIONS.values() for name in members)
GROUPS = GENERATIONS | {
    "gcn5": ("900", "904", "906", "908", "9_generic"),
    "cdna": ("90a", "942", "950", "9_4_generic"),
    "cdna3": ("942", "950", "9_4_generic"),
    "rdna1": ("1010", "1011", "1013"),
}
SHORTHANDS = {
    "load": ["reads_memory"],
    "store": ["writes_memory"],
    "atomic": ["reads_memory", "writes_memory"],
    "to_lds": ["reads_memory", "writes_memory", "loads_to_lds"],
    "mma": ["matrix", "cross_lane"],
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
    encodings: dict[str, Encoding] = field(default_factory=dict)  # by instruction set
    swapped: str | None = None
    dual: int | None = None
    passes: list[int] = field(default_factory=list)
    is_alias: bool = False


def read_rows(core: Path) -> list[Row]:
    """Every opcode in the order of its number, from 1: instructions, then pseudo-instructions."""
    rows = [row for unit in UNITS for row in _read_table(core / f"target/isa/tables/{unit}.table")]
    for path in core.glob("target/isa/tables/pseudos.table"):
        rows += [Row(name, traits=set(traits)) for name, *traits in _lines(path)]
    return rows


def _lines(path: Path) -> Iterator[list[str]]:
    text = re.sub(r" *#.*", "", path.read_text(encoding="utf-8"))
    for line in text.replace("\n ", " ").splitlines():
        if words := line.split():
            yield words


def _read_table(path: Path) -> Iterator[Row]:
    lists: dict[str, list[str]] = {}
    for words in _lines(path):
        if words[0] == "let":
            lists[words[1]] = words[2:]
        else:
            named = re.findall(r"\{(\w+)\}", " ".join(words))
            for index in range(len(lists[named[0]]) if named else 1):
                items = {name: lists[name][index] for name in named}
                yield _read_row([word.format_map(items) for word in words], index)


def _items(column: str) -> list[str]:
    return [] if column == "-" else column.split(",")


def _read_row(columns: list[str], index: int) -> Row:
    name, defs, uses, traits, *encodings = columns
    row = Row(name, _items(defs), _items(uses))
    unit = name[: name.find("_") + 1]
    for trait in _items(traits):
        key, _, value = trait.partition("=")
        if key == "commutes":
            row.swapped = name
        elif key == "swap":
            row.swapped = unit + value
        elif key == "dual":
            row.dual = int(value)
        elif key == "passes":
            row.passes = [int(count) for count in value.split("/")]
        elif key == "alias":
            row.is_alias = True
        else:
            row.traits.update(SHORTHANDS.get(key, [key]))
    if "ignores_exec" in row.traits:
        row.traits.remove("ignores_exec")
    elif unit != "s_":
        row.traits.add("reads_exec")
    layout, spelling = "", name
    for word in encodings:
        if word.startswith("="):
            spelling = word[2:] if word.startswith("==") else unit + word[1:]
        elif ":" in word:
            sets, code = word.split(":")
            if code == "-":
                for each in _sets(sets):
                    del row.encodings[each]
            else:
                number = int(code.rstrip("+"), 16) + (index if code.endswith("+") else 0)
                row.encodings |= dict.fromkeys(_sets(sets), Encoding(layout, number, spelling))
        else:
            layout = word
    return row


def _sets(text: str) -> Iterator[str]:
    generations = list(GENERATIONS)
    for part in text.split(","):
        first, _, last = part.partition("-")
        if first in GENERATIONS and last in GENERATIONS:
            for name in generations[generations.index(first) : generations.index(last) + 1]:
                yield from GENERATIONS[name]
        elif part in GROUPS or part in INSTRUCTION_SETS:
            yield from GROUPS.get(part, [part])
        else:
            raise SystemExit(f"error: {part} is no instruction set, group or range such as 10-12")
