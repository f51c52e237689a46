name: Next Cython

# pyproject.toml bounds Cython's version. This says when the bound can be raised.
on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install --pre --upgrade cython cmake ninja scikit-build-core pytest
      - run: pip install --no-build-isolation . llvmlite
      - run: pytest tests/api tests/kernels
