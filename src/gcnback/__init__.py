"""A fast compiler back end for AMD GPUs: LLVM IR in, a loadable code object out."""

from gcnback._errors import CompileError, InternalError, Unsupported

__version__ = "0.1.0"

# Loaded on first use, so that the compiler, the simulator and the views each cost only their users.
_HOMES = {
    "compile": "_compile",
    "Result": "_compile",
    "Argument": "_reports",
    "Kernel": "_reports",
    "PassReport": "_reports",
    "Pass": "_passes",
    "PassConfig": "_passes",
    "PassOption": "_passes",
    "passes": "_passes",
    "inspect": "_inspect",
    "run_pass": "_inspect",
}

__all__ = [
    "Argument",
    "CompileError",
    "InternalError",
    "Kernel",
    "Pass",
    "PassConfig",
    "PassOption",
    "PassReport",
    "Result",
    "Unsupported",
    "compile",
    "inspect",
    "passes",
    "run_pass",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gcnback import sim as sim
    from gcnback import views as views
    from gcnback._compile import Result, compile
    from gcnback._inspect import inspect, run_pass
    from gcnback._passes import Pass, PassConfig, PassOption, passes
    from gcnback._reports import Argument, Kernel, PassReport
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name in ("sim", "views"):
            return import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__", "sim", "views"]
