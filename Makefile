# Each target sets up the environment that it needs. Set PYTHON to choose the interpreter.
.venv-demo/installed: PYTHON ?= python3
.venv/installed: PYTHON ?= python$(shell cat .python-version)
DEV := .venv/bin
export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo test test-slow lint

demo: .venv-demo/installed
	.venv-demo/bin/concealnet demo -o demo.html --force

test: .venv/native
	$(DEV)/pytest -n auto --maxprocesses 4 --dist loadfile

test-slow: .venv/native
	$(DEV)/pytest -m slow

lint: .venv/installed
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy
	$(DEV)/lint-imports

# The native backend is generated from the runtime and its models, so it goes stale with them.
.venv/native: .venv/installed $(shell find runtime export/concealnet_export/c -name '*.py' -o -name '*.[ch]' -o -name '*.npz')
	$(DEV)/python -m concealnet_export.c.native
	touch $@

.venv-demo/installed: EXTRA := cli
.venv/installed: EXTRA := dev
%/installed: pyproject.toml
	$(PYTHON) -m venv $*
	$*/bin/pip install --quiet --no-compile --editable ".[$(EXTRA)]"
	touch $@
