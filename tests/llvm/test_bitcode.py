"""Bitcode gives the code of its text, and damaged bitcode is refused."""

import pickle
import random
import struct
from contextlib import suppress

import numpy as np
import pytest

import gcnback
from gcnback import sim
from tests.random_programs import check
from tests.random_programs.render import render
from tests.support.bitcode import Record, assemble, mutate_records, put_together, take_apart
from tests.support.reading import kernel
from tests.support.sources import SAXPY

MODULE, GROUPS, CONSTANTS, BODY, METADATA, ATTACHMENTS, TYPES = 8, 10, 11, 12, 15, 16, 17

GLOBALS = """
target datalayout = "e-p3:32:32-p5:32:32-i64:64-A5"
%pair = type <{ i8, i64 }>
@text = addrspace(4) constant [4 x i8] c"abc\\00", section ".mine", align 16
@data = hidden addrspace(1) global [3 x half] [half 1.0, half -2.0, half 0.5]
@mixed = protected addrspace(1) externally_initialized global { %pair, i128, <2 x float> }
  { %pair <{ i8 -1, i64 -9223372036854775808 }>, i128 -5, <2 x float> <float 1.0, float 3.0> }
@link = weak addrspace(1) global ptr addrspace(1)
  getelementptr inbounds (i8, ptr addrspace(1) @data, i64 2)
@blank = addrspace(1) global [9 x i32] zeroinitializer
@kept = internal addrspace(1) global i32 7
@0 = internal addrspace(3) global [64 x i32] poison, !absolute_symbol !0
@llvm.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @kept to ptr)],
  section "llvm.metadata"
@other = alias [3 x half], ptr addrspace(1) @data
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %i) {
  %at = getelementptr [64 x i32], ptr addrspace(3) @0, i32 0, i32 %i
  store volatile i32 ptrtoint (ptr addrspace(4) @text to i32), ptr addrspace(3) %at
  store { i8, [2 x i16] } { i8 1, [2 x i16] [i16 2, i16 undef] }, ptr addrspace(1) %out
  ret void
}
!0 = !{i32 256, i32 257}
!llvm.module.flags = !{!1}
!1 = !{i32 1, !"amdhsa_code_object_version", i32 600}
"""

CONTROL = """
define internal fastcc signext i8 @f(i8 zeroext %x, ptr addrspace(5) byval(i64) %p) noinline {
  %v = load i8, ptr addrspace(5) %p
  %s = sdiv exact i8 %v, %x
  ret i8 %s
}
define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, i32 %n, float %x) #0
    !reqd_work_group_size !0 {
entry:
  %slot = alloca i64, i32 2, align 64, addrspace(5)
  br label %loop
early:
  %twice = shl nuw i32 %late, 1
  %q = fdiv arcp float %sum, %x, !fpmath !3
  %h = call half @llvm.fptrunc.round.f16.f32(float %q, metadata !"round.upward")
  store half %h, ptr addrspace(1) %out, !nontemporal !4
  %r = call fastcc signext i8 @f(i8 zeroext 3, ptr addrspace(5) byval(i64) %slot)
  %a = call i32 asm sideeffect "v_mov_b32 $0, $1", "=v,v"(i32 %twice)
  store volatile i8 %r, ptr addrspace(1) %out
  store volatile i32 %a, ptr addrspace(1) %out
  ret void
loop:
  %i = phi i32 [0, %entry], [%late, %loop]
  %sum = phi nnan float [1.0, %entry], [%next, %loop]
  %next = fmul contract float %sum, %x
  %late = add nsw i32 %i, 1
  %more = icmp slt i32 %late, 6
  br i1 %more, label %loop, label %choose, !llvm.loop !1
choose:
  switch i32 %n, label %early [i32 0, label %never  i32 -7, label %never]
never:
  unreachable
}
attributes #0 = { "amdgpu-waves-per-eu"="2" "denormal-fp-math-f32"="preserve-sign" }
!0 = !{i32 64, i32 1, i32 1}
!1 = distinct !{!1, !2}
!2 = !{!"llvm.loop.unroll.disable"}
!3 = !{float 2.5}
!4 = !{i32 1}
"""

VALUES = kernel(
    """
  %old = atomicrmw volatile umax ptr addrspace(1) %out, i32 %n syncscope("agent") acquire
  %pair = cmpxchg weak ptr addrspace(1) %out, i32 %old, i32 1 syncscope("workgroup") release acquire
  fence syncscope("wavefront") seq_cst
  %seen = load atomic i32, ptr addrspace(1) %out monotonic, align 4
  %again = insertvalue { i32, i1 } %pair, i32 %seen, 0
  %first = extractvalue { i32, i1 } %again, 0
  %v = insertelement <2 x i32> <i32 1, i32 2>, i32 %first, i32 %n
  %w = shufflevector <2 x i32> %v, <2 x i32> splat (i32 9), <3 x i32> <i32 3, i32 poison, i32 0>
  %e = extractelement <3 x i32> %w, i64 2
  %f = uitofp nneg i32 %e to float
  %g = fneg nsz float %f
  %c = fcmp ult float %g, -4.0
  %s = select i1 %c, i32 %e, i32 5
  %z = freeze i32 %s
  store atomic i32 %z, ptr addrspace(1) %out release, align 4
""",
    ", i32 %n",
)

DEBUGGED = """
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) !dbg !3 {
    #dbg_value(i32 %n, !4, !DIExpression(), !5)
  store i32 %n, ptr addrspace(1) %out, !dbg !5, !nontemporal !6
  ret void, !dbg !5
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "k.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "k", unit: !0, spFlags: DISPFlagDefinition, type: !7)
!4 = !DILocalVariable(name: "n", scope: !3)
!5 = !DILocation(line: 1, scope: !3)
!6 = !{i32 1}
!7 = !DISubroutineType(types: !{})
"""

SOURCES = {
    "saxpy": SAXPY, "globals": GLOBALS, "control": CONTROL, "values": VALUES, "debugged": DEBUGGED,
}  # fmt: skip


def binary(source):
    return gcnback.compile(source, "gfx942").binary


def refusal(source):
    with pytest.raises(gcnback.CompileError) as caught:
        binary(source)
    assert caught.value.line is None
    return caught.value


@pytest.mark.parametrize("text", SOURCES.values(), ids=SOURCES)
def test_bitcode_gives_the_object_of_its_text(text):
    bitcode = assemble(text)
    assert binary(bitcode) == binary(text)
    assert binary(put_together(take_apart(bitcode))) == binary(text)  # without abbreviations


@pytest.mark.parametrize("seed", range(20))
def test_so_does_that_of_a_random_program(seed):
    program, settings = check.case(seed)
    text, gpu = render(program), settings.device
    wanted = gcnback.compile(text, gpu.processor, gpu.features).binary
    assert gcnback.compile(assemble(text), gpu.processor, gpu.features).binary == wanted


@pytest.mark.parametrize(
    "mode",
    ["preservesign", "float: preservesign", "preservesign|ieee", "dynamic, float: ieee"],
)
def test_so_does_that_of_the_newest_llvm(mode):
    llvm = pytest.importorskip("triton._C.libtriton").llvm
    body = """
  %v = load <2 x i128>, ptr addrspace(1) %out
  %w = xor <2 x i128> %v, splat (i128 -3)
  store <2 x i128> %w, ptr addrspace(1) %out
  store volatile <4 x float> splat (float 3.0), ptr addrspace(1) %out
  atomicrmw fminimumnum ptr addrspace(1) %out, float 1.0 monotonic
"""
    text = f"define amdgpu_kernel void @k(ptr addrspace(1) %out) denormal_fpenv({mode}) {{"
    text += body + "  ret void\n}\n"
    assert binary(llvm.to_bitcode(text)) == binary(text)


def test_bitcode_computes_the_right_values():
    body = "%m = mul i64 %n, -3\n%r = xor i64 %m, -9223372036854775808\n"
    source = kernel(body + "store i64 %r, ptr addrspace(1) %out", ", i64 %n")
    out = np.zeros(1, np.uint64)
    sim.launch(binary(assemble(source)), "k", (1,), (1,), [out, np.int64(5)])
    assert out[0] == 2**63 - 15


def test_the_records_of_older_releases_are_read():
    """LLVM 15 may have typed pointers, and until 19 a constant's code said `inbounds`."""
    file = take_apart(assemble(GLOBALS))
    address = file.record(CONSTANTS, 32)
    address.code, address.operands = 20, address.operands[:1] + address.operands[2:]
    for pointer in file.block(TYPES).records():
        if pointer.code == 25:
            pointer.code, pointer.operands = 8, [0, *pointer.operands]
    assert binary(put_together(file)) == binary(GLOBALS)


def test_a_wrapper_and_padding_are_passed():
    bitcode = assemble(SAXPY)
    wrapped = struct.pack("<5I", 0x0B17C0DE, 0, 20, len(bitcode), 7) + bitcode + b"rest"
    assert binary(wrapped) == binary(bitcode + bytes(40)) == binary(SAXPY)
    assert "wrapper" in refusal(wrapped[:-40]).message


def test_two_modules_in_one_file_are_not_taken_for_one():
    assert "more than one module" in refusal(2 * assemble(SAXPY)).message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (kernel("call void @g()", before="declare void @g()"), "in '@k': '@g' is declared but"),
        (kernel("indirectbr ptr null, []\nnext:"), "in '@k': 'indirectbr'"),
        (kernel("%v = alloca [99999 x i64], i32 9999, addrspace(5)"), "in '@k': "),
        ("@v = thread_local global i32 0", "in '@v': 'thread_local'"),
        ("@v = global fp128 zeroinitializer", "'fp128' types"),
        ('module asm "s_nop 0"', "'module asm'"),
    ],
)
def test_a_refusal_is_of_the_kind_that_text_gets_and_names_the_global(text, words):
    with pytest.raises(gcnback.CompileError) as of_text:
        binary(text)
    error = refusal(assemble(text))
    assert type(error) is of_text.type and error.message.startswith(words)


def test_bitcode_can_be_inspected_reported_and_pickled():
    bitcode = assemble(SAXPY)
    [snapshot] = gcnback.inspect(bitcode, "gfx942", after="read")
    assert snapshot.nodes and all(node.line is None for node in snapshot.nodes)
    assert "Bitcode has no lines" in gcnback.report(bitcode, "gfx942").html
    result = pickle.loads(pickle.dumps(gcnback.compile(bitcode, "gfx942")))
    assert result.asm == gcnback.compile(SAXPY, "gfx942").asm


# Damage


@pytest.mark.parametrize(
    ("block", "code", "index", "value", "words"),
    [
        (TYPES, 1, 0, 2**40, "number of types"),
        (TYPES, 21, 1, 999, "a type is not defined"),
        (GROUPS, 3, 0, 2**40, "group of attributes"),
        (MODULE, 8, 1, 2**20, "outside the table of strings"),
        (MODULE, 8, 6, 999, "in '@f': the bitcode is damaged: a list of attributes"),
        (MODULE, 8, 4, 1, "functions and their bodies differ"),
        (METADATA, 35, 0, 2**32, "strings of metadata"),
        (ATTACHMENTS, 11, 1, 999, "in '@k': the bitcode is damaged: metadata is not defined"),
        (BODY, 1, 0, 2**40, "number of blocks"),
        (BODY, 2, 1, 999, "in '@f': the bitcode is damaged: a value is not defined"),
        (BODY, 11, 0, 999, "in '@k': the bitcode is damaged: a block is not defined"),
        (BODY, 11, 0, 0, "entry block"),
        (BODY, 20, 2, 99, "alignment"),
    ],
)
def test_a_wrong_operand_is_named(block, code, index, value, words):
    file = take_apart(assemble(CONTROL))
    file.record(block, code).operands[index] = value
    assert words in refusal(put_together(file)).message


def test_a_constant_that_contains_itself_is_refused():
    source = "@v = global i64 ptrtoint (ptr @v to i64)"
    file = take_apart(assemble(source))
    cast = file.record(CONSTANTS, 11)
    cast.operands[1:] = [file.record(MODULE, 7).operands[2], 1]
    assert "128" in refusal(put_together(file)).message


def test_constants_that_double_at_each_level_are_cut_short():
    """Each is two of the one before, and all of them take no room."""
    file, depth = take_apart(assemble("@v = constant {} zeroinitializer")), 100
    types, constants = file.block(TYPES), file.block(CONSTANTS)
    variable, count = file.record(MODULE, 7), file.record(TYPES, 1)
    for level in range(depth):
        types.items.append(Record(11, [2, variable.operands[2]]))
        variable.operands[2] = count.operands[0]
        count.operands[0] += 1
        constants.items += [Record(1, [variable.operands[2]]), Record(7, [level + 1] * 2)]
    variable.operands[4] = depth + 2
    assert "expand past the limit" in refusal(put_together(file)).message


def test_a_file_that_is_cut_short_is_refused():
    bitcode = assemble(CONTROL)
    for length in range(4, len(bitcode), 7):
        assert "damaged" in refusal(bitcode[:length]).message


@pytest.mark.parametrize("name", SOURCES)
def test_damage_at_random_is_taken_or_refused(name):
    bitcode, rng, refused = assemble(SOURCES[name]), random.Random(name), 0
    pristine = pickle.dumps(take_apart(bitcode))
    for _ in range(100):
        file, flipped = pickle.loads(pristine), bytearray(bitcode)
        mutate_records(rng, file)
        flipped[rng.randrange(4, len(flipped))] ^= 1 << rng.randrange(8)
        for damaged in (put_together(file), flipped):
            refused += 1
            with suppress(gcnback.CompileError):
                gcnback.compile(damaged, "gfx942", config=gcnback.PassConfig(verify=True))
                refused -= 1
    assert 20 < refused < 200
