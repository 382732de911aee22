PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

# Comma-separated. Left empty, the sweep takes its own defaults.
METHODS ?=
GAPS ?=
FIELDS ?=
DATA ?=
MINUTES ?= 60
# Values reach the shell as environment variables, so that spaces and quotes in them stay text.
export METHODS GAPS FIELDS DATA MINUTES WORKDIR
SWEEP = $(BIN)/python -m experiments.sweep $${METHODS:+"--methods=$$METHODS"} $${GAPS:+"--gaps=$$GAPS"} \
	$${FIELDS:+"--fields=$$FIELDS"} $${DATA:+"--data=$$DATA"}

.PHONY: demo test lint benchmark study speed check-diffusers

demo: $(READY)
	$(BIN)/python -m experiments.main --config=configs/repaint.py

test: $(READY)
	$(BIN)/python -m pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: FIELDS := $(or $(FIELDS),64)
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

check-diffusers: .venv/.peers
	$(BIN)/python -m benchmarks.against_diffusers

$(READY): setup.py
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

.venv/.peers: $(READY)
	$(BIN)/python -m pip install --quiet --editable ".[peers]"
	touch $@
