"""Turns the tables of intrinsics into signatures to check, and a switch that lowers each row.

llvm/intrinsics/tables/general.table explains the syntax.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from .exports import find_export
from .reader import HEADER, cpp_array, cpp_lexicon, cython_enum, table_rows

# The shapes that stand for a call's one overloaded type come first.
SHAPES = {
    "I": "INTEGERS", "F": "FLOATS", "VI": "INTEGER_VECTOR", "VF": "FLOAT_VECTOR",
    "N": "ONE_INTEGER", "S": "ONE_FLOAT", "V": "ANY_VECTOR", "T": "OVERLOADED",
    "E": "ELEMENT", "B": "BOOLEANS", "J": "OTHER_INTEGERS", "int": "ANY_INTEGER",
    "ptr": "ANY_POINTER", "token": "TOKEN", "any": "ANY_TYPE", "void": "NOTHING", "...": "ANYTHING",
    "i": "EXACT_INTEGER", "f": "EXACT_FLOAT", "bf": "EXACT_BFLOAT", "p": "EXACT_POINTER",
}  # fmt: skip
EXACT_TYPE = re.compile(r"(?:v(\d+))?(i|f|bf|p)(\d+)")
SIGNATURE = re.compile(r"([^(]+)\((.*)\)(?:/([\d,]+))?")
LOWERING = re.compile(r"([\w.]+)(?:\((.*)\))?(?::(.+))?")
MODIFIER = re.compile(r"(clamp|neg|op_sel)(?:\[(\d)(?::(\d))?\])?")
SOURCES = ["s0", "s1", "s2", "s3"]
MOST_ELEMENT_OPERANDS = 4  # as in elementwise.pxd

# What the generated code may name, besides the functions that rows name.
MODULES = {
    "dag.modifiers": "CLAMP_AT NEG_AT OP_SEL_AT",
    "dag.node": "BarrierPart Node Op Predicate",
    "llvm.build.state": "Builder Call",
    "llvm.build.vocabulary": "Cast Update",
    "llvm.intrinsics.amdgcn.one_instruction": (
        "Sources clamp_to_unit scalar_instruction vector_instruction"
    ),
    "llvm.intrinsics.elementwise": "each_element",
    "llvm.intrinsics.generic.memcpy": "Transfer",
    "llvm.intrinsics.signatures": "check_range operand operand_field",
    "target.abi.kernel": "Input Space",
    "target.isa.opcode": "Opcode has_opcode",
    "target.processor": "Feature Target has",
}


@dataclass(frozen=True)
class Intrinsic:
    name: str
    results: list[str]
    operands: list[str]  # These are shapes, with `#` before those of constants.
    optional: int  # So many of the last operands may be left out.
    ranges: dict[int, str]  # Each operand with a range has its largest value here.
    widths: list[int]
    lowering: str
    arguments: list[str]
    detail: str
    processors: list[str]

    def error(self, message: str) -> SystemExit:
        return SystemExit(f"error: the intrinsic {self.name} {message}")


def generate(core: Path) -> dict[str, str]:
    tables = sorted(core.glob("llvm/intrinsics/tables/*.table"))
    rows = [parse_row(*columns) for table in tables for columns in table_rows(table)]
    return {
        "intrinsics.pxi": "\n".join(cython_enum("Shape", list(SHAPES.values()))) + "\n",
        "intrinsics.hpp": _signatures(rows),
        "availability.pxi": _availability(rows),
        "lowerings.pxi": _dispatch(core, rows),
    }


def _items(text: str | None, separator: str = ",") -> list[str]:
    return text.split(separator) if text else []


def parse_row(name: str, signature: str, lowering: str, processors: str = "") -> Intrinsic:
    types, how = SIGNATURE.fullmatch(signature), LOWERING.fullmatch(lowering)
    if not types or not how:
        raise SystemExit(f"error: the row of the intrinsic {name} is malformed")
    operands = [operand.partition("<=") for operand in _items(types[2])]
    return Intrinsic(
        name=name,
        results=_items(types[1].strip("{}")),
        operands=[shape.lstrip("?") for shape, _, _ in operands],
        optional=types[2].count("?"),
        ranges={index: most for index, (_, _, most) in enumerate(operands) if most},
        widths=[int(width) for width in _items(types[3])],
        lowering=how[1],
        arguments=_items(how[2]),
        detail=how[3] or "0",
        processors=_items(processors, "|"),
    )


# Lowerings. Each mechanism gives the statements of a row, with functions as `module.function`.


def _each(row: Intrinsic) -> list[str]:
    functions = row.arguments or ["elementwise.same_operation"]
    operands = [shape for shape in row.operands if shape != "..."]
    if len(functions) != len(row.results) or len(operands) > MOST_ELEMENT_OPERANDS:
        raise row.error("needs a function for each result, and at most four operands")
    first, second, *_ = *functions, "NULL"
    return [f"each_element(b, {first}, {second}, {row.detail}, call, out)"]


def _roles(row: Intrinsic) -> dict[str, int]:
    """Gives the operand of each role. Only a source takes any value."""
    roles = row.arguments or SOURCES[: len(row.operands)]
    stated = [role for role in roles if role != "_"]
    if len(roles) != len(row.operands) or len(set(stated)) != len(stated):
        raise row.error("needs a role of its own for each operand")
    for role in stated:
        if role not in SOURCES and row.operands[roles.index(role)][0] != "#":
            raise row.error(f"needs a constant as its {role}")
    return {role: roles.index(role) for role in stated}


def _take_sources(roles: dict[str, int]) -> str:
    sources = [roles.pop(role) for role in takewhile(roles.__contains__, SOURCES)]
    digits = sum(index << 4 * place for place, index in enumerate(sources))
    return f"Sources({len(sources)}, {digits:#x})"


def _modifier(row: Intrinsic, role: str, index: int) -> str:
    found = MODIFIER.fullmatch(role)
    if not found:
        raise row.error(f"has the unknown role {role}")
    first = int(found[2] or 0)
    bits = int(found[3] or first + 1) - first
    return f"operand_field(call, {index}, {bits}) << (<int>{found[1].upper()}_AT + {first})"


def _instruction(row: Intrinsic) -> list[str]:
    roles = _roles(row)
    sources = _take_sources(roles)
    clamp = roles.pop("unit_clamp", None)
    modifiers = " | ".join(_modifier(row, *item) for item in roles.items()) or "0"
    arguments = f"{row.detail}, {modifiers}, {sources}"
    lines = [f"vector_instruction(b, {arguments}, call, out)"]
    return lines if clamp is None else [*lines, f"clamp_to_unit(b, call, {clamp}, out)"]


def _scalar_instruction(row: Intrinsic) -> list[str]:
    roles = _roles(row)
    immediate = f"operand_field(call, {roles.pop('imm')}, 16)" if "imm" in roles else "0"
    sources = _take_sources(roles)
    if roles:
        raise row.error(f"has the unknown role {min(roles)}")
    return [f"scalar_instruction(b, {row.detail}, {immediate}, {sources}, call, out)"]


def _function(row: Intrinsic) -> list[str]:
    if "." not in row.lowering or row.arguments:
        raise row.error("names neither a mechanism nor a function")
    return [f"{row.lowering}(b, {row.detail}, call, out)"]


MECHANISMS: dict[str, Callable[[Intrinsic], list[str]]] = {
    "each": _each,
    "instruction": _instruction,
    "scalar_instruction": _scalar_instruction,
    "drop": lambda _: [],
    "refuse": lambda _: [],
}


def statements(row: Intrinsic) -> list[str]:
    checks = [f"check_range(b, call, {index}, {most})" for index, most in row.ranges.items()]
    return checks + MECHANISMS.get(row.lowering, _function)(row)


def _by_row(header: str, bodies: list[list[str]]) -> str:
    cases: dict[str, list[int]] = {}
    for index, body in enumerate(bodies):
        if body:
            cases.setdefault("".join(f"        {line}\n" for line in body), []).append(index)
    ladder = "    el".join(f"if row in {(*rows,)}:\n{text}" for text, rows in cases.items())
    return f"cdef {header} noexcept nogil:\n    {ladder}"


def _with_cimports(code: str) -> str:
    words = set(re.findall(r"\w+", code))
    lines = [
        f"from gcnback._core.{module} cimport {name}\n"
        for module, names in MODULES.items()
        for name in names.split()
        if name in words
    ]
    return "".join(lines) + code


def _dispatch(core: Path, rows: list[Intrinsic]) -> str:
    header = "void lower_by_row(Builder* b, int row, Call* call, Node** out)"
    code = _by_row(header, [statements(row) for row in rows])
    reference = re.compile(r"\b[a-z_]+\.([a-z_0-9]+)\b")
    functions = sorted({found[0] for found in reference.finditer(code)})
    cimports = "".join(f"{find_export(core, function).cimport}\n" for function in functions)
    return cimports + _with_cimports(reference.sub(r"\1", code))


def _availability(rows: list[Intrinsic]) -> str:
    def condition(need: str) -> str:
        return f"{'has_opcode' if need.startswith('Opcode.') else 'has'}(target, {need})"

    conditions = [" or ".join(map(condition, row.processors)) for row in rows]
    bodies = [[f"return {text}"] if text else [] for text in conditions]
    code = _by_row("bint is_available(const Target* target, int row)", bodies)
    return _with_cimports(code + "    return True\n")


# Signatures


def _shape(name: str) -> int:
    """An exact type has its width or address space in the second byte, and its lanes above."""
    if exact := EXACT_TYPE.fullmatch(name):
        lanes, kind, width = exact.groups("0")
        return list(SHAPES).index(kind) | int(width) << 8 | int(lanes) << 16
    return list(SHAPES).index(name)


def _signature(row: Intrinsic) -> str:
    def shapes(names: list[str]) -> str:
        return "{" + ", ".join(str(_shape(name.lstrip("#"))) for name in names) + "}"

    immediates = sum(1 << i for i, name in enumerate(row.operands) if name.startswith("#"))
    flags = row.lowering == "refuse", row.lowering == "drop", row.name.endswith("*")
    counts = len(row.results), len(row.operands), row.optional
    numbers = *map(int, flags), sum(row.widths), immediates, *counts
    return f"\n  {{{', '.join(map(str, numbers))}, {shapes(row.results)}, {shapes(row.operands)}}}"


def _signatures(rows: list[Intrinsic]) -> str:
    names = {row.name.rstrip(".*"): (index, 0) for index, row in enumerate(rows)}
    return (
        f"{HEADER}enum {{ LONGEST_INTRINSIC = {max(map(len, names))} }};\n"
        "struct alignas(64) Intrinsic {\n"
        "  unsigned char is_refused, is_dropped, is_family, widths;\n  unsigned short immediates;\n"
        "  unsigned char result_count, arity, optional;\n"
        "  unsigned results[2], operands[11];\n};\n"
        + cpp_array("Intrinsic INTRINSICS", [_signature(row) for row in rows])
        + cpp_lexicon("INTRINSIC_NAMES", names)
    )
