"""The table of passes, and the loop that runs it."""
from libc.stdint cimport uint32_t, uint64_t

from gcnback._core.dag.node cimport Dag, Module
from gcnback._core.emit.program cimport Routine
from gcnback._core.isa.target cimport Target
from gcnback._core.mir.ir cimport Function
from gcnback._core.regalloc.check cimport Snapshot
from gcnback._core.support.arena cimport Arena, Text, Vec
from gcnback._core.support.options cimport Options

cdef enum:
    MAX_PASSES = 64  # a set of passes is one word, with a bit for each row

# What a pass leaves behind.
cdef enum Stage:
    DAG_STAGE, MIR_STAGE, CODE_STAGE

ctypedef int (*Step)(Job*) except -1 nogil

cdef struct Pass:
    const char* name
    const char* description
    uint32_t level  # the lowest opt_level at which it runs; from 1 on, it is optional
    Stage stage
    Step check  # the verifier of what it leaves, or NULL
    uint32_t trigger  # if not 0, it runs only when the pass in that row changed something
    # One of these, which returns its count of changes:
    Step on_job
    int (*on_dag)(Dag*) except -1 nogil
    int (*on_mir)(Function*) except -1 nogil
    int (*on_code)(Routine*) except -1 nogil

# One compilation.
cdef struct Job:
    # The request:
    const char* text  # ends in a NUL that `length` does not count
    uint32_t length
    const char* processor
    const char* features
    Options options
    uint64_t enabled
    uint64_t observed
    Step observe  # called after each observed pass, for each kernel
    void* observer
    bint is_mir  # the text is MIR
    bint verifies
    bint measures
    bint wants_listing
    # The work:
    Arena arena
    Arena* mir_region  # of the function in hand
    uint32_t unselected  # functions
    Target target
    Module module
    uint32_t row  # the pass that is running
    bint is_verifying
    const char* name  # of the kernel in hand, which the next three hold
    Dag* dag
    Function* function
    Routine* routine
    Snapshot* unallocated
    # The outcome:
    Vec[Routine*] routines
    Text binary
    Text listing
    uint64_t nanoseconds[MAX_PASSES]
    uint64_t changes[MAX_PASSES]

cdef uint32_t pass_count() noexcept nogil
cdef const Pass* pass_at(uint32_t row) noexcept nogil
cdef int run_job(Job* job) except -1 nogil
