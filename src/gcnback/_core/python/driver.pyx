"""The compiler's face to Python: a Request turns Python's values into a call of the C interface,
which runs without the GIL."""
cimport cython
from cpython.exc cimport PyErr_CheckSignals, PyErr_Clear
from cpython.object cimport PyObject
from libc.stdint cimport uint32_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from gcnback._core.interface.about cimport gcnback_processor_at
from gcnback._core.interface.compile cimport Inspection, Invocation, run_invocation
from gcnback._core.interface.results cimport (
    gcnback_binary, gcnback_error_of, gcnback_free, gcnback_kernel_at, gcnback_kernel_count,
    gcnback_listing, gcnback_target,
)
from gcnback._core.interface.types cimport (
    GCNBACK_OK, GCNBACK_WORKSPACE_SIZE, gcnback_default_options, gcnback_library, gcnback_options,
    gcnback_processor, gcnback_result, gcnback_source, gcnback_status,
)
from gcnback._core.pipeline.job cimport PASS_COUNT, Callback
from gcnback._core.python.libraries cimport Library, read_source, text_of
from gcnback._core.python.reports cimport kernel_row, processor_fields, raise_failure
from gcnback._core.python.views cimport observe

from gcnback._errors import CompileError


cdef extern from "Python.h":
    const char* borrow_utf8 "PyUnicode_AsUTF8AndSize"(PyObject* text, Py_ssize_t* length)

ctypedef int (*Poll)(void* context) noexcept nogil

cdef enum:
    MOST_WORKSPACES = 16  # The manual states it.


def processors():
    cdef gcnback_processor processor
    processor.struct_size = sizeof(processor)
    listed = []
    while gcnback_processor_at(len(listed), &processor):
        listed.append(processor_fields(&processor))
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
        cdef void* workspace = malloc(GCNBACK_WORKSPACE_SIZE)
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
    cdef tuple others  # These are the further sources, each with its file's name.
    cdef readonly object target, features, triple, config
    cdef public object filename
    cdef tuple libraries
    cdef int opt_level
    cdef bint fp_contract, relocatable
    cdef int version

    def __init__(
        self, source, target, features, opt_level, config, fp_contract, triple, libraries=(),
        relocatable=False, version=None, /
    ):
        self.others = ()
        if isinstance(source, (list, tuple)):
            if not source:
                raise ValueError("source is an empty collection")
            self.others = tuple([read_source("source", each) for each in source[1:]])
            source = source[0]
        self.source, self.filename = read_source("source", source)
        self.target, self.features = printable("target", target), printable("features", features)
        self.triple = None if triple is None else printable("triple", triple)
        if config is not None:
            from gcnback._passes import PassConfig

            if not isinstance(config, PassConfig):
                raise TypeError(f"config must be a PassConfig, not {type(config).__name__}")
        self.opt_level, self.config, self.version = opt_level, config, version or 0
        self.fp_contract = flag("fp_contract", fp_contract)
        self.relocatable = flag("relocatable", relocatable)
        self.libraries = as_libraries(libraries) if libraries != () else ()

    def __reduce__(self):
        settings = self.target, self.features, self.opt_level, self.config, self.fp_contract
        output = self.triple, self.libraries, self.relocatable, self.version or None
        return Request, (self.source, *settings, *output), (self.filename, self.others)

    def __setstate__(self, state):
        self.filename, self.others = state

    @property
    def text(self):
        """The first source in UTF-8, or None if it is bitcode."""
        return text_of(self.source)

    @property
    def enabled(self):
        """The rows of the passes that run."""
        cdef Inspection inspection
        memset(&inspection, 0, sizeof(inspection))  # It stops before the first row.
        self.execute(b"", False, &inspection)
        return frozenset([row for row in range(<int>PASS_COUNT) if inspection.is_enabled[row]])

    def run(
        self, bint measure=False, *, bint listing=False, bint is_mir=False, only=None, stop=None,
        observed=None, observer=None,
    ):
        """Gives the binary, the listing, the rows of the kernels and those of the measurements.

        `only` replaces the enabled rows, and no row from `stop` on is run. After each row that is
        `observed`, views.observe calls the `observer`.
        """
        cdef Inspection inspection
        if not (measure or is_mir) and only is None and stop is None and observed is None:
            return self.execute(self.source, listing, NULL)
        memset(&inspection, 0, sizeof(inspection))
        inspection.is_mir, inspection.measures = is_mir, measure
        inspection.stop = <int>PASS_COUNT if stop is None else stop
        if only is not None:
            inspection.picks_rows = True
            mark_rows(inspection.is_enabled, only)
        if observed is not None:
            mark_rows(inspection.is_observed, observed)
            inspection.observe, inspection.observer = <Callback>observe, <void*>observer
        return self.execute(self.source, listing, &inspection)

    cdef int configure(self, gcnback_options* options) except -1:
        options.opt_level, options.fp_contract = self.opt_level, self.fp_contract
        options.relocatable, options.code_object_version = self.relocatable, self.version
        options.should_cancel = <Poll>check_signals
        if self.triple is not None:
            options.triple = utf8(self.triple)
        if self.config is not None:
            disabled, values, options.verify = self.config._settings
            options.disable, options.pass_options = utf8(disabled), utf8(values)
        return 0

    cdef int list_libraries(self, gcnback_options* options) except -1:
        cdef gcnback_library** handles = <gcnback_library**>malloc(
            len(self.libraries) * sizeof(gcnback_library*)
        )
        if handles == NULL:
            raise MemoryError
        options.libraries = handles
        for library in self.libraries:
            handles[options.library_count] = (<Library>library).handle
            options.library_count += 1
        return 0

    cdef list list_sources(self, Invocation* call):
        """The sources point into the objects that it gives."""
        cdef gcnback_source* sources = <gcnback_source*>malloc(
            (1 + len(self.others)) * sizeof(gcnback_source)
        )
        if sources == NULL:
            raise MemoryError
        sources[0] = call.sources[0]
        call.sources, call.source_count = sources, 1 + len(self.others)
        return [lend(self.others[i][0], sources + 1 + i) for i in range(len(self.others))]

    cdef tuple execute(self, contents, bint listing, Inspection* inspection):
        cdef gcnback_source source
        cdef gcnback_options options = gcnback_default_options()
        cdef gcnback_result* result = NULL
        cdef Invocation call = Invocation(
            &source, 1, utf8(self.target), utf8(self.features), &options, inspection
        )
        contents = lend(contents, &source)
        self.configure(&options)
        options.listing = listing
        options.workspace, options.workspace_size = WORKSPACES.take(), GCNBACK_WORKSPACE_SIZE
        try:
            if self.others:
                contents = contents, self.list_sources(&call)
            if self.libraries:
                self.list_libraries(&options)
            with nogil:
                status = run_invocation(&call, &result)
            if status != GCNBACK_OK:
                self.fail(status, result)
            self.target = self.target or gcnback_target(result).decode()
            return outcome(result, inspection)
        finally:
            gcnback_free(result)
            free(<void*>options.libraries)
            free(<void*>call.sources if call.sources != &source else NULL)
            WORKSPACES.give_back(options.workspace)

    cdef int fail(self, gcnback_status status, const gcnback_result* result) except -1:
        error = gcnback_error_of(result)
        filenames = [self.filename] + [filename for _, filename in self.others]
        filenames += [(<Library>library).filename for library in self.libraries]
        return raise_failure(status, error, filenames[error.input])


cdef object lend(contents, gcnback_source* source):
    """The source points into the object that it gives, which the caller must keep."""
    cdef Py_ssize_t length
    source.name = NULL
    source.data = borrow_utf8(<PyObject*>contents, &length)
    if source.data == NULL:  # It is no str, or has a lone surrogate.
        PyErr_Clear()
        contents = text_of(contents) or contents
        source.data, length = <const char*>contents, len(contents)
    source.size = length
    return contents


def as_libraries(libraries):
    """Reads those that are not read yet."""
    if isinstance(libraries, (str, bytes, bytearray, memoryview)):
        raise TypeError("libraries must be a collection, even of one")
    return tuple([each if isinstance(each, Library) else Library(each) for each in libraries])


cdef inline const char* utf8(text) except NULL:
    cdef Py_ssize_t length
    return borrow_utf8(<PyObject*>text, &length)


cdef object flag(str name, value):
    if not isinstance(value, bool):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return value


cdef object printable(str name, value):
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    if not value.isprintable():
        raise CompileError(f"{name} {value!r} holds a control character")
    return value


cdef int mark_rows(uint8_t* marks, rows) except -1:
    for row in range(<int>PASS_COUNT):
        marks[row] = row in rows
    return 0


cdef int check_signals(void* context) except -1 nogil:
    with gil:
        return PyErr_CheckSignals()


cdef tuple outcome(const gcnback_result* result, const Inspection* inspection):
    cdef size_t size, i
    cdef const char* data = gcnback_listing(result, &size)
    listing = data[:size].decode("utf-8", "replace") if size else None
    count = gcnback_kernel_count(result)
    kernels = [kernel_row(gcnback_kernel_at(result, i)) for i in range(count)]
    measured = [
        (i, inspection.measurements[i].nanoseconds, inspection.measurements[i].changes)
        for i in range(inspection.stop if inspection != NULL and inspection.measures else 0)
        if inspection.is_enabled[i]
    ]
    data = <const char*>gcnback_binary(result, &size)
    return data[:size], listing, kernels, measured
