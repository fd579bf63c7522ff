.PHONY: python python-release test-python lint-python dist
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
	$(PYTHON) api/imports.py python/restride
	$(VENV)/bin/stubtest --concise restride._native

# A wheel for any Linux with glibc 2.28 or later, which Zig links against. The command is in it as a
# program of its own, so that it starts without Python.
DIST_OPTIONS ?= --release
DIST_TOOLS := $(abspath $(or $(CARGO_TARGET_DIR),target))/dist
WHEEL := maturin build --quiet --locked --zig --compatibility manylinux_2_28 \
	$(DIST_OPTIONS) --target-dir $(DIST_TOOLS)/target

$(DIST_TOOLS)/.ready: python/requirements-dist.txt python/requirements-dev.txt
	$(PYTHON) -m venv $(DIST_TOOLS)
	$(DIST_TOOLS)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

dist: export PATH := $(DIST_TOOLS)/bin:$(PATH)
dist: $(DIST_TOOLS)/.ready
	rm -rf dist
	$(WHEEL) --out dist/module
	$(WHEEL) --out dist/command --bindings bin --manifest-path crates/restride-cli/Cargo.toml
	for part in module command; do wheel unpack --dest dist/$$part dist/$$part/*.whl || exit; done
	cp -r dist/command/*/*.data dist/module/*/
	wheel pack --dest-dir dist dist/module/*/
	rm -r dist/module dist/command
