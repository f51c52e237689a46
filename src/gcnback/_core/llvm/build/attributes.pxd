"""Checks attributes, and acts on them as policy.table says."""
from libc.stdint cimport int64_t, uint32_t

from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Attributes, Builder, Function, Parameter
from gcnback._core.llvm.build.vocabulary cimport Attribute, Key

cdef enum:
    UNSTATED_NUMBER = -1
    RIVALRIES = 6  # the bits of [rival] in vocabulary.table

# The attribute of one list that has claimed each bit. A list begins with a zeroed one.
cdef struct Claims:
    Attribute holders[RIVALRIES]

# The attribute must suit `value.type`. The front end then sets the alignment, `byval` or `byref`.
cdef extern void add_value_attribute(
    Builder* b, Parameter* value, bint is_result, Claims* claims, Attribute attribute,
    uint32_t position,
) noexcept nogil
cdef extern void add_function_attribute(
    Builder* b, Attributes* attributes, Claims* claims, Attribute attribute, uint32_t position
) noexcept nogil
# The text of the value is NULL if the key stands alone.
cdef extern void add_string_attribute(
    Builder* b, Attributes* attributes, Key key, Name value, uint32_t position
) noexcept nogil
# A string attribute of a parameter or a result comes here.
cdef extern void add_value_string(Builder* b, Key key, uint32_t position) noexcept nogil
cdef extern void merge_groups(Builder* b, Function* function) noexcept nogil
# This hands the attributes of a function, and of its groups, to its DAG and its Kernel.
cdef extern void apply_attributes(Builder* b, Function* function) noexcept nogil
cdef extern bint is_stated(Function* function, Key key) noexcept nogil
# This gives a setting's value as a number. "true", and a key that stands alone, are 1.
cdef extern int64_t stated_number(
    Builder* b, Function* function, Key key, uint32_t otherwise
) noexcept nogil
