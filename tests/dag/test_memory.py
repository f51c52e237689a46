"""Address spaces, allocas, redundant and adjacent accesses, and invariant loads."""

import random

import pytest

from tests.support import GFX942, GFX1100, Snippet
from tests.support.small_kernels import GLOBAL, check_against_host, count, kernel, used

BARRIER = """
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
"""


# Address spaces


def walk(other):
    """A flat pointer that starts in LDS or at `other`, and moves on in a loop."""
    return kernel(
        f"""
          %lds = addrspacecast ptr addrspace(3) @one to ptr
          %other = addrspacecast {other} to ptr
          %odd = trunc i32 %lane to i1
          %base = select i1 %odd, ptr %lds, ptr %other
          %own = getelementptr [4 x i32], ptr %base, i32 %lane
          br label %loop
        loop:
          %p = phi ptr [%own, %entry], [%q, %loop]
          %end = getelementptr i32, ptr %own, i32 %n
          %q = getelementptr i32, ptr %p, i32 1
          store volatile i32 %lane, ptr %p
          %more = icmp ne ptr %q, %end
          br i1 %more, label %loop, label %done
        done:
          %r = load volatile i32, ptr %p
          %to = getelementptr i32, {GLOBAL} %a, i32 %lane
          store i32 %r, {GLOBAL} %to
        """,
        before="@one = addrspace(3) global [256 x i32] undef\n"
        "@two = addrspace(3) global [256 x i32] undef",
    )


@pytest.mark.parametrize(
    ("other", "is_flat"), [("ptr addrspace(3) @two", False), (f"{GLOBAL} %b", True)]
)
def test_spaces_are_found_through_selects_and_phis(gpu, other, is_flat):
    check_against_host(gpu, walk(other), block=64)
    assert bool(used("flat", gpu, walk(other))) == is_flat


def test_pointers_kept_in_allocas(gpu):
    source = kernel(f"""
      %slot = alloca ptr
      %flat = addrspacecast {GLOBAL} %a to ptr
      store ptr %flat, ptr %slot
      %back = load ptr, ptr %slot
      %to = getelementptr i32, ptr %back, i32 %lane
      store i32 %n, ptr %to
    """)
    check_against_host(gpu, source, block=64)
    assert not used(("flat", "scratch"), gpu, source)


# Allocas and runs of accesses

TYPES = {"i8": 1, "i16": 2, "i32": 4, "i64": 8, "<2 x i16>": 4, "<4 x i32>": 16}


def accesses(rng, bases, number, span, types=tuple(TYPES)):
    """Loads and stores of mixed widths that overlap. Each load ends up in %h<number>."""
    lines = ["%h0 = zext i32 %n to i128"]
    for i in range(1, number + 1):
        type_, (pointer, base) = rng.choice(types), rng.choice(bases)
        size = TYPES[type_]
        offset, bits = rng.randrange(0, span - size + 1, min(size, 4)), f"i{8 * size}"
        resize = {True: ("bitcast",) * 2, False: ("trunc", "zext")}[size == 16]
        lines.append(f"%p{i} = getelementptr i8, {pointer} {base}, i32 {offset}")
        if rng.random() < 0.5:
            lines += [
                f"%h{i} = xor i128 %h{i - 1}, {rng.getrandbits(127)}",
                f"%t{i} = {resize[0]} i128 %h{i} to {bits}",
                f"%v{i} = bitcast {bits} %t{i} to {type_}",
                f"store {type_} %v{i}, {pointer} %p{i}, align {min(size, 4)}",
            ]
        else:
            lines += [
                f"%v{i} = load {type_}, {pointer} %p{i}, align {min(size, 4)}",
                f"%t{i} = bitcast {type_} %v{i} to {bits}",
                f"%w{i} = {resize[1]} {bits} %t{i} to i128",
                f"%h{i} = add i128 %h{i - 1}, %w{i}",
            ]
    lines += [
        f"%result = getelementptr i8, {GLOBAL} %a, i32 512",
        f"store i128 %h{number}, {GLOBAL} %result, align 4",
    ]
    return "\n".join(lines)


def filled(pointer, name):
    return f"""
      %start = load <8 x i32>, {GLOBAL} %b, align 4
      store <8 x i32> %start, {pointer} {name}, align 4
    """


@pytest.mark.parametrize("seed", range(10))
def test_allocas_with_accesses_of_mixed_widths(seed):
    private = "ptr addrspace(5)"
    body = accesses(random.Random(seed), [(private, "%own")], 24, 32)
    source = kernel("%own = alloca [8 x i32], addrspace(5)" + filled(private, "%own") + body)
    check_against_host(GFX1100, source)
    assert not used("scratch", GFX1100, source)


@pytest.mark.parametrize("seed", range(30))
def test_overlapping_accesses_keep_their_order(seed):
    rng = random.Random(seed)
    lds = "ptr addrspace(3)"
    bases = [(GLOBAL, "%a"), (GLOBAL, "%b"), (lds, "@lds")][: 1 + seed % 3]
    types = rng.sample(list(TYPES), rng.randint(1, 3))
    source = kernel(
        filled(lds, "@lds") + accesses(rng, bases, 30, 32, types),
        before="@lds = addrspace(3) global [8 x i32] undef, align 16",
    )
    check_against_host((GFX942, GFX1100)[seed % 2], source, shared=True)


@pytest.mark.parametrize(
    ("type_", "length", "in_scratch"),
    [("i32", 8, False), ("i8", 16, False), ("i64", 4, False), ("i32", 64, True)],
)
def test_small_arrays_with_variable_indices(gpu, type_, length, in_scratch):
    initial = ", ".join(f"{type_} {2 * k}" for k in range(length))
    body = f"""
      %array = alloca [{length} x {type_}], addrspace(5)
      store [{length} x {type_}] [{initial}], ptr addrspace(5) %array
      %to = getelementptr {type_}, ptr addrspace(5) %array, i32 %i
      store {type_} 1, ptr addrspace(5) %to
      %from = getelementptr {type_}, ptr addrspace(5) %array, i32 %j
      %r = load {type_}, ptr addrspace(5) %from
    """
    snippet, indices = Snippet(body, type_, i="i32", j="i32"), [0, 1, 2, length - 1]
    gpu.check(snippet, lambda i, j: 1 if i == j else 2 * j, i=indices, j=indices)
    assert bool(used("scratch", gpu, snippet)) == in_scratch


def copies(pointer, base, alignment):
    """Four dwords, loaded in a shuffled order and stored elsewhere."""
    order = (2, 0, 3, 1)
    lines = [f"%row = mul nsw i32 %lane, {alignment // 4}"]
    for k in order:
        lines += [
            f"%i{k} = add nsw i32 %row, {k}",
            f"%from{k} = getelementptr i32, {pointer} {base}, i32 %i{k}",
            f"%v{k} = load i32, {pointer} %from{k}",
        ]
    for k in order:
        lines += [
            f"%to{k} = getelementptr [4 x i32], {GLOBAL} %a, i32 %lane, i32 {3 - k}",
            f"store i32 %v{k}, {GLOBAL} %to{k}",
        ]
    return kernel("\n".join(lines), before="@lds = addrspace(3) global [256 x i32] undef, align 16")


def test_adjacent_global_accesses_merge(gpu):
    source = copies(GLOBAL, "%b", 4)
    check_against_host(gpu, source, block=64)
    assert sum(used("global", gpu, source).values()) == 2


@pytest.mark.parametrize(
    ("alignment", "loads"),
    [(4, {"ds_read2_b32": 2}), (8, {"ds_read2_b64": 1}), (16, {"ds_read_b128": 1})],
)
def test_lds_accesses_merge_as_far_as_their_alignment_allows(alignment, loads):
    assert used("ds", GFX942, copies("ptr addrspace(3)", "@lds", alignment)) == loads


# Loads whose values are known


def reload(between, noalias):
    body = f"""
      %first = load i32, {GLOBAL} %a
      {between}
      %second = load i32, {GLOBAL} %a
      %r = mul i32 %first, %second
      %to = getelementptr i32, {GLOBAL} %a, i32 9
      store i32 %r, {GLOBAL} %to
    """
    return kernel(body, noalias)


@pytest.mark.parametrize(
    ("between", "noalias", "loads"),
    [
        ("", False, 1),
        (f"store i32 5, {GLOBAL} %a", False, 1),
        (f"store i32 5, {GLOBAL} %b", True, 1),
        (f"store i32 5, {GLOBAL} %b", False, 2),
        (f"store i8 5, {GLOBAL} %a", False, 2),
        ("fence acquire", False, 2),
    ],
)
def test_a_load_is_repeated_only_if_memory_may_have_changed(between, noalias, loads):
    check_against_host(GFX1100, reload(between, noalias), shared=not noalias)
    assert count("load", reload(between, noalias)) == loads


def loop_over(target, noalias):
    """Reads %b before and in a loop that then stores to `target`."""
    body = f"""
          %before = load i32, {GLOBAL} %b
          %far = getelementptr i32, {GLOBAL} %b, i32 32
          br label %loop
        loop:
          %i = phi i32 [0, %entry], [%next, %loop]
          %sum = phi i32 [%before, %entry], [%total, %loop]
          %again = load i32, {GLOBAL} %b
          %other = load i32, {GLOBAL} %far
          %both = xor i32 %again, %other
          %total = add i32 %sum, %both
          %to = getelementptr [32 x i32], {GLOBAL} {target}, i32 %i
          store i32 %total, {GLOBAL} %to
          %next = add i32 %i, 1
          %more = icmp slt i32 %next, %n
          br i1 %more, label %loop, label %done
        done:
    """
    return kernel(body, noalias)


@pytest.mark.parametrize(
    ("target", "noalias", "in_loop"), [("%a", True, 0), ("%a", False, 2), ("%b", True, 2)]
)
def test_loads_leave_a_loop_that_cannot_change_them(gpu, target, noalias, in_loop):
    source = loop_over(target, noalias)
    check_against_host(gpu, source, shared=not noalias)
    [loop] = [b for b in gpu.after("hoist-loads", source).blocks if b.index in b.successors]
    assert sum(n.op == "load" for n in loop.nodes) == in_loop


@pytest.mark.parametrize(("source_of_copy", "stores"), [("7", 1), ("%seen", 2)])
def test_a_store_that_nothing_can_see_goes(source_of_copy, stores):
    load = f"%seen = load i32, {GLOBAL} %b" if source_of_copy == "%seen" else ""
    source = kernel(f"""
      store i32 1, {GLOBAL} %a
      {load}
      %sum = add i32 {source_of_copy}, 1
      store i32 %sum, {GLOBAL} %a
    """)
    check_against_host(GFX1100, source, shared=True)
    assert count("store", source) == stores


def test_loads_from_constant_tables_fold():
    source = kernel(
        f"""
          %at = getelementptr i16, ptr addrspace(4) @table, i32 1
          %r = load i32, ptr addrspace(4) %at, align 2
          store i32 %r, {GLOBAL} %a
        """,
        before="@table = addrspace(4) constant [4 x i16] [i16 1, i16 2, i16 -3, i16 4]",
    )
    check_against_host(GFX1100, source)
    assert count("load", source) == 0


STORE_B = f"store i32 %lane, {GLOBAL} %b"
STORE_IN_A = f"%own = getelementptr i32, {GLOBAL} %a, i32 %lane\n store i32 1, {GLOBAL} %own"


@pytest.mark.parametrize(
    ("before", "after", "noalias", "is_scalar"),
    [
        ("", STORE_B, False, True),
        (STORE_B, "", False, False),
        (STORE_B, "", True, True),
        (STORE_IN_A, "", True, False),
        (BARRIER, "", True, True),
        (BARRIER, STORE_IN_A, True, False),
        ("fence acquire", "", True, True),
        ("fence acquire", "", False, False),
        (f"%old = atomicrmw add {GLOBAL} %b, i32 1 monotonic", "", False, False),
        ("br label %loop\nloop:", f"{STORE_IN_A}\n br i1 %more, label %loop, label %end\nend:",
         True, False),
    ],
)  # fmt: skip
def test_scalar_loads_only_of_what_nothing_can_have_written(before, after, noalias, is_scalar):
    body = f"""
      {before}
      %x = load i32, {GLOBAL} %a
      %more = icmp eq i32 %x, %n
      store volatile i32 %x, ptr addrspace(3) @sink
      {after}
    """
    source = kernel(body, noalias, before="@sink = addrspace(3) global i32 undef")
    assert bool(used("global_load", GFX1100, source)) != is_scalar
