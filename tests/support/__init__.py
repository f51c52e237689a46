"""What the tests share. docs/testing.md shows its use."""

from tests.support.gpus import GFX942, GFX1100, GFX1100_W64, GPUS, Gpu
from tests.support.llvm import llvm_tool, run_tool
from tests.support.snippets import Snippet, edge_values

__all__ = [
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
