"""Machine code on physical registers, between register allocation and the file."""
from gcnback._core.isa.inst cimport Inst
from gcnback._core.isa.kernel cimport Kernel
from gcnback._core.isa.target cimport Target
from gcnback._core.support.arena cimport Arena, Vec

# Only the last instruction may branch, and its mods.imm is then the index of the target block.
# Control falls into the next block unless that instruction is s_branch or s_endpgm.
cdef struct CodeBlock:
    Vec[Inst] insts

cdef struct Routine:
    Arena* arena
    const Target* target
    Kernel* kernel
    Vec[CodeBlock] blocks
