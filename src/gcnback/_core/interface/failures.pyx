from libc.string cimport memchr, memcmp, memset, strlen

from gcnback._core.interface.about cimport gcnback_version
from gcnback._core.interface.characters cimport count_characters, put_printable, skip_characters
from gcnback._core.interface.results cimport Result, deliver_result, kept_string
from gcnback._core.interface.types cimport (
    GCNBACK_CANCELLED, GCNBACK_INTERNAL_ERROR, GCNBACK_OUT_OF_MEMORY, gcnback_error,
)
from gcnback._core.llvm.bitcode.decode_module cimport is_bitcode
from gcnback._core.pipeline.job cimport PASS_NAMES
from gcnback._core.support.arena cimport Arena, Text
from gcnback._core.support.errors cimport NOWHERE

cdef enum:
    ROOM_FOR_A_FAILURE = 4096
    EXCERPT_COLUMNS = 120
    COLUMNS_BEFORE_THE_CARET = 80


cdef gcnback_status deliver_failure(
    const Complaint* complaint, gcnback_result** out
) noexcept nogil:
    if complaint.status == GCNBACK_OUT_OF_MEMORY:
        return complaint.status
    return deliver_result(complaint.status, ROOM_FOR_A_FAILURE, word_failure, complaint, out)


cdef void word_failure(Result* result, const void* subject) noexcept nogil:
    complaint, arena = <const Complaint*>subject, &result.arena
    cdef gcnback_error* error = arena.make[gcnback_error]()
    result.error = error
    error.struct_size, error.excerpt = sizeof(gcnback_error), ""
    if complaint.status == GCNBACK_CANCELLED:
        result.message = error.message = "the compile was cancelled"
    elif complaint.status == GCNBACK_INTERNAL_ERROR:
        result.message = error.message = bug_report(arena, complaint)
    else:
        error.message = kept_string(arena, complaint.message)
        if complaint.source != NULL:
            locate(arena, error, complaint)
        result.message = whole_message(arena, error)


cdef const char* bug_report(Arena* arena, const Complaint* complaint) noexcept nogil:
    cdef Text text
    memset(&text, 0, sizeof(text))
    job = complaint.job
    if job == NULL:
        text.put(arena, "reading a library failed")
    else:
        verb = <const char*>"left broken IR" if job.is_verifying else <const char*>"failed"
        text.format(arena, "pass '%s' %s", PASS_NAMES[job.row].label, verb)
        if job.name != NULL:
            put_string(arena, &text, arena.format(" on '%s'", job.name))
    text.format(
        arena, ": %s\nThis is a bug in gcnback %s. Please report it, with the input",
        complaint.message, gcnback_version(),
    )
    if job != NULL:
        text.format(arena, ", the target (%s) and the options", job.processor)
    text.format(arena, ".")
    return text.items


cdef void locate(Arena* arena, gcnback_error* error, const Complaint* complaint) noexcept nogil:
    text, size = <const char*>complaint.source.data, complaint.source.size
    error.name, error.input = kept_string(arena, complaint.source.name), complaint.input
    if complaint.position == NOWHERE or text == NULL:
        return
    if not is_bitcode(text, size):
        offset = min(<size_t>(complaint.position - complaint.base - 1), size)
        point_at(arena, error, text, text + offset, size)
    elif complaint.job != NULL:
        name_function(arena, error, complaint.job, complaint.position)


cdef void name_function(
    Arena* arena, gcnback_error* error, const Job* job, uint32_t position
) noexcept nogil:
    cdef uint32_t i
    for i in range(job.places.size):
        if job.places.items[i].position == position:
            error.message = arena.format("in '@%s': %s", job.places.items[i].name, error.message)
            return


cdef void point_at(
    Arena* arena, gcnback_error* error, const char* text, const char* place, size_t size
) noexcept nogil:
    cdef const char* start = text
    cdef const char* end
    error.line = 1
    while (end := <const char*>memchr(start, c"\n", text + size - start)) != NULL and end < place:
        start = end + 1
        error.line += 1
    if place - start >= 3 and memcmp(start, b"\xEF\xBB\xBF", 3) == 0:
        start += 3  # A byte-order mark takes no column.
    cdef uint32_t before = count_characters(start, place)
    cdef uint32_t indent = min(before, <uint32_t>COLUMNS_BEFORE_THE_CARET)
    error.column = before + 1
    start = skip_characters(start, place, before - indent)
    error.excerpt = excerpt(arena, start, text + size if end == NULL else end, indent)


cdef const char* excerpt(
    Arena* arena, const char* start, const char* end, int indent
) noexcept nogil:
    cdef Text shown
    memset(&shown, 0, sizeof(shown))
    put_printable(arena, &shown, start, skip_characters(start, end, EXCERPT_COLUMNS))
    while shown.size and shown.items[shown.size - 1] == c" ":
        shown.size -= 1
    shown.format(arena, "\n%*s^", indent, "")
    return shown.items


cdef const char* whole_message(Arena* arena, const gcnback_error* error) noexcept nogil:
    """It has the form `name:line:column: message`, by which editors find the place."""
    cdef Text text
    memset(&text, 0, sizeof(text))
    if error.name != NULL and error.name[0]:
        put_string(arena, &text, arena.format("%s:", error.name))
    if error.line:
        text.format(arena, "%u:%u:", error.line, error.column)
    if text.size:
        text.put(arena, " ")
    put_string(arena, &text, error.message)
    if error.line:
        text.put(arena, "\n")
    text.format(arena, "%s", error.excerpt)
    return text.items


cdef void put_string(Arena* arena, Text* text, const char* string) noexcept nogil:
    put_printable(arena, text, string, string + strlen(string))
