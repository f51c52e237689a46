"""What each opcode computes, apart from where its operands are: semantics.table, compiled."""
from libc.stdint cimport int64_t, uint32_t, uint64_t

cdef enum:
    HALF_WAVE = 32  # the lanes that are computed at a time

# How an operand is widened to 64 bits.
cdef enum Kind:
    UNSIGNED, SIGNED, FLOAT
    EXACT_FLOAT  # a signalling NaN stays one
    LANE_BIT  # each lane's own bit of a mask

cdef enum Attribute:
    FLUSHES = 1  # denormals, whatever the mode
    READS_DENORMALS = 2  # whatever the mode
    CLEARS = 4  # the top half of a 16-bit result's register, on gfx9; a short encoding's default
    KEEPS = 8
    LOW_HALF = 16  # only that half of the register is written or stored
    HIGH_HALF = 32
    MIXED = 64  # op_sel_hi says which sources are f16
    SWAPS = 128
    RETURNS_NEW = 256  # the result is the new exec, not the old
    PAIRED = 512  # two addresses
    STRIDED = 1024  # whose offsets count 64 elements
    FORMATTED = 2048  # it moves channels, not bytes
    HALVES = 4096  # a scalar instruction's floats are all f16, whatever its operands' sizes

cdef union Row:
    uint64_t u[HALF_WAVE]
    int64_t i[HALF_WAVE]
    double f[HALF_WAVE]

# Scalar instructions and atomics use the first lane alone.
cdef struct Lanes:
    Row sources[4]
    Row result
    Row flag
    uint32_t first_lane
    uint32_t neg
    uint32_t op_sel
    uint32_t imm
    bint is_ieee
    bint is_ocp
    bint saturates

ctypedef void (*Compute)(Lanes* lanes) noexcept nogil

# All zero for an opcode that has no row.
cdef struct Semantics:
    Compute compute
    uint32_t kinds  # four bits each, the result's first
    uint32_t attributes
    uint32_t source_count
    uint32_t moved_bytes  # by a load or a store, for each address; or its channels

cdef enum Element:
    F16, BF16, F32, XF32, F64, FP8, BF8, I8, I32
    IU8, IU4  # signed if the source's neg bit is set
    FP6, BF6, FP4
    F8F6F4  # the instruction's modifiers say which

# A matrix instruction makes square blocks of `size` rows from sums of `depth` products.
cdef struct Shape:
    uint32_t size
    uint32_t depth
    Element result
    Element a
    Element b

# A conversion of `count` elements in each lane.
cdef struct Conversion:
    uint32_t count
    Element result
    Element source
    bint is_scaled
    bint is_stochastic

cdef extern Semantics semantics_of(uint32_t op) noexcept nogil
# Its size is 0 for any other opcode.
cdef extern Shape shape_of(uint32_t op) noexcept nogil
# Its count is 0 for an opcode that is not in scaled.table's conversions.
cdef extern Conversion conversion_of(uint32_t op) noexcept nogil


cdef inline Kind result_kind(const Semantics* semantics) noexcept nogil:
    return <Kind>(semantics.kinds & 15)


cdef inline Kind source_kind(const Semantics* semantics, uint32_t index) noexcept nogil:
    return <Kind>(semantics.kinds >> 4 * (index + 1) & 15)
