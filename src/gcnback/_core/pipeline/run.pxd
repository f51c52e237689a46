"""Takes a job through the rows of passes.table. This is the one way into the compiler."""
from libc.stdint cimport uint32_t

from gcnback._core.pipeline.job cimport Job

# Clears the job, enables the passes of that level, and gives each option its default.
cdef extern void prepare_job(Job* job, uint32_t opt_level) noexcept nogil
# `index` counts through OPTION_ROWS.
cdef extern void set_option(Job* job, uint32_t index, uint32_t value) noexcept nogil
# Call it through `guarded`, and release job.arena once the outcome has been read.
cdef extern void run_job(Job* job) noexcept nogil
