"""A `static` table that lacks only the word `const` is constant all the same, as LLVM's GlobalOpt
finds. A variable qualifies if no other module and no host can name it, and its address leads to
nothing but loads.
"""
from libc.stdint cimport uint8_t, uint32_t

from gcnback._core.dag.analysis.alias cimport is_plain
from gcnback._core.dag.node cimport Dag, Node, NodePointer, Op, has_made
from gcnback._core.module.module cimport Global, Module
from gcnback._core.module.symbols cimport SymbolKind, SymbolRef, is_visible
from gcnback._core.support.arena cimport Vec
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    MOST_ZEROS = 1 << 12  # A constant takes room in the object, even if it is all zeros.


cdef int find_constant_globals(Program* program) noexcept nogil:
    module = program.module
    cdef char* is_only_read = find_candidates(module)
    cdef uint32_t i
    cdef int count = 0
    if is_only_read == NULL:
        return 0
    drop_named_by_data(module, is_only_read)
    for dag in program.functions:
        if has_made(dag, Op.ADDRESS):
            drop_written(dag, is_only_read)
    for i in range(module.globals.size):
        if is_only_read[i]:
            make_constant(module, &module.globals[i])
            count += 1
    return count


cdef char* find_candidates(Module* module) noexcept nogil:
    """It gives NULL if there is none. Inline assembly could name any variable."""
    cdef char* flags = NULL
    cdef uint32_t i
    for i in range(0 if module.assemblies.size else module.globals.size):
        if is_candidate(&module.globals[i]):
            flags = module.arena.make[char](module.globals.size) if flags == NULL else flags
            flags[i] = True
    return flags


cdef inline bint is_candidate(const Global* variable) noexcept nogil:
    symbol = &variable.symbol
    if variable.is_constant or variable.is_set_by_host or variable.space != Space.GLOBAL:
        return False
    if is_visible(symbol) or symbol.is_kept or symbol.section != NULL:
        return False
    return variable.data != NULL or variable.size <= MOST_ZEROS


cdef inline void drop(char* flags, SymbolRef symbol) noexcept nogil:
    if symbol.kind == SymbolKind.VARIABLE_SYMBOL:
        flags[symbol.index] = False


cdef void drop_named_by_data(Module* module, char* flags) noexcept nogil:
    cdef uint32_t i
    for i in range(module.globals.size):
        for relocation in module.globals[i].relocations:
            drop(flags, relocation.symbol)
    for alias in module.aliases:
        drop(flags, alias.target)


cdef void drop_written(Dag* dag, char* flags) noexcept nogil:
    cdef Vec[Node*]* work = dag.arena.make[Vec[NodePointer]]()
    for n in dag.nodes:
        if n.op == Op.ADDRESS and flags[n.imm]:
            flags[n.imm] = leads_only_to_loads(dag, n, work)


cdef bint leads_only_to_loads(Dag* dag, Node* address, Vec[Node*]* work) noexcept nogil:
    work.size = 0
    work.push(dag.arena, address)
    while work.size:
        for use in work.pop().uses:
            user = use.user
            if user.op in (Op.PTR_ADD, Op.SPACE_CAST) and use == user.args:
                work.push(dag.arena, user)
            elif user.op != Op.LOAD or not is_plain(user):
                return False
    return True


cdef void make_constant(Module* module, Global* variable) noexcept nogil:
    variable.is_constant = True
    if variable.data == NULL:
        variable.data = module.arena.make[uint8_t](variable.size)
