PYTHON ?= python3
VENV := $(CURDIR)/.venv
export PATH := $(VENV)/bin:$(PATH)
READY := .venv/.installed

.PHONY: repro test lint bench ui

repro: $(READY)
	"$(VENV)/bin/mitoflow" data fetch
	"$(VENV)/bin/dvc" repro
	@echo "Report: artifacts/micronuclei/segment/results/report.html (and clsa/ beside it)"
	@echo "Runs and models: make ui"

# One process for the tests that start Ray, and one for the rest.
test: $(READY)
	OMP_NUM_THREADS=1 "$(VENV)/bin/pytest" --numprocesses 2 --dist loadgroup

lint: $(READY)
	"$(VENV)/bin/ruff" check .
	"$(VENV)/bin/ruff" format --check .
	"$(VENV)/bin/mypy"
	"$(VENV)/bin/lint-imports"

# PEER is CellProfiler's command, with {images} and {out} in it. ONLY names assays.
bench: $(READY)
	"$(VENV)/bin/python" -m benchmarks.run $(if $(ONLY),--only $(ONLY)) $(if $(PEER),--peer '$(PEER)')

ui: $(READY)
	"$(VENV)/bin/mitoflow" ui

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv "$(VENV)"
	"$(VENV)/bin/python" -m pip install --quiet --constraint constraints.txt --editable ".[train,dev]"
	touch "$@"
