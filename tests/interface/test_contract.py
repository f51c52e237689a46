"""The promises of gcnback.h, checked from C under the sanitizers."""

import platform
import re
from pathlib import Path

import numpy as np
import pytest

import gcnback
from tests import large_inputs
from tests.support.bitcode import assemble
from tests.support.c_programs import IS_SANITIZED, build, run
from tests.support.manual import ROOT, page
from tests.support.sources import SAXPY, UNDEFINED_VALUE, UNFUSED

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def contract(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contract")
    built = build(HERE / "contract.c", folder, sanitize=True)

    def check(name, source=SAXPY):
        (folder / "input").write_bytes(source.encode() if isinstance(source, str) else source)
        return run(built, name, folder / "input", env={})

    return check


@pytest.mark.parametrize(
    "name",
    [
        "errors_have_a_place",
        "wrong_arguments_are_named",
        "structs_can_grow",
        "input_needs_no_terminator",
        "any_workspace_serves",
        "threads_agree",
    ],
)
def test_a_promise_holds(contract, name):
    assert contract(name) == ""


def test_bitcode_needs_no_padding(contract):
    assert contract("input_needs_no_terminator", assemble(SAXPY)) == ""


def test_each_option_does_what_pythons_does(contract):
    each = [
        {"opt_level": 0},
        {"fp_contract": True},
        {"config": gcnback.PassConfig(verify=True)},
        {"config": gcnback.PassConfig(disable=["combine", "fold-operands"])},
        {"config": gcnback.PassConfig(options={"literal_uses": 0, "vgpr_limit": 8})},
        {"relocatable": True},
        {"code_object_version": 4},
    ]
    wanted = [gcnback.compile(UNFUSED, "gfx1100", **how).binary.hex() for how in each]
    assert contract("each_option", UNFUSED).split() == wanted and len(set(wanted)) >= 6


def test_several_modules_make_one_object(contract):
    out = np.zeros(1, np.int32)
    gcnback.sim.launch(bytes.fromhex(contract("several_modules")), "k", args=[out])
    assert out[0] == 7


def test_the_listing_is_pythons(contract):
    assert contract("listing") == gcnback.compile(SAXPY, "gfx1100").asm


def test_the_version_and_the_processors_are_pythons(contract):
    names = [processor.name for processor in gcnback.processors()]
    assert contract("about").split() == [gcnback.__version__, *names]


def many_kernels(count):
    definition = SAXPY[SAXPY.index("define") : SAXPY.index("declare")]
    return "".join(definition.replace("saxpy", f"k{i}") for i in range(count))


@pytest.mark.parametrize(
    ("shape", "size"), [(large_inputs.long_chain, 30_000), (many_kernels, 8000)]
)
def test_a_long_compile_can_be_cancelled(contract, shape, size):
    assert contract("cancelling", shape(size)) == ""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc" or IS_SANITIZED, reason="it replaces malloc")
def test_memory_may_run_out_at_any_allocation(tmp_path):
    built = build(HERE / "no_memory.c", tmp_path)
    for source, status in (SAXPY, 0), (UNDEFINED_VALUE, 1), (large_inputs.long_chain(3000), 0):
        failures, last = map(int, run(built, input=source).split())
        assert failures >= 4 and last == status


def test_the_manual_names_all_of_the_header():
    header = (ROOT / "src/gcnback/include/gcnback.h").read_text()
    options = re.search(r"struct gcnback_options \{(.*?)\n\}", header, re.S)[1]
    names = re.findall(r"(gcnback_\w+)\(|(GCNBACK_\w+) =", header)
    names += re.findall(r"^  \w[\w *]*?(?:(\w+);|\(\*(\w+))", options, re.M)
    manual = page("docs/using/c-library.md")
    assert len(names) > 30 and not [n for n in map("".join, names) if f"`{n}" not in manual]
