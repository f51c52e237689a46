"""PAL's metadata: what the front end wrote, with what only the back end knows added to it."""
from libc.stdint cimport uint32_t

from gcnback._core.code.function cimport Routine
from gcnback._core.module.module cimport Module
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.msgpack cimport Item

cdef extern Item* pal_document(Module* module, Vec[Routine*]* routines) noexcept nogil
# In the format before version 2: a register's number, then its value, and so on.
cdef extern void pal_pairs(
    Module* module, Vec[Routine*]* routines, Vec[uint32_t]* words
) noexcept nogil
