"""Makes random expressions that fit a rule's pattern, and knows which are well formed."""

import math
import re
from pathlib import Path

from tests.dag.rules import semantics
from tests.dag.rules.semantics import FLAT, LDS, PRIVATE, WRAPPING, Row, ones, to_pattern

CORE = Path(__file__).parents[3] / "src" / "gcnback" / "_core"
LEAF_STRIDE = 64  # bytes

_FLOAT_WIDTHS = (16, 32, 64)
_WIDTHS = (1, 8, 16, 24, 32, 32, 32, 32, 33, 64, 64, 64, 96, 128)
_PREDICATES = {
    "LT": 1,
    "EQ": 2,
    "LE": 3,
    "GT": 4,
    "NE": 5,
    "GE": 6,
    "ORDERED": 7,
    "UNORDERED": 8,
    "SIGNED": 16,
}
_FLOAT_FLAGS = (0, 0, 0, semantics.NSZ, semantics.CONTRACT, semantics.AFN | semantics.ARCP)
_FLOAT_FLAGS += (semantics.RELAXED | semantics.CONTRACT,)
_FLOATS = (0.0, 1.0, 2.0, 0.5, 0.25, 1.5, 2.5, 3.0, 1 / 3, 1000.1, 2.0**31, math.inf, math.nan)

_TABLE = (CORE / "dag" / "ops.table").read_text(encoding="utf-8")
_SHAPES = dict(re.findall(r"(?m)^(\w+) +(\S+)", _TABLE))

GIVES_FLOAT = {*semantics.FLOAT, "fma", "fneg", "fabs", "copysign", "ldexp", "sitofp", "uitofp"}
TAKES_FLOAT = GIVES_FLOAT - {"sitofp", "uitofp"}
TAKES_FLOAT |= {"fcmp", "fptosi", "fptoui", "to_bfloat", "frexp_exp"}


class Misfit(Exception):
    """The random choices contradict each other."""


def _shape(op):
    """The letters of the operands, and the width of the result if it is fixed."""
    operands, _, result = _SHAPES[op].partition(">")
    return operands.strip("-"), 16 if op == "to_bfloat" else {"1": 1, "i": 32}.get(result)


def is_well_formed(row, widths):
    op, bits = row.op, row.bits
    letters, result = _shape(op)
    if op == "concat":
        return sum(widths) == bits
    if op == "machine":
        return True
    if len(letters) != len(widths) or result not in (None, bits):
        return False
    wanted = {"w": bits, "1": 1, "i": 32, "x": widths[0] if widths else 0}
    if any(wanted.get(letter, w) != w for letter, w in zip(letters, widths, strict=True)):
        return False
    if op in GIVES_FLOAT and bits not in _FLOAT_WIDTHS:
        return False
    if op in TAKES_FLOAT and widths[0] not in _FLOAT_WIDTHS:
        return False
    match op:
        case "const":
            return bits <= 64
        case "extract":
            return row.imm + bits <= widths[0]
        case "zext" | "sext" | "anyext" | "fpext":
            return widths[0] < bits
        case "fptrunc" | "to_bfloat":
            return widths[0] > bits
        case "index_read" | "index_write":
            element = bits if op == "index_read" else widths[2]
            return element % 32 == widths[0] % 32 == 0 and element < widths[0]
        case "bswap":
            return bits % 16 == 0
        case "ptr_add":
            return bits in (32, 64)
        case "mad_u64" | "mad_i64":
            return bits == 64
        case "space_cast":
            sizes = [32 if space in (LDS, PRIVATE) else 64 for space in divmod(row.imm, 256)]
            return sizes == [bits, widths[0]]
    return True


def random_integer(rng, bits, context=None, earlier=()):
    """Favours what rules ask for: amounts near the width `context`, masks, and earlier values."""
    width = context or bits
    k, other = rng.randint(0, bits), rng.choice(earlier or [1])
    small = (0, 1, 2, width, width - 1, rng.randint(0, width), rng.randint(0, width + 8))
    masks = (-1, ones(k), ones(k), ~ones(k), 1 << k, 1 << bits - 1, ones(bits - 1))
    related = (other, ~other, width - other, ones(k) << other % bits)
    rest = (-rng.randint(1, 9), rng.getrandbits(bits), rng.getrandbits(k), -rng.getrandbits(k))
    return rng.choice(rng.choice((small, small, masks, related, rest))) & ones(bits)


def random_float(rng, bits):
    sign = rng.getrandbits(1) << bits - 1
    near = to_pattern(rng.choice(_FLOATS), bits) + rng.choice((0, 0, 0, 1, -1))
    spread = to_pattern(rng.random() * 2.0 ** rng.randint(-30, 70), bits)
    return sign ^ rng.choice((near, near, spread, random_integer(rng, bits))) & ones(bits)


class Instance:
    """`rows` is what has been built. Later terms reuse the names that earlier ones bound."""

    def __init__(self, rng):
        self.rng, self.rows, self.bound, self.constants = rng, [], {}, []
        self.leaf_ops = rng.choice((["argument"], ["parameter"], ["argument", "parameter"]))
        self.plain = rng.choice((0.2, 0.6, 1.0))  # the chance that a variable is a leaf
        self.float_flags = rng.choice(_FLOAT_FLAGS)
        self.float_leaves = set()  # their offsets

    def build(self, term, bits=None, is_float=False, context=None):
        """The index of the term's row."""
        bits = bits or self._width_of(term) or self.rng.choice(_WIDTHS)
        if term.width and str(bits) not in term.width.split("/"):
            raise Misfit
        if term.operands is not None:
            index = self._operation(term, bits)
        elif term.head in self.bound:
            index = self.bound[term.head]
        elif term.is_variable:
            index = self.bound[term.head] = self._variable(bits, is_float)
        elif term.head[0] == "#":
            index = self.bound[term.head] = self._constant(bits, is_float, context)
        else:
            index = self._literal(term.head, bits)
        if self.rows[index].bits != bits:
            raise Misfit
        return index

    def _add(self, op, bits, *operands, imm=0):
        flags = self.float_flags if op.removeprefix("pk_") in GIVES_FLOAT else 0
        if op in WRAPPING:
            flags = self.rng.choice((0, 0, 0, semantics.NSW, semantics.NSW, semantics.NUW))
        row = Row(op, bits, operands, imm, flags)
        if not is_well_formed(row, [self.rows[i].bits for i in operands]):
            raise Misfit
        self.rows.append(row)
        return len(self.rows) - 1

    def _width_of(self, term):
        """What the term itself says of its width, or None."""
        if term.width:
            return int(self.rng.choice(term.width.split("/")))
        if term.operands is None:
            return self.rows[self.bound[term.head]].bits if term.head in self.bound else None
        letters, result = _shape(term.head)
        same = [o for letter, o in zip(letters, term.operands, strict=False) if letter == "w"]
        usual = self.rng.choice(_FLOAT_WIDTHS) if term.head in GIVES_FLOAT else None
        return result or next(filter(None, map(self._width_of, same)), usual)

    def _operand_widths(self, term, bits):
        op, own = term.head, [self._width_of(operand) for operand in term.operands]
        if op == "concat":
            first = own[0] or bits - (own[1] or bits // 2)
            if not 0 < first < bits:
                raise Misfit
            return [first, bits - first]
        if op == "index_write":
            return [bits, 32, self.rng.choice((32, 64))]
        choices = _FLOAT_WIDTHS if op in TAKES_FLOAT else _WIDTHS
        if op.endswith("ext"):
            choices = [w for w in choices if w < bits]
        elif op in ("extract", "fptrunc"):
            choices = [w for w in choices if w > bits]
        letters = _shape(op)[0]
        stated = [w for letter, w in zip(letters, own, strict=True) if w and letter in "x?"]
        free = stated[0] if stated else self.rng.choice(choices or [bits])
        return [{"w": bits, "1": 1, "i": 32}.get(letter, free) for letter in letters]

    def _immediate(self, term, bits, widths):
        if term.imm and not term.imm.islower():
            return eval(term.imm, dict(_PREDICATES))
        room = max(widths[0] - bits, 0) if widths else 0
        choices = {
            "icmp": [*range(8), *(semantics.SIGNED + p for p in (1, 3, 4, 6))],
            "fcmp": range(16),
            "extract": (0, room, room // 2, room & ~15, self.rng.randint(0, room)),
            "space_cast": [s << shift | FLAT for s in (1, LDS, PRIVATE) for shift in (0, 8)],
            "argument": range(8),
        }
        imm = self.rng.choice(choices.get(term.head, [0]))
        return self.bound.setdefault(f"[{term.imm}]", imm) if term.imm else imm

    def _operation(self, term, bits):
        widths = self._operand_widths(term, bits)
        takes_floats = term.head in TAKES_FLOAT or term.head.startswith("pk_")
        operands = [
            self.build(operand, width, takes_floats and width == widths[0], bits)
            for operand, width in zip(term.operands, widths, strict=True)
        ]
        return self._add(term.head, bits, *operands, imm=self._immediate(term, bits, widths))

    def _literal(self, text, bits):
        if "." in text and bits not in _FLOAT_WIDTHS:
            raise Misfit
        value = to_pattern(float(text), bits) if "." in text else int(text, 0) & ones(bits)
        return self._add("const", bits, imm=value)

    def _constant(self, bits, is_float=False, context=None):
        value = random_integer(self.rng, bits, context, self.constants)
        if is_float and bits in _FLOAT_WIDTHS:
            value = random_float(self.rng, bits)
        self.constants.append(value)
        return self._add("const", bits, imm=value)

    def _leaf(self, bits, is_float):
        offset = LEAF_STRIDE * len(self.rows)
        if is_float:
            self.float_leaves.add(offset)
        return self._add(self.rng.choice(self.leaf_ops), bits, imm=offset)

    def _variable(self, bits, is_float=False):
        """Often an expression itself, so that bits are known of it or it can be simplified."""
        rng = self.rng
        if rng.random() < self.plain:
            return self._leaf(bits, is_float)
        if is_float:
            return self._add("fmul", bits, self._leaf(bits, True), self._literal("1.5", bits))
        op = rng.choice(("and", "and", "or", "xor", "add", "mul", "shl", "lshr", "ashr", "ext"))
        if bits > 64 or (op == "ext" and bits > 1):
            narrow = rng.choice([w for w in _WIDTHS if w < bits])
            return self._add(rng.choice(("zext", "sext")), bits, self._variable(narrow))
        if op == "ext" or rng.random() < 0.1:
            return self._constant(bits)
        operand = self._variable(bits)
        return self._add(op, bits, operand, self._constant(32 if "sh" in op else bits, False, bits))
