"""Takes a job through the rows of passes.table. This is the one way into the compiler."""
from gcnback._core.dag.node cimport Dag
from gcnback._core.pipeline.job cimport Job

# Call it through `guarded`, and release job.arena once the outcome has been read.
cdef extern void run_job(Job* job) noexcept nogil
# Runs the first, simplifying passes on a function that is about to be inlined. `client` is the job.
cdef extern void clean_callee(void* client, Dag* callee) noexcept nogil
