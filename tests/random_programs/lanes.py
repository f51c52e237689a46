"""Operations across the lanes of a wave.

Those that need "communicates" depend on which lanes run together, which is defined only in a
reducible CFG. The others give each lane its own value back, and may stand anywhere.
"""

from tests.random_programs.operations import makes, resized
from tests.random_programs.program import Operation
from tests.random_programs.values import I1, I32, I64

_OWN_LANE = (
    "$l = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0); "
    "$i = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 $l); "
)
_EXEC = "$e = call i64 @llvm.amdgcn.ballot.i64(i1 true); "
_OF_ITS_OWN_VOTE = (
    # Its own bit.
    _OWN_LANE + "$w = zext i32 $i to i64; $s = lshr i64 $b, $w; $r = trunc i64 $s to i1",
    # A lane that votes yes sees a vote.
    "$c = call i64 @llvm.ctpop.i64(i64 $b); $a = icmp ne i64 $c, 0; $r = and i1 $a, $0",
    # No inactive lane votes.
    _EXEC + "$n = xor i64 $e, -1; $s = and i64 $b, $n; $a = icmp ne i64 $s, 0; $r = xor i1 $a, $0",
)
_KEEP_QUAD = "i32 228, i32 15, i32 15, i1 false"  # quad_perm:[0,1,2,3]
_KEEP_LANE = "i32 31"  # as a swizzle
_REDUCTIONS = ("add", "and", "or", "xor", "min", "max", "umin", "umax")


def _intrinsic(result, type_, name, *arguments):
    return f"${result} = call {type_} @llvm.amdgcn.{name}({', '.join(arguments)})"


@makes("bool", 6)
def own_vote(s):
    ballot = _intrinsic("b", I64, "ballot.i64", "i1 $0")
    return s.operation(f"{ballot}; {s.pick(*_OF_ITS_OWN_VOTE)}", I1) if s.type == I1 else None


@makes("int")
def own_lane(s):
    if s.type != I32:
        return None
    if s.is_uniform:
        return Operation(I32, _intrinsic("r", I32, "readfirstlane.i32", "i32 %arg32"))
    if not s.traits.has_dpp:
        return _whole_wave(s, [_KEEP_LANE])
    if s.chance(0.3):
        template = _intrinsic("r", I32, "update.dpp.i32", "i32 $0", "i32 $1", _KEEP_QUAD)
        return s.operation(template, I32, I32)
    if s.chance(0.5):
        template = "$a = shl i32 $i, 2; " + _intrinsic("r", I32, "ds.bpermute", "i32 $a", "i32 $0")
        return s.operation(_OWN_LANE + template, I32)
    return _whole_wave(s, [_KEEP_QUAD])


def _whole_wave(s, moves):
    code = [_intrinsic("s0", I32, "set.inactive.i32", "i32 $0", f"i32 {s.pick(0, -1, 77777)}")]
    name = s.pick("add", "add", "mul", "xor")
    for n, move in enumerate(moves):
        if s.traits.has_dpp:
            code.append(_intrinsic(f"d{n}", I32, "update.dpp.i32", "i32 0", f"i32 $s{n}", move))
        else:
            code.append(_intrinsic(f"d{n}", I32, "ds.swizzle", f"i32 $s{n}", move))
        code.append(f"$s{n + 1} = {name} i32 $s{n}, $d{n}")
    code.append(_intrinsic("r", I32, "strict.wwm.i32", f"i32 $s{len(moves)}"))
    return s.operation("; ".join(code), I32)


def ballot(s):
    t = s.traits.mask
    template = _intrinsic("r", t, f"ballot.{t}", "i1 $0")
    return Operation(t, template, (s.varying(I1),))


def mask(s):
    """Mostly one that was taken earlier, and has lived through whatever came between."""
    t = s.traits.mask
    if s.chance(0.15):
        return Operation(t, f"$r = {s.pick('and', 'or', 'xor')} {t} $0, $1", (mask(s), mask(s)))
    return s.pick(*s.masks) if s.masks and s.chance(0.7) else ballot(s)


def _halves(t):
    """Leaves those of $0 in $lo and $hi."""
    if t == I32:
        return "$lo = bitcast i32 $0 to i32; $hi = bitcast i32 0 to i32; "
    return "$lo = trunc i64 $0 to i32; $top = lshr i64 $0, 32; $hi = trunc i64 $top to i32; "


def digest(s, lanes):
    """An i32 from a mask. Most take its halves apart, and some need only one."""
    t = lanes.type
    rank = _intrinsic("a", I32, "mbcnt.lo", "i32 $lo", f"i32 {s.pick(0, 0, '%lane')}") + "; "
    template = s.pick(
        *[rank + _intrinsic("r", I32, "mbcnt.hi", "i32 $hi", "i32 $a")] * 4,
        f"$r = xor i32 {s.pick('$lo', '$hi')}, %lane",
        f"$r = {s.pick('sub', 'mul')} i32 $lo, $hi",
        "$a = icmp ult i32 %lane, 32; $r = select i1 $a, i32 $lo, i32 $hi",
    )
    return Operation(I32, _halves(t) + template, (lanes,))


@makes("int", 10, needs="communicates")
def of_a_mask(s):
    t = s.traits.mask
    if s.type.count > 1:
        return None
    if s.chance(0.6):
        return resized(digest(s, mask(s)), s.type)
    count = s.pick(f"ctpop.{t}({t} $0)", *(f"{n}.{t}({t} $0, i1 false)" for n in ("cttz", "ctlz")))
    value = mask(s) if s.chance(0.4) else Operation(t, f"$r = call {t} @llvm.{count}", (mask(s),))
    return resized(value, s.type)


@makes("bool", 20, needs="communicates")
def vote(s):
    """Any, all, the election of the first lane, and a lane's own bit."""
    t = s.traits.mask
    if s.type != I1:
        return None
    active = _intrinsic("e", t, f"ballot.{t}", "i1 true")
    choices = [f"$r = icmp ne {t} $0, 0", f"{active}; $r = icmp eq {t} $0, $e"]
    if not s.is_uniform:
        own = f"{_OWN_LANE}$w = {'zext' if t == I64 else 'bitcast'} i32 $i to {t}; "
        choices += [
            own + f"$s = lshr {t} $0, $w; $r = trunc {t} $s to i1",
            own + f"$f = call {t} @llvm.cttz.{t}({t} $0, i1 false); $r = icmp eq {t} $f, $w",
        ]
    if not s.is_uniform and t.bits == s.traits.wave_size:
        first = _intrinsic("u", t, f"readfirstlane.{t}", f"{t} $0")
        choices += [f"{first}; " + _intrinsic("r", I1, f"inverse.ballot.{t}", f"{t} $u")] * 2
    return Operation(I1, s.pick(*choices), (mask(s),))


def _is_movable(t):
    return t.bits in (16, 32, 64) and (t.count == 1 or t.bits * t.count % 32 == 0)


def _some_lane(s):
    """Code that leaves in $k a lane number on which the wave agrees. It may read $1."""
    last = s.traits.wave_size - 1
    first = _intrinsic("u", I32, "readfirstlane.i32", "i32 $1")
    return s.pick(
        f"$k = and i32 {s.pick(0, 1, 31, 32, 63, s.rng.randrange(64))}, {last}; ",
        f"{first}; $k = and i32 $u, {last}; ",
    )


@makes("any", 10, needs="communicates")
def lane_read(s):
    t = s.type
    if not _is_movable(t):
        return None
    if s.chance(0.4):
        template = _intrinsic("r", t, f"readfirstlane.{t.suffix}", f"{t} $0")
        return Operation(t, template, (s.varying(t),))
    read = _intrinsic("v", t, f"readlane.{t.suffix}", f"{t} $0", "i32 $k")
    if s.chance(0.3):  # the last active lane
        code = "$z = call i64 @llvm.ctlz.i64(i64 $e, i1 true); $y = trunc i64 $z to i32; "
        template = f"{_EXEC}{code}$k = sub i32 63, $y; {read.replace('$v', '$r')}"
        return Operation(t, template, (s.varying(t),))
    template = (  # What a lane holds while it is off is not defined.
        f"{_some_lane(s)}{_EXEC}$w = zext i32 $k to i64; $s = lshr i64 $e, $w; "
        f"$on = trunc i64 $s to i1; {read}; $r = select i1 $on, {t} $v, {t} {t.literal(0)}"
    )
    return Operation(t, template, (s.varying(t), s.operand(I32)))


@makes("any", 2, needs="communicates")
def lane_write(s):
    t = s.type
    if s.is_uniform or not _is_movable(t):
        return None
    value = _intrinsic("v", t, f"readfirstlane.{t.suffix}", f"{t} $2")
    write = _intrinsic("r", t, f"writelane.{t.suffix}", f"{t} $v", "i32 $k", f"{t} $0")
    return s.operation(f"{_some_lane(s)}{value}; {write}", t, I32, t)


def _dpp_controls(s):
    """A permutation of quads, a shift or a rotation of rows, or a mirror; then the masks."""
    in_row = s.pick(0x100, 0x110, 0x110, 0x120) + s.pick(1, 2, 4, 8, s.rng.randint(1, 15))
    control = s.pick(s.rng.randrange(256), in_row, in_row, s.pick(0x140, 0x141))
    rows, banks = (s.pick(15, 15, 15, s.rng.randrange(16)) for _ in range(2))
    return f"i32 {control}, i32 {rows}, i32 {banks}, i1 {s.pick('true', 'false')}"


def _dpp(s):
    old = s.pick("$1", "0", "0", "-1", "$0")
    move = _intrinsic("m", I32, "update.dpp.i32", f"i32 {old}", "i32 $0", _dpp_controls(s))
    name = s.pick("add", "sub", "and", "or", "xor", "shl", "lshr", "ashr")
    other = "$1" if s.chance(0.5) else "%lane"
    if name in ("shl", "lshr", "ashr"):
        user = f"$n = and i32 {other}, 31; $r = {name} i32 $m, $n"
    else:
        user = f"$r = {name} i32 {', '.join(s.rng.sample(('$m', other), 2))}"
    return s.operation(f"{move}; {user}", I32, I32)


def _permute(s):
    """On RDNA a permute may stay within its half of a wave."""
    reach = 31 if s.traits.is_rdna else 63
    template = (
        f"{_OWN_LANE}$h = and i32 $i, {63 - reach}; $k = and i32 $1, {reach}; $j = or i32 $h, $k; "
        f"$a = shl i32 $j, 2; {_intrinsic('r', I32, 'ds.bpermute', 'i32 $a', 'i32 $0')}"
    )
    return s.operation(template, I32, I32)


def _swizzle_pattern(s):
    return f"i32 {s.pick(31 | s.rng.randrange(32) << 10, s.rng.getrandbits(15))}"


def _swizzle(s):
    return s.operation(_intrinsic("r", I32, "ds.swizzle", "i32 $0", _swizzle_pattern(s)), I32)


def _permute_rows(s):
    name = s.pick("permlane16.i32", "permlanex16.i32")
    selects = f"i32 %arg32, i32 {s.rng.getrandbits(31)}, i1 false, i1 false"
    return s.operation(_intrinsic("r", I32, name, "i32 $1", "i32 $0", selects), I32, I32)


def _scan(s):
    move = _dpp_controls if s.traits.has_dpp else _swizzle_pattern
    return _whole_wave(s, [move(s) for _ in range(s.pick(1, 2, 4))])


def _reduction(s):
    template = _intrinsic("r", I32, f"wave.reduce.{s.pick(*_REDUCTIONS)}.i32", "i32 $0", "i32 0")
    return Operation(I32, template, (s.varying(I32),))


@makes("int", 10, needs="communicates")
def lane_move(s):
    if s.type.count > 1:
        return None
    moves = [_dpp, _dpp, _permute] * s.traits.has_dpp + [_swizzle, _scan, _reduction]
    moves += [_permute_rows] * s.traits.is_rdna
    move = _reduction if s.is_uniform else s.pick(*moves)
    return resized(move(s.as_type(I32)), s.type)
