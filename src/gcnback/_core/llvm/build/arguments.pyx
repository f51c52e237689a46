from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport constant, leaf, make, make2
from gcnback._core.dag.node cimport INBOUNDS, Dag, NodePointer, Op, Passing
from gcnback._core.llvm.build.convention cimport (
    describe_copy, in_vgprs, new_parameter, returns_in_memory, unpack,
)
from gcnback._core.llvm.build.scalars cimport cast_space, scatter
from gcnback._core.llvm.build.shaders cimport in_shader, shader_argument
from gcnback._core.llvm.build.state cimport MAX_OBJECT_BYTES, Kind, Type
from gcnback._core.llvm.build.types cimport lay_out, new_parts, stored_bytes
from gcnback._core.llvm.text.names cimport c_string
from gcnback._core.support.bits cimport align_up, bit_length
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Argument, Input, Kernel, Space


cdef Node* argument_address(Dag* dag, uint32_t offset) noexcept nogil:
    start = leaf(dag, Op.INPUT, 64, Input.KERNARG_PTR)
    return make2(dag, Op.PTR_ADD, 64, start, constant(dag, 64, offset), 0, INBOUNDS)


cdef void find_result_address(Reader* r) noexcept nogil:
    if not r.function.is_kernel and returns_in_memory(r, r.function.type.element):
        r.function.result_address = new_parameter(r.dag, in_vgprs(32))


cdef void receive(Reader* r, const Parameter* parameter, Node** out) noexcept nogil:
    cdef Passing copy
    words = &r.dag.signature.words
    cdef uint32_t first = words.size, i
    if parameter.byval != NULL:
        describe_copy(r, parameter, &copy)
        out[0] = cast_space(r, new_parameter(r.dag, copy), Space.PRIVATE, parameter.type.space)
        return
    unpack(r, parameter.type, NULL, out)
    for i in range(first, words.size):
        words.items[i].prefers_sgprs = parameter.is_inreg


cdef Node** parameter_value(Reader* r, const Parameter* parameter) noexcept nogil:
    if in_shader(r):
        return shader_argument(r, parameter)
    cdef Type* type = parameter.type
    cdef Node** parts = new_parts(r, type)
    cdef uint32_t offset
    if not r.function.is_kernel:
        receive(r, parameter, parts)
        return parts
    offset = add_argument(r, parameter)
    if parameter.byref != NULL:
        parts[0] = cast_space(r, argument_address(r.dag, offset), Space.CONSTANT, type.space)
    elif type.kind == Kind.POINTER and type.bits <= 64:
        parts[0] = make(r.dag, Op.ARGUMENT, type.bits, 0, NULL, offset, parameter.flags)
        parts[0] = cast_space(r, parts[0], r.dag.kernel.entry.arguments.back().space, type.space)
    else:
        for field in type.fields:
            read_field(r, offset + field.offset, field.type, parts + field.first_part)
    return parts


cdef int add_argument(Reader* r, const Parameter* parameter) noexcept nogil:
    """Returns its offset."""
    cdef Kernel* kernel = r.dag.kernel
    cdef Type* type = parameter.byref if parameter.byref != NULL else parameter.type
    cdef Argument argument = Argument(NULL, 0, 0, 0, 0, False, Space.FLAT)
    if parameter.byval != NULL:
        invalid(parameter.position, "a kernel's argument cannot be 'byval': use 'byref'")
    lay_out(r, type)
    argument.alignment = type.alignment
    if parameter.byref != NULL:
        argument.alignment = parameter.alignment or type.alignment
    elif type.kind == Kind.POINTER and type.bits <= 64:
        argument.is_pointer = True
        argument.space = <Space>type.space if type.space else Space.GLOBAL
        if type.space == Space.LDS:
            argument.pointee_alignment = max(parameter.alignment, 1U)
    cdef uint64_t offset = align_up(kernel.entry.argument_bytes, argument.alignment)
    if offset + type.size > MAX_OBJECT_BYTES:
        unsupported(parameter.position, r.arena.format(
            "the arguments of @%s take more than the limit of %d bytes",
            kernel.name, <int>MAX_OBJECT_BYTES,
        ))
    if parameter.is_named and parameter.name.length:
        argument.name = c_string(r, &parameter.name)
    if parameter.is_inreg and kernel.entry.inreg_bytes == kernel.entry.argument_bytes:
        kernel.entry.inreg_bytes = offset + type.size
    argument.offset = offset
    argument.size = type.size
    kernel.entry.argument_bytes = offset + type.size
    kernel.entry.arguments.push(r.arena, argument)
    return offset


cdef void read_field(Reader* r, uint32_t offset, const Type* type, Node** out) noexcept nogil:
    """A leaf for each element if that can be. Else whole leaves, which padding leaves room for."""
    cdef uint32_t bits = type.scalar.bits, bytes = stored_bytes(type), i
    cdef uint32_t step = bits // 8 if bits in (8, 16, 32, 64) else 1U << bit_length(bytes - 1)
    step = min(step, 8U)
    cdef uint32_t count = (bytes + step - 1) // step
    cdef Node** leaves = r.arena.make[NodePointer](count)
    for i in range(count):
        leaves[i] = leaf(r.dag, Op.ARGUMENT, 8 * step, offset + i * step)
    scatter(r, leaves, type, out)


cdef Node* hidden_arguments(Reader* r) noexcept nogil:
    cdef Dag* dag = r.dag
    if r.code_object_version == 4:
        unsupported(dag.position, "the hidden arguments of code object version 4 are not supported")
    return leaf(dag, Op.HIDDEN_ARGUMENTS, 64, 0)
