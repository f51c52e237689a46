"""Stack objects share their bytes if, and only if, they are never live together."""

import random

import numpy as np
import pytest

import gcnback
from tests.large_inputs import kernel
from tests.support import GFX1100

PRIVATE = "ptr addrspace(5)"
LANES = np.arange(32, dtype=np.uint32)


def array(name, words=64, align=4):
    return f"%{name} = alloca [{words} x i32], align {align}, addrspace(5)"


def start(name):
    return f"call void @llvm.lifetime.start.p5({PRIVATE} %{name})"


def end(name):
    return f"call void @llvm.lifetime.end.p5({PRIVATE} %{name})"


def put(name, value):
    return f"store volatile i32 {value}, {PRIVATE} %{name}"


def get(result, name):
    return f"%{result} = load volatile i32, {PRIVATE} %{name}"


def run(gpu, lines, before="", u=3, **settings):
    """Returns each lane's %r, and the size of the frame. %x is the lane's number."""
    source = kernel([*lines, "store i32 %r, ptr addrspace(1) %p"], before)
    out = LANES.copy()
    gpu.run(source, [out, np.uint32(u)], block=32, **settings)
    return out.tolist(), gpu.compile(source, **settings).kernels[0].scratch


@pytest.mark.parametrize("opt_level", [0, 2])
def test_scopes_in_a_row_take_the_room_of_the_largest(gpu, opt_level):
    lines = [*(array(f"a{i}", 6000 + i) for i in range(12)), "%v0 = add i32 %x, 0"]
    for i in range(12):
        name = f"a{i}"
        lines += [start(name), put(name, f"%v{i}"), get(f"w{i}", name), end(name)]
        lines += [f"%v{i + 1} = add i32 %w{i}, 1"]
    lines += ["%r = add i32 %v12, 0"]
    assert run(gpu, lines, opt_level=opt_level) == (list(LANES + 12), 4 * 6011)


@pytest.mark.parametrize("seed", range(8))
def test_overlapping_lifetimes_keep_their_values(gpu, seed):
    rng = random.Random(seed)
    events = rng.sample([*range(10)] * 2, 20)
    lines, live, most, total = [array(f"a{i}") for i in range(10)], set(), 0, "%x"
    for i in events:
        if i in live:
            lines += [get(f"v{i}", f"a{i}"), end(f"a{i}"), f"%s{i} = add i32 {total}, %v{i}"]
            total = f"%s{i}"
        else:
            lines += [start(f"a{i}"), put(f"a{i}", 16 ** (i % 8) + i)]
        live ^= {i}
        most = max(most, len(live))
    values, scratch = run(gpu, [*lines, f"%r = add i32 {total}, 0"])
    assert values == list(LANES + sum(16 ** (i % 8) + i for i in range(10)))
    assert 256 * most <= scratch <= 256 * min(most + 2, 10)


def test_an_end_on_one_path_leaves_the_object_live_on_the_other(gpu):
    lines = [
        *(array("a"), array("b"), start("a"), put("a", "%x"), "%c = icmp eq i32 %u, 0"),
        *("br i1 %c, label %ends, label %join", "ends:", end("a"), "br label %join", "join:"),
        *(start("b"), put("b", 99), end("b"), get("r", "a")),
    ]
    assert run(gpu, lines) == (list(LANES), 512)


def test_a_lifetime_goes_round_its_loop(gpu):
    lines = [
        *(array("a"), array("b"), "br label %loop", "loop:"),
        *("%i = phi i32 [0, %entry], [%next, %loop]", start("b"), put("b", 99), end("b")),
        *(get("r", "a"), end("a"), start("a"), put("a", "%x"), "%next = add i32 %i, 1"),
        *("%c = icmp ult i32 %next, %u", "br i1 %c, label %loop, label %done", "done:"),
    ]
    assert run(gpu, lines) == (list(LANES), 512)


def test_the_sides_of_a_branch_share(gpu):
    lines = [array("a"), array("b", 32, 64), "%c = trunc i32 %x to i1"]
    lines += ["br i1 %c, label %in_a, label %in_b"]
    for name, value in ("a", 1), ("b", 2):
        lines += [f"in_{name}:", start(name), put(name, value), get(f"{name}v", name), end(name)]
        lines += ["br label %join"]
    lines += ["join:", "%r = phi i32 [%av, %in_a], [%bv, %in_b]"]
    assert run(gpu, lines) == ([2, 1] * 16, 256)


@pytest.mark.parametrize("marks", [[], [end("a")]], ids=["unmarked", "only_ended"])
def test_an_object_without_a_start_is_live_from_the_entry(gpu, marks):
    lines = [array("a"), array("b"), put("a", "%x"), start("b"), put("b", 99), end("b")]
    assert run(gpu, [*lines, get("r", "a"), *marks]) == (list(LANES), 512)


def test_a_start_through_a_choice_may_be_that_of_any_object(gpu):
    lines = [
        *(array("a"), array("b"), start("a"), end("a"), "%c = icmp ne i32 %u, 0"),
        *(f"%either = select i1 %c, {PRIVATE} %a, {PRIVATE} %b", start("either")),
        *(put("either", "%x"), start("b"), put("b", 99), end("b"), get("r", "a")),
    ]
    assert run(gpu, lines)[0] == list(LANES)


def test_accesses_to_one_slot_keep_their_order(gpu):
    """The stores to a would be merged below that to b, if the objects still looked distinct."""
    at = "%{0}{1} = getelementptr i32, ptr addrspace(5) %{0}, i32 {2}"
    lines = [
        *(array("a"), array("b"), at.format("a", 1, 1), at.format("a", "u", "%u")),
        *(at.format("b", "u", "%u"), start("a"), f"store i32 5, {PRIVATE} %a"),
        *(f"%v = load i32, {PRIVATE} %au", end("a"), start("b"), f"store i32 %x, {PRIVATE} %b"),
        *(f"%w = load i32, {PRIVATE} %bu", end("b"), start("a"), f"store i32 6, {PRIVATE} %a1"),
        *(end("a"), "%r = add i32 %v, %w"),
    ]
    assert run(gpu, lines, u=0) == (list(LANES + 5), 256)


def helper(name, *inner):
    lines = [array("a"), put("a", "%v"), *inner, get("w", "a"), "%r = add i32 %w, 1", "ret i32 %r"]
    return "\n".join([f"define internal i32 @{name}(i32 %v) {{", *lines, "}"])


@pytest.mark.parametrize("opt_level", [0, 2])
def test_inlined_calls_share_unless_one_is_inside_the_other(gpu, opt_level):
    functions = helper("inner") + helper("outer", *["call i32 @inner(i32 99)"] * 3)
    calls = [f"%v{i + 1} = call i32 @outer(i32 %v{i})" for i in range(20)]
    lines = ["%v0 = add i32 %x, 0", *calls, "%r = add i32 %v20, 0"]
    assert run(gpu, lines, functions, opt_level=opt_level) == (list(LANES + 20), 512)


def test_the_copies_of_byval_arguments_share(gpu):
    byval = f"{PRIVATE} byval([64 x i32])"
    function = f"define internal i32 @f({byval} %a) {{\n{get('r', 'a')}\nret i32 %r\n}}"
    lines = [array("a"), put("a", "%x"), *[f"call i32 @f({byval} %a)"] * 5]
    assert run(gpu, [*lines, f"%r = call i32 @f({byval} %a)"], function) == (list(LANES), 512)


def test_markers_do_not_keep_an_object_in_memory(gpu):
    lines = [array("a"), start("a"), f"store i32 %x, {PRIVATE} %a", f"%r = load i32, {PRIVATE} %a"]
    assert run(gpu, [*lines, end("a")]) == (list(LANES), 0)


@pytest.mark.parametrize(("count", "words", "is_valid"), [(20, 10**4, True), (1, 10**6, False)])
def test_a_frame_that_only_might_be_smaller_is_unsupported(count, words, is_valid):
    lines = [line for i in range(count) for line in (array(f"a{i}", words), put(f"a{i}", 1))]
    with pytest.raises(gcnback.CompileError, match="bytes of scratch memory") as caught:
        GFX1100.compile(kernel(lines))
    assert isinstance(caught.value, gcnback.Unsupported) == is_valid
