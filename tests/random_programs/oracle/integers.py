"""What the operations on integers compute. Each takes its operands' type first."""

import operator
from functools import reduce

import numpy as np

from tests.random_programs.values import integer

ZERO = np.zeros(1, np.uint64)


def wrap(t, x):
    """Any integers or booleans, as patterns of the type."""
    ones = (1 << t.bits) - 1
    if t.bits > 64:
        return x.astype(object) & ones
    return (x & ones).astype(np.uint64) if x.dtype == object else x.astype(np.uint64) & ones


def signed(t, x):
    sign = 1 << t.bits - 1
    x = (x ^ sign) - sign
    return x if t.bits > 64 else x.view(np.int64)


def each(function, *operands):
    """Lane by lane, on Python's numbers."""
    return np.frompyfunc(function, len(operands), 1)(*operands)


def regroup(source, target, x):
    """The same bits in elements of another width."""
    if source.count == target.count:
        return x
    whole = integer(source.bits * source.count)
    if source.count > 1:
        x = reduce(operator.or_, (wrap(whole, row) << i * source.bits for i, row in enumerate(x)))
    rows = [wrap(target, x >> i * target.bits) for i in range(target.count)]
    return np.stack(rows) if target.count > 1 else rows[0]


def _exact(t, x, is_signed):
    return (signed(t, x) if is_signed else x).astype(object)


def limits(t, is_signed):
    low = -(1 << t.bits - 1) if is_signed else 0
    return low, low + (1 << t.bits) - 1


def _saturating(function, is_signed):
    def compute(t, a, b):
        exact, (low, high) = (
            function(*(_exact(t, x, is_signed) for x in (a, b))),
            limits(t, is_signed),
        )
        return each(lambda x: min(max(x, low), high), exact)

    return compute


def _overflowing(function, is_signed):
    def compute(t, a, b):
        exact = function(_exact(t, a, is_signed), _exact(t, b, is_signed))
        result = wrap(t, exact)
        return {(0,): result, (1,): (_exact(t, result, is_signed) != exact).astype(np.uint64)}

    return compute


def _signed_division(t, a, b):
    a, b = signed(t, a), signed(t, b)
    quotient = wrap(t, abs(a)) // np.maximum(wrap(t, abs(b)), 1)
    return wrap(t, np.where((a < 0) != (b < 0), -quotient, quotient))


def _funnel(t, high, low, right):
    """Shifts right by up to the whole width."""
    return (high.astype(object) << t.bits | low.astype(object)) >> right.astype(object)


def _reversed(t, a, step):
    """In groups of `step` bits."""
    ones = (1 << step) - 1
    return sum((a >> at & ones) << t.bits - step - at for at in range(0, t.bits, step))


def compare(t, order, a, b):
    if order[0] == "s":
        a, b = signed(t, a), signed(t, b)
    return getattr(operator, order[-2:])(a, b)


def _extreme(order):
    return lambda t, a, b: np.where(compare(t, order, a, b), a, b)


def _three_way(sense):
    return lambda t, a, b: compare(t, sense + "gt", a, b) * 1 - compare(t, sense + "lt", a, b)


# Lanes that are off compute too, on whatever they hold, so nothing here may raise.
OPERATIONS = {
    "add": lambda t, a, b: a + b,
    "sub": lambda t, a, b: a - b,
    "mul": lambda t, a, b: a * b,
    "and": lambda t, a, b: a & b,
    "or": lambda t, a, b: a | b,
    "xor": lambda t, a, b: a ^ b,
    "shl": lambda t, a, b: a << b % t.bits,
    "lshr": lambda t, a, b: a >> b % t.bits,
    "ashr": lambda t, a, b: signed(t, a) >> signed(t, b) % t.bits,
    "udiv": lambda t, a, b: a // np.maximum(b, 1),
    "urem": lambda t, a, b: a % np.maximum(b, 1),
    "sdiv": _signed_division,
    "srem": lambda t, a, b: a - b * _signed_division(t, a, b),
    "smin": _extreme("slt"),
    "smax": _extreme("sgt"),
    "umin": _extreme("ult"),
    "umax": _extreme("ugt"),
    "scmp": _three_way("s"),
    "ucmp": _three_way("u"),
    "abs": lambda t, a, _: abs(signed(t, a)),
    "ctpop": lambda t, a: each(int.bit_count, a),
    "ctlz": lambda t, a, _: t.bits - each(int.bit_length, a),
    "cttz": lambda t, a, _: each(int.bit_length, wrap(t, ~a & a - 1)),
    "bitreverse": lambda t, a: _reversed(t, a, 1),
    "bswap": lambda t, a: _reversed(t, a, 8),
    "fshl": lambda t, a, b, c: _funnel(t, a, b, t.bits - c % t.bits),
    "fshr": lambda t, a, b, c: _funnel(t, a, b, c % t.bits),
}
OPERATIONS |= {
    f"{sense}{name}.{suffix}": make(getattr(operator, name), sense == "s")
    for sense in "us"
    for name in ("add", "sub", "mul")
    for suffix, make in (("sat", _saturating), ("with.overflow", _overflowing))
}


def _reduction(function):
    return lambda t, rows: reduce(lambda a, b: function(t, a, b), rows)


OPERATIONS |= {
    f"vector.reduce.{name}": _reduction(OPERATIONS[name])
    for name in ("add", "mul", "and", "or", "xor", "smax", "umin")
}
