# Each target makes .venv and installs what it needs. Another Python: make PYTHON=python3.13 test
PYTHON ?= python3
BIN := .venv/bin
# A file's tests stay in one process, so that they share its clusters and servers.
PYTEST := $(BIN)/python -m pytest -n 2 --dist loadfile

.PHONY: demo test unit slow lint

demo: .venv/.cluster
	$(BIN)/python -m pipelines.demo

test: .venv/.dev
	$(PYTEST)

# All but the tests that need workers, servers or a browser.
unit: .venv/.dev
	$(PYTEST) --ignore=tests/integration

slow: .venv/.dev
	$(PYTEST) -m slow

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/.cluster .venv/.dev: .venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
