from typing import Literal, TypeAlias

# The operation, width, operands (as indices of earlier rows), immediate and flags.
Row: TypeAlias = tuple[str, int, tuple[int, ...], int, int]
Stage: TypeAlias = Literal["optimizing", "structured", "legalizing", "legal"]

def fire(
    rows: list[Row], processor: bytes, stage: Stage, flushes_f32: bool
) -> tuple[str, list[Row], list[Row]] | None: ...
