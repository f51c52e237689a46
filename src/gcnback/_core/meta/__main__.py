"""Runs every generator: `python meta FOLDER` writes their output there."""

import importlib
import sys
from pathlib import Path

META = Path(__file__).resolve().parent


def main(folder: Path) -> None:
    # As the top-level package `meta`: gcnback itself cannot be imported before it is built.
    sys.path[0] = str(META.parent)
    for script in sorted(META.glob("generate_*.py")):
        generator = importlib.import_module(f"meta.{script.stem}")
        for name, text in generator.generate(META.parent).items():
            path = folder / name
            if not path.exists() or path.read_text(encoding="utf-8") != text:
                path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
