from collections.abc import Callable
from typing import Any, Literal, TypeAlias, final

ArgumentRow: TypeAlias = tuple[bytes | None, int, int, int | None]
Fields: TypeAlias = tuple[tuple[str, Any], ...]
KernelRow: TypeAlias = tuple[
    bytes, int, int, int, int, int, int, int, int, list[ArgumentRow], Fields
]
PassRow: TypeAlias = tuple[int, int, int]
Outcome: TypeAlias = tuple[bytes, str | None, list[KernelRow], list[PassRow]]
Observer: TypeAlias = Callable[[int, str, str, Any], None]

PIPELINE: tuple[tuple[str, str, int, Literal["dag", "mir", "code"]], ...]
DEFAULTS: dict[str, int]

@final
class Workspaces: ...

class Fault(Exception): ...

def processors() -> list[dict[str, Any]]: ...
def run(
    text: bytes,
    processor: bytes,
    features: bytes,
    enabled: int,
    options: dict[str, int] | None,
    verify: bool,
    is_mir: bool,
    measure: bool,
    listing: bool,
    observed: int,
    observer: Observer | None,
    triple: bytes | None,
    workspaces: Workspaces,
    /,
) -> Outcome: ...
def run_plain(
    source: object, target: object, features: object, fp_contract: object, workspaces: Workspaces, /
) -> Outcome | None: ...
