"""The builder's enums, which are generated from vocabulary.table, and the flags of instructions."""
from gcnback._core.dag.node cimport AccessFlag, Atomic, Op, Ordering, Scope
from gcnback._core.llvm.build.names cimport Lexicon, Name, value_in
from gcnback._core.target.abi.kernel cimport ShaderStage

# Flags of LLVM's that the DAG does not keep lie above those that it does.
cdef enum:
    KEPT_FLAGS = 0xFFFF
    NO_SIGNED_WRAP = 1 << 16
    IS_EXACT = 1 << 17
    IS_DISJOINT = 1 << 18
    NOT_NEGATIVE = 1 << 19
    SAME_SIGN = 1 << 20
    FAST_MATH = 0x7F0  # These are the DAG's flags from noexcept nogilAN to REASSOC.

include "vocabulary.pxi"
