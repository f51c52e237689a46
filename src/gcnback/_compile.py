"""`compile` and its result."""

from __future__ import annotations

from gcnback._core.python.driver import Request

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from gcnback._core.python.driver import Libraries, Outcome, Sources
    from gcnback._loops import Loop
    from gcnback._passes import PassConfig
    from gcnback._reports import Kernel, PassReport


class Result:
    """What `compile` gives. It holds no memory of the compiler's, and it pickles."""

    __module__ = "gcnback"
    __slots__ = (
        "_asm",
        "_binary",
        "_kernel_rows",
        "_kernels",
        "_loops",
        "_pass_rows",
        "_passes",
        "_request",
    )

    def __init__(self, request: Request, outcome: Outcome) -> None:
        self._request = request
        self._binary, self._asm, self._kernel_rows, self._pass_rows = outcome
        self._kernels: tuple[Kernel, ...] | None = None
        self._passes: tuple[PassReport, ...] | None = None
        self._loops: tuple[Loop, ...] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds finished values, so that no later release has anything to compile."""
        values = {"binary": self.binary, "asm": self.asm, "kernels": self.kernels}
        return {"version": 2, **values, "passes": self.passes}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "version" not in state:
            state = _from_version_1(state)
        self._binary, self._asm = state["binary"], state["asm"]
        self._kernels, self._passes = state["kernels"], state["passes"]
        self._loops = None

    @property
    def binary(self) -> bytes:
        """A linked code object; with `relocatable` or a graphics triple, a relocatable ELF file."""
        return self._binary

    @property
    def asm(self) -> str:
        """Assembly text from which llvm-mc makes the same code. Its first use costs a compile."""
        if self._asm is None:
            # Compiling is deterministic, so most callers need not pay to keep the instructions.
            self._asm = self._request.run(listing=True)[1] or ""
        return self._asm

    @property
    def kernels(self) -> tuple[Kernel, ...]:
        """The resources and arguments of each kernel, in the order of the source."""
        if self._kernels is None:
            from gcnback._reports import kernel_from

            self._kernels = tuple(map(kernel_from, self._kernel_rows))
        return self._kernels

    @property
    def loops(self) -> tuple[Loop, ...]:
        """An estimate of each loop's time, and of what bounds it. It is made on first use."""
        if self._loops is None:
            from gcnback._loops import loops_with_bodies

            self._loops = tuple(loop for loop, _ in loops_with_bodies(self.binary, self.kernels))
        return self._loops

    @property
    def passes(self) -> tuple[PassReport, ...]:
        """The time and the changes of each pass that ran. Empty unless `measure` was set."""
        if self._passes is None:
            from gcnback._reports import pass_reports

            self._passes = pass_reports(self._pass_rows)
        return self._passes

    def __repr__(self) -> str:
        names = [kernel.name for kernel in self.kernels]
        return f"<gcnback.Result: {len(self.binary)} bytes, kernels {names}>"


def _from_version_1(state: dict[str, Any]) -> dict[str, Any]:
    from gcnback._reports import PassReport, kernels_of_format_1

    binary, asm, rows, measured = state["outcome"]
    passes = tuple(PassReport(name=name, seconds=ns / 1e9, changes=n) for name, ns, n in measured)
    kernels = kernels_of_format_1(binary, rows)
    asm = asm or state["job"].listing(binary, kernels[0].wave_size if kernels else 64)
    return {"binary": binary, "asm": asm, "kernels": kernels, "passes": passes}


def compile(
    source: Sources,
    target: str,
    features: str = "",
    opt_level: int = 2,
    *,
    config: PassConfig | None = None,
    measure: bool = False,
    fp_contract: bool = False,
    triple: str | None = None,
    libraries: Libraries = (),
    relocatable: bool = False,
    code_object_version: int | None = None,
) -> Result:
    """Compile LLVM IR, or the file that a path object names, for a processor such as gfx1100.

    `features` is spelled as for `llc -mattr`. `config` adjusts the passes that `opt_level` picks,
    and `measure` fills `Result.passes`. `fp_contract` lets any multiply and add fuse, whatever
    their flags. `triple` overrides the module's. `libraries` define what the source only declares.
    A list or a tuple of sources is linked into one object. With `relocatable`, that object is for
    ld.lld, and may have undefined symbols. `code_object_version` serves a module that states none.
    The GIL is released meanwhile.

    Raises CompileError for wrong input, and its subclass Unsupported for valid input that gcnback
    cannot compile.
    """
    settings = target, features, opt_level, config, fp_contract, triple, libraries
    request = Request(source, *settings, relocatable, code_object_version)
    return Result(request, request.run(measure))
