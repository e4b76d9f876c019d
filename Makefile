PYTHON ?= python3
BIN := .venv/bin
QUICK := tests/core tests/detect tests/config tests/test_api.py tests/test_docs.py tests/test_layers.py

.PHONY: demo quick test test-hosts test-services test-package lint docs bench

demo: .venv/.installed
	@$(BIN)/stoprule demo

quick: .venv/.dev-installed
	$(BIN)/pytest -n 2 $(QUICK)

test: .venv/.dev-installed
	$(BIN)/pytest -n 4 --dist worksteal -m "not hosts and not services and not package"

test-hosts: .venv/.dev-installed
	tools/install-hosts
	$(BIN)/pytest -n 4 --dist worksteal -m hosts

test-services: .venv/.dev-installed
	tools/install-services
	$(BIN)/pytest -n 4 --dist worksteal -m services

test-package: .venv/.dev-installed
	$(BIN)/pytest -n 4 --dist worksteal -m package

bench: .venv/.installed
	$(BIN)/python benchmarks/hook.py
	$(BIN)/python benchmarks/scan.py
	$(BIN)/python benchmarks/retro.py
	$(BIN)/python -m benchmarks.team

docs: .venv/.installed
	$(BIN)/python tools/reference.py
	$(BIN)/python -m tools.detector_docs

lint: .venv/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.dev-installed: .venv/.installed requirements-dev.txt
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements-dev.txt
	@touch $@
