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

# The wheels, each of which holds the command too. Every target needs its standard library, from
# `rustup target add`. Zig links for Linux with glibc 2.28 or later and for macOS, and MinGW for Windows.
DIST_TARGETS ?= x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu aarch64-apple-darwin \
	x86_64-pc-windows-gnu
DIST_OPTIONS ?= --release
DIST_FOLDER ?= dist
DIST_TOOLS := $(abspath $(or $(CARGO_TARGET_DIR),target))/dist
DIST_BUILD ?= $(DIST_TOOLS)/target

$(DIST_TOOLS)/.ready: python/requirements-dist.txt python/requirements-dev.txt
	$(PYTHON) -m venv $(DIST_TOOLS)
	$(DIST_TOOLS)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

dist: $(addprefix wheel-,$(DIST_TARGETS))

wheel-%: $(DIST_TOOLS)/.ready
	PATH="$(DIST_TOOLS)/bin:$$PATH" maturin build --quiet --locked --target $* $(DIST_OPTIONS) \
	    $(if $(findstring windows,$*),,--zig) $(if $(findstring linux,$*),--compatibility manylinux_2_28) \
	    --target-dir "$(DIST_BUILD)" --out "$(DIST_FOLDER)"
