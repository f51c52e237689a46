"""Copies the IR out of the arena, for the read-only classes of gcnback.views."""
from gcnback._core.pipeline.job cimport Job

# Calls job.observer(row, function, text, contents). It changes nothing that a pass can see.
cdef int observe(Job* job) except -1 nogil
