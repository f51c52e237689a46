"""`python -m tools.generators FOLDER` writes every generator's output there."""

import sys
from pathlib import Path

from . import generate

generate(Path(sys.argv[1]))
