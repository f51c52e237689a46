"""`compile` and its result."""

from __future__ import annotations

from gcnback._core.driver import run_plain
from gcnback._job import FAILURES, WORKSPACES, Job

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from gcnback._core.driver import Outcome
    from gcnback._job import JobArguments, Source
    from gcnback._passes import PassConfig
    from gcnback._reports import Kernel, PassReport


class Result:
    """What `compile` gives. It holds no memory of the compiler's, and it pickles."""

    __module__ = "gcnback"
    __slots__ = ("_asm", "_binary", "_kernel_rows", "_kernels", "_origin", "_pass_rows")

    def __init__(self, origin: Job | JobArguments, outcome: Outcome) -> None:
        self._origin = origin
        self._binary, self._asm, self._kernel_rows, self._pass_rows = outcome
        self._kernels: tuple[Kernel, ...] | None = None

    @property
    def _job(self) -> Job:
        return self._origin if isinstance(self._origin, Job) else Job(*self._origin)

    def __getstate__(self) -> dict[str, Any]:
        from gcnback._pickles import with_names

        outcome = self._binary, self._asm, self._kernel_rows, with_names(self._pass_rows)
        return {"job": self._job, "outcome": outcome}

    def __setstate__(self, state: Any) -> None:
        from gcnback._pickles import with_names, with_rows

        if isinstance(state, tuple):
            slots = state[1]
            measured = with_names(slots["_pass_rows"], is_first_release=True)
            outcome = slots["_binary"], slots["_asm"], slots["_kernel_rows"], measured
            state = {"job": slots["_job"], "outcome": outcome}
        binary, asm, kernel_rows, measured = state["outcome"]
        Result.__init__(self, state["job"], (binary, asm, kernel_rows, with_rows(measured)))

    @property
    def binary(self) -> bytes:
        """A linked code object, version 5; for the graphics triples, a relocatable ELF file."""
        return self._binary

    @property
    def asm(self) -> str:
        """Assembly text from which llvm-mc makes the same code. Its first use costs a compile."""
        if self._asm is None:
            # Compiling is deterministic, so most callers need not pay to keep the instructions.
            binary, listing, *_ = self._job.run(listing=True)
            if binary != self._binary:
                import warnings

                message = "another release made this result: asm is this one's code for its source"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
            self._asm = listing or ""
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
    fp_contract: bool = False,
    triple: str | None = None,
) -> Result:
    """Compile LLVM IR, or the file that a path object names, for a processor such as gfx1100.

    `features` is spelled as for `llc -mattr`. `config` adjusts the passes that `opt_level` picks,
    and `measure` fills `Result.passes`. `fp_contract` lets any multiply and add fuse, whatever
    their flags. `triple` overrides the module's. The GIL is released meanwhile.

    Raises CompileError for wrong input, and its subclass Unsupported for valid input that gcnback
    cannot compile.
    """
    if opt_level == 2 and config is None and triple is None and not measure:
        # With cold caches, making and running a Job would take a tenth of a small compile.
        arguments = source, target, features, opt_level, config, fp_contract
        try:
            outcome = run_plain(source, target, features, fp_contract, WORKSPACES)
        except FAILURES as failure:
            raise Job(*arguments).error_for(failure) from failure.__cause__
        if outcome is not None:
            return Result(arguments, outcome)
    job = Job(source, target, features, opt_level, config, fp_contract, triple)
    return Result(job, job.run(measure=measure))
