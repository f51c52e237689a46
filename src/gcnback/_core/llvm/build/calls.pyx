from libc.stdint cimport uint32_t
from libc.string cimport memset

from gcnback._core.dag.builder cimport constant
from gcnback._core.dag.node cimport Node, NodePointer, Op, Passing, Signature
from gcnback._core.llvm.build.assembly cimport Statement, lower_statement, read_statement
from gcnback._core.llvm.build.blocks cimport emit
from gcnback._core.llvm.build.convention cimport (
    describe_copy, in_vgprs, pack, packed_bits, returns_in_memory, unpack,
)
from gcnback._core.llvm.build.memory cimport load_private, new_frame_object
from gcnback._core.llvm.build.state cimport Function, Kind, Operand, Parameter, Type, here
from gcnback._core.llvm.build.types cimport flatten, new_parts, pointer_type, read_type, spell
from gcnback._core.llvm.build.values cimport check_fast_math, defined_global, read_flags, read_value
from gcnback._core.llvm.intrinsics.dispatch cimport lower_intrinsic
from gcnback._core.llvm.intrinsics.memcpy cimport Transfer, transfer
from gcnback._core.llvm.intrinsics.signatures cimport INTRINSICS, Call, Lowering, find_intrinsic
from gcnback._core.llvm.text.lexer cimport accept, advance, expect, skip_brackets, spelling
from gcnback._core.llvm.text.names cimport is_named, shown, starts_with
from gcnback._core.llvm.text.parse_attributes cimport (
    read_convention, read_function_attributes, read_parameter_attributes, read_result,
    refuse_mixture,
)
from gcnback._core.llvm.text.parse_metadata cimport accuracy_flag, skip_metadata
from gcnback._core.llvm.text.symbols cimport symbol_for
from gcnback._core.llvm.text.tokens cimport FAST_MATH, Token, as_attribute
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Space


cdef void read_call(Reader* r, Value* result) noexcept nogil:
    cdef Call call
    cdef Statement statement
    cdef Node* address = NULL
    cdef int row = -1
    cdef Token convention
    cdef bint must_return = r.token == Token.MUSTTAIL
    stated = read_head(r, &call, &convention)
    if r.token == Token.GLOBAL_NAME and starts_with(&r.name, "llvm."):
        call.callee = symbol_for(r, &r.globals, &r.name)  # it need not be declared
        row = find_intrinsic(r, call.callee, here(r))
        advance(r)
    elif r.token == Token.GLOBAL_NAME:
        read_callee(r, &call)
    elif r.token == Token.ASM:
        read_statement(r, &statement)
    else:
        if r.module.has_gfx_calls and convention != Token.AMDGPU_GFX:
            refuse_mixture(r, here(r))
        address = read_value(r, pointer_type(r, 0))[0]
    if convention != Token.CCC and convention != Token.AMDGPU_GFX:
        invalid(r.dag.position, r.arena.format("no call can be '%s'", spelling(convention)))
    read_operands(r)
    read_function_attributes(r, NULL)
    skip_bundles(r, row >= 0 and INTRINSICS[row].lowering == Lowering.DROP)
    if must_return and r.token != Token.RET and r.token != Token.LOCAL_NAME:  # of a bitcast
        invalid(r.dag.position, "a 'musttail' call must be followed by 'ret'")
    call.flags |= accuracy_flag(r)
    call.operands, call.arity = r.operands.items, r.operands.size
    if stated.kind == Kind.FUNCTION:
        check_call(r, &call, stated, row >= 0)
    if call.callee != NULL and call.callee.function != NULL:
        check_call(r, &call, call.callee.function.type, row >= 0)
    result.type = call.result
    if call.result != r.void_type:
        result.parts = new_parts(r, call.result)
    if row >= 0:
        lower_intrinsic(r, row, &call, result.parts)
    elif call.callee != NULL or address != NULL:
        lower_call(r, &call, address, result.parts)
    else:
        lower_statement(r, &statement, &call, result.parts)


cdef Type* read_head(Reader* r, Call* call, Token* convention) noexcept nogil:
    """Up to the callee. Returns the stated type: of the result, or of the whole function."""
    cdef Parameter unused
    if r.token != Token.CALL:
        advance(r)
    expect(r, Token.CALL)
    call.flags = read_flags(r, FAST_MATH)
    call.callee = NULL
    convention[0] = read_convention(r)
    unused.flags = 0
    stated = read_result(r, &unused)
    call.result = unused.type
    check_fast_math(r, call.flags, call.result)
    return stated


cdef void read_callee(Reader* r, Call* call) noexcept nogil:
    cdef const char* name
    call.callee = defined_global(r)
    function = call.callee.function
    if function == NULL or function.is_kernel or function.body == NULL:
        name = shown(r, &r.name)
        if function == NULL:
            invalid(here(r), r.arena.format("'@%s' is not a function", name))
        if function.is_kernel:
            invalid(here(r), r.arena.format("the kernel '@%s' cannot be called", name))
        unsupported(here(r), r.arena.format(
            "'@%s' is declared but not defined: link its library into the IR first", name
        ))
    advance(r)


cdef void skip_bundles(Reader* r, bint is_dropped) noexcept nogil:
    """Lanes reconverge as the CFG says, with or without convergence tokens, as they do in LLVM."""
    if r.token != Token.OPEN_BRACKET:
        return
    if is_dropped:
        skip_brackets(r)
        return
    advance(r)
    if r.token != Token.STRING or not is_named(&r.name, "convergencectrl"):
        unsupported(here(r), "operand bundles are not supported")
    advance(r)
    expect(r, Token.OPEN_PAREN)
    expect(r, Token.TOKEN)
    read_value(r, r.token_type)
    expect(r, Token.CLOSE_PAREN)
    expect(r, Token.CLOSE_BRACKET)


cdef void read_operands(Reader* r) noexcept nogil:
    cdef Operand* operand
    r.operands.size = 0
    expect(r, Token.OPEN_PAREN)
    while not accept(r, Token.CLOSE_PAREN):
        if r.operands.size:
            expect(r, Token.COMMA)
        r.operands.reserve(r.arena, max(r.operands.size + 1, 4U))
        operand = r.operands.end()
        r.operands.size += 1
        operand.position = here(r)
        type = operand.value.type = read_type(r)
        memset(&operand.attributes, 0, sizeof(Parameter))
        if r.token == Token.STRING or as_attribute(r.token) >= 0:
            operand.attributes.type = type
            read_parameter_attributes(r, &operand.attributes)
        operand.is_literal = r.token in (
            Token.INTEGER, Token.FLOAT_LITERAL, Token.TRUE, Token.FALSE, Token.ZEROINITIALIZER
        )
        if type == r.metadata_type:
            skip_metadata_operand(r)
        else:
            operand.value.parts = read_value(r, type)


cdef void skip_metadata_operand(Reader* r) noexcept nogil:
    """A value named by debug information need not dominate it, so it is not looked up."""
    if r.token == Token.BANG or r.token == Token.METADATA_NAME:
        skip_metadata(r)
        return
    read_type(r)
    while r.token not in (Token.COMMA, Token.CLOSE_PAREN, Token.END):
        if r.token in (Token.OPEN_PAREN, Token.OPEN_BRACKET, Token.OPEN_BRACE):
            skip_brackets(r)
        elif accept(r, Token.OPEN_ANGLE):
            while r.token != Token.END and not accept(r, Token.CLOSE_ANGLE):
                advance(r)
        else:
            advance(r)


cdef void check_call(
    Reader* r, const Call* call, const Type* type, bint is_intrinsic
) noexcept nogil:
    cdef bint matches = call.result == type.element and (
        call.arity >= type.count if type.packed else call.arity == type.count
    )
    cdef uint32_t i
    cdef const char* callee = "its callee"
    if type.packed and not is_intrinsic:
        unsupported(r.dag.position, "variadic calls are not supported")
    for i in range(type.count if matches else 0):
        matches &= call.operands[i].value.type == type.members[i].type
    if not matches:
        if call.callee != NULL:
            callee = r.arena.format("'@%s'", shown(r, &call.callee.name))
        invalid(r.dag.position, r.arena.format(
            "this call does not fit %s, whose type is %s", callee, spell(r, type)
        ))


cdef Node* private_copy(
    Reader* r, const Parameter* parameter, const Operand* original, Passing* passing
) noexcept nogil:
    """An inlined callee works on it. For any other, it moves on to the stack arguments."""
    cdef Operand copy = original[0]
    describe_copy(r, parameter, passing)
    copy.attributes.alignment = max(passing.copy_alignment, parameter.byval.alignment)
    address = new_frame_object(r, passing.copy_bytes, copy.attributes.alignment, Space.PRIVATE)
    copy.value = Value(pointer_type(r, Space.PRIVATE), &address)
    size = constant(r.dag, 32, parameter.byval.size)
    transfer(r, Transfer.COPYING, &copy, original, size, False)
    return address


cdef void pass_argument(
    Reader* r, const Operand* operand, const Parameter* attributes, Vec[Node*]* args,
    Signature* signature,
) noexcept nogil:
    cdef uint32_t first = args.size, i
    cdef Passing copy
    flatten(r, operand.value.type)
    if attributes.byval != NULL:
        args.push(r.arena, private_copy(r, attributes, operand, &copy))
        signature.words.push(r.arena, copy)
        return
    pack(r, operand.value, attributes, args)
    for i in range(first, args.size):
        signature.words.push(r.arena, Passing(args.items[i].bits, attributes.is_inreg, 0, 0))


cdef void lower_call(Reader* r, const Call* call, Node* address, Node** out) noexcept nogil:
    """A direct call goes by the attributes of its callee, and an indirect one by its own."""
    cdef Function* callee = NULL
    cdef Vec[Node*]* args = r.arena.make[Vec[NodePointer]]()
    cdef Signature* signature = r.arena.make[Signature]()
    cdef const Parameter* attributes
    cdef Node* result = NULL
    cdef uint32_t bits = 0, i
    if address != NULL:
        args.push(r.arena, address)
    else:
        callee = call.callee.function
    if returns_in_memory(r, call.result):
        result = new_frame_object(r, call.result.size, call.result.alignment, Space.PRIVATE)
        args.push(r.arena, result)
        signature.words.push(r.arena, in_vgprs(32))
    else:
        bits = packed_bits(call.result)
    for i in range(call.arity):
        attributes = &call.operands[i].attributes
        if callee != NULL:
            attributes = &callee.parameters[i]
        pass_argument(r, &call.operands[i], attributes, args, signature)
    n = emit(r, Op.CALL_INDIRECT if callee == NULL else Op.CALL, bits, args.size, args.items)
    if callee == NULL:
        n.imm = r.program.signatures.size
        r.program.signatures.push(r.arena, signature[0])
    else:
        n.imm = callee.index
    if result != NULL:
        load_private(r, result, Value(call.result, out))
    else:
        unpack(r, call.result, n, out)
