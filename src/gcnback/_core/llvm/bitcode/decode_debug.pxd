"""Decodes the debug metadata that a line table needs, and no other."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.llvm.bitcode.bitstream cimport Record
from gcnback._core.llvm.bitcode.state cimport Decoder
from gcnback._core.module.debug_info cimport DebugKind, DebugNode

# The records of the other kinds need not be kept.
cdef extern DebugKind debug_kind_of(uint32_t code) noexcept nogil
cdef extern const DebugNode* decode_debug_node(Decoder* d, uint64_t number) noexcept nogil
# The record follows an instruction.
cdef extern const DebugNode* decode_location(Decoder* d, const Record* record) noexcept nogil
