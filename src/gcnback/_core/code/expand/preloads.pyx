from libc.stdint cimport uint32_t
from libc.string cimport memset

from gcnback._core.code.expand.state cimport append_inst
from gcnback._core.code.function cimport CodeBlock
from gcnback._core.code.operand_view cimport NO_BLOCK, Tables, add_bare, branch_target, tables_for
from gcnback._core.target.abi.kernel cimport Input, first_preloaded_sgpr, input_register
from gcnback._core.target.accesses cimport scalar_load_opcode
from gcnback._core.target.isa.counters cimport NO_WAIT, wait_immediate
from gcnback._core.target.isa.immediates cimport set_memory_offset, set_target_block, target_block
from gcnback._core.target.isa.inst cimport NO_REG
from gcnback._core.target.isa.opcode cimport Opcode


cdef int add_preload_header(Routine* routine) noexcept nogil:
    if routine.kernel.entry.preloaded_dwords == 0:
        return 0
    header = prepend_block(routine)
    load_arguments(routine, header)
    counts = wait_immediate(routine.target, NO_WAIT, NO_WAIT, 0)
    add_bare(routine.arena, &header.insts, Opcode.S_WAITCNT, counts)
    add_bare(routine.arena, &header.insts, Opcode.S_BRANCH, 1)
    return 1


cdef CodeBlock* prepend_block(Routine* routine) noexcept nogil:
    cdef Tables tables = tables_for(routine.target)
    cdef uint32_t i
    routine.blocks.resize(routine.arena, routine.blocks.size + 1)
    for i in reversed(range(1, routine.blocks.size)):
        block = &routine.blocks.items[i]
        block[0] = block[-1]
        if branch_target(&tables, block) != NO_BLOCK:
            set_target_block(block.insts.back(), target_block(block.insts.back()) + 1)
    memset(routine.blocks.items, 0, sizeof(CodeBlock))
    return routine.blocks.items


cdef void load_arguments(Routine* routine, CodeBlock* header) noexcept nogil:
    kernel = routine.kernel
    cdef uint32_t segment = input_register(kernel, routine.target, Input.KERNARG_PTR)
    cdef uint32_t first = first_preloaded_sgpr(kernel, routine.target), done = 0, dwords
    while done < kernel.entry.preloaded_dwords:
        dwords = 8
        while done + dwords > kernel.entry.preloaded_dwords or (first + done) % min(dwords, 4U):
            dwords //= 2
        op = scalar_load_opcode(4 * dwords)
        load = append_inst(routine.arena, &header.insts, op, first + done, segment, NO_REG)
        set_memory_offset(load, 4 * done)
        done += dwords
