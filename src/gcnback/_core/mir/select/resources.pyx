"""A descriptor must be in SGPRs. If it is divergent, the instruction is wrapped in a waterfall: a
loop that runs it once for each distinct value (see mir/waterfall.pxd). Only the operands tell which
it will be, so the instruction is first put together as a Draft.
"""
from libc.stdint cimport uint32_t
from libc.string cimport memset

from gcnback._core.dag.immediates cimport bit_offset
from gcnback._core.dag.node cimport INVARIANT, SIGN_EXTENDS, VOLATILE, Op, arg, is_const
from gcnback._core.dag.resources cimport (
    ASYNCHRONOUS, BUFFER_DATA, DESCRIPTOR, FIRST_ADDRESS, IMAGE_DATA, INDEX, INDEXED, INTO_LDS,
    OFFSET, SAMPLER, SCALAR_OFFSET, Displacement, displacement_of, is_image_access, request_of,
)
from gcnback._core.mir.ir cimport (
    ORDERED, READS_CONSTANT, REPEATABLE, Bank, Instr, Operand, OperandKind, Value, absent,
    immediate, insert, is_vector, new_instr, new_value, set_def, set_use, undefined,
)
from gcnback._core.mir.select.memory_model cimport (
    cache_controls, emit_acquire, emit_release, keep_from_overtaking,
)
from gcnback._core.mir.select.state cimport (
    as_scalar, as_source, as_vector, choice, emit_pair, emit_pseudo, own,
)
from gcnback._core.mir.waterfall cimport SPARE_MASK, needs_scalars
from gcnback._core.support.bits cimport ones
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.accesses cimport ACCESS_ROWS, load_kind, store_kind
from gcnback._core.target.isa.inst cimport (
    ARRAYED, ASYNC_COPY, DLC, GLC, IDXEN, LWE, MAX_SOURCES, OFFEN, SCC_CACHE, SLC, TFE,
    UNNORMALIZED, Dim, Modifiers,
)
from gcnback._core.target.isa.opcode cimport (
    IMAGE_GATHER, IMAGE_MOVES_RAY, IMAGE_SAMPLER, Opcode, Trait, has_opcode, op_info,
)
from gcnback._core.target.isa.operands cimport (
    address_size, address_start, address_use, most_address_operands,
)
from gcnback._core.target.isa.rays cimport (
    DIRECTION_PART, MOVED_ORIGIN, MOVED_RAY_END, ORIGIN_PART, ray_part_start,
)
from gcnback._core.target.processor cimport Feature, has, mask_dwords

cdef enum:
    LARGEST_INLINE_OFFSET = 64

# An instruction that is being put together.
cdef struct Draft:
    uint32_t op
    uint32_t use_count
    Operand uses[MAX_SOURCES]
    Modifiers mods


cdef uint32_t load_opcode(uint32_t size, bint extends_sign) noexcept nogil:
    if size < 4 and extends_sign:
        return Opcode.BUFFER_LOAD_I8 if size == 1 else Opcode.BUFFER_LOAD_I16
    return ACCESS_ROWS[load_kind(size)].buffer


cdef uint32_t scalar_buffer_opcode(uint32_t size, bint extends_sign) noexcept nogil:
    if size < 4 and extends_sign:
        return Opcode.S_BUFFER_LOAD_I8 if size == 1 else Opcode.S_BUFFER_LOAD_I16
    return ACCESS_ROWS[load_kind(size)].scalar_buffer


cdef uint32_t store_opcode(uint32_t size, bint is_high_half) noexcept nogil:
    if is_high_half:
        return Opcode.BUFFER_STORE_D16_HI_B8 if size == 1 else Opcode.BUFFER_STORE_D16_HI_B16
    return ACCESS_ROWS[store_kind(size)].buffer


cdef void select_resource_access(Selector* s, Node* n) noexcept nogil:
    cdef Draft draft
    cdef Node plain = n[0]  # the memory model asks only whether it reads or writes
    memset(&draft.mods, 0, sizeof(Modifiers))
    if n.op in (Op.BUFFER_ATOMIC, Op.IMAGE_ATOMIC):
        plain.op = Op.ATOMIC
    else:
        plain.op = Op.LOAD if n.bits else Op.STORE
    if n.op == Op.SCALAR_BUFFER_LOAD:
        draft_scalar_load(s, n, &draft)
    elif is_image_access(n):
        draft_image_access(s, n, &draft)
    elif arg(n, DESCRIPTOR).bits == 64:
        draft_global_copy(s, n, &draft)
    else:
        draft_buffer_access(s, n, &draft)
    if request_of(n).traits & ASYNCHRONOUS:
        draft.mods.flags |= ASYNC_COPY
    draft.mods.cache = stated_cache_bits(s, n)
    if plain.op == Op.STORE:
        keep_from_overtaking(s, draft.mods.cache)
    if n.access.flags & ~(INVARIANT | SIGN_EXTENDS) or n.access.ordering:
        draft.mods.cache |= cache_controls(s, &plain)
    emit_release(s, &plain)
    cdef bint is_wanted = plain.op == Op.LOAD or choice(s, n).result.kind != OperandKind.ABSENT
    if is_wanted and not has(s.target, Feature.RETURNING_ATOMIC_FADD) and draft.op in (
        Opcode.BUFFER_ATOMIC_ADD_F32, Opcode.BUFFER_ATOMIC_PK_ADD_F16
    ):
        unsupported(n.position, s.dag.arena.format(
            "on %s, an atomic sum of floats in a buffer gives no result", s.target.name
        ))
    instr = emit_draft(s, &draft, own(s) if is_wanted else NULL)
    if n.access.flags & VOLATILE or n.access.ordering:
        instr.flags |= ORDERED
    elif n.op == Op.SCALAR_BUFFER_LOAD or n.access.flags & INVARIANT:
        instr.flags |= READS_CONSTANT | REPEATABLE * (n.op == Op.SCALAR_BUFFER_LOAD)
    instr.alias_class = n.access.alias_class
    emit_acquire(s, &plain)


cdef uint32_t stated_cache_bits(Selector* s, const Node* n) noexcept nogil:
    cdef uint32_t bits = request_of(n).policy
    cdef bint is_scalar = n.op == Op.SCALAR_BUFFER_LOAD
    if n.op in (Op.BUFFER_ATOMIC, Op.IMAGE_ATOMIC):
        bits &= ~GLC  # it asks for the old value, and so goes by whether that is used
    if has(s.target, Feature.CACHE_SCOPES):
        return bits & ~DLC if is_scalar else bits  # a scalar load has only four hints
    if has(s.target, Feature.DLC_BIT):
        return bits & (GLC | DLC if is_scalar else GLC | SLC | DLC)
    if is_scalar:
        return bits & GLC
    if has(s.target, Feature.COHERENCE_BITS):
        return bits & (GLC | SLC) | (DLC if bits & SCC_CACHE else 0)
    return bits & (GLC | SLC | (SCC_CACHE if has(s.target, Feature.SCC_BIT_IN_POLICY) else 0))


cdef inline Operand scalar_or_waterfall(Selector* s, Node* n) noexcept nogil:
    return as_vector(s, n) if n.divergent else as_scalar(s, n)


cdef inline Value* new_vector(Selector* s, uint32_t size) noexcept nogil:
    return new_value(s.function, Bank.WAVE_VGPR if s.whole_wave else Bank.VGPR, size)


# Buffers

cdef Displacement within_reach(Node* offset, uint32_t bits) noexcept nogil:
    cdef Displacement parts = displacement_of(offset)
    return parts if parts.constant <= ones(bits) else Displacement(offset, 0)


cdef void draft_scalar_load(Selector* s, Node* n, Draft* draft) noexcept nogil:
    cdef uint32_t size = n.access.size
    cdef Displacement offset = within_reach(arg(n, OFFSET), s.target.scalar_offset_bits - 1)
    if offset.constant % min(size, 4U):  # the hardware may drop the low bits of each part
        offset = Displacement(arg(n, OFFSET), 0)
    elif offset.base != NULL and not has(s.target, Feature.SCALAR_OFFSET_SUM):
        offset = Displacement(arg(n, OFFSET), 0)
    draft.op = scalar_buffer_opcode(size, n.access.flags & SIGN_EXTENDS != 0)
    draft.uses[0] = as_scalar(s, arg(n, DESCRIPTOR))
    draft.uses[1] = absent() if offset.base == NULL else as_scalar(s, offset.base)
    draft.use_count, draft.mods.imm = 2, offset.constant


cdef Operand scalar_offset(Selector* s, Node* n) noexcept nogil:
    cdef uint32_t most = 0 if has(s.target, Feature.REGISTER_SOFFSET) else LARGEST_INLINE_OFFSET
    return immediate(n.imm, 1) if n.op == Op.CONST and n.imm <= most else scalar_or_waterfall(s, n)


cdef Operand buffer_address(Selector* s, Node* n, Modifiers* mods) noexcept nogil:
    """No part of the offset may go to the scalar one, which is left out of the range check."""
    cdef uint32_t traits = request_of(n).traits
    cdef Displacement offset = within_reach(  # the constant would move the address in LDS too
        arg(n, OFFSET), 0 if traits & INTO_LDS else s.target.buffer_offset_bits
    )
    mods.imm = offset.constant
    mods.addressing = (IDXEN if traits & INDEXED else 0) | (OFFEN if offset.base != NULL else 0)
    if mods.addressing == IDXEN | OFFEN:
        index = as_source(s, arg(n, INDEX))
        return emit_pair(s, new_vector(s, 2), index, as_source(s, offset.base))
    if mods.addressing:
        return as_vector(s, arg(n, INDEX) if traits & INDEXED else offset.base)
    return absent()


cdef Node* high_half_of(Node* data) noexcept nogil:
    """The dword whose high half the data is, or NULL."""
    if data.op == Op.ANYEXT:
        data = arg(data, 0)
        if data.op == Op.EXTRACT and bit_offset(data) == 16 and arg(data, 0).bits == 32:
            return arg(data, 0)
    elif data.op == Op.LSHR and is_const(arg(data, 1), 16):
        return arg(data, 0)
    return NULL


cdef void draft_buffer_access(Selector* s, Node* n, Draft* draft) noexcept nogil:
    request = request_of(n)
    cdef Node* data = arg(n, BUFFER_DATA) if n.arity > BUFFER_DATA else NULL
    draft.op = request.opcode
    if not draft.op and data == NULL:
        draft.op = load_opcode(n.access.size, n.access.flags & SIGN_EXTENDS != 0)
    elif not draft.op:
        high = <Node*>NULL
        if n.access.size < 4 and has_opcode(s.target, Opcode.BUFFER_STORE_D16_HI_B16):
            high = high_half_of(data)
        draft.op = store_opcode(n.access.size, high != NULL)
        data = data if high == NULL else high
    draft.mods.format, draft.mods.flags = request.channels, request.flags
    draft.use_count = op_info(draft.op).use_count
    draft.uses[0] = buffer_address(s, n, &draft.mods)
    draft.uses[1] = scalar_or_waterfall(s, arg(n, DESCRIPTOR))
    draft.uses[2] = scalar_offset(s, arg(n, SCALAR_OFFSET))
    if data != NULL:
        draft.uses[3] = as_scalar(s, data) if request.traits & INTO_LDS else as_vector(s, data)


cdef void draft_global_copy(Selector* s, Node* n, Draft* draft) noexcept nogil:
    """A load into LDS that has an address in place of a descriptor."""
    draft.op, draft.use_count = request_of(n).opcode, 3
    draft.uses[0], draft.uses[1] = as_vector(s, arg(n, DESCRIPTOR)), absent()
    draft.uses[2] = as_scalar(s, arg(n, BUFFER_DATA))


# Images

cdef Operand initial_result(Selector* s, Node* n) noexcept nogil:
    """A load that can fail writes nothing but its status if it does, and no status if not."""
    cdef uint32_t size = n.bits // 32, i
    if not request_of(n).flags & (TFE | LWE):
        return absent()
    zeros = emit_pseudo(s, Opcode.P_BUILD, new_vector(s, size), size)
    for i in range(size):
        set_use(zeros, i, immediate(0, 1))
    return zeros.defs[0]


cdef Operand address_tuple(Selector* s, Node* n, uint32_t first, uint32_t count) noexcept nogil:
    cdef uint32_t i
    if count == 1:
        return as_vector(s, arg(n, first))
    build = emit_pseudo(s, Opcode.P_BUILD, new_vector(s, count), count)
    following, s.place = s.place, build
    for i in range(count):
        set_use(build, i, as_source(s, arg(n, first + i)))
    s.place = following
    return build.defs[0]


cdef Operand ray_to_move(Selector* s, Node* n, uint32_t origin) noexcept nogil:
    """The result is tied to this tuple, and lowering points two parts of the address into it."""
    ray = address_tuple(s, n, origin, MOVED_RAY_END - MOVED_ORIGIN)
    return emit_pair(s, new_vector(s, MOVED_RAY_END), undefined(MOVED_ORIGIN), ray)


cdef void draft_image_access(Selector* s, Node* n, Draft* draft) noexcept nogil:
    request = request_of(n)
    info = op_info(request.opcode)
    cdef uint32_t dwords = n.arity - FIRST_ADDRESS, i
    draft.mods.flags, draft.mods.channels, draft.mods.dim = (
        request.flags, request.channels, request.dim
    )
    draft.mods.address_dwords = dwords
    cdef uint32_t extra = most_address_operands(s.target, info, &draft.mods) - 1
    if dwords > extra + 1 and not has(s.target, Feature.PARTIAL_NSA):
        extra = 0
    draft.op, draft.use_count = request.opcode, info.use_count + extra
    draft.mods.extra_addresses = extra
    if not has(s.target, Feature.IMAGE_DIMENSIONS):
        draft.mods.dim = 0
        if request.dim >= Dim.DIM_CUBE and request.dim != Dim.DIM_2D_MSAA:
            draft.mods.flags |= ARRAYED
    if has(s.target, Feature.UNORM_NEEDS_SAMPLER):
        if not info.image & (IMAGE_SAMPLER | IMAGE_GATHER):
            draft.mods.flags &= ~UNNORMALIZED
    for i in range(extra + 1):
        first = FIRST_ADDRESS + address_start(s.target, info, &draft.mods, i)
        size = address_size(s.target, info, &draft.mods, i, extra)
        if info.image & IMAGE_MOVES_RAY and i in (ORIGIN_PART, DIRECTION_PART):
            draft.uses[address_use(i)] = undefined(size)
        else:
            draft.uses[address_use(i)] = address_tuple(s, n, first, size)
    draft.uses[1], draft.uses[2] = scalar_or_waterfall(s, arg(n, DESCRIPTOR)), absent()
    if info.image & IMAGE_SAMPLER:
        draft.uses[2] = scalar_or_waterfall(s, arg(n, SAMPLER))
    if info.image & IMAGE_MOVES_RAY:
        first = FIRST_ADDRESS + ray_part_start(info, &draft.mods, ORIGIN_PART)
        draft.uses[3] = ray_to_move(s, n, first)
    elif n.op == Op.IMAGE_LOAD:
        draft.uses[3] = initial_result(s, n)
    else:
        draft.uses[3] = as_vector(s, arg(n, IMAGE_DATA))


# The instruction

cdef void select_divergent_lane_read(Selector* s, Node* n) noexcept nogil:
    cdef Draft draft
    memset(&draft.mods, 0, sizeof(Modifiers))
    draft.op, draft.use_count = Opcode.V_READLANE_B32, 2
    draft.uses[0], draft.uses[1] = as_vector(s, arg(n, 0)), as_vector(s, arg(n, 1))
    emit_draft(s, &draft, own(s))


cdef inline bint is_divergent_use(const Draft* draft, uint32_t i) noexcept nogil:
    return is_vector(&draft.uses[i]) and needs_scalars(op_info(draft.op), i)


cdef Instr* emit_draft(Selector* s, Draft* draft, Value* result) noexcept nogil:
    cdef uint32_t divergent = 0, i
    for i in range(draft.use_count):
        divergent += is_divergent_use(draft, i)
    if divergent or draft.mods.flags & TFE and not op_info(draft.op).traits & Trait.TIED:
        instr = new_waterfall(s, draft, result != NULL, divergent)
    else:
        instr = new_instr(s.function, draft.op, op_info(draft.op).def_count, draft.use_count)
        if instr.def_count:
            instr.defs[0] = absent()
    if result != NULL:
        set_def(instr, 0, result)
    for i in range(draft.use_count):
        set_use(instr, i, draft.uses[i])
    instr.mods, instr.position = draft.mods, s.node.position
    if s.node.op != Op.SCALAR_BUFFER_LOAD:
        instr.flags = s.whole_wave
    insert(s.block, s.place, instr)
    return instr


cdef Instr* new_waterfall(
    Selector* s, const Draft* draft, bint has_result, uint32_t divergent
) noexcept nogil:
    cdef uint32_t at = has_result, i
    instr = new_instr(
        s.function, Opcode.P_WATERFALL, at + divergent + SPARE_MASK, draft.use_count + 1
    )
    set_use(instr, draft.use_count, immediate(draft.op, 1))
    for i in range(draft.use_count):
        if is_divergent_use(draft, i):
            set_def(instr, at, new_value(s.function, Bank.SGPR, draft.uses[i].size))
            at += 1
    for i in range(at, instr.def_count - 1):
        set_def(instr, i, new_value(s.function, Bank.SGPR, mask_dwords(s.target)))
    set_def(instr, instr.def_count - 1, new_value(s.function, Bank.SCC_BIT, 1))
    return instr
