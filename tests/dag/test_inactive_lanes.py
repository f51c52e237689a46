"""What one lane reads from another is computed there, even if that lane is off by then."""

import numpy as np
import pytest

from tests.large_inputs import kernel
from tests.support import GFX1100

WORDS = np.arange(32, dtype=np.uint32) * 1000 + 17
SOURCES = {
    "loaded": ("%x", WORDS),
    "computed": ("%product", WORDS * 3),
    "from_the_id": ("%square", np.arange(32) ** 2),
}


def odd_lanes_read(gpu, read, **settings):
    body = f"""%product = mul i32 %x, 3
        %square = mul i32 %id, %id
        %odd = trunc i32 %id to i1
        br i1 %odd, label %some, label %end
        some:
        %y = {read}
        store i32 %y, ptr addrspace(1) %p
        br label %end
        end:"""
    words = WORDS.copy()
    gpu.run(kernel([body]), [words, np.uint32(4)], block=32, **settings)
    return words[1::2].tolist()


@pytest.mark.parametrize("opt_level", [0, 2])
@pytest.mark.parametrize("source", SOURCES)
def test_readlane(gpu, source, opt_level):
    name, values = SOURCES[source]
    read = f"call i32 @llvm.amdgcn.readlane.i32(i32 {name}, i32 %u)"
    assert odd_lanes_read(gpu, read, opt_level=opt_level) == [values[4]] * 16


@pytest.mark.parametrize("source", SOURCES)
def test_readlane_in_assembly(gpu, source):
    name, values = SOURCES[source]
    read = f'call i32 asm "s_nop 0\\0Av_readlane_b32 $0, $1, 4", "=s,v"(i32 {name})'
    assert odd_lanes_read(gpu, read) == [values[4]] * 16


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("kind", "lanes"), [("permlane16", (2, 18)), ("permlanex16", (18, 2))])
def test_a_permlane_that_fetches_inactive_lanes(kind, lanes, source):
    name, values = SOURCES[source]
    selectors = f"i32 {0x22222222}, i32 {0x22222222}"
    read = f"call i32 @llvm.amdgcn.{kind}.i32(i32 0, i32 {name}, {selectors}, i1 true, i1 false)"
    assert odd_lanes_read(GFX1100, read) == [values[lane] for lane in lanes for _ in range(8)]


def test_a_lane_hands_on_a_value_before_it_leaves_its_loop(gpu):
    """If the store moved behind the loop, the next lane would wait for ever."""
    body = """br label %poll
        poll:
        %seen = load atomic i32, ptr addrspace(1) %p monotonic, align 4
        %is_empty = icmp eq i32 %seen, 0
        br i1 %is_empty, label %again, label %pass
        pass:
        %more = add i32 %seen, 3
        %neighbour = getelementptr i32, ptr addrspace(1) %p, i32 1
        store atomic i32 %more, ptr addrspace(1) %neighbour monotonic, align 4
        br label %again
        again:
        br i1 %is_empty, label %poll, label %end
        end:"""
    slots = np.array([1] + [0] * 32, np.uint32)
    gpu.run(kernel([body]), [slots, np.uint32(0)], block=32)
    assert slots.tolist() == list(range(1, 100, 3))
