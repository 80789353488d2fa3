# Each target makes its own environment, without torch except for test-training and bench-all.
# Needs Python 3.11 or newer.
SHELL := bash
.SHELLFLAGS := -o pipefail -c
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export PATH := $(abspath $(VENV))/servers/bin:$(PATH)
BENCHMARKS := $(basename $(notdir $(wildcard tests/benchmarks/bench_*.py)))
# The tests fill the cores themselves, and the many processes that they start should find their bytecode.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1
# glibc would hand each photo's memory back to the kernel, and fault it in again for the next.
KEEP_MEMORY := MALLOC_MMAP_THRESHOLD_=268435456 MALLOC_TRIM_THRESHOLD_=268435456
PYTEST := env -u PYTHONDONTWRITEBYTECODE $(ONE_THREAD) $(KEEP_MEMORY) $(BIN)/python -m pytest
IN_PARALLEL := --maxprocesses=4 --dist=worksteal
# The whole suite gets one process more than there are cores, since its tests often wait for a server.
CORES := $(shell getconf _NPROCESSORS_ONLN)

.PHONY: demo check test test-quick test-training servers lint docs bench bench-all release-figures $(BENCHMARKS)

demo: $(VENV)/.has-core
	$(BIN)/vinepulse demo

# Lint, and beside it the tests that are not marked slow.
check: $(VENV)/.has-lint $(VENV)/.has-test
	$(MAKE) --jobs=2 --keep-going --output-sync=target --no-print-directory lint test-quick

test-quick: $(VENV)/.has-test
	$(PYTEST) $(IN_PARALLEL) --numprocesses=auto -m 'not slow' $(PYTEST_ARGS)

test: $(VENV)/.has-test
	$(PYTEST) $(IN_PARALLEL) --numprocesses=$$(($(CORES) + 1)) $(PYTEST_ARGS)

# The types and tests of the code that needs torch.
test-training: $(VENV)/.has-train $(VENV)/.has-lint $(VENV)/.has-test
	$(BIN)/mypy --cache-dir=.mypy_cache/training models/training/*.py
	$(PYTEST) tests/models/test_training.py $(PYTEST_ARGS)

# For the tests that are skipped without them. Needs Debian, sudo and micromamba.
servers: $(VENV)/.has-test
	bash .ci/system-packages
	bash .ci/servers $(abspath $(VENV))/servers

docs: $(VENV)/.has-core
	$(BIN)/python -m tests.reference_pages
	cp monitor/config/template.yaml config.yaml

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One at a time, since some measure speed. Each fails if a figure is worse than it was released, and writes a full
# run's figures into tests/benchmarks/results.
bench:
	$(MAKE) --keep-going --jobs=1 $(BENCHMARKS)

# Also those that need torch: the comparisons with SAM, and the small networks trained for the paper's.
bench-all: $(VENV)/.has-train
	$(MAKE) bench

# At a release: later runs are compared with the figures that tests/benchmarks/results holds now.
release-figures:
	$(PYTHON) -m tests.benchmarks.release

$(BENCHMARKS): $(VENV)/.has-test
	$(BIN)/python -m tests.benchmarks.$@ | $(BIN)/python -m tests.benchmarks.record $@

$(VENV)/.has-core: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Set PYTHON.")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.has-%: $(VENV)/.has-core
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@
