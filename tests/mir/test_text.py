"""MIR as text: it parses back whole, and the verifier names what is wrong with it."""

import random
import re

import pytest

import gcnback
from tests.support import GFX942, GFX1100, Snippet
from tests.support.mir_programs import HEADER, Program


def reread(gpu, text):
    """Settling SCC a second time changes nothing."""
    return gpu.run_pass("settle-scc", text).text


def test_selected_code_parses_back(gpu):
    body = "%q = udiv i64 %a, %b\n%f = uitofp i64 %q to float\n%r = fdiv float %f, %c"
    snippet = Snippet(body, "float", a="i64", b="uniform i64", c="float")
    text = gpu.after("settle-scc", snippet).text
    assert reread(gpu, text) == text


def test_passes_run_alone_as_they_do_together(gpu):
    snippet = Snippet("%r = sdiv i64 %a, %b", "i64", a="i64", b="i64")
    options = {"sgpr_limit": 16, "vgpr_limit": 12}
    text = gpu.after("settle-scc", snippet, options=options).text
    for name in "spill", "assign-registers":
        text = gpu.run_pass(name, text).text
        assert text == gpu.after(name, snippet, options=options).text


def test_names_stay_text():
    text = 'kernel "a\\22b\\0Ac;\\5C"\nbb0: ; a comment\n  p_end\n'
    snapshot = GFX942.run_pass("settle-scc", text)
    assert snapshot.function == 'a"b\nc;\\'
    assert snapshot.text.startswith(text.splitlines()[0] + "\n")


def block(body):
    return f"{HEADER}bb0:\n  %0:s2 = p_input\n  %1:v1 = p_input imm=256\n  {body}\n  p_end\n"


DIAMOND = f"""{HEADER}bb0: logical(-> bb1 bb2) linear(-> bb1 bb2)
  %0:c1 = s_cmp_lt_u32 1, 2
  p_branch %0
bb1: logical(bb0 -> bb3) linear(bb0 -> bb3)
  %1:v1 = p_copy 1
  p_jump
bb2: logical(bb0 -> bb3) linear(bb0 -> bb3)
  p_jump
bb3: logical(bb1 bb2 ->) linear(bb1 bb2 ->)
  %2:v1 = p_phi %1, 0
  p_end
"""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected 'kernel'"),
        ('kernel "k" colour=1', "unknown field"),
        ('kernel "k"\nbb1:\n p_end', "expected bb0"),
        ('kernel "k"\nbb0:', "the block is empty"),
        ('kernel "k"\nbb0: linear(-> bb1)\n p_jump', "bb1 is missing"),
        (block("%2:v1 = v_nonsense %1"), "unknown opcode"),
        (block("%2:q1 = p_copy 0"), "expected a register class"),
        (block("%2:v1 = p_copy %7"), "%7 is not defined"),
        (block("%2:v1 = p_copy 0x1ffffffffffffffff"), "too large"),
        (block("%2:v1 = p_copy %0[2]"), "past the end"),
        (block("%2:v2 = p_build %1"), "sizes do not add up"),
        (block("%2:s1 = p_copy %1"), "cannot be copied to an SGPR"),
        (block("%1:v1 = p_copy 0"), "another definition"),
        (block("%2:v1 = p_copy %3\n%3:v1 = p_copy 0"), "used before its definition"),
        (block("%2:v1 = v_add_nc_u32 %1"), "number of operands"),
        (block("%2:v1 = v_add_nc_u32 %0, %1"), "size does not suit"),
        (block("%2:s1 = s_mov_b32 %1"), "bank does not suit"),
        (block("%2:v1 = v_add_nc_u32 %0[0], %0[1]"), "constant bus"),
        (block("%2:v1 = v_add3_u32 1000, %1, %1"), "no room for a literal"),
        (block("%2:s1 = s_mul_i32 1000, 2000"), "two literals"),
        (block("%2:v1 = v_permlane64_b32 %1"), "lacks this opcode"),
        (block("%2:v1 = v_div_fmas_f32 %1, %1, %1, %0"), "precoloured to vcc"),
        (block("%2:v1 = v_mov_b32 %1 flags=1"), "writes a plain VGPR"),
        (block("%2:s1 = p_input imm=1"), "two inputs overlap"),
        (block("p_end"), "a terminator must end each block"),
        (block("p_spill %1"), "only allocation"),
        (block("1 = p_copy %1"), "a result must be a whole value"),
        (block("%2:v1, 4096 = v_add_co_u32 %1, %1"), "a result must be a whole value"),
        (block("%2:s3 = p_start_lanes"), "must be a lane mask"),
        (block("p_start_lanes imm=1"), "number of operands"),
        (DIAMOND.replace("p_phi %1, 0", "p_phi %1"), "number of operands"),
        (DIAMOND.replace("p_phi %1, 0", "p_phi 0, %1"), "does not dominate"),
        (DIAMOND.replace("p_phi", "p_linear_phi"), "VGPRs have logical phis"),
        (DIAMOND.replace("linear(bb1 bb2 ->)", "linear(bb1 ->)"), "do not match the edges"),
        (DIAMOND.replace("linear(-> bb1 bb2)", "linear(-> bb1 bb3)"), "critical"),
        (DIAMOND.replace("p_branch %0", "p_jump"), "does not match the successors"),
    ],
)
def test_bad_text_is_refused_with_its_cause(text, message):
    with pytest.raises(gcnback.CompileError, match=message) as refusal:
        reread(GFX942, text)
    assert refusal.value.line


def test_the_constant_bus_is_the_processors():
    assert "v_add_nc_u32 %0[0], %0[1]" in reread(
        GFX1100, block("%2:v1 = v_add_nc_u32 %0[0], %0[1]")
    )


def test_allocation_needs_scc_settled():
    text = block("""%2:c1 = s_cmp_lt_u32 %0[0], 1
      %3:c1 = s_cmp_lt_u32 %0[1], 1
      %4:s1 = s_cselect_b32 1, 2, %2""")
    with pytest.raises(gcnback.CompileError, match="SCC no longer holds"):
        GFX942.run_pass("spill", text)


def mutated(text, choose):
    """One word becomes another of the text, or a line goes or doubles."""
    lines = text.splitlines()
    row = choose.randrange(len(lines))
    words = list(re.finditer(r"\w+|[^\w\s]", lines[row]))
    if choose.random() < 0.2 or not words:
        lines[row : row + 1] = [lines[row]] * choose.choice([0, 2])
    else:
        word = choose.choice(words)
        alike = r"\d+" if word[0].isdigit() else r"\w+|[^\w\s]"
        other = choose.choice(re.findall(alike, text))
        lines[row] = lines[row][: word.start()] + other + lines[row][word.end() :]
    return "\n".join(lines)


@pytest.mark.parametrize("name", ["spill", "assign-registers"])
def test_mutated_text_is_allocated_or_refused(name):
    outcomes = {"allocated": 0, "refused": 0}
    for seed in range(10):
        text = str(Program(seed, 64, length=12))
        if name == "assign-registers":
            text = GFX942.run_pass("spill", text, options={"vgpr_limit": 14}).text
        choose = random.Random(seed)
        for _ in range(60):
            try:
                GFX942.run_pass(name, mutated(text, choose))
                outcomes["allocated"] += 1
            except gcnback.CompileError:
                outcomes["refused"] += 1
    assert min(outcomes.values()) > 20


@pytest.mark.parametrize(
    "header", ["abi=32", "stage=65535", "\nfunction stage=255", '\nargument "a" space=65536']
)
def test_a_number_outside_its_enum_is_refused(header):
    with pytest.raises(gcnback.CompileError, match="no such|unknown address space"):
        reread(GFX942, f'kernel "k" {header}\nbb0:\n  p_end\n')


@pytest.mark.parametrize("tied", ["%0[0]", "%1[1]", "7"])
def test_spilled_mir_must_have_isolated_its_tied_operands(tied):
    text = f"""kernel "k"
        function stage=1
        bb0:
          %0:s2 = p_input
          %1:v2 = p_input imm=256
          %2:v1 = v_fmac_f32 %0[0], %1[0], {tied}
          p_end"""
    with pytest.raises(gcnback.CompileError, match="a whole value of the result's bank"):
        GFX942.run_pass("assign-registers", text)


@pytest.mark.parametrize(
    ("limit", "body", "message"),
    [
        (1, "%2:s2 = s_load_b64 %0, off\n%3:s1 = s_mov_b32 %2[1]", "not been spilled"),
        (16, "%2:c1 = p_call %0@s44\n%3:v1 = p_copy %1", "not been spilled"),
        (64, "%2:c2 = p_call %0@s44", "a single bit"),
        (64, "%2:w1@v0, %3:c1 = p_call %0@s44", "no whole-wave result"),
        (64, "%2:s4 = s_load_b128 %0, off\n%3:s2 = p_parallel_copy %2[1:2]", "aligned pieces"),
        (64, "%2:c1 = p_call %0@v0", "an address in SGPRs"),
        (64, "%2:c1 = p_call %0@s44, %1@v0, 5@v0", "precoloured to one register"),
        (64, "%2:c1 = p_call %0@s44, %0[0]@s45", "precoloured to one register"),
        (64, "%2:c1 = p_call %0@s44, undef:3@vcc", "cannot be precoloured there"),
        (64, "p_jump\nbb1: logical(bb0 ->) linear(bb0 ->)\n%2:v1 = p_phi 1", "several"),
    ],
)
def test_spilled_mir_that_cannot_be_assigned_is_refused(limit, body, message):
    edges = "logical(-> bb1) linear(-> bb1)" if "bb1" in body else ""
    text = f"""kernel "k" makes_calls={int("p_call" in body)}
        function stage=1 sgpr_limit={limit} vgpr_limit={limit}
        bb0: {edges}
          %0:s2 = p_input
          %1:v1 = p_input imm=256
          {body}
          p_end"""
    with pytest.raises(gcnback.CompileError, match=message):
        GFX942.run_pass("assign-registers", text)
