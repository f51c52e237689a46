"""Draws the compile times of a run, with matplotlib:

pytest benchmarks/test_compile.py --benchmark-json run.json
python benchmarks/plot.py run.json docs/using/performance.png
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt

SERIES = {
    "test_gcnback": ("gcnback, repeated", "#7fb8e0"),
    "test_gcnback_with_cold_caches": ("gcnback, cold caches", "#0b5c9c"),
    "test_llvm": ("LLVM -O2", "#c8553d"),
}


def main(run: str, picture: str) -> None:
    milliseconds: dict[str, dict[str, float]] = {test: {} for test in SERIES}
    for entry in json.loads(Path(run).read_text())["benchmarks"]:
        if (test := entry["name"].partition("[")[0]) in SERIES:
            milliseconds[test][entry["param"]] = 1e3 * entry["stats"]["median"]
    _, axes = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
    for row, (test, (label, color)) in enumerate(SERIES.items()):
        names, times = zip(*milliseconds[test].items(), strict=True)
        places = [i + 0.28 * (row - 1) for i in range(len(names))]
        bars = axes.barh(places, times, 0.26, label=label, color=color)
        axes.bar_label(bars, [f"{float(f'{time:.2g}'):g}" for time in times], padding=3, fontsize=8)
    axes.set(xscale="log", xlabel="Median milliseconds, from IR text to object code")
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    plt.savefig(picture, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
