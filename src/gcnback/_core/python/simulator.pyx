"""The simulator's door to Python: sets a machine up from a kernel descriptor, and runs it."""
from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from gcnback._core.python.reports cimport describe_target
from gcnback._core.python.simulator_host cimport connect, position
from gcnback._core.sim.memory.buffers cimport ADDS_LANE, IDENTITY_SELECTS, Bounds, write_buffer
from gcnback._core.sim.memory.texels cimport TexelFormat, buffer_format_code
from gcnback._core.sim.memory.textures cimport SEAL_SEED
from gcnback._core.sim.scoreboard cimport total_cycles
from gcnback._core.sim.state cimport (
    DX10_CLAMP, FIRST_SCRATCH_OFFSET, FP16_OVERFLOW, IEEE_MODE, LDS_HIGH_DWORD, REGION_SHIFT,
    SCRATCH_HIGH_DWORD, Machine, Region, StageState, Unit, scratch_backing,
)
from gcnback._core.sim.workgroup cimport run_grid
from gcnback._core.support.arena cimport Arena
from gcnback._core.support.bits cimport ones
from gcnback._core.support.errors cimport Failure, Status, guarded
from gcnback._core.target.processor cimport Feature, Target, has, processor_name, vgpr_block

cdef extern from "<cfenv>" nogil:
    ctypedef struct fenv_t:
        pass
    const fenv_t* FE_DFL_ENV
    int fegetenv(fenv_t* environment)
    int fesetenv(const fenv_t* environment)

REGION_BITS = REGION_SHIFT
LDS_APERTURE = LDS_HIGH_DWORD
SCRATCH_APERTURE = SCRATCH_HIGH_DWORD
SCRATCH_BACKING = scratch_backing()
SEAL = SEAL_SEED

cdef enum:
    STAGE_ARRAYS = 3


class Fault(Exception):
    """Its arguments are those of a SimulationError, without the kernel's name."""


cdef class Memory:
    """Keeps the host's buffers in place while a machine points into them."""

    cdef Py_buffer* views
    cdef Region* regions
    cdef uint32_t view_count
    cdef uint32_t count
    cdef list names

    def __cinit__(self, list regions):
        self.views = <Py_buffer*>PyMem_Calloc(len(regions) + STAGE_ARRAYS, sizeof(Py_buffer))
        self.regions = <Region*>PyMem_Calloc(len(regions), sizeof(Region))
        if self.views == NULL or self.regions == NULL:
            raise MemoryError
        self.names = []
        for region in regions:
            self.add(region)

    cdef Py_buffer* hold(self, storage, bint is_writable) except NULL:
        cdef Py_buffer* view = &self.views[self.view_count]
        PyObject_GetBuffer(storage, view, PyBUF_WRITABLE if is_writable else PyBUF_SIMPLE)
        self.view_count += 1
        return view

    cdef int add(self, given) except -1:
        cdef Py_buffer* view = self.hold(given.storage, bool(given.writable))
        cdef Region* region = &self.regions[self.count]
        cdef bytes name = given.name.encode()
        self.count += 1
        self.names.append(name)
        region.name, region.host, region.size = name, <uint8_t*>view.buf, view.len
        region.address, region.scalar_size = given.address, given.scalar_size
        if given.writable:
            region.writable_start = given.writable.start
            region.writable_end = min(given.writable.stop, view.len)
        return 0

    def __dealloc__(self):
        for i in range(self.view_count):
            PyBuffer_Release(&self.views[i])
        PyMem_Free(self.views)
        PyMem_Free(self.regions)


cdef int read_stage(Memory memory, given, StageState* stage) except -1:
    stage.is_pixel, stage.owes_export = given.is_pixel, given.owes_export
    stage.returns = given.returns
    stage.coverage = <const uint8_t*>memory.hold(given.coverage, False).buf
    stage.inputs = <const uint32_t*>memory.hold(given.inputs, False).buf
    stage.input_count, stage.pixels = given.inputs.shape
    stage.attributes = <const uint32_t*>memory.hold(given.attributes, False).buf
    stage.primitives, stage.attribute_count = given.attributes.shape[:2]
    stage.primitive_mask = given.primitive_mask
    return 0


cdef int count_registers(Machine* machine, uint32_t rsrc1, uint32_t rsrc3) except -1:
    cdef bint has_agprs = has(&machine.target, Feature.UNIFIED_VGPR_FILE)
    cdef uint32_t total = ((rsrc1 & 63) + 1) * vgpr_block(&machine.target)
    machine.vgpr_count = min(((rsrc3 & 63) + 1) * 4 if has_agprs else 256, total)
    machine.agpr_count = total - machine.vgpr_count if has_agprs else 0
    if has(&machine.target, Feature.SEPARATE_AGPR_FILE):
        machine.agpr_count = machine.vgpr_count
    machine.sgpr_count = machine.target.sgpr_codes
    if has(&machine.target, Feature.SGPRS_LIMIT_WAVES):
        # From the top it holds vcc, the XNACK mask and flat scratch, as far down as one is in use.
        reserved = 4 if has(&machine.target, Feature.XNACK) else 0
        if has(&machine.target, Feature.ARCHITECTED_SCRATCH):
            reserved = 6
        machine.sgpr_allocation = ((rsrc1 >> 6 & 15) + 1) * 8
        machine.sgpr_count = min(machine.sgpr_allocation - reserved, machine.sgpr_count)
    return 0


cdef int read_descriptor(Machine* machine, tuple rsrc, bytes user_sgprs) except -1:
    cdef uint32_t rsrc1 = rsrc[0], rsrc2 = rsrc[1]
    count_registers(machine, rsrc1, rsrc[2])
    machine.initial_mode = (
        rsrc1 >> 12 & 255 | (rsrc1 >> 21 & 1) * DX10_CLAMP | (rsrc1 >> 23 & 1) * IEEE_MODE
    )
    if not has(&machine.target, Feature.IEEE_MODE_BIT):
        machine.initial_mode = rsrc1 >> 12 & 255 | DX10_CLAMP
    machine.initial_mode |= (rsrc1 >> 26 & 1) * FP16_OVERFLOW
    machine.user_sgpr_count = rsrc2 >> 1 & 31
    if machine.stage != NULL:
        machine.user_sgpr_count = min(len(user_sgprs) // 4, machine.target.sgpr_limit)
    elif rsrc2 & 1:
        machine.gets_scratch_offset = not has(&machine.target, Feature.ARCHITECTED_SCRATCH)
    else:
        machine.scratch_bytes = 0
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


cdef int raise_failure(const Machine* machine, Failure* failure) except -1:
    if failure.status == Status.INTERRUPTED:
        return -1  # The callback has set its exception.
    if failure.status == Status.OUT_OF_MEMORY:
        raise MemoryError
    message = failure.message().decode()
    if failure.status == Status.BROKEN:
        raise AssertionError(message)
    if not machine.is_bad_access:
        raise Fault(message, *position(machine))
    lane = machine.bad_lane if machine.bad_lane >= 0 else None
    raise Fault(message, *position(machine), lane, machine.bad_address)


cdef int run_machine(Machine* machine) except -1:
    cdef Arena arena
    cdef Failure failure
    cdef fenv_t callers
    memset(&arena, 0, sizeof(arena))
    machine.arena = &arena
    fegetenv(&callers)
    fesetenv(FE_DFL_ENV)  # another library may have told the host to flush denormals
    try:
        with nogil:
            failure = guarded[Machine](run_grid, machine)
        if failure.status != Status.SUCCEEDED:
            raise_failure(machine, &failure)
    finally:
        fesetenv(&callers)
        arena.release()
    return 0


def identify(int elf_machine):
    """A processor's name, its generation, and whether it has XNACK."""
    cdef Target target
    cdef uint32_t index = 0
    while processor_name(index) != NULL:
        describe_target(&target, processor_name(index), NULL)
        if target.elf_machine == elf_machine:
            return <bytes>target.name, target.generation, has(&target, Feature.XNACK)
        index += 1
    raise ValueError(f"its processor, number {elf_machine:#x}, is not supported")


def buffer_descriptor(
    bytes processor, uint64_t address, uint32_t stride, uint32_t records, uint32_t layout,
    uint32_t number,
):
    cdef Target target
    cdef uint32_t words[4]
    describe_target(&target, processor, NULL)
    cdef uint32_t format = buffer_format_code(&target, TexelFormat(layout, number))
    if format == 0:
        raise ValueError(f"{processor.decode()} has no buffers of this format")
    write_buffer(&target, address, stride, records, format, words)
    return (<const char*>words)[:sizeof(words)]


def flat_scratch_init(bytes processor, uint32_t scratch_bytes):
    """What a kernel is given to set flat_scratch up."""
    cdef Target target
    describe_target(&target, processor, NULL)
    if has(&target, Feature.FLAT_SCRATCH_OFFSET):
        return <uint64_t>scratch_bytes << 32 | <uint32_t>FIRST_SCRATCH_OFFSET
    return scratch_backing()


def scratch_descriptor(int wave_size):
    """For processors without architected scratch: swizzled, so that lanes take turns."""
    cdef uint32_t words[4]
    words[0], words[1] = <uint32_t>scratch_backing(), scratch_backing() >> 32 | 1U << 31
    words[2] = 0xFFFFFFFFU
    words[3] = IDENTITY_SELECTS | ADDS_LANE | (3 if wave_size == 64 else 2) << 21
    words[3] |= <uint32_t>Bounds.OFFSET_ONLY << 28
    return (<const char*>words)[:sizeof(words)]


def run(
    *, bytes processor, int wave_size, tuple rsrc, bytes user_sgprs, list regions, code,
    uint32_t entry, tuple grid, tuple block, uint32_t lds_bytes, uint32_t scratch_bytes,
    uint64_t step_limit, trace, uint32_t low_region, stage=None,
):
    """Returns the instructions by class, the waits, the cycles and the waves.

    The first region is the code object's image: `code` and `entry` are offsets into it.
    """
    cdef Memory memory = Memory(regions)
    cdef Machine machine
    cdef StageState graphics
    memset(&machine, 0, sizeof(machine))
    features = b"+wavefrontsize32" if wave_size == 32 else b"+wavefrontsize64"
    describe_target(&machine.target, processor, features)
    machine.all_lanes = ones(wave_size)
    machine.regions, machine.region_count = memory.regions, memory.count
    machine.low_region = low_region
    if stage is not None:
        read_stage(memory, stage, &graphics)
        machine.stage = &graphics
    machine.code_start, machine.entry = code.start, entry
    machine.code_end = min(code.stop, memory.regions[0].size) // 4 * 4
    if (entry | machine.code_start) % 4 or not machine.code_start <= entry < machine.code_end:
        raise ValueError("the kernel's descriptor does not point at an instruction")
    machine.grid, machine.block = grid, block
    if stage is not None:  # The driver chooses the size of a shader's LDS, so it may have all.
        lds_bytes = machine.target.lds_limit
    check_limit("LDS", lds_bytes, machine.target.lds_limit)
    check_limit("scratch for each work-item", scratch_bytes, machine.target.scratch_limit)
    machine.lds_bytes, machine.scratch_bytes = lds_bytes, scratch_bytes
    machine.step_limit = step_limit
    connect(&machine.host, trace, stage)
    read_descriptor(&machine, rsrc, user_sgprs)
    run_machine(&machine)
    *executed, waits = [machine.executed[unit] for unit in range(<int>Unit.UNIT_COUNT)]
    return executed, waits, total_cycles(&machine), grid[0] * grid[1] * grid[2] * machine.wave_count
