"""Faults of the hardware that LLVM 22 does not know, or that no wait cures."""

import random
import re

import numpy as np
import pytest

import gcnback
from tests.support import EVERY_GPU, GFX900, GFX942, GFX950, GFX1030, GFX1100, GFX1150, GFX1200
from tests.support.machine_code import after


def kernel(body):
    """The body computes %r from %lane and %v, its square."""
    return f"""define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %v = mul i32 %lane, %lane
      {body}
      %to = getelementptr i32, ptr addrspace(1) %out, i32 %lane
      store i32 %r, ptr addrspace(1) %to
      ret void
    }}"""


def results(gpu, source):
    out = np.zeros(32, np.int32)
    gpu.run(source, [out], block=32)
    return out


LANE = np.arange(32, dtype=np.int32)
SWAP_NEIGHBOURS = (
    "call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %v, i32 177, i32 15, i32 15, i1 1)"
)
MOVED = (LANE ^ 1) ** 2


def test_no_pair_on_gfx11_has_sources_of_one_parity():
    rng = random.Random(1)
    forms = ("v_mov_b32 v{}, v{}", "v_sub_f32 v{}, v{}, v{}", "v_lshlrev_b32 v{}, v{}, v{}")
    code = ";".join(rng.choice(forms).format(*rng.sample(range(32), 3)) for _ in range(400))
    pairs = [line for line in after(GFX1100, code, "dual-issue") if "::" in line]
    assert len(pairs) > 100
    for pair in pairs:
        x, y = (half.split(", ")[1:] for half in pair.split(" :: "))
        for a, b in zip(x, y, strict=False):
            assert not (a[0] == b[0] == "v" and int(a[1:]) % 2 == int(b[1:]) % 2), pair


def test_gfx12_pairs_sources_of_one_parity():
    assert "::" in after(GFX1200, "v_add_f32 v0, v4, v6; v_add_f32 v1, v10, v8", "dual-issue")[0]


@pytest.mark.parametrize("device", [gpu for gpu in EVERY_GPU if gpu.generation >= 8], ids=str)
@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("sub i32 %lane, %m", LANE - MOVED),
        ("sub i32 %m, %lane", MOVED - LANE),
        ("shl i32 %lane, %m", LANE << (MOVED & 31)),
    ],
    ids=["subtrahend", "minuend", "amount"],
)
def test_dpp_is_not_fused_into_reversed_opcodes(device, operation, expected):
    source = kernel(f"%m = {SWAP_NEIGHBOURS}\n%r = {operation}")
    defined = MOVED < 32 if "shl" in operation else LANE >= 0
    np.testing.assert_array_equal(results(device, source)[defined], expected[defined])
    fused = re.findall(r"v_(subrev|lshlrev)\w*_dpp", device.compile(source).asm)
    assert not fused or (fused == ["lshlrev"] and device.processor[3:5] in ("11", "12"))


@pytest.mark.parametrize(
    ("device", "opcode", "expected"),
    [
        (GFX900, "v_subrev_u32", MOVED - LANE),
        (GFX1200, "v_subrev_nc_u32", MOVED - LANE),
        (GFX1030, "v_lshlrev_b32", MOVED << LANE),
        (GFX1100, "v_lshlrev_b32", LANE**2 << (LANE ^ 1)),
    ],
    ids=lambda value: "" if isinstance(value, np.ndarray) else str(value),
)
def test_the_simulator_moves_the_source_that_the_hardware_moves(device, opcode, expected):
    text = f"{opcode}_dpp $0, $1, $2 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf"
    source = kernel(f'%r = call i32 asm "{text}", "=v,v,v"(i32 %lane, i32 %v)')
    np.testing.assert_array_equal(results(device, source), expected)


def trapping(limit):
    return kernel(f"""%fails = icmp ugt i32 %lane, {limit}
      br i1 %fails, label %fail, label %fine
    fail:
      call void @llvm.trap()
      br label %fine
    fine:
      %r = add i32 %v, 1""")


@pytest.mark.parametrize("device", EVERY_GPU, ids=str)
def test_a_trap_stops_only_a_wave_that_reaches_it(device):
    np.testing.assert_array_equal(results(device, trapping(40)), LANE**2 + 1)
    with pytest.raises(gcnback.sim.SimulationError, match="trapped"):
        results(device, trapping(20))


@pytest.mark.parametrize("device", [GFX1030, GFX1100, GFX1150], ids=str)
def test_a_privileged_wave_interrupts_and_halts_where_llvm_does(device):
    pattern = r"s_trap|s_sendmsg_rtn_b32|s_sendmsg(?= .*(?:INTERRUPT|\b1$))|s_sethalt 5"
    ours, theirs = device.compile(trapping(20)).asm, device.llc_asm(trapping(20))
    assert re.findall(pattern, ours, re.M) == re.findall(pattern, theirs, re.M)
    assert ("s_sethalt" in ours) == (device == GFX1100)


@pytest.mark.parametrize("system", ["amdpal", "mesa3d"])
def test_without_a_handler_the_wave_ends_after_a_trap(system):
    source = f"""target triple = "amdgcn-amd-{system}"
    define amdgpu_cs void @k(ptr addrspace(1) inreg %p) {{
      call void @llvm.trap()
      store i32 1, ptr addrspace(1) %p
      ret void
    }}"""
    assert re.search(r"s_trap 2\s+s_endpgm", GFX1030.compile(source).asm)


@pytest.mark.parametrize("device", [GFX942, GFX950], ids=str)
def test_a_wide_shift_does_not_read_past_the_allocation(device):
    assert after(device, "v_lshlrev_b64 v[0:1], v7, v[2:3]", "errata") == after(
        device, "v_mov_b32 v0, v7; v_lshlrev_b64 v[0:1], v0, v[2:3]"
    )


def test_inline_assembly_may_be_in_capitals():
    text = "S_GETREG_B32 VCC_LO, hwreg(HW_REG_MODE)\\0AV_ADD_U32_E64 $0, 0X10, V7"
    source = kernel(f'%r = call i32 asm "{text}", "=v,{{v7}},~{{vcc}}"(i32 %v)')
    np.testing.assert_array_equal(results(GFX942, source), LANE**2 + 16)
