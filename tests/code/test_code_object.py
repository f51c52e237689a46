"""The code object, against what llvm-mc and the linker make of the listing."""

import io
import re
import struct

import pytest
from elftools.elf.elffile import ELFFile

from tests.support import GFX942, GFX1100, Gpu, run_tool
from tests.support.code_objects import KERNELS, check_listing, metadata
from tests.support.machine_code import load


@pytest.mark.parametrize("source", [KERNELS, ""], ids=["three kernels", "none"])
def test_the_listing_assembles_to_the_object(gpu, source):
    result = gpu.compile(source)
    check_listing(gpu, result.binary, result.asm)


@pytest.mark.parametrize(
    "gpu", [Gpu("gfx942", 64, "-xnack,+sramecc"), Gpu("gfx1100", 32, "+cumode")], ids=str
)
def test_features_reach_the_file(gpu):
    check_listing(gpu, *load(gpu, "v_mov_b32 v100, s90; s_endpgm").files())


def test_a_loader_finds_each_kernel_through_the_hash_table(gpu):
    binary = gpu.compile(KERNELS).binary
    table = ELFFile(io.BytesIO(binary)).get_section_by_name(".hash")
    kernels = metadata(binary)["amdhsa.kernels"]
    assert [kernel[".name"] for kernel in kernels] == ["empty", "count", '1 odd; "name" // #']
    for kernel in kernels:
        descriptor = table.get_symbol(kernel[".symbol"])["st_value"]
        (distance,) = struct.unpack_from("<q", binary, descriptor + 16)
        assert descriptor + distance == table.get_symbol(kernel[".name"])["st_value"]
        assert (descriptor % 64, (descriptor + distance) % 256) == (0, 0)
    assert b"warning" not in run_tool("llvm-readelf", "--all", "-", stdin=binary)


def marks_visited(listing):
    """Follows the branches, all taken, and gives the immediates of the s_movk on the way."""
    lines = [line.strip() for line in listing.splitlines()]
    labels = {line[:-1]: index for index, line in enumerate(lines) if line.endswith(":")}
    at, marks = labels["probe"], []
    while lines[at] != "s_endpgm":
        if mark := re.fullmatch(r"s_movk_i32 s0, (\w+)", lines[at]):
            marks.append(int(mark[1], 0))
        at = labels[lines[at].split()[1]] if "branch" in lines[at] else at + 1
    return marks


@pytest.mark.parametrize("gpu", [GFX942, GFX1100], ids=str)
def test_far_branches_hop_along_islands(gpu):
    # Each branch reaches as it is written. Curing the hazards then lengthens the code.
    order = [0, 3, 6, 7, 4, 1, 2, 5, 8, 9]
    following = dict(zip(order, order[1:], strict=False))
    filler = ".rept 2700; v_rcp_f32 v0, v1; v_not_b32 v1, v0; v_not_b32 v1, v0; .endr"
    blocks = [
        f"L{n}: s_movk_i32 s0, {n}; {filler}; s_cbranch_scc1 L{following[n]}" for n in range(9)
    ]
    code = load(gpu, ";".join([*blocks, "L9: s_movk_i32 s0, 9; s_endpgm"]))
    code.run("hazards")
    code.run("clauses")
    code.run("delay-alu")
    binary, listing = code.files()
    assert "s_branch" in listing
    assert marks_visited(listing) == order
    check_listing(gpu, binary, listing)
