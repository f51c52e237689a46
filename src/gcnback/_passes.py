"""The list of passes, and how users configure them."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType
from typing import Any, Literal

from gcnback._core.python import pipeline


@dataclass(frozen=True, slots=True, kw_only=True)
class PassOption:
    """An integer that tunes a pass."""

    name: str
    description: str
    default: int
    values: range


@dataclass(frozen=True, slots=True, kw_only=True)
class Pass:
    """One step of the pipeline."""

    name: str
    """A pass that recurs is numbered: `combine.1`, `combine.2`. Plain `combine` names them all."""
    description: str
    optional: bool
    opt_level: int
    """The lowest level at which it runs."""
    output: Literal["dag", "mir", "code"]
    options: tuple[PassOption, ...]


@cache
def passes() -> tuple[Pass, ...]:
    """Every pass, in the order in which they run."""
    return tuple(
        Pass(
            name=label,
            description=description,
            optional=level > 0,
            opt_level=level,
            output=output,
            options=_options_of(name),
        )
        for name, label, description, level, output in pipeline.rows()
    )


def _options_of(name: str) -> tuple[PassOption, ...]:
    return tuple(
        PassOption(name=key, description=text, default=default, values=range(most + 1))
        for owner, key, text, default, most in pipeline.options()
        if owner == name
    )


def pass_set(
    names: str | Iterable[str], among: Iterable[Pass], kind: str = "a pass"
) -> frozenset[int]:
    """The rows of the pipeline that are named. Every name must be `among` these."""
    labels = {entry.name for entry in among}
    allowed = {row for row, entry in enumerate(passes()) if entry.name in labels}
    listed = [names] if isinstance(names, str) else names
    return frozenset(row for name in listed for row in pipeline.rows_named(name, allowed, kind))


def _checked_option(name: str, value: int) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    pipeline.check_option(name, operator.index(value))
    return operator.index(value)


class PassConfig:
    """Turns optional passes off, sets pass options, and verifies the IR after each pass.

    It is checked once, when made: an unknown name raises a ValueError that lists the valid ones.
    """

    __slots__ = ("_disable", "_options", "_settings", "_verify")

    def __init__(
        self,
        *,
        disable: str | Iterable[str] = (),
        options: Mapping[str, int] | None = None,
        verify: bool = False,
    ) -> None:
        self._disable = frozenset([disable] if isinstance(disable, str) else disable)
        optional = (entry for entry in passes() if entry.optional)
        pass_set(self._disable, optional, "an optional pass")
        self._options = {key: _checked_option(key, value) for key, value in (options or {}).items()}
        self._verify = bool(verify)
        values = ",".join(f"{name}={value}" for name, value in self._options.items())
        self._settings = ",".join(self._disable), values, self._verify  # The driver reads these.

    @property
    def disable(self) -> frozenset[str]:
        return self._disable

    @property
    def options(self) -> Mapping[str, int]:
        return MappingProxyType(self._options)

    @property
    def verify(self) -> bool:
        return self._verify

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PassConfig) and self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return f"PassConfig({', '.join(f'{k}={v!r}' for k, v in self.__getstate__().items())})"

    # A pickle holds names, not rows of the pipeline, which differ between releases.
    def __getstate__(self) -> dict[str, Any]:
        options = dict(sorted(self._options.items()))
        return {"disable": sorted(self._disable), "options": options, "verify": self._verify}

    def __setstate__(self, state: dict[str, Any]) -> None:
        PassConfig.__init__(self, **state)
