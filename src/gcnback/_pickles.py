"""Pickles name their passes, because the rows of the pipeline differ between releases."""

from collections.abc import Iterable, Sequence
from typing import Any

from gcnback._passes import passes

# Release 0.1 pickled rows, and these were its passes.
_FIRST_PIPELINE = """
    read inline combine.1 infer-spaces.1 promote-allocas.1 infer-spaces.2 promote-allocas.2
    combine.2 simplify-cfg.1 rotate-loops combine.3 simplify-cfg.2 unroll-loops combine.4
    promote-arrays combine.5 simplify-cfg.3 separate-offsets combine.6 optimize-memory combine.7
    merge-accesses expand-arithmetic expand-atomics invariant-loads sink-loads combine.8
    serialize-calls normalize-cfg divergence combine.9 split-addresses legalize combine.10 select
    structurize fold-operands schedule settle-scc spill assign-registers lower shrink dual-issue
    waits hazards hints emit
"""


def _names(is_first_release: bool) -> Sequence[str]:
    return _FIRST_PIPELINE.split() if is_first_release else [entry.name for entry in passes()]


def skipped_passes(enabled: int, is_first_release: bool = False) -> list[str]:
    return [name for row, name in enumerate(_names(is_first_release)) if not enabled >> row & 1]


def enabled_rows(skipped: list[str]) -> int:
    return sum(
        1 << row
        for row, entry in enumerate(passes())
        if not (entry.optional and entry.name in skipped)
    )


def with_names(rows: Iterable[tuple[Any, ...]], is_first_release: bool = False) -> list[Any]:
    """Each tuple starts with a row of the pipeline, which becomes a name."""
    names = _names(is_first_release)
    return [(names[row], *rest) for row, *rest in rows]


def with_rows(named: Iterable[tuple[Any, ...]]) -> list[Any]:
    rows = {entry.name: row for row, entry in enumerate(passes())}
    return [(rows[name], *rest) for name, *rest in named if name in rows]
