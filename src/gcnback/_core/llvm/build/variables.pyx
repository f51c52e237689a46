from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from gcnback._core.dag.builder cimport extract
from gcnback._core.dag.node cimport Node, Op, arg
from gcnback._core.llvm.build.linkage cimport (
    Entity, accept_placement, check_linkage, declare_global, is_imported, is_local, read_linkage,
)
from gcnback._core.llvm.build.state cimport (
    MAX_GLOBAL_BYTES, Kind, Mention, Symbol, Type, here, is_aggregate, is_scalar,
)
from gcnback._core.llvm.build.types cimport (
    lay_out, member_offset, nest, pointer_type, read_data_type, read_space, read_type,
)
from gcnback._core.llvm.build.values cimport (
    accept_elements, begin_element, check_address, end_elements, read_bytes, read_constant,
)
from gcnback._core.llvm.text.lexer cimport (
    accept, advance, expect, expected, read_alignment, skip_brackets,
)
from gcnback._core.llvm.text.names cimport c_string, is_named, shown
from gcnback._core.llvm.text.symbols cimport symbol_for
from gcnback._core.llvm.text.tokens cimport Token, as_attribute, as_cast
from gcnback._core.module.module cimport Global, Relocation
from gcnback._core.module.symbols cimport Linkage
from gcnback._core.support.bits cimport ones
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Space


cdef void read_variable(Reader* r) noexcept nogil:
    cdef Symbol* symbol = declare_global(r, &r.name, here(r))
    cdef Global variable
    memset(&variable, 0, sizeof(Global))
    variable.symbol.name, variable.symbol.position = c_string(r, &r.name), here(r)
    advance(r)
    expect(r, Token.EQUALS)
    cdef Token linkage = read_linkage(r)
    cdef bint is_external = is_imported(linkage)
    if not (is_external or is_local(linkage)):
        variable.symbol.linkage = Linkage.EXTERNAL
    cdef uint32_t space = read_space(r) if r.token == Token.ADDRSPACE else 0
    accept(r, Token.EXTERNALLY_INITIALIZED)
    if r.token == Token.IFUNC:
        unsupported(here(r), "'ifunc' is not supported")
    if accept(r, Token.ALIAS):
        check_linkage(r, Entity.ALIAS_OF_GLOBAL, linkage, variable.symbol.position)
        read_alias(r, symbol)
        return
    variable.is_constant = r.token == Token.CONSTANT
    if not (accept(r, Token.GLOBAL) or accept(r, Token.CONSTANT)):
        expected(r, "'global' or 'constant'")
    type = read_data_type(r)
    check_merging(r, &variable, linkage, type)
    symbol.type = pointer_type(r, space)
    if is_named(&symbol.name, "llvm.used") or is_named(&symbol.name, "llvm.compiler.used"):
        skip_initializer(r)  # they only keep a linker from dropping things
    elif not is_external or space in (Space.FLAT, Space.GLOBAL, Space.LDS, Space.CONSTANT):
        variable.space = <Space>space if space else Space.GLOBAL
        variable.is_external = is_external
        if not is_external or space == Space.LDS:
            define_variable(r, &variable, type, is_external)
        symbol.variable = r.module.globals.size + 1
    variable.alignment = read_properties(r, symbol) or type.alignment or 1
    if symbol.variable:
        r.module.globals.push(r.arena, variable)


cdef void check_merging(
    Reader* r, const Global* variable, Token linkage, const Type* type
) noexcept nogil:
    """The linkages under which a linker joins several definitions. The initializer comes next."""
    cdef bint is_zero = r.token in (
        Token.ZEROINITIALIZER, Token.NULL_POINTER, Token.FALSE, Token.FLOAT_LITERAL
    ) or r.token == Token.INTEGER and r.number == 0 or not is_scalar(type)
    if linkage == Token.APPENDING and type.kind != Kind.ARRAY:
        invalid(variable.symbol.position, r.arena.format(
            "'@%s' is no array, so it cannot be 'appending'", variable.symbol.name
        ))
    if linkage == Token.COMMON and (variable.is_constant or not is_zero):
        invalid(variable.symbol.position, r.arena.format(
            "'@%s' is 'common', so it must be a 'global' that starts as zero", variable.symbol.name
        ))


cdef void read_alias(Reader* r, Symbol* alias) noexcept nogil:
    read_type(r)
    expect(r, Token.COMMA)
    if r.token == Token.GETELEMENTPTR or as_cast(r.token) >= 0:
        unsupported(here(r), "an 'alias' of an expression is not supported")
    alias.type = read_type(r)
    if r.token != Token.GLOBAL_NAME:
        expected(r, "the name of a global")
    target = symbol_for(r, &r.globals, &r.name)
    r.mentions.push(r.arena, Mention(target, alias.type, here(r), alias))
    advance(r)


cdef void resolve_mentions(Reader* r) noexcept nogil:
    cdef Relocation* relocation
    cdef uint32_t i, j
    for mention in r.mentions:
        if mention.alias != NULL:
            check_aliasee(r, &mention)
            mention.alias.function = mention.symbol.function
            mention.alias.variable = mention.symbol.variable
    for mention in r.mentions:
        check_mention(r, &mention)
    for i in range(r.module.globals.size):
        for j in range(r.module.globals[i].relocations.size):
            relocation = &r.module.globals[i].relocations[j]
            symbol = r.mentions[relocation.index].symbol
            relocation.is_function, relocation.index = symbol.function != NULL, symbol.variable - 1
            if relocation.is_function:
                relocation.index, symbol.function.dag.address_taken = symbol.function.index, True


cdef void check_aliasee(Reader* r, const Mention* mention) noexcept nogil:
    cdef const Symbol* target = mention.symbol
    if target == mention.alias or (
        target.function != NULL and target.function.body == NULL
        or target.variable and r.module.globals[target.variable - 1].is_external
    ):
        invalid(mention.position, r.arena.format(
            "an alias must name a definition, and '@%s' is none", shown(r, &target.name)
        ))
    check_mention(r, mention)


cdef void check_mention(Reader* r, const Mention* mention) noexcept nogil:
    if mention.symbol.type == NULL:
        invalid(mention.position, r.arena.format(
            "'@%s' is not declared", shown(r, &mention.symbol.name)
        ))
    check_address(r, mention.symbol, mention.type, mention.position)


cdef void skip_initializer(Reader* r) noexcept nogil:
    if r.token == Token.OPEN_BRACKET:
        skip_brackets(r)
    else:
        expect(r, Token.ZEROINITIALIZER)


cdef uint32_t read_properties(Reader* r, const Symbol* symbol) noexcept nogil:
    """Returns the alignment, or 0 if none is stated."""
    cdef uint32_t alignment = 0
    while accept(r, Token.COMMA):
        if accept(r, Token.ALIGN):
            alignment = read_alignment(r)
        elif as_attribute(r.token) >= 0:
            advance(r)
        elif not accept_placement(r, symbol):
            expected(r, "'align' or another property of a variable")
    accept(r, Token.GROUP)
    return alignment


cdef void define_variable(Reader* r, Global* variable, Type* type, bint is_external) noexcept nogil:
    cdef uint8_t* data
    lay_out(r, type)
    variable.size = type.size
    r.global_bytes += type.size
    if r.global_bytes > MAX_GLOBAL_BYTES:
        unsupported(variable.symbol.position, r.arena.format(
            "with '@%s', the variables take more than the limit of %d bytes",
            variable.symbol.name, <int>MAX_GLOBAL_BYTES,
        ))
    if variable.space == Space.LDS:
        if not (is_external or accept(r, Token.UNDEF) or accept(r, Token.POISON)):
            invalid(variable.symbol.position, r.arena.format(
                "'@%s' is in LDS, which cannot have an initial value: write 'poison'",
                variable.symbol.name,
            ))
    elif variable.space == Space.GLOBAL or variable.space == Space.CONSTANT:
        if variable.space == Space.GLOBAL and not variable.is_constant and accept_zeros(r):
            return
        data = r.arena.make[uint8_t](type.size)
        r.in_initializer, variable.data = True, data
        read_initializer(r, variable, type, data)
        r.in_initializer = False
    else:
        unsupported(variable.symbol.position, r.arena.format(
            "variables in address space %u, here '@%s', are not supported",
            <uint32_t>variable.space, variable.symbol.name,
        ))


cdef bint accept_zeros(Reader* r) noexcept nogil:
    return accept(r, Token.ZEROINITIALIZER) or accept(r, Token.UNDEF) or accept(r, Token.POISON)


cdef void read_initializer(Reader* r, Global* variable, Type* type, uint8_t* data) noexcept nogil:
    """Into zeroed memory. Aggregates are not flattened, so they may be of any length."""
    cdef uint32_t i
    if accept_zeros(r):
        return
    if r.token == Token.C:
        memcpy(data, read_bytes(r, type), type.size)
    elif is_aggregate(type) and accept_elements(r, type):
        nest(r)
        for i in range(type.count):
            read_initializer(r, variable, begin_element(r, type, i), data + member_offset(type, i))
        r.nesting -= 1
        end_elements(r, type)
    elif r.token == Token.INTEGER and type.kind == Kind.INTEGER and type.bits <= 64:
        write_bits(data, 0, type.bits, r.number)  # tables are long: spare them the nodes
        advance(r)
    else:
        write_elements(r, variable, type, read_constant(r, type), data)


cdef void write_bits(uint8_t* data, uint32_t offset, uint32_t bits, uint64_t value) noexcept nogil:
    cdef uint32_t taken
    while bits:
        taken = min(bits, 8 - offset % 8)
        data[offset // 8] |= (value & ones(taken)) << offset % 8
        value, offset, bits = value >> taken, offset + taken, bits - taken


cdef bint relocate(Reader* r, Global* variable, Node* n, uint64_t offset) noexcept nogil:
    """If the node is an address in global memory, plus a constant."""
    cdef uint64_t addend = 0
    while n.bits == 64 and n.op != Op.ADDRESS:
        if (n.op == Op.PTR_ADD or n.op == Op.ADD) and arg(n, 1).op == Op.CONST:
            addend += arg(n, 1).imm
        elif n.op != Op.SPACE_CAST:
            return False
        n = arg(n, 0)
    if n.bits == 64:
        variable.relocations.push(r.arena, Relocation(offset, False, n.imm, addend))
    return n.bits == 64


cdef void write_elements(
    Reader* r, Global* variable, const Type* type, Node** parts, uint8_t* data
) noexcept nogil:
    cdef uint32_t bits = type.scalar.bits, i, done
    for i in range(type.parts):
        if relocate(r, variable, parts[i], data - variable.data + 8 * i):
            continue
        for done in range(0, bits, 64):
            word = extract(r.dag, parts[i], done, min(64U, bits - done))
            if word.op != Op.CONST and word.op != Op.UNDEF:
                unsupported(r.dag.position, r.arena.format(
                    "the initializer of '@%s' is not supported: it holds more than numbers and "
                    "addresses in global memory", variable.symbol.name,
                ))
            write_bits(data, i * bits + done, word.bits, word.imm)
