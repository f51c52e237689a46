"""Memory is small, and stays flat over many compiles; time grows with the input and no faster."""

import subprocess
import sys
import time
import timeit
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

import gcnback
from benchmarks import workloads
from tests.large_inputs import SHAPES, kernel, long_chain, many_blocks, many_kills

MOST_GROWTH = 25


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


def least_seconds(source):
    """This is the thread's own time, which other work on the machine hardly changes."""
    compile_it = partial(gcnback.compile, source, "gfx1030")
    return min(timeit.repeat(compile_it, timer=time.thread_time, number=1, repeat=3))


@pytest.mark.parametrize("shape", SHAPES)
def test_growth(shape, request, capsys):
    """The ratio is 10 if every pass is linear, and up to 100 if one is quadratic."""
    if request.config.getoption("--benchmark-disable"):
        assert gcnback.compile(shape(2000), "gfx1030").kernels
        return
    small, large = least_seconds(shape(200)), least_seconds(shape(2000))
    with capsys.disabled():
        print(f"\n{shape.__name__}: {1000 * small:.1f} ms, then {large / small:.1f} times that")
    assert large < MOST_GROWTH * small
