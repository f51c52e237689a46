"""Runs the Operations of a step: widen the sources, compute, narrow and write the results."""
from libc.stdint cimport uint64_t

from gcnback._core.sim.state cimport Machine, Step, Wave

cdef extern void run_scalar(Machine* machine, Wave* wave, const Step* step) noexcept nogil
cdef extern void run_scalar_floats(Machine* machine, Wave* wave, const Step* step) noexcept nogil
cdef extern void run_vector(Machine* machine, Wave* wave, const Step* step) noexcept nogil
# As run_vector, but for these lanes and not those of exec.
cdef extern void run_lanes(
    Machine* machine, Wave* wave, const Step* step, uint64_t lanes
) noexcept nogil
