"""The simulator's door to Python: sets a machine up from a kernel descriptor, and runs it."""
from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from gcnback._core.isa.target cimport Feature, find_target, has
from gcnback._core.sim.scoreboard cimport total_cycles
from gcnback._core.sim.state cimport (
    DX10_CLAMP, IEEE_MODE, LDS_HIGH_DWORD, REGION_SHIFT, SCRATCH_HIGH_DWORD, Machine, Region, Unit,
)
from gcnback._core.sim.workgroup cimport run_grid
from gcnback._core.support.arena cimport Arena, guarded
from gcnback._core.support.bits cimport ones

cdef extern from "<cfenv>" nogil:
    ctypedef struct fenv_t:
        pass
    const fenv_t* FE_DFL_ENV
    int fegetenv(fenv_t* environment)
    int fesetenv(const fenv_t* environment)

REGION_BITS = REGION_SHIFT
LDS_APERTURE = LDS_HIGH_DWORD
SCRATCH_APERTURE = SCRATCH_HIGH_DWORD

cdef enum:
    SPECIAL_SGPRS = 6  # vcc, the XNACK mask and flat scratch come out of the allocation on gfx9


cdef class Memory:
    """Keeps the host's buffers in place while a machine's regions point into them."""

    cdef Py_buffer* views
    cdef Region* regions
    cdef uint32_t count
    cdef list names

    def __cinit__(self, list regions):
        self.views = <Py_buffer*>PyMem_Calloc(len(regions), sizeof(Py_buffer))
        self.regions = <Region*>PyMem_Calloc(len(regions), sizeof(Region))
        if self.views == NULL or self.regions == NULL:
            raise MemoryError
        self.names = []
        for region in regions:
            self.add(region)

    cdef int add(self, given) except -1:
        cdef Py_buffer* view = &self.views[self.count]
        cdef Region* region = &self.regions[self.count]
        cdef bytes name = given.name.encode()
        PyObject_GetBuffer(given.storage, view, PyBUF_WRITABLE if given.writable else PyBUF_SIMPLE)
        self.count += 1
        self.names.append(name)
        region.name, region.host, region.size = name, <uint8_t*>view.buf, view.len
        region.address, region.scalar_size = given.address, given.scalar_size
        if given.writable:
            region.writable_start = given.writable.start
            region.writable_end = min(given.writable.stop, view.len)
        return 0

    def __dealloc__(self):
        for i in range(self.count):
            PyBuffer_Release(&self.views[i])
        PyMem_Free(self.views)
        PyMem_Free(self.regions)


cdef int count_registers(Machine* machine, uint32_t rsrc1, uint32_t rsrc3) except -1:
    cdef bint has_agprs = has(&machine.target, Feature.ACCUMULATION_REGISTERS)
    cdef uint32_t granule = 8 if has_agprs or machine.target.wave_size == 32 else 4
    cdef uint32_t total = ((rsrc1 & 63) + 1) * granule
    machine.vgpr_count = min(((rsrc3 & 63) + 1) * 4 if has_agprs else 256, total)
    machine.agpr_count = total - machine.vgpr_count if has_agprs else 0
    machine.sgpr_count = machine.target.sgpr_limit
    if has(&machine.target, Feature.SGPRS_LIMIT_WAVES):
        machine.sgpr_count = min(((rsrc1 >> 6 & 15) + 1) * 8 - SPECIAL_SGPRS, machine.sgpr_count)
    return 0


cdef int read_descriptor(Machine* machine, tuple rsrc, bytes user_sgprs) except -1:
    cdef uint32_t rsrc1 = rsrc[0], rsrc2 = rsrc[1]
    count_registers(machine, rsrc1, rsrc[2])
    if rsrc1 >> 26 & 1:
        raise ValueError("the simulator does not model the mode FP16_OVFL")
    machine.initial_mode = (
        rsrc1 >> 12 & 255 | (rsrc1 >> 21 & 1) * DX10_CLAMP | (rsrc1 >> 23 & 1) * IEEE_MODE
    )
    if not rsrc2 & 1:
        machine.scratch_bytes = 0
    machine.user_sgpr_count = rsrc2 >> 1 & 31
    machine.workgroup_inputs = rsrc2 >> 7 & 15
    machine.workitem_axes = min((rsrc2 >> 11 & 3) + 1, 3U)
    machine.user_sgprs_given = len(user_sgprs) // 4
    if machine.user_sgprs_given > machine.user_sgpr_count:
        raise ValueError("the kernel's descriptor enables more user SGPRs than it counts")
    memcpy(machine.user_sgprs, <const char*>user_sgprs, 4 * machine.user_sgprs_given)
    return 0


cdef int check_limit(str what, uint32_t asked, uint32_t limit) except -1:
    if asked > limit:
        raise ValueError(f"the launch needs {asked} bytes of {what}, and the limit is {limit}")
    return 0


cdef int run_machine(Machine* machine) except -1:
    cdef Arena arena
    cdef fenv_t callers
    memset(&arena, 0, sizeof(arena))
    machine.arena = &arena
    fegetenv(&callers)
    fesetenv(FE_DFL_ENV)  # another library may have told the host to flush denormals
    try:
        with nogil:
            guarded[Machine](run_grid, machine)
    finally:
        fesetenv(&callers)
        arena.release()
    return 0


def run(
    *, bytes processor, int wave_size, tuple rsrc, bytes user_sgprs, list regions, code,
    uint32_t entry, tuple grid, tuple block, uint32_t lds_bytes, uint32_t scratch_bytes,
    uint64_t step_limit, trace,
):
    """Returns the instructions by class, the waits, the cycles and the waves.

    The first region is the code object's image: `code` and `entry` are offsets into it.
    """
    cdef Memory memory = Memory(regions)
    cdef Machine machine
    memset(&machine, 0, sizeof(machine))
    features = b"+wavefrontsize32" if wave_size == 32 else b"+wavefrontsize64"
    find_target(&machine.target, processor, features)
    machine.all_lanes = ones(wave_size)
    machine.regions, machine.region_count = memory.regions, memory.count
    machine.code_start, machine.entry = code.start, entry
    machine.code_end = min(code.stop, memory.regions[0].size) // 4 * 4
    if (entry | machine.code_start) % 4 or not machine.code_start <= entry < machine.code_end:
        raise ValueError("the kernel's descriptor does not point at an instruction")
    machine.grid, machine.block = grid, block
    check_limit("LDS", lds_bytes, machine.target.lds_limit)
    check_limit("scratch for each work-item", scratch_bytes, machine.target.scratch_limit)
    machine.lds_bytes, machine.scratch_bytes = lds_bytes, scratch_bytes
    machine.step_limit = step_limit
    machine.trace = NULL if trace is None else <void*>trace
    read_descriptor(&machine, rsrc, user_sgprs)
    run_machine(&machine)
    *executed, waits = [machine.executed[unit] for unit in range(<int>Unit.UNIT_COUNT)]
    return executed, waits, total_cycles(&machine), grid[0] * grid[1] * grid[2] * machine.wave_count
