VERSION := $(file < .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin

.PHONY: demo test test-slow test-unpinned gpu-check lint install lock

demo: install
	$(BIN)/facialgan demo

test: install
	$(BIN)/pytest

test-slow: install
	$(BIN)/pytest -m slow

# As a user gets it from pip: the newest versions that pyproject.toml allows, in a folder that is then removed.
test-unpinned:
	@test -f "$(PHOTO)" || { echo "Name a photo with a face: make test-unpinned PHOTO=me.jpg" >&2; exit 1; }
	set -e; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; \
	$(PYTHON) -m venv "$$work/venv"; "$$work/venv/bin/pip" install --quiet .; \
	unset PYTHONPATH FACIALGAN_STORAGE PREFECT_API_URL MLFLOW_TRACKING_URI RAY_ADDRESS; \
	export FACIALGAN_HOME="$$work/home"; \
	"$$work/venv/bin/facialgan" demo; \
	"$$work/venv/bin/facialgan" edit "$(PHOTO)" --scale mouth=1.2 -o "$$work/edited.png"

# Needs no install: only the host's own Python, with torch and the common scientific packages.
gpu-check: PYTHON = python3
gpu-check:
	$(PYTHON) -m tests.gpu.check gpu-check.json

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml .python-version
	@$(PYTHON) -V | grep -qF "Python $(VERSION)." || { echo "FacialGAN needs Python $(VERSION): install it, or name it with make PYTHON=PATH" >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --no-deps --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

# Pins what pyproject.toml asks for, keeping the versions that are pinned already. Needs uv.
lock:
	uv pip compile --quiet --universal --python-version $(VERSION) --extra dev --no-annotate \
		--custom-compile-command 'make lock' --output-file requirements.txt pyproject.toml
