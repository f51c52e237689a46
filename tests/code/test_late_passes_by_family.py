"""The waits and hazards of each family, on small pieces of assembly and beside llc's output."""

import re

import pytest

from tests.probes.code_probe import Code
from tests.support import (
    GFX90A,
    GFX900,
    GFX942,
    GFX950,
    GFX1010,
    GFX1030,
    GFX1100,
    GFX1150,
    GFX1200,
)
from tests.support.late_passes import (
    FILLER,
    FIRST_LANE,
    LOAD0,
    SCALAR_LOAD,
    STORE,
    USE0,
    check_additions,
)
from tests.support.machine_code import after, assemble, load, section

SAMPLE = "image_sample v0, v8, s[8:15], s[16:19] dmask:1 dim:1D"
LDS_LOAD = "ds_read_b32 v1, v8"
COLOR = "exp mrt0 v0, off, off, off"
PARAMETER = "lds_param_load v{}, attr0.x"


@pytest.mark.parametrize(
    ("gpu", "code"),
    [
        (GFX900, f"{STORE}; {LDS_LOAD}; +s_waitcnt vmcnt(0) lgkmcnt(0); s_barrier"),
        (GFX90A, f"{STORE}; {LDS_LOAD}; s_barrier"),
        (GFX900, f"{LOAD0}; +s_waitcnt vmcnt(0); s_sendmsg 3"),
        (GFX942, f"global_load_lds_dword v[2:3], off; {LOAD0}; +s_waitcnt vmcnt(1); {LDS_LOAD}"),
        (GFX942, "global_load_lds_dword v[2:3], off; +s_waitcnt vmcnt(0); s_barrier"),
        (GFX1030, f"{LOAD0}; +s_waitcnt vmcnt(0); {SAMPLE}; +s_waitcnt vmcnt(0); {LOAD0}"),
        (GFX1030, f"{COLOR}; {USE0}; +s_waitcnt expcnt(0); v_mov_b32 v0, 0"),
        (GFX1030, f"{COLOR}; exp mrt1 v1, v1, v1, v1; +s_waitcnt expcnt(1); v_mov_b32 v0, 0"),
        (GFX1030, f"{COLOR}; exp pos0 v1, v1, v1, v1; +s_waitcnt expcnt(0); v_mov_b32 v0, 0"),
        (GFX1030, f"{COLOR}; +s_waitcnt expcnt(0); s_mov_b32 exec_lo, s0"),
        (GFX1030, "exp mrtz off, v4, off, off; +s_waitcnt expcnt(0); v_mov_b32 v0, 0"),
        (GFX1100, f"{PARAMETER.format(0)}; {PARAMETER.format(1)}; +s_waitcnt expcnt(1); {USE0}"),
        (GFX1200, f"{LOAD0}; +s_wait_loadcnt 0; {LOAD0}"),
        (GFX1200, f"{SAMPLE}; {STORE}; +s_wait_samplecnt 0; {USE0}"),
        (
            GFX1200,
            f"{LDS_LOAD}; {LDS_LOAD[:13]}2, v8; {SCALAR_LOAD}; +s_wait_dscnt 1; v_not_b32 v1, v1",
        ),
        (GFX1200, f"{SCALAR_LOAD}; +s_wait_kmcnt 0; s_mov_b32 s1, s0"),
        (GFX1200, f"{LOAD0}; {LDS_LOAD}; +s_wait_loadcnt_dscnt 0; v_add_f32 v0, v0, v1"),
        (GFX1200, "global_wb scope:SCOPE_SYS; s_wait_storecnt 0; s_endpgm"),
    ],
    ids=str,
)
def test_waits(gpu, code):
    check_additions(gpu, code, "waits")


def test_an_interpolation_waits_in_its_own_field():
    loads = f"{PARAMETER.format(0)}; {PARAMETER.format(1)}"
    code = f"{loads}; v_interp_p10_f32 v2, v0, v4, v0; v_interp_p10_f32 v3, v0, v4, v0"
    assert re.findall(r"wait_exp:\d", str(after(GFX1100, code, "waits"))) == [
        "wait_exp:1",
        "wait_exp:7",
    ]


def test_gfx12_splits_an_old_wait():
    assert after(GFX1200, f"{SAMPLE}; s_waitcnt vmcnt(0); s_endpgm", "waits")[1:] == [
        "s_wait_samplecnt 0",
        "s_endpgm",
    ]


MFMA = "v_mfma_f32_16x16x16f16 {}, v[10:11], v[12:13], {}"
ACCUMULATE = MFMA.format("v[0:3]", "v[0:3]")
WMMA = "v_wmma_f32_16x16x16_f16 v[0:7], v[{}], v[16:23], v[0:7]"
DEPCTR = "+s_waitcnt_depctr"


@pytest.mark.parametrize(
    ("gpu", "code"),
    [
        (GFX900, "v_cmp_eq_u32 vcc, 0, v1; v_cndmask_b32 v0, 0, v1, vcc"),
        (GFX900, "s_mov_b32 m0, s0; +s_nop 0; v_interp_p1_f32 v0, v1, attr0.x"),
        (GFX900, "global_store_dwordx4 v[8:9], v[0:3], off; +s_nop 0; v_mov_b32 v3, 0"),
        (GFX950, f"{ACCUMULATE}; +s_nop 5; v_mfma_f32_16x16x32_f16 v[0:3], v[4:7], v[4:7], v[0:3]"),
        (GFX900, "v_mov_b32 v0, 0; +s_nop 0; s_setpc_b64 s[30:31]"),
        (GFX1100, f"{WMMA.format('8:15')}; +v_nop; s_setpc_b64 s[30:31]"),
        (GFX90A, f"{ACCUMULATE}; {ACCUMULATE}; +s_nop 7; +s_nop 2; {USE0}"),
        (GFX942, f"{ACCUMULATE}; {ACCUMULATE}; +s_nop 6; {USE0}"),
        (GFX950, f"{ACCUMULATE}; +s_nop 7; {LOAD0}"),
        (GFX942, f"{ACCUMULATE}; +s_nop 4; {MFMA.format('v[16:19]', 'v[2:5]')}"),
        (GFX942, f"{MFMA.format('v[4:7]', 'v[0:3]')}; +s_nop 2; v_mov_b32 v0, 0"),
        (GFX942, f"v_accvgpr_write_b32 a0, 0; +s_nop 1; {MFMA.format('a[0:3]', 'a[0:3]')}"),
        (GFX950, "v_mov_b32 v1, 0; +s_nop 1; v_permlane16_swap_b32 v0, v1"),
        (GFX1010, f"global_load_dword v0, v1, s[0:1]; {DEPCTR} 0xffe3; s_mov_b32 s0, 0"),
        (GFX1010, f"global_load_dword v0, v1, s[0:1]; {FILLER}s_mov_b32 s0, 0"),
        (GFX1010, f"s_load_dword s4, s[0:1], 0; +s_mov_b32 null, 0; {FIRST_LANE}"),
        (GFX1010, f"{SCALAR_LOAD}; +s_mov_b32 null, 0; v_add_co_u32 v0, null, v1, v2"),
        (GFX1010, f"s_mov_b32 s0, exec_lo; {DEPCTR} 0xfffe; v_cmpx_eq_u32 0, v1"),
        (GFX1010, f"{LDS_LOAD}; {DEPCTR} 0xffe2; +s_waitcnt_vscnt null, 0; s_setpc_b64 s[4:5]"),
        (GFX1010, f"{LDS_LOAD}; s_cbranch_scc1 A; A: +s_waitcnt_vscnt null, 0; {LOAD0}"),
        (GFX1030, f"{LDS_LOAD}; s_cbranch_scc1 A; A: {LOAD0}; s_mov_b32 exec_lo, 0"),
        (GFX1030, "global_atomic_fmin v[0:1], v2, off; +s_nop 2; s_denorm_mode 15"),
        (GFX1100, f"{WMMA.format('8:15')}; {WMMA.format('8:15')}; +v_nop; {WMMA.format('4:11')}"),
        (GFX1100, "+s_nop 0; s_sendmsg 3; s_endpgm"),
        (GFX1150, f"v_rcp_f32 v0, v1; {USE0}"),
        (GFX1200, f"v_mov_b32 v0, s0; s_mov_b32 s1, 0; {DEPCTR} 0xfffe; s_mov_b32 s2, s1"),
        (GFX1200, f"v_mov_b32 v0, s0; {FIRST_LANE}; {DEPCTR} 0xf1ff; v_mov_b32 v0, s0"),
        (GFX1200, f"v_mov_b32 v0, s2; {FIRST_LANE}; v_mov_b32 v0, s0"),
        (GFX1200, f"v_mov_b32 v0, s4; s_mov_b32 s4, 0; {SCALAR_LOAD}; v_mov_b32 v0, s4"),
    ],
    ids=str,
)
def test_hazards(gpu, code):
    check_additions(gpu, code, "hazards")


def test_a_parameter_load_waits_for_users_of_its_register():
    load_v0 = PARAMETER.format(0)
    assert after(GFX1100, f"{USE0}; {FILLER * 2}{load_v0}", "hazards")[-1].endswith("vdst:2")
    assert after(GFX1100, f"{FILLER}{load_v0}", "hazards")[-1].endswith("vdst:15")
    store = "ds_store_b32 v1, v0"
    assert "0xffe3" in after(GFX1100, f"{store}; {load_v0}", "hazards")[1]
    assert after(GFX1200, f"{store}; ds_param_load v0, attr0.x", "hazards")[1].endswith("vsrc:0")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("v[0:1], v7, v[2:3]", "v_mov_b32 v0, v7; v_lshlrev_b64 v[0:1], v0, v[2:3]"),
        (
            "v[0:1], v7, v[0:1]",
            "v_swap_b32 v2, v7; v_lshlrev_b64 v[0:1], v2, v[0:1]; v_swap_b32 v2, v7",
        ),
        ("v[6:7], v7, v[6:7]", "v_mov_b32 v8, v8; v_lshlrev_b64 v[6:7], v7, v[6:7]"),
        ("v[8:9], v7, v[0:1]", "v_lshlrev_b64 v[8:9], v7, v[0:1]"),
    ],
)
def test_gfx90a_takes_no_shift_amount_from_its_last_register(given, expected):
    assert after(GFX90A, f"v_lshlrev_b64 {given}", "errata") == after(GFX90A, expected)


def test_consecutive_image_addresses_become_a_tuple():
    image = "image_load v0, {}, s[8:15] dmask:1 dim:2D"
    for given, expected in (("[v4, v5]", "v[4:5]"), ("[v5, v4]", "[v5, v4]")):
        assert after(GFX1030, image.format(given), "shrink") == after(
            GFX1030, image.format(expected)
        )


def test_gfx1010_never_branches_over_63_words():
    binary, listing = load(GFX1010, f"s_cbranch_scc1 A; {FILLER * 63} A: s_endpgm").files()
    code = section(binary, ".text")
    assert Code("gfx1010").round_trip(code)[0] == "s_cbranch_scc1 64"
    assert section(assemble(GFX1010, listing), ".text")[:264] == code[:264]


def test_gfx10_has_clauses_of_loads_and_no_delays():
    code = f"+s_clause 1; {LOAD0}; {LOAD0}; {STORE}; {STORE}; v_mov_b32 v0, 0; {USE0}"
    check_additions(GFX1030, code, "clauses")


def outline(assembly, pattern):
    return re.findall(rf"^\s*({pattern})", assembly, re.MULTILINE)


def test_gfx1150_raises_the_priority_of_exports_as_llc_does():
    source = """
        target triple = "amdgcn--"
        define amdgpu_ps void @main(float %x) {
          call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %x, float %x, float %x, float %x,
                                         i1 true, i1 true)
          ret void
        }
    """
    pattern = r"s_setprio \d|exp |s_nop \d|s_endpgm"
    expected = outline(GFX1150.llc_asm(source, "-mtriple=amdgcn--"), pattern)
    assert "s_setprio 0" in expected
    assert outline(GFX1150.compile(source).asm, pattern) == expected


@pytest.mark.parametrize("gpu", [GFX900, GFX942, GFX1030], ids=str)
def test_lds_is_read_only_after_a_load_into_it_as_in_llc(gpu):
    source = """
        @tile = addrspace(3) global [64 x i32] poison
        define amdgpu_kernel void @k(ptr addrspace(8) %from, ptr addrspace(1) %to) {
          call void @llvm.amdgcn.raw.ptr.buffer.load.lds(ptr addrspace(8) %from,
              ptr addrspace(3) @tile, i32 4, i32 0, i32 0, i32 0, i32 0)
          %value = load i32, ptr addrspace(3) @tile
          store i32 %value, ptr addrspace(1) %to
          ret void
        }
    """
    pattern = r"buffer_load_dword|s_waitcnt vmcnt\(0\)|ds_read"
    expected = outline(gpu.llc_asm(source), pattern)
    assert len(expected) == 3
    assert outline(gpu.compile(source).asm, pattern) == expected
