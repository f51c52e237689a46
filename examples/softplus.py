"""Runs the code object of softplus.hip on the simulator: python softplus.py softplus.hsaco"""

import sys
from pathlib import Path

import numpy as np

from gcnback import sim

x, total = np.linspace(-5, 5, 1000, dtype=np.float32), np.zeros(1, np.float32)
code = Path(sys.argv[1]).read_bytes()
sim.launch(code, "softplus", grid=(4,), block=(256,), args=[total, x, np.int32(x.size)])
np.testing.assert_allclose(total[0], np.log1p(np.exp(x)).sum(), rtol=1e-5)
print(total[0])
