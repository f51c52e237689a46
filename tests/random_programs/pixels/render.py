"""Writes a shader as IR, with a phi for every variable at the start of every block."""

import itertools
import re
from collections import defaultdict

from tests.random_programs.pixels.program import SLOTS, VARIABLES, VARYING, Region
from tests.random_programs.pixels.reference import FUEL

_HEAD = f"""target triple = "amdgcn-mesa-mesa3d"

define amdgpu_ps void @main(ptr addrspace(1) inreg %out, <4 x i32> inreg %buffer, i32 inreg %u,
    i32 inreg %primitives, float %i, float %j, i32 %pixel, i32 %a, i32 %b, i32 %q)
    "InitialPSInputAddr"="63" {{
entry:
  %own = getelementptr [{SLOTS} x i32], ptr addrspace(1) %out, i32 %pixel
  %start = mul i32 %pixel, {4 * SLOTS}
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)"""
_FIRST_VALUES = {"a": "%a", "b": "%b", "c": "%pixel", "d": "1", "q": "%q", "u": "%u", "fuel": FUEL}
_NEIGHBOUR = {1: 0xB1, 2: 0x4E, 3: 0x1B}  # quad_perm, by what it XORs the lane with
_SLOT = "$p = getelementptr i32, ptr addrspace(1) %own, i32 {0}; "
_DIFFERENCE = "; $d = sub i32 $n, {0}; $r = call i32 @llvm.amdgcn.wqm.i32(i32 $d)"
_DPP = "call i32 @llvm.amdgcn.update.dpp.i32(i32 poison, i32 {}, i32 {}, i32 15, i32 15, i1 true)"
_TEMPLATES = {
    "add": "$r = add i32 {0}, {1}",
    "xor": "$r = xor i32 {0}, {1}",
    "mul": "$r = mul i32 {0}, {1}",
    "kill": "call void @llvm.amdgcn.kill(i1 {0})",
    "demote": "call void @llvm.amdgcn.wqm.demote(i1 {0})",
    "store": _SLOT + "store i32 {1}, ptr addrspace(1) $p",
    "load": _SLOT + "$r = load i32, ptr addrspace(1) $p",
    "atomic": _SLOT
    + '$r = atomicrmw add ptr addrspace(1) $p, i32 {1} syncscope("agent") monotonic',
    "dpp": "$n = " + _DPP.format("{0}", "{pattern}") + _DIFFERENCE,
    "swizzle": "$n = call i32 @llvm.amdgcn.ds.swizzle(i32 {0}, i32 {swizzle})" + _DIFFERENCE,
    "live": "$l = call i1 @llvm.amdgcn.live.mask(); $z = zext i1 $l to i32; $r = add i32 {0}, $z",
    "strict": "$m = mul i32 %lane, 7; $n = " + _DPP.format("$m", "{pattern}") + "; "
    "$s = call i32 @llvm.amdgcn.strict.wqm.i32(i32 $n); $r = add i32 {0}, $s",
    "wave": "$v = call i32 @llvm.amdgcn.set.inactive.i32(i32 {0}, i32 9); $m = mul i32 $v, {1}; "
    "$s = add i32 $m, $v; $r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 $s)",
}
_OFFSET = "$s = shl i32 {0}, 2; $o = add i32 %start, $s; "
_PLACE = "<4 x i32> %buffer, i32 $o, i32 0, i32 0)"
_THROUGH_BUFFER = {
    "store": _OFFSET + "call void @llvm.amdgcn.raw.buffer.store.i32(i32 {1}, " + _PLACE,
    "load": _OFFSET + "$r = call i32 @llvm.amdgcn.raw.buffer.load.i32(" + _PLACE,
    "atomic": _OFFSET + "$r = call i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32 {1}, " + _PLACE,
}
_ADD_ATTRIBUTE = "; $k = fptosi float $y to i32; $r = add i32 {0}, $k"
_FROM_LDS = (
    "$x = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %primitives); "
    "$y = call float @llvm.amdgcn.interp.p2(float $x, float %j, i32 0, i32 0, i32 %primitives)"
)
_FROM_QUAD = (
    "$p = call float @llvm.amdgcn.lds.param.load(i32 0, i32 0, i32 %primitives); "
    "$x = call float @llvm.amdgcn.interp.inreg.p10(float $p, float %i, float $p); "
    "$y = call float @llvm.amdgcn.interp.inreg.p2(float $p, float %j, float $x)"
)


def _swizzled(template):
    """For a processor with no DPP. Only patterns within a quad occur."""
    move = r"update\.dpp\.i32\(i32 poison, (i32 \S+), i32 \{pattern\}.*?\)"
    return re.sub(move, r"ds.swizzle(\1, i32 {swizzle})", template)


class _Writer:
    def __init__(self, processor, uses_buffer):
        interpolate = _FROM_QUAD if processor.startswith(("gfx11", "gfx12")) else _FROM_LDS
        self.templates = _TEMPLATES | {"interpolate": interpolate + _ADD_ATTRIBUTE}
        self.templates |= _THROUGH_BUFFER if uses_buffer else {}
        if processor.startswith(("gfx6", "gfx7")):
            self.templates = {k: _swizzled(v) for k, v in self.templates.items()}
        self.numbers = itertools.count()
        self.label, self.values = "entry", dict(_FIRST_VALUES)
        self.code = {"entry": []}
        self.arrivals = defaultdict(list)

    def emit(self, template):
        """Gives the name of $r."""
        number = next(self.numbers)
        self.code[self.label] += re.sub(r"\$(\w)", rf"%\1.{number}", template).split("; ")
        return f"%r.{number}"

    def operand(self, operand):
        if isinstance(operand, tuple):
            value = self.values[operand.variable]
            return self.emit(f"$m = and i32 {value}, 7; $r = icmp ult i32 $m, {operand.limit}")
        return self.values.get(operand, operand)

    def statement(self, statement):
        if type(statement) is Region:
            self.region(statement)
            return
        operands = [self.operand(operand) for operand in statement.operands]
        pattern = _NEIGHBOUR.get(operands[-1], 0)
        template = self.templates[statement.kind]
        result = self.emit(template.format(*operands, pattern=pattern, swizzle=0x8000 | pattern))
        if statement.result:
            self.values[statement.result] = result

    def begin(self, label):
        self.label, self.code[label] = label, []
        self.values = {name: f"%{name}.{label}" for name in _FIRST_VALUES}

    def leave(self, labels, condition=None):
        for label in labels:
            self.arrivals[label].append((self.label, self.values))
        test = f"i1 {condition}, " if condition else ""
        self.emit(f"br {test}" + ", ".join(f"label %{label}" for label in labels))

    def terminator(self, block, index, labels):
        if not block.targets:
            self.emit("call void @llvm.amdgcn.kill(i1 false); unreachable")
            return
        condition = block.condition and self.operand(block.condition)
        if block.targets[0] <= index:
            fuel = self.values["fuel"]
            condition = self.emit(f"$f = icmp ne i32 {fuel}, 0; $r = and i1 $f, {condition}")
            self.values["fuel"] = self.emit(
                f"$z = zext i1 {condition} to i32; $r = sub i32 {fuel}, $z"
            )
        self.leave([labels[target] for target in block.targets], condition)

    def region(self, region):
        labels = [f"b{next(self.numbers)}" for _ in range(len(region.blocks) + 1)]
        self.leave(labels[:1])
        for index, block in enumerate(region.blocks):
            self.begin(labels[index])
            for statement in block.statements:
                self.statement(statement)
            self.terminator(block, index, labels)
        self.begin(labels[-1])

    def phis(self, label):
        for name in (*VARIABLES, "fuel"):
            edges = ", ".join(f"[{values[name]}, %{at}]" for at, values in self.arrivals[label])
            yield f"%{name}.{label} = " + (f"phi i32 {edges}" if edges else "add i32 0, 0")


def render(region, processor, uses_buffer):
    writer = _Writer(processor, uses_buffer)
    writer.region(region)
    colors = [writer.emit(f"$r = bitcast i32 {writer.values[name]} to float") for name in VARYING]
    channels = ", ".join(f"float {color}" for color in colors)
    writer.emit(f"call void @llvm.amdgcn.exp.f32(i32 0, i32 15, {channels}, i1 true, i1 true)")
    writer.emit("ret void")
    lines = [_HEAD, *(f"  {line}" for line in writer.code.pop("entry"))]
    for label, code in writer.code.items():
        lines += [f"{label}:", *(f"  {line}" for line in (*writer.phis(label), *code))]
    return "\n".join(lines) + "\n}\n"
