PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv/oldest
PYTEST := pytest -q -n auto --maxprocesses 4

.PHONY: demo test test-oldest lint bench check-release check-usage screenshots servers tmux

demo: tmux .venv/has-test
	$(BIN)/fleetview demo

test: tmux servers .venv/has-test
	$(BIN)/$(PYTEST)

# The same tests, on the lowest version of each dependency that pyproject.toml allows.
test-oldest: tmux servers $(OLDEST)/has-test
	$(OLDEST)/bin/$(PYTEST)

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# For one measure or a smaller fleet: make bench ARGS="--only cpu --panes 20". See ARGS=--help.
bench: tmux .venv/has-test
	$(BIN)/python -m tests.benchmark $(ARGS)

# Real agent CLIs against a stand-in model: make check-release AGENT=claude RELEASE=2.1.191. See docs/lab.md.
check-release: tmux .venv/has-test
	$(BIN)/python -m tests.lab.check $(AGENT) $(RELEASE) $(ARGS)

# The tokens that fleetview counts, against the lab's bill and ccusage: make check-usage AGENT=claude. See docs/lab.md.
check-usage: tmux .venv/has-test
	$(BIN)/python -m tests.lab.usage $(AGENT) $(RELEASE) $(ARGS)

SNAPSHOT := LOGNAME=operator $(BIN)/fleetview --config /dev/null snapshot --demo

screenshots: tmux .venv/has-test
	$(SNAPSHOT) screenshots/console.png --pane checkout
	$(SNAPSHOT) screenshots/wall.png --view wall --pane schema
	$(SNAPSHOT) screenshots/explain.png --view explain --pane schema --size 150x36
	$(SNAPSHOT) screenshots/diff.png --view diff --pane checkout --size 160x44
	$(SNAPSHOT) screenshots/usage.png --view usage --size 160x44
	$(SNAPSHOT) screenshots/light.png --theme light --view transcript --pane review --size 100x30
	LOGNAME=operator $(BIN)/python -m tests.demo.recovery_picture screenshots/recovery.png
	LOGNAME=operator $(BIN)/python -m tests.demo.recovery_picture screenshots/digest.png digest
	LOGNAME=operator $(BIN)/python -m tests.demo.lost_host_picture screenshots/lost-host.png

tmux:
	@command -v tmux >/dev/null || { echo "fleetview needs tmux: run 'brew install tmux' or 'sudo apt install tmux'." >&2; exit 1; }

# Installs sshd and PostgreSQL if they are missing. The tests start their own, on loopback.
servers: | $(BIN)/python
	@$(BIN)/python -m tests.support.programs

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@

$(OLDEST)/has-test: pyproject.toml .ci/oldest_pins.py
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/python .ci/oldest_pins.py > $(OLDEST)/pins.txt
	$(OLDEST)/bin/python -m pip install --quiet --constraint $(OLDEST)/pins.txt --editable '.[test]'
	@touch $@
