"""The lowerings that graphics_intrinsics.table names."""
from gcnback._core.dag.node cimport Node
from gcnback._core.reader.signatures cimport Call
from gcnback._core.reader.state cimport Reader

cdef int ring_table(Reader* r, int detail, Call* call, Node** out) except -1 nogil
# PAL's front end completes 32-bit pointers with its high half.
cdef int program_counter(Reader* r, int detail, Call* call, Node** out) except -1 nogil
cdef int export_channels(Reader* r, int detail, Call* call, Node** out) except -1 nogil
cdef int export_pairs(Reader* r, int detail, Call* call, Node** out) except -1 nogil
cdef int export_row(Reader* r, int detail, Call* call, Node** out) except -1 nogil
# Before gfx11, an instruction reads the attribute from LDS itself.
cdef int interpolate(Reader* r, int op, Call* call, Node** out) except -1 nogil
# From gfx11 on, one loads it across the lanes of each quad, and others apply the weights.
cdef int load_parameter(Reader* r, int op, Call* call, Node** out) except -1 nogil
cdef int weigh(Reader* r, int op, Call* call, Node** out) except -1 nogil
