"""What earlier branches, assumptions, ranges, types, scopes and the launch say of values."""

import itertools

import numpy as np
import pytest

import gcnback
from tests.support import GFX942, GFX1100
from tests.support.bitcode import assemble
from tests.support.small_kernels import GLOBAL, check_against_host, count, kernel, used

STORE_RESULT = f"""
  %out = getelementptr i32, {GLOBAL} %a, i32 %lane
  store i32 %result, {GLOBAL} %out
"""
PREDICATES = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]


# Conditions


def record(side, tests):
    """Stores a sum that shows the outcome of each test."""
    steps = "".join(
        f"""
        %{side}c{k} = icmp {test}
        %{side}b{k} = select i1 %{side}c{k}, i32 {1 << k % 31}, i32 {k << 20}
        %{side}{k + 1} = add i32 %{side}{k}, %{side}b{k}
        """
        for k, test in enumerate(tests)
    )
    return f"""
    %{side}0 = add i32 %n, 0
    {steps}
    store volatile i32 %{side}{len(tests)}, {GLOBAL} %out
    br label %done
    """


def nested_tests(outer, inner):
    return kernel(f"""
    %x = sub i32 %lane, 6
    %out = getelementptr i32, {GLOBAL} %a, i32 %lane
    %c = icmp {outer}
    br i1 %c, label %yes, label %no
    yes: {record("y", inner[::2])}
    no: {record("z", inner[1::2])}
    done:
    """)


@pytest.mark.parametrize("predicate", PREDICATES)
@pytest.mark.parametrize("bound", ["2", "-1", "%n"])
def test_every_test_within_another_keeps_its_outcome(predicate, bound):
    bounds = ["%n", -2, -1, 0, 1, 2, 3]
    inner = [f"{p} i32 %x, {b}" for b, p in itertools.product(bounds, PREDICATES)]
    for tests in (inner, inner[1:]):
        check_against_host(GFX1100, nested_tests(f"{predicate} i32 %x, {bound}", tests), 16)


def test_facts_of_both_orders_do_not_contradict_each_other():
    body = f"""
    %x = sub i32 %lane, 6
    %below = icmp slt i32 %x, %n
    %above = icmp ugt i32 %x, %n
    %both = and i1 %below, %above
    br i1 %both, label %inner, label %done
    inner:
    store volatile i32 0, {GLOBAL} %b
    %differs = icmp ne i32 %x, %n
    br i1 %differs, label %write, label %done
    write:
    %result = add i32 %x, 0
    {STORE_RESULT}
    br label %done
    done:
    """
    check_against_host(GFX1100, kernel(body), 16)
    assert count("icmp", kernel(body)) == 2


def test_a_choice_that_is_also_used_outside_the_branch_stays():
    body = f"""
    %c = icmp ult i32 %lane, 4
    %chosen = select i1 %c, i32 %n, i32 77
    br i1 %c, label %inner, label %done
    inner:
    store volatile i32 %chosen, {GLOBAL} %b
    br label %done
    done:
    %result = add i32 %chosen, 0
    """
    check_against_host(GFX1100, kernel(body + STORE_RESULT), 8)


# Assumptions and ranges

DIVIDE = "%result = sdiv i32 %n, 4" + STORE_RESULT
ASSUME = "%positive = icmp sgt i32 %n, -1\ncall void @llvm.assume(i1 %positive)\n"


def test_an_assumption_makes_a_division_a_shift():
    check_against_host(GFX1100, kernel(ASSUME + DIVIDE), n=23)
    assert count("sdiv", kernel(ASSUME + DIVIDE)) == 0


@pytest.mark.parametrize("skip", ["br label %done", "br label %after"])
def test_an_assumption_that_may_be_passed_by_says_nothing(skip):
    body = f"""
    %result = sdiv i32 %n, 4
    {STORE_RESULT}
    %negative = icmp slt i32 %n, -5
    br i1 %negative, label %around, label %assume
    around:
    store volatile i32 1, {GLOBAL} %b
    {skip}
    assume:
    {ASSUME}
    br label %after
    after:
    store volatile i32 2, {GLOBAL} %b
    br label %done
    done:
    """
    check_against_host(GFX1100, kernel(body), n=-7)


@pytest.mark.parametrize(
    ("source", "divisions"),
    [
        (f"%n = load i32, {GLOBAL} %b, !range !{{i32 0, i32 99}}, !noundef !{{}}", 0),
        (f"%n = load i32, {GLOBAL} %b, !range !{{i32 0, i32 99}}", 1),
        (f"%n = load i32, {GLOBAL} %b, !range !{{i32 -9, i32 99}}, !noundef !{{}}", 1),
        ("%n = call range(i32 0, 500) i32 @llvm.amdgcn.workgroup.id.x()", 0),
        ("%n = call range(i32 7, 3) i32 @llvm.amdgcn.workgroup.id.x()", 1),
        ("%n = add i32 %small, 0", 0),
    ],
)
def test_a_range_bounds_a_value_in_text_and_in_bitcode(source, divisions):
    text = kernel(f"{source}\n{DIVIDE}").replace("i32 %n)", "i32 range(i32 0, 9) %small)")
    assert count("sdiv", text) == divisions
    assert gcnback.compile(assemble(text), "gfx1100").binary == GFX1100.compile(text).binary


# Types and scopes

METADATA = """
!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"int", !1, i64 0}
!5 = !{!"another root"}
!6 = !{!"long", !5, i64 0}
!11 = !{!1, !1, i64 0}
!12 = !{!2, !2, i64 0}
!13 = !{!3, !3, i64 0}
!14 = !{!4, !4, i64 0}
!16 = !{!6, !6, i64 0}
!20 = distinct !{!20}
!21 = distinct !{!21, !20}
!22 = distinct !{!22, !20}
!31 = !{!21}
!32 = !{!22}
!33 = !{!21, !22}
"""


def load_twice(read, write):
    body = f"""
    %first = load i32, {GLOBAL} %b {read}
    store i32 %n, {GLOBAL} %a {write}
    %second = load i32, {GLOBAL} %b {read}
    %sum = add i32 %first, %second
    %out = getelementptr i32, {GLOBAL} %a, i32 9
    store i32 %sum, {GLOBAL} %out
    """
    return kernel(body) + METADATA


@pytest.mark.parametrize(
    ("read", "write", "are_apart"),
    [
        (", !tbaa !12", ", !tbaa !13", True),
        (", !tbaa !12", ", !tbaa !12", False),
        (", !tbaa !12", ", !tbaa !11", False),
        (", !tbaa !12", ", !tbaa !14", False),
        (", !tbaa !12", ", !tbaa !16", False),
        (", !tbaa !12", "", False),
        (", !alias.scope !31", ", !noalias !31", True),
        (", !noalias !33", ", !alias.scope !32", True),
        (", !alias.scope !33", ", !noalias !31", False),
        (", !alias.scope !31", ", !noalias !32", False),
    ],
)
def test_a_load_is_repeated_unless_a_promise_parts_it_from_the_store(read, write, are_apart):
    source = load_twice(read, write)
    assert count("load", source) == 2 - are_apart
    check_against_host(GFX1100, source, shared=not are_apart)
    assert gcnback.compile(assemble(source), "gfx1100").binary == GFX1100.compile(source).binary


COPY = f"""
  call void @llvm.experimental.noalias.scope.decl(metadata !31)
  %x = load i32, {GLOBAL} %from, !alias.scope !31
  %y = add i32 %x, 1
  store i32 %y, {GLOBAL} %to, !noalias !31
"""


def test_the_scopes_of_one_call_say_nothing_of_another():
    callee = f"define internal void @copy({GLOBAL} %to, {GLOBAL} %from) {{ {COPY} ret void }}"
    body = f"""
    %c = getelementptr i32, {GLOBAL} %a, i32 %n
    %d = getelementptr i32, {GLOBAL} %a, i32 20
    call void @copy({GLOBAL} %d, {GLOBAL} %a)
    call void @copy({GLOBAL} %b, {GLOBAL} %c)
    call void @copy({GLOBAL} %d, {GLOBAL} %a)
    """
    check_against_host(GFX1100, kernel(body, before=callee) + METADATA, shared=True)


@pytest.mark.parametrize("trips", ["3", "%n"])
def test_the_scopes_of_one_iteration_say_nothing_of_another(trips):
    """The second iteration writes what the first and the third read."""
    body = f"""
    br label %loop
    loop:
    %i = phi i32 [0, %entry], [%next, %loop]
    %odd = and i32 %i, 1
    %even = xor i32 %odd, 1
    %from = getelementptr i32, {GLOBAL} %a, i32 %odd
    %to = getelementptr i32, {GLOBAL} %b, i32 %even
    {COPY}
    %next = add i32 %i, 1
    %more = icmp ult i32 %next, {trips}
    br i1 %more, label %loop, label %done
    done:
    """
    check_against_host(GFX1100, kernel(body) + METADATA, shared=True)


SCALE = f"""
define internal void @scale({GLOBAL} noalias %to, {GLOBAL} noalias %factor, i32 %count) {{
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %f = load i32, {GLOBAL} %factor
  %at = getelementptr i32, {GLOBAL} %to, i32 %i
  %x = add i32 %f, %i
  store i32 %x, {GLOBAL} %at
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}}
"""


def test_restrict_parameters_let_a_load_leave_the_loop_of_an_inlined_function():
    call = f"call void @scale({GLOBAL} %a, {GLOBAL} %b, i32 %n)"
    source = kernel(call, before=SCALE)
    check_against_host(GFX1100, source)
    [loop] = [b for b in GFX1100.after("hoist-loads", source).blocks if b.index in b.successors]
    assert "load" not in [n.op for n in loop.nodes]


def test_restrict_parameters_say_nothing_of_the_next_call_in_a_loop():
    """The first call writes the factor of the second, and that the factor of the third."""
    body = f"""
    br label %loop
    loop:
    %i = phi i32 [0, %entry], [%next, %loop]
    %odd = and i32 %i, 1
    %other = xor i32 %odd, 1
    %to = getelementptr [4 x i32], {GLOBAL} %a, i32 %odd
    %factor = getelementptr [4 x i32], {GLOBAL} %b, i32 %other, i32 2
    call void @scale({GLOBAL} %to, {GLOBAL} %factor, i32 %n)
    %next = add i32 %i, 1
    %more = icmp ult i32 %next, %n
    br i1 %more, label %loop, label %done
    done:
    """
    check_against_host(GFX1100, kernel(body, before=SCALE), shared=True)


@pytest.mark.parametrize(("offset", "loads"), [(4, 1), (8, 2), (6, 2), (-4, 1), (-2, 2)])
def test_fields_of_an_array_of_pairs_are_apart(offset, loads):
    body = f"""
    %x = getelementptr i64, {GLOBAL} %a, i32 %n
    %less = add i32 %lane, {3 - (offset > 4)}
    %pair = getelementptr i64, {GLOBAL} %a, i32 %less
    %y = getelementptr i8, {GLOBAL} %pair, i32 {offset}
    %first = load i32, {GLOBAL} %x
    store i32 -1, {GLOBAL} %y, align 1
    %second = load i32, {GLOBAL} %x
    %sum = add i32 %first, %second
    store i32 %sum, {GLOBAL} %b
    """
    check_against_host(GFX1100, kernel(body))
    assert count("load", kernel(body)) == loads


# The launch

SIZE_FROM_HIDDEN_ARGUMENTS = """
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %whole = load i32, ptr addrspace(4) %hidden
  %is.whole = icmp ult i32 %group, %whole
  %offset = select i1 %is.whole, i64 12, i64 18
  %at = getelementptr inbounds i8, ptr addrspace(4) %hidden, i64 %offset
  %short = load i16, ptr addrspace(4) %at
  %result = zext i16 %short to i32
"""
SIZE_FROM_THE_PACKET = """
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %at = getelementptr inbounds i8, ptr addrspace(4) %packet, i64 4
  %short = load i16, ptr addrspace(4) %at
  %size = zext i16 %short to i32
  %grid.at = getelementptr inbounds i8, ptr addrspace(4) %packet, i64 12
  %grid = load i32, ptr addrspace(4) %grid.at
  %before = mul i32 %group, %size
  %rest = sub i32 %grid, %before
  %result = call i32 @llvm.umin.i32(i32 %rest, i32 %size)
"""
WHOLE = '"uniform-work-group-size"="true"'


@pytest.mark.parametrize("size", [SIZE_FROM_HIDDEN_ARGUMENTS, SIZE_FROM_THE_PACKET])
@pytest.mark.parametrize(
    ("attributes", "loads"),
    [("", 2), (WHOLE, 1), (f"{WHOLE} !reqd_work_group_size !{{i32 24, i32 1, i32 1}}", 0)],
)
def test_the_size_of_the_workgroup_takes_fewer_loads_as_more_is_known(size, attributes, loads):
    source = kernel(size + STORE_RESULT).replace("i32 %n) {", f"i32 %n) {attributes} {{")
    assert count("load", source) == loads
    memory = np.zeros(24, np.int32)
    GFX942.run(source, [memory, memory, np.int32(0)], block=24, grid=3)
    assert (memory == 24).all()


def test_the_high_half_of_a_dword_of_the_packet_is_a_scalar_load(gpu):
    body = """
    %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
    %at = getelementptr inbounds i8, ptr addrspace(4) %packet, i64 6
    %short = load i16, ptr addrspace(4) %at
    %result = zext i16 %short to i32
    """
    source, memory = kernel(body + STORE_RESULT), np.zeros(4, np.int32)
    gpu.run(source, [memory, memory, np.int32(0)], block=(4, 5))
    assert (memory == 5).all()
    assert not used("global_load", gpu, source)


# Lanes


@pytest.mark.parametrize(
    ("between", "reads"),
    [("", 1), (f"store volatile i32 1, {GLOBAL} %b", 1), ('call void asm sideeffect "", ""()', 2)],
)
def test_a_readfirstlane_is_shared_while_the_lanes_stay_the_same(between, reads):
    body = f"""
    %value = add i32 %lane, %n
    %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %value)
    {between}
    %second = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %value)
    %result = mul i32 %first, %second
    """
    source, memory = kernel(body + STORE_RESULT), np.zeros(8, np.int32)
    GFX1100.run(source, [memory, np.zeros(1, np.int32), np.int32(3)], block=8)
    assert (memory == 9).all()
    assert count("readfirstlane", source) == reads
