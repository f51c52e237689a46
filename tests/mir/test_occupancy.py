"""Registers that buy nothing are given back: by placement, by order, and by computing again."""

import re

import numpy as np
import pytest

from tests.support.gpus import GFX942
from tests.support.row_kernels import dot, kernel, loads, stores

LANES = np.arange(64, dtype=np.uint32)
COUNT = 120


def run(gpu, source, data, rows=1, **settings):
    out = np.zeros((rows, 64), np.uint32)
    gpu.run(source, [out, data], **settings)
    return out


def rows(count):
    return np.random.default_rng(2).integers(0, 1 << 32, (count, 64), np.uint32)


def vgprs(gpu, source, **settings):
    return gpu.compile(source, **settings).kernels[0].vgprs


def fold(name, start, terms):
    """Defines `%name`. No step can be regrouped with another."""
    for k, term in enumerate(terms):
        yield f"%{name}.m{k} = mul i32 {start}, {start}"
        yield f"%{name}.s{k} = add i32 %{name}.m{k}, {term}"
        start = f"%{name}.s{k}"
    yield f"%{name} = xor i32 {start}, 1"


def folded(start, terms):
    for term in terms:
        start = start * start + term
    return start ^ 1


def shared_values():
    """Each is cheap to compute from `%x0`."""
    return [f"%v{k} = xor i32 %x0, {1000 + k}" for k in range(COUNT)]


VALUES = [f"%v{k}" for k in range(COUNT)]


def test_a_sum_of_many_loads_does_not_sink_away_from_them(gpu):
    lines = [*loads(COUNT), *dot("r0", [(k, k) for k in range(COUNT)])]
    lines += ["store volatile i32 0, ptr addrspace(1) %from", "%c = icmp ult i32 %lane, 9"]
    lines += ["br i1 %c, label %then, label %done", "then:", *stores(1), "br label %done", "done:"]
    source, data = kernel(lines), rows(COUNT)
    expected = (data * data).sum(0, np.uint32) ^ 1
    np.testing.assert_array_equal(run(gpu, source, data)[0, :9], expected[:9])
    assert vgprs(gpu, source) <= 96


def test_what_feeds_a_chain_from_the_side_is_computed_when_it_is_needed(gpu):
    """The loads end the first region, so the second is arithmetic alone."""
    lines = [*loads(1), "store volatile i32 %x0, ptr addrspace(1) %to", "%w0 = add i32 %x0, 1"]
    lines += ["%y = load i32, ptr addrspace(1) %to"]
    lines += [f"%w{k + 1} = mul i32 %w{k}, %y" for k in range(COUNT)]
    lines += fold("r0", "%y", [f"%w{k + 1}" for k in range(COUNT)])
    source, data = kernel([*lines, *stores(1)]), rows(1)
    terms = [(data[0] + 1) * data[0] ** np.uint32(k + 1) for k in range(COUNT)]
    np.testing.assert_array_equal(run(gpu, source, data)[0], folded(data[0], terms))
    assert vgprs(gpu, source, disable=["schedule"]) > COUNT
    assert vgprs(gpu, source) <= 32


def two_arms(prelude, first, second):
    lines = [*loads(2), *prelude, "%c = icmp ult i32 %lane, 20", "br i1 %c, label %a, label %b"]
    lines += ["a:", *first, "store volatile i32 %ra, ptr addrspace(1) %to", "br label %done"]
    lines += ["b:", *second, "store volatile i32 %rb, ptr addrspace(1) %to", "br label %done"]
    return kernel([*lines, "done:"])


def test_values_that_two_branches_share_are_computed_in_each():
    source = two_arms(shared_values(), fold("ra", "%x1", VALUES), fold("rb", "%x1", VALUES[::-1]))
    data, settings = rows(2), {"options": {"target_waves": 8}}
    terms = [data[0] ^ np.uint32(1000 + k) for k in range(COUNT)]
    expected = np.where(LANES < 20, folded(data[1], terms), folded(data[1], terms[::-1]))
    np.testing.assert_array_equal(run(GFX942, source, data, **settings)[0], expected)
    assert vgprs(GFX942, source, disable=["schedule"]) > COUNT
    assert vgprs(GFX942, source, **settings) <= 64


def loop(body):
    lines = ["br label %loop", "loop:", "%i = phi i32 [0, %0], [%j, %loop]"]
    lines += ["%s = phi i32 [%x1, %0], [%r0, %loop]", *body, "%j = add i32 %i, 1"]
    lines += ["%trips = and i32 %lane, 3", "%again = icmp ule i32 %j, %trips"]
    return [*lines, "br i1 %again, label %loop, label %done", "done:", *stores(1)]


def test_invariants_go_back_into_their_loop_instead_of_to_scratch(gpu):
    source = kernel([*loads(2), *shared_values(), *loop(fold("r0", "%s", VALUES))])
    data, options = rows(2), {"vgpr_limit": 64}
    expected = data[1]
    for trip in range(4):
        terms = [data[0] ^ np.uint32(1000 + k) for k in range(COUNT)]
        expected = np.where(trip <= LANES % 4, folded(expected, terms), expected)
    np.testing.assert_array_equal(run(gpu, source, data, options=options)[0], expected)
    assert gpu.compile(source, options=options, disable=["schedule"]).kernels[0].vgpr_spills
    assert not gpu.compile(source, options=options).kernels[0].vgpr_spills


def test_what_a_branch_reads_from_other_lanes_is_not_computed_in_it(gpu):
    """Lane 25 is off in the first arm, and its comparison still counts in the ballot."""
    prelude = [*shared_values(), "%odd = icmp slt i32 %x0, 0"]
    prelude += [f"%wide = call i{gpu.wave_size} @llvm.amdgcn.ballot(i1 %odd)"]
    prelude += [f"%shifted = lshr i{gpu.wave_size} %wide, 22"]
    prelude += [
        f"%narrow = trunc i{gpu.wave_size} %shifted to i8",
        "%votes = zext i8 %narrow to i32",
    ]
    reads = [f"%l{k} = call i32 @llvm.amdgcn.readlane(i32 %v{k}, i32 25)" for k in range(3)]
    terms = [*VALUES, "%l0", "%l1", "%l2", "%votes"]
    source = two_arms(prelude, [*reads, *fold("ra", "%x1", terms)], fold("rb", "%x1", VALUES))
    data = rows(2)
    values = [data[0] ^ np.uint32(1000 + k) for k in range(COUNT)]
    votes = np.uint32(sum(int(x >> 31) << bit for bit, x in enumerate(data[0, 22:30])))
    expected = folded(data[1], [*values, *(value[25] for value in values[:3]), votes])
    out = run(gpu, source, data, options={"vgpr_limit": 48, "sgpr_limit": 24})
    np.testing.assert_array_equal(out[0, :20], expected[:20])


@pytest.mark.parametrize("space", [4, 1])
def test_only_a_load_of_constant_memory_is_repeated_instead_of_spilled(gpu, space):
    """The store overwrites the first of the table, unless that is constant."""
    words = [f"%w{k}" for k in range(160)]
    lines = [f"%table = addrspacecast ptr addrspace(1) %in to ptr addrspace({space})"]
    if space == 1:
        lines = ["%table = getelementptr i32, ptr addrspace(1) %in, i32 0"]
    for k in range(len(words)):
        lines.append(f"%a{k} = getelementptr i32, ptr addrspace({space}) %table, i32 {k}")
        lines.append(f"%w{k} = load i32, ptr addrspace({space}) %a{k}")
    lines += [*fold("first", "%lane", words)]
    lines += [f"store volatile i32 %first, ptr addrspace(1) {'%from' if space == 1 else '%to'}"]
    source, data = kernel([*lines, *fold("r0", "%first", words), *stores(1)]), rows(3)
    terms = data.ravel()[: len(words)].copy()
    out = run(gpu, source, data, block=32)
    np.testing.assert_array_equal(out[0, :32], folded(folded(LANES, terms), terms)[:32])
    assert bool(gpu.compile(source).kernels[0].sgpr_spills) == (space == 1)


def test_reloads_are_on_their_way_together(gpu):
    lines = [*loads(COUNT), "store volatile i32 0, ptr addrspace(1) %from"]
    terms = [f"%x{k}" for k in range(COUNT)]
    source = kernel(
        [*lines, *fold("first", "%lane", terms), *fold("r0", "%first", terms), *stores(1)]
    )
    data, options = rows(COUNT), {"vgpr_limit": 64}
    expected = folded(folded(LANES, data), data)
    np.testing.assert_array_equal(run(gpu, source, data, options=options)[0], expected)
    listing = gpu.compile(source, options=options).asm
    assert listing.count("scratch_load") >= COUNT - 64
    assert len(re.findall(r"vmcnt\([0-2]\)", listing)) <= 20


def test_no_value_is_computed_again_from_inputs_that_would_take_as_many_registers(gpu):
    """Each next value reads its phi three times, which makes the phi look widely shared."""
    lines = [*loads(COUNT), "br label %loop", "loop:", "%i = phi i32 [0, %0], [%j, %loop]"]
    lines += [f"%a{k} = phi i32 [%x{k}, %0], [%r{k}, %loop]" for k in range(COUNT)]
    for k in range(COUNT):
        lines.append(f"%r{k} = call i32 @llvm.fshr(i32 %a{k}, i32 %a{k}, i32 %a{k})")
    lines += ["%j = add i32 %i, 1", "%again = icmp ult i32 %j, 1000"]
    lines += ["br i1 %again, label %loop, label %done", "done:", *stores(COUNT)]
    options = {"vgpr_limit": 96}
    scheduled, plain = (
        gpu.compile(kernel(lines), options=options, disable=disable).kernels[0].vgpr_spills
        for disable in ([], ["schedule"])
    )
    assert 0 < scheduled <= plain + 8
