"""v_mqsad_u32_u8, whose four sums are too wide for a formula."""
from gcnback._core.sim.state cimport Machine, Step

cdef extern int prepare_wide_sums(Machine* machine, Step* step) noexcept nogil
