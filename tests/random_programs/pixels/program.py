"""A shader is a region: any CFG with one entry and one exit. Its statements may be regions too."""

from typing import NamedTuple

# Variables that any statement may set; one that is computed only from values which are the same
# in each quad; and one, likewise, for the wave. Control flow may still make those two differ.
VARYING, OF_QUAD, OF_WAVE = ("a", "b", "c", "d"), "q", "u"
VARIABLES = (*VARYING, OF_QUAD, OF_WAVE)
SLOTS = 4  # the words of memory that each pixel owns
_COMPUTING = ("dpp", "swizzle", "live", "strict", "wave", "interpolate")
_KINDS = ("kill", "demote", "store", "load", "atomic", *_COMPUTING)


class Condition(NamedTuple):
    """variable & 7 < limit"""

    variable: str
    limit: int


class Statement(NamedTuple):
    kind: str
    result: str | None
    operands: tuple  # variables, constants and Conditions


class Block(NamedTuple):
    """It goes to the first target if there is one, or if the condition holds; with none, it kills.

    A first target that is not a later block is taken only while the pixel has fuel, and uses some.
    """

    statements: tuple
    targets: tuple[int, ...]
    condition: Condition | None = None


class Region(NamedTuple):
    blocks: tuple[Block, ...]  # the exit is the target one past the last


def _condition(rng, limits):
    variable = rng.choice((rng.choice(VARYING), OF_QUAD, OF_QUAD, OF_WAVE))
    return Condition(variable, rng.choice(limits))


def _arithmetic(rng):
    result = rng.choice(VARIABLES)
    sources = {OF_QUAD: (OF_QUAD, OF_WAVE), OF_WAVE: (OF_WAVE,)}.get(result, VARIABLES)
    other = rng.choice((rng.choice(sources), rng.randrange(1, 100)))
    return Statement(rng.choice(("add", "add", "xor", "mul")), result, (result, other))


def _statement(rng, weights, depth):
    kind = rng.choices(list(weights), weights.values())[0]
    result, source = rng.choice(VARYING), rng.choice(VARYING)
    if kind == "region" and depth:
        return _region(rng, weights, depth - 1)
    if kind in ("kill", "demote"):
        return Statement(kind, None, (_condition(rng, (0, 4, 6, 7, 7, 7, 7, 8)),))
    if kind in ("store", "load", "atomic"):
        return Statement(kind, None if kind == "store" else result, (rng.randrange(SLOTS), source))
    if kind in _COMPUTING:
        return Statement(kind, result, (source, rng.randrange(1, 4)))
    return _arithmetic(rng)


def _block(rng, weights, depth, index, count):
    statements = tuple(_statement(rng, weights, depth) for _ in range(rng.randrange(4)))
    later = rng.randrange(index + 1, count + 1)
    if index and rng.random() < 0.03 * weights["kill"]:
        return Block(statements, ())
    if rng.random() < 0.3:
        return Block(statements, (later,))
    targets = [index + 1, later] if later > index + 1 else [rng.randrange(index + 1), later]
    if targets[0] > index:
        rng.shuffle(targets)
    return Block(statements, tuple(targets), _condition(rng, range(1, 8)))


def _region(rng, weights, depth):
    count = rng.choice((1, 2, 2, 3, 4, 6))
    return Region(tuple(_block(rng, weights, depth, index, count) for index in range(count)))


def generate(rng):
    """Each shader lacks some kinds of statement, since what is absent changes the code too."""
    weights = {kind: rng.choice((0, 0, 1, 2)) for kind in _KINDS} | {"arithmetic": 4, "region": 3}
    weights[rng.choice(("kill", "demote"))] += 1
    weights["dpp"] += rng.random() < 0.7
    statements = tuple(
        _statement(rng, weights | {"region": 8}, 2) for _ in range(rng.randint(2, 6))
    )
    return Region((Block(statements, (1,)),))


def smaller(region):
    """Each region that lacks one statement, or one side of a branch."""
    for i, block in enumerate(region.blocks):
        for simpler in _simpler(block, i):
            yield Region((*region.blocks[:i], simpler, *region.blocks[i + 1 :]))


def _simpler(block, index):
    for i, statement in enumerate(block.statements):
        before, after = block.statements[:i], block.statements[i + 1 :]
        yield block._replace(statements=before + after)
        if type(statement) is Region:
            if len(statement.blocks) > 1 or statement.blocks[0].targets != (1,):
                inside = tuple(s for inner in statement.blocks for s in inner.statements)
                yield block._replace(statements=before + inside + after)
            for inner in smaller(statement):
                yield block._replace(statements=(*before, inner, *after))
    if block.condition:
        yield from (Block(block.statements, (to,)) for to in block.targets if to > index)
