"""Expands what takes a loop, while the CFG may still change: `frem`, and division above 64 bits.

Conversions between floats and such integers are expanded with them, and a division of 64 bits gets
a short cut for small operands.
"""
from gcnback._core.dag.node cimport Dag

cdef extern int expand_arithmetic(Dag* dag) noexcept nogil
