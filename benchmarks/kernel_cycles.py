"""Runs the kernels of kernels.cl, as gcnback and as LLVM compile them, and compares their cycles.

    python -m benchmarks.kernel_cycles [PROCESSOR ...]

The cycles are those of the simulator's model. It needs clang-22, llc-22 and ld.lld-22. The exit
status is 1 if the two compilers' results differ.
"""

import argparse
import statistics
import sys
from pathlib import Path

import numpy as np

import gcnback
from tests.support.llvm import link, run_tool

SOURCE = Path(__file__).with_name("kernels.cl")
WORDS, LANES, SIZE = 16384, 64, 24


def optimized_ir(processor: str) -> str:
    target = "-target", "amdgcn-amd-amdhsa", f"-mcpu={processor}", "-nogpulib"
    language = "-cl-std=CL2.0", "-cl-fp32-correctly-rounded-divide-sqrt", "-O2", "-w"
    return run_tool("clang", *target, *language, "-emit-llvm", "-S", "-o", "-", SOURCE).decode()


def run(binary: bytes, kernel: str) -> tuple[np.ndarray, int]:
    rng = np.random.default_rng(0)
    out, words = np.zeros(WORDS, np.uint32), rng.integers(0, 1 << 32, WORDS, np.uint32)
    arguments = [out, words, rng.uniform(-1, 1, WORDS).astype(np.float32), np.uint32(SIZE)]
    return out, gcnback.sim.launch(binary, kernel, (1,), (LANES,), arguments).cycles


def agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Floats may be fused or rounded differently. Small integers would read as denormals."""
    x, y = ours.view(np.float32), theirs.view(np.float32)
    with np.errstate(all="ignore"):
        is_near = np.isclose(x, y, rtol=1e-4, atol=1e-5) & (abs(y) > 1e-30)
    return bool(np.all((ours == theirs) | is_near))


def compare(processor: str) -> bool:
    ir = optimized_ir(processor)
    ours = gcnback.compile(ir, processor)
    theirs = link(run_tool("llc", "-O2", f"-mcpu={processor}", "-filetype=obj", stdin=ir))
    ratios, is_right = [], True
    print(f"{processor:<20} {'gcnback':>8} {'LLVM':>8}  ratio")
    for kernel in ours.kernels:
        (got, cycles), (wanted, others) = (run(code, kernel.name) for code in (ours.binary, theirs))
        ratios.append(cycles / others)
        is_right &= agree(got, wanted)
        verdict = "" if agree(got, wanted) else "  results differ"
        print(f"{kernel.name:<20} {cycles:>8} {others:>8}  {ratios[-1]:.2f}{verdict}")
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}\n")
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("processors", nargs="*", default=["gfx942", "gfx1100"])
    verdicts = [compare(processor) for processor in parser.parse_args().processors]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
