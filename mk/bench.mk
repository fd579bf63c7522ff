# Benchmarks. WORKLOADS names a file of workloads, and ARGS passes flags: try ARGS=--help.
.PHONY: bench

BENCH = $(CARGO) run --release --locked --package restride-bench --

bench:
	$(BENCH) run $(WORKLOADS) $(ARGS)
