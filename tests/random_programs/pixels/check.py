"""Shades pixels on the simulator, and compares the survivors, their colors and all memory."""

import random

import numpy as np

import gcnback
from tests.random_programs.check import Failure, among, random_settings
from tests.random_programs.pixels import reference
from tests.random_programs.pixels.program import SLOTS, VARYING, generate, smaller
from tests.random_programs.pixels.render import render
from tests.support.shading import SHADER_GPUS, llc_shader

PIXELS = 128


def case(seed, processors=()):
    """The Region and the Settings that a seed stands for."""
    rng = random.Random(seed)
    return generate(rng), random_settings(rng, among(SHADER_GPUS, processors))


def _uses_buffer(settings, compiler):
    """LLVM lets helpers store through pointers."""
    return settings.arguments[0] % 2 == 1 or compiler is compile_with_llc


def source_of(region, settings, compiler=None):
    return render(region, settings.device.processor, _uses_buffer(settings, compiler))


def compile_with_llc(source, settings):
    return llc_shader(settings.device, source)


def _inputs(settings):
    """The first wave is well covered. The others have a few pixels, so that they may end early."""
    rng = np.random.default_rng(settings.arguments)
    size = settings.device.wave_size
    coverage = rng.random(PIXELS) < np.where(np.arange(PIXELS) < size, 0.7, 0.05)
    coverage[::size] = True
    i, j, a, b = rng.integers(0, [[4], [4], [1000], [1000]], (4, PIXELS), np.int32)
    quads = np.repeat(rng.integers(0, 1000, PIXELS // 4, np.int32), 4)
    ids = np.arange(PIXELS, dtype=np.int32)
    return coverage, [np.float32(i), np.float32(j), ids, a, b, quads], int(rng.integers(1000))


def expected_pixels(region, settings):
    coverage, vgprs, uniform = _inputs(settings)
    pixels = []
    for is_covered, row in zip(coverage.tolist(), np.int32(vgprs).T.tolist(), strict=True):
        i, j, index, a, b, quad = row
        values = {"a": a, "b": b, "c": index, "d": 1, "q": quad, "u": uniform}
        pixels.append(
            reference.Pixel(index % settings.device.wave_size, values, (i, j), is_covered)
        )
    for first in range(0, PIXELS, 4):
        if coverage[first : first + 4].any():
            reference.run(region, pixels[first : first + 4])
    return pixels


def _mismatch(pixel, is_alive, color, memory):
    wanted = {"alive": pixel.is_live, **dict(enumerate(pixel.memory))}
    wanted |= {name: pixel.values[name] for name in VARYING if pixel.is_live}
    got = {"alive": is_alive, **dict(enumerate(memory)), **dict(zip(VARYING, color, strict=True))}
    wrong = [key for key, value in wanted.items() if value is not None and value != got[key]]
    return ", ".join(f"{key} is {got[key]}, not {wanted[key]}" for key in wrong)


def check(region, settings, compiler):
    """Gives a Failure, or None."""
    coverage, vgprs, uniform = _inputs(settings)
    memory = np.zeros((PIXELS, SLOTS), np.uint32)
    unused = np.zeros_like(memory)
    pointed, buffer = (unused, memory) if _uses_buffer(settings, compiler) else (memory, unused)
    attributes = np.float32(reference.VERTICES).repeat(4).reshape(1, 3, 4)
    try:
        shaded = gcnback.sim.shade(
            compiler(source_of(region, settings, compiler), settings),
            *("main", vgprs, coverage, settings.device.wave_size),
            sgprs=[pointed, gcnback.sim.Buffer(buffer), uniform, 0],
            attributes=attributes,
            step_limit=1_000_000,
        )
    except gcnback.CompileError as error:
        return Failure(type(error).__name__, f"{error.message}\n{error}")
    except (gcnback.InternalError, gcnback.sim.SimulationError) as error:
        return Failure(type(error).__name__, str(error))
    colors = shaded.exports.get("mrt0", np.zeros((PIXELS, 4), np.float32)).view(np.uint32)
    results = zip(shaded.alive.tolist(), colors.tolist(), memory.tolist(), strict=True)
    for index, (pixel, got) in enumerate(
        zip(expected_pixels(region, settings), results, strict=True)
    ):
        if pixel.is_known and (wrong := _mismatch(pixel, *got)):
            return Failure("wrong values", f"pixel {index}: {wrong}")
    return None


def shrink(region, settings, fails):
    """`fails(region, settings)` says whether a smaller case will do."""
    if fails(region, plain := settings._replace(disable=(), options=(), opt_level=2)):
        settings = plain
    while simpler := next((r for r in smaller(region) if fails(r, settings)), None):
        region = simpler
    return region, settings
