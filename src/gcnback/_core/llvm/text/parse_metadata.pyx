from libc.math cimport INFINITY

from gcnback._core.dag.node cimport RELAXED
from gcnback._core.llvm.build.state cimport Name, here
from gcnback._core.llvm.build.types cimport read_type
from gcnback._core.llvm.text.lexer cimport (
    accept, advance, expect, expected, pass_assigned, read_count, seek, skip_brackets,
)
from gcnback._core.llvm.text.literals cimport float_literal
from gcnback._core.llvm.text.names cimport first_of, is_digit, shown, starts_with
from gcnback._core.llvm.text.symbols cimport await_metadata, metadata_definition
from gcnback._core.llvm.text.tokens cimport Token
from gcnback._core.support.bits cimport as_f32
from gcnback._core.support.errors cimport invalid
from gcnback._core.target.abi.kernel cimport LARGEST_WORKGROUP


cdef void skip_metadata(Reader* r) noexcept nogil:
    if r.token != Token.BANG and r.token != Token.METADATA_NAME:
        expected(r, "metadata")
    cdef bint is_bare = r.token == Token.BANG
    cdef bint is_numbered = not is_bare and r.name.length == 0
    if is_numbered:
        await_metadata(r, r.start)
    advance(r)
    if is_numbered or is_bare and accept(r, Token.STRING):
        return
    cdef Token opening = Token.OPEN_BRACE if is_bare else Token.OPEN_PAREN
    if r.token == opening:
        skip_brackets(r)
    else:
        expect(r, opening)


cdef void read_metadata_definition(Reader* r) noexcept nogil:
    """Only tuples are looked into, so the bulk of debug information costs next to nothing."""
    cdef uint32_t* definition = metadata_definition(r, &r.name)
    if definition[0] and r.name.length == 0:
        invalid(here(r), r.arena.format("the metadata '!%s' is defined twice", shown(r, &r.name)))
    pass_assigned(r)
    accept(r, Token.DISTINCT)
    definition[0] = here(r)
    cdef const char* start = r.start
    cdef bint is_tuple = r.token == Token.BANG
    skip_metadata(r)
    if is_tuple:
        note_code_object_version(r, start)
        await_operands(r, start + 1)


cdef void await_operands(Reader* r, const char* p) noexcept nogil:
    """Those of a well-bracketed tuple, as far as its line goes."""
    while (p := first_of(p, c'!', c'"', c'}', c';', c'/', c'\n', c'\0')) < r.start:
        if p[0] == c'!':
            p = await_metadata(r, p) if is_digit(p[1]) else p + 1
        elif p[0] == c'"':
            p = first_of(p + 1, c'"', c'\0') + 1
        else:
            return


cdef void note_code_object_version(Reader* r, const char* text) noexcept nogil:
    cdef Name rest = Name(text, r.text_end - text, 0)
    if starts_with(&rest, '!{i32 1, !"amdhsa_code_object_version", i32 4') or starts_with(
        &rest, '!{i32 1, !"amdgpu_code_object_version", i32 4'
    ):
        r.code_object_version = 4


cdef void enter_tuple(Reader* r, const char* text) noexcept nogil:
    seek(r, text)
    if r.token == Token.METADATA_NAME:
        position = metadata_definition(r, &r.name)[0]
        if not position:
            invalid(here(r), r.arena.format("'!%s' is no tuple of metadata", shown(r, &r.name)))
        seek(r, r.text + position - 1)
    expect(r, Token.BANG)
    expect(r, Token.OPEN_BRACE)


cdef int stated_accuracy(Reader* r) noexcept nogil:
    cdef const char* resume = r.start
    enter_tuple(r, r.fpmath)
    expect(r, Token.FLOAT)
    if r.token != Token.FLOAT_LITERAL:
        expected(r, "an accuracy in ulp")
    cdef float ulp = as_f32(float_literal(r, r.f32))
    if not 0 < ulp < INFINITY:
        expected(r, "an accuracy above 0 for '!fpmath'")
    advance(r)
    expect(r, Token.CLOSE_BRACE)
    seek(r, resume)
    return RELAXED if ulp >= 2.5 else 0


cdef void read_required_size(Reader* r, const char* text, uint32_t* size) noexcept nogil:
    cdef uint32_t axis, position = text - r.text + 1
    enter_tuple(r, text)
    for axis in range(3):
        if axis:
            expect(r, Token.COMMA)
        read_type(r)
        size[axis] = read_count(r, LARGEST_WORKGROUP, "a workgroup size")
    if not 0 < size[0] * size[1] * size[2] <= LARGEST_WORKGROUP:
        invalid(position, "'reqd_work_group_size' must ask for 1 to 1024 work-items")
