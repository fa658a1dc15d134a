PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint tmux

demo: tmux .venv/has-test
	$(BIN)/fleetview demo

test: tmux .venv/has-test
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

tmux:
	@command -v tmux >/dev/null || { echo "fleetview needs tmux: run 'brew install tmux' or 'sudo apt install tmux'." >&2; exit 1; }

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
