"""Builds the linear CFG, with the exec masks that carry lanes through it.

reconvergence.pxd says which way the wave goes. A block where lanes may wait gets a gate before
it, which turns those lanes on, and skips to the next such block if there are none. Everything
else, uniform branches included, keeps its logical edges.
"""
from gcnback._core.mir.ir cimport Function

cdef extern int structurize(Function* function) noexcept nogil
