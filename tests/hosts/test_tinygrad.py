"""The tinygrad adapter. It changes tinygrad for good, so each test has a process of its own."""

import os
import subprocess
import sys
from importlib.util import find_spec
from textwrap import dedent

import pytest

from tests.support.sources import UNDEFINED_VALUE, UNSUPPORTED

pytestmark = pytest.mark.skipif(not find_spec("tinygrad"), reason="tinygrad is not installed")

PRELUDE = f"""
import pickle
import numpy as np, pytest
import gcnback, gcnback.tinygrad
from tinygrad import Device, Tensor
from tinygrad.device import CompileError
from tinygrad.helpers import Target
from tinygrad.renderer.llvmir import AMDLLVMRenderer
UNDEFINED_VALUE, UNSUPPORTED = {UNDEFINED_VALUE!r}, {UNSUPPORTED!r}
TARGET = Target("AMD", "LLVM", "gfx1100")
"""

# tinygrad's device without hardware, given memory and the simulator.
SIMULATED_DEVICE = """
from tinygrad.device import Allocator, Program
from tinygrad.runtime import ops_null
from tinygrad.runtime.support.elf import elf_loader

class Memory(Allocator):
    def _alloc(self, size, options): return np.zeros(size, np.uint8)
    def _copyin(self, buffer, data): buffer[:] = np.frombuffer(data, np.uint8)
    def _copyout(self, data, buffer): data[:] = buffer.tobytes()
    def _offset(self, buffer, size, offset): return buffer[offset : offset + size]

launched = []

class Simulated(Program):
    def __init__(self, device, elf):
        self.lib, self.name = elf.lib, elf.name
        image, sections, relocations = elf_loader(elf.lib)
        [start] = [section.header.sh_addr for section in sections if section.name == ".rodata"]
        descriptor = np.frombuffer(image[start : start + 64], np.int32)
        [code] = [section.header.sh_addr for section in sections if section.name == ".text"]
        assert not relocations and start + descriptor[4] == code
        assert not descriptor[14] & 0b1110100, "it wants a register that tinygrad does not fill"

    def __call__(self, *buffers, global_size, local_size, vals=(), **_):
        launched.append(self.name)
        arguments = [*buffers, *map(np.int32, vals)]
        gcnback.sim.launch(self.lib, self.name, global_size, local_size or (1, 1, 1), arguments)

ops_null.NullAllocator, ops_null.NullProgram = Memory, Simulated
"""


@pytest.fixture
def script(tmp_path):
    def run(*parts, has_llvm=False, **settings):
        settings = {"CACHEDB": str(tmp_path / "cache.db"), "PARALLEL": "0", **settings}
        if not has_llvm:
            settings["LLVM_PATH"] = str(tmp_path / "no-llvm")
            (tmp_path / "no-llvm").write_text("not a library")
        command = [sys.executable, "-c", "".join(map(dedent, [PRELUDE, *parts]))]
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize(("arch", "workers"), [("gfx1100", "1"), ("gfx942", "0")])
def test_tensors_get_the_right_values_without_llvm(script, arch, workers):
    body = """
        with pytest.raises(Exception, match="(?i)llvm"):
            AMDLLVMRenderer(TARGET)
        gcnback.tinygrad.install()
        a, b = np.random.default_rng(0).random((2, 24, 24), np.float32)
        scores = np.exp(a @ b)
        got = (Tensor(a) @ Tensor(b)).softmax().numpy()
        np.testing.assert_allclose(got, scores / scores.sum(1, keepdims=True), rtol=1e-4)
        assert len(launched) > 1, "tinygrad uses its workers only for several kernels"
    """
    script(
        SIMULATED_DEVICE, body, DEV=f"NULL:AMDLLVM:{arch}", PARALLEL=workers, NULL_ALLOW_COPYOUT="1"
    )


def test_an_amd_device_takes_gcnback_over_its_first_renderer(script):
    script("""
        from tinygrad.device import Compiled
        from tinygrad.renderer import Renderer
        gcnback.tinygrad.install()
        def opened(name):
            return Compiled(name, None, [Renderer, AMDLLVMRenderer], None, arch="gfx1100")
        assert isinstance(opened("AMD:1").compiler, gcnback.tinygrad.Compiler)
        assert type(opened("CPU").renderer) is Renderer
    """)


def test_a_device_that_is_already_open_changes_too(script):
    body = """
        assert "llvm" in Device.default.compiler.cachekey
        gcnback.tinygrad.install()
        assert "gcnback" in Device.default.compiler.cachekey
    """
    script(body, has_llvm=True, DEV="NULL:AMDLLVM:gfx1100")


def test_keys_pickles_errors_and_listings(script):
    listing = script("""
        plain, lenient = (gcnback.tinygrad.Compiler("gfx1100", wish) for wish in (False, True))
        assert f"gcnback_{gcnback.__version__}" in plain.cachekey != lenient.cachekey
        assert pickle.loads(pickle.dumps(lenient)).cachekey == lenient.cachekey
        with pytest.raises(CompileError, match="fp128"):
            plain.compile(UNSUPPORTED)
        with pytest.raises(CompileError, match="nope"):
            lenient.compile(UNDEFINED_VALUE)
        plain.disassemble(plain.compile_cached("define amdgpu_kernel void @k() { ret void }"))
    """)
    assert "s_endpgm" in listing and ".amdhsa_workgroup_processor_mode 0" in listing


def test_it_falls_back_when_asked_and_says_so(script):
    body = """
        wanted = AMDLLVMRenderer(TARGET).compiler.compile(UNSUPPORTED)
        gcnback.tinygrad.install(fallback=True)
        compiler = pickle.loads(pickle.dumps(AMDLLVMRenderer(TARGET))).compiler
        with pytest.warns(gcnback.FallbackWarning, match="LLVM.*fp128"):
            assert compiler.compile(UNSUPPORTED) == wanted
    """
    script(body, has_llvm=True)
