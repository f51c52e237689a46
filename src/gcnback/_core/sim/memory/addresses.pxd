"""Finds the host's bytes behind simulated addresses, and checks every one against its region."""
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from gcnback._core.sim.state cimport MAX_LANES, MAX_PIECES, Access, Machine, Step, Wave

# The active lanes of a memory instruction, and where their pieces are. A piece that a buffer
# resource's bounds leave out is NULL: it reads as zero, and is not written.
cdef enum:
    GDS_BYTES = 1 << 16
    STREAM_REGISTER_BYTES = 128

cdef struct Places:
    uint32_t count
    uint8_t lanes[MAX_LANES]
    uint64_t addresses[MAX_LANES]  # without the instruction's offset
    uint8_t* hosts[MAX_PIECES][MAX_LANES]

cdef extern void locate(
    Machine* machine, const Wave* wave, const Step* step, const Access* access, Places* out
) noexcept nogil
cdef extern uint8_t* global_bytes(
    Machine* machine, uint32_t lane, uint64_t address, uint32_t count, bint is_write
) noexcept nogil
# The dword that the current step loads straight into. Other accesses must wait for that load.
cdef extern uint8_t* loaded_lds(Machine* machine, uint32_t lane, uint32_t address) noexcept nogil
# Reads the dwords of a scalar load, or its bytes into one dword.
cdef extern void read_scalars(
    Machine* machine, const Wave* wave, const Step* step, uint32_t* out
) noexcept nogil
# The global data share is zero at the launch. The registers of transform feedback follow it.
cdef extern uint8_t* gds_of(Machine* machine) noexcept nogil
