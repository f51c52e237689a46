"""As in other assemblers, a label that is a number may be defined many times. `1f` names the next
`1:`, and `1b` the latest. Every label is local to its statement, so unrolling may copy that.
"""
from libc.stdint cimport uint32_t
from libc.string cimport memset, strcmp, strlen, strspn

from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.support.sort cimport sort
from gcnback._core.target.asm.parse_operands cimport accept, complain, is_at_end, is_word_character
from gcnback._core.target.isa.immediates cimport set_target_block
from gcnback._core.target.isa.opcode cimport Opcode


cdef const char* take_name(Cursor* c) noexcept nogil:
    """The cursor reads in lower case, but labels differ by case."""
    cdef int size = 0
    is_at_end(c)
    while is_word_character(c.at[size]) or c.at[size] in b".$":
        size += 1
    start = c.line + strlen(c.line) - strlen(c.at)
    c.at += size
    return c.arena.format("%.*s", size, start)


cdef inline size_t digits_of(const char* name) noexcept nogil:
    return strspn(name, "0123456789")


cdef void begin_piece(Cursor* c, Labels* labels) noexcept nogil:
    cdef Inst label
    memset(&label, 0, sizeof(Inst))
    label.op = Opcode.P_LABEL
    labels.code.push(c.arena, label)
    labels.piece += 1


cdef void accept_labels(Cursor* c, Labels* labels) noexcept nogil:
    while True:
        start = c.at
        name = take_name(c)
        if name[0] == 0 or not accept(c, ":"):
            c.at = start
            return
        begin_piece(c, labels)
        labels.defined.push(c.arena, Place(name, labels.piece, 0))


cdef void read_branch(Cursor* c, Labels* labels, const Inst* branch) noexcept nogil:
    name = take_name(c)
    if name[0] == 0 and is_at_end(c):
        complain(c, "expected a label")
    if name[digits_of(name)] == 0 or not is_at_end(c):
        unsupported(c.position, c.arena.format("a branch to anything but a label: %s", c.line))
    labels.wanted.push(c.arena, Place(name, labels.piece, labels.code.size))
    labels.code.push(c.arena, branch[0])
    begin_piece(c, labels)


cdef bint precedes(Place a, Place b) noexcept nogil:
    cdef int order = strcmp(a.name, b.name)
    return order < 0 if order else a.piece < b.piece


cdef uint32_t count_before(const Labels* labels, Place place) noexcept nogil:
    cdef uint32_t low = 0, high = labels.defined.size, middle
    while low < high:
        middle = (low + high) // 2
        if precedes(labels.defined.items[middle], place):
            low = middle + 1
        else:
            high = middle
    return low


cdef uint32_t piece_named(Cursor* c, const Labels* labels, Place branch) noexcept nogil:
    cdef int digits = digits_of(branch.name)
    cdef const char* suffix = branch.name + digits
    cdef Place sought = Place(branch.name, 0, 0)
    cdef bint is_numbered = digits and suffix[0] in b"bf" and suffix[1] == 0
    if is_numbered:
        sought = Place(c.arena.format("%.*s", digits, branch.name), branch.piece + 1, 0)
    cdef uint32_t at = count_before(labels, sought) - <bint>(is_numbered and suffix[0] == c"b")
    if at >= labels.defined.size or strcmp(labels.defined.items[at].name, sought.name):
        unsupported(c.position, c.arena.format(
            "a branch to '%s', which is no label of the same inline assembly", branch.name
        ))
    return labels.defined.items[at].piece


cdef void resolve_labels(Cursor* c, Labels* labels) noexcept nogil:
    cdef uint32_t i
    sort(labels.defined.begin(), labels.defined.end(), precedes)
    for i in range(1, labels.defined.size):
        name = labels.defined[i].name
        if name[digits_of(name)] and strcmp(name, labels.defined[i - 1].name) == 0:
            invalid(c.position, c.arena.format("the label '%s' is defined twice", name))
    for branch in labels.wanted:
        distance = piece_named(c, labels, branch) - branch.piece
        set_target_block(&labels.code.items[branch.index], distance)
