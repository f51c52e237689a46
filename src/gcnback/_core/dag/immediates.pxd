"""What each operation keeps in `Node.imm`. Every packed meaning is made and read only here.

A constant's imm is its value, and that of a leaf such as `frame` or `input` is an index.
modifiers.pxd has the rest of a matrix instruction's, and resources.pxd that of a buffer or image.
"""
from libc.stdint cimport int16_t, uint32_t, uint64_t

from gcnback._core.dag.node cimport Node

cdef enum:
    TUPLE_PHI = 1  # This imm marks a phi that stays whole, however wide it is.

# Bits of the imm of the permlane operations. The low two are their instruction's op_sel.
cdef enum:
    PERMLANE_FETCHES_INACTIVE = 1
    PERMLANE_BOUND_CTRL = 2
    PERMLANE_OP_SEL = 3

# Bytes of the third operand of `perm`. One from 0 to 7 picks that byte of the first two.
cdef enum:
    PERM_ZERO_BYTE = 12
    PERM_IDENTITY = 0x03020100

# The imm of `dpp`.
cdef struct DppFields:
    uint32_t control
    uint32_t row_mask
    uint32_t bank_mask
    bint bound_ctrl


cdef inline uint32_t bit_offset(const Node* extract) noexcept nogil:
    return extract.imm


cdef inline uint32_t predicate_of(const Node* compare) noexcept nogil:
    return compare.imm


cdef inline bint is_tuple_phi(const Node* phi) noexcept nogil:
    return phi.imm == TUPLE_PHI


# index_read and index_write. Element k starts at the dword first + k * stride of the tuple. An
# index past the last element gives some value.

cdef enum:
    MOST_INDEXED_DWORDS = 32
    FEWEST_INDEXED_ELEMENTS = 8  # Fewer are quicker with selects.
    ANY_DWORD_IN_RANGE = 1 << 16  # In the legal form each dword is an element, and none is missed.


cdef inline uint64_t element_spacing(uint32_t first, uint32_t stride) noexcept nogil:
    return first | stride - 1 << 8


cdef inline uint32_t first_element(const Node* n) noexcept nogil:
    return n.imm & 0xFF


cdef inline uint32_t element_stride(const Node* n) noexcept nogil:
    return (n.imm >> 8 & 0xFF) + 1


# load and store

cdef inline uint64_t access_fields(uint32_t tag, uint32_t instance) noexcept nogil:
    return tag | <uint64_t>instance << 32


cdef inline uint32_t alias_tag(const Node* access) noexcept nogil:
    """It is an index in program.alias_tags."""
    return <uint32_t>access.imm


cdef inline uint32_t scope_instance(const Node* access) noexcept nogil:
    """Each copy of some code has alias scopes of its own. The original's are instance 0."""
    return access.imm >> 32


# space_cast

cdef inline uint64_t cast_between(uint32_t source, uint32_t target) noexcept nogil:
    return source | target << 8


cdef inline uint32_t cast_source(const Node* cast) noexcept nogil:
    return cast.imm & 0xFF


cdef inline uint32_t cast_target(const Node* cast) noexcept nogil:
    return cast.imm >> 8


# The nodes that name their instruction: machine, machine_effect, machine_access, matrix,
# matrix_load and the interpolations

cdef inline uint64_t instruction_fields(uint32_t op, uint32_t imm, bint is_high) noexcept nogil:
    """`imm` has 16 bits. `is_high` makes an interpolation read the high halves."""
    return op | <uint64_t>imm << 16 | <uint64_t>is_high << 32


cdef inline uint64_t gds_fields(uint32_t op, uint32_t offset) noexcept nogil:
    """These are for a machine_access to the global data share."""
    return instruction_fields(op, offset, False) | 1ULL << 33


cdef inline bint accesses_gds(const Node* n) noexcept nogil:
    return n.imm >> 33 & 1


cdef inline uint32_t named_opcode(const Node* n) noexcept nogil:
    return n.imm & 0xFFFF


cdef inline uint32_t named_immediate(const Node* n) noexcept nogil:
    return n.imm >> 16 & 0xFFFF


cdef inline bint reads_high_halves(const Node* n) noexcept nogil:
    return n.imm >> 32 & 1


# export

cdef inline uint64_t export_fields(
    uint32_t target, uint32_t channels, uint32_t flags
) noexcept nogil:
    """`flags` are those of Modifiers."""
    return target | channels << 8 | <uint64_t>flags << 16


cdef inline uint32_t export_target(const Node* n) noexcept nogil:
    return n.imm & 0xFF


cdef inline uint32_t export_channel_mask(const Node* n) noexcept nogil:
    return n.imm >> 8 & 0xFF


cdef inline uint32_t export_flags(const Node* n) noexcept nogil:
    return n.imm >> 16


# dpp

cdef inline uint64_t dpp_immediate(DppFields dpp) noexcept nogil:
    return dpp.control | dpp.row_mask << 16 | dpp.bank_mask << 20 | dpp.bound_ctrl << 24


cdef inline DppFields dpp_fields(const Node* n) noexcept nogil:
    return DppFields(n.imm & 0xFFFF, n.imm >> 16 & 15, n.imm >> 20 & 15, n.imm >> 24 & 1)


# barrier

cdef inline uint64_t barrier_fields(uint32_t part, int number) noexcept nogil:
    return part | <uint64_t>(number & 0xFFFF) << 16


cdef inline uint32_t barrier_part(const Node* n) noexcept nogil:
    return n.imm & 0xFFFF


cdef inline int barrier_number(const Node* n) noexcept nogil:
    """A whole barrier has none."""
    return <int16_t>(n.imm >> 16)


# start_lanes

cdef inline uint32_t start_kind(const Node* n) noexcept nogil:
    """It is a Start: see target/abi/lane_modes.pxd."""
    return n.imm & 0xFF
