"""Finds room for variables in one kernel's LDS."""
from libc.stdint cimport uint32_t

from gcnback._core.dag.node cimport SharedLds
from gcnback._core.module.module cimport Global
from gcnback._core.support.arena cimport Arena

# Puts the variable in the first gap that holds it, or else at the end. Returns its address.
cdef extern uint32_t allocate_lds(SharedLds* lds, const Global* variable) noexcept nogil
# Puts it at the first address from `start` on that suits it. `start` is not before the end.
cdef extern uint32_t allocate_lds_from(
    Arena* arena, SharedLds* lds, const Global* variable, uint32_t start
) noexcept nogil
