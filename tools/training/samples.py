"""Modules in the manner of four kinds of front end."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from .writer import BITS, Writer, is_float, vector_of

PROCESSORS = ["gfx1100", "gfx942"] * 3 + ["gfx900", "gfx90a", "gfx1030", "gfx1200"]
GLOBAL, LDS, CONSTANT, PRIVATE = (f"ptr addrspace({space})" for space in (1, 3, 4, 5))
SHARED = "@shared = internal unnamed_addr addrspace(3) global [64 x i64] undef, align 16"
TRAILER = """
attributes #0 = { nofree norecurse nounwind memory(argmem: readwrite) "no-trapping-math"="true"
  "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr"
  "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-z" "uniform-work-group-size"="true" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.module.flags = !{!0, !1}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !{!3, !3, i64 0}
!3 = !{!"scalar", !4, i64 0}
!4 = !{!"root"}
!5 = !{}
!6 = distinct !DISubprogram(name: "main", line: 1)
!7 = !DILocation(line: 2, column: 3, scope: !6)
"""
CALL = re.compile(r"call (?:(?:nsz|arcp|contract|afn) +)* *([^@\n]+)(@llvm[\w.]+)\((.*)\)")
OPERAND = re.compile(r"(?:^|, )(<.*?>|ptr addrspace\(\d\)|\w+) ")


def module(system: str, *entities: str) -> str:
    text = "\n".join([f'target triple = "amdgcn-{system}"\n', *entities])
    declarations = {
        name: f"declare {result}{name}({', '.join(OPERAND.findall(operands))}) #1"
        for result, name, operands in CALL.findall(text)
    }
    return "\n".join([text, *declarations.values(), TRAILER])


class TensorKernel(Writer):
    """As a JIT writes it, unoptimized: flat pointers, and its variables on the stack."""

    def __init__(self, random: Random) -> None:
        super().__init__(random, "%v", "nsz arcp contract afn")
        self.stored = random.choice(["float"] * 7 + ["half"] * 3 + ["double", "i32", "i64"])
        self.type = "float" if self.stored == "half" else self.stored
        self.width = random.choice([1, 1, 2, 4, 4, 4, 8, 16])
        self.sums = self.value(f"alloca [{self.width} x {self.type}]")
        self.group = self.value("tail call i32 @llvm.amdgcn.workgroup.id.x()")
        self.lane = self.value("tail call i32 @llvm.amdgcn.workitem.id.x()")

    def index(self, *terms: str) -> str:
        scaled = [
            self.value(f"{self.random.choice(['shl', 'shl', 'mul nsw'])} i32 {term}, {4 + 4 * i}")
            for i, term in enumerate(terms)
        ]
        for term in scaled[1:]:
            scaled[0] = self.value(f"add nsw i32 {scaled[0]}, {term}")
        return scaled[0]

    def at(self, type: str, base: str, index: object, offset: int = 0) -> str:
        index = self.value(f"add nsw i32 {index}, {offset}") if offset else index
        return self.value(f"getelementptr inbounds {type}, {type}* {base}, i32 {index}")

    def load(self, type: str, address: str) -> str:
        return self.value(f"load {type}, {type}* {address}")

    def store(self, type: str, value: str, address: str) -> None:
        self.effect(f"store {type} {value}, {type}* {address}")

    def convert(self, op: str, value: str, source: str, to: str) -> str:
        return value if source == to else self.value(f"{op} {source} {value} to {to}")

    def row(self, buffer: str, index: str) -> list[str]:
        lanes = self.random.choice([1, min(self.width, 4)])
        stride, values = self.random.choice([1, 1, 64]), []
        for i in range(0, self.width, lanes):
            address = self.at(self.stored, buffer, index, i * stride)
            value = self.load(vector_of(self.stored, lanes), address)
            values += self.unpack(self.stored, lanes, value) if lanes > 1 else [value]
        return [self.convert("fpext", value, self.stored, self.type) for value in values]

    def accumulate(self, i: int, term: str) -> None:
        total = self.load(self.type, address := self.at(self.type, self.sums, i))
        add = f"fadd {self.flags}" if is_float(self.type) else "add nsw"
        self.store(self.type, self.value(f"{add} {self.type} {total}, {term}"), address)

    def totals(self) -> list[str]:
        return [self.load(self.type, self.at(self.type, self.sums, i)) for i in range(self.width)]

    def reduce(self) -> list[str]:
        zero = "0.0" if is_float(self.type) else "0"
        multiply = f"fmul {self.flags}" if is_float(self.type) else "mul nsw"
        for i in range(self.width):
            self.store(self.type, zero, self.at(self.type, self.sums, i))
        with self.for_loop(self.random.choice([3, 8, 16, 64, 256])) as k:
            left = self.row("%b", self.index(k, self.lane))
            right = self.row("%c", self.index(k, self.group))
            for shift in range(self.random.choice([1, 1, min(self.width, 4)])):
                for i, a in enumerate(left):
                    self.accumulate(
                        i, self.value(f"{multiply} {self.type} {a}, {right[i - shift]}")
                    )
        return self.totals()

    def share(self, value: str) -> list[str]:
        array = f"[64 x {self.type}]"
        shared = self.value(f"addrspacecast {array} addrspace(3)* @shared to {array}*")
        self.store(self.type, value, self.at(self.type, shared, self.lane))
        self.barrier()
        with self.for_loop(self.random.choice([16, 64])) as k:
            self.accumulate(0, self.load(self.type, self.at(self.type, shared, k)))
        return self.totals()

    def write(self, index: str, values: Sequence[str]) -> None:
        values = [self.convert("fptrunc", value, self.type, self.stored) for value in values]
        for i in range(0, len(values), 4):
            part = values[i : i + 4]
            value = self.pack(self.stored, part) if len(part) > 1 else part[0]
            self.store(
                vector_of(self.stored, len(part)), value, self.at(self.stored, "%a", index, i)
            )


def tensor_module(random: Random, _: str) -> str:
    w = TensorKernel(random)
    index, kind = w.index(w.lane, w.group), random.randrange(4)
    first = w.row("%b", index) if kind < 2 else w.reduce()
    if kind == 3:
        totals = w.share(first[0])
        with w.only_if(w.value(f"icmp eq i32 {w.lane}, 0")):
            w.write(w.group, totals)
    else:
        formula = w.formula(w.type, random.choice([1, 2, 4, 8, 32]) // (1 + w.width // 8))
        w.write(index, [formula(pair) for pair in zip(w.row("%c", index), first, strict=True)])
    buffers = ", ".join(f"{w.stored}* noalias align 32 %{name}" for name in "abc")
    shared = f"@shared = internal addrspace(3) global [64 x {w.type}] undef, align 16"
    return "\n".join([shared, w.function(f"amdgpu_kernel void @kernel({buffers}) #0"), TRAILER])


def c_kernel(random: Random, name: str, scalar: str, lanes: int, length: int) -> str:
    w, type = Writer(random, "%"), vector_of(scalar, lanes)
    access = f"align {BITS[scalar] * lanes // 8}, !tbaa !2"
    item = work_item(w) if random.randrange(3) else "1"

    def at(pointer: str, buffer: str, index: str) -> str:
        return w.value(f"getelementptr inbounds nuw {type}, {pointer} {buffer}, i64 {index}")

    def load(pointer: str, buffer: str, index: str, note: str = "") -> str:
        return w.value(f"load {type}, {pointer} {at(pointer, buffer, index)}, {access}{note}")

    def compute(*operands: str) -> str:
        return w.formula(scalar, length, lanes)(operands)

    def step(index: str, values: Sequence[str]) -> list[str]:
        return [compute(load(GLOBAL, "%2", w.value(f"zext nneg i32 {index} to i64")), *values)]

    operands = [load(GLOBAL, f"%{i}", item, ", !amdgpu.noclobber !5") for i in (1, 2)]
    value, shape = compute(*operands), random.randrange(12)
    if shape < 2:
        is_inside = w.value(f"icmp ult i64 {item}, {w.value('zext i32 %3 to i64')}")
        value = w.choose(is_inside, type, lambda: compute(load(GLOBAL, "%0", item), value), value)
    elif shape == 2:
        [value] = w.repeat("%3", type, [value], step)
    elif shape < 5:
        pointer, array = (LDS, "@shared") if shape == 3 else (PRIVATE, "")
        array = array or w.value(f"alloca [4 x {type}], align 16, addrspace(5)")
        w.effect(f"store {type} {value}, {pointer} {at(pointer, array, '1')}, {access}")
        w.barrier()
        value = load(pointer, array, w.value(f"and i64 {item}, 3"))
    elif shape < 7 and type in ("i32", "i64"):
        op, place = random.choice(["add", "max", "xor"]), [f"{LDS} @shared", f"{GLOBAL} %1"]
        value = w.value(f"atomicrmw {op} {place[shape - 5]}, {type} {value} monotonic, align 8")
    for index in [item] if item != "1" else ["0", "1", "2"]:
        w.effect(f"store {type} {value}, {GLOBAL} {at(GLOBAL, '%0', index)}, {access}")
        value = w.formula(scalar, 1, lanes)(operands) if item == "1" else value
    buffers = ", ".join(f"{GLOBAL} noundef align 4 captures(none) %{i}" for i in range(3))
    signature = f"@{name}({buffers}, i32 noundef %3) local_unnamed_addr #0 !kernel_arg_type !5"
    return w.function(f"protected amdgpu_kernel void {signature}")


def work_item(w: Writer) -> str:
    field = "tail call align 4 {p} @llvm.amdgcn.{of}.ptr(); getelementptr inbounds i8, {p} {a}, "
    number = "tail call i32 @llvm.amdgcn.{of}.id.x(); zext i32 {a} to i64"
    size = field + "i64 4; load i16, {p} {a}, align 4; zext i16 {a} to i64; mul nuw i64 {a}, {b}"
    start = w.steps(size, p=CONSTANT, of="dispatch", b=w.steps(number, of="workgroup"))
    offset = field + "i64 40; load i64, {p} {a}, align 8; add i64 {a}, {b}; add i64 {a}, {c}"
    return w.steps(offset, p=CONSTANT, of="implicitarg", b=w.steps(number, of="workitem"), c=start)


def c_module(random: Random, _: str) -> str:
    scalar = random.choice(["float", "i32", "i64"] * 2 + list(BITS))
    length = random.choice([1, 1, 1, 2, 2, 4, 8, 30])
    widths = [1, 2, 4][: random.choice([1, 1, 3])] if length < 30 else [1]
    kernels = [c_kernel(random, f"kernel{lanes}", scalar, lanes, length) for lanes in widths]
    return module("amd-amdhsa", SHARED, *kernels)


def hash_module(random: Random, _: str) -> str:
    kernel = c_kernel(random, "hash", random.choice(["i32", "i64"]), 1, 400)
    return module("amd-amdhsa", SHARED, kernel)


def tile_module(random: Random, processor: str) -> str:
    """Masked loads from buffers, a loop through LDS and the matrix unit, and a sum over lanes."""
    w, count = Writer(random, "%", attachment=", !dbg !7"), random.choice([1, 2, 4])
    lane = w.value("tail call i32 @llvm.amdgcn.workitem.id.x()")
    start = w.steps("tail call i32 @llvm.amdgcn.workgroup.id.x(); mul i32 {a}, %2")
    buffer = f"tail call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1({GLOBAL} {{b}}, "
    ins, outs = (w.steps(buffer + "i16 0, i64 4096, i32 159744)", b=b) for b in ("%0", "%1"))
    masked = "shl nuw i32 {a}, 2; or disjoint i32 {a}, {b}; add i32 {a}, {c}; shl i32 {a}, 2"

    def place(row: str, i: int) -> str:
        offset, inside = (
            w.steps(masked, lane, b=1024 * i, c=row),
            w.value(f"icmp slt i32 {lane}, %2"),
        )
        return f"i32 {w.value(f'select i1 {inside}, i32 {offset}, i32 -2147483648')}, i32 0, i32 0"

    def step(index: str, sums: Sequence[str]) -> list[str]:
        row = w.value(f"add i32 {start}, {index}")
        load = f"tail call <4 x i32> @llvm.amdgcn.raw.ptr.buffer.load.v4i32(ptr addrspace(8) {ins}"
        swizzle = "and i32 {a}, 63; shl i32 {a}, 4; xor i32 {a}, {b}; getelementptr i8, "
        slots = [w.steps(swizzle + LDS + " @shared, i32 {a}", lane, b=i << 9) for i in range(count)]
        for i, slot in enumerate(slots):
            w.effect(f"store <4 x i32> {w.value(f'{load}, {place(row, i)})')}, {LDS} {slot}")
        w.barrier()
        return [multiply(w, processor, *pair) for pair in zip(slots, sums, strict=True)]

    lanes = 8 if processor == "gfx1100" else 4
    sums = w.repeat("%2", f"<{lanes} x float>", ["zeroinitializer"] * count, step)
    formula = w.formula("float", 2)
    for i, vector in enumerate(sums):
        values = w.unpack("float", lanes, vector)
        total = values[0]
        for distance in (280, 276, 274):
            moved = f"float poison, float {total}, i32 {distance}, i32 15, i32 15, i1 true"
            other = w.value(f"tail call float @llvm.amdgcn.update.dpp.f32({moved})")
            total = w.value(f"fadd float {total}, {other}")
        halves = [w.value(f"fptrunc float {formula([total, v])} to half") for v in values]
        packed = w.value(
            f"bitcast <{lanes} x half> {w.pack('half', halves)} to <{lanes // 2} x i32>"
        )
        store = f"@llvm.amdgcn.raw.ptr.buffer.store.v{lanes // 2}i32(<{lanes // 2} x i32> {packed}"
        w.effect(f"tail call void {store}, ptr addrspace(8) {outs}, {place(start, i)})")
    heading = f"amdgpu_kernel void @tile({GLOBAL} inreg %0, {GLOBAL} inreg %1, i32 inreg %2) #0"
    shared = "@shared = external addrspace(3) global [0 x i8], align 16"
    return module("amd-amdhsa", shared, w.function(heading))


def multiply(w: Writer, processor: str, slot: str, total: str) -> str:
    if processor == "gfx1100":
        a = f"<16 x half> {w.value(f'load <16 x half>, {LDS} {slot}, align 16')}"
        name = "<8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16.v8f32.v16f16"
        return w.value(f"tail call {name}({a}, {a}, <8 x float> {total})")
    if processor == "gfx942":
        a = f"<4 x half> {w.value(f'load <4 x half>, {LDS} {slot}, align 8')}"
        name = "<4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16"
        return w.value(f"tail call {name}({a}, {a}, <4 x float> {total}, i32 0, i32 0, i32 0)")
    return w.steps("load <4 x float>, {p} {b}; fadd <4 x float> {a}, {c}", p=LDS, b=slot, c=total)


def shader_module(random: Random, processor: str) -> str:
    """A pixel shader that lights a few textures."""
    w = Writer(random, "%")
    i, j = w.unpack("float", 2, "%2")
    call = "call float @llvm.amdgcn."

    def interpolate(channel: int) -> str:
        where = f"i32 {channel % 4}, i32 {channel // 4}, i32 %1)"
        if processor < "gfx11" or len(processor) < 7:
            recipe = "{f}interp.p1(float {i}, {at}; {f}interp.p2(float {a}, float {j}, {at}"
            return w.steps(recipe, f=call, i=i, j=j, at=where)
        recipe = "{f}interp.inreg.p10({v}, float {i}, {v}); {f}interp.inreg.p2({v}, float {j}, "
        vertices = f"float {w.value(f'{call}lds.param.load({where}')}"
        return w.steps(recipe + "float {a})", f=call, i=i, j=j, v=vertices)

    def descriptor(dwords: int) -> str:
        recipe = "getelementptr i8, {p} %0, i32 {b}; load {t}, {p} {a}, !invariant.load !5"
        type, offset = f"<{dwords} x i32>", 32 * random.randrange(16)
        return f"{type} {w.steps(recipe, p='ptr addrspace(6)', b=offset, t=type)}"

    def light(*operands: str) -> str:
        load = f"{call}s.buffer.load.f32({constants}, i32 {4 * random.randrange(32)}, i32 0)"
        uniform = w.steps(load + "; bitcast float {a} to i32; bitcast i32 {a} to float")
        return w.formula("float", random.choice([2, 4]))([uniform, *operands])

    constants, colors = descriptor(4), [interpolate(channel) for channel in range(4)]
    for _ in range(random.choice([1, 2, 6])):
        u, v = light(*colors), light(*colors[:2])
        name = "<4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32.v8i32.v4i32"
        tail = f"{descriptor(8)}, {descriptor(4)}, i1 false, i32 0, i32 0"
        texel = w.unpack("float", 4, w.value(f"call {name}(i32 15, float {u}, float {v}, {tail})"))
        colors = [light(*colors, channel) for channel in texel]
    is_lit = w.value(f"fcmp ogt float {colors[3]}, 0.5")
    colors[0] = w.choose(is_lit, "float", lambda: light(light(*colors)), colors[0])
    pack = "call <2 x half> @llvm.amdgcn.cvt.pkrtz(float {a}, float {b}); bitcast <2 x half> {a} to"
    pairs = [f"float {w.steps(pack + ' float', colors[k], b=colors[k + 1])}" for k in (0, 2)]
    data = ", ".join([*pairs, "float undef", "float undef"])
    w.effect(f"call void @llvm.amdgcn.exp.f32(i32 0, i32 3, {data}, i1 true, i1 true)")
    heading = "amdgpu_ps void @main(ptr addrspace(6) inreg %0, i32 inreg %1, <2 x float> %2)"
    return module("mesa-mesa3d", w.function(heading))


KINDS = {tensor_module: 200, c_module: 250, hash_module: 6, tile_module: 30, shader_module: 30}


def samples() -> Iterator[tuple[str, str]]:
    """Sources and their processors, always the same."""
    random = Random(0)
    for write, count in KINDS.items():
        for _ in range(count):
            processor = random.choice(PROCESSORS)
            if write is shader_module and processor in ("gfx90a", "gfx942"):  # they draw nothing
                processor = "gfx1030"
            yield write(random, processor), processor
