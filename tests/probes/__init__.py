"""Extension modules that reach into the core. They are not in the wheel, so the tests build them.

The first build takes a few minutes, since it has its own copy of the core.
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build" / "probes"


def _build():
    tools = Path(sys.executable).parent
    settings = "-DCMAKE_BUILD_TYPE=Release", "-DGCNBACK_OPTIMIZE=OFF"
    programs = f"-DPython_EXECUTABLE={sys.executable}", f"-DCMAKE_MAKE_PROGRAM={tools / 'ninja'}"
    configure = ["-S", ROOT, "-B", BUILD, "-G", "Ninja", *settings, *programs]
    for arguments in (configure, ["--build", BUILD, "--target", "probes"]):
        subprocess.run([tools / "cmake", *arguments], check=True, stdout=subprocess.DEVNULL)


_build()
__path__.append(str(BUILD))
