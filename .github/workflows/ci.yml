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
