"""Random MIR that is hard to allocate, each program with a numpy model of what it stores.

They mix tuples and their parts, tied and precoloured operands, long lives of SCC, whole-wave values
and phis that permute each other, in uniform and divergent branches and loops.
"""

import random
from dataclasses import dataclass, field

import numpy as np

import gcnback
from gcnback._core.python.driver import Request

HEADER = """kernel "k" argument_bytes=16 max_workgroup_size=64 inputs=132
argument "out" size=8 alignment=8 is_pointer=1 space=1
argument "in" offset=8 size=8 alignment=8 is_pointer=1 space=1
"""
ROW = 4  # dwords that a lane loads or stores at most


def finish(gpu, mir, first="spill", **options):
    """Runs the pipeline from pass `first` on, with verification."""
    config = gcnback.PassConfig(verify=True, options=options)
    request = Request(str(mir), gpu.processor, gpu.features, 2, config, False, None)
    names = [entry.name for entry in gcnback.passes()]
    rows = range(names.index(first), len(names))
    return gcnback.Result(request, request.run(is_mir=True, only=rows, listing=True))


@dataclass(frozen=True)
class Use:
    id: int
    bank: str
    size: int
    offset: int = 0

    def __str__(self):
        return f"%{self.id}[{self.offset}:{self.offset + self.size - 1}]"


@dataclass
class Block:
    index: int
    lines: list = field(default_factory=list)
    edges: dict = field(default_factory=lambda: {"logical": ([], []), "linear": ([], [])})

    def __str__(self):
        graphs = (
            " ".join([f"{name}(", *map(label, preds), "->", *map(label, succs), ")"])
            for name, (preds, succs) in self.edges.items()
        )
        return "\n  ".join([" ".join([f"{label(self)}:", *graphs]), *self.lines])


def label(block):
    return f"bb{block.index}"


def link(source, target, *graphs):
    for graph in graphs or ("logical", "linear"):
        source.edges[graph][1].append(target)
        target.edges[graph][0].append(source)


def wide(x):
    return x[0].astype(np.uint64) | x[1].astype(np.uint64) << np.uint64(32)


def halves(x):
    return np.array([x, x >> np.uint64(32)]).astype(np.uint32)


class Program:
    """A step of the model is a function of the active lanes. A value is (dwords, lanes)."""

    def __init__(self, seed, wave_size, length=40):
        self.random = random.Random(seed)
        self.lanes = wave_size
        self.mask = f"m{wave_size // 32}"
        self.exec = f"exec:{wave_size // 32}"
        self.data = np.random.default_rng(seed).integers(0, 2**32, (64, ROW), np.uint32)
        self.blocks, self.steps, self.visible = [], [], []
        self.values, self.stored = {}, []
        self.count = 6
        self.start().lines += [
            "%0:s2 = p_input",
            "%1:v1 = p_input imm=256",
            "%2:s4 = s_load_b128 %0, off",
            "%3:v1 = v_lshlrev_b32 4, %1",
        ]
        self.vector_load()
        self.scalar_load()
        self.region(length, depth=0)
        for value in self.random.sample(self.visible, min(8, len(self.visible))):
            self.store(value)
        self.emit("p_end")

    def __str__(self):
        return HEADER + "\n".join(map(str, self.blocks))

    def expected(self):
        self.out = np.zeros((len(self.stored), 64, ROW), np.uint32)
        self.run(self.steps, np.ones(self.lanes, bool))
        return self.out

    def launch(self, binary):
        out = np.zeros((len(self.stored), 64, ROW), np.uint32)
        gcnback.sim.launch(binary, "k", (1,), (self.lanes,), [out, self.data])
        return out

    # The model

    def run(self, steps, active):
        for step in steps if active.any() else ():
            step(active)

    def read(self, use):
        if isinstance(use, int):
            return np.full((1, self.lanes), use, np.uint32)
        return self.values[use.id][use.offset : use.offset + use.size].copy()

    def write(self, value, bits, active):
        old = self.values.setdefault(value.id, np.zeros((value.size, self.lanes), np.uint32))
        old[:, active] = np.broadcast_to(bits, old.shape)[:, active]

    def assign(self, phis, uses, active):
        for phi, bits in zip(phis, [self.read(use) for use in uses], strict=True):
            self.write(phi, bits, active)

    # Building

    def start(self):
        self.blocks.append(Block(len(self.blocks)))
        return self.blocks[-1]

    def emit(self, line):
        self.blocks[-1].lines.append(line)
        return self.blocks[-1]

    def new(self, bank, size=1):
        self.count += 1
        return Use(self.count, bank, size)

    def name(self):
        return f"%{self.new('').id}"

    def define(self, bank, size, text, model, *uses, rest=""):
        value = self.new(bank, size)
        self.emit(f"%{value.id}:{bank}{size}{rest} = {text.format(*uses)}")
        self.steps.append(lambda on: self.write(value, model(*map(self.read, uses)), on))
        self.visible.append(value)
        return value

    def pick(self, banks, size=1):
        choices = [v for v in self.visible if v.bank in banks and v.size >= size]
        value = self.random.choice(choices[-6:] if self.random.random() < 0.6 else choices)
        return Use(value.id, value.bank, size, self.random.randint(0, value.size - size))

    def source(self, banks, size=1):
        if size == 1 and self.random.random() < 0.15:
            return self.random.choice([0, 7, 0x12345678])
        return self.pick(banks, size)

    def region(self, length, depth):
        plain = [
            self.vector_add, self.vector_add, self.scalar_add, self.multiply_add, self.build,
            self.build, self.vector_load, self.scalar_load, self.tied_vector, self.tied_scalar,
            self.select, self.carry, self.whole_wave, self.store,
        ]  # fmt: skip
        for _ in range(length):
            if depth < 3 and self.random.random() < 0.1:
                self.random.choice([self.branch, self.loop])(self.random.random() < 0.5, depth + 1)
            else:
                self.random.choice(plain)()

    def nested(self, depth):
        outer, self.steps = self.steps, []
        self.region(self.random.randint(0, 8), depth)
        inner, self.steps = self.steps, outer
        return inner

    # Instructions

    def vector_add(self):
        self.define("v", 1, "v_add_nc_u32 {}, {}", np.add, self.source("sv"), self.pick("v"))

    def scalar_add(self, carry=None):
        uses = self.source("s"), self.pick("s")
        self.define("s", 1, "s_add_u32 {}, {}", np.add, *uses, rest=f", {carry or self.name()}:c1")
        return uses

    def multiply_add(self):
        def model(a, b, c):
            return halves(a[0].astype(np.uint64) * b[0] + wide(c))

        uses = self.pick("sv"), self.pick("v"), self.pick("v", 2)
        rest = f", {self.name()}:{self.mask}"
        self.define("v", 2, "v_mad_u64_u32 {}, {}, {}", model, *uses, rest=rest)

    def build(self):
        bank = self.random.choice("svv")
        sizes = self.random.choice([[1], [2], [1, 1], [1, 1, 1], [1, 2, 1], [2, 2], [1] * 4])
        parts = [self.source({"s": "s", "v": "svv"}[bank], size) for size in sizes]
        text = ("p_build " if len(parts) > 1 else "p_copy ") + ", ".join(["{}"] * len(parts))
        self.define(bank, sum(sizes), text, lambda *parts: np.concatenate(parts), *parts)

    def vector_load(self):
        size = self.random.randint(1, ROW) if self.visible else ROW
        text = f"global_load_b{32 * size} %3, %2[2:3]"
        self.define("v", size, text, lambda: self.data[: self.lanes, :size].T)

    def scalar_load(self):
        size = self.random.choice([1, 2, 4]) if len(self.visible) > 1 else 4
        row = self.random.randrange(64)
        text = f"s_load_b{32 * size} %2[2:3], off imm={4 * ROW * row}"
        self.define("s", size, text, lambda: self.data[row, :size, None])

    def tied_vector(self):
        """Each lane reads itself, and only every other group of four is written."""
        text = "p_mov_dpp {}, {} imm=0xe4 row_mask=15 bank_mask=5 form=2"
        is_kept = np.arange(self.lanes) & 4 != 0
        uses = self.pick("v"), self.source("sv")
        self.define("v", 1, text, lambda new, old: np.where(is_kept, old, new), *uses)

    def tied_scalar(self):
        uses = self.pick("s"), self.source("s")
        self.define("s", 1, "s_bitset1_b32 {}, {}", lambda bit, old: old | 1 << (bit & 31), *uses)

    def compare(self):
        mask, a, b = self.name(), self.pick("sv"), self.pick("v")
        self.emit(f"{mask}:{self.mask}{self.pin()} = v_cmp_lt_u32 {a}, {b}")
        return mask, a, b

    def pin(self):
        return "@vcc" if self.random.random() < 0.3 else ""

    def select(self):
        compares = [self.compare() for _ in range(self.random.randint(1, 3))]
        self.random.shuffle(compares)
        for mask, a, b in compares:
            text = f"v_cndmask_b32 {{}}, {{}}, {mask}{self.pin()}"
            uses = self.pick("v"), self.pick("v"), a, b
            self.define("v", 1, text, lambda x, y, a, b: np.where(a < b, y, x), *uses)

    def carry(self):
        carry = self.name()
        uses = self.scalar_add(carry)
        for _ in range(self.random.randint(0, 3)):
            self.random.choice([self.build, self.scalar_load, self.whole_wave])()
        text = f"s_cselect_b32 {{}}, {{}}, {carry}"
        uses = self.pick("s"), self.pick("s"), *uses
        self.define("s", 1, text, lambda x, y, a, b: np.where(a + b < a, x, y), *uses)

    def whole_wave(self):
        copy, doubled, source = self.name(), self.name(), self.pick("v")
        self.emit(f"{copy}:w1 = p_copy {source}")
        self.emit(f"{doubled}:w1 = v_add_nc_u32 {copy}, {copy} flags=1")
        self.define("v", 1, f"p_copy {doubled}", lambda x: x + x, source)

    def store(self, value=None):
        value = value or self.pick("v", self.random.randint(1, ROW))
        row, data, address = len(self.stored), value, self.name()
        self.stored.append(value)
        if value.bank == "s":
            data = self.name()
            self.emit(f"{data}:v{value.size} = p_copy {value}")
        self.emit(f"{address}:v1 = v_add_nc_u32 {row * 64 * 4 * ROW}, %3")
        self.emit(f"global_store_b{32 * value.size} {address}, %2[0:1], {data}")

        def step(active):
            self.out[row, : self.lanes, : value.size][active] = self.read(value).T[active]

        self.steps.append(step)

    # Control flow

    def new_phis(self, banks):
        sizes = [self.random.choice([1, 1, 1, 2, 4]) for _ in range(self.random.randint(0, 6))]
        return [self.new(self.random.choice(banks), size) for size in sizes]

    def feed(self, phis):
        return [self.source(phi.bank, phi.size) for phi in phis]

    def add_phis(self, block, phis, *incoming):
        for phi, *uses in zip(phis, *incoming, strict=True):
            op = "p_phi" if phi.bank == "v" else "p_linear_phi"
            block.lines.insert(0, f"%{phi.id}:{phi.bank}{phi.size} = {op} {uses[0]}, {uses[1]}")

    def arm(self, fork, graphs, phis, depth):
        known = len(self.visible)
        first = self.start()
        for source, graph in zip(fork, graphs, strict=True):
            link(source, first, graph)
        steps, uses = self.nested(depth), self.feed(phis)
        del self.visible[known:]
        return self.emit("p_jump"), steps, uses

    def gate(self, fork, arm_end, terminator):
        """Where the wave goes after an arm, or instead of it."""
        skip, gate = self.start(), self.start()
        skip.lines.append("p_jump")
        gate.lines.append(terminator)
        for edge in (fork, skip), (arm_end, gate), (skip, gate):
            link(*edge, "linear")
        return gate

    def branch(self, is_uniform, depth):
        phis, graphs = self.new_phis("sv" if is_uniform else "v"), ("logical", "linear")
        if is_uniform:
            test, a, b = self.name(), self.pick("s"), self.pick("s")
            self.emit(f"{test}:c1 = s_cmp_lt_u32 {a}, {b}")
            fork = self.emit(f"p_branch {test}")
            arms = [self.arm((fork, fork), graphs, phis, depth) for _ in range(2)]
            last = [arm[0] for arm in arms]
        else:
            (test, a, b), saved = self.compare(), self.name()
            self.emit(f"{saved}:{self.mask} = p_copy {self.exec}")
            fork = self.emit(f"p_set_exec {test} imm=1")
            arms = [self.arm((fork, fork), graphs, phis, depth)]
            gate = self.gate(fork, arms[0][0], f"p_set_exec {saved}, {test} imm=3")
            arms.append(self.arm((fork, gate), graphs, phis, depth))
            last = [self.gate(gate, arms[1][0], f"p_set_exec {saved}")]
        merge = self.start()
        for arm in arms:
            link(arm[0], merge, "logical")
        for block in last:
            link(block, merge, "linear")
        self.add_phis(merge, phis, arms[0][2], arms[1][2])
        self.visible += phis

        def step(active):
            taken = (self.read(a) < self.read(b))[0]
            for (_, steps, uses), lanes in zip(
                arms, (active & taken, active & ~taken), strict=True
            ):
                self.run([*steps, lambda on, uses=uses: self.assign(phis, uses, on)], lanes)

        self.steps.append(step)

    def loop(self, is_uniform, depth):
        bank, saved = "s" if is_uniform else "v", self.name()
        phis, counter = self.new_phis("svv"), self.new(bank)
        text = "s_and_b32 3, {}" if is_uniform else "v_and_b32 3, {}"
        rest = f", {self.name()}:c1" if is_uniform else ""
        trips = self.define(bank, 1, text, lambda x: x & 3, self.pick(bank), rest=rest)
        first = self.feed(phis)
        self.emit(f"{saved}:{self.mask} = p_copy {self.exec}")
        link(self.emit("p_jump"), header := self.start())
        known = len(self.visible)
        self.visible += phis
        steps, again = self.nested(depth), self.feed(phis)
        fewer, test = self.name(), self.name()
        if is_uniform:
            self.emit(f"{fewer}:s1, {self.name()}:c1 = s_add_u32 -1, {counter}")
            self.emit(f"{test}:c1 = s_cmp_lt_u32 0, {counter}")
            end = self.emit(f"p_branch {test}")
        else:
            self.emit(f"{fewer}:v1 = v_add_nc_u32 -1, {counter}")
            self.emit(f"{test}:{self.mask} = v_cmp_lt_u32 0, {counter}")
            end = self.emit(f"p_set_exec {test} imm=1")
        link(end, self.start())
        link(self.emit("p_jump"), header)
        self.add_phis(header, [*phis, counter], [*first, trips], [*again, fewer])
        if is_uniform:
            link(end, self.start())
        else:
            link(end, self.start(), "linear")
            link(self.emit(f"p_set_exec {saved}"), self.start(), "linear")
            link(end, self.blocks[-1], "logical")
            self.visible[known:] = [value for value in self.visible[known:] if value.bank == "v"]

        def step(active):
            left, uses = self.read(trips)[0].astype(int), first
            while active.any():
                self.assign(phis, uses, active)
                self.run(steps, active)
                active, left, uses = active & (left > 0), left - 1, again

        self.steps.append(step)
