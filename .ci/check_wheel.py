"""Fails unless a Linux wheel is small, complete and portable."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

LIMIT = 6_000_000
PACKAGE = Path(__file__).parents[1] / "src" / "gcnback"
SHIPPED = ["py.typed", "*.pyi", "*.h", "*.html", "*.css", "*.js"]
C_LIBRARY = ["libgcnback.so", "pkgconfig/gcnback.pc", "cmake/gcnback/gcnbackConfig.cmake"]
FOR_THE_BUILD = (".hpp", ".pxd", ".pyx", ".rules", ".table")

wheel = Path(sys.argv[1])
size = wheel.stat().st_size
print(f"{wheel.name}: {size / 1e6:.2f} MB")
if size >= LIMIT:
    sys.exit(f"the wheel must stay under {LIMIT / 1e6:g} MB")

wanted = {path.relative_to(PACKAGE.parent) for kind in SHIPPED for path in PACKAGE.rglob(kind)}
wanted |= {Path("gcnback/lib", name) for name in C_LIBRARY}
with zipfile.ZipFile(wheel) as archive:
    if missing := wanted - set(map(Path, archive.namelist())):
        sys.exit(f"the wheel lacks {', '.join(sorted(map(str, missing)))}")
    if sources := [name for name in archive.namelist() if name.endswith(FOR_THE_BUILD)]:
        sys.exit(f"only the build needs {', '.join(sources)}")

with tempfile.TemporaryDirectory() as folder:
    subprocess.run(["auditwheel", "repair", "--wheel-dir", folder, wheel], check=True)
    [repaired] = Path(folder).iterdir()
    with zipfile.ZipFile(repaired) as archive:
        if grafted := [name for name in archive.namelist() if ".libs/" in name]:
            sys.exit(f"the wheel needs libraries that manylinux does not promise: {grafted}")

if "-abi3-" in wheel.name:
    subprocess.run(["abi3audit", "--strict", "--summary", wheel], check=True)
