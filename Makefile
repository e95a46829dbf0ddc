PYTHON ?= $(shell command -v python3.11 || echo python3)
VENV ?= .venv
# The tests mostly wait, so more processes than cores pays off.
JOBS ?= 4
# `make bench PEERS=` leaves the peers out.
PEERS ?= yes

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
DEV := --editable '.[dev]' --editable './client[langchain,openai-agents,pydantic-ai]'
# The checks load Django's settings, which must not find your own data.
ISOLATED := env -u DATABASE_URL -u REDIS_URL -u DJANGO_SETTINGS_MODULE LASTCALL_HOME=$(abspath $(VENV))/home
PYTEST := $(ISOLATED) $(BIN)/pytest --numprocesses=$(JOBS) --dist=worksteal

unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo test test-main test-postgresql node-packages faults bench lint format constraints

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-14s %s\n", $$1, $$2}' Makefile

demo: $(VENV)/.installed ## Run Lastcall with a sample shop and a scripted agent
	$(BIN)/lastcall demo

test: test-main test-postgresql ## Run the tests, then those that use the ORM again on PostgreSQL

test-main: $(VENV)/.installed-dev $(if $(shell command -v npm),node-packages)
	$(PYTEST)

test-postgresql: $(VENV)/.installed-dev
	$(PYTEST) --database=postgresql --ignore=tests/client --ignore=tests/connectors

node-packages: tests/node/node_modules/.installed ## Install the npm programs that some tests run against

faults: $(VENV)/.installed-dev ## Run 11,000 actions through faults, and grade them from the destination's ledger
	$(BIN)/python -m benchmarks.faults

bench: $(VENV)/.installed-dev $(if $(PEERS),$(VENV)/peers/.installed) ## Measure speed beside DBOS and LangGraph, then at scale
	$(BIN)/python -m benchmarks.throughput $(if $(PEERS),--peers $(abspath $(VENV))/peers/bin/python)
	$(BIN)/python -m benchmarks.scale

$(VENV)/peers/.installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv $(VENV)/peers
	$(VENV)/peers/bin/python -m pip install --quiet --requirement $<
	@touch $@

lint: $(VENV)/.installed-dev ## Check style, types, layers and migrations
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(ISOLATED) $(BIN)/mypy
	$(BIN)/lint-imports
	$(ISOLATED) $(BIN)/lastcall makemigrations --check --dry-run

format: $(VENV)/.installed-dev ## Fix what ruff can
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

constraints: ## Pin the newest versions that pyproject.toml allows
	$(PYTHON) -m venv --clear $(VENV)/pins
	$(VENV)/pins/bin/python -m pip install --quiet $(DEV)
	echo '# The versions that the tests run against. `make constraints` rewrites this file.' > constraints.txt
	$(VENV)/pins/bin/python -m pip freeze --exclude-editable >> constraints.txt
	rm -r $(VENV)/pins

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Lastcall needs Python 3.11 or newer.")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml client/pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) $(DEV)
	@touch $@ $(VENV)/.installed

tests/node/node_modules/.installed: tests/node/package.json
	cd tests/node && npm install --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@
