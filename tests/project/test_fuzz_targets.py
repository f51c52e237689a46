"""The fuzzer's targets pass on their seeds and on some mutations, in any build."""

import random

import pytest

from tests.fuzz.mutations import mutate_text
from tests.fuzz.seeds import seeds
from tests.fuzz.targets import HEADER_BYTES, TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_is_taken_or_refused(name):
    target, rng = TARGETS[name], random.Random(0)
    inputs = seeds(name, 8)
    assert len(inputs) >= 10
    for seed in inputs:
        target.run(seed)
        flipped = bytearray(seed)
        flipped[rng.randrange(len(seed))] ^= 1 << rng.randrange(8)
        target.run(bytes(flipped))
        if target.is_text:
            target.run(seed[:HEADER_BYTES] + mutate_text(rng, seed[HEADER_BYTES:]))
