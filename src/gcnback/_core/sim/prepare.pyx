from libc.stdint cimport uint16_t, uint64_t
from libc.string cimport memcpy, memset

from gcnback._core.sim.arithmetic.alu cimport run_scalar, run_scalar_floats, run_vector
from gcnback._core.sim.arithmetic.crosslane cimport prepare_cross_lane, prepare_dpp
from gcnback._core.sim.arithmetic.matrix cimport prepare_matrix
from gcnback._core.sim.arithmetic.operation cimport add_operations
from gcnback._core.sim.arithmetic.scaled cimport prepare_conversion
from gcnback._core.sim.arithmetic.semantics cimport Kind, semantics_of
from gcnback._core.sim.arithmetic.wide_sums cimport prepare_wide_sums
from gcnback._core.sim.control cimport prepare_control
from gcnback._core.sim.graphics cimport prepare_graphics
from gcnback._core.sim.memory.accesses cimport prepare_access
from gcnback._core.sim.memory.images cimport prepare_image
from gcnback._core.sim.operands cimport use
from gcnback._core.sim.report cimport fault, unmodelled
from gcnback._core.sim.scoreboard cimport prepare_timing
from gcnback._core.sim.state cimport Operand, Operation, Run, Unit, active_lanes
from gcnback._core.target.isa.decode cimport decode
from gcnback._core.target.isa.inst cimport AGPR0, M0, VGPR0, Form, Inst, is_vgpr
from gcnback._core.target.isa.opcode cimport (
    IN_SGPR, Format, Opcode, Slot, Trait, format_of, is_salu, is_valu, mnemonic, op_info,
)

cdef enum:
    LONGEST_INSTRUCTION = 5  # dwords

# The operands that M0 is added to, as s_set_gpr_idx_on numbers them.
cdef enum:
    FIRST_SOURCE = 1
    RESULT = 8


cdef uint32_t relative_operands(Opcode op) noexcept nogil:
    if op in (Opcode.S_MOVRELS_B32, Opcode.S_MOVRELS_B64, Opcode.V_MOVRELS_B32):
        return FIRST_SOURCE
    elif op in (Opcode.S_MOVRELD_B32, Opcode.S_MOVRELD_B64, Opcode.V_MOVRELD_B32):
        return RESULT
    return FIRST_SOURCE | RESULT if op == Opcode.V_MOVRELSD_B32 else 0


cdef Unit unit_of(Format format) noexcept nogil:
    if is_salu(format):
        return Unit.SCALAR_ALU
    if is_valu(format):
        return Unit.VECTOR_ALU
    if format == Format.SMEM:
        return Unit.SCALAR_MEMORY
    return Unit.LOCAL_MEMORY if format in (Format.DS, Format.LDSDIR) else Unit.VECTOR_MEMORY


cdef Run arithmetic_routine(const Step* step) noexcept nogil:
    cdef const Operation* operation = &step.operations[0]
    cdef const Slot* result = &op_info(step.insts[0].op).defs[0]
    if step.unit == Unit.VECTOR_ALU and not (result.is_float and result.places == IN_SGPR):
        return run_vector
    if Kind.FLOAT in (operation.result.kind, operation.sources[0].kind):
        return run_scalar_floats
    return run_scalar


cdef int prepare_arithmetic(Machine* machine, Step* step) noexcept nogil:
    cdef const Inst* inst = &step.insts[0]
    cdef Operand index
    if semantics_of(inst.op).compute == NULL:
        return False
    add_operations(machine, step, 0)
    if inst.form == Form.DUAL_X:
        add_operations(machine, step, 1)
    result = &step.operations[0].result
    if inst.mods.clamp and result.bits == 64 and result.kind <= Kind.SIGNED:
        unmodelled(machine, "clamp on a 64-bit integer")
    step.run = arithmetic_routine(step)
    if Form.DPP16 <= inst.form <= Form.LONG_DPP8:
        prepare_dpp(machine, step)
    if relative_operands(<Opcode>inst.op):
        step.is_relative = True
        use(machine, step, inst, 1, Kind.UNSIGNED, &index)
    return True


cdef int prepare_routine(Machine* machine, Step* step) noexcept nogil:
    """Returns whether the simulator knows the instruction."""
    if format_of(&machine.target, step.insts[0].op) == Format.MIMG:
        return prepare_image(machine, step)
    if step.traits & Trait.MATRIX:
        return prepare_matrix(machine, step)
    if prepare_control(machine, step) or prepare_cross_lane(machine, step):
        return True
    if prepare_graphics(machine, step) or prepare_conversion(machine, step):
        return True
    if step.traits & (Trait.READS_MEMORY | Trait.WRITES_MEMORY):
        return prepare_access(machine, step)
    return prepare_wide_sums(machine, step) or prepare_arithmetic(machine, step)


cdef void complete(Machine* machine, Step* step) noexcept nogil:
    """Works out the rest of a step from its instructions."""
    cdef uint32_t op = step.insts[0].op
    step.traits = op_info(op).traits
    step.unit = unit_of(format_of(&machine.target, op))
    if not prepare_routine(machine, step):
        unmodelled(machine, mnemonic(&machine.target, op))
    prepare_timing(machine, step)


cdef Step* prepare(Machine* machine, uint32_t pc) noexcept nogil:
    cdef Step* step = machine.arena.make[Step]()
    cdef uint32_t available = min((machine.code_end - pc) // 4, <uint32_t>LONGEST_INSTRUCTION)
    cdef uint32_t words[LONGEST_INSTRUCTION]
    memcpy(words, machine.regions[0].host + pc, 4 * available)
    machine.step = step
    step.pc = pc
    step.size = 4 * decode(&machine.target, words, available, step.insts)
    if step.size == 0:
        step.insts[0].op, step.insts[0].literal = Opcode.NO_OPCODE, words[0]
        fault(machine, machine.arena.format(
            "this is no instruction of %s that the simulator knows", machine.target.name
        ))
    complete(machine, step)
    return step


cdef void add_index(Machine* machine, uint16_t* code, uint32_t index) noexcept nogil:
    cdef uint32_t end = <uint32_t>AGPR0 if code[0] >= VGPR0 else machine.target.sgpr_codes
    if <uint64_t>code[0] + index >= end:
        fault(machine, machine.arena.format(
            "the index %u in m0 leads beyond the registers that the kernel's descriptor asks for",
            index,
        ))
    code[0] += index


cdef void relocate(Machine* machine, const Wave* wave, const Step* step, Step* out) noexcept nogil:
    cdef Inst* inst = &out.insts[0]
    cdef uint32_t index = wave.sgprs[M0], operands = relative_operands(<Opcode>step.insts[0].op), i
    memset(out, 0, sizeof(Step))
    out.pc, out.size = step.pc, step.size
    memcpy(out.insts, step.insts, sizeof(out.insts))
    if not step.is_relative:
        index, operands = index & 255, index >> 12
    if step.unit == Unit.VECTOR_ALU and active_lanes(machine, wave) == 0:
        index = 0  # no register is touched
    for i in range(4):
        code = &inst.src[i] if i < 3 else &inst.dst[0]
        if operands >> i & 1 and (step.is_relative or is_vgpr(code[0])):
            add_index(machine, code, index)
    machine.step = out
    complete(machine, out)
