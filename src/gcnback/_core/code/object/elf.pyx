from libc.string cimport memcpy, strlen

from gcnback._core.code.object.branch_relaxation cimport (
    Padding, assemble, code_alignment, end_padding, nop_word,
)
from gcnback._core.code.object.data_layout cimport plan_storage
from gcnback._core.target.abi.kernel cimport Abi

# Guesses, so that few buffers have to grow.
cdef enum:
    FILE_BYTES = 1536  # besides the following and the code
    ROUTINE_BYTES = 768
    ARGUMENT_BYTES = 96
    NAMES_BYTES = 128


cdef void begin_file(
    ElfFile* file, Module* module, Vec[Routine*]* routines, Text* out, uint32_t header_bytes
) noexcept nogil:
    file.arena, file.module, file.routines, file.out = module.arena, module, routines, out
    plan_storage(module, routines, &file.storage)
    gather_code(file)
    cdef uint32_t size = FILE_BYTES + 4 * file.code.words.size
    for routine in routines[0]:
        size += ROUTINE_BYTES + ARGUMENT_BYTES * routine.kernel.entry.arguments.size
    (<Vec[char]*>out).reserve(file.arena, size)
    put_zeros(file, header_bytes)


cdef uint32_t likely_dwords(Routine* routine) noexcept nogil:
    cdef uint32_t count = 0
    for block in routine.blocks:
        count += block.insts.size
    return count + count // 2 + code_alignment(routine) // 4


cdef void gather_code(ElfFile* file) noexcept nogil:
    cdef Padding padding = end_padding(file.module.target)
    cdef uint32_t dwords = padding.dwords, start, i
    file.extents = file.arena.make[Extent](file.routines.size)
    for routine in file.routines[0]:
        dwords += likely_dwords(routine)
    file.code.words.reserve(file.arena, dwords)
    for i in range(file.routines.size):
        routine = file.routines.items[i]
        if i:
            pad_code(file, Padding(nop_word(routine.target), code_alignment(routine), 0))
        start = 4 * file.code.words.size
        assemble(routine, &file.code)
        file.extents[i] = Extent(start, 4 * file.code.words.size - start)
    if file.module.abi == Abi.HSA or file.module.abi == Abi.PAL:  # Mesa joins parts end to end
        pad_code(file, padding)


cdef void pad_code(ElfFile* file, Padding padding) noexcept nogil:
    words = &file.code.words
    cdef uint32_t count = (-words.size & padding.alignment // 4 - 1) + padding.dwords, i
    words.reserve(file.arena, words.size + count)
    cdef uint32_t* added = words.end()
    for i in range(count):
        added[i] = padding.word
    words.size += count


cdef void put_bytes(ElfFile* file, const void* data, size_t size) noexcept nogil:
    file.out.put(file.arena, data, size)


cdef void put_zeros(ElfFile* file, size_t size) noexcept nogil:
    """The file only grows, so what follows it is still as the arena gave it."""
    (<Vec[char]*>file.out).reserve(file.arena, file.out.size + size)
    file.out.size += size


cdef uint32_t pad_to(ElfFile* file, uint32_t alignment) noexcept nogil:
    put_zeros(file, -file.out.size & alignment - 1)
    return file.out.size


cdef uint32_t add_name(Arena* arena, Text* table, const char* name) noexcept nogil:
    cdef uint32_t start = table.size
    table.put(arena, name, strlen(name) + 1)
    return start


cdef void begin_names(Arena* arena, Text* table) noexcept nogil:
    (<Vec[char]*>table).reserve(arena, NAMES_BYTES)
    table.size = 1


cdef const char* joined(Arena* arena, const char* first, const char* second) noexcept nogil:
    cdef size_t split = strlen(first), rest = strlen(second)
    cdef char* text = arena.make[char](split + rest + 1)
    memcpy(text, first, split)
    memcpy(text + split, second, rest)
    return text
