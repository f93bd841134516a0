# Each target makes .venv and installs what it needs. Another Python: make PYTHON=python3.13 test
PYTHON ?= python3
BIN := .venv/bin
# A file's tests stay in one process, so that they share its clusters and servers.
PARALLEL ?= -n 2 --dist loadfile
PYTEST := $(BIN)/python -m pytest $(PARALLEL)

.PHONY: demo test unit slow lint docs lowest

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

# The manual as a site, in site/. A broken link or a page that the menu lacks is an error.
docs: .venv/.docs
	$(BIN)/mkdocs build --strict

# The unit tests, under the oldest releases that pyproject.toml allows.
lowest: | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/lowest
	$(BIN)/uv pip install --quiet --python build/lowest --resolution lowest-direct --editable ".[dev]"
	build/lowest/bin/python -m pytest $(PARALLEL) --ignore=tests/integration

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/.cluster .venv/.dev .venv/.docs: .venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
