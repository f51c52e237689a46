"""Defines the `__oclc_*` constants by which AMD's device libraries learn of the target."""
from gcnback._core.llvm.build.state cimport Builder, Symbol

# The variable has no definition, and gets one if it is such a constant. The outline is finished.
cdef extern void supply_control_constant(Builder* b, const Symbol* variable) noexcept nogil
