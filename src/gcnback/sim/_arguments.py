"""Lays out a launch's arguments as the kernel's metadata asks."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gcnback.sim._loader import Kernel, Parameter
from gcnback.sim._resources import Binder, Resource

_JUNK = b"\xa5"
_WANTED = {
    "by_value": "a numpy scalar or bytes",
    "global_buffer": "a numpy array or None",
    "dynamic_shared_pointer": "a gcnback.sim.Local",
}


@dataclass(frozen=True)
class Local:
    """A pointer argument to that many bytes of LDS."""

    nbytes: int

    def __post_init__(self) -> None:
        if not 0 <= operator.index(self.nbytes) < 1 << 24:
            raise ValueError(f"LDS cannot hold {self.nbytes} bytes")


Argument = np.ndarray | np.generic | bytes | Local | Resource | None


class ArgumentSegment:
    """The bytes behind the kernel's argument pointer, and the LDS that they point into."""

    def __init__(self, kernel: Kernel, binder: Binder, dynamic_lds: int) -> None:
        self.content = bytearray(_JUNK * kernel.argument_bytes)
        self.lds_bytes = kernel.descriptor.lds_bytes + dynamic_lds
        self._kernel = kernel
        self._binder = binder

    def set_explicit(self, args: Sequence[Argument]) -> None:
        name, parameters = self._kernel.name, self._kernel.explicit
        if len(args) != len(parameters):
            raise TypeError(f"{name} takes {len(parameters)} arguments, but got {len(args)}")
        for index, (parameter, arg) in enumerate(zip(parameters, args, strict=True)):
            title = f"argument {index}"
            value = self._encode(title, parameter, arg)
            if len(value) != parameter.size:
                raise TypeError(f"{title} of {name} takes {parameter.size} bytes, not {len(value)}")
            self._put(parameter, value)

    def set_hidden(self, values: Mapping[str, int]) -> None:
        """Those that `values` does not name are zero."""
        for parameter in self._kernel.hidden:
            value = values.get(parameter.kind, 0) % 256**parameter.size
            self._put(parameter, value.to_bytes(parameter.size, "little"))

    def _put(self, parameter: Parameter, value: bytes) -> None:
        self.content[parameter.offset : parameter.offset + parameter.size] = value

    def _encode(self, title: str, parameter: Parameter, arg: Argument) -> bytes:
        if isinstance(arg, np.generic):
            return arg.tobytes()
        if isinstance(arg, bytes):
            return arg
        if isinstance(arg, Resource) or (
            isinstance(arg, np.ndarray) and parameter.kind == "global_buffer"
        ):
            return self._binder.encode(arg, title)
        if isinstance(arg, Local) and parameter.kind == "dynamic_shared_pointer":
            start = self.lds_bytes + -self.lds_bytes % parameter.pointee_alignment
            self.lds_bytes = start + int(arg.nbytes)
            return (start % (1 << 32)).to_bytes(4, "little")
        if arg is None and parameter.kind != "by_value":
            return bytes(parameter.size)
        wanted = _WANTED.get(parameter.kind, "bytes")
        raise TypeError(f"{title} of {self._kernel.name} takes {wanted}, not {type(arg).__name__}")
