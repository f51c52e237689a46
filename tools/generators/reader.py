"""Turns the reader's tables of words into enums and look-up tables."""

import re
import string
from pathlib import Path

from .policy import Rule, add_verdicts, enum_and_words, read_policy

LEXEMES = [
    "END", "BAD", "WORD", "LOCAL_NAME", "GLOBAL_NAME", "LABEL_NAME", "METADATA_NAME", "COMDAT_NAME",
    "GROUP", "INTEGER", "FLOAT_LITERAL", "STRING", "INTEGER_TYPE", "DOTS", "ATTACHMENT",
]  # fmt: skip
PUNCTUATION = {
    "COMMA": ",", "EQUALS": "=", "STAR": "*", "BANG": "!", "BAR": "|",
    "OPEN_PAREN": "(", "CLOSE_PAREN": ")", "OPEN_BRACKET": "[", "CLOSE_BRACKET": "]",
    "OPEN_BRACE": "{", "CLOSE_BRACE": "}", "OPEN_ANGLE": "<", "CLOSE_ANGLE": ">",
}  # fmt: skip
NAME_CHARACTERS = string.ascii_letters + string.digits + "-$._"
COMMON_WIDTHS = (1, 8, 16, 32, 64)  # these integer types are looked up as keywords are
# A first character that is not here, and is no punctuation, takes the lexer's slow way.
OPENERS = {
    string.ascii_letters: "WORD", string.digits + "+-": "INTEGER", "%": "LOCAL_NAME",
    "@": "GLOBAL_NAME", "!": "METADATA_NAME",
}  # fmt: skip
HEADER = '#pragma once\n#include "gcnback/_core/llvm/build/words.hpp"\n'


Roles = dict[str, dict[str, str]]  # Each heading has words, and each word has a value.


def generate(core: Path) -> dict[str, str]:
    roles = _read_roles(core / "llvm/text/keywords.table")
    enums = _split_enums(_read_roles(core / "llvm/build/vocabulary.table"))
    policy = read_policy(core)
    add_verdicts(policy, enums)
    words = [word for group in (roles, *enums.values()) for word in _words(group)]
    keywords = list(dict.fromkeys(word for word in words if not word.startswith('"')))
    return {
        "vocabulary.pxi": _vocabulary_declarations(enums),
        "vocabulary.hpp": _vocabulary_tables(enums),
        "refusals.pxi": _refusals(policy),
        "codes.pxi": _code_functions(_read_roles(core / "llvm/bitcode/codes.table")),
        "tokens.pxi": _token_declarations(keywords, roles, enums),
        "tokens.hpp": _token_tables(keywords),
    }


def table_rows(path: Path) -> list[list[str]]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def _read_roles(path: Path) -> Roles:
    roles: Roles = {}
    for entry in (entry for row in table_rows(path) for entry in row):
        if entry.startswith("["):
            role = roles[entry.strip("[]")] = {}
        else:
            word, _, value = entry.partition("=")
            role[word] = value or "0"
    return roles


def _split_enums(roles: Roles) -> dict[str, Roles]:
    """A heading with a capital begins an enum, and is the first of its roles."""
    enums: dict[str, Roles] = {}
    for heading, words in roles.items():
        if heading[0].isupper():
            enum = enums[heading] = {}
        enum[heading] = words
    return enums


def _words(roles: Roles) -> list[str]:
    return list(dict.fromkeys(word for role in roles.values() for word in role))


def cython_enum(name: str, members: list[str]) -> list[str]:
    return [f"cdef enum {name}:", *(f"    {member}" for member in members)]


def _switch(header: str, subject: str, cases: dict[str, str], default: int | str) -> list[str]:
    lines = [f"cdef inline {header} noexcept nogil:"]
    for index, (case, value) in enumerate(cases.items()):
        keyword = "elif" if index else "if"
        lines += [f"    {keyword} {subject} == {case}:", f"        return {value}"]
    return [*lines, f"    return {default}"]


# All the enums share one namespace, in which these words would clash.
_RENAMED = {
    "null": "NULL_POINTER",
    '"noalias"': "NOALIAS_NOTE",
    '"noundef"': "NOUNDEF_NOTE",
    '"range"': "RANGE_NOTE",
}


def _member(word: str) -> str:
    return _RENAMED.get(word) or re.sub(r"\W", "_", word.strip('"')).upper()


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()


def _strings(words: list[str]) -> list[str]:
    return ['"' + word.strip('"') + '"' for word in words]


def _role_functions(enum: str, roles: Roles) -> list[str]:
    lines = []
    for role, words in roles.items():
        cases = {f"{enum}.{_member(word)}": value for word, value in words.items()}
        if role != enum:
            lines += _switch(f"int as_{role}({enum} word)", "word", cases, -1)
    return lines


def _is_quoted(roles: Roles) -> bool:
    return _words(roles)[0].startswith('"')


def _vocabulary_declarations(enums: dict[str, Roles]) -> str:
    lines = []
    for enum, roles in enums.items():
        name = _snake_case(enum)
        upper = name.upper()
        lines += [
            *cython_enum(enum, [f"NO_{upper}", *map(_member, _words(roles)), f"{upper}_COUNT"]),
            *_role_functions(enum, roles),
            'cdef extern from "vocabulary.hpp" nogil:',
            f"    const char* const {upper}_TEXTS[]",
            f"    const Lexicon {upper}_WORDS" * _is_quoted(roles),
            f"cdef inline const char* {name}_text({enum} word) noexcept nogil:",
            f"    return {upper}_TEXTS[<int>word]",
        ]
        if _is_quoted(roles):
            lines += [
                f"cdef inline {enum} {name}_named(const Name* text) noexcept nogil:",
                f"    return <{enum}>value_in(&{upper}_WORDS, text)",
            ]
    return "\n".join(lines) + "\n"


def _vocabulary_tables(enums: dict[str, Roles]) -> str:
    text = HEADER
    for enum, roles in enums.items():
        upper, words = _snake_case(enum).upper(), _words(roles)
        text += cpp_array(f"char *const {upper}_TEXTS", _strings(["", *words]))
        if _is_quoted(roles):
            values = {word.strip('"'): (value, 0) for value, word in enumerate(words, 1)}
            text += cpp_lexicon(f"{upper}_WORDS", values)
    return text


def _refusals(policy: list[Rule]) -> str:
    """A message takes the first sentence of the reason."""
    cases: dict[str, dict[str, str]] = {"Key": {}, "Attribute": {}}
    for rule in policy:
        enum, words = enum_and_words(rule)
        reason = rule.reason.partition(". ")[0].rstrip(".")
        reason = reason if reason[1].isupper() else reason[0].lower() + reason[1:]
        if rule.verdict == "refused":
            cases[enum] |= {f"{enum}.{_member(word)}": f'"{reason}"' for word in words}
    lines = []
    for enum, reasons in cases.items():
        lines += _switch(f"const char* {enum.lower()}_refusal({enum} word)", "word", reasons, '""')
    return "\n".join(lines) + "\n"


def _token_declarations(keywords: list[str], roles: Roles, enums: dict[str, Roles]) -> str:
    lines = cython_enum("Token", [*LEXEMES, *PUNCTUATION, *map(_member, keywords), "TOKEN_COUNT"])
    lines += _role_functions("Token", roles)
    for enum, own in enums.items():
        name = _snake_case(enum)
        cases = {f"Token.{member}": f"{enum}.{member}" for member in map(_member, _words(own))}
        if not _is_quoted(own):
            none = f"{enum}.NO_{name.upper()}"
            lines += _switch(f"{enum} {name}_of_token(Token token)", "token", cases, none)
    return "\n".join(lines) + "\n"


def _code_functions(roles: Roles) -> str:
    lines = []
    for heading, meanings in roles.items():
        name = _snake_case(heading)
        result, none = "int", "-1"
        if heading[0].isupper():
            result, none = heading, f"{heading}.NO_{name.upper()}"
            meanings = {code: f"{heading}.{_member(word)}" for code, word in meanings.items()}
        elif all(meaning.startswith('"') for meaning in meanings.values()):
            result, none = "const char*", "NULL"
        lines += _switch(f"{result} {name}_of_code(uint64_t code)", "code", meanings, none)
    return "\n".join(lines) + "\n"


def _scrambled(word: int) -> int:
    return word * 0x9E3779B97F4A7C15 % 2**64


def _hash(word: str) -> int:
    """As `hashed` in llvm/build/names.pxd."""
    text, state = word.encode(), 0
    *leading, last = (int.from_bytes(text[i : i + 8], "little") for i in range(0, len(text), 8))
    for piece in leading:
        high, low = divmod(_scrambled(state ^ piece), 2**32)
        state = low << 32 | high
    return state ^ last


def cpp_array(declaration: str, items: list[str] | list[int]) -> str:
    return f"static const {declaration}[] = {{{', '.join(map(str, items))}}};\n"


def cpp_lexicon(name: str, words: dict[str, tuple[int, int]]) -> str:
    """Each word has a value and a number. Earlier ones are found sooner, and no search wraps."""
    assert len(set(map(_hash, words))) == len(words), "a search ends at the first equal hash"
    bits = len(words).bit_length() + 1
    slots: dict[int, str] = {}
    offset = 0
    for word, (value, number) in words.items():
        slot = _scrambled(_hash(word)) >> 64 - bits
        while slot in slots:
            slot += 1
        slots[slot] = f"{{{_hash(word)}ULL, {offset}, {len(word)}, {value}, {number}}}"
        offset += len(word)
    rows = [slots.get(slot, "{}") for slot in range(max(2**bits, max(slots) + 2))]
    spellings = "".join(f'\n  "{word}"' for word in words)
    return (
        f"alignas(16) {cpp_array(f'gcn::Word {name}_SLOTS', rows)}"
        f"static const gcn::Lexicon {name} = {{{name}_SLOTS, {spellings}, {bits}}};\n"
    )


def _token_tables(keywords: list[str]) -> str:
    spellings = [""] * len(LEXEMES) + [*PUNCTUATION.values(), *keywords]
    bare = {f"i{width}": (LEXEMES.index("INTEGER_TYPE"), width) for width in COMMON_WIDTHS}
    bare |= {word: (spellings.index(word), 0) for word in keywords}
    opened = {mark: spellings.index(mark) for mark in PUNCTUATION.values()}
    opened |= {c: LEXEMES.index(lexeme) for firsts, lexeme in OPENERS.items() for c in firsts}
    characters = [chr(code) for code in range(256)]
    return (
        HEADER
        + cpp_array("char *const SPELLINGS", _strings(spellings))
        + cpp_lexicon("KEYWORDS", bare)
        + cpp_array("unsigned char OPENED_BY", [opened.get(c, 0) for c in characters])
        + cpp_array(
            "unsigned char IS_NAME_CHARACTER", [int(c in NAME_CHARACTERS) for c in characters]
        )
    )
