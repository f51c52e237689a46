"""The labels of one statement of inline assembly. They cut its code into numbered pieces."""
from libc.stdint cimport uint32_t

from gcnback._core.support.arena cimport Vec
from gcnback._core.target.asm.parse_operands cimport Cursor
from gcnback._core.target.isa.inst cimport Inst

# A label, or a branch to one.
cdef struct Place:
    const char* name
    uint32_t piece  # A label starts it, and a branch ends it.
    uint32_t index  # of a branch, among the instructions

cdef struct Labels:
    Vec[Inst]* code
    Vec[Place] defined
    Vec[Place] wanted
    uint32_t piece

# These append to the code. The first takes the labels that open a line, if any do.
cdef extern void accept_labels(Cursor* c, Labels* labels) noexcept nogil
cdef extern void read_branch(Cursor* c, Labels* labels, const Inst* branch) noexcept nogil
# This gives each branch the distance of its target, in pieces.
cdef extern void resolve_labels(Cursor* c, Labels* labels) noexcept nogil
