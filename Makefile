# `make run` and `make test` set up .venv first. PYTHON picks the interpreter, 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := pyproject.toml setup.py constraints.txt $(wildcard mlf/native/*.cpp mlf/native/*.h)

.PHONY: run test lint

run: .venv/.installed
	$(BIN)/mlf train --config reuters.yaml

test: lint
	$(BIN)/pytest --numprocesses auto

lint: .venv/.installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: $(SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.installed-for-tests: $(SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[ja,encoder,dask,dev]'
	touch $@ .venv/.installed
