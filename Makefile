PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

# Comma-separated. Left empty, the sweep takes its own defaults.
METHODS ?=
GAPS ?=
FIELDS ?=
DATA ?=
MINUTES ?= 60
TASKS ?= ../shared/tasks.py
# Values reach the shell as environment variables, so that spaces and quotes in them stay text.
export METHODS GAPS FIELDS DATA MINUTES WORKDIR TASKS
SWEEP = $(BIN)/python -m experiments.sweep $${METHODS:+"--methods=$$METHODS"} $${GAPS:+"--gaps=$$GAPS"} \
	$${FIELDS:+"--fields=$$FIELDS"} $${DATA:+"--data=$$DATA"}

.PHONY: demo test lint benchmark study speed tasks check-diffusers check-kills

demo: $(READY)
	$(BIN)/python -m experiments.main --config=configs/repaint.py

test: $(READY)
	$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: FIELDS := $(or $(FIELDS),128)
benchmark: $(READY)
	$(SWEEP) --workdir="$${WORKDIR:-runs/benchmark}"

method-%:
	$(MAKE) benchmark METHODS=$*

gap-%:
	$(MAKE) benchmark GAPS=$*

study: METHODS := $(or $(METHODS),palette,repaint,palette_per_gap,repaint_unconditional,gan,estimate,kriging,kriging_ensemble,gappy_pod,extended_pod,shuffled)
study: FIELDS := $(or $(FIELDS),20480)
study: $(READY)
	@test -n "$$DATA" || { echo "error: name the data set, as in: make study DATA=path"; exit 1; }
	$(SWEEP) --workdir="$${WORKDIR:-runs/study}" --builder=rotating_planes --train_minutes="$$MINUTES"

speed: .venv/.peers
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.simulation

tasks: .venv/.peers
	@test -f "$$TASKS" || { echo "error: name a file of tasks, as in: make tasks TASKS=path"; exit 1; }
	$(BIN)/python -m benchmarks.tasks "$$TASKS"

check-diffusers: .venv/.peers
	$(BIN)/python -m benchmarks.against_diffusers

check-kills: $(READY)
	$(BIN)/python -m benchmarks.kills

$(READY): setup.py
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

.venv/.peers: $(READY)
	$(BIN)/python -m pip install --quiet --editable ".[peers]"
	touch $@
