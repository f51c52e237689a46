"""The parser is recursive descent with one token of look-ahead, and makes no syntax tree: it hands
each instruction to the builder as soon as it has the operands.

It reads in two rounds: the outline of the module first, then the bodies that it stepped over. So a
body finds every type, global, attribute and metadata tuple defined, wherever it stands.
"""
from libc.stdint cimport uint32_t
from libc.string cimport memchr, memcmp, memcpy, strncmp, strstr

from gcnback._core.llvm.build.module cimport begin_source, set_triple
from gcnback._core.llvm.build.names cimport PADDING
from gcnback._core.llvm.build.state cimport Builder, Function
from gcnback._core.llvm.text.forward cimport check_awaited
from gcnback._core.llvm.text.lexer cimport (
    accept, advance, expect, expected, refuse_foreign_word, seek,
)
from gcnback._core.llvm.text.parse_attributes cimport read_attribute_group
from gcnback._core.llvm.text.parse_function cimport read_body
from gcnback._core.llvm.text.parse_globals cimport read_comdat, read_function, read_variable
from gcnback._core.llvm.text.parse_metadata cimport deliver_metadata, read_metadata_definition
from gcnback._core.llvm.text.parse_type cimport check_types_are_defined, read_type_definition
from gcnback._core.llvm.text.state cimport Parser, here
from gcnback._core.llvm.text.tokens cimport Token
from gcnback._core.support.errors cimport NOWHERE, invalid, unsupported


cdef void add_text_source(
    Builder* b, const char* text, uint32_t length, uint32_t base
) noexcept nogil:
    p = open_text(b, text, length, base)
    source = begin_source(b, p, False)
    source.build_body, source.finish = build_text_body, finish_text
    read_outline(p)
    if not source.is_cut_short:
        check_types_are_defined(p)
    p.has_outline = True
    deliver_metadata(p)


cdef void finish_text(void* parser) noexcept nogil:
    check_awaited(<Parser*>parser)


cdef Parser* open_text(Builder* b, const char* text, uint32_t length, uint32_t base) noexcept nogil:
    """A line end before the copy stops whatever looks back for the start of a line."""
    cdef Parser* p = b.arena.make[Parser]()
    p.b, p.arena, p.text, p.text_end = b, b.arena, text, text + length
    check_is_text(p, base)
    cdef uint32_t mark = 3 if begins_with(p, b"\xEF\xBB\xBF", 3) else 0
    cdef char* copy = p.arena.make[char](1 + length + PADDING)
    copy[0] = c'\n'
    text = <const char*>memcpy(copy + 1, text, length)
    p.text, p.text_end = text - base, text + length
    seek(p, text + mark)
    return p


cdef void build_text_body(void* parser, Function* function) noexcept nogil:
    read_body(<Parser*>parser, function)


# Files of other kinds


cdef bint begins_with(Parser* p, const char* magic, size_t length) noexcept nogil:
    return <size_t>(p.text_end - p.text) >= length and memcmp(p.text, magic, length) == 0


cdef const char* binary_format(Parser* p) noexcept nogil:
    if begins_with(p, b"\x03\x02\x23\x07", 4) or begins_with(p, b"\x07\x23\x02\x03", 4):
        return "SPIR-V, not LLVM IR"
    if begins_with(p, b"\x7FELF", 4):
        return "an ELF file, not LLVM IR"
    if begins_with(p, b"\xFF\xFE", 2) or begins_with(p, b"\xFE\xFF", 2) or (
        p.text_end - p.text >= 4 and (p.text[0] == 0) != (p.text[1] == 0)
        and (p.text[0] == 0) == (p.text[2] == 0) and (p.text[1] == 0) == (p.text[3] == 0)
    ):
        return "UTF-16 text: save it as UTF-8"
    return NULL


cdef void check_is_text(Parser* p, uint32_t base) noexcept nogil:
    cdef const char* format = binary_format(p)
    if format != NULL:
        invalid(base + 1 if base else <uint32_t>NOWHERE, p.arena.format("the input is %s", format))
    cdef const char* zero = <const char*>memchr(p.text, 0, p.text_end - p.text)
    if zero != NULL:
        invalid(base + (zero - p.text) + 1, "the input holds a NUL byte, so it is not LLVM IR text")


cdef const char* source_language(Parser* p) noexcept nogil:
    if strstr(p.start, "__global__") or strstr(p.start, "__device__"):
        return "HIP or CUDA source"
    if strstr(p.start, "__kernel") or strstr(p.start, "get_global_id("):
        return "OpenCL C source"
    if strstr(p.start, "OpCapability"):
        return "SPIR-V assembly"
    if strstr(p.start, "s_endpgm") or strstr(p.start, ".amdgcn_target"):
        return "AMD GPU assembly"
    if strstr(p.start, ".target sm_"):
        return "PTX"
    if strstr(p.start, "#version"):
        return "GLSL source"
    if strstr(p.start, "#include"):
        return "C or C++ source"
    return NULL


cdef void not_an_entity(Parser* p, bint is_first) noexcept nogil:
    cdef const char* language = source_language(p) if is_first else NULL
    refuse_foreign_word(p)
    if language == NULL:
        expected(p, "'define', 'declare', a variable or a type")
    expected(p, p.arena.format("LLVM IR (this looks like %s)", language))


# The outline


cdef void read_outline(Parser* p) noexcept nogil:
    cdef const char* first = p.start
    while p.token != Token.END:
        p.b.dag.position = here(p)
        read_entity(p, p.start == first)


cdef void read_entity(Parser* p, bint is_first) noexcept nogil:
    if p.token == Token.METADATA_NAME:
        read_metadata_definition(p)
    elif p.token == Token.DEFINE or p.token == Token.DECLARE:
        read_function(p)
    elif p.token == Token.ATTRIBUTES:
        read_attribute_group(p)
    elif p.token == Token.GLOBAL_NAME:
        read_variable(p)
    elif p.token == Token.LOCAL_NAME:
        read_type_definition(p)
    elif p.token == Token.TARGET or p.token == Token.SOURCE_FILENAME:
        read_setting(p)
    elif p.token == Token.COMDAT_NAME:
        read_comdat(p)
    elif p.token == Token.MODULE and strncmp(p.start, "module asm", 10) == 0:
        unsupported(here(p), "'module asm' is not supported")
    else:
        not_an_entity(p, is_first)


cdef void read_setting(Parser* p) noexcept nogil:
    """The data layout is always the one that AMD GPUs have, as it is for llc."""
    if accept(p, Token.TARGET) and p.token != Token.TRIPLE and p.token != Token.DATALAYOUT:
        expected(p, "'triple' or 'datalayout'")
    cdef bint is_triple = p.token == Token.TRIPLE
    advance(p)
    expect(p, Token.EQUALS)
    if p.token != Token.STRING:
        expected(p, "a string")
    if is_triple:
        set_triple(p.b, p.name, here(p))
    advance(p)
