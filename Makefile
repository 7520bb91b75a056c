PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet -c constraints.txt

.PHONY: app demo test lint peers

app: .venv/.downloading
	$(BIN)/closecall app

demo: .venv/.installed
	$(BIN)/closecall demo

test: .venv/.developing
	$(BIN)/python -m pytest -n 2

lint: .venv/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# NeuralForecast and Darts, for the benchmarks, in an environment of their own.
peers:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet -r benchmarks/peers.txt

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) check_platform.py
	$(PYTHON) -m venv .venv
	$(INSTALL) -e .
	touch $@

.venv/.downloading: .venv/.installed
	$(INSTALL) -e ".[akshare,baostock,yfinance]"
	touch $@

.venv/.developing: .venv/.installed
	$(INSTALL) -e ".[dev,ceemdan,chronos,ray,akshare,baostock,tushare,yfinance]"
	touch $@
