name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Add LLVM's package repository, since Ubuntu 24.04 has no llvm-22
        run: |
          curl -fsSL https://apt.llvm.org/llvm-snapshot.gpg.key |
            sudo tee /etc/apt/trusted.gpg.d/llvm.asc >/dev/null
          echo 'deb https://apt.llvm.org/noble/ llvm-toolchain-noble-22 main' |
            sudo tee /etc/apt/sources.list.d/llvm.list
      - run: .ci/run

  c-library:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install 'cython>=3.3,<3.4' cmake ninja
      - name: Install the library alone
        run: |
          cmake -S . -B build/c -G Ninja -DGCNBACK_OPTIMIZE=OFF
          cmake --build build/c
          cmake --install build/c --prefix "$RUNNER_TEMP/prefix"
      - name: Build and run the examples with it
        run: |
          cmake -S examples -B build/examples -G Ninja -DCMAKE_PREFIX_PATH="$RUNNER_TEMP/prefix"
          cmake --build build/examples
          build/examples/compile examples/saxpy.ll gfx1100 saxpy.hsaco
          build/examples/jit
