"""A function is compiled once, so each LDS variable that it names has one address in all the
kernels that reach it. A kernel should pay only for what it reaches.

LLVM gives each kernel a layout of its own, and has functions look addresses up in a table. Here
addresses stay constants, and are found as in register allocation: two variables interfere if some
kernel reaches both. The variable that the most kernels reach goes first, each goes above all that
it interferes with, and a kernel's other variables fill any gap that this leaves.

    k1 reaches a            a is at 0, and so is c
    k2 reaches a and b      b follows a
    k3 reaches c

There is no gap if, of any two variables that interfere, the kernels of one include the other's.

A kernel of another object would set no room aside for these variables. So a relocatable object
does not export a function that reaches any, and a call from elsewhere fails to link.

It requires the call graph. Finding what each kernel reaches has a budget, past which the remaining
kernels are taken to reach every variable.
"""
from libc.stdint cimport int64_t, uint32_t, uint64_t

from gcnback._core.dag.lds cimport allocate_lds, allocate_lds_from
from gcnback._core.dag.node cimport Dag, Op, SharedLds, has_made
from gcnback._core.module.call_graph cimport Component
from gcnback._core.module.module cimport Global
from gcnback._core.module.symbols cimport Linkage, Symbol, SymbolKind, Visibility, is_visible
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.support.bits cimport leading_zeros
from gcnback._core.support.errors cimport unsupported
from gcnback._core.support.sort cimport sort
from gcnback._core.support.sort_keyed cimport Keyed, sort_keyed
from gcnback._core.target.abi.kernel cimport Space

cdef enum:
    BASIC_FUEL = 1 << 20  # Fuel counts the edges and the variables that the searches visit.
    FUEL_PER_FUNCTION = 64

# A node of the call graph, cut down to the components that name LDS or that join ways to such.
cdef struct Reach:
    Vec[uint32_t] variables
    Vec[Reach*] below
    SharedLds* layout  # All the kernels that have this reach share it.
    uint32_t search  # This is the latest to visit it.

cdef struct Variable:
    bint is_named  # Some function names it.
    uint32_t search
    Vec[SharedLds*] layouts  # These hold it.

cdef struct Placer:
    Program* program
    Arena* arena
    Reach** reaches  # There is one for each component. It is NULL if that reaches no variable.
    Variable* variables  # There is one for each global.
    SharedLds* everything
    bint charges_everything  # Some kernel has that layout.
    Vec[Reach*] pending
    uint32_t search
    int64_t fuel

ctypedef Reach* ReachPointer


cdef int place_shared_lds(Program* program) noexcept nogil:
    if program.call_graph.size == 0:
        return 0
    arena, global_count = program.dag_region, program.module.globals.size
    cdef Placer* p = arena.make[Placer]()
    p.program, p.arena, p.everything = program, arena, arena.make[SharedLds]()
    p.reaches = arena.make[ReachPointer](program.call_graph.size)
    p.variables = arena.make[Variable](global_count)
    p.fuel = BASIC_FUEL + <int64_t>FUEL_PER_FUNCTION * program.compiled.size
    program.lds_addresses = arena.make[uint32_t](global_count)
    for component in program.call_graph:
        reach = p.reaches[component.index] = find_reach(p, component)
        for member in component.members:
            if reach != NULL:
                layout = p.everything if member.is_function else layout_of(p, reach)
                program.functions[member.index].shared_lds = layout
    sort(p.everything.variables.begin(), p.everything.variables.end())
    assign_addresses(p)
    if program.module.options.relocatable:
        withhold_users(p)
    return p.everything.variables.size


# What each kernel reaches

cdef Reach* find_reach(Placer* p, Component* component) noexcept nogil:
    cdef Reach* reach = p.arena.make[Reach]()
    for member in component.members:
        if member.is_function:
            list_variables(p, p.program.functions[member.index], reach)
    p.search += 1
    for callee in component.callees:
        visit(p, p.reaches[callee.index], &reach.below)
    if reach.variables.size or reach.below.size > 1:
        return reach
    return reach.below[0] if reach.below.size else <Reach*>NULL


cdef void list_variables(Placer* p, Dag* dag, Reach* reach) noexcept nogil:
    if not has_made(dag, Op.ADDRESS):
        return
    for n in dag.nodes:
        if n.op != Op.ADDRESS or dag.module.globals[n.imm].space != Space.LDS:
            continue
        variable = &dag.module.globals[n.imm]
        if variable.size == 0:
            p.program.dynamic_lds_alignment = max(
                p.program.dynamic_lds_alignment, variable.alignment
            )
            continue
        reach.variables.push(p.arena, n.imm)
        if not p.variables[n.imm].is_named:
            p.variables[n.imm].is_named = True
            p.everything.variables.push(p.arena, n.imm)


cdef void visit(Placer* p, Reach* reach, Vec[Reach*]* found) noexcept nogil:
    if reach != NULL and reach.search != p.search:
        reach.search = p.search
        found.push(p.arena, reach)


cdef SharedLds* layout_of(Placer* p, Reach* root) noexcept nogil:
    if root.layout != NULL:
        return root.layout
    if p.fuel <= 0:
        p.charges_everything = True
        return p.everything
    root.layout = p.arena.make[SharedLds]()
    p.search += 1
    visit(p, root, &p.pending)
    while p.pending.size:
        reach = p.pending.pop()
        p.fuel -= reach.below.size + reach.variables.size
        for below in reach.below:
            visit(p, below, &p.pending)
        for index in reach.variables:
            if p.variables[index].search != p.search:
                p.variables[index].search = p.search
                p.variables[index].layouts.push(p.arena, root.layout)
                root.layout.variables.push(p.arena, index)
    sort(root.layout.variables.begin(), root.layout.variables.end())
    return root.layout


# Other objects

cdef bint names_own_lds(Dag* dag) noexcept nogil:
    """A driver places the external variables itself, when it links."""
    for n in dag.nodes:
        if n.op == Op.ADDRESS and dag.module.globals[n.imm].space == Space.LDS:
            if not dag.module.globals[n.imm].is_external:
                return True
    return False


cdef void withhold(Symbol* symbol, bint has_kernels) noexcept nogil:
    if is_visible(symbol) and (symbol.linkage == Linkage.WEAK or not has_kernels):
        unsupported(symbol.position, (
            "a function that uses LDS cannot be linked with the kernels of another object: "
            "compile the modules together"
        ))
    symbol.linkage, symbol.visibility = Linkage.INTERNAL, Visibility.DEFAULT_VISIBILITY


cdef void withhold_users(Placer* p) noexcept nogil:
    program = p.program
    cdef bint* reaches_lds = p.arena.make[bint](program.call_graph.size)
    cdef bint* is_user = p.arena.make[bint](program.functions.size)
    cdef bint has_kernels = False
    cdef uint32_t i
    for dag in program.compiled:
        has_kernels |= not dag.kernel.is_function
    for component in program.call_graph:
        for callee in component.callees:
            reaches_lds[component.index] |= reaches_lds[callee.index]
        for member in component.members:
            reaches_lds[component.index] |= names_own_lds(program.functions[member.index])
        for member in component.members:
            if member.is_function and reaches_lds[component.index]:
                is_user[member.index] = True
                withhold(program.functions[member.index].symbol, has_kernels)
    for i in range(program.module.aliases.size):
        alias = &program.module.aliases[i]
        if alias.target.kind == SymbolKind.FUNCTION_SYMBOL and is_user[alias.target.index]:
            withhold(&alias.symbol, has_kernels)


# Addresses

cdef uint64_t rank(const Global* variable, uint32_t layouts) noexcept nogil:
    """Among equals the smaller goes first, since it may leave a gap of its size. One that is in a
    single layout leaves none, and the more aligned goes first."""
    cdef uint64_t size = variable.size if layouts > 1 else leading_zeros(variable.alignment)
    return <uint64_t>~layouts << 32 | <uint32_t>size


cdef void assign_addresses(Placer* p) noexcept nogil:
    """The variables that no kernel reaches are kept apart, for a kernel of another module."""
    cdef uint32_t count = p.everything.variables.size, i
    cdef Keyed* order = p.arena.make[Keyed](count)
    cdef SharedLds* unreached = p.arena.make[SharedLds]()
    module = p.program.module
    for i in range(count):
        index = p.everything.variables[i]
        layouts = &p.variables[index].layouts
        if p.charges_everything or layouts.size == 0:
            layouts.push(p.arena, p.everything if p.charges_everything else unreached)
        order[i] = Keyed(rank(&module.globals[index], layouts.size), &p.everything.variables[i])
    order = sort_keyed(p.arena, order, count, NULL)
    for i in range(count):
        index = (<uint32_t*>order[i].item)[0]
        variable = &module.globals[index]
        p.program.lds_addresses[index] = place_in_all(p, variable, &p.variables[index].layouts)
        if unreached.end > module.target.lds_limit:
            unsupported(variable.symbol.position, "functions use more LDS than there is")
    p.everything.bytes = 0  # A kernel with this layout may not need any of it.


cdef uint32_t place_in_all(
    Placer* p, const Global* variable, Vec[SharedLds*]* layouts
) noexcept nogil:
    cdef uint32_t start = 0, address = 0
    if layouts.size == 1:
        return allocate_lds(layouts.items[0], variable)
    for layout in layouts[0]:
        start = max(start, layout.end)
    for layout in layouts[0]:
        address = allocate_lds_from(p.arena, layout, variable, start)
    return address
