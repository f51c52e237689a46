"""What belongs to the whole wave survives any pressure: SGPRs, masks in VCC, whole-wave VGPRs."""

import re

import numpy as np
import pytest

import gcnback
from tests.support import GFX942, GFX1100
from tests.support.gpus import EVERY_GPU
from tests.support.mir_programs import Program, finish

START = """%lane = call i32 @llvm.amdgcn.workitem.id.x()
%p = getelementptr i32, ptr addrspace(1) %out, i32 %lane"""
CALLEE = """define internal void @callee() noinline {
  call void asm sideeffect "", "~{s[4:25]},~{v[0:39]},~{vcc}"()
  ret void
}"""
every_gpu = pytest.mark.parametrize("gpu", EVERY_GPU, ids=str)


def kernel(body, attributes=""):
    head = "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) %in)"
    return f"{head} {attributes} {{\n{START}\n{body}\nret void\n}}\n"


# Halves of a mask in VCC

NEEDS_VCC = {
    "division": """%f = uitofp i32 %x to float\n%q = fdiv float 3.0, %f
      %y = bitcast float %q to i32""",
    "compare": "%c = icmp ult i32 %x, 123456\n%y = select i1 %c, i32 %lane, i32 %x",
    "low clobber": '%y = call i32 asm "s_mov_b32 vcc_lo, 0\\0Av_mov_b32 $0, 0", "=v,~{vcc_lo}"()',
    "high clobber": '%y = call i32 asm "s_mov_b32 vcc_hi, 0\\0Av_mov_b32 $0, 0", "=v,~{vcc_hi}"()',
    "call": "call void @callee()\n%y = add i32 %x, 1",
}
READS = {
    "low": "%r = trunc i64 %mask to i32",
    "high": "%h = lshr i64 %mask, 32\n%r = trunc i64 %h to i32",
    "both": """%l = trunc i64 %mask to i32\n%h = lshr i64 %mask, 32\n%t = trunc i64 %h to i32
      %a = add i32 %l, %lane\n%r = xor i32 %a, %t""",
}


def ballot_across(middle, reads):
    return CALLEE + kernel(f"""%x = load i32, ptr addrspace(1) %p
      %keep = icmp ult i32 %x, 1000
      %mask = call i64 @llvm.amdgcn.ballot.i64(i1 %keep)
      %some = icmp ugt i32 %lane, 7
      br i1 %some, label %middle, label %join
    middle:
      {middle}
      store volatile i32 %y, ptr addrspace(1) %p
      br label %join
    join:
      {reads}
      store volatile i32 %r, ptr addrspace(1) %p""")


@pytest.mark.parametrize("gpu", [gpu for gpu in EVERY_GPU if gpu.wave_size == 64][::3], ids=str)
@pytest.mark.parametrize("reads", READS)
@pytest.mark.parametrize("middle", NEEDS_VCC)
def test_each_half_of_a_ballot_survives_what_needs_vcc(gpu, middle, reads):
    out = np.random.default_rng(1).integers(0, 2000, 64, np.uint32)
    low, high = np.packbits(out < 1000, bitorder="little").view(np.uint32)
    gpu.run(ballot_across(NEEDS_VCC[middle], READS[reads]), [out, out.copy()])
    both = (low + np.arange(64, dtype=np.uint32)) ^ high
    np.testing.assert_array_equal(out, {"low": low, "high": high, "both": both}[reads])


def test_the_checker_sees_a_half_that_was_left_in_vcc():
    text = GFX942.after(
        "assign-registers", ballot_across(NEEDS_VCC["division"], READS["both"])
    ).text
    finish(GFX942, text, first="lower")
    value, register = re.search(r"(%\d+):s1\S*@(s\d+) = p_copy \1@vcc_hi", text).groups()
    left = re.sub(rf"({value}(:\S+)?)@{register}\b", r"\1@vcc_hi", text)
    with pytest.raises(gcnback.CompileError, match="not where it is read"):
        finish(GFX942, left, first="lower")


# SGPRs in memory


@every_gpu
@pytest.mark.parametrize("in_function", [False, True])
def test_hundreds_of_uniform_values_cross_a_call(gpu, in_function):
    body = """%v = load <640 x i32>, ptr addrspace(4) %in, align 4
      call void @callee()
      store <640 x i32> %v, ptr addrspace(1) %out, align 4"""
    if in_function:
        parameters = "ptr addrspace(1) inreg %out, ptr addrspace(4) inreg %in"
        function = f"define internal void @f({parameters}) noinline {{\n{body}\nret void\n}}\n"
        source = function + kernel(f"call void @f({parameters})")
    else:
        source = kernel(body)
    data = np.arange(640, dtype=np.uint32) * 77 + 5
    out = np.zeros_like(data)
    gpu.run(CALLEE + source, [out, data], block=3, disable=["schedule"])
    np.testing.assert_array_equal(out, data)
    config = gcnback.PassConfig(disable=["schedule"])
    snapshots = gcnback.inspect(
        CALLEE + source, gpu.processor, gpu.features, after="spill", config=config
    )
    assert "memory_lanes=" in "".join(snapshot.text for snapshot in snapshots)


@every_gpu
def test_more_masks_than_the_vgprs_have_lanes(gpu):
    """They are spilled and reloaded under divergent control, with some lanes off."""
    count = 420
    ballots = [
        f"%x{i} = load volatile i32, ptr addrspace(1) %p\n%c{i} = icmp ugt i32 %x{i}, {i}\n"
        f"%m{i} = call i64 @llvm.amdgcn.ballot.i64(i1 %c{i})"
        for i in range(count)
    ]
    stores = [
        f"%q{i} = getelementptr i64, ptr addrspace(1) %mine, i32 {i}\n"
        f"store volatile i64 %m{i}, ptr addrspace(1) %q{i}"
        for i in range(count)
    ]
    lines = ["%some = icmp ugt i32 %lane, 2\nbr i1 %some, label %work, label %end\nwork:", *ballots]
    lines += ["%mine = getelementptr i32, ptr addrspace(1) %out, i32 64", *stores]
    source = kernel("\n".join([*lines, "br label %end\nend:"]))
    lanes = np.arange(gpu.wave_size)
    out = np.zeros(64 + 2 * count, np.uint32)
    out[lanes] = 13 * lanes
    gpu.run(source, [out, out.copy()], block=gpu.wave_size, options={"vgpr_limit": 10})
    wanted = [sum(1 << int(n) for n in lanes[3:] if 13 * n > i) for i in range(count)]
    assert out[64:].view(np.uint64).tolist() == wanted
    assert gpu.compile(source, options={"vgpr_limit": 10}).kernels[0].vgprs <= 10


# Whole-wave VGPRs


@every_gpu
@pytest.mark.parametrize(("between", "limit"), [("call void @callee()", 0), ("", 16)])
def test_the_inactive_lanes_of_many_values_survive(gpu, between, limit):
    """Lane 0 is off, and each value has a number of its own there."""
    count = 24
    from_first_lane = "update.dpp.i32(i32 0, i32 {}, i32 0, i32 15, i32 15, i1 true)"  # of the quad
    if gpu.generation < 8:
        from_first_lane = "ds.swizzle(i32 {}, i32 32768)"
    lines = ["%some = icmp ne i32 %lane, 0\nbr i1 %some, label %work, label %end\nwork:"]
    for i in range(count):
        lines += [f"%x{i} = load volatile i32, ptr addrspace(1) %p"]
        lines += [f"%w{i} = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x{i}, i32 {i + 1})"]
    lines += [between, "%s0 = add i32 0, 0"]
    for i in range(count):
        lines += [
            f"%d{i} = call i32 @llvm.amdgcn.{from_first_lane.format(f'%w{i}')}",
            f"%r{i} = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %d{i})",
            f"%t{i} = mul i32 %s{i}, 3\n%s{i + 1} = add i32 %t{i}, %r{i}",
        ]
    lines += [f"store i32 %s{count}, ptr addrspace(1) %p\nbr label %end\nend:"]
    source = (CALLEE if between else "") + kernel("\n".join(lines))
    out = np.arange(32, dtype=np.uint32) * 5
    wanted = [0] * 32
    for i in range(count):
        wanted = [3 * s + (int(out[n & ~3]) if n > 3 else i + 1) for n, s in enumerate(wanted)]
    gpu.run(source, [out, out.copy()], block=32, options={"vgpr_limit": limit})
    assert out[1:].tolist() == [total % 2**32 for total in wanted[1:]]
    assert "whole_wave_slots=" in gpu.after("spill", source, options={"vgpr_limit": limit}).text


@pytest.mark.parametrize("seed", range(10))
def test_random_programs_with_few_registers_of_any_kind(gpu, seed):
    program = Program(100 + seed, gpu.wave_size, length=150)
    result = finish(gpu, program, sgpr_limit=12, vgpr_limit=14)
    np.testing.assert_array_equal(program.launch(result.binary), program.expected())


def test_a_shader_spills_its_inputs_to_memory_before_it_has_its_live_mask():
    count = 42
    parameters = "".join(f"i32 inreg %s{i}, " for i in range(count))
    sums = "\n".join(
        f"%m{i} = mul i32 %t{i}, %t{i}\n%t{i + 1} = xor i32 %m{i}, %s{i}" for i in range(count)
    )
    source = f"""target triple = "amdgcn-mesa-mesa3d"
    define amdgpu_ps void @main({parameters}float %a, float %b) {{
      %t0 = bitcast float %a to i32
      {sums}
      %live = call i1 @llvm.amdgcn.live.mask()
      %own = select i1 %live, i32 %t{count}, i32 7
      %other = call i32 @llvm.amdgcn.mov.dpp.i32(i32 %own, i32 177, i32 15, i32 15, i1 true)
      %bits = call i32 @llvm.amdgcn.wqm.i32(i32 %other)
      %r = bitcast i32 %bits to float
      call void @llvm.amdgcn.exp.f32(i32 0, i32 3, float %r, float %b, float %r, float %r,
                                     i1 true, i1 true)
      ret void
    }}"""
    options = {"sgpr_limit": 6, "vgpr_limit": 3}
    assert "memory_lanes=" in GFX1100.after("spill", source, options=options).text
    a, covered = np.arange(32, dtype=np.uint32), np.arange(32) % 3 == 0
    scalars = [1001 * i for i in range(count)]
    binary = GFX1100.compile(source, options=options).binary
    shaded = gcnback.sim.shade(
        binary, "main", vgprs=[a, a], coverage=covered, wave_size=32, sgprs=scalars
    )
    for scalar in scalars:
        a = (a * a) ^ np.uint32(scalar)
    wanted = np.where(covered, a, 7)[np.arange(32) ^ 1]
    np.testing.assert_array_equal(shaded.alive, covered)
    found = shaded.exports["mrt0"].view(np.uint32)[:, 0]
    np.testing.assert_array_equal(found[covered], wanted[covered])
