name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
        python: ["3.11", "3.x"]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the package tests clone this checkout
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2 # for tools/install-services
      - name: Allow the user namespaces in which the real hosts run
        if: runner.os == 'Linux'
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - if: runner.os == 'Linux'
        run: .ci/run
      - name: Lint and test, without the real hosts, which are only run in Linux namespaces
        if: runner.os == 'macOS'
        run: make lint test test-slow
