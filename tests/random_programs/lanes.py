"""Cross-lane operations, arranged so that no lane's result depends on which others run with it.

The host is a wave of one lane, and gets the same values. On the GPU they still need the right exec
mask, and whole-wave mode must still keep the inactive lanes of other values safe.
"""

from tests.random_programs.operations import makes
from tests.random_programs.program import Operation
from tests.random_programs.values import I1, I32

_OWN_LANE = (
    "$l = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0); "
    "$i = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 $l); "
)
_BALLOT = "$b = call i64 @llvm.amdgcn.ballot.i64(i1 $0); "
_OF_A_BALLOT = (
    # Its own bit.
    _OWN_LANE + "$w = zext i32 $i to i64; $s = lshr i64 $b, $w; $r = trunc i64 $s to i1",
    # A lane that votes yes sees a vote.
    "$c = call i64 @llvm.ctpop.i64(i64 $b); $a = icmp ne i64 $c, 0; $r = and i1 $a, $0",
    # No inactive lane votes.
    "$e = call i64 @llvm.amdgcn.ballot.i64(i1 true); $n = xor i64 $e, -1; $s = and i64 $b, $n; "
    "$a = icmp ne i64 $s, 0; $r = xor i1 $a, $0",
)
_KEEP_QUAD = "i32 228, i32 15, i32 15, i1 false"  # quad_perm:[0,1,2,3]


@makes("bool", 6)
def ballot(s):
    return s.operation(_BALLOT + s.pick(*_OF_A_BALLOT), I1) if s.type == I1 else None


@makes("int")
def own_lane(s):
    if s.type != I32:
        return None
    if s.is_uniform:
        return Operation(I32, "$r = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %arg32)")
    if s.chance(0.5):
        template = f"$r = call i32 @llvm.amdgcn.update.dpp.i32(i32 $0, i32 $1, {_KEEP_QUAD})"
        return s.operation(template, I32, I32)
    template = "$a = shl i32 $i, 2; $r = call i32 @llvm.amdgcn.ds.bpermute(i32 $a, i32 $0)"
    return s.operation(_OWN_LANE + template, I32)


@makes("int")
def whole_wave(s):
    if s.type != I32 or s.is_uniform:
        return None
    template = (
        f"$v = call i32 @llvm.amdgcn.set.inactive.i32(i32 $0, i32 {s.pick(0, -1, 77777)}); "
        f"$d = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 $v, {_KEEP_QUAD}); "
        f"$s = {s.pick('add', 'mul')} i32 $v, $d; $r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 $s)"
    )
    return s.operation(template, I32)
