"""Decides which lanes run each operation of a shader. The manual has the reasons.

Helper lanes run from the entry to the first place, after the last node that needs them, which all
lanes pass once. Effects before that place go inside a branch on the live mask.
"""
from gcnback._core.dag.node cimport Dag

# Afterwards each `discard` is the last of its block but for a jump, and must stay so. Returns the
# number of places where exec changes.
cdef extern int decide_modes(Dag* dag) noexcept nogil
