"""`python -m gcnback` is the command."""

import sys

from gcnback._command import main

sys.exit(main())
