"""Books registers for the groups of a plan."""
from gcnback._core.mir.ir cimport Function
from gcnback._core.mir.regalloc.assign.coalesce cimport Plan

# Each timetable must have its ceiling, its comfort and is_tight.
cdef extern void book_groups(Function* function, Plan* plan) noexcept nogil
