"""Register allocation: right under any pressure, and free of moves where it can be."""

import random
import re

import numpy as np
import pytest

import gcnback
from tests.support import GFX942, GFX1100
from tests.support.mir_programs import HEADER, Program, finish

START = """%0:s2 = p_input
  %1:v1 = p_input imm=256
  %2:s4 = s_load_b128 %0, off
  %3:v1 = v_lshlrev_b32 4, %1"""
DATA = np.arange(256, dtype=np.uint32).reshape(64, 4) * 7 + 1


def straight(body):
    """One block. %2[0:1] and %2[2:3] are the buffers, and %3 is the lane's offset in them."""
    return f"{HEADER}bb0:\n  {START}\n  {body}\n  p_end\n"


def looped(before, phis, body, after):
    """`body` runs three times."""
    return f"""{HEADER}bb0: logical(-> bb1) linear(-> bb1)
  {START}
  {before}
  p_jump
bb1: logical(bb0 bb2 -> bb2 bb3) linear(bb0 bb2 -> bb2 bb3) loop_depth=1
  %90:s1 = p_linear_phi 0, %91
  {phis}
  {body}
  %91:s1, %92:c1 = s_add_u32 %90, 1
  %93:c1 = s_cmp_lt_u32 %91, 3
  p_branch %93
bb2: logical(bb1 -> bb1) linear(bb1 -> bb1) loop_depth=1
  p_jump
bb3: logical(bb1 ->) linear(bb1 ->)
  {after}
  p_end
"""


def run(gpu, mir, **options):
    result = finish(gpu, mir, **options)
    out = np.zeros_like(DATA)
    gcnback.sim.launch(result.binary, "k", (1,), (64,), [out, DATA.copy()])
    return result, out


def moves(result):
    return re.findall(r"[sv]_(?:dual_)?(?:mov|swap)_b\d\d\w* \S+, [sv]\S*", result.asm)


@pytest.mark.parametrize("seed", range(40))
def test_random_programs_under_pressure(gpu, seed):
    limits = random.Random(seed)
    program = Program(seed, gpu.wave_size)
    result = finish(
        gpu,
        program,
        sgpr_limit=limits.choice([0, 12, 14, 17, 24]),
        vgpr_limit=limits.choice([0, 14, 15, 16, 20, 27]),
    )
    np.testing.assert_array_equal(program.launch(result.binary), program.expected())


def test_the_random_programs_take_the_hard_paths():
    results = [finish(GFX942, Program(s, 64), sgpr_limit=12, vgpr_limit=15) for s in range(12)]
    assert all(result.kernels[0].vgprs <= 15 for result in results)
    code = "".join(result.asm for result in results)
    for mnemonic in "v_writelane", "v_readlane", "scratch_store", "v_swap", "s_or_saveexec":
        assert mnemonic in code


def test_parts_are_computed_straight_into_their_tuple(gpu):
    adds = "\n".join(f"%{5 + i}:v1 = v_add_nc_u32 {i + 1}, %4[{i}]" for i in range(4))
    result, out = run(
        gpu,
        straight(f"""%4:v4 = global_load_b128 %3, %2[2:3]
          {adds}
          %9:v4 = p_build %5, %6, %7, %8
          global_store_b128 %3, %2[0:1], %9"""),
    )
    np.testing.assert_array_equal(out, DATA + np.arange(1, 5))
    assert not moves(result)
    assert result.kernels[0].vgprs == 5


def test_a_part_that_lives_on_shares_its_register(gpu):
    result, out = run(
        gpu,
        straight("""%4:v1 = global_load_b32 %3, %2[2:3]
          %5:v1 = v_add_nc_u32 1, %4
          %6:v2 = p_build %4, %5
          global_store_b64 %3, %2[0:1], %6
          global_store_b32 %3, %2[0:1], %4 imm=8"""),
    )
    np.testing.assert_array_equal(out[:, :3], DATA[:, :1] + [0, 1, 0])
    assert not moves(result)


def test_dead_dwords_of_a_tuple_are_reused(gpu):
    loads = "\n".join(
        f"%{10 + i}:v4 = global_load_b128 %3, %2[2:3]\n%{20 + i}:v1 = v_not_b32 %{10 + i}[1]"
        for i in range(4)
    )
    sums = "\n".join(
        f"%{31 + i}:v1 = v_add3_u32 %{30 + i}, %{10 + i}[0], %{20 + i}" for i in range(4)
    )
    body = f"{loads}\n%30:v1 = p_copy 0\n{sums}\nglobal_store_b32 %3, %2[0:1], %34"
    result, out = run(gpu, straight(body), vgpr_limit=12)
    np.testing.assert_array_equal(out[:, 0], 4 * (DATA[:, 0] + ~DATA[:, 1]))
    assert result.kernels[0].vgpr_spills == 0


def test_an_instruction_reads_a_piece_and_a_misaligned_pair_of_one_tuple(gpu):
    _, out = run(
        gpu,
        straight(f"""%4:v4 = global_load_b128 %3, %2[2:3]
          %5:v2, %6:m{gpu.wave_size // 32} = v_mad_u64_u32 2, %4[3], %4[1:2]
          %7:v1 = v_not_b32 %4[0]
          %8:v2 = v_lshrrev_b64 0, %4[0:1]
          %9:v4 = p_build %5, %7, %8[1]
          global_store_b128 %3, %2[0:1], %9"""),
    )
    x, y, z, w = DATA.T
    np.testing.assert_array_equal(out.T, [2 * w + y, z, ~x, y])


def test_accumulators_stay_in_place_round_a_loop(gpu):
    mir = looped(
        "%4:v4 = global_load_b128 %3, %2[2:3]",
        "\n".join(f"%{10 + i}:v1 = p_phi %4[{i}], %{20 + i}" for i in range(4)),
        "\n".join(f"%{20 + i}:v1 = v_add_nc_u32 %90, %{10 + i}" for i in range(4)),
        "%30:v4 = p_build %20, %21, %22, %23\nglobal_store_b128 %3, %2[0:1], %30",
    )
    result, out = run(gpu, mir)
    np.testing.assert_array_equal(out, DATA + 3)
    assert not moves(result)
    assert len(re.findall(r"s_c?branch", result.asm)) == 1


def test_a_pair_is_used_whole_and_then_updated_in_halves(gpu):
    mir = looped(
        "%4:v2 = global_load_b64 %3, %2[2:3]",
        "%5:v2 = p_phi %4, %8",
        """global_store_b64 %3, %2[0:1], %5
        %6:v1 = v_add_nc_u32 1, %5[0]
        %7:v1 = v_add_nc_u32 2, %5[1]
        %8:v2 = p_build %6, %7""",
        "",
    )
    result, out = run(gpu, mir)
    np.testing.assert_array_equal(out[:, :2], DATA[:, :2] + [2, 4])
    assert not moves(result)


@pytest.mark.parametrize("limit", [0, 5])
def test_phis_that_rotate(gpu, limit):
    mir = looped(
        "\n".join(f"%{4 + i}:v1 = global_load_b32 %3, %2[2:3] imm={4 * i}" for i in range(4)),
        "\n".join(f"%{10 + i}:v1 = p_phi %{4 + i}, %{10 + (i + 1) % 4}" for i in range(4)),
        "%20:v2 = global_load_b64 %3, %2[2:3]\nglobal_store_b64 %3, %2[0:1], %20",
        "\n".join(f"global_store_b32 %3, %2[0:1], %{10 + i} imm={4 * i}" for i in range(4)),
    )
    result, out = run(gpu, mir, vgpr_limit=limit)
    np.testing.assert_array_equal(out, np.roll(DATA, -2, axis=1))
    assert (result.kernels[0].vgpr_spills > 0) == (limit > 0)


def test_what_a_loop_does_not_use_is_spilled_outside_it(gpu):
    mir = looped(
        "%4:v4 = global_load_b128 %3, %2[2:3]",
        "",
        "%5:v4 = global_load_b128 %3, %2[2:3]\nglobal_store_b128 %3, %2[0:1], %5",
        "global_store_b128 %3, %2[0:1], %4",
    )
    blocks = gpu.run_pass("spill", mir, options={"vgpr_limit": 6}).blocks
    opcodes = [{instruction.opcode for instruction in block.instructions} for block in blocks]
    assert [sorted(names & {"p_spill", "p_reload"}) for names in opcodes] == [
        ["p_spill"], [], [], ["p_reload"]
    ]  # fmt: skip


def test_constants_are_made_again_instead_of_spilled(gpu):
    constants = "\n".join(f"%{10 + i}:v1 = p_copy {1000 + i}" for i in range(8))
    sums = "\n".join(f"%{21 + i}:v1 = v_add_nc_u32 %{20 + i}, %{10 + i}" for i in range(8))
    body = f"{constants}\n%20:v1 = p_copy %3\n{sums}\nglobal_store_b32 %3, %2[0:1], %28"
    result, out = run(gpu, straight(body), vgpr_limit=4)
    np.testing.assert_array_equal(out[:, 0], 16 * np.arange(64) + 8028)
    assert result.kernels[0].scratch == 0


def test_short_lived_masks_and_addends_get_short_encodings(gpu):
    mask = f"m{gpu.wave_size // 32}"
    result, _ = run(
        gpu,
        straight(f"""%4:v4 = global_load_b128 %3, %2[2:3]
          %5:{mask} = v_cmp_lt_u32 %4[0], %4[1]
          %6:v1 = v_cndmask_b32 %4[0], %4[1], %5
          %7:v1 = v_fma_f32 %6, %4[2], %4[3]
          global_store_b32 %3, %2[0:1], %7"""),
    )
    for mnemonic in "v_cmp_lt_u32_e32", "v_cndmask_b32_e32", "v_fmac_f32_e32":
        assert mnemonic in result.asm


def test_a_scalar_load_keeps_off_its_own_address(gpu):
    result, _ = run(gpu, straight("global_store_b32 %3, %2[0:1], %3"))
    assert re.search(r"s_load_\w+ s\[4:7\], s\[0:1\]", result.asm)


def spilling(frame):
    loads = "\n".join(f"%{10 + i}:v1 = global_load_b32 %3, %2[2:3] imm={4 * i}" for i in range(4))
    stores = "\n".join(f"global_store_b32 %3, %2[0:1], %{10 + i} imm={4 * i}" for i in range(4))
    return straight(f"{loads}\n{stores}").replace("inputs=", f"scratch_bytes={frame} inputs=")


def test_slots_follow_the_frame_even_beyond_the_offset_field(gpu):
    result, out = run(gpu, spilling(5000), vgpr_limit=3)
    np.testing.assert_array_equal(out, DATA)
    assert result.kernels[0].scratch == 5008


def test_spills_can_exceed_the_scratch():
    with pytest.raises(gcnback.CompileError, match=r"more scratch") as refusal:
        finish(GFX942, spilling(1 << 30))
    assert not isinstance(refusal.value, gcnback.Unsupported)
    fits, too_much = 0, 1 << 30
    while too_much - fits > 1:
        try:
            finish(GFX942, spilling(frame := (fits + too_much) // 2))
            fits = frame
        except gcnback.CompileError:
            too_much = frame
    with pytest.raises(gcnback.Unsupported, match=r"@k needs \d+ bytes of scratch with its spills"):
        finish(GFX942, spilling(fits), vgpr_limit=3)


def test_one_instruction_can_need_too_much(gpu):
    mir = straight("%4:v4 = global_load_b128 %3, %2[2:3]\nglobal_store_b128 %3, %2[0:1], %4")
    with pytest.raises(gcnback.Unsupported, match="global_store_b128 in @k needs more than the 4"):
        finish(gpu, mir, vgpr_limit=4)


# The checker


def allocated(gpu, mir, **options):
    fitted = gpu.run_pass("spill", mir, options=options)
    return gpu.run_pass("assign-registers", fitted).text


def check(gpu, text):
    return finish(gpu, text, first="lower")


def test_the_checker_accepts_what_it_should(gpu):
    for seed in range(10):
        program = Program(seed, gpu.wave_size)
        result = check(gpu, allocated(gpu, program, sgpr_limit=14, vgpr_limit=16))
        np.testing.assert_array_equal(program.launch(result.binary), program.expected())


def test_no_corrupted_register_gets_past_the_checker():
    """Either it objects, or the register is as good as the right one."""
    caught = 0
    for seed in range(150):
        program = Program(seed % 10, 32, length=15)
        text = allocated(GFX1100, program)
        choose = random.Random(seed)
        place = choose.choice(list(re.finditer(r"@[sv](\d+)", text)))
        other = (int(place[1]) + choose.randint(1, 3)) % 8
        try:
            result = check(GFX1100, f"{text[: place.start(1)]}{other}{text[place.end(1) :]}")
        except gcnback.CompileError:
            caught += 1
        else:
            np.testing.assert_array_equal(program.launch(result.binary), program.expected())
    assert caught > 100


@pytest.mark.parametrize("opcode", ["p_spill", "p_reload", "p_parallel_copy"])
def test_the_checker_misses_no_move(opcode):
    mir = looped(
        "\n".join(f"%{4 + i}:v1 = global_load_b32 %3, %2[2:3] imm={4 * i}" for i in range(2)),
        "%10:v1 = p_phi %4, %11\n%11:v1 = p_phi %5, %10",
        "",
        "global_store_b32 %3, %2[0:1], %10\nglobal_store_b32 %3, %2[0:1], %11 imm=4",
    )
    if opcode == "p_parallel_copy":
        text = allocated(GFX1100, mir)
    else:
        text = allocated(GFX1100, spilling(0), vgpr_limit=3)
    check(GFX1100, text)
    lines = text.splitlines()
    del lines[max(i for i, line in enumerate(lines) if opcode in line)]
    with pytest.raises(gcnback.CompileError, match="not where it is read|not defined"):
        check(GFX1100, "\n".join(lines))


def test_parities_alternate_so_that_instructions_pair():
    """The first registers to come free are both even or both odd."""
    result, out = run(
        GFX1100,
        straight("""%4:v4 = global_load_b128 %3, %2[2:3]
          %5:v1 = v_cvt_f32_u32 %4[0]
          %6:v1 = v_cvt_f32_u32 %4[2]
          %7:v1 = v_add_f32 %5, %5
          %8:v1 = v_mul_f32 %6, %6
          global_store_b32 %3, %2[0:1], %7
          global_store_b32 %3, %2[0:1], %8 imm=4
          %9:v4 = global_load_b128 %3, %2[2:3]
          %10:v1 = v_add3_u32 %4[1], %4[3], %9[0]
          global_store_b32 %3, %2[0:1], %10 imm=8"""),
    )
    np.testing.assert_array_equal(out[:, 0].view(np.float32), 2 * DATA[:, 0])
    np.testing.assert_array_equal(out[:, 1].view(np.float32), DATA[:, 2] ** 2)
    np.testing.assert_array_equal(out[:, 2], DATA[:, 0] + DATA[:, 1] + DATA[:, 3])
    assert re.search(r"v_dual_add_f32 .* :: v_dual_mul_f32", result.asm)
