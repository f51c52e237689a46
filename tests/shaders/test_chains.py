"""Compute shaders that jump to each other."""

import re

import numpy as np
import pytest

import gcnback
from tests.support import GFX1030, GFX1100, GFX1100_W64, GFX1200
from tests.support.shaders import PAL, under

ARGUMENTS = "ptr inreg %next, i32 inreg %lanes, i32 inreg %s, i32 %a, i32 %b"


def jump(scalar="%s", vectors="{ i32, i32 } %pair", flags="i32 0", lanes="i32 %lanes"):
    return f"""call void (ptr, {lanes[:3]}, i32, {{ i32, i32 }}, i32, ...) @llvm.amdgcn.cs.chain(
      ptr %next, {lanes}, i32 inreg {scalar}, {vectors}, {flags})
      unreachable"""


def link(body, convention="amdgpu_cs_chain", attributes="", **how):
    """The body defines %x and %y, which are passed on."""
    return under(PAL, f"""define {convention} void @link({ARGUMENTS}) {attributes} {{
    entry:
      {body}
      %half = insertvalue {{ i32, i32 }} poison, i32 %x, 0
      %pair = insertvalue {{ i32, i32 }} %half, i32 %y, 1
      {jump(**how)}
    }}""")  # fmt: skip


def lines_of(result):
    return re.findall(r"^\s+((?:s|v|scratch)_[^;\n]*?)\s*(?:;.*)?$", result.asm, re.MULTILINE)


SUMS = "%x = add i32 %a, %s\n%y = xor i32 %b, 5"


@pytest.mark.parametrize("gpu", [GFX1030, GFX1100, GFX1200], ids=str)
def test_a_link_takes_and_passes_its_arguments_from_s0_and_v8(gpu):
    result = gpu.compile(link(SUMS))
    lines = lines_of(result)
    code = "\n".join(lines)
    assert lines[0].startswith("s_wait") and ".shader_functions" in result.asm
    total = re.search(r"v_add\w+ (v\d+), s3, v8", code)[1]
    assert total == "v8" or re.search(rf"mov_b32\w* v8, {total}", code)
    assert re.search(r"s_mov_b32 s0, s3\n(.*\n)*s_mov_b32 exec_lo, s2\n(.*\n)*s_setpc_b64", code)


def test_a_link_that_preserves_restores_what_it_does_not_pass_on():
    body = f'call void asm sideeffect "", "~{{v20}}"()\n{SUMS}'
    code = "\n".join(lines_of(GFX1100.compile(link(body, "amdgpu_cs_chain_preserve"))))
    assert re.findall(r"scratch_load_b32 (v\d+)", code) == ["v20"]
    assert "scratch" not in "".join(lines_of(GFX1100.compile(link(body))))
    with pytest.raises(gcnback.Unsupported, match="needs scratch"):
        GFX1030.compile(link(body, "amdgpu_cs_chain_preserve"))


def test_the_inactive_lanes_of_an_argument_are_read_for_the_whole_wave():
    body = """%all = call i32 @llvm.amdgcn.set.inactive.chain.arg(i32 %a, i32 %b)
      %moved = call i32 @llvm.amdgcn.mov.dpp(i32 %all, i32 177, i32 15, i32 15, i1 true)
      %x = call i32 @llvm.amdgcn.strict.wwm(i32 %moved)
      %y = add i32 %a, 1"""
    code = "\n".join(lines_of(GFX1100.compile(link(body))))
    copy = re.search(r"s_or_saveexec_b32 s\d+, -1\n(?:s_.*\n)*v_mov_b32\w* v(\d+), v9\n", code)
    assert int(copy[1]) < 8 or f"scratch_load_b32 v{copy[1]}," in code


@pytest.mark.parametrize("gpu", [GFX1100, GFX1100_W64], ids=str)
def test_init_whole_wave_turns_all_lanes_on(gpu):
    source = """define amdgpu_cs void @main(ptr addrspace(1) inreg %out) {
      %was_on = call i1 @llvm.amdgcn.init.whole.wave()
      %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
      %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
      %at = getelementptr i32, ptr addrspace(1) %out, i32 %lane
      %x = select i1 %was_on, i32 1, i32 2
      store i32 %x, ptr addrspace(1) %at
      ret void
    }"""
    out = np.zeros(gpu.wave_size, np.uint32)
    binary = gpu.compile(under(PAL, source)).binary
    gcnback.sim.shade(binary, "main", [], np.arange(gpu.wave_size) < 5, gpu.wave_size, sgprs=[out])
    assert list(out) == [1] * 5 + [2] * (gpu.wave_size - 5)


@pytest.mark.parametrize("gpu", [GFX1100, GFX1200], ids=str)
def test_lanes_wait_with_their_arguments_for_a_later_link(gpu):
    """Only the low half of the wave runs the middle link. It reads the high half's argument."""
    parameters = "ptr addrspace(1) inreg %out, i32 %a"
    chain = "call void (ptr, i32, ptr addrspace(1), i32, i32, ...) @llvm.amdgcn.cs.chain"
    source = f"""
    define amdgpu_cs void @main({parameters}) {{
      %room = alloca [16 x i32], addrspace(5) ; A driver gives the links their scratch.
      store volatile i32 0, ptr addrspace(5) %room
      %x = add i32 %a, 100
      {chain}(ptr @middle, i32 65535, ptr addrspace(1) inreg %out, i32 %x, i32 0)
      unreachable
    }}
    define internal amdgpu_cs_chain void @middle({parameters}) {{
      %all = call i32 @llvm.amdgcn.set.inactive.chain.arg(i32 %a, i32 %a)
      %swapped = call i32 @llvm.amdgcn.permlanex16(
        i32 poison, i32 %all, i32 1985229328, i32 -19088744, i1 false, i1 false)
      %other = call i32 @llvm.amdgcn.strict.wwm(i32 %swapped)
      %x = add i32 %other, 1000
      {chain}(ptr @last, i32 -1, ptr addrspace(1) inreg %out, i32 %x, i32 0)
      unreachable
    }}
    define internal amdgpu_cs_chain void @last({parameters}) {{
      %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
      %at = getelementptr i32, ptr addrspace(1) %out, i32 %lane
      store i32 %a, ptr addrspace(1) %at
      ret void
    }}"""
    out, lanes = np.zeros(32, np.uint32), np.arange(32, dtype=np.uint32)
    gcnback.sim.shade(
        gpu.compile(under(PAL, source)).binary, "main", [lanes], None, 32, sgprs=[out]
    )
    assert list(out) == [*range(1116, 1132), *range(116, 132)]


DYNAMIC = '"amdgpu-dynamic-vgpr-block-size"="16"'
VERSION_3 = """
!amdgpu.pal.metadata.msgpack = !{!0}
!0 = !{!"\\81\\AEamdpal.version\\92\\03\\00"}"""


def test_a_chain_that_gets_no_vgprs_goes_to_the_fallback():
    flags = "i32 1, i32 inreg 64, i32 inreg -1, ptr @link"
    code = "\n".join(lines_of(GFX1200.compile(link(SUMS, attributes=DYNAMIC, flags=flags))))
    pattern = r"s_alloc_vgpr.*s_cselect_b64 (s\[\d+:\d+\]).*s_cselect_b32 exec_lo.*s_setpc_b64 \1"
    assert re.search(pattern, code, re.DOTALL)


def test_dynamic_vgprs_keep_the_start_of_scratch():
    source = link(SUMS, "amdgpu_cs", DYNAMIC) + VERSION_3
    listing = GFX1200.compile(source).asm
    assert re.search(r"\.dynamic_vgpr_en:\s+true", listing)
    assert re.search(r"\.dynamic_vgpr_saved_count:\s+(112|0x70)\b", listing)
    assert re.search(r"\.scratch_memory_size:\s+(448|0x1c0)\b", listing)
    with pytest.raises(gcnback.Unsupported, match="on gfx12"):
        GFX1100.compile(source)
    with pytest.raises(gcnback.Unsupported, match="starts with a block of 16"):
        GFX1200.compile(source.replace("entry:", 'entry: call void asm sideeffect "", "~{v20}"()'))
