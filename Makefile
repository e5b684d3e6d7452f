PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN = $(VENV)/bin
READY = $(VENV)/.ready

.PHONY: demo test lint bench validate operations

$(READY): pyproject.toml .python-version
	$(PYTHON) -m venv --clear $(VENV)
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: $(READY)
	$(BIN)/edgewise fit examples/anes96.csv --seed 1 --out build/demo --overwrite --format summary

test: $(READY)
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The studies take from minutes to an hour. MATERIAL, a folder with data/ and bench/, adds cases: see docs/speed.md.
bench: $(READY)
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m studies.bench $(PARTS) $(if $(MATERIAL),--material "$(MATERIAL)")

validate: $(READY)
	$(BIN)/python -m studies.validation $(addprefix --only=,$(PARTS)) $(if $(MATERIAL),--material "$(MATERIAL)")

operations: $(READY)
	$(BIN)/python studies/operations.py
