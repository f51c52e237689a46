"""The compiler and the simulator. Private: nothing here is promised to stay."""

import sys
from importlib import import_module
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import ModuleType

from gcnback._core import library


class _Library(ExtensionFileLoader):
    """Finds the core's modules in its one library: that of sim.alu is PyInit_sim_alu."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        is_ours = name.startswith(f"{__name__}.")
        return ModuleSpec(name, self, origin=self.path) if is_ours else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        symbol = spec.name.removeprefix(f"{__name__}.").replace(".", "_")
        module = super().create_module(ModuleSpec(f"{__name__}.{symbol}", self, origin=self.path))
        module.__name__ = spec.name
        return module


sys.meta_path.append(_Library(library.__name__, library.__file__))
import_module(f"{__name__}.support.errors")  # the modules that call it import nothing
