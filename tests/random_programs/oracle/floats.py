"""What the operations on floats compute. Fast-math flags are passed over.

The work is done in double precision. For sums, products, quotients and roots of the narrower types,
rounding that again gives the same as rounding once. The rest is rounded to odd first, which does.
"""

import math
import operator

import numpy as np

from tests.random_programs.oracle.integers import each, limits, signed, wrap
from tests.random_programs.values import infinity, precision


def decode(t, x):
    if t.name == "bfloat":
        return (x << 16).astype(np.uint32).view(np.float32).astype(np.float64)
    return x.astype(f"u{t.bits // 8}").view(f"f{t.bits // 8}").astype(np.float64)


def encode(t, x):
    if t.name == "bfloat":
        unit = np.maximum(np.frexp(x)[1], -125) - 8
        rounded = np.ldexp(np.rint(np.ldexp(x, -unit)), unit)
        return rounded.astype(np.float32).view(np.uint32).astype(np.uint64) >> 16
    return x.astype(f"f{t.bits // 8}").view(f"u{t.bits // 8}").astype(np.uint64)


def from_integer(t, x):
    def to_odd(n):
        excess = max(n.bit_length() - 53, 0)
        return (n >> excess | (n % (1 << excess) != 0)) << excess

    doubles = x.astype(np.float64)
    is_exact = t.bits == 64 or abs(doubles).max() < 2**53
    return encode(t, doubles if is_exact else each(to_odd, x).astype(np.float64))


def to_integer(source, t, x, is_signed):
    """It saturates, which also serves where the result would be poison."""
    low, high = limits(t, is_signed)
    x = np.nan_to_num(decode(source, x))
    if t.bits <= 32:
        return wrap(t, np.clip(x, low, high).astype(np.int64))
    return wrap(t, each(lambda x: min(max(int(x), low), high), x))


def compare(t, order, a, b):
    a, b = decode(t, a), decode(t, b)
    unordered = (a != a) | (b != b)
    holds = order == "ord" if order in ("ord", "uno") else getattr(operator, order[1:])(a, b)
    return holds | unordered if order[0] == "u" else holds & ~unordered


def _fused_double(a, b, c):
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    (p, q), (r, s), (u, v) = a.as_integer_ratio(), b.as_integer_ratio(), c.as_integer_ratio()
    numerator = p * r * v + u * q * s
    try:
        return numerator / (q * s * v) if numerator else a * b + c
    except OverflowError:
        return math.inf if numerator > 0 else -math.inf


def _fused(t, *operands):
    a, b, c = (decode(t, x) for x in operands)
    if t.bits == 64:
        return encode(t, each(_fused_double, a, b, c).astype(np.float64))
    product = a * b
    total = product + c
    share = total - product
    error = (product - (total - share)) + (c - share)  # Knuth's two-sum
    moves = (abs(error) > 0) & (total.view(np.uint64) & 1 == 0)
    return encode(t, np.where(moves, np.nextafter(total, error * np.inf), total))


def _is_in_class(t, x, classes):
    """The bits of `classes` are two for NaNs, and then go from -infinity to +infinity."""
    magnitude, normal = x & _sign(t) - 1, 1 << precision(t) - 1
    size = (magnitude > 0) * 1 + (magnitude >= normal) + (magnitude >= infinity(t))
    nan = (x & normal >> 1 != 0) * 1
    index = np.where(magnitude > infinity(t), nan, np.where(x >= _sign(t), 5 - size, 6 + size))
    return classes >> index.astype(np.uint64)


def _sign(t):
    return 1 << t.bits - 1


def _rounded(function):
    return lambda t, *operands: encode(t, function(*(decode(t, x) for x in operands)))


def _ordering_zeros(function, join):
    return lambda t, a, b: np.where(
        compare(t, "oeq", a, b), join(a, b), _rounded(function)(t, a, b)
    )


def _scaled(t, x, count):
    count = np.clip(signed(t._replace(bits=32), count), -4000, 4000).astype(np.int32)
    return encode(t, np.ldexp(decode(t, x), count))


OPERATIONS = {
    "fadd": _rounded(np.add),
    "fsub": _rounded(np.subtract),
    "fmul": _rounded(np.multiply),
    "fdiv": _rounded(np.divide),
    "frem": _rounded(np.fmod),
    "sqrt": _rounded(np.sqrt),
    "floor": _rounded(np.floor),
    "ceil": _rounded(np.ceil),
    "llvm.trunc": _rounded(np.trunc),
    "rint": _rounded(np.rint),
    "nearbyint": _rounded(np.rint),
    "roundeven": _rounded(np.rint),
    "round": _rounded(lambda x: np.trunc(x) + np.copysign(abs(x - np.trunc(x)) >= 0.5, x)),
    "minnum": _rounded(np.fmin),
    "maxnum": _rounded(np.fmax),
    "minimum": _ordering_zeros(np.minimum, operator.or_),
    "maximum": _ordering_zeros(np.maximum, operator.and_),
    "fma": _fused,
    "fmuladd": _fused,
    "ldexp": _scaled,
    "is.fpclass": _is_in_class,
    "fneg": lambda t, a: a ^ _sign(t),
    "fabs": lambda t, a: a & _sign(t) - 1,
    "copysign": lambda t, a, b: a & _sign(t) - 1 | b & _sign(t),
}
