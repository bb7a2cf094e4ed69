PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow gpu-check lint install lock

demo: install
	$(BIN)/facialgan demo

test: install
	$(BIN)/pytest

test-slow: install
	$(BIN)/pytest -m slow

# Needs no install: only torch and the common scientific packages.
gpu-check:
	$(PYTHON) -m tests.gpu.check gpu-check.json

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit("FacialGAN needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

# Pins what pyproject.toml asks for, keeping the versions that are pinned already. Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-annotate \
		--custom-compile-command 'make lock' --output-file requirements.txt pyproject.toml
