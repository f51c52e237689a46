"""The only modules of the core that hold Python objects, and that Python imports."""

import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec

from gcnback._core import library


class _Library(ExtensionFileLoader):
    """Finds this package's modules in the one library that the whole core is linked into."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        is_ours = name.startswith(f"{__name__}.")
        return ModuleSpec(name, self, origin=self.path) if is_ours else None


sys.meta_path.append(_Library(library.__name__, library.__file__))
