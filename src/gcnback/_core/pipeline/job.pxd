"""One compilation: what is asked, the work in hand, and the outcome."""
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from gcnback._core.code.function cimport Routine
from gcnback._core.dag.node cimport Dag, Program
from gcnback._core.llvm.bitcode.places cimport Place
from gcnback._core.mir.ir cimport Function
from gcnback._core.mir.regalloc.check cimport Snapshot
from gcnback._core.module.module cimport Module
from gcnback._core.support.arena cimport Arena, Text, Vec
from gcnback._core.support.options cimport Options
from gcnback._core.target.processor cimport Target

include "pass_counts.pxi"

# The IR that a pass leaves.
cdef enum Output:
    LEAVES_DAG, LEAVES_MIR, LEAVES_CODE

# The rows of passes.table. What every compile reads is apart from the text.
cdef extern from "passes.hpp" nogil:
    struct PassRow:
        unsigned short level
        unsigned short trigger  # Unless it is 0, the pass in that row must have changed something.
        unsigned short is_on_module
        unsigned short output
        unsigned short lap_start  # Unless it is 0, the rows from there to here run again
        unsigned short lap_trigger  # as long as the pass in this row changes something.
    struct PassName:
        const char* name
        const char* label  # That of a pass that recurs numbers its run, as in combine.2.
        const char* description
    struct OptionRow:
        const char* owner
        const char* name
        const char* description
        unsigned initial
        unsigned most
    const PassRow PASS_ROWS[]
    const PassName PASS_NAMES[]
    const OptionRow OPTION_ROWS[]

# A call back into the client, which stops the job by returning a negative number.
ctypedef int (*Callback)(Job* job) noexcept nogil

cdef struct Measurement:
    uint64_t nanoseconds
    uint64_t changes

cdef enum:
    MAX_INPUT_BYTES = 1 << 30  # The manual states both limits.
    MAX_MEMORY_GIB = 3

cdef struct LibraryInput:
    const char* text
    size_t length
    const void* listing  # It comes from list_library.
    size_t base  # Its positions follow this, which is the last of the input before it.
    bint is_whole  # It is a further source, not a library, and needs no listing.

cdef struct Job:
    # The request, which interface/compile.pyx writes into a cleared Job:
    const char* text  # It may be bitcode. Only MIR is sure to end in a NUL, after its `length`.
    size_t length
    const LibraryInput* libraries
    uint32_t library_count
    const char* processor  # If it is empty, the module names it.
    const char* features
    Options options
    uint8_t is_enabled[PASS_COUNT]
    uint8_t is_observed[PASS_COUNT]
    uint32_t stop  # No row from this one on is run or observed.
    Callback observe  # It is called after each observed pass, for each function.
    void* observer
    # Unless it is NULL, it is called now and then during a large job. Any answer but 0 stops that.
    int (*poll)(void* context) noexcept nogil
    void* poll_context
    bint is_mir  # The text is the MIR of one function, for the first enabled pass.
    bint verifies
    Measurement* measurements  # Unless it is NULL, each row adds to its own.
    bint wants_listing
    # The work:
    Arena arena
    Arena* mir_region  # It holds the MIR of the function in hand.
    Target target
    Module module
    Program program
    Vec[Place] places  # These are what the positions of bitcode stand for.
    uint32_t row  # This is the pass that is running.
    bint is_verifying
    size_t unpolled_nodes  # The functions that were begun since the last poll had so many.
    const char* name  # This and the next three are the function in hand.
    Dag* dag
    Function* function
    Routine* routine
    Snapshot* unallocated  # The verifier compares the allocated MIR with it.
    # The outcome:
    Vec[Routine*] routines
    Text binary
    Text listing
