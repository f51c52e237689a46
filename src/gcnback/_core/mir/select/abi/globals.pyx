from gcnback._core.dag.node cimport Op
from gcnback._core.mir.ir cimport Bank, InstrFlag, absent, insert, new_instr, new_value, set_def
from gcnback._core.mir.select.state cimport emit2, own
from gcnback._core.module.module cimport Module
from gcnback._core.module.symbols cimport (
    Linkage, Symbol, Visibility, function_slot_symbol, function_symbol, global_symbol, is_visible,
    packed_symbol, slot_symbol,
)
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
    if n.bits == 32 and n.op == Op.ADDRESS and module.globals[n.imm].is_external:
        emit_address(s, own(s), global_symbol(n.imm))
        return
    if n.bits != 64 and (n.op != Op.ADDRESS or module.globals[n.imm].space != Space.LDS):
        unsupported(n.position, "a 32-bit address of a variable outside LDS")
    cdef bint is_function = n.op == Op.FUNCTION_ADDRESS
    symbol = module.functions[n.imm] if is_function else &module.globals[n.imm].symbol
    if not needs_slot(module, symbol, not is_function and module.globals[n.imm].is_external):
        emit_address(s, own(s), function_symbol(n.imm) if is_function else global_symbol(n.imm))
        return
    slot = emit_address(s, NULL, function_slot_symbol(n.imm) if is_function else slot_symbol(n.imm))
    load = emit2(s, Opcode.S_LOAD_B64, own(s), slot, absent())
    load.flags = InstrFlag.READS_CONSTANT


cdef bint needs_slot(const Module* module, const Symbol* symbol, bint is_external) noexcept nogil:
    """Whether its distance from the code may be unknown until the object is loaded. A linker takes
    any symbol of default visibility to be so, and one that is weak may be null."""
    if module.abi != Abi.HSA or not module.options.relocatable:
        return module.abi == Abi.HSA and is_external
    return is_visible(symbol) and (
        symbol.visibility == Visibility.DEFAULT_VISIBILITY
        or is_external and symbol.linkage == Linkage.WEAK
    )
