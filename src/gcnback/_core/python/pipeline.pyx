"""The rows of passes.table, and the core's checks of their names and options."""
from libc.stdint cimport uint8_t
from libc.string cimport memset

from gcnback._core.llvm.build.names cimport Name
from gcnback._core.pipeline.job cimport (
    OPTION_COUNT, OPTION_ROWS, PASS_COUNT, PASS_NAMES, PASS_ROWS, Job,
)
from gcnback._core.pipeline.settings cimport mark_named_passes, set_pass_option
from gcnback._core.support.errors cimport Failure, Status, guarded

cdef struct Check:
    Job job
    Name name
    Name value
    const char* kind
    uint8_t among[PASS_COUNT]
    uint8_t rows[PASS_COUNT]


def rows():
    """The name, the label, the description, the level and the output of each row."""
    return [
        (
            PASS_NAMES[row].name.decode(), PASS_NAMES[row].label.decode(),
            PASS_NAMES[row].description.decode(), PASS_ROWS[row].level,
            ("dag", "mir", "code")[PASS_ROWS[row].output],
        )
        for row in range(<int>PASS_COUNT)
    ]


def options():
    """The pass, the name, the description, the default and the largest value of each."""
    return [
        (o.owner.decode(), o.name.decode(), o.description.decode(), o.initial, o.most)
        for o in OPTION_ROWS[:<int>OPTION_COUNT]
    ]


def rows_named(name, among, str kind):
    """Raises ValueError unless some row `among` these has that name or label."""
    cdef Check check
    cdef bytes described = kind.encode()
    memset(<void*>&check, 0, sizeof(check))
    check.kind = described
    for row in range(<int>PASS_COUNT):
        check.among[row] = row in among
    run_check(find_rows, &check, name)
    return [row for row in range(<int>PASS_COUNT) if check.rows[row]]


def check_option(name, value):
    """Raises ValueError unless there is such an option, and it may have that value."""
    cdef Check check
    cdef bytes digits = b"%d" % value
    memset(<void*>&check, 0, sizeof(check))
    check.value = Name(digits, len(digits), 0)
    run_check(try_option, &check, name)


cdef void find_rows(Check* check) noexcept nogil:
    mark_named_passes(&check.job.arena, check.name, check.among, check.kind, check.rows)


cdef void try_option(Check* check) noexcept nogil:
    set_pass_option(&check.job, check.name, check.value)


cdef int run_check(void (*run)(Check*) noexcept nogil, Check* check, name) except -1:
    cdef bytes spelling = str(name).encode("utf-8", "backslashreplace")
    check.name = Name(spelling, len(spelling), 0)
    cdef Failure failure = guarded[Check](run, check)
    check.job.arena.release()
    if failure.status == Status.OUT_OF_MEMORY:
        raise MemoryError
    if failure.status != Status.SUCCEEDED:
        raise ValueError(failure.message().decode("utf-8", "replace"))
    return 0
