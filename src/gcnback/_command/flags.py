"""The command's flags, which are llc's where they mean the same."""

import argparse
import sys

import gcnback
from gcnback._command.streams import say, show

_EPILOG = """\
examples:
  gcnback saxpy.ll -mcpu=gfx1100 -o saxpy.hsaco
  gcnback saxpy.ll -mcpu=gfx942 -S -o - -summary
  gcnback kernels/*.ll -mcpu=gfx1100 -o build -json

exit status:
  0 success, 1 wrong input or a file error, 2 wrong usage,
  3 valid input that gcnback cannot compile, 4 a bug in gcnback
"""


class _Parser(argparse.ArgumentParser):
    def _print_message(self, message: str, file: object = None) -> None:
        """argparse would leave it in the buffer of one of Python's streams."""
        if file is sys.stderr:
            say(message.rstrip())
        else:
            show(message)


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="gcnback",
        usage="%(prog)s [FILE ...] [-mcpu=PROCESSOR] [options]",
        description="Compile LLVM IR into a code object for an AMD GPU.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
        add_help=False,
    )
    # An argument outside all groups would make a formatter at once, which imports shutil.
    _add_general(parser.add_argument_group("general"))
    _add_target(parser.add_argument_group("target"))
    _add_libraries(parser.add_argument_group("libraries"))
    _add_output(parser.add_argument_group("output"))
    _add_passes(parser.add_argument_group("passes (PASSES is a list with commas)"))
    _add_c_library(parser.add_argument_group("the C library (each prints, and exits)"))
    return parser


def _add_general(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("files", nargs="*", metavar="FILE", help="LLVM IR; - or none is standard input")
    add("-h", "--help", action="help", help="show this, and exit")
    add(*_long("version"), action="version", version=f"gcnback {gcnback.__version__}")


def _add_target(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add(*_long("mcpu"), default="", metavar="PROCESSOR", help="as gfx1100; default: the module's")
    add(*_long("mattr"), action="append", default=[], metavar="+A,-B", help="target features")
    add(*_long("mtriple"), type=_triple, metavar="TRIPLE", help="overrides the module's")
    add("-O", dest="level", type=int, choices=range(4), default=2, help="default 2; 3 is as 2")
    add(*_long("fp-contract"), choices=["fast", "on", "off"], help="fast fuses multiplies and adds")
    add(
        *_long("amdhsa-code-object-version"),
        dest="object_version",
        type=int,
        choices=[4, 5, 6],
        help="for a module that states none; default 5",
    )
    add(*_long("list-processors"), action="store_true", help="describe the processors, and exit")
    # What build scripts say to llc, and gcnback does anyway.
    add(*_long("march"), choices=["amdgcn"], help=argparse.SUPPRESS)
    add(*_long("relocation-model"), choices=["pic"], help=argparse.SUPPRESS)


def _add_libraries(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add(*_long("library"), action="append", default=[], metavar="FILE", help="link what is used")
    add(*_long("device-libraries"), action="store_true", help="link the installed ocml and ockl")


def _add_output(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("-o", dest="output", metavar="PATH", help="a file, - for stdout, or a folder for many")
    add(*_long("filetype"), choices=["obj", "asm", "null"], default="obj", help="default obj")
    add("-S", dest="filetype", action="store_const", const="asm", help="as -filetype=asm")
    add(*_long("relocatable"), "-c", action="store_true", help="write an object for ld.lld")
    add(*_long("link"), action="store_true", help="compile all the files into one object")
    add("-j", dest="threads", type=_positive, metavar="N", help="files at once; default: all CPUs")
    add(
        *_long("summary"),
        action="store_true",
        help="print each kernel's resources, and each loop's estimated time",
    )
    add(*_long("json"), action="store_true", help="print results and errors to stdout as JSON")
    add(*_long("report"), metavar="FILE", help="write an HTML page that shows every pass")


def _add_passes(group: argparse._ArgumentGroup) -> None:
    def flag(name: str, help: str, *aliases: str) -> None:
        group.add_argument(*_long(name), *aliases, action="store_true", help=help)

    def names(name: str, help: str, metavar: str = "PASSES") -> None:
        group.add_argument(
            *_long(name), action="extend", type=_split, default=[], metavar=metavar, help=help
        )

    flag("list-passes", "describe the passes and their options, and exit")
    names("disable", "turn optional passes off")
    names("pass-option", "set options of passes", "NAME=N")
    flag("verify-each", "check the IR after each pass", *_long("verify-machineinstrs"))
    names("print-after", "print the IR to standard error after these")
    flag("print-after-all", "print it after every pass that runs")
    names("stop-after", "write the IR after this pass, by default to standard output", "PASS")
    names("run-pass", "read MIR text, run only these, and write MIR text")
    flag("time-passes", "print the time of each pass")
    flag("stats", "print the changes of each pass, and the resources of each kernel")


def _add_c_library(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add(*_long("cflags"), action="store_true", help="a C compiler's flags for gcnback.h")
    add(*_long("libs"), action="store_true", help="its flags for linking with libgcnback")
    add(*_long("prefix"), action="store_true", help="the folder for CMAKE_PREFIX_PATH")


def _long(name: str) -> tuple[str, str]:
    return f"-{name}", f"--{name}"


def _split(text: str) -> list[str]:
    return text.split(",")


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return int(text)


def _triple(text: str) -> str:
    if not text.startswith(("amdgcn", "amdgpu")):
        known = "amdgcn-amd-amdhsa, amdgcn-mesa-mesa3d, amdgcn-amd-amdpal or amdgcn--"
        raise argparse.ArgumentTypeError(f"{text!r} is not supported; use {known}")
    return text
