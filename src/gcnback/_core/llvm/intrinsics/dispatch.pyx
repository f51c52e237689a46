"""An intrinsic is lowered where it is called, so no pass ever sees one.

What to do stands in the rows of tables/*.table, whose syntax general.table explains. From them,
tools/generators/reader.py writes `lower_by_row`: a switch that checks the ranges of a row's
immediates, and then calls the function or the mechanism that the row names.
"""
from gcnback._core.dag.node cimport Node, Op
from gcnback._core.llvm.build.body.blocks cimport emit
from gcnback._core.llvm.build.constants cimport fill_blank
from gcnback._core.llvm.build.state cimport Builder, Call, Value
from gcnback._core.llvm.build.types cimport count_parts
from gcnback._core.llvm.intrinsics.lacks cimport catch_lack
from gcnback._core.llvm.intrinsics.signatures cimport (
    INTRINSICS, check_availability, check_signature,
)
from gcnback._core.module.module cimport Lack

include "lowerings.pxi"

cdef struct Lowering:
    Builder* b
    int row
    Call* call
    Node** out


cdef void check_and_lower(Lowering* work) noexcept nogil:
    check_availability(work.b, work.row, work.call)
    check_signature(work.b, &INTRINSICS[work.row], work.call)
    count_parts(work.b, work.call.overloaded.parts)
    lower_by_row(work.b, work.row, work.call, work.out)


cdef void lower_intrinsic(Builder* b, int row, Call* call, Node** out) noexcept nogil:
    """Libraries hold code for every processor, behind branches on constants."""
    cdef Lowering work = Lowering(b, row, call, out)
    cdef Lack lack = catch_lack[Lack, Lowering](check_and_lower, &work)
    if lack.message != NULL:
        emit(b, Op.LACKING, 0, 0, NULL).imm = b.module.lacks.size
        b.module.lacks.push(b.arena, lack)
        if out != NULL:
            fill_blank(b, Value(call.result, out), False)
