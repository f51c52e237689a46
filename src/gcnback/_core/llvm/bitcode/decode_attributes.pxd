"""Decodes groups of attributes, and the lists of groups that functions and calls name."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.llvm.bitcode.bitstream cimport Cursor, Record
from gcnback._core.llvm.bitcode.state cimport AttributeGroup, Decoder
from gcnback._core.llvm.build.state cimport Attributes, Parameter

# The place of a parameter is one more than its index.
cdef enum:
    RESULT_PLACE = 0

cdef extern void decode_attribute_groups(Decoder* d, Cursor block) noexcept nogil
cdef extern void decode_attribute_lists(Decoder* d, Cursor block) noexcept nogil
# The operand is one more than the number of a list, or 0 for an empty one.
cdef extern Record attribute_list(Decoder* d, uint64_t operand) noexcept nogil
# This refuses a group for a parameter beyond so many.
cdef extern AttributeGroup* take_group(Decoder* d, Record* list, uint32_t arity) noexcept nogil
cdef extern Attributes* function_group(Decoder* d, AttributeGroup* group) noexcept nogil
# The value has a type, a position and nothing else yet.
cdef extern void apply_value_group(
    Decoder* d, AttributeGroup* group, Parameter* value
) noexcept nogil


cdef inline bint is_function_group(const AttributeGroup* group) noexcept nogil:
    return group.place == 0xFFFFFFFFU
