"""The intrinsics on whole vectors, and the rarer ones on scalars, compute what LangRef says."""

import struct

import numpy as np
import pytest

import gcnback
from tests.support import GFX942, GFX1100, Snippet
from tests.support.reading import kernel, signed, written

V, M = "<4 x i32>", "<4 x i1>"
A, B, MASK = f"{V} %a", f"{V} %b", f"{M} %m"
PAIR = "<2 x i32>"

# With a = 1 2 3 4, b = 5 6 7 8, m = off on on off, and n = 2.
VECTORS = {
    f"{V} @llvm.stepvector()": [0, 1, 2, 3],
    f"{V} @llvm.experimental.stepvector.v4i32()": [0, 1, 2, 3],
    f"i32 @llvm.experimental.cttz.elts({MASK}, i1 false)": [1],
    f"i32 @llvm.experimental.cttz.elts({M} zeroinitializer, i1 false)": [4],
    "i32 @llvm.experimental.get.vector.length(i32 %n, i32 4, i1 false)": [2],
    f"{M} @llvm.get.active.lane.mask(i32 %n, i32 5)": [0b0111],
    f"{M} @llvm.get.active.lane.mask(i32 -1, i32 %n)": [0],
    f"{V} @llvm.vector.reverse({A})": [4, 3, 2, 1],
    f"{V} @llvm.experimental.vector.reverse.v4i32({A})": [4, 3, 2, 1],
    f"{PAIR} @llvm.vector.extract({A}, i64 2)": [3, 4],
    f"{V} @llvm.vector.insert({A}, {PAIR} <i32 9, i32 10>, i64 2)": [1, 2, 9, 10],
    f"{V} @llvm.vector.splice({A}, {B}, i32 -1)": [4, 5, 6, 7],
    f"{V} @llvm.vector.splice.left({A}, {B}, i32 1)": [2, 3, 4, 5],
    f"{V} @llvm.vector.splice.right({A}, {B}, i32 3)": [2, 3, 4, 5],
    f"<8 x i32> @llvm.vector.interleave2({A}, {B})": [1, 5, 2, 6, 3, 7, 4, 8],
    f"{{{PAIR}, {PAIR}}} @llvm.vector.deinterleave2({A})": [1, 3, 2, 4],
    f"{PAIR} @llvm.vector.partial.reduce.add({PAIR} <i32 10, i32 20>, {A})": [14, 26],
    f"i32 @llvm.experimental.vector.reduce.add.v4i32({A})": [10],
    f"{V} @llvm.experimental.vector.compress({A}, {MASK}, {B})": [2, 3, 7, 8],
    f"i32 @llvm.experimental.vector.extract.last.active({A}, {MASK}, i32 9)": [3],
    f"{M} @llvm.experimental.vector.match({A}, {PAIR} <i32 1, i32 3>, {MASK})": [0b0100],
    f"{V} @llvm.masked.expandload(ptr addrspace(1) align 4 %in, {MASK}, {B})": [5, 1, 2, 8],
    f"{V} @llvm.vp.shl({B}, {A}, {M} splat (i1 true), i32 4)": [10, 24, 56, 128],
    f"{V} @llvm.vp.merge({MASK}, {A}, {B}, i32 %n)": [5, 2, 7, 8],
    f"i32 @llvm.vp.reduce.add(i32 10, {B}, {MASK}, i32 %n)": [16],
    f'{M} @llvm.vp.icmp({A}, {V} splat (i32 2), metadata !"sge", {M} splat (i1 true), i32 4)': [14],
    f"{V} @llvm.vp.load(ptr addrspace(1) %in, {M} splat (i1 true), i32 4)": [1, 2, 3, 4],
    "i32 @llvm.ctlz.i32(i32 %n)": [30],
    "i32 @llvm.objectsize.i32.p1(ptr addrspace(1) %in, i1 true)": [0],
    "i32 @llvm.amdgcn.alignbit(i32 1, i32 8, i32 %n)": [1 << 30 | 2],
    "ptr addrspace(1) @llvm.returnaddress(i32 0)": [0, 0],
}
STORES = {
    f"@llvm.masked.compressstore({A}, ptr addrspace(1) %out, {MASK})": [2, 3, 0, 0],
    f"@llvm.vp.store({A}, ptr addrspace(1) %out, {MASK}, i32 %n)": [0, 2, 0, 0],
    "@llvm.experimental.memset.pattern(ptr addrspace(1) %out, i64 7, i32 %n, i1 0)": [
        7,
        0,
        7,
        0,
        0,
    ],
    "@llvm.memset.p1.i32(ptr addrspace(1) %out, i8 1, i32 %n, i32 4, i1 false)": [0x101, 0],
}


def words_after(lines, count):
    body = f"""
      %second = getelementptr {V}, ptr addrspace(1) %in, i32 1
      %a = load {V}, ptr addrspace(1) %in
      %b = load {V}, ptr addrspace(1) %second
      %low = add {A}, splat (i32 -2)
      %m = icmp ult {V} %low, splat (i32 2)
      {lines}"""
    source = kernel(body, ", ptr addrspace(1) %in, i32 %n")
    data = written(GFX1100, source, 4 * count, np.arange(1, 9, dtype=np.uint32), np.uint32(2))
    return list(struct.unpack(f"{count}I", data))


@pytest.mark.parametrize(("call", "expected"), VECTORS.items())
def test_results(call, expected):
    lines = f"%r = call {call}\nstore {call.partition(' @')[0]} %r, ptr addrspace(1) %out"
    assert words_after(lines, len(expected)) == expected


@pytest.mark.parametrize(("call", "expected"), STORES.items())
def test_stores(call, expected):
    assert words_after(f"call void {call}", len(expected)) == expected


@pytest.mark.parametrize(
    "call",
    [
        f"{PAIR} @llvm.vector.extract({A}, i64 4)",
        f"{V} @llvm.vector.splice({A}, {B}, i32 5)",
        f"{V} @llvm.vector.interleave2({A}, {B})",
        f"{V} @llvm.vector.deinterleave2({A})",
        f'{M} @llvm.vp.icmp({A}, {B}, metadata !"oeq", {MASK}, i32 4)',
    ],
)
def test_operands_that_do_not_fit_are_wrong(call):
    with pytest.raises(gcnback.CompileError, match="do not fit"):
        words_after(f"%r = call {call}", 1)


def test_carryless_products(gpu):
    def expected(a, b):
        product = 0
        for bit in range(16):
            product ^= (a << bit) * (b >> bit & 1)
        return product

    gpu.check(
        Snippet("%r = call i16 @llvm.clmul(i16 %a, i16 %b)", "i16", a="i16", b="i16"), expected
    )


@pytest.mark.parametrize("name", ["udiv.fix", "sdiv.fix", "udiv.fix.sat", "sdiv.fix.sat"])
def test_fixed_point_quotients(name):
    def expected(a, b):
        a, b = (signed(x & 0xFFFF, 16) if name[0] == "s" else x & 0xFFFF for x in (a, b))
        least, most = (-0x8000, 0x7FFF) if name[0] == "s" else (0, 0xFFFF)
        if b and (name.endswith("sat") or least <= (a << 4) // b <= most):
            return min(max((a << 4) // b, least), most)
        return None

    call = f"%r = call i16 @llvm.{name}(i16 %a, i16 %b, i32 4)"
    GFX942.check(Snippet(call, "i16", a="i16", b="i16"), expected)


@pytest.mark.parametrize("predicate", ["oeq", "one", "olt", "oge", "ord", "uno", "ugt", "ule"])
def test_constrained_comparisons(predicate):
    call = f"""%x = fcmp {predicate} float %a, %b
      %y = call i1 @llvm.experimental.constrained.fcmps(
        float %a, float %b, metadata !"{predicate}", metadata !"fpexcept.strict")
      %r = icmp eq i1 %x, %y"""
    GFX942.check(Snippet(call, "i1", a="float", b="float"), lambda a, b: 1)


def test_the_return_address_is_behind_the_call(every_gpu):
    callee = """define ptr @from() noinline {
      %r = call ptr @llvm.returnaddress(i32 0)
      ret ptr %r
    }
    define i64 @distance() noinline {
      %first = call ptr @from()
      %own = call ptr @llvm.returnaddress(i32 0)
      %r = ptrtoint ptr %own to i64
      ret i64 %r
    }"""
    body = """%before = call i64 @llvm.amdgcn.s.getpc()
      %after = call i64 @distance()
      call void @llvm.debugtrap()
      %r = sub i64 %after, %before
      store i64 %r, ptr addrspace(1) %out"""
    (distance,) = struct.unpack("q", written(every_gpu, kernel(body, before=callee), 8))
    assert abs(distance) < 128
