"""Loads that transpose: a group of lanes reads a tile row after row, and gets a column each."""
from gcnback._core.sim.state cimport Machine, Step, Wave

cdef extern void load_transposed(Machine* machine, Wave* wave, const Step* step) noexcept nogil
