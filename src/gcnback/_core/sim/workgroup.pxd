"""Starts the waves of each workgroup as the hardware does, and runs them in turn."""
from gcnback._core.sim.state cimport Machine

cdef int run_grid(Machine* machine) except -1 nogil
