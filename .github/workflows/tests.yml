name: tests

on: [push, pull_request]

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.12"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Install the OpenMP runtime that LightGBM needs
        if: runner.os == 'macOS'
        run: brew install libomp
      - run: python -m pip install -c constraints.txt ".[dev,akshare,baostock,tushare,yfinance]"
      - run: python -m pytest -n 2
