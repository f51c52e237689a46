"""Machine code as assembly text."""
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport strchr, strlen, strspn

from gcnback._core.emit.assemble cimport CODE_ALIGNMENT, Padding, assemble, end_padding
from gcnback._core.emit.descriptor cimport DESCRIPTOR_BYTES, print_descriptor
from gcnback._core.emit.editing cimport NO_BLOCK, Tables, branch_target, tables_for
from gcnback._core.emit.metadata cimport Notation, target_id, write_metadata
from gcnback._core.isa.inst cimport Form
from gcnback._core.isa.printer cimport print_inst
from gcnback._core.support.bits cimport trailing_zeros


cdef void print_blocks(Routine* routine, const char* prefix, Text* out) noexcept nogil:
    cdef Arena* arena = routine.arena
    cdef Tables tables = tables_for(routine.target)
    cdef uint8_t* is_target = arena.make[uint8_t](routine.blocks.size)
    cdef uint32_t b, i, goal
    for b in range(routine.blocks.size):
        goal = branch_target(&tables, &routine.blocks[b])
        if goal != NO_BLOCK:
            is_target[goal] = True
    for b in range(routine.blocks.size):
        block = &routine.blocks[b]
        label = arena.format("%s%u", prefix, branch_target(&tables, block))
        if is_target[b]:
            out.format(arena, "%s%u:\n", prefix, b)
        for i in range(block.insts.size):
            if block.insts[i].form != Form.DUAL_Y:
                out.put(arena, "\t")
                print_inst(arena, routine.target, &block.insts[i], label, out)
                out.put(arena, "\n")


cdef int print_routine(Routine* routine, Text* out) except -1 nogil:
    print_blocks(routine, ".LBB", out)
    return 0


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


cdef void define(Arena* arena, const char* name, const char* kind, Text* out) noexcept nogil:
    out.format(arena, "\t.protected %s\n\t.globl %s\n", name, name)
    out.format(arena, "\t.type %s,@%s\n%s:\n", name, kind, name)


cdef int print_kernel(Arena* arena, Routine* routine, uint32_t number, Text* out) except -1 nogil:
    cdef const char* name = symbol(arena, routine.kernel.name)
    # .amdhsa_kernel does not undo escapes, so such a name needs a local stand-in there.
    cdef bint is_escaped = strchr(name, c"\\") != NULL
    cdef const char* entry = arena.format(".Lkernel%u", number) if is_escaped else name
    cdef Vec[uint32_t]* words = arena.make[Vec[uint32_t]]()
    assemble(routine, words)
    out.format(arena, "\n\t.text\n\t.p2align %u\n", trailing_zeros(CODE_ALIGNMENT))
    define(arena, name, "function", out)
    if is_escaped:
        out.format(arena, "%s:\n", entry)
    print_blocks(routine, arena.format(".LBB%u_", number), out)
    out.format(arena, "\t.size %s, .-%s\n\n", name, name)

    out.put(arena, '\t.section .rodata,"a",@progbits\n')
    out.format(arena, "\t.p2align %u\n", trailing_zeros(DESCRIPTOR_BYTES))
    if is_escaped:
        descriptor = symbol(arena, arena.format("%s.kd", routine.kernel.name))
        define(arena, descriptor, "object", out)
        out.format(arena, "\t.size %s, %u\n", descriptor, <uint32_t>DESCRIPTOR_BYTES)
    out.format(arena, "\t.amdhsa_kernel %s\n", entry)
    print_descriptor(arena, routine.kernel, routine.target, 4 * words.size, out)
    out.put(arena, "\t.end_amdhsa_kernel\n")
    return 0


cdef int write_listing(
    Arena* arena, const Target* target, Vec[Routine*]* routines, Text* out
) except -1 nogil:
    cdef Padding padding = end_padding(target)
    cdef uint32_t i
    out.format(arena, '\t.amdgcn_target "%s"\n', target_id(arena, target))
    out.put(arena, "\t.amdhsa_code_object_version 5\n")
    for i in range(routines.size):
        print_kernel(arena, routines.items[i], i, out)
    out.format(
        arena, "\n\t.text\n\t.p2alignl %u, 0x%x\n\t.fill %u, 4, 0x%x\n",
        trailing_zeros(padding.alignment), padding.word, padding.dwords, padding.word,
    )
    out.put(arena, "\n\t.amdgpu_metadata\n---")
    write_metadata(arena, target, routines, Notation.YAML, out)
    out.put(arena, "\n...\n\t.end_amdgpu_metadata\n")
    return 0
