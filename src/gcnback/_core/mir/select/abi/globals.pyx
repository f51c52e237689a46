from gcnback._core.dag.node cimport Op
from gcnback._core.mir.ir cimport Bank, InstrFlag, absent, insert, new_instr, new_value, set_def
from gcnback._core.mir.select.state cimport emit2, own
from gcnback._core.module.symbols cimport function_symbol, global_symbol, packed_symbol, slot_symbol
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.kernel cimport Abi, Space
from gcnback._core.target.isa.opcode cimport Opcode


cdef Operand emit_address(Selector* s, Value* value, SymbolRef symbol) noexcept nogil:
    instr = new_instr(s.function, Opcode.P_ADDRESS, 2, 0)
    instr.position, instr.mods.imm = s.node.position, packed_symbol(symbol)
    set_def(instr, 0, value if value != NULL else new_value(s.function, Bank.SGPR, 2))
    set_def(instr, 1, new_value(s.function, Bank.SCC_BIT, 1))
    insert(s.block, s.place, instr)
    return instr.defs[0]


cdef void select_address(Selector* s, Node* n) noexcept nogil:
    module = s.dag.module
    if n.bits != 64 and (n.op != Op.ADDRESS or module.globals[n.imm].space != Space.LDS):
        unsupported(n.position, "a 32-bit address of a variable outside LDS")
    if n.op == Op.FUNCTION_ADDRESS:
        if not s.dag.program.functions[n.imm].blocks.size:
            unsupported(n.position, s.dag.arena.format(
                "the address of @%s, which the module does not define", module.functions[n.imm].name
            ))
        emit_address(s, own(s), function_symbol(n.imm))
    elif module.globals[n.imm].is_external and module.abi == Abi.HSA:
        slot = emit_address(s, NULL, slot_symbol(n.imm))
        load = emit2(s, Opcode.S_LOAD_B64, own(s), slot, absent())
        load.flags = InstrFlag.READS_CONSTANT
    else:
        emit_address(s, own(s), global_symbol(n.imm))
