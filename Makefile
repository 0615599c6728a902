# `make lab` opens the tour; `make test` runs the tests. Each first creates .venv if need be.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: lab test test-windows test-aarch64 lint bench

lab: .venv/lab
	$(BIN)/enzbench lab

test: .venv/test
	$(BIN)/pytest -n auto

test-windows:
	tests/platforms/windows.sh

test-aarch64:
	tests/platforms/aarch64.sh

lint: .venv/lint .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/test
	$(BIN)/python benchmarks/run.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Each of these files records that the extra of its name is installed.
.venv/lab .venv/test .venv/lint: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$(notdir $@)]"
	touch $@
