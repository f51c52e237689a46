"""Takes a job through the rows of passes.table. This is the one way into the compiler."""
from gcnback._core.pipeline.job cimport Job

# Call it through `guarded`, and release job.arena once the outcome has been read.
cdef extern void run_job(Job* job) noexcept nogil
