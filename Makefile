PYTHON ?= python3
VENV := $(CURDIR)/.venv
PAGE_TOOLS := $(CURDIR)/.tools/page
export PATH := $(VENV)/bin:$(PATH):$(PAGE_TOOLS)/bin
READY := .venv/.installed
NEWEST_PYTHON ?= 3.13
LAB_TMP := $(or $(TMPDIR),/tmp)/mitoflow-test-lab

.PHONY: repro test test-lab test-newest lint bench ui

repro: $(READY)
	"$(VENV)/bin/mitoflow" data fetch
	"$(VENV)/bin/dvc" repro
	@echo "Report: artifacts/micronuclei/segment/results/report.html (and clsa/ beside it)"
	@echo "Runs and models: make ui"

test: $(READY)
	OMP_NUM_THREADS=1 "$(VENV)/bin/pytest" -m "not lab" --numprocesses 2 --dist loadgroup $(ARGS)

# Real servers, fresh installs and killed pipelines. The Ray nodes see neither tests' files nor code.
test-lab: $(READY)
	mkdir -p "$(LAB_TMP)"
	OMP_NUM_THREADS=1 "$(VENV)/bin/python" -m infra.loopback --hide "$(LAB_TMP)" --hide mitoflow \
		"$(VENV)/bin/pytest" -m lab --basetemp "$(LAB_TMP)/run" --numprocesses 2 --dist loadgroup $(ARGS)

# The readers, with what a user gets today: a newer Python, and the newest versions that are allowed.
test-newest: $(READY)
	"$(VENV)/bin/uv" venv --quiet --clear --python "$(NEWEST_PYTHON)" .venv-newest
	"$(VENV)/bin/uv" pip install --quiet --upgrade --python .venv-newest --editable . hypothesis openpyxl pylibczirw pytest pytest-xdist
	OMP_NUM_THREADS=1 .venv-newest/bin/python -m pytest tests/imaging tests/inputs tests/test_tables.py $(ARGS)

lint: $(READY) .tools/page
	"$(VENV)/bin/ruff" check .
	"$(VENV)/bin/ruff" format --check .
	"$(VENV)/bin/mypy"
	"$(VENV)/bin/lint-imports"
	"$(PAGE_TOOLS)/bin/biome" ci --error-on-warnings

# PEER is CellProfiler's command, with {images} and {out} in it. ONLY names parts; LAB keeps the workspace.
bench: $(READY)
	"$(VENV)/bin/python" -m benchmarks.run $(if $(ONLY),--only $(ONLY)) $(if $(LAB),--lab '$(LAB)') $(if $(PEER),--peer '$(PEER)')

ui: $(READY)
	"$(VENV)/bin/mitoflow" ui

# The linter of the page's scripts, and the driver of Firefox.
.tools/page:
	micromamba create --yes --quiet --prefix "$(PAGE_TOOLS)" --channel conda-forge biome=2.4.10 geckodriver=0.37

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv "$(VENV)"
	"$(VENV)/bin/python" -m pip install --quiet --constraint constraints.txt --editable ".[train,lab,dev]"
	touch "$@"
