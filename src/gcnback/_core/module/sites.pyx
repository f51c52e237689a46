"""An inlined copy is a pair of positions: the original's and the call's. So inlining takes constant
time for each node, in whichever order functions are inlined, while LLVM rebuilds each chain of
`inlinedAt`. The chains are spelled out only for the instructions that reach the object.
"""
cdef extern from "<algorithm>" namespace "std" nogil:
    void reverse(...)

# These bound the work for each position, even if the metadata has cycles. docs/using/limits.md
# states them.
cdef enum:
    DEEPEST_INLINING = 64  # Both by gcnback and before it. Deeper frames count as their call.
    DEEPEST_SCOPE = 256


cdef DebugNode* new_debug_node(Module* module) noexcept nogil:
    cdef DebugNode* node = module.arena.make[DebugNode]()
    node.index = module.debug_node_count
    module.debug_node_count += 1
    return node


cdef bint describes_code(const DebugNode* subprogram) noexcept nogil:
    if not is_a(subprogram, DebugKind.SUBPROGRAM_NODE):
        return False
    return is_a(subprogram.unit, DebugKind.UNIT_NODE) and not subprogram.unit.is_silent


cdef inline uint32_t pushed(Module* module, Site site) noexcept nogil:
    module.sites.push(module.arena, site)
    return FIRST_SITE + module.sites.size - 1


cdef uint32_t add_site(Module* module, uint32_t position) noexcept nogil:
    return pushed(module, Site(NULL, position, 0, 0, 0))


cdef uint32_t inlined_site(Module* module, uint32_t original, uint32_t call) noexcept nogil:
    cdef Site site = site_at(module, call)[0]
    if has_location(module, original):
        depth = site.depth + site_at(module, original).depth + 1
        if depth <= DEEPEST_INLINING:
            site = Site(NULL, 0, original, call, depth)
    site.input_position = input_position(module, original)
    return pushed(module, site)


cdef const DebugNode* subprogram_of(const DebugNode* location) noexcept nogil:
    cdef const DebugNode* scope = location.scope
    for _ in range(<int>DEEPEST_SCOPE):
        if not is_a(scope, DebugKind.BLOCK_NODE):
            break
        scope = scope.scope
    return scope if is_a(scope, DebugKind.SUBPROGRAM_NODE) else NULL


cdef const DebugNode* file_of(const DebugNode* scope) noexcept nogil:
    return scope.file if is_a(scope.file, DebugKind.FILE_NODE) else NULL


cdef void add_chain(const Module* module, Location location, Vec[Location]* out) noexcept nogil:
    cdef uint32_t first = out.size
    for _ in range(<int>DEEPEST_INLINING + 1):
        if not is_a(location, DebugKind.LOCATION_NODE):
            break
        if subprogram_of(location) != NULL:
            out.push(module.arena, location)
        location = location.inlined_at
    reverse(out.begin() + first, out.end())


cdef void list_locations(
    const Module* module, uint32_t position, Vec[Location]* out
) noexcept nogil:
    cdef uint32_t pending[DEEPEST_INLINING + 1]
    cdef uint32_t count = is_site(position)
    pending[0], out.size = position, 0
    while count:
        count -= 1
        site = site_at(module, pending[count])
        if site.depth:
            pending[count], pending[count + 1] = site.original, site.call
            count += 2
        else:
            add_chain(module, site.location, out)


cdef const DebugNode* innermost_location(const Module* module, uint32_t position) noexcept nogil:
    while is_site(position) and site_at(module, position).depth:
        position = site_at(module, position).original
    cdef Location location = site_at(module, position).location if is_site(position) else NULL
    if is_a(location, DebugKind.LOCATION_NODE) and subprogram_of(location) != NULL:
        return location
    return NULL
