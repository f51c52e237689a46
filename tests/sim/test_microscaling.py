"""gfx950's products and conversions with scales, from both compilers, against numpy."""

import itertools
import re

import numpy as np
import pytest

import gcnback
from tests.support import GFX942, GFX950
from tests.support.matrices import (
    dwords_type,
    execute,
    magnitudes,
    mfma_result,
    pack,
    patterns_of,
    spread,
    width,
)
from tools.generators import CORE, intrinsics, reader

FORMATS = ["fp8", "bf8", "fp6", "bf6", "fp4"]
COMPILERS = pytest.mark.parametrize("by", ["llc", "gcnback"])


def factor(matrix, element):
    """A lane has 32 consecutive elements, or with 8 bits 16 from each half of the row."""
    size, halves = len(matrix), 2 if width(element) == 8 else 1
    items = spread(matrix, (size, halves, 64 // size, -1), (2, 0, 1, 3), 64)
    return pack(patterns_of(items, element), width(element))


def scaled_product(size, formats, by, scales=("%c", "%d"), selected=(0, 0), padded=False):
    """Gives the result, and a model of it as a function of the lanes' scales."""
    random, depth = np.random.default_rng(size), 2048 // size
    a, b = random.choice([-4, -1.5, -0.5, 0, 1, 2, 3, 6], (2, size, depth))
    c = random.integers(-9, 9, (1, size, size))
    words = random.integers(125, 129, (2, 64, 4), dtype="u1")
    factors = [factor(x, element) for x, element in zip((a, b), formats, strict=True)]
    if padded:
        factors = [np.pad(x, ((0, 0), (0, 32 - x.shape[1])), constant_values=99) for x in factors]
    start = mfma_result(c, "f32").astype("f4")
    types = [*map(dwords_type, factors), "i32", "i32", f"<{start.shape[1]} x float>"]
    call = (
        f"mfma.scale.f32.{size}x{size}x{depth}.f8f6f4({types[0]} %a, {types[1]} %b, {types[4]} %e, "
        f"i32 {FORMATS.index(formats[0])}, i32 {FORMATS.index(formats[1])}, "
        f"i32 {selected[0]}, i32 {scales[0]}, i32 {selected[1]}, i32 {scales[1]})"
    )

    def model(*exponents):
        rows = [np.broadcast_to(e, 64).reshape(-1, size).T.repeat(32, axis=1) for e in exponents]
        return mfma_result(
            a * 2.0 ** (rows[0] - 127.0) @ (b * 2.0 ** (rows[1] - 127.0)).T + c, "f32"
        )

    return execute(GFX950, call, types, *factors, *words, start, by=by)[0], model, words


@pytest.mark.parametrize("size", [16, 32])
@pytest.mark.parametrize("formats", list(itertools.product(FORMATS, FORMATS)), ids="-".join)
def test_every_pair_of_formats(size, formats):
    i, j = (FORMATS.index(element) % 4 for element in formats)
    found, model, words = scaled_product(size, formats, "gcnback", selected=(i, j))
    assert np.array_equal(found, model(words[0, :, i], words[1, :, j]))


@COMPILERS
@pytest.mark.parametrize("selected", [(1, 2), (3, 0)])
def test_a_narrow_factor_may_come_in_eight_dwords(by, selected):
    found, model, words = scaled_product(16, ("bf6", "fp4"), by, selected=selected, padded=True)
    assert np.array_equal(found, model(words[0, :, selected[0]], words[1, :, selected[1]]))


@COMPILERS
def test_constant_scales(by):
    found, model, _ = scaled_product(32, ("fp8", "fp4"), by, scales=(0, 0))
    assert np.array_equal(found, model(127, 127))
    found, model, _ = scaled_product(32, ("fp8", "fp4"), by, (0x8000, 125), selected=(1, 0))
    assert np.array_equal(found, model(128, 125))


@pytest.mark.parametrize(
    ("gpu", "operand", "format", "message"),
    [
        (GFX950, "<4 x i32>", 0, "needs 256 bits"),
        (GFX950, "<8 x i32>", 5, "mfma.scale"),
        (GFX942, "<8 x i32>", 0, "gfx942"),
    ],
)
def test_a_product_that_cannot_be_is_refused(gpu, operand, format, message):
    source = f"""define <4 x float> @f({operand} %a, <4 x float> %c) {{
      %d = call <4 x float> @llvm.amdgcn.mfma.scale.f32.16x16x128.f8f6f4({operand} %a,
          {operand} %a, <4 x float> %c, i32 {format}, i32 4, i32 0, i32 0, i32 0, i32 0)
      ret <4 x float> %d
    }}"""
    with pytest.raises(gcnback.CompileError, match=message):
        gpu.compile(source)


CONVERSIONS = {
    row.name.removeprefix("amdgcn."): row
    for columns in reader.table_rows(CORE / "llvm/intrinsics/tables/cdna4.table")
    if ".cvt." in (row := intrinsics.parse_row(*columns)).name
}
SCALARS = {"f32": "float", "f16": "half", "bf16": "bfloat"}


def ir_type(shape):
    lanes, scalar = re.fullmatch(r"#?(?:v(\d+))?(\w+)", shape).groups()
    scalar = SCALARS.get(scalar, scalar)
    return f"<{lanes} x {scalar}>" if lanes else scalar


def next_seed(seed):
    return (seed << 1 & 0xFFFFFFFF) ^ (seed >> 31) * 197


def rounded(values, element, seeds=None):
    """To the nearest, or if there are seeds, up with the chance that they give."""
    grid = magnitudes(element)
    below = np.minimum(np.searchsorted(grid, abs(values), "right") - 1, len(grid) - 2)
    part = (abs(values) - grid[below]) / (grid[below + 1] - grid[below])
    up = (part > 0.5) | (part == 0.5) & (below % 2 == 1)
    if seeds is not None:
        noise = itertools.accumulate(
            range(values.shape[1] - 1), lambda s, _: next_seed(s), initial=seeds
        )
        up = part + np.hstack(list(noise)) / 2**32 >= 1
    return np.copysign(grid[below + up], values)


def placed(register, part, index):
    """A part of less than a dword replaces one of its size."""
    size = part.shape[1]
    if size >= 4:
        return part
    return np.hstack([register[:, : index * size], part, register[:, (index + 1) * size :]])


@COMPILERS
@pytest.mark.parametrize("name", CONVERSIONS)
def test_every_conversion(name, by):
    """Narrowing meets ties, denormals, and values beyond the range of the formats that saturate."""
    row, words, random = CONVERSIONS[name], name.split("."), np.random.default_rng(1)
    to, source = words[-2:]
    count = 32 if {"pk32", "2xpk16"} & set(words) else 2 if "pk" in words else 1
    shape, widens = (64, count), width(to) > width(source)
    exponents = random.integers(-2, 3, (64, 1)) * ("scalef32" in words)
    seeds = random.integers(0, 2**32, (64, 1)) if "sr" in words else None
    old, around = random.integers(0, 256, (2, 64, 4), dtype="u1")
    sign = random.choice([-1, 1], shape)
    if widens:
        grid = magnitudes(source)
        values = sign * random.choice(grid[grid < 16000], shape)
        expected = values * 2.0**exponents
    else:
        grid = magnitudes(to)
        grid = grid[(grid < 8000) & ((grid == 0) | (grid > 1e-20))][: -1 if width(to) > 6 else None]
        steps = random.choice([1, 1.0625, 1.125, 1.25, 1.03125 + 2**-12], shape)
        values = sign * random.choice(grid, shape) * steps * 2.0**exponents
        values = np.clip(values, -448 * 2.0**exponents, 448 * 2.0**exponents)
        values = values.astype("f4").astype("f8") if source == "f32" else rounded(values, source)
        expected = rounded(values / 2.0**exponents, to, seeds)

    # A selector of 1 tells the two bits of a byte's number apart.
    sources = 2 if source == "f32" and count > 1 and seeds is None else 1
    inputs = [
        pack(patterns_of(values[:, i::sources], source), width(source)) for i in range(sources)
    ]
    if widens:
        inputs = [placed(around, inputs[0], 1)]
    inputs += [seeds.astype("u4")] if seeds is not None else []
    inputs += [(1.75 * 2.0**exponents).astype("f4")] * ("scalef32" in words)
    result = pack(patterns_of(expected, to), width(to))
    is_tied = result.shape[1] < 4
    inputs.append(old if is_tied else np.zeros_like(result))

    types = [ir_type(shape) for shape in row.operands if shape[0] != "#"][is_tied:]
    types.append(ir_type(row.results[0]))
    given = [f"{kind} %{letter}" for kind, letter in zip(types, "abcde", strict=False)]
    arguments = given[-1:] * is_tied + given[:-1]
    arguments += [f"{ir_type(shape)} 1" for shape in row.operands if shape[0] == "#"]
    found, _ = execute(GFX950, f"{name}({', '.join(arguments)})", types, *inputs, by=by)
    if by == "llc" and "sr.pk.fp4" in name:  # LLVM 22 does not tie the result to the old value.
        old = found
    assert np.array_equal(found, placed(old, result, 1))


@COMPILERS
@pytest.mark.parametrize(("saturates", "expected"), [(0, 0xFF7F), (1, 0xFE7E)])
def test_the_mode_says_whether_fp8_saturates(by, saturates, expected):
    call = "cvt.scalef32.pk.fp8.f32(<2 x i16> %b, float %a, float -1000.0, float 1.0, i1 false)"
    operands = np.full((64, 1), 500, "f4"), np.zeros((64, 1), "u4")
    mode = "call void @llvm.amdgcn.s.setreg(i32 1473, i32 1)" * saturates
    found, _ = execute(GFX950, call, ("float", "<2 x i16>"), *operands, by=by, before=mode)
    assert np.all(found == expected)


@COMPILERS
def test_integer_intrinsics(by):
    a, b, c = np.random.default_rng(0).integers(0, 2**32, (3, 64, 1), dtype="u4")

    def run(call, result="i32"):
        start = np.zeros((64, 1), "u4" if result == "i32" else "u2")
        return execute(GFX950, call, ("i32", "i32", "i32", result), a, b, c, start, by=by)[0]

    assert np.array_equal(run("prng.b32(i32 %a)"), next_seed(a.astype("i8")))
    assert np.array_equal(run("bitop3.i32(i32 %a, i32 %b, i32 %c, i32 210)"), a ^ ~b & c)
    assert np.array_equal(run("bitop3.i16(i16 5, i16 -1, i16 1, i32 150)", "i16"), a * 0 + 0xFFFB)
    for kind, least, most in (("i8", -128, 127), ("u8", 0, 255)):
        low, high = (np.clip(x.view("i4") >> (c & 31), least, most) & 255 for x in (a, b))
        found = run(f"ashr.pk.{kind}.i32(i32 %a, i32 %b, i32 %c)", "i16")
        assert np.array_equal(found, low | high << 8)
