"""What the reader itself lowers gives the right values when it runs."""

import math
import struct
from fractions import Fraction

import numpy as np
import pytest

from tests.support import GFX1100, Snippet
from tests.support.reading import OUT, kernel, signed, written

# Text and constants


CONSTANTS = [
    ("i1 1", 1, 1),
    ("i8 300", 44, 1),
    ("i64 18446744073709551615", 2**64 - 1, 8),
    ("i128 -18446744073709551617", 2**128 - 2**64 - 1, 16),
    (f"i96 {3**60}", 3**60, 12),
    ("half 1.5", 0x3E00, 2),
    ("half 5.960464477539063e-08", 1, 2),
    ("half 0xH7C01", 0x7C01, 2),
    ("half 0xFFF0000000000000", 0xFC00, 2),
    ("bfloat -2.0", 0xC000, 2),
    ("bfloat 0xR3F81", 0x3F81, 2),
    ("bfloat +nan(0x3F)", 0x7FFF, 2),
    ("float -0.0", 0x80000000, 4),
    ("float 1.310720e+05", 0x48000000, 4),
    ("float 0.10000000149011612", 0x3DCCCCCD, 4),
    ("float 0x7FF4000020000000", 0x7FA00001, 4),
    ("float f0x3F317218", 0x3F317218, 4),
    ("float -inf", 0xFF800000, 4),
    ("float +qnan", 0x7FC00000, 4),
    ("float -snan(0x1)", 0xFF800001, 4),
    ("double 0.1", 0x3FB999999999999A, 8),
    ("double 4.9406564584124654e-324", 1, 8),
    ("<4 x i1> <i1 true, i1 false, i1 true, i1 true>", 13, 1),
    ("<3 x i8> splat (i8 7)", 0x070707, 3),
    ("{i8, i16} {i8 1, i16 2}", 0x00020001, 4),
    ("<{i8, i16}> <{i8 1, i16 2}>", 0x000201, 3),
    ('[3 x i8] c"a\\5C\\00"', 0x005C61, 3),
    ("i32 add (i32 1, i32 bitcast (float 1.0 to i32))", 0x3F800001, 4),
    ("i64 ptrtoint (ptr getelementptr ({i8, i64}, ptr null, i32 1, i32 1) to i64)", 24, 8),
]


@pytest.mark.parametrize(("constant", "bits", "size"), CONSTANTS)
def test_constants(constant, bits, size):
    source = kernel(f"store {constant}, {OUT}")
    assert written(GFX1100, source, size) == bits.to_bytes(size, "little")


def test_initializers():
    copy = f"call void @llvm.memcpy({OUT}, ptr addrspace(4) @g, i32 {{}}, i1 true)"
    for constant, bits, size in CONSTANTS:
        source = kernel(copy.format(size), after=f"@g = addrspace(4) constant {constant}")
        assert written(GFX1100, source, size) == bits.to_bytes(size, "little"), constant


PLAIN = kernel(f"%x = add i32 %n, 1\nstore i32 %x, {OUT}, align 4", ", i32 %n")
SPELLINGS = {
    "CRLF": PLAIN.replace("\n", " ; a remark\r\n"),
    "byte-order mark": "\ufeff" + PLAIN,
    "tabs": PLAIN.replace(" ", "\t"),
    "one line": PLAIN.replace("\n", " ").strip(),
    "comments": PLAIN.replace("entry:", 'entry: ; 日本語 } "\n/* { */'),
    "quoted names": PLAIN.replace("%x", '%"größe {"').replace("%n,", '%"\\6e",'),
    "numbers": PLAIN.replace("entry:", "").replace("%x = ", "").replace("%x", "%1"),
    "typed pointers": PLAIN.replace("ptr addrspace(1)", "[2 x half] addrspace(1)*"),
    "debug information": PLAIN.replace(
        ", 1\n",
        ", 1, !dbg !1, !other !{!1}\n#dbg_value(i32 %x, !1, !DIExpression(DW_OP_deref), !1)\n"
        "call void @llvm.dbg.value(metadata i32 %x, metadata !1, metadata !DIExpression())\n",
    )
    + '!1 = distinct !DILocalVariable(name: ")", line: 1)\n!named = !{!1}',
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_does_not_change_the_code(spelling):
    assert GFX1100.compile(SPELLINGS[spelling]).binary == GFX1100.compile(PLAIN).binary


def test_everything_may_be_used_above_its_definition(gpu):
    body = f"""
        br label %first
      last:
        %at = getelementptr %Outer, ptr addrspace(3) @table, i32 0, i32 1, i32 %pick
        %entry.value = load i16, ptr addrspace(3) %at
        %sum = call i16 @sum(<2 x i16> %pair, i16 %entry.value)
        store i16 %sum, {OUT}
        ret void
      never:
        %self = add i32 %self, %pick
        br label %last
      first:
        store %Outer {{ i8 1, [2 x i16] [i16 100, i16 200] }}, ptr addrspace(3) @table
        %pick = and i32 %n, 1
        %pair = bitcast i32 %n to <2 x i16>
        br label %last
      unused:"""
    after = """
        %Outer = type { i8, [2 x i16] }
        @table = addrspace(3) global %Outer poison
        define i16 @sum(<2 x i16> %v, i16) {
          %2 = call i16 @llvm.vector.reduce.add(<2 x i16> %v)
          %3 = add i16 %2, %0
          ret i16 %3
        }"""
    source = kernel(body, ", i32 %n", after=after)
    assert written(gpu, source, 2, np.uint32(0x00050003)) == struct.pack("<H", 208)


# Vectors and aggregates


@pytest.mark.parametrize(
    ("source", "via"),
    [
        ("<3 x i16>", "<2 x i24>"),
        ("i64", "<8 x i8>"),
        ("<2 x i64>", "<4 x i32>"),
        ("i8", "<8 x i1>"),
    ],
)
def test_bitcasts_regroup_bits(gpu, source, via):
    element = via.split()[-1].rstrip(">")
    bits = int(element[1:])
    body = f"%v = bitcast {source} %a to {via}\n%r = extractelement {via} %v, i32 1"
    gpu.check(Snippet(body, element, a=source), lambda a: a >> bits)


def test_dynamic_indices_and_shuffles(gpu):
    body = """
        %w = insertelement <4 x i16> %v, i16 77, i8 %i
        %s = shufflevector <4 x i16> %w, <4 x i16> %v, <3 x i32> <i32 3, i32 4, i32 0>
        %r = extractelement <3 x i16> %s, i64 %j"""
    gpu.check(Snippet(body, "i16", v="<4 x i16>", i="i8", j="i64"), i=range(4), j=range(3))


def test_aggregates_pass_through_phis_and_selects(gpu):
    pair = "{i8, [2 x i32]}"
    body = f"""
        %x = insertvalue {pair} {{i8 1, [2 x i32] [i32 2, i32 3]}}, i32 %a, 1, 1
        br i1 %c, label %other, label %join
      other:
        %y = select i1 %d, {pair} zeroinitializer, {pair} %x
        br label %join
      join:
        %z = phi {pair} [%x, %entry], [%y, %other]
        %inner = extractvalue {pair} %z, 1
        %r = extractvalue [2 x i32] %inner, 1"""
    snippet = Snippet(body, "i32", a="i32", c="i1", d="i1")
    gpu.check(snippet, lambda a, c, d: 0 if c and d else a)


@pytest.mark.parametrize(
    ("type_", "size"), [("<50 x i32>", 200), ("<3 x i24>", 9), ("<16 x i1>", 2), ("[5 x i16]", 10)]
)
def test_loads_and_stores_move_exactly_their_bytes(gpu, type_, size):
    data = np.arange(1, 257).astype(np.uint8)
    body = f"%v = load {type_}, ptr addrspace(1) %in, align 1\nstore {type_} %v, {OUT}, align 1"
    source = kernel(body, ", ptr addrspace(1) %in")
    assert written(gpu, source, 256, data) == data[:size].tobytes().ljust(256, b"\0")


def test_element_pointers(gpu):
    body = """
        %p = getelementptr {i8, [3 x <3 x i16>], i64}, ptr null, i8 %i, i32 1, i64 %j, i16 -1
        %all = getelementptr i24, ptr %p, <2 x i32> <i32 0, i32 5>
        %one = extractelement <2 x ptr> %all, i32 1
        %r = ptrtoint ptr %one to i64"""
    snippet = Snippet(body, "i64", i="i8", j="i64")
    gpu.check(snippet, lambda i, j: 40 * signed(i, 8) + 8 + 8 * j - 2 + 20)


# Arithmetic


@pytest.mark.parametrize("bits", [8, 32, 33, 64])
@pytest.mark.parametrize("name", ["uadd", "usub", "umul", "sadd", "ssub", "smul"])
def test_overflow(gpu, name, bits):
    t = f"i{bits}"
    body = f"""
        %pair = call {{{t}, i1}} @llvm.{name}.with.overflow.{t}({t} %a, {t} %b)
        %r = extractvalue {{{t}, i1}} %pair, 1"""

    def overflows(a, b):
        least = -(1 << bits - 1) if name[0] == "s" else 0
        a, b = (signed(a, bits), signed(b, bits)) if least else (a, b)
        return not 0 <= {"add": a + b, "sub": a - b, "mul": a * b}[name[1:]] - least < 1 << bits

    gpu.check(Snippet(body, "i1", a=t, b=t), overflows)


@pytest.mark.parametrize(
    ("result", "call", "inputs"),
    [
        ("i8", "scmp(i32 %a, i32 %b)", {"a": "i32", "b": "i32"}),
        ("i128", "ucmp(i16 %a, i16 %b)", {"a": "i16", "b": "i16"}),
        ("i40", "fshl(i40 %a, i40 5, i40 %b)", {"a": "i40", "b": "i40"}),
        ("i64", "fshr(i64 %a, i64 5, i64 %b)", {"a": "i64", "b": "i64"}),
        ("i8", "vector.reduce.smin(<4 x i8> %a)", {"a": "<4 x i8>"}),
        (
            "float",
            "vector.reduce.fadd(float %a, <2 x float> %b)",
            {"a": "float", "b": "<2 x float>"},
        ),
        ("i8", "fptosi.sat(float %a)", {"a": "float"}),
        ("i32", "fptoui.sat(double %a)", {"a": "double"}),
        ("i64", "fptosi.sat(float %a)", {"a": "float"}),
    ],
)
def test_expanded_intrinsics_agree_with_the_host(gpu, result, call, inputs):
    gpu.check(Snippet(f"%r = call {result} @llvm.{call}", result, **inputs))


def test_a_saturating_cast_of_a_half_that_cannot_reach_the_bounds(gpu):
    def saturated(a):
        return 0 if math.isnan(a) else int(max(-(2**31), min(2**31 - 1, float(a))))

    gpu.check(Snippet("%r = call i32 @llvm.fptosi.sat(half %a)", "i32", a="half"), saturated)


@pytest.mark.parametrize("name", ["ushl", "sshl"])
def test_saturating_shifts(gpu, name):
    body = f"%r = call i16 @llvm.{name}.sat.i16(i16 %a, i16 %b)"
    gpu.check(Snippet(body, "i16", a="i16", b="i16"), b=[0, 1, 7, 15])


def test_ldexp_clamps_a_wide_exponent(gpu):
    snippet = Snippet("%r = call float @llvm.ldexp(float 1.5, i64 %e)", "float", e="i64")
    powers = {3: 12, -1: 0.75, 2**32: math.inf, -(2**32): 0}
    gpu.check(snippet, lambda e: powers[signed(e, 64)], e=powers)


def to_bfloat(value):
    """Rounds an integer once."""
    unit = 1 << max(abs(value).bit_length() - 8, 0)
    return int(np.float32(float(round(Fraction(value, unit)) * unit)).view(np.uint32)) >> 16


@pytest.mark.parametrize("bits", [16, 32, 64])
@pytest.mark.parametrize("cast", ["uitofp", "sitofp"])
def test_integers_round_to_bfloat_once(gpu, cast, bits):
    ties = [(0x101 + odd) << bits - 10 for odd in (0, 2)]
    near = [sign * (tie + step) for tie in ties for step in (-1, 0, 1) for sign in (1, -1)]
    snippet = Snippet(f"%r = {cast} i{bits} %a to bfloat", "bfloat", a=f"i{bits}")
    values = [0, 1, -1, 1 << bits - 1, *near]
    gpu.check(snippet, lambda a: to_bfloat(signed(a, bits) if cast[0] == "s" else a), a=values)


@pytest.mark.parametrize("operation", ["fadd", "fmul"])
def test_bfloat_arithmetic(gpu, operation):
    gpu.check(Snippet(f"%r = {operation} bfloat %a, %b", "bfloat", a="bfloat", b="bfloat"))


# Control flow and memory


@pytest.mark.parametrize("type_", ["i8", "uniform i32", "i128"])
def test_switch(gpu, type_):
    t = type_.removeprefix("uniform ")
    cases = {-1: "x", 0: "x", 1: "x", 2: "x", 3: "join", 5: "y", 6: "other", 9: "join", 100: "y"}
    rows = " ".join(f"{t} {value}, label %{label}" for value, label in cases.items())
    body = f"""
        switch {t} %a, label %other [{rows}]
      x: br label %join
      y: br label %join
      other:
        %fallback = phi i32 [4, %entry], [4, %entry]
        br label %join
      join:
        %r = phi i32 [1, %x], [2, %y], [3, %entry], [3, %entry], [%fallback, %other]"""
    results = {"x": 1, "y": 2, "join": 3, "other": 4}
    gpu.check(
        Snippet(body, "i32", a=type_),
        lambda a: results[cases.get(signed(a, int(t[1:])), "other")],
        a=[*range(-2, 11), 99, 100, 101],
    )


@pytest.mark.parametrize("is_constant", [True, False])
@pytest.mark.parametrize("size", [0, 7, 255, 301, 320])
@pytest.mark.parametrize(
    ("name", "to", "source"),
    [("memcpy", 400, 3), ("memmove", 5, 2), ("memmove", 2, 5), ("memset", 3, 0)],
)
def test_transfers(name, to, source, size, is_constant):
    second = "i8 %byte" if name == "memset" else "ptr addrspace(1) %from"
    body = f"""
        %to = getelementptr i8, {OUT}, i32 {to}
        %from = getelementptr i8, {OUT}, i32 {source}
        call void @llvm.{name}(ptr addrspace(1) %to, {second}, i64 {size if is_constant else "%n"},
                               i1 false)
        br label %next
      next:
        %names.the.block.that.was.split = phi i32 [0, %entry]"""
    data = (np.arange(800) * 7 % 251).astype(np.uint8)
    expected = data.copy()
    expected[to : to + size] = 9 if name == "memset" else data[source : source + size]
    GFX1100.run(kernel(body, ", i64 %n, i8 %byte"), [data, np.int64(size), np.uint8(9)], block=1)
    assert data.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("update", "start", "end"),
    [
        ("fadd {}, <2 x half> <half 1.0, half 2.0>", np.float16([0, 1]), [64, 129]),
        ("fadd {}, bfloat 1.0", np.uint16([0, 7]), [0x4280, 7]),
        ("usub_sat {}, i32 3", np.uint32([100]), [0]),
        ("usub_cond {}, i32 3", np.uint32([100]), [1]),
    ],
)
def test_atomic_updates_that_need_a_loop(gpu, update, start, end):
    data = start.copy()
    gpu.run(kernel(f"atomicrmw {update.format(OUT)} monotonic"), [data])
    assert data.tolist() == end


# Functions and kernels


def test_kernel_arguments_are_laid_out_as_llvm_does(gpu):
    types = ["i1", "<3 x i16>", "{i8, double}", "i24", "<4 x i1>", "i128"]
    values = [b"\1", b"abcdef..", b"g.......hijklmno", b"pqr.", b"\5", b"0123456789ABCDEF"]
    body = "".join(
        f"%p{i} = getelementptr i8, {OUT}, i32 {16 * i}\nstore {t} %a{i}, ptr addrspace(1) %p{i}\n"
        for i, t in enumerate(types)
    )
    source = kernel(body, "".join(f", {t} %a{i}" for i, t in enumerate(types)))
    offsets = [argument.offset for argument in gpu.compile(source).kernels[0].arguments]
    assert offsets == [0, 8, 16, 24, 40, 44, 48]
    expected = b"".join(value.replace(b".", b"\0").ljust(16, b"\0") for value in values)
    assert written(gpu, source, 96, *values) == expected


def test_byref_and_byval(gpu):
    before = """
        define void @clobber(ptr addrspace(5) byval(i32) %p) {
          store i32 0, ptr addrspace(5) %p
          ret void
        }"""
    body = f"""
        %at = getelementptr i32, ptr addrspace(4) %array, i32 %i
        %x = load i32, ptr addrspace(4) %at
        %slot = alloca i32, addrspace(5)
        store i32 %x, ptr addrspace(5) %slot
        call void @clobber(ptr addrspace(5) byval(i32) %slot)
        %y = load i32, ptr addrspace(5) %slot
        store i32 %y, {OUT}"""
    source = kernel(body, ", i32 %i, ptr addrspace(4) byref([3 x i32]) align 16 %array", before)
    assert written(gpu, source, 4, np.int32(2), b"aaaabbbbcccc") == b"cccc"


def test_hidden_arguments_reach_called_functions(gpu):
    after = """
        define i16 @outer() {
          %size = call i16 @inner()
          ret i16 %size
        }
        define i16 @inner() {
          %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
          %at = getelementptr i8, ptr addrspace(4) %hidden, i32 12
          %size = load i16, ptr addrspace(4) %at
          ret i16 %size
        }"""
    out = np.zeros(1, np.uint16)
    source = kernel(f"%x = call i16 @outer()\nstore i16 %x, {OUT}", ", i8 %odd", after=after)
    gpu.run(source, [out, np.uint8(0)], block=37)
    assert out[0] == 37


@pytest.mark.parametrize(
    ("attribute", "flushes"),
    [
        ("nounwind", False),
        ('"denormal-fp-math-f32"="preserve-sign,preserve-sign"', True),
        ('"denormal-fp-math"="preserve-sign"', True),
        ('"denormal-fp-math"="preserve-sign" "denormal-fp-math-f32"="ieee"', False),
        ("denormal_fpenv(float: preservesign)", True),
        ("denormal_fpenv(preservesign, float: ieee|ieee)", False),
    ],
)
def test_denormal_modes(attribute, flushes):
    source = kernel(f"%y = fmul float %x, 3.0\nstore float %y, {OUT}", ", float %x")
    source = source.replace(") {", ") #7 {") + f"attributes #7 = {{ {attribute} }}"
    assert written(GFX1100, source, 4, np.uint32(1)) == struct.pack("<I", 0 if flushes else 3)


# Across lanes


@pytest.mark.parametrize("type_", ["i1", "half", "double", "<3 x i16>"])
def test_any_type_crosses_lanes(gpu, type_):
    bits = {"i1": 1, "half": 16, "double": 64, "<3 x i16>": 48}[type_]
    body = f"""
        %lane = call i32 @llvm.amdgcn.workitem.id.x()
        %at = getelementptr i64, {OUT}, i32 %lane
        %x = load {type_}, ptr addrspace(1) %at
        %y = call {type_} @llvm.amdgcn.mov.dpp({type_} %x, i32 177, i32 15, i32 15, i1 true)
        %z = call {type_} @llvm.amdgcn.readlane({type_} %y, i32 4)
        store {type_} %z, ptr addrspace(1) %at"""
    values = [0x0102030405060709 * i % 2**bits for i in range(32)]
    data = np.uint64(values)
    gpu.run(kernel(body), [data], block=32)
    assert data.tolist() == [values[5]] * 32


@pytest.mark.parametrize(
    ("call", "mask"),
    [
        ("icmp(i32 %x, i32 1, i32 33)", 0b0111),
        ("icmp(i32 %x, i32 0, i32 34)", 0b1011),
        ("icmp(i32 %x, i32 0, i32 39)", 0b1100),
        ("icmp(i32 %x, i32 -1, i32 40)", 0b0001),
        ("fcmp(float %f, float 0.0, i32 2)", 0b1000),
        ("fcmp(float %f, float -1.0, i32 13)", 0b0011),
    ],
)
def test_the_older_ballots_of_comparisons(gpu, call, mask):
    body = f"""
        %lane = call i32 @llvm.amdgcn.workitem.id.x()
        %x = sub i32 %lane, 2
        %f = sitofp i32 %x to float
        %mask = call i64 @llvm.amdgcn.{call}
        store i64 %mask, {OUT}"""
    out = np.zeros(1, np.uint64)
    gpu.run(kernel(body), [out], block=4)
    assert out[0] == mask


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("zext (i1 icmp slt (i8 -1, i8 2) to i32)", 1),
        ("zext (i1 fcmp ogt (float 1.0, float 2.0) to i32)", 0),
        ("select (i1 icmp eq (ptr null, ptr null), i32 5, i32 6)", 5),
        ("extractelement (<2 x i32> insertelement (<2 x i32> undef, i32 7, i32 1), i32 1)", 7),
        (
            "extractelement (<2 x i32> shufflevector (<1 x i32> <i32 8>, <1 x i32> <i32 9>,"
            " <2 x i32> <i32 1, i32 0>), i64 0)",
            9,
        ),
    ],
)
def test_constant_expressions_that_older_llvms_print(gpu, expression, value):
    gpu.check(Snippet(f"%r = add i32 %a, {expression}", "i32", a="i32"), lambda a: a + value)


# Calls whose type is not their callee's

NEXT = "define internal i32 @next(i32 %x) {\n%y = add i32 %x, 1\nret i32 %y\n}"
MISMATCHED = {
    "an extra argument": "%r = call i32 @next(i32 %n, i64 7)",
    "floats": "%f = bitcast i32 %n to float\n%g = call float @next(float %f)\n"
    "%r = bitcast float %g to i32",
    "an ignored result": "call void @next(i32 %n)\n%r = call i32 @next(i32 %n)",
    "an address in global memory": "%p = addrspacecast ptr @next to ptr addrspace(1)\n"
    "%r = call addrspace(1) i32 %p(i32 %n)",
}


@pytest.mark.parametrize("name", MISMATCHED)
def test_the_callee_finds_what_the_registers_hold(gpu, name):
    source = kernel(f"{MISMATCHED[name]}\nstore i32 %r, {OUT}", ", i32 %n", NEXT)
    assert written(gpu, source, 4, np.uint32(41)) == struct.pack("<I", 42)


@pytest.mark.parametrize("call", ["call i64 @next()", "call void @data()"])
def test_a_senseless_call_does_no_harm_where_it_does_not_run(gpu, call):
    body = f"""%never = icmp eq i32 %n, 0
        br i1 %never, label %odd, label %done
        odd:
        {call}
        br label %done
        done:
        store i32 %n, {OUT}"""
    source = kernel(body, ", i32 %n", f"{NEXT}\n@data = global i8 0")
    assert written(gpu, source, 4, np.uint32(41)) == struct.pack("<I", 41)
