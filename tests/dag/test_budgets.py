"""Ten times the input gives about ten times the code, and code past a budget is still right."""

import numpy as np
import pytest

import gcnback
from tests import large_inputs
from tests.support import GFX1100
from tests.support.host import run_on_host


def operands(source):
    snapshots = gcnback.inspect(source, "gfx1100", after="normalize-cfg")
    return sum(1 + len(n.operands) for snapshot in snapshots for n in snapshot.nodes)


@pytest.mark.parametrize(
    ("shape", "size"),
    [("walking_pointer", 40), ("state_machine", 80), ("many_entries", 40), ("local_variables", 40)],
)
def test_code_grows_with_the_input(shape, size):
    small, large = (getattr(large_inputs, shape)(n) for n in (size, 10 * size))
    assert operands(large) < 20 * operands(small)


@pytest.mark.parametrize(
    ("shape", "size"),
    [("walking_pointer", 30), ("state_machine", 200), ("many_entries", 20), ("free_nest", 3)],
)
def test_the_values_are_right(shape, size):
    source = getattr(large_inputs, shape)(size)
    got, expected = (np.arange(32, dtype=np.uint32) for _ in range(2))
    GFX1100.run(source, [got, np.uint32(5)], block=32)
    run_on_host(source, "k", [expected, np.uint32(5)], 1, 32)
    assert got.tolist() == expected.tolist()


def test_variables_that_stay_in_their_blocks_use_up_no_budget():
    assert GFX1100.compile(large_inputs.local_variables(400)).kernels[0].scratch == 0


def test_unrolling_counts_the_nodes_that_it_takes_for_free():
    assert operands(large_inputs.free_nest(4)) < 10**6


def test_kernels_share_a_budget_for_inlining():
    source = large_inputs.kernels_with_one_callee(600)
    assert len(gcnback.compile(source, "gfx1100", opt_level=0).binary) < 4 * 10**6
