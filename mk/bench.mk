# Benchmarks. ARGS passes arguments: try ARGS=--help.
.PHONY: bench bench-bands bench-chains bench-jobs bench-libyuv bench-onednn bench-python
.PHONY: test-bench lint-bench
test: test-bench
lint: lint-bench

BENCH_TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))

bench:
	$(CARGO) run --release --locked --package restride-bench -- $(ARGS)

# Large transposes beside bare AVX2 kernels, whose source is among the reference data.
SHARED ?= ../shared
BAND_SHAPES ?= 5008x7008 5008x8192 5003x7001 4096x7008
bench-bands: $(SHARED)/bench/band_transpose.c
	$(CARGO) build --release --locked --package restride-c
	$(CC) -O3 -mavx2 -Icrates/restride-c/include $< $(BENCH_TARGET)/release/librestride_c.a \
		-lpthread -ldl -lm -o $(BENCH_TARGET)/band_transpose
	for shape in $(BAND_SHAPES); do $(BENCH_TARGET)/band_transpose $${shape%x*} $${shape#*x} || exit; done
	@echo "The target for restride over bare is 1.15 at most."

# The Python peers take gigabytes, so they stay out of the environment that the tests use.
BENCH_PACKAGES ?= target/bench-packages

# The mark is a copy of the list, so that a checkout which only renews its date installs nothing.
$(BENCH_PACKAGES)/.ready: benches/python/requirements.txt
	cmp -s $< $@ || $(PYTHON) -m pip install --quiet --disable-pip-version-check --upgrade \
		--target $(@D) -r $<
	cp $< $@

LIBRARIES = PYTHONPATH=benches:benches/python:$(BENCH_PACKAGES) $(VENV)/bin/python -m libraries

bench-python: python-release $(BENCH_PACKAGES)/.ready
	$(LIBRARIES) $(ARGS)

# It needs the system's libyuv, which is libyuv-dev in Debian.
bench-libyuv: python-release $(BENCH_PACKAGES)/.ready
	$(LIBRARIES) libyuv $(ARGS)

# The prefix of oneDNN 3. If the library is not there, it comes from conda-forge.
ONEDNN ?= $(BENCH_TARGET)/onednn

$(ONEDNN)/lib/libdnnl.so.3:
	@command -v micromamba > /dev/null || \
	    { echo "install micromamba, or set ONEDNN to the prefix of oneDNN 3" >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(ONEDNN) --channel conda-forge 'onednn=3'

bench-onednn: python-release $(BENCH_PACKAGES)/.ready $(ONEDNN)/lib/libdnnl.so.3
	LD_LIBRARY_PATH=$(ONEDNN)/lib $(LIBRARIES) onednn $(ARGS)

bench-chains: python-release $(BENCH_PACKAGES)/.ready
	PYTHONPATH=benches:$(BENCH_PACKAGES) $(VENV)/bin/python benches/chains/main.py $(ARGS)

JOBS_PATH := benches:benches/files:examples/python

bench-jobs: python-release $(BENCH_PACKAGES)/.ready
	PYTHONPATH=$(JOBS_PATH):$(BENCH_PACKAGES) $(VENV)/bin/python benches/jobs/main.py $(ARGS)

test-bench: python
	$(VENV)/bin/pytest --quiet benches/test_tables.py

# mypy goes without the types of the Python peers.
lint-bench: lint-python
	$(VENV)/bin/mypy --ignore-missing-imports benches/*.py benches/python/libraries api/imports.py
	MYPYPATH=$(JOBS_PATH) $(VENV)/bin/mypy --ignore-missing-imports --allow-subclassing-any \
	    benches/jobs
	MYPYPATH=benches $(VENV)/bin/mypy --ignore-missing-imports benches/chains
