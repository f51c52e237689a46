"""The operations of random programs. Each is defined, to the last bit, for all of its operands.

A maker takes a Site and gives an expression of the site's type, or None if it has none to offer.
The payload and the sign of a NaN are never defined, so nothing lets them reach an integer.
"""

from tests.random_programs.program import Literal, Operation
from tests.random_programs.values import I1, I32, float_pattern, integer

MAKERS = []  # (what it makes, weight, what it needs, maker)
_ORDERS = ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")
FLOAT_ORDERS = (
    *(sense + order for sense in "ou" for order in ("eq", "ne", "lt", "le", "gt", "ge")),
    "ord",
    "uno",
)


def makes(kind, weight=1, needs=None):
    """`kind` is "int" (booleans too), "bool", "float", "pointer", or "any" for all but pointers.

    `needs` names one of the program's Traits.
    """

    def register(maker):
        MAKERS.append((kind, weight, needs, maker))
        return maker

    return register


def call(name, type_, count, *extra):
    arguments = ", ".join([*(f"{type_} ${i}" for i in range(count)), *extra])
    return f"$r = call {type_} @llvm.{name}.{type_.suffix}({arguments})"


def resized(value, type_, signed=False):
    if value.type == type_:
        return value
    cast = "trunc" if value.type.bits > type_.bits else "sext" if signed else "zext"
    return Operation(type_, f"$r = {cast} {value.type} $0 to {type_}", (value,))


def bits_of(value):
    """The value as integers, with one pattern for every NaN."""
    t, bits = value.type, value.type.as_integer
    if not t.is_float:
        return value
    template = (
        f"$a = bitcast {t} $0 to {bits}; $n = fcmp uno {t} $0, $0; "
        f"$r = select {t.mask} $n, {bits} {bits.literal(-1)}, {bits} $a"
    )
    return Operation(bits, template, (value,))


def bitcast(value, type_):
    if value.type == type_:
        return value
    return Operation(type_, f"$r = bitcast {value.type} $0 to {type_}", (value,))


@makes("int", 12)
def arithmetic(s):
    name = s.pick("add", "add", "sub", "mul", "and", "or", "xor")
    return s.operation(f"$r = {name} {s.type} $0, $1", s.type, s.type)


@makes("int", 2)
def arithmetic_with_promises(s):
    t = s.type
    if t.bits < 4:
        return None
    low = (1 << t.bits // 2 - 1) - 1
    name = s.pick("add nuw", "add nsw", "add nuw nsw", "sub nsw", "mul nuw nsw", "or disjoint")
    other = t.literal(~low if name == "or disjoint" else low)
    template = (
        f"$a = and {t} $0, {t.literal(low)}; $b = and {t} $1, {other}; $r = {name} {t} $a, $b"
    )
    return s.operation(template, t, t)


@makes("int", 5)
def shift(s):
    t, name = s.type, s.pick("shl", "lshr", "ashr")
    if s.chance(0.6):
        return s.operation(f"$r = {name} {t} $0, {t.literal(s.amount())}", t)
    mask = t.literal(s.pick(*[(1 << t.bits.bit_length() - 1) - 1] * 3, min(t.bits - 1, 7)))
    return s.operation(f"$a = and {t} $1, {mask}; $r = {name} {t} $0, $a", t, t)


@makes("int", 2)
def shifts_joined(s):
    """Rotates and funnel shifts as people write them, and near misses."""
    t, join = s.type, s.pick("or", "or", "add", "xor")
    low, operands = s.pick(("$0", (t,)), ("$1", (t, t)))
    if t.bits & t.bits - 1 or s.chance(0.5):
        left = s.amount()
        amounts, a, b = "", t.literal(left), t.literal(s.pick(-left, -left, 1 - left) % t.bits)
    else:
        amount, mask, (a, b) = f"${len(operands)}", t.literal(t.bits - 1), s.pick("ab", "ba")
        amounts = (
            f"$a = and {t} {amount}, {mask}; "
            f"$n = sub {t} {t.literal(s.pick(0, t.bits))}, {amount}; $b = and {t} $n, {mask}; "
        )
        a, b, operands = f"${a}", f"${b}", (*operands, t)
    template = f"{amounts}$h = shl {t} $0, {a}; $l = lshr {t} {low}, {b}; $r = {join} {t} $h, $l"
    return s.operation(template, *operands)


@makes("int", 2)
def bit_field(s):
    t = s.type
    down = s.amount()
    if s.chance(0.5):
        mask = t.literal((2 << s.amount()) - 1)
        return s.operation(f"$a = lshr {t} $0, {t.literal(down)}; $r = and {t} $a, {mask}", t)
    up, name = t.literal(s.pick(down, s.amount())), s.pick("ashr", "lshr")
    return s.operation(f"$a = shl {t} $0, {up}; $r = {name} {t} $a, {t.literal(down)}", t)


@makes("int")
def bit_select(s):
    t = s.type
    template = (
        f"$n = xor {t} $0, {t.literal(-1)}; $a = and {t} $0, $1; $b = and {t} $n, $2; "
        f"$r = or {t} $a, $b"
    )
    return s.operation(template, t, t, t)


@makes("int")
def division(s):
    t, name = s.type, s.pick("udiv", "urem", "sdiv", "srem")
    if t.bits < 3:
        return None
    if s.chance(0.5):
        divisor = s.pattern(t)
        divisor = 3 if divisor in (0, (1 << t.bits) - 1) else divisor
        return s.operation(f"$r = {name} {t} $0, {t.literal(divisor)}", t)
    bad = f"$z = icmp eq {t} $1, {t.literal(0)}"
    if name[0] == "s":  # 0 and -1
        bad = f"$p = add {t} $1, {t.literal(1)}; $z = icmp ult {t} $p, {t.literal(2)}"
    template = f"{bad}; $d = select {t.mask} $z, {t} {t.literal(1)}, {t} $1; $r = {name} {t} $0, $d"
    return s.operation(template, t, t)


@makes("int")
def high_product(s):
    t, cast = s.type, s.pick("zext", "sext")
    if t.bits > 64:
        return None
    wide = integer(2 * t.bits, t.count)
    template = (
        f"$a = {cast} {t} $0 to {wide}; $b = {cast} {t} $1 to {wide}; $p = mul {wide} $a, $b; "
        f"$h = lshr {wide} $p, {wide.literal(t.bits)}; $r = trunc {wide} $h to {t}"
    )
    return s.operation(template, t, t)


@makes("int", 2)
def extreme_or_saturating(s):
    name = s.pick("smin", "smax", "umin", "umax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat")
    return s.operation(call(name, s.type, 2), s.type, s.type)


@makes("int", 2)
def bit_intrinsic(s):
    name = s.pick("ctpop", "ctlz", "cttz", "abs", "bitreverse", "bswap")
    if name == "bswap" and s.type.bits % 16:
        return None
    poison = ["i1 false"] if name in ("ctlz", "cttz", "abs") else []
    return s.operation(call(name, s.type, 1, *poison), s.type)


@makes("int", 2)
def funnel_shift(s):
    t, template = s.type, call(s.pick("fshl", "fshr"), s.type, 3)
    if s.chance(0.3):
        return s.operation(template.replace("$1", "$0").replace("$2", "$1"), t, t)
    return s.operation(template, t, t, t)


@makes("int", 2)
def overflow(s):
    """The flag alone, or the result with the flag mixed in, as in a chain of carries."""
    t = s.integer() if s.type.bits == 1 else s.type
    pair = f"{{{t}, {t.mask}}}"
    name = s.pick("uadd", "usub", "uadd", "usub", "sadd", "ssub", "umul", "smul")
    template = f"$p = call {pair} @llvm.{name}.with.overflow.{t.suffix}({t} $0, {t} $1); "
    if s.type.bits == 1:
        return s.operation(template + f"$r = extractvalue {pair} $p, 1", t, t)
    template += (
        f"$v = extractvalue {pair} $p, 0; $c = extractvalue {pair} $p, 1; "
        f"$w = {s.pick('zext', 'zext', 'sext')} {t.mask} $c to {t}; $s = add {t} $v, $2; "
        f"$r = {s.pick('add', 'sub')} {t} $s, $w"
    )
    return s.operation(template, t, t, t)


@makes("int", 6)
def integer_cast(s):
    return resized(s.operand(s.pick(s.integer(), s.integer(), s.type.mask)), s.type, s.chance(0.5))


@makes("int")
def float_to_integer(s):
    t, source = s.type, s.float()
    if source is None or t.bits < 2:
        return None
    if s.chance(0.2):
        name = f"llvm.{s.pick('fptosi', 'fptoui')}.sat.{t.suffix}.{source.suffix}"
        return s.operation(f"$r = call {t} @{name}({source} $0)", source)
    signed = s.chance(0.5)
    bound = 2.0 ** min(t.bits - signed, 15 if source.name == "half" else 127)
    high, low = (
        source.literal(float_pattern(source, x)) for x in (bound, -bound if signed else -1)
    )
    template = (
        f"$a = fcmp olt {source} $0, {high}; $b = fcmp ogt {source} $0, {low}; "
        f"$c = and {t.mask} $a, $b; $v = {'fptosi' if signed else 'fptoui'} {source} $0 to {t}; "
        f"$r = select {t.mask} $c, {t} $v, {t} {t.literal(1)}"
    )
    return s.operation(template, source)


@makes("int")
def reduction(s):
    if s.type.count > 1 or s.type.bits not in (1, 8, 16, 32, 64) or not s.has_vectors:
        return None
    source = s.type.times(s.pick(2, 3, 4))
    name = s.pick("add", "mul", "and", "or", "xor", "smax", "umin")
    template = f"$r = call {s.type} @llvm.vector.reduce.{name}.{source.suffix}({source} $0)"
    return s.operation(template, source)


@makes("int")
def three_way_compare(s):
    t, source = s.type, s.integer()
    name = f"llvm.{s.pick('scmp', 'ucmp')}.{t.suffix}.{source.suffix}"
    template = f"$r = call {t} @{name}({source} $0, {source} $1)"
    return s.operation(template, source, source) if t.bits > 1 else None


@makes("bool", 40)
def integer_compare(s):
    t = s.integer()
    if s.chance(0.3):  # as likely true as false, whatever the value
        bit = t.literal(1 << s.rng.randrange(min(t.bits, 5)))
        order = s.pick("eq", "ne")
        return s.operation(f"$a = and {t} $0, {bit}; $r = icmp {order} {t} $a, {t.literal(0)}", t)
    return s.operation(f"$r = icmp {s.pick(*_ORDERS)} {t} $0, $1", t, t)


@makes("bool", 15)
def float_compare(s):
    if (t := s.float()) is None:
        return None
    if s.chance(0.2):
        classes = s.rng.getrandbits(8) << 2 | s.pick(0, 3)
        template = f"$r = call {s.type} @llvm.is.fpclass.{t.suffix}({t} $0, i32 {classes})"
        return s.operation(template, t)
    return s.operation(f"$r = fcmp {s.pick(*FLOAT_ORDERS)} {t} $0, $1", t, t)


@makes("float", 10)
def float_arithmetic(s):
    name = s.pick("fadd", "fadd", "fsub", "fmul", "fmul")
    return s.operation(f"$r = {name} {s.type} $0, $1", s.type, s.type)


@makes("float")
def float_division(s):
    if s.chance(0.3):
        return s.operation(call("sqrt", s.type, 1), s.type)
    return s.operation(f"$r = {s.pick('fdiv', 'fdiv', 'frem')} {s.type} $0, $1", s.type, s.type)


@makes("float", 2)
def fused_multiply_add(s):
    return s.operation(call("fma", s.type, 3), s.type, s.type, s.type)


@makes("float")
def scale(s):
    t, count = s.type, I32.times(s.type.count)
    template = f"$r = call {t} @llvm.ldexp.{t.suffix}.{count.suffix}({t} $0, {count} $1)"
    return s.operation(template, t, count)


@makes("float", 4)
def float_sign(s):
    t = s.type
    if s.chance(0.8):
        return s.operation(s.pick(f"$r = fneg {t} $0", call("fabs", t, 1)), t)
    template = (
        f"$n = fcmp uno {t} $1, $1; $s = select {t.mask} $n, {t} {t.literal(0)}, {t} $1; "
        + call("copysign", t, 1, f"{t} $s")
    )
    return s.operation(template, t, t)


@makes("float", 2)
def float_rounding(s):
    name = s.pick("floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven")
    return s.operation(call(name, s.type, 1), s.type)


@makes("float", 2)
def float_extreme(s):
    t = s.type
    if s.chance(0.4):
        return s.operation(call(s.pick("minimum", "maximum"), t, 2), t, t)
    # Adding 0 does away with -0 and signalling NaNs, for which these two leave a choice.
    template = f"$a = fadd {t} $0, {t.literal(0)}; $b = fadd {t} $1, {t.literal(0)}; "
    template += call(s.pick("minnum", "maxnum"), t, 0, f"{t} $a", f"{t} $b")
    return s.operation(template, t, t)


@makes("float", 1)
def saturation(s):
    t = s.type
    low, high = (t.literal(float_pattern(t, x)) for x in s.pick((0, 1), (0, 1), (-1, 1), (1, 5)))
    template = f"$a = {s.pick('fadd', 'fmul')} {t} $0, $1; "
    template += call("maxnum", t, 0, f"{t} $a", f"{t} {low}").replace("$r", "$b") + "; "
    template += call("minnum", t, 0, f"{t} $b", f"{t} {high}").replace("$r", "$c") + "; "
    return s.operation(f"{template}$r = fadd {t} $c, {t.literal(0)}", t, t)


@makes("float", 1)
def widened_arithmetic(s):
    t, wide = s.type, s.float()
    if wide.bits <= t.bits:
        return None
    template = f"$a = fpext {t} $0 to {wide}; $b = {s.pick('fadd', 'fsub', 'fmul')} {wide} $a, $1; "
    return s.operation(f"{template}$r = fptrunc {wide} $b to {t}", t, wide)


@makes("float", 3)
def float_cast(s):
    t, source = s.type, s.float()
    if source.bits == t.bits:
        return None
    cast = "fpext" if source.bits < t.bits else "fptrunc"
    return s.operation(f"$r = {cast} {source} $0 to {t}", source)


@makes("float", 2)
def integer_to_float(s):
    source = s.pick(s.integer(), s.integer(), s.type.mask)
    return s.operation(f"$r = {s.pick('sitofp', 'uitofp')} {source} $0 to {s.type}", source)


@makes("any", 4)
def select(s):
    t, condition = s.type, s.pick(I1, s.type.mask)
    return s.operation(f"$r = select {condition} $0, {t} $1, {t} $2", condition, t, t)


@makes("any", 2)
def compare_and_select(s):
    t = s.type
    compare = f"fcmp {s.pick(*FLOAT_ORDERS)}" if t.is_float else f"icmp {s.pick(*_ORDERS)}"
    a, b = s.pick(("$0", "$1"), ("$1", "$0"))
    return s.operation(
        f"$c = {compare} {t} $0, $1; $r = select {t.mask} $c, {t} {a}, {t} {b}", t, t
    )


@makes("any")
def aggregate(s):
    t = s.type
    record = f"{{i8, {t}, [2 x {t}]}}"
    first, second = s.rng.sample(("1", "2, 0", "2, 1"), 2)
    template = (
        f"$a = insertvalue {record} zeroinitializer, {t} $0, {first}; "
        f"$b = insertvalue {record} $a, {t} $1, {s.pick(first, second)}; "
        f"$c = select i1 $2, {record} $a, {record} $b; "
        f"$r = extractvalue {record} $c, {s.pick(first, second)}"
    )
    return s.operation(template, t, t, I1)


@makes("any")
def freeze(s):
    return s.operation(f"$r = freeze {s.type} $0", s.type) if s.chance(0.3) else None


@makes("any", 2)
def reinterpret(s):
    size = s.type.bits * s.type.count
    sources = [t for t in s.palette if t.bits * t.count == size and t != s.type]
    if size <= 128 and (s.type.is_float or s.type.count > 1):
        sources.append(integer(size))
    return bitcast(bits_of(s.operand(s.pick(*sources))), s.type) if sources else None


def _with_index(s, vector, template, *types):
    """Fills in $i with a constant, or computes it from one more operand."""
    if s.chance(0.7):
        return s.operation(template.replace("$i", str(s.rng.randrange(vector.count))), *types)
    return s.operation(f"$i = urem i32 ${len(types)}, {vector.count}; {template}", *types, I32)


@makes("int")
def indexed(s):
    """Writes and reads a vector that is long enough for moves by index."""
    if s.type.count > 1 or s.type.bits not in (32, 64):
        return None
    count = s.pick(8, 9, 16)
    t, vector = s.type, f"<{count} x {s.type}>"
    steps = ", ".join(f"{t} {s.rng.randrange(99)}" for _ in range(count))
    i, j = (s.pick(f"${k}", "%arg32", "%group") for k in (2, 3))
    template = (
        f"$i = urem i32 {i}, {count}; $j = urem i32 {j}, {count}; "
        f"$a = insertelement {vector} <{steps}>, {t} $0, i32 {s.rng.randrange(count)}; "
        f"$b = insertelement {vector} $a, {t} $1, i32 $i; $r = extractelement {vector} $b, i32 $j"
    )
    return s.operation(template, t, t, I32, I32)


@makes("any", 3)
def element(s):
    t = s.type
    if t.count > 1:
        template = f"$r = insertelement {t} $0, {t.element} $1, i32 $i"
        return _with_index(s, t, template, t, t.element)
    vectors = [v for v in s.palette if v.count > 1 and v.element == t]
    if not vectors:
        return None
    vector = s.pick(*vectors)
    return _with_index(s, vector, f"$r = extractelement {vector} $0, i32 $i", vector)


@makes("any", 2)
def shuffle(s):
    if s.type.count == 1:
        return None
    source, mask = s.type.times(s.pick(s.type.count, 2, 4)), I32.times(s.type.count)
    picks = mask.literal(*(s.rng.randrange(2 * source.count) for _ in range(mask.count)))
    template = f"$r = shufflevector {source} $0, {source} $1, {mask} {picks}"
    return s.operation(template, source, source)


def constant(s):
    count = s.pick(1, s.type.count)
    return Literal(s.type, s.type.literal(*(s.pattern(s.type) for _ in range(count))))
