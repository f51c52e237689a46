"""Writes a Program as LLVM IR, building SSA form for the variables that are not in memory."""

import re

from tests.random_programs.library import DEFINITIONS
from tests.random_programs.program import (
    ITEM_BYTES,
    KERNEL_PARAMETERS,
    MAX_BLOCK,
    REGION_BYTES,
    SHARED_WORDS,
    Assign,
    Guard,
    Literal,
    Variable,
    variables_in,
)

KERNEL = "random"


def _filled(pointer, space):
    return [
        f"%{pointer}.{at} = getelementptr i8, ptr addrspace({space}) %{pointer}, i32 {at}\n  "
        f"store <4 x i32> <i32 {at + 1}, i32 -2, i32 1065353216, i32 {at * 0x01020304}>, "
        f"ptr addrspace({space}) %{pointer}.{at}, align 16"
        for at in range(0, REGION_BYTES, 16)
    ]


def _global_region(name, buffer):
    start = f"getelementptr inbounds [{ITEM_BYTES} x i8], ptr addrspace(1) {buffer}, i64 %wide"
    return {f"%{name}": [f"%{name} = {start}"]}


def _lds_region(name, variable):
    start = f"getelementptr [{REGION_BYTES} x i8], ptr addrspace(3) {variable}, i32 %lane"
    return {f"%{name}": [f"%{name} = {start}", *_filled(name, 3)]}


def _private_region(name):
    start = f"alloca [{REGION_BYTES} x i8], align 16, addrspace(5)"
    return {f"%{name}": [f"%{name} = {start}", *_filled(name, 5)]}


# Each is written only if its value is used, by the program or by a later entry.
_PROLOGUE = {
    "%lane": ["%lane = call i32 @llvm.amdgcn.workitem.id.x()"],
    "%group": ["%group = call i32 @llvm.amdgcn.workgroup.id.x()"],
    "%item": ["%first = mul i32 %group, %items", "%item = add i32 %first, %lane"],
    "%wide": ["%wide = zext i32 %item to i64"],
    **_global_region("region1", "%out"),
    **_global_region("other1", "%alias"),
    **_lds_region("region3", "@lds"),
    **_lds_region("other3", "@more_lds"),
    **_private_region("region5"),
    **_private_region("other5"),
    "%words": [
        f"%words = getelementptr [{SHARED_WORDS} x i32], ptr addrspace(1) %shared, i32 %group"
    ],
}
_DYNAMIC_REGION = [
    "%spare = and i32 %lane, 48",
    f"%bytes = add i32 %spare, {REGION_BYTES}",
    "%region5 = alloca i8, i32 %bytes, align 16, addrspace(5)",
    *_filled("region5", 5),
]
_PHI = re.compile(r"%v\d+\.in\d+")
_ENTRY = -1


def _reachable(blocks):
    seen, pending = {0}, [0]
    while pending:
        fresh = set(blocks[pending.pop()].terminator.targets) - seen
        seen |= fresh
        pending += fresh
    return sorted(seen)


def _live_in(blocks, order):
    live, written = {}, {}
    for index in order:
        statements, terminator = blocks[index]
        live[index], written[index] = variables_in(terminator, set()), set()
        if type(terminator) is Guard:
            live[index].add(terminator.counter)
        for statement in reversed(statements):
            if type(statement) is Assign:
                live[index].discard(statement.variable)
                written[index].add(statement.variable)
                statement = statement.value
            variables_in(statement, live[index])
    size = None
    while size != (size := sum(map(len, live.values()))):
        for index in reversed(order):
            for target in blocks[index].terminator.targets:
                live[index] |= live[target] - written[index]
    return live


def _label(index):
    return "entry" if index == _ENTRY else f"b{index}"


class _Writer:
    def __init__(self, program):
        self.program = program
        self.slot_pointer = "ptr" if program.has_flat_allocas else "ptr addrspace(5)"
        self.count = 0
        self.slots = {}  # the variables in memory that are used, in order
        self.lines, self.current = [], {}  # of the block in hand

    def instructions(self, template, *operands):
        for index, operand in enumerate(operands):
            template = template.replace(f"${index}", operand)
        self.count += 1
        self.lines += template.replace("$", f"%t{self.count}").split("; ")
        return f"%t{self.count}r"

    def slot(self, variable):
        self.slots[variable] = None
        return f"{self.slot_pointer} %{variable.name}"

    def value(self, expression):
        if type(expression) is Literal:
            return expression.text
        if type(expression) is not Variable:
            return self.instructions(expression.template, *map(self.value, expression.operands))
        if expression in self.program.in_memory:
            return self.instructions(f"$r = load {expression.type}, {self.slot(expression)}")
        return self.current[expression]

    def assign(self, variable, value):
        if variable in self.program.in_memory:
            self.lines.append(f"store {variable.type} {value}, {self.slot(variable)}")
        else:
            self.current[variable] = value

    def statements(self, statements):
        for statement in statements:
            if type(statement) is Assign:
                self.assign(statement.variable, self.value(statement.value))
            else:
                self.value(statement)

    def guard(self, guard):
        type_, limit, *conditions = guard.counter.type, *guard.operands
        count, bound = self.value(guard.counter), self.value(limit)
        if not bound.isdigit() or int(bound) > 7:
            bound = self.instructions(f"$r = and {type_} $0, 7", bound)
        stays = self.instructions(f"$r = icmp ult {type_} $0, $1", count, bound)
        self.assign(guard.counter, self.instructions(f"$r = add {type_} $0, 1", count))
        for condition in conditions:
            stays = self.instructions("$r = and i1 $0, $1", stays, self.value(condition))
        return stays

    def terminator(self, end):
        labels = [f"label %b{target}" for target in end.targets]
        if type(end) is Guard:
            return f"br i1 {self.guard(end)}, {', '.join(labels)}"
        if not labels:
            signature = self.program.signature
            value = self.value(end.operands[0]) if end.operands else "zeroinitializer"
            return f"ret {signature.result} {value}" if signature else "ret void"
        if not end.operands:
            return f"br {labels[0]}"
        type_, value = end.operands[0].type, self.value(end.operands[0])
        if not end.cases:
            return f"br i1 {value}, {', '.join(labels)}"
        pairs = zip(end.cases, labels[1:], strict=True)
        cases = " ".join(f"{type_} {type_.literal(case)}, {label}" for case, label in pairs)
        return f"switch {type_} {value}, {labels[0]} [{cases}]"

    def allocas(self):
        space = "" if self.program.has_flat_allocas else ", addrspace(5)"
        return [f"%{variable.name} = alloca {variable.type}{space}" for variable in self.slots]


def _drop_trivial_phis(phis):
    """Removes those with one value besides themselves, and gives what stands for each."""
    replaced = {}

    def resolved(value):
        while value in replaced:
            value = replaced[value]
        return value

    size = None
    while size != (size := len(phis)):
        for name, (_, _, incoming) in list(phis.items()):
            values = {resolved(value) for value, _ in incoming} - {name}
            if len(values) == 1:
                replaced[name] = values.pop()
                del phis[name]
    return resolved


def _used(definitions, text):
    """The definitions that the text needs, in order."""
    needed = []
    for name, lines in reversed(definitions.items()):
        if re.search(name + r"\b", text):
            needed[:0] = lines
            text += " ".join(lines)
    return needed


def _heading(signature):
    if signature is None:
        parameters = KERNEL_PARAMETERS.replace("%table1", "noalias readonly %table1")
        size = f'"amdgpu-flat-work-group-size"="1,{MAX_BLOCK}"'
        return f"define amdgpu_kernel void @{KERNEL}({parameters}) {size} {{"
    own = "".join(f"{signature.spelled(t)} %p{i}, " for i, t in enumerate(signature.parameters))
    name, attributes = signature.name, signature.attributes
    return f"define internal {signature.result} {name}({own}{KERNEL_PARAMETERS}) {attributes} {{"


def _function(program):
    order = _reachable(program.blocks)
    live = _live_in(program.blocks, order)
    writer = _Writer(program)
    writer.statements(first for first in program.initial if first.variable in live[0])
    bodies = {_ENTRY: [*writer.lines, "br label %b0"]}
    edges = {index: [] for index in order}
    edges[0].append((_ENTRY, writer.current))
    arriving = {}
    for index in order:
        statements, end = program.blocks[index]
        arriving[index] = {
            v: f"%{v.name}.in{index}" for v in sorted(live[index] - program.in_memory)
        }
        writer.lines, writer.current = [], dict(arriving[index])
        writer.statements(statements)
        last = writer.terminator(end)
        bodies[index] = [*writer.lines, last]
        for target in end.targets:
            edges[target].append((index, writer.current))

    phis = {
        name: (index, variable.type, [(values[variable], pred) for pred, values in edges[index]])
        for index in order
        for variable, name in arriving[index].items()
    }
    resolved = _drop_trivial_phis(phis)
    for name, (index, type_, incoming) in phis.items():
        pairs = ", ".join(f"[{value}, %{_label(pred)}]" for value, pred in incoming)
        bodies[index].insert(0, f"{name} = phi {type_} {pairs}")

    entry = "\n  ".join(bodies.pop(_ENTRY))
    rest = "".join(f"\nb{index}:\n  " + "\n  ".join(lines) for index, lines in bodies.items())
    body = _PHI.sub(lambda match: resolved(match[0]), entry + rest)
    prologue = _PROLOGUE | ({"%region5": _DYNAMIC_REGION} if program.has_dynamic_stack else {})
    body = "\n  ".join([*writer.allocas(), *_used(prologue, body), body])
    return f"{_heading(program.signature)}\nentry:\n  {body}\n}}\n"


def render(program):
    kernel = _function(program)
    callees = {callee.signature.name: [_function(callee)] for callee in program.callees}
    return "\n".join([*_used(DEFINITIONS | callees, kernel), kernel])
