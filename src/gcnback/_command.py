"""The `gcnback` command. Its flags are llc's where they mean the same."""

import argparse
import os
import shutil
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

import gcnback
from gcnback._compile import Result
from gcnback._errors import CompileError, InternalError, Unsupported, printable
from gcnback._inspect import mir_passes, stop_after
from gcnback._job import Job
from gcnback._passes import PassConfig, pass_set, passes

_FAILED, _UNSUPPORTED, _INTERNAL = 1, 3, 4
_EPILOG = """\
example:
  gcnback saxpy.ll -mcpu=gfx1100 -o saxpy.hsaco

exit status:
  0 success, 1 wrong input or a file error, 2 wrong usage,
  3 valid input that gcnback cannot compile, 4 a bug in gcnback
"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gcnback",
        usage="%(prog)s [FILE] -mcpu=PROCESSOR [options]",
        description="Compile LLVM IR into a code object for an AMD GPU.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("file", nargs="?", default="-", help="LLVM IR text; - is standard input")
    parser.add_argument("-version", "--version", action="version", version=_version())
    general = parser.add_argument_group("target and output")
    inside = parser.add_argument_group("passes (PASSES is a list with commas)")

    def flag(name: str, help: str) -> None:
        inside.add_argument(name, f"-{name}", action="store_true", help=help)

    def names(name: str, help: str, metavar: str = "PASSES") -> None:
        inside.add_argument(
            name, f"-{name}", action="extend", type=_split, default=[], metavar=metavar, help=help
        )

    add = general.add_argument
    add("-mcpu", "--mcpu", metavar="PROCESSOR", help="such as gfx1100 or gfx942:xnack-")
    add("-mattr", "--mattr", action="append", default=[], metavar="+A,-B", help="target features")
    add("-mtriple", "--mtriple", type=_triple, metavar="TRIPLE", help="only amdgcn-amd-amdhsa")
    add("-O", dest="level", type=int, choices=range(4), default=2, help="default 2; 3 is as 2")
    add("-o", dest="output", metavar="FILE", help="default: named after the input; - is stdout")
    add(
        "-filetype", "--filetype", choices=["obj", "asm", "null"], default="obj", help="default obj"
    )
    add("-S", dest="filetype", action="store_const", const="asm", help="as -filetype=asm")
    flag("-list-passes", "describe the passes and their options, and exit")
    names("-disable", "turn optional passes off")
    names("-pass-option", "set options of passes", "NAME=N")
    flag("-verify-each", "check the IR after each pass")
    names("-print-after", "print the IR to standard error after these")
    flag("-print-after-all", "print it after every pass that runs")
    names("-stop-after", "write the IR after this pass, by default to standard output", "PASS")
    names("-run-pass", "read MIR text, run only these, and write MIR text")
    flag("-time-passes", "print the time of each pass")
    flag("-stats", "print the changes of each pass, and the resources of each kernel")
    return parser


def _version() -> str:
    return f"gcnback {gcnback.__version__}"


def _split(text: str) -> list[str]:
    return text.split(",")


def _triple(text: str) -> str:
    if text.split("-")[:3:2] != ["amdgcn", "amdhsa"]:
        raise argparse.ArgumentTypeError(f"{text!r} is not supported; use amdgcn-amd-amdhsa")
    return text


def _config(flags: argparse.Namespace) -> PassConfig:
    options = {}
    for setting in flags.pass_option:
        name, _, value = setting.partition("=")
        if not value.isdecimal():
            raise ValueError(f"-pass-option takes NAME=N, not {setting!r}")
        options[name] = int(value)
    return PassConfig(disable=flags.disable, options=options, verify=flags.verify_each)


def _list_passes() -> None:
    for entry in passes():
        when = f"-O{entry.opt_level}" if entry.optional else "always"
        print(f"{entry.name:<19} {when:<7} {entry.description}")
    print("\noptions:")
    for option in dict.fromkeys(option for entry in passes() for option in entry.options):
        print(f"{f'{option.name}={option.default}':<27} {option.description}")


def _report(result: Result, flags: argparse.Namespace) -> None:
    lines = []
    if flags.time_passes:
        total = sum(report.seconds for report in result.passes)
        lines.append(f"{'microseconds':>12} {'share':>6}  pass")
        for seconds, name in [*((r.seconds, r.name) for r in result.passes), (total, "total")]:
            lines.append(f"{seconds * 1e6:12.1f} {seconds / (total or 1):6.1%}  {name}")
    if flags.stats:
        lines.append(f"{'changes':>12}  pass")
        lines += [f"{r.changes:12}  {r.name}" for r in result.passes if r.changes]
        lines += [
            f"{printable(k.name)}: {k.vgprs} VGPRs, {k.sgprs} SGPRs, {k.lds} bytes of LDS, "
            f"{k.scratch} of scratch, {k.vgpr_spills} VGPR and {k.sgpr_spills} SGPR spills, "
            f"{k.occupancy} waves per SIMD"
            for k in result.kernels
        ]
    sys.stderr.writelines(f"{line}\n" for line in lines)


def _compile(flags: argparse.Namespace, config: PassConfig, printed: int, rows: int) -> bytes:
    """`rows` are the passes of -run-pass or -stop-after; the IR after the last is the output."""
    source = sys.stdin.buffer.read() if flags.file == "-" else Path(flags.file)
    job = Job(source, flags.mcpu, ",".join(flags.mattr), min(flags.level, 2), config)
    job.filename = job.filename or "<stdin>"
    if flags.run_pass:
        job.enabled = rows
    elif rows:
        stop_after(job, rows)
    if flags.print_after_all:
        printed |= job.enabled
    last = 1 << rows.bit_length() >> 1
    texts = []

    def observe(row: int, function: str, text: str, contents: object) -> None:
        if printed >> row & 1:
            heading = f"; *** {printable(function)} after {passes()[row].name} ***"
            print(heading, text, sep="\n", file=sys.stderr, flush=True)
        if last >> row & 1:
            texts.append(text)

    outcome = job.run(
        is_mir=bool(flags.run_pass),
        measure=flags.time_passes or flags.stats,
        listing=flags.filetype == "asm",
        observed=printed | last,
        observer=observe,
    )
    result = Result(job, outcome)
    _report(result, flags)
    if rows:
        return "\n".join(texts).encode()
    return result.asm.encode() if flags.filetype == "asm" else result.binary


def _destination(flags: argparse.Namespace, is_ir: bool) -> Path | None:
    """None is standard output."""
    if flags.output is not None:
        return None if flags.output == "-" else Path(flags.output)
    if flags.file == "-" or is_ir:
        return None
    return Path(flags.file.removesuffix(".ll") + (".s" if flags.filetype == "asm" else ".hsaco"))


def _write(path: Path, content: bytes) -> None:
    """Replaces a regular file in one step, so that no failure leaves half of it."""
    if path.exists() and not path.is_file():
        path.write_bytes(content)
        return
    real = path.resolve()
    draft = real.with_name(f".gcnback-{os.urandom(8).hex()}")
    try:
        draft.write_bytes(content)
        if real.exists():
            shutil.copymode(real, draft)
        draft.replace(real)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _fail(status: int, message: str) -> int:
    print(message, file=sys.stderr)
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    flags = parser.parse_args(arguments)
    if flags.list_passes:
        _list_passes()
        return 0
    if flags.mcpu is None:
        parser.error("name the processor, as in -mcpu=gfx1100")
    if flags.run_pass and flags.stop_after:
        parser.error("-run-pass and -stop-after exclude each other")
    try:
        config = _config(flags)
        printed = pass_set(flags.print_after, passes())
        rows = mir_passes(flags.run_pass) | pass_set(flags.stop_after, passes())
    except ValueError as error:
        parser.error(str(error))
    destination = _destination(flags, is_ir=bool(rows))
    is_binary = flags.filetype == "obj" and not rows
    if is_binary and destination is None and sys.stdout.isatty():
        parser.error("a code object is not for a terminal: give -o FILE, or -S for assembly")

    try:
        content = _compile(flags, config, printed, rows)
        if flags.filetype == "null":
            return 0
        if destination is None:
            with open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
                stdout.write(content)
        elif flags.file != "-" and destination.is_file() and destination.samefile(flags.file):
            return _fail(_FAILED, f"gcnback: error: {printable(flags.file)} is also the input")
        else:
            _write(destination, content)
    except CompileError as error:
        status = _UNSUPPORTED if isinstance(error, Unsupported) else _FAILED
        return _fail(status, error._describe("error"))
    except InternalError as error:
        traceback.print_exception(error.__cause__)
        return _fail(_INTERNAL, f"gcnback: internal error: {error}")
    except BrokenPipeError:
        return _FAILED
    except OSError as error:
        place = printable(str(error.filename or "-"))
        return _fail(_FAILED, f"gcnback: error: {place}: {error.strerror}")
    return 0
