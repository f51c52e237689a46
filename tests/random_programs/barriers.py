"""Traffic between the work-items of a workgroup, through one another's regions.

It stands only where all of them run. Each operation opens and closes with a barrier, so there is no
race, whatever the rest of the program does to the regions.
"""

from tests.random_programs.memory import in_memory
from tests.random_programs.operations import makes, resized
from tests.random_programs.program import ITEM_BYTES, REGION_BYTES, Operation
from tests.random_programs.values import FLAT, I32, I64, POINTERS

# Each leaves a work-item's number in $o. A permutation names each once.
_PERMUTATIONS = (
    "$n = xor i32 %lane, -1; $o = add i32 $n, %items; ",
    "$n = add i32 %lane, 1; $o = urem i32 $n, %items; ",
    "$n = add i32 %lane, 35; $o = urem i32 $n, %items; ",
)
_ANYONE = ("$o = urem i32 $1, %items; ", "$o = and i32 $1, 31; ", "$o = sub i32 %items, 1; ")
_IN_THE_WAVE = "$n = xor i32 %lane, {}; $k = icmp ult i32 $n, %items; "
_IN_THE_WAVE += "$o = select i1 $k, i32 $n, i32 %lane; "
_COMMUTING = ("add", "add", "sub", "and", "or", "xor", "umin", "umax")


def _barrier(scope="workgroup"):
    name = "s.barrier" if scope == "workgroup" else "wave.barrier"
    fence = f'fence syncscope("{scope}")'
    return f"{fence} release; call void @llvm.amdgcn.{name}(); {fence} acquire; "


def _places(s, size):
    """Code that points into a work-item's own region and into that of $o, and the two operands."""
    space, alignment = s.pick(3, 3, 1), min(size & -size, 16)
    t, offset = POINTERS[space], alignment * s.rng.randint(0, (REGION_BYTES - size) // alignment)
    if space == 3:
        code = f"$b = getelementptr [{REGION_BYTES} x i8], {t} @lds, i32 $o; "
    else:
        code = (
            "$f = mul i32 %group, %items; $g = add i32 $f, $o; "
            f"$b = getelementptr [{ITEM_BYTES} x i8], {t} {s.pick('%out', '%alias')}, i32 $g; "
        )
    code += f"$p = getelementptr inbounds i8, {t} %region{space}, i32 {offset}; "
    code += f"$q = getelementptr inbounds i8, {t} $b, i32 {offset}; "
    if s.chance(0.2) and (space == 1 or s.traits.has_flat):
        return code + f"$c = addrspacecast {t} $q to {FLAT}; ", f"{t} $p", f"{FLAT} $c", alignment
    return code, f"{t} $p", f"{t} $q", alignment


@makes("int", 12, needs="synchronizes")
def exchange(s):
    """A work-item reads another's word, or writes it and then reads its own."""
    if not s.is_converged:
        return None
    t = in_memory(s.type)
    code, own, other, alignment = _places(s, t.bits * t.count // 8)
    kind = 0 if s.is_uniform else s.rng.random()
    barrier, partner = _barrier(), s.pick(*_ANYONE if kind < 0.3 else _PERMUTATIONS)
    if kind > 0.85:
        barrier, partner = _barrier("wavefront"), _IN_THE_WAVE.format(s.pick(1, 2, 16, 31))
    store, load = (
        f"store {t} $0, {{}}, align {alignment}; ",
        f"$r = load {t}, {{}}, align {alignment}",
    )
    if kind > 0.3 and s.chance(0.4):
        code += f"{barrier}{store.format(other)}{barrier}{load.format(own)}"
    else:
        code += f"{store.format(own)}{barrier}{load.format(other)}; {barrier[:-2]}"
    operands = resized(s.varying(s.type), t), s.operand(I32)
    return resized(Operation(t, partner + code, operands), s.type)


@makes("int", 4, needs="synchronizes")
def tally(s):
    """Many work-items update one word, in an order that does not matter."""
    if not s.is_converged or s.type.count > 1:
        return None
    t = s.pick(I32, I32, I64)
    code, own, other, _ = _places(s, t.bits // 8)
    code += (
        f"store {t} {t.literal(s.pattern(t))}, {own}; {_barrier()}"
        f'$x = atomicrmw {s.pick(*_COMMUTING)} {other}, {t} $0 syncscope("workgroup") monotonic; '
        f"{_barrier()}$r = load {t}, {other}; {_barrier()[:-2]}"
    )
    return resized(Operation(t, s.pick(*_ANYONE) + code, (s.varying(t), s.operand(I32))), s.type)
