from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport constant, leaf, make, make2
from gcnback._core.dag.node cimport INBOUNDS, NOALIAS, Dag, Node, NodePointer, Op, Passing
from gcnback._core.llvm.build.abi.convention cimport (
    describe_copy, describe_words, in_vgprs, new_parameter, returns_in_memory, unpack,
)
from gcnback._core.llvm.build.abi.shaders cimport in_shader, shader_argument
from gcnback._core.llvm.build.body.scalars cimport cast_space, scatter
from gcnback._core.llvm.build.state cimport (
    MAX_OBJECT_BYTES, Builder, Kind, Parameter, Type, c_string,
)
from gcnback._core.llvm.build.types cimport lay_out, new_parts, stored_bytes
from gcnback._core.support.bits cimport align_up, bit_length
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Argument, Input, Kernel, Space


cdef Node* argument_address(Dag* dag, uint32_t offset) noexcept nogil:
    start = leaf(dag, Op.INPUT, 64, Input.KERNARG_PTR)
    return make2(dag, Op.PTR_ADD, 64, start, constant(dag, 64, offset), 0, INBOUNDS)


cdef void find_result_address(Builder* b) noexcept nogil:
    if not b.function.is_kernel and returns_in_memory(b, b.function.type.element):
        b.function.result_address = new_parameter(b.dag, in_vgprs(32))


cdef void find_variadic_arguments(Builder* b) noexcept nogil:
    if b.function.type.is_variadic:
        b.function.variadic_arguments = new_parameter(b.dag, in_vgprs(64))


cdef void receive(Builder* b, const Parameter* parameter, Node** out) noexcept nogil:
    cdef Passing copy
    words = &b.dag.signature.words
    cdef uint32_t first = words.size
    if parameter.byval != NULL:
        describe_copy(b, parameter, &copy)
        out[0] = cast_space(b, new_parameter(b.dag, copy), Space.PRIVATE, parameter.type.space)
        return
    unpack(b, parameter.type, NULL, out)
    if parameter.type.kind == Kind.POINTER and out[0].op == Op.FORMAL:
        out[0].flags = parameter.flags & NOALIAS
    describe_words(parameter.type, parameter, words.items + first)


cdef Node** parameter_value(Builder* b, const Parameter* parameter) noexcept nogil:
    if in_shader(b):
        return shader_argument(b, parameter)
    cdef Type* type = parameter.type
    cdef Node** parts = new_parts(b, type)
    cdef uint32_t offset
    if not b.function.is_kernel:
        receive(b, parameter, parts)
        return parts
    offset = add_argument(b, parameter)
    if parameter.byref != NULL:
        parts[0] = cast_space(b, argument_address(b.dag, offset), Space.CONSTANT, type.space)
    elif type.kind == Kind.POINTER and type.bits <= 64:
        parts[0] = make(b.dag, Op.ARGUMENT, type.bits, 0, NULL, offset, parameter.flags)
        if type.bits == 64:  # So the scalar unit may load what is narrower than a dword.
            parts[0].known_zero |= max(parameter.alignment, 1U) - 1
        parts[0] = cast_space(b, parts[0], b.dag.kernel.entry.arguments.back().space, type.space)
    else:
        for field in type.fields:
            read_field(b, offset + field.offset, field.type, parts + field.first_part)
    return parts


cdef int add_argument(Builder* b, const Parameter* parameter) noexcept nogil:
    """Returns its offset."""
    cdef Kernel* kernel = b.dag.kernel
    cdef Type* type = parameter.byref if parameter.byref != NULL else parameter.type
    cdef Argument argument = Argument(NULL, 0, 0, 0, 0, False, Space.FLAT, NULL, NULL)
    if parameter.byval != NULL:
        invalid(parameter.position, "a kernel's argument cannot be 'byval': use 'byref'")
    lay_out(b, type)
    argument.alignment = type.alignment
    if parameter.byref != NULL:
        argument.alignment = parameter.alignment or type.alignment
    elif type.kind == Kind.POINTER and type.bits <= 64:
        argument.is_pointer = True
        argument.space = type.space or <uint32_t>Space.GLOBAL
        if type.space == Space.LDS:
            argument.pointee_alignment = max(parameter.alignment, 1U)
    cdef uint64_t offset = align_up(kernel.entry.argument_bytes, argument.alignment)
    if offset + type.size > MAX_OBJECT_BYTES:
        unsupported(parameter.position, b.arena.format(
            "the arguments of @%s take more than the limit of %d bytes",
            kernel.name, <int>MAX_OBJECT_BYTES,
        ))
    if parameter.is_named and parameter.name.length:
        argument.name = c_string(b, &parameter.name)
    if parameter.is_inreg and kernel.entry.inreg_bytes == kernel.entry.argument_bytes:
        kernel.entry.inreg_bytes = offset + type.size
    argument.offset = offset
    argument.size = type.size
    kernel.entry.argument_bytes = offset + type.size
    kernel.entry.arguments.push(b.arena, argument)
    return offset


cdef void read_field(Builder* b, uint32_t offset, const Type* type, Node** out) noexcept nogil:
    """A leaf for each element if that can be. Else whole leaves, which padding leaves room for."""
    cdef uint32_t bits = type.scalar.bits, bytes = stored_bytes(type), i
    cdef uint32_t step = bits // 8 if bits in (8, 16, 32, 64) else 1U << bit_length(bytes - 1)
    step = min(step, 8U)
    cdef uint32_t count = (bytes + step - 1) // step
    cdef Node** leaves = b.arena.make[NodePointer](count)
    for i in range(count):
        leaves[i] = leaf(b.dag, Op.ARGUMENT, 8 * step, offset + i * step)
    scatter(b, leaves, type, out)


cdef Node* hidden_arguments(Builder* b) noexcept nogil:
    cdef Dag* dag = b.dag
    return leaf(dag, Op.HIDDEN_ARGUMENTS, 64, 0)
