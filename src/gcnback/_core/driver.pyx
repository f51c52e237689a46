"""The core's face to Python: one call runs one job, without the GIL."""
from libc.stdint cimport INT32_MAX, uint64_t
from libc.string cimport memset

from gcnback._core.isa.target cimport Feature, Setting, Target, find_target, has, processor_name
from gcnback._core.pipeline cimport Job, Pass, pass_at, pass_count, run_job
from gcnback._core.reports cimport kernel_row
from gcnback._core.support.arena cimport guarded
from gcnback._core.support.errors cimport NOWHERE, invalid, unsupported
from gcnback._core.support.options cimport Options
from gcnback._core.views cimport observe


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


def run(
    bytes text not None, const char* processor, const char* features, uint64_t enabled,
    dict options, bint verify, bint is_mir, bint measure, bint listing, uint64_t observed, observer,
    bytes triple, bytearray workspace not None, /,
):
    if len(text) >= INT32_MAX:
        unsupported(NOWHERE, "an input of 2 GiB or more is not supported")
    cdef Job job
    memset(<void*>&job, 0, sizeof(job))
    job.arena.borrow(workspace, len(workspace))
    job.text, job.length, job.processor, job.features = text, len(text), processor, features
    job.options = DEFAULT_OPTIONS
    if options is not None:
        job.options = options_from(DEFAULTS | options)
    if triple is not None:
        job.options.triple = triple
    job.enabled, job.observed = enabled, observed
    job.observe, job.observer = observe, <void*>observer
    job.is_mir, job.verifies, job.measures, job.wants_listing = is_mir, verify, measure, listing
    try:
        with nogil:
            guarded[Job](run_job, &job)
        return outcome(&job)
    except AssertionError as failure:
        raise explain(&job, failure) from failure
    finally:
        job.arena.release()
