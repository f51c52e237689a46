"""DWARF, as LLVM's tools read it, and the source's lines in listings, reports and faults."""

import io
import json
import re

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import gcnback
from tests.support import GFX942, GFX1100, run_tool
from tests.support.linking import bitcode, linked, ours, theirs

# The kernel calls `outer`, into which the front end has inlined `inner`. Each has its own constant.
SOURCE = """target triple = "amdgcn-amd-amdhsa"
define internal i32 @outer(i32 %x, ptr addrspace(1) %p) ATTRIBUTES !dbg !11 {
  store volatile i32 %x, ptr addrspace(1) %p, !dbg !24
  %a = xor i32 %x, 1111, !dbg !23
  %b = call i32 @undescribed(i32 %a), !dbg !25
  %c = mul i32 %b, 2222, !dbg !22
  ret i32 %c, !dbg !22
}
define internal i32 @undescribed(i32 %x) {
  %r = sub i32 4444, %x
  ret i32 %r
}
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %p) !dbg !10 {
  %id = call i32 @llvm.amdgcn.workitem.id.x(), !dbg !20
  %a = call i32 @outer(i32 %id, ptr addrspace(1) %p), !dbg !21
  %b = or i32 %a, 3333, !dbg !DILocation(line: 70000, column: 2, scope: !10)
  store i32 %b, ptr addrspace(1) %out, !dbg !20
  ret void, !dbg !20
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!3}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "main.c", directory: "/project")
!2 = !DIFile(filename: "inner.h", directory: "/include")
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !DISubroutineType(types: !{})
!10 = distinct !DISubprogram(name: "k", file: !1, line: 30, scopeLine: 31, type: !4, unit: !0,
  spFlags: DISPFlagDefinition | DISPFlagOptimized)
!11 = distinct !DISubprogram(name: "outer", linkageName: "_Z5outeri", file: !1, line: 10, type: !4,
  spFlags: DISPFlagDefinition, unit: !0)
!12 = distinct !DISubprogram(name: "inner", file: !2, line: 1, type: !4, unit: !0,
  spFlags: DISPFlagDefinition)
!13 = distinct !DILexicalBlock(scope: !12, file: !2, line: 2)
!20 = !DILocation(line: 32, column: 3, scope: !10)
!21 = !DILocation(line: 33, column: 7, scope: !10)
!22 = !DILocation(line: 14, column: 5, scope: !11)
!23 = !DILocation(line: 3, column: 9, scope: !13, inlinedAt: !26)
!24 = !DILocation(line: 2, column: 4, scope: !13, inlinedAt: !26)
!25 = !DILocation(line: 13, column: 1, scope: !11)
!26 = distinct !DILocation(line: 12, column: 6, scope: !11)
"""
INLINED, CALLED = (SOURCE.replace("ATTRIBUTES", each) for each in ("", "noinline"))
UNRELATED = re.sub(r"(\d)\1{3}\b(?<!0000)", "5", CALLED.replace("@k(", "@first("))
IN_KERNEL = ("k", "/project/main.c", 33, 7)
FRAMES = {
    1111: [("inner", "/include/inner.h", 3, 9), ("outer(int)", "/project/main.c", 12, 6)],
    2222: [("outer(int)", "/project/main.c", 14, 5)],
    4444: [("outer(int)", "/project/main.c", 13, 1)],
}


def without_debug_information(source):
    return re.sub(r",? !dbg !(\d+|DILocation\(.*\))", "", source)


def sections(binary):
    return {each.name: each.data() for each in ELFFile(io.BytesIO(binary)).iter_sections()}


@pytest.fixture
def read(tmp_path):
    """Runs one of LLVM's tools on an object."""

    def run(binary, tool, *arguments):
        (tmp_path / "object").write_bytes(binary)
        flag = "--obj=" if tool == "llvm-symbolizer" else ""
        return run_tool(tool, f"{flag}{tmp_path / 'object'}", *arguments).decode()

    return run


def frames_of(read, binary, constant):
    """Those of the instruction that holds the constant, from the inside out."""
    [address] = re.findall(rf"{constant:#x}\b.*// (\w+):", read(binary, "llvm-objdump", "-d"))
    [answer] = json.loads(read(binary, "llvm-symbolizer", "--output-style=JSON", f"0x{address}"))
    return [(f["FunctionName"], f["FileName"], f["Line"], f["Column"]) for f in answer["Symbol"]]


KINDS = {
    "shared": lambda source: ours(GFX1100, source, relocatable=False).binary,
    "relocatable": lambda source: ours(GFX1100, source).binary,
    "linked": lambda source: linked(
        theirs(GFX1100, UNRELATED),
        ours(GFX1100, source).binary,
    ),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("source", [INLINED, CALLED], ids=["inlined", "called"])
def test_each_instruction_has_its_line_and_its_frames(read, kind, source):
    binary = KINDS[kind](source)
    assert "warning" not in read(binary, "llvm-dwarfdump", "--verify")
    for constant, frames in FRAMES.items():
        found = frames_of(read, binary, constant)
        expected = frames + [IN_KERNEL] * (source == INLINED)
        assert found[:-1] == expected[:-1] and found[-1][1:] == expected[-1][1:]
    assert frames_of(read, binary, 3333) == [("k", "/project/main.c", 70000, 2)]
    assert "; /include/inner.h:3\n" in read(binary, "llvm-objdump", "-dl")


@pytest.mark.parametrize("relocatable", [False, True])
def test_bitcode_gives_the_same_bytes(relocatable):
    text, coded = (ours(GFX942, s, relocatable=relocatable) for s in (INLINED, bitcode(INLINED)))
    assert text.binary == coded.binary and text.asm == coded.asm


@pytest.mark.parametrize("encode", [str, bitcode])
def test_a_library_has_lines_too(read, encode):
    start, end = INLINED.index("define internal i32 @outer"), INLINED.index("define amdgpu_kernel")
    user = INLINED[:start] + "declare i32 @outer(i32, ptr addrspace(1))\n" + INLINED[end:]
    library = encode(INLINED.replace("internal i32 @outer", "i32 @outer"))
    binary = ours(GFX1100, user, relocatable=False, libraries=[library]).binary
    assert frames_of(read, binary, 1111) == [*FRAMES[1111], IN_KERNEL]


@pytest.mark.parametrize("source", [INLINED, CALLED], ids=["inlined", "called"])
def test_the_code_is_the_same_without(gpu, source):
    plain = gpu.compile(without_debug_information(source)).binary
    assert gpu.compile(source, options={"line_tables": 0}).binary == plain
    assert gpu.compile(source.replace("LineTablesOnly", "NoDebug")).binary == plain
    with_lines, without = sections(gpu.compile(source).binary), sections(plain)
    assert all(with_lines[name] == without[name] for name in (".text", ".rodata", ".note"))
    assert ".debug_line" in with_lines and ".debug_line" not in without


def test_comdats_and_sections_have_lines_whichever_copy_is_kept(read):
    source = "$k = comdat any\n" + CALLED.replace("%p) !dbg !10", "%p) comdat !dbg !10")
    binary = ours(GFX1100, source.replace("noinline", 'noinline section "cold"')).binary
    read(binary, "llvm-dwarfdump", "--verify")
    assert frames_of(read, linked(binary, binary), 3333) == [("k", "/project/main.c", 70000, 2)]


def test_a_shader_has_lines(read):
    source = INLINED.replace("amdhsa", "amdpal").replace("amdgpu_kernel", "amdgpu_cs")
    source = source.replace(
        "call i32 @llvm.amdgcn.workitem.id.x()", "load i32, ptr addrspace(1) %p"
    )
    binary = ours(GFX1100, source, relocatable=False).binary
    read(binary, "llvm-dwarfdump", "--verify")
    assert frames_of(read, binary, 1111) == [*FRAMES[1111], IN_KERNEL]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("scope: !12, file: !2, line: 2", "scope: !13"),
        ("column: 6, scope: !11", "scope: !11, inlinedAt: !26"),
        ("scope: !13, inlinedAt: !26", "scope: !3, inlinedAt: !1"),
        ('"inner", file: !2', "7, file: !4"),
        ("!dbg !23", "!dbg !3"),
        (", !dbg !21", ""),
        ('filename: "main.c", directory: "/project"', ""),
    ],
)
def test_wrong_debug_information_loses_only_lines(read, right, wrong):
    binary = GFX942.compile(INLINED.replace(right, wrong)).binary
    assert sections(binary)[".text"] == sections(GFX942.compile(INLINED).binary)[".text"]
    read(binary, "llvm-dwarfdump", "--verify")


def test_an_error_in_inlined_code_keeps_its_place_in_the_input():
    source = INLINED.replace("%a = xor i32 %x, 1111", '%a = call i32 asm "v_no $0", "=v"()')
    with pytest.raises(gcnback.CompileError) as caught:
        GFX942.compile(source)
    assert caught.value.line == 4
    source = INLINED.replace("volatile i32 %x,", "atomic i256 0,")
    source = source.replace("%p, !dbg !24", "%p monotonic, align 32, !dbg !24")
    with pytest.raises(gcnback.Unsupported) as caught:
        GFX942.compile(source)
    assert caught.value.line == 3


def test_the_listing_names_lines_and_assembles(read):
    listing = GFX1100.compile(INLINED.replace("inner.h", r"in\22ner\0A.h")).asm
    assert re.search(r"\.loc \d 3 9 ; in\\042ner\\012.h:3:9 @ main.c:12:6 @ main.c:33:7\n", listing)
    target = "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1100"
    assembled = run_tool("llvm-mc", *target, "-filetype=obj", stdin=listing)
    table = read(assembled, "llvm-dwarfdump", "--debug-line")
    assert {"3", "14", "31", "70000"} <= set(re.findall(r"^0x\w{16} +(\d+)", table, re.M))


@pytest.mark.parametrize("encode", [str, bitcode])
def test_views_and_the_report_name_lines(encode):
    [mir] = gcnback.inspect(encode(INLINED), "gfx1100", after="fold-operands")
    [xor] = [each for each in mir.instructions if each.opcode == "v_xor_b32"]
    assert (xor.origin, xor.line) == ("inner.h:3:9", 4 if encode is str else None)
    assert '"origin":"inner.h:3:9"' in gcnback.report(encode(INLINED), "gfx1100").html


@pytest.mark.parametrize(
    "build", [KINDS["shared"], KINDS["linked"], lambda source: linked(theirs(GFX1100, source))]
)
def test_a_fault_on_the_simulator_names_lines(build):
    source = SOURCE.replace("ATTRIBUTES", "alwaysinline")
    with pytest.raises(gcnback.sim.SimulationError) as caught:
        gcnback.sim.launch(build(source), "k", (1,), (1,), [np.zeros(1, np.uint32), np.uint64(8)])
    assert caught.value.origins == ("inner.h:2:4", "main.c:12:6", "main.c:33:7")
    assert str(caught.value).endswith("inlined at main.c:12:6\n  inlined at main.c:33:7")


def test_scopes_within_scopes_take_bounded_work():
    nested = "!DILexicalBlock(scope: " * 2000 + "!12" + ")" * 2000
    with pytest.raises(gcnback.Unsupported, match="128"):
        GFX942.compile(INLINED.replace("scope: !13", f"scope: {nested}"))
