"""`python -m tools.training LIBRARY` compiles the samples with a build that counts branches."""

import sys
from importlib import import_module
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from importlib.util import module_from_spec

from .samples import samples


def main(library: str) -> None:
    sys.path.insert(0, "src")
    # An editable install would answer for gcnback, and start another build.
    sys.meta_path[:] = [finder for finder in sys.meta_path if isinstance(finder, type)]
    name = "gcnback._core.library"
    spec = ModuleSpec(name, ExtensionFileLoader(name, library), origin=library)
    spec.has_location = True
    sys.modules[name] = module_from_spec(spec)
    compile_ir = import_module("gcnback").compile
    for source, processor in samples():
        compile_ir(source, processor)


if __name__ == "__main__":
    main(sys.argv[1])
