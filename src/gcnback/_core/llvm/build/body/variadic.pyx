"""The convention is LLVM's for AMDGPU, since front ends write the code that walks the list.

The extra arguments lie end to end, each at a multiple of four bytes whatever its own alignment, and
a `byval` one is there itself. A flat pointer to the first follows the fixed arguments. A `va_list`
is such a pointer too.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport constant
from gcnback._core.dag.node cimport INBOUNDS, Access, Node
from gcnback._core.llvm.build.body.memory cimport (
    begin_access, check_pointer, load_at, load_whole, offset_by, store_at, store_whole,
)
from gcnback._core.llvm.build.state cimport MAX_OBJECT_BYTES, Builder, Call, Operand, Type, Value
from gcnback._core.llvm.build.types cimport check_sized, lay_out, new_value, pointer_type
from gcnback._core.llvm.intrinsics.generic.memcpy cimport Transfer, transfer
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport invalid
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    LIST_BYTES = 8


cdef Access access_through(Builder* b, const Type* pointer) noexcept nogil:
    cdef Access access = Access(0, 0, 0, 0, 0, 0, 0)
    begin_access(b, &access, pointer, VARIADIC_ALIGNMENT)
    return access


cdef inline Type* copied_type(const Operand* argument) noexcept nogil:
    return argument.attributes.byval or argument.attributes.byref


cdef uint64_t slot_bytes(Builder* b, Type* type) noexcept nogil:
    check_sized(b, type, b.dag.position)
    lay_out(b, type)
    return align_up(min(type.size, <uint64_t>MAX_OBJECT_BYTES + 1), VARIADIC_ALIGNMENT)


cdef uint64_t variadic_bytes(Builder* b, const Call* call, uint32_t first) noexcept nogil:
    cdef uint64_t total = 0
    cdef uint32_t i
    for i in range(first, call.arity):
        total += slot_bytes(b, copied_type(&call.operands[i]) or call.operands[i].value.type)
    return total


cdef void store_variadic(
    Builder* b, const Call* call, uint32_t first, Node* address
) noexcept nogil:
    cdef Operand slot
    cdef uint32_t i
    private = pointer_type(b, Space.PRIVATE)
    slot.value, slot.attributes.alignment = Value(private, &address), VARIADIC_ALIGNMENT
    for i in range(first, call.arity):
        argument = &call.operands[i]
        copied = copied_type(argument)
        if copied == NULL:
            store_whole(b, address, access_through(b, private), argument.value)
        else:
            transfer(b, Transfer.COPYING, &slot, argument, constant(b.dag, 32, copied.size), False)
        address = offset_by(b, address, slot_bytes(b, copied or argument.value.type), INBOUNDS)


cdef Node* read_list(Builder* b, Value list) noexcept nogil:
    return load_at(b, list.parts[0], 0, LIST_BYTES, access_through(b, list.type))


cdef void write_list(Builder* b, Value list, Node* following) noexcept nogil:
    store_at(b, list.parts[0], 0, following, access_through(b, list.type))


cdef void start_arguments(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    if not b.function.type.is_variadic:
        invalid(b.dag.position, "'llvm.va_start' needs a variadic function")
    write_list(b, call.operands[0].value, b.function.variadic_arguments)


cdef void copy_argument_list(Builder* b, int _, Call* call, Node** out) noexcept nogil:
    write_list(b, call.operands[0].value, read_list(b, call.operands[1].value))


cdef Value build_va_arg(Builder* b, Value list, Type* type) noexcept nogil:
    check_pointer(b, "va_arg", list)
    result = new_value(b, type)
    address = read_list(b, list)
    load_whole(b, address, access_through(b, pointer_type(b, Space.FLAT)), result)
    write_list(b, list, offset_by(b, address, slot_bytes(b, type), 0))
    return result
