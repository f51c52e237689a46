"""From allocated MIR to machine code: copies, whole-wave runs and branches."""

import re

import numpy as np
import pytest

import gcnback
from tests.support import GFX942
from tests.support.mir_programs import HEADER, finish

LANES = np.arange(64, dtype=np.uint32)
START = """%0:s2 = p_input
  %1:v1 = p_input imm=256
  %2:s2 = s_load_b64 %0, off
  %3:v1 = v_lshlrev_b32 2, %1"""


def run(gpu, blocks):
    """`M` in a class, and after `exec:`, is the size of a lane mask."""
    mir = HEADER + re.sub(r"(?<=[m:])M\b", str(gpu.wave_size // 32), blocks)
    result = finish(gpu, mir.replace("_bM ", f"_b{gpu.wave_size} "))
    out = np.zeros(64, np.uint32)
    gcnback.sim.launch(result.binary, "k", (1,), (64,), [out, None])
    code = re.findall(r"^\t([sv]_\w+)", result.asm, re.M)
    return [name for name in code if not name.startswith(("s_wait", "s_nop", "s_delay"))], out


def branches(code):
    return [name for name in code if "branch" in name]


def masked(then):
    """Lanes below 10 run `then`, which defines the %6 that they store; the others store 7."""
    return f"""bb0: logical(-> bb1 bb4) linear(-> bb1 bb2)
  {START}
  %4:mM = v_cmp_gt_u32 10, %1
  %9:v1 = p_copy 7
  %5:mM = p_copy exec:M
  p_set_exec %4 imm=1
bb1: logical(bb0 -> bb5) linear(bb0 -> bb3)
  {then}
  p_jump
bb2: linear(bb0 -> bb3)
  p_jump
bb3: linear(bb1 bb2 -> bb4)
  p_set_exec %5, %4 imm=3
bb4: logical(bb0 -> bb5) linear(bb3 -> bb5)
  p_set_exec %5
bb5: logical(bb1 bb4 ->) linear(bb4 ->)
  %8:v1 = p_phi %6, %9
  global_store_b32 %3, %2, %8
  p_end
"""


def test_a_short_masked_region_has_no_branch(gpu):
    code, out = run(gpu, masked("%6:v1 = v_add_nc_u32 100, %1"))
    np.testing.assert_array_equal(out, np.where(LANES < 10, LANES + 100, 7))
    assert not branches(code)
    assert ("s_and_saveexec_b64" if gpu.processor == "gfx942" else "v_cmpx_gt_u32_e32") in code
    assert not [name for name in code if re.match("s_and(n2|_not1)", name)]  # overwritten unread


LONG = "\n".join(f"%{21 + i}:v1 = v_add_nc_u32 1, %{20 + i}" for i in range(30))


@pytest.mark.parametrize(
    ("then", "value"),
    [
        (f"%20:v1 = p_copy 0\n{LONG}\n%6:v1 = p_copy %50", 30),
        ("%20:s1 = s_load_b32 %0, off imm=8\n%6:v1 = p_copy %20", 0),
    ],
    ids=["long", "scalar load"],
)
def test_other_masked_regions_are_skipped(gpu, then, value):
    code, out = run(gpu, masked(then))
    np.testing.assert_array_equal(out, np.where(LANES < 10, value, 7))
    assert branches(code) == ["s_cbranch_execz"]


def on_any_lane(test):
    return f"""bb0: logical(-> bb1 bb2) linear(-> bb1 bb2)
  {START}
  {test}
  %5:mM, %6:c1 = s_and_bM %4, exec:M
  p_branch %6
bb1: logical(bb0 -> bb3) linear(bb0 -> bb3)
  global_store_b32 %3, %2, %1
  p_jump
bb2: logical(bb0 -> bb3) linear(bb0 -> bb3)
  p_jump
bb3: logical(bb1 bb2 ->) linear(bb1 bb2 ->)
  p_end
"""


@pytest.mark.parametrize(("bound", "is_taken"), [(0, False), (64, True)])
def test_a_branch_tests_vcc_after_a_comparison(gpu, bound, is_taken):
    code, out = run(gpu, on_any_lane(f"%4:mM = v_cmp_gt_u32 {bound}, %1"))
    np.testing.assert_array_equal(out, LANES * is_taken)
    assert branches(code) == ["s_cbranch_vccz"]


def test_a_mask_that_may_have_inactive_lanes_set_is_not_tested_in_vcc(gpu):
    test = "%7:mM = v_cmp_gt_u32 0, %1\n%4:mM@vcc, %8:c1 = s_not_bM %7"
    code, out = run(gpu, on_any_lane(test))
    np.testing.assert_array_equal(out, LANES)
    assert branches(code) == ["s_cbranch_scc0"]


def test_a_whole_wave_run_switches_exec_once_and_keeps_scc(gpu):
    code, out = run(
        gpu,
        f"""bb0:
      {START}
      %4:c1 = s_cmp_lt_u32 2, 1
      %5:w1 = p_copy %1
      %6:w1 = v_add_nc_u32 %5, %5 flags=1
      %7:s1 = s_cselect_b32 1, 2, %4
      %8:w1 = v_add_nc_u32 %7, %6 flags=1
      %9:v1 = p_copy %8
      global_store_b32 %3, %2, %9
      p_end""",
    )
    np.testing.assert_array_equal(out, 2 * LANES + 2)
    assert code.count(f"s_mov_b{gpu.wave_size}") == 3


@pytest.mark.parametrize(
    ("bits", "moves"), [(0x3FF0000000000000, 1), (0x7FFFFFFF, 1), (0x80000000, 2), (5 << 32, 2)]
)
def test_a_64_bit_constant_is_one_move_where_it_can_be(bits, moves):
    code, out = run(
        GFX942,
        f"""bb0:
      {START}
      %4:v2 = p_v_mov_b64 {bits}:2
      %5:v1 = v_and_b32 8, %3
      global_store_b64 %5, %2, %4
      p_end""",
    )
    assert out.view(np.uint64)[0] == bits
    assert sum("mov" in name for name in code) == moves


def test_a_move_that_would_change_nothing_is_dropped():
    """Each pair is built in the same two registers, and the second half stays."""
    pairs = "\n".join(
        f"""%{20 + i}:v1 = v_add_nc_u32 {i}, %{39 + i}
  %{30 + i}:v2 = p_build %{20 + i}, 1000
  %{40 + i}:v1 = v_add3_u32 %{30 + i}[0], %{30 + i}[1], %{30 + i}[0]"""
        for i in range(3)
    )
    blocks = f"""bb0:
  {START}
  %39:v1 = v_add_nc_u32 0, %1
  {pairs}
  global_store_b32 %3, %2, %42
  p_end
"""
    code, out = run(GFX942, blocks)
    expected = LANES
    for i in range(3):
        expected = 2 * (expected + i) + 1000
    np.testing.assert_array_equal(out, expected)
    assert sum(name.startswith("v_mov_b32") for name in code) < 3
