"""Finds the values that instructions name.

An operand counts back from the value that is being defined, modulo 2**32. Taking an operand and
building it are two steps, so that nodes are made in the order in which text names them.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.llvm.bitcode.bitstream cimport Record
from gcnback._core.llvm.bitcode.decode_constants cimport constant_index, constant_value
from gcnback._core.llvm.bitcode.state cimport Decoder, damaged, here, take, take_type
from gcnback._core.llvm.build.body.locals cimport use_address, use_local
from gcnback._core.llvm.build.body.spaces cimport stated_type
from gcnback._core.llvm.build.constants cimport check_constant
from gcnback._core.llvm.build.state cimport Index, Local, Type, Value

cdef struct Use:
    uint32_t number
    Type* type
    Local* local  # This is NULL for a constant.


cdef inline Use use_of(Decoder* d, uint32_t number, Type* type) noexcept nogil:
    if number >= d.values.size:
        if number - d.values.size >= d.instructions.size:
            damaged(d, "a value is not defined")
        return Use(number, type, d.locals + d.parameter_count + (number - d.values.size))
    if number - d.first_parameter < d.parameter_count:
        return Use(number, type, d.locals + (number - d.first_parameter))
    return Use(number, type, NULL)


cdef inline Use take_use(Decoder* d, Record* record, Type* type) noexcept nogil:
    return use_of(d, d.next_value - <uint32_t>take(d, record), type)


cdef inline Use take_typed_use(Decoder* d, Record* record) noexcept nogil:
    """The type follows only if the value is defined further down."""
    use = take_use(d, record, NULL)
    if use.local == NULL:
        use.type = d.values[use.number].type
    elif use.number < d.next_value:
        use.type = stated_type(d.b, use.local)
    else:
        use.type = take_type(d, record)
    return use


cdef inline Value value_of(Decoder* d, Use use) noexcept nogil:
    if use.local != NULL:
        return Value(use.type, use_local(d.b, use.local, use.type, here(d)))
    value = constant_value(d, use.number)
    if value.type != use.type:
        check_constant(d.b, value, use.type, here(d))
    return value


cdef inline Value address_of(Decoder* d, Use use) noexcept nogil:
    """The type of the result may be one that only passes for flat."""
    return value_of(d, use) if use.local == NULL else use_address(d.b, use.local, use.type, here(d))


cdef inline Value take_value(Decoder* d, Record* record, Type* type) noexcept nogil:
    return value_of(d, take_use(d, record, type))


cdef inline Value take_typed(Decoder* d, Record* record) noexcept nogil:
    return value_of(d, take_typed_use(d, record))


cdef inline Index take_index(Decoder* d, Record* record) noexcept nogil:
    use = take_typed_use(d, record)
    if use.local == NULL:
        return constant_index(d, use.number)
    return Index(value_of(d, use), 0, here(d))
