"""A fixed sample of random programs, and evidence that they can find and shrink a fault."""

import pytest

from tests.random_programs.check import case, check, compile_with_gcnback, restore, save
from tests.random_programs.pixels import check as pixels
from tests.random_programs.render import render
from tests.random_programs.shrink import shrink

BATCH = 50


@pytest.mark.parametrize("first", range(0, 10 * BATCH, BATCH))
def test_the_simulator_agrees_with_the_host(first):
    for seed in range(first, first + BATCH):
        program, settings = case(seed)
        failure = check(render(program), settings)
        assert failure is None, f"python -m tests.random_programs --first {seed} --count 1"


@pytest.mark.parametrize("first", range(0, 3 * BATCH, BATCH))
def test_pixel_shaders_agree_with_the_reference(first):
    for seed in range(first, first + BATCH):
        failure = pixels.check(*pixels.case(seed), compile_with_gcnback)
        assert failure is None, f"python -m tests.random_programs --pixels --first {seed} --count 1"


@pytest.mark.parametrize(
    ("right", "wrong"), [("wqm.demote", "kill"), ("amdgcn.wqm.i32", "amdgcn.softwqm.i32")]
)
def test_a_missing_helper_is_found(right, wrong):
    def without_helpers(source, settings):
        return compile_with_gcnback(source.replace(right, wrong), settings)

    failures = (pixels.check(*pixels.case(seed), without_helpers) for seed in range(100))
    assert any(failure and failure.kind == "wrong values" for failure in failures)


def test_a_seed_always_gives_the_same_program():
    assert render(case(7)[0]) == render(case(7)[0]) != render(case(8)[0])


def miscompile(source, settings):
    return compile_with_gcnback(source.replace("= xor ", "= or "), settings)


def test_a_miscompile_is_found_and_shrunk():
    def fails(source, settings):
        failure = check(source, settings, miscompile)
        return failure is not None and failure.kind == "wrong values"

    cases = (case(seed) for seed in range(100))
    program, settings = next((p, s) for p, s in cases if fails(render(p), s))
    small, plain = shrink(program, settings, fails)
    source = render(small)
    assert "= xor " in source and source.count("\n") < min(40, render(program).count("\n"))
    assert fails(*restore(save(source, plain, check(source, plain, miscompile))))
    assert check(source, plain) is None
