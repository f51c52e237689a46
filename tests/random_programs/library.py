"""The fixed globals and functions that random programs can use, and the calls of all functions."""

from tests.random_programs.operations import makes
from tests.random_programs.program import KERNEL_PARAMETERS, MAX_BLOCK, REGION_BYTES
from tests.random_programs.values import I1, I32

_LOOPING = """\
define internal i32 @mix(i32 %x, i32 %y) {
entry:
  %turns = and i32 %y, 3
  %none = icmp eq i32 %turns, 0
  br i1 %none, label %early, label %loop
early:
  ret i32 %x
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [%x, %entry], [%mixed, %loop]
  %scaled = mul i32 %sum, 33
  %mixed = xor i32 %scaled, %y
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %turns
  br i1 %more, label %loop, label %late
late:
  ret i32 %mixed
}"""
_RECURSIVE = """\
define internal i32 @descend(i32 %x, i32 %y) {
entry:
  %depth = and i32 %y, 3
  %done = icmp eq i32 %depth, 0
  br i1 %done, label %leaf, label %deeper
leaf:
  ret i32 %x
deeper:
  %less = sub i32 %y, 1
  %scaled = mul i32 %x, 5
  %inner = call i32 @descend(i32 %scaled, i32 %less)
  %joined = xor i32 %inner, %y
  %sum = add i32 %joined, %x
  ret i32 %sum
}"""
_WALKING = """\
define internal i32 @walk(ptr %first, i32 %x) {
entry:
  %index = and i32 %x, 3
  %last = getelementptr i32, ptr %first, i32 %index
  %before = getelementptr i32, ptr %first, i64 -1
  br label %test
test:
  %p = phi ptr [%last, %entry], [%previous, %body]
  %sum = phi i32 [%x, %entry], [%next, %body]
  %more = icmp ne ptr %p, %before
  br i1 %more, label %body, label %done
body:
  %word = load i32, ptr %p
  %next = add i32 %sum, %word
  store i32 %next, ptr %p
  %previous = getelementptr i32, ptr %p, i64 -1
  br label %test
done:
  ret i32 %sum
}"""
_CONSTANT = "ptr addrspace(4)"

# Each is written only if it is used, by the program or by a later entry.
DEFINITIONS = {
    **{
        name: [f"{name} = addrspace(3) global [{MAX_BLOCK * REGION_BYTES} x i8] undef, align 16"]
        for name in ("@lds", "@more_lds")
    },
    "@primes": [
        "@primes = internal addrspace(4) constant {i16, [5 x i32]} "
        "{i16 -2, [5 x i32] [i32 3, i32 257, i32 65537, i32 -7, i32 2147483647]}, align 4"
    ],
    "@links": [
        f"@links = internal addrspace(4) constant [2 x {_CONSTANT}] [{_CONSTANT} getelementptr "
        f"(i8, {_CONSTANT} @primes, i64 8), "
        f"{_CONSTANT} getelementptr (i8, {_CONSTANT} @primes, i64 4)]"
    ],
    "@mix": [_LOOPING],
    "@descend": [_RECURSIVE],
    "@walk": [_WALKING],
}


@makes("int")
def global_constant(s):
    if s.type != I32:
        return None
    start = f"$b = getelementptr {{i16, [5 x i32]}}, {_CONSTANT} @primes, i32 0, i32 1; "
    if s.chance(0.5):
        start = (
            f"$k = lshr i32 $0, 31; $l = getelementptr {_CONSTANT}, {_CONSTANT} @links, i32 $k; "
            f"$b = load {_CONSTANT}, {_CONSTANT} $l; "
        )
    load = f"$p = getelementptr i32, {_CONSTANT} $b, i32 $i; $r = load i32, {_CONSTANT} $p"
    return s.operation(f"{start}$i = and i32 $0, 3; {load}", I32)


@makes("int")
def library_call(s):
    if s.type != I32:
        return None
    return s.operation(
        f"$r = call i32 {s.pick('@mix', '@mix', '@descend')}(i32 $0, i32 $1)", I32, I32
    )


def call(s, signatures):
    """Of the one function, or through a pointer to either of two that are alike."""
    first, *others = signatures
    types = first.parameters
    arguments = "".join(f"{first.spelled(type_)} ${i}, " for i, type_ in enumerate(types))
    template = f"$r = call {first.result} $f({arguments}{KERNEL_PARAMETERS})"
    template += " convergent" * ("convergent" in first.attributes)
    if not others:
        return s.operation(template.replace("$f", first.name), *types)
    choice = f"$f = select i1 ${len(types)}, ptr {first.name}, ptr {others[0].name}; "
    return s.operation(choice + template, *types, I1)
