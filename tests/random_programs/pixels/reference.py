"""What a shader must give, from running each quad in Python.

The four pixels run together until a branch parts them, and then alone to the end of that region. A
derivative is defined only while all four are together. None stands for an undefined value.
"""

import operator
from dataclasses import dataclass, field

from tests.random_programs.pixels.program import SLOTS, Region

FUEL = 5
VERTICES = (3, 5, 11)  # the values of the attribute
_OPERATORS = {"add": operator.add, "xor": operator.xor, "mul": operator.mul, "sub": operator.sub}


@dataclass
class Pixel:
    lane: int
    values: dict
    weights: tuple[int, int]  # of the second vertex and the third
    is_live: bool
    is_running: bool = True
    is_known: bool = True  # false once a live pixel has gone by an undefined condition
    fuel: int = FUEL
    memory: list = field(default_factory=lambda: [0] * SLOTS)
    unsure: set = field(default_factory=set)  # the slots that it did not write, being a helper

    def value(self, operand):
        return self.values[operand] if type(operand) is str else operand

    def holds(self, condition):
        value = self.values[condition.variable]
        if value is None:
            self.is_running, self.is_known = False, not self.is_live
        return value is not None and value & 7 < condition.limit


def _apply(kind, a, b):
    return None if a is None or b is None else _OPERATORS[kind](a, b) % 2**32


def _access(pixel, kind, slot, source):
    old = None if slot in pixel.unsure else pixel.memory[slot]
    if kind == "load":
        return old
    if not pixel.is_live:
        pixel.unsure.add(slot)
        return None
    new = pixel.values[source]
    pixel.memory[slot] = new if kind == "store" else _apply("add", old, new)
    return old


def _result(pixel, statement, together):
    kind, (first, second) = statement.kind, statement.operands
    if kind in _OPERATORS:
        return _apply(kind, pixel.value(first), pixel.value(second))
    if kind in ("store", "load", "atomic"):
        return _access(pixel, kind, first, second)
    value = pixel.values[first]
    if kind in ("dpp", "swizzle"):
        other = together[pixel.lane % 4 ^ second].values[first] if len(together) == 4 else None
        return _apply("sub", other, value)
    if kind == "wave":
        return _apply("mul", value, second + 1)
    if kind == "interpolate":
        steps = (
            w * (vertex - VERTICES[0])
            for w, vertex in zip(pixel.weights, VERTICES[1:], strict=True)
        )
        return _apply("add", value, VERTICES[0] + sum(steps))
    return _apply("add", value, 7 * (pixel.lane ^ second) if kind == "strict" else pixel.is_live)


def _execute(statement, pixels):
    if type(statement) is Region:
        run(statement, pixels)
    elif statement.kind in ("kill", "demote"):
        for pixel in pixels:
            if not pixel.holds(*statement.operands):
                pixel.is_live = False
                pixel.is_running &= statement.kind == "demote"
    else:
        results = [_result(pixel, statement, pixels) for pixel in pixels]
        for pixel, result in zip(pixels, results, strict=True):
            pixel.values[statement.result] = result


def _target(pixel, block, index):
    if not block.targets:
        pixel.is_live = pixel.is_running = False
        return None
    if block.condition is None:
        return block.targets[0]
    is_taken = pixel.holds(block.condition)
    if block.targets[0] <= index:
        is_taken &= pixel.fuel > 0
        pixel.fuel -= is_taken
    return block.targets[not is_taken]


def run(region, pixels, index=0):
    while pixels and index < len(region.blocks):
        block = region.blocks[index]
        for statement in block.statements:
            _execute(statement, pixels)
            pixels = [pixel for pixel in pixels if pixel.is_running]
        routes = [(pixel, _target(pixel, block, index)) for pixel in pixels]
        routes = [(pixel, target) for pixel, target in routes if pixel.is_running]
        if len({target for _, target in routes}) != 1:
            for pixel, target in routes:
                run(region, [pixel], target)
            return
        pixels, index = [pixel for pixel, _ in routes], routes[0][1]
