# Benchmarks. ARGS passes arguments: try ARGS=--help.
.PHONY: bench bench-chains bench-jobs bench-python lint-bench
lint: lint-bench

bench:
	$(CARGO) run --release --locked --package restride-bench -- $(ARGS)

# The Python peers take gigabytes, so they stay out of the environment that the tests use.
BENCH_PACKAGES ?= target/bench-packages

# The mark is a copy of the list, so that a checkout which only renews its date installs nothing.
$(BENCH_PACKAGES)/.ready: benches/python/requirements.txt
	cmp -s $< $@ || $(PYTHON) -m pip install --quiet --disable-pip-version-check --upgrade \
		--target $(@D) -r $<
	cp $< $@

bench-python: python-release $(BENCH_PACKAGES)/.ready
	PYTHONPATH=benches/python:$(BENCH_PACKAGES) $(VENV)/bin/python -m libraries $(ARGS)

bench-chains: python-release $(BENCH_PACKAGES)/.ready
	PYTHONPATH=$(BENCH_PACKAGES) $(VENV)/bin/python benches/chains/main.py $(ARGS)

bench-jobs: python-release $(BENCH_PACKAGES)/.ready
	$(CARGO) build --release --locked --package restride-bench
	PYTHONPATH=examples/python:$(BENCH_PACKAGES) $(VENV)/bin/python benches/jobs/main.py \
		$(or $(CARGO_TARGET_DIR),target)/release/restride-bench $(ARGS)

# mypy goes without the types of the Python peers.
lint-bench: lint-python
	$(VENV)/bin/mypy --ignore-missing-imports benches/python/libraries api/imports.py
	MYPYPATH=examples/python $(VENV)/bin/mypy --ignore-missing-imports --allow-subclassing-any \
	    benches/jobs
	$(VENV)/bin/mypy --ignore-missing-imports benches/chains
