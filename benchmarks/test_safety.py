"""Memory is small, and stays flat over many compiles; time grows with the input and no faster."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import gcnback
from benchmarks import workloads
from tests.large_inputs import SHAPES, kernel, long_chain, many_blocks, many_kills


def resident_megabytes():
    import resource

    pages = int(Path("/proc/self/statm").read_text("ascii").split()[1])
    return pages * resource.getpagesize() / 2**20


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_resident_size_stays_flat(request, capsys):
    count = 2000 if request.config.getoption("--benchmark-disable") else 100_000
    good = [long_chain(10), many_blocks(4), many_kills(3)]
    too_much_lds = "@g = addrspace(3) global [99999 x i8] poison"
    late_refusal = kernel(["store i8 0, ptr addrspace(3) @g"], too_much_lds)
    sources = [*good, late_refusal, *(source[: len(source) * 3 // 4] for source in good)]

    def run(count):
        for index in range(count):
            with suppress(gcnback.CompileError):
                source = f"; {index}\n{sources[index % len(sources)]}"
                assert gcnback.compile(source, ("gfx942", "gfx1100")[index % 2]).kernels
        return resident_megabytes()

    before, after = run(500), run(count)
    with capsys.disabled():
        print(f"\n{count} compiles: {before:.1f} MB resident before, {after:.1f} MB after")
    assert after - before < 1


PEAK = """
import re, sys, gcnback
def kilobytes(name):
    return int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
source, compile_ir = sys.stdin.read(), gcnback.compile
before = kilobytes("VmRSS")
compile_ir(source, "gfx1100")
print(kilobytes("VmHWM") - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("name", "size", "most_kilobytes"),
    # One of hashing's 64-bit instructions becomes several.
    [("elementwise", 4000, 2), ("matmul", 64, 2), ("hashing", 10000, 3)],
)
def test_peak_memory(name, size, most_kilobytes, capsys):
    source = getattr(workloads, name)(size)
    peak = int(subprocess.check_output([sys.executable, "-c", PEAK], input=source, text=True))
    each = peak / source.count("\n")
    with capsys.disabled():
        print(f"\n{name}: {peak / 1024:.0f} MB at the peak, {each:.2f} KB for each IR instruction")
    assert each < most_kilobytes


@pytest.mark.parametrize("size", [200, 2000])
@pytest.mark.parametrize("shape", SHAPES)
def test_growth(benchmark, shape, size):
    """Compare the two rows of each group."""
    benchmark.group = shape.__name__
    benchmark.pedantic(gcnback.compile, (shape(size), "gfx1030"), rounds=3)
