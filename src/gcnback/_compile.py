"""`compile` and its result."""

from __future__ import annotations

from gcnback._job import Job

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gcnback._core.driver import Outcome
    from gcnback._job import Source
    from gcnback._passes import PassConfig
    from gcnback._reports import Kernel, PassReport


class Result:
    """What `compile` gives. It holds no memory of the compiler's, and it pickles."""

    __module__ = "gcnback"
    __slots__ = ("_asm", "_binary", "_job", "_kernel_rows", "_kernels", "_pass_rows")

    def __init__(self, job: Job, outcome: Outcome) -> None:
        self._job = job
        self._binary, self._asm, self._kernel_rows, self._pass_rows = outcome
        self._kernels: tuple[Kernel, ...] | None = None

    @property
    def binary(self) -> bytes:
        """A linked code object, version 5."""
        return self._binary

    @property
    def asm(self) -> str:
        """Assembly text from which llvm-mc makes the same code. Its first use costs a compile."""
        if self._asm is None:
            # Compiling is deterministic, so most callers need not pay to keep the instructions.
            self._asm = self._job.run(listing=True)[1] or ""
        return self._asm

    @property
    def kernels(self) -> tuple[Kernel, ...]:
        """The resources and arguments of each kernel, in the order of the source."""
        if self._kernels is None:
            from gcnback._reports import kernel_from

            self._kernels = tuple(map(kernel_from, self._kernel_rows))
        return self._kernels

    @property
    def passes(self) -> tuple[PassReport, ...]:
        """The time and the changes of each pass that ran. Empty unless `measure` was set."""
        from gcnback._reports import pass_reports

        return pass_reports(self._pass_rows)

    def __repr__(self) -> str:
        names = [kernel.name for kernel in self.kernels]
        return f"<gcnback.Result: {len(self.binary)} bytes, kernels {names}>"


def compile(
    source: Source,
    target: str,
    features: str = "",
    opt_level: int = 2,
    *,
    config: PassConfig | None = None,
    measure: bool = False,
) -> Result:
    """Compile LLVM IR text, or the file that a path object names, for a processor such as gfx1100.

    `features` is spelled as for `llc -mattr`. `config` adjusts the passes that `opt_level` picks,
    and `measure` fills `Result.passes`. The GIL is released meanwhile.

    Raises CompileError for wrong input, and its subclass Unsupported for valid input that gcnback
    cannot compile.
    """
    job = Job(source, target, features, opt_level, config)
    return Result(job, job.run(measure=measure))
