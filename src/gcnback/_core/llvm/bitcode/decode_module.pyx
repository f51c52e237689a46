"""The decoder follows "LLVM Bitcode File Format", and the layouts of records in LLVMBitCodes.h.

Like the parser of text it makes no copy of the IR, and reads in two rounds. The first lists the
module's tables and steps over the bodies. The second decodes each body that the builder asks for.
Nodes are made in the order in which the text of the module would make them, so the code is the same.

Every number is checked before it indexes a table, and every length before memory is taken for it.
"""
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport strtoul
from libc.string cimport memcmp, memcpy, strchr

from gcnback._core.dag.node cimport Program
from gcnback._core.llvm.bitcode.bitstream cimport (
    Cursor, Item, Record, bits_at, next_item, next_record, open_bitstream, read_block_info,
)
from gcnback._core.llvm.bitcode.codes cimport BlockCode, ModuleCode
from gcnback._core.llvm.bitcode.decode_attributes cimport (
    decode_attribute_groups, decode_attribute_lists,
)
from gcnback._core.llvm.bitcode.decode_constants cimport list_constants
from gcnback._core.llvm.bitcode.decode_function cimport decode_body
from gcnback._core.llvm.bitcode.decode_globals cimport declare_listed_globals, list_global
from gcnback._core.llvm.bitcode.decode_metadata cimport deliver_metadata_roots, list_metadata
from gcnback._core.llvm.bitcode.decode_types cimport decode_type_table
from gcnback._core.llvm.bitcode.state cimport (
    Decoder, coded_pointer_type, damaged, here, move_to, take, take_string, unknown_code,
)
from gcnback._core.llvm.build.module cimport (
    begin_source, finish_outline, finish_program, new_builder, next_body, set_triple,
)
from gcnback._core.llvm.build.variables cimport resolve_mentions
from gcnback._core.support.arena cimport Vec
from gcnback._core.support.errors cimport unsupported

cdef enum:
    MAGIC_BYTES = 4
    EPOCH_RECORD = 2  # of the identification
    MODULE_VERSION = 2  # It has relative operands and a table of strings.
    LEAST_BLOCK_BITS = 96
    # docs/using/limits.md states these.
    FREE_WORK = 1 << 24
    WORK_PER_BYTE = 16

# For Apple's targets, this precedes the bitstream.
cdef struct Wrapper:
    uint32_t magic
    uint32_t version
    uint32_t offset
    uint32_t length


cdef inline bint is_bare(const char* data, size_t length) noexcept nogil:
    return length >= MAGIC_BYTES and memcmp(data, b"BC\xC0\xDE", MAGIC_BYTES) == 0


cdef inline bint is_wrapped(const char* data, size_t length) noexcept nogil:
    return length >= MAGIC_BYTES and memcmp(data, b"\xDE\xC0\x17\x0B", MAGIC_BYTES) == 0


cdef bint is_bitcode(const char* data, size_t length) noexcept nogil:
    return is_bare(data, length) or is_wrapped(data, length)


cdef void read_bitcode(
    Program* program, const char* data, uint32_t length, bint infers_spaces,
    Vec[const char*]* places,
) noexcept nogil:
    cdef Decoder* d = program.module.arena.make[Decoder]()
    d.arena = d.stream.arena = program.module.arena
    d.b, d.places = new_builder(program, infers_spaces), places
    d.work_left = FREE_WORK + <uint64_t>WORK_PER_BYTE * length
    begin_source(d.b)
    places.push(d.arena, NULL)
    move_to(d, places.size)
    list_module(d, find_module(d, open_file(d, data, length)))
    declare_listed_globals(d)
    resolve_mentions(d.b)
    deliver_metadata_roots(d)
    finish_outline(d.b)
    while (function := next_body(d.b)) != NULL:
        decode_body(d, function)
    finish_program(d.b)


# The file


cdef Cursor open_file(Decoder* d, const char* data, uint32_t length) noexcept nogil:
    cdef Wrapper wrapper
    if is_wrapped(data, length) and length >= sizeof(Wrapper):
        memcpy(&wrapper, data, sizeof(Wrapper))
        if <uint64_t>wrapper.offset + wrapper.length <= length:
            data, length = data + wrapper.offset, wrapper.length
    if not is_bare(data, length):
        damaged(d, "its wrapper holds no bitstream")
    file = open_bitstream(&d.stream, d.arena, data, length)
    file.bit = 8 * MAGIC_BYTES
    return file


cdef bint has_block(Decoder* d, const Cursor* file) noexcept nogil:
    """Zeros may pad the file. Files that were joined end to end each keep their magic."""
    if file.bit + LEAST_BLOCK_BITS > file.end:
        return False
    if is_bare(d.stream.data + file.bit // 8, MAGIC_BYTES):
        refuse_second_module(d)
    return <uint32_t>bits_at(d.stream.data, file.bit) != 0


cdef void refuse_second_module(Decoder* d) noexcept nogil:
    unsupported(here(d), "bitcode with more than one module is not supported")


cdef Cursor find_module(Decoder* d, Cursor file) noexcept nogil:
    """The names of its globals come after it, so they are found here too."""
    cdef Cursor module = d.stream.inner  # which is still empty
    cdef Record record
    while has_block(d, &file):
        if next_item(&d.stream, &file, &record) != Item.BLOCK_ITEM:
            damaged(d, "a record stands outside all blocks")
        block = d.stream.inner
        if block.block == BlockCode.IDENTIFICATION_BLOCK:
            check_epoch(d, block)
        elif block.block == BlockCode.MODULE_BLOCK:
            if module.width:
                refuse_second_module(d)
            module = block
        elif block.block == BlockCode.STRING_TABLE_BLOCK:
            if next_record(&d.stream, &block, &record):
                d.string_table = d.stream.blob
    if not module.width:
        damaged(d, "it holds no module")
    return module


cdef void check_epoch(Decoder* d, Cursor identification) noexcept nogil:
    cdef Record record
    while next_record(&d.stream, &identification, &record):
        if record.code == EPOCH_RECORD and (epoch := take(d, &record)):
            unknown_code(d, "epoch", epoch)


# The module


cdef void list_module(Decoder* d, Cursor module) noexcept nogil:
    cdef Record record
    if not next_record(&d.stream, &module, &record) or record.code != ModuleCode.VERSION_RECORD:
        damaged(d, "the module does not begin with its version")
    if (version := take(d, &record)) != MODULE_VERSION:
        unknown_code(d, "version", version)
    while (item := next_item(&d.stream, &module, &record)) != Item.END_ITEM:
        if item == Item.BLOCK_ITEM:
            list_block(d, d.stream.inner)
        else:
            list_record(d, record)


cdef void list_block(Decoder* d, Cursor block) noexcept nogil:
    """Summaries, orders of uses and the other blocks say nothing about the code."""
    number = block.block
    if number == BlockCode.FUNCTION_BLOCK:
        d.bodies.push(d.arena, block)
    elif number == BlockCode.INFO_BLOCK:
        read_block_info(&d.stream, block)
    elif number == BlockCode.TYPE_BLOCK:
        decode_type_table(d, block)
    elif number == BlockCode.ATTRIBUTE_GROUP_BLOCK:
        decode_attribute_groups(d, block)
    elif number == BlockCode.ATTRIBUTE_LIST_BLOCK:
        decode_attribute_lists(d, block)
    elif number == BlockCode.CONSTANT_BLOCK:
        list_constants(d, block)
    elif number == BlockCode.METADATA_BLOCK:
        list_metadata(d, block)
    elif number == BlockCode.METADATA_KIND_BLOCK:
        d.unread_kinds = block
    elif number == BlockCode.BUNDLE_TAG_BLOCK:
        d.bundle_tags.rest = block
    elif number == BlockCode.SCOPE_BLOCK:
        d.scopes.rest = block


cdef void list_record(Decoder* d, Record record) noexcept nogil:
    code = record.code
    if code in (ModuleCode.VARIABLE_RECORD, ModuleCode.FUNCTION_RECORD, ModuleCode.ALIAS_RECORD):
        list_global(d, record)
    elif code == ModuleCode.TRIPLE_RECORD:
        set_triple(d.b, take_string(d, &record, record.size), here(d))
    elif code == ModuleCode.LAYOUT_RECORD:
        note_layout(d, take_string(d, &record, record.size).text)
    elif code == ModuleCode.SECTION_RECORD:
        d.sections.push(d.arena, take_string(d, &record, record.size))
    elif code == ModuleCode.ASSEMBLY_RECORD and record.size:
        unsupported(here(d), "'module asm' is not supported")
    elif code == ModuleCode.IFUNC_RECORD:
        unsupported(here(d), "'ifunc' is not supported")


cdef void note_layout(Decoder* d, const char* layout) noexcept nogil:
    """Types are always laid out as on AMD GPUs. But an alloca leaves out the space stated here."""
    cdef const char* entry = strchr(layout, c'A')
    if entry != NULL:
        d.alloca_space = coded_pointer_type(d, strtoul(entry + 1, NULL, 10)).space
