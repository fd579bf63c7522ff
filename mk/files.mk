# The command's own tests are Cargo's, so `make test` has them already.
.PHONY: bench-checkpoint bench-datasets bench-files bench-hdf5 bench-stack bench-zarr test-formats

FILES_TARGET := $(or $(CARGO_TARGET_DIR),target)
# The libraries of every format, which the benchmarks and test-formats share.
FILES_VENV := $(FILES_TARGET)/files-venv

$(FILES_VENV)/.ready: benches/files/requirements.txt
	$(PYTHON) -m venv $(FILES_VENV)
	$(FILES_VENV)/bin/pip install --quiet --disable-pip-version-check --no-compile -r $<
	touch $@

# The prefix of zarrs_tools, which is a peer in bench-zarr.
ZARRS ?= $(abspath $(FILES_TARGET))/zarrs

$(ZARRS)/bin/zarrs_reencode:
	$(CARGO) install zarrs_tools --version 0.8.1 --locked --bin zarrs_reencode --root $(ZARRS)

bench-zarr: $(ZARRS)/bin/zarrs_reencode

# Try ARGS=--help.
bench-checkpoint: SCRIPT := checkpoint
bench-datasets: SCRIPT := datasets
bench-files: SCRIPT := reverse
bench-hdf5: SCRIPT := hdf5
bench-stack: SCRIPT := stack
bench-zarr: SCRIPT := rechunk
bench-checkpoint bench-datasets bench-files bench-hdf5 bench-stack bench-zarr: $(FILES_VENV)/.ready
	$(CARGO) build --release --locked --package restride-cli
	PATH="$(ZARRS)/bin:$$PATH" PYTHONPATH=benches $(FILES_VENV)/bin/python benches/files/$(SCRIPT).py \
		$(FILES_TARGET)/release/restride --folder $(FILES_TARGET) $(ARGS)

# It needs the reference data in $SHARED.
test-formats: $(FILES_VENV)/.ready python
	$(CARGO) build --release --locked --package restride-cli
	RESTRIDE="$(abspath $(FILES_TARGET))/release/restride" PYTHONPATH="$(CURDIR)/python" \
	    $(FILES_VENV)/bin/pytest --quiet crates/restride-cli/tests/against_peers.py \
	    crates/restride-cli/tests/dataset_meaning.py crates/restride-cli/tests/dataset_chains.py \
	    crates/restride-cli/tests/dataset_objects.py crates/restride-cli/tests/dataset_dimensions.py \
	    crates/restride-cli/tests/dataset_values.py crates/restride-cli/tests/dataset_joins.py \
	    crates/restride-cli/tests/sliceable_peers.py crates/restride-cli/tests/zarr_peers.py \
	    crates/restride-cli/tests/science_hdf5.py crates/restride-cli/tests/science_tiff.py \
	    crates/restride-cli/tests/science_images.py crates/restride-cli/tests/science_scans.py \
	    crates/restride-cli/tests/science_netcdf.py crates/restride-cli/tests/dataset_lazies.py
