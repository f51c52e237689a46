"""Refuses what policy.table says to refuse."""
from libc.stdint cimport uint32_t

from gcnback._core.llvm.build.state cimport Builder
from gcnback._core.llvm.build.vocabulary cimport Attribute, Key

cdef extern void refuse_key(Builder* b, Key key, uint32_t position) noexcept nogil
cdef extern void refuse_attribute(Builder* b, Attribute attribute, uint32_t position) noexcept nogil
