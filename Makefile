# Needs only Python, pip and make: uv is installed into .tools if it is missing, and fetches the rest.
UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo .tools/bin/uv)
TOOLS := $(filter .tools/%,$(UV))
CORES ?= all

.PHONY: all install test test-all lint bench

all: $(TOOLS)
	$(UV) run --no-dev snakemake --cores $(CORES)

install: $(TOOLS)
	$(UV) sync

test: $(TOOLS)
	$(UV) run pytest -n auto --dist worksteal

test-all: $(TOOLS)
	$(UV) run --isolated --extra slurm pytest -n auto -m ""

lint: $(TOOLS)
	$(UV) run ruff check .
	$(UV) run ruff format --check .
	$(UV) run snakefmt --check Snakefile
	$(UV) run lint-imports --no-cache
	$(UV) run mypy --platform linux
	$(UV) run mypy --platform darwin

bench: $(TOOLS)
	$(UV) run python benchmarks/run.py $(TOPICS)

.tools/bin/uv:
	python3 -m pip install --quiet --target .tools "uv>=0.14,<0.15"
