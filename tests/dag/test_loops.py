"""Rotation, unrolling, and the bounds of counters."""

import itertools
import operator

import numpy as np
import pytest

from tests.support import GFX942, GFX1100, Snippet

RELATIONS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}


def top_tested(first, predicate, bound, step, type_="i32", **inputs):
    """A loop that hashes its counter, which shows every value that the counter takes."""
    widen = "bitcast" if type_ == "i32" else "sext"
    return Snippet(
        f"""
          br label %head
        head:
          %i = phi {type_} [{first}, %entry], [%next, %body]
          %h = phi i32 [%a, %entry], [%mixed, %body]
          %more = icmp {predicate} {type_} %i, {bound}
          %wide = {widen} {type_} %i to i32
          br i1 %more, label %body, label %done
        body:
          %scaled = mul i32 %h, 31
          %high = ashr i32 %wide, 3
          %both = xor i32 %wide, %high
          %mixed = xor i32 %scaled, %both
          %next = add {type_} %i, {step}
          br label %head
        done:
          %r = add i32 %h, %wide
        """,
        "i32",
        a="i32",
        **inputs,
    )


def terminates(first, predicate, bound, step):
    """Of an 8-bit counter."""
    bias = 128 * (predicate[0] == "s")
    holds = RELATIONS.get(predicate[1:], operator.ne)
    return not all(holds((first + k * step + bias) % 256, (bound + bias) % 256) for k in range(256))


def branches(gpu, source, **settings):
    return sum(n.op == "branch" for n in gpu.after("normalize-cfg", source, **settings).nodes)


@pytest.mark.parametrize("predicate", ["ne", *map("".join, itertools.product("us", RELATIONS))])
def test_trip_counts_of_counters_that_may_wrap(predicate):
    ranges = [(0, 10), (10, 0), (-5, 4), (4, -5), (120, 127), (-120, -128), (-9, -1), (7, 7)]
    for (first, bound), step in itertools.product(ranges, (1, 3, -1, -3)):
        if terminates(first, predicate, bound, step):
            GFX1100.check(top_tested(first, predicate, bound, step, "i8"), a=[5])


@pytest.mark.parametrize("trips", [0, 1, 2, 7, 64, 250, 251, 1000])
@pytest.mark.parametrize("budget", [0, 300])
def test_constant_trip_counts(gpu, trips, budget):
    gpu.check(top_tested(0, "ult", trips, 1), options={"unroll_budget": budget})


@pytest.mark.parametrize("kind", ["i32", "uniform i32"])
@pytest.mark.parametrize(("predicate", "step"), [("ult", 1), ("slt", 1), ("sle", 4), ("ne", 1)])
def test_variable_trip_counts(gpu, kind, predicate, step):
    gpu.check(top_tested(0, predicate, "%n", step, n=kind), a=[3], n=[0, 1, 2, 9, 40])


def test_a_short_loop_disappears():
    loop = top_tested(0, "ult", 8, 1)
    assert branches(GFX1100, loop) == 0
    assert branches(GFX1100, loop, options={"unroll_budget": 0}) == 1


@pytest.mark.parametrize(
    ("loop", "better", "worse"),
    [
        (top_tested(0, "ult", 1000, 1), [], ["unroll-loops"]),
        (top_tested(0, "ult", 1000, 1), ["unroll-loops"], ["unroll-loops", "rotate-loops"]),
    ],
    ids=["partial-unrolling", "rotation"],
)
def test_fewer_instructions_run(loop, better, worse):
    def executed(disable):
        arrays = [np.zeros(64, np.uint32), np.zeros(64, np.uint32)]
        return GFX942.run(loop, arrays, disable=disable).instructions

    assert executed(better) < executed(worse)


@pytest.mark.parametrize("trips", [1, 2, 5, 300])
def test_phis_that_feed_each_other(gpu, trips):
    body = f"""
          br label %head
        head:
          %i = phi i32 [0, %entry], [%next, %body]
          %x = phi i32 [%a, %entry], [%y, %body]
          %y = phi i32 [1, %entry], [%z, %body]
          %z = phi i32 [2, %entry], [%sum, %body]
          %more = icmp slt i32 %i, {trips}
          br i1 %more, label %body, label %done
        body:
          %sum = add i32 %x, %i
          %next = add i32 %i, 1
          br label %head
        done:
          %xy = mul i32 %x, %y
          %r = sub i32 %xy, %z
    """
    gpu.check(Snippet(body, "i32", a="i32"))


NEST = Snippet(
    """
      %array = alloca [48 x i32], addrspace(5)
      br label %rows
    rows:
      %row = phi i32 [0, %entry], [%next_row, %row_done]
      %sum = phi i32 [%a, %entry], [%inner, %row_done]
      %more_rows = icmp ult i32 %row, 4
      br i1 %more_rows, label %row_start, label %done
    row_start:
      br label %columns
    columns:
      %column = phi i32 [0, %row_start], [%next_column, %cell]
      %inner = phi i32 [%sum, %row_start], [%mixed, %cell]
      %more_columns = icmp ult i32 %column, 12
      br i1 %more_columns, label %cell, label %row_done
    cell:
      %at = getelementptr [12 x i32], ptr addrspace(5) %array, i32 %row, i32 %column
      %mixed = mul i32 %inner, %a
      store i32 %mixed, ptr addrspace(5) %at
      %next_column = add i32 %column, 1
      br label %columns
    row_done:
      %next_row = add i32 %row, 1
      br label %rows
    done:
      %chosen = getelementptr i32, ptr addrspace(5) %array, i32 29
      %r = load i32, ptr addrspace(5) %chosen
    """,
    "i32",
    a="i32",
)


def test_unrolling_a_nest_frees_its_array(gpu):
    gpu.check(NEST, lambda a: a**31)
    assert not any(name.startswith("scratch") for name in gpu.mnemonics(NEST))


def test_a_body_with_branches_and_an_early_exit(gpu):
    for leaves in ("false", "%odd"):
        body = f"""
              %cell = alloca i32, addrspace(5)
              store volatile i32 0, ptr addrspace(5) %cell
              br label %loop
            loop:
              %i = phi i32 [0, %entry], [%next, %latch]
              %shifted = lshr i32 %a, %i
              %odd = trunc i32 %shifted to i1
              br i1 %odd, label %record, label %latch
            record:
              store volatile i32 %i, ptr addrspace(5) %cell
              br i1 {leaves}, label %done, label %latch
            latch:
              %next = add i32 %i, 1
              %more = icmp ne i32 %next, 6
              br i1 %more, label %loop, label %done
            done:
              %last = load volatile i32, ptr addrspace(5) %cell
              %tens = mul i32 %i, 10
              %r = add i32 %tens, %last
        """
        gpu.check(Snippet(body, "i32", a="i32"), a=range(64))


def test_a_ballot_in_a_rotated_loop_sees_only_the_lanes_still_in_it(gpu):
    mask = f"i{gpu.wave_size}"
    body = f"""
          br label %head
        head:
          %i = phi i32 [0, %entry], [%next, %body]
          %sum = phi {mask} [0, %entry], [%more_lanes, %body]
          %more = icmp ult i32 %i, %a
          br i1 %more, label %body, label %done
        body:
          %active = call {mask} @llvm.amdgcn.ballot.{mask}(i1 true)
          %lanes = call {mask} @llvm.ctpop.{mask}({mask} %active)
          %more_lanes = add {mask} %sum, %lanes
          %next = add i32 %i, 1
          br label %head
        done:
          %all = call {mask} @llvm.amdgcn.ballot.{mask}(i1 true)
          %r = xor {mask} %sum, %all
    """
    quarter = gpu.wave_size // 4
    gpu.check(
        Snippet(body, mask, a="i32"),
        lambda a: ~sum(quarter * (3 - i) for i in range(a)),
        a=range(4),
    )
