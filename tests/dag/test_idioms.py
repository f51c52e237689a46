"""Short expressions that the hardware has an instruction, or a cheaper sequence, for."""

import numpy as np
import pytest

from tests.support import Snippet


def bound(name, x, y):
    return f"call i32 @llvm.{name}.i32(i32 {x}, i32 {y})"


IDIOMS = {
    "and_not": "%n = xor i32 %a, -1\n %r = and i32 %n, %b",
    "or_not": "%n = xor i32 %a, -1\n %r = or i32 %n, %b",
    "nand": "%n = and i32 %a, %b\n %r = xor i32 %n, -1",
    "nor": "%n = or i32 %a, %b\n %r = xor i32 %n, -1",
    "xnor": "%n = xor i32 %a, %b\n %r = xor i32 %n, -1",
    "shift_or": "%x = shl i32 %a, 3\n %y = lshr i32 %b, 29\n %z = xor i32 %y, 5\n"
    "%r = or i32 %x, %z",
    "clamp_below": f"%x = {bound('smin', '%a', 40)}\n %r = {bound('smax', '%x', -2)}",
    "clamp_unsigned": f"%x = {bound('umax', '%a', 2)}\n %r = {bound('umin', '%x', 40)}",
    "distance": f"%x = {bound('umax', '%a', '%b')}\n %y = {bound('umin', '%a', '%b')}\n"
    "%r = sub i32 %x, %y",
    "high_24": "%x = lshr i32 %a, 8\n %y = udiv i32 %x, 3\n %r = add i32 %y, %b",
} | {
    f"{inner}_{outer}": f"%x = {bound(inner, '%a', '%b')}\n %r = {bound(outer, '%x', 31)}"
    for inner, outer in (("smin", "smax"), ("smax", "smin"), ("umin", "umax"), ("umax", "umin"))
}


@pytest.mark.parametrize("kind", ["", "uniform "])
@pytest.mark.parametrize("name", IDIOMS)
def test_integer_idioms(every_gpu, name, kind):
    every_gpu.check(Snippet(IDIOMS[name], "i32", a=f"{kind}i32", b=f"{kind}i32"))


@pytest.mark.parametrize(("type_", "suffix"), [("half", "f16"), ("float", "f32")])
@pytest.mark.parametrize("inner", ["minnum", "maxnum"])
@pytest.mark.parametrize("outer", ["minnum", "maxnum"])
def test_two_float_bounds(every_gpu, type_, suffix, inner, outer):
    body = f"""%x = call {type_} @llvm.{inner}.{suffix}({type_} %a, {type_} %b)
    %r = call {type_} @llvm.{outer}.{suffix}({type_} %x, {type_} %c)"""
    values = [-2, 0.5, 3, np.inf, np.nan]
    every_gpu.check(Snippet(body, type_, a=type_, b=type_, c=type_), a=values, b=values, c=values)


@pytest.mark.parametrize("extension", ["zext", "sext"])
def test_a_wide_product_takes_in_its_sum(every_gpu, extension):
    body = f"""%x = {extension} i32 %a to i64
    %y = {extension} i32 %b to i64
    %product = mul i64 %x, %y
    %r = add i64 %product, %c"""
    snippet = Snippet(body, "i64", a="uniform i32", b="i32", c="i64")
    every_gpu.check(snippet)
    mnemonics = every_gpu.mnemonics(snippet)
    assert not mnemonics["v_add_co_u32"] + mnemonics["v_lshl_add_u64"]


RELAXED = {
    "quotient": ("%r = fdiv float %a, %b, !fpmath !0", lambda a, b: a / b),
    "inverse": ("%r = fdiv float 1.0, %b, !fpmath !0", lambda a, b: 1 / b),
    "of_constant": ("%r = fdiv float 7.0, %b, !fpmath !0", lambda a, b: 7 / b),
    "by_constant": ("%r = fdiv float %a, 7.0, !fpmath !0", lambda a, b: a / 7),
    "root": ("%r = call float @llvm.sqrt.f32(float %a), !fpmath !0", lambda a, b: np.sqrt(a)),
    "inverse_root": (
        "%s = call contract float @llvm.sqrt.f32(float %a)\n"
        "%r = fdiv contract float 1.0, %s, !fpmath !0",
        lambda a, b: 1 / np.sqrt(a),
    ),
}


@pytest.mark.parametrize("flushes", [False, True])
@pytest.mark.parametrize("name", RELAXED)
def test_fpmath_is_used_and_kept_to(every_gpu, name, flushes):
    body, exact = RELAXED[name]
    mode = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"' * flushes
    source = f"""
    define amdgpu_kernel void @k(ptr addrspace(1) %x, ptr addrspace(1) %y) {mode} {{
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %p = getelementptr float, ptr addrspace(1) %x, i32 %lane
      %q = getelementptr float, ptr addrspace(1) %y, i32 %lane
      %a = load float, ptr addrspace(1) %p
      %b = load float, ptr addrspace(1) %q
      {body}
      store float %r, ptr addrspace(1) %p
      ret void
    }}
    !0 = !{{float 2.5}}"""
    values = [0, -0.0, 1, -3, 0.1, 1e-20, 2e-38, 1e30, 1e38, -3e38, 12345.6, 0.999, np.inf, np.nan]
    values += [2, 5] if flushes else [1e-45, 3e-39]
    a, b = (grid.ravel() for grid in np.meshgrid(*[np.float32(values)] * 2))
    with np.errstate(all="ignore"):
        wanted = exact(np.float64(a), np.float64(b)).astype(np.float32)
    every_gpu.run(source, [a, b], 256, 1)
    least = np.finfo(np.float32).tiny if flushes else np.finfo(np.float32).smallest_subnormal
    np.testing.assert_allclose(a, wanted, rtol=2.0**-22, atol=least)
    assert "v_div_scale" not in every_gpu.compile(source).asm


def test_rotation_does_not_repeat_the_body_of_a_loop(every_gpu):
    body = """br label %loop
    loop:
      %again = phi i1 [true, %entry], [false, %loop]
      %x = phi i32 [%a, %entry], [%r, %loop]
      %y = add i32 %x, %b
      %r = call i32 @llvm.bitreverse.i32(i32 %y)
      br i1 %again, label %loop, label %done
    done:"""
    snippet = Snippet(body, "i32", a="i32", b="i32")
    every_gpu.check(snippet)
    assert every_gpu.mnemonics(snippet, disable=["unroll-loops"])["v_bfrev_b32"] == 1
