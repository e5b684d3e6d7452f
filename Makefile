PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
READY = $(VENV)/.ready

.PHONY: demo test lint bench validate operations

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: $(READY)
	$(BIN)/edgewise fit examples/anes96.csv --seed 1

test: $(READY)
	$(BIN)/pytest -q

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The studies take from minutes to an hour. MATERIAL is a folder that holds data/ and bench/: see docs/speed.md.
bench: $(READY)
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m studies.bench $(or $(MATERIAL),$(error Set MATERIAL)) $(PARTS)

validate: $(READY)
	$(BIN)/python -m studies.validation $(or $(MATERIAL),$(error Set MATERIAL))/data

operations: $(READY)
	$(BIN)/python studies/operations.py
