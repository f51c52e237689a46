"""A loop with many exits keeps one mask, not one for each."""

import pytest

from tests.support import GFX942, Snippet


def loop(exits, destinations, tested="%a"):
    """Exit k leads to destination k % destinations, with a value of its own."""
    lines = ["br label %b0", "b0:", f"%v0 = phi i32 [{tested}, %entry], [%v{exits}, %b{exits}]"]
    for k in range(exits):
        lines += [
            f"%t{k} = mul i32 %v{k}, {2 * k + 3}",
            f"%v{k + 1} = add i32 %t{k}, {k + 1}",
            f"%c{k} = icmp ult i32 %v{k + 1}, {2**26 + k}",
            f"br i1 %c{k}, label %d{k % destinations}, label %b{k + 1}",
            f"b{k + 1}:",
        ]
    lines.append("br label %b0")
    for d in range(destinations):
        edges = ", ".join(f"[%t{k}, %b{k}]" for k in range(d, exits, destinations))
        lines += [f"d{d}:", f"%x{d} = phi i32 {edges}", f"%y{d} = udiv i32 %x{d}, {d + 3}"]
        lines += [f"%z{d} = load volatile i32, ptr addrspace(4) %u.at", "br label %done"]
    edges = ", ".join(f"[%y{d}, %d{d}]" for d in range(destinations))
    lines += ["done:", f"%r = phi i32 {edges}"]
    return Snippet("\n".join(lines), "i32", a="i32", u="uniform i32")


@pytest.mark.parametrize("tested", ["%a", "%u"])
@pytest.mark.parametrize("destinations", [1, 3, 20])
def test_each_lane_leaves_by_its_own_exit(gpu, destinations, tested):
    gpu.check(loop(20, destinations, tested), a=range(1000, 100000, 997), u=[5, 123456789])


@pytest.mark.parametrize("destinations", [1, 100])
def test_the_code_is_linear_in_the_exits(destinations):
    source = loop(100, destinations)
    assert GFX942.compile(source).kernels[0].sgpr_spills == 0
    assert GFX942.mnemonics(source).total() < 100 * 12 + 25 * destinations
