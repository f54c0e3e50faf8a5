# Builds what a release consists of, and keeps it as the run's artifacts. It publishes nothing.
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
          - {runner: ubuntu-latest, target: x86_64-unknown-linux-gnu, flags: --zig}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, flags: --zig}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: macos-latest, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - name: Install Rust and maturin
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
          python3 -m venv "$RUNNER_TEMP/tools"
          "$RUNNER_TEMP/tools/bin/pip" install 'maturin[zig]'
          echo "$RUNNER_TEMP/tools/bin" >> "$GITHUB_PATH"
      - run: maturin build --target ${{ matrix.target }} ${{ matrix.flags }} --out dist
      - run: scripts/archive.sh dist ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error
