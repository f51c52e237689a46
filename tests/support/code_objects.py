"""Sample kernels, and a check of their listings."""

import io

import msgpack
from elftools.elf.elffile import ELFFile

from tests.support.llvm import link
from tests.support.machine_code import assemble, section

KERNELS = """
@tile = addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @empty() { ret void }

define amdgpu_kernel void @count(ptr addrspace(1) %out, i16 %n, ptr addrspace(3) align 8 %l) #0 {
entry:
  %x = call i32 @llvm.amdgcn.workitem.id.y()
  %group = call i32 @llvm.amdgcn.workgroup.id.z()
  br label %loop
loop:
  %i = phi i32 [ %group, %entry ], [ %next, %loop ]
  %slot = getelementptr i32, ptr addrspace(3) @tile, i32 %x
  store volatile i32 %i, ptr addrspace(3) %slot
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %x
  br i1 %more, label %loop, label %done
done:
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %blocks = load i32, ptr addrspace(4) %hidden
  store i32 %blocks, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @"1 odd; \\22name\\22 // #"(i32 %"true") { ret void }

attributes #0 = { "denormal-fp-math-f32"="preserve-sign" "amdgpu-flat-work-group-size"="1,128" }
"""


def metadata(binary):
    return msgpack.unpackb(
        next(ELFFile(io.BytesIO(binary)).get_section_by_name(".note").iter_notes())["n_descdata"]
    )


def descriptors(binary):
    """Without their distance to the code, which depends on the layout."""
    data = section(binary, ".rodata")
    return [data[at : at + 16] + data[at + 24 : at + 64] for at in range(0, len(data), 64)]


def exported(binary):
    symbols = ELFFile(io.BytesIO(binary)).get_section_by_name(".dynsym").iter_symbols()
    return {symbol.name: (symbol["st_info"]["type"], symbol["st_size"]) for symbol in symbols}


def check_listing(gpu, binary, listing):
    theirs = link(assemble(gpu, listing))
    assert section(binary, ".text") == section(theirs, ".text")
    assert descriptors(binary) == descriptors(theirs)
    assert metadata(binary) == metadata(theirs)
    assert exported(binary) == exported(theirs)
    assert binary[:20] + binary[48:52] == theirs[:20] + theirs[48:52]  # identity and flags
