"""Exact frem, and division and float conversions above 64 bits."""

import random

import numpy as np
import pytest

from tests.support import GFX942, GFX1100, Snippet, edge_values

FLOATS = {"half": np.float16, "float": np.float32, "double": np.float64}


def signed(x, bits):
    return x - (x >> bits - 1 << bits)


def integers(bits, count):
    rng = random.Random(bits)
    spread = [rng.getrandbits(rng.randint(1, bits)) * rng.choice((1, -1)) for _ in range(count)]
    return edge_values(f"i{bits}") + spread


@pytest.mark.parametrize("bits", [65, 128, 200])
@pytest.mark.parametrize("operation", ["udiv", "urem", "sdiv", "srem"])
@pytest.mark.parametrize("kind", ["", "uniform "])
def test_wide_division(operation, bits, kind):
    def expected(a, b):
        if operation[0] == "s":
            a, b = signed(a, bits), signed(b, bits)
        if b == 0 or (a, b) == (-1 << bits - 1, -1):
            return None
        quotient = abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)
        return quotient if "div" in operation else a - quotient * b

    type_, values = f"i{bits}", integers(bits, 6)[:: 4 if kind else 1]
    snippet = Snippet(f"%r = {operation} {type_} %a, %b", type_, a=kind + type_, b=kind + type_)
    (GFX942 if bits == 128 else GFX1100).check(snippet, expected, a=values, b=values)


@pytest.mark.parametrize("type_", FLOATS)
def test_frem_is_exact(gpu, type_):
    dtype = FLOATS[type_]
    patterns = np.random.default_rng(0).bytes(20 * np.dtype(dtype).itemsize)
    values = [*edge_values(type_), *np.frombuffer(patterns, dtype), dtype(3), dtype(7.25)]
    snippet = Snippet(f"%r = frem {type_} %a, %b", type_, a=type_, b=type_)
    gpu.check(snippet, lambda a, b: np.fmod(a, b), a=values, b=values)


def test_expansions_that_feed_each_other_across_blocks(gpu):
    body = """
          %first = frem float %a, 1000.0
          %second = frem float %first, 7.0
          %large = fcmp ogt float %second, 3.0
          br i1 %large, label %more, label %join
        more:
          %third = frem float %first, %second
          br label %join
        join:
          %chosen = phi float [%third, %more], [%second, %entry]
          %r = frem float %chosen, 0.75
    """

    def expected(a):
        first = np.fmod(a, 1000)
        second = np.fmod(first, 7)
        return np.fmod(np.fmod(first, second) if second > 3 else second, 0.75)

    gpu.check(Snippet(body, "float", a="float"), expected, a=np.linspace(-9e3, 9e4, 64))


def nearest(integer, dtype):
    """Rounds once, ties to even."""
    dropped = max(abs(integer).bit_length() - np.finfo(dtype).nmant - 1, 0)
    kept, rest = divmod(integer, 1 << dropped)
    kept += 2 * rest + kept % 2 > 1 << dropped
    return dtype(float(kept << dropped))


@pytest.mark.parametrize("bits", [65, 128, 200])
@pytest.mark.parametrize("type_", FLOATS)
@pytest.mark.parametrize("sign", "us")
def test_conversions_of_wide_integers(sign, type_, bits):
    integer, dtype = f"i{bits}", FLOATS[type_]
    ties = [(1 << bits - 2) + (k << bits - 3 - np.finfo(dtype).nmant) for k in (1, 3)]
    values = integers(bits, 40) + [tie + nudge for tie in ties for nudge in (-1, 0, 1)]
    GFX1100.check(
        Snippet(f"%r = {sign}itofp {integer} %a to {type_}", type_, a=integer),
        lambda a: nearest(signed(a, bits) if sign == "s" else a, dtype),
        a=values,
    )

    least = -1 << bits - 1 if sign == "s" else 0
    with np.errstate(over="ignore"):
        floats = [*edge_values(type_), *(nearest(value, dtype) for value in values)]
    GFX942.check(
        Snippet(f"%r = fpto{sign}i {type_} %a to {integer}", integer, a=type_),
        lambda a: int(a) if np.isfinite(a) and 0 <= int(a) - least < 1 << bits else None,
        a=floats,
    )
