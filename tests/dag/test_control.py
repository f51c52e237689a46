"""Inlining, and the simplification and normalization of the CFG."""

import random

import numpy as np
import pytest

from tests.support import GFX1100, Snippet
from tests.support.host import run_on_host


def count(op, source, after="normalize-cfg"):
    return sum(n.op == op for n in GFX1100.after(after, source).nodes)


def kernel(body):
    return f"""
    define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {{
    entry:
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %from = getelementptr i32, ptr addrspace(1) %in, i32 %lane
      %to = getelementptr i32, ptr addrspace(1) %out, i32 %lane
      %x = load i32, ptr addrspace(1) %from
      {body}
    }}
    """


def check_against_host(gpu, source, **settings):
    values = np.random.default_rng(1).integers(0, 1 << 32, 512, np.uint32)
    got, wanted = np.zeros(512, np.uint32), np.zeros(512, np.uint32)
    run_on_host(source, "k", [wanted, values], 1, 64)
    gpu.run(source, [got, values], **settings)
    assert wanted.any()
    np.testing.assert_array_equal(got, wanted)


CALLEES = """
define internal {i32, i64} @split(i32 %v) noinline {
entry:
  %odd = trunc i32 %v to i1
  br i1 %odd, label %early, label %loop
early:
  ret {i32, i64} {i32 7, i64 -1}
loop:
  %rest = phi i32 [%v, %entry], [%less, %loop]
  %steps = phi i64 [0, %entry], [%more, %loop]
  %less = lshr i32 %rest, 3
  %more = add i64 %steps, 1
  %again = icmp ugt i32 %less, 100
  br i1 %again, label %loop, label %late
late:
  %first = insertvalue {i32, i64} poison, i32 %less, 0
  %both = insertvalue {i32, i64} %first, i64 %more, 1
  ret {i32, i64} %both
}

define internal i32 @mix(i32 %v) {
  %own = alloca i32, addrspace(5)
  %pair = call {i32, i64} @split(i32 %v)
  %low = extractvalue {i32, i64} %pair, 0
  %high = extractvalue {i32, i64} %pair, 1
  store volatile i32 %low, ptr addrspace(5) %own
  %short = trunc i64 %high to i32
  %back = load volatile i32, ptr addrspace(5) %own
  %product = mul i32 %back, %short
  %sum = add i32 %product, %v
  ret i32 %sum
}
"""


@pytest.mark.parametrize("opt_level", [0, 2])
def test_calls_are_inlined_with_frames_of_their_own(gpu, opt_level):
    body = """
      %kept = alloca i32, addrspace(5)
      store volatile i32 %x, ptr addrspace(5) %kept
      %once = call i32 @mix(i32 %x)
      %twice = call i32 @mix(i32 %once)
      %same = load volatile i32, ptr addrspace(5) %kept
      %r = xor i32 %twice, %same
      store i32 %r, ptr addrspace(1) %to
      ret void
    """
    check_against_host(gpu, CALLEES + kernel(body), opt_level=opt_level)


def diamond(work):
    body = f"""
          %less = icmp slt i32 %a, %b
          br i1 %less, label %yes, label %no
        yes:
          %one = {work}
          br label %join
        no:
          %other = xor i32 %a, 5
          br label %join
        join:
          %r = phi i32 [%one, %yes], [%other, %no]
    """
    return Snippet(body, "i32", a="i32", b="i32")


@pytest.mark.parametrize(("work", "branches"), [("sub i32 %a, %b", 0), ("udiv i32 %a, %b", 1)])
def test_only_cheap_arms_become_selects(gpu, work, branches):
    gpu.check(diamond(work), b=[1, 7, -3])
    assert count("branch", diamond(work)) == branches


@pytest.mark.parametrize("outer", ["label %second, label %join", "label %join, label %second"])
@pytest.mark.parametrize("inner", ["label %both, label %join", "label %join, label %both"])
def test_short_circuits_become_one_branch(gpu, outer, inner):
    source = kernel(f"""
          %odd = trunc i32 %x to i1
          br i1 %odd, {outer}
        second:
          %negative = icmp slt i32 %x, 0
          br i1 %negative, {inner}
        both:
          store volatile i32 9, ptr addrspace(1) %to
          br label %join
        join:
          %r = phi i32 [1, %entry], [2, %second], [3, %both]
          %beside = getelementptr i32, ptr addrspace(1) %to, i32 64
          store i32 %r, ptr addrspace(1) %beside
          ret void
    """)
    check_against_host(gpu, source)
    assert count("branch", source) == 1


def gates(*steps):
    """A step is the bit of %x that gates it, and what it does; values are summed at the end."""
    lines, previous = ["%v0 = and i32 %x, 7"], "entry"
    for i, (bit, action) in enumerate(steps, 1):
        index, base = (
            f"%v{i - 1}" if action == "chase" else i,
            "%to" if "out" in action else "%from",
        )
        lines += [
            f"%bit{i} = and i32 %x, {1 << bit}",
            f"%c{i} = icmp ne i32 %bit{i}, 0",
            f"%row{i} = and i32 {index}, {1 if 'out' in action else 7}",
            f"%at{i} = getelementptr [64 x i32], ptr addrspace(1) {base}, i32 %row{i}",
            f"br i1 %c{i}, label %arm{i}, label %join{i}",
            f"arm{i}:",
            f"store i32 {i}, ptr addrspace(1) %at{i}\n %got{i} = add i32 %x, {i}"
            if action == "store out"
            else f"%got{i} = load i32, ptr addrspace(1) %at{i}",
            f"br label %join{i}",
            f"join{i}:",
            f"%v{i} = phi i32 [%got{i}, %arm{i}], [{i}, %{previous}]",
            f"%sum{i} = add i32 %v{i}, {f'%sum{i - 1}' if i > 1 else 0}",
        ]
        previous = f"join{i}"
    lines += [
        "%total = getelementptr i32, ptr addrspace(1) %to, i32 128",
        f"store i32 %sum{len(steps)}, ptr addrspace(1) %total",
    ]
    return kernel("\n".join([*lines, "ret void"]))


@pytest.mark.parametrize(
    ("source", "branches"),
    [
        (gates((0, "load"), (1, "load"), (0, "load"), (1, "load"), (0, "load")), 2),
        (gates((0, "store out"), (0, "store out"), (0, "load out")), 1),
        (gates((0, "load"), (1, "load"), (0, "chase")), 3),
        (gates((0, "load"), (1, "store out"), (2, "load"), (0, "load out")), 4),
        (gates((0, "load"), (1, "load out"), (2, "load"), (0, "store out")), 4),
    ],
    ids=["interleaved", "neighbours", "dependent", "load-after-store", "store-after-load"],
)
def test_gates_on_one_condition_merge_where_they_may(gpu, source, branches):
    check_against_host(gpu, source)
    assert count("branch", source) == branches


def tangle(seed):
    """Arbitrary edges, so loops nest, overlap and have many entries and exits. Fuel ends them."""
    rng = random.Random(seed)
    size = rng.randint(3, 9)
    lines = [
        "%state = alloca i32, addrspace(5)",
        "%fuel = alloca i32, addrspace(5)",
        "store i32 %x, ptr addrspace(5) %state",
        "store i32 0, ptr addrspace(5) %fuel",
        "%odd = trunc i32 %x to i1",
        f"br i1 %odd, label %b0, label %b{rng.randrange(size)}",
    ]
    for i in range(size):
        forward = rng.randint(i + 1, size)
        lines += [
            f"b{i}:",
            f"%old{i} = load i32, ptr addrspace(5) %state",
            f"%used{i} = load i32, ptr addrspace(5) %fuel",
            f"%scaled{i} = mul i32 %old{i}, {2 * rng.getrandbits(30) + 1}",
            f"%new{i} = add i32 %scaled{i}, %used{i}",
            f"%spent{i} = add i32 %used{i}, 1",
            f"store i32 %new{i}, ptr addrspace(5) %state",
            f"store i32 %spent{i}, ptr addrspace(5) %fuel",
            f"%wish{i} = icmp slt i32 {rng.choice([f'%new{i}', f'%used{i}'])}, 9",
            f"%able{i} = icmp ult i32 %used{i}, 30",
            f"%go{i} = and i1 %wish{i}, %able{i}",
            f"br i1 %go{i}, label %b{rng.randrange(size)}, label %b{forward}",
        ]
    lines += [f"b{size}:", "%r = load i32, ptr addrspace(5) %state"]
    return kernel("\n".join([*lines, "store i32 %r, ptr addrspace(1) %to", "ret void"]))


@pytest.mark.parametrize("seed", range(24))
def test_tangled_control_flow(gpu, seed):
    check_against_host(gpu, tangle(seed), disable=["simplify-cfg"] * (seed % 2))


@pytest.mark.parametrize("seed", range(24))
def test_the_normal_form(seed):
    blocks = GFX1100.after("normalize-cfg", tangle(seed)).blocks
    assert [block.index for block in blocks if not block.successors] == [len(blocks) - 1]
    for block in blocks:
        sources = [blocks[i] for i in block.predecessors]
        assert len(sources) < 2 or all(len(source.successors) == 1 for source in sources)
        if any(source.index >= block.index for source in sources):
            assert sorted(source.index >= block.index for source in sources) == [False, True]


@pytest.mark.parametrize("opt_level", [0, 2])
def test_early_returns_endless_loops_and_unreachable_ends(gpu, opt_level):
    body = """
          %low = and i32 %x, 3
          switch i32 %lane, label %usual [i32 100, label %spin
                                          i32 101, label %never]
        spin:
          store volatile i32 1, ptr addrspace(1) %to
          br label %spin
        never:
          store volatile i32 2, ptr addrspace(1) %to
          unreachable
        usual:
          %zero = icmp eq i32 %low, 0
          br i1 %zero, label %early, label %late
        early:
          ret void
        late:
          store i32 %low, ptr addrspace(1) %to
          ret void
    """
    check_against_host(gpu, kernel(body), opt_level=opt_level)


def test_no_branch_is_left_that_leads_only_to_unreachable_code(gpu):
    body = """
          %low = urem i32 %x, 3
          switch i32 %low, label %on [i32 4, label %shared  i32 9, label %shared
                                      i32 6, label %shared  i32 7, label %never]
        shared:
          br label %never
        never:
          unreachable
        on:
          store i32 %low, ptr addrspace(1) %to
          ret void
    """
    source = kernel(body)
    assert count("branch", source, after="simplify-cfg.1") == 0
    check_against_host(gpu, source)


def test_the_order_of_the_functions_in_the_text_does_not_change_the_code(gpu):
    helper = """define internal float @helper(float %a, float %b) {
      %square = fmul float %a, %a
      %r = fadd float %square, %b
      ret float %r
    }
    """
    loads = "".join(
        f"""%p{i} = getelementptr float, ptr addrspace(1) %at, i32 {100 * i}
        %x{i} = load volatile float, ptr addrspace(1) %p{i}
        %sum{i + 1} = call float @helper(float %x{i}, float %sum{i})
        """
        for i in range(6)
    )
    caller = f"""define amdgpu_kernel void @k(ptr addrspace(1) %at, float %sum0) {{
      {loads}
      store float %sum6, ptr addrspace(1) %at
      ret void
    }}
    """
    assert gpu.compile(helper + caller).binary == gpu.compile(caller + helper).binary
