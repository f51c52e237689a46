"""The fold-operands worklist: what it folds, what it must leave, and that the values stay right."""

import re

import numpy as np
import pytest

from tests.support import GFX942, GFX1100, Snippet

EITHER = pytest.mark.parametrize("kind", ["", "uniform "], ids=["divergent", "uniform"])


def lines(gpu, source, mnemonic, **settings):
    """The operands of each instruction whose name matches."""
    code = gpu.compile(source, disable=["dual-issue"], **settings).asm
    return re.findall(rf"^\s+(?:{mnemonic})(?:_e32|_e64)? (.*)$", code, re.MULTILINE)


def immediates(snapshot, opcode):
    uses = (use for each in snapshot.instructions if each.opcode == opcode for use in each.uses)
    return [use.immediate for use in uses if use.immediate is not None]


def folded(gpu, *instructions, **settings):
    """Runs the pass alone, on a block that has %0:s2, %1:s1 and %2:v1; gives its instructions."""
    head = ['kernel "k" max_workgroup_size=64 inputs=148', "function", "bb0:"]
    inputs = ["%0:s2 = p_input", "%1:s1 = p_input imm=2", "%2:v1 = p_input imm=256"]
    text = "\n".join([*head, *inputs, *instructions, "p_end", ""])
    result = gpu.run_pass("fold-operands", text, **settings)
    return [line.strip() for line in result.text.splitlines()[len(head) + len(inputs) : -1]]


def test_selection_leaves_all_folding_to_the_pass(gpu):
    snippet = Snippet("%r = xor i32 %a, 5", "i32", a="i32")
    assert immediates(gpu.after("structurize", snippet), "v_xor_b32") == []
    assert immediates(gpu.after("fold-operands", snippet), "v_xor_b32") == [5]
    gpu.check(snippet, lambda a: a ^ 5, disable=["fold-operands"])


@pytest.mark.parametrize("constant", [-16, 64, 0x3F000000, 0xC0800000, 0x3E22F983])
def test_inline_integers_fold_however_often_they_are_used(gpu, constant):
    body = f"%x = xor i32 %a, {constant}\n %y = xor i32 %b, {constant}\n %r = mul i32 %x, %y"
    snippet = Snippet(body, "i32", a="i32", b="i32")
    gpu.check(snippet, lambda a, b: (a ^ constant) * (b ^ constant))
    assert immediates(gpu.after("fold-operands", snippet), "v_xor_b32") == [constant % 2**32] * 2


ONE_OVER_TWO_PI = {"half": "0xH3118", "float": "0x3FC45F3060000000", "double": "0x3FC45F306DC9C882"}


@pytest.mark.parametrize("constant", ["0.5", "-2.0", "4.0", None])
@pytest.mark.parametrize("type_", ONE_OVER_TWO_PI)
def test_inline_floats_fold_at_every_width(gpu, type_, constant):
    constant = constant or ONE_OVER_TWO_PI[type_]
    body = f"%x = fadd {type_} %a, {constant}\n %r = fmul {type_} %x, {constant}"
    snippet = Snippet(body, type_, a=type_)
    gpu.check(snippet)
    operands = lines(gpu, snippet, r"v_(?:add|mul)_f\d+")
    assert len(operands) == 2 and all(re.search(r"\d\.\d", each) for each in operands)


def test_a_constant_is_inline_only_at_its_own_width(gpu):
    """As a double, the bits of the float 1.0 are a denormal."""
    snippet = Snippet("%r = fadd double %a, 0x000000003F800000", "double", a="double")
    gpu.check(snippet)
    assert "1.0" not in lines(gpu, snippet, "v_add_f64")[0]


def test_a_doubles_literal_is_its_high_half():
    for constant, folds in (("100.0", True), ("0x3FB999999999999A", False)):
        snippet = Snippet(f"%r = fadd double %a, {constant}", "double", a="double")
        GFX1100.check(snippet)
        assert ("0x" in lines(GFX1100, snippet, "v_add_f64")[0]) == folds


TWICE = "%x = xor i32 %a, 1000\n %y = xor i32 %b, 1000\n %r = mul i32 %x, %y"


@EITHER
def test_a_literal_folds_into_its_only_use(gpu, kind):
    snippet = Snippet("%r = xor i32 %a, 1000", "i32", a=f"{kind}i32")
    gpu.check(snippet, lambda a: a ^ 1000)
    assert "0x3e8" in lines(gpu, snippet, "[sv]_xor_b32")[0]


@EITHER
@pytest.mark.parametrize(("limit", "copies"), [(1, 1), (2, 2)])
def test_a_literal_with_more_uses_stays_in_one_register(gpu, kind, limit, copies):
    snippet = Snippet(TWICE, "i32", a=f"{kind}i32", b=f"{kind}i32")
    options = {"literal_uses": limit}
    gpu.check(snippet, lambda a, b: (a ^ 1000) * (b ^ 1000), options=options)
    assert gpu.compile(snippet, options=options).asm.count("0x3e8") == copies


@EITHER
def test_adding_one_to_64_bits_needs_no_constant_register(gpu, kind):
    snippet = Snippet("%r = add i64 %a, 1", "i64", a=f"{kind}i64")
    gpu.check(snippet, lambda a: a + 1)
    low, high = ("s_add_u32", "s_addc_u32") if kind else ("v_add_co_u32", "v_add_co_ci_u32")
    code = gpu.after("fold-operands", snippet)
    assert 1 in immediates(code, low) and 0 in immediates(code, high)
    assert not gpu.mnemonics(snippet)["s_mov_b64"]


def test_a_64_bit_constant_splits_at_its_halves():
    assert folded(
        GFX942,
        "%3:v2 = p_v_mov_b64 0x123400005678:2",
        "%4:v1 = v_xor_b32 %3[0], %2",
        "%5:v1 = v_and_b32 %3[1], %4",
        "global_store_b32 %2, %0, %5",
    )[:2] == ["%4:v1 = v_xor_b32 0x5678, %2", "%5:v1 = v_and_b32 0x1234, %4"]


def test_a_64_bit_constant_in_vgprs_is_a_pseudo_until_after_allocation(gpu):
    snippet = Snippet("%r = fmul double %a, 0x3FB999999999999A", "double", a="double")
    assert immediates(gpu.after("select", snippet), "p_v_mov_b64") == [0x3FB999999999999A]
    stored = "store volatile i64 81985529216486895, ptr addrspace(1) %out\n %r = add i32 %a, 1"
    snippet = Snippet(stored, "i32", a="i32")
    assert immediates(gpu.after("assign-registers", snippet), "p_v_mov_b64") == [0x123456789ABCDEF]
    assert {"0x89abcdef", "0x1234567"} <= set(re.findall(r"0x\w+", gpu.compile(snippet).asm))


def test_it_commutes_a_subtraction_to_fold_a_literal():
    assert (
        folded(
            GFX942,
            "%3:v1 = p_copy 1000",
            "%4:v1 = v_sub_nc_u32 %2, %3",
            "global_store_b32 %2, %0, %4",
        )[0]
        == "%4:v1 = v_subrev_nc_u32 0x3e8, %2"
    )


def test_it_swaps_a_compare_to_fold_a_literal():
    snippet = Snippet("%r = icmp ult i32 %a, 1000", "i1", a="i32")
    GFX942.check(snippet, lambda a: a < 1000, a=[0, 999, 1000, 1001, -1])
    assert lines(GFX942, snippet, "v_cmp_gt_u32")[0].startswith("vcc, 0x3e8, v")


@pytest.mark.parametrize(
    ("operands", "name"), [("%b, float 100.0", "ak"), ("100.0, float %b", "mk")]
)
def test_an_fma_takes_a_literal_in_its_short_forms(operands, name):
    body = f"%r = call float @llvm.fma.f32(float %a, float {operands})"
    snippet = Snippet(body, "float", a="float", b="float")
    GFX942.check(snippet)
    assert GFX942.mnemonics(snippet)[f"v_fma{name}_f32"] == 1


@EITHER
@pytest.mark.parametrize("type_", ["half", "float", "double"])
def test_signs_become_modifiers(gpu, type_, kind):
    body = f"""
      %size = call {type_} @llvm.fabs({type_} %a)
      %x = fneg {type_} %size
      %y = fneg {type_} %b
      %r = fmul {type_} %x, %y"""
    snippet = Snippet(body, type_, a=kind + type_, b=type_)
    gpu.check(snippet, lambda a, b: -np.abs(a) * -b)
    (operands,) = lines(gpu, snippet, r"v_mul_f\d+")
    assert "-|" in operands and operands.count("-") == 2
    assert not lines(gpu, snippet, "[sv]_xor_b32")


def test_a_sign_is_no_modifier_of_an_integer_instruction(gpu):
    body = "%x = fneg float %a\n %y = bitcast float %x to i32\n %r = mul i32 %y, %b"
    gpu.check(Snippet(body, "i32", a="float", b="i32"), a=[1.5, -0.0])


def test_a_fold_enables_the_next():
    """The copies go first, then the sign, and then the scalar that was behind it."""
    assert (
        folded(
            GFX942,
            "%3:v1 = p_copy %1",
            "%4:v1 = p_copy 0x80000000",
            "%5:v1 = v_xor_b32 %3, %4",
            "%6:v1 = p_copy %5",
            "%7:v1 = v_mul_f32 %6, %2",
            "global_store_b32 %2, %0, %7",
        )[0]
        == "%7:v1 = v_mul_f32 %1, %2 neg=1"
    )


def test_a_literal_is_revisited_when_its_other_use_goes():
    assert folded(
        GFX942,
        "%3:v1 = p_copy 0x80000000",
        "%4:v1 = v_add_nc_u32 %3, %2",
        "%5:v1 = v_xor_b32 %3, %4",
        "%6:v1 = v_mul_f32 %5, %2",
        "global_store_b32 %2, %0, %6",
    )[:2] == ["%4:v1 = v_add_nc_u32 0x80000000, %2", "%6:v1 = v_mul_f32 %4, %2 neg=1"]


def scalars(operands):
    return set(re.findall(r"\bs\d+|s\[\d+:\d+\]|vcc", operands.partition(",")[2]))


@pytest.mark.parametrize(("gpu", "limit"), [(GFX942, 1), (GFX1100, 2)], ids=str)
def test_the_constant_bus_limits_distinct_scalars(gpu, limit):
    body = "%r = call float @llvm.fma.f32(float %a, float %b, float %c)"
    snippet = Snippet(body, "float", **dict.fromkeys("abc", "uniform float"))
    gpu.check(snippet, a=[2.5], b=[-3, 0.1], c=[7])
    assert len(scalars(lines(gpu, snippet, "v_fmac?_f32")[0])) == limit


def test_one_scalar_used_twice_counts_once():
    body = "%r = call float @llvm.fma.f32(float %a, float %a, float %b)"
    snippet = Snippet(body, "float", a="uniform float", b="float")
    GFX942.check(snippet)
    assert re.search(r"(s\d+), \1\b", lines(GFX942, snippet, "v_fmac?_f32")[0])


@pytest.mark.parametrize(("gpu", "count"), [(GFX942, 1), (GFX1100, 2)], ids=str)
def test_a_select_takes_an_inline_zero_but_its_mask_uses_the_bus(gpu, count):
    body = "%c = icmp ugt i32 %a, 5\n %r = select i1 %c, i32 %b, i32 0"
    snippet = Snippet(body, "i32", a="i32", b="uniform i32")
    gpu.check(snippet, lambda a, b: b if a > 5 else 0)
    (operands,) = lines(gpu, snippet, "v_cndmask_b32")
    assert ", 0, " in operands and len(scalars(operands)) == count


def test_a_scalar_is_not_folded_out_of_a_divergent_loop(gpu):
    body = """
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %next = add i32 %i, 3
      %more = icmp ult i32 %next, %a
      br i1 %more, label %loop, label %done
    done:
      %r = mul i32 %next, %a"""
    snippet = Snippet(body, "i32", a="i32")
    gpu.check(snippet, lambda a: max(3, a + -a % 3) * a, a=range(40))
    assert lines(gpu, snippet, "s_add_i32") and not scalars(lines(gpu, snippet, "v_mul_lo_u32")[0])


def test_what_is_folded_is_then_shrunk(gpu):
    snippet = Snippet("%r = sub i32 %a, %b", "i32", a="i32", b="uniform i32")
    assert re.search(r"v_subrev(_nc)?_u32_e32 v\d+, s\d+, v\d+", gpu.compile(snippet).asm)
