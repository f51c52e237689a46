"""A few lines of IR, wrapped in a kernel that gives them uniform or divergent inputs."""

import itertools
import math
import re
from functools import cache

import numpy as np

from tests.support.host import run_on_host

_BLOCK = 64
_FLOATS = {"half": np.float16, "float": np.float32, "double": np.float64}
_FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
_EXPONENT_BITS = {"half": 5, "bfloat": 8, "float": 8, "double": 11}


def _shape(type_):
    """The count and the type of the elements."""
    vector = re.fullmatch(r"<(\d+) x (\w+)>", type_)
    return (int(vector[1]), vector[2]) if vector else (1, type_)


def _width(type_):
    count, element = _shape(type_)
    return count * (_FLOAT_BITS.get(element) or int(element[1:]))


def _slot_bytes(type_):
    """Values travel in whole dwords, a power of two of them."""
    return max(4, 1 << (_width(type_) - 1).bit_length() >> 3)


def _to_bits(type_, value):
    if type_ in _FLOATS:
        with np.errstate(all="ignore"):
            return int.from_bytes(_FLOATS[type_](value).tobytes(), "little")
    return int(value) % (1 << _width(type_))


def _from_bits(type_, bits):
    if type_ in _FLOATS:
        return np.frombuffer(bits.to_bytes(_width(type_) // 8, "little"), _FLOATS[type_])[0]
    return bits


def _without_nan_payloads(type_, bits):
    count, element = _shape(type_)
    if element in _FLOAT_BITS:
        width, exponent = _FLOAT_BITS[element], _EXPONENT_BITS[element]
        infinity = (1 << exponent) - 1 << width - 1 - exponent
        for shift in range(0, count * width, width):
            if (bits >> shift) % (1 << width - 1) > infinity:
                bits |= (1 << width) - 1 << shift
    return bits


@cache
def edge_values(type_):
    """numpy scalars for half, float and double; for other types, unsigned bit patterns."""
    count, element = _shape(type_)
    width = _width(element)
    if count > 1:
        parts = [_to_bits(element, value) for value in edge_values(element)]
        return [
            sum(parts[(first + 3 * i) % len(parts)] << i * width for i in range(count))
            for first in range(len(parts))
        ]
    if type_ in _FLOATS:
        info = np.finfo(_FLOATS[type_])
        extremes = (info.smallest_subnormal, -info.tiny, info.max, math.inf, -math.inf, math.nan)
        return [_FLOATS[type_](x) for x in (0.0, -0.0, 1, -1, 0.5, 2.5, -1 / 3, 1000.1, *extremes)]
    if type_ == "bfloat":
        return [_to_bits("float", value) >> 16 for value in edge_values("float")]
    top, half = 1 << width - 1, 1 << width // 2
    mixed = 0x9E3779B97F4A7C15F39CC0605CEDC835
    values = (0, 1, 2, width - 1, width, width + 1, half - 1, half, top - 1, top, -2, -1, mixed)
    return sorted({value % (1 << width) for value in values})


class Snippet:
    """`Snippet("%r = add i32 %a, %b", "i32", a="i32", b="uniform i32")`; `str` gives the kernel.

    The body may have several blocks; it starts in `%entry` and ends without a terminator. It can
    read `%lane`, the work-item's id. Intrinsics need no declaration. Each workgroup of 64 gets one
    combination of the uniform inputs, and each of its lanes one of the divergent inputs.
    """

    def __init__(self, body, result, /, **inputs):
        self.body, self.result = body, result
        self.types = {name: type_.removeprefix("uniform ") for name, type_ in inputs.items()}
        self.uniform = [name for name, type_ in inputs.items() if type_.startswith("uniform ")]
        self.divergent = [name for name in inputs if name not in self.uniform]

    def __str__(self):
        inputs = "".join(f", ptr addrspace(4) %{name}.in" for name in self.types)
        lines = [
            f"define amdgpu_kernel void @snippet(ptr addrspace(1) %out{inputs}"
            ') "amdgpu-flat-work-group-size"="1,64" {',
            "entry:",
            "  %lane = call i32 @llvm.amdgcn.workitem.id.x()",
            "  %.group = call i32 @llvm.amdgcn.workgroup.id.x()",
            f"  %.first = mul nuw i32 %.group, {_BLOCK}",
            "  %.item = add nuw i32 %.first, %lane",
            "  %.by_lane = zext i32 %.item to i64",
            "  %.by_group = zext i32 %.first to i64",
        ]
        for name, type_ in self.types.items():
            size, exact = _slot_bytes(type_), f"i{_width(type_)}"
            index = "%.by_group" if name in self.uniform else "%.by_lane"
            lines += [
                f"  %{name}.at = getelementptr [{size} x i8], ptr addrspace(4) %{name}.in, "
                f"i64 {index}",
                f"  %{name}.slot = load i{8 * size}, ptr addrspace(4) %{name}.at, align 4",
                f"  %{name}.bits = {_resize('trunc', f'i{8 * size}', f'%{name}.slot', exact)}",
                f"  %{name} = bitcast {exact} %{name}.bits to {type_}",
            ]
        size, exact = _slot_bytes(self.result), f"i{_width(self.result)}"
        lines += [
            self.body,
            f"  %.bits = bitcast {self.result} %r to {exact}",
            f"  %.slot = {_resize('zext', exact, '%.bits', f'i{8 * size}')}",
            f"  %.at = getelementptr [{size} x i8], ptr addrspace(1) %out, i64 %.by_lane",
            f"  store i{8 * size} %.slot, ptr addrspace(1) %.at, align 4",
            "  ret void",
            "}\n",
        ]
        return "\n".join(lines)

    def cases(self, values):
        """The inputs of each work-item as bit patterns: every combination, in whole workgroups."""

        def combinations(names):
            columns = [
                [_to_bits(self.types[n], v) for v in values.get(n, edge_values(self.types[n]))]
                for n in names
            ]
            return [dict(zip(names, row, strict=True)) for row in itertools.product(*columns)]

        assert values.keys() <= self.types.keys()
        lanes = combinations(self.divergent)
        padded = [lanes[i % len(lanes)] for i in range(len(lanes) + -len(lanes) % _BLOCK)]
        return [shared | own for shared in combinations(self.uniform) for own in padded]

    def evaluate(self, launch, cases):
        """The bits of each work-item's result. `launch(arrays, grid, block)` runs the kernel."""
        arrays = [np.zeros(len(cases) * _slot_bytes(self.result), np.uint8)]
        for name, type_ in self.types.items():
            data = b"".join(case[name].to_bytes(_slot_bytes(type_), "little") for case in cases)
            arrays.append(np.frombuffer(data, np.uint8).copy())
        launch(arrays, len(cases) // _BLOCK, _BLOCK)
        return [int.from_bytes(slot, "little") for slot in arrays[0].reshape(len(cases), -1)]

    def check(self, launch, expected, values):
        cases = self.cases(values)
        inputs = [{n: _from_bits(self.types[n], bits) for n, bits in c.items()} for c in cases]
        if expected is None:
            wanted = self.evaluate(lambda *how: run_on_host(str(self), "snippet", *how), cases)
        else:
            with np.errstate(all="ignore"):
                answers = [expected(**given) for given in inputs]
            wanted = [None if x is None else _to_bits(self.result, x) for x in answers]
        assert any(want is not None for want in wanted), "no case has an expected value"
        for given, got, want in zip(inputs, self.evaluate(launch, cases), wanted, strict=True):
            if want is not None and got != want:
                same = len({_without_nan_payloads(self.result, x) for x in (got, want)}) == 1
                assert same, f"{given} gave {got:#x}, not {want:#x}"


def _resize(cast, source, value, destination):
    return f"{'bitcast' if source == destination else cast} {source} {value} to {destination}"
