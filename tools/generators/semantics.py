"""Turns sim/arithmetic/semantics.table into the simulator's loops over lanes.

A row is `pattern [types] [attribute...] [= result [; flag]]`. An opcode takes the first row whose
pattern, a regular expression, matches its whole name.

The two expressions are Cython. They see the sources as `a` to `d`, widened to 64 bits with their
modifiers applied; `bits` and `width`, the sizes of the result and of the first source; `lane`;
`ieee` and `ovfl`, bits of the mode; `ocp`, which kind of 8-bit floats the processor has; and the
modifiers `neg`, `opsel` and `imm`.

The flag is the second result, SCC or a lane mask. It sees the first as `r`, and
says whether that is nonzero unless the row says otherwise.

Types are letters for the result and the sources, as `f:fi`: unsigned, signed (i), float, or a float
that stays signalling if it is a signalling NaN (x). They default to what the operands and the
opcode's name suggest. Attributes are members of semantics.pxd's Attribute.

Matrix instructions and scaled conversions have no rows: their names give their shapes and types.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from .isa_tables import Row, read_rows

SOURCES = "abcd"
KINDS = {"u": "UNSIGNED", "i": "SIGNED", "f": "FLOAT", "x": "EXACT_FLOAT"}
TYPES = {"u": "uint64_t", "i": "int64_t", "f": "double", "x": "double"}
FIELDS = {"u": "u", "i": "i", "f": "f", "x": "f"}
CONTEXT = {
    "lane": "(x.first_lane + i)",
    "ieee": "x.is_ieee",
    "ocp": "x.is_ocp",
    "ovfl": "x.saturates",
    "neg": "x.neg",
    "opsel": "x.op_sel",
    "imm": "x.imm",
}
MATRIX = re.compile(
    r"v_(?:mfma|mfma_scale|smfmac|wmma|swmmac)_([a-z]+\d+)_(\d+)x\d+x(\d+)(?:_\d+b_|_?)"
    r"(f8f6f4|[a-z]+\d+)(?:_(fp8|bf8))?(?:_gfx12|_w\d\d)?"
)
CONVERSION = re.compile(
    r"v_cvt_(?=scalef32|sr_b?f16)(scalef32_)?(sr_)?(pk_|pk32_|2xpk16_)?([a-z]+\d+)_([a-z]+\d+)"
)
ELEMENT_COUNTS = {None: 1, "pk_": 2, "pk32_": 32, "2xpk16_": 32}


@dataclass(frozen=True)
class Rule:
    pattern: re.Pattern[str]
    types: str
    attributes: list[str]
    result: str
    flag: str


def read_rules(core: Path) -> list[Rule]:
    rules = []
    for line in (core / "sim/arithmetic/semantics.table").read_text(encoding="utf-8").splitlines():
        head, _, formulas = line.partition("#")[0].partition(" = ")
        if head.strip():
            pattern, *words = head.split()
            types = words.pop(0).replace(":", "") if words and ":" in words[0] else ""
            result, _, flag = formulas.partition(" ; ")
            rules.append(Rule(re.compile(pattern), types, words, result.strip(), flag.strip()))
    return rules


def element_bits(operand: str) -> int:
    return int(found[0]) if (found := re.search(r"\d\d+$", operand)) else 1


def named_types(row: Row) -> list[tuple[str, str]]:
    """The types in an opcode's name, as (letter, bits): the result's first, the sources' last."""
    return re.findall(r"_([uibf])u?(\d+)", row.name) or [("u", "32")]


def default_types(row: Row, count: int) -> str:
    first, last = (named_types(row)[end][0].replace("b", "u") for end in (0, -1))
    if "writes_memory" in row.traits or "reads_memory" in row.traits:
        return last * (count + 1)

    def letter(operand: str, named: str) -> str:
        if element_bits(operand) == 1:
            return "u"
        if "f" in operand or (named == "f" and operand[0] in "vk"):
            return "f"
        return "i" if named == "i" else "u"

    result = "f" if "f" in row.defs[0] else letter(row.defs[0], first.replace("f", "u"))
    return result + "".join(letter(use, last) for use in [*row.uses, "c32"][:count])


def loop(row: Row, rule: Rule, types: str) -> str:
    """The body of the function that computes a row's lanes."""
    names = {
        **CONTEXT,
        "bits": str(element_bits(row.defs[0])) if row.defs else "",
        "width": str(element_bits(row.uses[0])) if row.uses else "",
    }
    variables = list(zip("r" + SOURCES, types, strict=False))
    lanes = "HALF_WAVE" if row.name.startswith("v_") else "1"
    lines = [f"cdef {TYPES[kind]} {name}" for name, kind in variables]
    lines.append(f"for i in range(<int>{lanes}):")
    for index, (name, kind) in enumerate(variables[1:]):
        lines.append(f"    {name} = x.sources[{index}].{FIELDS[kind]}[i]")
    lines += [f"    r = {rule.result}", f"    x.result.{FIELDS[types[0]]}[i] = r"]
    if len(row.defs) == 2 and "swaps" not in rule.attributes:
        lines.append(f"    x.flag.u[i] = {rule.flag or 'r & ones(bits) != 0'}")
    text = "".join(f"    {line}\n" for line in lines)
    return re.sub(r"\b[a-z]+\b", lambda word: names.get(word[0], word[0]), text)


def moved(row: Row, rule: Rule) -> int:
    if "formatted" in rule.attributes:
        return len(row.name.rpartition("_")[2])
    return 0 if rule.result else int(named_types(row)[-1][1]) // 8


def shapes(rows: list[Row]) -> str:
    text = "cdef Shape shape_of(uint32_t op) noexcept nogil:\n"
    for row in rows:
        if found := MATRIX.fullmatch(row.name):
            result, size, depth, a, b = found.groups()
            elements = ", ".join(f"Element.{name.upper()}" for name in (result, a, b or a))
            text += f"    if op == Opcode.{row.name.upper()}:\n"
            text += f"        return shape({size}, {depth}, {elements})\n"
    return text + "    return shape(0, 0, Element.F32, Element.F32, Element.F32)\n"


def conversions(rows: list[Row]) -> str:
    text = "cdef Conversion conversion_of(uint32_t op) noexcept nogil:\n"
    for row in rows:
        if found := CONVERSION.fullmatch(row.name):
            scaled, stochastic, packing, result, source = found.groups()
            elements = f"Element.{result.upper()}, Element.{source.upper()}"
            fields = f"{ELEMENT_COUNTS[packing]}, {elements}, {bool(scaled)}, {bool(stochastic)}"
            text += f"    if op == Opcode.{row.name.upper()}:\n"
            text += f"        return conversion({fields})\n"
    return text + "    return conversion(0, Element.F32, Element.F32, False, False)\n"


def two_over_pi(words: int) -> list[int]:
    """The first bits after the point, 64 to a word, by Machin's formula."""
    one = 1 << 64 * (words + 1)

    def arccot(x: int) -> int:
        return sum((-1) ** k * (one // x ** (2 * k + 1) // (2 * k + 1)) for k in range(20 * words))

    fraction = 2 * one * one // (16 * arccot(5) - 4 * arccot(239))
    return [fraction >> 64 * (words - index) & (1 << 64) - 1 for index in range(words)]


def generate(core: Path) -> dict[str, str]:
    rules, rows = read_rules(core), read_rows(core)
    functions: dict[str, str] = {}
    cases: dict[str, list[str]] = {}
    for row in rows:
        rule = next((rule for rule in rules if rule.pattern.fullmatch(row.name)), None)
        if rule is None or not row.encodings:
            continue
        used = re.findall(rf"\b[{SOURCES}]\b", rule.result)
        count = SOURCES.index(max(used)) + 1 if used else 0
        types = rule.types or default_types(row, count)
        function = "NULL"
        if rule.result:
            function = functions.setdefault(loop(row, rule, types), f"compute_{row.name}")
        kinds = " | ".join(f"<int>Kind.{KINDS[kind]} << {4 * i}" for i, kind in enumerate(types))
        attributes = " | ".join(f"Attribute.{word.upper()}" for word in rule.attributes) or 0
        fields = f"{function}, {kinds}, {attributes}, {count}, {moved(row, rule)}"
        cases.setdefault(fields, []).append(f"Opcode.{row.name.upper()}")

    text = "# Generated from sim/arithmetic/semantics.table.\n"
    for body, name in functions.items():
        text += f"cdef void {name}(Lanes* x) noexcept nogil:\n{body}\n"
    text += "cdef Semantics semantics_of(uint32_t op) noexcept nogil:\n"
    for index, (fields, opcodes) in enumerate(cases.items()):
        text += f"    {'elif' if index else 'if'} <Opcode>op in ({', '.join(opcodes)},):\n"
        text += f"        return semantics({fields})\n"
    text += "    return semantics(NULL, 0, 0, 0, 0)\n" + shapes(rows) + conversions(rows)
    digits = ", ".join(f"{word:#x}ULL" for word in two_over_pi(19))
    header = f"#include <cstdint>\nstatic const uint64_t two_over_pi[] = {{{digits}}};\n"
    return {"semantics.pxi": text, "two_over_pi.hpp": header}
