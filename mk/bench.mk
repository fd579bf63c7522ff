# Benchmarks. WORKLOADS names a file of workloads, and ARGS passes flags: try ARGS=--help.
.PHONY: bench bench-sweep bench-threads bench-thread-sizes bench-backends bench-growth bench-peers

BENCH = $(CARGO) run --release --locked --package restride-bench --

bench:
	$(BENCH) run $(WORKLOADS) $(ARGS)

bench-threads bench-backends:
	$(BENCH) $(@:bench-%=%) $(WORKLOADS) $(ARGS)

bench-sweep bench-thread-sizes bench-growth:
	$(BENCH) $(@:bench-%=%) $(ARGS)

# HPTT is scalar without its flags, and fast_transpose keeps AVX-512 behind a nightly feature.
ifeq ($(shell uname -m),x86_64)
bench-peers: export CXXFLAGS = -mavx -DHPTT_ARCH_AVX
endif
bench-peers: export RUSTC_BOOTSTRAP = fast_transpose
bench-peers:
	$(CARGO) run --release --manifest-path benches/peers/Cargo.toml -- run $(WORKLOADS) $(ARGS)
