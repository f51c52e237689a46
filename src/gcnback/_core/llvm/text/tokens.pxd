"""The enum Token, a function for each role in keywords.table, and ways to the builder's enums."""
from gcnback._core.dag.node cimport Flag, Op, Predicate
from gcnback._core.llvm.build.vocabulary cimport (
    FAST_MATH, IS_DISJOINT, IS_EXACT, NOT_NEGATIVE, NO_SIGNED_WRAP, SAME_SIGN, Attribute, Cast,
    Convention, StatedLinkage, StatedOrdering, Update,
)

include "tokens.pxi"
