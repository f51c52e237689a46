"""Listing, configuring, measuring and inspecting the passes."""

import dataclasses
import gc

import numpy as np
import pytest

import gcnback
from gcnback._core.python.driver import Request
from gcnback.views import DagSnapshot, MirSnapshot
from tests.support import GFX1100, Snippet
from tests.support.sources import SAXPY, round_trip

NAMES = [entry.name for entry in gcnback.passes()]
OPTIONAL = [entry.name for entry in gcnback.passes() if entry.optional]


def line_of(words):
    return next(n for n, line in enumerate(SAXPY.split("\n"), 1) if words in line)


def names_run(**how):
    return [report.name for report in gcnback.compile(SAXPY, "gfx1100", measure=True, **how).passes]


def test_passes_have_distinct_names_and_descriptions():
    assert len(set(NAMES)) == len(NAMES) and (NAMES[0], NAMES[-1]) == ("read", "emit")
    assert all(entry.description for entry in gcnback.passes())
    options = [option for entry in gcnback.passes() for option in entry.options]
    assert options and all(option.default in option.values for option in options)


@pytest.mark.parametrize("level", [0, 1, 2])
def test_a_level_is_the_passes_that_list_it(level):
    wanted = [entry.name for entry in gcnback.passes() if entry.opt_level <= level]
    assert names_run(opt_level=level) == wanted


def test_one_name_turns_off_every_run_of_a_pass_and_a_number_only_one():
    without = names_run(config=gcnback.PassConfig(disable="combine"))
    assert without == [name for name in NAMES if not name.startswith("combine.")]
    without = names_run(config=gcnback.PassConfig(disable=["combine.2"]))
    assert without == [name for name in NAMES if name != "combine.2"]


def test_the_code_is_right_without_any_one_optional_pass(gpu):
    for name in OPTIONAL:
        x, y = np.arange(64, dtype=np.float32), np.ones(64, np.float32)
        gpu.run(SAXPY, [y, x, np.float32(2), np.int32(64)], disable=name)
        assert np.array_equal(y, 2 * x + 1), name


def test_an_option_reaches_its_pass():
    twice = "%x = xor i32 %a, 77777\n%y = mul i32 %x, %b\n%r = xor i32 %y, 77777"
    snippet = Snippet(twice, "i32", a="i32", b="i32")
    listings = [GFX1100.compile(snippet, options={"literal_uses": n}).asm for n in (1, 2)]
    assert [listing.count(hex(77777)) for listing in listings] == [1, 2]


@pytest.mark.parametrize(
    ("settings", "error", "words"),
    [
        ({"disable": ["combin"]}, ValueError, "'combin' is not an optional pass.* fold-operands"),
        ({"disable": ["legalize"]}, ValueError, "not an optional pass"),
        ({"options": {"literals": 2}}, ValueError, "not a pass option.* literal_uses"),
        ({"options": {"vgpr_limit": -1}}, ValueError, "from 0 to 256"),
        ({"options": {"vgpr_limit": "8"}}, TypeError, "must be an integer"),
    ],
)
def test_a_wrong_setting_lists_the_right_ones(settings, error, words):
    with pytest.raises(error, match=words):
        gcnback.PassConfig(**settings)


def test_a_config_pickles():
    config = gcnback.PassConfig(disable={"schedule"}, options={"literal_uses": 3}, verify=True)
    copy = round_trip(config)
    assert copy == config != gcnback.PassConfig() and hash(copy) == hash(config)
    assert "schedule" not in names_run(config=copy)


def test_passes_are_measured_only_on_request():
    assert gcnback.compile(SAXPY, "gfx942").passes == ()
    reports = {r.name: r for r in gcnback.compile(SAXPY, "gfx942", measure=True).passes}
    assert reports["read"].seconds > 0 and reports["waits"].changes > 0
    assert reports["spill"].changes == reports["unroll-loops.1"].changes == 0


def test_there_is_a_snapshot_after_every_pass(gpu):
    snapshots = gcnback.inspect(SAXPY, gpu.processor, gpu.features)
    assert [snapshot.after for snapshot in snapshots] == NAMES
    kinds = {"dag": DagSnapshot, "mir": MirSnapshot, "code": gcnback.views.Snapshot}
    assert [type(s) for s in snapshots] == [kinds[entry.output] for entry in gcnback.passes()]
    assert all(s.function == "saxpy" and str(s) for s in snapshots)
    assert snapshots[-1] == gpu.after("emit", SAXPY), "looking changed the code"
    assert round_trip(snapshots) == snapshots


def test_the_dag_shows_divergence_and_source_lines():
    before, after = gcnback.inspect(SAXPY, "gfx942", after=["read", "divergence"])
    gc.collect()
    assert {node.divergent for node in before.nodes} == {None}
    nodes = {node.id: node for node in after.nodes}
    [fma] = [node for node in after.nodes if node.op == "fma"]
    assert (fma.bits, fma.divergent, fma.line) == (32, True, line_of("%sum = "))
    assert sorted(nodes[operand].divergent for operand in fma.operands) == [False, True, True]
    assert after.blocks[0].nodes[-1].op == "branch" and len(after.blocks[0].successors) == 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        fma.op = "fadd"


def test_mir_shows_register_classes_and_registers():
    before, after = gcnback.inspect(SAXPY, "gfx1100", after=["structurize", "assign-registers"])
    stores = [
        next(i for i in snapshot.instructions if i.opcode.startswith("global_store"))
        for snapshot in (before, after)
    ]
    assert [store.line for store in stores] == [line_of("store float")] * 2
    data = stores[0].uses[-1]
    assert (data.kind, data.dwords, data.register) == ("value", 1, None)
    assert (data.value.bank, data.value.divergent) == ("vgpr", True)
    assert stores[1].uses[-1].register.startswith("v")
    assert any(block.linear_successors != block.logical_successors for block in before.blocks)


def test_an_unknown_pass_cannot_be_inspected():
    with pytest.raises(ValueError, match="'isel' is not a pass; choose from read, "):
        gcnback.inspect(SAXPY, "gfx942", after="isel")


@pytest.mark.parametrize("name", NAMES[NAMES.index("fold-operands") : NAMES.index("lower")])
def test_a_pass_run_alone_does_what_it_does_in_the_pipeline(gpu, name):
    alone = gpu.run_pass(name, gpu.after(NAMES[NAMES.index(name) - 1], SAXPY))
    opcodes = [[i.opcode for i in s.instructions] for s in (alone, gpu.after(name, SAXPY))]
    assert alone.after == name and opcodes[0] == opcodes[1]


def test_only_passes_on_mir_run_alone():
    with pytest.raises(ValueError, match="runs on MIR text; choose from .*fold-operands"):
        GFX1100.run_pass("combine", "")


def test_malformed_mir_is_the_inputs_fault():
    lines = GFX1100.after("structurize", SAXPY).text.split("\n")
    load = next(i for i, line in enumerate(lines) if "global_load" in line)
    store = next(i for i, line in enumerate(lines) if "global_store" in line)
    lines.insert(store, lines.pop(load))
    with pytest.raises(gcnback.CompileError):
        gcnback.run_pass("\n".join(lines), "gfx1100", name="fold-operands")


@pytest.mark.parametrize(("after", "name"), [("spill", "schedule"), ("assign-registers", "spill")])
def test_mir_from_a_later_stage_is_refused(after, name):
    with pytest.raises(gcnback.CompileError, match=f"too far on for '{name}'"):
        GFX1100.run_pass(name, GFX1100.after(after, SAXPY))


def test_an_exception_in_an_observer_stops_the_job_and_harms_nothing():
    def fail(*_):
        raise KeyboardInterrupt

    request = Request(SAXPY, "gfx942", "", 2, None, False, None)
    with pytest.raises(KeyboardInterrupt):
        request.run(observed={NAMES.index("combine.2")}, observer=fail)
    assert request.run()[0] == gcnback.compile(SAXPY, "gfx942").binary
