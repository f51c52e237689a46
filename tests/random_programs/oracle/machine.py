"""Runs all lanes of a launch in lockstep, with maximal reconvergence.

Lanes run a block together if they reach it in the same iteration of each loop around it. Lockstep
is one of the orders that barriers allow, and programs have no races, so it stands for all of them.
"""

from collections import defaultdict

import numpy as np

from tests.random_programs.loops import Loop, loop_nest
from tests.random_programs.oracle import lanes, memory, pure, reader
from tests.random_programs.oracle.pure import select


class Undefined(Exception):
    """The program has no meaning. The generator makes none such, but the shrinker may."""


class Machine:
    """With the `edges` that an earlier run took, the loops are those of these edges alone."""

    def __init__(self, source, groups, block, wave_size, edges=None):
        width = memory.round_up(block, wave_size)
        self.columns = np.arange(groups * width, dtype=np.uint64)
        self.groups, self.items = np.divmod(self.columns, np.uint64(width))
        self.lanes, self.wave_size = self.items % wave_size, wave_size
        self.active = self.launched = self.items < block
        self.memory, self.functions = memory.Memory(), reader.functions(source)
        self.globals = {name: np.array([at], np.uint64) for at, name in enumerate(self.functions)}
        for name, *variable in reader.variables(source):
            self.globals[name] = self.memory.define(*variable, self.groups, self.globals)
        self.edges = defaultdict(set)  # the targets taken, by function and block
        self.nests = {
            name: loop_nest(
                "%entry",
                {x: sorted(edges[name, x]) if edges else b.targets for x, b in blocks.items()},
            )
            for name, (_, blocks) in self.functions.items()
        }

    def launch(self, kernel, args):
        """`args` are numpy integers, and arrays that are updated in place."""
        arrays = {id(x): x.view(np.uint8) for x in args if x.ndim}
        addresses = {key: self.memory.allocate(1, x.size) for key, x in arrays.items()}
        for key, array in arrays.items():
            self.memory.view(addresses[key], array.size)[:] = array
        values = [addresses[id(x)] if x.ndim else np.array([x], np.uint64) for x in args]
        with np.errstate(all="ignore"):
            _Frame(self, "@" + kernel, values).run()
        for key, array in arrays.items():
            array[:] = self.memory.view(addresses[key], array.size)


class _Frame:
    def __init__(self, machine, name, arguments):
        self.machine, self.name, self.result = machine, name, None
        parameters, self.blocks = machine.functions[name]
        self.values = machine.globals | dict(zip(parameters, arguments, strict=True))
        self.waiting = {"%entry": machine.active}  # the lanes at the start of each block

    def run(self):
        stack = self.machine.memory.tops[5]
        self.run_all(self.machine.nests[self.name])
        self.machine.memory.tops[5] = stack
        return self.result

    def run_all(self, nest):
        for item in nest:
            if type(item) is Loop:
                while not item.blocks.isdisjoint(self.waiting):
                    self.run_all(item.nest)
            elif item in self.waiting:
                self.run_block(item)

    def run_block(self, label):
        machine, values, block = self.machine, self.values, self.blocks[label]
        active = machine.active = self.waiting.pop(label)
        earlier = [(name, values[name]) for name in block.exports if name in values]
        for result, instruction, operands in block.body:
            operands = [values[x] if type(x) is str else x for x in operands]
            if compute := pure.OPERATIONS.get(instruction.opcode):
                values[result] = compute(instruction, *operands)
            elif instruction.opcode not in ("br", "switch", "ret"):
                values[result] = _OPERATIONS[instruction.opcode](machine, instruction, *operands)
        for name, value in earlier:  # Lanes that have left a loop keep what they computed last.
            values[name] = select(active, values[name], value)
        if block.targets:
            self.branch(label, active, block.targets, *operands)
        elif operands:
            self.result = _merge(active, operands[0], self.result)

    def branch(self, label, active, targets, value=None, *cases):
        default, *others = targets
        for case, target in zip(cases or [0] * len(others), others, strict=True):
            chosen = value == case
            self.go(label, target, active & chosen)
            active = active & ~chosen
        self.go(label, default, active)

    def go(self, source, target, active):
        if not np.count_nonzero(active):
            return
        values, phis = self.values, self.blocks[target].phis.get(source, ())
        for name, value in [(name, values[x] if type(x) is str else x) for name, x in phis]:
            values[name] = _merge(active, value, values.get(name))
        self.waiting[target] = active | self.waiting[target] if target in self.waiting else active
        self.machine.edges[self.name, source].add(target)


def _merge(active, new, old):
    return new if old is None else select(active, new, old)


def _call(m, i, callee, *arguments):
    active, result = m.active, None
    for name in m.functions:
        callers = m.active = active & (callee == m.globals[name])
        if np.count_nonzero(callers):
            result = _merge(callers, _Frame(m, name, arguments).run(), result)
    m.active = active
    return result


def _barrier(m, i):
    if np.isin(m.groups[m.launched & ~m.active], m.groups[m.active]).any():
        raise Undefined("only a part of a workgroup reaches a barrier")


_OPERATIONS = {
    **lanes.OPERATIONS,
    **memory.OPERATIONS,
    "call": _call,
    "fence": lambda m, i: None,
    "s.barrier": _barrier,
    "wave.barrier": _barrier,
    "workitem.id.x": lambda m, i: m.items,
    "workgroup.id.x": lambda m, i: m.groups,
}
