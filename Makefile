# Each target sets up what it needs in .venv. Options go in ARGS: make serve ARGS="--port 9000"
VENV ?= .venv
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11 python3.14 python; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$python && break; done)
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check -c constraints.txt

.PHONY: serve install test lint constraints clean
.NOTPARALLEL:

serve: install
	exec $(BIN)/timbrel serve $(ARGS)

install: $(VENV)/.installed

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest $(ARGS)

# mypy finds a package by its folder's name, so it gets a link named timbrel.
lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p "$(VENV)/typed" && ln -sfn "$(CURDIR)" "$(VENV)/typed/timbrel"
	cd "$(VENV)/typed" && ../bin/mypy --config-file timbrel/pyproject.toml \
		-p timbrel.core -p timbrel.models -p timbrel.app

# Pins whatever pyproject.toml has gained. ARGS=--upgrade moves every pin. Needs uv.
constraints:
	uv pip compile pyproject.toml --extra encoder --extra test --extra test-encoder --extra lint \
		--universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make constraints" -q -o constraints.txt $(ARGS)

clean:
	rm -rf .venv build dist timbrel.egg-info

$(VENV)/.created:
	$(or $(PYTHON),$(error Timbrel needs Python 3.11 or newer: set PYTHON to one)) -m venv $(VENV)
	touch $@

$(VENV)/.installed: pyproject.toml constraints.txt $(VENV)/.created
	$(INSTALL) -e .
	touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt $(VENV)/.created
	$(INSTALL) -e ".[$(EXTRAS_$*)]"
	touch $@ $(VENV)/.installed

EXTRAS_test := test
EXTRAS_lint := lint,redis,dask
