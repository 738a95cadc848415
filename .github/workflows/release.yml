# Builds the packages for each platform, and keeps them as artifacts. Publishing is done by hand; see docs/installing.md.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Linux, since a binary needs the glibc that it was built with.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15, windows-2022]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      BINARY: target/release/wasm-tally${{ startsWith(matrix.runner, 'windows') && '.exe' || '' }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - uses: actions/setup-python@v5
        with: { python-version: "3.12" }
      - run: rustup update stable && rustup default stable
      - run: cargo build --release --locked --bin wasm-tally
      - run: npm ci && python packaging/build.py "$BINARY" dist
      - name: Profile the sample with the wheel
        run: python -m pip install dist/*.whl && wasm-tally run samples/interpreter.wasm
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.runner }}
          path: dist
