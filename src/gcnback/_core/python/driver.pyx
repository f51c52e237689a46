"""The compiler's face to Python: a Request checks the arguments, and runs a job without the GIL."""
cimport cython
from cpython.exc cimport PyErr_CheckSignals, PyErr_Clear
from cpython.object cimport PyObject
from libc.stdint cimport uint32_t
from libc.stdlib cimport free, malloc

from gcnback._core.pipeline.job cimport (
    OPTION_COUNT, OPTION_ROWS, PASS_COUNT, PASS_NAMES, PASS_ROWS, Callback, Job, LibraryInput,
)
from gcnback._core.pipeline.run cimport prepare_job, run_job, set_option
from gcnback._core.python.libraries cimport Library, read_source, text_of
from gcnback._core.python.reports cimport kernel_row, processor_fields
from gcnback._core.python.views cimport observe
from gcnback._core.support.errors cimport Failure, Status, guarded
from gcnback._core.target.processor cimport processor_name

from gcnback._errors import CompileError, Unsupported, error_at, internal_error


cdef extern from "Python.h":
    const char* borrow_utf8 "PyUnicode_AsUTF8AndSize"(PyObject* text, Py_ssize_t* length)

cdef enum:
    WORKSPACE_BYTES = 3 << 19  # The arena and each of its two regions start with 512 KB.
    MOST_WORKSPACES = 16  # The manual states both.


def pipeline():
    """The name, the description, the level and the output of each row."""
    return [
        (
            PASS_NAMES[row].name.decode(), PASS_NAMES[row].description.decode(),
            PASS_ROWS[row].level, ("dag", "mir", "code")[PASS_ROWS[row].output],
        )
        for row in range(<int>PASS_COUNT)
    ]


def options():
    """The pass, the name, the description, the default and the largest value of each."""
    return [
        (o.owner.decode(), o.name.decode(), o.description.decode(), o.initial, o.most)
        for o in OPTION_ROWS[:<int>OPTION_COUNT]
    ]


def processors():
    listed = []
    while processor_name(len(listed)) != NULL:
        listed.append(processor_fields(processor_name(len(listed))))
    return listed


@cython.final
cdef class Workspaces:
    """Where arenas start. The system takes freed pages back, and to fault them in again can cost a
    small compile a third of its time. Nothing in a workspace outlives its compile."""

    cdef void* idle[MOST_WORKSPACES]
    cdef uint32_t count

    cdef void* take(self) except NULL:
        with cython.critical_section(self):
            if self.count:
                self.count -= 1
                return self.idle[self.count]
        cdef void* workspace = malloc(WORKSPACE_BYTES)
        if workspace == NULL:
            raise MemoryError
        return workspace

    cdef void give_back(self, void* workspace) noexcept:
        with cython.critical_section(self):
            if self.count < MOST_WORKSPACES:
                self.idle[self.count], workspace = workspace, NULL
                self.count += 1
        if workspace != NULL:
            free(workspace)

    def __dealloc__(self):
        for workspace in self.idle[:self.count]:
            free(workspace)


cdef Workspaces WORKSPACES = Workspaces()


@cython.final
cdef class Request:
    """What to compile and how. Running it again gives the same bytes.

    It is not written in Python because, with cold caches, that took a tenth of a small compile.
    """

    cdef object source  # A str is not encoded, since the core can read it where it is.
    cdef readonly object target, features, triple, config
    cdef public object filename
    cdef tuple libraries
    cdef uint32_t opt_level
    cdef bint fp_contract

    def __init__(
        self, source, target, features, opt_level, config, fp_contract, triple, libraries=(), /
    ):
        self.source, self.filename = read_source("source", source)
        self.target, self.features = printable("target", target), printable("features", features)
        self.triple = None if triple is None else printable("triple", triple)
        if opt_level not in (2, 1, 0):
            raise ValueError(f"opt_level must be 0, 1 or 2, not {opt_level!r}")
        if config is not None:
            from gcnback._passes import PassConfig

            if not isinstance(config, PassConfig):
                raise TypeError(f"config must be a PassConfig, not {type(config).__name__}")
        if not isinstance(fp_contract, bool):
            raise TypeError(f"fp_contract must be True or False, not {fp_contract!r}")
        self.opt_level, self.config, self.fp_contract = int(opt_level), config, fp_contract
        self.libraries = as_libraries(libraries) if libraries != () else ()

    def __reduce__(self):
        settings = self.target, self.features, self.opt_level, self.config, self.fp_contract
        return Request, (self.source, *settings, self.triple, self.libraries), (self.filename,)

    def __setstate__(self, state):
        self.filename, = state

    @property
    def text(self):
        """The source in UTF-8, or None if it is bitcode."""
        return text_of(self.source)

    @property
    def enabled(self):
        """The rows of the passes that run."""
        cdef Job job
        self.configure(&job)
        return frozenset([row for row in range(<int>PASS_COUNT) if job.is_enabled[row]])

    def run(
        self, bint measure=False, *, bint listing=False, bint is_mir=False, only=None, stop=None,
        observed=None, observer=None,
    ):
        """Gives the binary, the listing, the rows of the kernels and those of the measurements.

        `only` replaces the enabled rows, and no row from `stop` on is run. After each row that is
        `observed`, views.observe calls the `observer`.
        """
        cdef Job job
        cdef Py_ssize_t length
        self.configure(&job)
        job.text = borrow_utf8(<PyObject*>self.source, &length)
        if job.text == NULL:  # It is no str, or has a lone surrogate.
            PyErr_Clear()
            text = self.text or self.source
            job.text, length = text, len(text)
        job.length, job.is_mir, job.measures, job.wants_listing = length, is_mir, measure, listing
        if only is not None:
            mark_rows(job.is_enabled, only)
        if stop is not None:
            job.stop = stop
        if observed is not None:
            mark_rows(job.is_observed, observed)
            job.observe, job.client = <Callback>observe, <void*>observer
        return self.execute(&job)

    cdef int configure(self, Job* job) except -1:
        prepare_job(job, self.opt_level)
        job.processor, job.features = utf8(self.target), utf8(self.features)
        job.options.fp_contract, job.poll = self.fp_contract, <Callback>check_signals
        if self.triple is not None:
            job.options.triple = utf8(self.triple)
        if self.config is not None:
            disabled, values, job.verifies = self.config._settings
            for row in disabled:
                job.is_enabled[row] = False
            for index, value in values:
                set_option(job, index, value)
        return 0

    cdef int list_libraries(self, Job* job) except -1:
        cdef LibraryInput* inputs = NULL
        cdef size_t base = job.length + 1
        if self.libraries:
            inputs = <LibraryInput*>malloc(len(self.libraries) * sizeof(LibraryInput))
            if inputs == NULL:
                raise MemoryError
        job.libraries = inputs
        for library in self.libraries:
            data, listing = (<Library>library).data, (<Library>library).listing
            inputs[job.library_count] = LibraryInput(data, len(data), listing, base, False)
            job.library_count += 1
            base += len(data) + 1
        return 0

    cdef tuple execute(self, Job* job):
        cdef Failure failure
        workspace = WORKSPACES.take()
        job.arena.borrow(<char*>workspace, WORKSPACE_BYTES)
        try:
            self.list_libraries(job)
            with nogil:
                failure = guarded[Job](run_job, job)
            if failure.status != Status.SUCCEEDED:
                self.raise_failure(job, &failure)
            return outcome(job)
        finally:
            free(<void*>job.libraries)
            job.arena.release()
            WORKSPACES.give_back(workspace)

    cdef object refusal(self, const Job* job, kind, str message, uint32_t position):
        """It is placed in the source or in the library that the position belongs to."""
        cdef Library library
        cdef size_t base = 0
        text, filename = self.text, self.filename
        for index, library in enumerate(self.libraries):
            if position > job.libraries[<int>index].base:
                base, filename = job.libraries[<int>index].base, library.filename
                text = text_of(library.data)
        if text is None:
            return kind(place_in_bitcode(job, position) + message, filename=filename)
        return error_at(kind, message, text, position - base, filename)

    cdef int raise_failure(self, const Job* job, Failure* failure) except -1:
        if failure.status == Status.INTERRUPTED:
            return -1  # The callback has set its exception.
        if failure.status == Status.OUT_OF_MEMORY:
            raise MemoryError
        message = failure.message().decode("utf-8", "replace")
        if failure.status != Status.BROKEN:
            kind = Unsupported if failure.status == Status.UNSUPPORTED else CompileError
            raise self.refusal(job, kind, message, failure.position)
        if job.is_mir and job.is_verifying and job.row == 0:
            raise CompileError(f"malformed MIR: {message}", filename=self.filename)
        function = None if job.name == NULL else job.name.decode("utf-8", "replace")
        raise internal_error(message, job.row, job.is_verifying, function, self.target)


cdef str place_in_bitcode(const Job* job, uint32_t position):
    for i in range(job.places.size):
        if job.places.items[i].position == position:
            return f"in '@{job.places.items[i].name.decode('utf-8', 'replace')}': "
    return ""


def as_libraries(libraries):
    """Reads those that are not read yet."""
    if isinstance(libraries, (str, bytes, bytearray, memoryview)):
        raise TypeError("libraries must be a collection, even of one")
    return tuple([each if isinstance(each, Library) else Library(each) for each in libraries])


cdef inline const char* utf8(text) except NULL:
    cdef Py_ssize_t length
    return borrow_utf8(<PyObject*>text, &length)


cdef object printable(str name, value):
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    if not value.isprintable():
        raise CompileError(f"{name} {value!r} holds a control character")
    return value


cdef int mark_rows(unsigned char* marks, rows) except -1:
    for row in range(<int>PASS_COUNT):
        marks[row] = row in rows
    return 0


cdef int check_signals(Job* job) except -1 nogil:
    with gil:
        return PyErr_CheckSignals()


cdef tuple outcome(Job* job):
    listing = None
    if job.listing.size:
        listing = job.listing.items[:job.listing.size].decode("utf-8", "replace")
    kernels = [
        kernel_row(r.kernel, r.target) for r in job.routines if not r.kernel.is_function
    ]
    measured = [
        (row, job.measurements[row].nanoseconds, job.measurements[row].changes)
        for row in range(job.stop if job.measures else 0)
        if job.is_enabled[row]
    ]
    return job.binary.items[:job.binary.size], listing, kernels, measured
