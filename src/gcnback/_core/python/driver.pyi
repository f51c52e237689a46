import os
from collections.abc import Callable, Container, Iterable
from typing import Any, TypeAlias, final

from gcnback._core.python.libraries import Library
from gcnback._passes import PassConfig

Source: TypeAlias = str | bytes | bytearray | memoryview | os.PathLike[str]
Sources: TypeAlias = Source | list[Source] | tuple[Source, ...]
Libraries: TypeAlias = Iterable[Library | Source]
ArgumentRow: TypeAlias = tuple[bytes | None, int, int, int | None]
Fields: TypeAlias = tuple[tuple[str, Any], ...]
KernelRow: TypeAlias = tuple[
    bytes, int, int, int, int, int, int, int, int, list[ArgumentRow], Fields
]
PassRow: TypeAlias = tuple[int, int, int]
Outcome: TypeAlias = tuple[bytes, str | None, list[KernelRow], list[PassRow]]
Observer: TypeAlias = Callable[[int, str, str, Any], None]

def as_libraries(libraries: Libraries) -> tuple[Library, ...]: ...
def processors() -> list[dict[str, Any]]: ...

@final
class Workspaces: ...

@final
class Request:
    target: str
    features: str
    triple: str | None
    config: PassConfig | None
    filename: str | None
    def __init__(
        self,
        source: Sources,
        target: str,
        features: str,
        opt_level: int,
        config: PassConfig | None,
        fp_contract: bool,
        triple: str | None,
        libraries: Libraries = (),
        relocatable: bool = False,
        version: int | None = None,
        /,
    ) -> None: ...
    @property
    def text(self) -> bytes | None: ...
    @property
    def enabled(self) -> frozenset[int]: ...
    def run(
        self,
        measure: bool = False,
        *,
        listing: bool = False,
        is_mir: bool = False,
        only: Container[int] | None = None,
        stop: int | None = None,
        observed: Container[int] | None = None,
        observer: Observer | None = None,
    ) -> Outcome: ...
