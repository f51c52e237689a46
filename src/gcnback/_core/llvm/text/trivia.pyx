from libc.stdint cimport uint32_t
from libc.string cimport memcmp, strcspn

from gcnback._core.llvm.build.names cimport first_of, past_blanks, past_name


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


cdef const char* past_trivia(const char* p) noexcept nogil:
    if p[0] in b" \t\r":
        return past_blanks(p + 1)
    if memcmp(p, b"#dbg_", 5) != 0:
        return past_comment(p)
    p = past_blanks(past_name(p + 1))
    return past_brackets(p) if p[0] == c'(' else NULL
