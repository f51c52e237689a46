"""DPP and the permutes on each processor, against numpy and LLVM."""

import re

import numpy as np
import pytest

import gcnback
from tests.support import EVERY_GPU, GFX900, GFX942, GFX950, GFX1030, GFX1100, GFX1200


def kernel(body):
    """The body computes %r from %v, which is 100 more than %lane."""
    return f"""define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %v = add i32 %lane, 100
      {body}
      %at = getelementptr i32, ptr addrspace(1) %out, i32 %lane
      store i32 %r, ptr addrspace(1) %at
      ret void
    }}"""


def dpp(control, old=7, rows=15, bound="false"):
    operands = f"i32 {old}, i32 %v, i32 {control}, i32 {rows}, i32 15, i1 {bound}"
    return f"call i32 @llvm.amdgcn.update.dpp.i32({operands})"


def swap(width):
    return f"""%w = add i32 %lane, 300
      %both = call {{i32, i32}} @llvm.amdgcn.permlane{width}.swap(i32 %v, i32 %w, i1 0, i1 0)
      %x = extractvalue {{i32, i32}} %both, 0
      %y = extractvalue {{i32, i32}} %both, 1
      %high = shl i32 %y, 16
      %r = or i32 %high, %x"""


def swapped(width):
    return lambda i: np.where(
        i & width, i - width + 300 | i + 300 << 16, i + 100 | i + width + 100 << 16
    )


REVERSED = "i32 7, i32 %v, i32 -1985229329, i32 19088743, i1 0, i1 0"  # 0x89ABCDEF, 0x01234567
BY_LANE = (
    "%s = xor i32 %lane, 5\n %r = call i32 @llvm.amdgcn.{}.var(i32 7, i32 %v, i32 %s, i1 0, i1 0)"
)
BACKWARDS = (
    "%s = xor i32 %lane, 21\n %b = shl i32 %s, 2\n %r = call i32 @llvm.amdgcn.{}(i32 %b, i32 %v)"
)
ALL, GCN, RDNA = "gfx[^67]", "gfx[89]..$", "gfx1...$"  # GCN 1 and 2 have none of these moves.
# The IR, the processors that have it, and its value by lane.
MOVES = {
    "quad_perm": (f"%r = {dpp(0x1B)}", ALL, lambda i: 100 + (i ^ 3)),
    "row_shr": (f"%r = {dpp(0x112)}", ALL, lambda i: np.where(i % 16 < 2, 7, 98 + i)),
    "row_mask": (f"%r = {dpp(0x140, rows=1)}", ALL, lambda i: np.where(i < 16, 115 - i, 7)),
    "zero fill": (f"%r = {dpp(0x101, old=0)}", ALL, lambda i: np.where(i % 16 < 15, 101 + i, 0)),
    "fused": (
        f"%m = {dpp(0x111, old=0)}\n %r = sub i32 %m, %lane",
        ALL,
        lambda i: np.where(i % 16, 99, -i),
    ),
    "wave_shr": (f"%r = {dpp(0x138)}", GCN, lambda i: np.where(i, 99 + i, 7)),
    "row_bcast": (f"%r = {dpp(0x143, rows=12)}", GCN, lambda i: np.where(i < 32, 7, 131)),
    "row_share": (f"%r = {dpp(0x153)}", "gfx(1|90a|94|95)", lambda i: 103 + (i & ~15)),
    "row_xmask": (f"%r = {dpp(0x165)}", RDNA, lambda i: 100 + (i ^ 5)),
    "dpp8": (
        "%r = call i32 @llvm.amdgcn.mov.dpp8.i32(i32 %v, i32 342391)",  # 0o01234567
        RDNA,
        lambda i: 100 + (i ^ 7),
    ),
    "permlane16": (
        f"%r = call i32 @llvm.amdgcn.permlane16.i32({REVERSED})",
        RDNA,
        lambda i: 100 + (i ^ 15),
    ),
    "permlanex16": (
        f"%r = call i32 @llvm.amdgcn.permlanex16.i32({REVERSED})",
        RDNA,
        lambda i: 100 + (i ^ 31),
    ),
    "permlane16.var": (BY_LANE.format("permlane16"), "gfx12", lambda i: 100 + (i ^ 5)),
    "permlanex16.var": (BY_LANE.format("permlanex16"), "gfx12", lambda i: 100 + (i ^ 21)),
    "bpermute": (BACKWARDS.format("ds.bpermute"), ALL, lambda i: 100 + (i ^ 21)),
    "bpermute.fi": (BACKWARDS.format("ds.bpermute.fi.b32"), "gfx12", lambda i: 100 + (i ^ 21)),
    "permlane16.swap": (swap(16), "gfx950", swapped(16)),
    "permlane32.swap": (swap(32), "gfx950", swapped(32)),
}


def results(device, binary):
    out = np.zeros(device.wave_size, np.int32)
    gcnback.sim.launch(binary, "k", (1,), (device.wave_size,), [out])
    return out


@pytest.mark.parametrize("device", EVERY_GPU, ids=str)
@pytest.mark.parametrize("name", MOVES)
def test_a_move_runs_or_is_refused_by_name(device, name):
    body, processors, expected = MOVES[name]
    if re.match(processors, device.processor):
        got = results(device, device.compile(kernel(body)).binary)
        np.testing.assert_array_equal(got, expected(np.arange(device.wave_size)))
    else:
        with pytest.raises(gcnback.CompileError, match=rf"{device.processor} lacks .*llvm\.amdgcn"):
            device.compile(kernel(body))


@pytest.mark.parametrize("name", MOVES)
def test_llvm_moves_the_same_values(name):
    body, processors, expected = MOVES[name]
    device = next(gpu for gpu in (GFX1200, GFX950) if re.match(processors, gpu.processor))
    got = results(device, device.llc(kernel(body)))
    np.testing.assert_array_equal(got, expected(np.arange(device.wave_size)))


@pytest.mark.parametrize(
    "device", [gpu for gpu in EVERY_GPU if gpu.wave_size == 64 and gpu.generation >= 8], ids=str
)
def test_a_permute_across_halves_is_as_llvm_has_it(device):
    source = kernel(BACKWARDS.format("ds.bpermute").replace("21", "37"))
    ours, theirs = device.compile(source).binary, device.llc(source)
    np.testing.assert_array_equal(results(device, ours), results(device, theirs))


@pytest.mark.parametrize("device", [GFX900, GFX942, GFX1030, GFX1100, GFX1200], ids=str)
def test_a_move_that_writes_every_lane_joins_its_user(device):
    assert re.search(r"v_sub_\w+_dpp", device.compile(kernel(MOVES["fused"][0])).asm)
    keeps_old = f"%m = {dpp(0x111)}\n %r = sub i32 %m, %lane"
    assert "v_mov_b32_dpp" in device.compile(kernel(keeps_old)).asm
