"""Passes on to Python what the simulator reports while it runs."""
from gcnback._core.sim.state cimport Host, Machine

# The `listener` takes a shader's exports, messages and last registers. The caller keeps both alive.
cdef void connect(Host* host, tracer, listener) noexcept
# The workgroup, the wave, the address and the text of the step that was reported last.
cdef tuple position(const Machine* machine)
