from libc.math cimport fabs, fma
from libc.stdint cimport int64_t, uint32_t, uint64_t

from gcnback._core.sim.arithmetic.formulas cimport (
    bfloat_bits, bfloat_value, byte_float_value, to_signed,
)
from gcnback._core.sim.arithmetic.semantics cimport Element, Kind, Shape, shape_of
from gcnback._core.sim.arithmetic.values cimport half_bits, half_value
from gcnback._core.sim.operands cimport define, use
from gcnback._core.sim.report cimport fault
from gcnback._core.sim.state cimport MAX_LANES, Operand, Place, Wave, vgpr
from gcnback._core.support.bits cimport as_f32, as_f64, f32_bits, f64_bits, ones, signed_value
from gcnback._core.target.isa.inst cimport Inst, Modifiers, is_inline_constant
from gcnback._core.target.isa.opcode cimport BRAIN_FLOAT, Format, Slot, constant_value, format_of
from gcnback._core.target.processor cimport Feature, has

cdef enum:
    MAX_ITEMS = 32  # elements of one matrix in one lane

# Doubles hold every element exactly, and every sum of integers.
cdef struct Fragment:
    double items[MAX_LANES][MAX_ITEMS]

# MFMA multiplies several independent blocks at once.
cdef struct Cell:
    uint32_t block
    uint32_t row
    uint32_t column

# Where an instruction's elements are.
cdef struct Layout:
    Shape shape
    bint is_mfma
    bint is_replicated  # gfx11: each 16 lanes hold all of A and B
    uint32_t lanes
    uint32_t blocks
    uint32_t run  # the elements of a row of A, or of a column of B, that one lane holds
    uint32_t results  # in each lane
    uint32_t result_stride  # in bits
    uint32_t result_shift


cdef inline uint32_t element_bits(Element element) noexcept nogil:
    if element == Element.F64:
        return 64
    elif element in (Element.F32, Element.XF32, Element.I32):
        return 32
    elif element in (Element.F16, Element.BF16):
        return 16
    return 4 if element == Element.IU4 else 8


cdef Layout layout_of(const Machine* machine, const Step* step) noexcept nogil:
    cdef Layout layout
    cdef Shape shape = shape_of(step.insts[0].op)
    cdef uint32_t cells = shape.size * shape.size
    layout.shape, layout.lanes = shape, machine.target.wave_size
    layout.is_mfma = format_of(&machine.target, step.insts[0].op) == Format.MFMA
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


cdef double element_value(
    const Machine* machine, Element element, uint64_t bits, bint is_signed
) noexcept nogil:
    if element == Element.F16:
        return half_value(bits)
    elif element == Element.BF16:
        return bfloat_value(bits)
    elif element == Element.F32:
        return as_f32(bits)
    elif element == Element.XF32:
        return as_f32(bits & ~ones(13))
    elif element == Element.F64:
        return as_f64(bits)
    elif element == Element.FP8 or element == Element.BF8:
        fraction = 3 if element == Element.FP8 else 2
        return byte_float_value(bits, fraction, has(&machine.target, Feature.OCP_FP8))
    elif element == Element.I8 or element == Element.I32 or is_signed:
        return <double>signed_value(bits, element_bits(element))
    return <double>bits


cdef uint64_t element_pattern(Element element, double value, bint saturates) noexcept nogil:
    if element == Element.I32:
        return <uint32_t>(to_signed(value, 32) if saturates else <int64_t>value)
    elif element == Element.F16:
        return half_bits(value)
    elif element == Element.BF16:
        return bfloat_bits(value)
    return f64_bits(value) if element == Element.F64 else <uint64_t>f32_bits(<float>value)


cdef inline uint64_t field_at(
    const Wave* wave, const Operand* operand, uint32_t lane, uint32_t at, uint32_t bits
) noexcept nogil:
    if operand.place != Place.VECTOR:
        return operand.constant & ones(bits)
    cdef const uint32_t* low = vgpr(wave, operand.index + at // 32) + lane
    return low[0] | <uint64_t>low[MAX_LANES] << 32 if bits == 64 else low[0] >> at % 32 & ones(bits)


cdef uint32_t negated_items(const Layout* layout, const Modifiers* mods, uint32_t i) noexcept nogil:
    """A bit for a source's even items, and one for its odd ones."""
    if layout.is_mfma:
        return 3 * (mods.blgp >> i & 1) if layout.shape.result == Element.F64 else 0
    if layout.shape.result == Element.I32:
        return 0
    return 3 * (mods.neg >> 2 & 1) if i == 2 else mods.neg >> i & 1 | (mods.abs >> i & 1) << 1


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
    for lane in range(layout.lanes):
        for item in range(count):
            bits = field_at(wave, operand, lane, item * stride + shift, element_bits(element))
            value = element_value(machine, element, bits, mods.neg >> i & 1)
            value = fabs(value) if takes_abs else value
            out.items[lane][item] = -value if negated >> item % 2 & 1 else value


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
    if layout.is_mfma and not is_f64:
        block, pattern = cell.block & ~ones(mods.cbsz) | mods.abid & ones(mods.cbsz), mods.blgp & 7
    for part in range(layout.shape.depth // layout.run):
        first = own + size * layout.blocks * part
        row = &a.items[(first + size * block + cell.row) % MAX_LANES][0]
        column = &b.items[lane_of_b(pattern, first + size * cell.block + cell.column)][0]
        for k in range(layout.run):
            total = fma(row[k], column[k], total) if is_f64 else row[k] * column[k] + total
    return total


cdef void write_element(
    Wave* wave, const Step* step, const Layout* layout, uint32_t lane, uint32_t item, double value
) noexcept nogil:
    cdef uint32_t at = item * layout.result_stride + layout.result_shift
    cdef uint32_t bits = element_bits(layout.shape.result)
    cdef uint32_t* low = vgpr(wave, step.operations[0].result.index + at // 32) + lane
    cdef uint64_t pattern = element_pattern(layout.shape.result, value, step.insts[0].mods.clamp)
    low[0] = low[0] & ~(ones(bits) << at % 32) | pattern << at % 32
    if bits == 64:
        low[MAX_LANES] = pattern >> 32


cdef void multiply(Machine* machine, Wave* wave, const Step* step) noexcept nogil:
    """It runs in every lane, whatever exec holds."""
    cdef Layout layout = layout_of(machine, step)
    cdef Fragment sources[3]
    cdef uint32_t index, lane, item
    for index in range(3):
        read_fragment(machine, wave, step, &layout, index, &sources[index])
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
    cdef uint32_t i
    if shape.size == 0:
        return False
    define(machine, step, inst, 0, Kind.UNSIGNED, &step.operations[0].result)
    for i in range(3):
        use(machine, step, inst, i, Kind.UNSIGNED, &sources[i])
        if i == 2 and is_inline_constant(inst.src[i]):
            sources[i].constant = splat_pattern(shape.result, inst.src[i])
        elif sources[i].place != Place.VECTOR:
            fault(machine, "a matrix must be in vector registers")
    step.run = multiply
    return True
