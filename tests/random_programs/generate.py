"""Makes a Program from a seed.

Each program draws its own few types, operations and shapes. Across programs that reaches further
than mixing everything every time, and what goes wrong in one is not hidden by the rest.
"""

import itertools
from contextlib import contextmanager, nullcontext

from tests.random_programs import (
    barriers,  # noqa: F401 (it adds makers)
    fast_math,  # noqa: F401 (it adds makers)
    lanes,
    library,
    memory,
    operations,
    pointers,
)
from tests.random_programs.loops import is_reducible
from tests.random_programs.program import (
    REGION_BYTES,
    SLOTS,
    Assign,
    Block,
    Branch,
    Guard,
    Literal,
    Program,
    Signature,
    Traits,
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
    POINTERS,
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
        self.traits, self.has_vectors = generator.traits, generator.has_vectors
        self.spaces, self.pointers = generator.spaces, generator.pointers
        self.masks = () if generator.is_initializing else generator.masks
        self.is_converged = generator.is_converged and not generator.is_initializing
        self.type, self.is_uniform, self.depth = type_, is_uniform, depth

    def as_type(self, type_):
        return Site(self.generator, type_, self.is_uniform, self.depth)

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

    def varying(self, type_):
        """An operand in which lanes may differ, even if this site is uniform."""
        return self.generator.expression(type_, False, max(self.depth - 1, type_ == I1))

    def operation(self, template, *types):
        return operations.Operation(self.type, template, tuple(map(self.operand, types)))


def _kind(type_):
    if type_.is_pointer:
        return "pointer"
    return "float" if type_.is_float else "bool" if type_.bits == 1 else "int"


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


def _random_traits(rng, gpu):
    communicates, has_pointers = rng.random() < 0.6, rng.random() < 0.35
    return Traits(
        wave_size=gpu.wave_size,
        is_rdna=gpu.generation >= 10,
        has_dpp=gpu.generation >= 8,
        has_flat=gpu.generation >= 7,
        mask=integer(rng.choice((gpu.wave_size, gpu.wave_size, 64))),
        communicates=communicates,
        synchronizes=communicates and rng.random() < 0.4,
        has_fast_math=rng.random() < 0.4,
        has_pointers=has_pointers,
        bias=rng.choice((0, 0, 0, -1, -4, -REGION_BYTES, REGION_BYTES)),
    )


class _Generator:
    """Makes the kernel, or with `caller` and `signature` one of its functions."""

    def __init__(self, rng, traits, caller=None, signature=None):
        self.rng, self.traits, self.signature = rng, traits, signature
        self.choose_material(caller and list(caller.palette))
        self.callees = [c for c in caller.callees if self.may_call(c)] if caller else []
        self.uniform_share = rng.choice((0.1, 0.4, 0.4, 0.9))
        self.depth = rng.choice((1, 2, 2, 3))
        self.slots = itertools.cycle(range(SLOTS))
        self.variables, self.masks, self.initial, self.readable = [], [], [], {}
        self.statements, self.terminators = [], []  # for each block
        self.is_converged = traits.synchronizes  # The whole workgroup runs the block in hand.
        self.spans = []  # of the outermost constructs in which it does not, with their joins
        self.is_initializing = self.is_steady = False
        for _ in range(rng.choice((2, 3, 4, 6, 8, 16))):
            self.variables.append(self.new_variable(rng.choice(self.palette)))
        self.variables += [self.new_variable(type_) for type_ in self.pointers]
        for index, type_ in enumerate(signature.parameters if signature else ()):
            self.variables.append(self.new_variable(type_, Literal(type_, f"%p{index}")))
        for _ in range(rng.choice((0, 1, 1, 2, 3, 10)) if traits.communicates else 0):
            self.masks.append(self.new_mask())
        if not caller and self.chance(0.25):
            self.add_callees()

    def may_call(self, callee):
        return self.traits.synchronizes or not callee.signature.synchronizes

    def add_callees(self):
        rng, types = self.rng, [variable.type for variable in self.variables + self.masks]
        signature = None
        for name in ("@f", "@g")[: rng.randint(1, 2)]:
            if signature is None or self.chance(0.5):
                signature = Signature(
                    name,
                    result=rng.choice([type_ for type_ in types if not type_.is_pointer]),
                    parameters=tuple(rng.choices(types, k=rng.choice((0, 1, 2, 3, 8)))),
                    extension=rng.choice(("", "zeroext", "signext")),
                    attributes=rng.choice(("", "noinline", "noinline"))
                    + " convergent" * self.traits.communicates,
                    synchronizes=self.traits.synchronizes and self.chance(0.5),
                )
            traits = self.traits._replace(synchronizes=signature.synchronizes)
            callee = _Generator(rng, traits, self, signature._replace(name=name))
            self.callees.append(callee.program())

    def choose_material(self, palette):
        rng, traits = self.rng, self.traits
        self.palette = palette or _random_palette(rng)
        scalars = [t for t in self.palette if t.count == 1]
        self.integers = [t for t in scalars if not t.is_float and t != I1] + [I32]
        self.floats = [t for t in scalars if t.is_float]
        self.has_vectors = scalars != self.palette
        counts = (1, 2, 3) if self.signature or traits.has_pointers else (0, 0, 1, 1, 2, 3)
        self.spaces = rng.sample((1, 3, 5), rng.choice(counts))
        count = rng.randint(1, 3) if traits.has_pointers else 0
        flat = (0, 0) * traits.has_flat
        self.pointers = [
            POINTERS[rng.choice((*flat, rng.choice(self.spaces)))] for _ in range(count)
        ]
        self.choose_makers()

    def choose_makers(self):
        share = self.rng.choice((0.3, 0.6, 1))
        chosen = [
            (kind, needs, maker)
            for kind, weight, needs, maker in operations.MAKERS
            if (not needs or getattr(self.traits, needs)) and (weight >= 10 or self.chance(share))
            for _ in range(weight)
        ]
        self.makers = {
            (kinds[0], is_steady): [
                maker
                for kind, needs, maker in chosen
                if kind in kinds and not (is_steady and needs)
            ]
            for kinds in (("int", "any"), ("bool", "int", "any"), ("float", "any"), ("pointer",))
            for is_steady in (False, True)
        }

    def chance(self, probability):
        return self.rng.random() < probability

    def new_variable(self, type_, start=None, is_uniform=False):
        is_uniform |= start is None and not type_.is_pointer and self.chance(self.uniform_share)
        variable = Variable(type_, f"v{len(self.initial)}", is_uniform)
        self.is_initializing = True
        self.initial.append(Assign(variable, start or self.expression(type_, is_uniform, 0)))
        self.is_initializing = False
        self.readable.setdefault(type_, []).append(variable)
        return variable

    def new_mask(self):
        self.is_initializing = True
        start = lanes.ballot(Site(self, self.traits.mask, True, 1))
        return self.new_variable(start.type, start, is_uniform=True)

    def leaf(self, site):
        type_, is_uniform = site.type, site.is_uniform
        if not self.is_initializing and not self.is_steady and site.chance(0.7):
            known = self.readable.get(type_, ())
            known = [v for v in known if v.is_uniform or not is_uniform or type_.is_pointer]
            if known:
                return site.pick(*known)
        if type_.is_pointer:
            return pointers.region_pointer(site)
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
        makers = self.makers[_kind(type_), self.is_steady]
        for _ in range(3 if depth > 0 else 0):
            if (made := self.rng.choice(makers)(site)) is not None:
                return made
        return self.leaf(site)

    def condition(self, type_=I1):
        """Where the workgroup stays converged it is steady: it reads no variable and no lane."""
        self.is_steady = self.is_converged
        is_uniform = self.is_steady or self.chance(self.uniform_share)
        condition = self.expression(type_, is_uniform, self.rng.choice((1, 1, 2)))
        self.is_steady = False
        return condition

    def outputs(self, variables):
        site = Site(self, I32, False, 1)
        values = [lanes.digest(site, v) if v in self.masks else v for v in variables]
        return [memory.output(v, next(self.slots)) for v in values if not v.type.is_pointer]

    def call(self, signatures):
        wanted = self.rng.choice(signatures)
        alike = [other for other in signatures if other[1:] == wanted[1:]]
        site = Site(self, wanted.result, False, 1)
        value = library.call(
            site, alike if self.chance(0.6) and not wanted.synchronizes else [wanted]
        )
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
        callees = [c.signature for c in self.callees]
        callees = [c for c in callees if self.is_converged or not c.synchronizes]
        if callees and self.chance(0.1 if self.signature else 0.25):
            return self.call(callees)
        if self.masks and self.chance(0.15):
            return Assign(self.rng.choice(self.masks), lanes.mask(Site(self, I1, True, 2)))
        variable = self.rng.choice(self.variables)
        type_, kind = variable.type, self.rng.random()
        if kind < 0.2 and self.spaces and not type_.is_pointer:
            write = memory.transfer if kind < 0.03 else memory.store
            return write(Site(self, type_, False, self.depth))
        value = self.expression(type_, variable.is_uniform, self.depth)
        if kind > 0.75 and not type_.is_pointer:
            return memory.output(value, next(self.slots))
        if kind > 0.45 and not type_.is_pointer:  # keeps what earlier statements did in sight
            name = self.rng.choice(("fadd", "fsub") if type_.is_float else ("add", "sub", "xor"))
            value = operations.Operation(type_, f"$r = {name} {type_} $0, $1", (variable, value))
        return Assign(variable, value)

    def new_block(self, statements=None):
        if statements is None:
            statements = [self.statement() for _ in range(self.rng.choice(self.block_sizes))]
        self.statements.append(statements)
        self.terminators.append(Branch((len(self.statements),)))  # on to the next
        return len(self.statements) - 1

    @contextmanager
    def diverging(self):
        first, self.is_converged = len(self.statements), False
        yield
        self.spans.append(range(first, len(self.statements) + 1))
        self.is_converged = True

    def region(self, size, nesting):
        """Adds blocks of which the last goes on to whatever comes next, and gives that one."""
        last = self.new_block()
        while size > 0:
            inner = self.rng.randrange(size)
            size -= inner + 1
            shapes = [self.choice, self.choice, self.switch]
            shapes += [self.loop] * 2 * (nesting < _MAX_NESTING)
            with self.diverging() if self.is_converged and self.chance(0.6) else nullcontext():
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
        condition, again = self.condition(), None
        if not self.is_converged and self.chance(0.2):
            condition, again = self.choose_again(head, condition)
        targets = self.arms(self.rng.randint(1, 2), size, nesting)[:2]
        self.terminators[head] = Branch(tuple(self.rng.sample(targets, 2)), (condition,))
        if again:
            self.new_block([again])

    def choose_again(self, head, condition):
        """Gives the condition, and a select by it between a variable's new and old values."""
        variable = self.rng.choice([v for v in self.variables if not v.type.is_pointer])
        type_ = variable.type
        held, old = self.new_variable(I1), self.new_variable(type_)
        self.statements[head] += [Assign(held, condition), Assign(old, variable)]
        arms = held, *self.rng.sample([variable, old], 2)
        chosen = operations.Operation(type_, f"$r = select i1 $0, {type_} $1, {type_} $2", arms)
        return held, Assign(variable, chosen)

    def ring_index(self, before):
        """Gives the step of an index that wraps, perhaps at once."""
        index, size = self.new_counter(), self.rng.choice((1, 1, 2))
        t = index.type
        self.statements[before].append(Assign(index, Literal(t, "0")))
        step = f"$a = add {t} $0, 1; $b = icmp ult {t} $a, {size}; $r = select i1 $b, {t} $a, {t} 0"
        return Assign(index, operations.Operation(t, step, (index,)))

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
        header, steps = len(self.statements), [self.ring_index(before)] if self.chance(0.2) else []
        if self.chance(0.5):
            last = self.region(size, nesting + 1)
            self.terminators[last] = self.guard(counter, header, last + 1)
        else:
            self.new_block([] if self.chance(0.6) else None)
            last = self.region(size, nesting + 1)
            self.terminators[last] = Branch((header,))
            self.terminators[header] = self.guard(counter, header + 1, last + 1)
        self.statements[last] += steps

    def add_jump(self, source, targets):
        [old], target = self.terminators[source].targets, self.rng.choice(targets)
        cfg = dict(enumerate(end.targets for end in self.terminators)) | {source: (old, target)}
        if self.traits.communicates and not is_reducible(0, cfg):
            return
        if not self.traits.synchronizes and self.chance(0.15):
            target = self.leave(self.rng.sample(self.variables, 2))
        if target <= source:
            self.terminators[source] = self.guard(self.new_counter(), target, old)
        else:
            targets = tuple(self.rng.sample((old, target), 2))
            self.terminators[source] = Branch(targets, (self.condition(),))

    def add_jumps(self, count):
        """Breaks, early returns, jumps into loops and back. None leads past a barrier."""
        self.is_converged = False
        for span in self.spans if self.traits.synchronizes else [range(len(self.statements))]:
            plain = [i for i in span[:-1] if len(self.terminators[i].targets) == 1]
            for source in self.rng.sample(plain, min(count, len(plain))):
                self.add_jump(source, span)

    def program(self):
        rng = self.rng
        size = rng.choice((0, 0, 1, 2) if self.signature else (0, 1, 2, 2, 3, 4, 6, 9))
        self.block_sizes = (3, 6, 10) if size == 0 else (0, 1, 2, 3) if size < 3 else (0, 1, 1, 2)
        self.region(size, 0)
        everything = [first.variable for first in self.initial]
        counters = everything[len(self.variables) + len(self.masks) :]
        shown = self.variables + [counter for counter in counters if self.chance(0.4)]
        self.leave((shown[:2] if self.signature else shown) + self.masks)
        self.add_jumps(rng.choice((0, 0, 1, 2, 4)) if size else 0)
        share = rng.choice((0, 0, 0, 0.5, 1))
        return Program(
            tuple(self.initial),
            tuple(map(Block, map(tuple, self.statements), self.terminators)),
            frozenset(first.variable for first in self.initial if self.chance(share)),
            has_flat_allocas=self.chance(0.3) and self.traits.has_flat,
            has_dynamic_stack=self.chance(0.1),
            signature=self.signature,
            callees=() if self.signature else tuple(self.callees),
        )


def generate(rng, gpu):
    return _Generator(rng, _random_traits(rng, gpu)).program()
