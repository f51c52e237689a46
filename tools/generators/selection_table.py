"""Reads mir/select/nodes.table, which describes its own syntax."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Treatment:
    """Of one operation."""

    traits: list[str] = field(default_factory=list)
    handlers: list[tuple[str, str]] = field(default_factory=list)  # each with its condition, or ""


def read_treatments(core: Path) -> dict[str, Treatment]:
    treatments: dict[str, Treatment] = defaultdict(Treatment)
    text = (core / "mir/select/nodes.table").read_text(encoding="utf-8")
    for line in text.replace("\n    ", " ").splitlines():
        if not line or line.startswith("#"):
            continue
        ops, arrow, action = line.partition("=>")
        ops, _, traits = ops.partition("[")
        handler, _, condition = action.strip().partition(" if ")
        for op in ops.split():
            treatments[op].traits += traits.rstrip("] ").split()
            if arrow:
                treatments[op].handlers.append((handler, condition))
    return treatments
