"""The simulated machine: its memory, its waves, and instructions made ready to run."""
from libc.stdint cimport int8_t, uint8_t, uint16_t, uint32_t, uint64_t

from gcnback._core.sim.arithmetic.semantics cimport Compute, Kind, Lanes
from gcnback._core.support.arena cimport Arena, Text, Vec
from gcnback._core.target.isa.inst cimport EXEC, VCC, Inst
from gcnback._core.target.model.costs cimport PIPES
from gcnback._core.target.model.waits cimport Counter
from gcnback._core.target.processor cimport Target

cdef enum:
    MAX_LANES = 64
    MAX_PIECES = 4
    # Registers are numbered as one file: the scalar operand codes, SCC, a zero that is its high
    # dword, then the VGPRs, and the AGPRs after them.
    SCC_INDEX = 128
    FIRST_VECTOR = 130
    SPARE_VGPRS = 2  # past the last register, for a DPP source after its lanes have moved

# The address space. Region n has the addresses whose bits from REGION_SHIFT up are n + 1.
cdef enum:
    REGION_SHIFT = 36
    LDS_HIGH_DWORD = 0x10000  # of a flat address
    SCRATCH_HIGH_DWORD = 0x20000
    FIRST_SCRATCH_OFFSET = 0x300  # of the launch, where flat_scratch holds an offset
    BACKING_HIGH_DWORD = 0xF000  # of the memory behind scratch, where code must set scratch up

# Fields of the MODE register. Each pair of rounding or denormal fields has f32's first.
cdef enum:
    ROUNDING_FIELDS = 0
    DENORMAL_FIELDS = 4
    DX10_CLAMP = 1 << 8
    IEEE_MODE = 1 << 9
    FP16_OVERFLOW = 1 << 23
    GPR_INDEXING = 1 << 27

cdef struct Region:
    const char* name
    uint8_t* host
    uint64_t address
    uint64_t size
    uint64_t scalar_size  # scalar loads may read this far
    uint64_t writable_start
    uint64_t writable_end

# The classes that instructions are counted in.
cdef enum Unit:
    SCALAR_ALU, VECTOR_ALU, BRANCH, SCALAR_MEMORY, VECTOR_MEMORY, LOCAL_MEMORY, WAITING, UNIT_COUNT

# Memory operations take numbered tickets from a counter, and waits retire them.
cdef struct Queue:
    uint64_t issued
    uint64_t retired
    uint64_t last_unordered  # until this retires, a count above zero proves nothing
    uint64_t done_at[64]  # the cycle by which each of the latest tickets and all before it are done

cdef struct Register:
    uint64_t ready_at
    uint32_t pending  # a bit for each Counter whose ticket may not have retired
    uint32_t load_pc
    uint64_t tickets[<int>Counter.COUNTER_COUNT]  # of the last load into it
    bint is_sampled  # by that load
    bint is_exported  # the ticket from EXPCNT is an export's, which may still read it

cdef enum Status:
    RUNNING, AT_BARRIER, ENDED

cdef struct Wave:
    uint32_t id
    Status status
    uint32_t pc  # an offset into the code object's image; while a step runs, that of the next
    uint32_t mode
    const Step* barrier  # that it waits at
    uint64_t arrivals  # how often it has signalled the barrier,
    uint64_t departures  # and passed it
    uint64_t arrived_at[2]  # the cycles of the last two signals, by their parity
    uint64_t scratch_address  # of its share of the memory behind scratch
    uint32_t flat_scratch[2]  # gfx10's hardware registers
    bint has_exported  # with `done`, and then:
    uint64_t final_mask
    bint has_valid_mask
    uint32_t sgprs[FIRST_VECTOR]
    uint32_t* vgprs  # MAX_LANES dwords each
    uint8_t* scratch  # lane after lane
    Register* registers
    Queue queues[<int>Counter.COUNTER_COUNT]
    uint64_t clock
    uint64_t free_at[<int>PIPES]  # Each unit has then done what this wave gave it.

# The last load that went straight into a dword of LDS.
cdef struct LdsLoad:
    const Wave* wave
    uint64_t ticket  # from its VMCNT

cdef enum Place:
    OMITTED, CONSTANT, SCALAR, VECTOR

cdef struct Operand:
    Place place
    Kind kind
    uint16_t index  # in the wave's sgprs or vgprs
    uint8_t bits  # of the value
    uint8_t field  # how many bits of the register hold it, from bit `shift`
    uint8_t shift
    uint8_t extends  # the field's sign fills the bits above it
    uint64_t constant
    uint64_t keep  # the bits of a source that abs leaves; those of a result's register that stay
    uint64_t flip  # by neg

cdef struct Operation:
    Compute compute
    uint32_t attributes
    uint32_t source_count
    Operand sources[4]
    Operand result
    Operand flag

cdef enum Segment:
    FLAT_SEGMENT, GLOBAL_SEGMENT, SCRATCH_SEGMENT, LDS_SEGMENT, BUFFER_SEGMENT, IMAGE_SEGMENT
    GDS_SEGMENT

# A lane of a memory instruction moves one piece, or several with an address each.
cdef struct Access:
    Segment segment
    bint is_write
    uint32_t bytes  # of a piece
    uint32_t pieces
    uint32_t channels  # of a formatted access, whose bytes the resource decides
    int offsets[MAX_PIECES]
    uint16_t data[MAX_PIECES]  # the first VGPR that each piece is stored from
    Operand address
    Operand base
    Operand scalar_offset

cdef struct Span:
    uint16_t first
    uint16_t count

ctypedef void (*Run)(Machine* machine, Wave* wave, const Step* step) noexcept nogil

# An instruction with all that can be worked out once. The halves of a packed instruction or of a
# VOPD pair are two operations, which both read before either writes.
cdef struct Step:
    Run run
    Unit unit
    uint32_t pc
    uint32_t size
    uint32_t traits
    bint is_relative  # M0 is added to some of its register numbers
    uint8_t counters  # a bit for each Counter that it raises
    uint8_t is_unordered
    uint8_t is_sampled
    uint8_t waits_for_exports  # by a field of its own
    uint8_t read_count
    uint8_t write_count
    uint8_t operation_count
    uint8_t pipe  # This and the next three are as in IssueCost.
    uint32_t issue_cycles
    uint32_t busy_cycles
    uint32_t latency
    Span reads[8]
    Span writes[4]
    Operation operations[2]
    Access access
    Operand dpp_source
    int8_t dpp_lanes[MAX_LANES]  # the lane that each lane reads, or -1
    Inst insts[2]

# What the fixed-function hardware gives a graphics shader.
cdef struct StageState:
    bint is_pixel
    bint owes_export
    bint returns
    uint32_t pixels
    const uint8_t* coverage
    const uint32_t* inputs  # by register, then pixel
    uint32_t input_count
    const uint32_t* attributes  # by primitive, attribute, parameter and channel
    uint32_t primitives  # one, or one for each quad
    uint32_t attribute_count
    uint32_t primitive_mask

# A register that a traced step has written.
cdef struct Written:
    const char* name
    const uint32_t* values
    bint is_vector

# The pixels of one wave.
cdef struct Pixels:
    uint32_t first
    uint32_t count
    uint64_t lanes

# What the simulator calls while it runs. A negative result stops it.
cdef struct Host:
    int (*poll)() noexcept nogil
    int (*traced)(Machine* machine, uint64_t lanes, Vec[Written]* written) noexcept nogil  # or NULL
    int (*exported)(Machine* machine, Pixels pixels, const uint32_t* rows) noexcept nogil
    int (*sent)(Machine* machine, uint32_t message) noexcept nogil
    int (*ended)(Machine* machine, Pixels alive) noexcept nogil
    void* tracer
    void* listener

cdef struct Machine:
    Arena* arena
    Arena* trace_region  # It is released after each step, so that a long trace takes no memory.
    Target target
    uint64_t all_lanes

    # The launch
    Region* regions
    uint32_t region_count
    uint32_t low_region  # that 32-bit pointers reach, or 0
    const StageState* stage  # NULL for a kernel
    uint32_t code_start
    uint32_t code_end
    uint32_t entry
    uint32_t grid[3]
    uint32_t block[3]
    uint32_t lds_bytes
    uint32_t scratch_bytes
    uint64_t step_limit
    Host host
    uint8_t* gds  # It is NULL until an instruction reaches it.

    # What the descriptor asks for
    uint32_t sgpr_allocation  # before gfx10, special registers come out of it
    uint32_t sgpr_count
    uint32_t vgpr_count
    uint32_t agpr_count
    uint32_t initial_mode
    uint32_t user_sgprs[VCC]
    uint32_t user_sgprs_given
    uint32_t user_sgpr_count
    uint32_t workgroup_inputs  # a bit each for the ids x, y and z and for the workgroup's size
    uint32_t workitem_axes
    bint gets_scratch_offset

    # The workgroup that is running
    uint32_t workgroup[3]
    uint8_t* lds
    LdsLoad* lds_loads  # by dword; NULL until there is one
    Wave* waves
    uint32_t wave_count
    Wave* wave
    const Step* step
    Step** steps  # by dword of code, prepared when first reached
    uint32_t sgprs_named  # by the steps so far
    Lanes lanes[2]

    # Of a fault, or of the step that is being traced
    const Text* step_text
    bint is_bad_access
    int bad_lane
    uint64_t bad_address

    uint64_t executed[<int>Unit.UNIT_COUNT]
    uint64_t work[<int>PIPES]  # the cycles for which each unit is busy
    uint64_t wave_cycles  # the sum of all waves' lifetimes
    uint64_t longest_wave


cdef inline uint32_t* vgpr(const Wave* wave, uint32_t index) noexcept nogil:
    return wave.vgprs + index * MAX_LANES


cdef inline uint64_t sgpr_pair(const Wave* wave, uint32_t index) noexcept nogil:
    return wave.sgprs[index] | <uint64_t>wave.sgprs[index + 1] << 32


cdef inline uint64_t active_lanes(const Machine* machine, const Wave* wave) noexcept nogil:
    return sgpr_pair(wave, EXEC) & machine.all_lanes


cdef inline uint64_t uniform_bits(const Wave* wave, const Operand* operand) noexcept nogil:
    """An omitted operand reads as zero."""
    if operand.place != Place.SCALAR:
        return operand.constant
    return sgpr_pair(wave, operand.index) if operand.bits == 64 else wave.sgprs[operand.index]


cdef inline uint64_t lane_bits(
    const Wave* wave, const Operand* operand, uint32_t lane
) noexcept nogil:
    if operand.place != Place.VECTOR:
        return uniform_bits(wave, operand)
    cdef const uint32_t* low = vgpr(wave, operand.index) + lane
    return low[0] | <uint64_t>low[MAX_LANES] << 32 if operand.bits == 64 else low[0]


cdef inline void set_sgprs(
    Wave* wave, uint32_t index, uint32_t bits, uint64_t value
) noexcept nogil:
    wave.sgprs[index] = <uint32_t>value
    if bits == 64:
        wave.sgprs[index + 1] = value >> 32


cdef inline void set_scalar(Wave* wave, const Operand* operand, uint64_t value) noexcept nogil:
    if operand.place == Place.SCALAR:
        set_sgprs(wave, operand.index, operand.bits, value)


cdef inline uint64_t scratch_backing() noexcept nogil:
    """Just below a multiple of 4 GiB, so that adding a wave's offset carries."""
    return <uint64_t>BACKING_HIGH_DWORD << 32 | 0xFFFFFF00U


cdef inline uint32_t wave_number(const Machine* machine, const Wave* wave) noexcept nogil:
    return machine.workgroup[0] * machine.wave_count + wave.id


cdef inline uint32_t junk(uint64_t seed) noexcept nogil:
    """What unwritten storage holds: the same in every run, and with no zero byte."""
    return <uint32_t>((seed + 1) * 0x9E3779B97F4A7C15ULL >> 32) | 0x40104010


cdef inline uint32_t mode_field(const Wave* wave, uint32_t fields, uint32_t bits) noexcept nogil:
    return wave.mode >> fields + (0 if bits == 32 else 2) & 3
