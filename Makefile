PYTHON ?= python3
NODE := node_modules/.package-lock.json
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST ?= .venv-lowest

.PHONY: example test lowest lint cuda

example: $(VENV)/.installed
	$(BIN)/pyro-vice example --out example-run

# Without npm, the tests that need jsPsych skip.
test: $(VENV)/.installed-dev $(if $(shell command -v npm),$(NODE))
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile

# The tests, or those in TESTS, with each dependency at the lowest version that setup.cfg allows.
lowest: $(LOWEST)/.installed
	OMP_NUM_THREADS=1 $(LOWEST)/bin/python -m pytest $(TESTS)

cuda: $(VENV)/.installed-dev
	$(BIN)/python -m pytest tests/inference/test_devices.py
	$(BIN)/python benchmarks/speed.py cuda

lint: $(VENV)/.installed-dev $(NODE)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	node_modules/.bin/eslint pyro_vice

$(NODE): package.json package-lock.json
	npm ci --loglevel=error --no-audit --no-fund --ignore-scripts

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.cfg constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/.installed-dev: setup.cfg constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@ $(VENV)/.installed

$(LOWEST)/.installed: setup.cfg
	$(PYTHON) -m venv $(LOWEST)
	sed -n 's/^    \([a-z0-9-]*\)>=/\1==/p' setup.cfg > $(LOWEST)/lowest.txt
	$(LOWEST)/bin/python -m pip install --quiet -c $(LOWEST)/lowest.txt -e '.[dev]'
	touch $@
