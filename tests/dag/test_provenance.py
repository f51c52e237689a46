"""Pointers that stray from their objects, and pointers that are made from integers."""

import numpy as np
import pytest

from tests.large_inputs import kernel
from tests.support import GFX1100

LDS = "@a = internal addrspace(3) global [16 x i32] poison, align 4"
ARRAYS = {
    "lds": "%first = addrspacecast ptr addrspace(3) @a to ptr",
    "private": """%a = alloca [16 x i32], addrspace(5)
        %first = addrspacecast ptr addrspace(5) %a to ptr""",
}


def run(gpu, body, u, **settings):
    """The body computes the i32 %r."""
    out = np.zeros(1, np.uint32)
    source = kernel([body, "store i32 %r, ptr addrspace(1) %p"], LDS)
    gpu.run(source, [out, np.uint32(u)], block=1, **settings)
    return out[0]


def walk(array, start, stop, step, promise=""):
    return f"""{ARRAYS[array]}
        %start = getelementptr {promise} i8, ptr %first, i32 {start}
        %stop = getelementptr {promise} i8, ptr %first, i32 {stop}
        br label %test
        test:
        %at = phi ptr [%start, %entry], [%following, %body]
        %r = phi i32 [0, %entry], [%next, %body]
        %more = icmp ne ptr %at, %stop
        br i1 %more, label %body, label %done
        body:
        store volatile i8 1, ptr %at
        %next = add i32 %r, 1
        %following = getelementptr {promise} i8, ptr %at, i64 {step}
        br label %test
        done:"""


@pytest.mark.parametrize("step", [1, 4])
@pytest.mark.parametrize("array", ARRAYS)
def test_a_flat_pointer_walks_to_just_before_its_array(gpu, array, step):
    body = walk(array, "%u", -step, -step)
    assert run(gpu, body, 20) == 20 // step + 1
    assert not gpu.mnemonics(kernel([body], LDS)).keys() & {"flat_store_b8", "flat_store_byte"}


@pytest.mark.parametrize(("promise", "wide_phis"), [("inbounds", False), ("", True)])
def test_only_a_pointer_that_may_stray_keeps_its_flat_phi(promise, wide_phis):
    source = kernel([walk("lds", 0, "%u", 4, promise)], LDS)
    nodes = GFX1100.after("normalize-cfg", source).nodes
    assert any(n.op == "phi" and n.bits == 64 for n in nodes) == wide_phis


@pytest.mark.parametrize("back", [1, 64])
@pytest.mark.parametrize("array", ARRAYS)
def test_a_stray_pointer_comes_back_through_a_choice_of_spaces(gpu, array, back):
    body = f"""{ARRAYS[array]}
        %before = getelementptr i8, ptr %first, i64 -{back}
        %second = getelementptr i8, ptr %before, i64 4
        %is_one = icmp eq i32 %u, 1
        br i1 %is_one, label %side, label %join
        side:
        store volatile i32 0, ptr addrspace(1) %p
        br label %join
        join:
        %stray = phi ptr [%before, %entry], [%second, %side]
        %global = addrspacecast ptr addrspace(1) %p to ptr
        %is_two = icmp eq i32 %u, 2
        %either = select i1 %is_two, ptr %global, ptr %stray
        %at = getelementptr i8, ptr %either, i64 {back}
        store i32 7, ptr %at
        %r = load i32, ptr %first"""
    assert run(gpu, body, 0) == 7


@pytest.mark.parametrize("opt_level", [0, 2])
@pytest.mark.parametrize("detour", ["add i32 %reached, 0", "xor i32 %twice, %u"])
def test_a_pointer_from_an_integer_reaches_another_object(gpu, detour, opt_level):
    body = f"""%a = alloca [64 x i32], addrspace(5)
        %b = alloca [64 x i32], addrspace(5)
        %a_bits = ptrtoint ptr addrspace(5) %a to i32
        %b_bits = ptrtoint ptr addrspace(5) %b to i32
        %distance = sub i32 %b_bits, %a_bits
        %moved = getelementptr i8, ptr addrspace(5) %a, i32 %distance
        %reached = ptrtoint ptr addrspace(5) %moved to i32
        %twice = xor i32 %reached, %u
        %bits = {detour}
        %at = inttoptr i32 %bits to ptr addrspace(5)
        store i32 1, ptr addrspace(5) %b
        store i32 2, ptr addrspace(5) %at
        %r = load i32, ptr addrspace(5) %b"""
    assert run(gpu, body, 5, opt_level=opt_level) == 2


def test_a_pointer_from_an_integer_reaches_another_space(gpu):
    body = f"""{ARRAYS["lds"]}
        %global = addrspacecast ptr addrspace(1) %p to ptr
        %from = ptrtoint ptr %first to i64
        %to = ptrtoint ptr %global to i64
        %distance = sub i64 %to, %from
        %moved = getelementptr i8, ptr %first, i64 %distance
        %bits = ptrtoint ptr %moved to i64
        %at = inttoptr i64 %bits to ptr
        store i32 %u, ptr %at
        %r = load i32, ptr addrspace(1) %p"""
    assert run(gpu, body, 9) == 9


def test_neighbours_that_are_reached_through_integers_still_merge():
    body = """%bits = ptrtoint ptr addrspace(1) %p to i64
        %more_bits = add i64 %bits, 4
        %one = inttoptr i64 %bits to ptr addrspace(1)
        %other = inttoptr i64 %more_bits to ptr addrspace(1)
        store i32 1, ptr addrspace(1) %one
        store i32 2, ptr addrspace(1) %other"""
    assert GFX1100.mnemonics(kernel([body]))["global_store_b64"] == 1
