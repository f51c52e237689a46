"""Compares the hot loops of matrix kernels with those of Triton's LLVM, by gcnback's model.

    python -m benchmarks.matrix_loops

It checks every kernel's values on the simulator, and then remakes the plot and the table in
docs/using/performance.md. It needs Triton and matplotlib.
"""

import os
import re
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import matplotlib.pyplot as plt
from matplotlib.patches import Patch

import gcnback
from benchmarks.triton_kernels import MATRIX_CASES, Case

ARCHS = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"]
DOCS = Path(__file__).parents[1] / "docs" / "using"
BETTER, WORSE = "#0b5c9c", "#c8553d"


class Cost(NamedTuple):
    cycles: int
    spills: bool
    size: int  # This is work that no compiler can change, unless it unrolls.


class Comparison(NamedTuple):
    llvm: Cost
    ours: Cost

    @property
    def ratio(self) -> float:
        return self.ours.cycles / self.llvm.cycles


def hot_loop(case: Case, arch: str) -> Cost:
    kernel = case.compiler(arch)()
    case.run(kernel)
    loops = gcnback.loops(kernel.asm["hsaco"], dynamic_lds=kernel.metadata.shared)
    hot = max(loops, key=lambda loop: loop.cycles)
    scratch = re.search(r"private_segment_fixed_size:? +(\d+)", kernel.asm["amdgcn"])[1]
    return Cost(hot.cycles, scratch != "0", hot.work["matrix"] or hot.work["lds"])


def compare(case: Case, arch: str) -> Comparison:
    gcnback.triton.uninstall()
    llvm = hot_loop(case, arch)
    gcnback.triton.install()
    ours = hot_loop(case, arch)
    assert 0.6 < ours.size / llvm.size < 1.6, "one compiler unrolls, so the iterations differ"
    return Comparison(llvm, ours)


def draw(results: dict[str, dict[str, Comparison]], picture: Path) -> None:
    ratios = [each.ratio for row in results.values() for each in row.values()]
    figure, panels = plt.subplots(
        1, len(results), figsize=(10, 3.4), sharex=True, sharey=True, layout="constrained"
    )
    for axes, (arch, row) in zip(panels, results.items(), strict=True):
        values = [each.ratio for each in row.values()]
        colors = [WORSE if value > 1 else BETTER for value in values]
        axes.barh(list(row), [value - 1 for value in values], 0.6, left=1, color=colors)
        for place, value in enumerate(values):
            side = {"xytext": (3, 0), "textcoords": "offset points", "va": "center"}
            axes.annotate(f"{value:.2f}", (max(value, 1), place), fontsize=9, **side)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_title(arch, fontsize=10)
        axes.tick_params(left=False, labelsize=9)
        axes.spines[["top", "right", "left"]].set_visible(False)
    least, most = min(*ratios, 1), max(*ratios, 1)
    axes.set_xlim(least - 0.03, most + 0.35 * (most - least) + 0.03)
    axes.invert_yaxis()
    label = "Cycles of the hot loop, gcnback's over LLVM's. This is a model, not a measurement."
    figure.supxlabel(label, fontsize=10)
    winners = {"gcnback": BETTER, "LLVM": WORSE}
    keys = [Patch(color=color, label=f"{name} is faster") for name, color in winners.items()]
    figure.legend(handles=keys, loc="outside upper right", ncols=2, frameon=False, fontsize=9)
    figure.savefig(picture, dpi=100)


def table_row(name: str, comparisons: list[Comparison]) -> str:
    ratios = [each.ratio for each in comparisons]
    figures = [f"{value:.2f}" for value in (geometric_mean(ratios), min(ratios), max(ratios))]
    llvm, ours = (sum(cost.spills for cost in side) for side in zip(*comparisons, strict=True))
    losses = f"{sum(round(ratio, 2) > 1 for ratio in ratios)} of {len(ratios)}"
    return f"| {' | '.join([name, *figures, losses, str(ours), str(llvm)])} |\n"


def table(results: dict[str, dict[str, Comparison]]) -> str:
    rows = {arch: list(row.values()) for arch, row in results.items()}
    rows["All"] = [each for row in rows.values() for each in row]
    head = "| Processor | Geometric mean | Best | Worst | Losses | Spills: gcnback | LLVM |\n"
    return head + "| --- " * 7 + "|\n" + "".join(table_row(*each) for each in rows.items())


def main() -> None:
    results: dict[str, dict[str, Comparison]] = {arch: {} for arch in ARCHS}
    with TemporaryDirectory() as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        for arch, row in results.items():
            for name, case in MATRIX_CASES.items():
                row[name] = found = compare(case, arch)
                print(f"{arch:8} {name:22} {found.llvm.cycles:6} {found.ours.cycles:6}", flush=True)
    draw(results, DOCS / "matrix-loops.png")
    page, figures = DOCS / "performance.md", table(results)
    place = re.compile(r"(\(matrix-loops\.png\)\n\n)(\|.*\n)+")
    page.write_text(place.sub(lambda found: found[1] + figures, page.read_text("utf-8")), "utf-8")
    print(figures)


if __name__ == "__main__":
    main()
