name: Sanitizers

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  sanitized:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install LLVM 22, which Ubuntu 24.04 lacks
        run: |
          curl -fsSL https://apt.llvm.org/llvm-snapshot.gpg.key |
            sudo tee /etc/apt/trusted.gpg.d/llvm.asc >/dev/null
          echo 'deb https://apt.llvm.org/noble/ llvm-toolchain-noble-22 main' |
            sudo tee /etc/apt/sources.list.d/llvm.list
          sudo apt-get update -q
          sudo apt-get install -qy --no-install-recommends clang-22 libclang-rt-22-dev llvm-22 lld-22
      - run: tests/fuzz/build
      - run: build/sanitized/bin/sanitized-python -m pytest
      - name: Fuzz
        run: |
          for target in ir bitcode mir assembler decoder loader; do
            build/sanitized/bin/sanitized-python -m tests.fuzz "$target" --minutes 3
          done
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: findings
          path: build/fuzz/*/findings
