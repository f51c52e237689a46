"""Fast-math flags, where all that they allow gives the same bits. So the oracle can ignore them."""

from typing import NamedTuple

from tests.random_programs.operations import FLOAT_ORDERS, call, makes
from tests.random_programs.values import I32, float_pattern, infinity, precision

_FLAGS = ("nnan", "ninf", "nsz", "arcp", "contract", "reassoc", "afn")


def _flags(s, choices=_FLAGS):
    share = s.pick(0.3, 0.7, 1, 1)
    return " ".join(flag for flag in choices if s.chance(share))


def _call(name, t, flags, count):
    return call(name, t, count).replace("call", f"call {flags}")


class _Term(NamedTuple):
    """A multiple of 2 ** -scale. With every sign made positive, it is at most `bound` of them."""

    text: str
    bound: int
    scale: int = 0


class _Formula:
    """Sums and products of numbers so small that no way to regroup or expand them ever rounds."""

    def __init__(self, s, inputs):
        self.s, self.t, self.code, self.terms = s, s.type, [], []
        n = I32.times(s.type.count)
        for index in range(inputs):
            bound = s.pick(1, 3, 7) if precision(s.type) < 24 else s.pick(3, 15, 255)
            self.code.append(f"$i{index} = srem {n} ${index}, {n.literal(bound + 1)}")
            self.add(f"sitofp {n} $i{index} to {s.type}", bound)

    def add(self, text, bound, scale=0):
        if bound < 1 << precision(self.t) and scale <= 6:
            self.code.append(f"$x{len(self.terms)} = {text.removeprefix('$r = ')}")
            self.terms.append(_Term(f"$x{len(self.terms)}", bound, scale))

    def literal(self, value):
        return self.t.literal(float_pattern(self.t, value))

    def term(self):
        s = self.s
        if s.chance(0.25):
            count, scale = s.pick(0, 1, 1, -1, 2, -2, 3, 4, 5), s.pick(0, 0, 1)
            return _Term(self.literal(count / 2**scale), max(abs(count), 1), scale)
        return s.pick(*self.terms, *self.terms[-2:] * 2)

    def grow(self):
        s, t, flags = self.s, self.t, _flags(self.s)
        a, b, c = self.term(), self.term(), self.term()
        product = _Term("", a.bound * b.bound, a.scale + b.scale)
        name = s.pick("fadd", "fadd", "fsub", "fmul", "fmul", "fdiv", "fneg", "fma", "other")
        if name in ("fadd", "fsub"):
            self.add(f"{name} {flags} {t} {a.text}, {b.text}", *_sum(a, b))
        elif name == "fmul":
            self.add(f"fmul {flags} {t} {a.text}, {b.text}", *product[1:])
        elif name == "fdiv":  # `afn` would allow any nearby quotient.
            divisor = self.literal(s.pick(2, -2, 4))
            text = f"fdiv {flags.replace('afn', '')} {t} {a.text}, {divisor}"
            self.add(text, a.bound * 2, a.scale + 2)
        elif name == "fneg":
            self.add(f"fneg {flags} {t} {a.text}", *a[1:])
        elif name == "fma":
            self.call(s.pick("fma", "fmuladd"), flags, (a, b, c), _sum(product, c))
        elif s.chance(0.3):
            self.call("fabs", flags, (a,), a[1:])
        else:
            self.call(s.pick("minnum", "maxnum", "minimum", "maximum"), flags, (a, b), _sum(a, b))

    def call(self, name, flags, terms, size):
        text = _call(name, self.t, flags, len(terms))
        for index, term in enumerate(terms):
            text = text.replace(f"${index}", term.text)
        self.add(text, *size)


def _sum(a, b):
    scale = max(a.scale, b.scale)
    return (a.bound << scale - a.scale) + (b.bound << scale - b.scale), scale


def _without_negative_zero(t, value):
    zero = t.literal(0)
    return f"$z = fcmp oeq {t} {value}, {zero}; $r = select {t.mask} $z, {t} {zero}, {t} {value}"


@makes("float", 10, needs="has_fast_math")
def exact_formula(s):
    formula = _Formula(s, inputs := s.pick(1, 2, 3))
    for _ in range(s.pick(2, 4, 8)):
        formula.grow()
    code = [*formula.code, _without_negative_zero(s.type, formula.terms[-1].text)]
    return s.operation("; ".join(code), *[I32.times(s.type.count)] * inputs)


@makes("float", 5, needs="has_fast_math")
def kept_promise(s):
    """The result with flags counts where they hold, and elsewhere its twin without them does."""
    t, flags = s.type, _flags(s, ("nnan", "ninf", "nsz"))
    name = s.pick("fadd", "fsub", "fmul", "fdiv", "minimum", "maximum", "select", "select")
    if name == "select":
        text = f"$c = fcmp {{0}} {s.pick(*FLOAT_ORDERS)} {t} $0, $1; "
        text += f"$r = select {{0}} {t.mask} $c, {t} {s.pick('$0', '$1')}, {t} {s.pick('$0', '$1')}"
    else:
        text = f"$r = {name} {{0}} {t} $0, $1" if name[0] == "f" else _call(name, t, "{0}", 2)
    twins = [
        text.format(flags).replace("$c", "$d").replace("$r", "$fast"),
        text.format("").replace("$r", "$plain"),
    ]
    code, finite = s.rng.sample(twins, 2), t.literal(infinity(t))
    for n, value in enumerate(("$0", "$1", "$plain")):
        code.append(f"$a{n} = call {t} @llvm.fabs.{t.suffix}({t} {value})")
        code.append(f"$f{n} = fcmp olt {t} $a{n}, {finite}")
    code += [f"$g = and {t.mask} $f0, $f1", f"$h = and {t.mask} $g, $f2"]
    code += [f"$v = select {t.mask} $h, {t} $fast, {t} $plain", _without_negative_zero(t, "$v")]
    return s.operation("; ".join(code), t, t)


@makes("float", 6, needs="has_fast_math")
def half_a_contract(s):
    """A product and a sum may fuse only if both allow it."""
    t, (first, second) = s.type, s.rng.sample(("contract", ""), 2)
    name, operands = s.pick("fadd", "fsub"), ", ".join(s.rng.sample(("$p", "$2"), 2))
    template = f"$p = fmul {first} {t} $0, $1; $r = {name} {second} {t} {operands}"
    return s.operation(template, t, t, t)
