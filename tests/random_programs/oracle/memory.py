"""One array of bytes for all address spaces, so that a cast leaves a pointer as it is.

An LDS variable has an address for each workgroup, and an alloca one for each lane. Programs show
only differences of addresses within an object, so they cannot tell.
"""

import math
from functools import cache

import numpy as np

from tests.random_programs.oracle import floats, integers
from tests.random_programs.oracle.integers import regroup, signed, wrap
from tests.random_programs.oracle.reader import Aggregate
from tests.random_programs.values import integer

# Where each kind of memory starts. Lanes that are off read and write at 0.
_GLOBAL, _LDS, _PRIVATE, _END = 1 << 12, 1 << 19, 5 << 17, 1 << 23


def round_up(size, alignment):
    return size + -size % alignment


@cache
def _layout(t):
    """The size, the alignment and the offsets of the fields."""
    if type(t) is not Aggregate:
        size = 1 << (round_up(t.bits * t.count, 8) // 8 - 1).bit_length()
        return size, size, ()
    end, alignment, offsets = 0, 1, []
    for size, own, _ in map(_layout, t.fields):
        offsets.append(round_up(end, own))
        end, alignment = offsets[-1] + size, max(alignment, own)
    return round_up(end, alignment) * t.count, alignment, offsets


@cache
def _units(t):
    """The type as a vector of words that numpy has, and the offset of each."""
    size = round_up(t.bits, 8) // 8
    unit = math.gcd(size, 8)
    count = size // unit * t.count
    offsets = np.arange(count) * unit
    return integer(8 * unit, count), offsets[:, None] if count > 1 else offsets


class Memory:
    def __init__(self):
        self.bytes = np.zeros(_END, np.uint8)
        self.words = {  # one at every address
            8 * size: np.ndarray(_END - 8, f"u{size}", self.bytes, strides=1)
            for size in (1, 2, 4, 8)
        }
        self.tops = {1: _GLOBAL, 4: _GLOBAL + (3 << 17), 3: _LDS, 5: _PRIVATE}

    def allocate(self, space, size, owners=integers.ZERO):
        """A copy for each owner. `owners` counts up from 0, and has a column for each lane."""
        start, size = self.tops[space], round_up(size, 16)
        self.tops[space] += size * (int(owners[-1]) + 1)
        return start + owners * size

    def view(self, address, size):
        return self.bytes[int(address[0]) :][:size]

    def define(self, space, t, scalars, groups, addresses):
        """Places a variable as `reader.variables` gives it."""
        start = self.allocate(space, _layout(t)[0], groups if space == 3 else integers.ZERO)
        at = int(start[0])
        for scalar, base, addend in scalars:
            at = round_up(at, scalar.bits // 8)
            value = addend + (int(addresses[base][0]) if base else 0)
            self.words[scalar.bits][at] = value % (1 << scalar.bits)
            at += scalar.bits // 8
        return start


def _load(m, t, address):
    units, offsets = _units(t)
    words = m.memory.words[units.bits][address.view(np.int64) * m.active + offsets]
    return wrap(t, regroup(units, t, words.astype(np.uint64)))


def _store(m, t, value, address):
    units, offsets = _units(t)
    places = address.view(np.int64) * m.active + offsets
    m.memory.words[units.bits][places] = regroup(t, units, value)


def _element_pointer(m, i, address, first, *indices):
    t, pointer, *index_types = i.types
    address = address + signed(index_types[0], first).view(np.uint64) * _layout(t)[0]
    for index in indices:  # These select the fields of structs.
        address, t = address + _layout(t)[2][int(index[0])], t.fields[int(index[0])]
    return wrap(pointer, address)


def _alloca(m, i, count=(1,)):
    return m.memory.allocate(5, _layout(i.types[0])[0] * int(max(count)), m.columns)


_ARITHMETIC = integers.OPERATIONS | floats.OPERATIONS
_UPDATES = _ARITHMETIC | {
    "xchg": lambda t, old, x: x,
    "nand": lambda t, old, x: ~(old & x),
    "min": _ARITHMETIC["smin"],
    "max": _ARITHMETIC["smax"],
    "fmin": _ARITHMETIC["minnum"],
    "fmax": _ARITHMETIC["maxnum"],
    "uinc_wrap": lambda t, old, x: (old + 1) * (old < x),
    "udec_wrap": lambda t, old, x: np.where((old == 0) | (old > x), x, old - 1),
}
# Lanes may apply these to one address together, if they drop the result.
_COMMUTING = {
    "add": np.add,
    "sub": np.subtract,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "umin": np.minimum,
    "umax": np.maximum,
}


def _atomic(m, i, address, x):
    name, t = i.words[0], i.types[1]
    old = _load(m, t, address)
    if name in _COMMUTING:
        words = m.memory.bytes.view(f"u{t.bits // 8}")
        places = address.view(np.int64) * m.active // words.itemsize
        _COMMUTING[name].at(words, places, x.astype(words.dtype))
    else:
        _store(m, t, _UPDATES[name](t, old, x), address)
    return old


def _compare_and_swap(m, i, address, expected, new):
    old = _load(m, i.types[1], address)
    _store(m, i.types[1], np.where(old == expected, new, old), address)
    return {(0,): old, (1,): (old == expected).astype(np.uint64)}


def _span(m, address, length):
    offsets = np.arange((length * m.active).max(), dtype=np.uint64)[:, None]
    return (address + offsets) * (m.active & (offsets < length))


def _move(m, i, target, source, length, _):
    m.memory.bytes[_span(m, target, length)] = m.memory.bytes[_span(m, source, length)]


def _fill(m, i, target, byte, length, _):
    m.memory.bytes[_span(m, target, length)] = byte


OPERATIONS = {
    "load": lambda m, i, address: _load(m, i.types[0], address),
    "store": lambda m, i, value, address: _store(m, i.types[0], value, address),
    "getelementptr": _element_pointer,
    "alloca": _alloca,
    "atomicrmw": _atomic,
    "cmpxchg": _compare_and_swap,
    "memcpy": _move,
    "memmove": _move,
    "memset": _fill,
    "is.shared": lambda m, i, p: ((p >= _LDS) & (p < _PRIVATE)).astype(np.uint64),
    "is.private": lambda m, i, p: (p >= _PRIVATE).astype(np.uint64),
}
