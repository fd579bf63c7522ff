# Benchmarks. WORKLOADS names a file of workloads, and ARGS passes flags: try ARGS=--help.
.PHONY: bench bench-sweep bench-threads bench-thread-sizes bench-backends bench-growth bench-peers
.PHONY: bench-python lint-bench
lint: lint-bench

BENCH = $(CARGO) run --release --locked --package restride-bench --

bench:
	$(BENCH) run $(WORKLOADS) $(ARGS)

bench-threads bench-backends:
	$(BENCH) $(@:bench-%=%) $(WORKLOADS) $(ARGS)

bench-sweep bench-thread-sizes bench-growth:
	$(BENCH) $(@:bench-%=%) $(ARGS)

# Each peer gets its best settings. HPTT is scalar without its flags, and streams only to an aligned
# buffer. fast_transpose keeps AVX-512 behind a nightly feature. strided-perm leaves vectors to the
# compiler, so the crate that instantiates its loops, and no other, is built for this CPU.
PEERS_TARGET = benches/peers/target
ifeq ($(shell uname -m),x86_64)
bench-peers: export CXXFLAGS = -mavx -DHPTT_ARCH_AVX
endif
bench-peers: export RUSTC_BOOTSTRAP = fast_transpose
bench-peers:
	@command -v cmake >/dev/null || { echo "error: building HPTT needs CMake" >&2; exit 1; }
	$(CARGO) rustc --release --manifest-path benches/peers/Cargo.toml --target-dir $(PEERS_TARGET) \
		-- -C target-cpu=native
	$(PEERS_TARGET)/release/restride-bench-peers --offset 0 run $(WORKLOADS) $(ARGS)

# The Python peers take gigabytes, so they stay out of the environment that the tests use.
BENCH_PACKAGES ?= target/bench-packages

# The mark is a copy of the list, so that a checkout which only renews its date installs nothing.
$(BENCH_PACKAGES)/.ready: benches/python/requirements.txt
	cmp -s $< $@ || $(PYTHON) -m pip install --quiet --disable-pip-version-check --upgrade \
		--target $(@D) -r $<
	cp $< $@

bench-python: python-release $(BENCH_PACKAGES)/.ready
	PYTHONPATH=benches/python:$(BENCH_PACKAGES) $(VENV)/bin/python -m libraries $(WORKLOADS) $(ARGS)

# Clippy would have to build HPTT, and mypy goes without the types of the Python peers.
lint-bench: lint-python
	rustfmt --check --edition 2024 benches/peers/src/main.rs
	$(VENV)/bin/mypy --ignore-missing-imports benches/python/libraries
