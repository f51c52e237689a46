from libc.stdint cimport uint32_t
from libc.string cimport memcmp, strcspn

from gcnback._core.llvm.build.state cimport Name
from gcnback._core.llvm.text.names cimport first_of, is_digit, past_blanks, past_name, quoted_word
from gcnback._core.llvm.text.symbols cimport await_metadata
from gcnback._core.llvm.text.tokens cimport Token, as_access_note


cdef inline const char* past_comment(const char* p) noexcept nogil:
    if p[0] == c';':
        return first_of(p, c'\n', c'\r', c'\0')
    if p[0] != c'/' or p[1] != c'*':
        return NULL
    p += 2
    while p[0] and not (p[0] == c'*' and p[1] == c'/'):
        p += 1
    return p + 2 if p[0] else p


cdef inline const char* past_string(const char* p) noexcept nogil:
    p = first_of(p + 1, c'"', c'\0')
    return p + 1 if p[0] else NULL


cdef const char* past_brackets(const char* text) noexcept nogil:
    cdef const char* stops = '{}";/'
    cdef const char* p = text + 1
    cdef uint32_t depth = 1
    if text[0] != c'{':
        stops = b'()";/' if text[0] == c'(' else b'[]";/'
    while p != NULL:
        p += strcspn(p, stops)
        if p[0] == stops[1] and depth == 1:
            return p + 1
        if p[0] == stops[0] or p[0] == stops[1]:
            depth += 1 if p[0] == stops[0] else -1
            p += 1
        elif p[0] == c'"':
            p = past_string(p)
        else:
            p = p + 1 if p[0] == c'/' and p[1] != c'*' else past_comment(p)
    return NULL


cdef const char* past_filler(const char* p) noexcept nogil:
    if p[0] in b" \t\r":
        return past_blanks(p + 1)
    if memcmp(p, b"#dbg_", 5) != 0:
        return past_comment(p)
    p = past_blanks(past_name(p + 1))
    return past_brackets(p) if p[0] == c'(' else NULL


cdef const char* past_attachment(Reader* r, const char* p) noexcept nogil:
    if memcmp(p, b", !dbg !", 8) == 0:  # which nearly every instruction has, or none
        return past_node(r, p + 7)
    p = past_blanks(p + 1)
    if p[0] != c'!' or not c'a' <= p[1] | 32 <= c'z':
        return NULL
    cdef Name name = Name(p + 1, past_name(p + 1) - p - 1, 0)
    cdef const char* node = past_blanks(name.text + name.length)
    if node[0] != c'!':
        return NULL
    cdef Token kind = quoted_word(&name)
    if kind == Token.FPMATH:
        r.fpmath = node
    elif kind == Token.MMRA:
        r.mmra = node
    elif as_access_note(kind) >= 0:
        r.access_flags |= as_access_note(kind)
    return past_node(r, node)


cdef const char* past_node(Reader* r, const char* p) noexcept nogil:
    if is_digit(p[1]):
        return await_metadata(r, p)
    p = past_name(p + 1)
    return past_brackets(p) if p[0] == c'{' or p[0] == c'(' else NULL
