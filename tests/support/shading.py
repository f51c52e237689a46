"""Compiles pixel shaders with gcnback and with LLVM, and runs both on the same pixels."""

import numpy as np

import gcnback
from tests.support.gpus import (
    GFX600,
    GFX700,
    GFX803,
    GFX900,
    GFX1030,
    GFX1030_W64,
    GFX1100,
    GFX1100_W64,
    GFX1200,
)
from tests.support.llvm import run_tool

SHADER_GPUS = (GFX600, GFX700, GFX803, GFX900, GFX1030, GFX1030_W64, GFX1100, GFX1100_W64, GFX1200)


def llc_shader(gpu, source, filetype="obj"):
    """For the module's own triple."""
    flags = f"-mcpu={gpu.processor}", f"-mattr={gpu.features}", f"-filetype={filetype}"
    return run_tool("llc", *flags, stdin=source)


def shade(gpu, binary, columns, coverage, **keywords):
    """Gives the survivors, and the first color of each."""
    vgprs = [np.float32(column) for column in columns]
    shaded = gcnback.sim.shade(binary, "main", vgprs, coverage, gpu.wave_size, **keywords)
    colors = shaded.exports.get("mrt0", np.zeros((len(coverage), 4), np.float32))
    return shaded.alive, colors[shaded.alive]
