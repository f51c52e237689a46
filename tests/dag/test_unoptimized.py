"""What clang leaves to the middle end: pointers in allocas, small functions, copies, constants."""

import numpy as np
import pytest

from tests.support import GFX1100
from tests.support.small_kernels import GLOBAL, check_against_host, count, kernel, used

PRIVATE = "ptr addrspace(5)"
STORE_RESULT = f"""
  %out = getelementptr i32, {GLOBAL} %a, i32 %lane
  store i32 %result, {GLOBAL} %out
"""


def slot(name, type):
    """An alloca with a flat pointer to it, as clang writes every variable."""
    return f"""
    %{name}.slot = alloca {type}, addrspace(5)
    %{name} = addrspacecast {PRIVATE} %{name}.slot to ptr
    """


def check_clean(gpu, source, block=8, **how):
    check_against_host(gpu, source, block, **how)
    assert not used(("flat_", "scratch_", "s_swappc"), gpu, source)


# Address spaces


def test_a_pointer_that_is_stored_as_global_and_loaded_as_flat_is_global(gpu):
    body = f"""
    {slot("p", "ptr")} {slot("pp", "ptr")}
    store {GLOBAL} %b, ptr %p
    store ptr %p, ptr %pp
    %q = load ptr, ptr %pp
    %flat = load ptr, ptr %q
    %at = getelementptr i32, ptr %flat, i32 %lane
    %result = load i32, ptr %at
    """
    check_clean(gpu, kernel(body + STORE_RESULT))


def test_a_choice_of_null_and_a_shared_pointer_is_shared(gpu):
    body = """
    %shared = getelementptr inbounds i32, ptr addrspace(3) @s, i32 %lane
    %flat = addrspacecast ptr addrspace(3) %shared to ptr
    %odd = trunc i32 %lane to i1
    %p = select i1 %odd, ptr %flat, ptr null
    %none = icmp eq ptr %p, null
    br i1 %none, label %done, label %use
    use:
    store volatile i32 7, ptr %p
    %seven = load volatile i32, ptr %p
    br label %done
    done:
    %result = phi i32 [1, %entry], [%seven, %use]
    """
    shared = "@s = internal addrspace(3) global [8 x i32] undef"
    check_clean(gpu, kernel(body + STORE_RESULT, before=shared))


def through_a_table(first=""):
    return kernel(f"""
    {first}
    %p = load ptr, {GLOBAL} %b
    %result = load i32, ptr %p
    {STORE_RESULT}
    """)


def test_a_pointer_that_the_host_stored_is_global(gpu):
    assert not used("flat_", gpu, through_a_table())


def test_a_pointer_that_the_kernel_may_have_stored_stays_flat(gpu):
    first = f"""
    {slot("x", "i32")}
    store i32 41, ptr %x
    %place = getelementptr ptr, {GLOBAL} %a, i32 %n
    store ptr %x, {GLOBAL} %place
    """
    memory = np.zeros(16, np.uint32)
    gpu.run(through_a_table(first), [memory, memory, np.int32(0)], block=1)
    assert memory[0] == 41


# Arrays

LEAST = """
define internal ptr @least(ptr %x, ptr %y) {
  %u = load i32, ptr %x
  %v = load i32, ptr %y
  %less = icmp slt i32 %v, %u
  br i1 %less, label %second, label %first
first:
  ret ptr %x
second:
  ret ptr %y
}
"""


def test_a_triangular_nest_that_sorts_by_references_needs_no_memory(gpu):
    body = f"""
    {slot("array", "[6 x i32]")}
    %mine = getelementptr [6 x i32], {GLOBAL} %b, i32 %lane
    %all = load [6 x i32], {GLOBAL} %mine
    store [6 x i32] %all, ptr %array
    br label %outer
    outer:
    %i = phi i32 [0, %entry], [%i1, %next]
    %i1 = add i32 %i, 1
    br label %inner
    inner:
    %j = phi i32 [%i1, %outer], [%j1, %step]
    %more = icmp slt i32 %j, 6
    br i1 %more, label %step, label %next
    step:
    %x = getelementptr inbounds i32, ptr %array, i32 %i
    %y = getelementptr inbounds i32, ptr %array, i32 %j
    %least = call ptr @least(ptr %x, ptr %y)
    %low = load i32, ptr %least
    %u = load i32, ptr %x
    %v = load i32, ptr %y
    %high = call i32 @llvm.smax.i32(i32 %u, i32 %v)
    store i32 %low, ptr %x
    store i32 %high, ptr %y
    %j1 = add i32 %j, 1
    br label %inner
    next:
    %again = icmp slt i32 %i1, 4
    br i1 %again, label %outer, label %done
    done:
    %middle = getelementptr inbounds i32, ptr %array, i32 3
    %result = load i32, ptr %middle
    """
    source = kernel(body + STORE_RESULT, before=LEAST)
    check_clean(gpu, source)
    assert not used(("s_cbranch", "v_cndmask"), gpu, source)


def test_an_iterator_over_a_local_array_is_unrolled(gpu):
    body = f"""
    {slot("array", "[40 x i32]")}
    %mine = getelementptr i32, {GLOBAL} %b, i32 %lane
    %all = load [40 x i32], {GLOBAL} %mine
    store [40 x i32] %all, ptr %array
    %end = getelementptr inbounds i32, ptr %array, i32 40
    br label %test
    test:
    %p = phi ptr [%array, %entry], [%next, %step]
    %result = phi i32 [0, %entry], [%sum, %step]
    %is.end = icmp eq ptr %p, %end
    br i1 %is.end, label %done, label %step
    step:
    %x = load i32, ptr %p
    %tripled = mul i32 %result, 3
    %sum = add i32 %tripled, %x
    %next = getelementptr inbounds i32, ptr %p, i32 1
    br label %test
    done:
    """
    check_clean(gpu, kernel(body + STORE_RESULT))


def copy_of_a_table(length, then=""):
    numbers = ", ".join(f"i32 {k * k + 1}" for k in range(length))
    body = f"""
    {slot("copy", f"[{length} x i32]")}
    call void @llvm.memcpy(ptr align 4 %copy, ptr addrspace(4) align 4 @t, i64 {4 * length}, i1 0)
    {then}
    %index = mul i32 %lane, %n
    %at = getelementptr inbounds i32, ptr %copy, i32 %index
    %result = load i32, ptr %at
    """
    table = f"@t = private addrspace(4) constant [{length} x i32] [{numbers}]"
    return kernel(body + STORE_RESULT, before=table)


@pytest.mark.parametrize("length", [40, 200])
def test_a_copy_of_constant_memory_is_read_at_its_source(gpu, length):
    check_clean(gpu, copy_of_a_table(length))


def test_a_copy_that_is_changed_stays_a_copy(gpu):
    check_against_host(gpu, copy_of_a_table(40, "store i32 %n, ptr %copy"), 8)


def test_the_bytes_of_a_swap_become_dwords(gpu):
    swaps = "".join(
        f"""
        %x{k} = getelementptr inbounds i8, ptr %x, i32 {k}
        %y{k} = getelementptr inbounds i8, ptr %y, i32 {k}
        %u{k} = load i8, ptr %x{k}
        %v{k} = load i8, ptr %y{k}
        store i8 %v{k}, ptr %x{k}
        store i8 %u{k}, ptr %y{k}
        """
        for k in range(4)
    )
    body = f"""
    {slot("array", "[8 x i32]")}
    %all = load [8 x i32], {GLOBAL} %b
    store [8 x i32] %all, ptr %array
    %x = getelementptr inbounds i32, ptr %array, i32 %lane
    %y = getelementptr inbounds i32, ptr %array, i32 %n
    {swaps}
    %third = getelementptr inbounds i32, ptr %array, i32 3
    %result = load i32, ptr %third
    """
    source = kernel(body + STORE_RESULT)
    check_clean(gpu, source)
    assert not used("v_perm", gpu, source)


# Constants


def cascade(length):
    """Each step's branch is decided by the phi of the step before."""
    steps = "".join(
        f"""
        %c{k} = icmp eq i32 %m{k}, {k}
        br i1 %c{k}, label %yes{k}, label %no{k}
        yes{k}:
        br label %join{k}
        no{k}:
        store volatile i32 {k}, {GLOBAL} %p
        br label %join{k}
        join{k}:
        %m{k + 1} = phi i32 [{k + 1}, %yes{k}], [%other, %no{k}]
        """
        for k in range(length)
    )
    return f"""
    define internal i32 @walk(i32 %m0, i32 %other, {GLOBAL} %p) {{
      {steps}
      ret i32 %m{length}
    }}
    """


def test_a_constant_argument_decides_a_long_cascade_of_branches(gpu):
    call = f"%result = call i32 @walk(i32 0, i32 %n, {GLOBAL} %b)"
    source = kernel(call + STORE_RESULT, before=cascade(30))
    check_against_host(gpu, source)
    assert count("store", source) == 1


def test_a_loop_that_cannot_be_reached_is_dropped(gpu):
    endless = """
    define internal i32 @f(i1 %enter) {
    entry:
      br i1 %enter, label %loop, label %done
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %next = add i32 %i, 1
      %stop = icmp eq i32 %next, 77
      br i1 %stop, label %done, label %loop
    done:
      %r = phi i32 [5, %entry], [%next, %loop]
      ret i32 %r
    }
    """
    check_clean(gpu, kernel("%result = call i32 @f(i1 false)" + STORE_RESULT, before=endless))


@pytest.mark.parametrize(
    ("declaration", "also", "loads"),
    [
        ("internal addrspace(1) global i32 5", "", 0),
        ("internal addrspace(1) global i32 0", "", 0),
        ("addrspace(1) global i32 5", "", 1),
        ("internal addrspace(1) externally_initialized global i32 5", "", 1),
        ("internal addrspace(1) global i32 5", f"store i32 %n, {GLOBAL} @g", 1),
        ("internal addrspace(1) global i32 5", f"store {GLOBAL} @g, {GLOBAL} %b", 1),
    ],
)
def test_a_variable_is_constant_only_if_nothing_can_write_it(declaration, also, loads):
    body = f"%result = load i32, {GLOBAL} @g\n{STORE_RESULT}\n{also}"
    source = kernel(body, before=f"@g = {declaration}")
    assert count("load", source) == loads
    memory = np.ones(4, np.uint32)
    GFX1100.run(source, [memory, np.zeros(4, np.uint32), np.int32(9)], block=1)
    assert memory[0] == int(declaration[-1])


def test_a_callback_from_a_constant_table_is_inlined(gpu):
    functions = """
    @table = internal addrspace(1) constant [2 x ptr] [ptr @twice, ptr @square]
    define internal i32 @twice(i32 %x) {
      %r = shl i32 %x, 1
      ret i32 %r
    }
    define internal i32 @square(i32 %x) {
      %r = mul i32 %x, %x
      ret i32 %r
    }
    define internal i32 @apply(i32 %which, i32 %x) {
      %at = getelementptr ptr, ptr addrspace(1) @table, i32 %which
      %f = load ptr, ptr addrspace(1) %at
      %r = call i32 %f(i32 %x)
      ret i32 %r
    }
    """
    call = "%result = call i32 @apply(i32 1, i32 %lane)"
    check_clean(gpu, kernel(call + STORE_RESULT, before=functions))


# The inliner's costs


def many_calls(sites, attribute=""):
    steps = "".join(
        f"%s{k} = mul i32 %x{k}, %x{k}\n%x{k + 1} = xor i32 %s{k}, %y\n" for k in range(1100)
    )
    callee = f"define internal i32 @f(i32 %x0, i32 %y) {attribute} {{\n{steps} ret i32 %x1100\n}}"
    calls = "".join(f"%r{k + 1} = call i32 @f(i32 %r{k}, i32 %n)\n" for k in range(sites))
    body = f"%r0 = add i32 %lane, 1\n{calls}%result = add i32 %r{sites}, 0"
    return kernel(body + STORE_RESULT, before=callee)


@pytest.mark.parametrize(
    ("sites", "attribute", "calls"), [(3, "", 0), (10, "", 10), (10, "alwaysinline", 0)]
)
def test_a_large_function_with_many_callers_stays_a_call(sites, attribute, calls):
    source = many_calls(sites, attribute)
    assert sum(n.op == "call" for n in GFX1100.after("inline", source).nodes) == calls
    check_against_host(GFX1100, source, 4)


def test_a_callee_is_copied_without_its_allocas():
    callee = f"""
    define internal i32 @f(i32 %x) {{
      {slot("v", "i32")}
      store i32 %x, ptr %v
      %r = load i32, ptr %v
      ret i32 %r
    }}
    """
    source = kernel("%result = call i32 @f(i32 %n)" + STORE_RESULT, before=callee)
    assert [n.op for n in GFX1100.after("inline", source).nodes].count("load") == 0
    kept = GFX1100.after("inline", source, disable=["promote-allocas"])
    assert [n.op for n in kept.nodes].count("load") == 1
