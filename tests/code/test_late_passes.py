"""Shrinking, pairing, waits, hazard cures and hints, on small pieces of assembly."""

import pytest

from tests.support import GFX942, GFX1100, GFX1100_W64
from tests.support.late_passes import (
    FILLER,
    FIRST_LANE,
    LOAD0,
    LOAD1,
    SCALAR_LOAD,
    STORE,
    USE0,
    USE1,
    check_additions,
)
from tests.support.machine_code import after, load


@pytest.mark.parametrize(
    ("gpu", "given", "expected"),
    [
        (GFX942, "v_add_f32_e64 v0, v1, s2", "v_add_f32_e32 v0, s2, v1"),
        (GFX942, "v_sub_u32_e64 v0, v1, 5", "v_subrev_u32_e32 v0, 5, v1"),
        (GFX942, "v_cmp_lt_i32_e64 vcc, v1, 5", "v_cmp_gt_i32_e32 vcc, 5, v1"),
        (GFX942, "v_cmp_lt_i32_e64 s[0:1], 5, v1", None),
        (GFX942, "v_lshlrev_b32_e64 v0, v1, 5", None),
        (GFX942, "v_add_f32_e64 v0, -v1, v2", None),
        (GFX942, "v_cndmask_b32_e64 v0, 0, v1, vcc", "v_cndmask_b32_e32 v0, 0, v1, vcc"),
        (GFX942, "v_cndmask_b32_e64 v0, v1, 0, vcc", None),
        (GFX942, "v_addc_co_u32_e64 v0, vcc, v1, v2, s[0:1]", None),
        (GFX942, "v_fma_f32 v0, v1, s2, v0", "v_fmac_f32_e32 v0, s2, v1"),
        (GFX942, "v_fma_f16 v0, v1, v2, v0", None),
        (GFX942, "v_fmamk_f32 v0, v1, 0x1234, v2", None),
        (GFX1100, "v_fma_f32 v0, v1, v2, 0x1234", "v_fmaak_f32 v0, v1, v2, 0x1234"),
        (GFX1100, "v_fma_f32 v0, 0x1234, s1, v2", "v_fmamk_f32 v0, s1, 0x1234, v2"),
        (GFX1100, "v_fma_f64 v[0:1], v[2:3], v[2:3], v[0:1]", None),
        (GFX1100, "v_add_co_u32 v0, vcc_lo, v1, v2", None),
        (GFX1100, "v_add_f16_e64 v0.h, v1.h, s2", "v_add_f16_e32 v0.h, s2, v1.h"),
        (GFX1100, "v_add_f16_e64 v0.l, v128.l, v1.l", None),
        (GFX1100, "v_fma_f16 v0.l, v1.l, v2.l, v0.h", None),
        (GFX1100, "v_cvt_f32_f16_e64 v200, v1.l", "v_cvt_f32_f16_e32 v200, v1.l"),
        (GFX1100, "s_mov_b32 s0, -300", "s_movk_i32 s0, 0xfed4"),
        (GFX1100, "s_mov_b32 s0, 0x8000", None),
        (GFX1100, "s_add_i32 s0, 0x100, s0", "s_addk_i32 s0, 0x100"),
        (GFX1100, "s_add_u32 s0, s0, 0x100", None),
        (GFX1100, "s_cmp_lt_u32 0x9000, s0", "s_cmpk_gt_u32 s0, 0x9000"),
        (GFX1100, "s_cmp_eq_u32 s0, -300", "s_cmpk_eq_i32 s0, 0xfed4"),
        (GFX1100, "s_cmp_lt_i32 s0, 0x9000", None),
        (GFX1100, "s_cmp_lt_u32 s0, -300", None),
    ],
    ids=str,
)
def test_shrinking(gpu, given, expected):
    assert after(gpu, given, "shrink") == after(gpu, expected or given)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (
            "v_mul_f32 v0, v4, v5; s_mov_b32 s0, 0; v_add_f32 v1, v6, v7",
            "v_dual_mul_f32 v0, v5, v4 :: v_dual_add_f32 v1, v6, v7; s_mov_b32 s0, 0",
        ),
        (
            "v_sub_f32 v0, v4, v5; v_add_f32 v1, v8, v9",
            "v_dual_subrev_f32 v0, v5, v4 :: v_dual_add_f32 v1, v8, v9",
        ),
        (
            "v_and_b32 v0, 1, v5; v_mov_b32 v1, s0",
            "v_dual_mov_b32 v1, s0 :: v_dual_and_b32 v0, 1, v5",
        ),
        ("v_and_b32 v0, 1, v1; v_mov_b32 v1, s0", None),
        ("v_mov_b32 v0, 1; v_mov_b32 v2, 1", None),
        ("v_mov_b32 v0, 1; v_mov_b32 v1, v0", None),
        (
            "v_mov_b32 v0, v4; v_mov_b32 v1, v6",
            "v_dual_mov_b32 v0, v4 :: v_dual_add_nc_u32 v1, 0, v6",
        ),
        (
            "v_mov_b32 v0, v4; v_fmaak_f32 v1, s0, v7, 0x1234",
            "v_dual_mov_b32 v0, v4 :: v_dual_fmaak_f32 v1, s0, v7, 0x1234",
        ),
        ("v_add_f32 v0, v4, v6; v_add_f32 v1, v10, v8", None),
        ("v_mov_b32 v0, 0x1234; v_mov_b32 v1, 0x4321", None),
        ("v_cndmask_b32 v0, s0, v5, vcc_lo; v_mov_b32 v1, s1", None),
        ("v_mov_b32 v0, 1; s_mov_b32 exec_lo, s0; v_mov_b32 v1, 1", None),
        ("v_mov_b32 v0, 1; v_not_b32 v2, v1; v_mov_b32 v1, 1", None),
        ("v_mov_b32 v0, 1; v_cmp_eq_u32 vcc_lo, 0, v9; v_cndmask_b32 v1, 0, v2, vcc_lo", None),
    ],
)
def test_dual_issue(given, expected):
    assert after(GFX1100, given, "dual-issue") == after(GFX1100, expected or given)


def test_a_partner_is_found_beyond_a_run_that_shares_a_source():
    run = [f"v_fmac_f32 v{i}, v20, v{24 + i}" for i in range(12)]
    pair = "v_dual_fmac_f32 v0, v20, v24 :: v_dual_fmac_f32 v13, v21, v25"
    given = "; ".join([*run, "v_fmac_f32 v13, v21, v25"])
    assert after(GFX1100, given, "dual-issue") == after(GFX1100, "; ".join([pair, *run[1:]]))


def test_wave64_has_no_dual_issue():
    check_additions(GFX1100_W64, "v_mov_b32 v0, 1; v_mov_b32 v1, 1", "dual-issue")


WAITS = {
    "in order": f"{LOAD0}; {LOAD1}; +s_waitcnt vmcnt(1); {USE0}; +s_waitcnt vmcnt(0); {USE1}",
    "once": f"{LOAD0}; {LOAD1}; +s_waitcnt vmcnt(0); {USE1}; {USE0}",
    "overwritten": f"{LOAD0}; +s_waitcnt vmcnt(0); v_mov_b32 v0, 0",
    "loaded twice": f"{LOAD0}; {LOAD0}; +s_waitcnt vmcnt(0); {USE0}",
    "lds": f"ds_read_b32 v0, v8; ds_write_b32 v8, v9; +s_waitcnt lgkmcnt(1); {USE0}",
    "scalar loads are unordered": (
        f"ds_read_b32 v0, v8; ds_read_b32 v1, v8; {SCALAR_LOAD}; +s_waitcnt lgkmcnt(0); {USE0}"
    ),
    "a store follows a scalar load": f"{SCALAR_LOAD}; +s_waitcnt lgkmcnt(0); {STORE}",
    "the shorter path counts": (
        f"{LOAD0}; s_cbranch_scc1 A; {LOAD1}; A: {LOAD1}; +s_waitcnt vmcnt(1); {USE0}"
    ),
    "round a loop": f"A: +s_waitcnt vmcnt(1); {USE0}; {LOAD0}; {LOAD1}; s_cbranch_scc1 A; s_endpgm",
    "beyond the field": f"{LOAD0}; {f'{LOAD1}; ' * 70}+s_waitcnt vmcnt(62); {USE0}",
}


@pytest.mark.parametrize("case", WAITS)
def test_waits(gpu, case):
    check_additions(gpu, WAITS[case], "waits")


def test_stores_share_the_load_counter_only_on_gfx9():
    check_additions(GFX942, f"{LOAD0}; {STORE}; +s_waitcnt vmcnt(1); {USE0}", "waits")
    check_additions(GFX1100, f"{LOAD0}; {STORE}; +s_waitcnt vmcnt(0); {USE0}", "waits")


def test_flat_accesses_are_unordered_only_on_gfx9():
    code = "flat_load_dword v0, v[8:9]; {}; +s_waitcnt vmcnt({}) lgkmcnt(0); {}"
    check_additions(GFX942, code.format(LOAD1, 0, USE0), "waits")
    check_additions(GFX1100, code.format(LOAD1, 1, USE0), "waits")


def test_a_pair_waits_for_both_halves():
    pair = "v_dual_mov_b32 v4, 0 :: v_dual_mov_b32 v5, v0"
    check_additions(GFX1100, f"{LOAD0}; +s_waitcnt vmcnt(0); {pair}", "waits")


def test_an_invalidation_waits_for_loads():
    check_additions(GFX1100, f"{LOAD0}; +s_waitcnt vmcnt(0); buffer_gl0_inv", "waits")


def test_fences_keep_what_can_wait():
    fence = "s_waitcnt vmcnt(0) lgkmcnt(0); s_waitcnt_vscnt null, 0; s_barrier"
    assert after(GFX1100, f"{STORE}; {fence}; ds_write_b32 v8, v9; {fence}", "waits") == after(
        GFX1100,
        f"{STORE}; s_waitcnt_vscnt null, 0; s_barrier;"
        "ds_write_b32 v8, v9; s_waitcnt lgkmcnt(0); s_barrier",
    )
    check_additions(GFX942, "buffer_wbl2 sc1; s_waitcnt vmcnt(0); s_barrier", "waits")


def test_a_function_waits_on_entry_and_before_it_returns(gpu):
    code = load(
        gpu, f"{LOAD0}; s_swappc_b64 s[30:31], s[4:5]; {USE0}; {LOAD1}; s_setpc_b64 s[30:31]"
    )
    code.make_function()
    code.run("waits")
    lines = [line.strip() for line in code.text().splitlines()]
    waits = {index: line for index, line in enumerate(lines) if "waitcnt" in line}
    assert waits == {0: "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)", 5: "s_waitcnt vmcnt(0)"}


def test_a_load_is_awaited_at_the_end_of_a_long_chain_of_back_edges(gpu):
    chain = "".join(f"L{n + 1}: s_branch L{n};" for n in range(40))
    code = f"{LOAD0}; s_branch L40; L0: {USE0}; s_endpgm; {chain}"
    assert after(gpu, code, "waits").count("s_waitcnt vmcnt(0)") == 1


COMPARE, SELECT = "v_cmp_eq_u32 vcc, 0, v1", "v_cndmask_b32 v0, 0, v1, vcc"
RCP = "v_rcp_f32 v0, v1"
VA_VDST = "+s_waitcnt_depctr 0xfff"


@pytest.mark.parametrize(
    "code",
    [
        f"{COMPARE}; +s_nop 1; {SELECT}",
        f"{COMPARE}; s_mov_b32 s9, 0; +s_nop 0; {SELECT}",
        f"{COMPARE}; s_cbranch_scc1 A; {FILLER * 3} A: +s_nop 0; {SELECT}",
        f"A: +s_nop 0; {SELECT}; {COMPARE}; s_cbranch_scc1 A; s_endpgm",
        f"{COMPARE}; +s_nop 3; v_div_fmas_f32 v0, v1, v2, v3",
        f"{FIRST_LANE}; +s_nop 4; global_load_dword v0, v1, s[0:1]",
        f"{FIRST_LANE}; +s_nop 3; v_readlane_b32 s1, v2, s0",
        f"v_mov_b32 v1, 0; +s_nop 0; {FIRST_LANE}",
        "v_mov_b32 v1, 0; +s_nop 1; v_mov_b32_dpp v0, v1 row_shr:1",
        "v_cmpx_eq_u32 vcc, 0, v1; +s_nop 4; v_mov_b32_dpp v0, v1 row_shr:1",
        f"{RCP}; +s_nop 0; {USE0}",
        f"{RCP}; v_sqrt_f32 v2, v0",
        f"v_mad_u16 v0, v1, v2, v3 op_sel:[0,0,0,1]; +s_nop 0; {USE0}",
        f"v_dot2_f32_f16 v0, v1, v2, v0; +s_nop 2; {USE0}",
        f"{FIRST_LANE}; {LOAD0}; +s_nop 3; global_store_dword v1, v2, s[0:1]",
        "global_store_dwordx4 v[8:9], v[0:3], off; +s_nop 1; v_mov_b32 v3, 0",
        "s_mov_b32 m0, 1; +s_nop 0; s_movrels_b32 s0, s1",
        "s_setreg_b32 hwreg(1, 4, 2), s0; +s_nop 1; s_getreg_b32 s1, hwreg(1, 4, 2)",
        "s_mov_b32 vcc_lo, 0; +s_mov_b64 vcc, vcc; s_cbranch_vccz A; A: s_endpgm",
        "s_and_b64 vcc, exec, s[0:1]; s_cbranch_vccz A; A: s_endpgm",
        f"{LOAD0}; {LOAD1}; +s_nop 0; global_load_dword v8, v[10:11], off",
        f"{LOAD0}; +s_nop 0; {STORE}",
        f"{FIRST_LANE}; +s_nop 3; s_swappc_b64 s[30:31], s[4:5]",
        f"{SCALAR_LOAD}; +s_nop 0; s_load_dwordx2 s[2:3], s[4:5], 0",
    ],
)
def test_gfx942_hazards(code):
    check_additions(GFX942, code, "hazards")


def test_nothing_is_replayed_without_xnack():
    without = type(GFX942)("gfx942", 64, "-xnack")
    check_additions(without, f"{LOAD0}; {STORE}", "hazards")


@pytest.mark.parametrize("gpu", [GFX1100, GFX1100_W64], ids=str)
@pytest.mark.parametrize(
    "code",
    [
        f"{RCP}; {FILLER * 5}{VA_VDST}; {USE0}; {USE0}",
        f"{RCP}; {FILLER * 6}{USE0}",
        f"{RCP}; v_rcp_f32 v2, v1; {VA_VDST}; {USE0}",
        f"{RCP}; v_rcp_f32 v2, v1; v_rcp_f32 v3, v1; {USE0}",
        f"{RCP}; {STORE}; {USE0}",
        f"A: {VA_VDST}; {USE0}; {RCP}; s_cbranch_scc1 A; s_endpgm",
        "v_cmpx_eq_u32 0, v1; v_nop; +v_mov_b32 v2, v2; v_permlane16_b32 v0, v2, s0, s1",
    ],
)
def test_gfx11_hazards(gpu, code):
    check_additions(gpu, code, "hazards")


ACROSS_EXEC = "v_mov_b32 v0, 0; {}s_mov_b64 exec, s[0:1]; v_mov_b32 v1, 0; {}v_add_f32 v2, v0, v1"


@pytest.mark.parametrize(
    "code",
    [
        ACROSS_EXEC.format(FILLER * 2, f"{FILLER * 4}{VA_VDST}; "),
        ACROSS_EXEC.format(FILLER * 3, ""),
        ACROSS_EXEC.format("", FILLER * 7),
        f"{SELECT}; s_mov_b64 vcc, 0; +s_waitcnt_depctr 0xfffe; s_mov_b64 vcc, 1",
        f"{SELECT}; {COMPARE}; +s_waitcnt_depctr 0xfffd",
        "s_swappc_b64 s[30:31], s[4:5]; s_mov_b32 s0, 0; +s_waitcnt_depctr 0xfffe;"
        "s_mov_b32 s1, 0; +s_waitcnt_depctr 0xfffe",
        f"A: {COMPARE}; +s_waitcnt_depctr 0xfffd; {SELECT}; s_cbranch_scc1 A; s_endpgm",
        f"v_cndmask_b32 v0, 0, 1, s[0:1]; {SELECT}; {FIRST_LANE}; {COMPARE};"
        "+s_waitcnt_depctr 0xf1fd",
    ],
)
def test_gfx11_wave64_hazards(code):
    check_additions(GFX1100_W64, code, "hazards")


@pytest.mark.parametrize(
    "code",
    [
        f"+s_clause 1; {LOAD0}; {LOAD1}; {STORE}",
        f"+s_clause 31; {f'{LOAD0}; ' * 32}+s_clause 1; {LOAD0}; {LOAD0}",
        f"v_mov_b32 v0, 0; {FILLER}+s_delay_alu instid0(VALU_DEP_2); {USE0}; {USE0}",
        f"v_mov_b32 v0, 0; {FILLER * 4}{USE0}",
        f"{RCP}; +s_delay_alu instid0(TRANS32_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1);"
        f"{USE0}; v_not_b32 v6, v5",
        "s_mov_b32 s0, 0; +s_delay_alu instid0(SALU_CYCLE_1); v_mov_b32 v0, s0",
    ],
)
def test_hints(code):
    check_additions(GFX1100, code, "clauses", "delay-alu")
