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


def nest(depth, exits):
    """Each loop tests a number of its own, and exit k leaves 1 + k % (its level + 1) loops."""
    lines, edges = ["br label %head0"], [[] for _ in range(depth)]
    for level in range(depth):
        first, source = (
            (f"%v{level - 1}.{exits}", f"%b{level - 1}.{exits}") if level else ("%a", "%entry")
        )
        back = f"[%w{level + 1}, %after{level + 1}]"
        if level == depth - 1:
            back = f"[%v{level}.{exits}, %b{level}.{exits}]"
        lines += [f"head{level}:", f"%v{level}.0 = phi i32 [{first}, {source}], {back}"]
        for k in range(exits):
            here, following, left = f"{level}.{k}", f"{level}.{k + 1}", level - k % (level + 1)
            edges[left].append(f"[%t{here}, %{f'b{here}' if k else f'head{level}'}]")
            lines += [
                f"%t{here} = mul i32 %v{here}, {2 * k + 3}",
                f"%v{following} = add i32 %t{here}, {k + 1}",
                f"%c{here} = icmp ult i32 %v{following}, {2**31 // exits + k}",
                f"br i1 %c{here}, label %after{left}, label %b{following}",
                f"b{following}:",
            ]
        lines.append(f"br label %head{min(level + 1, depth - 1)}")
    for level in reversed(range(1, depth)):
        lines += [f"after{level}:", f"%x{level} = phi i32 {', '.join(edges[level])}"]
        lines += [f"%w{level} = mul i32 %x{level}, 2654435761", f"br label %head{level - 1}"]
    lines += ["after0:", f"%r = phi i32 {', '.join(edges[0])}"]
    return Snippet("\n".join(lines), "i32", a="i32")


@pytest.mark.parametrize(("depth", "exits"), [(2, 10), (2, 40), (3, 20), (3, 60), (6, 40)])
def test_each_lane_leaves_a_nest_by_its_own_exit(gpu, depth, exits):
    gpu.check(nest(depth, exits), a=range(10**9, 2 * 10**9, 9999991))


@pytest.mark.parametrize("depth", [2, 3, 6])
def test_the_code_of_a_nest_is_linear_in_the_exits(depth):
    assert GFX942.mnemonics(nest(depth, 100)).total() < depth * 100 * 16
