"""PAL's metadata: what the front end wrote, with what only the back end knows added to it."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport Module
from gcnback._core.emit.document cimport Item
from gcnback._core.emit.program cimport Routine
from gcnback._core.support.arena cimport Vec

cdef Item* pal_document(Module* module, Vec[Routine*]* routines) except NULL nogil
# In the format before version 2: a register's number, then its value, and so on.
cdef int pal_pairs(Module* module, Vec[Routine*]* routines, Vec[uint32_t]* words) except -1 nogil
