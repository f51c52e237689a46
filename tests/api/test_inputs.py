"""Files as people save them and as LLVM 23 prints them, bitcode, and files of other kinds."""

import numpy as np
import pytest

import gcnback
from gcnback._command import main
from tests.support.bitcode import assemble
from tests.support.sources import SAXPY, UNDEFINED_VALUE

SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "both": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace("  ", "\t").replace(" = ", "\t=\t"),
    "no final newline": str.rstrip,
    "trailing blanks": lambda text: text.replace("\n", " \t\n"),
    "comments in any script": lambda text: text.replace("\n", " ; 注释 é \u2028 שלום 🙂\n"),
    "quoted names": lambda text: text.replace("%sum", '%"Σ 和"'),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_file_as_saved_gives_the_same_code_and_the_same_places(save, tmp_path):
    path = tmp_path / "mes données" / "noyau é 核.ll"
    path.parent.mkdir()
    path.write_bytes(save(SAXPY).encode())
    assert main([str(path), "-mcpu=gfx1100"]) == 0
    wanted = gcnback.compile(SAXPY, "gfx1100").binary
    assert path.with_suffix(".hsaco").read_bytes() == wanted
    assert gcnback.compile(save(SAXPY), "gfx1100").binary == wanted

    path.write_bytes(save(UNDEFINED_VALUE).encode())
    with pytest.raises(gcnback.CompileError) as caught:
        gcnback.compile(path, "gfx1100")
    heading, shown, caret = str(caught.value).split("\n")
    assert heading.startswith(f"{path}:2:") and shown.index("%nope") == len(caret) - 1


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (SAXPY.encode("utf-16"), "UTF-16"),
        (b"\x03\x02\x23\x07\0\0\1\0", "SPIR-V"),
        (b"#include <hip/hip_runtime.h>\n__global__ void k(float *p) { *p = 1; }\n", "HIP"),
        (b'extern "C" __global__ void k() {}\n', "HIP"),
    ],
    ids=["utf-16", "spir-v", "hip", "hip without includes"],
)
def test_the_command_says_what_another_kind_of_file_is(content, words, tmp_path, capfd):
    (path := tmp_path / "k.ll").write_bytes(content)
    assert main([str(path), "-mcpu=gfx942"]) == 1
    errors = capfd.readouterr().err
    assert errors.startswith(f"{path}:") and words in errors


def test_bitcode_gives_the_code_of_its_text(tmp_path):
    bitcode, wanted = assemble(SAXPY), gcnback.compile(SAXPY, "gfx942")
    assert gcnback.compile(bitcode, "gfx942").asm == wanted.asm
    (tmp_path / "k.bc").write_bytes(bitcode)
    assert main([str(tmp_path / "k.bc"), "-mcpu=gfx942"]) == 0
    assert (tmp_path / "k.hsaco").read_bytes() == wanted.binary


@pytest.mark.parametrize(
    ("constant", "bits"),
    [
        ("float -1.000000e+30", 0xF149F2CA),
        ("float 1.000000e-01", 0x3DCCCCCD),
        ("float 7.038531e-26", 0x15AE43FD),  # by way of a double it is one more
        ("float 1.401300e-45", 1),
        ("half 9.997550e-02", 0x2E66),
        ("bfloat 1.000970e-01", 0x3DCD),
    ],
)
def test_llvm_23s_decimals_round_to_their_type(constant, bits):
    body = f"store {constant}, ptr addrspace(1) %p\n  ret void"
    result = gcnback.compile(
        f"define amdgpu_kernel void @k(ptr addrspace(1) %p) {{{body}}}", "gfx942"
    )
    out = np.zeros(1, np.uint32)
    gcnback.sim.launch(result.binary, "k", args=[out])
    assert out[0] == bits


@pytest.mark.parametrize("constant", ["float 1.000000e+39", "half 1.000000e+05"])
def test_a_decimal_out_of_range_is_not_rounded(constant):
    with pytest.raises(gcnback.CompileError, match="is exactly"):
        gcnback.compile(f"@g = addrspace(1) global {constant}", "gfx942")
