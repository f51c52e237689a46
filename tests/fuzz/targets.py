"""What is fuzzed. A target may refuse its input; any other exception is a finding.

An input's first byte picks the processor, and its second a variant of the target.
"""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

import gcnback
from gcnback import sim
from gcnback._core.python.driver import Request
from gcnback.sim import _loader, _running, _shade
from gcnback.sim._memory import AddressSpace
from gcnback.sim._resources import Binder
from tests.support import EVERY_GPU

HEADER_BYTES = 2
MIR_PASSES = ("fold-operands", "schedule", "settle-scc", "spill", "assign-registers")
_STEP_LIMIT = 2000
_VERIFY = gcnback.PassConfig(verify=True)
_SPILL = gcnback.PassConfig(verify=True, options={"sgpr_limit": 32, "vgpr_limit": 24})


class Target(NamedTuple):
    check: Callable
    is_text: bool
    longest: int

    def run(self, data):
        if len(data) >= HEADER_BYTES:
            self.check(EVERY_GPU[data[0] % len(EVERY_GPU)], data[1], data[HEADER_BYTES:])


def header(gpu, variant=0):
    return bytes([EVERY_GPU.index(gpu), variant])


def compile_ir(gpu, variant, text):
    level, config = ((2, _VERIFY), (0, _VERIFY), (1, _VERIFY), (2, _SPILL))[variant % 4]
    with suppress(gcnback.CompileError):
        request = Request(text, gpu.processor, gpu.features, level, config, False, None)
        request.run(listing=variant >= 128)


def run_mir_pass(gpu, variant, text):
    name = MIR_PASSES[variant % len(MIR_PASSES)]
    with suppress(gcnback.CompileError):
        gcnback.run_pass(text, gpu.processor, gpu.features, name=name, config=_VERIFY)


def code_probe(gpu):
    """The probes take minutes to build, which the targets that read IR need not wait for."""
    from tests.probes.code_probe import Code

    return Code(gpu.processor, gpu.features)


def assemble(gpu, variant, text):
    code = code_probe(gpu)
    with suppress(ValueError):
        if words := code.assemble(text.decode(errors="replace")):
            code.round_trip(words)


def _resources():
    """A raw buffer's first two dwords are also a pointer."""
    buffer = sim.Buffer(np.zeros(1024, np.uint32), format="rgba8_unorm")
    return [buffer, sim.Sampler("linear"), sim.Texture(np.zeros((4, 4, 4), np.float32))]


@functools.cache
def _prologue(gpu, variant):
    """Puts resources, addresses or zeros where instruction_lines.py has its operands."""
    sources = ((0, 0, 0), (8, 8, 4), (0, 8, 4), (0, 0, 16))[variant % 4]
    lines = [
        f"s_mov_b64 s[{to + i}:{to + i + 1}], s[{source + i}:{source + i + 1}]"
        for to, source in zip((40, 56, 72), sources, strict=True)
        for i in range(0, 8, 2)
    ]
    values = ("s0", "s1") if variant & 4 else ("0", "0")
    lines += [f"v_mov_b32 v{to + i}, {values[i % 2]}" for to in (40, 56, 72) for i in range(4)]
    return code_probe(gpu).assemble("\n".join([*lines, "s_mov_b32 m0, 0"]))


def execute(gpu, variant, words):
    """Runs the bytes as the code of a kernel or of a pixel shader."""
    code_probe(gpu).round_trip(words)
    image = _prologue(gpu, variant % 8) + words
    space, processor = AddressSpace(image, range(0)), gpu.processor.encode()
    stage = None
    if variant & 8:
        stage = _shade._Stage(np.arange(70) % 3 > 0, gpu.wave_size, 128, ())
        stage.inputs = np.zeros((2, 70), np.uint32)
        stage.attributes = np.zeros((1, 2, 3, 4, 1), np.float32)
        stage.primitive_mask, stage.is_pixel = 0, True
        stage.owes_export = stage.returns = False
    with suppress(sim.SimulationError):
        _running.run(
            b"",
            "k",
            space,
            _STEP_LIMIT,
            len if variant >= 240 else None,
            processor=processor,
            wave_size=gpu.wave_size,
            rsrc=(15 << 6 | (15 if variant & 16 else 63), 1 | 24 << 1, 23),
            user_sgprs=Binder(processor, space).pack(_resources(), "{}") + bytes(32),
            code=range(len(image)),
            entry=0,
            grid=(1, 1, 1),
            block=(128 if stage else 70 if variant & 32 else 5, 1, 1),
            lds_bytes=1024,
            scratch_bytes=64,
            stage=stage,
        )


def load(gpu, variant, binary):
    """Loads and runs a code object, or with an odd variant a shader's object."""
    with suppress(sim.SimulationError, ValueError, TypeError):
        if variant % 2:
            inputs = {"sgprs": _resources(), "attributes": np.zeros((2, 3, 4))}
            sim.shade(binary, wave_size=gpu.wave_size, step_limit=_STEP_LIMIT, **inputs)
            return
        for kernel in list(_loader.load(binary).kernels.values())[:2]:
            arguments = [
                np.zeros(4096, np.uint32) if p.kind == "global_buffer" else bytes(p.size)
                for p in kernel.explicit[:100]
            ]
            sim.launch(binary, kernel.name, (1,), (64,), arguments, step_limit=_STEP_LIMIT)


TARGETS = {
    "ir": Target(compile_ir, is_text=True, longest=6000),
    "bitcode": Target(compile_ir, is_text=False, longest=8000),
    "mir": Target(run_mir_pass, is_text=True, longest=4000),
    "assembler": Target(assemble, is_text=True, longest=300),
    "decoder": Target(execute, is_text=False, longest=64),
    "loader": Target(load, is_text=False, longest=12000),
}
