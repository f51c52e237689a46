"""Reads rule files. docs/internals/dag.md describes their language."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_CODE = r"\{[^}]*\}"
_TOKEN = re.compile(
    rf"\s*(?:(?P<close>\))|(?:(?P<name>\w+)@)?(?P<open>\()?"
    rf"(?P<head>#?{_CODE}|#?-?[\w.]+)(?P<sole>!)?(?::(?P<width>{_CODE}|[\w/]+))?"
    r"(?:\[(?P<imm>[^]]*)\])?)"
)
_CHOICE = re.compile(r"<([^<> ]*\|[^<> ]*)>")


@dataclass(frozen=True)
class Term:
    head: str
    operands: "tuple[Term, ...] | None" = None
    """None if the term is not in parentheses."""
    name: str | None = None
    width: str | None = None
    imm: str | None = None
    is_sole: bool = False

    @property
    def is_variable(self) -> bool:
        return self.operands is None and self.head[0].isalpha()

    @property
    def is_constant(self) -> bool:
        return self.operands is None and self.head[0] in "#-0123456789"

    def walk(self) -> "Iterator[Term]":
        yield self
        for operand in self.operands or ():
            yield from operand.walk()


@dataclass(frozen=True)
class Rule:
    name: str
    pattern: Term
    result: Term
    guard: str


def read_cimports(path: Path) -> str:
    modules = re.findall(r"(?m)^use (\S+)$", path.read_text(encoding="utf-8"))
    return "".join(f"from gcnback._core.{module} cimport *\n" for module in modules)


def read_rules(path: Path) -> list[Rule]:
    text = re.sub(r"(?m)(^|\s)#( .*)?$|^use \S+$", "", path.read_text(encoding="utf-8"))
    lines = re.sub(r"\n +", " ", text).splitlines()
    return [_parse(choice) for line in lines if line.strip() for choice in _choices(line)]


def _choices(line: str) -> list[str]:
    pieces = _CHOICE.split(line)
    lists = [piece.split("|") for piece in pieces[1::2]]
    lines = []
    for items in zip(*lists, strict=True):
        pieces[1::2] = items
        lines.append("".join(pieces))
    return lines or [line]


def _parse(line: str) -> Rule:
    name, rest = line.split(maxsplit=1)
    pattern, rest = _term(rest)
    result, rest = _term(rest.strip().removeprefix("=>"))
    rest = rest.strip()
    if rest and not rest.startswith("if "):
        raise ValueError(f"rule {name}: cannot read {rest!r}")
    return Rule(name, pattern, result, " ".join(rest.split()[1:]))


def _term(text: str) -> tuple[Term, str]:
    token = _TOKEN.match(text)
    if token is None or token["close"]:
        raise ValueError(f"expected a term at {text!r}")
    rest = text[token.end() :]
    operands = []
    while token["open"] and not rest.lstrip().startswith(")"):
        operand, rest = _term(rest)
        operands.append(operand)
    term = Term(
        token["head"],
        tuple(operands) if token["open"] else None,
        token["name"],
        token["width"] and token["width"].strip("{}"),
        token["imm"],
        bool(token["sole"]),
    )
    return term, rest.lstrip()[1:] if token["open"] else rest
