"""A kernel pays for the LDS that it reaches, and agrees with its callees on the addresses."""

import random

import numpy as np
import pytest

import gcnback
from tests.support import GFX1100

LDS = "ptr addrspace(3)"


def variable(name, size, align=4):
    return f"@{name} = internal addrspace(3) global [{size} x i8] poison, align {align}"


def module(sizes, kernels):
    """Each kernel marks both ends of its variables, and then stores the marks that it finds.

    It names a variable in capitals itself, and reaches each of the others only through a call.
    """
    lines = []
    for name, size in sizes.items():
        last = f"getelementptr (i8, {LDS} @{name}, i32 {size - 4})"
        attribute = "" if name.isupper() else "noinline"
        lines.append(f"""{variable(name, size)}
            define internal i32 @swap_{name}(i32 %v) {attribute} {{
              %first = atomicrmw xchg {LDS} @{name}, i32 %v monotonic
              %last = atomicrmw xchg {LDS} {last}, i32 %v monotonic
              %r = add i32 %first, %last
              ret i32 %r
            }}""")
    for index, names in enumerate(kernels):
        lines.append(f"define amdgpu_kernel void @k{index}(ptr addrspace(1) %out) {{")
        lines += [f"call i32 @swap_{name}(i32 {ord(name)})" for name in names]
        for i, name in enumerate(names):
            lines.append(f"""%v{i} = call i32 @swap_{name}(i32 0)
                %p{i} = getelementptr i32, ptr addrspace(1) %out, i32 {i}
                store i32 %v{i}, ptr addrspace(1) %p{i}""")
        lines.append("ret void\n}")
    return "\n".join(lines)


def check(gpu, sizes, kernels):
    """Returns how much LDS each kernel takes."""
    result = gpu.compile(module(sizes, kernels))
    for index, names in enumerate(kernels):
        out = np.zeros(len(names), np.uint32)
        gcnback.sim.launch(result.binary, f"k{index}", (1,), (1,), [out])
        assert out.tolist() == [2 * ord(name) for name in names]
    return [kernel.lds for kernel in result.kernels]


def test_unrelated_kernels_use_the_same_addresses(gpu):
    assert check(gpu, {"a": 40000, "b": 50000}, ["a", "b"]) == [40000, 50000]


def test_what_most_kernels_reach_goes_first(gpu):
    sizes = {"b": 48000, "a": 256, "C": 32000}
    assert check(gpu, sizes, ["ba", "Ca"]) == [48256, 32256]


def test_a_kernel_fills_the_gap_below_a_shared_variable(gpu):
    sizes = {"a": 20000, "b": 30000, "C": 12000, "d": 8000, "E": 15000}
    assert check(gpu, sizes, ["ab", "a", "bCdE"]) == [50000, 20000, 65000]


@pytest.mark.parametrize("seed", range(10))
def test_any_mixture_keeps_its_variables_apart(seed):
    rng = random.Random(seed)
    sizes = {name: 8 * rng.randint(1, 500) for name in "abcdefGH"}
    kernels = [rng.sample(list(sizes), rng.randint(1, 5)) for _ in range(6)]
    for names, size in zip(kernels, check(GFX1100, sizes, kernels), strict=True):
        assert sum(sizes[name] for name in names) <= size <= sum(sizes.values())


def test_a_variable_is_a_kernels_own_if_no_callee_of_that_kernel_names_it(gpu):
    own = f"define amdgpu_kernel void @own() {{\nstore i32 1, {LDS} @b\nret void\n}}"
    source = module({"a": 1000, "b": 2000}, ["a", "ab"]) + own
    assert [kernel.lds for kernel in gpu.compile(source).kernels] == [1000, 3000, 2000]


def test_padding_does_not_cost_a_kernel_its_place():
    source = f"""{variable("flag", 1, 1)}\n{variable("tile", 65528, 16)}
        define amdgpu_kernel void @k() {{
          store i8 1, {LDS} @flag
          store i8 2, {LDS} @tile
          ret void
        }}"""
    assert GFX1100.compile(source).kernels[0].lds == 65529


@pytest.mark.parametrize(
    ("kernels", "is_valid"), [(["abC"], False), (["ab", "a", "bC"], True)], ids=["sum", "gap"]
)
def test_too_much_is_wrong_only_if_no_layout_would_fit(kernels, is_valid):
    with pytest.raises(gcnback.CompileError, match="bytes of LDS") as caught:
        GFX1100.compile(module({"a": 20000, "b": 30000, "C": 30000}, kernels))
    assert isinstance(caught.value, gcnback.Unsupported) == is_valid
