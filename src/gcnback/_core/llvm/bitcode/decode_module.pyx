"""The decoder follows "LLVM Bitcode File Format", and the layouts of records in LLVMBitCodes.h.

Like the parser of text it makes no copy of the IR, and reads in two rounds. The first lists the
module's tables and steps over the bodies; it needs no builder, so a library does it only once. The
second binds the tables to a builder, and decodes each body that it asks for.
Nodes are made in the order in which the module's text would make them, so the code is the same.

Every number is checked before it indexes a table, and every length before memory is taken for it.
"""
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport strtoul
from libc.string cimport memcmp, memcpy, strchr

from gcnback._core.llvm.bitcode.bitstream cimport (
    Cursor, Item, Record, bits_at, detach_stream, kept, next_item, next_record, open_bitstream,
    read_block_info,
)
from gcnback._core.llvm.bitcode.codes cimport BlockCode, ModuleCode
from gcnback._core.llvm.bitcode.decode_attributes cimport (
    decode_attribute_groups, decode_attribute_lists,
)
from gcnback._core.llvm.bitcode.decode_constants cimport bind_constants, list_constants
from gcnback._core.llvm.bitcode.decode_function cimport decode_body
from gcnback._core.llvm.bitcode.decode_globals cimport (
    bind_global, declare_listed_global, list_global,
)
from gcnback._core.llvm.bitcode.decode_metadata cimport (
    deliver_late_attachments, deliver_metadata_roots, list_metadata,
)
from gcnback._core.llvm.bitcode.decode_types cimport decode_type_table
from gcnback._core.llvm.bitcode.places cimport Place
from gcnback._core.llvm.bitcode.state cimport (
    Decoder, GlobalEntry, damaged, here, move_to, take, take_string, unknown_code,
)
from gcnback._core.llvm.build.libraries cimport add_library
from gcnback._core.llvm.build.linkage cimport global_named
from gcnback._core.llvm.build.module cimport begin_source, set_triple
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Builder, Function, Symbol
from gcnback._core.llvm.build.symbol_table cimport begin_table, entry_for, find_entry
from gcnback._core.support.arena cimport Arena, Vec
from gcnback._core.support.errors cimport unsupported

cdef enum:
    MAGIC_BYTES = 4
    EPOCH_RECORD = 2  # of the identification
    MODULE_VERSION = 2  # It has relative operands and a table of strings.
    LEAST_BLOCK_BITS = 96
    ROOM_FOR_A_BODY = 128  # constants, or nodes of metadata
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


cdef Decoder* list_file(
    Arena* arena, const char* data, uint32_t length, uint32_t base
) noexcept nogil:
    cdef Decoder* d = arena.make[Decoder]()
    d.arena = d.stream.arena = arena
    d.work_left = FREE_WORK + <uint64_t>WORK_PER_BYTE * length
    d.base, d.stream.position = base, base + 1
    list_module(d, find_module(d, open_file(d, data, length)))
    if d.defined_functions != d.bodies.size:
        damaged(d, "the functions and their bodies differ in number")
    return d


cdef void bind_tables(Decoder* d) noexcept nogil:
    move_to(d, d.base + 1)
    set_triple(d.b, d.triple, here(d))
    decode_type_table(d, d.type_table)
    bind_constants(d, d.globals.size)


cdef void build_body(void* decoder, Function* function) noexcept nogil:
    decode_body(<Decoder*>decoder, function)


cdef void add_bitcode_source(
    Builder* b, const char* data, uint32_t length, uint32_t base, Vec[Place]* places
) noexcept nogil:
    cdef uint32_t i
    d = list_file(b.arena, data, length, base)
    d.b, d.places = b, places
    begin_source(b, d, False).build_body = build_body
    bind_tables(d)
    for i in range(d.globals.size):
        bind_global(d, i, global_named(b, &d.globals[i].name))
    for i in range(d.globals.size):
        declare_listed_global(d, i)
    deliver_metadata_roots(d)


# Libraries


cdef const void* list_bitcode_library(
    Arena* arena, const char* data, uint32_t length
) noexcept nogil:
    cdef uint32_t i
    d = list_file(arena, data, length, 0)
    begin_table(arena, &d.names, d.globals.size)
    for i in range(d.globals.size):
        entry = <GlobalEntry*>entry_for(arena, &d.names, &d.globals[i].name, sizeof(GlobalEntry))
        entry.number = i
    return d


cdef void add_bitcode_library(
    Builder* b, const void* listing, uint32_t base, Vec[Place]* places
) noexcept nogil:
    cdef Decoder* d = b.arena.make[Decoder]()
    d[0] = (<const Decoder*>listing)[0]
    d.b, d.arena, d.base, d.places = b, b.arena, base, places
    source = begin_source(b, d, True)
    source.build_body, source.find, source.declare = build_body, find_global, declare_late
    add_library(b)


cdef void bind_library(Decoder* d) noexcept nogil:
    """The tables that a compile writes to move to its arena, which growing them does."""
    cdef uint32_t i
    detach_stream(&d.stream, d.arena)
    d.values.capacity = d.metadata.capacity = d.groups.capacity = 0
    d.values.reserve(d.arena, d.values.size + ROOM_FOR_A_BODY)
    d.metadata.reserve(d.arena, d.metadata.size + ROOM_FOR_A_BODY)
    d.groups.reserve(d.arena, d.groups.size)
    bind_tables(d)
    d.symbols = d.arena.make[Symbol](d.globals.size)
    for i in range(d.globals.size):
        d.symbols[i].name = d.globals[i].name
        bind_global(d, i, &d.symbols[i])
    deliver_metadata_roots(d)


cdef Symbol* find_global(void* decoder, const Name* name) noexcept nogil:
    d = <Decoder*>decoder
    entry = <GlobalEntry*>find_entry(&d.names, name)
    if entry == NULL:
        return NULL
    if d.symbols == NULL:
        bind_library(d)
    return &d.symbols[entry.number]


cdef void declare_late(void* decoder, Symbol* symbol) noexcept nogil:
    d = <Decoder*>decoder
    declare_listed_global(d, symbol - d.symbols)
    if symbol.variable:
        deliver_late_attachments(d, symbol - d.symbols)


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
        d.type_table = block
    elif number == BlockCode.ATTRIBUTE_GROUP_BLOCK:
        decode_attribute_groups(d, block)
    elif number == BlockCode.ATTRIBUTE_LIST_BLOCK:
        decode_attribute_lists(d, block)
    elif number == BlockCode.CONSTANT_BLOCK:
        list_constants(d, block)
    elif number == BlockCode.METADATA_BLOCK:
        list_metadata(d, block, True)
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
        d.triple = take_string(d, &record, record.size)
    elif code == ModuleCode.LAYOUT_RECORD:
        note_layout(d, take_string(d, &record, record.size).text)
    elif code == ModuleCode.SECTION_RECORD:
        d.sections.push(d.arena, take_string(d, &record, record.size))
    elif code == ModuleCode.COMDAT_RECORD:
        d.comdats.push(d.arena, kept(&d.stream, record))
    elif code == ModuleCode.ASSEMBLY_RECORD and record.size:
        unsupported(here(d), "'module asm' is not supported")
    elif code == ModuleCode.IFUNC_RECORD:
        unsupported(here(d), "'ifunc' is not supported")


cdef void note_layout(Decoder* d, const char* layout) noexcept nogil:
    """Types are always laid out as on AMD GPUs. But an alloca leaves out the space stated here."""
    cdef const char* entry = strchr(layout, c'A')
    if entry != NULL:
        d.alloca_space = strtoul(entry + 1, NULL, 10)
