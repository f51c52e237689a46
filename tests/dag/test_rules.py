"""Every rule of the combiner and the legalizer fires, and gives what it took.

The patterns come straight from the rule files. The compiled rule rewrites random instances of each,
and tests/dag/rules/semantics.py evaluates both sides.
"""

import math
import random

import pytest

from tests.dag.rules import semantics
from tests.dag.rules.instances import (
    CORE,
    GIVES_FLOAT,
    Instance,
    Misfit,
    is_well_formed,
    random_float,
    random_integer,
)
from tests.dag.rules.semantics import Row, Undefined, evaluate, ones, to_float, to_pattern
from tests.probes.rule_probe import fire
from tools.generators import rules as rule_files

FIRINGS = 12  # wanted of each rule
ATTEMPTS = 20_000  # allowed for its first; a tenth of that for the rest
SAMPLES = 24  # of the leaves, for each firing
TOLERANCES = {16: 2**-6, 32: 2**-18, 64: 2**-40}
PROCESSORS = (b"gfx942", b"gfx1100") * 2 + (b"gfx600",)
STAGES = {"combine": ("optimizing", "structured", "legal"), "legalize": ("legalizing",)}

# Shapes that a rule leaves to a matcher in Cython, and that chance would not come up with.
DEEPER_PATTERNS = """
rotate  (or (shl x #a) (lshr y #b))                             => x
rotate  (or (shl x a) (lshr x (sub #w a)))                      => x
rotate  (or (shl x (and a #m)) (lshr x (and (sub 0 a) #m)))     => x
rotate  (or (shl (shl x 1) (xor a #m)) (lshr y a))              => x
rotate  (or (shl x a) (lshr (lshr y 1) (sub #m a)))             => x
gather  (or:32 (and x 0xFF) (shl (and y 0xFF) 8))               => x
gather  (or:32 (ubfe x 8 #w) (shl (lshr y 24) 24))              => x
gather  (or:32 (and (lshr x #a) 0xFF00) (and y 0xFF00FF))       => x
gather  (or:32 (perm x y 0x0C0C0601) (shl (and z 0xFF00) 8))    => x
gather  (or:32 (and (fshr x y 24) 0xFFFF) (shl y 16))           => x
gather  (perm (lshr x 16) (and y #m) 0x05040100)                => x
gather  (perm (perm x y 0x000D0702) (shl x 8) 0x0C070402)       => x
"""
# A rule that looks for another node gets that built first, and then this instance of its pattern.
NEIGHBOURS = {
    "mirrored_product": "(freeze:32 (fmul x 3.0)) => (fmul:32 x -3.0)",
    "past_own_lane": "(freeze:32 (mbcnt_hi -1 (mbcnt_lo -1 0))) => (mbcnt_hi -1 (mbcnt_lo -1 x))",
}


def every_rule():
    for folder in STAGES:
        for path in sorted((CORE / "dag" / folder).glob("*.rules")):
            for rule in rule_files.read_rules(path):
                if folder != "combine" or rule.name not in ("rotate", "gather"):
                    yield pytest.param(rule, folder, id=f"{folder}-{path.stem}-{rule.name}")
    for line in DEEPER_PATTERNS.strip().splitlines():
        yield pytest.param(rule_files._parse(line), "combine", id=f"deeper-{line.split()[0]}")


def show(rows, index=-1):
    row = rows[index]
    operands = "".join(f" {show(rows, i)}" for i in row.operands)
    return f"({row.op}:{row.bits}[{row.imm:#x}]{f'/{row.flags}' * bool(row.flags)}{operands})"


def is_inexact(before, after):
    """Whether the rule may round differently."""
    loose = semantics.CONTRACT | semantics.AFN | semantics.ARCP | semantics.RELAXED
    approximates = any(row.op in semantics.APPROXIMATE for row in after)
    transcends = before[-1].op in ("fexp", "flog")
    gives_floats = before[-1].op.removeprefix("pk_") in GIVES_FLOAT
    return gives_floats and (approximates or transcends or before[-1].flags & loose)


def float_widths(rows):
    for row in rows:
        if row.op.removeprefix("pk_") in GIVES_FLOAT:
            yield row.bits // 2 if row.op.startswith("pk_") else row.bits


def random_memory(rng, rows, float_leaves, moderately):
    memory, earlier = rng.getrandbits(1 << 14), [row.imm for row in rows if row.op == "const"]
    for row in rows:
        if row.op not in ("argument", "parameter"):
            continue
        if row.imm not in float_leaves:
            value = random_integer(rng, row.bits, rng.choice((None, rows[-1].bits)), earlier)
        elif moderately:
            value = to_pattern(rng.randint(1, 20) / rng.choice((4, -4)), row.bits)
        else:
            value = random_float(rng, row.bits)
        earlier.append(value)
        memory = memory & ~(ones(row.bits) << 8 * row.imm) | value << 8 * row.imm
    return memory


def are_equal_floats(root, wanted, got, tolerance):
    shift, bits = (16, 32) if root.op == "to_bfloat" else (0, root.bits)
    a, b = to_float(wanted << shift, bits), to_float(got << shift, bits)
    if math.isnan(a) or math.isnan(b):
        return math.isnan(a) and math.isnan(b) and root.op not in ("fneg", "fabs", "copysign")
    if tolerance:
        return math.isclose(a, b, rel_tol=tolerance, abs_tol=tolerance)
    return a == b and root.flags & semantics.NSZ


def are_equal_pairs(root, wanted, got, inexact):
    if not root.op.startswith("pk_"):
        return False
    half = root._replace(op=root.op.removeprefix("pk_"), bits=root.bits // 2)
    parts = [[x >> shift & ones(half.bits) for x in (wanted, got)] for shift in (0, half.bits)]
    return all(a == b or are_equal_floats(half, a, b, inexact) for a, b in parts)


def canonical(root, value, flushes):
    """Only a canonicalize must flush. The rules may leave any other denormal as it is."""
    is_flushed = flushes and root.op == "canonicalize" and root.bits == 32
    return value & 1 << 31 if is_flushed and value & 0x7F800000 == 0 else value


def compare(rng, before, after, float_leaves, flushes):
    """Returns how many samples gave `before` a defined value."""
    root, inexact, defined = before[-1], is_inexact(before, after), 0
    tolerance = inexact and max(TOLERANCES[bits] for bits in float_widths(before))
    rewrite = f"{show(before)} => {show(after)}"
    assert after[-1].bits == root.bits, rewrite
    for row in after:
        assert is_well_formed(row, [after[i].bits for i in row.operands]), f"{row} in {rewrite}"
    for _ in range(SAMPLES):
        memory, junk = random_memory(rng, before, float_leaves, inexact), rng.getrandbits(512)
        try:
            wanted = evaluate(before, memory, junk, strictly=True)
            unspecified = wanted ^ evaluate(before, memory, ~junk, strictly=True)
        except Undefined:
            continue
        defined += 1
        got = canonical(after[-1], evaluate(after, memory, junk, strictly=False), flushes)
        wanted = canonical(root, wanted, flushes)
        if (got ^ wanted) & ~unspecified and not are_equal_pairs(root, wanted, got, inexact):
            leaves = [hex(evaluate([r], memory, 0, True)) for r in before if not r.operands]
            is_float = root.op in GIVES_FLOAT or root.op == "to_bfloat"
            assert is_float and are_equal_floats(root, wanted, got, tolerance), (
                f"{rewrite} gives {got:#x}, not {wanted:#x}, for the leaves {leaves}"
            )
    return defined


def check(rule, folder):
    rng, firings = random.Random(repr(rule.pattern)), 0
    terms = [rule.pattern]
    if rule.name in NEIGHBOURS:
        both = rule_files._parse(f"{rule.name} {NEIGHBOURS[rule.name]}")
        terms = [both.pattern, both.result]
    for attempt in range(ATTEMPTS):
        if firings == FIRINGS or (firings and attempt > ATTEMPTS // 10):
            break
        instance = Instance(rng)
        try:
            for term in terms:
                instance.build(term)
        except Misfit:
            continue
        processor, stage = rng.choice(PROCESSORS), rng.choice(STAGES[folder])
        flushes = rng.random() < 0.2
        fired = fire(instance.rows, processor, stage, flushes, changes_mode=attempt % 10 == 9)
        if fired and fired[0] == rule.name:
            before, after = ([Row(*row) for row in rows] for rows in fired[1:])
            firings += compare(rng, before, after, instance.float_leaves, flushes) > 0
    assert firings, f"{rule.name} never fired"


@pytest.mark.parametrize(("rule", "folder"), list(every_rule()))
def test_rule(rule, folder):
    check(rule, folder)


@pytest.mark.parametrize(
    "line",
    [
        "unguarded  (ashr x a)                  => (lshr x a)",
        "past_width (shl:32 (shl x #a) #b)      => (shl x (add #a #b))",
        "minus_zero (fadd x 0)                  => x",
        "not_a_nan  (fcmp[EQ] x x)              => 1",
        "wraps      (sext:64 (add:32 x y))      => (add (sext x) (sext y))",
        "junk       (zext:32 x:8)               => (anyext x)",
    ],
    ids=lambda line: line.split()[0],
)
def test_a_broken_rule_is_caught(line):
    rule, rng = rule_files._parse(line), random.Random(line)
    with pytest.raises(AssertionError, match=" gives "):
        for _ in range(10 * FIRINGS):
            instance = Instance(rng)
            try:
                root = instance.build(rule.pattern)
                result = instance.build(rule.result, instance.rows[root].bits)
            except Misfit:
                continue
            sides = instance.rows[: root + 1], instance.rows[: result + 1]
            compare(rng, *sides, instance.float_leaves, flushes=False)
