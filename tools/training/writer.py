"""Writes the body of a function: arithmetic by chance, and the usual shapes of control flow."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from random import Random

BITS = {"half": 16, "float": 32, "double": 64, "i8": 8, "i16": 16, "i32": 32, "i64": 64}

# By weight. Each step's result is the next one's {a}, and {x} is the first one's. {b} and {c} are
# other values, {k} is a constant, {s} a shift and {f} the flags. Of the type {t}, {m} is the name
# in an intrinsic's and {p} the type of a comparison.
Recipes = dict[str, int]
FLOAT_RECIPES: Recipes = {
    "fmul {f} {t} {a}, {b}": 10,
    "fadd {f} {t} {a}, {b}": 8,
    "fmul {f} {t} {a}, {k}; fadd {f} {t} {a}, {b}": 10,
    "fmul {f} {t} {a}, {b}; fadd {f} {t} {a}, {k}": 8,
    "fsub {f} {t} {k}, {a}": 3,
    "fneg {t} {a}": 1,
    "fdiv {f} {t} {k}, {a}": 2,
    "fcmp {f} olt {t} {a}, {b}; select {p} {a}, {t} {b}, {t} {x}": 3,
    "fcmp {f} une {t} {a}, {k}; select {p} {a}, {t} {x}, {t} {k}": 3,
    "call {t} @llvm.fmuladd.{m}({t} {a}, {t} {b}, {t} {k})": 4,
    "call {t} @llvm.fma.{m}({t} {a}, {t} {b}, {t} {c})": 2,
    "call {t} @llvm.fabs.{m}({t} {a})": 2,
    "call {t} @llvm.maxnum.{m}({t} {a}, {t} {b})": 2,
    "call {f} {t} @llvm.sqrt.{m}({t} {a})": 1,
    "call {t} @llvm.trunc.{m}({t} {a})": 1,
}
SINGLE_RECIPES: Recipes = FLOAT_RECIPES | {
    "call {f} float @llvm.exp2.f32(float {a})": 3,
    "call {f} float @llvm.log2.f32(float {a})": 1,
    "bitcast float {a} to i32; and i32 {a}, 8388607; or i32 {a}, 1056964608;"
    "bitcast i32 {a} to float": 2,
    "fptosi float {a} to i32; add nsw i32 {a}, 127; shl i32 {a}, 23; bitcast i32 {a} to float": 1,
    "bitcast float {a} to i32; ashr i32 {a}, 23; sitofp i32 {a} to float": 1,
}
INTEGER_RECIPES: Recipes = {
    "add {t} {a}, {b}": 8,
    "add nsw {t} {a}, {k}": 6,
    "sub {t} {a}, {b}": 2,
    "mul {t} {a}, {b}": 2,
    "mul nsw {t} {a}, {k}": 2,
    "xor {t} {a}, {b}": 8,
    "or {t} {a}, {b}": 3,
    "and {t} {a}, {k}": 5,
    "xor {t} {a}, {k}; and {t} {a}, {b}": 2,
    "shl {t} {a}, {s}": 4,
    "lshr {t} {a}, {s}; and {t} {a}, {k}": 4,
    "ashr {t} {a}, {s}": 2,
    "shl {t} {a}, {b}": 1,
    "sdiv {t} {a}, {k}": 1,
    "icmp slt {t} {a}, {b}; select {p} {a}, {t} {x}, {t} {c}": 3,
    "icmp eq {t} {a}, {k}; select {p} {a}, {t} {k}, {t} {b}": 3,
    "icmp ugt {t} {a}, {k}; zext {p} {a} to {t}": 1,
    "call {t} @llvm.fshl.{m}({t} {a}, {t} {a}, {t} {s})": 4,
    "call {t} @llvm.umin.{m}({t} {a}, {t} {b})": 1,
    "call {t} @llvm.smax.{m}({t} {a}, {t} {b})": 1,
    "call {t} @llvm.ctpop.{m}({t} {a})": 1,
}
FLOATS = ["0.0", "1.000000e+00", "-1.0", "5.000000e-01", "0x3FF7140000000000", "0xBFC5540000000000"]
INTEGERS = ["1", "3", "7", "15", "-1", "24", "63", "100", "127"]


def is_float(scalar: str) -> bool:
    return scalar[0] != "i"


def vector_of(scalar: str, lanes: int) -> str:
    return scalar if lanes == 1 else f"<{lanes} x {scalar}>"


class Writer:
    def __init__(self, random: Random, sigil: str, flags: str = "", attachment: str = "") -> None:
        self.random, self.sigil, self.flags, self.attachment = random, sigil, flags, attachment
        self.lines = ["entry:"]
        self.block = "entry"
        self.count = 100

    def name(self, sigil: str) -> str:
        self.count += 1
        return f"{sigil}{self.count}"

    def effect(self, text: str) -> None:
        self.lines.append(f"  {text}{self.attachment}")

    def value(self, text: str) -> str:
        name = self.name(self.sigil)
        self.effect(f"{name} = {text}")
        return name

    def steps(self, recipe: str, a: str = "", **fields: object) -> str:
        for step in recipe.split(";"):
            a = self.value(step.strip().format(a=a, **fields))
        return a

    def start(self, label: str) -> None:
        self.lines.append(f"\n{label}:")
        self.block = label

    def go_to(self, label: str) -> None:
        self.effect(f"br label %{label}")
        self.start(label)

    def barrier(self) -> None:
        self.effect('fence syncscope("workgroup") release')
        self.effect("tail call void @llvm.amdgcn.s.barrier()")
        self.effect('fence syncscope("workgroup") acquire')

    def pack(self, scalar: str, elements: Sequence[str]) -> str:
        vector, type = "poison", vector_of(scalar, len(elements))
        for i, element in enumerate(elements):
            vector = self.value(f"insertelement {type} {vector}, {scalar} {element}, i32 {i}")
        return vector

    def unpack(self, scalar: str, lanes: int, vector: str) -> list[str]:
        type = vector_of(scalar, lanes)
        return [self.value(f"extractelement {type} {vector}, i32 {i}") for i in range(lanes)]

    def formula(self, scalar: str, length: int, lanes: int = 1) -> Callable[[Sequence[str]], str]:
        """A function that writes the same arithmetic on any operands."""
        seed = self.random.random()
        recipes = FLOAT_RECIPES if is_float(scalar) else INTEGER_RECIPES
        recipes = SINGLE_RECIPES if (scalar, lanes) == ("float", 1) else recipes
        element = f"{'f' if is_float(scalar) else 'i'}{BITS[scalar]}"
        names = {"t": vector_of(scalar, lanes), "p": vector_of("i1", lanes), "f": self.flags}
        names["m"] = element if lanes == 1 else f"v{lanes}{element}"

        def constant(text: str) -> str:
            return text if lanes == 1 else f"splat ({scalar} {text})"

        def write(operands: Sequence[str]) -> str:
            random, values = Random(seed), list(operands)
            for recipe in random.choices(list(recipes), list(recipes.values()), k=length):
                b, c = random.choices([*operands, *values[-6:-1]], k=2)
                k = constant(random.choice(FLOATS if is_float(scalar) else INTEGERS))
                s = constant(str(random.randrange(1, BITS[scalar])))
                a = values[-1]
                values.append(self.steps(recipe, a, x=a, b=b, c=c, k=k, s=s, **names))
            return values[-1]

        return write

    @contextmanager
    def only_if(self, condition: str) -> Iterator[None]:
        then, join = self.name("then"), self.name("join")
        self.effect(f"br i1 {condition}, label %{then}, label %{join}")
        self.start(then)
        yield
        self.go_to(join)

    def choose(self, condition: str, type: str, compute: Callable[[], str], otherwise: str) -> str:
        head = self.block
        with self.only_if(condition):
            value, arm = compute(), self.block
        return self.value(f"phi {type} [ {value}, %{arm} ], [ {otherwise}, %{head} ]")

    @contextmanager
    def for_loop(self, trips: int) -> Iterator[str]:
        """Tested at its top, as an unoptimized one is."""
        test, body, latch, end = (self.name(part) for part in ("test", "body", "latch", "end"))
        self.go_to(before := self.name("loop"))
        self.go_to(test)
        index = self.value(f"phi i32 [ 0, %{before} ], [ %{test}.next, %{latch} ]")
        self.effect(f"%{test}.next = add i32 {index}, 1")
        more = self.value(f"icmp ult i32 {index}, {trips}")
        self.effect(f"br i1 {more}, label %{body}, label %{end}")
        self.start(body)
        yield index
        self.go_to(latch)
        self.effect(f"br label %{test}")
        self.start(end)

    def repeat(
        self, trips: str, type: str, first: Sequence[str], step: Callable[..., Sequence[str]]
    ) -> Sequence[str]:
        """Tested at its bottom. `step` gets the index and the values, and gives their next."""
        before, head, end = self.block, self.name("loop"), self.name("end")
        self.go_to(head)
        at = len(self.lines)
        index = self.value(f"phi i32 [ 0, %{before} ], @")
        last = step(index, [self.value(f"phi {type} [ {v}, %{before} ], @") for v in first])
        following = self.value(f"add nuw nsw i32 {index}, 1")
        for i, value in enumerate([following, *last], at):
            self.lines[i] = self.lines[i].replace("@", f"[ {value}, %{self.block} ]")
        more = self.value(f"icmp slt i32 {following}, {trips}")
        self.effect(f"br i1 {more}, label %{head}, label %{end}")
        self.start(end)
        return last

    def function(self, heading: str) -> str:
        return "\n".join([f"define {heading} {{", *self.lines, "  ret void", "}\n"])
