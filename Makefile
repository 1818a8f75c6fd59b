# scikit-image has no build for a later Python yet.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
# The pins are constraints, so that `make run` does not install the test tools.
INSTALL := $(BIN)/python -m pip install --quiet --compile --constraint envs/requirements.txt
# Or the first study would wait for Numba.
COMPILE := import numpy; from radloom.learning import forest, logistic; \
	[learner.fit(numpy.eye(2), [0, 1]) for learner in (forest.Forest(1), logistic.Logistic())]

.PHONY: run test network lint format bench docs pins

run: .venv/run.ready
	$(BIN)/radloom run --config config.yaml

test: lint
	$(BIN)/pytest --numprocesses 2 --dist worksteal

# With this, `make test` also tests `features.network`. It installs PyTorch, and the tests fetch a small model.
network: .venv/dev.ready
	$(INSTALL) --editable '.[network]'

lint: .venv/dev.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint --config output=.venv/lint
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/dev.ready
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/snakefmt Snakefile workflow/rules

# ONLY="gabor scale" picks some benchmarks.
bench: .venv/bench.ready
	$(BIN)/python -m benchmarks $(ONLY)

# config.yaml, docs/settings.md and the conda pins are written from the typed settings and the pins.
docs: .venv/run.ready
	$(BIN)/python docs/generate.py

pins:
	uv pip compile pyproject.toml --universal --python-version $(VERSION) --upgrade --extra slurm --extra network --group dev --group bench \
		--no-header --no-annotate --quiet --output-file envs/requirements.txt

.venv/run.ready: .python-version pyproject.toml envs/requirements.txt
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q workflow
	$(BIN)/python -c "$(COMPILE)"
	touch $@

.PRECIOUS: .venv/%.ready
.venv/%.ready: .venv/run.ready
	$(INSTALL) --group $*
	touch $@
