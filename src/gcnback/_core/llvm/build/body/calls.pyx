from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.builder cimport constant, leaf
from gcnback._core.dag.node cimport Node, NodePointer, Op, Passing, Signature
from gcnback._core.llvm.build.abi.convention cimport (
    describe_copy, describe_words, in_vgprs, pack, packed_bits, returns_in_memory, unpack,
)
from gcnback._core.llvm.build.attributes cimport merge_groups
from gcnback._core.llvm.build.body.arithmetic cimport check_fast_math
from gcnback._core.llvm.build.body.assembly cimport Statement, lower_statement
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.body.memory cimport load_private, new_frame_object
from gcnback._core.llvm.build.body.promises cimport assume_below, limit_in
from gcnback._core.llvm.build.body.scalars cimport cast_space
from gcnback._core.llvm.build.body.variadic cimport (
    VARIADIC_ALIGNMENT, store_variadic, variadic_bytes,
)
from gcnback._core.llvm.build.constants cimport global_address
from gcnback._core.llvm.build.functions cimport refuse_mixture, require_function
from gcnback._core.llvm.build.libraries cimport linked
from gcnback._core.llvm.build.link.imports cimport freed_inputs, is_replaceable
from gcnback._core.llvm.build.linkage cimport check_declared, refuse_undefined
from gcnback._core.llvm.build.metadata cimport accuracy_flag
from gcnback._core.llvm.build.names cimport Name, is_named, starts_with
from gcnback._core.llvm.build.state cimport (
    Builder, Call, Function, Kind, Operand, Parameter, Symbol, Type, Value, is_aggregate, shown,
)
from gcnback._core.llvm.build.types cimport flatten, new_value, no_value, pointer_type, spell
from gcnback._core.llvm.build.vocabulary cimport Convention, convention_text
from gcnback._core.llvm.intrinsics.dispatch cimport lower_intrinsic
from gcnback._core.llvm.intrinsics.generic.memcpy cimport Transfer, transfer
from gcnback._core.llvm.intrinsics.signatures cimport INTRINSICS, find_intrinsic
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Space


cdef void begin_call(
    Builder* b, Call* call, Convention convention, Type* stated, uint32_t flags
) noexcept nogil:
    call.convention, call.flags, call.result = convention, flags, stated
    call.limit = 0
    call.callee = NULL
    call.address = NULL
    call.stated = NULL
    call.unused_inputs = 0
    if stated.kind == Kind.FUNCTION:
        call.stated, call.result = stated, stated.element
    check_fast_math(b, flags, call.result)
    if convention != Convention.CCC and convention != Convention.AMDGPU_GFX:
        invalid(b.dag.position, b.arena.format("no call can be '%s'", convention_text(convention)))


cdef void set_callee(Builder* b, Call* call, Symbol* callee, uint32_t position) noexcept nogil:
    call.callee = callee
    if callee.intrinsic:
        return
    if starts_with(&callee.name, "llvm."):  # It need not be declared.
        find_intrinsic(b, callee, position)
        return
    call.callee = callee = linked(b, callee)
    function = callee.function
    check_declared(b, callee, position)
    if function == NULL:
        call_by_address(b, call, position)
        return
    if function.is_kernel:
        unsupported(position, b.arena.format(
            "the kernel '@%s' cannot be called", shown(b, &callee.name)
        ))
    if not function.is_defined and not is_replaceable(b, callee):
        refuse_undefined(b, callee, position)


cdef void set_called_address(
    Builder* b, Call* call, Node* address, uint32_t position
) noexcept nogil:
    if b.module.has_gfx_calls and call.convention != Convention.AMDGPU_GFX:
        refuse_mixture(b, position)
    if address.bits != 64:
        unsupported(position, "only a pointer of 64 bits can be called")
    call.address = address


cdef void call_by_address(Builder* b, Call* call, uint32_t position) noexcept nogil:
    """A call may disagree with its callee, which then finds what the registers hold, as in LLVM."""
    address = global_address(b, call.callee, call.callee.type, position)
    call.callee = NULL
    set_called_address(b, call, address, position)


cdef inline bint calls_intrinsic(const Call* call) noexcept nogil:
    return call.callee != NULL and call.callee.intrinsic != 0


cdef bint ignores_bundles(const Call* call) noexcept nogil:
    if not calls_intrinsic(call):
        return False
    return INTRINSICS[call.callee.intrinsic - 1].is_dropped or (
        is_named(&call.callee.name, "llvm.assume")
    )


cdef void check_bundle(Builder* b, const Name* tag, uint32_t position) noexcept nogil:
    """Lanes reconverge as the CFG says, with or without convergence tokens, as they do in LLVM."""
    if not is_named(tag, "convergencectrl"):
        unsupported(position, "operand bundles are not supported")


cdef inline Value check_call(Builder* b, Call* call) noexcept nogil:
    """Gives room for the result."""
    if call.stated != NULL:
        check_fit(b, call, call.stated)
    if call.callee != NULL and call.callee.function != NULL:
        if calls_intrinsic(call):
            check_fit(b, call, call.callee.function.type)
        elif not fits_type(call, call.callee.function.type) and not fits_layout(b, call):
            if not drop_extra_arguments(call):
                call_by_address(b, call, b.dag.position)
    return no_value(b) if call.result == b.void_type else new_value(b, call.result)


cdef Value build_call(Builder* b, Call* call) noexcept nogil:
    call.flags |= accuracy_flag(b)
    result = check_call(b, call)
    if calls_intrinsic(call):
        lower_intrinsic(b, call.callee.intrinsic - 1, call, result.parts)
        assume_input_range(b, call, result)
        return result
    if call.callee != NULL and is_replaceable(b, call.callee):
        leave_to_linker(b, call)
    lower_call(b, call, call.address, result.parts)
    return result


cdef inline void assume_input_range(Builder* b, const Call* call, Value result) noexcept nogil:
    """An input is never undefined, so it must lie in its range."""
    if (call.limit or b.attached.range != NULL) and result.type.kind == Kind.INTEGER:
        if result.parts[0].op == Op.INPUT:
            assume_below(b, result.parts[0], call.limit or limit_in(b.attached.range))


cdef void leave_to_linker(Builder* b, Call* call) noexcept nogil:
    """The call goes by address, with the attributes of the declaration as well as its own."""
    function = call.callee.function
    cdef uint32_t i
    for i in range(function.parameters.size):
        own, declared = &call.operands[i].attributes, &function.parameters[i]
        own.is_inreg |= declared.is_inreg
        own.is_sign_extended |= declared.is_sign_extended
        own.is_zero_extended |= declared.is_zero_extended
        own.byval, own.alignment = own.byval or declared.byval, own.alignment or declared.alignment
    merge_groups(b, function)
    call.unused_inputs |= function.attributes.unused_inputs
    call_by_address(b, call, b.dag.position)


cdef Value build_assembly_call(Builder* b, Call* call, Statement* statement) noexcept nogil:
    result = check_call(b, call)
    lower_statement(b, statement, call, result.parts)
    return result


cdef inline bint fits_type(const Call* call, const Type* type) noexcept nogil:
    cdef bint matches = call.result == type.element and (
        call.arity >= type.count if type.is_variadic else call.arity == type.count
    )
    cdef uint32_t i
    for i in range(type.count if matches else 0):
        matches &= call.operands[i].value.type == type.members[i].type
    return matches


cdef bint drop_extra_arguments(Call* call) noexcept nogil:
    """Old C may pass more than a function takes. If all else fits, the call stays direct."""
    cdef const Type* type = call.callee.function.type
    cdef uint32_t arity = call.arity
    call.arity = min(arity, <uint32_t>type.count)
    if not type.is_variadic and fits_type(call, type):
        return True
    call.arity = arity
    return False


cdef bint has_same_layout(Builder* b, Type* x, Type* y) noexcept nogil:
    cdef uint32_t i
    if x == y or not (is_aggregate(x) and is_aggregate(y)):
        return x == y
    flatten(b, x)
    flatten(b, y)
    cdef bint matches = x.size == y.size and x.fields.size == y.fields.size
    for i in range(x.fields.size if matches else 0):
        matches &= x.fields[i].type == y.fields[i].type and x.fields[i].offset == y.fields[i].offset
    return matches


cdef bint fits_layout(Builder* b, const Call* call) noexcept nogil:
    """Each module has named structs of its own, so between two they are matched by their fields."""
    callee = call.callee.function
    cdef bint matches = callee.source != b.source and call.arity == callee.type.count
    cdef uint32_t i
    for i in range(call.arity if matches else 0):
        matches &= has_same_layout(b, call.operands[i].value.type, callee.type.members[i].type)
    return matches and has_same_layout(b, call.result, callee.type.element)


cdef void check_fit(Builder* b, const Call* call, const Type* type) noexcept nogil:
    cdef const char* callee = "its callee"
    if not fits_type(call, type):
        if call.callee != NULL:
            callee = b.arena.format("'@%s'", shown(b, &call.callee.name))
        invalid(b.dag.position, b.arena.format(
            "this call does not fit %s, whose type is %s", callee, spell(b, type)
        ))


# Lowering


cdef Node* new_temporary(Builder* b, uint64_t size, uint32_t alignment) noexcept nogil:
    """It is a stack object that lives until `lower_call` ends it."""
    address = new_frame_object(b, size, alignment, Space.PRIVATE)
    emit(b, Op.LIFETIME_START, 0, 1, &address)
    return address


cdef Node* private_copy(
    Builder* b, const Parameter* parameter, const Operand* original, Passing* passing
) noexcept nogil:
    """An inlined callee works on it. For any other, it moves on to the stack arguments."""
    cdef Operand copy = original[0]
    describe_copy(b, parameter, passing)
    copy.attributes.alignment = max(passing.copy_alignment, parameter.byval.alignment)
    address = new_temporary(b, passing.copy_bytes, copy.attributes.alignment)
    copy.value = Value(pointer_type(b, Space.PRIVATE), &address)
    size = constant(b.dag, 32, parameter.byval.size)
    transfer(b, Transfer.COPYING, &copy, original, size, False)
    return address


cdef void pass_argument(
    Builder* b, const Operand* operand, const Parameter* attributes, Vec[Node*]* args,
    Signature* signature,
) noexcept nogil:
    cdef uint32_t first = args.size, i
    cdef Passing copy
    flatten(b, operand.value.type)
    if attributes.byval != NULL:
        args.push(b.arena, private_copy(b, attributes, operand, &copy))
        signature.words.push(b.arena, copy)
        return
    pack(b, operand.value, attributes, args)
    for i in range(first, args.size):
        signature.words.push(b.arena, in_vgprs(args.items[i].bits))
    describe_words(operand.value.type, attributes, signature.words.end() - (args.size - first))


cdef Node* pass_variadic(Builder* b, const Call* call, uint32_t first) noexcept nogil:
    address = new_temporary(b, variadic_bytes(b, call, first), VARIADIC_ALIGNMENT)
    store_variadic(b, call, first, address)
    return cast_space(b, address, Space.PRIVATE, Space.FLAT)


cdef void lower_call(Builder* b, const Call* call, Node* address, Node** out) noexcept nogil:
    """A direct call goes by the attributes of its callee, and an indirect one by its own."""
    cdef Function* callee = NULL
    cdef Vec[Node*]* args = b.arena.make[Vec[NodePointer]]()
    cdef Signature* signature = b.arena.make[Signature]()
    cdef const Parameter* attributes
    cdef Node* result = NULL
    cdef uint32_t bits = 0, first_temporary = b.dag.frame.size, i
    if address != NULL:
        args.push(b.arena, address)
    else:
        callee = call.callee.function
    if returns_in_memory(b, call.result):
        result = new_temporary(b, call.result.size, call.result.alignment)
        args.push(b.arena, result)
        signature.words.push(b.arena, in_vgprs(32))
    else:
        bits = packed_bits(call.result)
    cdef const Type* type = call.stated if callee == NULL else callee.type
    cdef bint is_variadic = type != NULL and type.is_variadic
    for i in range(type.count if is_variadic else call.arity):
        attributes = &call.operands[i].attributes
        if callee != NULL:
            attributes = &callee.parameters[i]
        pass_argument(b, &call.operands[i], attributes, args, signature)
    if is_variadic:
        args.push(b.arena, pass_variadic(b, call, type.count))
        signature.words.push(b.arena, in_vgprs(64))
    n = emit(b, Op.CALL_INDIRECT if callee == NULL else Op.CALL, bits, args.size, args.items)
    if callee == NULL:
        n.imm, signature.unused_inputs = b.program.signatures.size, freed_inputs(call.unused_inputs)
        b.program.signatures.push(b.arena, signature[0])
    else:
        n.imm = require_function(b, callee)
    if result != NULL:
        load_private(b, result, Value(call.result, out))
    else:
        unpack(b, call.result, n, out)
    for i in range(first_temporary, b.dag.frame.size):
        temporary = leaf(b.dag, Op.FRAME, 32, i)
        emit(b, Op.LIFETIME_END, 0, 1, &temporary)
