"""Turns the rules and nodes.table of mir/select into `dispatch(s, n)`, `is_scalar_operation(s, n)`
and the array NODE_TRAITS. docs/internals/selection.md describes their language.
"""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from .dag_ops import read_ops
from .exports import find_export
from .isa_tables import Row, read_rows
from .matching import Matcher, Ops, commuted_forms, constant_code, function, switch
from .rules import Rule, Term, read_rules
from .selection_table import Treatment, read_treatments

# The lists share the low bits, since no operation is in two.
_LISTS = ("at_entry", "sets_mode", "flag_of_sum", "joins", "may_be_view")
_TRAITS = {name: number for number, name in enumerate(_LISTS, start=1)}
_TRAITS |= {"list_mask": 7, "literal": 8, "waits": 16, "unpacks": 32, "scalar": 64, "moves": 128}

_PRELUDE = """\
from libc.stdint cimport uint32_t, uint64_t
from gcnback._core.dag.immediates cimport *
from gcnback._core.dag.known_bits cimport *
from gcnback._core.dag.modifiers cimport has_modifiers
from gcnback._core.dag.node cimport EQ, LT, NE, Node, Op, arg
from gcnback._core.target.isa.inst cimport VCC
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode, mask_opcode
from gcnback._core.target.isa.rays cimport traverses_stack
from gcnback._core.mir.ir cimport part, undefined
from gcnback._core.mir.select.state cimport *
from gcnback._core.support.bits cimport *
from gcnback._core.support.floats cimport float_pattern


"""


def generate(core: Path) -> dict[str, str]:
    ops, rows = read_ops(core), {row.name: row for row in read_rows(core)}
    rules = [rule for path in sorted(core.glob("mir/select/*.rules")) for rule in read_rules(path)]
    functions: list[str] = []
    cases: dict[str, list[str]] = defaultdict(list)
    treatments = read_treatments(core)
    imports: set[str] = set()
    last_resorts: dict[str, list[str]] = {}
    for op, treatment in treatments.items():
        for handler, condition in treatment.handlers:
            module, _, name = handler.rpartition(".")
            if module:
                imports.add(find_export(core, f"select.{handler}").cimport + "\n")
            call = [f"{name}(s, n)", "return True"]
            guarded = [f"if {condition}:", *(f"    {statement}" for statement in call)]
            if condition == "no rule matches":
                last_resorts[ops[op].enumerator] = call
            else:
                cases[ops[op].enumerator] += guarded if condition else call
    for rule in rules:
        for pattern in commuted_forms(rule, ops):
            name = f"_{rule.name}_{len(functions)}"
            body = _Emitter(ops, rows).compile(rule, pattern)
            functions.append(function(f"inline bint {name}(Selector* s, Node* n)", body))
            cases[ops[pattern.head].enumerator] += [f"if {name}(s, n):", "    return True"]
    for enumerator, call in last_resorts.items():
        cases[enumerator] += call
    dispatch = function("bint dispatch(Selector* s, Node* n)", [*switch(cases), "return False"])
    functions += [
        dispatch,
        function(
            "bint is_scalar_operation(const Selector* s, const Node* n)",
            _scalar_test(rules, ops, rows),
        ),
    ]
    code = "".join([*sorted(imports), _PRELUDE, *functions])
    return {"select_patterns.pxi": code, **_traits(treatments, ops)}


def _traits(treatments: Mapping[str, Treatment], ops: Ops) -> dict[str, str]:
    rows = [sum(_TRAITS[name] for name in treatments.get(op, Treatment()).traits) for op in ops]
    declarations = [
        "cdef enum NodeTrait:",
        *(f"    NODE_{name.upper()} = {bits}" for name, bits in _TRAITS.items()),
        'cdef extern from "select_traits.hpp" nogil:',
        "    const unsigned char NODE_TRAITS[]",
    ]
    table = f"inline const unsigned char NODE_TRAITS[] = {{{', '.join(map(str, rows))}}};"
    return {
        "select_traits.pxi": "\n".join(declarations) + "\n",
        "select_traits.hpp": f"#pragma once\n{table}\n",
    }


def _instructions(term: Term) -> list[str]:
    return [t.head for t in term.walk() if t.operands is not None and t.head[:2] in ("s_", "v_")]


def _is_vector(rule: Rule) -> bool:
    return any(name.startswith("v_") for name in _instructions(rule.result))


def _availability(rule: Rule, rows: Mapping[str, Row]) -> list[str]:
    """The tests for those of its instructions that some processor lacks."""
    families = max(len(row.encodings) for row in rows.values())
    return [
        f"has_opcode(s.target, Opcode.{name.upper()})"
        for name in _instructions(rule.result)
        if not name.endswith("_mask") and len(rows[name].encodings) < families
    ]


def _scalar_test(rules: list[Rule], ops: Ops, rows: Mapping[str, Row]) -> list[str]:
    """True of what a scalar rule with no guard matches, whatever its operands compute."""
    tests = defaultdict(list)
    for rule in rules:
        operands = rule.pattern.operands or ()
        is_general = all(t.is_variable or t.head[0] == "#" for t in operands)
        if is_general and not _is_vector(rule) and not rule.guard:
            widths = (rule.pattern.width or "n.bits").replace("/", ", ")
            constants = [i for i, t in enumerate(operands) if t.is_constant]
            checks = [f"n.bits in ({widths},)"]
            checks += [f"arg(n, {index}).op == Op.CONST" for index in constants]
            checks += [f"arg(n, {i}).bits == {t.width}" for i, t in enumerate(operands) if t.width]
            checks += _availability(rule, rows)
            tests[ops[rule.pattern.head].enumerator].append(" and ".join(checks))
    cases = {op: [f"return ({') or ('.join(checks)})"] for op, checks in tests.items()}
    return [*switch(cases), "return False"]


class _Emitter(Matcher):
    def __init__(self, ops: Ops, rows: Mapping[str, Row]) -> None:
        super().__init__(ops, "False", "is_absorbable(s, {})")
        self._rows = rows

    def compile(self, rule: Rule, pattern: Term) -> list[str]:
        if not rule.result.head.endswith("_mask"):
            self.require(f"{'' if _is_vector(rule) else 'not '}choice(s, n).on_vector")
        self.match_root(pattern, rule.guard)
        self.require(*_availability(rule, self._rows))
        self._operand(rule.result, "i32" if _is_vector(rule) else "c32", "own(s)")
        return [*self.lines, "return True"]

    def _operand(self, term: Term, slot: str, value: str = "NULL") -> str:
        is_scalar = slot in ("mask", "vcc") or slot[0] in "sc"
        if term.is_constant:
            size = 2 if slot.endswith("64") else 1
            code = constant_code(term, slot.lstrip("vscif"))
            return self.temporary(
                f"{'scalar' if is_scalar else 'vector'}_constant(s, {code}, {size})"
            )
        if term.operands is None:
            bank = "scc" if slot == "scc" else "scalar" if is_scalar else "vector"
            fetched = self.temporary(f"as_{bank}(s, {term.head.strip('{}')})")
            if slot == "vcc":
                self.lines.append(f"{fetched}.reg = VCC")
            return fetched
        if term.head in ("lo", "hi"):
            whole = self._operand(term.operands[0], slot)
            return self.temporary(f"part({whole}, {int(term.head == 'hi')}, 1)")
        if term.head == "undef":
            return "undefined(1)"
        if term.head == "pair":
            low, high = (self._operand(half, slot) for half in term.operands)
            return self.temporary(f"emit_pair(s, {value}, {low}, {high})")
        return self._instruction(term, value)

    def _instruction(self, term: Term, value: str) -> str:
        opcode = f"Opcode.{term.head.upper()}"
        if term.head.endswith("_mask"):
            opcode = f"mask_opcode(s.target, {opcode[:-4]}B32)"
        row = self._rows[term.head.replace("_mask", "_b32") if "(" in opcode else term.head]
        pairs = list(zip(term.operands or (), row.uses, strict=True))
        if value != "NULL" and all(operand.is_variable for operand, _ in pairs):
            nodes = [operand.head for operand, _ in pairs] + ["NULL"] * (4 - len(pairs))
            instr = self.temporary(f"emit_on_nodes(s, {opcode}, {', '.join(nodes)})")
        else:
            uses = [self._operand(operand, slot) for operand, slot in pairs]
            instr = self.temporary(f"emit{len(uses)}(s, {opcode}, {value}, {', '.join(uses)})")
        self.lines += [f"{instr}.mods.{field}" for field in (term.imm or "").split(",") if field]
        return f"{instr}.defs[0]"
