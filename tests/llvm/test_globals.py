"""Variables in global and constant memory: their initializers, addresses and symbols."""

import io

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import gcnback
from tests.support.llvm import link
from tests.support.machine_code import assemble

VARIABLES = """
%Links = type { i8, [2 x ptr addrspace(1)] }
@squares = internal addrspace(4) constant [4 x i32] [i32 0, i32 1, i32 4, i32 9], align 256
@text = private addrspace(4) constant [3 x i8] c"abc"
@counts = addrspace(1) global [4 x i32] [i32 10, i32 20, i32 30, i32 40]
@zeros = internal addrspace(1) global [100000 x i32] zeroinitializer
@unused = internal addrspace(1) global i32 5
@links = internal addrspace(4) constant %Links {
  i8 7,
  [2 x ptr addrspace(1)] [
    ptr addrspace(1) @counts,
    ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @counts, i64 3)
  ]
}

define amdgpu_kernel void @read(ptr addrspace(1) %out) {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = and i32 %x, 1
  %p0 = getelementptr i32, ptr addrspace(4) @squares, i32 %x
  %square = load i32, ptr addrspace(4) %p0
  %p1 = getelementptr i8, ptr addrspace(4) @text, i32 %odd
  %byte = load i8, ptr addrspace(4) %p1
  %letter = zext i8 %byte to i32
  %p2 = getelementptr %Links, ptr addrspace(4) @links, i32 0, i32 1, i32 %odd
  %link = load ptr addrspace(1), ptr addrspace(4) %p2
  %count = load i32, ptr addrspace(1) %link
  %far = mul i32 %x, 33333
  %p3 = getelementptr i32, ptr addrspace(1) @zeros, i32 %far
  %before = atomicrmw add ptr addrspace(1) %p3, i32 %count monotonic
  %after = load volatile i32, ptr addrspace(1) %p3
  %sum = add i32 %before, %after
  %address = ptrtoint ptr addrspace(4) %p0 to i32
  %low = and i32 %address, 255
  %v0 = insertelement <4 x i32> poison, i32 %square, i32 0
  %v1 = insertelement <4 x i32> %v0, i32 %letter, i32 1
  %v2 = insertelement <4 x i32> %v1, i32 %sum, i32 2
  %v3 = insertelement <4 x i32> %v2, i32 %low, i32 3
  %slot = getelementptr <4 x i32>, ptr addrspace(1) %out, i32 %x
  store <4 x i32> %v3, ptr addrspace(1) %slot
  ret void
}
"""

EXTERNAL = """
@elsewhere = external addrspace(1) global i32
@never_named = external addrspace(1) global i32
@pointer = addrspace(1) global ptr addrspace(1)
  getelementptr (i8, ptr addrspace(1) @elsewhere, i64 8)

define amdgpu_kernel void @write() {
  store i32 1, ptr addrspace(1) @elsewhere
  ret void
}
"""


def symbols(binary, table):
    section = ELFFile(io.BytesIO(binary)).get_section_by_name(table)
    return {symbol.name: symbol for symbol in section.iter_symbols() if symbol.name}


@pytest.fixture(params=["object", "listing"])
def build(request, gpu):
    def build(source):
        result = gpu.compile(source)
        return result.binary if request.param == "object" else link(assemble(gpu, result.asm))

    return build


def test_a_kernel_reads_every_kind_of_variable(build):
    out = np.zeros((4, 4), np.int32)
    gcnback.sim.launch(build(VARIABLES), "read", (1, 1, 1), (4, 1, 1), [out])
    assert out.tolist() == [[0, 97, 10, 0], [1, 98, 40, 4], [4, 97, 10, 8], [9, 98, 40, 12]]


def test_linkage_decides_which_symbols_a_loader_sees(build):
    binary = build(VARIABLES)
    assert symbols(binary, ".dynsym").keys() == {"read", "read.kd", "counts"}
    assert "squares" in symbols(binary, ".symtab")
    assert "unused" not in symbols(binary, ".symtab")
    assert len(binary) < 20_000  # zeros take no room


def test_the_loader_supplies_an_external_address(build):
    elf = ELFFile(io.BytesIO(build(EXTERNAL)))
    names = elf.get_section_by_name(".dynsym")
    wanted = {
        (names.get_symbol(entry["r_info_sym"]).name, entry["r_info_type"], entry["r_addend"])
        for entry in elf.get_section_by_name(".rela.dyn").iter_relocations()
    }
    assert wanted == {("elsewhere", 3, 0), ("elsewhere", 3, 8)}
    assert names.get_symbol_by_name("never_named") is None
