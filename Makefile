PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
READY = $(VENV)/.ready

.PHONY: demo test lint versions oldest newest bench validate operations

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: $(READY)
	$(BIN)/edgewise fit examples/anes96.csv --seed 1 --out build/demo --overwrite --format summary

test: $(READY)
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

# The tests on the oldest versions that pyproject.toml allows, and on the newest. TESTS can name a part of them.
versions: oldest newest

oldest: RESOLUTION = lowest-direct
newest: RESOLUTION = highest
oldest newest: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) $(VENV)-$@
	$(BIN)/uv pip install --quiet --python $(VENV)-$@ --resolution $(RESOLUTION) --editable ".[test]"
	$(VENV)-$@/bin/pytest -q $(TESTS)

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
