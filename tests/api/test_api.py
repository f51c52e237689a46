"""The public contract of `compile`, its results and its errors."""

import inspect
import pickle
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import gcnback
from tests.support.sources import (
    SAXPY,
    SAXPY_PATH,
    UNDEFINED_VALUE,
    UNFUSED,
    round_trip,
)


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


@pytest.mark.parametrize("opt_level", [0, 1, 2])
def test_saxpy_runs(gpu, opt_level):
    x, y = np.arange(100, dtype=np.float32), np.ones(100, np.float32)
    gpu.run(SAXPY, [y, x, np.float32(3), np.int32(100)], grid=2, opt_level=opt_level)
    assert np.array_equal(y, 3 * x + 1)


@pytest.mark.parametrize(
    "source", [SAXPY.encode(), bytearray(SAXPY.encode()), SAXPY_PATH], ids=type
)
def test_every_kind_of_source_gives_the_same_code(source):
    assert gcnback.compile(source, "gfx942").binary == gcnback.compile(SAXPY, "gfx942").binary


@pytest.mark.parametrize("fp_contract", [False, True])
@pytest.mark.parametrize("comment", ["", "; größe 大小", "; \ud800"])
def test_the_defaults_give_what_a_default_configuration_does(comment, fp_contract):
    source = f"{comment}\n{SAXPY}"
    plain, configured = (
        gcnback.compile(source, "gfx1100", "+wavefrontsize64", config=c, fp_contract=fp_contract)
        for c in (None, gcnback.PassConfig())
    )
    assert (plain.binary, plain.asm) == (configured.binary, configured.asm)
    assert plain.kernels == configured.kernels == pickle.loads(pickle.dumps(plain)).kernels


def test_kernels_describe_resources_and_arguments(gpu):
    [kernel] = gpu.compile(SAXPY).kernels
    assert (kernel.name, kernel.wave_size) == ("saxpy", gpu.wave_size)
    assert (kernel.lds, kernel.scratch, kernel.vgpr_spills, kernel.sgpr_spills) == (0, 0, 0, 0)
    assert 0 < kernel.vgprs < 10 and 0 < kernel.sgprs < 30 and kernel.occupancy >= 8
    assert [(a.name, a.offset, a.size, a.address_space) for a in kernel.arguments] == [
        ("y", 0, 8, 1),
        ("x", 8, 8, 1),
        ("a", 16, 4, None),
        ("n", 20, 4, None),
    ]


def test_kernels_keep_their_order():
    source = "".join(f"define amdgpu_kernel void @{name}() {{\n ret void\n}}\n" for name in "bca")
    assert [kernel.name for kernel in gcnback.compile(source, "gfx942").kernels] == list("bca")


def test_an_empty_module_gives_an_object_without_kernels():
    result = gcnback.compile("; nothing\n", "gfx1100")
    assert result.binary.startswith(b"\x7fELF") and result.kernels == ()


def test_a_module_of_functions_is_not_silently_dropped():
    result = gcnback.compile("define void @f() {\n ret void\n}\n", "gfx1100")
    assert "\nf:" in result.asm and result.kernels == ()


def test_asm_is_that_of_the_source_as_it_was_compiled(tmp_path):
    path = tmp_path / "k.ll"
    path.write_text(SAXPY)
    result = gcnback.compile(path, "gfx1100")
    path.unlink()
    assert "saxpy:" in result.asm and result.asm is result.asm


def test_a_result_pickles():
    result = gcnback.compile(SAXPY, "gfx1100", "+cumode", measure=True)
    copy = round_trip(result)
    for name in ("binary", "asm", "kernels", "passes"):
        assert getattr(copy, name) == getattr(result, name)


def test_an_error_has_its_place_and_a_caret():
    with pytest.raises(gcnback.CompileError) as caught:
        gcnback.compile(UNDEFINED_VALUE, "gfx942")
    for error in (caught.value, round_trip(caught.value)):
        assert type(error) is gcnback.CompileError
        assert (error.line, error.column) == (2, 16) and "nope" in error.message
        assert str(error).split("\n") == [
            f"2:16: {error.message}",
            "  %x = add i32 %nope, 1",
            "               ^",
        ]


def test_columns_count_characters_and_control_characters_stay_out():
    source = UNDEFINED_VALUE.replace("  %x", '\t%"é\x1b"').replace("\n", "\r\n")
    with pytest.raises(gcnback.CompileError) as caught:
        gcnback.compile(source, "gfx942")
    _, shown, caret = str(caught.value).split("\n")
    assert shown.isprintable() and shown.index("%nope") == len(caret) - 1 == caught.value.column - 1


@pytest.mark.parametrize(
    "odd", [b"\xff", b"\xe2\x82", b"\xed\xa0\x80", b"\xe0\x80\xaf", b"\xc2\x9b", b"\xe2\x80\xae"]
)
def test_a_malformed_or_reordering_character_is_shown_as_one_mark(odd):
    with pytest.raises(gcnback.CompileError) as caught:
        gcnback.compile(UNDEFINED_VALUE.encode().replace(b"%x", b'%"' + odd + b'"'), "gfx942")
    _, shown, caret = str(caught.value).split("\n")
    assert shown == '  %"\ufffd" = add i32 %nope, 1' and shown.index("%nope") == len(caret) - 1


def test_a_long_line_is_shown_around_the_error():
    with pytest.raises(gcnback.CompileError) as caught:
        gcnback.compile(UNDEFINED_VALUE.replace("  %x", " " * 5000 + "%x"), "gfx942")
    _, shown, caret = str(caught.value).split("\n")
    assert len(shown) <= 120 and shown.index("%nope") == len(caret) - 1


def test_an_unknown_processor_has_no_line():
    with pytest.raises(gcnback.Unsupported, match="gfx1100") as caught:
        gcnback.compile(SAXPY, "sm_90")
    assert caught.value.line is None and isinstance(round_trip(caught.value), gcnback.Unsupported)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"source": 7}, TypeError, "source must be"),
        ({"target": None}, TypeError, "target must be"),
        ({"target": "gfx942\0junk"}, gcnback.CompileError, "control character"),
        ({"features": ["+cumode"]}, TypeError, "features must be"),
        ({"opt_level": 3}, ValueError, "0, 1 or 2"),
        ({"fp_contract": "off"}, TypeError, "True or False"),
        ({"triple": "x86_64-linux-gnu"}, gcnback.CompileError, "x86_64"),
        ({"config": {"verify": True}}, TypeError, "PassConfig"),
        ({"source": Path("no such file.ll")}, FileNotFoundError, "no such file"),
    ],
)
def test_wrong_arguments_are_named(arguments, error, words):
    with pytest.raises(error, match=words):
        gcnback.compile(**{"source": SAXPY, "target": "gfx942", **arguments})


def test_every_listed_processor_compiles_as_it_is_described():
    listed = {processor.name: processor for processor in gcnback.processors()}
    assert (listed["gfx942"].architecture, listed["gfx942"].features) == (
        "CDNA 3",
        ("sramecc", "xnack"),
    )
    assert (listed["gfx1201"].architecture, listed["gfx1201"].wave_sizes) == ("RDNA 4", (32, 64))
    for name, processor in listed.items():
        features = ",".join(f"+{feature}" for feature in processor.features)
        assert (
            gcnback.compile(SAXPY, name, features).kernels[0].wave_size == processor.wave_sizes[0]
        )


@pytest.mark.parametrize("fp_contract", [False, True])
def test_fp_contract_fuses_what_has_no_flags(gpu, fp_contract):
    result = gcnback.compile(UNFUSED, gpu.processor, gpu.features, fp_contract=fp_contract)
    a = np.float32(1 + 2**-12)
    y = np.full(1, -1 - 2**-11, np.float32)
    gcnback.sim.launch(result.binary, "saxpy", args=[y, np.full(1, a), a, np.int32(1)])
    assert y[0] == (2**-24 if fp_contract else 0)


def test_threads_agree():
    with ThreadPoolExecutor(8) as pool:
        binaries = set(pool.map(lambda _: gcnback.compile(SAXPY, "gfx1100").binary, range(400)))
    assert binaries == {gcnback.compile(SAXPY, "gfx1100").binary}


def test_other_threads_run_during_a_compile():
    """With a long switch interval, the other thread gets a turn only if the GIL is released."""
    source = "".join(SAXPY.partition("declare")[0].replace("saxpy", f"k{i}") for i in range(50))
    gcnback.compile(source, "gfx942")
    start, turns, interval = threading.Event(), [], sys.getswitchinterval()
    other = threading.Thread(target=lambda: turns.append(start.wait()))
    sys.setswitchinterval(1000)
    try:
        other.start()
        start.set()
        assert any(gcnback.compile(source, "gfx942") and turns for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_compiling_loads_no_numpy_and_no_simulator():
    code = f"import gcnback, sys; gcnback.compile({SAXPY!r}, 'gfx942').asm; print(*sys.modules)"
    loaded = python(code).stdout.split()
    assert "gcnback._core.python.driver" in loaded
    heavy = {"numpy", "gcnback.sim", "elftools", "msgpack", "concurrent", "json", "subprocess"}
    assert not heavy & set(loaded)


def test_the_flags_that_spare_the_import_of_inspect_are_pythons():
    header = (SAXPY_PATH.parents[1] / "src/gcnback/_core/python/startup.hpp").read_text()
    flags = {name: int(value, 16) for name, value in re.findall(r"define (CO_\w+) (\w+)", header)}
    assert flags and flags == {name: getattr(inspect, name) for name in flags}


def test_every_public_name_resolves():
    assert all(getattr(gcnback, name) for name in dir(gcnback))
    assert not hasattr(gcnback, "optimize")
