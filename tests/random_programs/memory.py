"""Memory in random programs. A work-item writes only what is its own, so their order is free."""

from tests.random_programs.operations import bits_of, makes, resized
from tests.random_programs.pointers import region, unbiased
from tests.random_programs.program import (
    REGION_BYTES,
    SHARED_WORDS,
    SLOT_BYTES,
    Operation,
)
from tests.random_programs.values import I8, I32, POINTERS, stored_type, table_offset

_ATOMICS = ("add", "sub", "and", "or", "xor", "nand", "xchg", "min", "max", "umin", "umax")
_ATOMICS += ("uinc_wrap", "udec_wrap")


def table_load(type_, index, row, space=1):
    """`index` is an i32 expression; up to 512 rows past `row` may be read."""
    element = stored_type(type_)
    stored, size, pointer = element.times(type_.count), element.bits // 8, f"ptr addrspace({space})"
    low = "$0" if getattr(index, "text", "") in ("%lane", "%item", "%group") else "$i"
    template = (
        ("$i = and i32 $0, 255; " if low == "$i" else "")
        + f"$a = getelementptr inbounds {element}, {pointer} %table{space}, i32 {low}; "
        f"$p = getelementptr inbounds i8, {pointer} $a, i64 {table_offset(element) + row * size}; "
        f"$r = load {stored}, {pointer} $p, align {size}"
    )
    return resized(Operation(stored, template, (index,)), type_)


@makes("any")
def gather(s):
    return table_load(s.type, s.operand(I32), s.rng.randrange(500), s.pick(1, 4))


def _base(s, operands):
    """Code that finds the start of one of the regions, the pointer's type, and its name."""
    if s.pointers and s.chance(0.7):
        pointer, index = s.pick(*s.pointers), len(operands)
        operands.append(s.operand(pointer))
        return unbiased(s, pointer, f"${index}", f"u{index}"), pointer, f"$u{index}"
    space = s.pick(*s.spaces)
    return "", POINTERS[space], region(s, space)


def _place(s, size, alignment, operands):
    """Code that leaves in $p an address in one of the regions, and that pointer's type."""
    code, pointer, base = _base(s, operands)
    steps = (REGION_BYTES - size) // alignment
    if steps and s.chance(0.4):
        mask = s.pick(1, 3, 7, 15) & (1 << steps.bit_length() - 1) - 1
        code += (
            f"$i = and i32 ${len(operands)}, {mask}; "
            f"$b = getelementptr inbounds [{alignment} x i8], {pointer} {base}, i32 $i; "
        )
        operands.append(s.operand(I32))
        base, steps = "$b", steps - mask
    offset = alignment * s.rng.randint(0, s.pick(steps, min(steps, 3)))  # often enough to overlap
    if s.pointers and s.chance(0.2):  # The constant offset is all that brings it back inside.
        away = s.pick(-REGION_BYTES, 4, REGION_BYTES, 2048)
        code += f"$w = getelementptr i8, {pointer} {base}, i32 {-away}; "
        return f"{code}$p = getelementptr i8, {pointer} $w, i32 {offset + away}; ", pointer
    return f"{code}$p = getelementptr inbounds i8, {pointer} {base}, i32 {offset}; ", pointer


def _access(s, type_, template, *operands):
    size = type_.bits * type_.count // 8
    natural = min(size & -size, 16)
    alignment = s.pick(natural, natural, min(natural, 4), 1 if s.chance(0.3) else natural)
    operands = list(operands)
    code, pointer = _place(s, size, alignment, operands)
    template = template.format(" volatile" if s.chance(0.05) else "", type_)
    return f"{code}{template}, {pointer} $p, align {alignment}", tuple(operands)


def in_memory(type_):
    """Memory holds whole bytes, and its vectors whole powers of two."""
    if type_.is_float or type_.count > 1 or type_.bits % 8:
        return stored_type(type_).times(type_.count)
    return type_


@makes("any", 3)
def load(s):
    if s.is_uniform or not s.spaces:
        return None
    stored = in_memory(s.type)
    return resized(Operation(stored, *_access(s, stored, "$r = load{} {}")), s.type)


def store(s):
    stored = in_memory(s.type)
    value = resized(bits_of(s.operand(s.type)), stored.as_integer)
    if stored.is_float:  # fused into one operation, so that shrinking cannot let a NaN through
        cast = f"$f = bitcast {stored.as_integer} $0 to {stored}; "
        return Operation(None, *_access(s, stored, cast + "store{} {} $f", value))
    return Operation(None, *_access(s, stored, "store{} {} $0", value))


@makes("int", 3)
def overwrite(s):
    """A store between two accesses to a word, through a pointer that may well be the same."""
    if s.is_uniform or not s.spaces:
        return None
    t = in_memory(s.type)
    operands = [resized(s.operand(s.type), t) for _ in range(2)]
    (first, p, one), (second, q, other) = _base(s, operands), _base(s, operands)
    code = (
        f"{first}{second}store {t} $0, {p} {one}, align 4; store {t} $1, {q} {other}, align 4; "
        f"$r = load {t}, {p} {one}, align 4"
    )
    return resized(Operation(t, code, tuple(operands)), s.type)


@makes("int")
def atomic(s):
    t = s.type
    if s.is_uniform or not s.spaces or t.count > 1 or t.bits not in (8, 16, 32, 64):
        return None
    operands = [s.operand(t) for _ in range(s.pick(1, 1, 1, 2))]
    is_exchange = len(operands) == 2
    code, pointer = _place(s, t.bits // 8, t.bits // 8, operands)
    order = s.pick("monotonic", 'syncscope("agent") monotonic', "seq_cst")
    if is_exchange:
        code += f"$x = cmpxchg {pointer} $p, {t} $0, {t} $1 {order} monotonic; "
        return Operation(t, code + f"$r = extractvalue {{{t}, i1}} $x, 0", tuple(operands))
    code += f"$r = atomicrmw {s.pick(*_ATOMICS)} {pointer} $p, {t} $0 {order}"
    return Operation(t, code, tuple(operands))


@makes("float")
def float_atomic(s):
    """On small whole numbers, so that no NaN reaches memory."""
    t = s.type
    if s.is_uniform or not s.spaces or t.count > 1:
        return None
    operands = [s.operand(I8), s.operand(I8)]
    code, pointer = _place(s, t.bits // 8, t.bits // 8, operands)
    code += (
        f"$x = sitofp i8 $0 to {t}; $y = sitofp i8 $1 to {t}; store {t} $x, {pointer} $p; "
        f"$r = atomicrmw {s.pick('fadd', 'fsub', 'fmin', 'fmax')} {pointer} $p, {t} $y monotonic"
    )
    return Operation(t, code, tuple(operands))


def transfer(s):
    """A memset, a memcpy from the table, or a memmove within a region."""
    longest = s.pick(1, 3, 7, 15, 31, 4, 16, 24)
    operands = [s.operand(I32)]
    code, pointer = _place(s, longest + 8, s.pick(1, 4, 8), operands)
    length = s.pick(str(longest), "$n")
    kind, source = s.pick(
        ("memset", "i8 $v"),
        ("memcpy", "ptr addrspace(4) $t"),
        ("memmove", f"{pointer} $q"),
    )
    target = "$p"
    if kind == "memmove" and s.chance(0.5):
        target, source = "$q", f"{pointer} $p"
    code += (
        f"$n = and i32 $0, {longest}; $v = trunc i32 $0 to i8; "
        "$t = getelementptr i8, ptr addrspace(4) %table4, i32 %item; "
        f"$q = getelementptr i8, {pointer} $p, i32 {s.pick(1, 4, 8)}; "
        f"call void @llvm.{kind}({pointer} {target}, {source}, i32 {length}, i1 false)"
    )
    return Operation(None, code, tuple(operands))


@makes("int")
def shared_word(s):
    """A uniform load that the scalar cache must not serve. All that write a word agree on it."""
    if s.type != I32:
        return None
    word = s.rng.randrange(SHARED_WORDS)
    template = (
        f"$p = getelementptr i32, ptr addrspace(1) %words, i32 {word}; "
        f"$v = xor i32 %arg32, {word}; "
        "store i32 $v, ptr addrspace(1) $p; $z = lshr i32 %items, 10; "  # 0, but who can tell?
        "$q = getelementptr i32, ptr addrspace(1) $p, i32 $z; $r = load i32, ptr addrspace(1) $q"
    )
    return Operation(I32, template)


def output(value, slot):
    stored = in_memory(value.type).as_integer
    template = (
        f"$p = getelementptr inbounds i8, ptr addrspace(1) %region1, "
        f"i64 {REGION_BYTES + slot * SLOT_BYTES}; store {stored} $0, ptr addrspace(1) $p, align 16"
    )
    return Operation(None, template, (resized(bits_of(value), stored),))
