name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Install an S3 server for the slow tests
        run: |
          "$CONDA/bin/conda" create --yes --quiet --prefix "$RUNNER_TEMP/tools" \
            --override-channels --channel conda-forge seaweedfs
          echo "COTRAIN_WEED=$RUNNER_TEMP/tools/bin/weed" >> "$GITHUB_ENV"
      # Tests that need the public corpora skip themselves. The others keep Ray on loopback.
      - run: make lint test test-slow notebook check-wheel

  other-systems:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: pip install --constraint constraints.txt --editable ".[dev]"
      - run: mypy
      # The cluster tests kill and mount things as Linux does; the demo runs on a local Ray.
      - run: pytest tests/core tests/sweep/test_store.py tests/corpus/test_readers.py
      - run: cotrain demo --timeout 120
