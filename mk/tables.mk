# `make tables` renews every table of timings in the manual, and the chart. `make tables-PART` renews one part.
TABLE_PARTS := native workloads fused cliffs calls in-place libyuv onednn chains jobs \
	files stack zarr datasets hdf5 checkpoint
.PHONY: tables $(addprefix tables-,$(TABLE_PARTS))

tables: $(addprefix tables-,$(TABLE_PARTS))

# A part runs bench-PART, unless it is listed here. ARGS passes more arguments.
BENCHMARK = bench-$*
tables-native: BENCHMARK = bench
tables-native: PART_ARGS = --full large permutations cached tiny sweep sound --seed 2712
tables-workloads tables-fused tables-cliffs tables-calls tables-in-place: BENCHMARK = bench-python
tables-fused tables-cliffs tables-calls tables-in-place: PART_ARGS = $*
tables-workloads: PART_ARGS = workloads --chart docs/speed.svg

$(addprefix tables-,$(TABLE_PARTS)): tables-%:
	$(PYTHON) benches/tables.py $(MAKE) $(BENCHMARK) ARGS="$(PART_ARGS) $(ARGS)"
