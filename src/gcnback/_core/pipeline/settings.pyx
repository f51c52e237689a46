from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memchr, memset, strcmp, strlen

from gcnback._core.llvm.build.names cimport is_named, name_in_message, past_number, take_item
from gcnback._core.pipeline.job cimport OPTION_COUNT, OPTION_ROWS, PASS_COUNT, PASS_NAMES, PASS_ROWS
from gcnback._core.support.arena cimport Text
from gcnback._core.support.errors cimport NOWHERE, invalid
from gcnback._core.support.options cimport Options  # no-cython-lint

include "pass_options.pxi"

cdef enum:
    HIGHEST_LEVEL = 2
    MOST_DIGITS = 18  # So many cannot overflow.


cdef void choose_passes(Job* job, int opt_level) noexcept nogil:
    cdef uint32_t i
    if not 0 <= opt_level <= HIGHEST_LEVEL:
        invalid(NOWHERE, job.arena.format("opt_level must be 0, 1 or 2, not %d", opt_level))
    job.stop = PASS_COUNT
    for i in range(PASS_COUNT):
        job.is_enabled[i] = PASS_ROWS[i].level <= opt_level
    for i in range(OPTION_COUNT):
        option_field(&job.options, i)[0] = OPTION_ROWS[i].initial


cdef void disable_passes(Job* job, const char* names) noexcept nogil:
    cdef uint8_t is_optional[PASS_COUNT]
    cdef uint8_t is_named_row[PASS_COUNT]
    cdef uint32_t row
    if names == NULL:
        return
    for row in range(PASS_COUNT):
        is_optional[row], is_named_row[row] = PASS_ROWS[row].level > 0, False
    cdef Name rest = Name(names, strlen(names), 0)
    while rest.length:
        name = take_item(&rest)
        mark_named_passes(&job.arena, name, is_optional, "an optional pass", is_named_row)
    for row in range(PASS_COUNT):
        job.is_enabled[row] &= not is_named_row[row]


cdef void mark_named_passes(
    Arena* arena, Name name, const uint8_t* among, const char* kind, uint8_t* rows
) noexcept nogil:
    cdef bint is_found = False
    cdef uint32_t row
    for row in range(PASS_COUNT):
        names = &PASS_NAMES[row]
        if among[row] and (is_named(&name, names.name) or is_named(&name, names.label)):
            rows[row] = is_found = True
    if not is_found:
        refuse_name(arena, name, kind, pass_choices(arena, among))


cdef Text pass_choices(Arena* arena, const uint8_t* among) noexcept nogil:
    """The name of a pass that recurs stands before the label of its first run."""
    cdef Text choices
    cdef uint32_t row
    memset(&choices, 0, sizeof(choices))
    for row in range(PASS_COUNT):
        names = &PASS_NAMES[row]
        if among[row] and strcmp(names.label + strlen(names.name), ".1") == 0:
            choices.format(arena, ", %s", names.name)
        if among[row]:
            choices.format(arena, ", %s", names.label)
    return choices


cdef const char* as_text(Arena* arena, Name name) noexcept nogil:
    """To the reader, a name of no length is a number."""
    return name_in_message(arena, &name) if name.length else <const char*>""


cdef void refuse_name(Arena* arena, Name name, const char* kind, Text choices) noexcept nogil:
    """Each of the choices follows a comma."""
    invalid(NOWHERE, arena.format(
        "'%s' is not %s; choose from%s", as_text(arena, name), kind, choices.items + 1
    ))


cdef void set_pass_options(Job* job, const char* settings) noexcept nogil:
    if settings == NULL:
        return
    cdef Name rest = Name(settings, strlen(settings), 0)
    while rest.length:
        item = take_item(&rest)
        equals = <const char*>memchr(item.text, c"=", item.length)
        if equals == NULL:
            invalid(NOWHERE, job.arena.format(
                "a pass option is set by NAME=N, not by '%s'", as_text(&job.arena, item)
            ))
        name = Name(item.text, equals - item.text, 0)
        set_pass_option(job, name, Name(equals + 1, item.length - name.length - 1, 0))


cdef void set_pass_option(Job* job, Name name, Name value) noexcept nogil:
    cdef uint64_t number
    index = find_option(&job.arena, name)
    option = &OPTION_ROWS[index]
    cdef bint is_decimal = past_number(value.text, &number) == value.text + value.length
    if not is_decimal or not 0 < value.length <= MOST_DIGITS or number > option.most:
        invalid(NOWHERE, job.arena.format(
            "%s must be from 0 to %u, not %s", option.name, option.most,
            as_text(&job.arena, value),
        ))
    option_field(&job.options, index)[0] = number


cdef uint32_t find_option(Arena* arena, Name name) noexcept nogil:
    cdef Text choices
    cdef uint32_t index
    for index in range(OPTION_COUNT):
        if is_named(&name, OPTION_ROWS[index].name):
            return index
    memset(&choices, 0, sizeof(choices))
    for index in range(OPTION_COUNT):
        choices.format(arena, ", %s", OPTION_ROWS[index].name)
    refuse_name(arena, name, "a pass option", choices)
