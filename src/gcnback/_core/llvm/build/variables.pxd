"""Builds global variables, their initializers, and aliases."""
from libc.stdint cimport uint32_t, uint64_t, uint8_t

from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Builder, Metadata, Symbol, Type, Value
from gcnback._core.llvm.build.vocabulary cimport Key, StatedLinkage
from gcnback._core.module.module cimport Global

# What is known of an initializer before it is decoded. Each says more than the one before it.
cdef enum Initial:
    NO_INITIALIZER
    INITIALLY_UNDEFINED  # undef or poison
    INITIALLY_BLANK  # zeroinitializer
    INITIALLY_ZERO  # a scalar that is zero
    INITIALLY_OTHER

# The front end fills a zeroed one, up to the alignment.
cdef struct Variable:
    Symbol* symbol
    Type* type
    StatedLinkage linkage
    uint32_t space
    bint is_constant
    bint is_externally_initialized
    Initial initial
    uint32_t alignment  # This is 0 if unstated. It may be set as late as `finish_variable`.
    Key list  # This is NO_KEY unless it is one of special_globals.pxd.
    Global record
    uint8_t* data

# This says whether the front end is to decode the initializer, and pass it to the next three.
cdef extern bint begin_variable(Builder* b, Variable* stated) noexcept nogil
# Each writes a piece of it, into zeroed memory. Long tables are spared the nodes by the first two.
cdef extern void initialize_bytes(
    Variable* stated, uint64_t offset, const Name* bytes
) noexcept nogil
cdef extern void initialize_number(
    Variable* stated, uint64_t offset, uint32_t bits, uint64_t value
) noexcept nogil
# The value is a scalar or a vector.
cdef extern void initialize_value(
    Builder* b, Variable* stated, uint64_t offset, Value value
) noexcept nogil
cdef extern void finish_variable(Builder* b, Variable* stated) noexcept nogil
# `position` is that of the aliasee, which may be declared later.
cdef extern void build_alias(
    Builder* b, Symbol* alias, StatedLinkage linkage, Symbol* aliasee, Type* type, uint32_t position
) noexcept nogil
# This gives the address that !absolute_symbol asks for.
cdef extern void fix_address(Builder* b, const Symbol* symbol, const Metadata* range) noexcept nogil
# Once the outlines are complete, these find what aliases name, and then what initializers do.
cdef extern void resolve_aliases(Builder* b) noexcept nogil
cdef extern void resolve_mentions(Builder* b) noexcept nogil
