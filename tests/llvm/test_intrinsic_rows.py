"""What the generator makes of a row of the intrinsics' tables, and which rows it refuses."""

import pytest

from tools.generators.intrinsics import parse_row, statements


def lowered(signature, lowering):
    return statements(parse_row("amdgcn.x", signature, lowering))


def test_roles_place_operands_in_sources_and_modifiers():
    (call,) = lowered("i32(#i32,i32,#i1,f32)", "instruction(op_sel[2:4],s1,_,s0):Opcode.X")
    assert "operand_field(call, 0, 2) << (<int>OP_SEL_AT + 2), Sources(2, 0x13)" in call


def test_a_scalar_instruction_takes_its_operands_as_sources():
    (call,) = lowered("void(i32)", "scalar_instruction:Opcode.X")
    assert "Opcode.X, 0, Sources(1, 0x0)" in call


def test_ranges_are_checked_even_if_the_call_is_dropped():
    assert lowered("void(ptr,#i32<=3)", "drop") == ["check_range(b, call, 1, 3)"]


@pytest.mark.parametrize(
    ("signature", "lowering", "words"),
    [
        ("f32(f32,f32,f32,f32,#i1)", "instruction:Opcode.X", "a role of its own"),
        ("f32(f32,f32)", "instruction(s0,s0):Opcode.X", "a role of its own"),
        ("f32(f32,i1)", "instruction(s0,clamp):Opcode.X", "a constant as its clamp"),
        ("f32(f32,f32)", "instruction(s0,s2):Opcode.X", "unknown role s2"),
        ("void(#i32)", "scalar_instruction(s1):Opcode.X", "unknown role s1"),
        ("{I,B}(I,I)", "each:Op.ADD", "a function for each result"),
        ("I(I)", "unary:Op.ABS", "neither a mechanism nor a function"),
        ("I", "drop", "malformed"),
    ],
)
def test_a_wrong_row_stops_the_build(signature, lowering, words):
    with pytest.raises(SystemExit, match=words):
        lowered(signature, lowering)
