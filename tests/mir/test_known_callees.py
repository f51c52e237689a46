"""A caller keeps values in the registers that its callee is known to leave alone."""

import numpy as np
import pytest

from tests.support.row_kernels import kernel, loads, stores

COUNT = 70
LIMIT = {"vgpr_limit": 96}


def function(name, body):
    return f"define internal i32 @{name}(i32 %a) noinline {{\n{body}\nret i32 %r\n}}\n"


def overwrite(first, last):
    moves = "\\0A".join(f"v_mov_b32 v{k}, 0" for k in range(first, last + 1))
    return f'call void asm sideeffect "{moves}", "~{{v[{first}:{last}]}}"()'


TINY = function("tiny", "%r = add i32 %a, 7")
GREEDY = function("greedy", f"{overwrite(48, 55)}\n%r = add i32 %a, 7")
RECURSIVE = function(
    "again",
    """%stop = icmp ugt i32 %a, 5
    br i1 %stop, label %done, label %more
    more:
    %deep = call i32 @partner(i32 %a)
    br label %done
    done:
    %r = add i32 %a, 7""",
) + function("partner", f"{overwrite(64, 71)}\n%r = call i32 @again(i32 9)\n{overwrite(16, 23)}")

# The callees come after the kernel, so the order of the source does not help.
CASES = {
    "tiny": (TINY, False),
    "outer": (function("outer", "%r = call i32 @tiny(i32 %a)") + TINY, False),
    "greedy": (GREEDY, True),
    "relay": (function("relay", "%r = call i32 @greedy(i32 %a)") + GREEDY, True),
    "again": (RECURSIVE, True),
}


def caller(callee):
    lines = [*loads(COUNT), "store volatile i32 0, ptr addrspace(1) %from"]
    lines += [f"%y = call i32 {callee}(i32 %lane)"]
    return kernel([*lines, *(f"%r{k} = mul i32 %x{k}, %y" for k in range(COUNT)), *stores(COUNT)])


def check(gpu, source):
    data = np.random.default_rng(3).integers(0, 1000, (COUNT, 64), np.int32)
    out, expected = np.zeros_like(data), data * (np.arange(64) + 7)
    gpu.run(source, [out, data], options=LIMIT)
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("name", CASES)
def test_values_stay_in_what_the_callee_and_its_callees_leave_alone(gpu, name):
    functions, spills = CASES[name]
    source = f"{caller('@' + name)}\n{functions}"
    check(gpu, source)
    if name != "outer":  # Its lanes of SGPRs take a high register.
        assert bool(gpu.compile(source, options=LIMIT).kernels[0].vgpr_spills) == spills


def test_an_indirect_call_may_write_all_that_the_convention_allows(gpu):
    choice = "%odd = trunc i32 %lane to i1\n%f = select i1 %odd, ptr @tiny, ptr @greedy\n%y ="
    check(gpu, f"{caller('%f').replace('%y =', choice)}\n{TINY}{GREEDY}")
