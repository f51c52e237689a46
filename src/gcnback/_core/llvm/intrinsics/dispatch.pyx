"""An intrinsic is lowered where it is called, so no pass ever sees one.

What to do stands in the rows of tables/*.table, whose syntax general.table explains. From them,
tools/generators/reader.py writes `lower_by_row`: a switch that checks the ranges of a row's
immediates, and then calls the function or the mechanism that the row names.
"""
from gcnback._core.dag.node cimport Node
from gcnback._core.llvm.build.state cimport Builder, Call
from gcnback._core.llvm.build.types cimport count_parts
from gcnback._core.llvm.intrinsics.signatures cimport INTRINSICS, check_signature

include "lowerings.pxi"


cdef void lower_intrinsic(Builder* b, int row, Call* call, Node** out) noexcept nogil:
    check_signature(b, &INTRINSICS[row], call)
    count_parts(b, call.overloaded.parts)
    lower_by_row(b, row, call, out)
