"""Operations that have a cheaper form than the general one give the same values in it."""

import numpy as np
import pytest

from tests.support import GFX900, GFX942, GFX1100, Snippet

SLOW_PRODUCTS = {"v_mul_lo_u32", "v_mul_hi_u32", "v_mul_hi_i32"}


def apply_to_each(gpu, body, type_, values):
    """Runs the body, which makes %r of %a, on each value."""
    source = f"""
    define amdgpu_kernel void @k(ptr addrspace(1) %values) {{
      %group = call i32 @llvm.amdgcn.workgroup.id.x()
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %at = getelementptr [256 x {type_}], ptr addrspace(1) %values, i32 %group, i32 %lane
      %a = load {type_}, ptr addrspace(1) %at
      {body}
      store {type_} %r, ptr addrspace(1) %at
      ret void
    }}"""
    results = values.copy()
    gpu.run(source, [results], 256, len(values) // 256)
    return results, set(gpu.mnemonics(source))


@pytest.mark.parametrize("divisor", [3, 7, 10, 14, 100, 127])
@pytest.mark.parametrize("type_", ["uint8", "int8", "uint16", "int16"])
def test_every_narrow_dividend_is_divided_exactly(type_, divisor):
    limits, is_signed = np.iinfo(type_), type_[0] == "i"
    values = np.arange(limits.min, limits.max + 1).astype(type_)
    body = f"%r = {'sdiv' if is_signed else 'udiv'} i{limits.bits} %a, {divisor}"
    results, used = apply_to_each(GFX1100, body, f"i{limits.bits}", values)
    np.testing.assert_array_equal(results, np.trunc(values / divisor))
    assert not used & SLOW_PRODUCTS or type_ == "uint16" and divisor in (7, 14, 100, 127)


@pytest.mark.parametrize("factor", [3, 7, 12, 33, 255, 0x10001, 0x80000001, 0x7FFFFFFF])
def test_a_product_with_a_simple_factor_is_shifts(factor):
    values = np.random.default_rng(factor).integers(0, 1 << 32, 256, np.uint32)
    results, used = apply_to_each(GFX1100, f"%r = mul i32 %a, {factor}", "i32", values)
    np.testing.assert_array_equal(results, values * np.uint32(factor))
    assert not used & SLOW_PRODUCTS


def test_a_sigmoid_needs_no_denormal_power(gpu):
    body = "%e = call float @llvm.exp2.f32(float %a)\n%r = fadd float %e, 1.0"
    snippet = Snippet(body, "float", a="float")
    values = np.float32([-np.inf, -200, -130, -24, -1, 0, 5, 128, np.inf, np.nan])
    with np.errstate(all="ignore"):
        gpu.check(snippet, lambda a: np.exp2(a) + np.float32(1), a=values)
    assert not gpu.mnemonics(snippet)["v_ldexp_f32"]


@pytest.mark.parametrize("name", ["exp2", "exp", "exp10"])
def test_powers_far_out_of_range_are_zero_or_infinite(gpu, name):
    sizes = np.float32([*np.geomspace(200, 3e38, 100), *np.linspace(5e8, 2.2e9, 100), np.inf])
    snippet = Snippet(f"%r = call float @llvm.{name}.f32(float %a)", "float", a="float")
    gpu.check(snippet, lambda a: np.float32(np.inf if a > 0 else 0), a=[*sizes, *-sizes])


def test_a_product_of_halves_is_fused_into_a_float_sum(gpu):
    body = """
        %p = fmul contract half %a, %b
        %w = fpext half %p to float
        %r = fadd contract float %w, %c"""
    snippet = Snippet(body, "float", a="half", b="half", c="float")
    values = [-3, 0.25, 7]
    gpu.check(snippet, lambda a, b, c: np.float32(a * b + c), a=values, b=values, c=values)
    assert not gpu.mnemonics(snippet)["v_mul_f16"]


def test_the_scalar_unit_makes_a_constant_that_is_no_literal():
    body = "%p = fmul double %a, 0x3FF123456789ABCD\n%r = fadd double %p, 0x400123456789ABCD"
    snippet = Snippet(body, "double", a="double")
    GFX942.check(snippet)
    without, found = (GFX942.mnemonics(snippet, disable=off) for off in (["scalar-constants"], []))
    assert found["v_mov_b32"] == without["v_mov_b32"] - 4


def test_a_call_with_an_extra_argument_is_inlined(gpu):
    source = """
    define internal i32 @next(i32 %x) {
      %y = add i32 %x, 1
      ret i32 %y
    }
    define amdgpu_kernel void @k(ptr addrspace(1) %out) {
      %r = call i32 @next(i32 4, float 1.0)
      store i32 %r, ptr addrspace(1) %out
      ret void
    }"""
    out = np.zeros(1, np.int32)
    gpu.run(source, [out], 1)
    assert out[0] == 5
    assert not gpu.mnemonics(source)["s_swappc_b64"]


def test_three_bytes_are_one_load_unless_they_are_the_last(gpu):
    offsets = 0, 1, 2, 5, 6, 7
    sums = "".join(
        f"""
      %p{i} = getelementptr i8, ptr addrspace(1) %row, i32 {offset}
      %b{i} = load i8, ptr addrspace(1) %p{i}
      %t{i} = mul i8 %s{i}, 3
      %s{i + 1} = add i8 %t{i}, %b{i}"""
        for i, offset in enumerate(offsets)
    )
    source = f"""
    define amdgpu_kernel void @k(ptr addrspace(1) %rows, ptr addrspace(1) %out) {{
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %row = getelementptr [8 x i8], ptr addrspace(1) %rows, i32 %lane
      %s0 = add i8 0, 0 {sums}
      %at = getelementptr i8, ptr addrspace(1) %out, i32 %lane
      store i8 %s6, ptr addrspace(1) %at
      ret void
    }}"""
    rows, out = np.random.default_rng(0).integers(0, 256, (64, 8), np.uint8), np.zeros(64, np.uint8)
    gpu.run(source, [rows, out])
    np.testing.assert_array_equal(out, rows[:, offsets] @ 3 ** np.arange(5, -1, -1) % 256)
    assert sum(n for name, n in gpu.mnemonics(source).items() if "global_load" in name) == 3


@pytest.mark.parametrize(
    ("test", "step", "rounded"), [("%a, %t", -1, np.floor), ("%t, %a", 1, np.ceil)]
)
def test_a_truncation_with_a_step_is_one_instruction(gpu, test, step, rounded):
    body = f"""
        %t = call float @llvm.trunc.f32(float %a)
        %wrong = fcmp olt float {test}
        %stepped = fadd float %t, {step}.0
        %r = select i1 %wrong, float %stepped, float %t"""
    snippet = Snippet(body, "float", a="float")
    gpu.check(snippet, lambda a: rounded(a))
    assert not gpu.mnemonics(snippet)["v_trunc_f32"]


@pytest.mark.parametrize("step", [-3, 2])
@pytest.mark.parametrize("extension", ["sext", "zext"])
def test_a_neighbouring_index_wraps_round(gpu, extension, step):
    """Each lane first moves the pointer back by its index, so that the buffer is in reach."""
    source = f"""
    define amdgpu_kernel void @k(ptr addrspace(1) %words, ptr addrspace(1) %lanes, i1 %first) {{
    entry:
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %at = getelementptr [2 x i64], ptr addrspace(1) %lanes, i32 %lane
      %pair = load <2 x i64>, ptr addrspace(1) %at
      %index = extractelement <2 x i64> %pair, i32 0
      %back = extractelement <2 x i64> %pair, i32 1
      %moved = getelementptr i32, ptr addrspace(1) %words, i64 %back
      %base = freeze ptr addrspace(1) %moved
      %x = trunc i64 %index to i32
      br i1 %first, label %plain, label %stepped
    plain:
      %wide = {extension} i32 %x to i64
      %p = getelementptr i32, ptr addrspace(1) %base, i64 %wide
      store volatile i32 0, ptr addrspace(1) %p
      br label %stepped
    stepped:
      %y = add i32 %x, {step}
      %other = {extension} i32 %y to i64
      %q = getelementptr i32, ptr addrspace(1) %base, i64 %other
      %word = load i32, ptr addrspace(1) %q
      store i32 %word, ptr addrspace(1) %at
      ret void
    }}"""
    indices = np.array([edge + d for edge in (0, 1 << 31) for d in range(-16, 16)], np.int64)
    stepped = (indices + step).astype(np.int32 if extension == "sext" else np.uint32)
    lanes = np.stack([indices, np.arange(64) - stepped], axis=1)
    words = np.arange(100, 164, dtype=np.int32)
    gpu.run(source, [words, lanes, np.bool_(False)])
    np.testing.assert_array_equal(lanes.view(np.int32)[:, 0], words)
    if gpu.processor == "gfx1100":
        assert sum(n for name, n in gpu.mnemonics(source).items() if "v_mad_" in name) == 1


def test_loads_overlap_though_a_compare_with_a_literal_chooses_their_addresses():
    taps = "".join(
        f"""
      %over{i} = icmp ugt i32 %lane, {100 + i}
      %index{i} = select i1 %over{i}, i32 {i}, i32 %lane
      %p{i} = getelementptr i32, ptr addrspace(1) %words, i32 %index{i}
      %word{i} = load i32, ptr addrspace(1) %p{i}
      %s{i + 1} = mul i32 %s{i}, %word{i}"""
        for i in range(4)
    )
    source = f"""
    define amdgpu_kernel void @k(ptr addrspace(1) %words, ptr addrspace(1) %out, i32 %s0) {{
      %lane = call i32 @llvm.amdgcn.workitem.id.x() {taps}
      store i32 %s4, ptr addrspace(1) %out
      ret void
    }}"""
    assert "vmcnt" not in GFX900.compile(source).asm.rpartition("global_load")[0]
