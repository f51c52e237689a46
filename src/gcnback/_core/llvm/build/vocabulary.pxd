"""The builder's enums, which are generated from vocabulary.table, and the flags of instructions."""
from gcnback._core.dag.node cimport AccessFlag, Atomic, Op, Ordering, Scope
from gcnback._core.llvm.build.names cimport Lexicon, Name, value_in
from gcnback._core.target.abi.calling_convention cimport DYNAMIC_LDS
from gcnback._core.target.abi.kernel cimport Input, Service, ShaderStage

# Flags of LLVM's that the DAG does not keep lie above those that it does.
cdef enum:
    KEPT_FLAGS = 0xFFFF
    NO_SIGNED_WRAP = 1 << 16
    IS_EXACT = 1 << 17
    IS_DISJOINT = 1 << 18
    NOT_NEGATIVE = 1 << 19
    SAME_SIGN = 1 << 20
    FAST_MATH = 0x7F0  # These are the DAG's flags from NNAN to REASSOC.

# Attributes can rule these out beside the Inputs and DYNAMIC_LDS.
cdef enum:
    CLUSTER_X = 16, CLUSTER_Y = 17, CLUSTER_Z = 18

# See policy.table.
cdef enum Verdict:
    HONOURED, IGNORED, REFUSED

# A function's "target-features" may turn these on or off.
cdef enum Choice:
    WAVES_OF_32 = 1
    WAVES_OF_64 = 2
    ONE_COMPUTE_UNIT = 4
    REPLAY = 8
    ERROR_CORRECTION = 16
    DISASSEMBLY = 32

include "vocabulary.pxi"
