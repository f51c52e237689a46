"""How many registers MIR needs at each instruction."""

from collections.abc import Iterable, Sequence

from gcnback.views import Instruction, MirBlock, MirSnapshot, Operand, Value

_PHIS = ("p_phi", "p_linear_phi")
_LINEAR_BANKS = ("sgpr", "wave_vgpr", "scc")


def pressure(snapshot: MirSnapshot) -> list[tuple[int, int]]:
    """For each instruction, the most vector and scalar dwords live at its start or its end."""
    blocks = snapshot.blocks
    live_out = _live_out(blocks)
    found: list[tuple[int, int]] = []
    for block in blocks:
        live, backwards = live_out[block.index], []
        for instruction in reversed(block.instructions):
            live |= _values(instruction.defs)
            at_end = _dwords(live)
            _step_back(live, instruction)
            at_start = _dwords(live)
            backwards.append((max(at_start[0], at_end[0]), max(at_start[1], at_end[1])))
        found += reversed(backwards)
    return found


def _dwords(live: set[Value]) -> tuple[int, int]:
    vector = sum(value.dwords for value in live if value.bank not in ("sgpr", "scc"))
    return vector, sum(value.dwords for value in live if value.bank == "sgpr")


def _values(operands: Iterable[Operand]) -> set[Value]:
    return {operand.value for operand in operands if operand.value is not None}


def _step_back(live: set[Value], instruction: Instruction) -> None:
    live -= _values(instruction.defs)
    if instruction.opcode not in _PHIS:  # a phi reads on its edges
        live |= _values(instruction.uses)


def _live_out(blocks: Sequence[MirBlock]) -> dict[int, set[Value]]:
    """Walks back from each use. A lane's values follow logical edges, the wave's linear ones."""
    by_index = {block.index: block for block in blocks}
    has_linear_edges = any(block.linear_predecessors for block in blocks)
    live_out: dict[int, set[Value]] = {block.index: set() for block in blocks}
    defined = {b.index: _values(d for i in b.instructions for d in i.defs) for b in blocks}

    def predecessors(block: MirBlock, is_linear: bool) -> tuple[int, ...]:
        is_linear &= has_linear_edges
        return block.linear_predecessors if is_linear else block.logical_predecessors

    work: list[tuple[Value, int]] = []
    for block in blocks:
        for instruction in block.instructions:
            if instruction.opcode in _PHIS:
                edges = predecessors(block, instruction.opcode == "p_linear_phi")
                incoming = zip(instruction.uses, edges, strict=False)
                work += [(use.value, edge) for use, edge in incoming if use.value is not None]
                continue
            for value in _values(instruction.uses) - defined[block.index]:
                work += [(value, p) for p in predecessors(block, value.bank in _LINEAR_BANKS)]
    while work:
        value, index = work.pop()
        if value not in live_out[index]:
            live_out[index].add(value)
            if value not in defined[index]:
                edges = predecessors(by_index[index], value.bank in _LINEAR_BANKS)
                work += [(value, edge) for edge in edges]
    return live_out
