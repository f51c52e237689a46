"""Whole cold compiles of Triton kernels, from Python to the code object, with and without gcnback.

The times are CPU time, and the least of a few runs. Triton's cache is written, but never read.
"""

import time
from statistics import geometric_mean

import pytest

import gcnback

triton = pytest.importorskip("triton")

from benchmarks.triton_kernels import CASES  # noqa: E402

ARCHS = ["gfx942", "gfx1100"]


@pytest.fixture(autouse=True)
def cold(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TRITON_ALWAYS_COMPILE", "1")
    yield
    gcnback.triton.uninstall()


def timed(compile_it):
    start = time.process_time()
    kernel = compile_it()
    return time.process_time() - start, kernel


def compare(case, arch, rounds):
    """The milliseconds with LLVM and with gcnback, and the ratio of the simulator's cycles."""
    seconds, cycles = {}, {}
    for _ in range(rounds):
        for choose in (gcnback.triton.uninstall, gcnback.triton.install):
            choose()
            taken, kernel = timed(case.compiler(arch))
            seconds[choose] = min(taken, seconds.get(choose, taken))
            cycles[choose] = cycles.get(choose) or case.run(kernel).cycles
    (theirs, ours), (their_cycles, our_cycles) = seconds.values(), cycles.values()
    return 1e3 * theirs, 1e3 * ours, our_cycles / their_cycles


@pytest.mark.parametrize("arch", ARCHS)
def test_cold_compiles(capsys, benchmark, arch):
    compare(CASES["GELU"], arch, 1)  # A process loads each compiler and its libraries once.
    rounds = 1 if benchmark.disabled else 3
    rows = benchmark.pedantic(lambda: {n: compare(c, arch, rounds) for n, c in CASES.items()})
    gains = [theirs / ours for theirs, ours, _ in rows.values()]
    with capsys.disabled():
        print(f"\n{arch:22} {'LLVM, ms':>9} {'gcnback':>9} {'speed-up':>9} {'cycles':>9}")
        for gain, (name, (theirs, ours, cycles)) in zip(gains, rows.items(), strict=True):
            print(f"{name:22} {theirs:9.0f} {ours:9.0f} {gain:9.2f} {cycles:9.2f}")
        cycles = geometric_mean(row[2] for row in rows.values())
        print(f"{'geometric mean':42} {geometric_mean(gains):9.2f} {cycles:9.2f}")
