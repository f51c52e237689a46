"""The factors are first brought into one form, in which the groups of lanes hold consecutive runs
of a row of A or a column of B. Scales and sparsity are dealt with there, before the product.
"""
from libc.math cimport fabs, fma
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from gcnback._core.sim.arithmetic.elements cimport (
    element_bits, element_pattern, element_value, scale_value, set_tuple_field, tuple_field,
)
from gcnback._core.sim.arithmetic.semantics cimport Element, Kind, Shape, shape_of
from gcnback._core.sim.operands cimport define, use
from gcnback._core.sim.report cimport fault
from gcnback._core.sim.state cimport MAX_LANES, Operand, Place, Wave
from gcnback._core.support.bits cimport ones
from gcnback._core.target.isa.formats cimport SCALE_A, FactorFormat
from gcnback._core.target.isa.inst cimport Inst, Modifiers, is_inline_constant
from gcnback._core.target.isa.opcode cimport (
    BRAIN_FLOAT, Format, Slot, Trait, constant_value, format_of, op_info,
)
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    MAX_ITEMS = 32  # elements of one matrix in one lane
    SPARSE_USES = 4  # A, B, the index and C
    SPLIT_FACTOR = 256  # An MFMA's factor of so many bits comes in two halves; see `join_halves`.

# Doubles hold every element exactly, and every sum of integers.
cdef struct Fragment:
    double items[MAX_LANES][MAX_ITEMS]
    uint32_t present[MAX_LANES]  # of a sparse A, a bit for each item that takes part

# MFMA multiplies several independent blocks at once.
cdef struct Cell:
    uint32_t block
    uint32_t row
    uint32_t column

# Where an instruction's elements are.
cdef struct Layout:
    Shape shape
    bint is_mfma
    bint is_sparse
    bint broadcasts  # cbsz, abid and blgp move the factors between lanes
    bint is_replicated  # gfx11: each 16 lanes hold all of A and B
    uint32_t lanes
    uint32_t blocks
    uint32_t run  # the elements of a row of A, or of a column of B, that one lane holds
    uint32_t results  # in each lane
    uint32_t result_stride  # in bits
    uint32_t result_shift


cdef inline Element stated_element(uint32_t format) noexcept nogil:
    if format == FactorFormat.FACTOR_FP8 or format == FactorFormat.FACTOR_BF8:
        return Element.FP8 if format == FactorFormat.FACTOR_FP8 else Element.BF8
    if format == FactorFormat.FACTOR_FP6 or format == FactorFormat.FACTOR_BF6:
        return Element.FP6 if format == FactorFormat.FACTOR_FP6 else Element.BF6
    return Element.FP4


cdef Layout layout_of(const Machine* machine, const Step* step) noexcept nogil:
    cdef Layout layout
    cdef Shape shape = shape_of(step.insts[0].op)
    cdef uint32_t cells = shape.size * shape.size
    if shape.a == Element.F8F6F4:
        shape.a = stated_element(step.insts[0].mods.cbsz)
        shape.b = stated_element(step.insts[0].mods.blgp)
    layout.shape, layout.lanes = shape, machine.target.wave_size
    layout.is_mfma = format_of(&machine.target, step.insts[0].op) == Format.MFMA
    layout.is_sparse = op_info(step.insts[0].op).use_count == SPARSE_USES
    layout.broadcasts = layout.is_mfma and not (
        layout.is_sparse or step.traits & Trait.STATES_FORMATS or shape.result == Element.F64
    )
    layout.is_replicated = has(&machine.target, Feature.REPLICATED_WMMA)
    layout.result_stride, layout.result_shift = element_bits(shape.result), 0
    if layout.is_replicated and layout.result_stride == 16:
        layout.result_stride, layout.result_shift = 32, 16 * (step.insts[0].mods.op_sel >> 2 & 1)
    layout.results = 32 * step.writes[0].count // layout.result_stride
    layout.blocks = layout.results * layout.lanes // cells
    layout.run = shape.depth * shape.size * layout.blocks // layout.lanes
    if layout.is_replicated:
        layout.run = shape.depth
    elif not layout.is_mfma:
        layout.run = max(layout.run, 32 // element_bits(shape.a))
    return layout


cdef Cell mfma_cell(const Layout* layout, uint32_t lane, uint32_t item) noexcept nogil:
    """Rows go to a lane in runs of four, or of one for f64, and then to the next group of lanes."""
    cdef uint32_t size = layout.shape.size, group = lane // size, column = lane % size
    cdef uint32_t height = 1 if layout.shape.result == Element.F64 else 4
    if size == 4:
        return Cell(group, item, column) if height == 4 else Cell(group % 4, group // 4, column)
    cdef uint32_t row = item % height + height * (group + item // height * (MAX_LANES // size))
    return Cell(row // size, row % size, column)


cdef Cell cell_of(const Layout* layout, uint32_t lane, uint32_t item) noexcept nogil:
    cdef uint32_t group = lane // 16
    if layout.is_mfma:
        return mfma_cell(layout, lane, item)
    if layout.is_replicated:
        return Cell(0, item * (layout.lanes // 16) + group, lane % 16)
    return Cell(0, item + 8 * (group % 2) + 4 * (group // 2), lane % 16)


cdef inline uint64_t field_at(
    const Wave* wave, const Operand* operand, uint32_t lane, uint32_t at, uint32_t bits
) noexcept nogil:
    if operand.place != Place.VECTOR:
        return operand.constant & ones(bits)
    return tuple_field(wave, operand.index, lane, at, bits)


cdef uint32_t negated_items(const Layout* layout, const Modifiers* mods, uint32_t i) noexcept nogil:
    """A bit for a source's even items, and one for its odd ones."""
    if layout.is_mfma:
        return 3 * (mods.blgp >> i & 1) if layout.shape.result == Element.F64 else 0
    if layout.shape.result == Element.I32:
        return 0
    return 3 * (mods.neg >> 2 & 1) if i == 2 else mods.neg >> i & 1 | (mods.abs >> i & 1) << 1


cdef inline uint32_t stored_items(const Layout* layout) noexcept nogil:
    """A lane stores half of its run of a sparse A, but never less than a dword."""
    return max(layout.run // 2, 32 // element_bits(layout.shape.a))


cdef void read_fragment(
    const Machine* machine, const Wave* wave, const Step* step, const Layout* layout, uint32_t i,
    Fragment* out
) noexcept nogil:
    cdef const Operand* operand = &step.operations[0].sources[i]
    cdef const Modifiers* mods = &step.insts[0].mods
    cdef Element element = layout.shape.a if i == 0 else layout.shape.b
    cdef uint32_t count = layout.run, stride = element_bits(element), shift = 0, lane, item
    cdef uint32_t negated = negated_items(layout, mods, i)
    cdef bint takes_abs = i == 2 and mods.abs & 4 and layout.shape.result != Element.I32
    cdef double value
    if i == 2:
        element, count = layout.shape.result, layout.results
        stride, shift = layout.result_stride, layout.result_shift
    elif i == 0 and layout.is_sparse:
        count = stored_items(layout)
    for lane in range(layout.lanes):
        for item in range(count):
            bits = field_at(wave, operand, lane, item * stride + shift, element_bits(element))
            value = element_value(machine, element, bits, mods.neg >> i & 1)
            value = fabs(value) if takes_abs else value
            out.items[lane][item] = -value if negated >> item % 2 & 1 else value


cdef void join_halves(const Layout* layout, Fragment* factor) noexcept nogil:
    """The first four dwords of all lanes are the first half of the row, and the others follow."""
    cdef Fragment split = factor[0]
    cdef uint32_t size = layout.shape.size, half = layout.run // 2, lane, item, k
    for lane in range(layout.lanes):
        for item in range(layout.run):
            k = item // half * (layout.shape.depth // 2) + lane // size * half + item % half
            factor.items[k // layout.run * size + lane % size][k % layout.run] = (
                split.items[lane][item]
            )


cdef void apply_scales(
    const Wave* wave, const Step* step, const Layout* layout, uint32_t i, Fragment* factor
) noexcept nogil:
    """A lane's run is one block, and op_sel and op_sel_hi pick the byte that is its scale."""
    cdef const Modifiers* mods = &step.insts[0].mods
    cdef uint32_t byte = (mods.op_sel >> i & 1) + 2 * (mods.op_sel_hi >> i & 1), lane, item
    for lane in range(layout.lanes):
        scale = scale_value(field_at(wave, &step.operations[1].sources[i], lane, 8 * byte, 8))
        for item in range(layout.run):
            factor.items[lane][item] *= scale


cdef void spread_sparse(
    const Wave* wave, const Step* step, const Layout* layout, Fragment* a
) noexcept nogil:
    """Each two stored items belong among four, at the places that two bits of the index give.
    A lane that stores more than its own run has that of the lane 32 above it too.
    """
    cdef const Modifiers* mods = &step.insts[0].mods
    cdef const Operand* index = &step.operations[1].sources[0]
    cdef Fragment stored = a[0]
    cdef uint32_t count = stored_items(layout), key = mods.op_sel, lane, item, place, holder
    if layout.is_mfma:
        key = 0 if mods.cbsz & 3 else mods.abid
    memset(a, 0, sizeof(Fragment))
    for lane in range(layout.lanes * layout.run // (2 * count)):
        for item in range(count):
            place = item // 2 * 4 + field_at(wave, index, lane, 2 * (key * count + item) % 32, 2)
            holder, place = lane + place // layout.run * 32, place % layout.run
            a.items[holder][place] += stored.items[lane][item]
            a.present[holder] |= 1U << place


cdef inline uint32_t lane_of_b(uint32_t pattern, uint32_t lane) noexcept nogil:
    """MFMA's blgp: it broadcasts a half, rotates by a quarter, or broadcasts a quarter."""
    if pattern == 0 or pattern == 3:
        return (lane + (16 if pattern else 0)) % MAX_LANES
    return lane % 32 + 32 * (pattern - 1) if pattern < 3 else lane % 16 + 16 * (pattern - 4)


cdef double accumulate(
    const Layout* layout, const Modifiers* mods, const Fragment* a, const Fragment* b,
    uint32_t lane, Cell cell, double total
) noexcept nogil:
    cdef bint is_f64 = layout.shape.result == Element.F64
    cdef uint32_t size = layout.shape.size, own = lane & ~15U if layout.is_replicated else 0
    cdef uint32_t block = cell.block, pattern = 0, first, part, k
    cdef const double* row
    cdef const double* column
    if layout.broadcasts:
        block, pattern = cell.block & ~ones(mods.cbsz) | mods.abid & ones(mods.cbsz), mods.blgp & 7
    for part in range(layout.shape.depth // layout.run):
        first = own + size * layout.blocks * part
        row = &a.items[(first + size * block + cell.row) % MAX_LANES][0]
        column = &b.items[lane_of_b(pattern, first + size * cell.block + cell.column)][0]
        for k in range(layout.run):
            if layout.is_sparse and not a.present[first + cell.row] >> k & 1:
                continue  # An infinity in B would make a NaN of the zero.
            total = fma(row[k], column[k], total) if is_f64 else row[k] * column[k] + total
    return total


cdef void write_element(
    Wave* wave, const Step* step, const Layout* layout, uint32_t lane, uint32_t item, double value
) noexcept nogil:
    cdef uint32_t at = item * layout.result_stride + layout.result_shift
    cdef uint32_t bits = element_bits(layout.shape.result)
    cdef uint64_t pattern = element_pattern(layout.shape.result, value, step.insts[0].mods.clamp)
    set_tuple_field(wave, step.operations[0].result.index, lane, at, bits, pattern)


cdef void multiply(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    """It runs in every lane, whatever exec holds."""
    cdef Layout layout = layout_of(machine, step)
    cdef Fragment sources[3]
    cdef uint32_t index, lane, item
    for index in range(3):
        read_fragment(machine, wave, step, &layout, index, &sources[index])
    for index in range(2):
        if layout.is_mfma and op_info(step.insts[0].op).uses[index].bits == SPLIT_FACTOR:
            join_halves(&layout, &sources[index])
        if step.traits & Trait.SCALES:
            apply_scales(wave, step, &layout, index, &sources[index])
    if layout.is_sparse:
        spread_sparse(wave, step, &layout, &sources[0])
    for lane in range(layout.lanes):
        for item in range(layout.results):
            value = accumulate(
                &layout, &step.insts[0].mods, &sources[0], &sources[1], lane,
                cell_of(&layout, lane, item), sources[2].items[lane][item],
            )
            write_element(wave, step, &layout, lane, item, value)


cdef uint64_t splat_pattern(Element element, uint32_t code) noexcept nogil:
    """An inline constant stands for every element of C."""
    cdef Slot slot = Slot(element_bits(element), 0, element != Element.I32, False, 0, False)
    if element == Element.BF16:
        slot.is_float = BRAIN_FLOAT
    return constant_value(&slot, code)


cdef int prepare_matrix(Machine* machine, Step* step) noexcept nogil:
    cdef const Inst* inst = &step.insts[0]
    cdef Operand* sources = &step.operations[0].sources[0]
    cdef Shape shape = shape_of(inst.op)
    cdef uint32_t addend = op_info(inst.op).use_count - 1, i
    if shape.size == 0:
        return False
    define(machine, step, inst, 0, Kind.UNSIGNED, &step.operations[0].result)
    for i in range(3):
        use(machine, step, inst, addend if i == 2 else i, Kind.UNSIGNED, &sources[i])
        if i == 2 and is_inline_constant(inst.src[addend]):
            sources[i].constant = splat_pattern(shape.result, inst.src[addend])
        elif sources[i].place != Place.VECTOR:
            fault(machine, "a matrix must be in vector registers")
    for i in range(SCALE_A, addend):  # the scales, or the index
        use(machine, step, inst, i, Kind.UNSIGNED, &step.operations[1].sources[i - SCALE_A])
    step.run = multiply
    return True
