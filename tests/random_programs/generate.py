"""Makes a Program from a seed.

Each program draws its own few types, operations and shapes. Across programs that reaches further
than mixing everything every time, and what goes wrong in one is not hidden by the rest.
"""

import itertools

from tests.random_programs import lanes, library, memory, operations  # noqa: F401 (lanes adds makers)
from tests.random_programs.program import (
    SLOTS,
    Assign,
    Block,
    Branch,
    Guard,
    Literal,
    Program,
    Signature,
    Variable,
)
from tests.random_programs.values import (
    BFLOAT,
    DOUBLE,
    FLOAT,
    HALF,
    I1,
    I8,
    I16,
    I32,
    I64,
    I128,
    POINTER,
    integer,
    random_pattern,
)

_SCALARS = (I1, I8, I16, I32, I32, I32, I64, I64, I128, HALF, BFLOAT, FLOAT, FLOAT, DOUBLE)
_ODD_WIDTHS = (2, 3, 4, 7, 12, 17, 24, 31, 33, 40, 48, 63, 65, 96, 127)
_ARGUMENTS = {type_: Literal(type_, f"%arg{type_.bits}") for type_ in (I8, I16, I32, I64)}
_LANE, _ITEM, _GROUP = (Literal(I32, name) for name in ("%lane", "%item", "%group"))
_MAX_NESTING = 3


class Site:
    """A place in an expression: what a maker sees of the program."""

    def __init__(self, generator, type_, is_uniform, depth):
        self.generator, self.rng, self.palette = generator, generator.rng, generator.palette
        self.spaces, self.has_flat_pointers = generator.spaces, generator.has_flat_pointers
        self.has_vectors = generator.has_vectors
        self.type, self.is_uniform, self.depth = type_, is_uniform, depth

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, *choices):
        return choices[int(self.rng.random() * len(choices))]

    def pattern(self, type_):
        return random_pattern(self.rng, type_.element)

    def amount(self):
        """For a shift."""
        bits = self.type.bits
        return self.pick(1, 8, 16, 32, bits // 2, bits - 1, *[self.rng.randrange(bits)] * 3) % bits

    def integer(self):
        """One of the program's integer types, with as many elements as this site's."""
        return self._like(self.generator.integers)

    def float(self):
        return self._like(self.generator.floats)

    def _like(self, elements):
        fitting = [t for t in elements if _fits(t, self.type.count)]
        return self.pick(*fitting).times(self.type.count) if fitting else None

    def operand(self, type_):
        is_uniform = self.is_uniform or self.chance(0.25)
        return self.generator.expression(type_, is_uniform, self.depth - self.pick(1, 1, 2))

    def operation(self, template, *types):
        return operations.Operation(self.type, template, tuple(map(self.operand, types)))


def _fits(element, count):
    return count == 1 or element.bits in (8, 16, 32, 64) and element.bits * count <= 256


def _random_palette(rng):
    palette = rng.sample(_SCALARS, rng.randint(1, 4))
    if rng.random() < 0.2:
        palette.append(integer(rng.choice(_ODD_WIDTHS)))
    if rng.random() < 0.25:
        count = rng.choice((2, 2, 2, 3, 4, 4, 8))
        palette += [t.times(count) for t in palette[:2] if _fits(t, count)]
    return palette


class _Generator:
    """Makes the kernel, or with `caller` and `signature` one of its functions."""

    def __init__(self, rng, caller=None, signature=None):
        self.rng, self.signature = rng, signature
        self.choose_material(caller and list(caller.palette))
        self.callees = list(caller.callees) if caller else []
        self.uniform_share = rng.choice((0.1, 0.4, 0.4, 0.9))
        self.depth = rng.choice((1, 2, 2, 3))
        self.slots = itertools.cycle(range(SLOTS))
        self.variables, self.initial, self.readable = [], [], {}
        self.statements, self.terminators = [], []  # for each block
        self.is_initializing = False
        for _ in range(rng.choice((2, 3, 4, 6, 8, 16))):
            self.variables.append(self.new_variable(rng.choice(self.palette)))
        if self.has_flat_pointers:
            self.variables.append(self.new_variable(POINTER))
        for index, type_ in enumerate(signature.parameters if signature else ()):
            self.variables.append(self.new_variable(type_, Literal(type_, f"%p{index}")))
        if not caller and self.chance(0.2):
            self.add_callees()

    def add_callees(self):
        rng, types = self.rng, [variable.type for variable in self.variables]
        signature = None
        for name in ("@f", "@g")[: rng.randint(1, 2)]:
            if signature is None or self.chance(0.5):
                signature = Signature(
                    name,
                    result=rng.choice([type_ for type_ in types if type_ != POINTER]),
                    parameters=tuple(rng.choices(types, k=rng.choice((0, 1, 2, 3, 8)))),
                    extension=rng.choice(("", "zeroext", "signext")),
                    attributes=rng.choice(("", "noinline", "noinline")),
                )
            self.callees.append(_Generator(rng, self, signature._replace(name=name)).program())

    def choose_material(self, palette):
        rng = self.rng
        self.palette = palette or _random_palette(rng)
        scalars = [t for t in self.palette if t.count == 1]
        self.integers = [t for t in scalars if not t.is_float and t != I1] + [I32]
        self.floats = [t for t in scalars if t.is_float]
        self.has_vectors = scalars != self.palette
        takes_pointer = bool(self.signature) and POINTER in self.signature.parameters
        counts = (1, 2, 3) if self.signature else (0, 0, 1, 1, 2, 3)
        self.spaces = rng.sample((1, 3, 5), rng.choice(counts))
        self.has_flat_pointers = takes_pointer or bool(self.spaces) and self.chance(0.3)
        share = rng.choice((0.3, 0.6, 1))
        chosen = [row for row in operations.MAKERS if row[1] >= 10 or rng.random() < share]
        self.makers = {
            kinds[0]: [
                maker for kind, weight, maker in chosen if kind in kinds for _ in range(weight)
            ]
            for kinds in (("int", "any"), ("bool", "int", "any"), ("float", "any"), ("pointer",))
        }

    def chance(self, probability):
        return self.rng.random() < probability

    def new_variable(self, type_, start=None, is_uniform=False):
        is_uniform |= start is None and type_ != POINTER and self.chance(self.uniform_share)
        variable = Variable(type_, f"v{len(self.initial)}", is_uniform)
        self.is_initializing = True
        self.initial.append(Assign(variable, start or self.expression(type_, is_uniform, 0)))
        self.is_initializing = False
        self.readable.setdefault(type_, []).append(variable)
        return variable

    def leaf(self, site):
        type_, is_uniform = site.type, site.is_uniform
        if not self.is_initializing and site.chance(0.7):
            known = self.readable.get(type_, ())
            known = [v for v in known if v.is_uniform or not is_uniform or type_ == POINTER]
            if known:
                return site.pick(*known)
        if type_ == POINTER:
            return memory.region_pointer(site)
        if site.chance(0.15 if self.is_initializing else 0.6 if is_uniform else 0.4):
            return operations.constant(site)
        if is_uniform and type_ in _ARGUMENTS and site.chance(0.4):
            return _ARGUMENTS[type_]
        if type_.count == 1 and not type_.is_float and site.chance(0.2):
            return operations.resized(_GROUP if is_uniform else _LANE, type_)
        index = _GROUP if is_uniform else _ITEM
        return memory.table_load(type_, index, self.rng.randrange(500), site.pick(1, 4))

    def expression(self, type_, is_uniform, depth):
        site = Site(self, type_, is_uniform, depth)
        kind = (
            "float" if type_.is_float else {"i1": "bool", "ptr": "pointer"}.get(type_.name, "int")
        )
        for _ in range(3 if depth > 0 and self.makers[kind] else 0):
            if (made := self.rng.choice(self.makers[kind])(site)) is not None:
                return made
        return self.leaf(site)

    def condition(self, type_=I1):
        return self.expression(type_, self.chance(self.uniform_share), self.rng.choice((1, 1, 2)))

    def outputs(self, variables):
        return [memory.output(v, next(self.slots)) for v in variables if v.type != POINTER]

    def call(self):
        wanted = self.rng.choice(self.callees).signature
        alike = [c.signature for c in self.callees if c.signature[1:] == wanted[1:]]
        site = Site(self, wanted.result, False, 1)
        value = library.call(site, alike if self.chance(0.6) else [wanted])
        takers = [v for v in self.variables if v.type == wanted.result]
        if takers and self.chance(0.5):
            return Assign(self.rng.choice(takers), value)
        return memory.output(value, next(self.slots))

    def leave(self, variables):
        """Adds a block that shows these and returns."""
        block = self.new_block(self.outputs(variables))
        results = (self.expression(self.signature.result, False, 1),) if self.signature else ()
        self.terminators[block] = Branch((), results)
        return block

    def statement(self):
        if self.callees and self.chance(0.1 if self.signature else 0.25):
            return self.call()
        variable = self.rng.choice(self.variables)
        type_, kind = variable.type, self.rng.random()
        if kind < 0.2 and self.spaces and type_ != POINTER:
            write = memory.transfer if kind < 0.03 else memory.store
            return write(Site(self, type_, False, self.depth))
        value = self.expression(type_, variable.is_uniform, self.depth)
        if kind > 0.75 and type_ != POINTER:
            return memory.output(value, next(self.slots))
        if kind > 0.45 and type_ != POINTER:  # keeps what earlier statements did in sight
            name = self.rng.choice(("fadd", "fsub") if type_.is_float else ("add", "sub", "xor"))
            value = operations.Operation(type_, f"$r = {name} {type_} $0, $1", (variable, value))
        return Assign(variable, value)

    def new_block(self, statements=None):
        if statements is None:
            statements = [self.statement() for _ in range(self.rng.choice(self.block_sizes))]
        self.statements.append(statements)
        self.terminators.append(Branch((len(self.statements),)))  # on to the next
        return len(self.statements) - 1

    def region(self, size, nesting):
        """Adds blocks of which the last goes on to whatever comes next, and gives that one."""
        last = self.new_block()
        while size > 0:
            inner = self.rng.randrange(size)
            size -= inner + 1
            shapes = [self.choice, self.choice, self.switch]
            shapes += [self.loop] * 2 * (nesting < _MAX_NESTING)
            self.rng.choice(shapes)(last, inner, nesting)
            last = self.new_block()
        return last

    def arms(self, count, size, nesting, falls_through=0.0):
        """Gives the first block of each, and then the block where they meet."""
        firsts, lasts = [], []
        for _ in range(count):
            firsts.append(len(self.statements))
            lasts.append(self.region(size // count, nesting))
        for last in lasts:
            if not self.chance(falls_through):
                self.terminators[last] = Branch((len(self.statements),))
        return [*firsts, len(self.statements)]

    def choice(self, head, size, nesting):
        condition = self.condition()
        targets = self.arms(self.rng.randint(1, 2), size, nesting)[:2]
        self.terminators[head] = Branch(tuple(self.rng.sample(targets, 2)), (condition,))

    def switch(self, head, size, nesting):
        type_ = self.rng.choice([t for t in self.integers if t.bits >= 4])
        value = self.condition(type_)
        if self.chance(0.8):
            value = operations.Operation(type_, f"$r = and {type_} $0, 7", (value,))
        targets = self.arms(self.rng.randint(1, 3), size, nesting, falls_through=0.3)
        cases = tuple(self.rng.sample(range(-1, 7), self.rng.randint(1, 5)))
        chosen = tuple(self.rng.choices(targets, k=len(cases) + 1))
        self.terminators[head] = Branch(chosen, (value,), cases)

    def new_counter(self):
        type_ = self.rng.choice((I32, I32, I32, I16, I64))
        return self.new_variable(type_, Literal(type_, "0"), is_uniform=True)

    def guard(self, counter, stay, leave):
        limit = Literal(counter.type, str(self.rng.randint(1, 4)))
        operands = [limit if self.chance(0.5) else self.condition(counter.type)]
        operands += [self.condition()] if self.chance(0.3) else []
        return Guard((stay, leave), tuple(operands), counter)

    def loop(self, before, size, nesting):
        counter = self.new_counter()
        self.statements[before].append(Assign(counter, Literal(counter.type, "0")))
        header = len(self.statements)
        if self.chance(0.5):
            last = self.region(size, nesting + 1)
            self.terminators[last] = self.guard(counter, header, last + 1)
        else:
            self.new_block([] if self.chance(0.6) else None)
            last = self.region(size, nesting + 1)
            self.terminators[last] = Branch((header,))
            self.terminators[header] = self.guard(counter, header + 1, last + 1)

    def add_jumps(self, count):
        """Breaks, early returns, jumps into loops and back: the CFG becomes arbitrary."""
        plain = [i for i, end in enumerate(self.terminators) if len(end.targets) == 1]
        last = len(self.statements) - 1
        for source in self.rng.sample(plain, min(count, len(plain))):
            [old], target = self.terminators[source].targets, self.rng.randint(0, last)
            if self.chance(0.15):
                target = self.leave(self.rng.sample(self.variables, 2))
            if target <= source:
                self.terminators[source] = self.guard(self.new_counter(), target, old)
            else:
                targets = tuple(self.rng.sample((old, target), 2))
                self.terminators[source] = Branch(targets, (self.condition(),))

    def program(self):
        rng = self.rng
        size = rng.choice((0, 0, 1, 2) if self.signature else (0, 1, 2, 2, 3, 4, 6))
        self.block_sizes = (3, 6, 10) if size == 0 else (0, 1, 2, 3) if size < 3 else (0, 1, 1)
        self.region(size, 0)
        everything = [first.variable for first in self.initial]
        shown = self.variables + [v for v in everything[len(self.variables) :] if self.chance(0.4)]
        self.leave(shown[:2] if self.signature else shown)
        self.add_jumps(rng.choice((0, 0, 1, 2, 4)) if size else 0)
        share = rng.choice((0, 0, 0, 0.5, 1))
        return Program(
            tuple(self.initial),
            tuple(map(Block, map(tuple, self.statements), self.terminators)),
            frozenset(first.variable for first in self.initial if self.chance(share)),
            has_flat_allocas=self.chance(0.3),
            has_dynamic_stack=self.chance(0.1),
            signature=self.signature,
            callees=() if self.signature else tuple(self.callees),
        )


def generate(rng):
    return _Generator(rng).program()
