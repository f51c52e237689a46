"""Pointers as values: flat or not, of any origin, and aliasing one another.

Each points `traits.bias` bytes from the start of one of the work-item's regions. So in some
programs all that phis, selects, calls and memory carry lie just outside their arrays.
"""

from tests.random_programs.operations import makes, resized
from tests.random_programs.program import REGION_BYTES, Operation
from tests.random_programs.values import FLAT, I1, I32, POINTERS

_SPACES = {type_: space for space, type_ in POINTERS.items()}


def region(s, space):
    """The name of one. %other1 is %region1, reached through another argument."""
    return f"%{s.pick('region', 'region', 'other')}{space}"


def _step(result, t, pointer, distance):
    return f"${result} = getelementptr i8, {t} {pointer}, {t.as_integer} {distance}"


def unbiased(s, t, operand, result="u"):
    """Code that leaves in `result` the start of the region."""
    return _step(result, t, operand, -s.traits.bias) + "; "


def region_pointer(s):
    t, space = s.type, _SPACES[s.type] or s.pick(*s.spaces)
    if t != FLAT:
        return Operation(t, _step("r", t, region(s, space), s.traits.bias))
    cast = f"$c = addrspacecast {POINTERS[space]} {region(s, space)} to {t}; "
    return Operation(t, cast + _step("r", t, "$c", s.traits.bias))


@makes("pointer", 10)
def either_pointer(s):
    return s.operation(f"$r = select i1 $0, {s.type} $1, {s.type} $2", I1, s.type, s.type)


@makes("pointer", 3)
def through_flat(s):
    t = s.type
    source = s.pick(*s.pointers) if t == FLAT else t
    if source == FLAT or not s.traits.has_flat:
        return None
    code = unbiased(s, source, "$0") + f"$f = addrspacecast {source} $u to {FLAT}; "
    if t != FLAT:
        code += f"$c = addrspacecast {FLAT} $f to {t}; "
    return s.operation(code + _step("r", t, "$f" if t == FLAT else "$c", s.traits.bias), source)


@makes("pointer", 3)
def there_and_back(s):
    """It leaves as a pointer or as an integer, and returns as either."""
    t, n = s.type, s.type.as_integer
    code = (
        f"$d = and {n} {s.pick('$1', '$1', 0, 4, REGION_BYTES, 4096)}, 8191; $e = sub {n} 0, $d; "
    )
    away, back = s.rng.sample(("$d", "$e"), 2)
    leave = f"{_step('a', t, '$0', away)}; "
    code += s.pick(
        leave + _step("r", t, "$a", back),
        leave
        + f"$i = ptrtoint {t} $a to {n}; $j = add {n} $i, {back}; $r = inttoptr {n} $j to {t}",
        f"$i = ptrtoint {t} $0 to {n}; $j = add {n} $i, {away}; $a = inttoptr {n} $j to {t}; "
        + _step("r", t, "$a", back),
    )
    return s.operation(code, t, n)


@makes("pointer", 2)
def hop(s):
    """From one object to another by their distance, which is defined only through an integer."""
    t, n = s.type, s.type.as_integer
    code = f"$a = ptrtoint {t} $0 to {n}; $b = ptrtoint {t} $1 to {n}; $d = sub {n} $b, $a; "
    code += s.pick(
        f"{_step('g', t, '$0', '$d')}; $i = ptrtoint {t} $g to {n}", f"$i = add {n} $a, $d"
    )
    return s.operation(f"{code}; $r = inttoptr {n} $i to {t}", t, t)


@makes("bool", 10, needs="has_pointers")
def pointer_test(s):
    if s.type != I1 or s.is_uniform or not s.pointers:
        return None
    t = s.pick(*s.pointers)
    if t != FLAT or s.chance(0.4):
        return s.operation(f"$r = icmp {s.pick('eq', 'ne')} {t} $0, $1", t, t)
    test = s.pick(
        f"$r = call i1 @llvm.amdgcn.is.{s.pick('shared', 'private')}(ptr $u)",
        "$p = select i1 $1, ptr $u, ptr null; $r = icmp eq ptr $p, null",
        "$p = getelementptr i8, ptr $u, i64 -4; $q = select i1 $1, ptr $p, ptr $u; "
        f"$r = icmp {s.pick('ult', 'uge', 'eq')} ptr $q, $u",
    )
    return s.operation(unbiased(s, t, "$0") + test, t, I1)


@makes("int", 3, needs="has_pointers")
def walk(s):
    if s.type.count > 1 or s.is_uniform or FLAT not in s.pointers:
        return None
    template = unbiased(s, FLAT, "$0") + "$r = call i32 @walk(ptr $u, i32 $1)"
    return resized(Operation(I32, template, (s.operand(FLAT), s.operand(I32))), s.type)
