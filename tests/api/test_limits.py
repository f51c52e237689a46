"""No input takes the process down. Most tests run in a child with capped memory and CPU time."""

import hashlib
import os
import re
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import gcnback
from gcnback._core.python.driver import Request
from tests import large_inputs
from tests.large_inputs import kernel
from tests.random_programs import check
from tests.random_programs.pixels import check as pixels
from tests.random_programs.render import render
from tests.support import GFX1030, GFX1100
from tests.support.c_programs import IS_LINUX, IS_SANITIZED

ROOT = Path(__file__).parents[2]
# ASan reserves terabytes of addresses, and its stack frames are several times as large.
needs_caps = pytest.mark.skipif(not IS_LINUX or IS_SANITIZED, reason="resources cannot be capped")

_START = """
import resource, gcnback
from tests.large_inputs import *
resource.setrlimit(resource.RLIMIT_CPU, ({seconds}, {seconds}))
resource.setrlimit(resource.RLIMIT_AS, ({megabytes} << 20, {megabytes} << 20))

def attempt(source):
    try:
        gcnback.compile(source, "gfx1100")
        print("compiled")
    except (gcnback.CompileError, MemoryError, KeyboardInterrupt) as error:
        print(type(error).__name__, getattr(error, "message", ""))
"""


def child(code, stdin=None, **environment):
    command = [sys.executable, "-c", code]
    streams = {"input": stdin, "capture_output": True, "text": True}
    done = subprocess.run(command, cwd=ROOT, env=os.environ | environment, **streams)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def capped(code, stdin=None, seconds=20, megabytes=1024):
    """Gives the one line that `code` prints, and checks that a compile works after it."""
    start = _START.format(seconds=seconds, megabytes=megabytes)
    outcome, after = child(f"{start}\n{textwrap.dedent(code)}\nattempt(long_chain(9))", stdin)
    assert after == "compiled"
    return outcome


def _constant(depth):
    return kernel([f"store i8 {'add (i8 1, i8 ' * depth}1{')' * depth}, ptr addrspace(1) %p"])


def _variable(size):
    return kernel([], f"@g = addrspace(1) global [{size} x i8] zeroinitializer")


def _copy(type_):
    return kernel(
        [f"%v = load {type_}, ptr addrspace(1) %in\nstore {type_} %v, ptr addrspace(1) %p"]
    )


# For each: the input of a size, the largest size that compiles, and what the refusal says.
LIMITS = {
    "types": (lambda n: _copy(f"{'[1 x ' * n}i8{']' * n}"), 128, "128 deep"),
    "constants": (_constant, 128, "128 deep"),
    "integers": (lambda n: _copy(f"i{n}"), 4096, "4096 bits"),
    "vectors": (lambda n: _copy(f"<{n} x i8>"), 4096, "4096 elements"),
    "arrays": (lambda n: _copy(f"[{n} x i8]"), 4096, "4096 elements"),
    "variables": (_variable, 1 << 28, f"{1 << 28} bytes"),
}


@needs_caps
@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_is_where_the_manual_says(name):
    source, largest, words = LIMITS[name]
    assert capped("attempt(open(0).read())", source(largest)) == "compiled"
    for size in largest + 1, largest * 1000:
        outcome = capped("attempt(open(0).read())", source(size), seconds=5, megabytes=256)
        assert outcome.startswith("Unsupported") and words in outcome


@needs_caps
def test_the_length_of_the_text_is_limited():
    outcome = capped("attempt(bytes(2**30 + 1))", megabytes=1280)
    assert outcome == f"Unsupported the input is longer than the limit of {2**30} bytes"


@needs_caps
def test_long_vectors_cannot_multiply_a_short_text():
    outcome = capped(r"attempt(kernel(['freeze <4096 x i8> poison'] * 100_000))", seconds=5)
    assert outcome.startswith("Unsupported") and str(2**22) in outcome


@needs_caps
def test_growth_by_legalization_is_limited():
    outcome = capped("attempt(wide_products(10_000))")
    assert outcome.startswith("Unsupported") and "expands to more than" in outcome


@needs_caps
def test_the_memory_of_one_compile_is_limited():
    outcome = capped("attempt(many_callers(300_000))", seconds=60, megabytes=4096)
    assert outcome.startswith("Unsupported") and "3 GiB" in outcome


@needs_caps
@pytest.mark.parametrize(
    ("type_", "words"), [(f"[{2**28 + 1} x i8]", f"{2**28} bytes"), (f"[{2**48} x i16]", "2**48")]
)
def test_the_size_of_an_object_is_limited(type_, words):
    outcome = capped(f"attempt(kernel(['alloca {type_}']))", seconds=5, megabytes=256)
    assert outcome.startswith("Unsupported") and words in outcome


@needs_caps
def test_inlining_stops_before_it_grows_exponentially():
    assert capped("attempt(call_chain(60, 'alwaysinline', calls=2))") == "compiled"


def test_unrolling_stops_before_it_grows_exponentially():
    depth = 12
    down = "br label %s{0}\ns{0}: br label %h{0}\nh{0}: %i{0} = phi i32 [0, %s{0}], [%n{0}, %l{0}]"
    up = """br label %l{0}
        l{0}: %n{0} = add i32 %i{0}, 1
        %c{0} = icmp ult i32 %n{0}, 8
        br i1 %c{0}, label %h{0}, label %e{0}
        e{0}:"""
    lines = [*map(down.format, range(depth)), "store volatile i32 %x, ptr addrspace(1) %p"]
    source = kernel([*lines, *map(up.format, reversed(range(depth)))])
    assert 8 <= GFX1100.mnemonics(source)["global_store_b32"] <= 300


@needs_caps
def test_running_out_of_memory_is_a_memory_error():
    assert capped("attempt(long_chain(200_000))", megabytes=160) == "MemoryError "


@needs_caps
def test_ctrl_c_interrupts_a_long_compile():
    """Python would raise it after the compile too, so the traceback must end inside the core."""
    code = """
        import signal, traceback
        source = long_chain(300_000)
        signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
        try:
            gcnback.compile(source, "gfx1100")
        except KeyboardInterrupt as error:
            print([frame.name for frame in traceback.extract_tb(error.__traceback__)])
    """
    assert "driver.check_signals" in capped(code)


@needs_caps
def test_deep_inputs_compile_on_a_small_stack():
    code = """
        import threading
        from concurrent.futures import ThreadPoolExecutor
        threading.stack_size(512 << 10)
        sources = [long_chain(20_000), pointer_chain(20_000), many_blocks(10_000)]
        sources += [early_returns(10_000), nested_ifs(2000), nested_loops(1000)]
        sources += [call_chain(10_000), call_chain(3000, "noinline"), open(0).read()]
        with ThreadPoolExecutor(1) as pool:
            print(len(list(pool.map(lambda source: gcnback.compile(source, "gfx1100"), sources))))
    """
    assert capped(code, _constant(128), seconds=60, megabytes=2048) == "9"


@pytest.mark.parametrize("shape", large_inputs.SHAPES)
def test_every_large_shape_verifies_when_small(shape):
    assert GFX1030.compile(shape(20)).kernels


def test_an_internal_failure_asks_for_a_report():
    """Leaving out a pass that no user can leave out breaks the next one's invariant."""
    source = large_inputs.many_blocks(2)
    request = Request(source, "gfx1100", "", 2, gcnback.PassConfig(verify=True), False, None)
    rows = {row for row, entry in enumerate(gcnback.passes()) if entry.name != "structurize"}
    before = gcnback.compile(source, "gfx1100").binary
    words = re.compile("^pass '[a-z-]+' left broken IR on 'k'.*Please report it", re.S)
    with pytest.raises(gcnback.InternalError, match=words):
        request.run(only=rows)
    assert gcnback.compile(source, "gfx1100").binary == before


def _programs():
    for seed in range(12):
        program, settings = check.case(seed)
        yield render(program), settings.device
        region, settings = pixels.case(seed)
        yield pixels.source_of(region, settings), settings.device


def _digest(case):
    source, gpu = case
    result = gcnback.compile(source, gpu.processor, gpu.features)
    return hashlib.sha256(result.binary + result.asm.encode()).hexdigest()


def digests():
    return list(map(_digest, _programs()))


def test_eight_threads_agree_with_one():
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(_digest, [*_programs()] * 4)) == digests() * 4


def test_processes_agree():
    """Their addresses and hashes differ, and glibc fills their fresh memory with other junk."""
    code = "from tests.api.test_limits import digests; print(*digests(), sep='\\n')"
    assert child(code, PYTHONHASHSEED="1", MALLOC_PERTURB_="165") == digests()


def test_a_shader_may_have_more_than_64_input_vgprs():
    source = """target triple = "amdgcn--"
        define amdgpu_vs float @main(<40 x float> inreg %s, <130 x float> %v) {
          %a = extractelement <40 x float> %s, i32 39
          %b = extractelement <130 x float> %v, i32 129
          %r = fsub float %a, %b
          ret float %r
        }"""
    assert re.search(r"v_sub_f32\w* v0, s39, v129", GFX1030.compile(source).asm)
