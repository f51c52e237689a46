"""Machine code on physical registers, between register allocation and the file."""
from libc.stdint cimport uint32_t

from gcnback._core.module.module cimport Module
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.target.abi.kernel cimport Kernel
from gcnback._core.target.isa.inst cimport Inst
from gcnback._core.target.processor cimport Target

# Passes rewrite these lists. The instructions stay where they were made.
ctypedef Vec[Inst*] Insts

# Only the last instruction may branch, and `target_block` says where to.
# Control falls into the next block unless that is s_branch, s_endpgm or s_setpc_b64.
cdef struct CodeBlock:
    Insts insts

cdef struct Routine:
    Arena* arena
    const Target* target
    Kernel* kernel  # of a function too, for its name and its registers
    Vec[CodeBlock] blocks
    Module* module
