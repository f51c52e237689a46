"""The processors that gcnback compiles for."""

from dataclasses import dataclass
from functools import cache

from gcnback._core.python import driver


@dataclass(frozen=True, slots=True, kw_only=True)
class Processor:
    """A value for `target`."""

    name: str
    architecture: str
    """Such as `CDNA 3`."""
    wave_sizes: tuple[int, ...]
    """The default comes first."""
    features: tuple[str, ...]
    """Those of `cumode`, `sramecc` and `xnack` that can be set."""
    lds_limit: int
    """The most bytes of LDS for a workgroup."""


@cache
def processors() -> tuple[Processor, ...]:
    """Every processor that gcnback compiles for."""
    return tuple(Processor(**fields) for fields in driver.processors())
