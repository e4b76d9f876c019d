# A stock Mac's python3 is 3.9, so take the first that is new enough.
PYTHON ?= python3 python3.14 python3.13 python3.12 python3.11
NEW_ENOUGH = $(shell for each in $(PYTHON); do \
	$$each -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$each && break; done)
TOO_OLD = stoprule needs Python 3.11 or later. Install one (brew install python), or name it: make PYTHON=/path/to/python3
BIN := .venv/bin
QUICK := tests/core tests/detect tests/config tests/test_api.py tests/test_docs.py tests/test_layers.py

.PHONY: demo quick test test-slow test-hosts test-services test-package lint docs bench

demo: .venv/.installed
	@$(BIN)/stoprule demo

quick: .venv/.dev-installed
	$(BIN)/pytest -n 2 $(QUICK)

test: .venv/.dev-installed
	$(BIN)/pytest -n 4 --dist worksteal -m "not (slow or hosts or services or package)"

test-slow: .venv/.dev-installed
	$(BIN)/pytest -n 4 --dist worksteal -m "slow and not (hosts or services or package)"

test-hosts: .venv/.dev-installed
	tools/install-hosts
	$(BIN)/pytest -n 4 --dist worksteal -m hosts

test-services: .venv/.dev-installed
	tools/install-services
	tools/install-runners
	$(BIN)/pytest -n 4 --dist worksteal -m services

test-package: .venv/.dev-installed
	$(BIN)/pytest -n 4 --dist worksteal -m package

bench: .venv/.installed
	$(BIN)/python benchmarks/hook.py
	$(BIN)/python benchmarks/scan.py
	$(BIN)/python benchmarks/retro.py
	$(BIN)/python -m benchmarks.runner
	$(BIN)/python -m benchmarks.review
	$(BIN)/python -m benchmarks.team

docs: .venv/.installed
	$(BIN)/python tools/reference.py
	$(BIN)/python -m tools.detector_docs

lint: .venv/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin

.venv/.installed: pyproject.toml
	$(or $(NEW_ENOUGH),$(error $(TOO_OLD))) -m venv $(if $(wildcard $@),,--clear) .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.dev-installed: .venv/.installed requirements-dev.txt
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements-dev.txt
	@touch $@
