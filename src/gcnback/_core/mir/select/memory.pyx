"""target/accesses.table has the opcodes. This file matches the addressing modes: it folds a
constant into the instruction where that is in reach, and keeps a uniform base in SGPRs.
"""
from libc.stdint cimport int64_t, uint32_t

from gcnback._core.dag.atomics cimport atomic_kind
from gcnback._core.dag.immediates cimport bit_offset
from gcnback._core.dag.known_bits cimport is_nonnegative, largest
from gcnback._core.dag.legality cimport is_scalar_load
from gcnback._core.dag.node cimport INVARIANT, SIGN_EXTENDS, VOLATILE, Atomic, Op, arg, is_const
from gcnback._core.mir.ir cimport (
    ORDERED, READS_CONSTANT, REPEATABLE, Bank, Instr, Operand, OperandKind, Value, absent, fixed,
    immediate, new_value, part, set_use,
)
from gcnback._core.mir.select.memory_model cimport cache_controls, emit_acquire, emit_release
from gcnback._core.mir.select.state cimport (
    DESCRIPTOR_SLOTS, as_scalar, as_source, as_vector, choice, emit, emit2, emit_copy, emit_pair,
    emit_pseudo, own, scalar_constant, share_with_node, vector_constant,
)
from gcnback._core.support.bits cimport ones, signed_value
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.calling_convention cimport STACK_ALIGNMENT, frame_register
from gcnback._core.target.abi.kernel cimport Abi, Space
from gcnback._core.target.accesses cimport (
    ACCESS_ROWS, CMPST_32, CMPST_64, CMPXCHG_32, CMPXCHG_64, LOAD_I16, LOAD_I8, NO_ACCESS,
    STORE_HIGH_2, load_kind, scalar_load_opcode, store_kind,
)
from gcnback._core.target.isa.inst cimport ADDR64, OFFEN
from gcnback._core.target.isa.opcode cimport Opcode, has_opcode
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    SCALAR_REACH = 1 << 20
    LDS_REACH = 1 << 16
    BUFFER_REACH = 0x7FFFFFFF
    # The two-address forms have a byte for each offset, which counts elements.
    TWO_ADDRESS_REACH = 255
    SECOND_OFFSET_AT = 8

# These are bits in the last word of a buffer's descriptor.
cdef enum:
    RAW_FORMAT = 0xF000  # Any will do but 0, which would turn the buffer off.
    TRANSLATED = 1 << 24  # ATC: the addresses are the process's.

cdef struct Address:
    Node* base  # NULL if the offset is all there is
    int64_t offset


cdef Address split_offset(Node* address, int64_t least, int64_t limit) noexcept nogil:
    cdef Address split = Address(address, 0)
    if address.op == Op.CONST and address.bits == 32:
        split.offset = address.imm
        split.base = NULL
    elif address.op in (Op.PTR_ADD, Op.ADD) and arg(address, 1).op == Op.CONST:
        split = Address(arg(address, 0), signed_value(arg(address, 1).imm, address.bits))
    return split if least <= split.offset < limit else Address(address, 0)


cdef inline bint stores_high_half(const Selector* s, const Node* n) noexcept nogil:
    cdef const Node* data = arg(n, 1)
    if n.access.size != 2 or data.op != Op.EXTRACT:
        return False
    return bit_offset(data) % 32 == 16 and has_opcode(s.target, Opcode.DS_STORE_B16_D16_HI)


cdef uint32_t kind_of(const Selector* s, const Node* n) noexcept nogil:
    cdef uint32_t size = n.access.size
    if n.op == Op.LOAD and size < 4 and n.access.flags & SIGN_EXTENDS:
        return LOAD_I8 if size == 1 else LOAD_I16
    if n.op == Op.LOAD:
        return load_kind(size)
    if n.op == Op.STORE:
        return STORE_HIGH_2 if stores_high_half(s, n) else store_kind(size)
    if n.op == Op.ATOMIC:
        return atomic_kind(<Atomic>n.imm, size)
    if n.access.space == Space.LDS and has_opcode(s.target, Opcode.DS_CMPST_B32):
        return CMPST_64 if size == 8 else CMPST_32
    return CMPXCHG_64 if size == 8 else CMPXCHG_32


cdef Operand data_of(Selector* s, Node* n) noexcept nogil:
    data = arg(n, 1)
    if n.op == Op.STORE and stores_high_half(s, n):
        return part(as_vector(s, arg(data, 0)), bit_offset(data) // 32, 1)
    return as_vector(s, data)


cdef Value* result_if_wanted(Selector* s, Node* n) noexcept nogil:
    if n.op == Op.LOAD or choice(s, n).result.kind != OperandKind.ABSENT:
        return own(s)
    return NULL


cdef Instr* select_scalar_load(Selector* s, Node* n) noexcept nogil:
    cdef int64_t reach = min(1LL << s.target.scalar_offset_bits - 1, <int64_t>SCALAR_REACH)
    address = split_offset(arg(n, 0), 0, reach)
    if address.offset % 4:  # the hardware may drop the low bits of each part, before it adds them
        address = Address(arg(n, 0), 0)
    base = as_scalar(s, address.base)
    instr = emit2(s, scalar_load_opcode(n.access.size), own(s), base, absent())
    instr.mods.imm = address.offset
    return instr


cdef Operand base_or_zero(Selector* s, Address address) noexcept nogil:
    return as_vector(s, address.base) if address.base != NULL else vector_constant(s, 0, 1)


cdef Address lds_address(const Selector* s, Node* n, int64_t reach) noexcept nogil:
    address = split_offset(arg(n, 0), 0, reach)
    if has(s.target, Feature.LDS_NEGATIVE_BASE_BUG) and address.base != NULL:
        return address if is_nonnegative(address.base) else Address(arg(n, 0), 0)
    return address


cdef inline bint needs_two_addresses(const Selector* s, const Node* n) noexcept nogil:
    """So does an LDS access that is aligned to only half its size, or is wider than any."""
    if n.access.size == 16 and not has_opcode(s.target, Opcode.DS_LOAD_B128):
        return True
    return n.access.size > max(4, 1 << n.access.align_log2)


cdef Instr* select_two_addresses(Selector* s, Node* n) noexcept nogil:
    cdef uint32_t half = n.access.size // 2
    cdef Operand uses[3]
    address = lds_address(s, n, TWO_ADDRESS_REACH * half)
    if address.offset % half:
        address = Address(arg(n, 0), 0)
    uses[0] = base_or_zero(s, address)
    if n.op == Op.LOAD:
        op = Opcode.DS_LOAD_2ADDR_B32 if half == 4 else Opcode.DS_LOAD_2ADDR_B64
    else:
        op = Opcode.DS_STORE_2ADDR_B32 if half == 4 else Opcode.DS_STORE_2ADDR_B64
        data = as_vector(s, arg(n, 1))
        uses[1], uses[2] = part(data, 0, half // 4), part(data, half // 4, half // 4)
    instr = emit(s, op, result_if_wanted(s, n), uses)
    cdef uint32_t first = address.offset // half
    instr.mods.imm = first | (first + 1) << SECOND_OFFSET_AT
    return instr


cdef Instr* select_lds(Selector* s, Node* n, uint32_t kind) noexcept nogil:
    cdef Operand uses[3]
    if n.op in (Op.LOAD, Op.STORE) and needs_two_addresses(s, n):
        return select_two_addresses(s, n)
    address = lds_address(s, n, LDS_REACH)
    uses[0] = base_or_zero(s, address)
    if n.arity > 1:
        uses[1] = data_of(s, n)
    if n.op == Op.CMPXCHG:
        uses[2] = as_vector(s, arg(n, 2))
        if kind == CMPXCHG_32 or kind == CMPXCHG_64:  # These take the new value first.
            uses[1], uses[2] = uses[2], uses[1]
    value, row = result_if_wanted(s, n), &ACCESS_ROWS[kind]
    instr = emit(s, row.lds_silent if value == NULL and row.lds_silent else row.lds, value, uses)
    instr.mods.imm = address.offset
    return instr


cdef int64_t global_address(Selector* s, Node* n, Operand* uses) noexcept nogil:
    cdef int64_t reach = 1LL << s.target.global_offset_bits - 1
    address = split_offset(arg(n, 0), -reach, reach)
    base = address.base
    if not choice(s, base).in_vgpr:
        uses[0], uses[1] = vector_constant(s, 0, 1), as_scalar(s, base)
    elif base.op == Op.PTR_ADD and has_scalar_base(s, base):
        uses[0], uses[1] = as_vector(s, arg(arg(base, 1), 0)), as_scalar(s, arg(base, 0))
    else:
        uses[0], uses[1] = as_vector(s, base), absent()
    return address.offset


cdef inline bint has_scalar_base(const Selector* s, const Node* address) noexcept nogil:
    """Whether it adds a zero-extended dword to an address in SGPRs."""
    cdef const Node* offset = arg(address, 1)
    if choice(s, arg(address, 0)).in_vgpr or offset.op != Op.CONCAT or arg(offset, 0).bits != 32:
        return False
    return offset.arity == 2 and is_const(arg(offset, 1), 0)


cdef int64_t scratch_address(Selector* s, Node* n, Operand* uses) noexcept nogil:
    """The hardware checks the base on its own, so it must not be negative."""
    address = split_offset(arg(n, 0), 0, 1LL << s.target.global_offset_bits - 1)
    uses[0] = uses[1] = absent()
    if address.base == NULL:
        return address.offset
    if is_frame_start(s, address.base):
        uses[1] = fixed(frame_register(s.dag.kernel), 1)
        return address.offset
    if not is_nonnegative(address.base):
        address = Address(arg(n, 0), 0)
    # A buffer's scalar offset is not a lane's address: see code/expand/scratch.pxd.
    if choice(s, address.base).in_vgpr or not has(s.target, Feature.ARCHITECTED_SCRATCH):
        uses[0] = as_vector(s, address.base)
    else:
        uses[1] = as_scalar(s, address.base)
    return address.offset


cdef inline bint is_frame_start(Selector* s, const Node* address) noexcept nogil:
    if address.op == Op.FRAME:
        return s.dag.frame[address.imm].alignment <= STACK_ALIGNMENT
    return address.op == Op.STACK_ARGUMENTS


cdef int64_t flat_address(Selector* s, Node* n, Operand* uses) noexcept nogil:
    """The base alone chooses the aperture, and without the offset it may lie outside it."""
    uses[0], uses[1] = as_vector(s, arg(n, 0)), absent()
    return 0


cdef Operand vector_data(Selector* s, Node* n) noexcept nogil:
    if n.op != Op.CMPXCHG:
        return data_of(s, n)
    both = new_value(s.function, Bank.VGPR, n.access.size // 2)
    expected = as_source(s, arg(n, 1))
    return emit_pair(s, both, as_source(s, arg(n, 2)), expected)


cdef Instr* select_vector_memory(Selector* s, Node* n, uint32_t kind) noexcept nogil:
    cdef Operand uses[3]
    row = &ACCESS_ROWS[kind]
    if n.access.space == Space.PRIVATE:
        op, offset = row.scratch, scratch_address(s, n, uses)
    elif n.access.space == Space.FLAT:
        op, offset = row.flat, flat_address(s, n, uses)
    elif has(s.target, Feature.GLOBAL_INSTRUCTIONS):
        op, offset = row.global_, global_address(s, n, uses)
    else:
        op, offset = row.global_, flat_address(s, n, uses)
    if n.arity > 1:
        uses[2] = vector_data(s, n)
    value = result_if_wanted(s, n)
    instr = emit(s, op, value, uses)
    if value == NULL and instr.def_count:
        instr.defs[0] = absent()
    instr.mods.imm, instr.mods.cache = offset, cache_controls(s, n)
    return instr


cdef inline bint goes_through_buffer(const Selector* s, const Node* n) noexcept nogil:
    """As in LLVM, a kernel for HSA prefers flat instructions, which need no memory type."""
    if not has(s.target, Feature.WIDE_BUFFER_ADDRESSES) or n.access.space == Space.PRIVATE:
        return False
    if not has(s.target, Feature.FLAT_ADDRESSES):
        return True
    return n.access.space != Space.FLAT and s.dag.kernel.abi != Abi.HSA


cdef Operand descriptor_at(Selector* s, Node* base) noexcept nogil:
    """It has no bounds. One serves all of a block's accesses from that base."""
    start = immediate(0, 2) if base == NULL else as_scalar(s, base)
    cdef Instr** latest = &s.descriptors[base.id % DESCRIPTOR_SLOTS if base != NULL else 0]
    build = latest[0]
    if build != NULL and build.block == s.block:
        if build.uses[0].value == start.value and build.uses[0].offset == start.offset:
            share_with_node(s, build)
            return build.defs[0]
    build = latest[0] = emit_pseudo(s, Opcode.P_BUILD, new_value(s.function, Bank.SGPR, 4), 3)
    build.mark.turn = s.turn
    set_use(build, 0, start)
    set_use(build, 1, immediate(ones(32), 1))
    set_use(build, 2, immediate(RAW_FORMAT | (TRANSLATED if s.dag.kernel.abi == Abi.HSA else 0), 1))
    s.function.lacks_descriptors = False
    return build.defs[0]


cdef uint32_t buffer_address(Selector* s, Address address, Operand* uses) noexcept nogil:
    """Gives the addressing. The descriptor takes what is uniform."""
    base = address.base
    if not choice(s, base).in_vgpr:
        uses[0], uses[1] = absent(), descriptor_at(s, base)
        return 0
    if base.op != Op.PTR_ADD or choice(s, arg(base, 0)).in_vgpr:
        uses[1] = descriptor_at(s, NULL)
        uses[0] = as_vector(s, base)
        return ADDR64
    uses[1], offset = descriptor_at(s, arg(base, 0)), arg(base, 1)
    if has_scalar_base(s, base) and largest(arg(offset, 0)) + address.offset < BUFFER_REACH:
        uses[0] = as_vector(s, arg(offset, 0))
        return OFFEN
    uses[0] = as_vector(s, offset)
    return ADDR64


cdef Instr* select_through_buffer(Selector* s, Node* n, uint32_t kind) noexcept nogil:
    cdef Operand uses[4]
    address = split_offset(arg(n, 0), 0, BUFFER_REACH)
    cdef uint32_t near = address.offset & ones(s.target.buffer_offset_bits)
    cdef uint32_t far = address.offset - near, addressing = buffer_address(s, address, uses)
    uses[2] = scalar_constant(s, far, 1) if far else immediate(0, 1)
    if n.arity > 1:
        uses[3] = vector_data(s, n)
    value = result_if_wanted(s, n)
    if n.op == Op.CMPXCHG and value != NULL:  # The result takes the place of both operands.
        value = new_value(s.function, Bank.VGPR, uses[3].size)
    instr = emit(s, ACCESS_ROWS[kind].buffer, value, uses)
    if value == NULL and instr.def_count:
        instr.defs[0] = absent()
    elif n.op == Op.CMPXCHG:
        emit_copy(s, own(s), part(instr.defs[0], 0, own(s).size))
    instr.mods.imm, instr.mods.addressing = near, addressing
    instr.mods.cache = cache_controls(s, n)
    return instr


cdef bint has_instruction(Selector* s, const Node* n, uint32_t kind) noexcept nogil:
    if kind == NO_ACCESS or n.access.space == Space.REGION:
        return False
    row = &ACCESS_ROWS[kind]
    if n.access.space == Space.LDS:
        return n.access.size == 16 or has_opcode(s.target, row.lds or row.lds_silent)
    return (row.scratch if n.access.space == Space.PRIVATE else row.flat) != 0


cdef void select_access(Selector* s, Node* n) noexcept nogil:
    cdef uint32_t kind = kind_of(s, n)
    cdef bint is_ordered = n.access.flags & VOLATILE or n.access.ordering
    if is_ordered:
        emit_release(s, n)
    if not choice(s, n).on_vector and is_scalar_load(n):
        instr = select_scalar_load(s, n)
    elif not has_instruction(s, n, kind):
        unsupported(n.position, s.dag.arena.format("this access in space %u", n.access.space))
    elif n.access.space == Space.LDS:
        instr = select_lds(s, n, kind)
    elif goes_through_buffer(s, n):
        instr = select_through_buffer(s, n, kind)
    else:
        instr = select_vector_memory(s, n, kind)
    instr.alias_class = n.access.alias_class
    if is_ordered:
        instr.flags |= ORDERED
        emit_acquire(s, n)
    elif n.op == Op.LOAD and (n.access.flags & INVARIANT or n.access.space == Space.CONSTANT):
        instr.flags |= READS_CONSTANT | REPEATABLE * (n.access.space == Space.CONSTANT)
