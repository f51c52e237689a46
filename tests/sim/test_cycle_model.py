"""The simulator's cycles against llvm-mca's, for one wave on straight-line arithmetic.

`python -m tests.sim.test_cycle_model` prints the ratios that docs/using/simulator.md states.
"""

import random
import re

import numpy as np
import pytest

from gcnback import sim
from tests.support import GFX942, GFX1100, run_tool
from tests.support.assembly import assemble

PLAIN = [
    "v_add_f32 v{0}, v{1}, v{2}",
    "v_fma_f32 v{0}, v{1}, v{2}, v{2}",
    "v_xor_b32 v{0}, v{1}, v{2}",
]
MIXES = {
    "plain": PLAIN,
    "transcendental": [*PLAIN, "v_rcp_f32 v{0}, v{1}"],
    "multiply": [*PLAIN, "v_mul_lo_u32 v{0}, v{1}, v{2}"],
    "double": [*PLAIN, "v_mul_f64 v[{0}:{3}], v[{1}:{4}], v[{1}:{4}]"],
    "scalar": [*PLAIN, "s_xor_b32 s{0}, s{1}, s{2}"],
}


def program(mix, registers):
    """The fewer registers, the more often an instruction waits for the one before."""
    chance, lines = random.Random(registers), []
    for _ in range(200):
        to, a, b = (2 * chance.randrange(registers) for _ in range(3))
        lines.append(chance.choice(MIXES[mix]).format(to, a, b, to + 1, a + 1))
    return "\n".join(lines)


def simulated(gpu, body):
    def cycles(text):
        return sim.launch(assemble(gpu, text), "k", args=[np.zeros(1, np.uint32)]).cycles

    return cycles(body) - cycles("")


def analyzed(gpu, body):
    """Before RDNA, LLVM counts in turns of four cycles."""
    flags = "-mtriple=amdgcn", f"-mcpu={gpu.processor}", "-iterations=1"
    report = run_tool("llvm-mca", *flags, stdin=body).decode()
    return int(re.search(r"Total Cycles: +(\d+)", report)[1]) * (4 if gpu == GFX942 else 1)


def ratio(gpu, mix, registers):
    body = program(mix, registers)
    return simulated(gpu, body) / analyzed(gpu, body)


# Where the two models differ by design; docs/using/simulator.md gives the reasons.
KNOWN_RATIOS = {
    ("gfx942", "transcendental"): (0.99, 1.4),
    ("gfx1100", "double"): (0.6, 0.92),
}


@pytest.mark.parametrize("registers", [1, 3, 8])
@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize("gpu", [GFX942, GFX1100], ids=str)
def test_the_models_agree(gpu, mix, registers):
    least, most = KNOWN_RATIOS.get((gpu.processor, mix), (0.9, 1.1))
    assert least <= ratio(gpu, mix, registers) <= most


def test_other_work_overlaps_a_matrix_instruction():
    product = "v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3]\n"
    add = "v_add_f32 v8, v9, v10\n"
    alone = simulated(GFX942, product * 16 + add * 3)
    assert simulated(GFX942, (product + add * 3) * 16) == alone == 16 * 16
    assert simulated(GFX942, (product + add * 4) * 16) == 16 * 20


if __name__ == "__main__":
    for processor in (GFX942, GFX1100):
        for name in MIXES:
            print(processor, name, *(f"{ratio(processor, name, n):.2f}" for n in (1, 3, 8)))
