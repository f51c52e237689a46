"""Lists metadata, and decodes the nodes that the builder wants."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.bitcode.bitstream cimport Cursor, Record
from gcnback._core.llvm.bitcode.state cimport Decoder
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Symbol

cdef extern void list_metadata(Decoder* d, Cursor block, bint is_outline) noexcept nogil
# This hands over named metadata, and the attachments of the variables that are declared.
cdef extern void deliver_metadata_roots(Decoder* d) noexcept nogil
# This is for a variable of a library, which is declared later.
cdef extern void deliver_late_attachments(Decoder* d, uint32_t number) noexcept nogil
# The record is kept, and holds pairs of a kind and a node. The owner of an instruction's is NULL.
cdef extern void deliver_attachments(Decoder* d, Symbol* owner, Record pairs) noexcept nogil
# This gives the string that opens a tuple, or else an empty one.
cdef extern Name decode_first_string(Decoder* d, uint32_t number) noexcept nogil
