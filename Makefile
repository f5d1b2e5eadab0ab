PYTHON ?= python3
BIN := .venv/bin
# Put before each command that starts Ray: for example, one that takes the network away.
RUN ?=

.PHONY: install models demo test test-slow test-bed lint notebook check-wheel bench bench-label bench-votes study

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# Tests download nothing, and RUN may give them another home folder.
export HF_HOME ?= $(HOME)/.cache/huggingface
models: install
	$(BIN)/python -c "from cotrain_corpus.preparation.embedding_models import *; make_embedder(True, Path()).embed(['a'])"

demo: install
	$(RUN) $(BIN)/cotrain demo

test: models
	$(RUN) $(BIN)/pytest --numprocesses 2 --dist loadfile

test-slow: models
	$(RUN) $(BIN)/pytest -m slow

# Needs root on Linux, and a RUN that leaves loopback as the only network.
test-bed: models
	$(RUN) $(BIN)/pytest -m bed

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

notebook: demo
	$(RUN) $(BIN)/jupyter-execute examples/results.ipynb

check-wheel:
	RUN="$(RUN)" PYTHON="$(PYTHON)" .ci/check-wheel

bench: install
	$(BIN)/pip install --quiet --constraint constraints.txt "ray[tune]"
	$(BIN)/python benchmarks/environments.py modssc release
	$(RUN) $(BIN)/python benchmarks/speed.py
	$(RUN) $(BIN)/python benchmarks/costs.py
	$(RUN) $(BIN)/python benchmarks/mixed.py

# Needs COTRAIN_DATA.
bench-label: models
	for third in explore confirm; do \
		PYTHONPATH=benchmarks $(BIN)/python benchmarks/labelling/quality.py $$third || exit; done
	PYTHONPATH=benchmarks $(BIN)/python benchmarks/labelling/missing_class.py
	PYTHONPATH=benchmarks $(BIN)/python benchmarks/labelling/passes.py
	PYTHONPATH=benchmarks $(BIN)/python benchmarks/labelling/widths.py

# Needs COTRAIN_DATA.
bench-votes: models
	PYTHONPATH=benchmarks $(BIN)/python benchmarks/labelling/votes.py all

# Needs COTRAIN_DATA; docs/findings.md says where the corpora can be had.
STUDY ?= results/study
study: export COTRAIN_CACHE ?= $(abspath $(STUDY))/cache
study: models
	for spec in analysis/study/explore/*.toml analysis/study/confirm/*.toml; do \
		store=$${spec#analysis/study/}; \
		$(RUN) $(BIN)/cotrain run $$spec --out $(STUDY)/$${store%.toml} || exit; done
	$(BIN)/python analysis/study/summarise.py $(STUDY)
