"""Starts the waves of each workgroup as the hardware does, and runs them in turn."""
from gcnback._core.sim.state cimport Machine

cdef extern void run_grid(Machine* machine) noexcept nogil
