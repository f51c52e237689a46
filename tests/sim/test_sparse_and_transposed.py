"""Sparse products and loads that transpose, from both compilers, against numpy."""

import re

import numpy as np
import pytest

from tests.support import GFX942, GFX950, GFX1200, GFX1200_W64
from tests.support.matrices import (
    IR_TYPES,
    dwords_type,
    encode,
    execute,
    matrices,
    mfma_result,
    pack,
    product,
    spread,
)

COMPILERS = pytest.mark.parametrize("by", ["llc", "gcnback"])


def sparse_matrices(size, depth):
    """A with two of each four elements, those elements and their places, B transposed, and C."""
    a, b, c = matrices(1, size, depth)
    fours = np.tile(np.arange(4), (size, depth // 4, 1))
    places = np.sort(np.random.default_rng(0).permuted(fours, axis=2)[..., :2])
    stored = np.take_along_axis(a.reshape(size, -1, 4), places, axis=2)
    a = np.zeros_like(fours)
    np.put_along_axis(a, places, stored, axis=2)
    return a.reshape(1, size, depth), stored.reshape(size, -1), places.reshape(size, -1), b, c


def index_word(places, key):
    """The other sets of the word hold other places."""
    sets = [places if i == key else 3 - places for i in range(16 // places.shape[1])]
    return pack(np.hstack(sets), 2)


def factor_type(array, element, bfloat="i16"):
    if not element.endswith("16"):
        return dwords_type(array)
    return f"<{array.shape[1]} x {'half' if element == 'f16' else bfloat}>"


@COMPILERS
@pytest.mark.parametrize(
    ("gpu", "name", "cbsz", "abid"),
    [
        (GFX942, "f32.16x16x32.f16", 0, 3),
        (GFX942, "f32.32x32x16.bf16", 1, 2),
        (GFX942, "i32.16x16x64.i8", 0, 1),
        (GFX942, "f32.32x32x32.fp8.bf8", 0, 0),
        (GFX950, "f32.16x16x64.bf16", 0, 1),
        (GFX950, "f32.32x32x32.f16", 0, 0),
        (GFX950, "i32.32x32x64.i8", 0, 0),
        (GFX950, "f32.16x16x128.bf8.fp8", 0, 0),
    ],
    ids=str,
)
def test_smfmac(gpu, name, cbsz, abid, by):
    result, shape, *elements = name.split(".")
    size, _, depth = map(int, shape.split("x"))
    a, stored, places, b, c = sparse_matrices(size, depth)

    def lanes(matrix, halves=1):
        return spread(matrix, (size, halves, 64 // size, -1), (2, 0, 1, 3), 64)

    first = encode(lanes(stored), elements[0], gpu)
    second = encode(lanes(b, 2 if gpu == GFX950 else 1), elements[-1], gpu)
    index = index_word(lanes(places), 0 if cbsz else abid)
    start = encode(mfma_result(c, result), result, gpu)
    bfloat = "bfloat" if gpu == GFX950 else "i16"
    types = [factor_type(x, elements[0], bfloat) for x in (first, second)]
    types += ["i32", f"<{start.shape[1]} x {IR_TYPES[result]}>"]
    arguments = f"{types[0]} %a, {types[1]} %b, {types[3]} %d, i32 %c, i32 {cbsz}, i32 {abid}"
    found, _ = execute(
        gpu, f"smfmac.{name}({arguments})", types, first, second, index, start, by=by
    )
    assert np.array_equal(found, mfma_result(product(a, b, c), result))


@COMPILERS
@pytest.mark.parametrize("gpu", [GFX1200, GFX1200_W64], ids=str)
@pytest.mark.parametrize(
    "name",
    [
        *("f32.16x16x32.f16", "bf16.16x16x32.bf16", "f32.16x16x32.fp8.bf8"),
        *("i32.16x16x32.iu8", "i32.16x16x32.iu4", "i32.16x16x64.iu4"),
    ],
)
def test_swmmac(gpu, name, by):
    """The layouts are those of AMD's matrix instruction calculator."""
    result, shape, *elements = name.replace("iu", "i").split(".")
    count = gpu.wave_size
    a, stored, places, b, c = sparse_matrices(16, int(shape.split("x")[2]))

    def lanes(matrix, holders=count):
        if elements[0].endswith("16"):
            items = spread(matrix, (16, 64 // count, count // 16, -1), (2, 0, 1, 3), count)
        else:
            items = spread(matrix, (16, 2, holders // 32, -1), (2, 1, 0, 3), holders)
        return np.pad(items, ((0, count - holders), (0, 0)), constant_values=1)

    def accumulator(matrix):
        return encode(spread(matrix, (2, count // 32, -1, 16), (1, 0, 3, 2), count), result, gpu)

    holders = 32 if name.endswith("32.iu4") else count
    first = encode(lanes(stored, holders), elements[0], gpu)
    second, start = encode(lanes(b), elements[-1], gpu), accumulator(c)
    types = [factor_type(x, elements[0]) for x in (first, second)]
    types += ["i32", f"<{start.shape[1]} x {IR_TYPES[result]}>"]
    signed, clamp = ("i1 true, ", ", i1 false") if result == "i32" else ("", "")
    call = (
        f"swmmac.{name}({signed}{types[0]} %a, {signed}{types[1]} %b, {types[3]} %d, i32 %c{clamp})"
    )
    index = index_word(lanes(places, holders), 0)
    found, _ = execute(gpu, call, types, first, second, index, start, by=by)
    assert np.array_equal(found, accumulator(product(a, b, c)))


@COMPILERS
@pytest.mark.parametrize("name", ["tr4.b64", "tr6.b96", "tr8.b64", "tr16.b64"])
def test_lds_loads_transpose(name, by):
    bits, size = map(int, re.findall(r"\d+", name))
    tiles = np.random.default_rng(0).integers(0, 2**bits, (4, size // bits, 16))
    rows = pack(tiles.reshape(64, -1), bits)
    kind = "<4 x i16>" if bits == 16 else dwords_type(rows)
    before = f"""%place = getelementptr <4 x i32>, ptr addrspace(3) @tile, i32 %lane
        store {kind} %a, ptr addrspace(3) %place"""
    call = f"ds.read.{name}(ptr addrspace(3) %place)"
    found, _ = execute(GFX950, call, (kind, kind), rows, 0 * rows, by=by, before=before)
    assert np.array_equal(found, pack(tiles.swapaxes(1, 2).reshape(64, -1), bits))


@COMPILERS
@pytest.mark.parametrize("gpu", [GFX1200, GFX1200_W64], ids=str)
@pytest.mark.parametrize("bits", [8, 16])
def test_global_loads_transpose(gpu, bits, by):
    count = gpu.wave_size
    rows = np.random.default_rng(0).integers(0, 2**bits, (count, 8)).astype(f"u{bits // 8}")
    expected = spread(rows[:32], (4, count // 32, -1, 8), (1, 0, 3, 2), count)
    kind = dwords_type(expected) if bits == 8 else f"<{expected.shape[1]} x i16>"
    call = f"global.load.tr.b{8 * bits}(ptr addrspace(1) %a.at)"
    found, _ = execute(gpu, call, ("i32", kind), rows, 0 * expected, by=by)
    assert np.array_equal(found, expected)
