from libc.stdint cimport uint32_t, uint8_t, uint64_t
from libc.stdio cimport snprintf
from libc.string cimport memset

from gcnback._core.llvm.build.features cimport leave_target_open
from gcnback._core.pipeline.job cimport (
    ASSUMPTIONS_ROW, COMBINE_ROW, MAX_MEMORY_GIB, PASS_COUNT, PASS_ROWS, Output,
)
from gcnback._core.pipeline.steps cimport read_mir
from gcnback._core.support.errors cimport NOWHERE, interrupt, unsupported
from gcnback._core.target.processor cimport find_target

include "passes.pxi"

cdef extern from "gcnback/_core/support/float_environment.hpp" namespace "gcn" nogil:
    void in_default_float_environment[T](void (*run)(T*) noexcept nogil, T* context)

cdef extern from "<chrono>" nogil:
    """
    static inline uint64_t gcn_now() {
      return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
    }
    """
    uint64_t now "gcn_now"()

cdef enum:
    LARGE_DAG = 10000  # With so many nodes, a pass takes long enough to poll the client before it.
    NODES_BETWEEN_POLLS = 100000  # This serves a module of many small functions.
    MOST_LAPS = 6  # Rows that repeat run at most so often.

# This is how one function has fared on its way through the rows.
cdef struct Course:
    uint8_t has_changed[PASS_COUNT]
    uint32_t laps


cdef void run_job(Job* job) noexcept nogil:
    in_default_float_environment[Job](run_rows, job)


cdef void run_rows(Job* job) noexcept nogil:
    job.arena.watch, job.arena.watcher = watch, job
    job.module.arena, job.module.target = &job.arena, &job.target
    job.module.options = &job.options
    if job.processor[0]:
        find_target(&job.target, job.processor, job.features)
    else:
        leave_target_open(&job.target, job.features)
    job.mir_region = job.arena.region()
    if job.is_mir:
        run_on_mir(job)
    else:
        run_from(job, 0)


cdef void run_on_mir(Job* job) noexcept nogil:
    """The text is verified as the output of the row before the first that is enabled."""
    cdef uint32_t first = 0
    while not job.is_enabled[first]:
        first += 1
    read_mir(job, first)
    verify(job, first - 1)
    run_from(job, run_on_function(job, first))


cdef void run_from(Job* job, uint32_t row) noexcept nogil:
    cdef uint32_t after
    while row < job.stop:
        after = row + 1
        if PASS_ROWS[row].is_on_module:
            run_on_module(job, row)
        else:
            for dag in job.program.compiled:
                job.dag, job.name = dag, dag.name
                count_work(job, dag.node_count)
                after = run_on_function(job, row)
        row = after


cdef uint32_t run_on_function(Job* job, uint32_t row) noexcept nogil:
    """Runs the passes up to the next one on the module, and returns the row of that."""
    cdef Course course
    cdef bint runs
    start_course(&course)
    while row < job.stop and not PASS_ROWS[row].is_on_module:
        runs = is_due(job, &course, row)
        course.has_changed[row] = runs and run_pass(job, row) != 0
        review(job, row, runs)
        row = next_row(&course, row)
    return row


cdef void clean_callee(void* client, Dag* callee) noexcept nogil:
    """This is part of inlining, so nothing is observed or timed on its own."""
    cdef Job* job = <Job*>client
    cdef Course course
    cdef uint32_t row = COMBINE_ROW
    start_course(&course)
    job.dag = callee
    while row < ASSUMPTIONS_ROW:
        course.has_changed[row] = is_due(job, &course, row) and run_row(job, row) != 0
        row = next_row(&course, row)
    job.dag = NULL


cdef inline void start_course(Course* course) noexcept nogil:
    memset(course, 0, sizeof(Course))
    course.has_changed[0] = True  # So a row without a trigger needs no test of its own.


cdef inline bint is_due(const Job* job, const Course* course, uint32_t row) noexcept nogil:
    return job.is_enabled[row] and course.has_changed[PASS_ROWS[row].trigger]


cdef inline uint32_t next_row(Course* course, uint32_t row) noexcept nogil:
    if not PASS_ROWS[row].lap_start:
        return row + 1
    course.laps += 1
    if course.has_changed[PASS_ROWS[row].lap_trigger] and course.laps < MOST_LAPS:
        return PASS_ROWS[row].lap_start
    course.laps = 0
    return row + 1


cdef void run_on_module(Job* job, uint32_t row) noexcept nogil:
    job.dag = NULL
    job.name = NULL
    if job.is_enabled[row]:
        run_pass(job, row)
    if PASS_ROWS[row].output == Output.LEAVES_CODE:
        for routine in job.routines:
            job.routine, job.name = routine, routine.kernel.name
            review(job, row, job.is_enabled[row])
    else:
        for dag in job.program.compiled:
            job.dag, job.name = dag, dag.name
            review(job, row, job.is_enabled[row])


cdef int run_pass(Job* job, uint32_t row) noexcept nogil:
    if job.dag != NULL and job.dag.node_count > LARGE_DAG:
        watch(job)
    cdef uint64_t start = now() if job.measurements != NULL else 0
    job.row = row
    cdef int changes = run_row(job, row)
    if job.measurements != NULL:
        job.measurements[row].nanoseconds += now() - start
        job.measurements[row].changes += changes
    return changes


cdef inline void review(Job* job, uint32_t row, bint has_run) noexcept nogil:
    """The observer goes first, so that what fails to verify can be seen."""
    job.row = row
    if job.is_observed[row] and job.observe(job) < 0:
        interrupt()
    if job.verifies and has_run:
        verify(job, row)


cdef void verify(Job* job, uint32_t row) noexcept nogil:
    job.is_verifying = True
    verify_row(job, row)
    job.is_verifying = False


cdef inline void count_work(Job* job, uint32_t nodes) noexcept nogil:
    job.unpolled_nodes += nodes
    if job.unpolled_nodes > NODES_BETWEEN_POLLS:
        job.unpolled_nodes = 0
        watch(job)


cdef void watch(void* watcher) noexcept nogil:
    """Whatever takes long also allocates, so this is where a large job is stopped."""
    cdef Job* job = <Job*>watcher
    cdef char message[80]  # Nothing more may come from the arena.
    if job.arena.bytes_held > <uint64_t>MAX_MEMORY_GIB << 30:
        snprintf(
            message, sizeof(message),
            "this input is too large: compiling it would take more than %d GiB", MAX_MEMORY_GIB,
        )
        unsupported(NOWHERE, message)
    if job.poll != NULL and job.poll(job.poll_context) != 0:
        interrupt()
