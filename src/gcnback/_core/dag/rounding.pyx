"""A pure node may be folded, merged with its equal or placed anywhere, which is right only while
the rounding mode never changes. LLVM has a second, strict form of each operation for the other
case, chained to whatever sets the mode. Here the ordinary node is put between pinned copies:

    set_rounding upward
    a' = opaque a       b' = opaque b       The product cannot start before these,
    c = fmul a', b'
    c' = opaque c                           and must be done by here.
    set_rounding downward

No other part of the compiler needs to know. The copies cost no instruction in the end, and no pass
on machine code moves arithmetic across an s_setreg.

That is enough for whatever rounds once in hardware, or twice in one direction. Division, roots and
bfloats are sequences that count on rounding to nearest. They are computed so, and then `stepped` to
the neighbouring float if the sign of the error calls for it.
"""
from gcnback._core.dag.builder cimport (
    binary, concat, constant, convert, extract, icmp, invert, make, make2, make3, pin, select,
    unary,
)
from gcnback._core.dag.floats cimport compare_with
from gcnback._core.dag.immediates cimport instruction_fields
from gcnback._core.dag.node cimport EQ, GE, GT, LT, NE, SIGNED
from gcnback._core.support.bits cimport ones
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.isa.mode cimport BOTH_ROUNDINGS
from gcnback._core.target.isa.opcode cimport Opcode

cdef enum:
    # llvm.get.rounding counts the standard directions from TOWARD_ZERO. From here on it lists the
    # twelve modes whose two fields differ, in the order of f32's field and then of the other.
    FIRST_MIXED_MODE = 8
    F64_PRECISION = 53
    BFLOAT_TIE = 0x8000  # A float with this low half lies midway between two bfloats.


cdef inline Node* word(Dag* dag, uint32_t value) noexcept nogil:
    return constant(dag, 32, value)


cdef inline Node* with_word(Dag* dag, Op op, Node* a, uint32_t b) noexcept nogil:
    return binary(dag, op, a, word(dag, b))


# The register

cdef Node* read_mode(Dag* dag, Block* block) noexcept nogil:
    n = pin(dag, block, NULL, Op.MACHINE_EFFECT, 32, 0, NULL)
    n.imm = instruction_fields(Opcode.S_GETREG_B32, BOTH_ROUNDINGS, False)
    return n


cdef void write_mode(Dag* dag, Block* block, uint32_t field, Node* value) noexcept nogil:
    n = pin(dag, block, NULL, Op.MACHINE_EFFECT, 0, 1, &value)
    n.imm = instruction_fields(Opcode.S_SETREG_B32, field, False)


cdef Node* direction_for(Dag* dag, Node* mode, uint32_t bits) noexcept nogil:
    return with_word(dag, Op.AND, with_word(dag, Op.LSHR, mode, 0 if bits == 32 else 2), 3)


cdef Node* get_rounding(Dag* dag, Block* block) noexcept nogil:
    mode = read_mode(dag, block)
    single = direction_for(dag, mode, 32)
    wide = direction_for(dag, mode, 64)
    standard = with_word(dag, Op.AND, with_word(dag, Op.ADD, single, 1), 3)
    rank = binary(dag, Op.SUB, wide, convert(dag, Op.ZEXT, 32, icmp(dag, GT, wide, single)))
    mixed = binary(dag, Op.ADD, with_word(dag, Op.MUL, single, 3), rank)
    mixed = with_word(dag, Op.ADD, mixed, FIRST_MIXED_MODE)
    return select(dag, icmp(dag, EQ, single, wide), standard, mixed)


cdef void set_rounding(Dag* dag, Block* block, Node* direction) noexcept nogil:
    standard = with_word(dag, Op.AND, with_word(dag, Op.SUB, direction, 1), 3)
    is_mixed = icmp(dag, GE, direction, word(dag, FIRST_MIXED_MODE))
    index = with_word(dag, Op.SUB, direction, FIRST_MIXED_MODE)
    single = with_word(dag, Op.UDIV, index, 3)
    rank = with_word(dag, Op.UREM, index, 3)
    wide = binary(dag, Op.ADD, rank, convert(dag, Op.ZEXT, 32, icmp(dag, GE, rank, single)))
    single = select(dag, is_mixed, single, standard)
    wide = select(dag, is_mixed, wide, standard)
    mode = binary(dag, Op.OR, single, with_word(dag, Op.SHL, wide, 2))
    write_mode(dag, block, BOTH_ROUNDINGS, mode)


# Keeping an operation in its place

cdef Node* fenced(Dag* dag, Block* block, Node* value) noexcept nogil:
    return pin(dag, block, NULL, Op.OPAQUE, value.bits, 1, &value)


cdef Node* in_place(
    Dag* dag, Block* block, Op op, uint32_t bits, uint32_t arity, Node** args, uint32_t flags
) noexcept nogil:
    cdef Node* copies[4]
    cdef uint32_t i
    for i in range(arity):
        copies[i] = fenced(dag, block, args[i]) if args[i].bits > 1 else args[i]
    return fenced(dag, block, make(dag, op, bits, arity, copies, 0, flags))


cdef Node* to_nearest(
    Dag* dag, Block* block, Node* mode, Op op, uint32_t bits, uint32_t arity, Node** args
) noexcept nogil:
    """`mode` is put back afterwards."""
    write_mode(dag, block, BOTH_ROUNDINGS, word(dag, Rounding.TO_NEAREST))
    nearest = in_place(dag, block, op, bits, arity, args, 0)
    write_mode(dag, block, BOTH_ROUNDINGS, mode)
    return nearest


cdef Node* make_in_mode(
    Dag* dag, Block* block, Op op, uint32_t bits, uint32_t arity, Node** args, uint32_t flags
) noexcept nogil:
    if op == Op.FDIV or op == Op.FSQRT:
        return quotient_or_root(dag, block, op, arity, args)
    if op == Op.FRINT:
        return whole_number(dag, args[0], direction_for(dag, read_mode(dag, block), bits))
    if op == Op.TO_BFLOAT:
        return narrowed(dag, op, bits, args[0], direction_for(dag, read_mode(dag, block), 32))
    if (op == Op.SITOFP or op == Op.UITOFP) and args[0].bits > 64:
        unsupported(dag.position, "converting more than 64 bits where the rounding mode changes")
    if op == Op.SITOFP and args[0].bits > 32 and bits < 64:
        wide = exact_double(dag, convert(dag, Op.SEXT, 64, args[0]))
        return in_place(dag, block, Op.FPTRUNC, bits, 1, &wide, 0)
    return in_place(dag, block, op, bits, arity, args, flags)


cdef Node* narrow_toward(
    Dag* dag, Block* block, Op op, uint32_t bits, Node* x, Rounding direction
) noexcept nogil:
    if direction == Rounding.TO_NEAREST and dag.program.changes_float_mode:
        return to_nearest(dag, block, read_mode(dag, block), op, bits, 1, &x)
    if direction == Rounding.TO_NEAREST:
        return convert(dag, op, bits, x)
    if direction == Rounding.TOWARD_ZERO and op == Op.FPTRUNC and x.bits == 32:
        pair = make2(dag, Op.MACHINE, 32, x, word(dag, 0), Opcode.V_CVT_PK_RTZ_F16_F32, 0)
        return extract(dag, pair, 0, 16)
    return narrowed(dag, op, bits, x, word(dag, direction))


# Directed rounding in software. None of this depends on the mode in which it runs.

cdef Node* stepped(
    Dag* dag, Node* near, Node* exact_size, Node* near_size, Node* direction
) noexcept nogil:
    """`near` is one of the two floats around an exact result, and the sizes compare as their
    magnitudes do. Neighbouring floats have neighbouring bit patterns, from zero to infinity."""
    is_negative = icmp(dag, SIGNED | LT, near, constant(dag, near.bits, 0))
    upward = word(dag, Rounding.UPWARD)
    outward = select(dag, is_negative, word(dag, Rounding.DOWNWARD), upward)
    goes_out = icmp(dag, EQ, direction, outward)
    is_directed = icmp(dag, NE, direction, word(dag, Rounding.TO_NEAREST))
    goes_in = binary(dag, Op.AND, is_directed, invert(dag, goes_out))
    grows = binary(dag, Op.AND, goes_out, make2(dag, Op.FCMP, 1, exact_size, near_size, GT, 0))
    shrinks = binary(dag, Op.AND, goes_in, make2(dag, Op.FCMP, 1, exact_size, near_size, LT, 0))
    near = binary(dag, Op.ADD, near, convert(dag, Op.ZEXT, near.bits, grows))
    return binary(dag, Op.SUB, near, convert(dag, Op.ZEXT, near.bits, shrinks))


cdef inline Node* size_of(Dag* dag, Node* x, uint32_t bits) noexcept nogil:
    """The magnitude, as a float of so many bits."""
    return unary(dag, Op.FABS, x if x.bits == bits else convert(dag, Op.FPEXT, bits, x))


cdef Node* narrowed(Dag* dag, Op op, uint32_t bits, Node* x, Node* direction) noexcept nogil:
    near = convert(dag, op, bits, x)
    back = concat(dag, constant(dag, 16, 0), near) if op == Op.TO_BFLOAT else near
    back = size_of(dag, back, x.bits)
    result = stepped(dag, near, unary(dag, Op.FABS, x), back, direction)
    return result if op == Op.TO_BFLOAT else unary(dag, Op.CANONICALIZE, result)  # It may flush.


cdef Node* quotient_or_root(
    Dag* dag, Block* block, Op op, uint32_t arity, Node** args
) noexcept nogil:
    """The error has the sign of x - result * y, where y is the divisor or the root itself. An fma
    gives that exactly, once all three are scaled to lie near 1."""
    cdef uint32_t bits = args[0].bits, wide = max(bits, 32U)
    mode = read_mode(dag, block)
    near = to_nearest(dag, block, mode, op, bits, arity, args)
    x = size_of(dag, args[0], wide)
    y = size_of(dag, args[1] if op == Op.FDIV else near, wide)
    scale = convert(dag, Op.FREXP_EXP, 32, y)
    scale = binary(dag, Op.SUB, scale, convert(dag, Op.FREXP_EXP, 32, x))
    factor = unary(dag, Op.FNEG, binary(dag, Op.LDEXP, size_of(dag, near, wide), scale))
    x = unary(dag, Op.FREXP_MANT, x)
    error = make3(dag, Op.FMA, wide, factor, unary(dag, Op.FREXP_MANT, y), x, 0)
    direction = direction_for(dag, mode, bits)
    result = stepped(dag, near, error, constant(dag, wide, 0), direction)
    return unary(dag, Op.CANONICALIZE, result)


cdef Node* whole_number(Dag* dag, Node* x, Node* direction) noexcept nogil:
    """The instruction for rint rounds to nearest in every mode."""
    cdef Op[4] by_direction = [Op.FRINT, Op.FCEIL, Op.FFLOOR, Op.FTRUNC]
    cdef uint32_t i
    result = unary(dag, Op.FRINT, x)
    for i in range(Rounding.UPWARD, Rounding.TOWARD_ZERO + 1):
        is_chosen = icmp(dag, EQ, direction, word(dag, i))
        result = select(dag, is_chosen, unary(dag, by_direction[i], x), result)
    return result


cdef Node* exact_double(Dag* dag, Node* x) noexcept nogil:
    """A signed 64-bit number, rounded to odd if a double cannot hold it. The usual conversion to a
    float rounds the magnitude, which for a negative number is the wrong direction."""
    low = constant(dag, 64, ones(64 - F64_PRECISION))
    sticky = binary(dag, Op.OR, x, binary(dag, Op.ADD, binary(dag, Op.AND, x, low), low))
    sticky = binary(dag, Op.AND, sticky, invert(dag, low))
    limit = constant(dag, 64, ones(F64_PRECISION))
    is_large = icmp(dag, GT, unary(dag, Op.ABS, x), limit)
    return convert(dag, Op.SITOFP, 64, select(dag, is_large, sticky, x))


cdef Node* off_false_tie(Dag* dag, Node* single, Node** args) noexcept nogil:
    """Rounding twice goes wrong only if the first rounding lands on a tie. A product has 16 bits,
    too few both to reach a tie and to have bits below a float's. So it is the addend that was
    rounded away, the product less `single` is exact, and adding the addend gives the error."""
    error = make3(dag, Op.FMA, 32, args[0], args[1], unary(dag, Op.FNEG, single), 0)
    error = binary(dag, Op.FADD, error, args[2])
    is_tie = icmp(dag, EQ, with_word(dag, Op.AND, single, ones(16)), word(dag, BFLOAT_TIE))
    is_false_tie = binary(dag, Op.AND, is_tie, compare_with(dag, error, NE, 0))
    signs_differ = with_word(dag, Op.ASHR, binary(dag, Op.XOR, error, single), 31)
    nudged = binary(dag, Op.ADD, single, with_word(dag, Op.OR, signs_differ, 1))
    return select(dag, is_false_tie, nudged, single)
