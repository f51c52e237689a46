"""LLVM's code for matrix instructions and 8-bit floats on the simulator, against numpy.

A layout is written as the axes that a matrix is cut into, then their order over lanes and items.
"""

import re

import numpy as np
import pytest

from tests.support import GFX90A, GFX942, GFX950, GFX1100, GFX1100_W64, GFX1200, GFX1200_W64
from tests.support.matrices import (
    IR_TYPES,
    encode,
    execute,
    matrices,
    mfma_operand,
    mfma_result,
    product,
    spread,
)

MFMAS = [
    (GFX90A, "f32.32x32x8f16", 1, "f16", "<4 x half>"),
    (GFX90A, "f32.16x16x8bf16", 1, "bf16", "<2 x i16>"),
    (GFX90A, "i32.16x16x16i8", 1, "i8", "i32"),
    (GFX90A, "f64.16x16x4f64", 1, "f64", "double"),
    (GFX942, "f64.4x4x4f64", 4, "f64", "double"),
    (GFX942, "f32.32x32x1f32", 2, "f32", "float"),
    (GFX942, "f32.16x16x4f32", 1, "f32", "float"),
    (GFX942, "f32.16x16x8.xf32", 1, "f32", "<2 x float>"),
    (GFX942, "f32.4x4x4f16", 16, "f16", "<4 x half>"),
    (GFX942, "f32.16x16x4bf16.1k", 4, "bf16", "<4 x i16>"),
    (GFX942, "i32.32x32x16.i8", 1, "i8", "i64"),
    (GFX942, "f32.16x16x32.fp8.bf8", 1, "fp8 bf8", "i64"),
    (GFX950, "f32.32x32x16.bf8.fp8", 1, "bf8 fp8", "i64"),
    (GFX950, "f32.16x16x32.f16", 1, "f16", "<8 x half>"),
    (GFX950, "i32.32x32x32.i8", 1, "i8", "<4 x i32>"),
]


def mfma(gpu, name, blocks, elements, source, controls="i32 0, i32 0, i32 0", c="%c"):
    """Returns a check of the result against a function of A, B transposed and C; and counters."""
    result, shape = name.split(".")[:2]
    size, _, depth = map(int, re.findall(r"\d+", shape)[:3])
    a, b, total = matrices(blocks, size, depth)
    start = encode(mfma_result(total, result), result, gpu)
    kind = f"<{start.shape[1]} x {IR_TYPES[result]}>" if start.shape[1] > 1 else IR_TYPES[result]
    first, second = (elements.split() * 2)[:2]
    found, counters = execute(
        gpu,
        f"mfma.{name}({source} %a, {source} %b, {kind} {c}, {controls})",
        (source, source, kind),
        encode(mfma_operand(a), first, gpu),
        encode(mfma_operand(b), second, gpu),
        start,
    )
    return lambda f: np.array_equal(found, mfma_result(f(a, b, total), result)), counters


@pytest.mark.parametrize("case", MFMAS, ids=lambda case: f"{case[0]}-{case[1]}")
def test_mfma(case):
    assert mfma(*case)[0](product)


def test_mfma_broadcasts_blocks_of_a_and_lanes_of_b():
    case = GFX942, "f32.16x16x1f32", 4, "f32", "float"
    assert mfma(*case, "i32 1, i32 1, i32 0")[0](lambda a, b, c: product(a[[1, 1, 3, 3]], b, c))
    assert mfma(*case, "i32 0, i32 0, i32 2")[0](lambda a, b, c: product(a, b[[2, 3, 2, 3]], c))


def test_an_inline_constant_is_every_element_of_c():
    equals, _ = mfma(GFX942, "f32.16x16x4f32", 1, "f32", "float", c="splat (float 2.0)")
    assert equals(lambda a, b, c: product(a, b, 2))


def test_a_larger_mfma_takes_more_cycles():
    _, small = mfma(GFX942, "f32.4x4x1f32", 16, "f32", "float")
    _, large = mfma(GFX942, "f32.16x16x4f32", 1, "f32", "float")
    assert small.instructions == large.instructions
    assert large.cycles > small.cycles


WMMAS = [
    (gpu, name)
    for gpu in (GFX1100, GFX1100_W64, GFX1200, GFX1200_W64)
    for name in ("f32.f16", "f32.bf16", "f16.f16", "bf16.bf16", "i32.iu8", "i32.iu4", "f32.bf8.fp8")
    if gpu.processor == "gfx1200" or "fp8" not in name
]


@pytest.mark.parametrize(("gpu", "name"), WMMAS, ids=str)
def test_wmma(gpu, name):
    result, *elements = name.replace("iu", "i").split(".")
    lanes, is_gfx11 = gpu.wave_size, gpu.processor == "gfx1100"
    a, b, c = matrices(1, 16, 16)

    def operand(matrix, element):
        holders = 32 if element == "i4" else lanes
        parts = (
            matrix[0] if is_gfx11 else spread(matrix, (16, holders // 16, -1), (1, 0, 2), holders)
        )
        return encode(np.tile(parts, (lanes // len(parts), 1)), element, gpu)

    def accumulator(matrix):
        if not is_gfx11:
            return encode(
                spread(matrix, (2, lanes // 32, -1, 16), (1, 0, 3, 2), lanes), result, gpu
            )
        items = spread(matrix, (-1, lanes // 16, 16), (1, 2, 0), lanes)
        if result.endswith("16"):  # in the high halves, beside low ones that stay
            items = np.stack([np.ones_like(items), items], axis=2).reshape(lanes, -1)
        return encode(items, result, gpu)

    first, second, start = operand(a, elements[0]), operand(b, elements[-1]), accumulator(c)
    source = f"<{first[0].nbytes // 4} x i32>".replace("<1 x i32>", "i32")
    if elements[0].endswith("16"):
        source = f"<{first.shape[1]} x {IR_TYPES[elements[0]]}>"
    kind = f"<{start.shape[1]} x {IR_TYPES[result]}>"
    arguments = f"{source} %a, {source} %b, {kind} %c"
    if result == "i32":
        arguments = f"i1 true, {source} %a, i1 true, {source} %b, {kind} %c, i1 false"
    elif result.endswith("16"):
        arguments += f", i1 {str(is_gfx11).lower()}"
    call = f"wmma.{name.replace('.', '.16x16x16.', 1)}"
    call += ".tied" if is_gfx11 and result.endswith("16") else ""
    found, _ = execute(gpu, f"{call}({arguments})", (source, source, kind), first, second, start)
    assert np.array_equal(found, accumulator(product(a, b, c)))


@pytest.mark.parametrize(
    ("gpu", "kind", "largest", "smallest"),
    [
        (GFX942, "fp8", 240, 2**-10),
        (GFX942, "bf8", 57344, 2**-17),
        (GFX950, "fp8", 448, 2**-9),
        (GFX1200, "bf8", 57344, 2**-16),
    ],
    ids=str,
)
def test_byte_floats_convert_both_ways(gpu, kind, largest, smallest):
    patterns = np.arange(256, dtype="u4")[:, None]
    call = f"cvt.f32.{kind}(i32 %a, i32 2)"
    values, _ = execute(gpu, call, ("i32", "float"), patterns << 16, np.zeros((256, 1), "f4"))
    finite = np.isfinite(values)
    assert (values[finite].max(), values[1, 0]) == (largest, smallest)
    assert np.all(np.diff(values[:128][finite[:128]]) > 0)

    # Halfway to the next value, a tie, goes to the even pattern.
    ties = (values + np.roll(np.where(finite, values, 0), -1)) / 2
    call = f"cvt.pk.{kind}.f32(float %a, float %b, i32 %c, i1 true)"
    packed, _ = execute(gpu, call, ("float", "float", "i32"), values, ties, patterns)
    assert np.array_equal((packed & 0xFFFFFF)[finite], (patterns * 0x10001)[finite])
    inner = finite & np.roll(finite, -1) & (patterns % 128 != 127)
    assert np.array_equal((packed >> 24)[inner], (patterns + patterns % 2)[inner])
