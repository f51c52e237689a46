"""The enum Token, and an `as_ROLE` function for each role in keywords.table."""
from gcnback._core.dag.node cimport AccessFlag, Atomic, Flag, Op, Ordering, Predicate, Scope
from gcnback._core.target.abi.kernel cimport ShaderStage

# Flags of LLVM's that the DAG does not keep lie above those that it does.
cdef enum:
    KEPT_FLAGS = 0xFFFF
    NO_SIGNED_WRAP = 1 << 16
    IS_EXACT = 1 << 17
    IS_DISJOINT = 1 << 18
    NOT_NEGATIVE = 1 << 19
    SAME_SIGN = 1 << 20
    FAST_MATH = 0x7F0  # from NNAN to REASSOC

include "tokens.pxi"
