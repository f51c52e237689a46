"""What a run gives back: counters, exports, an error, or lines of a trace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gcnback._errors import printable


@dataclass(frozen=True)
class Counters:
    """What one launch did."""

    instructions: int
    """Wave instructions executed, without waits, nops and scheduling hints."""
    cycles: int
    """From the model in docs/using/simulator.md; not a measurement."""
    by_class: Mapping[str, int]
    """`instructions` by the unit that runs them."""
    waits: int
    """The waits, nops and scheduling hints that `instructions` leaves out."""
    waves: int


@dataclass(frozen=True, eq=False)
class Shaded:
    """What a shader gave out."""

    alive: np.ndarray
    """A bool for each pixel: was it in the final export's mask?"""
    exports: Mapping[str, np.ndarray]
    """By target, as "mrt0" or "pos0": float32 of shape (pixels, 4), NaN where nothing came."""
    messages: Sequence[tuple[int, int, int]]
    """The wave's number, the immediate and m0, for each s_sendmsg."""
    vgprs: np.ndarray
    """As the waves left them: uint32 of shape (registers, pixels)."""
    sgprs: np.ndarray
    """uint32 of shape (waves, registers)."""
    counters: Counters


class SimulationError(Exception):
    """The kernel did something wrong, or something that the simulator does not model."""

    def __init__(
        self,
        message: str,
        kernel: str,
        workgroup: tuple[int, int, int],
        wave: int,
        pc: int,
        instruction: str,
        lane: int | None = None,
        address: int | None = None,
        origins: tuple[str, ...] = (),
    ) -> None:
        super().__init__(message, kernel, workgroup, wave, pc, instruction, lane, address, origins)
        self.message = message
        self.kernel = kernel
        self.workgroup = workgroup
        self.wave = wave
        self.pc = pc
        self.instruction = instruction
        self.lane = lane
        self.address = address
        self.origins = origins

    def __str__(self) -> str:
        place = f"kernel {self.kernel}, workgroup {self.workgroup}, wave {self.wave}"
        if self.lane is not None:
            place += f", lane {self.lane}"
        if self.address is not None:
            place += f", address {self.address:#x}"
        text = f"{self.message}\n  in {place}\n  at {self.pc:#x}: {self.instruction}"
        if self.origins:
            text += "\n  from " + "\n  inlined at ".join(map(printable, self.origins))
        return text


def trace_line(
    workgroup: tuple[int, int, int],
    wave: int,
    pc: int,
    instruction: str,
    exec_mask: int,
    writes: Sequence[tuple[str, Sequence[int]]],
) -> str:
    """One executed instruction, with the registers that it wrote: a value for each active lane."""
    line = f"{workgroup} wave {wave} exec={exec_mask:x} {pc:#x}: {instruction}"
    for register, values in writes:
        shown = values[:1] if len(set(values)) == 1 else values
        line += f" ; {register}=" + ",".join(f"{value:x}" for value in shown)
    return line
