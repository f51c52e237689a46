from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy, memset

from gcnback._core.dag.builder cimport extract
from gcnback._core.dag.node cimport Node, Op, arg
from gcnback._core.llvm.build.functions cimport require_function
from gcnback._core.llvm.build.libraries cimport linked, linked_name
from gcnback._core.llvm.build.link.imports cimport is_left_to_linker, reference_to
from gcnback._core.llvm.build.linkage cimport (
    Entity, check_address, check_declared, check_linkage, is_imported, is_local, object_linkage,
)
from gcnback._core.llvm.build.metadata cimport tuple_operand
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.special_globals cimport add_structor, holds_structors, special_global
from gcnback._core.llvm.build.state cimport (
    MAX_GLOBAL_BYTES, MAX_NESTING, Builder, Kind, Mention, MetadataKind, Symbol, Type, Value,
    c_string, is_aggregate, is_scalar, shown,
)
from gcnback._core.llvm.build.types cimport NAMED_BARRIER_BYTES, lay_out, member_type, pointer_type
from gcnback._core.llvm.build.vocabulary cimport StatedLinkage
from gcnback._core.module.module cimport Alias, Global, Relocation
from gcnback._core.module.symbols cimport Linkage, function_symbol, global_symbol, is_visible
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport align_up, ones
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    GDS_BYTES = 0xFFFF  # A field of m0 holds the size.
    NAMED_BARRIERS = 16
    FIRST_NAMED_BARRIER = 0x802010  # LLVM gives it this address, which spells its scope and number.


cdef bint begin_variable(Builder* b, Variable* stated) noexcept nogil:
    cdef Global* variable = &stated.record
    cdef bint is_external = is_imported(stated.linkage)
    cdef uint32_t space = stated.space
    symbol = stated.symbol
    variable.symbol.name, variable.symbol.position = c_string(b, &symbol.name), b.dag.position
    variable.is_constant = stated.is_constant
    variable.is_set_by_host = stated.is_externally_initialized
    variable.symbol.linkage = object_linkage(stated.linkage)
    check_merging(b, stated)
    symbol.type, symbol.linkage = pointer_type(b, space), stated.linkage
    symbol.is_local = is_local(stated.linkage)
    stated.list = special_global(b, stated)
    if stated.list:
        return begin_list(b, stated)
    if stated.linkage == StatedLinkage.AVAILABLE_EXTERNALLY and not stated.is_constant:
        if not b.module.options.relocatable:
            unsupported(b.dag.position, "an 'available_externally' variable must be constant")
    b.has_lds |= space == Space.LDS
    if is_external and space > Space.CONSTANT:
        return False
    variable.space = <Space>space if space else Space.GLOBAL
    variable.is_external = is_external
    symbol.variable = b.module.globals.size + 1
    if space == Space.REGION or space == Space.LDS and holds_barriers(b, stated.type):
        place_apart(b, stated)
        return False
    if not is_external or space == Space.LDS:
        allocate_variable(b, stated)
    b.in_initializer = stated.data != NULL and stated.initial > Initial.INITIALLY_BLANK
    return b.in_initializer


cdef bint holds_barriers(Builder* b, const Type* type) noexcept nogil:
    cdef uint32_t _
    for _ in range(MAX_NESTING):
        if type == b.barrier_type or not is_aggregate(type) or type.count == 0:
            break
        type = member_type(type, 0)
    return type == b.barrier_type


cdef void place_apart(Builder* b, Variable* stated) noexcept nogil:
    """Variables in GDS, and named barriers, get their addresses here. They are recorded as fixed
    variables of LDS that take no room, which no pass lays out."""
    cdef Global* variable = &stated.record
    cdef uint64_t address, end
    variable.space, variable.symbol.linkage = Space.LDS, Linkage.INTERNAL
    variable.is_external = False
    allocate_variable(b, stated)
    if stated.space == Space.REGION:
        address = align_up(b.gds_variable_bytes, stated.alignment or stated.type.alignment)
        end = b.gds_variable_bytes = address + variable.size
    else:
        address = FIRST_NAMED_BARRIER + NAMED_BARRIER_BYTES * b.named_barriers
        end = b.named_barriers = b.named_barriers + variable.size // NAMED_BARRIER_BYTES
    if end > (<uint32_t>GDS_BYTES if stated.space == Space.REGION else <uint32_t>NAMED_BARRIERS):
        unsupported(b.dag.position, b.arena.format(
            "there is no room for '@%s'", variable.symbol.name
        ))
    b.fixed_lds.resize(b.arena, stated.symbol.variable)
    b.fixed_lds[stated.symbol.variable - 1], variable.size = address + 1, 0


cdef bint begin_list(Builder* b, Variable* stated) noexcept nogil:
    if holds_structors(stated.list) and stated.initial > Initial.INITIALLY_BLANK:
        stated.record.space = Space.GLOBAL
        allocate_variable(b, stated)
        b.in_initializer = True
    return b.in_initializer


cdef void finish_variable(Builder* b, Variable* stated) noexcept nogil:
    b.in_initializer = False
    stated.record.alignment = stated.alignment or stated.type.alignment or 1
    stated.record.symbol.visibility = stated.symbol.visibility
    stated.record.symbol.section = stated.symbol.section
    stated.record.symbol.comdat = stated.symbol.comdat
    if b.source.is_library and not stated.record.is_external:
        stated.record.symbol.name = linked_name(b, stated.symbol)
        stated.record.symbol.linkage = Linkage.INTERNAL
    if stated.symbol.variable and stated.record.relocations.size:
        b.source.unresolved.push(b.arena, b.module.globals.size)
    if stated.symbol.variable:
        b.module.globals.push(b.arena, stated.record)


cdef void check_merging(Builder* b, const Variable* stated) noexcept nogil:
    """Under these linkages a linker joins several definitions."""
    cdef bint is_zero = not is_scalar(stated.type) or stated.initial in (
        Initial.INITIALLY_BLANK, Initial.INITIALLY_ZERO
    )
    if stated.linkage == StatedLinkage.APPENDING and stated.type.kind != Kind.ARRAY:
        invalid(b.dag.position, b.arena.format(
            "'@%s' is no array, so it cannot be 'appending'", stated.record.symbol.name
        ))
    if stated.linkage == StatedLinkage.COMMON and (stated.is_constant or not is_zero):
        invalid(b.dag.position, b.arena.format(
            "'@%s' is 'common', so it must be a 'global' that starts as zero",
            stated.record.symbol.name,
        ))


cdef void allocate_variable(Builder* b, Variable* stated) noexcept nogil:
    cdef Global* variable = &stated.record
    lay_out(b, stated.type)
    variable.size = stated.type.size
    b.global_bytes += stated.type.size
    if b.global_bytes > MAX_GLOBAL_BYTES:
        unsupported(variable.symbol.position, b.arena.format(
            "with '@%s', the variables take more than the limit of %d bytes",
            variable.symbol.name, <int>MAX_GLOBAL_BYTES,
        ))
    if variable.space == Space.LDS:
        if stated.initial > Initial.INITIALLY_UNDEFINED:
            invalid(variable.symbol.position, b.arena.format(
                "'@%s' is in LDS, which cannot have an initial value: write 'poison'",
                variable.symbol.name,
            ))
    elif variable.space != Space.GLOBAL and variable.space != Space.CONSTANT:
        unsupported(variable.symbol.position, b.arena.format(
            "variables in address space %u, here '@%s', are not supported",
            <uint32_t>variable.space, variable.symbol.name,
        ))
    elif (
        variable.space == Space.CONSTANT or variable.is_constant
        or stated.initial > Initial.INITIALLY_BLANK
    ):
        stated.data = b.arena.make[uint8_t](stated.type.size)
        variable.data = stated.data


# Initializers


cdef void write_bits(uint8_t* data, uint32_t offset, uint32_t bits, uint64_t value) noexcept nogil:
    cdef uint32_t taken
    while bits:
        taken = min(bits, 8 - offset % 8)
        data[offset // 8] |= (value & ones(taken)) << offset % 8
        value, offset, bits = value >> taken, offset + taken, bits - taken


cdef bint relocate(Builder* b, Global* variable, Node* n, uint64_t offset) noexcept nogil:
    """If the node is an address in global memory, plus a constant."""
    cdef uint64_t addend = 0
    while n.bits == 64 and n.op != Op.ADDRESS:
        if (n.op == Op.PTR_ADD or n.op == Op.ADD) and arg(n, 1).op == Op.CONST:
            addend += arg(n, 1).imm
        elif n.op not in (Op.SPACE_CAST, Op.INT_TO_PTR):
            return False
        n = arg(n, 0)
    if n.bits == 64:
        variable.relocations.push(b.arena, Relocation(offset, global_symbol(n.imm), addend))
    return n.bits == 64


cdef void initialize_bytes(Variable* stated, uint64_t offset, const Name* bytes) noexcept nogil:
    memcpy(stated.data + offset, bytes.text, bytes.length)


cdef void initialize_number(
    Variable* stated, uint64_t offset, uint32_t bits, uint64_t value
) noexcept nogil:
    write_bits(stated.data + offset, 0, bits, value)


cdef void initialize_value(
    Builder* b, Variable* stated, uint64_t offset, Value value
) noexcept nogil:
    cdef uint32_t bits = value.type.scalar.bits, i, done
    for i in range(value.type.parts):
        if stated.list:
            add_structor(b, stated, offset, value.parts[i])
            continue
        if relocate(b, &stated.record, value.parts[i], offset + 8 * i):
            continue
        for done in range(0, bits, 64):
            word = extract(b.dag, value.parts[i], done, min(64U, bits - done))
            if word.op != Op.CONST and word.op != Op.UNDEF:
                unsupported(b.dag.position, b.arena.format(
                    "the initializer of '@%s' is not supported: it holds more than numbers and "
                    "addresses in global memory", stated.record.symbol.name,
                ))
            write_bits(stated.data + offset, i * bits + done, word.bits, word.imm)


# Globals that other globals name


cdef void build_alias(
    Builder* b, Symbol* alias, StatedLinkage linkage, Symbol* aliasee, Type* type, uint32_t position
) noexcept nogil:
    check_linkage(b, Entity.ALIAS_OF_GLOBAL, linkage, b.dag.position)
    alias.type, alias.linkage, alias.is_local = type, linkage, is_local(linkage)
    if b.source.is_library:  # It is never exported, so its users simply get the aliasee.
        alias.aliasee = aliasee
        return
    alias.is_alias = True
    b.source.mentions.push(b.arena, Mention(aliasee, type, position, alias, linkage, False))


cdef void link_mentions(Builder* b) noexcept nogil:
    """That may declare more variables of a library, and so add mentions."""
    source = b.source
    while source.resolved_mentions < source.mentions.size:
        mention = source.mentions[source.resolved_mentions]
        if mention.alias == NULL:
            b.dag.position = mention.position
            mention.symbol = linked(b, mention.symbol)
            source.mentions[source.resolved_mentions] = mention
        source.resolved_mentions += 1


cdef void resolve_aliases(Builder* b) noexcept nogil:
    for mention in b.source.mentions:
        if mention.alias != NULL:
            check_aliasee(b, &mention)
            mention.alias.function = mention.symbol.function
            mention.alias.variable = mention.symbol.variable


cdef void resolve_mentions(Builder* b) noexcept nogil:
    cdef uint32_t first = b.source.resolved_mentions, i
    link_mentions(b)
    for i in range(first, b.source.mentions.size):
        mention = &b.source.mentions[i]
        check_mention(b, mention)
        if mention.alias != NULL and not mention.alias.is_superseded:
            export_alias(b, mention)
    for variable in b.source.unresolved:
        resolve_relocations(b, b.module.globals[variable].relocations)
    b.source.unresolved.size = 0


cdef void resolve_relocations(Builder* b, Vec[Relocation] relocations) noexcept nogil:
    cdef uint32_t i
    for i in range(relocations.size):
        symbol = b.source.mentions[relocations[i].symbol.index].symbol
        relocations[i].symbol = reference_to(b, symbol)


cdef void check_aliasee(Builder* b, const Mention* mention) noexcept nogil:
    cdef const Symbol* target = mention.symbol
    if target == mention.alias or (
        target.function != NULL and not target.function.is_defined
        or target.variable and b.module.globals[target.variable - 1].is_external
    ):
        invalid(mention.position, b.arena.format(
            "an alias must name a definition, and '@%s' is none", shown(b, &target.name)
        ))
    check_mention(b, mention)


cdef void check_mention(Builder* b, const Mention* mention) noexcept nogil:
    check_declared(b, mention.symbol, mention.position)
    if not mention.needs_no_address:
        check_address(b, mention.symbol, mention.type, mention.position)


cdef void export_alias(Builder* b, const Mention* mention) noexcept nogil:
    cdef Alias alias
    memset(&alias, 0, sizeof(alias))
    alias.symbol.name, alias.symbol.position = c_string(b, &mention.alias.name), mention.position
    alias.symbol.linkage = object_linkage(mention.alias_linkage)
    alias.symbol.visibility = mention.alias.visibility
    alias.target = global_symbol(mention.symbol.variable - 1)
    if mention.symbol.function != NULL:
        alias.target = function_symbol(require_function(b, mention.symbol.function))
        if b.module.options.relocatable and is_visible(&alias.symbol):
            mention.symbol.function.dag.symbol.is_kept = True
    if is_left_to_linker(b, mention.alias):
        alias.imported_as = reference_to(b, mention.alias).index + 1
    if alias.symbol.linkage != Linkage.INTERNAL:
        b.module.aliases.push(b.arena, alias)


cdef void fix_address(Builder* b, const Symbol* symbol, const Metadata* range) noexcept nogil:
    cdef uint32_t index = symbol.variable - 1
    if not symbol.variable or b.module.globals[index].space != Space.LDS:
        return
    variable = &b.module.globals[index]
    first = tuple_operand(b, range, 0, MetadataKind.INTEGER_METADATA, "an address").bits
    end = tuple_operand(b, range, 1, MetadataKind.INTEGER_METADATA, "an address").bits
    if end != first + 1 or first > b.module.target.lds_limit:
        unsupported(range.position, "'!absolute_symbol' must give one address in LDS")
    b.fixed_lds.resize(b.arena, b.module.globals.size)
    b.fixed_lds[index] = first + 1
    variable.symbol.linkage, variable.is_external = Linkage.INTERNAL, False
