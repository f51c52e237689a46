"""Types, their interesting values, and the table from which programs load their inputs."""

import math
import random
import struct
from functools import cache
from typing import NamedTuple

_FRACTION_BITS = {"half": 10, "bfloat": 7, "float": 23, "double": 52}
_SUFFIXES = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}


class Type(NamedTuple):
    """A scalar, or a vector of `count` of them."""

    name: str
    bits: int
    count: int = 1

    def __str__(self):
        return self.name if self.count == 1 else f"<{self.count} x {self.name}>"

    @property
    def is_float(self):
        return self.name in _FRACTION_BITS

    @property
    def is_pointer(self):
        return self.name.startswith("ptr")

    @property
    def element(self):
        return Type(self.name, self.bits)

    @property
    def suffix(self):
        """As in the names of intrinsics."""
        return (f"v{self.count}" if self.count > 1 else "") + _SUFFIXES.get(self.name, self.name)

    @property
    def as_integer(self):
        return integer(self.bits, self.count)

    @property
    def mask(self):
        return integer(1, self.count)

    def times(self, count):
        return Type(self.name, self.bits, count)

    def literal(self, *patterns):
        """The constant with these bits in its elements; one pattern stands for them all."""
        if self.count == 1:
            return _scalar_literal(self, patterns[0] % (1 << self.bits))
        patterns *= self.count // len(patterns)
        return f"<{', '.join(f'{self.name} {self.element.literal(p)}' for p in patterns)}>"


@cache
def integer(bits, count=1):
    return Type(f"i{bits}", bits, count)


I1, I8, I16, I32, I64, I128 = map(integer, (1, 8, 16, 32, 64, 128))
HALF, BFLOAT = Type("half", 16), Type("bfloat", 16)
FLOAT, DOUBLE = Type("float", 32), Type("double", 64)
FLAT = Type("ptr", 64)
POINTERS = {0: FLAT} | {
    n: Type(f"ptr addrspace({n})", 32 if n in (3, 5) else 64) for n in (1, 3, 4, 5)
}


def _scalar_literal(type_, pattern):
    if type_ == I1:
        return "true" if pattern else "false"
    if not type_.is_float:
        return str(pattern - (pattern >> type_.bits - 1 << type_.bits))
    if type_.bits == 16:
        return f"0x{'H' if type_ == HALF else 'R'}{pattern:04X}"
    if type_ == FLOAT:
        [value] = struct.unpack("<f", pattern.to_bytes(4, "little"))
        pattern = int.from_bytes(struct.pack("<d", value), "little")
    return f"0x{pattern:016X}"


def float_pattern(type_, value):
    """The bits of a value, rounded towards zero. It must be 0 or in the normal range."""
    fraction = _FRACTION_BITS[type_.name]
    mantissa, exponent = math.frexp(abs(value))
    bias = (1 << type_.bits - fraction - 2) - 1
    magnitude = (exponent + bias - 2 << fraction) + int(mantissa * (2 << fraction)) if value else 0
    return (value < 0) << type_.bits - 1 | magnitude


def precision(type_):
    return _FRACTION_BITS[type_.name] + 1


def infinity(type_):
    return (1 << type_.bits - 1) - (1 << _FRACTION_BITS[type_.name])


def random_pattern(rng, type_):
    """The bits of one element, biased towards those that compilers treat specially."""
    bits, kind = type_.bits, rng.random()
    if kind < 0.2:
        return rng.getrandbits(bits)
    if type_.is_float:
        sign = rng.getrandbits(1) << bits - 1
        if kind < 0.35:
            tiny, huge = 1 << _FRACTION_BITS[type_.name], infinity(type_)
            return sign | rng.choice((0, 0, 1, tiny - 1, tiny, huge - 1, huge, huge | tiny >> 1))
        if kind < 0.6:
            return sign | float_pattern(type_, rng.choice((0.5, 1, 1, 1.5, 2, 2.5, 3, 4, 255)))
        return sign | float_pattern(type_, rng.uniform(1, 2) * 2 ** rng.randint(-6, 12))
    if kind < 0.45:
        value = rng.choice((0, 0, 1, 1, -1, 2, 3, 8, 16, 24, 31, 32, 63, 64, 65, -16, -17, 255))
    elif kind < 0.6:
        value = rng.randint(-20, 70)
    elif kind < 0.85:
        place = rng.choice((bits - 1, bits // 2, rng.randrange(bits), 8, 16, 24, 32))
        value = rng.choice((1, 1, -1)) * (1 << place) - rng.getrandbits(1)
    else:
        value = rng.getrandbits(rng.randint(1, bits)) << rng.choice((0, 0, 8, 16, 32))
    return value % (1 << bits)


TABLE_ROWS = 1024  # values of each type
_TABLE_TYPES = (I128, I64, DOUBLE, I32, FLOAT, I16, HALF, BFLOAT, I8)


def stored_type(type_):
    """The narrowest element type of the table that covers this one."""
    if type_.is_float:
        return type_.element
    return integer(max(8, 1 << (type_.bits - 1).bit_length()))


@cache
def table_offset(element):
    return sum(t.bits // 8 * TABLE_ROWS for t in _TABLE_TYPES[: _TABLE_TYPES.index(element)])


@cache
def table():
    rng = random.Random(0)
    return b"".join(
        random_pattern(rng, type_).to_bytes(type_.bits // 8, "little")
        for type_ in _TABLE_TYPES
        for _ in range(TABLE_ROWS)
    )
