"""A fixed sample of random programs, and evidence that they can find and shrink a fault."""

import numpy as np
import pytest

from tests.random_programs.check import Settings, case, check, compile_with_gcnback, restore, save
from tests.random_programs.oracle import Machine, Undefined
from tests.random_programs.pixels import check as pixels
from tests.random_programs.program import KERNEL_PARAMETERS
from tests.random_programs.render import render
from tests.random_programs.shrink import shrink

BATCH = 50


@pytest.mark.parametrize("first", range(0, 10 * BATCH, BATCH))
def test_the_simulator_agrees_with_the_oracle(first):
    cases = {seed: case(seed) for seed in range(first, first + BATCH)}
    failed = [seed for seed, (program, how) in cases.items() if check(render(program), how)]
    assert not failed, f"python -m tests.random_programs --first {first} --count {BATCH}"


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        pytest.param("mbcnt.hi(i32 %t", "mbcnt.lo(i32 %t", id="the high half of a mask"),
        pytest.param("@llvm.amdgcn.readfirstlane.i32", "@llvm.ssa.copy.i32", id="a lane read"),
        pytest.param("s.barrier", "wave.barrier", id="a barrier"),
        pytest.param("(1) %alias, ptr", "(1) noalias %alias, ptr", id="aliasing"),
        pytest.param("is.shared", "is.private", id="the origin of a pointer"),
        pytest.param("= fmul  ", "= fmul contract ", id="a flag that spreads"),
    ],
)
def test_a_wrong_reading_is_found(right, wrong):
    def misread(source, settings):
        return compile_with_gcnback(source.replace(right, wrong), settings)

    def is_found(source, settings):
        failure = right in source and check(source, settings, misread)
        return failure and failure.kind == "wrong values" and not check(source, settings)

    assert any(is_found(render(program), how) for program, how in map(case, range(1000)))


def leaving_one_by_one(step, stays="false"):
    """Lane n takes `step` in turn n of a loop, and then leaves unless it `stays`."""
    return f"""\
define amdgpu_kernel void @random({KERNEL_PARAMETERS}) {{
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %turn = phi i32 [0, %entry], [%next, %latch]
  %mine = icmp eq i32 %turn, %lane
  br i1 %mine, label %step, label %latch
step:
  %votes = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  %p = getelementptr i64, ptr addrspace(1) %out, i32 %lane
  {step}
  {f"br i1 {stays}, label %latch, label %done" if stays else "br label %done"}
latch:
  %next = add i32 %turn, 1
  %more = icmp ult i32 %next, %items
  br i1 %more, label %loop, label %done
done:
  ret void
}}
"""


def on_the_oracle(source, wave_size):
    out = np.zeros(40, np.uint64)
    Machine(source, 1, 40, wave_size).launch("random", [out] * 5 + [np.uint32(40)] * 5)
    return out.tolist()


SHOW_VOTES = "store i64 %votes, ptr addrspace(1) %p"


def test_lanes_meet_after_a_loop_and_not_across_its_turns():
    after, inside = leaving_one_by_one(SHOW_VOTES, None), leaving_one_by_one(SHOW_VOTES, "true")
    assert on_the_oracle(after, 64) == [2**40 - 1] * 40
    assert on_the_oracle(after, 32) == [2**32 - 1] * 32 + [2**8 - 1] * 8
    assert on_the_oracle(inside, 32) == [1 << lane % 32 for lane in range(40)]


def test_a_branch_that_takes_a_ballot_out_of_its_loop_may_be_folded():
    source = leaving_one_by_one(SHOW_VOTES)

    def folding(_, settings):
        return compile_with_gcnback(leaving_one_by_one(SHOW_VOTES, None), settings)

    settings = Settings("gfx942-w64", 40, [0] * 4)
    assert check(source, settings, folding) is None
    assert check(leaving_one_by_one(SHOW_VOTES, "true"), settings, folding).kind == "wrong values"


def test_a_divergent_barrier_is_undefined():
    with pytest.raises(Undefined):
        on_the_oracle(leaving_one_by_one("call void @llvm.amdgcn.s.barrier()", "true"), 64)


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
