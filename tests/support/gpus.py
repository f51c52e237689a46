"""Compiles for one processor and wave size, always with verification, and runs the code."""

import re
from collections import Counter
from dataclasses import dataclass

import gcnback
from tests.support.llvm import link, run_tool


def _config(**settings):
    return gcnback.PassConfig(verify=True, **settings)


@dataclass(frozen=True)
class Gpu:
    """A `source` is IR text or a Snippet. `settings` are opt_level, disable and options."""

    processor: str
    wave_size: int
    features: str = ""

    def __str__(self):
        return f"{self.processor}-w{self.wave_size}" + "-cu" * ("+cumode" in self.features)

    @property
    def generation(self):
        return int(re.match(r"gfx(1\d|\d)", self.processor)[1])

    def compile(self, source, opt_level=2, **settings):
        target = self.processor, self.features, opt_level
        return gcnback.compile(str(source), *target, config=_config(**settings))

    def run(self, source, args, block=64, grid=1, kernel=None, dynamic_lds=0, **settings):
        """Updates the arrays among `args`, and gives the simulator's counters."""
        result = self.compile(source, **settings)
        grid, block = ((size,) if isinstance(size, int) else size for size in (grid, block))
        kernel = kernel or result.kernels[0].name
        return gcnback.sim.launch(result.binary, kernel, grid, block, args, dynamic_lds)

    def check(self, snippet, expected=None, /, **values):
        """Runs a Snippet on every combination of the inputs' `values`, by default edge values.

        `expected` takes the inputs by name, and gives the result or None for any. Without it, the
        host runs the same IR. Integers are taken modulo their width, and all NaNs are equal.
        """
        settings = {k: values.pop(k) for k in ("opt_level", "disable", "options") if k in values}

        def launch(arrays, grid, block):
            self.run(snippet, arrays, block, grid, **settings)

        snippet.check(launch, expected, values)

    def mnemonics(self, source, **settings):
        """How often each instruction occurs, without the suffixes _e32 and _e64."""
        code = self.compile(source, **settings).asm
        pattern = r"(?:^[ \t]+|:: )((?:s|v|ds|global|flat|scratch|buffer)_\w+?)(?:_e32|_e64)?\b"
        return Counter(re.findall(pattern, code, re.MULTILINE))

    def after(self, name, source, opt_level=2, **settings):
        """The snapshot after the last run of a pass on the last kernel."""
        target = self.processor, self.features, opt_level
        return gcnback.inspect(str(source), *target, after=name, config=_config(**settings))[-1]

    def run_pass(self, name, mir, **settings):
        target = self.processor, self.features
        return gcnback.run_pass(str(mir), *target, name=name, config=_config(**settings))

    def llc_asm(self, source, *flags):
        return self._llc(source, *flags).decode()

    def llc(self, source, *flags):
        """LLVM's linked code object."""
        return link(self._llc(source, "-filetype=obj", *flags))

    def _llc(self, source, *flags):
        target = "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={self.processor}", f"-mattr={self.features}"
        return run_tool("llc", *target, *flags, stdin=str(source))


GFX942 = Gpu("gfx942", 64)
GFX1100 = Gpu("gfx1100", 32)
GFX1100_W64 = Gpu("gfx1100", 64, "+wavefrontsize64")
GPUS = (GFX942, GFX1100, GFX1100_W64)

GFX600 = Gpu("gfx600", 64)
GFX700 = Gpu("gfx700", 64)
GFX803 = Gpu("gfx803", 64)
GFX900 = Gpu("gfx900", 64)
GFX908 = Gpu("gfx908", 64)
GFX90A = Gpu("gfx90a", 64)
GFX950 = Gpu("gfx950", 64)
GFX1010 = Gpu("gfx1010", 32)
GFX1030 = Gpu("gfx1030", 32)
GFX1030_W64 = Gpu("gfx1030", 64, "+wavefrontsize64")
GFX1150 = Gpu("gfx1150", 32)
GFX1200 = Gpu("gfx1200", 32)
GFX1200_W64 = Gpu("gfx1200", 64, "+wavefrontsize64")
# For tests whose subject differs between families.
EVERY_GPU = (
    *(GFX600, GFX700, GFX803, GFX908),
    *(GFX900, GFX90A, GFX942, GFX950, GFX1010, GFX1030, GFX1030_W64),
    *(GFX1100, GFX1100_W64, GFX1150, GFX1200, GFX1200_W64),
)
