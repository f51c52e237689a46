"""Turns the reader's tables of keywords and of intrinsics into enums and look-up tables."""

import re
import string
from dataclasses import dataclass
from pathlib import Path

LEXEMES = [
    "END", "BAD", "WORD", "LOCAL_NAME", "GLOBAL_NAME", "LABEL_NAME", "METADATA_NAME", "COMDAT_NAME",
    "GROUP", "INTEGER", "FLOAT_LITERAL", "STRING", "INTEGER_TYPE", "DOTS",
]  # fmt: skip
PUNCTUATION = {
    "COMMA": ",", "EQUALS": "=", "STAR": "*", "BANG": "!", "BAR": "|",
    "OPEN_PAREN": "(", "CLOSE_PAREN": ")", "OPEN_BRACKET": "[", "CLOSE_BRACKET": "]",
    "OPEN_BRACE": "{", "CLOSE_BRACE": "}", "OPEN_ANGLE": "<", "CLOSE_ANGLE": ">",
}  # fmt: skip
NAME_CHARACTERS = string.ascii_letters + string.digits + "-$._"
SLOT_BITS = 11

# The shapes that stand for a call's one overloaded type come first.
SHAPES = {
    "I": "INTEGERS", "F": "FLOATS", "VI": "INTEGER_VECTOR", "VF": "FLOAT_VECTOR",
    "N": "ONE_INTEGER", "S": "ONE_FLOAT", "T": "OVERLOADED",
    "E": "ELEMENT", "B": "BOOLEANS", "J": "OTHER_INTEGERS", "int": "ANY_INTEGER",
    "ptr": "ANY_POINTER", "token": "TOKEN", "any": "ANY_TYPE", "void": "NOTHING", "...": "ANYTHING",
    "i": "EXACT_INTEGER", "f": "EXACT_FLOAT", "bf": "EXACT_BFLOAT", "p": "EXACT_POINTER",
}  # fmt: skip
EXACT_TYPE = re.compile(r"(?:v(\d+))?(i|f|bf|p)(\d+)")
PROCESSORS = {
    "cdna": "Family.GFX90A <= target.family <= Family.GFX950",
    "rdna": "target.family >= Family.GFX10_1",
    "rdna3": "target.family >= Family.GFX11",
}


@dataclass(frozen=True)
class Intrinsic:
    name: str
    signature: str
    lowering: str
    detail: str
    processors: str

    @property
    def results(self) -> list[str]:
        return re.findall(r"\w+", self.signature.partition("(")[0])

    @property
    def operands(self) -> list[str]:
        return re.findall(r"[#\w.]+", self.signature.partition("(")[2])


def generate(core: Path) -> dict[str, str]:
    roles = _read_roles(core / "reader/keywords.table")
    keywords = list(dict.fromkeys(word for role in roles.values() for word in role))
    intrinsics = _read_intrinsics(sorted(core.glob("reader/*intrinsics.table")))
    lowerings = list(dict.fromkeys(row.lowering for row in intrinsics))
    return {
        "tokens.pxi": _token_declarations(keywords, roles),
        "tokens.hpp": _token_tables(keywords),
        "intrinsics.pxi": _intrinsic_declarations(lowerings),
        "intrinsics.hpp": _intrinsic_table(intrinsics, lowerings),
        "availability.pxi": _availability(intrinsics),
        "lowerings.pxi": _dispatch(intrinsics, lowerings),
    }


def _rows(path: Path) -> list[list[str]]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def _read_roles(path: Path) -> dict[str, dict[str, str]]:
    roles: dict[str, dict[str, str]] = {}
    for entry in (entry for row in _rows(path) for entry in row):
        if entry.startswith("["):
            role = roles[entry.strip("[]")] = {}
        else:
            word, _, value = entry.partition("=")
            role[word] = value or "0"
    return roles


def _read_intrinsics(paths: list[Path]) -> list[Intrinsic]:
    """In the order of their names, for a binary search."""
    intrinsics = []
    rows = [row for path in paths for row in _rows(path)]
    for name, signature, lowering, *processors in sorted(rows, key=lambda r: r[0].rstrip(".*")):
        kind, _, detail = lowering.partition(":")
        intrinsics.append(Intrinsic(name, signature, kind, detail, "".join(processors)))
    return intrinsics


def _enum(name: str, members: list[str]) -> list[str]:
    return [f"cdef enum {name}:", *(f"    {member}" for member in members)]


def _switch(header: str, subject: str, cases: dict[str, str], default: int) -> list[str]:
    lines = [f"cdef inline int {header} noexcept nogil:"]
    for index, (case, value) in enumerate(cases.items()):
        keyword = "elif" if index else "if"
        lines += [f"    {keyword} {subject} == {case}:", f"        return {value}"]
    return [*lines, f"    return {default}"]


def _member(word: str) -> str:
    return "NULL_POINTER" if word == "null" else word.upper()


def _token_declarations(keywords: list[str], roles: dict[str, dict[str, str]]) -> str:
    lines = _enum("Token", [*LEXEMES, *PUNCTUATION, *map(_member, keywords)])
    for role, words in roles.items():
        cases = {f"Token.{_member(word)}": value for word, value in words.items()}
        lines += _switch(f"as_{role}(Token token)", "token", cases, -1)
    return "\n".join(lines) + "\n"


def _hash(word: str) -> int:
    """As the lexer computes it, and the slot too."""
    state = 0
    for byte in word.encode():
        state = (state * 257 + byte) % 2**64
    return state


def _slot(word: str) -> int:
    return _hash(word) * 0x9E3779B97F4A7C15 % 2**64 >> (64 - SLOT_BITS)


def _array(declaration: str, items: list[str] | list[int]) -> str:
    return f"static const {declaration}[] = {{{', '.join(map(str, items))}}};\n"


def _token_tables(keywords: list[str]) -> str:
    spellings = [""] * len(LEXEMES) + [*PUNCTUATION.values(), *keywords]
    slots = [0] * 2**SLOT_BITS
    for word in keywords:
        slot = _slot(word)
        while slots[slot]:
            slot = (slot + 1) % len(slots)
        slots[slot] = spellings.index(word)
    characters = [chr(code) for code in range(256)]
    marks = [spellings.index(c) if c in PUNCTUATION.values() else 0 for c in characters]
    return (
        f"#pragma once\nenum {{ KEYWORD_SLOT_BITS = {SLOT_BITS} }};\n"
        + _array("char *const SPELLINGS", [f'"{spelling}"' for spelling in spellings])
        + _array("unsigned long long SPELLING_HASHES", [f"{_hash(s)}ULL" for s in spellings])
        + _array("unsigned short KEYWORD_SLOTS", slots)
        + _array("unsigned char PUNCTUATION", marks)
        + _array("unsigned char IS_NAME_CHARACTER", [int(c in NAME_CHARACTERS) for c in characters])
    )


def _cases(lowerings: list[str]) -> list[str]:
    """All lowerings that are functions are one case, so that a new one rebuilds little."""
    return ["function", *sorted(name for name in lowerings if "." not in name)]


def _intrinsic_declarations(lowerings: list[str]) -> str:
    lines = [
        *_enum("Shape", list(SHAPES.values())),
        *_enum("Lowering", [name.upper() for name in _cases(lowerings)]),
    ]
    return "\n".join(lines) + "\n"


def _by_row(header: str, values: list[str], default: str) -> list[str]:
    rows: dict[str, list[int]] = {}
    for index, value in enumerate(values):
        rows.setdefault(value, []).append(index)
    rows.pop("", None)
    lines = [f"cdef {header} nogil:"]
    for index, (value, members) in enumerate(rows.items()):
        lines += [
            f"    {'elif' if index else 'if'} row in {(*members,)}:",
            f"        return {value}",
        ]
    return [*lines, f"    return {default}"]


def _condition(requirement: str) -> str:
    query = "has_opcode" if requirement.startswith("Opcode.") else "has"
    return PROCESSORS.get(requirement, f"{query}(target, {requirement})")


def _availability(intrinsics: list[Intrinsic]) -> str:
    conditions = [
        " or ".join(_condition(word) for word in row.processors.split("|") if word)
        for row in intrinsics
    ]
    header = "bint is_available(const Target* target, int row) noexcept"
    return "\n".join(_by_row(header, conditions, "True")) + "\n"


def _dispatch(intrinsics: list[Intrinsic], lowerings: list[str]) -> str:
    functions = [name.split(".") for name in lowerings if "." in name]
    calls = [
        f"{row.lowering.split('.')[1]}(r, detail, call, out)" if "." in row.lowering else ""
        for row in intrinsics
    ]
    parameters = "Reader* r, int row, int detail, Call* call, Node** out"
    lines = [
        *(f"from gcnback._core.reader.{module} cimport {name}" for module, name in functions),
        *_by_row("int lowering_detail(int row) noexcept", [row.detail for row in intrinsics], "0"),
        *_by_row(f"int lower_by_function({parameters}) except -1", calls, "0"),
    ]
    return "\n".join(lines) + "\n"


def _shape(name: str) -> int:
    """An exact type has its width or address space in the second byte, and its lanes above."""
    if exact := EXACT_TYPE.fullmatch(name):
        lanes, kind, width = exact.groups("0")
        return list(SHAPES).index(kind) | int(width) << 8 | int(lanes) << 16
    return list(SHAPES).index(name)


def _intrinsic_row(row: Intrinsic, lowerings: list[str]) -> str:
    def shapes(names: list[str]) -> str:
        codes = ", ".join(str(_shape(name.lstrip("#"))) for name in names)
        return f"{len(names)}, {{{codes}}}"

    immediates = sum(1 << i for i, name in enumerate(row.operands) if name.startswith("#"))
    case = _cases(lowerings).index("function" if "." in row.lowering else row.lowering)
    return (
        f'\n  {{"{row.name.rstrip(".*")}", {case}, {int(row.name.endswith("*"))}, '
        f"{immediates}, {shapes(row.results)}, {shapes(row.operands)}}}"
    )


def _intrinsic_table(intrinsics: list[Intrinsic], lowerings: list[str]) -> str:
    return (
        f"#pragma once\nenum {{ INTRINSIC_COUNT = {len(intrinsics)} }};\n"
        "struct Intrinsic {\n  const char *name;\n"
        "  unsigned char lowering, is_family;\n  unsigned short immediates;\n"
        "  unsigned result_count, results[2], arity, operands[12];\n};\n"
    ) + _array("Intrinsic INTRINSICS", [_intrinsic_row(row, lowerings) for row in intrinsics])
