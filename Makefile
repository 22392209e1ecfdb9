PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint benchmark soundness fuzz

demo: $(VENV)/has-core
	$(BIN)/logicxai demo

test: $(VENV)/has-test
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto

lint: $(VENV)/has-test $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/has-benchmark
	$(BIN)/python -m benchmarks $(DATA) $(ONLY)

soundness: $(VENV)/has-test
	OMP_NUM_THREADS=1 $(BIN)/python -m soundness $(OPTIONS)

fuzz: $(VENV)/has-test
	$(BIN)/python -m soundness.fuzzing $(OPTIONS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
