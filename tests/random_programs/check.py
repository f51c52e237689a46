"""Runs one kernel on the oracle and, compiled, on the simulator, and compares all that it wrote."""

import json
import random
import re
from typing import NamedTuple

import numpy as np

import gcnback
from tests.random_programs.generate import generate
from tests.random_programs.oracle import Machine, Undefined
from tests.random_programs.program import ITEM_BYTES, REGION_BYTES, SHARED_WORDS, SLOT_BYTES
from tests.random_programs.render import KERNEL
from tests.random_programs.values import I8, I16, I32, I64, random_pattern, table
from tests.support import gpus as support

_GRID = 2
_STEP_LIMIT = 20_000_000
EVERY_GPU = (*support.EVERY_GPU, support.Gpu("gfx1201", 32, "+real-true16"))
_ARGUMENT_TYPES = {I8: np.uint8, I16: np.uint16, I32: np.uint32, I64: np.uint64}


class Settings(NamedTuple):
    """How a program is compiled and launched."""

    gpu: str
    block: int
    arguments: list[int]
    opt_level: int = 2
    disable: tuple[str, ...] = ()
    options: tuple[tuple[str, int], ...] = ()

    @property
    def device(self):
        return next(gpu for gpu in EVERY_GPU if str(gpu) == self.gpu)

    @property
    def flags(self):
        """For the command."""
        flags = [f"-mcpu={self.device.processor}", f"-O{self.opt_level}", "-verify-each"]
        flags += [f"-mattr={self.device.features}"] if self.device.features else []
        flags += [f"-disable={','.join(self.disable)}"] if self.disable else []
        return " ".join(flags + [f"-pass-option={name}={value}" for name, value in self.options])


class Failure(NamedTuple):
    kind: str
    detail: str

    @property
    def cause(self):
        """Equal for failures that look alike."""
        if self.kind == "wrong values":
            return self.kind
        headline = re.sub(r"\.\d+|[%\w]*\d\w*", "N", self.detail.partition("\n")[0])
        return f"{self.kind}: {headline[:120]}"


def random_settings(rng, gpus):
    settings = Settings(
        gpu=str(rng.choice(gpus)),
        block=rng.choice((64, 37, 70, 128)),
        arguments=[random_pattern(rng, type_) for type_ in _ARGUMENT_TYPES],
    )
    if rng.random() < 0.4:
        return settings
    optional = [entry.name for entry in gcnback.passes() if entry.optional]
    share = rng.choice((0, 0.1, 0.5))
    options = {
        "sgpr_limit": rng.choice((24, 28, 32, 48)),
        "vgpr_limit": rng.choice((12, 16, 24, 32)),
        "literal_uses": rng.choice((0, 2, 100)),
        "unroll_budget": rng.choice((0, 64, 4096)),
        "target_waves": rng.choice((1, 4, 8, 16)),
    }
    return settings._replace(
        opt_level=rng.choice((0, 1, 2, 2, 2)),
        disable=tuple(name for name in optional if rng.random() < share),
        options=tuple(option for option in options.items() if rng.random() < 0.4),
    )


def among(gpus, processors):
    return [gpu for gpu in gpus if not processors or gpu.processor in processors]


def case(seed, processors=()):
    """The Program and the Settings that a seed stands for."""
    rng = random.Random(seed)
    settings = random_settings(rng, among(EVERY_GPU, processors))
    return generate(rng, settings.device), settings


def save(source, settings, failure):
    notes = [
        json.dumps(settings._asdict()),
        f"gcnback {settings.flags}",
        *": ".join(failure).split("\n"),
    ]
    return "".join(f"; {note}\n" for note in notes) + source


def restore(text):
    return text, Settings(**json.loads(text.partition("\n")[0].removeprefix(";")))


def _arguments(settings):
    out = np.resize(np.arange(251, dtype=np.uint8), _GRID * settings.block * ITEM_BYTES)
    inputs = np.frombuffer(table(), np.uint8).copy()
    scalars = zip(_ARGUMENT_TYPES.values(), settings.arguments, strict=True)
    buffers = [out, out, np.zeros(_GRID * SHARED_WORDS, np.uint32), inputs, inputs.copy()]
    return [*buffers, *(kind(value) for kind, value in scalars), np.uint32(settings.block)]


def _difference(got, wanted, block):
    wrong = np.flatnonzero(got != wanted)
    item, offset = divmod(int(wrong[0]), ITEM_BYTES)
    start = 0 if offset < REGION_BYTES else offset - offset % SLOT_BYTES
    first = item * ITEM_BYTES + offset // 4 * 4
    last = min(first + 16, item * ITEM_BYTES + (start + SLOT_BYTES if start else REGION_BYTES))
    words = [" ".join(f"{w:08x}" for w in x[first:last].view(np.uint32)) for x in (got, wanted)]
    return (
        f"{len(np.unique(wrong // ITEM_BYTES))} of {_GRID * block} work-items; in group "
        f"{item // block}, lane {item % block}, the dwords from %region1 + {offset // 4 * 4}\n"
        f"are {words[0]}\nnot {words[1]}"
    )


def compile_with_gcnback(source, settings):
    config = {"disable": settings.disable, "options": dict(settings.options)}
    gpu, level = settings.device, settings.opt_level
    verified = gpu.compile(source, level, **config).binary
    # A verifier may refresh an analysis that would otherwise be stale.
    plain = gcnback.PassConfig(**config)
    if gcnback.compile(source, gpu.processor, gpu.features, level, config=plain).binary != verified:
        raise gcnback.InternalError("the code differs when the verifiers are off")
    return verified


def compile_with_llc(source, settings):
    """To check the generator, the oracle and the simulator against each other."""
    private = re.sub(
        r"(%v\d+) = (alloca [^,\n]+)$",
        r"\1.slot = \2, addrspace(5)\n\1 = addrspacecast ptr addrspace(5) \1.slot to ptr",
        source,
        flags=re.MULTILINE,
    )
    return settings.device.llc(private)


def _expected(source, settings, edges=None):
    """The arguments after the oracle's run, and the edges that it took."""
    machine = Machine(source, _GRID, settings.block, settings.device.wave_size, edges)
    machine.launch(KERNEL, arguments := _arguments(settings))
    return arguments, machine.edges


def _agree(first, second):
    return all(map(np.array_equal, first, second))


def check(source, settings, compiler=compile_with_gcnback):
    """Gives a Failure, or None."""
    got = _arguments(settings)
    try:
        wanted, edges = _expected(source, settings)
        binary = compiler(source, settings)
        shape = (_GRID,), (settings.block,)
        gcnback.sim.launch(binary, KERNEL, *shape, got, step_limit=_STEP_LIMIT)
    except gcnback.CompileError as error:
        return Failure(type(error).__name__, f"{error.message}\n{error}")
    except (Undefined, gcnback.InternalError, gcnback.sim.SimulationError) as error:
        return Failure(type(error).__name__, str(error))
    # Removing an edge that is never taken can take a block out of its loop, and so change which
    # lanes run it together. A program that can tell has more than one right result.
    if _agree(got, wanted) or not _agree(wanted, _expected(source, settings, edges)[0]):
        return None
    if np.array_equal(got[0], wanted[0]):
        return Failure("wrong values", "in %shared or in a table")
    return Failure("wrong values", _difference(got[0], wanted[0], settings.block))
