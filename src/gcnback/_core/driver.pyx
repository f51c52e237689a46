"""The core's face to Python: one call runs one job, without the GIL."""
cimport cython
from cpython.exc cimport PyErr_Clear
from cpython.object cimport PyObject
from libc.stdint cimport INT32_MAX, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from gcnback._core.isa.target cimport Feature, Setting, Target, find_target, has, processor_name
from gcnback._core.pipeline cimport Job, Pass, pass_at, pass_count, run_job
from gcnback._core.reports cimport kernel_row
from gcnback._core.support.arena cimport guarded
from gcnback._core.support.bits cimport ones
from gcnback._core.support.errors cimport NOWHERE, invalid, unsupported
from gcnback._core.support.options cimport Options
from gcnback._core.views cimport observe


cdef extern from "Python.h":
    const char* borrow_utf8 "PyUnicode_AsUTF8AndSize"(PyObject* text, Py_ssize_t* length)

cdef enum:
    WORKSPACE_BYTES = 3 << 19  # 512 KB for the arena, and as much for each of its regions
    MOST_WORKSPACES = 16  # docs/limits.md states both


class Fault(Exception):
    """An assertion of the core failed. It is this exception's cause."""


cdef tuple pass_row(const Pass* p):
    return p.name.decode(), p.description.decode(), p.level, ("dag", "mir", "code")[<int>p.stage]


PIPELINE = tuple([pass_row(pass_at(row)) for row in range(pass_count())])
DEFAULTS = dict(
    literal_uses=1, legality_guard=1, unroll_budget=300, target_waves=0, sgpr_limit=0, vgpr_limit=0,
    fp_contract=0,
)


cdef Options options_from(dict numbers):
    cdef Options options = numbers | {"triple": b""}
    options.triple = NULL
    return options


cdef Options DEFAULT_OPTIONS = options_from(DEFAULTS)
cdef tuple ARCHITECTURES = (
    "GCN 5", "CDNA 2", "CDNA 3", "CDNA 4", "RDNA 1", "RDNA 2", "RDNA 3", "RDNA 4"
)


cdef dict processor_fields(const char* name):
    cdef Target target
    find_target(&target, name, "")
    cdef bint is_rdna = has(&target, Feature.WORKGROUP_PROCESSORS)
    settable = {
        "cumode": is_rdna,
        "sramecc": target.sramecc != Setting.UNAVAILABLE,
        "xnack": target.xnack != Setting.UNAVAILABLE,
    }
    return dict(
        name=name.decode(),
        architecture=ARCHITECTURES[<int>target.family],
        wave_sizes=tuple([32, 64] if is_rdna else [64]),
        features=tuple([feature for feature in settable if settable[feature]]),
        lds_limit=target.lds_limit,
    )


def processors():
    listed = []
    while processor_name(len(listed)) != NULL:
        listed.append(processor_fields(processor_name(len(listed))))
    return listed


cdef tuple outcome(Job* job):
    listing = None
    if job.listing.size:
        listing = job.listing.items[:job.listing.size].decode("utf-8", "replace")
    kernels = [
        kernel_row(r.kernel, &job.target) for r in job.routines if not r.kernel.is_function
    ]
    measured = [
        (row, job.nanoseconds[row], job.changes[row])
        for row in range(pass_count() if job.measures else 0)
        if job.enabled >> row & 1
    ]
    return job.binary.items[:job.binary.size], listing, kernels, measured


cdef object explain(Job* job, failure):
    cause = str(failure) or "an assertion failed"
    if job.is_mir and job.is_verifying and job.row == 0:
        invalid(NOWHERE, f"malformed MIR: {cause}".encode())
    name = PIPELINE[job.row][0]
    if [entry[0] for entry in PIPELINE].count(name) > 1:
        name += f".{[entry[0] for entry in PIPELINE[:job.row + 1]].count(name)}"
    place = "" if job.name == NULL else f" on {job.name.decode('utf-8', 'replace')!r}"
    verb = "left broken IR" if job.is_verifying else "failed"
    return Fault(f"pass '{name}' {verb}{place}: {cause}")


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


cdef tuple execute(Job* job, Py_ssize_t length, Workspaces workspaces):
    if length >= INT32_MAX:
        unsupported(NOWHERE, "an input of 2 GiB or more is not supported")
    workspace = workspaces.take()
    job.length = length
    job.arena.borrow(<char*>workspace, WORKSPACE_BYTES)
    try:
        with nogil:
            guarded[Job](run_job, job)
        return outcome(job)
    except AssertionError as failure:
        raise explain(job, failure) from failure
    finally:
        job.arena.release()
        workspaces.give_back(workspace)


def run(
    bytes text not None, const char* processor, const char* features, uint64_t enabled,
    dict options, bint verify, bint is_mir, bint measure, bint listing, uint64_t observed, observer,
    bytes triple, Workspaces workspaces not None, /,
):
    cdef Job job
    memset(<void*>&job, 0, sizeof(job))
    job.text, job.processor, job.features = text, processor, features
    job.options = DEFAULT_OPTIONS if options is None else options_from(DEFAULTS | options)
    if triple is not None:
        job.options.triple = triple
    job.enabled, job.observed = enabled, observed
    job.observe, job.observer = observe, <void*>observer
    job.is_mir, job.verifies, job.measures, job.wants_listing = is_mir, verify, measure, listing
    return execute(&job, len(text), workspaces)


cdef const char* utf8_of(text, Py_ssize_t* length) noexcept:
    """NULL if it is no str, or has a lone surrogate."""
    cdef const char* encoded = borrow_utf8(<PyObject*>text, length)
    if encoded == NULL:
        PyErr_Clear()
    return encoded


cdef const char* printable_ascii(text) noexcept:
    cdef Py_ssize_t length, i
    cdef const char* encoded = utf8_of(text, &length)
    for i in range(length if encoded != NULL else 0):
        if not c' ' <= encoded[i] <= c'~':
            return NULL
    return encoded


def run_plain(source, target, features, fp_contract, Workspaces workspaces not None, /):
    """Runs every pass, on the arguments of `compile` as they are. None if they need more care."""
    cdef Job job
    cdef Py_ssize_t length
    memset(<void*>&job, 0, sizeof(job))
    job.text = utf8_of(source, &length)
    job.processor, job.features = printable_ascii(target), printable_ascii(features)
    if job.text == NULL or job.processor == NULL or job.features == NULL:
        return None
    if fp_contract is not True and fp_contract is not False:
        return None
    job.options, job.enabled = DEFAULT_OPTIONS, ones(pass_count())
    job.options.fp_contract = fp_contract is True
    return execute(&job, length, workspaces)
