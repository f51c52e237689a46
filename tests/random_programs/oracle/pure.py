"""The instructions that depend on their operands alone. Each takes its Instruction first."""

import numpy as np

from tests.random_programs.oracle import floats, integers
from tests.random_programs.oracle.integers import ZERO, regroup, signed, wrap
from tests.random_programs.oracle.reader import Aggregate


def select(condition, a, b):
    """Also of aggregates."""
    if type(a) is dict:
        return {path: select(condition, a.get(path), b.get(path)) for path in a | b}
    if a is None or b is None:
        a, b = (b ^ b, b) if a is None else (a, a ^ a)
    return np.where(condition, a, b)


def _extract_value(i, aggregate, *path):
    t = i.types[0]
    for index in path:
        t = t.fields[index % len(t.fields)]
    zero = wrap(t, np.zeros((t.count, 1) if t.count > 1 else 1, np.uint64))
    return aggregate.get(path, zero)


def _is_element(i, index):
    return np.arange(i.types[0].count, dtype=np.uint64)[:, None] == index


def _elementwise(function):
    def compute(i, *operands):
        result, t = i.types[0], i.types[len(i.types) > 1]
        value = function(t, *operands)
        return value if type(result) is Aggregate else wrap(result, value)

    return compute


def _comparison(compare):
    return lambda i, a, b: compare(i.types[0], i.words[-1], a, b).astype(np.uint64)


def _resize(i, x):
    return wrap(i.types[1], x)


OPERATIONS = {
    **{name: _elementwise(f) for name, f in (integers.OPERATIONS | floats.OPERATIONS).items()},
    **dict.fromkeys(("trunc", "zext", "ptrtoint", "inttoptr", "addrspacecast"), _resize),
    "sext": lambda i, x: wrap(i.types[1], signed(i.types[0], x)),
    "bitcast": lambda i, x: regroup(*i.types, x),
    "fpext": lambda i, x: floats.encode(i.types[1], floats.decode(i.types[0], x)),
    "fptrunc": lambda i, x: floats.encode(i.types[1], floats.decode(i.types[0], x)),
    "uitofp": lambda i, x: floats.from_integer(i.types[1], x),
    "sitofp": lambda i, x: floats.from_integer(i.types[1], signed(i.types[0], x)),
    "fptoui": lambda i, x: floats.to_integer(*i.types, x, False),
    "fptosi": lambda i, x: floats.to_integer(*i.types, x, True),
    "fptoui.sat": lambda i, x: floats.to_integer(*i.types[::-1], x, False),
    "fptosi.sat": lambda i, x: floats.to_integer(*i.types[::-1], x, True),
    "icmp": _comparison(integers.compare),
    "fcmp": _comparison(floats.compare),
    "freeze": lambda i, x: x,
    "select": lambda i, condition, a, b: select(condition != ZERO, a, b),
    "insertvalue": lambda i, aggregate, value, *path: aggregate | {path: value},
    "extractvalue": _extract_value,
    "insertelement": lambda i, vector, x, index: np.where(_is_element(i, index), x, vector),
    "extractelement": lambda i, vector, index: (vector * _is_element(i, index)).sum(0),
    "shufflevector": lambda i, a, b, picks: np.vstack(np.broadcast_arrays(a, b))[picks[:, 0]],
}
