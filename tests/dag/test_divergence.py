"""Divergence through data, control and time, and the code that follows from it."""

import numpy as np
import pytest

from tests.support import GFX1100, Snippet

SMALL = {"a": range(12), "u": [0, 3, 7]}


def snippet(body):
    return Snippet(body, "i32", a="i32", u="uniform i32")


def divergent_phis(source):
    dag = GFX1100.after("divergence", source, disable=["simplify-cfg", "rotate-loops"])
    return [node.divergent for node in sorted(dag.nodes, key=lambda n: n.id) if node.op == "phi"]


def diamond(tested):
    return snippet(f"""
      %c = icmp ult i32 {tested}, 5
      br i1 %c, label %then, label %else
    then:
      %x = load volatile i32, ptr addrspace(4) %u.at
      br label %join
    else:
      %y = add i32 %u, 100
      br label %join
    join:
      %r = phi i32 [%x, %then], [%y, %else]""")


def counting_to(limit):
    return snippet(f"""
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%r, %loop]
      %r = add i32 %i, 2
      %more = icmp ult i32 %r, {limit}
      br i1 %more, label %loop, label %done
    done:""")


def test_through_data():
    dag = GFX1100.after("divergence", snippet("%x = udiv i32 %u, 3\n %r = sdiv i32 %x, %a"))
    assert {n.op: n.divergent for n in dag.nodes if "div" in n.op} == {"udiv": False, "sdiv": True}


def test_through_control():
    assert divergent_phis(diamond("%a")) == [True]
    assert divergent_phis(diamond("%u")) == [False]


def test_in_time():
    """The counter is uniform in the loop either way; the second phi closes the loop."""
    assert divergent_phis(counting_to("%a")) == [False, True]
    assert divergent_phis(counting_to("%u")) == [False, False]


@pytest.mark.parametrize("shape", [diamond, counting_to])
def test_only_divergent_branches_touch_exec(gpu, shape):
    for operand, is_masked in (("%a", True), ("%u", False)):
        gpu.check(shape(operand), **SMALL)
        code = gpu.compile(shape(operand)).asm
        assert ("exec" in code, "s_cbranch_scc" in code) == (is_masked, not is_masked)


def test_uniform_work_goes_to_the_scalar_unit(gpu):
    used = gpu.mnemonics(snippet("%x = mul i32 %u, %u\n %r = mul i32 %x, %a"))
    assert (used["s_mul_i32"], used["v_mul_lo_u32"]) == (1, 1)
    assert used["global_load_dword"] + used["global_load_b32"] == 1


SHAPES = {
    "uniform branch in a divergent one": """
      %c = icmp ult i32 %a, 6
      br i1 %c, label %outer, label %join
    outer:
      %d = icmp ult i32 %u, 5
      br i1 %d, label %then, label %merge
    then:
      %x = load volatile i32, ptr addrspace(4) %u.at
      br label %merge
    merge:
      %m = phi i32 [%x, %then], [50, %outer]
      br label %join
    join:
      %r = phi i32 [%m, %merge], [%a, %entry]""",
    "arms that share a block": """
      %c = icmp ult i32 %u, 5
      br i1 %c, label %left, label %right
    left:
      %x = load volatile i32, ptr addrspace(4) %a.at
      %d = icmp ult i32 %x, 4
      br i1 %d, label %shared, label %join
    right:
      %y = load volatile i32, ptr addrspace(4) %a.at
      %e = icmp ugt i32 %y, 8
      br i1 %e, label %shared, label %join
    shared:
      %s = phi i32 [1, %left], [2, %right]
      %z = load volatile i32, ptr addrspace(4) %u.at
      %t = add i32 %s, %z
      br label %join
    join:
      %r = phi i32 [%t, %shared], [20, %left], [30, %right]""",
    "a uniform and a divergent exit": """
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %latch]
      %found = icmp eq i32 %i, %a
      br i1 %found, label %early, label %latch
    latch:
      %next = add i32 %i, 1
      %more = icmp ult i32 %i, %u
      br i1 %more, label %loop, label %done
    early:
      %x = load volatile i32, ptr addrspace(4) %u.at
      %y = mul i32 %x, %i
      br label %done
    done:
      %r = phi i32 [%y, %early], [%next, %latch]""",
    "leaving two loops at once": """
      br label %outer
    outer:
      %i = phi i32 [0, %entry], [%i.next, %outer.latch]
      br label %inner
    inner:
      %k = phi i32 [0, %outer], [%k.next, %inner.latch]
      %product = mul i32 %i, %k
      %found = icmp ugt i32 %product, %a
      br i1 %found, label %done, label %inner.latch
    inner.latch:
      %k.next = add i32 %k, 1
      %again = icmp ult i32 %k, %u
      br i1 %again, label %inner, label %outer.latch
    outer.latch:
      %i.next = add i32 %i, 1
      %more = icmp ult i32 %i, 2
      br i1 %more, label %outer, label %done
    done:
      %r = phi i32 [%product, %inner], [-1, %outer.latch]""",
    "a boolean that leaves a loop": """
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %flag = phi i1 [false, %entry], [%flipped, %loop]
      %flipped = xor i1 %flag, true
      %next = add i32 %i, 1
      %more = icmp ult i32 %i, %a
      br i1 %more, label %loop, label %done
    done:
      %r = select i1 %flipped, i32 %u, i32 9""",
    "a boolean from two arms": """
      %c = icmp ult i32 %a, 6
      br i1 %c, label %then, label %else
    then:
      %x = load volatile i32, ptr addrspace(4) %u.at
      %p = icmp ugt i32 %x, 1
      br label %join
    else:
      %y = load volatile i32, ptr addrspace(4) %a.at
      %q = icmp eq i32 %y, 8
      br label %join
    join:
      %b = phi i1 [%p, %then], [%q, %else]
      %r = zext i1 %b to i32""",
    "a loop that no lane enters": """
      %c = icmp ugt i32 %a, 1000
      br i1 %c, label %loop, label %done
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %next = add i32 %i, 2
      %f = uitofp i32 %next to float
      %stop = fcmp oeq float %f, 1.0
      br i1 %stop, label %done, label %loop
    done:
      %r = phi i32 [%u, %entry], [%next, %loop]""",
}


@pytest.mark.parametrize("opt_level", [0, 2])
@pytest.mark.parametrize("name", SHAPES)
def test_control_flow(gpu, name, opt_level):
    gpu.check(snippet(SHAPES[name]), opt_level=opt_level, **SMALL)


def test_a_scalar_load_is_skipped_when_no_lane_wants_it(gpu):
    source = """define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) %wild) {
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %c = icmp ugt i32 %lane, 100
      br i1 %c, label %then, label %join
    then:
      %x = load i32, ptr addrspace(4) %wild
      br label %join
    join:
      %r = phi i32 [%x, %then], [7, %0]
      store i32 %r, ptr addrspace(1) %out
      ret void
    }"""
    out = np.zeros(1, np.int32)
    gpu.run(source, [out, None])
    assert out[0] == 7


def test_a_condition_outlives_what_overwrites_scc(gpu):
    body = """
      %both = call {i32, i1} @llvm.uadd.with.overflow.i32(i32 %u, i32 -4)
      %sum = extractvalue {i32, i1} %both, 0
      %carry = extractvalue {i32, i1} %both, 1
      %x = select i1 %carry, i32 %sum, i32 11
      %y = shl i32 %x, 3
      %z = xor i32 %y, %u
      %r = select i1 %carry, i32 %u, i32 %z"""
    gpu.check(snippet(body), **SMALL)
