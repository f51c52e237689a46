"""A fast compiler back end for AMD GPUs: LLVM IR in, a loadable code object out."""

from gcnback._errors import CompileError, FallbackWarning, InternalError, Unsupported

__version__ = "0.5.0"

# Loaded on first use, so that the compiler, the simulator and the views each cost only their users.
_HOMES = {
    "compile": "_compile",
    "Result": "_compile",
    "compile_many": "_many",
    "Library": "_libraries",
    "device_libraries": "_libraries",
    "Loop": "_loops",
    "loops": "_loops",
    "Processor": "_processors",
    "processors": "_processors",
    "Report": "_page",
    "report": "_page",
    "Argument": "_reports",
    "Kernel": "_reports",
    "PassReport": "_reports",
    "Shader": "_reports",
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
    "FallbackWarning",
    "InternalError",
    "Kernel",
    "Library",
    "Loop",
    "Pass",
    "PassConfig",
    "PassOption",
    "PassReport",
    "Processor",
    "Report",
    "Result",
    "Shader",
    "Unsupported",
    "compile",
    "compile_many",
    "device_libraries",
    "inspect",
    "loops",
    "passes",
    "processors",
    "report",
    "run_pass",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gcnback import sim as sim
    from gcnback import tinygrad as tinygrad
    from gcnback import triton as triton
    from gcnback import views as views
    from gcnback._compile import Result, compile
    from gcnback._inspect import inspect, run_pass
    from gcnback._libraries import Library, device_libraries
    from gcnback._loops import Loop, loops
    from gcnback._many import compile_many
    from gcnback._page import Report, report
    from gcnback._passes import Pass, PassConfig, PassOption, passes
    from gcnback._processors import Processor, processors
    from gcnback._reports import Argument, Kernel, PassReport, Shader
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name in ("sim", "tinygrad", "triton", "views"):
            return import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__", "sim", "views"]
