"""Turns reader/keywords.table and reader/intrinsics.table into enums and look-up tables."""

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
    "ptr": "ANY_POINTER", "flat": "FLAT_POINTER", "constant": "CONSTANT_POINTER",
    "i1": "I1", "i8": "I8", "i32": "I32", "i64": "I64", "f64": "F64", "i16": "I16", "f32": "F32",
    "v2f16": "V2F16", "v2i16": "V2I16", "token": "TOKEN", "any": "ANY_TYPE",
    "void": "NOTHING", "...": "ANYTHING",
}  # fmt: skip
PROCESSORS = ["all", "cdna", "rdna", "rdna3"]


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
    intrinsics = _read_intrinsics(core / "reader/intrinsics.table")
    lowerings = list(dict.fromkeys(row.lowering for row in intrinsics))
    return {
        "tokens.pxi": _token_declarations(keywords, roles),
        "tokens.hpp": _token_tables(keywords),
        "intrinsics.pxi": _intrinsic_declarations(intrinsics, lowerings),
        "intrinsics.hpp": _intrinsic_table(intrinsics, lowerings),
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


def _read_intrinsics(path: Path) -> list[Intrinsic]:
    """In the order of their names, for a binary search."""
    intrinsics = []
    for name, signature, lowering, *processors in sorted(_rows(path)):
        kind, _, detail = lowering.partition(":")
        intrinsics.append(Intrinsic(name, signature, kind, detail, "".join(processors) or "all"))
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


def _intrinsic_declarations(intrinsics: list[Intrinsic], lowerings: list[str]) -> str:
    details = {str(index): row.detail for index, row in enumerate(intrinsics) if row.detail}
    lines = [
        *_enum("Shape", list(SHAPES.values())),
        *_enum("Lowering", [lowering.upper() for lowering in lowerings]),
        *_enum("Processors", [name.upper() for name in PROCESSORS]),
        *_switch("lowering_detail(int row)", "row", details, 0),
    ]
    return "\n".join(lines) + "\n"


def _intrinsic_row(row: Intrinsic, lowerings: list[str]) -> str:
    def shapes(names: list[str]) -> str:
        codes = ", ".join(str(list(SHAPES).index(name.lstrip("#"))) for name in names)
        return f"{len(names)}, {{{codes}}}"

    immediates = sum(1 << i for i, name in enumerate(row.operands) if name.startswith("#"))
    return (
        f'\n  {{"{row.name}", {lowerings.index(row.lowering)}, {PROCESSORS.index(row.processors)}, '
        f"{immediates}, {shapes(row.results)}, {shapes(row.operands)}}}"
    )


def _intrinsic_table(intrinsics: list[Intrinsic], lowerings: list[str]) -> str:
    return (
        f"#pragma once\nenum {{ INTRINSIC_COUNT = {len(intrinsics)} }};\n"
        "struct Intrinsic {\n  const char *name;\n"
        "  unsigned char lowering, processors, immediates;\n"
        "  unsigned char result_count, results[2], arity, operands[8];\n};\n"
    ) + _array("Intrinsic INTRINSICS", [_intrinsic_row(row, lowerings) for row in intrinsics])
