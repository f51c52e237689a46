"""Positions that lead to lines of the user's source, as well as to the input.

In a function with debug information, each instruction's position is the number of a Site, counted
from beyond the largest input. Passes copy it as they copy any position, so they cannot tell whether
there is debug information, and the code is the same. Only the inliner makes new ones.
"""
from libc.stdint cimport uint32_t

from gcnback._core.module.debug_info cimport DebugKind, DebugNode, Site
from gcnback._core.module.module cimport Module
from gcnback._core.support.arena cimport Vec

cdef enum:
    FIRST_SITE = 0x5000_0000

ctypedef const DebugNode* Location

# A front end fills it. The builder is told only of subprograms and locations.
cdef extern DebugNode* new_debug_node(Module* module) noexcept nogil
cdef extern bint describes_code(const DebugNode* subprogram) noexcept nogil

# This gives the position of a new site, which has no location yet.
cdef extern uint32_t add_site(Module* module, uint32_t position) noexcept nogil
# This gives the position of a copy that replaces a call, which must be a site.
cdef extern uint32_t inlined_site(Module* module, uint32_t original, uint32_t call) noexcept nogil

# This lists the calls that were inlined, outermost first, and then the position's own location.
# Each has a subprogram. What has no location of its own counts as part of the call.
cdef extern void list_locations(
    const Module* module, uint32_t position, Vec[Location]* out
) noexcept nogil
# This gives the last of them, or NULL. It allocates nothing.
cdef extern const DebugNode* innermost_location(
    const Module* module, uint32_t position
) noexcept nogil
# Both give NULL if the metadata names none.
cdef extern const DebugNode* subprogram_of(const DebugNode* location) noexcept nogil
cdef extern const DebugNode* file_of(const DebugNode* scope) noexcept nogil


cdef inline bint is_site(uint32_t position) noexcept nogil:
    return position >= FIRST_SITE


cdef inline const Site* site_at(const Module* module, uint32_t position) noexcept nogil:
    return &module.sites.items[position - FIRST_SITE]


cdef inline uint32_t input_position(const Module* module, uint32_t position) noexcept nogil:
    """Gives the place in the input that any position stands for."""
    return site_at(module, position).input_position if is_site(position) else position


cdef inline bint has_location(const Module* module, uint32_t position) noexcept nogil:
    if not is_site(position):
        return False
    return site_at(module, position).location != NULL or site_at(module, position).depth != 0


cdef inline bint is_a(const DebugNode* node, DebugKind kind) noexcept nogil:
    return node != NULL and node.kind == kind
