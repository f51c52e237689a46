"""Reconciles the target with the "target-cpu" and "target-features" of functions."""
from gcnback._core.llvm.build.names cimport Name
from gcnback._core.llvm.build.state cimport Attributes, Builder, Function
from gcnback._core.target.processor cimport Target

# This makes a stand-in, for the outline of a module whose caller names no processor.
cdef extern void leave_target_open(Target* target, const char* features) noexcept nogil
# This replaces the stand-in, if the module still has it.
cdef extern void settle_processor(Builder* b, const char* name) noexcept nogil
cdef extern void note_features(Attributes* attributes, Name features) noexcept nogil
# This gives the module what all its entry points ask for. Their groups must be merged.
# If nobody has named a processor, it sets module.target to NULL and refuses the module.
cdef extern void choose_target(Builder* b) noexcept nogil
# This gives the function's DAG its target, or refuses the function.
cdef extern void apply_features(Builder* b, Function* function) noexcept nogil
cdef extern void check_processor(Builder* b, const Function* function, Name name) noexcept nogil
