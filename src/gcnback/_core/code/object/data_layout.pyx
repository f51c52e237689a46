"""Keeps the variables that can be reached, as a linker's garbage collection keeps sections.

The roots are those that other modules can name, those that the source asks to keep, and those that
the code refers to. The file's list of symbols then grows as initializers name more.
"""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.code.object.elf cimport (
    R_AMDGPU_ABS64, SHF_ALLOC, SHF_WRITE, SHT_NOBITS, STT_NOTYPE, STT_OBJECT,
)
from gcnback._core.code.object.object_file cimport (
    PAGE_BYTES, Fixup, Fragment, Section, add_symbol, is_linked, reserve_bytes, section_for,
    symbol_at,
)
from gcnback._core.module.module cimport Global
from gcnback._core.module.symbols cimport (
    Linkage, Symbol, SymbolKind, Visibility, function_symbol, global_symbol, is_visible,
)
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.bits cimport align_up
from gcnback._core.support.errors cimport NOWHERE, invalid, unsupported
from gcnback._core.target.abi.kernel cimport Abi, Space

cdef enum:
    ADDRESS_BYTES = 8


cdef const char* symbol_name(Module* module, SymbolRef symbol) noexcept nogil:
    if symbol.kind == SymbolKind.BODY_SYMBOL:
        return module.arena.format(".Lbody%u", symbol.index)
    if symbol.kind == SymbolKind.FUNCTION_SYMBOL:
        return module.functions[symbol.index].name
    if symbol.kind == SymbolKind.VARIABLE_SYMBOL:
        return module.globals[symbol.index].symbol.name
    if symbol.kind == SymbolKind.SLOT_SYMBOL:
        return module.arena.format(".Lslot%u", symbol.index)
    return module.arena.format("SCRATCH_RSRC_DWORD%u", symbol.index)


cdef inline bint is_in_memory(const Global* variable) noexcept nogil:
    return variable.space in (Space.FLAT, Space.GLOBAL, Space.CONSTANT, Space.CONSTANT32)


cdef ObjectSymbol* add_variable_symbol(ObjectFile* file, const Global* variable) noexcept nogil:
    if not variable.is_external:
        return add_symbol(file, &variable.symbol, STT_OBJECT)
    cdef Symbol source = variable.symbol
    source.linkage = source.linkage if is_visible(&source) else Linkage.EXTERNAL
    if is_linked(file.module):  # Nothing links it but the loader, which must see it.
        source.visibility = Visibility.DEFAULT_VISIBILITY
    symbol = add_symbol(file, &source, STT_NOTYPE)
    if variable.space == Space.LDS:
        symbol.type, symbol.is_in_lds = STT_OBJECT, True
        symbol.offset, symbol.size = variable.alignment, variable.size
    return symbol


cdef ObjectSymbol* add_slot(ObjectFile* file, SymbolRef reference, Symbol* source) noexcept nogil:
    source.linkage = Linkage.INTERNAL
    slot = add_symbol(file, source, STT_OBJECT)
    slot.section = section_for(file, source, ".data", SHF_ALLOC | SHF_WRITE)
    slot.size = ADDRESS_BYTES
    slot.offset = reserve_bytes(slot.section, ADDRESS_BYTES, ADDRESS_BYTES)
    variable = refer_to(file, global_symbol(reference.index))
    slot.section.fixups.push(file.arena, Fixup(slot.offset, R_AMDGPU_ABS64, variable, 0))
    return slot


cdef SymbolRef named_to_linker(const Module* module, SymbolRef slot) noexcept nogil:
    if slot.kind == SymbolKind.FUNCTION_SLOT_SYMBOL:
        return function_symbol(slot.index)
    if slot.kind == SymbolKind.SLOT_SYMBOL and module.options.relocatable:
        return global_symbol(slot.index)
    return slot


cdef ObjectSymbol* refer_to(ObjectFile* file, SymbolRef symbol) noexcept nogil:
    cdef ObjectSymbol** known = symbol_at(file, symbol)
    cdef Symbol source
    if known[0] != NULL:
        return known[0]
    if symbol.kind == SymbolKind.VARIABLE_SYMBOL:
        known[0] = add_variable_symbol(file, &file.module.globals[symbol.index])
        return known[0]
    source = Symbol(
        symbol_name(file.module, symbol), NOWHERE, Linkage.EXTERNAL, Visibility.DEFAULT_VISIBILITY,
        NULL, False, NULL, NULL,
    )
    if symbol.kind == SymbolKind.SLOT_SYMBOL:
        known[0] = add_slot(file, symbol, &source)
    else:
        known[0] = add_symbol(file, &source, STT_NOTYPE)
    return known[0]


# Which variables are stored

cdef bint is_root(const Global* variable) noexcept nogil:
    if not is_in_memory(variable):
        return variable.is_external  # The driver lays these out in LDS, used or not.
    return not variable.is_external and (is_visible(&variable.symbol) or variable.symbol.is_kept)


cdef void follow_initializer(
    ObjectFile* file, Global* variable, Vec[uint32_t]* work
) noexcept nogil:
    cdef bint is_variable
    for relocation in variable.relocations:
        target = relocation.symbol
        is_variable = target.kind == SymbolKind.VARIABLE_SYMBOL
        if is_variable and is_in_memory(&file.module.globals[target.index]):
            if symbol_at(file, target)[0] == NULL:
                refer_to(file, target)
                work.push(file.arena, target.index)
        elif is_variable or symbol_at(file, target)[0] == NULL:
            unsupported(variable.symbol.position, file.arena.format(
                "the initializer of @%s holds the address of @%s, which is not in the object",
                variable.symbol.name, symbol_name(file.module, target),
            ))


cdef void find_reachable(ObjectFile* file) noexcept nogil:
    cdef Vec[uint32_t]* work = file.arena.make[Vec[uint32_t]]()
    cdef uint32_t i
    for alias in file.module.aliases:
        if alias.target.kind == SymbolKind.VARIABLE_SYMBOL:
            if is_in_memory(&file.module.globals[alias.target.index]):
                refer_to(file, alias.target)
    for i in range(file.module.globals.size):
        if is_root(&file.module.globals[i]) or symbol_at(file, global_symbol(i))[0] != NULL:
            refer_to(file, global_symbol(i))
            work.push(file.arena, i)
    while work.size:
        follow_initializer(file, &file.module.globals[work.pop()], work)


# Where they lie

cdef bint is_all_zeros(const Global* variable) noexcept nogil:
    cdef uint64_t i
    for i in range(variable.size if variable.data != NULL else 0):
        if variable.data[i]:
            return False
    return variable.relocations.size == 0


cdef Section* choose_section(ObjectFile* file, const Global* variable) noexcept nogil:
    """What a loader or a host writes must be writable, but Mesa's linker takes no such section."""
    cdef bint is_hsa = file.module.abi == Abi.HSA, is_zero = is_all_zeros(variable)
    cdef bint is_written = not variable.is_constant or variable.relocations.size
    is_written |= is_hsa and variable.is_set_by_host
    if is_zero and (is_written or is_hsa and variable.symbol.section == NULL):
        return section_for(file, &variable.symbol, ".bss", SHF_ALLOC | SHF_WRITE)
    if is_written:
        return section_for(file, &variable.symbol, ".data", SHF_ALLOC | SHF_WRITE)
    return section_for(file, &variable.symbol, ".rodata", SHF_ALLOC)


cdef void store(ObjectFile* file, Global* variable, ObjectSymbol* symbol) noexcept nogil:
    if variable.alignment > PAGE_BYTES:
        unsupported(variable.symbol.position, "a variable aligned to more than 4096 bytes")
    section = symbol.section = choose_section(file, variable)
    # It takes a whole number of dwords, since a scalar load reads no less.
    symbol.offset = reserve_bytes(section, align_up(variable.size, 4), max(variable.alignment, 4U))
    symbol.size = variable.size
    if section.header.type != SHT_NOBITS:
        if variable.data != NULL:
            section.fragments.push(file.arena, Fragment(symbol.offset, variable.data, symbol.size))
    elif not is_all_zeros(variable):
        invalid(variable.symbol.position, file.arena.format(
            "'@%s' is not all zeros, so it cannot stand in %s", symbol.name, section.name
        ))
    for each in variable.relocations:
        section.fixups.push(file.arena, Fixup(
            symbol.offset + each.offset, R_AMDGPU_ABS64, refer_to(file, each.symbol), each.addend
        ))


cdef void add_variables(ObjectFile* file) noexcept nogil:
    cdef uint32_t i
    if file.module.globals.size == 0:
        return
    find_reachable(file)
    for i in range(file.module.globals.size):
        symbol = symbol_at(file, global_symbol(i))[0]
        if symbol != NULL and not file.module.globals[i].is_external:
            store(file, &file.module.globals[i], symbol)
