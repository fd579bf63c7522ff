.PHONY: python python-release test-python lint-python bench-python-overheads
test: test-python
lint: lint-python

PYTHON ?= python3
VENV := .venv
VENV_READY := $(VENV)/.ready

# maturin configures PyO3 in its own way, so sharing Cargo's usual folder would rebuild it each time.
DEVELOP := VIRTUAL_ENV="$(abspath $(VENV))" $(VENV)/bin/maturin develop --locked --quiet \
	--target-dir "$(or $(CARGO_TARGET_DIR),target)/python"

$(VENV_READY): python/requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

# Each of these two installs the package in .venv, in place of the other's build.
python: $(VENV_READY)
	$(DEVELOP)

python-release: $(VENV_READY)
	$(DEVELOP) --release

test-python: python
	$(VENV)/bin/pytest --quiet

lint-python: python
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/stubtest --concise restride._native

bench-python-overheads: python-release
	$(VENV)/bin/python benches/python/overheads.py $(ARGS)
