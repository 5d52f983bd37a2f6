# Each target installs what it needs into .venv, at the versions in constraints.txt.

PYTHON ?= $(shell for candidate in python3.13 python3.12 python3.14 python3; do \
	$$candidate -c 'import sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null && echo $$candidate && break; done)
BIN := .venv/bin

.PHONY: demo test audit lint notebooks benchmark

demo: .venv/.with-base
	$(BIN)/bayes-lecture check

# One thread each, since the tests already run on every core.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 8 --dist worksteal

test: lint
	$(PYTEST) -m "not slow"

audit: .venv/.with-test
	$(PYTEST) -m slow
	OMP_NUM_THREADS=1 $(BIN)/python tests/audit.py

lint: .venv/.with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

notebooks: .venv/.with-notebooks
	$(BIN)/jupyter lab notebooks

benchmark: .venv/.with-benchmarks
	$(BIN)/python benchmarks/speed.py

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "bayes-lecture needs Python 3.12 or later. Install one, or set PYTHON=."; exit 2; }
	$(PYTHON) -m venv .venv

.venv/.with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.$(if $(filter base,$*),,[$*])'
	@touch $@
