"""What the generators derive from the tables of instructions and hazards."""

import pytest

from tools.generators import CORE, hazards, isa_tables


def sets_of(*encodings):
    return list(isa_tables._read_row(["s_x", "-", "-", "-", "sopp", *encodings], 0).encodings)


def test_a_new_instruction_set_inherits_no_row(monkeypatch):
    known = isa_tables.INSTRUCTION_SETS
    monkeypatch.setattr(isa_tables, "INSTRUCTION_SETS", (*known, "1250"))
    assert sets_of("6-12:00") == list(known)
    assert sets_of("12,1250:00") == ["1200", "1250"]


def test_a_row_can_be_taken_away():
    assert sets_of("10:00", "rdna1:-", "11:00", "1150:-") == ["1030", "1100"]


@pytest.mark.parametrize("sets", ["11+", "906-950", "1"])
def test_an_open_range_is_refused(sets):
    with pytest.raises(SystemExit, match="no instruction set"):
        sets_of(f"{sets}:00")


def test_a_new_hazard_extends_the_life_of_its_trigger():
    rows = hazards.read_hazards(CORE)["wait states"]
    longer = rows[0]._replace(cure="passes+21")
    assert "        return 37" in hazards.wait_states([*rows, longer], most_passes=16)
    assert "        return 37" not in hazards.wait_states(rows, most_passes=16)
