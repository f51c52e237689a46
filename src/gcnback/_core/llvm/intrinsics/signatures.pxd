"""Finds an intrinsic in intrinsics.table, and checks a call against its row."""
from libc.stdint cimport uint16_t, uint32_t, uint8_t

from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.names cimport Lexicon
from gcnback._core.llvm.build.state cimport Builder, Call, Symbol

include "intrinsics.pxi"

cdef extern from "intrinsics.hpp" nogil:
    enum:
        LONGEST_INTRINSIC
    struct Intrinsic:
        uint8_t lowering
        uint8_t is_family  # it stands for every name that starts so
        uint16_t immediates  # a bit for each operand that must be a constant
        uint8_t result_count
        uint8_t arity
        uint32_t results[2]
        uint32_t operands[12]
    const Intrinsic INTRINSICS[]
    const Lexicon INTRINSIC_NAMES  # their values are rows


# Its row. Refuses one that is unknown, or that the processor lacks.
cdef extern int find_intrinsic(Builder* b, Symbol* callee, uint32_t position) noexcept nogil
# Sets `overloaded`, and leaves out of `arity` what the signature's `...` stands for.
cdef extern void check_signature(Builder* b, const Intrinsic* row, Call* call) noexcept nogil


cdef inline Node* operand(const Call* call, uint32_t index) noexcept nogil:
    return call.operands[index].value.parts[0]
