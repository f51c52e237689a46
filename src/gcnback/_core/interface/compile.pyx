from libc.stdint cimport uintptr_t
from libc.stdio cimport snprintf
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from gcnback._core.interface.failures cimport Complaint, deliver_failure
from gcnback._core.interface.libraries cimport SharedLibrary
from gcnback._core.interface.outcome cimport deliver_outcome
from gcnback._core.interface.types cimport (
    GCNBACK_BAD_ARGUMENT, GCNBACK_INVALID, GCNBACK_WORKSPACE_SIZE, gcnback_default_options,
)
from gcnback._core.module.sites cimport input_position
from gcnback._core.pipeline.job cimport MAX_INPUT_BYTES, Job, LibraryInput
from gcnback._core.pipeline.run cimport run_job
from gcnback._core.pipeline.settings cimport choose_passes, disable_passes, set_pass_options
from gcnback._core.support.errors cimport NOWHERE, Failure, Status, guarded, invalid, unsupported

cdef enum:
    ALIGNMENT = 16
    LARGEST_OPTIONS = 4096  # A larger `struct_size` was never set.

cdef struct Work:
    Invocation call
    gcnback_options options  # These have this release's size.
    void* own_workspace
    bint is_accepted  # Until then, what is refused is an argument.
    Job job


cdef gcnback_status gcnback_compile(
    const void* ir, size_t size, const char* processor, const char* features,
    const gcnback_options* options, gcnback_result** result,
) noexcept nogil:
    cdef gcnback_source source = gcnback_source(ir, size, NULL)
    return gcnback_compile_modules(&source, 1, processor, features, options, result)


cdef gcnback_status gcnback_compile_modules(
    const gcnback_source* sources, size_t count, const char* processor, const char* features,
    const gcnback_options* options, gcnback_result** result,
) noexcept nogil:
    cdef Invocation call = Invocation(sources, count, processor, features, options, NULL)
    return run_invocation(&call, result)


cdef gcnback_status run_invocation(const Invocation* call, gcnback_result** out) noexcept nogil:
    cdef Work work
    if out == NULL:
        return GCNBACK_BAD_ARGUMENT
    out[0] = NULL
    memset(<void*>&work, 0, sizeof(work))
    work.call = call[0]
    cdef Failure failure = guarded[Work](attempt, &work)
    if failure.status == Status.SUCCEEDED:
        status = deliver_outcome(&work.job, out)
    else:
        status = explain(&work, &failure, out)
    work.job.arena.release()
    free(work.own_workspace)
    return status


cdef void attempt(Work* work) noexcept nogil:
    copy_options(&work.options, work.call.options)
    start_arena(work)
    apply_options(&work.job, &work.options)
    work.job.processor = work.call.processor or <const char*>""
    work.job.features = work.call.features or <const char*>""
    list_inputs(work)
    if work.call.inspection != NULL:
        apply_inspection(&work.job, work.call.inspection)
    work.is_accepted = True
    run_job(&work.job)


# From a call to a job


cdef void copy_options(gcnback_options* options, const gcnback_options* given) noexcept nogil:
    """The caller's header may be of another release. What an older one lacks keeps its default, and
    what a newer one adds must have its default, which is zero."""
    cdef size_t i
    options[0] = gcnback_default_options()
    if given == NULL:
        return
    if not sizeof(size_t) <= given.struct_size <= LARGEST_OPTIONS:
        invalid(NOWHERE, "the options have no valid struct_size: use gcnback_default_options()")
    memcpy(options, given, min(given.struct_size, sizeof(gcnback_options)))
    for i in range(sizeof(gcnback_options), given.struct_size):
        if (<const char*>given)[i]:
            unsupported(NOWHERE, "an option is set that only a later release of gcnback has")


cdef void start_arena(Work* work) noexcept nogil:
    """With one block for the arena and its regions, most allocators keep the pages between calls.
    If there is none to be had, the arena finds that out for itself."""
    cdef uintptr_t start = <uintptr_t>work.options.workspace, size = work.options.workspace_size
    if start == 0:
        work.own_workspace = malloc(GCNBACK_WORKSPACE_SIZE)
        start, size = <uintptr_t>work.own_workspace, GCNBACK_WORKSPACE_SIZE
    cdef uintptr_t skipped = -start % ALIGNMENT
    if start and size > skipped:
        work.job.arena.borrow(<char*>(start + skipped), (size - skipped) // ALIGNMENT * ALIGNMENT)


cdef void apply_options(Job* job, const gcnback_options* options) noexcept nogil:
    choose_passes(job, options.opt_level)
    disable_passes(job, options.disable)
    set_pass_options(job, options.pass_options)
    job.options.fp_contract, job.options.triple = options.fp_contract != 0, options.triple
    job.options.relocatable = options.relocatable != 0
    if options.code_object_version not in (0, 4, 5, 6):
        invalid(NOWHERE, job.arena.format(
            "code_object_version must be 4, 5 or 6, not %d", options.code_object_version
        ))
    job.options.code_object_version = options.code_object_version
    job.verifies, job.wants_listing = options.verify, options.listing
    job.poll, job.poll_context = options.should_cancel, options.cancel_context


cdef const SharedLibrary* library_at(const Work* work, size_t input) noexcept nogil:
    """Inputs are numbered as in gcnback_error, so a source has none."""
    if input < work.call.source_count:
        return NULL
    return <const SharedLibrary*>work.options.libraries[input - work.call.source_count]


cdef const gcnback_source* source_at(const Work* work, size_t input) noexcept nogil:
    library = library_at(work, input)
    return work.call.sources + input if library == NULL else &library.source


cdef void check_inputs(const Work* work) noexcept nogil:
    cdef size_t i
    if work.call.sources == NULL or work.call.source_count == 0:
        invalid(NOWHERE, "there is no source")
    for i in range(work.call.source_count):
        if work.call.sources[i].data == NULL and work.call.sources[i].size:
            invalid(NOWHERE, "a source has a size, but its data is NULL")
    for i in range(work.options.library_count):
        if work.options.libraries == NULL or work.options.libraries[i] == NULL:
            invalid(NOWHERE, "a library is NULL")


cdef void list_inputs(Work* work) noexcept nogil:
    """The positions of each input follow those of the one before."""
    check_inputs(work)
    job = &work.job
    cdef size_t i, base = 0, count = work.call.source_count + work.options.library_count
    cdef LibraryInput* inputs = job.arena.make[LibraryInput](count)
    for i in range(count):
        source, library = source_at(work, i), library_at(work, i)
        if source.size > MAX_INPUT_BYTES or base + source.size > MAX_INPUT_BYTES:
            unsupported(NOWHERE, job.arena.format(
                "the input is longer than the limit of %d bytes", MAX_INPUT_BYTES,
            ))
        inputs[i].text = <const char*>source.data or <const char*>""
        inputs[i].length, inputs[i].base = source.size, base
        inputs[i].is_whole = library == NULL
        if library != NULL:
            inputs[i].listing = library.listing
        base += source.size + 1
    job.text, job.length = inputs[0].text, inputs[0].length
    job.libraries, job.library_count = inputs + 1, count - 1


cdef void apply_inspection(Job* job, Inspection* inspection) noexcept nogil:
    if inspection.is_mir and not job.processor[0]:
        invalid(NOWHERE, "MIR does not say what it is for, so name the processor")
    if inspection.picks_rows:
        memcpy(job.is_enabled, inspection.is_enabled, PASS_COUNT)
    else:
        memcpy(inspection.is_enabled, job.is_enabled, PASS_COUNT)
    memcpy(job.is_observed, inspection.is_observed, PASS_COUNT)
    job.is_mir, job.stop = inspection.is_mir, inspection.stop
    job.observe, job.observer = inspection.observe, inspection.observer
    if inspection.measures:
        job.measurements = &inspection.measurements[0]


# From a failure to a result


cdef gcnback_status explain(Work* work, Failure* failure, gcnback_result** out) noexcept nogil:
    cdef Complaint complaint
    cdef char malformed[1024]  # Nothing here may throw, as the arena could.
    memset(&complaint, 0, sizeof(complaint))
    job = complaint.job = &work.job
    complaint.status, complaint.message = <gcnback_status>failure.status, failure.message()
    complaint.position = input_position(&job.module, failure.position)
    if job.is_mir and job.is_verifying and job.row == 0 and failure.status == Status.BROKEN:
        snprintf(malformed, sizeof(malformed), "malformed MIR: %s", complaint.message)
        complaint.status, complaint.message = GCNBACK_INVALID, malformed
    if complaint.status == GCNBACK_INVALID and (not work.is_accepted or job.module.target == NULL):
        complaint.status = GCNBACK_BAD_ARGUMENT  # The reader leaves no target if none is named.
    elif work.is_accepted:
        blame_input(work, &complaint)
    return deliver_failure(&complaint, out)


cdef void blame_input(const Work* work, Complaint* complaint) noexcept nogil:
    cdef uint32_t i
    for i in range(work.job.library_count):
        if complaint.position > work.job.libraries[i].base:
            complaint.input, complaint.base = i + 1, work.job.libraries[i].base
    complaint.source = source_at(work, complaint.input)
