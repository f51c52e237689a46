"""Every row of the instruction tables against llvm-mc, in every form and instruction set."""

import contextlib
import random
import re

import pytest

import gcnback
from tests.probes.code_probe import Code
from tests.support import (
    GFX90A,
    GFX700,
    GFX803,
    GFX900,
    GFX942,
    GFX950,
    GFX1030,
    GFX1100,
    GFX1100_W64,
    GFX1200,
    GFX1200_W64,
    Gpu,
)
from tests.support.instruction_lines import ROWS, candidates
from tests.support.machine_code import assemble, encodings, section
from tools.generators.isa_tables import INSTRUCTION_SETS

EVERY_SET = [
    Gpu(f"gfx{name}".replace("_", "-"), 32 if name[0] == "1" else 64) for name in INSTRUCTION_SETS
]
GFX1200_TRUE16 = Gpu("gfx1200", 32, "+real-true16")
NOT_FOR_INLINE_ASSEMBLY = re.compile(r"branch|setpc|swappc|s_call|clause|delay_alu|lit\(")


def registers_in(line):
    return re.findall(r"\b[vsa](?:\d+(?:\.[lh])?\b|\[[\d:]+\])", line)


def name_same_registers(gpu, *lines):
    if gpu == GFX1200_TRUE16:  # halves are printed there only where op_sel cannot say them
        lines = [re.sub(r"\.[lh]\b", "", line) for line in lines]
    return registers_in(lines[0]) == registers_in(lines[1])


def check_both_ways(gpu, lines, expected):
    """Decodes llvm-mc's bytes; the encoder and llvm-mc must make them again of the result."""
    code = Code(gpu.processor, gpu.features)
    results = [code.round_trip(each) or ("undecoded", b"") for each in expected]
    reassembled = encodings(gpu, [text for text, _ in results])
    faults = [
        f"{line} => {text}"
        for line, wanted, (text, encoded), again in zip(
            lines, expected, results, reassembled, strict=True
        )
        if not wanted == encoded == again or not name_same_registers(gpu, line, text)
    ]
    assert not faults, "\n".join(faults)


def check_assembler(gpu, lines, expected):
    code = Code(gpu.processor, gpu.features)

    def assembled(line):
        try:
            return code.assemble(line)
        except ValueError as refusal:
            return str(refusal)

    faults = [
        f"{line} => {found}"
        for line, wanted in zip(lines, expected, strict=True)
        if (found := assembled(line)) != wanted and not NOT_FOR_INLINE_ASSEMBLY.search(line)
    ]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("gpu", [*EVERY_SET, GFX1100_W64, GFX1200_W64, GFX1200_TRUE16], ids=str)
def test_every_row_in_every_form(gpu):
    is_needed = {}
    for needed, line in candidates(gpu):
        is_needed[line] = is_needed.get(line) or needed
    assembled = dict(zip(is_needed, encodings(gpu, list(is_needed)), strict=True))
    assert [line for line, needed in is_needed.items() if needed and not assembled[line]] == []
    accepted = {line: code for line, code in assembled.items() if code}
    assert len(accepted) > 1.5 * sum(is_needed.values())
    check_both_ways(gpu, list(accepted), list(accepted.values()))
    check_assembler(gpu, list(accepted), list(accepted.values()))


@pytest.mark.parametrize("gpu", [GFX1100, GFX1200], ids=str)
def test_every_dual_pair(gpu):
    column = gpu.processor.removeprefix("gfx")

    def half(row, first):
        sources = [f"v{first + 8}", f"v{first + 12}"][: len(row.uses)]
        if "k32" in row.uses:
            sources.insert(row.uses.index("k32"), "0x1234")
        return f"v_dual_{row.encodings[column].mnemonic[2:]} v{first}, {', '.join(sources)}"

    duals = [row for row in ROWS if row.dual is not None and column in row.encodings]
    lines = [f"{half(x, 4)} :: {half(y, 7)}" for x in duals if x.dual < 16 for y in duals]
    check_both_ways(gpu, lines, encodings(gpu, lines))


RARER_SPELLINGS = {
    GFX700: """
        s_load_dwordx2 s[102:103], s[2:3], 0x12345
        s_mov_b64 flat_scratch, ttmp[4:5]
        v_readlane_b32 s1, v2, 63
        v_mov_b32_e32 v1, 0x3e22f983
        image_sample v[1:4], v5, s[8:15], s[20:23] dmask:0xf unorm glc da
    """,
    GFX803: """
        s_load_dword s1, s[2:3], 0xfffff
        s_mov_b32 flat_scratch_hi, ttmp11
        v_add_u32_e64 v1, s[100:101], v2, v3 clamp
    """,
    GFX942: """
        v_cmp_lt_u32_sdwa s[2:3], s1, sext(v2) src0_sel:BYTE_0 src1_sel:DWORD
        v_add_f32_sdwa v1, -v2, |s3| clamp mul:2 dst_sel:WORD_1 src0_sel:BYTE_0 src1_sel:DWORD
        v_add_f32_dpp v1, -v2, |v3| quad_perm:[3,0,1,2] row_mask:0xf bank_mask:0xf
        v_mov_b32_dpp v1, v2 wave_ror:1 row_mask:0xf bank_mask:0xf
        v_mov_b32_dpp v1, v2 row_bcast:31 row_mask:0xc bank_mask:0xf
        v_mov_b32_dpp v1, v2 row_newbcast:2 row_mask:0xc bank_mask:0xf
        v_mad_u16 v1, v2, v3, v4 op_sel:[1,0,0,1]
        v_add_i16 v1, v2, v3 op_sel:[0,1,1]
        v_mul_f64 v[0:1], 0.15915494309189532, v[2:3]
        global_load_dwordx2 a[2:3], v[4:5], off
        ds_write2_b32 v1, a2, a3 offset1:1
        scratch_store_dword off, a7, off offset:16
        buffer_wbl2 sc0 sc1
        s_mov_b64 flat_scratch, ttmp[4:5]
        s_waitcnt vmcnt(37) lgkmcnt(5)
        s_load_dword s1, s[2:3], -4
        v_mov_b32_e32 v1, lit(0x1)
    """,
    GFX1100: """
        v_permlanex16_b32 v1, v2, s3, 0x76543210 op_sel:[1,0]
        v_mov_b32_dpp v1, v2 row_xmask:5 row_mask:0xf bank_mask:0xf fi:1
        v_mov_b32_dpp v1, v2 row_share:15 row_mask:0xf bank_mask:0xf
        v_add_f16_e64 v200.h, v2.l, s3 op_sel:[0,1,1]
        v_add_co_u32 v1, null, s2, 0x12345
        v_fma_f64 v[1:2], 0x40080000, s[4:5], v[3:4]
        s_load_b64 s[104:105], s[2:3], -4 dlc
        s_waitcnt expcnt(1)
        s_waitcnt vmcnt(37) lgkmcnt(5)
        s_cbranch_scc1 -5
        image_sample v[1:3], [v5, v7], s[8:15], s[20:23] dmask:0xf dim:3D unorm glc a16 tfe d16
        image_sample_d v1, [v9, v2, v7, v4, v[10:14]], s[8:15], s[20:23] dmask:0x1 dim:3D
        exp dual_src_blend1 v1, v2, off, off done row_en
    """,
    GFX900: """
        image_sample v[1:3], v5, s[8:15], s[20:23] dmask:0xf unorm glc a16 tfe da d16
        buffer_load_format_x v[1:2], v2, s[8:11], s3 offen tfe
        exp mrt0 off, off, v2, v2 done compr vm
        exp null off, off, off, off
    """,
    GFX90A: """
        global_load_dword a1, v[2:3], off scc
        image_load a1, v2, s[0:7] dmask:0x1
        buffer_store_dword a1, off, s[0:3], 0 scc
    """,
    GFX950: """
        v_mfma_f64_16x16x4_f64 v[0:7], v[8:9], v[10:11], v[0:7] neg:[1,0,0]
        v_bitop3_b32 v1, v2, v3, v4 bitop3:0xd1
        v_cvt_pk_fp8_f32 v1, v2, v3 op_sel:[0,0,1]
        v_cvt_sr_fp8_f32 v1, v2, v3 op_sel:[0,0,1,0]
    """,
    GFX1030: """
        image_sample_d v1, [v9, v2, v7, v4, v3, v8, v6, v1, v0], s[8:15], s[20:23] dmask:1 dim:3D
        image_load v1, v2, s[8:15] dmask:0x1 dim:1D dlc
        scratch_load_dword v1, off, off offset:8
    """,
    GFX1200: """
        image_sample_d v1, [v9, v2, v7, v[10:15]], s[8:15], s[20:23] dmask:0x1 dim:3D
        image_load v[1:2], [v5, v6], s[8:15] dmask:0x1 dim:2D th:TH_LOAD_NT tfe
        buffer_store_b32 v1, off, s[8:11], null th:TH_STORE_BYPASS scope:SCOPE_SYS
        global_store_b32 v1, v2, s[0:1] offset:-8000000 th:TH_STORE_WB
        s_load_b32 s1, s[2:3], s5 offset:-4 th:TH_LOAD_NT scope:SCOPE_DEV
        global_inv scope:SCOPE_DEV
        s_barrier_signal -1
        s_barrier_wait -1
        s_mov_b32 s0, ttmp9
        v_cvt_f32_fp8_e64 v1, v2 byte_sel:1
        v_cvt_sr_fp8_f32 v1, v2, v3 byte_sel:1
        v_permlane16_var_b32 v1, v2, v3 op_sel:[1,0]
        v_swmmac_f32_16x16x32_f16 v[0:7], v[8:11], v[12:19], v20 index_key:1
    """,
}


@pytest.mark.parametrize("gpu", RARER_SPELLINGS, ids=str)
def test_rarer_spellings(gpu):
    lines = RARER_SPELLINGS[gpu].strip().splitlines()
    check_both_ways(gpu, lines, encodings(gpu, lines))
    check_assembler(gpu, lines, encodings(gpu, lines))


def test_the_assembler_fills_in_what_people_leave_out(gpu):
    lines = [
        "v_add_f32 v0, v1, v2 ; the short form",
        "v_add_f32 v0, v1, s2 // the long form",
        "v_mul_f32 v0, 1.5e-3, v2",
        "v_mul_f32 v0, -abs(v1), v2 mul:4",
        "v_add_u32 v0, 0b101, v2",
        "v_and_b32 v0, 0xffffffff, v2",
        "v_mov_b32 v[3], -1000",
        "v_cvt_f32_f64 v0, 3.0",
        "v_cndmask_b32_e32 v0, v1, v2",
        "v_cmp_eq_u32_e32 v1, v2",
        "v_mov_b32_dpp v0, v1 row_mirror bound_ctrl:0",
        "global_load_dword v0, v[2:3], off",
        "s_waitcnt vmcnt(1) & lgkmcnt(2)",
        "s_waitcnt 0",
        "s_getreg_b32 s0, hwreg(HW_REG_MODE)",
        "s_movk_i32 s0, -2",
    ]
    check_assembler(gpu, lines, encodings(gpu, lines))


@pytest.mark.parametrize(
    "line",
    [
        "v_mov_b32 v0",
        "v_mov_b32 v0, v1, v2",
        "v_mov_b32 s0, v1",
        "v_mov_b32 v256, 0",
        "v_mov_b32 v0, v[2:3]",
        "v_mov_b32 v0, 0x100000000",
        "v_mov_b32 v0, 1 + 2 +",
        "v_not_b32 v0, -v1",
        "v_add_f32_e32 v0, v1, s2",
        "v_add_f32_e32 v0, v1, v2 clamp",
        "v_fma_f32 v0, s1, s2, s3",
        "v_fma_f32 v0, 0x100, 0x200, v1",
        "s_mov_b32 s0, v1",
        "s_mov_b64 s[1:2], 0",
        "s_mov_b32 s0, 1 glc",
        "ds_read_b32 v0, v1 offset:65536",
        "global_load_dword v0, v[2:3], off offset:4096",
        "global_load_dword v0, v2, off",
        "v_frobnicate v0",
    ],
)
def test_the_assembler_rejects_what_llvm_mc_does(gpu, line):
    assert encodings(gpu, [line]) == [None]
    with pytest.raises(ValueError, match=re.escape(line)):
        Code(gpu.processor, gpu.features).assemble(line)


def test_a_gfx12_listing_with_high_halves_assembles_without_options():
    lines = [line for _, line in candidates(GFX1200_TRUE16) if ".h" in line]
    code = Code("gfx1200")
    words = b"".join(filter(None, encodings(GFX1200_TRUE16, lines)))
    code.load(words)
    assert section(assemble(GFX1200, code.text()), ".text") == words


def test_swapping_twice_changes_nothing():
    by_name = {row.name: row for row in ROWS}
    for row in ROWS:
        if row.swapped:
            assert by_name[row.swapped].swapped == row.name
            assert by_name[row.swapped].encodings.keys() == row.encodings.keys()


def test_any_bytes_decode_to_something_stable_or_to_nothing(every_gpu):
    gpu = every_gpu
    code, randomness = Code(gpu.processor, gpu.features), random.Random(1)
    decoded = [code.round_trip(randomness.randbytes(4 * (n % 6))) for n in range(20_000)]
    assert 1000 < sum(map(bool, decoded)) < 15_000
    for _, encoded in filter(None, decoded):
        assert code.round_trip(encoded)[1] == encoded


@pytest.mark.parametrize(
    ("processor", "features", "is_unsupported", "message"),
    [
        ("gfx9999", "", True, "'gfx9999' is not supported; choose from gfx600, .*generic$"),
        ("gfx1100", "+warp-drive", True, "'warp-drive'"),
        ("gfx942", "+wavefrontsize32", False, "'wavefrontsize32' does not exist on gfx942"),
        ("gfx1100:xnack+", "", False, "'xnack\\+' is not a target id feature"),
        ("gfx942:xnack", "", False, "'xnack' is not a target id feature"),
        ("gfx942:", "", False, "'' is not a target id feature"),
    ],
)
def test_bad_targets_are_named(processor, features, is_unsupported, message):
    with pytest.raises(gcnback.CompileError, match=message) as raised:
        gcnback.compile("", processor, features)
    assert isinstance(raised.value, gcnback.Unsupported) == is_unsupported


@pytest.mark.parametrize("name", [each.name for each in gcnback.processors()])
def test_each_processor_is_what_llvm_mc_takes_it_for(name):
    """The file's flags, and the instructions that tell the sets of one family apart."""
    gpu, code = Gpu(name, 32 if name[3] == "1" else 64), Code(name)
    lines = [
        "v_fma_mix_f32 v0, v1, v2, v3",
        "v_dot2_f32_f16 v0, v1, v2, v3",
        "v_mad_f32 v0, v1, v2, v3",
        "v_mov_b64 v[0:1], 0",
        "v_prng_b32 v0, v1",
        "s_add_f32 s0, s1, s2",
        "v_mad_mix_f32 v0, v1, v2, v3",
        "v_cvt_f32_fp8 v0, v1",
        "v_accvgpr_read_b32 v0, a1",
        "v_add_f16 v0, v1, v2" if gpu.generation < 11 else "s_nop 0",
        "v_floor_f64 v[0:1], v[2:3]",
        "v_mov_b32 v0, 0.15915494",
    ]

    def assembled(line):
        with contextlib.suppress(ValueError):
            return code.assemble(line)

    assert [assembled(line) for line in lines] == encodings(gpu, lines)
    code.load(code.assemble("s_endpgm"))
    flags = slice(48, 52)
    assert code.files()[0][flags] == assemble(gpu, "s_endpgm")[flags]


def test_damaged_assembly_is_refused_or_gives_an_instruction(gpu):
    code, randomness = Code(gpu.processor, gpu.features), random.Random(2)
    lines = [line for _, line in candidates(gpu)]
    accepted = 0
    for line in randomness.sample(lines, 3000):
        first = randomness.randrange(len(line))
        insertion = randomness.choice(["", "-", "|", "[", ":", ",", "9" * 30, "1.e", " v1 ", "é"])
        damaged = line[:first] + insertion + line[first + randomness.randrange(4) :]
        with contextlib.suppress(ValueError):
            if words := code.assemble(damaged):
                assert code.round_trip(words)[1] == words
                accepted += 1
    assert 30 < accepted < 1500
