from libc.stdint cimport uint32_t

from gcnback._core.dag.builder cimport expect_nodes, replace, undef
from gcnback._core.dag.cfg cimport analyze
from gcnback._core.dag.node cimport Node, arg, dominates
from gcnback._core.llvm.build.arguments cimport find_result_address, parameter_value
from gcnback._core.llvm.build.control cimport accept_terminator, label_named, link_phis, read_phi
from gcnback._core.llvm.build.memory cimport new_frame_object
from gcnback._core.llvm.build.spaces cimport is_cast_to_flat, stated_parts, take_cast_off
from gcnback._core.llvm.build.state cimport DistantUse, Label, Local, Name, Parameter, Value, here
from gcnback._core.llvm.build.values cimport check_use
from gcnback._core.llvm.text.lexer cimport advance, expected, pass_assigned, seek
from gcnback._core.llvm.text.names cimport shown
from gcnback._core.llvm.text.parse_instructions cimport read_instruction
from gcnback._core.llvm.text.symbols cimport begin_table, local_for
from gcnback._core.llvm.text.tokens cimport Token
from gcnback._core.support.errors cimport invalid
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    BYTES_PER_NAME = 48  # in a typical body
    BYTES_PER_NODE = 24  # counting those that passes make


cdef void read_body(Reader* r, Function* function) noexcept nogil:
    r.function, r.dag, r.next_number = function, function.dag, 0
    cdef size_t length = function.body_end - function.body if function.body_end != NULL else 0
    begin_table(r, &r.locals, function.parameters.size + length // BYTES_PER_NAME)
    expect_nodes(r.dag, length // BYTES_PER_NODE)
    r.labels.size = r.owners.size = r.distant_uses.size = r.late_allocas.size = 0
    r.phis.size = r.incoming.size = 0
    r.entry = NULL
    r.label = NULL
    define_parameters(r)
    seek(r, function.body + 1)
    while r.entry == NULL or r.token != Token.CLOSE_BRACE:
        read_block(r)
    if r.cursor != function.body_end:
        invalid(here(r), r.arena.format("the braces of @%s do not match", r.dag.name))
    check_labels(r)
    for use in r.distant_uses:
        if use.stand_in.type != NULL:
            check_use(r, use.local, use.stand_in.type, use.position)
    link_phis(r)
    analyze(r.dag)
    check_dominance(r)
    place_late_allocas(r)
    replace_stand_ins(r)


# Names

cdef inline Name next_number(Reader* r) noexcept nogil:
    return Name(NULL, 0, r.next_number)


cdef void defined_twice(Reader* r, const Name* name, uint32_t position) noexcept nogil:
    invalid(position, r.arena.format("'%%%s' is defined twice", shown(r, name)))


cdef inline void count_name(Reader* r, const Name* name, uint32_t position) noexcept nogil:
    if name.length:
        return
    if name.hash < r.next_number:
        invalid(position, r.arena.format(
            "'%%%s' is out of order: the next number is %u or more", shown(r, name), r.next_number
        ))
    r.next_number = name.hash + 1


cdef inline void define(Reader* r, const Name* name, Value value, uint32_t position) noexcept nogil:
    cdef Local* local = local_for(r, name)
    if local.type == r.label_type and not local.home.defined:
        invalid(position, r.arena.format("'%%%s' is used as a block above", shown(r, name)))
    if local.type != NULL:
        defined_twice(r, name, position)
    if is_cast_to_flat(r, &value) and r.infers_spaces:
        take_cast_off(r, &value)
    local.type, local.parts = value.type, value.parts
    local.home = local.checked_in = r.label
    count_name(r, name, position)


cdef void define_parameters(Reader* r) noexcept nogil:
    cdef Parameter* parameter
    cdef uint32_t i
    find_result_address(r)
    for i in range(r.function.parameters.size):
        parameter = &r.function.parameters[i]
        r.dag.position = parameter.position
        r.dag.sequence += 1
        if not parameter.is_named:
            parameter.name = next_number(r)
        define(
            r, &parameter.name, Value(parameter.type, parameter_value(r, parameter)),
            parameter.position,
        )


# Blocks

cdef void begin_block(Reader* r) noexcept nogil:
    cdef bint is_labelled = r.token == Token.LABEL_NAME
    cdef Name name = r.name if is_labelled else next_number(r)
    r.dag.position = here(r)
    if r.token in (Token.DEFINE, Token.DECLARE, Token.ATTRIBUTES, Token.END):
        expected(r, r.arena.format("'}' to close @%s", r.dag.name))
    r.label = label_named(r, &name, here(r))
    if r.label.defined:
        defined_twice(r, &name, here(r))
    count_name(r, &name, here(r))
    r.label.defined, r.block = True, r.label.block
    r.block.position = here(r)
    if r.entry == NULL:
        r.entry = r.label
        for parameter in r.function.parameters:
            local_for(r, &parameter.name).home = r.entry
    if is_labelled:
        advance(r)


cdef void read_block(Reader* r) noexcept nogil:
    cdef bint takes_phis = True, is_named
    cdef uint32_t position
    cdef Name name
    cdef Value result
    begin_block(r)
    while True:
        position = r.dag.position = here(r)
        r.dag.sequence += 1
        r.access_flags = 0
        r.fpmath = NULL
        r.mmra = NULL
        is_named = r.token == Token.LOCAL_NAME
        if is_named:
            name = r.name
            pass_assigned(r)
        elif accept_terminator(r):
            return
        elif r.token == Token.LABEL_NAME or r.token == Token.CLOSE_BRACE:
            expected(r, r.arena.format(
                "a terminator, such as 'br' or 'ret', to end '%%%s'", shown(r, &r.label.local.name)
            ))
        else:
            name = next_number(r)
        if r.token != Token.PHI:
            takes_phis = False
            read_instruction(r, &result)
        elif takes_phis:
            read_phi(r, &name, &result)
        else:
            invalid(position, r.arena.format(
                "the phi '%%%s' must come before the other instructions of its block",
                shown(r, &name),
            ))
        if result.type != r.void_type:
            define(r, &name, result, position)
        elif is_named:
            invalid(position, r.arena.format(
                "this instruction has no result to call '%%%s'", shown(r, &name)
            ))


# What can be checked only at the end

cdef void check_labels(Reader* r) noexcept nogil:
    for label in r.labels:
        if not label.defined:
            invalid(label.position, r.arena.format(
                "the block '%%%s' is not defined", shown(r, &label.local.name)
            ))


cdef inline bint is_reachable(Reader* r, const Label* label) noexcept nogil:
    return label.block.index < r.dag.blocks.size and r.dag.blocks[label.block.index] == label.block


cdef void check_dominance(Reader* r) noexcept nogil:
    """On the names, since the nodes that they stand for float."""
    cdef DistantUse use
    for use in r.distant_uses:
        if not is_reachable(r, use.label):
            continue
        home = use.local.home
        if home == use.label:
            invalid(use.position, r.arena.format(
                "'%%%s' is used before it is defined", shown(r, &use.local.name)
            ))
        if not (is_reachable(r, home) and dominates(home.block, use.label.block)):
            invalid(use.position, r.arena.format(
                "'%%%s' does not dominate this use: it is defined in '%%%s', which a path avoids",
                shown(r, &use.local.name), shown(r, &home.local.name),
            ))


cdef void place_late_allocas(Reader* r) noexcept nogil:
    """One that runs at most once gets a fixed place in the frame."""
    for late in r.late_allocas:
        if is_reachable(r, late.label) and late.label.block.loop == NULL and not r.dag.irreducible:
            n = late.node
            replace(r.dag, n, new_frame_object(r, arg(n, 0).imm, n.imm, Space.PRIVATE))


cdef void replace_stand_ins(Reader* r) noexcept nogil:
    """In unreachable code a value may depend on itself, so there it is left undefined."""
    cdef Node* value
    cdef uint32_t i
    for use in r.distant_uses:
        for i in range(use.stand_in.type.parts if use.stand_in.type != NULL else 0):
            value = stated_parts(r, use.local)[i]
            if not is_reachable(r, use.label):
                value = undef(r.dag, use.stand_in.type.widths[i])
            replace(r.dag, use.stand_in.parts[i], value)
