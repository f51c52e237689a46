"""Linkage, visibility and sections, in the object and in what the linker makes of the listing."""

import io
import re

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import gcnback
from tests.support import GFX942, GFX1100, run_tool
from tests.support.llvm import link
from tests.support.machine_code import assemble, section

MODULE = """
@plain = addrspace(1) global i32 1
@hidden = hidden addrspace(1) global i32 2
@weak = weak addrspace(1) global i32 4, section "settings"
@table = linkonce_odr addrspace(4) constant [2 x i32] [i32 8, i32 9], section "tables"
@blank = internal addrspace(1) global [300 x i32] zeroinitializer, section ".bss.mine", align 256
@kept = internal addrspace(1) global i32 5
@dropped = internal addrspace(1) global i32 6
@other = alias i32, ptr addrspace(1) @plain
@llvm.used = appending global [3 x ptr] [
  ptr addrspacecast (ptr addrspace(1) @kept to ptr), ptr @spare, ptr @k
], section "llvm.metadata"

define internal void @spare() align 1024 { ret void }

define hidden i32 @far(i32 %i) noinline section "cold" {
  %at = getelementptr i32, ptr addrspace(4) @table, i32 %i
  %v = load i32, ptr addrspace(4) %at
  ret i32 %v
}

define weak_odr amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %a = load i32, ptr addrspace(1) @other
  %b = load i32, ptr addrspace(1) @hidden
  %c = load i32, ptr addrspace(1) @weak
  %d = load volatile i32, ptr addrspace(1) @blank
  %e = call i32 @far(i32 %d)
  %ab = or i32 %a, %b
  %ce = or i32 %c, %e
  %all = or i32 %ab, %ce
  store i32 %all, ptr addrspace(1) %out
  ret void
}
"""


@pytest.fixture(params=["object", "listing"])
def binary(request):
    result = GFX1100.compile(MODULE)
    return result.binary if request.param == "object" else link(assemble(GFX1100, result.asm))


def symbols(binary, table):
    """The binding, the section and the address of each."""
    elf = ELFFile(io.BytesIO(binary))
    return {
        s.name: (s["st_info"]["bind"], elf.get_section(s["st_shndx"]).name, s["st_value"])
        for s in elf.get_section_by_name(table).iter_symbols()
        if s.name
    }


def test_code_reaches_every_section(binary):
    out = np.zeros(1, np.int32)
    gcnback.sim.launch(binary, "k", (1,), (1,), [out])
    assert out[0] == 15
    assert b"warning" not in run_tool("llvm-readelf", "--all", "-", stdin=binary)


def test_the_loader_sees_what_is_not_hidden(binary):
    exported = symbols(binary, ".dynsym")
    assert {name: facts[:2] for name, facts in exported.items()} == {
        "plain": ("STB_GLOBAL", ".data"),
        "other": ("STB_GLOBAL", ".data"),
        "weak": ("STB_WEAK", "settings"),
        "table": ("STB_WEAK", "tables"),
        "k": ("STB_WEAK", ".text"),
        "k.kd": ("STB_WEAK", ".rodata"),
    }
    assert exported["other"] == exported["plain"]


def test_the_rest_is_local(binary):
    found = symbols(binary, ".symtab")
    assert {found[name][0] for name in ("hidden", "far", "kept", "spare")} == {"STB_LOCAL"}
    assert found["far"][1] == "cold" and "dropped" not in found
    assert found["spare"][2] % 1024 == found["blank"][2] % 256 == 0


@pytest.mark.parametrize(
    ("gpu", "source"),
    [
        (GFX942, "define amdgpu_kernel void @k(ptr addrspace(1) inreg %p) #0 {"),
        (GFX1100, "define amdgpu_cs void @k(ptr addrspace(1) %p) #0 {"),
    ],
    ids=["kernel", "shader"],
)
def test_the_disassembly_holds_each_instruction_with_its_words(gpu, source):
    source += """store i32 123456, ptr addrspace(1) %p\nret void }
        attributes #0 = { "target-features"="+DumpCode,-promote-alloca" }"""
    binary = gpu.compile(source).binary
    text, code = section(binary, ".AMDGPU.disasm").decode(), section(binary, ".text")
    assert text.startswith("k:\n") and "global_store" in text and "s_endpgm" in text
    words = re.findall(r"\b[0-9A-F]{8}\b", text.rpartition(".p2align")[2])
    assert b"".join(bytes.fromhex(word)[::-1] for word in words) in code and len(words) > 4
    by_argument = gcnback.compile(source.replace("+DumpCode,", ""), gpu.processor, "+DumpCode")
    assert by_argument.binary == binary
