"""The loops of a CFG, which is a mapping from each block to its successors."""

from typing import NamedTuple


class Loop(NamedTuple):
    blocks: set
    nest: list  # its header, and then as from `loop_nest`


def _postorder(block, cfg, seen):
    for target in cfg[block]:
        if target not in seen:
            seen.add(target)
            yield from _postorder(target, cfg, seen)
    yield block


def _reached(block, cfg, within):
    seen, pending = set(), [block]
    while pending:
        fresh = within.intersection(cfg[pending.pop()]) - seen
        seen |= fresh
        pending += fresh
    return seen


def _nest(order, predecessors):
    nest, left = [], set(order)
    for block in order:
        if block not in left:
            continue
        # In reverse postorder, only the rest of its loop can still reach a block.
        if cycle := _reached(block, predecessors, left):
            rest = [other for other in order if other in cycle and other != block]
            nest.append(Loop(cycle, [block, *_nest(rest, predecessors)]))
        else:
            nest.append(block)
        left -= cycle | {block}
    return nest


def loop_nest(entry, cfg):
    """The reachable blocks and outermost Loops, each after all that lead to it."""
    order = list(_postorder(entry, cfg, {entry}))[::-1]
    predecessors = {block: [] for block in order}
    for block in order:
        for target in cfg[block]:
            predecessors[target].append(block)
    return _nest(order, predecessors)


def is_reducible(entry, cfg):
    """Whether every loop is entered at its header alone."""
    reachable, pending = _reached(entry, cfg, set(cfg)) | {entry}, loop_nest(entry, cfg)
    for loop in pending:
        if type(loop) is Loop:
            inside = loop.blocks - {loop.nest[0]}
            if any(inside.intersection(cfg[block]) for block in reachable - loop.blocks):
                return False
            pending += loop.nest
    return True
