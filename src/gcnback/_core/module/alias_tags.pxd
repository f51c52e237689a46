"""What a front end promises of an access: the type that it is through, and its alias scopes."""
from libc.stdint cimport uint32_t

# The types form trees. An access may touch an object of its own type, or of any type below it.
cdef struct AccessType:
    const AccessType* parent
    uint32_t depth

# Only the identities of these two matter.
cdef struct AliasScope:
    const void* scope
    const void* domain

cdef struct ScopeList:
    const AliasScope* items
    uint32_t count

cdef struct AliasTag:
    const AccessType* type  # It is NULL if unstated.
    ScopeList scopes  # The access is in these,
    ScopeList excluded  # and apart from the accesses in these.
