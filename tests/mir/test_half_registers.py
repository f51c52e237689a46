"""From gfx11 on, 16-bit instructions read and write the halves of registers."""

import pytest

from tests.support import GFX1030, GFX1100, GFX1100_W64, GFX1200, Gpu, Snippet
from tests.support.machine_code import assemble, section

TRUE16 = Gpu("gfx1200", 32, "+real-true16")
HALVES, SHORTS = "<2 x half>", "<2 x i16>"
MOVES = ("v_perm_b32", "v_pack_b32_f16", "v_lshrrev_b32", "v_bfi_b32", "v_bfe_i32", "v_ashrrev_i32")


def replacing(type_, lane, operation):
    element = type_[5:-1]
    return f"""%x = extractelement {type_} %a, i32 1
    %y = extractelement {type_} %b, i32 0
    %t = {operation} {element} %x, %y
    %r = insertelement {type_} %a, {element} %t, i32 {lane}"""


def choosing(relation, bound="%b"):
    return f"""%c = icmp {relation} {SHORTS} %a, {bound}
    %r = select <2 x i1> %c, {SHORTS} %b, {SHORTS} <i16 -1, i16 15360>"""


CASES = {
    "narrow": Snippet("%r = fptrunc <2 x float> %a to <2 x half>", HALVES, a="<2 x float>"),
    "widen": Snippet("%r = fpext <2 x half> %a to <2 x float>", "<2 x float>", a=HALVES),
    "floor": Snippet(f"%r = call {HALVES} @llvm.floor.v2f16({HALVES} %a)", HALVES, a=HALVES),
    "high float": Snippet(replacing(HALVES, 1, "fmul"), HALVES, a=HALVES, b=HALVES),
    "low float": Snippet(replacing(HALVES, 0, "fadd"), HALVES, a=HALVES, b=HALVES),
    **{
        f"{operation} {lane}": Snippet(
            replacing(SHORTS, lane, operation), SHORTS, a=SHORTS, b=SHORTS
        )
        for lane, operation in [(1, "add"), (0, "sub"), (1, "mul"), (0, "xor")]
    },
    **{
        relation: Snippet(choosing(relation), SHORTS, a=SHORTS, b=SHORTS)
        for relation in ("eq", "slt", "uge")
    },
    "constant": Snippet(choosing("sgt", "<i16 -3, i16 -300>"), SHORTS, a=SHORTS, b=SHORTS),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("gpu", [GFX1100, GFX1100_W64, TRUE16], ids=str)
def test_nothing_is_shifted_or_packed(gpu, name):
    gpu.check(CASES[name])
    mnemonics = gpu.mnemonics(CASES[name])
    assert not [move for move in MOVES if mnemonics[move]]


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("gpu", [GFX1030, GFX1200], ids=str)
def test_others_name_no_half_that_llvm_would_misread(gpu, name):
    gpu.check(CASES[name])
    assert ".long" not in gpu.compile(CASES[name]).asm.partition("s_endpgm")[0]


def test_gfx12_writes_a_half_where_llvm_reads_that_without_a_feature():
    assert not GFX1200.mnemonics(CASES["add 1"])["v_perm_b32"]


def test_a_listing_under_the_feature_assembles_under_it():
    result = TRUE16.compile(CASES["narrow"])
    assert ".h, " in result.asm and ".long 0x" not in result.asm
    assert section(assemble(TRUE16, result.asm), ".text") == section(result.binary, ".text")


def test_a_conversion_stays_under_its_rounding_mode():
    body = """call void @llvm.set.rounding(i32 2)
    %up = fptrunc float %a to half
    %kept = call half asm sideeffect "", "=v,0"(half %up)
    %also = fptrunc float %b to half
    call void @llvm.set.rounding(i32 1)
    %low = insertelement <2 x half> poison, half %kept, i32 0
    %pair = insertelement <2 x half> %low, half %also, i32 1
    %r = bitcast <2 x half> %pair to i32"""
    snippet, inexact = Snippet(body, "i32", a="float", b="float"), [1 + 2**-20]
    GFX1100.check(snippet, lambda a, b: 0x3C013C01, a=inexact, b=inexact)


@pytest.mark.parametrize("source", ["<4 x i8>", "<4 x i16>"])
@pytest.mark.parametrize("conversion", ["sitofp", "uitofp"])
def test_short_integers_become_halves_in_one_step(gpu, conversion, source):
    snippet = Snippet(f"%r = {conversion} {source} %a to <4 x half>", "<4 x half>", a=source)
    gpu.check(snippet)
    wanted = "v_cvt_f16_i16" if conversion == "sitofp" else "v_cvt_f16_u16"
    assert gpu.compile(snippet).asm.count(wanted) == 4
