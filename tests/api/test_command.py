"""The `gcnback` command."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import gcnback
from gcnback._command import main
from tests.support.sources import SAXPY, SAXPY_PATH, UNDEFINED_VALUE, UNFUSED, UNSUPPORTED

CPU = "-mcpu=gfx1100"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.ll").write_text(SAXPY)
    Path("bad.ll").write_text(UNDEFINED_VALUE)


@pytest.fixture
def command(capfd):
    """Gives the exit status, standard output and standard error."""

    def run(*arguments):
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return run


def test_it_is_a_filter_by_default():
    arguments = [sys.executable, "-m", "gcnback", CPU]
    done = subprocess.run(arguments, input=SAXPY.encode(), capture_output=True, check=True)
    assert done.stdout == gcnback.compile(SAXPY, "gfx1100").binary


def test_the_installed_command_ends_with_all_written():
    start = [sys.executable, "-c", "from gcnback._command import run; run()", CPU]
    done = subprocess.run([*start, "k.ll", "bad.ll", "-json"], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("bad.ll:2:16: ")
    assert [entry["status"] for entry in json.loads(done.stdout)] == ["ok", "error"]
    assert Path("k.hsaco").read_bytes() == gcnback.compile(SAXPY, "gfx1100").binary


def test_llcs_flags(command):
    flags = ["-mtriple=amdgcn-amd-amdhsa", "--mcpu", "gfx1100", "-O1", "-filetype=obj", "-o", "o"]
    assert command("k.ll", *flags, "-mattr=+cumode", "-mattr=+wavefrontsize64") == (0, "", "")
    wanted = gcnback.compile(SAXPY, "gfx1100", "+cumode,+wavefrontsize64", 1)
    assert Path("o").read_bytes() == wanted.binary


def test_the_output_is_named_after_the_input(command):
    for flags in ([], ["-S"], ["-filetype=null"]):
        assert command("k.ll", CPU, *flags) == (0, "", "")
    assert sorted(path.name for path in Path().iterdir()) == ["bad.ll", "k.hsaco", "k.ll", "k.s"]
    assert Path("k.s").read_text() == gcnback.compile(SAXPY, "gfx1100").asm


def test_a_failed_compile_leaves_the_output_alone(command):
    Path("o").write_text("precious")
    status, _, errors = command("bad.ll", CPU, "-o", "o")
    assert status == 1 and errors.startswith("bad.ll:2:16: error: ") and errors.endswith(" ^\n")
    assert Path("o").read_text() == "precious"


def test_the_input_is_never_overwritten(command):
    assert command("k.ll", CPU, "-o", "./k.ll")[0] == 1
    assert Path("k.ll").read_text() == SAXPY


def test_it_writes_through_a_link(command):
    Path("real").write_text("old")
    Path("link").symlink_to("real")
    assert command("k.ll", CPU, "-o", "link")[0] == 0
    assert Path("link").is_symlink() and Path("real").read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["missing.ll", CPU], 1, "missing.ll: No such file"),
        (["k.ll", CPU, "-o", "nowhere/o"], 1, "o: No such file"),
        (["k.ll"], 2, "name the processor"),
        (["k.ll", CPU, "-mtriple=x86_64-linux-gnu"], 2, "amdgcn-amd-amdhsa"),
        (["k.ll", CPU, "-print-after=isel"], 2, "choose from read, "),
        (["k.ll", CPU, "-disable=select"], 2, "not an optional pass"),
        (["k.ll", CPU, "-pass-option=vgpr_limit"], 2, "NAME=N"),
        (["k.ll", CPU, "-run-pass=spill"], 1, "k.ll:"),
        (["k.ll", CPU, "-j", "0"], 2, "not a positive number"),
        (["k.ll", CPU, "-json", "-o", "-"], 2, "-json takes standard output"),
        (["k.ll", "bad.ll", CPU, "-o", "-"], 2, "many inputs"),
        (["k.ll", "bad.ll", CPU, "-report", "r.html"], 2, "one input"),
        (["k.ll", CPU, "-report", "k.ll"], 1, "k.ll is also the input"),
        (["k.ll", "./k.ll", CPU], 1, "k.hsaco would be written twice"),
        (["k.ll", "-mcpu=gfx9999"], 3, "gfx9999"),
    ],
)
def test_failures_have_a_status_and_a_message(command, arguments, status, words):
    got, output, errors = command(*arguments)
    assert (got, output) == (status, "") and words in errors and "Traceback" not in errors


def test_print_after(command):
    status, _, errors = command("k.ll", CPU, "-print-after=select,legalize", "-verify-each")
    snapshots = gcnback.inspect(SAXPY, "gfx1100", after=["legalize", "select"])
    assert errors == "".join(f"; *** saxpy after {s.after} ***\n{s}\n" for s in snapshots)
    assert status == 0 and Path("k.hsaco").read_bytes() == gcnback.compile(SAXPY, "gfx1100").binary


def test_stop_after_feeds_run_pass(command):
    assert command("k.ll", CPU, "-stop-after=structurize", "-o", "k.mir") == (0, "", "")
    folded = gcnback.run_pass(Path("k.mir"), "gfx1100", name="fold-operands").text
    assert command("k.mir", CPU, "-run-pass=fold-operands") == (0, folded, "")
    assert folded != Path("k.mir").read_text()


def test_times_and_statistics(command):
    _, _, errors = command("k.ll", CPU, "-time-passes", "-stats", "-disable=schedule")
    assert "%  fold-operands\n" in errors and "100.0%  total\n" in errors
    assert "schedule" not in errors and "saxpy: " in errors and " VGPRs, " in errors


def test_list_passes_and_version(command):
    listed = [line.split()[0] for line in command("-list-passes")[1].split("\n") if line]
    options = {f"{o.name}={o.default}" for entry in gcnback.passes() for o in entry.options}
    assert options and {entry.name for entry in gcnback.passes()} | options <= set(listed)
    assert command("--version") == (0, f"gcnback {gcnback.__version__}\n", "")


def test_list_processors(command):
    status, listed, _ = command("-list-processors")
    names = [line.split()[0] for line in listed.splitlines()[1:]]
    assert names == [processor.name for processor in gcnback.processors()]
    assert command("-mcpu=help") == (0, listed, "") and status == 0


def test_fp_contract_and_what_else_scripts_say_to_llc(command):
    Path("k.ll").write_text(UNFUSED)
    usual = ["-march=amdgcn", "-relocation-model=pic", "-verify-machineinstrs", "-O=2"]
    for word, fuses in [("fast", True), ("on", False), ("off", False)]:
        assert command(*usual, "k.ll", CPU, f"-fp-contract={word}") == (0, "", "")
        wanted = gcnback.compile(UNFUSED, "gfx1100", fp_contract=fuses)
        assert Path("k.hsaco").read_bytes() == wanted.binary


@pytest.mark.parametrize("line", ["", 'target triple = "amdgcn-amd-amdhsa"\n'])
def test_mtriple_overrides_the_module(command, line):
    Path("k.ll").write_text(f"{line}define amdgpu_cs void @main() {{\n  ret void\n}}\n")
    for triple, os_abi in [("amdgcn-amd-amdpal", 65), ("amdgcn-mesa-mesa3d", 66), ("amdgcn--", 0)]:
        assert command("k.ll", CPU, f"-mtriple={triple}", "-o", "o") == (0, "", "")
        assert Path("o").read_bytes()[7] == os_abi


def test_the_summary_says_what_limits_occupancy(command):
    tile = "@tile = addrspace(3) global [16000 x i32] undef\n"
    touch = "  store volatile i32 0, ptr addrspace(3) @tile\n  ret void"
    Path("lds.ll").write_text(tile + SAXPY.replace("  ret void", touch))
    clobber = '  call void asm sideeffect "", "~{v120}"()\n  ret void'
    Path("vgprs.ll").write_text(SAXPY.replace("  ret void", clobber))
    status, _, errors = command("k.ll", "lds.ll", "vgprs.ll", "-mcpu=gfx942", "-summary")
    _, plain, heading, lds, _, vgprs = errors.splitlines()
    assert (status, heading) == (0, "lds.ll:")
    assert plain.endswith("8 waves per SIMD (the processor's most)")
    assert "64000 bytes of LDS" in lds and lds.endswith("(limited by LDS)")
    assert vgprs.endswith("4 waves per SIMD (limited by VGPRs)")


def test_the_summary_has_each_loop(command):
    source = Path(__file__).parents[2] / "examples" / "horner.ll"
    [loop] = gcnback.compile(source, "gfx1100").loops
    _, output, errors = command(str(source), CPU, "-summary", "-json", "-filetype=null")
    assert errors.splitlines()[1].startswith(f"  loop at {loop.offset:#x}: ")
    assert f"about {loop.cycles} cycles an iteration, bound by " in errors
    assert json.loads(output)[0]["loops"][0]["work"] == loop.work


def test_of_many_inputs_a_bad_one_fails_only_itself(command):
    Path("odd.ll").write_text(UNSUPPORTED)
    inputs = ["bad.ll", "odd.ll", "absent.ll", "k.ll"]
    status, output, errors = command(*inputs[:2], CPU, *inputs[2:], "-o", "out/new", "-json")
    assert status == 1 and [path.name for path in Path("out/new").iterdir()] == ["k.hsaco"]
    wanted = gcnback.compile(SAXPY, "gfx1100")
    assert Path("out/new/k.hsaco").read_bytes() == wanted.binary
    assert errors.index("bad.ll:2:16") < errors.index("odd.ll:") < errors.index("absent.ll")
    assert "\r" not in errors

    bad, odd, absent, good = entries = json.loads(output)
    assert [entry["input"] for entry in entries] == inputs
    assert [entry["status"] for entry in entries] == ["error", "unsupported", "error", "ok"]
    assert (bad["error"]["line"], bad["error"]["column"], bad["output"]) == (2, 16, None)
    assert "fp128" in odd["error"]["message"] and "No such file" in absent["error"]["message"]
    assert Path(good["output"]) == Path("out/new/k.hsaco") and good["error"] is None
    assert good["kernels"][0]["vgprs"] == wanted.kernels[0].vgprs
    assert good["kernels"][0]["arguments"][2]["offset"] == 16
    assert command("k.ll", "odd.ll", CPU, "-j1")[0] == 3


def test_one_input_can_go_to_a_folder(command):
    assert command("k.ll", CPU, "-o", "new/")[0] == command("k.ll", CPU, "-S", "-o", "new")[0] == 0
    assert sorted(path.name for path in Path("new").iterdir()) == ["k.hsaco", "k.s"]


def test_a_terminal_gets_a_progress_bar(command, monkeypatch):
    monkeypatch.setattr(os, "isatty", lambda descriptor: descriptor == 2)
    status, _, errors = command("k.ll", "bad.ll", CPU)
    assert status == 1 and " 0/2 " in errors and "\rbad.ll:2:16: error: " in errors


def test_the_report_comes_beside_the_output(command):
    assert command("k.ll", CPU, "-report", "k.html") == (0, "", "")
    wanted = gcnback.report(Path("k.ll"), "gfx1100").html
    assert Path("k.html").read_bytes() == wanted.encode() and Path("k.hsaco").exists()


COMPILE = f"{SAXPY_PATH} -mcpu=gfx1100"
PRINTING = ["-h", "-version", "-list-passes", f"{COMPILE} -o -", f"{COMPILE} -filetype=null -json"]
SAYING = {"-nonsense": 2, "absent.ll -mcpu=gfx1100": 1, f"{COMPILE} -filetype=null -stats": 0}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    ("line", "status"),
    [
        *((f"{flags} >{sink}", 1) for sink in ("&-", "/dev/full") for flags in PRINTING),
        *((f"{flags} 2>{sink}", SAYING[flags]) for sink in ("&-", "/dev/full") for flags in SAYING),
        ("-mcpu=gfx1100 -S <&-", 1),
        (f"{COMPILE} -filetype=null >&- <&-", 0),
    ],
)
def test_a_closed_or_full_stream_gives_a_status_and_no_traceback(line, status):
    done = subprocess.run(f"{sys.executable} -m gcnback {line}", shell=True, capture_output=True)
    assert done.returncode == status
    assert re.fullmatch(rb"(gcnback: error: -: [\w ]+\n)?", done.stderr)


def test_a_plain_compile_imports_nothing_slow():
    """Each of these takes longer than a small kernel."""
    code = f"""if True:
        import sys
        before = set(sys.modules)
        from gcnback._command import main
        assert main(["k.ll", "{CPU}"]) == 0
        print(*set(sys.modules) - before)"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    slow = {"contextlib", "dataclasses", "inspect", "json", "pathlib", "shutil", "typing"}
    assert "gcnback._compile" in done.stdout and not slow & set(done.stdout.split())
