# Builds the packages for each platform, and keeps them as artifacts. Publishing is done by hand; see docs/releasing.md.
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
        include:
          # A binary needs the glibc that it was built with.
          - { runner: ubuntu-24.04, container: quay.io/pypa/manylinux_2_28_x86_64 }
          - { runner: ubuntu-24.04-arm, container: quay.io/pypa/manylinux_2_28_aarch64 }
          - { runner: macos-15-intel }
          - { runner: macos-15 }
          - { runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      BINARY: target/release/wasm-tally${{ startsWith(matrix.runner, 'windows') && '.exe' || '' }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with: { node-version: 24 }
      - if: ${{ !matrix.container }}
        uses: actions/setup-python@v6
        with: { python-version: "3.12" }
      - if: ${{ matrix.container }}
        name: Install Rust, and use the container's Python
        run: |
          curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal
          printf '%s\n' "$HOME/.cargo/bin" /opt/python/cp312-cp312/bin >> "$GITHUB_PATH"
      - run: rustup update stable && rustup default stable
      - run: cargo build --release --locked --bin wasm-tally
      - run: npm ci && python packaging/build.py "$BINARY" dist
      - name: Profile the sample with the wheel
        run: python -m pip install dist/*.whl && wasm-tally run samples/interpreter.wasm
      - uses: actions/upload-artifact@v6
        with:
          name: packages-${{ matrix.runner }}
          path: dist
