"""A variable is stored if it is exported, or if code or a stored initializer holds its address."""
from libc.stdint cimport uint8_t
from libc.string cimport memset

from gcnback._core.code.object.descriptor cimport DESCRIPTOR_BYTES
from gcnback._core.module.module cimport Global
from gcnback._core.module.symbols cimport (
    LOW_DISTANCE, SCRATCH_WORD0, is_function_symbol, is_visible, symbol_index,
)
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport unsupported
from gcnback._core.target.abi.kernel cimport Abi, Space
from gcnback._core.target.isa.opcode cimport Opcode

cdef enum:
    LARGEST_ALIGNMENT = 4096  # loaders promise no more
    LARGEST_AREA = 0x20000000  # of those that take room in the file


cdef const char* symbol_name(Module* module, uint32_t symbol) noexcept nogil:
    if symbol >= SCRATCH_WORD0:
        return "SCRATCH_RSRC_DWORD0" if symbol == SCRATCH_WORD0 else "SCRATCH_RSRC_DWORD1"
    if is_function_symbol(symbol):
        return module.functions[symbol_index(symbol)].name
    return module.globals[symbol_index(symbol)].symbol.name


cdef inline bint is_in_memory(const Global* variable) noexcept nogil:
    return variable.space in (Space.FLAT, Space.GLOBAL, Space.CONSTANT, Space.CONSTANT32)


cdef bint is_all_zeros(const Global* variable) noexcept nogil:
    cdef uint64_t i
    for i in range(variable.size if variable.data != NULL else 0):
        if variable.data[i]:
            return False
    return True


cdef Area area_for(const Global* variable, Abi abi) noexcept nogil:
    """Mesa's linker takes no writable section."""
    if variable.relocations.size:
        return Area.WRITABLE
    if is_all_zeros(variable) and (abi == Abi.HSA or not variable.is_constant):
        return Area.ZEROS
    return Area.CONSTANTS if variable.is_constant else Area.WRITABLE


cdef void use(Module* module, Storage* storage, Vec[uint32_t]* work, uint32_t index) noexcept nogil:
    if not storage.homes[index].is_used:
        storage.homes[index].is_used = True
        work.push(module.arena, index)


cdef void find_uses_in_code(
    Module* module, Routine* routine, Storage* storage, Vec[uint32_t]* work
) noexcept nogil:
    cdef uint32_t b, i, index
    for b in range(routine.blocks.size):
        for i in range(routine.blocks[b].insts.size):
            inst = routine.blocks[b].insts[i]
            if inst.op != Opcode.S_ADD_U32 or inst.mods.addressing != LOW_DISTANCE:
                continue
            if not is_function_symbol(inst.mods.imm):
                index = symbol_index(inst.mods.imm)
                use(module, storage, work, index)
                if module.globals[index].is_external and module.abi == Abi.HSA:
                    storage.homes[index].area = Area.WRITABLE


cdef void follow_initializers(
    Module* module, Vec[Routine*]* routines, Storage* storage, Vec[uint32_t]* work
) noexcept nogil:
    cdef uint8_t* has_code = module.arena.make[uint8_t](module.functions.size)
    cdef Global* variable
    cdef uint32_t index
    for routine in routines[0]:
        has_code[routine.kernel.index] = True
    while work.size:
        index = work.pop()
        variable = &module.globals[index]
        if not variable.is_external:
            storage.homes[index].area = area_for(variable, module.abi)
        for relocation in variable.relocations:
            if not relocation.is_function and is_in_memory(&module.globals[relocation.index]):
                use(module, storage, work, relocation.index)
            elif not (relocation.is_function and has_code[relocation.index]):
                unsupported(variable.symbol.position, module.arena.format(
                    "the initializer of @%s holds the address of @%s, which is not in the object",
                    variable.symbol.name, symbol_name(module, symbol_of(&relocation)),
                ))


cdef void give_offset(Module* module, Storage* storage, uint32_t index) noexcept nogil:
    cdef Global* variable = &module.globals[index]
    cdef Home* home = &storage.homes[index]
    cdef uint32_t alignment = 8 if variable.is_external else max(variable.alignment, 4U)
    cdef uint32_t area = home.area
    home.offset = align_up(storage.sizes[area], alignment)
    # A whole number of dwords, since a scalar load reads no less.
    storage.sizes[area] = home.offset + (8 if variable.is_external else align_up(variable.size, 4))
    storage.alignments[area] = max(storage.alignments[area], alignment)
    if alignment > LARGEST_ALIGNMENT:
        unsupported(variable.symbol.position, "a variable aligned to more than 4096 bytes")
    if storage.sizes[area] > (1ULL << 40 if home.area == Area.ZEROS else <uint64_t>LARGEST_AREA):
        unsupported(
            variable.symbol.position, module.arena.format("@%s is too large", variable.symbol.name)
        )


cdef void reserve_descriptors(Vec[Routine*]* routines, Storage* storage) noexcept nogil:
    storage.alignments[<int>Area.CONSTANTS] = DESCRIPTOR_BYTES
    for routine in routines[0]:
        storage.sizes[<int>Area.CONSTANTS] += 0 if routine.kernel.is_function else DESCRIPTOR_BYTES


cdef void plan_storage(Module* module, Vec[Routine*]* routines, Storage* storage) noexcept nogil:
    cdef Vec[uint32_t]* work = module.arena.make[Vec[uint32_t]]()
    cdef bint has_variables = False
    cdef uint32_t i
    memset(storage, 0, sizeof(Storage))
    storage.homes = module.arena.make[Home](module.globals.size)
    if module.abi == Abi.HSA:
        reserve_descriptors(routines, storage)
    for i in range(module.globals.size):
        if is_in_memory(&module.globals[i]):
            has_variables = True
            if is_visible(&module.globals[i].symbol) and not module.globals[i].is_external:
                use(module, storage, work, i)
    if not has_variables:
        return
    for routine in routines[0]:
        find_uses_in_code(module, routine, storage, work)
    follow_initializers(module, routines, storage, work)
    for i in range(module.globals.size):
        if storage.homes[i].area != Area.NOT_STORED:
            give_offset(module, storage, i)
