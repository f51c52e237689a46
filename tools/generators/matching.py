"""Turns a rule's pattern into the Cython that matches it."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from .dag_ops import DagOp
from .rules import Rule, Term

Ops = Mapping[str, DagOp]


def commuted_forms(rule: Rule, ops: Ops) -> list[Term]:
    names = [term.head for term in rule.pattern.walk() if term.is_variable]
    guarded = set(re.findall(r"\w+", rule.guard))

    def role(variable: Term) -> tuple[bool, list[str]]:
        """Whether the guard names it, and which of its fields it reads, negated or not."""
        fields = re.findall(rf"(not )?\b{variable.head}(\.\w+)", rule.guard)
        return variable.head in guarded, sorted(map("".join, fields))

    def is_symmetric(a: Term, b: Term) -> bool:
        free = all(term.is_variable and names.count(term.head) == 1 for term in (a, b))
        return a == b or (free and role(a) == role(b))

    def forms(term: Term) -> Iterator[Term]:
        if term.operands is None:
            yield term
            return
        for operands in itertools.product(*map(forms, term.operands)):
            yield replace(term, operands=operands)
            if "commutes" in ops[term.head].traits:
                a, b, *rest = operands
                if not b.is_constant and not is_symmetric(a, b):  # constants stand on the right
                    yield replace(term, operands=(b, a, *rest))

    return list(forms(rule.pattern))


def constant_code(term: Term, bits: str) -> str:
    """The value of a constant term, at that width."""
    if term.head.startswith("#"):
        return f"({term.head[1:].strip('{}')})"
    if "." in term.head:
        return f"float_pattern({term.head}, {bits})"
    value = int(term.head, 0)
    return f"{value}ULL" if value >= 0 else f"(~{~value}ULL & ones({bits}))"


class Matcher:
    """Collects the statements of one rule's function, whose node is `n`."""

    def __init__(self, ops: Ops, decline: str, sole_test: str) -> None:
        self.ops, self._decline, self._sole_test = ops, decline, sole_test
        self.lines: list[str] = []
        self.bound = {"n"}
        self._count = 0

    def temporary(self, code: str, name: str | None = None) -> str:
        self._count += 1
        name = name or f"_{self._count}"
        self.bound.add(name)
        self.lines.append(f"{name} = {code}")
        return name

    def require(self, *conditions: str) -> None:
        if conditions := tuple(filter(None, conditions)):
            self.lines += [f"if not ({' and '.join(conditions)}):", f"    return {self._decline}"]

    def match_root(self, pattern: Term, guard: str) -> None:
        self.lines.append("W = <uint32_t>n.bits")
        self._match_node(pattern, "n")
        self.require(guard)

    def _match(self, term: Term, code: str) -> None:
        if term.is_variable:
            self._bind(term.head, code)
            self.require(_width_test(term, term.head))
            return
        node = self.temporary(code, term.name)
        if term.operands is not None:
            sole = self._sole_test.format(node) if term.is_sole else ""
            self.require(f"{node}.op == {self.ops[term.head].enumerator}", sole)
            self._match_node(term, node)
            return
        self.require(f"{node}.op == Op.CONST", _width_test(term, node))
        if re.fullmatch(r"#\w+", term.head):
            self._bind(term.head[1:], f"{node}.imm")
        else:
            self.require(f"{node}.imm == {constant_code(term, f'{node}.bits')}")

    def _match_node(self, term: Term, node: str) -> None:
        assert term.operands is not None
        variadic = self.ops[term.head].operands == "*"
        arity_test = f"{node}.arity == {len(term.operands)}" if variadic else ""
        self.require(_width_test(term, node), arity_test)
        if term.imm and re.fullmatch(r"[a-z]\w*", term.imm):
            self._bind(term.imm, f"{node}.imm")
        elif term.imm:
            self.require(f"{node}.imm == ({term.imm})")
        for index, operand in enumerate(term.operands):
            self._match(operand, f"{node}.args[{index}].value")

    def _bind(self, name: str, code: str) -> None:
        if name in self.bound:
            self.require(f"{name} == {code}")
        else:
            self.temporary(code, name)


def _width_test(term: Term, node: str) -> str:
    return f"{node}.bits in ({term.width.replace('/', ', ')},)" if term.width else ""


def function(signature: str, body: Sequence[str]) -> str:
    return "\n    ".join([f"cdef {signature} noexcept nogil:", *body]) + "\n\n\n"


def switch(cases: Mapping[str, Sequence[str]]) -> list[str]:
    """Statements for each enumerator of `n.op`."""
    lines = []
    for index, (enumerator, statements) in enumerate(cases.items()):
        lines.append(f"{'elif' if index else 'if'} n.op == {enumerator}:")
        lines += [f"    {statement}" for statement in statements]
    return lines
