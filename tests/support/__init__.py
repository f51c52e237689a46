"""What the tests share. docs/contributing/testing.md shows its use."""

from tests.support.gpus import (
    EVERY_GPU,
    GFX90A,
    GFX900,
    GFX942,
    GFX950,
    GFX1010,
    GFX1030,
    GFX1030_W64,
    GFX1100,
    GFX1100_W64,
    GFX1150,
    GFX1200,
    GFX1200_W64,
    GPUS,
    Gpu,
)
from tests.support.llvm import llvm_tool, run_tool
from tests.support.snippets import Snippet, edge_values

__all__ = [
    "EVERY_GPU",
    "GFX90A",
    "GFX900",
    "GFX950",
    "GFX1010",
    "GFX1030",
    "GFX1030_W64",
    "GFX1150",
    "GFX1200",
    "GFX1200_W64",
    "GFX942",
    "GFX1100",
    "GFX1100_W64",
    "GPUS",
    "Gpu",
    "Snippet",
    "edge_values",
    "llvm_tool",
    "run_tool",
]
