"""What each pure operation of dag/ops.table computes, written apart from the compiler.

Values are unsigned Python integers, floats included.
"""

import math
import operator
import struct
from fractions import Fraction
from typing import NamedTuple

from tests.support.instruction_lines import ROWS as _INSTRUCTIONS

LT, EQ, GT, UNORDERED, SIGNED = 1, 2, 4, 8, 16
NSW, NUW, NSZ, ARCP, CONTRACT, AFN, RELAXED = 1, 2, 64, 128, 256, 512, 2048
FLAT, LDS, PRIVATE = 0, 3, 5

_FORMATS = {16: "<e", 32: "<f", 64: "<d"}
_PRECISIONS = {16: (11, -14), 32: (24, -126), 64: (53, -1022), "bfloat": (8, -126)}


class Row(NamedTuple):
    op: str
    bits: int
    operands: tuple[int, ...] = ()
    imm: int = 0
    flags: int = 0


class Undefined(Exception):
    """The operation gives just some value here."""


def ones(count):
    return (1 << count) - 1


def signed(x, bits):
    return x - (x >> bits - 1 << bits)


def to_float(pattern, bits):
    return struct.unpack(_FORMATS[bits], pattern.to_bytes(bits // 8, "little"))[0]


def to_pattern(value, bits):
    try:
        packed = struct.pack(_FORMATS[bits], math.nan if math.isnan(value) else value)
    except OverflowError:
        packed = struct.pack(_FORMATS[bits], math.copysign(math.inf, value))
    return int.from_bytes(packed, "little")


def _rounded(exact, format_):
    """A fraction, rounded once to the format's precision."""
    precision, least = _PRECISIONS[format_]
    size = abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent = max(exponent - (size < Fraction(2) ** exponent), least) - precision + 1
    try:
        value = math.ldexp(round(size / Fraction(2) ** exponent), exponent)
    except OverflowError:
        value = math.inf
    return -value if exact < 0 else value


def _on_finite(x, function):
    """Keeps the sign, so also that of zero."""
    return math.copysign(function(x), x) if math.isfinite(x) else x


def _fma(a, b, c, bits):
    if not all(map(math.isfinite, (a, b))):
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    return _rounded(exact, bits) if exact else a * b + c


def _divide(a, b):
    return a * math.copysign(math.inf, b) if b == 0 else a / b


def _bound(choose, a, b):
    numbers = [x for x in (a, b) if not math.isnan(x)] or [a]
    return choose(numbers, key=lambda x: (x, math.copysign(1, x)))


def _logarithm(function, x):
    return function(x) if x > 0 else -math.inf if x == 0 else math.nan


def _root(x):
    return math.sqrt(x) if x >= 0 else math.nan


def _total(function):
    def defined_everywhere(*values):
        try:
            return function(*values)
        except OverflowError:
            return math.inf
        except ValueError:
            return math.nan

    return defined_everywhere


# From floats to a float. In a double, the first few round so that rounding again changes nothing.
FLOAT = {
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": operator.mul,
    "fdiv": _divide,
    "fsqrt": _root,
    "frem": _total(math.fmod),
    "fmin": lambda a, b: _bound(min, a, b),
    "fmax": lambda a, b: _bound(max, a, b),
    "fminimum": lambda a, b: math.nan if math.isnan(a) or math.isnan(b) else _bound(min, a, b),
    "fmaximum": lambda a, b: math.nan if math.isnan(a) or math.isnan(b) else _bound(max, a, b),
    "fmed3": lambda a, b, c: _bound(max, _bound(min, a, b), _bound(min, _bound(max, a, b), c)),
    "ffloor": lambda a: _on_finite(a, math.floor),
    "fceil": lambda a: _on_finite(a, math.ceil),
    "ftrunc": lambda a: _on_finite(a, math.trunc),
    "frint": lambda a: _on_finite(a, round),
    "fround": lambda a: _on_finite(a, lambda x: math.floor(abs(Fraction(x)) + Fraction(1, 2))),
    "fexp2": _total(math.exp2),
    "fexp": _total(math.exp),
    "flog2": lambda a: _logarithm(math.log2, a),
    "flog": lambda a: _logarithm(math.log, a),
    "fsin": _total(math.sin),
    "fcos": _total(math.cos),
    "fract": lambda a: a % 1,
    "frexp_mant": lambda a: math.frexp(a)[0],
    "canonicalize": float,
    "fpext": float,
    "fptrunc": float,
}

# The hardware's approximations, idealized. They hold for operands of moderate size.
APPROXIMATE = {
    "rcp": lambda a: _divide(1, a),
    "rsq": lambda a: _divide(1, _root(a)),
    "sqrt_approx": _root,
    "exp2_approx": FLOAT["fexp2"],
    "log2_approx": FLOAT["flog2"],
    "sin_turns": lambda a: FLOAT["fsin"](a * math.tau),
    "cos_turns": lambda a: FLOAT["fcos"](a * math.tau),
    "div_scale": lambda a, denominator, numerator: a,
    "div_fixup": lambda q, d, n: q if d * n and math.isfinite(d * n) else _divide(n, d),
}
FLOAT |= APPROXIMATE


def _amount(amount, w):
    if w not in (32, 64) and amount >= w:
        raise Undefined
    return amount % w


def _quotient(a, b):
    if b == 0:
        raise Undefined
    return math.trunc(Fraction(a, b))


def _signed_quotient(a, b, w):
    if _quotient(a, b) == 1 << w - 1:
        raise Undefined
    return _quotient(a, b)


def _saturated(x, w):
    return max(-1 << w - 1, min(x, ones(w - 1)))


def _field(value, offset, width):
    return value >> offset % 32 & ones(width % 32)


def _permuted(high, low, selectors):
    source = (high << 32 | low).to_bytes(8, "little")
    picked = [source[k] if k < 8 else {12: 0, 13: 255}[k] for k in selectors.to_bytes(4, "little")]
    return int.from_bytes(picked, "little")


# These take the width of the first operand, then the operands. Results wrap.
_UNSIGNED = {
    "freeze": lambda w, a: a,
    "zext": lambda w, a: a,
    "select": lambda w, c, a, b: a if c else b,
    "ptr_add": lambda w, a, b: a + b,
    "add": lambda w, a, b: a + b,
    "sub": lambda w, a, b: a - b,
    "mul": lambda w, a, b: a * b,
    "mulhu": lambda w, a, b: a * b >> w,
    "udiv": lambda w, a, b: _quotient(a, b),
    "urem": lambda w, a, b: a - b * _quotient(a, b),
    "and": lambda w, a, b: a & b,
    "or": lambda w, a, b: a | b,
    "xor": lambda w, a, b: a ^ b,
    "shl": lambda w, a, b: a << _amount(b, w),
    "lshr": lambda w, a, b: a >> _amount(b, w),
    "ashr": lambda w, a, b: signed(a, w) >> _amount(b, w),
    "fshl": lambda w, a, b, c: (a << w | b) << c % w >> w,
    "fshr": lambda w, a, b, c: (a << w | b) >> c % w,
    "umin": lambda w, a, b: min(a, b),
    "umax": lambda w, a, b: max(a, b),
    "ctpop": lambda w, a: a.bit_count(),
    "ctlz": lambda w, a: w - a.bit_length(),
    "cttz": lambda w, a: (a & -a).bit_length() - 1 if a else w,
    "bswap": lambda w, a: int.from_bytes(a.to_bytes(w // 8, "little"), "big"),
    "bitreverse": lambda w, a: int(f"{a:0{w}b}"[::-1], 2),
    "uaddsat": lambda w, a, b: min(a + b, ones(w)),
    "usubsat": lambda w, a, b: max(a - b, 0),
    "carry": lambda w, a, b: a + b >> w,
    "borrow": lambda w, a, b: a < b,
    "addc": lambda w, a, b, c: a + b + c,
    "subc": lambda w, a, b, c: a - b - c,
    "carry3": lambda w, a, b, c: a + b + c >> w,
    "borrow3": lambda w, a, b, c: a < b + c,
    "fneg": lambda w, a: a ^ 1 << w - 1,
    "fabs": lambda w, a: a & ones(w - 1),
    "copysign": lambda w, a, b: a & ones(w - 1) | b & ~ones(w - 1),
    "mul_u24": lambda w, a, b: (a & ones(24)) * (b & ones(24)),
    "mul_i24": lambda w, a, b: signed(a & ones(24), 24) * signed(b & ones(24), 24),
    "mad_u64": lambda w, a, b, c: a * b + c,
    "ubfe": lambda w, a, b, c: _field(a, b, c),
    "sbfe": lambda w, a, b, c: c % 32 and signed(_field(signed(a, w), b, c), c % 32),
    "bfi": lambda w, a, b, c: a & b | ~a & c,
    "perm": lambda w, a, b, c: _permuted(a, b, c),
    "mbcnt_lo": lambda w, a, b: a.bit_count() + b,  # These two are as lane 37 sees them.
    "mbcnt_hi": lambda w, a, b: (a & ones(37 - 32)).bit_count() + b,
    "ffbh": lambda w, a: w - a.bit_length() if a else -1,
    "ffbl": lambda w, a: (a & -a).bit_length() - 1,
    "div_scale_flag": lambda w, a, b, c: 0,
}
_SIGNED = {
    "sext": lambda w, a: a,
    "abs": lambda w, a: abs(a),
    "mulhs": lambda w, a, b: a * b >> w,
    "sdiv": lambda w, a, b: _signed_quotient(a, b, w),
    "srem": lambda w, a, b: a - b * _signed_quotient(a, b, w),
    "smin": lambda w, a, b: min(a, b),
    "smax": lambda w, a, b: max(a, b),
    "saddsat": lambda w, a, b: _saturated(a + b, w),
    "ssubsat": lambda w, a, b: _saturated(a - b, w),
    "mad_i64": lambda w, a, b, c: a * b + c,
}
WRAPPING = ("add", "sub", "mul", "shl")


def _check_promises(row, values):
    function, w = _UNSIGNED[row.op], row.bits
    as_signed = [signed(values[0], w), values[1] if row.op == "shl" else signed(values[1], w)]
    if row.flags & NUW and function(w, *values) >> w:
        raise Undefined
    if row.flags & NSW and function(w, *as_signed) >> w - 1 not in (0, -1):
        raise Undefined


def _outcome(a, b):
    return LT if a < b else GT if a > b else EQ if a == b else UNORDERED


def _to_integer(x, least, bits):
    if not math.isfinite(x) or not least <= math.trunc(x) < least + (1 << bits):
        raise Undefined
    return math.trunc(x)


def _class_of(pattern, bits):
    """The bit of llvm.is.fpclass."""
    x, (precision, least) = to_float(pattern, bits), _PRECISIONS[bits]
    if math.isnan(x):
        return pattern >> precision - 2 & 1
    rank = (x != 0) + (abs(x) >= 2.0**least) + math.isinf(x)
    return 5 - rank if pattern >> bits - 1 else 6 + rank


def _aperture(space):
    return 0x1000 + space


def _cast(pointer, source, destination):
    if source in (LDS, PRIVATE):
        return 0 if pointer == ones(32) else _aperture(source) << 32 | pointer
    return -1 if destination in (LDS, PRIVATE) and pointer == 0 else pointer


def _on_floats(row, values, widths):
    op, bits, x = row.op, row.bits, to_float(values[0], widths[0])
    if op in ("fma", "div_fmas"):
        return to_pattern(_fma(*(to_float(v, bits) for v in values[:3]), bits), bits)
    if op == "ldexp":
        scale = Fraction(2) ** max(-3000, min(signed(values[1], 32), 3000))
        return to_pattern(_on_finite(x, lambda x: _rounded(Fraction(x) * scale, bits)), bits)
    if op == "to_bfloat":
        return to_pattern(_on_finite(x, lambda x: _rounded(Fraction(x), "bfloat")), 32) >> 16
    if op in ("fptosi", "fptoui"):
        return _to_integer(x, -1 << bits - 1 if op == "fptosi" else 0, bits)
    if op == "frexp_exp":
        return math.frexp(x)[1]
    if op == "fclass":
        return values[1] >> _class_of(values[0], widths[0])
    if op == "fcmp":
        return bool(row.imm & _outcome(x, to_float(values[1], widths[1])))
    return to_pattern(FLOAT[op](*map(to_float, values, widths)), bits)


def _by_index(row, values, widths):
    size = row.bits if row.op == "index_read" else widths[2]
    start = 32 * ((row.imm & 255) + values[1] * ((row.imm >> 8 & 255) + 1))
    if start + size > widths[0]:
        raise Undefined
    if row.op == "index_read":
        return values[0] >> start
    return values[0] & ~(ones(size) << start) | values[2] << start


def _apply(row, values, widths, junk):
    op, bits = row.op, row.bits
    if op in WRAPPING and row.flags:
        _check_promises(row, values)
    if op in _UNSIGNED:
        return _UNSIGNED[op](widths[0], *values)
    if op in _SIGNED:
        return _SIGNED[op](widths[0], *map(signed, values, widths))
    match op:
        case "const":
            return row.imm
        case "undef":
            return junk
        case "aperture":
            return _aperture(row.imm)
        case "space_cast":
            return _cast(values[0], row.imm & 255, row.imm >> 8)
        case "int_to_ptr":
            return values[0]
        case "anyext":
            return junk << widths[0] | values[0]
        case "extract":
            return values[0] >> row.imm
        case "concat":
            return sum(value << sum(widths[:i]) for i, value in enumerate(values))
        case "index_read" | "index_write":
            return _by_index(row, values, widths)
        case "icmp":
            compared = map(signed, values, widths) if row.imm & SIGNED else values
            return bool(row.imm & _outcome(*compared))
        case "sitofp" | "uitofp":
            exact = signed(values[0], widths[0]) if op == "sitofp" else values[0]
            return to_pattern(_rounded(Fraction(exact), bits), bits)
        case "machine":  # Rules name only the parts of a float.
            is_mantissa = "mant" in _INSTRUCTIONS[row.imm - 1].name
            return _on_floats(
                Row("frexp_mant" if is_mantissa else "frexp_exp", bits), values, widths
            )
        case "pk_fadd" | "pk_fmul" | "pk_fma":
            half, part = bits // 2, Row(op.removeprefix("pk_"), bits // 2)
            low, high = ([v >> shift & ones(half) for v in values] for shift in (0, half))
            return _on_floats(part, low, [half] * 3) | _on_floats(part, high, [half] * 3) << half
    return _on_floats(row, values, widths)


def evaluate(rows, memory, junk, strictly):
    """Leaves are bytes of `memory`, and unspecified bits are those of `junk`.

    An undefined operation raises if `strictly`, and else gives junk too.
    """
    values = []
    for row in rows:
        if row.op in ("argument", "parameter"):
            value = memory >> 8 * row.imm
        else:
            widths = [rows[i].bits for i in row.operands]
            try:
                value = _apply(row, [values[i] for i in row.operands], widths, junk)
            except Undefined:
                if strictly:
                    raise
                value = junk
        values.append(value & ones(row.bits))
    return values[-1]
