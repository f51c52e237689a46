"""What `launch` and `shade` share: checking their arguments, and calling the engine."""

import operator
from collections.abc import Callable
from typing import Any

from gcnback._core.python import simulator
from gcnback.sim._lines import origins_at
from gcnback.sim._memory import AddressSpace
from gcnback.sim._results import Counters, SimulationError, trace_line

Trace = Callable[[str], object] | None

MAX_WORKGROUP_SIZE = 1024
_CLASSES = ("scalar", "vector", "branch", "scalar_memory", "vector_memory", "lds")


def object_bytes(binary: bytes) -> bytes:
    if not isinstance(binary, bytes | bytearray | memoryview):
        raise TypeError(f"binary must be a code object's bytes, not {type(binary).__name__}")
    return bytes(binary)


def count(name: str, value: int, lowest: int, highest: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None
    if not lowest <= number <= highest:
        raise ValueError(f"{name} must be from {lowest} to {highest}, not {number}")
    return number


def run(
    binary: bytes, name: str, space: AddressSpace, step_limit: int, trace: Trace, **state: Any
) -> Counters:
    """`state` has the other arguments of simulator.run."""

    def report(*event: Any) -> None:
        if trace is not None:
            trace(trace_line(*event))

    try:
        executed, waits, cycles, waves = simulator.run(
            regions=space.regions,
            low_region=space.low_region,
            step_limit=count("step_limit", step_limit, 1, 1 << 63),
            trace=None if trace is None else report,
            **state,
        )
    except simulator.Fault as fault:
        message, workgroup, wave, pc, instruction, *access = fault.args
        lane, address = access or (None, None)
        place = workgroup, wave, pc, instruction, lane, address
        raise SimulationError(message, name, *place, origins_at(binary, pc)) from None
    return Counters(sum(executed), cycles, dict(zip(_CLASSES, executed, strict=True)), waits, waves)
