"""Machine code and variables as assembly text."""
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport strchr, strlen, strspn

from gcnback._core.code.function cimport is_exported
from gcnback._core.code.object.branch_relaxation cimport (
    MachineCode, Padding, assemble, code_alignment, end_padding,
)
from gcnback._core.code.object.data_layout cimport (
    Area, Storage, plan_storage, symbol_name, symbol_of,
)
from gcnback._core.code.object.descriptor cimport DESCRIPTOR_BYTES, print_descriptor
from gcnback._core.code.object.hsa_metadata cimport Notation, target_id, write_metadata
from gcnback._core.code.object.pal cimport pal_document, pal_pairs
from gcnback._core.code.object.relocatable cimport isa_name
from gcnback._core.code.object.shader_registers cimport MOST_CONFIG_WORDS, fill_config
from gcnback._core.code.operand_view cimport (
    NO_BLOCK, Tables, branch_target, tables_for, with_partner,
)
from gcnback._core.module.module cimport Global
from gcnback._core.module.symbols cimport (
    ABSOLUTE, HIGH_DISTANCE, is_function_symbol, is_visible, symbol_index,
)
from gcnback._core.support.arena cimport Arena
from gcnback._core.support.bits cimport align_up, trailing_zeros
from gcnback._core.support.msgpack cimport write_yaml
from gcnback._core.target.abi.kernel cimport Abi, Space
from gcnback._core.target.asm.printer cimport print_statement
from gcnback._core.target.isa.inst cimport Form, Inst
from gcnback._core.target.isa.opcode cimport Format, Trait

cdef enum:
    BYTES_A_LINE = 16


cdef const char* symbol(Arena* arena, const char* name) noexcept nogil:
    """The name, in quotes unless it is a plain identifier."""
    cdef const char* plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"
    if name[0] > c"9" and strspn(name, plain) == strlen(name):
        return name
    cdef Text* quoted = arena.make[Text]()
    quoted.put(arena, '"')
    while name[0]:
        if name[0] in b'"\\':
            quoted.put(arena, "\\")
        quoted.put(arena, name, 1)
        name += 1
    quoted.put(arena, b'"\0', 2)
    return quoted.items


cdef bint has_slot(Module* module, uint32_t symbol) noexcept nogil:
    if module.abi != Abi.HSA or is_function_symbol(symbol):
        return False
    return module.globals[symbol_index(symbol)].is_external


cdef const char* label_of(
    Routine* routine, const Tables* tables, const Inst* inst, const char* prefix
) noexcept nogil:
    """What a branch goes to or a literal refers to; else NULL."""
    cdef uint32_t index = symbol_index(inst.mods.imm)
    cdef const char* name
    if tables.infos[inst.op].traits & Trait.IS_BRANCH:
        return routine.arena.format("%s%u", prefix, inst.mods.imm)
    if tables.encodings[inst.op].format > Format.SOP2 or not inst.mods.addressing:
        return NULL
    if has_slot(routine.module, inst.mods.imm):
        name = routine.arena.format(".Lslot%u", index)
    else:
        name = symbol(routine.arena, symbol_name(routine.module, inst.mods.imm))
    if inst.mods.addressing == ABSOLUTE:
        return routine.arena.format("%s@abs32@lo", name)
    if inst.mods.addressing == HIGH_DISTANCE:
        return routine.arena.format("%s@rel32@hi+%u", name, inst.literal)
    return routine.arena.format("%s@rel32@lo+%u", name, inst.literal)


cdef void print_blocks(Routine* routine, const char* prefix, Text* out) noexcept nogil:
    cdef Arena* arena = routine.arena
    cdef Tables tables = tables_for(routine.target)
    cdef uint8_t* is_target = arena.make[uint8_t](routine.blocks.size)
    cdef Inst pair[2]
    cdef uint32_t b, i, goal
    for b in range(routine.blocks.size):
        goal = branch_target(&tables, &routine.blocks[b])
        if goal != NO_BLOCK:
            is_target[goal] = True
    for b in range(routine.blocks.size):
        block = &routine.blocks[b]
        if b == 1 and routine.kernel.entry.preloaded_dwords:
            out.put(arena, "\t.p2align 8\n")
        if is_target[b]:
            out.format(arena, "%s%u:\n", prefix, b)
        for i in range(block.insts.size):
            if block.insts[i].form != Form.DUAL_Y:
                inst = with_partner(&block.insts[i], pair)
                label = label_of(routine, &tables, inst, prefix)
                out.put(arena, "\t")
                print_statement(arena, routine.target, inst, label, out)
                out.put(arena, "\n")


cdef void print_routine(Routine* routine, Text* out) noexcept nogil:
    print_blocks(routine, ".LBB", out)


cdef void define(
    Module* module, const char* name, const char* kind, bint is_global, Text* out
) noexcept nogil:
    cdef Arena* arena = module.arena
    if is_global and module.abi == Abi.HSA:
        out.format(arena, "\t.protected %s\n", name)
    if is_global:
        out.format(arena, "\t.globl %s\n", name)
    out.format(arena, "\t.type %s,@%s\n%s:\n", name, kind, name)


cdef void print_code(Routine* routine, uint32_t number, Text* out) noexcept nogil:
    cdef Arena* arena = routine.arena
    cdef const char* name = symbol(arena, routine.kernel.name)
    # .amdhsa_kernel does not undo escapes, so such a name needs a local stand-in there.
    cdef bint is_escaped = strchr(name, c"\\") != NULL
    cdef const char* entry = arena.format(".Lkernel%u", number) if is_escaped else name
    cdef MachineCode* code = arena.make[MachineCode]()
    assemble(routine, code)
    out.format(arena, "\n\t.text\n\t.p2align %u\n", trailing_zeros(code_alignment(routine)))
    define(routine.module, name, "function", is_exported(routine), out)
    if is_escaped:
        out.format(arena, "%s:\n", entry)
    print_blocks(routine, arena.format(".LBB%u_", number), out)
    out.format(arena, "\t.size %s, .-%s\n\n", name, name)
    if routine.kernel.is_function or routine.module.abi != Abi.HSA:
        return

    out.put(arena, '\t.section .rodata,"a",@progbits\n')
    out.format(arena, "\t.p2align %u\n", trailing_zeros(DESCRIPTOR_BYTES))
    if is_escaped:
        descriptor = symbol(arena, arena.format("%s.kd", routine.kernel.name))
        define(routine.module, descriptor, "object", True, out)
        out.format(arena, "\t.size %s, %u\n", descriptor, <uint32_t>DESCRIPTOR_BYTES)
    out.format(arena, "\t.amdhsa_kernel %s\n", entry)
    print_descriptor(arena, routine.kernel, routine.target, 4 * code.words.size, out)
    out.put(arena, "\t.end_amdhsa_kernel\n")


cdef void print_bytes(
    Arena* arena, const Global* variable, uint64_t first, uint64_t end, Text* out
) noexcept nogil:
    cdef uint64_t i
    for i in range(first, end):
        out.format(
            arena, ",%u" if (i - first) % BYTES_A_LINE else "\n\t.byte %u",
            variable.data[i] if variable.data != NULL else 0,
        )


cdef void print_variable(Module* module, uint32_t index, Area area, Text* out) noexcept nogil:
    cdef Arena* arena = module.arena
    cdef Global* variable = &module.globals[index]
    cdef const char* name = symbol(arena, variable.symbol.name)
    cdef uint64_t done = 0
    if variable.is_external:
        out.format(arena, "\n\t.data\n\t.p2align 3\n.Lslot%u:\n\t.quad %s\n", index, name)
        return
    if area == Area.CONSTANTS:
        out.put(arena, '\n\t.section .rodata,"a",@progbits\n')
    else:
        out.put(arena, "\n\t.data\n" if area == Area.WRITABLE else "\n\t.bss\n")
    out.format(arena, "\t.p2align %u\n", trailing_zeros(max(variable.alignment, 4U)))
    define(module, name, "object", is_visible(&variable.symbol), out)
    out.format(arena, "\t.size %s, %llu", name, <unsigned long long>variable.size)
    for each in variable.relocations:
        print_bytes(arena, variable, done, each.offset, out)
        goal = symbol(arena, symbol_name(module, symbol_of(&each)))
        out.format(arena, "\n\t.quad %s%+lld", goal, <long long>each.addend)
        done = each.offset + 8
    if area != Area.ZEROS:
        print_bytes(arena, variable, done, variable.size, out)
        done = variable.size
    if done < align_up(variable.size, 4):
        out.format(arena, "\n\t.zero %llu", <unsigned long long>(align_up(variable.size, 4) - done))
    out.put(arena, "\n")


cdef void print_config(Module* module, Vec[Routine*]* routines, Text* out) noexcept nogil:
    cdef uint32_t words[MOST_CONFIG_WORDS]
    cdef uint32_t i
    out.put(module.arena, '\n\t.section .AMDGPU.config,"",@progbits\n')
    for routine in routines[0]:
        for i in range(fill_config(routine.kernel, routine.target, words) // 2):
            out.format(module.arena, "\t.long 0x%x, 0x%x\n", words[2 * i], words[2 * i + 1])


cdef void print_for_driver(Module* module, Vec[Routine*]* routines, Text* out) noexcept nogil:
    cdef Arena* arena = module.arena
    cdef Vec[uint32_t]* pairs = arena.make[Vec[uint32_t]]()
    cdef uint32_t i
    for variable in module.globals:
        if variable.space == Space.LDS and variable.is_external:
            name = symbol(arena, variable.symbol.name)
            out.format(
                arena, "\n\t.globl %s\n\t.amdgpu_lds %s, %u, %u\n",
                name, name, <uint32_t>variable.size, variable.alignment,
            )
    out.format(arena, '\n\t.amd_amdgpu_isa "%s"\n', isa_name(module))
    if module.abi != Abi.PAL:
        print_config(module, routines, out)
    elif module.has_pal_pairs:
        pal_pairs(module, routines, pairs)
        for i in range(pairs.size):
            out.format(arena, ",0x%x" if i else "\t.amd_amdgpu_pal_metadata 0x%x", pairs.items[i])
        out.put(arena, "\n")
    else:
        out.put(arena, "\t.amdgpu_pal_metadata\n---\n")
        write_yaml(arena, pal_document(module, routines), 0, out)
        out.put(arena, "\n...\n\t.end_amdgpu_pal_metadata\n")


cdef void write_listing(Module* module, Vec[Routine*]* routines, Text* out) noexcept nogil:
    cdef Arena* arena = module.arena
    target = module.target
    cdef Storage storage
    cdef Padding padding = end_padding(target)
    cdef uint32_t i
    if module.abi == Abi.HSA:
        out.format(arena, '\t.amdgcn_target "%s"\n', target_id(arena, target))
        out.put(arena, "\t.amdhsa_code_object_version 5\n")
    for i in range(routines.size):
        print_code(routines.items[i], i, out)
    if module.abi == Abi.HSA or module.abi == Abi.PAL:
        out.format(
            arena, "\n\t.text\n\t.p2alignl %u, 0x%x\n\t.fill %u, 4, 0x%x\n",
            trailing_zeros(padding.alignment), padding.word, padding.dwords, padding.word,
        )
    plan_storage(module, routines, &storage)
    for i in range(module.globals.size):
        if storage.homes[i].area != Area.NOT_STORED:
            print_variable(module, i, storage.homes[i].area, out)
    if module.abi != Abi.HSA:
        print_for_driver(module, routines, out)
        return
    out.put(arena, "\n\t.amdgpu_metadata\n---")
    write_metadata(arena, target, routines, Notation.YAML, out)
    out.put(arena, "\n...\n\t.end_amdgpu_metadata\n")
