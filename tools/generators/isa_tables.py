"""Reads the instruction tables in target/isa/tables/, one for each of UNITS.

A row is `name definitions uses traits encoding...`, with `-` for an empty column.

An operand is a place and a type, as in `vf32`. The place is s (an SGPR), v (a VGPR), a (an AGPR),
m (a VGPR or an AGPR), n (those or a constant), u (a VGPR or a constant), c (an SGPR or a constant),
k (the literal), or none for any source. The type is a width, after f for a float, b for a bf16, w
if it is half as much in wave64, and 2i, 2f or 2b for a packed pair. `mask` is a lane mask; `scc`,
`vcc` and `m0` are those registers.

A trait is a member of opcode.pxd's Trait in lower case, one of SHORTHANDS, `commutes`, `swap=NAME`
(what gives the same result with the first two uses exchanged), `dual=N` (the VOPD opcode),
`passes=A/B/C` (of an MFMA on gfx90a, gfx942 and gfx950) or `alias` (decodes as another row).

An encoding is `sets:opcode`, in hexadecimal. The sets are members of INSTRUCTION_SETS or whole
generations: `9,1030`, a range `906-950`, or `11+` for all from there on. It has the format last
named before it, and the spelling of the last `=NAME`, if any. A NAME is written without its first
word, such as `v_`, or else after `==`. An indented line goes on from the one before.

`let list a b c` names a list. A row that mentions `{list}` stands for a row for each item, several
lists advance together, and an opcode that ends in `+` counts up.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

UNITS = ("compare", "memory", "scalar", "vector", "graphics", "matrix")
# Each is named after the first processor that has it.
INSTRUCTION_SETS = (
    "900",
    "906",
    "90a",
    "942",
    "950",
    "1010",
    "1011",
    "1030",
    "1100",
    "1150",
    "1200",
)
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
            number = int(code.rstrip("+"), 16) + (index if code.endswith("+") else 0)
            row.encodings |= dict.fromkeys(_sets(sets), Encoding(layout, number, spelling))
        else:
            layout = word
    return row


def _sets(text: str) -> Iterator[str]:
    def places(name: str) -> list[int]:
        return [i for i, known in enumerate(INSTRUCTION_SETS) if known.startswith(name)]

    for part in text.split(","):
        first, _, last = part.replace("+", "-" + INSTRUCTION_SETS[-1]).partition("-")
        yield from INSTRUCTION_SETS[places(first)[0] : places(last or first)[-1] + 1]
