"""The one way into the core: checks the arguments, and turns its failures into public errors."""

from __future__ import annotations

import os

from gcnback._core import driver
from gcnback._core.support.errors import Refusal
from gcnback._errors import CompileError, InternalError, Unsupported, error_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    from gcnback._core.driver import Observer, Outcome
    from gcnback._passes import PassConfig

    Source: TypeAlias = str | bytes | bytearray | memoryview | os.PathLike[str]
    JobArguments: TypeAlias = tuple[Source, str, str, int, PassConfig | None, bool]

# A set of passes is an integer with a bit for each row of the pipeline.
_PASSES_AT_LEVEL = {
    level: sum(1 << row for row, entry in enumerate(driver.PIPELINE) if entry[2] <= level)
    for level in range(3)
}
_BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")  # bare, and in Apple's wrapper

WORKSPACES = driver.Workspaces()
FAILURES = (Refusal, driver.Fault)


class Job:
    """What to compile and how. Running it again gives the same bytes."""

    __slots__ = ("enabled", "features", "filename", "options", "target", "text", "triple", "verify")

    def __init__(
        self,
        source: Source,
        target: str,
        features: str,
        opt_level: int,
        config: PassConfig | None,
        fp_contract: bool = False,
        triple: str | None = None,
    ) -> None:
        self.filename: str | None = None
        if isinstance(source, str):
            self.text = source.encode("utf-8", "surrogatepass")
        elif isinstance(source, (bytes, bytearray, memoryview)):
            self.text = bytes(source)
        elif isinstance(source, os.PathLike):
            self.filename = os.fsdecode(source)
            with open(source, "rb") as file:
                self.text = file.read()
        else:
            raise TypeError(f"source must be str, bytes or a path, not {type(source).__name__}")
        self.target = _c_string("target", target)
        self.features = _c_string("features", features)
        if opt_level not in _PASSES_AT_LEVEL:
            raise ValueError(f"opt_level must be 0, 1 or 2, not {opt_level!r}")
        self.enabled = _PASSES_AT_LEVEL[opt_level]
        self.options: dict[str, int] | None = None
        self.triple = None if triple is None else _c_string("triple", triple)
        self.verify = False
        if config is not None:
            from gcnback._passes import settings

            disabled, self.options, self.verify = settings(config)
            self.enabled &= ~disabled
        if not isinstance(fp_contract, bool):
            raise TypeError(f"fp_contract must be True or False, not {fp_contract!r}")
        if fp_contract:
            self.options = {**(self.options or {}), "fp_contract": 1}

    def __getstate__(self) -> dict[str, Any]:
        from gcnback._pickles import skipped_passes

        state = {name: getattr(self, name) for name in self.__slots__}
        state["skipped"] = skipped_passes(state.pop("enabled"))
        return state

    def __setstate__(self, state: Any) -> None:
        from gcnback._pickles import enabled_rows, skipped_passes

        if isinstance(state, tuple):
            state = {"triple": None, **state[1]}
            state["skipped"] = skipped_passes(state.pop("enabled"), is_first_release=True)
        state = dict(state)
        self.enabled = enabled_rows(state.pop("skipped"))
        for name, value in state.items():
            setattr(self, name, value)

    def read_bitcode(self) -> None:
        """Afterwards `text` is text."""
        if self.text.startswith(_BITCODE_MAGIC):
            from gcnback._bitcode import disassemble

            self.text = disassemble(self.text, self.filename)

    def run(
        self,
        *,
        is_mir: bool = False,
        measure: bool = False,
        listing: bool = False,
        observed: int = 0,
        observer: Observer | None = None,
    ) -> Outcome:
        self.read_bitcode()
        try:
            return driver.run(
                self.text,
                self.target,
                self.features,
                self.enabled,
                self.options,
                self.verify,
                is_mir,
                measure,
                listing,
                observed,
                observer,
                self.triple,
                WORKSPACES,
            )
        except FAILURES as failure:
            raise self.error_for(failure) from failure.__cause__

    def error_for(self, failure: Refusal | driver.Fault) -> Exception:
        if isinstance(failure, Refusal):
            kind = Unsupported if failure.is_unsupported else CompileError
            return error_at(kind, str(failure), self.text, failure.position, self.filename)
        from gcnback import __version__

        return InternalError(
            f"{failure}\nThis is a bug in gcnback {__version__}. Please report it, with the "
            f"input, the target ({self.target.decode()}) and the options."
        )


def _c_string(name: str, value: str) -> bytes:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    if not value.isprintable():
        raise CompileError(f"{name} {value!r} holds a control character")
    return value.encode()
