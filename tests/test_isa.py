"""Every row of the instruction tables against llvm-mc, in every form."""

import contextlib
import random
import re
from pathlib import Path

import pytest

from gcnback._core.emit.probe import Code
from gcnback._core.meta.isa_tables import read_rows
from gcnback._core.support.errors import Refusal
from tests.support import GFX942, GFX1100
from tests.support.machine_code import encodings

ROWS = read_rows(Path(__file__).parents[1] / "src/gcnback/_core")
FAMILIES = {"gfx942": "gfx942", "gfx1100": "gfx11"}
FIXED = ("scc", "vcc", "m0")
NO_IMMEDIATE = re.compile(r"s_(endpgm|code_end|barrier|wait_idle|wakeup|icache_inv|\w+_off)")
IMMEDIATES = {"s_waitcnt": "vmcnt(37) lgkmcnt(5)", "s_delay_alu": "0x491"}
NOT_FOR_INLINE_ASSEMBLY = re.compile(r"branch|setpc|swappc|s_call|clause|delay_alu|ttmp|lit\(")
DPP16 = "row_shr:3 row_mask:0x5 bank_mask:0xa bound_ctrl:1"
DPP8 = "dpp8:[7,1,5,3,4,2,6,0] fi:1"


def rows_of(gpu):
    family = FAMILIES[gpu.processor]
    return [(row, row.encodings[family]) for row in ROWS if family in row.encodings]


def register(gpu, operand, number, half="l"):
    """A register that suits an operand of a table row."""
    if operand == "mask":
        operand = f"s{gpu.wave_size}"
    place, pair, width = re.fullmatch(r"([svack]?)(2(?=[if]))?[if]?(\d+)", operand).groups()
    bits = int(width) * int(pair or 1)
    if place == "k":
        return "0x1234"
    file = {"": "v", "c": "s"}.get(place, place)
    if bits > 32:
        return f"{file}[{number}:{number + bits // 32 - 1}]"
    return (
        f"{file}{number}.{half}" if bits == 16 and gpu.processor == "gfx1100" else f"{file}{number}"
    )


def operands(gpu, row, half="l"):
    """The written definitions and uses, each with its entry in the row."""
    uses = row.uses[:-1] if "tied" in row.traits else row.uses
    defs = row.defs[:1] if row.name.startswith("v_swap") else row.defs
    return [
        [(o, register(gpu, o, first + 16 * i, half)) for i, o in enumerate(kinds) if o not in FIXED]
        for first, kinds in ((4, defs), (40, uses))
    ]


def scalar_lines(gpu, row, encoding):
    defs, uses = ([text for _, text in each] for each in operands(gpu, row))
    if "setreg" in row.name:
        yield True, ", ".join(["hwreg(1, 4, 2)", *uses])
    elif encoding.format in ("sopp", "sopk") or re.search("sendmsg_rtn|idx_on", row.name):
        immediate = [] if NO_IMMEDIATE.fullmatch(row.name) else [IMMEDIATES.get(row.name, "3")]
        uses = ["null"] if row.name.startswith("s_waitcnt_") and uses else uses
        yield True, ", ".join(defs + uses + immediate)
    else:
        yield True, ", ".join(defs + uses)
        for source in ("0x12345", "-7", "0.5", "m0", "exec", "vcc_hi", "null", "src_shared_base"):
            if row.uses[:1] in (["c32"], ["c64"]):
                yield False, ", ".join([*defs, source, *uses[1:]])


def vector_operands(gpu, row, is_short, half="l"):
    vcc = "vcc" if gpu.wave_size == 64 else "vcc_lo"
    defs, uses = operands(gpu, row, half)
    if "writes_exec" in row.traits and gpu.processor == "gfx1100":
        defs = []
    if row.name == "v_writelane_b32":
        uses[1] = ("c32", "m0")
    if "co_ci" in row.name or "cndmask" in row.name or row.defs[-1:] == ["mask"]:
        return ([vcc if is_short and o == "mask" else text for o, text in x] for x in (defs, uses))
    return ([text for _, text in each] for each in (defs, uses))


def source_variants(row, uses, is_long):
    first, *rest = uses
    signed = "-{}" if row.defs[1:] == ["mask"] else "-|{}|"  # a carry takes the place of abs
    if row.uses[0][0] not in "vac":
        for source in ("s8", "s[8:9]", "m0", "0x1234", "-16", "64", "-4.0"):
            if source != "-4.0" or "f" in row.uses[0] or "16" not in row.uses[0]:
                yield [source, *rest]
    if is_long and row.uses[0][0] == "f":
        yield from ([source, *rest] for source in (signed.format(first), "neg(2.0)"))
    for index in range(1, len(uses)):
        if is_long and row.uses[index][0] == "f":
            yield [*uses[:index], signed.format(uses[index]), *uses[index + 1 :]]


def vector_lines(gpu, row, encoding):
    """Whether llvm-mc must take it, then a mnemonic's suffix and operands."""
    is_native_short = encoding.format in ("vop1", "vop2", "vopc")
    forms = [("", is_native_short)]
    if is_native_short and "short_only" not in row.traits:
        forms = [("_e32", True), ("_e64", False)]
    for suffix, is_short in forms:
        defs, uses = vector_operands(gpu, row, is_short)
        plain = ", ".join(defs + uses)
        yield True, f"{suffix} {plain}"
        if not uses:
            continue
        high_defs, high_uses = vector_operands(gpu, row, is_short, "h")
        for each in (
            high_defs + uses,
            defs + high_uses[:1] + uses[1:],
            defs + uses[:1] + high_uses[1:],
        ):
            yield False, f"{suffix} {', '.join(each)}"
        for each in source_variants(row, uses, not is_short):
            yield False, f"{suffix} {', '.join(defs + each)}"
        for control in (DPP16, DPP8):
            yield False, f"{'_dpp' if is_short else '_e64_dpp'} {plain} {control}"
        for modifier in [] if is_short else long_modifiers(row, len(uses), encoding.format):
            yield False, f"{suffix} {plain} {modifier}"
        if is_short:
            selects = " src0_sel:BYTE_2" + " src1_sel:WORD_1" * (encoding.format != "vop1")
            result = " dst_sel:WORD_0 dst_unused:UNUSED_SEXT" * (encoding.format != "vopc")
            yield False, f"_sdwa {plain}{result}{selects}"


def long_modifiers(row, count, layout):
    def bits(one, size):
        return str([int(i == one) for i in range(size)]).replace(" ", "")

    yield from ("clamp", "div:2")
    if layout == "vop3p":
        ones = [count - 1] if "dot" in row.traits else [0, count - 1]
        for name in ("op_sel", "op_sel_hi", "neg_lo", "neg_hi"):
            yield from (f"{name}:{bits(one, count)}" for one in ones)


def memory_lines(gpu, row, encoding):
    defs, uses = ([text for _, text in each] for each in operands(gpu, row))
    glc, slc, dlc = ("sc0", "nt", "sc1") if gpu.processor == "gfx942" else ("glc", "slc", "dlc")
    is_atomic = {"reads_memory", "writes_memory"} <= row.traits
    if not uses:
        yield True, ", ".join(defs)
    elif encoding.format == "smem":
        for offset in ("s56", "0x124", "s56 offset:0x124", "m0", "0x10 glc"):
            yield True, f"{defs[0]}, {uses[0]}, {offset}"
    elif encoding.format == "ds":
        offset = "offset0:3 offset1:200" if "2addr" in row.name else "offset:65000"
        yield True, f"{', '.join(defs + uses)} {offset}"
    elif encoding.format == "buffer":
        data = register(gpu, row.uses[3], 4) if len(row.uses) > 3 else defs[0]
        for address in ("off, {}, s72", "v40, {}, 0 offen", "v[40:41], {}, m0 idxen offen"):
            for policy in (glc, slc, f"{slc} {dlc}"):
                yield (
                    policy != f"{slc} {dlc}",
                    f"{data}, {address.format(uses[1])} offset:4095 {policy}",
                )
    else:
        addresses = {
            "flat": [("v[40:41]", [], 4095)],
            "global": [("v[40:41]", ["off"], -4096), ("v40", ["s[56:57]"], 4095)],
            "scratch": [("v40", ["off"], 8), ("off", ["s56"], -8), ("v40", ["s56"], 4095)],
        }[encoding.format]
        for address, base, offset in addresses:
            for policy in (glc, slc, dlc):
                results = [] if is_atomic and policy != glc else defs
                line = (
                    f"{', '.join([*results, address, *uses[2:], *base])} offset:{offset} {policy}"
                )
                yield policy == glc, line


def candidates(gpu):
    for row, encoding in rows_of(gpu):
        if encoding.format.startswith("vop"):
            lines = vector_lines(gpu, row, encoding)
        else:
            kind = scalar_lines if encoding.format.startswith("sop") else memory_lines
            lines = ((needed, f" {line}") for needed, line in kind(gpu, row, encoding))
        yield from ((needed, (encoding.mnemonic + line).strip()) for needed, line in lines)


def registers_in(line):
    return re.findall(r"\b[vsa](?:\d+(?:\.[lh])?\b|\[[\d:]+\])", line)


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
        if not wanted == encoded == again or registers_in(line) != registers_in(text)
    ]
    assert not faults, "\n".join(faults)


def check_assembler(gpu, lines, expected):
    code = Code(gpu.processor, gpu.features)

    def assembled(line):
        try:
            return code.assemble(line)
        except Refusal as refusal:
            return str(refusal)

    faults = [
        f"{line} => {found}"
        for line, wanted in zip(lines, expected, strict=True)
        if (found := assembled(line)) != wanted and not NOT_FOR_INLINE_ASSEMBLY.search(line)
    ]
    assert not faults, "\n".join(faults)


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


def test_every_dual_pair():
    def half(row, first):
        sources = [f"v{first + 8}", f"v{first + 12}"][: len(row.uses)]
        if "k32" in row.uses:
            sources.insert(row.uses.index("k32"), "0x1234")
        return f"v_dual_{row.name[2:]} v{first}, {', '.join(sources)}"

    duals = [row for row in ROWS if row.dual is not None]
    lines = [f"{half(x, 4)} :: {half(y, 7)}" for x in duals if x.dual < 16 for y in duals]
    check_both_ways(GFX1100, lines, encodings(GFX1100, lines))


RARER_SPELLINGS = {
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
        s_cbranch_scc1 -5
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
    with pytest.raises(Refusal, match=re.escape(line)):
        Code(gpu.processor, gpu.features).assemble(line)


def test_swapping_twice_changes_nothing():
    by_name = {row.name: row for row in ROWS}
    for row in ROWS:
        if row.swapped:
            assert by_name[row.swapped].swapped == row.name
            assert by_name[row.swapped].encodings.keys() == row.encodings.keys()


def test_any_bytes_decode_to_something_stable_or_to_nothing(gpu):
    code, randomness = Code(gpu.processor, gpu.features), random.Random(1)
    decoded = [code.round_trip(randomness.randbytes(4 * (n % 4))) for n in range(20_000)]
    assert 1000 < sum(map(bool, decoded)) < 15_000
    for _, encoded in filter(None, decoded):
        assert code.round_trip(encoded)[1] == encoded


@pytest.mark.parametrize(
    ("processor", "features", "is_unsupported", "message"),
    [
        ("gfx9999", "", True, "'gfx9999' is not supported; choose from gfx942, gfx1100"),
        ("gfx1100", "+warp-drive", True, "'warp-drive'"),
        ("gfx942", "+wavefrontsize32", False, "'wavefrontsize32' does not exist on gfx942"),
        ("gfx1100:xnack+", "", False, "'xnack\\+' is not a target id feature"),
        ("gfx942:xnack", "", False, "'xnack' is not a target id feature"),
        ("gfx942:", "", False, "'' is not a target id feature"),
    ],
)
def test_bad_targets_are_named(processor, features, is_unsupported, message):
    with pytest.raises(Refusal, match=message) as raised:
        Code(processor, features)
    assert raised.value.is_unsupported == is_unsupported


def test_damaged_assembly_is_refused_or_gives_an_instruction(gpu):
    code, randomness = Code(gpu.processor, gpu.features), random.Random(2)
    lines = [line for _, line in candidates(gpu)]
    accepted = 0
    for line in randomness.sample(lines, 3000):
        first = randomness.randrange(len(line))
        insertion = randomness.choice(["", "-", "|", "[", ":", ",", "9" * 30, "1.e", " v1 ", "é"])
        damaged = line[:first] + insertion + line[first + randomness.randrange(4) :]
        with contextlib.suppress(Refusal):
            if words := code.assemble(damaged):
                assert code.round_trip(words)[1] == words
                accepted += 1
    assert 30 < accepted < 1500
