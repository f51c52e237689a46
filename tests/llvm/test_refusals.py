"""Bad and unsupported IR is refused at the right place, with a message that names the cause."""

import random
import re
from pathlib import Path

import pytest

import gcnback

ROOT = Path(__file__).parents[2]
HERE = "»"  # marks the place that the error must point to


def kernel(body, before=""):
    parameters = "ptr addrspace(1) %p, i32 %n, i1 %c, float %f, <2 x i32> %v"
    return f"{before}\ndefine amdgpu_kernel void @k({parameters}) {{\nentry:\n{body}\nret void\n}}"


def function(parameters="", result="void", attributes=""):
    return f"define {result} @f({parameters}) {attributes} {{ unreachable }}"


def diamond(join):
    return kernel(f"br i1 %c, label %a, label %b\na:\n%x = add i32 %n, 1\nbr label %b\nb:\n{join}")


def refusal(source, target="gfx1100"):
    with pytest.raises(gcnback.CompileError) as caught:
        gcnback.compile(source, target)
    return caught.value


def check(marked, words, kind, target="gfx1100"):
    error = refusal(marked.replace(HERE, ""), target)
    lines = marked[: marked.index(HERE)].split("\n")
    assert words in error.message
    assert (type(error), error.line, error.column) == (kind, len(lines), len(lines[-1]) + 1)


INVALID = {
    # Syntax
    "found 'div'": kernel("%x = »div i32 %n, 2"),
    "expected ',', found '2'": kernel("%x = add i32 %n »2"),
    "found 'é'": kernel("%x = add i32 %n, »é"),
    "expected a type, found 'nsw'": kernel("%x = udiv »nsw i32 %n, 2"),
    "expected a predicate": kernel("%x = icmp »olt i32 %n, 2"),
    "never closed": 'source_filename = »"a.c',
    "ends after '%x = add i32'": "define void @f() {\n%x = add i32»\n\n",
    "'}' to close @f, found 'define'": "define void @f() {\nret void\n»define void @g() {}",
    "no closing '}'": "define void @f() {\ncall void »@g()\nret void\ndeclare void @g()",
    "power of two": kernel("store i32 0, ptr addrspace(1) %p, align »3"),
    "x86_64": 'target triple = »"x86_64-linux-gnu"',
    "up to 1024": 'attributes #0 = { "amdgpu-flat-work-group-size"=»"1,2048" }',
    "HIP or CUDA": "»__global__ void k() {}",
    "OpenCL": "»__kernel void k() {}",
    "NUL byte": "; a»\0b",
    # Names
    "'%nope' is not defined": kernel("%x = add i32 »%nope, 1"),
    "'%lost' is not defined": diamond("%y = phi i32 [»%lost, %a], [0, %entry]"),
    "block '%out' is not defined": kernel("br label »%out\nnext:"),
    "'@g' is not declared": kernel("store i32 0, ptr addrspace(1) »@g"),
    "'@llvm.trap' is not declared": kernel("call void @llvm.trap()\nload i8, ptr »@llvm.trap"),
    "type '%T' is not defined": kernel("%x = alloca »%T"),
    "type '%U' is not defined": "%T = type { »%U }",
    "'%n' is defined twice": kernel("»%n = add i32 1, 1"),
    "'%entry' is defined twice": kernel("ret void\n»entry:"),
    "'@k' is defined twice": kernel("") + "\ndeclare void »@k()",
    "type '%T' is defined twice": "%T = type {}\n»%T = type {}",
    "out of order": kernel("%3 = add i32 1, 1\n»%2 = add i32 1, 1"),
    "no result to call '%x'": kernel("»%x = store i32 0, ptr addrspace(1) %p"),
    # Types
    "'%n' has type i32, but is used as i64": kernel("%x = add i64 »%n, 1"),
    "'%y' has type i8": kernel("br label %b\na:\nadd i32 »%y, 1\nret void\nb:\n%y = add i8 1, 1"),
    "ptr addrspace(1), but is used as ptr": kernel("store i32 0, ptr »%p"),
    "'%n' has type i32, but is used as label": kernel("br label »%n"),
    "'add' needs integers, not float": kernel("»%x = add float %f, %f"),
    "'fmul' needs floats, not i32": kernel("»%x = fmul i32 %n, %n"),
    "'br' needs an i1": kernel("»br i32 %n, label %a, label %a\na:"),
    "'select' needs i32, not float": kernel("»%x = select i1 %c, i32 %n, float %f"),
    "cannot convert i32 to double": kernel("»%x = bitcast i32 %n to double"),
    "cannot convert i32 to i32": kernel("»%x = zext i32 %n to i32"),
    "cannot convert <2 x i32> to i8": kernel("»%x = trunc <2 x i32> %v to i8"),
    "no float is exactly 0.1": kernel("%x = fadd float %f, »0.1"),
    "no half is exactly 65536.0": kernel("%x = fadd half 1.0, »65536.0"),
    "no bfloat is exactly 257.0": kernel("%x = fadd bfloat 1.0, »257.0"),
    "a value of type float, found '1'": kernel("%x = fadd float %f, »1"),
    "a constant of type float": kernel("%x = fadd float %f, »0xH3C00"),
    "too many elements": kernel("%x = add <2 x i32> %v, <i32 1, i32 2», i32 3>"),
    "element 2 of <2 x i32>": kernel("%x = add <2 x i32> %v, <i32 1, »i8 2>"),
    "expected a constant": kernel("%x = add <2 x i32> %v, <i32 1, i32 »%n>"),
    "below 4": kernel("shufflevector <2 x i32> %v, <2 x i32> %v, »<1 x i32> <i32 4>"),
    "has no member 1": kernel("%x = extractvalue {i8} undef, »1"),
    "constant i32 below 1": kernel("getelementptr {i8}, ptr addrspace(1) %p, i32 0, »i32 %n"),
    "i8 has no elements": kernel("getelementptr i8, ptr addrspace(1) %p, i32 0, »i32 0"),
    "contains itself": kernel("»%x = alloca %T", "%T = type { [2 x %T] }"),
    "has no size": kernel("»%x = alloca %T", "%T = type opaque"),
    "returns void, but this 'ret' has i32": kernel("»ret i32 0"),
    "'@f' must return void": "»define amdgpu_kernel i32 @f() { ret i32 0 }",
    "[3 x i8], but is used as [2 x i8]": '@s = addrspace(4) constant [2 x i8] c»"abc"',
    "cannot have an initial value": "»@g = addrspace(3) global i32 1",
    "the type token has no size": kernel("%x = load »token, ptr addrspace(1) %p"),
    "the type void has no size": "@g = external addrspace(1) global »void",
    "'ptrtoaddr' cannot convert": kernel("»%x = ptrtoaddr ptr addrspace(1) %p to i32"),
    "a result of floats, not i32": kernel("»%x = select nnan i1 %c, i32 0, i32 1"),
    "a result of floats, not i8": diamond("»%y = phi fast i8 [0, %a], [0, %entry]"),
    "a result of floats, not void": kernel("»call nsz void @llvm.trap()"),
    # Prototypes and linkage
    "cannot take a value of type token": function("i8, »token %t"),
    "cannot take a value of type metadata": "declare void @f(»metadata)",
    "cannot return label": "»declare label @f()",
    "'@g' must return void": "»declare amdgpu_kernel i8 @g()",
    "cannot be variadic": "»" + function("...", "amdgpu_ps void"),
    "a declaration cannot be 'internal'": "»declare internal void @f()",
    "with a body cannot be 'common'": "»" + function(result="common void"),
    "'internal' cannot also be 'weak'": function(result="internal »weak void"),
    "'private' cannot also be 'hidden'": "@g = private »hidden global i8 0",
    "starts as zero": "»@g = common global i8 1",
    "cannot be 'appending'": "»@g = appending global i8 0",
    "an alias cannot be 'common'": "@g = global i8 0\n»@a = common alias i8, ptr @g",
    "'@a' is none": "@a = alias i8, ptr »@a",
    "'@g' is none": "@g = external global i8\n@a = alias i8, ptr »@g",
    "'@0' is out of order": "@1 = global i8 0\n»@0 = global i8 0",
    "comdat '$f' is not defined": function(attributes="»comdat"),
    "comdat '$c' is not defined": "@g = global i8 0, comdat(»$c)",
    "comdat '$c' is defined twice": "$c = comdat any\n»$c = comdat any",
    "the kind of a comdat": "$c = comdat »some",
    # Attributes and metadata
    "'noalias' is no attribute of a value of type i32": function("i32 »noalias %a"),
    "'byval' is no attribute of a value of type i8": function("i8 »byval(i8) %a"),
    "'zeroext' is no attribute of a value of type float": function(result="»zeroext float"),
    "'signext' is no attribute of a value of type float": kernel(
        "call float @llvm.fabs.f32(float »signext %f)"
    ),
    "'nofpclass' is no attribute of a value": function("i32 »nofpclass(nan) %a"),
    "'noundef' is no attribute of a value of type void": kernel("call »noundef void @llvm.trap()"),
    "'noinline' is no attribute of a parameter": function("i32 »noinline %a"),
    "'byval' is no attribute of a result": function(result="»byval(i8) ptr"),
    "'inreg' is no attribute of a function": "attributes #0 = { »inreg }",
    "'zeroext' and 'signext' exclude": function("i8 zeroext »signext %a"),
    "'readonly' and 'writeonly' exclude": function("ptr readonly »writeonly %a"),
    "'byval' and 'inreg' exclude": function("ptr byval(i8) »inreg %a"),
    "'noinline' and 'alwaysinline' exclude": function(attributes="noinline »alwaysinline"),
    "power of two, found '6'": function(attributes="align »6"),
    "metadata '!7' is not defined": kernel("%x = add i32 1, 1, !dbg »!7"),
    "metadata '!8' is not defined": '!0 = !{!"!9", !0, »!8}',
    "metadata '!9' is not defined": function(attributes="!dbg »!9"),
    "metadata '!0' is defined twice": "!0 = !{}\n»!0 = !DIExpression()",
    "accuracy above 0": kernel("fdiv float %f, %f, !fpmath !0", "!0 = !{float »-1.0}"),
    # Control flow
    "to end '%entry', found 'next:'": kernel("»next:"),
    "entry block": kernel("br label »%entry"),
    "'%x' does not dominate": diamond("%y = add i32 »%x, 1"),
    "defined in '%a'": diamond("%y = phi i32 [%x, %a], [»%x, %entry]"),
    "'%x' is used before": kernel("%x = add i32 »%x, 1"),
    "defined in '%dead'": kernel(
        "br label %b\ndead:\n%x = add i8 1, 1\nbr label %b\nb:\nadd i8 »%x, 1"
    ),
    "no value for '%entry'": diamond("»%y = phi i32 [%x, %a]"),
    "names '%b'": diamond("%y = phi i32 [%x, %a], [0, %entry], [»0, %b]"),
    "two values for '%a'": diamond("%y = phi i32 [%x, %a], [»1, %a], [0, %entry]"),
    "one entry for each edge": kernel("br i1 %c, label %b, label %b\nb:\n»phi i8 [0, %entry]"),
    "must come before": diamond("%z = add i8 1, 1\n»%y = phi i32 [%x, %a], [0, %entry]"),
    "duplicate case": kernel("switch i32 %n, label %a [i32 1, label %a »i32 1, label %a]\na:"),
    # Memory
    "load cannot be 'release'": kernel("load atomic i32, ptr addrspace(1) %p »release, align 4"),
    "must state its 'align'": kernel("»load atomic i32, ptr addrspace(1) %p acquire"),
    "no access of i24": kernel("»atomicrmw add ptr addrspace(1) %p, i24 1 monotonic"),
    "no scope 'block'": kernel('fence syncscope(»"block") acquire'),
    "failed cmpxchg cannot be 'unordered'": kernel(
        "cmpxchg ptr addrspace(1) %p, i32 0, i32 1 monotonic »unordered"
    ),
    "'xchg' needs a scalar": kernel("»atomicrmw xchg ptr addrspace(1) %p, <2 x i32> %v monotonic"),
    "'align' or 'addrspace'": kernel("alloca i8, i32 1, »i32 2"),
    # Calls
    "no call can be 'amdgpu_ps'": kernel("»call amdgpu_ps void @f()", function()),
    "followed by 'ret'": kernel("»musttail call void @f()\nfence acquire", function()),
    "from 0 to 31": kernel("call i32 @llvm.smul.fix.i32(i32 %n, i32 %n, »i32 32)"),
    "from 0 to 1023": kernel("call i1 @llvm.is.fpclass.f32(float %f, »i32 1024)"),
    "operand 3 of 'llvm.prefetch'": kernel(
        "call void @llvm.prefetch(ptr null, i32 0, »i32 4, i32 0)"
    ),
    "does not fit '@f'": kernel("»call void (i32) @f(i8 0)", "define void @f(i32) { ret void }"),
    "does not return i64": kernel("»call i64 @llvm.amdgcn.workitem.id.x()"),
    "takes 3 operands, not 1": kernel("»call float @llvm.fma.f32(float %f)"),
    "operand 2 of 'llvm.smin'": kernel("call i32 @llvm.smin(i32 %n, »i8 0)"),
    "must be a constant": kernel("call i32 @llvm.ctlz.i32(i32 %n, »i1 %c)"),
    "does not exist for i8": kernel("»call i8 @llvm.bswap.i8(i8 0)"),
    "1 outputs and then 0 inputs": kernel('call i32 asm "", »"v"()'),
    "constraint '1' names no output": kernel('call i32 asm "", »"=v,1"(i32 %n)'),
    "constraint 'I' needs a constant": kernel('call void asm "", »"I"(i32 65)'),
    "gfx1100 lacks the intrinsic 'llvm.amdgcn.s.memtime'": kernel(
        "»call i64 @llvm.amdgcn.s.memtime()"
    ),
    "'@far' is not declared": "@near = global ptr »@far",
    "another target": kernel("call void »@llvm.nvvm.barrier0()"),
    "gfx1100 lacks the intrinsic 'llvm.amdgcn.mfma.x'": kernel("call i8 »@llvm.amdgcn.mfma.x()"),
    "gfx1100 lacks the control 0x142": kernel(
        "call i32 @llvm.amdgcn.mov.dpp.i32(i32 %n, »i32 322, i32 15, i32 15, i1 0)"
    ),
}

UNSUPPORTED = {
    "'@sinf' is declared but not defined": kernel("call void »@sinf()", "declare void @sinf()"),
    "'llvm.amdgcn.log.other.f32'": kernel("call float »@llvm.amdgcn.log.other.f32(float %f)"),
    "'llvm.amdgcn.wmma.x'": kernel("call i8 »@llvm.amdgcn.wmma.x()"),
    "constraint 'm'": kernel('call void asm "", »"m"(i32 %n)'),
    "initializer of '@a'": "@l = addrspace(3) global i8 poison\n»@a = global ptr addrspace(3) @l",
    "not supported for double": kernel("»call double @llvm.pow(double 1., double 1.)"),
    "'amdgpu_gfx_whole_wave'": "define »amdgpu_gfx_whole_wave void @f() { ret void }",
    "kernel '@k' cannot be called": kernel("call void »@k()"),
    "pointer of 64 bits": kernel("call addrspace(3) void »null()"),
    "'inteldialect'": kernel('call void asm »inteldialect "", ""()'),
    "constraint 'i' needs a constant": kernel('call void asm "", »"i"(i32 %n)'),
    "not as wide": kernel('call i64 asm "", "=v,0"(»i32 %n)'),
    "'inalloca'": kernel("alloca »inalloca i32, addrspace(5)"),
    "'uselistorder'": kernel("ret void\n»uselistorder i32 %n, {1, 0}"),
    "hexadecimal": kernel("add i32 %n, »u0x10"),
    "ThinLTO": '»^0 = module: (path: "a", hash: (0, 0, 0, 0, 0))',
    "for i64": kernel("»call i64 @llvm.amdgcn.ubfe.i64(i64 1, i32 %n, i32 %n)"),
    "for bfloat": kernel("»call bfloat @llvm.amdgcn.rcp.bf16(bfloat 1.0)"),
    "for { i8 }": kernel("»call {i8} @llvm.amdgcn.readfirstlane({i8} poison)"),
    "for ptr addrspace(9)": kernel(
        "»call ptr addrspace(9) @llvm.ptrmask(ptr addrspace(9) null, i32 %n)"
    ),
    "'fp128'": kernel("load »fp128, ptr addrspace(1) %p"),
    "address space 9": kernel("»load i8, ptr addrspace(9) null"),
    "'indirectbr'": kernel("»indirectbr ptr null, []"),
    "+wavefrontsize64": "define void @e() { ret void }\n"
    '»define void @f() "target-features"="+wavefrontsize64" { ret void }',
    "limit of 4096 bits": kernel("load »i4097, ptr addrspace(1) %p"),
    "limit of 4096 elements": kernel("»load [4097 x i8], ptr addrspace(1) %p"),
    "limit of 268435456 bytes": "»@g = addrspace(1) global [268435457 x i8] zeroinitializer",
    "stack object of @k": kernel("»alloca [65536 x i8], i64 281474976710656"),
    "2**48": kernel("»alloca [4294967296 x [4294967296 x i8]]"),
}


@pytest.mark.parametrize("words", INVALID)
def test_invalid(words):
    check(INVALID[words], words, gcnback.CompileError)


@pytest.mark.parametrize("words", UNSUPPORTED)
def test_unsupported(words):
    check(UNSUPPORTED[words], words, gcnback.Unsupported)


def test_an_intrinsic_that_cdna_lacks():
    source = kernel("call i32 »@llvm.amdgcn.permlane64.i32(i32 %n)")
    words = "gfx942 lacks the intrinsic 'llvm.amdgcn.permlane64.i32'"
    check(source, words, gcnback.CompileError, "gfx942")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"\x03\x02\x23\x07\0\0\1\0", "SPIR-V"),
        (b"\x7fELF\2\1\1", "ELF"),
        *((kernel("").encode(name), "UTF-16") for name in ("utf-16", "utf-16-le", "utf-16-be")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_is_named(data, words):
    assert words in refusal(data).message


DEEP = 100_000
DEEPLY_NESTED = {
    "arrays": kernel(f"alloca {'[1 x ' * DEEP}i8{']' * DEEP}"),
    "function types": kernel(f"alloca {'void (' * DEEP}{')*' * DEEP}"),
    "expressions": kernel(f"freeze i8 {'add (i8 1, i8 ' * DEEP}1{')' * DEEP}"),
    "named types": kernel(
        "alloca %t0",
        "".join(f"%t{i} = type {{%t{i + 1}}}\n" for i in range(DEEP)) + f"%t{DEEP} = type {{}}",
    ),
}


@pytest.mark.parametrize("shape", DEEPLY_NESTED)
def test_nesting_is_limited(shape):
    error = refusal(DEEPLY_NESTED[shape])
    assert isinstance(error, gcnback.Unsupported) and "128 deep" in error.message


def test_long_vectors_cannot_multiply_a_short_text_without_limit():
    error = refusal(kernel("freeze <4096 x i8> poison\n" * 600))
    assert isinstance(error, gcnback.Unsupported) and str(2**22) in error.message


def test_damaged_text_compiles_or_is_refused():
    """Anything else, an InternalError included, fails the test."""
    tokens = re.findall(r'"[^"]*"|[%@!#]?[-\w.]+:?|\s+|.', (ROOT / "examples/saxpy.ll").read_text())
    rng = random.Random(0)
    refused = 0
    for _ in range(1500):
        damaged = tokens.copy()
        damaged[rng.randrange(len(tokens))] = rng.choice([*tokens, ""])
        try:
            gcnback.compile("".join(damaged[: rng.choice([None, rng.randrange(400)])]), "gfx942")
        except gcnback.CompileError:
            refused += 1
    assert 0 < refused < 1500
