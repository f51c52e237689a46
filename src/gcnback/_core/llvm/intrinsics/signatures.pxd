"""Finds an intrinsic in tables/*.table, and checks a call against its row."""
from libc.stdint cimport uint16_t, uint32_t, uint64_t, uint8_t

from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.body.scalars cimport gather
from gcnback._core.llvm.build.names cimport Lexicon
from gcnback._core.llvm.build.state cimport Builder, Call, Symbol, Type
from gcnback._core.support.bits cimport ones

include "intrinsics.pxi"

cdef extern from "intrinsics.hpp" nogil:
    enum:
        LONGEST_INTRINSIC
    struct Intrinsic:
        uint8_t is_refused
        uint8_t is_dropped
        uint8_t widths  # the sum of the widths that the overloaded scalar may have, or 0 for any
        uint8_t is_family  # it stands for every name that starts so
        uint16_t immediates  # a bit for each operand that must be a constant
        uint8_t result_count
        uint8_t arity
        uint8_t optional  # So many of the last operands may be left out.
        uint32_t results[2]
        uint32_t operands[11]
    const Intrinsic INTRINSICS[]
    const Lexicon INTRINSIC_NAMES  # their values are rows


# This gives its row, and refuses one that is unknown.
cdef extern int find_intrinsic(Builder* b, Symbol* callee, uint32_t position) noexcept nogil
# This sets `overloaded`, and leaves out of `arity` what the signature's `...` stands for.
cdef extern void check_signature(Builder* b, const Intrinsic* row, Call* call) noexcept nogil
# This refuses a constant operand that is above `most`.
cdef extern void check_range(
    Builder* b, const Call* call, uint32_t index, uint64_t most
) noexcept nogil

cdef extern void check_availability(Builder* b, int row, const Call* call) noexcept nogil
cdef extern void lacks_intrinsic(Builder* b, const Symbol* callee, uint32_t position) noexcept nogil
# The first is for a type that makes the IR invalid, and the second for one that is not supported.
cdef extern void lacks_type(Builder* b, const Call* call, const Type* type) noexcept nogil
cdef extern void refuse_overload(Builder* b, const Call* call, const Type* type) noexcept nogil
# This is for what a signature cannot say: it calls the IR invalid unless the operands fit.
cdef extern void require_fit(Builder* b, const Call* call, bint do_fit) noexcept nogil


cdef inline Node* operand(const Call* call, uint32_t index) noexcept nogil:
    return call.operands[index].value.parts[0]


cdef inline uint64_t operand_field(const Call* call, uint32_t index, uint32_t bits) noexcept nogil:
    """Gives the low bits of a constant operand. LLVM drops the others too."""
    return operand(call, index).imm & ones(bits)


cdef inline uint32_t total_bits(const Type* type) noexcept nogil:
    return type.parts * type.scalar.bits


cdef inline Node* whole_operand(Builder* b, const Call* call, uint32_t index) noexcept nogil:
    value = &call.operands[index].value
    return gather(b, value.parts, 0, total_bits(value.type))
