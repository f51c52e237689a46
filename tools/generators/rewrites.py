"""Turns the rule files of combine/, and each one of legalize/, into a function.

`apply_rules(dag, n, rule_name)` tries the rules in order. It returns the first result that `accept`
agrees to, and the rule's name, or NULL. Float operations that a rule builds get its root's flags.
`has_late_rule(n)` is true of every node that a rule guarded by `is_late` could match.
"""

import re
from collections import defaultdict
from pathlib import Path

from .dag_ops import read_ops
from .matching import Matcher, Ops, commuted_forms, constant_code, function, switch
from .rules import Rule, Term, read_cimports, read_rules

_PRELUDE = """\
from libc.stdint cimport int64_t, uint32_t, uint64_t
from gcnback._core.dag.legality cimport accept, is_quiet
from gcnback._core.dag.builder cimport *
from gcnback._core.dag.known_bits cimport *
from gcnback._core.dag.node cimport *
from gcnback._core.support.bits cimport *
from gcnback._core.support.floats cimport float_pattern, float_value


"""


def generate(core: Path) -> dict[str, str]:
    ops = read_ops(core)
    # Narrowing goes first, since it leaves less for all the other rules to do.
    combines = sorted(core.glob("dag/combine/*.rules"), key=lambda p: (p.stem != "widths", p))
    groups = {f"legalize_{path.stem}.pxi": [path] for path in core.glob("dag/legalize/*.rules")}
    groups["combine_rules.pxi"] = combines
    return {name: _compile(paths, ops) for name, paths in groups.items()}


def _compile(paths: list[Path], ops: Ops) -> str:
    """A function for each form of a rule, one for each root operation, and the switch on that."""
    parameters = "Dag* dag, Node* n, const char** rule_name"
    functions: list[str] = []
    attempts: dict[str, list[str]] = defaultdict(list)
    rules = [rule for path in paths for rule in read_rules(path)]
    for rule in rules:
        for pattern in commuted_forms(rule, ops):
            name = f"_{rule.name}_{len(functions)}"
            body = _Rewriter(ops).compile(rule, pattern)
            functions.append(function(f"inline Node* {name}(Dag* dag, Node* n)", body))
            attempts[pattern.head] += [
                f"if {_first_look(pattern, ops)}:",
                f"    better = {name}(dag, n)",
                "    if better != NULL and accept(dag, n, better, first_new):",
                f'        rule_name[0] = "{rule.name}"',
                "        return better",
            ]
    for root, lines in attempts.items():
        count = len(ops[root].operands)
        body = ["cdef uint32_t first_new = dag.nodes.size"]
        body += [f"cdef Op op{index} = arg(n, {index}).op" for index in range(count)]
        functions.append(
            function(f"Node* _on_{root}({parameters})", [*body, *lines, "return NULL"])
        )
    cases = {ops[root].enumerator: [f"return _on_{root}(dag, n, rule_name)"] for root in attempts}
    functions.append(function(f"Node* apply_rules({parameters})", [*switch(cases), "return NULL"]))
    functions.append(_late_test(rules, ops))
    return "".join([*dict.fromkeys(map(read_cimports, paths)), _PRELUDE, *functions])


def _late_test(rules: list[Rule], ops: Ops) -> str:
    tests: dict[str, list[str]] = defaultdict(list)
    for rule in rules:
        for pattern in commuted_forms(rule, ops) if "is_late(" in rule.guard else ():
            look = re.sub(r"\bop(\d)", r"arg(n, \1).op", _first_look(pattern, ops))
            sized = f"n.bits in ({pattern.width.replace('/', ', ')},) and " if pattern.width else ""
            tests[ops[pattern.head].enumerator].append(sized + look)
    cases = {op: [f"return {' or '.join(dict.fromkeys(tests[op]))}"] for op in tests}
    return function("inline bint has_late_rule(const Node* n)", [*switch(cases), "return False"])


def _first_look(pattern: Term, ops: Ops) -> str:
    """A test of the operands' operations, which turns most nodes away without a call."""
    known = (pattern.operands or ())[: len(ops[pattern.head].operands)]
    tests = [
        f"op{index} == {'Op.CONST' if term.is_constant else ops[term.head].enumerator}"
        for index, term in enumerate(known)
        if not term.is_variable
    ]
    return " and ".join(tests) or "True"


class _Rewriter(Matcher):
    def __init__(self, ops: Ops) -> None:
        super().__init__(ops, "NULL", "{}.uses.size == 1")

    def compile(self, rule: Rule, pattern: Term) -> list[str]:
        self.match_root(pattern, rule.guard)
        result = self._build(rule.result, "W")
        return [*self.lines, f"return {result}"]

    def _build(self, term: Term, expected_bits: str | None) -> str:
        bits = term.width or expected_bits
        if term.is_constant:
            assert bits, f"{term.head} needs a width"
            return self.temporary(f"constant(dag, {bits}, {constant_code(term, bits)})")
        if term.operands is None:
            return term.head if term.is_variable else self.temporary(term.head[1:-1])
        op = self.ops[term.head]
        widths = {"1": "1", "i": "32", "w": bits}
        operands = self._build_operands(term, widths)
        bits = widths.get(op.result or "w")
        if term.head == "concat":
            bits = " + ".join(f"{operand}.bits" for operand in operands)
        assert bits, f"{term.head} needs a width"
        head = f"dag, {op.enumerator}, {bits}"
        flags = "n.flags" if "float" in op.traits else "0"
        imm = term.imm or "0"
        calls = {
            0: f"leaf({head}, {imm})",
            1: f"make({head}, 1, &{', '.join(operands)}, {imm}, {flags})",
            2: f"make2({head}, {', '.join(operands)}, {imm}, {flags})",
            3: f"make3({head}, {', '.join(operands)}, {flags})",
        }
        return self.temporary(calls[len(operands)], term.name)

    def _build_operands(self, term: Term, widths: dict[str, str | None]) -> list[str]:
        """Constants come last, since they take their widths from the other operands."""
        operands = term.operands or ()
        letters = self.ops[term.head].operands.replace("*", "?" * len(operands))
        built = {}
        for index in sorted(range(len(operands)), key=lambda i: operands[i].is_constant):
            letter = letters[index]
            built[index] = self._build(operands[index], widths.get(letter))
            if letter != "?" and not widths.get(letter):
                widths[letter] = f"{built[index]}.bits"
        return [built[index] for index in range(len(operands))]
