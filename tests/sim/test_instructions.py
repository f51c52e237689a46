"""What instructions compute, above all where a compiler could be wrong about it."""

import math
from fractions import Fraction

import numpy as np
import pytest

from gcnback import sim
from tests.support import GFX942, GFX1100, GFX1100_W64
from tests.support.assembly import evaluate, run

ONE, TWO, HALF, INFINITY, MINUS = 0x3F800000, 0x40000000, 0x3F000000, 0x7F800000, 0x80000000
QUIET, SIGNALLING = 0x7FC00000, 0x7FA00000
UNWRITTEN = 0xBBBBBBBB


def evaluate_each(gpu, cases):
    """v[8:9] after each (body, inputs, ...). Each is one workgroup's path through one kernel."""
    program = "".join(
        f"s_cmp_eq_u32 s2, {index}\ns_cbranch_scc0 after{index}\n{body}\nafter{index}:\n"
        for index, (body, *_) in enumerate(cases)
    )
    columns = zip(*((*inputs, 0, 0, 0)[:3] for _, inputs, *_ in cases), strict=True)
    results = evaluate(
        gpu, program, *([v for v in column for _ in range(64)] for column in columns)
    )
    return [int(result) for result in results[::64]]


# The inputs are in v2, v4 and v6.
EVERYWHERE = [
    ("v_add_nc_u32_e64 v8, v2, v4 clamp", (0xFFFFFFF0, 0x20), 0xFFFFFFFF),
    ("v_sub_nc_u32_e64 v8, v2, v4 clamp", (1, 2), 0),
    ("v_sub_nc_i32 v8, v2, v4 clamp", (MINUS, 1), MINUS),
    ("v_mul_i32_i24 v8, v2, v4", (0x12FFFFFF, 3), 0xFFFFFFFD),
    ("v_mul_hi_i32 v8, v2, v4", (-2, 3), 0xFFFFFFFF),
    ("v_lshlrev_b32 v8, v2, v4", (33, 1), 2),
    ("v_bfe_i32 v8, v2, v4, v6", (0xF0, 4, 4), 0xFFFFFFFF),
    ("v_bfe_i32 v8, v2, v4, v6", (MINUS, 28, 8), 0xFFFFFFF8),
    ("v_bfe_u32 v8, v2, v4, v6", (0xFF, 0, 32), 0),
    ("v_perm_b32 v8, v2, v4, v6", (0x80112233, 0x44556677, 0x0B0C0400), 0xFF003377),
    ("v_alignbit_b32 v8, v2, v4, v6", (0x12345678, 0x9ABCDEF0, 40), 0x789ABCDE),
    ("v_med3_i32 v8, v2, v4, v6", (-5, 9, 2), 2),
    ("v_sad_u8 v8, v2, v4, v6", (0x01020304, 0x04030201, 100), 108),
    ("v_dot4_u32_u8 v8, v2, v4, v6", (0x01020304, 0xFF010101, 1), 265),
    ("v_cvt_i32_f32 v8, v2", (INFINITY,), 0x7FFFFFFF),
    ("v_cvt_i32_f32 v8, v2", (QUIET,), 0),
    ("v_cvt_u32_f32 v8, v2", (MINUS | TWO,), 0),
    ("v_cvt_f32_u32 v8, v2", (0x1000001,), 0x4B800000),
    ("v_min_f32 v8, v2, v4", (0, MINUS), MINUS),
    ("v_max_f32 v8, v2, v4", (MINUS, 0), 0),
    ("v_min_f32 v8, v2, v4", (QUIET, ONE), ONE),
    ("v_min_f32 v8, v2, v4", (SIGNALLING, ONE), SIGNALLING | QUIET),
    ("v_add_f32_e64 v8, -|v2|, v4", (ONE, TWO), ONE),
    ("v_add_f32_e64 v8, v2, v4 clamp", (QUIET, ONE), 0),
    ("v_add_f32_e64 v8, v2, v4 mul:2", (ONE, ONE), TWO),
    ("v_fract_f32 v8, v2", (0x80000001,), 0x3F7FFFFF),
    ("v_rndne_f32 v8, v2", (MINUS | HALF,), MINUS),
    ("v_ldexp_f32 v8, v2, v4", (ONE, -149), 1),
    ("v_frexp_exp_i32_f32 v8, v2", (1,), -148 % 2**32),
    ("v_sin_f32 v8, v2", (0x3E800000,), ONE),
    ("v_cos_f32 v8, v2", (HALF,), MINUS | ONE),
    # The f32 approximations flush denormals in every mode.
    ("v_rcp_f32 v8, v2", (0x00400000,), INFINITY),
    ("v_rcp_f32 v8, v2", (0x7F000000,), 0),
    ("v_sqrt_f32 v8, v2", (0x00400000,), 0),
    ("v_log_f32 v8, v2", (1,), MINUS | INFINITY),
    ("v_exp_f32 v8, v2", (0xC3020000,), 0),
    # 1 + 2**-24 + 2**-70 or so: through a plain double it would round twice, to 1.
    ("v_fma_f32 v8, v2, v4, v6", (0x3F800001, 0xB37FFFFE, 0x3F800001), 0x3F800001),
    ("v_pk_add_f16 v8, v2, 1.0", (0x3C003C00,), 0x3C004000),
    ("v_pk_add_f16 v8, v2, 1.0 op_sel_hi:[1,0]", (0x3C003C00,), 0x40004000),
    ("v_pk_add_u16 v8, v2, -1", (0x00050005,), 0x00040004),
    ("v_pk_sub_i16 v8, v2, v4 op_sel:[1,0] op_sel_hi:[0,1]", (0x00090005, 0x00010002), 0x00040007),
    ("v_pk_mul_f16 v8, v2, v4 neg_hi:[1,0]", (0x3C003C00, 0x40004000), 0xC0004000),
    ("v_fma_mixhi_f16 v8, v2, 2.0, v6 op_sel:[1,0,0] op_sel_hi:[1,1,0]", (0x3C000000, 0, ONE),
     0x4200BBBB),
    ("v_cvt_pkrtz_f16_f32 v8, v2, v4", (0x7F000000, 0x3F801FFF), 0x3C007BFF),
    ("v_fma_f16 v8, v2, v4, v6", (0x4000, 0x4000, 0x3C00), 0xBBBB4500),
    ("v_swap_b32 v8, v2\nv_sub_nc_u32 v8, v8, v2", (UNWRITTEN + 3,), 3),
    ("v_cmp_class_f32 VCC, v2, v4\nv_cndmask_b32 v8, 0, 1, VCC", (SIGNALLING, 1), 1),
    ("v_cmp_class_f32 VCC, v2, v4\nv_cndmask_b32 v8, 0, 1, VCC", (0x80000001, ~0x10), 0),
]  # fmt: skip

ON_GFX942 = [
    ("v_add_f16 v8, v2, v4", (0x12343C00, 0x3C00), 0x4000),
    ("v_add_u16 v8, v2, v4", (0xFFFF, 2), 1),
    ("v_mad_u16 v8, v2, v4, v6 op_sel:[1,0,0,1]", (0x30000, 2, 1), 0x0007BBBB),
    ("v_mad_legacy_u16 v8, v2, v4, v6", (3, 2, 1), 7),
    ("v_add_u32_sdwa v8, sext(v2), v4 src0_sel:BYTE_1 src1_sel:WORD_1", (0xFF00, 0x50000), 4),
    ("v_mov_b32_sdwa v8, v2 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE", (0x181,), 0xBBBB81BB),
    ("v_mov_b32_sdwa v8, v2 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", (0x181,), 0xFFFF8100),
    ("v_mov_b32_sdwa v8, v2 dst_sel:BYTE_1 dst_unused:UNUSED_PAD", (0x181,), 0x8100),
    ("v_pk_mov_b32 v[8:9], v[2:3], v[4:5] op_sel:[1,0]", (7 << 32, 0), 7),
    ("s_set_gpr_idx_on 2, gpr_idx(SRC0)\nv_mov_b32 v8, v2\ns_set_gpr_idx_off", (1, 9), 9),
    ("global_load_short_d16_hi v8, v1, s[4:5]\ns_waitcnt vmcnt(0)", (0x1234,), 0x12340000),
]

ON_GFX1100 = [
    ("v_add_f16 v8, v2, v4", (0x12343C00, 0x3C00), 0xBBBB4000),
    ("v_add_nc_u16 v8, v2, v4 op_sel:[1,0,1]", (0x50000, 2), 0x0007BBBB),
    ("v_add_nc_i16 v8, v2, v4 clamp", (0x7FFF, 1), 0xBBBB7FFF),
    ("v_minmax_i32 v8, v2, v4, v6", (9, 5, -1), 5),
    ("v_dot4_i32_iu8 v8, v2, v4, v6 neg_lo:[1,0,0]", (0xFF, 0xFF, 0), -255 % 2**32),
    ("v_dual_mov_b32 v2, v8 :: v_dual_mov_b32 v9, v2\nv_mov_b32 v8, v9", (6,), 6),
    ("s_mov_b32 m0, 2\nv_movrels_b32 v8, v2", (1, 9), 9),
    ("s_round_mode 1\nv_add_f32 v8, v2, v4", (ONE, 1), ONE + 1),
    ("s_round_mode 3\nv_mul_f32 v8, v2, v2", (0x7F000000,), INFINITY - 1),
    ("s_round_mode 8\nv_cvt_f16_f32 v8, v2", (MINUS | ONE + 1,), 0xBBBBBC01),
    ("s_round_mode 12\nv_cvt_f16_f32 v8, v2", (0x7F000000,), 0xBBBB7BFF),
    ("s_denorm_mode 12\nv_add_f32 v8, v2, v4", (0x00400000, 0x00400000), 0),
    ("s_denorm_mode 13\nv_add_f32 v8, v2, v4", (0x00400000, 0x00400000), 0x00800000),
    ("s_denorm_mode 13\nv_mul_f32 v8, v2, v4", (0x80800000, HALF), MINUS),
    ("s_denorm_mode 3\nv_add_f16 v8, v2, v4", (1, 1), 0xBBBB0000),
]


def check(gpu, cases):
    for (body, inputs, expected), result in zip(cases, evaluate_each(gpu, cases), strict=True):
        assert hex(result % 2**32) == hex(expected), (body, inputs)


def test_vector(gpu):
    cases = EVERYWHERE + (ON_GFX942 if gpu == GFX942 else ON_GFX1100)
    check(gpu, [case for case in cases if gpu.wave_size == 32 or "v_dual" not in case[0]])


def test_registers_have_halves_on_gfx11():
    cases = [
        ("v_mov_b16 v8.h, v2.l", (0x11112222,), 0x2222BBBB),
        (
            "v_mov_b32 v8, v6\nv_fmac_f16 v8.h, v2.h, v4.l",
            (2 << 29, 0x3C00, 0x3C000007),
            0x42000007,
        ),
        ("v_swap_b16 v2.h, v8.l", (0x11112222,), 0xBBBB1111),
    ]
    check(GFX1100, cases)


# Each gives s8, and SCC.
SCALAR = [
    ("s_add_u32 s8, -1, 2", 1, 1),
    ("s_add_i32 s8, -1, 2", 1, 0),
    ("s_add_i32 s8, 0x7fffffff, 1", MINUS, 1),
    ("s_sub_u32 s8, 0, 1\ns_subb_u32 s8, 5, 5", 0xFFFFFFFF, 1),
    ("s_lshl2_add_u32 s8, 0x40000000, 1", 1, 1),
    ("s_lshl_b32 s8, 2, 31", 0, 0),
    ("s_min_i32 s8, -1, 2", 0xFFFFFFFF, 1),
    ("s_abs_i32 s8, 0x80000000", MINUS, 1),
    ("s_bfe_i32 s8, 12, 0x20002", 0xFFFFFFFF, 1),
    ("s_bfe_u32 s8, -1, 0x200000", 0xFFFFFFFF, 1),
    ("s_not_b32 s8, -1", 0, 0),
    ("s_wqm_b32 s8, 0x201", 0xF0F, 1),
    ("s_cmp_eq_u32 0, 0\ns_mul_i32 s8, 0, 3", 0, 1),
    ("s_movk_i32 s8, 0xffff\ns_cmpk_eq_u32 s8, 0xffff", 0xFFFFFFFF, 0),
    ("s_movk_i32 s8, 0xffff\ns_cmpk_eq_i32 s8, 0xffff", 0xFFFFFFFF, 1),
    ("s_mov_b64 s[8:9], 0x80000000\ns_or_b32 s8, s9, 0", 0, 0),
    ("s_mov_b64 s[8:9], -2\ns_or_b32 s8, s9, 0", 0xFFFFFFFF, 1),
    ("s_mov_b64 s[8:9], 1.0\ns_or_b32 s8, s9, 0", 0x3FF00000, 1),
    ("s_and_saveexec_b64 s[8:9], 0\ns_mov_b64 exec, s[8:9]", 0xFFFFFFFF, 0),
]


def test_scalar(gpu):
    keep = "\ns_cselect_b32 s9, 1, 0\nv_mov_b32 v8, s8\nv_mov_b32 v9, s9"
    results = evaluate_each(gpu, [(body + keep, ()) for body, _, _ in SCALAR])
    for (body, expected, scc), result in zip(SCALAR, results, strict=True):
        assert hex(result) == hex(scc << 32 | expected), body


def test_a_literal_is_the_high_half_of_an_f64():
    body = "v_add_f64 v[8:9], 0x40080000, v[2:3]"
    assert evaluate(GFX1100, body, np.array([0.5])).view(np.float64)[0] == 3.5


def test_a_compare_clears_the_bits_of_inactive_lanes(gpu):
    body = """s_mov_b64 vcc, -1
        s_mov_b64 exec, 5
        v_cmp_eq_u32 VCC, v2, v2
        v_mov_b32 v8, vcc_lo
        v_mov_b32 v9, vcc_hi"""
    untouched = 0xFFFFFFFF << 32 if gpu.wave_size == 32 else 0
    assert evaluate(gpu, body, range(4))[0] == untouched | 5


def test_every_half_converts_both_ways():
    halves = np.arange(0x10000, dtype=np.uint16).view(np.float16)
    halves = np.where(np.isnan(halves), np.float16(0), halves)
    wide = evaluate(GFX942, "v_cvt_f32_f16 v8, v2", halves).astype(np.uint32)
    assert (wide == halves.astype(np.float32).view(np.uint32)).all()
    for nudge in (0, 0xFFF, 0x1000, 0x1001):
        floats = np.where(np.isinf(halves), wide, wide + nudge).view(np.float32)
        narrow = evaluate(GFX942, "v_cvt_f16_f32 v8, v2", floats).astype(np.uint16)
        with np.errstate(over="ignore"):
            assert (narrow == floats.astype(np.float16).view(np.uint16)).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_llvms_division_is_exact_over_the_whole_range(gpu, dtype):
    name, info = "float" if dtype is np.float32 else "double", np.finfo(dtype)
    ir = f"""define amdgpu_kernel void @k(ptr addrspace(1) %a, ptr addrspace(1) %b) {{
      %g = call i32 @llvm.amdgcn.workgroup.id.x()
      %i = call i32 @llvm.amdgcn.workitem.id.x()
      %p = getelementptr [64 x {name}], ptr addrspace(1) %a, i32 %g, i32 %i
      %q = getelementptr [64 x {name}], ptr addrspace(1) %b, i32 %g, i32 %i
      %x = load {name}, ptr addrspace(1) %p
      %y = load {name}, ptr addrspace(1) %q
      %r = fdiv {name} %x, %y
      store {name} %r, ptr addrspace(1) %p
      ret void
    }}"""
    rng = np.random.default_rng(3)
    edges = np.array([0, 1, 3, info.max, info.tiny, info.smallest_subnormal, np.inf, np.nan], dtype)
    a, b = np.frombuffer(rng.bytes(2 * 64 * 512 * info.bits // 8), dtype).reshape(2, -1).copy()
    with np.errstate(all="ignore"):
        a[:64], b[:64] = np.repeat(edges, 8), -np.tile(edges, 8)
        a[64:8192] = b[64:8192] * info.tiny * rng.random(8128).astype(dtype)  # denormal quotients
        expected = a / b
    sim.launch(gpu.llc(ir), "k", (512,), (64,), [a, b])
    np.testing.assert_array_equal(a, expected)
    assert (np.signbit(a) == np.signbit(expected))[~np.isnan(a)].all()


def test_f64_approximations_need_refining():
    third = evaluate(GFX942, "v_rcp_f64 v[8:9], v[2:3]", np.array([3.0])).view(np.float64)[0]
    assert 0 < abs(third * 3 - 1) < 2**-23


def test_trig_preop_gives_the_digits_of_two_over_pi():
    parts = evaluate(GFX942, "v_trig_preop_f64 v[8:9], v[2:3], v4", np.ones(2), range(2))
    assert float(sum(map(Fraction, parts.view(np.float64)))) == 2 / math.pi


@pytest.mark.parametrize(
    ("target", "control", "source"),
    [
        (GFX942, "quad_perm:[1,0,3,2]", lambda i: i ^ 1),
        (GFX942, "row_shr:3", lambda i: i - 3 if i % 16 >= 3 else None),
        (GFX942, "row_shl:1 bound_ctrl:0", lambda i: i + 1 if i % 16 < 15 else -100),
        (GFX942, "row_bcast:15 row_mask:0xa", lambda i: (i & ~15) - 1 if i & 16 else None),
        (GFX942, "wave_ror:1", lambda i: (i - 1) % 64),
        (GFX1100, "row_xmask:5 bank_mask:0x1", lambda i: i ^ 5 if i % 16 < 4 else None),
        (GFX1100_W64, "row_ror:2", lambda i: i & ~15 | (i - 2) % 16),
        (GFX1100_W64, "dpp8:[7,6,5,4,3,2,1,0]", lambda i: i ^ 7),
    ],
)
def test_dpp(target, control, source):
    moved = evaluate(target, f"v_mov_b32_dpp v8, v2 {control}", range(100, 164)).astype(np.uint32)
    assert list(moved) == [UNWRITTEN if source(i) is None else 100 + source(i) for i in range(64)]


@pytest.mark.parametrize(
    ("target", "body", "source"),
    [
        (GFX942, "ds_bpermute_b32 v8, v4, v2", lambda i: 63 - i),
        (GFX1100_W64, "ds_bpermute_b32 v8, v4, v2", lambda i: i ^ 31),
        (GFX942, "ds_permute_b32 v8, v4, v2 offset:4", lambda i: -i % 64),
        (GFX942, "ds_swizzle_b32 v8, v2 offset:swizzle(SWAP,4)", lambda i: i ^ 4),
        (GFX1100_W64, "v_permlane64_b32 v8, v2", lambda i: i ^ 32),
        (GFX1100, "v_permlanex16_b32 v8, v2, 0, -1", lambda i: i & 48 ^ 16 | (15 if i & 8 else 0)),
        (GFX942, "v_readlane_b32 s8, v2, 40\nv_mov_b32 v8, s8", lambda i: 40),
    ],
)
def test_permutes(target, body, source):
    addresses = [4 * (63 - i) for i in range(64)]
    moved = evaluate(target, body + "\ns_waitcnt lgkmcnt(0)", range(64), addresses)
    assert list(moved.astype(np.uint32)) == [source(i) for i in range(64)]


def test_flat_addresses_reach_lds_and_scratch(gpu):
    body = """s_mov_b64 s[8:9], src_shared_base
        s_mov_b64 s[10:11], src_private_base
        v_mov_b32 v4, v1
        v_mov_b32 v5, s9
        flat_store_b32 v[4:5], v0
        v_mov_b32 v4, 4
        v_mov_b32 v5, s11
        flat_store_b32 v[4:5], v1
        ds_load_b32 v2, v1
        scratch_load_b32 v3, v4, off
        s_waitcnt vmcnt(0) lgkmcnt(0)
        v_add_nc_u32 v2, v2, v3
        global_store_b32 v1, v2, s[4:5]"""
    assert list(run(gpu, body, block=8, lds=32, scratch=8)) == [5 * i for i in range(8)]


def test_a_buffer_reads_zero_and_drops_stores_out_of_range(gpu):
    body = """s_mov_b32 s6, 8
        s_mov_b32 s7, 0x31004000
        buffer_load_b32 v2, v1, s[4:7], 0 offen offset:4
        s_waitcnt vmcnt(0)
        buffer_store_b32 v2, v1, s[4:7], 0 offen"""
    assert list(run(gpu, body, np.array([1, 2, 3, 4], np.uint32), block=4)) == [2, 0, 3, 4]
