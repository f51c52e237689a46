"""Trip counts that are not plain, strength reduction, and memory that leaves a loop."""

import itertools

import pytest

from tests.support import GFX942, GFX1100
from tests.support.small_kernels import GLOBAL, check_against_host, kernel, used


def loop(first, step, test, body, type="i32", before="", **how):
    """The body makes %term of the counter %i. The test is of %next."""
    return kernel(
        f"""
        {before}
        br label %loop
        loop:
        %i = phi {type} [{first}, %entry], [%next, %latch]
        %sum = phi i32 [0, %entry], [%result, %latch]
        {body}
        br label %latch
        latch:
        %scaled = mul i32 %sum, 5
        %result = add i32 %scaled, %term
        %next = {step}
        %more = icmp {test}
        br i1 %more, label %loop, label %done
        done:
        %out = getelementptr i32, {GLOBAL} %a, i32 %lane
        store i32 %result, {GLOBAL} %out
        """,
        **how,
    )


def in_loops(op, source):
    """A pure node counts if it depends on a node that is pinned in a loop."""
    dag = GFX1100.after("split-addresses", source)
    backs = [(to, b.index) for b in dag.blocks for to in b.successors if to <= b.index]
    pinned = {n.id: b.index for b in dag.blocks for n in b.nodes}
    nodes = {n.id: n for n in dag.nodes}

    def is_inside(n):
        if n.id in pinned:
            return any(first <= pinned[n.id] <= last for first, last in backs)
        return any(is_inside(nodes[operand]) for operand in n.operands)

    return sum(n.op == op and is_inside(n) for n in dag.nodes)


def byte_at(index, type="i32"):
    return f"""
    %at = getelementptr i8, {GLOBAL} %b, {type} {index}
    %byte = load i8, {GLOBAL} %at
    %term = zext i8 %byte to i32
    """


@pytest.mark.parametrize(
    ("first", "step", "test"),
    [
        (32, "sdiv i32 %i, 2", "sgt i32 %next, 0"),
        (1, "shl i32 %i, 1", "ult i32 %next, 200"),
        (3, "mul i32 %i, 3", "ne i32 %next, 243"),
        (0, "add i32 %i, 1", "eq i32 %next, 0"),
    ],
)
def test_a_loop_of_any_constant_steps_is_unrolled(first, step, test):
    source = loop(first, step, test, byte_at("%i"))
    check_against_host(GFX1100, source, 2)
    assert not used("s_cbranch", GFX1100, source)


@pytest.mark.parametrize(("bound", "is_unrolled"), [(64, True), (60, False), (49, False)])
def test_a_stride_from_the_lane_is_unrolled_if_all_lanes_agree(bound, is_unrolled):
    before = "%start = and i32 %lane, 15"
    source = loop(
        "%start", "add i32 %i, 16", f"slt i32 %next, {bound}", byte_at("%i"), "i32", before
    )
    check_against_host(GFX1100, source, 16)
    assert bool(used("s_cbranch", GFX1100, source)) != is_unrolled


@pytest.mark.parametrize(
    ("flag", "extension", "step"),
    list(itertools.product(["", "nsw", "nuw"], ["sext", "zext"], ["2", "%n"])),
)
def test_an_index_that_multiplies_the_counter(gpu, flag, extension, step):
    body = f"""
    %row = mul {flag} i32 %i, %n
    %index = add {flag} i32 %row, %lane
    %wide = {extension} i32 %index to i64
    {byte_at("%wide", "i64")}
    """
    test = "ult i32 %next, %limit"
    before = "%limit = mul i32 %n, 9"
    source = loop("%lane", f"add {flag} i32 %i, {step}", test, body, before=before)
    check_against_host(gpu, source, 8)
    assert in_loops("mul", source) == 1  # It is that of the sum.


def test_an_index_that_overflows_only_where_it_is_not_used(gpu):
    body = f"""
    %back = sub nsw i32 2, %i
    %far = mul nsw i32 %back, %huge
    %index = add nsw i32 %far, %lane
    %is.used = icmp eq i32 %i, 2
    br i1 %is.used, label %read, label %join
    read:
    {byte_at("%index").replace("%term", "%value")}
    br label %join
    join:
    %term = phi i32 [%value, %read], [1, %loop]
    """
    before = "%huge = mul i32 %n, 500000000"
    source = loop(0, "add nsw i32 %i, 1", "slt i32 %next, %n", body, before=before)
    check_against_host(gpu, source, 8)


@pytest.mark.parametrize(("step", "shifts"), [(32, 0), (24, 1)])
def test_the_row_and_the_column_of_a_tile(gpu, step, shifts):
    body = f"""
    %row = lshr i32 %i, 4
    %column = and i32 %i, 15
    %start = mul i32 %row, %n
    %index = add i32 %start, %column
    {byte_at("%index")}
    """
    source = loop("%lane", f"add nsw i32 %i, {step}", "slt i32 %next, 333", body)
    check_against_host(gpu, source, 32)
    assert in_loops("lshr", source) == shifts


@pytest.mark.parametrize("n", [-2, 0, 1, 5])
@pytest.mark.parametrize(
    ("first", "step", "test"),
    [("0", 1, "slt i64 %i, %wide"), ("%wide", -1, "sgt i64 %i, 0"), ("-1", 1, "slt i64 %i, %wide")],
)
def test_a_wide_counter_is_tested_for_equality(first, step, test, n):
    source = kernel(f"""
    %narrow = sext i32 %n to i64
    %wide = mul i64 %narrow, 3
    br label %test
    test:
    %i = phi i64 [{first}, %entry], [%next, %body]
    %more = icmp {test}
    br i1 %more, label %body, label %done
    body:
    store volatile i64 %i, {GLOBAL} %a
    %next = add i64 %i, {step}
    br label %test
    done:
    store i64 %i, {GLOBAL} %b
    """)
    check_against_host(GFX942, source, n=n)
    assert used("s_cmp_lg_u64", GFX942, source) or used("s_cmp_eq_u64", GFX942, source)


def accumulate(noalias=True):
    body = f"""
    %place = getelementptr i32, {GLOBAL} %a, i32 %slot
    %old = load i32, {GLOBAL} %place
    {byte_at("%i")}
    %new = add i32 %old, %term
    store i32 %new, {GLOBAL} %place
    """
    before = "%slot = add i32 %lane, 16\n%limit = add i32 %n, %slot\n%end = add i32 %limit, 50"
    return loop(60, "add i32 %i, 1", "ult i32 %i, %end", body, "i32", before, noalias=noalias)


def test_a_sum_in_memory_stays_in_a_register(gpu):
    check_against_host(gpu, accumulate(), 8)
    assert in_loops("store", accumulate()) == 0


def test_a_sum_that_the_loop_may_read_by_another_name_stays_in_memory(gpu):
    check_against_host(gpu, accumulate(noalias=False), 1, shared=True)
    assert in_loops("store", accumulate(noalias=False)) == 1


def test_a_bound_in_memory_is_read_once_and_the_loop_is_rotated(gpu):
    source = kernel(
        f"""
        %out = getelementptr i32, {GLOBAL} %a, i32 %lane
        %at = getelementptr i8, {GLOBAL} %b, i32 %lane
        br label %test
        test:
        %i = phi i32 [0, %entry], [%next, %body]
        %byte = load i8, {GLOBAL} %at
        %few = and i8 %byte, 3
        %bound = zext i8 %few to i32
        %more = icmp ult i32 %i, %bound
        br i1 %more, label %body, label %done
        body:
        %old = load i32, {GLOBAL} %out
        %new = mul i32 %old, %n
        store i32 %new, {GLOBAL} %out
        %next = add i32 %i, 1
        br label %test
        done:
        """,
        noalias=True,
    )
    check_against_host(gpu, source, 16)
    assert in_loops("load", source) == in_loops("store", source) == 0


@pytest.mark.parametrize(("ring", "stride"), [("1", 0), ("2", 0), ("%size", 0), ("%size", 1)])
def test_an_index_into_a_ring_of_one_is_constant(gpu, ring, stride):
    body = f"""%slot = phi i32 [0, %entry], [%wrapped, %latch]
    %size = phi i32 [1, %entry], [%grown, %latch]
    %grown = add i32 %size, {stride}
    %later = add i32 %slot, 1
    %fits = icmp slt i32 %later, {ring}
    %wrapped = select i1 %fits, i32 %later, i32 0
    %term = add i32 %wrapped, %i"""
    source = loop(0, "add i32 %i, 1", "ult i32 %next, %lane", body)
    check_against_host(gpu, source)
    assert bool(in_loops("select", source)) == (ring == "2" or stride != 0)


@pytest.mark.parametrize(
    ("choice", "selects"),
    [
        ("%odd, i32 %joined, i32 %sum", 0),
        ("%odd, i32 %sum, i32 %joined", 1),
        ("%odd, i32 %joined, i32 %i", 1),
        ("%early, i32 %joined, i32 %sum", 1),
        ("%odd, i32 %carried, i32 %sum", 1),
    ],
)
def test_a_select_that_repeats_the_choice_of_a_phi_goes(gpu, choice, selects):
    body = f"""%carried = phi i32 [7, %entry], [%joined, %latch]
    %both = xor i32 %i, %lane
    %odd = trunc i32 %both to i1
    %early = icmp ult i32 %i, 3
    br i1 %odd, label %then, label %join
    then:
    %mine = getelementptr i32, {GLOBAL} %a, i32 %lane
    %loaded = load volatile i32, {GLOBAL} %mine
    br label %join
    join:
    %joined = phi i32 [%loaded, %then], [%sum, %loop]
    %term = select i1 {choice}"""
    source = loop(0, "add i32 %i, 1", "ult i32 %next, %lane", body)
    check_against_host(gpu, source)
    assert in_loops("select", source) == selects


@pytest.mark.parametrize("op", ["add", "mul", "xor"])
def test_the_invariant_terms_of_a_chain_leave_the_loop(gpu, op):
    body = f"""
    {byte_at("%i").replace("%term", "%loaded")}
    %first = {op} i32 %loaded, %own
    %second = {op} i32 %first, %n
    %term = freeze i32 %second
    """
    source = loop(0, "add i32 %i, 1", "slt i32 %next, %n", body, before="%own = shl i32 %lane, 3")
    check_against_host(gpu, source, 8)
    assert in_loops(op, source) == {"add": 3, "mul": 2, "xor": 1}[op]


@pytest.mark.parametrize("extension", ["sext", "zext"])
@pytest.mark.parametrize("addend", ["%stride", "0"])
def test_a_narrow_index_times_a_wide_stride_takes_two_products(gpu, extension, addend):
    source = kernel(f"""
    %at = getelementptr i32, {GLOBAL} %b, i32 %lane
    %index = load i32, {GLOBAL} %at
    %far = getelementptr i64, {GLOBAL} %b, i32 %n
    %stride = load i64, {GLOBAL} %far
    %wide = {extension} i32 %index to i64
    %product = mul i64 %wide, %stride
    %result = add i64 %product, {addend}
    %out = getelementptr i64, {GLOBAL} %a, i32 %lane
    store i64 %result, {GLOBAL} %out
    """)
    for n in range(4):
        check_against_host(gpu, source, 32, n=n)
    assert sum(used(("v_mul", "v_mad"), gpu, source).values()) == 2
